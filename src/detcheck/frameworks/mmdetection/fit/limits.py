"""The settings of `model.test_cfg` that drop boxes in prediction."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.plan.limits import Limit, Nms, Per, TopK
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.fit.assigners import first_stage
from detcheck.frameworks.mmdetection.fit.values import not_simulated


def limits_of(detector: Part) -> Iterator[Limit]:
    head = first_stage(detector)
    settings = detector.child("test_cfg")
    if head.is_a("DETRHead"):
        yield TopK(detector.setting("num_queries", int), "query", applies_to_training=True)
        yield from _count(settings, "max_per_img")
    elif head.kind == "EmbeddingRPNHead":
        yield TopK(head.setting("num_proposals", int), "proposal", applies_to_training=True)
    elif head.kind == "RPNHead" and not detector.is_a("RPN"):
        roi_head = detector.child("roi_head")
        if roi_head.spec is None:
            raise not_simulated(roi_head)
        yield from _count(settings.child("rpn"), "nms_pre", "candidate", Per.LEVEL)
        yield from _nms(settings.child("rpn"))  # it ignores classes, but one proposal can give several
        yield from _count(settings.child("rpn"), "max_per_img", "proposal")
        yield from _nms(settings.child("rcnn"))
        yield from _count(settings.child("rcnn"), "max_per_img")
    elif head.kind == "YOLOXHead":  # it reads neither count
        yield from _nms(settings)
    elif head.key == "bbox_head" and head.is_a("AnchorHead", "AnchorFreeHead", "YOLOV3Head"):
        yield from _count(settings, "nms_pre", "candidate", Per.IMAGE if head.kind == "YOLOV3Head" else Per.LEVEL)
        yield from _nms(settings)
        yield from _count(settings, "max_per_img")
    else:
        raise not_simulated(head)


def _count(settings: Part, key: str, noun: str = "detection", per: Per = Per.IMAGE) -> Iterator[TopK]:
    if settings.is_set(key) and settings.value(key, int) > 0:
        yield TopK(settings.setting(key, int), noun, per)


def _nms(settings: Part) -> Iterator[Nms]:
    if settings.is_set("nms") and settings.get("nms.type", "nms") in ("nms", "mmcv.ops.nms"):
        threshold = settings.setting("nms.iou_threshold", float)
        yield Nms(threshold, threshold.value, per_class=not settings.get("nms.class_agnostic"))
