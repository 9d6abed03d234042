"""The share of boxes within reach, by MMDetection's own transforms, prior generators and assigners."""

import math
import random

import numpy as np
import torch
from mmdet.models.task_modules import anchor_inside_flags
from mmdet.registry import DATASETS, MODELS
from mmdet.structures.bbox import bbox_overlaps
from mmdet.utils import register_all_modules
from mmengine import Config, load
from mmengine.structures import InstanceData

MIN_IOU = 0.3
# At least so many are drawn, if the augmentations are random:
VIEWS = 300
BOXES = 4000

register_all_modules()


def share(config: str) -> float:
    cfg = Config.fromfile(config)
    cfg.train_dataloader.dataset.pop("!", None)
    dataset = DATASETS.build(cfg.train_dataloader.dataset)
    is_rpn = "rpn_head" in cfg.model
    train_cfg = cfg.model.train_cfg.rpn if is_rpn else cfg.model.get("train_cfg")
    head = MODELS.build(dict(cfg.model.rpn_head if is_rpn else cfg.model.bbox_head, train_cfg=train_cfg))
    np.random.seed(0)
    random.seed(0)
    box_count = len(load("data/train.json")["annotations"])
    passes = math.ceil(max(VIEWS / len(dataset), BOXES / box_count)) if "Random" in str(cfg) else 1
    counts = []
    for index in list(range(len(dataset))) * passes:
        sample = dataset[index]
        boxes = sample["gt_bboxes"].tensor
        boxes = boxes[(boxes[:, 2:] > boxes[:, :2]).all(dim=1)]
        if len(boxes):
            counts.append((reached(head, boxes, sample["img_shape"]), len(boxes)))
    found, total = np.sum(counts, axis=0)
    return found / total


def reached(head, boxes: torch.Tensor, size: tuple) -> int:
    """Return how many boxes of one image get a positive sample, which for an anchor must have `MIN_IOU`."""
    kind = type(head).__name__
    generator = head.prior_generator
    padded = size if kind == "SSDHead" else [math.ceil(side / 32) * 32 for side in size]
    maps = [[math.ceil(side / stride) for side in padded] for stride, _ in generator.strides]
    options = {"with_stride": True} if kind in ("RTMDetHead", "YOLOXHead") else {}
    levels = generator.grid_priors(maps, device="cpu", **options)
    priors = torch.cat(levels)
    counts = [len(level) for level in levels]
    truth = InstanceData(bboxes=boxes, labels=torch.arange(len(boxes)))  # so a label shows the box
    if kind == "FCOSHead":
        head.num_classes = -1
        ranges = torch.tensor(head.regress_ranges).repeat_interleave(torch.tensor(counts), dim=0)
        labels, _ = head._get_targets_single(truth, priors, ranges, counts)
    elif kind == "ATSSHead":
        labels = head.assigner.assign(InstanceData(priors=priors), counts, truth).labels
    elif kind in ("TOODHead", "RTMDetHead", "YOLOXHead"):
        assigner = head.alignment_assigner if kind == "TOODHead" else head.assigner
        return sum(can_get_point(assigner, priors, box[None]) for box in boxes)
    else:
        anchors = InstanceData(priors=priors)
        if kind == "YOLOV3Head":
            anchors.responsible_flags = torch.cat(head.responsible_flags(maps, boxes, "cpu"))
        else:
            is_valid = torch.ones(len(priors), dtype=torch.bool)
            anchors = anchors[anchor_inside_flags(priors, is_valid, size, head.train_cfg.allowed_border)]
        labels = head.assigner.assign(anchors, truth).labels
        labels = labels[bbox_overlaps(anchors.priors, boxes[labels], is_aligned=True) >= MIN_IOU]
    return len(labels[labels >= 0].unique())


def can_get_point(assigner, priors: torch.Tensor, box: torch.Tensor) -> bool:
    """Return whether a box gets a point if each predicts it exactly, and those that lie in it are the most certain."""
    is_anchor = type(assigner).__name__ == "TaskAlignedAssigner"
    points = (priors[:, :2] + priors[:, 2:]) / 2 if is_anchor else priors[:, :2]
    outside = torch.maximum(box[:, :2] - points, points - box[:, 2:]).amax(dim=1)
    nearest = outside.topk(20, largest=False).indices
    scores = torch.linspace(0.9, 0.1, len(nearest))[:, None]
    predictions = InstanceData(priors=priors[nearest], bboxes=box.expand(len(nearest), 4), scores=scores)
    truth = InstanceData(bboxes=box, labels=torch.zeros(1, dtype=torch.long))
    return bool((assigner.assign(predictions, truth).gt_inds > 0).any())
