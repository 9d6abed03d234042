"""The anchors or points of a model, and how it matches them with boxes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from detcheck.core.errors import Unknown
from detcheck.core.plan.assigners import Alternative, Assigner, BoxShapes, IouMatcher, LowQuality, PointsInside
from detcheck.core.plan.model import AnchorLevel, Anchors
from detcheck.core.setting import Setting
from detcheck.frameworks.common.anchors import FittedAnchors, anchor_shapes, by_level, fitted_anchors
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.config.lazy.tree import TARGET
from detcheck.frameworks.detectron2.settings.base import AnchorGenerator, Settings, per_level, require_builtin
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.frameworks.detectron2.settings.lazy import LazySettings
from detcheck.utils.records import replace

_MAX_SHAPES = 1000  # at one position; it limits the work for a config with huge lists
_FCOS_RADIUS = 1.5
_FCOS_RANGE = (4, 8)  # in strides


def anchors_of(settings: Settings) -> Anchors | None:
    settings.require_whole_model()
    if settings.anchored_levels is None:
        return None
    if settings.require_builtin_anchors() == "RotatedAnchorGenerator":
        raise Unknown("detcheck does not read the angles of rotated boxes", step=steps.TRY_TRAINING)
    generator = settings.anchor_generator
    return Anchors(generator.sizes, _anchor_levels(settings, generator, settings.anchor_strides))


def assigner_of(settings: Settings) -> Assigner | None:
    if isinstance(settings, LazySettings) and settings.architecture == "FCOS":
        return _fcos_assigner(settings)
    anchors = anchors_of(settings)
    if anchors is None:
        return None
    matcher = IouMatcher(
        setting=anchors.setting,
        levels=anchors.levels,
        positive_iou=_positive_iou(settings),
        low_quality=LowQuality.SHARED if _allows_low_quality(settings) else LowQuality.NOTHING,
        max_overhang=_max_overhang(settings),
    )
    return replace(matcher, alternatives=partial(_alternatives, settings, matcher))


# RPN and RetinaNet.


def _positive_iou(settings: Settings) -> float:
    is_dense = settings.has_dense_head
    thresholds = settings.get(Key.RETINANET_THRESHOLDS if is_dense else Key.RPN_THRESHOLDS).of_type(list[float])
    labels = settings.get(Key.RETINANET_LABELS if is_dense else Key.RPN_LABELS).of_type(list[int])
    if len(labels.value) != len(thresholds.value) + 1 or labels.value[-1] != 1 or labels.value[0] == 1:
        raise Unknown(f"{labels}, which is not a usual way to match anchors", step=steps.TRY_TRAINING)
    return float(thresholds.value[labels.value.index(1) - 1])


def _max_overhang(settings: Settings) -> float:
    if settings.has_dense_head:
        return math.inf
    threshold: float = settings.get(Key.RPN_BOUNDARY).of_type(float).value
    return threshold if threshold >= 0 else math.inf


def _allows_low_quality(settings: Settings) -> bool:
    if not isinstance(settings, LazySettings):
        return True
    matcher = "model.anchor_matcher" if settings.has_dense_head else "model.proposal_generator.anchor_matcher"
    require_builtin(settings.setting(f"{matcher}.{TARGET}", str), ["Matcher"])
    return bool(settings.argument(f"{matcher}.allow_low_quality_matches", default=False).value)


def _alternatives(settings: Settings, matcher: IouMatcher, shapes: BoxShapes) -> Iterator[Alternative]:
    generator = settings.anchor_generator
    strides = settings.anchor_strides
    sizes = per_level(generator.sizes.value)
    ratio_count = len(per_level(generator.aspect_ratios.value)[0])
    if list(strides) != sorted(strides):
        return
    for fitted in fitted_anchors(shapes, sizes, ratio_count):
        yield _with_anchors(settings, matcher, fitted, strides)

    names = settings.anchored_levels
    if names and names.value[:1] == ["p3"] and len(sizes) > 1 and len(set(map(len, sizes))) == 1:
        finer_strides = [strides[0] / 2, *strides]
        flat = [size / 2 for size in sizes[0]] + [size for level in sizes for size in level]
        moved = by_level(shapes.moved(flat, finer_strides[0]), len(sizes[0]))
        for ratios in (None, shapes.aspect_ratios(ratio_count)):
            change, assigner = _with_anchors(settings, matcher, FittedAnchors(moved, ratios), finer_strides)
            yield Alternative(f"{_adding_p2(names)}, and {change}", assigner)


def _with_anchors(
    settings: Settings, matcher: IouMatcher, fitted: FittedAnchors, strides: Sequence[float]
) -> Alternative:
    sizes, ratios = settings.anchor_generator
    sizes = replace(sizes, value=fitted.sizes)
    change = f"set {sizes.name} to {sizes.value}"
    if fitted.aspect_ratios:
        ratios = replace(ratios, value=[fitted.aspect_ratios])
        change += f" and {ratios.name.rpartition('.')[2]} to {ratios.value}"
    levels = _anchor_levels(settings, AnchorGenerator(sizes, ratios), strides)
    return Alternative(change, replace(matcher, levels=levels))


def _adding_p2(names: Setting[object]) -> str:
    return f"add the level p2, with a stride of 4, to {names.name} and to the backbone"


def _anchor_levels(settings: Settings, generator: AnchorGenerator, strides: Sequence[float]) -> list[AnchorLevel]:
    offset = settings.get(Key.RETINANET_OFFSET if settings.has_dense_head else Key.RPN_OFFSET).of_type(float).value
    sizes_by_level = _for_each_level(generator.sizes, len(strides))
    ratios_by_level = _for_each_level(generator.aspect_ratios, len(strides))
    levels = []
    for stride, sizes, ratios in zip(strides, sizes_by_level, ratios_by_level, strict=True):
        if len(sizes) * len(ratios) > _MAX_SHAPES:
            raise Unknown(f"there are more than {_MAX_SHAPES:,} anchors at each position", step=steps.TRY_TRAINING)
        levels.append(AnchorLevel(stride, anchor_shapes(sizes, ratios), offset))
    return sorted(levels, key=lambda level: level.stride)


def _for_each_level(setting: Setting[list[Any]], level_count: int) -> list[list[float]]:
    """Return anchor sizes or aspect ratios for each level. A single list is used for all levels."""
    lists: list[list[float]] = replace(setting, value=per_level(setting.value)).of_type(list[list[float]]).value
    if len(lists) == 1:
        lists = lists * level_count
    if not lists or len(lists) != level_count or not all(values and min(values) > 0 for values in lists):
        raise Unknown(f"{setting}, which is not valid", step=f"correct {setting.name}")
    return lists


# FCOS.


def _fcos_assigner(settings: LazySettings) -> PointsInside:
    require_builtin(settings.setting(f"model.backbone.{TARGET}", str), ["FPN"])
    names = settings.get(Key.RETINANET_LEVELS).of_type(list[str])
    if not names.value or not all(re.fullmatch("p[1-9]", name) for name in names.value):
        raise Unknown(f"{names}, which are not all levels of the backbone", step=f"correct {names.name}")
    radius = settings.argument("model.center_sampling_radius", _FCOS_RADIUS).of_type(float).value
    numbers = [int(name[1]) for name in names.value]

    def finer_level(_: BoxShapes) -> Iterator[Alternative]:
        if numbers[0] == 3:
            yield Alternative(_adding_p2(names), _fcos_points(names, [2, *numbers], radius))

    return replace(_fcos_points(names, numbers, radius), alternatives=finer_level)


def _fcos_points(setting: Setting[object], level_numbers: Sequence[int], radius: float) -> PointsInside:
    strides = [2**number for number in level_numbers]
    lowest = [0, *(stride * _FCOS_RANGE[0] for stride in strides[1:])]
    highest = [*(stride * _FCOS_RANGE[1] for stride in strides[:-1]), math.inf]
    return PointsInside(
        setting=setting,
        levels=[AnchorLevel(stride, ()) for stride in strides],
        ranges=list(zip(lowest, highest, strict=True)),
        center_radius=radius,
        prefers_smallest=True,
    )
