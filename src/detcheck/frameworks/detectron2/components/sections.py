"""The calls that Detectron2 makes for a yacs config, and the key that each argument comes from.

An argument has the name that it has in the class, so that its constraints also hold in a LazyConfig. A key that the
class does not get as it is, such as `NUM_FC`, has a name that the class does not accept.
"""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from detcheck.core.launch import Phase
from detcheck.frameworks.detectron2.components import parts
from detcheck.frameworks.detectron2.components.parts import IsBuilt, always, switched_on
from detcheck.frameworks.detectron2.knowledge.classes import REGISTERED


class Section(Struct, frozen=True):
    """One call."""

    kind: str  # the class or the function
    is_built: IsBuilt
    name: str  # the section of the config that it belongs to
    keys: Mapping[str, str]  # the dotted key of each argument
    phases: Phase


def _section(kind: str, is_built: IsBuilt, name: str, *same: str, phases: Phase = Phase.ANY, **other: str) -> Section:
    """`same` are the arguments whose key in the section is their name in upper case. `other` gives the other keys.

    A key that starts with a dot is in the section.
    """
    keys = {argument: f"{name}.{argument.upper()}" for argument in same}
    for argument, key in other.items():
        keys[argument] = name + key if key.startswith(".") else key
    return Section(kind, is_built, name, keys, phases)


_BACKBONE = (
    _section("ResNet", parts.resnet, "MODEL.BACKBONE", "freeze_at"),
    _section("BasicStem", parts.resnet, "MODEL.RESNETS", out_channels=".STEM_OUT_CHANNELS"),
    _section("ResNet.make_default_stages", parts.resnet, "MODEL.RESNETS", "depth", "norm"),
    _section(
        "build_resnet_backbone",
        parts.resnet,
        "MODEL.RESNETS",
        *("depth", "res2_out_channels", "width_per_group", "num_groups", "res5_dilation"),
        *("deform_on_per_stage", "out_features"),
        backbone_name="MODEL.BACKBONE.NAME",
        fpn_in_features="MODEL.FPN.IN_FEATURES",
    ),
    _section(
        "FPN",
        parts.fpn,
        "MODEL.FPN",
        *("in_features", "out_channels", "norm", "fuse_type"),
        backbone_name="MODEL.BACKBONE.NAME",
    ),
)

_ANCHOR_HEADS = (
    _section(
        "DefaultAnchorGenerator", parts.anchor_generator, "MODEL.ANCHOR_GENERATOR", "sizes", "aspect_ratios", "offset"
    ),
    _section(
        "RPN",
        parts.rpn,
        "MODEL.RPN",
        *("in_features", "nms_thresh", "batch_size_per_image", "positive_fraction", "loss_weight"),
        *("pre_nms_topk_train", "pre_nms_topk_test", "bbox_reg_weights"),
        box_reg_loss_type=".BBOX_REG_LOSS_TYPE",
        class_name="MODEL.PROPOSAL_GENERATOR.NAME",
        anchor_generator_name="MODEL.ANCHOR_GENERATOR.NAME",
    ),
    _section(
        "RetinaNet",
        parts.retinanet,
        "MODEL.RETINANET",
        *("focal_loss_alpha", "focal_loss_gamma"),
        head_in_features=".IN_FEATURES",
        test_score_thresh=".SCORE_THRESH_TEST",
        test_nms_thresh=".NMS_THRESH_TEST",
        box_reg_loss_type=".BBOX_REG_LOSS_TYPE",
    ),
    _section("RetinaNetHead", parts.retinanet, "MODEL.RETINANET", "num_classes", "num_convs", "norm", "prior_prob"),
)

_ROI_HEADS = (
    _section(
        "Res5ROIHeads",
        parts.roi_heads_named("Res5ROIHeads"),
        "MODEL.ROI_HEADS",
        *("in_features", "batch_size_per_image", "positive_fraction"),
        class_name=".NAME",
    ),
    _section(
        "StandardROIHeads",  # and its subclass CascadeROIHeads
        parts.any_box_head,
        "MODEL.ROI_HEADS",
        *("batch_size_per_image", "positive_fraction"),
        box_in_features=".IN_FEATURES",
        class_name=".NAME",
        box_head_name="MODEL.ROI_BOX_HEAD.NAME",
    ),
    _section(
        "CascadeROIHeads",
        parts.roi_heads_named("CascadeROIHeads"),
        "MODEL.ROI_BOX_CASCADE_HEAD",
        *("ious", "bbox_reg_weights"),
        class_name="MODEL.ROI_HEADS.NAME",
        iou_thresholds="MODEL.ROI_HEADS.IOU_THRESHOLDS",
        cls_agnostic_bbox_reg="MODEL.ROI_BOX_HEAD.CLS_AGNOSTIC_BBOX_REG",
    ),
    _section("FastRCNNOutputLayers", parts.any_roi_heads, "MODEL.ROI_HEADS", "num_classes"),
    _section(
        "FastRCNNOutputLayers",
        parts.roi_heads,
        "MODEL.ROI_HEADS",
        test_score_thresh=".SCORE_THRESH_TEST",
        test_nms_thresh=".NMS_THRESH_TEST",
        test_topk_per_image="TEST.DETECTIONS_PER_IMAGE",
        box_reg_loss_type="MODEL.ROI_BOX_HEAD.BBOX_REG_LOSS_TYPE",
        use_fed_loss="MODEL.ROI_BOX_HEAD.USE_FED_LOSS",
        use_sigmoid_ce="MODEL.ROI_BOX_HEAD.USE_SIGMOID_CE",
    ),
    _section(
        "FastRCNNConvFCHead",
        parts.box_head,
        "MODEL.ROI_BOX_HEAD",
        *("num_fc", "fc_dim", "num_conv", "conv_dim", "pooler_resolution"),
        conv_norm=".NORM",
    ),
    _section(
        "MaskRCNNConvUpsampleHead",
        parts.mask_head,
        "MODEL.ROI_MASK_HEAD",
        *("num_conv", "conv_dim", "pooler_resolution"),
        conv_norm=".NORM",
    ),
    _section(
        "KRCNNConvDeconvUpsampleHead", parts.keypoint_head, "MODEL.ROI_KEYPOINT_HEAD", "num_keypoints", "conv_dims"
    ),
    _section("ROIPooler", parts.roi_heads, "MODEL.ROI_BOX_HEAD", "pooler_type"),
    _section("ROIPooler", parts.mask_pooler, "MODEL.ROI_MASK_HEAD", "pooler_type"),
    _section("ROIPooler", parts.keypoint_pooler, "MODEL.ROI_KEYPOINT_HEAD", "pooler_type"),
)

_MATCHERS = {"MODEL.RPN": parts.rpn, "MODEL.ROI_HEADS": parts.roi_heads, "MODEL.RETINANET": parts.retinanet}
_BOX_TRANSFORMS = {
    "MODEL.RPN": parts.rpn,
    "MODEL.ROI_BOX_HEAD": parts.roi_heads_named("Res5ROIHeads", "StandardROIHeads"),
    "MODEL.RETINANET": parts.retinanet,
}

_MODEL = (
    *(_section("Registry", is_built, "MODEL", class_name=key) for key, is_built in parts.IS_LOOKED_UP.items()),
    *(
        _section(
            name,
            parts.architecture(name),
            "MODEL",
            *("pixel_mean", "pixel_std", "load_proposals"),
            image_format="INPUT.FORMAT",
            proposal_generator_name=".PROPOSAL_GENERATOR.NAME",
        )
        for name in REGISTERED["MODEL.META_ARCHITECTURE"]
    ),
    *_BACKBONE,
    *_ANCHOR_HEADS,
    *_ROI_HEADS,
    *(
        _section("Matcher", is_built, name, thresholds=".IOU_THRESHOLDS", labels=".IOU_LABELS")
        for name, is_built in _MATCHERS.items()
    ),
    *(
        _section("Box2BoxTransform", parts.with_upright_boxes(is_built), name, weights=".BBOX_REG_WEIGHTS")
        for name, is_built in _BOX_TRANSFORMS.items()
    ),
)

_DATA = (
    _section(
        "DatasetMapper",
        always,
        "INPUT",
        "random_flip",
        image_format=".FORMAT",
        instance_mask_format=".MASK_FORMAT",
        use_instance_mask="MODEL.MASK_ON",
    ),
    _section(
        "RandomCrop",
        switched_on("INPUT.CROP.ENABLED"),
        "INPUT.CROP",
        phases=Phase.TRAIN,
        crop_type=".TYPE",
        crop_size=".SIZE",
    ),
    _section(
        "ResizeShortestEdge",
        always,
        "INPUT",
        phases=Phase.TRAIN,
        short_edge_length=".MIN_SIZE_TRAIN",
        max_size=".MAX_SIZE_TRAIN",
        sample_style=".MIN_SIZE_TRAIN_SAMPLING",
    ),
    _section(
        "ResizeShortestEdge",
        always,
        "INPUT",
        phases=Phase.PREDICT,
        short_edge_length=".MIN_SIZE_TEST",
        max_size=".MAX_SIZE_TEST",
    ),
    _section("DefaultPredictor", always, "INPUT", "format", "min_size_test", phases=Phase.INFER),
    _section(
        "build_detection_train_loader",
        always,
        "DATALOADER",
        *("num_workers", "sampler_train"),
        phases=Phase.TRAIN,
        total_batch_size="SOLVER.IMS_PER_BATCH",
    ),
)

_TRAINING = (
    _section(
        "DefaultTrainer",
        always,
        "SOLVER",
        *("max_iter", "checkpoint_period"),
        phases=Phase.TRAIN,
        eval_period="TEST.EVAL_PERIOD",
        output_dir="OUTPUT_DIR",
        train_datasets="DATASETS.TRAIN",
        test_datasets="DATASETS.TEST",
    ),
    _section(
        "torch.optim.SGD", always, "SOLVER", "momentum", "nesterov", "weight_decay", phases=Phase.TRAIN, lr=".BASE_LR"
    ),
    _section(
        "maybe_add_gradient_clipping",
        switched_on("SOLVER.CLIP_GRADIENTS.ENABLED"),
        "SOLVER.CLIP_GRADIENTS",
        "clip_type",
        phases=Phase.TRAIN,
    ),
    _section(
        "build_lr_scheduler",
        always,
        "SOLVER",
        "lr_scheduler_name",
        "steps",
        "gamma",
        "warmup_iters",
        "base_lr",
        "base_lr_end",
        phases=Phase.TRAIN,
    ),
    _section("WarmupParamScheduler", always, "SOLVER", "warmup_factor", "warmup_method", phases=Phase.TRAIN),
)

SECTIONS = (_section("CfgNode", always, "VERSION", version="VERSION"), *_MODEL, *_DATA, *_TRAINING)
