"""Anchors that are fitted to the boxes of a dataset, in the notation of each anchor generator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from detcheck.core.component import Component
from detcheck.core.plan.assigners import Alternative, BestAnchor, BoxShapes, IouMatcher
from detcheck.core.setting import Setting
from detcheck.frameworks.common.anchors import fitted_anchors
from detcheck.frameworks.paddle.assignment import anchors
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

Changes = dict[str, object]  # new values of arguments


class _Changed(Component):
    """A component with other values for some arguments, so that advice is measured exactly as it is written."""

    def __init__(self, original: Component, changes: Changes) -> None:
        self.kind = original.kind
        self.label = original.label
        self.place = original.place
        self._original = original
        self._changes = changes

    def argument(self, key: str) -> Setting[Any]:
        setting = self._original.argument(key)
        return replace(setting, value=self._changes.get(key, setting.value))


def fitted_yolo_anchors(
    head: PaddleComponent, target: PaddleComponent, assigner: BestAnchor, shapes: BoxShapes
) -> Iterator[Alternative]:
    masks = target.value("anchor_masks", list[list[int]])
    used = sorted({index for mask in masks for index in mask})
    changes: Changes = {"anchors": [list(shape) for shape in shapes.clusters(len(used))]}
    if assigner.unused:
        changes["anchor_masks"] = [[used.index(index) for index in mask] for mask in masks]
    levels = anchors.yolo_anchors(_Changed(target, changes), target.setting("downsample_ratios")).levels
    change = f"in both {head.label} and {target.label}, set {_listed(changes)}"
    yield Alternative(change, replace(assigner, levels=levels, unused=()))


def _listed(changes: Changes) -> str:
    return " and ".join(f"{key} to {value}" for key, value in changes.items())


def fitted_generator(
    cfg: RunConfig, generator: PaddleComponent, matcher: IouMatcher, shapes: BoxShapes
) -> Iterator[Alternative]:
    for changes in _FITTERS[generator.kind](generator, shapes):
        levels = anchors.generated_anchors(cfg, _Changed(generator, changes)).levels
        yield Alternative(f"set {generator.label}.{_listed(changes)}", replace(matcher, levels=levels))


def _fitted_for_rpn(generator: Component, shapes: BoxShapes) -> Iterator[Changes]:
    ratio_count = len(anchors.for_each_level(generator, "aspect_ratios")[0])
    for fitted in fitted_anchors(shapes, anchors.for_each_level(generator, "anchor_sizes"), ratio_count):
        if fitted.aspect_ratios is None:
            yield {"anchor_sizes": fitted.sizes}
        else:
            yield {"anchor_sizes": fitted.sizes, "aspect_ratios": fitted.aspect_ratios}


def _fitted_for_retinanet(generator: Component, shapes: BoxShapes) -> Iterator[Changes]:
    scale = float(f"{shapes.size_range()[0] / min(generator.value('strides')):.2g}")
    ratios = shapes.aspect_ratios(len(anchors.for_each_level(generator, "aspect_ratios")[0]))
    yield {"octave_base_scale": scale}
    yield {"aspect_ratios": ratios}
    yield {"octave_base_scale": scale, "aspect_ratios": ratios}


def _fitted_for_ssd(generator: Component, shapes: BoxShapes) -> Iterator[Changes]:
    """A level keeps its number of sizes. Its maximum size is the minimum size of the next level."""
    _, min_sizes, max_sizes = anchors.ssd_sizes(generator)
    if any(len(sizes) != 1 for sizes in min_sizes):
        return
    old_sizes = [*(sizes[0] for sizes in min_sizes), max(*min_sizes[-1], *max_sizes[-1], 1)]
    for sizes in (shapes.moved(old_sizes), shapes.sizes(len(old_sizes))):
        maxima: list[object] = [size if old else [] for size, old in zip(sizes[1:], max_sizes, strict=True)]
        yield {"min_sizes": sizes[:-1], "max_sizes": maxima}


_FITTERS = {
    "AnchorGenerator": _fitted_for_rpn,
    "RetinaAnchorGenerator": _fitted_for_retinanet,
    "AnchorGeneratorSSD": _fitted_for_ssd,
}
