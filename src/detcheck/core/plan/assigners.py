"""How a model chooses the anchors or points that learn each box. `rules/assignment/` simulates these descriptions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from msgspec import Struct

from detcheck.core.plan.model import AnchorLevel
from detcheck.core.setting import Setting


class BoxShapes(Protocol):
    """The shapes of a dataset's boxes in pixels of the model's input, rounded for use in a config."""

    def size_range(self) -> tuple[int, int]:
        """Return the sizes between which nearly all boxes are. A size is the square root of the area."""

    def sizes(self, count: int) -> list[int]:
        """Return this many anchor sizes that cover the boxes, the smallest first."""

    def moved(self, sizes: Sequence[float], stride: float | None = None) -> list[int]:
        """Return these anchor sizes, moved and spread no more than is needed to cover the boxes, the smallest first.

        `stride` is the finest one, if that changes too.
        """

    def aspect_ratios(self, count: int) -> list[float]:
        """Return this many ratios of height to width that cover the boxes, the lowest first."""

    def clusters(self, count: int) -> list[tuple[int, int]]:
        """Return the width and height of this many anchors that cover the boxes, the smallest first."""


class Alternative(NamedTuple):
    """A change of the model that may reach more boxes. It is measured before it is suggested."""

    change: str  # an instruction in the notation of the config, such as "set anchor_scale: 1.5"
    assigner: Assigner  # after that change


class Assigner(Struct, frozen=True, kw_only=True):
    """What all assigners have. Each subclass is one way to assign."""

    setting: Setting[object]  # the setting to change for other anchors or strides
    levels: Sequence[AnchorLevel]  # the finest first; a level of points has no sizes
    grows_with_input: bool = False  # its anchors are shares of the input, so a larger input does not help
    # Returns changes that are fitted to the boxes, the simplest first.
    alternatives: Callable[[BoxShapes], Iterable[Alternative]] | None = None

    @property
    def sample(self) -> str:
        """What a message calls the thing that learns a box."""
        return "anchor" if self.levels[0].sizes else "point"


class LowQuality(Enum):
    """What a box gets if none of its anchors has the IoU of a positive sample."""

    NOTHING = "nothing"
    SHARED = "all anchors with its highest IoU are positive, each for the box that it overlaps most"
    FORCED = "the first anchor with its highest IoU is taken from any other box"
    ALL_FORCED = "all anchors with its highest IoU are taken from any other box, unless a later box does that too"


class Border(Enum):
    """What happens to an anchor that crosses the border of the image."""

    KEPT = "kept"
    CLIPPED = "clipped"
    REMOVED = "removed"


class IouMatcher(Assigner, frozen=True, kw_only=True):
    """An anchor learns the box that it overlaps most, if their IoU is high enough: RPN, RetinaNet and SSD."""

    positive_iou: float
    low_quality: LowQuality
    min_iou: float = 0  # a box whose best anchor has a lower IoU does not get it
    max_overhang: float = math.inf  # an anchor that reaches more pixels past the image is ignored, after the matching
    border: Border = Border.KEPT
    last_box_wins: bool = False  # if several boxes force the same anchor; otherwise the first does
    only_center_cell: bool = False  # a box looks only at the anchors of the cell that has its center


class PointsInside(Assigner, frozen=True, kw_only=True):
    """A point can only learn a box that it lies in: FCOS, and the task-aligned assigner."""

    # For each level, the limits on the distance from a point to the farthest side of its box. Empty for no limits.
    ranges: Sequence[tuple[float, float]] = ()
    center_radius: float = math.inf  # how many strides a point may be from the center of its box
    # Whether a point in several boxes goes to the smallest. If not, predictions decide, and any of them may get it.
    prefers_smallest: bool = False


class BestAnchor(Assigner, frozen=True, kw_only=True):
    """A box gets the anchor whose shape fits it best, in the cell of its center: YOLOv3. A later box overwrites it."""

    unused: Sequence[tuple[float, float]] = ()  # shapes that are on no level, and can still be the best of a box
    extra_iou: float = 1  # a box also gets each free anchor of its cells whose shape has a higher IoU than this


class AdaptiveThreshold(Assigner, frozen=True, kw_only=True):
    """ATSS. The points nearest to a box on each level are its candidates, and each stands for a square anchor.

    A candidate is positive if it is in the box, and its IoU reaches the mean plus the standard deviation of them all.
    """

    anchor_scale: float  # the side of an anchor, in strides
    candidates: int  # on each level
    is_unbiased: bool  # the variance is divided by one less than the number of candidates
    # A point that several boxes want goes to the box that overlaps its anchor most, even if that one did not want it.
    any_box_may_win: bool = False
    forces_best: bool = False  # the anchor with the highest IoU is positive in any case


class PointsNearCenter(Assigner, frozen=True, kw_only=True):
    """Predictions choose among the points in a box and those near its center: SimOTA."""

    radius: float  # in strides
    min_side: float = 0  # a box needs a width and a height of more pixels than this


class CenterRegion(Assigner, frozen=True, kw_only=True):
    """The cells around the center of a box learn it, on one level, unless a smaller box takes them: TTFNet."""

    share: float  # of the width and the height of the box; the cell of the center always belongs to it


class CenterCell(Assigner, frozen=True, kw_only=True):
    """The cell of its center learns a box, on one level: CenterNet. A cell has one size for all classes."""

    @property
    def sample(self) -> str:
        return "cell"
