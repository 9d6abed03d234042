"""How a model matches its anchors or cells with boxes, and the other anchors that it could have."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from functools import partial

from detcheck.core.errors import Unknown
from detcheck.core.plan.assigners import Alternative, Assigner, Border, BoxShapes, CenterCell, IouMatcher, LowQuality
from detcheck.core.plan.model import AnchorLevel, Anchors
from detcheck.frameworks.tfod.anchors import LAST_BACKBONE_LEVEL, Changes, Generator, anchors_of, ssd_scales
from detcheck.frameworks.tfod.model import Model
from detcheck.utils.records import replace
from detcheck.utils.text import join_names

_RPN_POSITIVE_IOU = 0.7
_CENTER_NET_STRIDE = 4  # of all its feature extractors
_FINEST_LEVEL = 2  # of a feature pyramid
_MORE_RATIOS = 5


def assigner_of(model: Model) -> Assigner | None:
    anchors = anchors_of(model)
    if anchors is None:
        return _center_cell(model)
    matcher = _ssd_matcher(model, anchors) if model.architecture == "ssd" else _rpn_matcher(model, anchors)
    return replace(matcher, alternatives=partial(_alternatives, model, matcher))


def _center_cell(model: Model) -> CenterCell:
    extractor = replace(model.extractor, value=model.known_extractor)  # another one may have another stride
    return CenterCell(setting=extractor, levels=[AnchorLevel(_CENTER_NET_STRIDE, ())])


def _ssd_matcher(model: Model, anchors: Anchors) -> IouMatcher:
    matcher = model.block.child("matcher").chosen()
    uses_iou = model.block.is_set("similarity_calculator.iou_similarity")
    if not (matcher and matcher.label == "argmax_matcher" and uses_iou) or matcher.value("ignore_thresholds"):
        raise Unknown("detcheck knows only an argmax_matcher with thresholds on iou_similarity")
    return IouMatcher(
        setting=anchors.setting,
        levels=anchors.levels,
        positive_iou=matcher.value("matched_threshold"),
        low_quality=LowQuality.FORCED if matcher.value("force_match_for_each_row") else LowQuality.NOTHING,
        grows_with_input=Generator.of(model).label == "ssd_anchor_generator",
    )


def _rpn_matcher(model: Model, anchors: Anchors) -> IouMatcher:
    return IouMatcher(
        setting=anchors.setting,
        levels=anchors.levels,
        positive_iou=_RPN_POSITIVE_IOU,
        low_quality=LowQuality.FORCED,
        border=Border.CLIPPED if model.block.value("clip_anchors_to_image") else Border.REMOVED,
    )


def _alternatives(model: Model, matcher: IouMatcher, shapes: BoxShapes) -> Iterator[Alternative]:
    """Yield other settings. The first ones keep the number of anchors, so pretrained weights still fit."""
    forced = replace(matcher, low_quality=LowQuality.FORCED)
    force = [] if matcher.low_quality is LowQuality.FORCED else ["force_match_for_each_row: true"]
    if force:
        yield Alternative(f"set {force[0]}", forced)
    if any(level.feature_stride > level.stride for level in matcher.levels):
        change = (
            "give the anchors and the feature extractor the same levels, with a max_level of at least"
            f" {LAST_BACKBONE_LEVEL}, since the anchors now cover only the top left part of the image"
        )
        yield Alternative(
            change, replace(matcher, levels=[replace(level, feature_stride=0) for level in matcher.levels])
        )
    generator = Generator.of(model)
    for changes in _FITS[generator.label](model, generator, shapes):
        anchors = anchors_of(model, changes)
        assert anchors is not None
        fields = [_as_field(name, value) for name, value in changes.items()]
        yield Alternative(f"set {join_names([*force, *fields])}", replace(forced, levels=anchors.levels))


def _as_field(name: str, value: object) -> str:
    if name == "base_sizes" and isinstance(value, list):
        return f"the base_sizes of the anchor grids to {', '.join(map(str, value))}"
    if name == "min_level":
        return f"min_level: {value} (also in the feature extractor)"
    return f"{name}: {json.dumps(value)}"


def _fit_grid(model: Model, generator: Generator, shapes: BoxShapes) -> Iterator[Changes]:
    base_size = math.sqrt(generator.value("height") * generator.value("width"))
    sizes = shapes.moved([scale * base_size for scale in generator.value("scales")])
    changes = {"scales": [_rounded(size / base_size) for size in sizes]}
    yield changes
    yield from _with_ratios(changes, generator, shapes)


def _fit_multiscale(model: Model, generator: Generator, shapes: BoxShapes) -> Iterator[Changes]:
    min_level = generator.value("min_level")
    levels = range(min_level, generator.value("max_level") + 1)
    smallest = shapes.moved([generator.value("anchor_scale") * 2**level for level in levels])[0]
    changes = {"anchor_scale": _rounded(smallest / 2**min_level)}
    yield changes
    yield from _with_ratios(changes, generator, shapes)
    if model.architecture == "ssd" and model.pyramid and min_level > _FINEST_LEVEL:
        yield {"min_level": _FINEST_LEVEL, "anchor_scale": _rounded(smallest / 2**_FINEST_LEVEL)}


def _fit_ssd(model: Model, generator: Generator, shapes: BoxShapes) -> Iterator[Changes]:
    assert model.input_size is not None
    base_area = generator.value("base_anchor_height") * generator.value("base_anchor_width")
    base_size = min(side.value for side in model.input_size) * math.sqrt(base_area)
    sizes = shapes.moved([scale * base_size for scale in ssd_scales(generator)])
    changes: dict[str, object] = {"scales": [_rounded(size / base_size) for size in sizes]}
    yield changes
    if generator.value("reduce_boxes_in_lowest_layer"):  # that layer then has fixed shapes
        changes = {**changes, "reduce_boxes_in_lowest_layer": False}
    yield from _with_ratios(changes, generator, shapes)


def _fit_flexible_grid(model: Model, generator: Generator, shapes: BoxShapes) -> Iterator[Changes]:
    """Yield sizes for which each anchor keeps its rank among all anchors."""
    old_sizes = [grid.value("base_sizes") for grid in generator.block.children("anchor_grid")]
    ranked = sorted({size for sizes in old_sizes for size in sizes})
    new_size_of = dict(zip(ranked, shapes.moved(ranked), strict=True))
    yield {"base_sizes": [[new_size_of[size] for size in sizes] for sizes in old_sizes]}


_FITS = {
    "grid_anchor_generator": _fit_grid,
    "multiscale_anchor_generator": _fit_multiscale,
    "ssd_anchor_generator": _fit_ssd,
    "flexible_grid_anchor_generator": _fit_flexible_grid,
}


def _with_ratios(changes: Changes, generator: Generator, shapes: BoxShapes) -> Iterator[Changes]:
    """Add aspect ratios, which the API gives as the width divided by the height."""
    count = max(len(generator.value("aspect_ratios")), 1)
    for wanted in sorted({count, max(count, _MORE_RATIOS)}):
        yield {**changes, "aspect_ratios": sorted(_rounded(1 / ratio) for ratio in shapes.aspect_ratios(wanted))}


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
