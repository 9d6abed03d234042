"""Which boxes of a split are within the reach of a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.plan.assigners import (
    AdaptiveThreshold,
    Assigner,
    BestAnchor,
    CenterCell,
    CenterRegion,
    IouMatcher,
    PointsInside,
    PointsNearCenter,
)
from detcheck.core.plan.geometry import Mixup, RandomSelect, Step, last_resize
from detcheck.core.plan.loading import Resize
from detcheck.datasets.dataset import Column
from detcheck.rules.assignment.atss import match_adaptively
from detcheck.rules.assignment.cells import match_best_anchors
from detcheck.rules.assignment.centers import match_center_cells, match_center_regions, match_near_centers
from detcheck.rules.assignment.matcher import match_anchors
from detcheck.rules.assignment.points import match_points
from detcheck.rules.assignment.sampling import count_boxes, draw_scene
from detcheck.rules.assignment.scene import Scene
from detcheck.rules.assignment.verdicts import MIN_SIDE, Verdict
from detcheck.rules.simulation import Loaded

_MIN_LENGTH = 1e-3
_MAX_LENGTH = 1e6
_MAX_SHAPES = 500
_MAX_PAIRS = 2_000_000  # of a box and an anchor shape of one level
_ROUNDING = 1e-3  # pixels
_TRY_TRAINING = "test it with a short training run"


class Reach(Struct, frozen=True):
    """The verdicts on a sample of boxes. With random augmentations, a share is that of an average epoch."""

    assigner: Assigner | None  # None for a model that can learn a box of any size, such as DETR
    steps: Sequence[Step]
    scene: Scene  # never empty
    verdicts: Column  # a `Verdict` for each box of the scene
    boxes: int  # how many the split has after loading, without crowds and boxes that have no area in their image
    is_exact: bool  # if not, a count is an estimate

    @property
    def sizes(self) -> Column:
        """The width and height of each box of the scene, in pixels of the model's input."""
        return self.scene.extents

    @property
    def resize(self) -> Resize | None:
        """The last resize before the model."""
        return last_resize(self.steps)

    def share(self, verdict: Verdict = Verdict.REACHED) -> float:
        return float(np.mean(self.verdicts == verdict))

    def count(self, verdict: Verdict = Verdict.REACHED) -> int:
        return round(self.share(verdict) * self.boxes)


def measure_reach(loaded: Loaded, steps: Sequence[Step], assigner: Assigner | None) -> Reach | None:
    """Return the reach of an assigner, or None if there are no boxes."""
    boxes = count_boxes(loaded)
    if not boxes:
        return None
    _require_valid(steps, assigner)
    scene, is_exact = draw_scene(loaded, steps)
    if not len(scene):
        return None
    if assigner and len(scene) * max(len(level.sizes) for level in assigner.levels) > _MAX_PAIRS:
        raise Unknown("the model has too many kinds of anchors to compare with these boxes", step=_TRY_TRAINING)
    return Reach(assigner, steps, scene, assign(assigner, scene), boxes, is_exact)


def _require_valid(steps: Sequence[Step], assigner: Assigner | None) -> None:
    for resize in _resizes_in(steps):
        if not (resize.sizes and all(_is_valid_target(resize, size) for size in resize.sizes)):
            raise Unknown(f"{resize.setting}, which gives no valid size", step=f"correct {resize.setting.name}")
    if assigner is None:
        return
    setting = assigner.setting
    shapes = [shape for level in assigner.levels for shape in level.sizes]
    lengths = [*(level.stride for level in assigner.levels), *(side for shape in shapes for side in shape)]
    if not lengths or not all(_MIN_LENGTH <= length <= _MAX_LENGTH for length in lengths):
        raise Unknown(f"{setting}, which gives no valid anchors or strides", step=f"correct {setting.name}")
    if len(shapes) + len(assigner.levels) > _MAX_SHAPES:
        raise Unknown(f"the model has more than {_MAX_SHAPES} kinds of anchors", step=_TRY_TRAINING)


def _resizes_in(steps: Sequence[Step]) -> Iterator[Resize]:
    for step in steps:
        if isinstance(step, Resize):
            yield step
        elif isinstance(step, (RandomSelect, Mixup)):
            yield from _resizes_in([*step.steps, *step.other_steps])


def _is_valid_target(resize: Resize, size: tuple[float, float]) -> bool:
    """Only one of the two limits of a resize that keeps the aspect ratio has to be finite."""
    return all(side >= 1 for side in size) and (min(size) if resize.keeps_ratio else max(size)) <= _MAX_LENGTH


def assign(assigner: Assigner | None, scene: Scene) -> Column:
    """Return the verdict on each box of a scene."""
    if assigner is None:
        return np.full(len(scene), Verdict.REACHED, np.uint8)
    verdicts = _match(assigner, scene)
    is_too_small = np.minimum(*scene.extents.T) < MIN_SIDE - _ROUNDING
    verdicts[is_too_small & (verdicts == Verdict.REACHED)] = Verdict.TOO_SMALL
    return verdicts


def _match(assigner: Assigner, scene: Scene) -> Column:
    match assigner:
        case IouMatcher():
            return match_anchors(assigner, scene)
        case PointsInside():
            return match_points(assigner, scene)
        case BestAnchor():
            return match_best_anchors(assigner, scene)
        case AdaptiveThreshold():
            return match_adaptively(assigner, scene)
        case PointsNearCenter():
            return match_near_centers(assigner, scene)
        case CenterCell():
            return match_center_cells(assigner, scene)
        case CenterRegion():
            return match_center_regions(assigner, scene)
    raise NotImplementedError(f"{type(assigner).__name__} has no simulation")
