"""What is known about a sample at one point of a reader."""

from __future__ import annotations

from enum import Enum

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.boxes import PIXEL_CORNERS, BoxFormat

MAX_SIDE = 2**20

Size = tuple[int, int]  # height, width


def as_size(setting: Setting[object]) -> Size:
    """Read a size that is written as two numbers, or as one number for both sides."""
    sides = [setting.value, setting.value] if isinstance(setting.value, int) else setting.of_type(list[int]).value
    if len(sides) != 2 or not all(0 < side < MAX_SIDE for side in sides):
        raise Unknown(f"{setting}, which is not a size", step="write one number or two")
    return sides[0], sides[1]


class Layout(Enum):
    HWC = "channels last"
    CHW = "channels first"


class Sizes(Struct, frozen=True):
    """The sizes that the image may have."""

    options: frozenset[Size] | None  # None if they cannot be listed
    are_equal: bool | None  # within a batch; None if that depends on images that were not read
    are_arbitrary: bool = False  # a random operator can make any size
    multiple: int = 1  # both sides are a multiple of this
    set_by: PaddleComponent | None = None


class Sample(Struct, frozen=True):
    fields: frozenset[str]
    sizes: Sizes
    is_alone: bool  # the batch size is 1
    layout: Layout = Layout.HWC
    boxes: BoxFormat = PIXEL_CORNERS
    ragged_fields: frozenset[str] = frozenset()  # those with one row for each object
    has_random_count: bool = False  # a random operator drops or adds objects


class Trace(Struct, frozen=True):
    """The result of passing a sample through a reader. Exactly one of the two fields is set."""

    sample: Sample | None = None  # as it reaches the model
    problem: Finding | None = None  # the first problem, which hides all later ones
