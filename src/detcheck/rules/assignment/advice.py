"""Finds the changes of a config that bring more boxes within reach, by measuring each of them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from detcheck.core.plan.assigners import Assigner, IouMatcher
from detcheck.core.plan.geometry import Crop
from detcheck.rules.assignment.reach import Reach, assign
from detcheck.rules.assignment.shapes import FittedShapes
from detcheck.rules.assignment.verdicts import Verdict

_ENOUGH = 0.1  # no further change is tried after one that leaves only this part of the missed boxes
_USEFUL = 0.75  # a change that leaves a larger part is not suggested
_CLEARLY_BETTER = 0.03  # what a later and larger change must add to the share
_SOLVED = 0.8  # below this share, two changes are tried together
_MAX_LAYERS = 100  # how many times the boxes may cover their images
_ZOOMS = (2, 3, 4, 6, 8)  # whole numbers keep an input size divisible by the strides
_ZOOMS_WITH_OTHER_MODEL = (2, 4, 8)
_MAX_INPUT_SIDE = 4096  # a larger input hardly fits a GPU, so only tiles are suggested


class Zoom(Struct, frozen=True):
    """Makes the objects larger in the model's input."""

    factor: int
    uses_tiles: bool  # if not, the input grows


class Remedy(Struct, frozen=True):
    zoom: Zoom | None
    model_change: str  # empty if the model stays as it is
    share: float  # of the boxes that are within reach after it


def remedies(reach: Reach, assigner: Assigner, *, may_change_model: bool) -> list[Remedy]:
    """Return the changes to choose from: another model, larger objects, or both if neither is enough."""
    if reach.scene.areas.sum() > _MAX_LAYERS * reach.scene.sizes.prod(axis=1).sum():
        return []  # no change of size separates such a pile, and it is slow to simulate
    trials = _Trials(reach, assigner)
    other_model = trials.best(trials.other_models()) if may_change_model else None
    zoom = trials.best(trials.zooms())
    single = [remedy for remedy in (other_model, zoom) if remedy]
    # A change of the model comes first if it is enough, because it costs less time and memory in training.
    single.sort(key=lambda remedy: min(remedy.share, _SOLVED), reverse=True)
    if not may_change_model or (single and single[0].share >= _SOLVED):
        return single
    both = trials.best(trials.zooms_with_other_models())
    if both and (not single or both.share >= single[0].share + _CLEARLY_BETTER):
        return [both, *single[:1]]
    return single


class _Trials:
    """Measures changes on the scene of one split. Each method yields the smallest change first."""

    def __init__(self, reach: Reach, assigner: Assigner) -> None:
        self._reach = reach
        self._assigner = assigner

    def other_models(self, zoom: Zoom | None = None) -> Iterator[Remedy]:
        assigner = self._assigner
        if assigner.alternatives is None:
            return
        stride = assigner.levels[0].stride if isinstance(assigner, IouMatcher) else 0
        shapes = FittedShapes(self._reach.sizes * (zoom.factor if zoom else 1), stride)
        for alternative in assigner.alternatives(shapes):
            yield Remedy(zoom, alternative.change, self._share(alternative.assigner, zoom))

    def zooms(self) -> Iterator[Remedy]:
        for zoom in map(self._zoom, _ZOOMS):
            yield Remedy(zoom, "", self._share(self._assigner, zoom))

    def zooms_with_other_models(self) -> Iterator[Remedy]:
        for factor in _ZOOMS_WITH_OTHER_MODEL:
            yield from self.other_models(self._zoom(factor))

    def best(self, candidates: Iterator[Remedy]) -> Remedy | None:
        missed = 1 - self._reach.share()
        best = None
        for remedy in candidates:
            if 1 - remedy.share > _USEFUL * missed:
                continue
            if best is None or remedy.share >= best.share + _CLEARLY_BETTER:
                best = remedy
            if 1 - best.share <= max(_ENOUGH * missed, _CLEARLY_BETTER):
                break
        return best

    def _zoom(self, factor: int) -> Zoom:
        reach = self._reach
        if reach.resize is None:
            return Zoom(factor, uses_tiles=False)
        first_step = reach.steps[0]
        has_fixed_window = isinstance(first_step, Crop) and not first_step.is_relative  # tiles would change nothing
        is_too_large = reach.scene.sizes.max() * factor > _MAX_INPUT_SIDE and not has_fixed_window
        return Zoom(factor, uses_tiles=is_too_large or self._assigner.grows_with_input)

    def _share(self, assigner: Assigner, zoom: Zoom | None) -> float:
        scene = self._reach.scene
        zoomed = scene.resized(scene.sizes * zoom.factor) if zoom else scene
        is_reached = assign(assigner, zoomed) == Verdict.REACHED
        if zoom and zoom.uses_tiles:  # a box that is larger than a tile is whole in none of them
            is_reached &= (zoomed.extents <= scene.sizes[scene.view]).all(axis=1)
        return float(np.mean(is_reached))
