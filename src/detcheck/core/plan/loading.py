"""How a split's images are resized and batched, and the limits on their objects."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from detcheck.core.outcome import Outcome
from detcheck.core.setting import Setting


class Resize(Struct, frozen=True):
    """The sizes that an image may have when it reaches the model."""

    setting: Setting[object]
    # With `keeps_ratio`, the limits for the short side and the long side. Otherwise, the height and the width.
    sizes: Sequence[tuple[float, float]]
    keeps_ratio: bool
    limits_height_and_width: bool = False  # with `keeps_ratio`, in place of the short side and the long side
    companions: Sequence[Setting[object]] = ()  # the other settings to multiply for a larger input, such as the width


class Batching(Struct, frozen=True):
    size: Setting[int]
    is_per_device: bool


class DropLast(Struct, frozen=True):
    """The loader discards a last batch that is not full."""

    setting: Setting[object]  # the setting that turns this on
    if_no_batch: Outcome  # what happens if that leaves no batch
    passes: int = 1  # how many passes over the data are joined before they are batched
    fix: str = ""  # replaces the advice to lower the batch size, if there is no batch


class LoadedCounts(Struct, frozen=True):
    """How much of a dataset is left after loading."""

    images: int
    images_with_boxes: int
    boxes: int


class Cap(Struct, frozen=True):
    """A limit on the number of true boxes that the loader keeps for one image."""

    limit: Setting[int]
    if_exceeded: Outcome
