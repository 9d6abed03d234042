"""How the heads get their targets, losses and detections. Most of it is in the model's `train_cfg` and `test_cfg`."""

from __future__ import annotations

from detcheck.core.constraints.requirement import Violation
from detcheck.core.constraints.table import Constraint, is_on, kind_is
from detcheck.core.constraints.types import either, integer, list_of, mapping
from detcheck.core.constraints.values import computed_by, one_of, required, satisfies
from detcheck.core.launch import Phase
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.constraints.requirements import (
    COUNT,
    NUMBER,
    PRESENT,
    needed_rows,
    not_of_kind,
    only_keys,
    optional,
    pair_of,
    rows,
)
from detcheck.frameworks.mmdetection.model import (
    BOX_HEADS,
    DETECTORS,
    ONE_STAGE_DETECTORS,
    ROI_HEADS,
    TWO_STAGE_DETECTORS,
)


def _training(*heads: str) -> tuple[str, ...]:
    return tuple(f"{head}.train_cfg" for head in heads)


def _testing(*heads: str) -> tuple[str, ...]:
    return tuple(f"{head}.test_cfg" for head in heads)


_ANCHOR_HEADS = ("RetinaHead", "RPNHead", "ATSSHead", "GFLHead", "RTMDetSepBNHead")
_DENSE_TESTING = _testing("RetinaHead", "FCOSHead", "ATSSHead", "GFLHead", "RTMDetSepBNHead")
_PROPOSALS = _testing("RPNHead")
_LOSSES = ("CrossEntropyLoss", "FocalLoss", "QualityFocalLoss", "L1Loss", "SmoothL1Loss", "IoULoss", "GIoULoss")
_PER_COORDINATE = either(list_of(NUMBER, min_length=4, max_length=4), list_of(NUMBER, max_length=1), NUMBER)
_STAGES = either(mapping(), list_of(mapping()))
_NMS_KEYS = ("type", "iou_threshold", "iou_thr", "offset", "score_threshold", "max_num", "split_thr", "class_agnostic")
_IS_TRUE = satisfies("be True", bool)
_IS_FALSE = satisfies("be False", lambda value: value is False)
_FLOAT = satisfies("be a number with a decimal point", lambda weight: isinstance(weight, float))


def _has_mask_head(settings: Part) -> bool:
    return any(head.kind == "FCNMaskHead" for head in settings.user.parts("mask_head"))


def _is_for_masks(loss: Part) -> bool:
    return loss.parent is not None and loss.parent.kind == "FCNMaskHead"


def _is_for_centerness(loss: Part) -> bool:
    return loss.key == "loss_centerness"


def _weighs_background(loss: Part) -> bool:
    return "bg_cls_weight" in loss.node.entries


def _within_queries(settings: Part, key: str) -> Violation | None:
    """The head takes the best of all queries, or with a sigmoid of all pairs of a query and a class."""
    head = settings.user
    assert head.parent is not None
    queries = head.parent.setting("num_queries", int)
    per_query = head.value("num_classes", int) if head.get("loss_cls.use_sigmoid") else 1
    limit = queries.value * per_query
    return Violation(f"be at most {limit}", because=[queries]) if settings.value(key, int) > limit else None


def _one_for_each_stage(settings: Part, key: str) -> Violation | None:
    assert settings.parent is not None
    cascade = settings.parent.child("roi_head")
    stages = cascade.setting("num_stages", int)
    if cascade.kind != "CascadeRoIHead" or len(settings.node.entries.get(key, settings.node).items) >= stages.value:
        return None
    return Violation("", because=[stages], message=f"{settings.name_of(key)} needs a list with a dict for each stage")


_TWO_STAGES = [
    *needed_rows(TWO_STAGE_DETECTORS, test_cfg=mapping()),
    *needed_rows(_training(*TWO_STAGE_DETECTORS), rpn=optional(_STAGES), rcnn=optional(_STAGES)),
    *rows(_training(*TWO_STAGE_DETECTORS), Phase.TRAIN, rpn=_STAGES, rcnn=_STAGES),
    *rows(_training("CascadeRCNN"), Phase.TRAIN, rcnn=computed_by(_one_for_each_stage)),
    *needed_rows(_testing(*TWO_STAGE_DETECTORS), rpn=optional(mapping()), rcnn=optional(mapping())),
    *rows(_testing(*TWO_STAGE_DETECTORS), Phase.PREDICT, rpn=mapping(), rcnn=mapping()),
    *needed_rows(_training(*ROI_HEADS), Phase.TRAIN, assigner=mapping(), sampler=mapping(), pos_weight=NUMBER),
    Constraint(_training(*ROI_HEADS), "mask_size", required(), when=_has_mask_head, phases=Phase.TRAIN),
    *rows(_training(*ROI_HEADS), Phase.TRAIN, mask_size=optional(either(COUNT, pair_of(COUNT)))),
    *needed_rows(_testing(*ROI_HEADS), Phase.PREDICT, score_thr=NUMBER, nms=mapping(), max_per_img=integer()),
    Constraint(_testing(*ROI_HEADS), "mask_thr_binary", PRESENT, when=_has_mask_head, phases=Phase.PREDICT),
    Constraint(_testing(*ROI_HEADS), "mask_thr_binary", NUMBER, when=_has_mask_head, phases=Phase.PREDICT),
    *needed_rows(_PROPOSALS, nms=mapping(), max_per_img=optional(integer())),
    *rows(_PROPOSALS, nms_pre=integer(), min_bbox_size=NUMBER),
]

_TARGETS = [
    *needed_rows(tuple(kind for kind in DETECTORS if kind != "FCOS"), Phase.TRAIN, train_cfg=mapping()),
    *needed_rows(_training(*_ANCHOR_HEADS), Phase.TRAIN, assigner=mapping(), allowed_border=NUMBER, pos_weight=NUMBER),
    *needed_rows(_training("YOLOXHead", "DETRHead"), Phase.TRAIN, assigner=mapping()),
    *rows(_training("YOLOXHead", "DETRHead"), Phase.TRAIN, assigner=not_of_kind("MaxIoUAssigner")),
    *rows(_training("YOLOXHead", *_ANCHOR_HEADS), Phase.TRAIN, assigner=not_of_kind("HungarianAssigner")),
    *rows(
        _training("RetinaHead", "RPNHead", "DETRHead"),
        Phase.TRAIN,
        assigner=not_of_kind("SimOTAAssigner", "DynamicSoftLabelAssigner"),
    ),
    *rows("MaxIoUAssigner", Phase.TRAIN, pos_iou_thr=NUMBER),
    Constraint("MaxIoUAssigner", "min_pos_iou", NUMBER, when=is_on("match_low_quality"), phases=Phase.TRAIN),
    *rows("SimOTAAssigner", Phase.TRAIN, center_radius=NUMBER),
    *rows("DynamicSoftLabelAssigner", Phase.TRAIN, topk=integer(at_least=0)),
    *rows("HungarianAssigner", match_costs=_STAGES),
    *rows(("ClassificationCost", "BBoxL1Cost", "IoUCost", "FocalLossCost"), Phase.TRAIN, weight=NUMBER),
    *rows("BBoxL1Cost", box_format=one_of("xyxy", "xywh")),
    *rows("RandomSampler", Phase.TRAIN, num=COUNT, pos_fraction=NUMBER),
    *rows("DeltaXYWHBBoxCoder", target_means=_PER_COORDINATE, target_stds=_PER_COORDINATE),
    *rows(("RetinaHead", "RPNHead", *BOX_HEADS), bbox_coder=not_of_kind("DistancePointBBoxCoder")),
    *rows(("RetinaHead", "RPNHead"), anchor_generator=not_of_kind("MlvlPointGenerator")),
    *rows(("FCOSHead", "RTMDetSepBNHead"), bbox_coder=not_of_kind("DeltaXYWHBBoxCoder")),
    *needed_rows("RTMDetSepBNHead", anchor_generator=not_of_kind("AnchorGenerator")),
    *rows("RTMDetSepBNHead", bbox_coder=PRESENT),
]

_LOSS_ROWS = [
    *rows(_LOSSES, Phase.TRAIN, loss_weight=NUMBER),
    *rows(("FocalLoss", "QualityFocalLoss"), use_sigmoid=satisfies("be True", lambda value: value is True)),
    *rows("FocalLoss", Phase.TRAIN, gamma=NUMBER, alpha=NUMBER),
    *rows("QualityFocalLoss", Phase.TRAIN, beta=NUMBER),
    Constraint("CrossEntropyLoss", "use_mask", _IS_TRUE, when=_is_for_masks, phases=Phase.TRAIN),
    Constraint("CrossEntropyLoss", "use_sigmoid", _IS_TRUE, when=_is_for_centerness, phases=Phase.TRAIN),
    Constraint("CrossEntropyLoss", "use_sigmoid", _IS_FALSE, when=is_on("use_mask"), because="use_mask"),
    *rows(
        ("RetinaHead", "RPNHead", "FCOSHead", "YOLOXHead", "DETRHead", *BOX_HEADS),
        Phase.TRAIN,
        loss_cls=not_of_kind("QualityFocalLoss"),
    ),
    *rows("RTMDetSepBNHead", Phase.TRAIN, loss_cls=not_of_kind("FocalLoss", "CrossEntropyLoss")),
    *rows(("RTMDetSepBNHead", "FCOSHead"), Phase.TRAIN, loss_bbox=not_of_kind("L1Loss", "SmoothL1Loss")),
    Constraint("CrossEntropyLoss", "class_weight", _FLOAT, when=_weighs_background),
    *rows("CrossEntropyLoss", bg_cls_weight=_FLOAT),
]

_DETECTIONS = [
    *needed_rows(ONE_STAGE_DETECTORS, Phase.PREDICT, test_cfg=mapping()),
    *needed_rows(_DENSE_TESTING, Phase.PREDICT, nms=mapping(), max_per_img=optional(integer())),
    *rows(_DENSE_TESTING, Phase.PREDICT, nms_pre=integer(), score_thr=NUMBER, min_bbox_size=NUMBER),
    *needed_rows(_testing("YOLOXHead"), Phase.PREDICT, score_thr=NUMBER, nms=mapping()),
    *rows(_testing("DETRHead", "DeformableDETRHead", "DINOHead"), Phase.PREDICT, max_per_img=integer(at_least=0)),
    Constraint(
        _testing("DETRHead", "DeformableDETRHead", "DINOHead"),
        "max_per_img",
        computed_by(_within_queries),
        phases=Phase.PREDICT,
        error="RuntimeError: selected index k out of range",
    ),
    Constraint(
        (*_DENSE_TESTING, *_PROPOSALS, *_testing("YOLOXHead", *ROI_HEADS)),
        "nms",
        only_keys(*_NMS_KEYS),
        when=kind_is("nms", "nms", ""),
        phases=Phase.PREDICT,
    ),
    Constraint(
        "nms",
        "type",
        one_of("nms", "soft_nms", "nms_match", "nms_rotated", "nms_quadri"),
        when=lambda nms: "." not in str(nms.get("type")),  # mmcv also takes any function that the config imports
        phases=Phase.PREDICT,
    ),
    *rows("nms", Phase.PREDICT, iou_threshold=NUMBER),
    Constraint(
        "nms",
        "iou_threshold",
        required(),
        when=lambda nms: nms.kind in ("nms", "") and not nms.is_set("iou_thr"),
        phases=Phase.PREDICT,
    ),
]

ROWS = [*_TWO_STAGES, *_TARGETS, *_LOSS_ROWS, *_DETECTIONS]
