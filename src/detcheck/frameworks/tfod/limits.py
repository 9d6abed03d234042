"""The steps of a model's prediction that drop boxes, and the limit of its metrics."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.environment import Environment
from detcheck.core.plan.limits import Limit, Per, TopK, hard_nms
from detcheck.core.setting import Setting
from detcheck.frameworks.common.coco_metric import coco_limit
from detcheck.frameworks.tfod.config.blocks import Block
from detcheck.frameworks.tfod.model import Model
from detcheck.utils.records import replace

_COCO_METRICS = ("coco_detection_metrics", "coco_mask_metrics")
_USE_PASCAL = 'use metrics_set: "pascal_voc_detection_metrics", which has no such limit'


def prediction_limits(model: Model) -> Iterator[Limit]:
    """Yield the limits in the order in which the model applies them."""
    block = model.block
    if model.architecture == "ssd":
        yield from _post_processing(block.child("post_processing"))
    elif model.architecture == "faster_rcnn":
        has_second_stage = block.value("number_of_stages") != 1
        # It ignores classes, but the second stage can find objects of several classes in one proposal.
        yield replace(hard_nms(block.setting("first_stage_nms_iou_threshold")), per_class=has_second_stage)
        yield TopK(block.setting("first_stage_max_proposals"), "proposal")
        if has_second_stage:
            yield from _post_processing(block.child("second_stage_post_processing"))
    else:
        yield TopK(block.setting("object_center_params.max_box_predictions"))
        if block.is_set("post_processing"):  # CenterNet has no NMS by default
            yield from _post_processing(block.child("post_processing"))


def metric_limit(eval_config: Block, environment: Environment) -> TopK | None:
    """Return the limit of the COCO metrics, which are the default. The Pascal and Open Images metrics have none."""
    metrics = eval_config.settings("metrics_set") or [Setting("metrics_set", _COCO_METRICS[0], eval_config.place)]
    if all(metric.value in _COCO_METRICS for metric in metrics):
        return coco_limit(metrics[0].place, environment, fix=_USE_PASCAL)
    return None


def _post_processing(block: Block) -> Iterator[Limit]:
    nms = block.child("batch_non_max_suppression")
    per_class = not nms.is_set("use_class_agnostic_nms") or not nms.value("use_class_agnostic_nms")
    is_soft = nms.is_set("soft_nms_sigma") and nms.value("soft_nms_sigma") > 0  # it only lowers scores
    if not is_soft:
        yield replace(hard_nms(nms.setting("iou_threshold")), per_class=per_class)
    if per_class:
        yield TopK(nms.setting("max_detections_per_class"), per=Per.CLASS)
    yield TopK(nms.setting("max_total_detections"))
