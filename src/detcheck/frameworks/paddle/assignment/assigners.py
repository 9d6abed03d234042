"""How each head chooses its positive samples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from detcheck.core.errors import Unknown
from detcheck.core.plan.assigners import (
    AdaptiveThreshold,
    Alternative,
    Assigner,
    BestAnchor,
    Border,
    BoxShapes,
    CenterCell,
    CenterRegion,
    IouMatcher,
    LowQuality,
    PointsInside,
    PointsNearCenter,
)
from detcheck.core.plan.model import AnchorLevel
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.assignment import anchors
from detcheck.frameworks.paddle.assignment.anchors import Positive
from detcheck.frameworks.paddle.assignment.finer_level import finer_level
from detcheck.frameworks.paddle.assignment.fitted_anchors import fitted_generator, fitted_yolo_anchors
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.class_counts import WITHOUT_CLASSES
from detcheck.frameworks.paddle.modeling.heads import known_heads
from detcheck.frameworks.paddle.modeling.levels import backbone_levels, neck_level_count
from detcheck.frameworks.paddle.pipeline.readers import Reader
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

_Offset = Annotated[float, Meta(ge=0, le=1)]
_Strides = Annotated[list[Positive], Meta(min_length=1, max_length=10)]

_MATCH_ANY_BOX = ("DETR", "SparseRCNN", "QueryInst")  # their Hungarian matchers give each box a query
_CANDIDATES_OF_GFL = 9
_RADIUS_OF_CLOSE_GT = 2
_SMALL_OBJECT_ASSIGNER = "TaskAlignedAssigner_CR"
_TRY_TRAINING = "test it with a short training run"


def read_assigner(cfg: RunConfig, reader: Reader) -> Assigner | None:
    """Return the assigner of the first stage. For some heads, it is an operator of the training reader."""
    if cfg.model.kind in (*_MATCH_ANY_BOX, *WITHOUT_CLASSES):
        return None
    head = cfg.model.children.get("rpn_head") or known_heads(cfg)[0].module
    match head.kind:
        case "RPNHead" | "RetinaHead" | "SSDHead" | "FaceHead":
            return _iou_matcher(cfg, head)
        case "YOLOv3Head":
            return _yolo(head, _target(reader, "Gt2YoloTarget"))
        case "PPYOLOEHead" | "PPYOLOEContrastHead" | "TOODHead" | "PicoHeadV2":
            return _aligned(cfg, head)
        case "YOLOXHead" | "PicoHead" | "OTAHead" | "OTAVFLHead":
            return _sim_ota(head, reader)
        case "GFLHead" | "LDGFLHead":
            return _gfl(cfg, head, _target(reader, "Gt2GFLTarget"))
        case "FCOSHead":
            return _fcos(cfg, head, _target(reader, "Gt2FCOSTarget"))
        case "CenterNetHead":
            stride = _target(reader, "Gt2CenterNetTarget").setting("down_ratio", Positive)
            return CenterCell(setting=stride, levels=_points([stride.value]))
        case "TTFHead":
            target = _target(reader, "Gt2TTFTarget")
            stride = target.setting("down_ratio", Positive)
            return CenterRegion(setting=stride, levels=_points([stride.value]), share=target.value("alpha", _Offset))
    raise _unknown(head)


def _unknown(module: PaddleComponent) -> Unknown:
    return Unknown(f"detcheck does not know how {module.description} chooses positive samples", step=_TRY_TRAINING)


def _target(reader: Reader, kind: str) -> PaddleComponent:
    operators = reader.steps_of_kind(kind)
    if not operators:
        raise Unknown(f"{reader.name} has no {kind}, which chooses the positive samples")
    return operators[-1]


def _points(strides: Sequence[float], offset: float = 0.5) -> list[AnchorLevel]:
    return [AnchorLevel(stride, (), offset) for stride in sorted(strides)]


# Heads with anchors


def _iou_matcher(cfg: RunConfig, head: PaddleComponent) -> IouMatcher:
    low_quality = LowQuality.SHARED
    if head.kind == "RPNHead":
        positive_iou = head.value("rpn_target_assign.positive_overlap", float)
    elif head.kind == "RetinaHead":
        assigner = head.child("bbox_assigner")
        if assigner.kind != "MaxIoUAssigner":
            raise _unknown(assigner)
        positive_iou = assigner.value("positive_overlap", float)
        if not assigner.value("allow_low_quality"):
            low_quality = LowQuality.NOTHING
    else:
        if head.child("loss").kind != "SSDLoss":
            raise _unknown(head.child("loss"))
        positive_iou = head.value("loss.overlap_threshold", float)
        low_quality = LowQuality.FORCED
    generator = head.child("anchor_generator")
    generated = anchors.generated_anchors(cfg, generator)
    matcher = IouMatcher(
        setting=generated.setting,
        levels=generated.levels,
        positive_iou=positive_iou,
        low_quality=low_quality,
        last_box_wins=True,
        border=Border.CLIPPED if generator.takes("clip") and generator.value("clip") else Border.KEPT,
    )
    return replace(matcher, alternatives=partial(fitted_generator, cfg, generator, matcher))


def _yolo(head: PaddleComponent, target: PaddleComponent) -> BestAnchor:
    strides = target.setting("downsample_ratios", _Strides)
    shapes = anchors.yolo_anchors(target, strides)
    masks = target.value("anchor_masks", list[list[int]])
    used = {index for mask in masks for index in mask}
    assigner = BestAnchor(
        setting=shapes.setting,
        levels=shapes.levels,
        unused=[shape for index, shape in enumerate(target.value("anchors")) if index not in used],
        extra_iou=target.value("iou_thresh", float),
    )
    return replace(assigner, alternatives=partial(fitted_yolo_anchors, head, target, assigner))


# Heads with points


def _aligned(cfg: RunConfig, head: PaddleComponent) -> Assigner:
    """These heads start with ATSS. The task-aligned assigner that follows reaches those boxes too, and more."""
    is_pico = head.kind == "PicoHeadV2"
    strides = _strides_of_tood(cfg, head) if head.kind == "TOODHead" else _strides(head)
    levels = _points(strides.value, head.value("cell_offset" if is_pico else "grid_cell_offset", _Offset))
    epochs = cfg.root.get("epoch")
    assigner: Assigner
    if isinstance(epochs, int) and head.value("static_assigner_epoch", float) >= epochs:
        assigner = _atss(head, strides, levels)
    else:
        assigner = _task_aligned(head.child("assigner"), strides, levels)

    def alternatives(_: BoxShapes) -> Iterator[Alternative]:
        yield from finer_level(cfg, assigner, [strides])
        if head.kind == "PPYOLOEHead" and cfg.registry.knows(_SMALL_OBJECT_ASSIGNER):
            change = (
                f"use the assigner for small objects ({head.label}: {{reg_range: [-2, 17], static_assigner_epoch: -1, "
                f"assigner: {{name: {_SMALL_OBJECT_ASSIGNER}, center_radius: 1}}}})"
            )
            yield Alternative(change, PointsNearCenter(setting=strides, levels=levels, radius=1))

    return replace(assigner, alternatives=alternatives)


def _strides(head: PaddleComponent) -> Setting[list[float]]:
    return head.setting("fpn_strides" if head.takes("fpn_strides") else "fpn_stride", _Strides)


def _strides_of_tood(cfg: RunConfig, head: PaddleComponent) -> Setting[list[float]]:
    """It takes its strides from the neck, whatever the config says."""
    levels = backbone_levels(cfg.model)
    if levels is None or not levels.are_certain:
        raise Unknown(f"detcheck does not know the strides that {head.label} gets", step=_TRY_TRAINING)
    count = min(neck_level_count(cfg.model)[0], len(levels.strides) + 4)
    extra = [levels.strides[-1] * 2**number for number in range(1, count - len(levels.strides) + 1)]
    return replace(_strides(head), value=[*levels.strides, *extra])


def _atss(head: PaddleComponent, strides: Setting[object], levels: list[AnchorLevel]) -> AdaptiveThreshold:
    assigner = head.child("static_assigner")
    if assigner.kind != "ATSSAssigner":
        raise _unknown(assigner)
    return AdaptiveThreshold(
        setting=strides,
        levels=levels,
        anchor_scale=head.value("grid_cell_scale", Positive),
        candidates=assigner.value("topk", Annotated[int, Meta(ge=1, le=100)]),
        is_unbiased=True,
        any_box_may_win=not (assigner.takes("sm_use") and assigner.value("sm_use")),
        forces_best=bool(assigner.value("force_gt_matching")),
    )


def _task_aligned(assigner: PaddleComponent, strides: Setting[object], levels: list[AnchorLevel]) -> Assigner:
    radius = None
    if assigner.kind == _SMALL_OBJECT_ASSIGNER:
        radius = assigner.value("center_radius", float | None)
    elif assigner.kind != "TaskAlignedAssigner":
        raise _unknown(assigner)
    elif assigner.takes("is_close_gt") and assigner.value("is_close_gt"):
        radius = _RADIUS_OF_CLOSE_GT
    if radius is None:
        return PointsInside(setting=strides, levels=levels)
    return PointsNearCenter(setting=strides, levels=levels, radius=radius)


def _sim_ota(head: PaddleComponent, reader: Reader) -> PointsNearCenter:
    assigner = head.child("assigner")
    if assigner.kind != "SimOTAAssigner":
        raise _unknown(assigner)
    strides = _strides(head)
    return PointsNearCenter(
        setting=strides,
        levels=_points(strides.value, head.value("cell_offset", _Offset) if head.takes("cell_offset") else 0.5),
        radius=assigner.value("center_radius", float),
        min_side=1 if reader.steps_of_kind("PadResize") else 0,  # that operator drops smaller boxes
    )


def _gfl(cfg: RunConfig, head: PaddleComponent, target: PaddleComponent) -> AdaptiveThreshold:
    strides = target.setting("downsample_ratios", _Strides)
    assigner = AdaptiveThreshold(
        setting=strides,
        levels=_points(strides.value, target.value("cell_offset", _Offset)),
        anchor_scale=target.value("grid_cell_scale", Positive),
        candidates=_CANDIDATES_OF_GFL,
        is_unbiased=False,
    )
    return replace(assigner, alternatives=lambda _: finer_level(cfg, assigner, [_strides(head), strides]))


def _fcos(cfg: RunConfig, head: PaddleComponent, target: PaddleComponent) -> PointsInside:
    strides = target.setting("downsample_ratios", _Strides)
    limits = target.setting("object_sizes_boundary", list[Positive])
    if len(limits.value) != len(strides.value) - 1 or strides.value != sorted(strides.value):
        raise Unknown(f"{limits}, but {strides}", step="give one limit between each two strides, the finest first")
    radius = target.value("center_sampling_radius", float)
    assigner = PointsInside(
        setting=strides,
        levels=_points(strides.value, target.value("num_shift", _Offset) if target.takes("num_shift") else 0.5),
        ranges=list(pairwise([0, *limits.value, math.inf])),
        center_radius=radius if radius > 0 else math.inf,
        prefers_smallest=True,
    )

    def alternatives(_: BoxShapes) -> Iterator[Alternative]:
        if limits.value:
            ranges = list(pairwise([0, limits.value[0] / 2, *limits.value, math.inf]))
            yield from finer_level(cfg, replace(assigner, ranges=ranges), [_strides(head), strides, limits])

    return replace(assigner, alternatives=alternatives)
