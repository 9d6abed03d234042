"""The steps of a model's prediction that drop boxes, and the limit of the COCO metric."""

from __future__ import annotations

import math
from collections.abc import Iterator

from detcheck.core.errors import Unknown
from detcheck.core.plan.limits import Limit, Nms, Per, TopK, hard_nms
from detcheck.frameworks.common.coco_metric import coco_limit
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.class_counts import WITHOUT_CLASSES
from detcheck.frameworks.paddle.modeling.heads import known_heads
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

# The modules that select the final detections, and the argument with their number.
_SELECTORS = {
    **dict.fromkeys(("MultiClassNMS", "MatrixNMS"), "keep_top_k"),
    "MaskMatrixNMS": "post_nms_top_n",
    **dict.fromkeys(("CenterNetPostProcess", "TTFBox"), "max_per_img"),
    **dict.fromkeys(("DETRBBoxPostProcess", "DETRPostProcess"), "num_top_queries"),
    "SparsePostProcess": "num_proposals",
}
_POST_PROCESS_KEYS = ("post_process", "bbox_post_process", "postprocess")
_READ_NMS_PRE = ("RetinaHead", "YOLOFHead")  # the heads of GFL and PicoDet take this argument, and ignore it
_RAISE_MAX_DETS = (
    "score the detections with pycocotools yourself, with a maxDets of {count} or more "
    "(the first line of its summary ignores that setting)"
)


def prediction_limits(cfg: RunConfig) -> list[Limit]:
    """Return the limits in the order in which the model applies them."""
    if cfg.model.kind in WITHOUT_CLASSES:
        return []
    head = known_heads(cfg)[0]
    selector = _detection_selector(cfg)
    is_rotated = "gt_rbox" in head.traits.reads  # the IoU of upright boxes says little about rotated ones
    limits = [*_candidate_limits(cfg, head.module), *_selector_limits(selector)]
    return [limit for limit in limits if not (is_rotated and isinstance(limit, Nms))]


def metric_limit(cfg: RunConfig) -> TopK | None:
    """Return the limit of the metric. `metric: VOC` and `metric: RBOX` count all detections."""
    has_own_limit = cfg.registry.source_of("metrics/coco_utils.py").count("params.maxDets") > 1
    if cfg.metric != "COCO" or cfg.root.get("save_prediction_only") or has_own_limit:
        return None
    return coco_limit(cfg.top("metric").place, cfg.launch.environment, fix=_RAISE_MAX_DETS)


def _detection_selector(cfg: RunConfig) -> PaddleComponent:
    head = known_heads(cfg)[0].module
    # A head's own NMS is used only if the model has no separate module for post-processing.
    post_process = next((child for key, child in cfg.model.children.items() if key in _POST_PROCESS_KEYS), head)
    for module in post_process.walk():
        if module.kind in _SELECTORS:
            return module
    raise Unknown(f"detcheck does not know how many detections {post_process.description} keeps")


def _candidate_limits(cfg: RunConfig, head: PaddleComponent) -> Iterator[Limit]:
    first_stage = cfg.model.children.get("transformer") or cfg.model.children.get("rpn_head") or head
    if first_stage.kind == "RPNHead":
        generator = first_stage.child("test_proposal")
        candidates = generator.setting("pre_nms_top_n", int)
        if candidates.value != 0:  # only for this argument, 0 means all
            yield TopK(candidates, "proposal", Per.LEVEL)
        # It ignores classes, but the second stage can find objects of several classes in one proposal.
        yield hard_nms(generator.setting("nms_thresh", float))
        yield TopK(generator.setting("post_nms_top_n", int), "proposal")
    elif key := next(filter(first_stage.takes, ("num_queries", "num_proposals")), None):
        yield TopK(first_stage.setting(key, int), "object", applies_to_training=True)
    elif first_stage is not head:
        raise Unknown(f"detcheck does not know how many proposals {first_stage.description} makes")
    elif head.kind in _READ_NMS_PRE and head.value("nms_pre") is not None:
        yield TopK(head.setting("nms_pre", int), "candidate", Per.LEVEL)


def _selector_limits(selector: PaddleComponent) -> Iterator[Limit]:
    if selector.kind == "MaskMatrixNMS":  # it compares masks, and only lowers their scores
        yield TopK(selector.setting("pre_nms_top_n", int), "candidate")
    elif selector.kind in ("MultiClassNMS", "MatrixNMS"):
        yield TopK(selector.setting("nms_top_k", int), "candidate", Per.CLASS)
        if selector.kind == "MatrixNMS":
            nms = _matrix_nms(selector)
        else:
            nms = hard_nms(selector.setting("nms_threshold", float))
        yield replace(nms, adds_pixel=not selector.value("normalized"))
    yield TopK(selector.setting(_SELECTORS[selector.kind], int))


def _matrix_nms(module: PaddleComponent) -> Nms:
    """Matrix NMS lowers the score of a box by its overlap, and drops it only if that falls to `post_threshold`."""
    threshold = module.setting("post_threshold", float)
    max_iou = 1 - threshold.value
    if module.value("use_gaussian") and 0 < threshold.value < 1:
        sigma = module.value("gaussian_sigma", float)
        max_iou = math.sqrt(-math.log(threshold.value) / sigma) if sigma > 0 else 1
    return Nms(threshold, max_iou, fix=f"lower {threshold.name}")
