"""The anchors and the assigner of the first stage of a model."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from detcheck.core.plan.assigners import (
    AdaptiveThreshold,
    Alternative,
    Assigner,
    Border,
    BoxShapes,
    IouMatcher,
    LowQuality,
    PointsInside,
    PointsNearCenter,
)
from detcheck.core.plan.model import AnchorLevel
from detcheck.frameworks.common.anchors import anchor_shapes
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.fit.values import Pair, Positive, Positives, not_simulated
from detcheck.utils.records import replace

_SIMULATED_HEADS = (
    *("RPNHead", "RetinaHead", "RetinaSepBNHead", "SSDHead", "YOLOV3Head", "YOLOXHead"),
    *("ATSSHead", "GFLHead", "LDHead", "TOODHead"),
)
_FCOS_RANGES = [(-1, 64), (64, 128), (128, 256), (256, 512), (512, 1e8)]
_FIRST_SSD_PERCENT = {(300, 15): 7, (300, 20): 10, (512, 10): 4, (512, 15): 7}  # by input size and lowest percent
_MAX_SCALES = 20


def first_stage(detector: Part) -> Part:
    """Return the head that sees the feature maps. Raises `Unknown` for a model of the user's, or without one."""
    heads = detector.parts("rpn_head") or detector.parts("bbox_head")
    if detector.spec is None or not heads:
        raise not_simulated(detector)
    return heads[0]


def assigner_of(detector: Part, epochs: object) -> Assigner | None:
    head = first_stage(detector)
    if head.is_a("DETRHead", "EmbeddingRPNHead"):
        return None
    if head.kind == "FCOSHead":
        return _fcos(head)
    if head.kind not in _SIMULATED_HEADS and not head.is_a("RTMDetHead"):
        raise not_simulated(head)
    settings = detector.child("train_cfg")
    if head.key == "rpn_head":
        settings = settings.child("rpn")
    is_initial = head.kind == "TOODHead" and isinstance(epochs, int) and epochs <= settings.value("initial_epoch", int)
    assigner = settings.child("initial_assigner" if is_initial else "assigner")
    if assigner.get("iou_calculator.type", "BboxOverlaps2D") != "BboxOverlaps2D":  # such as a distance for tiny objects
        raise not_simulated(assigner)
    if (head.kind, assigner.kind) == ("YOLOXHead", "SimOTAAssigner"):
        radius = assigner.value("center_radius", float)
        return PointsNearCenter(setting=head.setting("strides"), levels=_points(head, offset=0), radius=radius)
    if not head.is_set("anchor_generator"):
        raise not_simulated(head)
    generator = head.child("anchor_generator")
    overhang = settings.get("allowed_border", -1)
    if assigner.kind in ("MaxIoUAssigner", "GridAssigner") and overhang in (-1, 0):
        return _matcher(generator, assigner, Border.REMOVED if overhang == 0 else Border.KEPT)
    offset = generator.value("offset" if generator.kind == "MlvlPointGenerator" else "center_offset", float)
    common: dict[str, Any] = {"setting": generator.setting("strides"), "levels": _points(generator, offset)}
    if assigner.kind in ("TaskAlignedAssigner", "DynamicSoftLabelAssigner"):
        return PointsInside(**common)
    if assigner.kind == "ATSSAssigner" and not assigner.is_set("alpha") and not generator.is_set("base_sizes"):
        scales = _scales(generator)
        candidates = assigner.value("topk", int)
        if len(scales) == 1 and generator.get("ratios") == [1] and 0 < candidates < 100 and overhang == -1:
            return AdaptiveThreshold(**common, anchor_scale=scales[0], candidates=candidates, is_unbiased=True)
    raise not_simulated(assigner)


def _points(owner: Part, offset: float) -> list[AnchorLevel]:
    return [AnchorLevel(stride, (), offset) for stride in owner.value("strides", Positives)]


def _fcos(head: Part) -> PointsInside:
    levels = _points(head, offset=0.5)
    ranges = head.value("regress_ranges", list[tuple[float, float]]) if head.is_set("regress_ranges") else _FCOS_RANGES
    if len(ranges) != len(levels):
        raise not_simulated(head)
    radius = head.value("center_sample_radius", float) if head.get("center_sampling") else math.inf
    setting = head.setting("strides")
    return PointsInside(setting=setting, levels=levels, ranges=ranges, center_radius=radius, prefers_smallest=True)


def _matcher(generator: Part, assigner: Part, border: Border) -> IouMatcher:
    key = next((key for key in ("scales", "octave_base_scale", "base_sizes") if generator.is_set(key)), "strides")
    positive_iou = assigner.value("pos_iou_thr", Positive)
    forced = LowQuality.ALL_FORCED if assigner.get("gt_max_assign_all") else LowQuality.FORCED
    matcher = IouMatcher(
        setting=generator.setting(key),
        levels=_anchors(generator),
        positive_iou=positive_iou,
        low_quality=forced if assigner.get("match_low_quality", default=True) else LowQuality.NOTHING,
        min_iou=min(assigner.value("min_pos_iou", float), positive_iou),
        last_box_wins=True,
        border=border,
        only_center_cell=assigner.kind == "GridAssigner",
        grows_with_input=generator.kind == "SSDAnchorGenerator" and not generator.is_set("min_sizes"),
    )
    return replace(matcher, alternatives=partial(_fitted, generator, matcher))


def _anchors(generator: Part) -> list[AnchorLevel]:
    if generator.kind == "AnchorGenerator" and not generator.is_set("centers"):
        return _scaled_anchors(generator, _scales(generator), generator.value("ratios", Positives))
    if generator.kind == "YOLOAnchorGenerator":
        return _centered_anchors(generator, generator.value("base_sizes", list[list[Pair]]))
    if generator.kind == "SSDAnchorGenerator":
        levels = zip(_ssd_sizes(generator), generator.value("ratios", list[Positives]), strict=False)
        return _centered_anchors(generator, [_ssd_shapes(generator, sizes, ratios) for sizes, ratios in levels])
    raise not_simulated(generator)


def _scales(generator: Part) -> list[float]:
    if generator.is_set("scales"):
        return list(generator.value("scales", Positives))
    count = generator.value("scales_per_octave", int)
    if not 0 < count <= _MAX_SCALES:
        raise not_simulated(generator)
    return [generator.value("octave_base_scale", Positive) * 2 ** (index / count) for index in range(count)]


def _scaled_anchors(generator: Part, scales: list[float], ratios: list[float]) -> list[AnchorLevel]:
    strides = generator.value("strides", Positives)
    sizes = generator.value("base_sizes", Positives) if generator.is_set("base_sizes") else strides
    offset = generator.value("center_offset", float)
    return [
        AnchorLevel(stride, anchor_shapes([size * scale for scale in scales], ratios), offset * size / stride)
        for stride, size in zip(strides, sizes, strict=False)
    ]


def _centered_anchors(generator: Part, shapes: list[list[tuple[float, float]]]) -> list[AnchorLevel]:
    strides = generator.value("strides", Positives)
    if len(shapes) != len(strides) or not all(shapes):
        raise not_simulated(generator)
    return sorted(map(AnchorLevel, strides, shapes), key=lambda level: level.stride)


def _ssd_shapes(generator: Part, limits: tuple[float, float], stretches: list[float]) -> list[tuple[float, float]]:
    """A level keeps only the first combinations of a size and a ratio, and `scale_major` decides their order."""
    sizes = [limits[0], math.sqrt(limits[0] * limits[1])]
    ratios = [1, *(ratio for stretch in stretches for ratio in (1 / stretch, stretch))]
    shapes = anchor_shapes(sizes, ratios)
    if generator.get("scale_major"):
        shapes = [shape for ratio in ratios for shape in anchor_shapes(sizes, [ratio])]
    return shapes[: len(ratios) + 1]


def _ssd_sizes(generator: Part) -> list[tuple[float, float]]:
    """Return the minimum and the maximum size of each level."""
    if generator.is_set("min_sizes"):
        return list(zip(generator.value("min_sizes", Positives), generator.value("max_sizes", Positives), strict=False))
    side = generator.value("input_size", int)
    low, high = (int(share * 100) for share in generator.value("basesize_ratio_range", Pair))
    step = (high - low) // max(len(generator.value("strides", list)) - 2, 1)
    if (side, low) not in _FIRST_SSD_PERCENT or step < 1 or high > 1000:
        raise not_simulated(generator)
    percents = [(_FIRST_SSD_PERCENT[side, low], low), *((start, start + step) for start in range(low, high + 1, step))]
    return [(side * start // 100, side * end // 100) for start, end in percents]


def _fitted(generator: Part, matcher: IouMatcher, shapes: BoxShapes) -> Iterator[Alternative]:
    """Yield other anchors. Their number stays the same, so that the weights of the head still fit."""
    if generator.kind == "YOLOAnchorGenerator":
        clusters = shapes.clusters(sum(len(level.sizes) for level in matcher.levels))
        levels = []
        for level in matcher.levels:
            levels.append(replace(level, sizes=clusters[: len(level.sizes)]))
            clusters = clusters[len(level.sizes) :]
        by_stride = {level.stride: level.sizes for level in levels}
        sizes = [by_stride[stride] for stride in generator.value("strides")]
        yield Alternative(f"set {matcher.setting.name}={sizes}", replace(matcher, levels=levels))
    elif generator.kind == "AnchorGenerator":
        old_scales = _scales(generator)
        smallest = min(math.sqrt(width * height) for width, height in matcher.levels[0].sizes)
        scales = [float(f"{scale * shapes.size_range()[0] / smallest:.2g}") for scale in old_scales]
        new_scales = f"{matcher.setting.name}={scales if generator.is_set('scales') else scales[0]}"
        old_ratios = generator.value("ratios", Positives)
        ratios = shapes.aspect_ratios(len(old_ratios))
        new_ratios = f"{generator.name_of('ratios')}={ratios}"
        for change, levels in (
            (new_scales, _scaled_anchors(generator, scales, old_ratios)),
            (new_ratios, _scaled_anchors(generator, old_scales, ratios)),
            (f"{new_scales} and {new_ratios}", _scaled_anchors(generator, scales, ratios)),
        ):
            yield Alternative(f"set {change}", replace(matcher, levels=levels))
