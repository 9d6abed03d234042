"""What each head reads from a batch, and what it does with a label that is too high."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling import head_tensors
from detcheck.frameworks.paddle.modeling.boxes import NORMALIZED_CENTERS, NORMALIZED_CORNERS, PIXEL_CORNERS, BoxFormat
from detcheck.frameworks.paddle.modeling.head_tensors import Tensors, layer, layer_with_anchors
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace


class Collation(Enum):
    """How a head takes the fields that have one row for each object."""

    STACKED = "one tensor"
    LISTED = "a list with a tensor for each image"


def _error_in_loss(label: int, classes: int) -> str:
    return f"an error for label {label} in the loss or the assigner, or a loss of NaN"


def _out_of_bounds(axis: int, offset: int = 0) -> Callable[[int, int], str]:
    def error(label: int, classes: int) -> str:
        return f"IndexError: index {label + offset} is out of bounds for axis {axis} with size {classes + offset}"

    return error


def _error_in_one_hot(label: int, classes: int) -> str:
    return "ValueError: (InvalidArgument) Illegal index value, Input(input) value should be less than Input(depth)"


class HeadTraits(Struct, frozen=True):
    """What detcheck knows about one class of head."""

    tensors: Tensors
    reads: tuple[str, ...] = ()  # the fields of a batch that it reads in training
    always_reads: tuple[str, ...] = ()
    loss: str = ""  # the class of its loss, if that decides what it reads in training
    reads_with_teacher: tuple[str, ...] = ()  # only a slim config gives it a teacher
    boxes: BoxFormat | None = PIXEL_CORNERS
    collation: Collation | None = None
    collation_matters_with: str = "gt_bbox"  # without this field, both kinds of collation work
    is_main: bool = True
    predicts_masks: bool = False
    one_too_few_is_silent: bool = False  # its background is the label after the last class
    overflow: Callable[[int, int], str] = _error_in_loss  # the error for a label and a class count that is too low
    if_no_objects: str = ""  # the error for an image without boxes
    no_objects_versions: str = ""  # the versions that have this error; by default, all
    predicts_one_image: bool = False  # it cannot predict for a larger batch
    takes_flat_labels: bool = False  # only PadBox gives the labels this shape
    strides_key: str = ""  # the argument that lists the strides of its levels


_LABELS = ("gt_bbox", "gt_class")
_PADDED = (*_LABELS, "pad_gt_mask")
_RCNN = HeadTraits(
    head_tensors.rcnn,
    _LABELS,
    collation=Collation.LISTED,
    collation_matters_with="is_crowd",
    one_too_few_is_silent=True,
)
_ALIGNED = HeadTraits(
    layer("pred_cls.0"), _PADDED, collation=Collation.STACKED, one_too_few_is_silent=True, strides_key="fpn_strides"
)
_ROTATED = HeadTraits(layer("pred_cls.0"), (*_PADDED, "gt_rbox"), collation=Collation.STACKED)
_GFL = HeadTraits(head_tensors.gfl, ("grid_cells",), boxes=None, one_too_few_is_silent=True)
_OTA = HeadTraits(head_tensors.gfl, _LABELS, overflow=_out_of_bounds(axis=1))
_DETR = HeadTraits(
    layer("score_head", axis=1),
    (*_LABELS, "pad_mask"),
    boxes=NORMALIZED_CENTERS,
    collation=Collation.LISTED,
    one_too_few_is_silent=True,
)
_DINO = replace(_DETR, tensors=layer("enc_score_head", axis=1))
_SSD = HeadTraits(
    head_tensors.ssd,
    _LABELS,
    boxes=NORMALIZED_CORNERS,
    collation=Collation.STACKED,
    one_too_few_is_silent=True,
    takes_flat_labels=True,
)
_NO_TILES = "ValueError: (InvalidArgument) Every element of the input 'repeat_times' for tile op must be greater than 0"
_NO_ANCHOR_MATCH = "ValueError: (InvalidArgument) The dims of Input(X) should be greater than 0"

HEADS = {
    "BBoxHead": _RCNN,
    "CascadeHead": replace(_RCNN, tensors=layer("bbox_score_stage0", axis=1, extra=1)),
    "MaskHead": HeadTraits(
        layer("mask_fcn_logits"), ("gt_poly",), collation=Collation.LISTED, is_main=False, predicts_masks=True
    ),
    "YOLOv3Head": HeadTraits(
        head_tensors.yolo,
        ("target0", "gt_bbox"),
        loss="YOLOv3Loss",
        boxes=NORMALIZED_CENTERS,
        collation=Collation.STACKED,
        overflow=_out_of_bounds(axis=1, offset=6),
    ),
    "PPYOLOEHead": _ALIGNED,
    "PPYOLOEContrastHead": _ALIGNED,
    "SimpleConvHead": HeadTraits(layer("gfl_cls"), is_main=False),
    "TOODHead": replace(_ALIGNED, tensors=layer("tood_cls")),
    "PicoHeadV2": replace(_ALIGNED, tensors=layer("head_cls0"), strides_key="fpn_stride"),
    "PicoHead": replace(_OTA, tensors=head_tensors.pico),
    "OTAHead": _OTA,
    "OTAVFLHead": _OTA,
    "GFLHead": _GFL,
    "LDGFLHead": replace(_GFL, reads_with_teacher=("vlr_regions",)),
    "FCOSHead": HeadTraits(
        layer("fcos_head_cls"),
        ("labels0",),
        boxes=None,
        overflow=_error_in_one_hot,
        if_no_objects="ValueError: zero-size array to reduction operation minimum which has no identity",
    ),
    "RetinaHead": HeadTraits(
        layer_with_anchors("retina_cls"),
        _LABELS,
        one_too_few_is_silent=True,
        if_no_objects=_NO_ANCHOR_MATCH,
        no_objects_versions="paddle<3",
    ),
    "YOLOFHead": HeadTraits(
        layer_with_anchors("cls_score"),
        _LABELS,
        one_too_few_is_silent=True,
        if_no_objects='TypeError: can only concatenate list (not "tuple") to list',
    ),
    "YOLOXHead": HeadTraits(layer("conv_cls.0.2"), _LABELS, overflow=_error_in_one_hot),
    "SSDHead": _SSD,
    "FaceHead": _SSD,
    "DETRHead": replace(_DETR, tensors=head_tensors.detr),
    "DeformableDETRHead": _DETR,
    "DINOTransformer": _DINO,
    "GroupDINOTransformer": replace(_DINO, tensors=layer("dec_score_head.0", axis=1)),
    "RTDETRTransformer": replace(_DINO, reads=_LABELS),
    "RTDETRTransformerv2": replace(_DINO, reads=_LABELS),
    "SparseRCNNHead": HeadTraits(
        layer("head_series.0.class_logits", axis=1),
        _LABELS,
        always_reads=("img_whwh",),
        if_no_objects=_NO_TILES,
        no_objects_versions="paddle<3.2",
    ),
    "DIIHead": HeadTraits(layer("0.fc_cls", axis=1), _LABELS, always_reads=("img_whwh",)),
    "DynamicMaskHead": HeadTraits(head_tensors.none, ("gt_segm",), is_main=False, predicts_masks=True),
    "CenterNetHead": HeadTraits(layer("heatmap.2.conv"), ("heatmap",), boxes=None, overflow=_out_of_bounds(axis=0)),
    "TTFHead": HeadTraits(layer("hm_head.head"), ("ttf_heatmap",), boxes=None, overflow=_out_of_bounds(axis=0)),
    "SOLOv2Head": HeadTraits(
        layer("solo_cate"),
        ("fg_num",),
        boxes=None,
        predicts_masks=True,
        overflow=_error_in_one_hot,
        if_no_objects="ValueError: could not broadcast input array from shape (0,)",
        predicts_one_image=True,
    ),
    "PPYOLOERHead": _ROTATED,
    "FCOSRHead": replace(_ROTATED, tensors=layer("pred_cls")),
    "S2ANetHead": replace(_ROTATED, tensors=head_tensors.s2anet, reads=(*_ROTATED.reads, "is_crowd")),
    "TopDownHRNet": HeadTraits(layer("final_conv"), ("target",), boxes=None),
    "HrHRNetHead": HeadTraits(layer("conv1", per_class=2), ("tagmap",), boxes=None),
}

# The architectures whose own code reads nothing from a batch that their heads do not read.
ARCHITECTURES = {
    *("FasterRCNN", "MaskRCNN", "CascadeRCNN", "SparseRCNN", "QueryInst", "SOLOv2", "DETR", "SSD", "BlazeFace"),
    *("YOLOv3", "PPYOLOE", "PPYOLOEWithAuxHead", "YOLOX", "YOLOF", "PicoDet", "GFL", "FCOS", "TOOD", "RetinaNet"),
    *("CenterNet", "TTFNet", "S2ANet", "TopDownHRNet", "HigherHRNet"),
}


class ModelHead(NamedTuple):
    """A module of the model, with its row in the table of heads."""

    module: PaddleComponent
    traits: HeadTraits


def described_heads(cfg: RunConfig) -> list[ModelHead]:
    """Return the modules that have a row in the table of heads, with the main head first."""
    heads = [ModelHead(module, HEADS[module.kind]) for module in cfg.modules if module.kind in HEADS]
    return sorted(heads, key=lambda head: not head.traits.is_main)


def known_heads(cfg: RunConfig) -> list[ModelHead]:
    """Like `described_heads`, but raise `Unknown` unless the main head and the architecture are both known."""
    heads = described_heads(cfg)
    if not heads or not heads[0].traits.is_main:
        raise unknown_head(cfg)
    if cfg.model.kind not in ARCHITECTURES:
        raise Unknown(f"detcheck does not know what {cfg.model.description} needs")
    return heads


def unknown_head(cfg: RunConfig) -> Unknown:
    """Return the reason why a check cannot run for a model whose main head is not in the table."""
    names = (module.description for module in cfg.modules if "head" in module.route.rpartition(".")[2])
    return Unknown(f"detcheck does not know what {next(names, cfg.model.description)} needs")
