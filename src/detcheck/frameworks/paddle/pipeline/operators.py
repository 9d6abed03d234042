"""What each operator of `ppdet.data.transform` reads, adds and needs.

If a reader has an operator without a row, the steps after it are not checked.
"""

from __future__ import annotations

from functools import partial

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.knowledge.registry import Registry, table
from detcheck.frameworks.paddle.modeling.boxes import (
    AS_CENTERS,
    AS_CORNERS,
    IN_PIXELS,
    NORMALIZED,
    NORMALIZED_CENTERS,
    PIXEL_CORNERS,
    BoxFormat,
)
from detcheck.frameworks.paddle.pipeline import effects
from detcheck.frameworks.paddle.pipeline.effects import Effect, convert_boxes, field_only_if, fixed_size
from detcheck.frameworks.paddle.pipeline.readers import BATCH, SAMPLE
from detcheck.frameworks.paddle.pipeline.samples import Layout
from detcheck.utils.records import replace

# The fields that have one row for each object.
PER_OBJECT = frozenset({"gt_bbox", "gt_class", "gt_score", "is_crowd", "difficult", "gt_poly", "gt_segm", "gt_rbox"})


class Conflict(Struct, frozen=True):
    """An operator fails on the output of an earlier one, unless a step between the two repairs it."""

    after: str
    not_repaired_by: tuple[str, ...] | None  # every other operator repairs it; None if no operator does
    error: str
    fix: str


class Operator(Struct, frozen=True):
    """What detcheck knows about one class of operator."""

    reads: tuple[str, ...] = ("image",)
    adds: tuple[str, ...] = ()
    removes: tuple[str, ...] = ()
    layout: Layout | None = Layout.HWC  # the layout of the image that it expects
    boxes: BoxFormat | None = None  # the format of gt_bbox that it expects
    stage: str | None = None  # the only list in which it works
    group_size: int = 0  # how many samples it combines into one
    pads: frozenset[str] = frozenset()  # the fields that it pads to one length
    changes_count: bool = False  # it drops or adds objects at random
    needs_equal_sizes: bool = False
    max_size_key: str = ""  # an argument with a size that the image must not exceed
    effect: Effect | None = None
    conflict: Conflict | None = None
    later_arguments: tuple[str, ...] = ()  # arguments of later versions that change nothing in this row


class Group(Struct, frozen=True):
    """A setting of a reader makes the dataset return groups of samples, which one operator must combine."""

    operator: str
    size: int


# In the order in which the dataset tests the settings.
GROUPS = {"mixup_epoch": Group("Mixup", 2), "cutmix_epoch": Group("Cutmix", 2), "mosaic_epoch": Group("Mosaic", 5)}

_FAILS_ON_A_VIEW = Conflict(
    after="RandomFlip",
    not_repaired_by=(),
    error="cv2.error: Layout of the output array dst is incompatible with cv::Mat",
    fix="move it before RandomFlip",
)
_FAILS_ON_BYTES = Conflict(
    after="Decode",
    not_repaired_by=("RandomFlip",),
    error="UFuncTypeError: Cannot cast ufunc output from dtype('float64') to dtype('uint8')",
    fix="move it after an operator that converts the image to floats, such as FlipWarpAffine or Resize",
)
_FAILS_ON_FLAT_LABELS = Conflict(
    after="PadBox", not_repaired_by=None, error="ValueError: could not broadcast input array", fix="remove PadBox"
)

_IMAGE_AND_BOXES = ("image", "gt_bbox")
_LABELS = ("image", "gt_bbox", "gt_class")
_BOX_FIELDS = ("gt_bbox", "gt_class", "gt_score", "is_crowd", "difficult")
_JOINTS = ("image", "joints", "joints_vis")
_SIZES = ("im_shape", "scale_factor")

_DECODE = Operator(("im_file",), adds=("image", "h", "w", *_SIZES), removes=("im_file",), layout=None)
_COLOR = Operator(later_arguments=("prob",))
_GEOMETRY = Operator(boxes=PIXEL_CORNERS)
_RESIZE = Operator(adds=_SIZES, boxes=IN_PIXELS, effect=effects.resize)
_CROP = Operator(_LABELS, boxes=PIXEL_CORNERS, changes_count=True, effect=effects.any_size)
_MIX = Operator(adds=("gt_score",), stage=SAMPLE, group_size=2, changes_count=True)
_PAD_BATCH = Operator(layout=Layout.CHW, stage=BATCH, effect=effects.pad_batch)
_TARGET = Operator(
    _LABELS, removes=_BOX_FIELDS, layout=Layout.CHW, boxes=PIXEL_CORNERS, stage=BATCH, needs_equal_sizes=True
)
_TRACK_TARGET = replace(_TARGET, reads=(*_LABELS, "gt_ide"), boxes=NORMALIZED_CENTERS)
_PAD_GT = Operator(
    ("gt_bbox", "gt_class"),
    adds=("pad_gt_mask",),
    layout=None,
    stage=BATCH,
    pads=frozenset(_BOX_FIELDS),
    effect=field_only_if("pad_gt_mask", "return_gt_mask", is_on=True),
)
_ROTATE = Operator(("image", "gt_poly"), effect=effects.any_size_unless("auto_bound", value=True))
_TO_TRAIN_SIZE = fixed_size("trainsize", is_width_first=True)
_HEATMAPS = Operator(_JOINTS, adds=("target", "target_weight"), removes=("joints", "joints_vis"), stage=SAMPLE)

OPERATORS = {
    "Decode": _DECODE,
    "DecodeCache": _DECODE,
    "SniperDecodeCrop": replace(_DECODE, stage=SAMPLE, effect=effects.any_size),
    "Permute": Operator(effect=effects.permute),
    "NormalizeImage": Operator(effect=effects.normalize),
    # Color
    **dict.fromkeys(("RandomDistort", "GridMask", "RGBReverse"), _COLOR),
    **dict.fromkeys(("CenterRandColor", "Lighting"), replace(_COLOR, conflict=_FAILS_ON_BYTES)),
    "AugmentHSV": replace(_COLOR, conflict=_FAILS_ON_A_VIEW),
    **dict.fromkeys(("RandomColorJitter", "RandomGrayscale", "RandomGaussianBlur", "RandomErasing"), _COLOR),
    "RandomErasingCrop": _COLOR,
    "RandomErasingImage": replace(_GEOMETRY, reads=_IMAGE_AND_BOXES),
    "AutoAugment": replace(_GEOMETRY, reads=_IMAGE_AND_BOXES),
    # Size and geometry
    "RandomFlip": _GEOMETRY,
    "RandomShift": replace(_GEOMETRY, reads=_LABELS, changes_count=True),
    "Resize": _RESIZE,
    "RandomResize": replace(_RESIZE, effect=effects.random_resize),
    "BatchRandomResize": replace(_RESIZE, stage=BATCH, effect=partial(effects.random_resize, is_per_batch=True)),
    "RandomShortSideResize": replace(_RESIZE, effect=effects.any_size),
    "PadResize": replace(_GEOMETRY, reads=_LABELS, effect=fixed_size("target_size")),
    "LetterBoxResize": Operator(boxes=NORMALIZED_CENTERS, effect=effects.letter_box),
    "Pad": Operator(max_size_key="size", effect=fixed_size("size")),
    "RandomExpand": replace(_GEOMETRY, effect=effects.any_size_unless("prob", value=1)),
    "RandomCrop": replace(_CROP, later_arguments=("prob",)),
    "RandomResizeCrop": replace(_CROP, effect=effects.any_size_unless("prob", value=0)),
    "RandomSizeCrop": replace(_CROP, reads=("image",)),
    "CropWithDataAchorSampling": _CROP,
    "RandomSelect": Operator((), layout=None),  # the steps of its branches are checked
    "WarpAffine": Operator(effect=effects.warp),
    "FlipWarpAffine": Operator(
        _IMAGE_AND_BOXES, adds=("center", "scale"), boxes=PIXEL_CORNERS, stage=SAMPLE, effect=effects.warp
    ),
    "PadBatch": _PAD_BATCH,
    "PadMaskBatch": _PAD_BATCH,
    # Several samples into one
    "Mixup": _MIX,
    "Cutmix": replace(_MIX, reads=_LABELS),
    "Mosaic": Operator(
        _LABELS, boxes=PIXEL_CORNERS, stage=SAMPLE, group_size=5, changes_count=True, effect=effects.mosaic
    ),
    # Boxes and masks
    "NormalizeBox": Operator(_IMAGE_AND_BOXES, boxes=IN_PIXELS, effect=convert_boxes(is_normalized=True)),
    "Norm2PixelBbox": Operator(_IMAGE_AND_BOXES, boxes=NORMALIZED, effect=convert_boxes(is_normalized=False)),
    "BboxXYXY2XYWH": Operator(("gt_bbox",), layout=None, boxes=AS_CORNERS, effect=convert_boxes(is_centered=True)),
    "BboxCXCYWH2XYXY": Operator(("gt_bbox",), layout=None, boxes=AS_CENTERS, effect=convert_boxes(is_centered=False)),
    "PadBox": Operator(("gt_bbox",), layout=None, pads=frozenset(_BOX_FIELDS)),
    "PadGT": replace(_PAD_GT, conflict=_FAILS_ON_FLAT_LABELS),
    "Poly2Mask": Operator(
        ("gt_poly", "im_shape"),
        adds=("gt_segm",),
        layout=None,
        effect=field_only_if("gt_poly", "del_poly", is_on=False),
    ),
    # Targets
    "Gt2YoloTarget": replace(_TARGET, adds=("target0",), removes=("gt_class", "gt_score"), boxes=NORMALIZED_CENTERS),
    "Gt2FCOSTarget": replace(_TARGET, adds=("labels0",), removes=("gt_bbox", "gt_class", "is_crowd", "difficult")),
    "Gt2GFLTarget": replace(
        _TARGET,
        adds=("grid_cells", "vlr_regions"),
        effect=field_only_if("vlr_regions", "compute_vlr_region", is_on=True),
    ),
    "Gt2TTFTarget": replace(_TARGET, adds=("ttf_heatmap",), needs_equal_sizes=False),
    "Gt2Solov2Target": replace(
        _TARGET,
        reads=(*_LABELS, "gt_poly", "gt_segm", "is_crowd"),
        adds=("fg_num",),
        removes=("gt_bbox", "gt_class", "is_crowd", "gt_poly", "gt_segm"),
    ),
    "Gt2CenterNetTarget": replace(
        _TARGET,
        reads=(*_LABELS, "center"),
        adds=("heatmap",),
        removes=("gt_bbox", "gt_class", "is_crowd", "difficult"),
        stage=SAMPLE,
        needs_equal_sizes=False,
    ),
    "Gt2SparseTarget": Operator(("image", "h"), adds=("img_whwh",), layout=None, stage=BATCH),
    # Tracking
    "MOTRandomAffine": replace(_GEOMETRY, reads=_LABELS, changes_count=True),
    "Gt2FairMOTTarget": replace(_TRACK_TARGET, adds=("heatmap",), removes=(*_BOX_FIELDS, "gt_ide")),
    "Gt2JDETargetThres": replace(_TRACK_TARGET, adds=("tbox0",), removes=("gt_class",)),
    # Rotated boxes
    "Poly2Array": Operator((), layout=None),
    "RandomRFlip": _GEOMETRY,
    "RResize": replace(_RESIZE, boxes=None),
    "RRotate": _ROTATE,
    "RandomRRotate": _ROTATE,
    "Poly2RBox": Operator(("gt_poly",), adds=("gt_rbox", "gt_bbox"), layout=None),
    "PadRGT": replace(_PAD_GT, pads=_PAD_GT.pads | {"gt_poly", "gt_rbox"}),
    # Top-down keypoints
    "RandomFlipHalfBodyTransform": Operator((*_JOINTS, "center"), stage=SAMPLE),
    "AugmentationbyInformantionDropping": Operator(_JOINTS, stage=SAMPLE),
    "TopDownAffine": Operator((*_JOINTS, "center"), stage=SAMPLE, effect=_TO_TRAIN_SIZE),
    "TopDownEvalAffine": Operator(("image", "im_shape"), stage=SAMPLE, effect=_TO_TRAIN_SIZE),
    **dict.fromkeys(("ToHeatmapsTopDown", "ToHeatmapsTopDown_DARK", "ToHeatmapsTopDown_UDP"), _HEATMAPS),
}


def require_known(step: PaddleComponent) -> None:
    """Raise `Unknown` unless the table describes this operator with all the arguments that the config gives it."""
    if step.kind not in OPERATORS or step.spec is None:
        raise Unknown(
            f"detcheck does not know the operator {step.description}, so the steps after it are skipped",
            step=f"check a copy of the config without {step.class_name}",
        )
    usual_arguments = table("classes")["classes"].get(step.kind, {}).get("parameters", ())
    for key in step.arguments:
        if key not in usual_arguments and key not in OPERATORS[step.kind].later_arguments:
            raise Unknown(
                f"detcheck does not know what {step.class_name}.{key} does, so the steps after it are skipped",
                step=f"check a copy of the config without {key}",
            )


def operator_of(step: PaddleComponent, stage: str, registry: Registry) -> Operator:
    """Return the row for a step, adjusted to its list, its arguments and the user's version of PaddleDetection."""
    if step.observed:
        return Operator((), adds=step.observed.adds, removes=step.observed.removes, layout=None)
    require_known(step)
    operator = OPERATORS[step.kind]
    match step.kind:
        case "BatchRandomResize" if stage == SAMPLE:
            return OPERATORS["RandomResize"]
        case "FlipWarpAffine" if not step.value("use_random"):
            return replace(operator, reads=("image",))
        case "NormalizeImage" if effects.only_scales(step):
            return replace(operator, layout=None)
        case "NormalizeBox" | "BboxXYXY2XYWH" if registry.source_has("if 'gt_bbox' in sample.keys():"):
            return replace(operator, reads=())
    return operator
