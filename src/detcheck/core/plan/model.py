"""What a plan says about the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import Struct

from detcheck.core.outcome import Outcome
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting


class Head(Struct, frozen=True):
    """How many classes the model predicts, and what happens if the data has another number."""

    classes: Setting[int]
    if_too_few: Callable[[Role, int], Outcome]  # called with a split's role and its highest label
    # Called with the first class that the evaluation set does not list. None if the evaluator accepts such classes.
    if_unlisted: Callable[[int], Outcome] | None
    if_spare: Outcome | None = None  # given if unused classes are less severe than a warning
    by_id: bool = False  # the label is the category's id, starting at 1, so a gap in the ids also takes a class
    is_certain: bool = True  # if not, the model may read another setting, so `--fix` leaves this one as it is
    may_count_background: bool = False  # it is the user's own head, whose count may be one higher


class DependentClassCount(Struct, frozen=True):
    """A class count that another part of the run is given, such as a loss or a decoder."""

    classes: Setting[int]
    user: str  # the part that uses it
    may_exceed: bool  # it may be higher than the count of the head
    if_differs: Outcome
    fix: str = "set the class count once, at the top level, and remove it from the modules"
    is_fixable: bool = False  # the count of the head is known to be right, so `--fix` may copy it


class AnchorLevel(Struct, frozen=True):
    """The anchors of one feature level. A level of points has no sizes."""

    stride: float
    sizes: Sequence[tuple[float, float]]  # the width and height of each anchor, in pixels of the model's input
    offset: float = 0.5  # where the first anchor has its center, in strides
    vertical_stride: float = 0  # if it differs from `stride`
    vertical_offset: float | None = None  # if it differs from `offset`
    feature_stride: float = 0  # if it differs from `stride`, so that the anchors cover more or less than the image


class Anchors(Struct, frozen=True):
    """The anchor boxes of the first stage of the model."""

    setting: Setting[object]  # the setting to change for other sizes
    levels: Sequence[AnchorLevel]  # the finest first
