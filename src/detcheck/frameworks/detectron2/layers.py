"""The tensors that show how a model is configured, apart from its class count.

A checkpoint that differs in one of them was trained with another value of the setting.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.plan.weights import ShapeProbe
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.components import parts
from detcheck.frameworks.detectron2.knowledge.classes import BASIC_BLOCK_DEPTHS
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.frameworks.detectron2.settings.lazy import LazySettings
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings

T = TypeVar("T")
S = TypeVar("S", bound=Settings)

MAX_LAYERS = 64  # that are compared in one head
BOTTLENECK = "res2.0.conv1.weight"
_FPN = "backbone.fpn_output5"
_MASK_HEAD = "roi_heads.mask_head."


class OptionalLayer(Struct, frozen=True):
    """A tensor that the model has, or does not have, because of one setting."""

    part: str  # the start of its name, which other tensors share
    name: str  # the rest
    is_built: bool
    setting: Setting[Any]


def resnet_prefix(settings: Settings) -> str:
    """Return the start of the names of the ResNet's tensors. Raises `Unknown` for any other backbone."""
    depth = settings.resnet_depth
    has_fpn = settings.has_fpn if isinstance(settings, YacsSettings) else ".bottom_up." in depth.name
    return "backbone.bottom_up." if has_fpn else "backbone."


def width_probes(settings: Settings) -> list[ShapeProbe]:
    """Return the sizes of the layers that pretrained weights are meant to fill."""
    if isinstance(settings, LazySettings):
        return _all_known(settings, _lazy_fpn_width, _lazy_box_head_widths, _lazy_mask_head_width)
    assert isinstance(settings, YacsSettings)
    return _all_known(settings, _resnet_widths, _fpn_width, _box_head_widths, _mask_head_width, _keypoint_head_width)


def optional_layers(settings: Settings) -> list[OptionalLayer]:
    """Return the layers that a setting adds or leaves out."""
    if isinstance(settings, LazySettings):
        return _all_known(settings, _lazy_box_head_layers)
    assert isinstance(settings, YacsSettings)
    return _all_known(settings, _resnet_layers, _fpn_layers, _box_head_layers, _mask_head_layers, _retinanet_layers)


def _all_known(settings: S, *describers: Callable[[S], Iterator[T]]) -> list[T]:
    found: list[T] = []
    for describe in describers:
        try:
            found.extend(describe(settings))
        except Unknown:
            continue  # the constraints on that part report the reason
    return found


def _width(name: str, setting: Setting[int]) -> ShapeProbe:
    return ShapeProbe(name, 0, setting.value, setting, is_pretrained=True)


def _numbered(part: str, layer: str, count: int, setting: Setting[Any]) -> Iterator[OptionalLayer]:
    """Yield the layers that are numbered from 1, and the first that is not built."""
    for number in range(1, min(count, MAX_LAYERS) + 2):
        yield OptionalLayer(part, f"{layer}{number}.weight", number <= count, setting)


def _norm_of(convolution: str, norm: Setting[str]) -> OptionalLayer:
    return OptionalLayer(f"{convolution}.", "norm.weight", bool(norm.value), norm)


def _box_head_name(settings: Settings) -> str:
    is_cascade = settings.builtin_class(Key.ROI_HEADS) == "CascadeROIHeads"
    return "roi_heads.box_head.0." if is_cascade else "roi_heads.box_head."


# A yacs config


def _resnet_widths(settings: YacsSettings) -> Iterator[ShapeProbe]:
    prefix = resnet_prefix(settings)
    yield _width(f"{prefix}stem.conv1.weight", settings.setting("MODEL.RESNETS.STEM_OUT_CHANNELS", int))
    if settings.resnet_depth.value in BASIC_BLOCK_DEPTHS:
        return
    groups = settings.setting("MODEL.RESNETS.NUM_GROUPS", int)
    group_width = settings.setting("MODEL.RESNETS.WIDTH_PER_GROUP", int)
    yield ShapeProbe(prefix + BOTTLENECK, 0, groups.value * group_width.value, groups, is_pretrained=True)
    yield _width(f"{prefix}res2.0.conv3.weight", settings.setting("MODEL.RESNETS.RES2_OUT_CHANNELS", int))


def _resnet_layers(settings: YacsSettings) -> Iterator[OptionalLayer]:
    prefix = resnet_prefix(settings)
    deformable = settings.setting("MODEL.RESNETS.DEFORM_ON_PER_STAGE", list)
    for stage, is_deformable in zip((2, 3, 4), deformable.value, strict=False):  # a C4 model has no res5 here
        yield OptionalLayer(f"{prefix}res{stage}.0.", "conv2_offset.weight", bool(is_deformable), deformable)


def _fpn_width(settings: YacsSettings) -> Iterator[ShapeProbe]:
    if settings.has_fpn:
        yield _width(f"{_FPN}.weight", settings.setting("MODEL.FPN.OUT_CHANNELS", int))


def _fpn_layers(settings: YacsSettings) -> Iterator[OptionalLayer]:
    if settings.has_fpn and "res5" in settings.setting("MODEL.FPN.IN_FEATURES", list).value:
        yield _norm_of(_FPN, settings.setting("MODEL.FPN.NORM", str))


def _box_head_widths(settings: YacsSettings) -> Iterator[ShapeProbe]:
    if not parts.box_head(settings):
        return
    head = _box_head_name(settings)
    has_convolutions = settings.setting("MODEL.ROI_BOX_HEAD.NUM_CONV", int).value > 0
    if has_convolutions:
        yield _width(f"{head}conv1.weight", settings.setting("MODEL.ROI_BOX_HEAD.CONV_DIM", int))
    if not parts.fully_connected_layers(settings):
        return
    yield _width(f"{head}fc1.weight", settings.setting("MODEL.ROI_BOX_HEAD.FC_DIM", int))
    channels = settings.setting("MODEL.ROI_BOX_HEAD.CONV_DIM", int).value if has_convolutions else _channels(settings)
    resolution = settings.setting("MODEL.ROI_BOX_HEAD.POOLER_RESOLUTION", int)
    yield ShapeProbe(f"{head}fc1.weight", 1, channels * resolution.value**2, resolution, is_pretrained=True)


def _channels(settings: YacsSettings) -> int:
    """Return the number of channels of the features that the ROI heads get."""
    if settings.has_fpn:
        return int(settings.setting("MODEL.FPN.OUT_CHANNELS", int).value)
    match settings["MODEL.ROI_HEADS.IN_FEATURES"]:
        case ["res2" | "res3" | "res4" | "res5" as stage]:
            return int(settings.setting("MODEL.RESNETS.RES2_OUT_CHANNELS", int).value * 2 ** (int(stage[-1]) - 2))
    raise Unknown("the ROI heads do not use one stage of the ResNet")


def _box_head_layers(settings: YacsSettings) -> Iterator[OptionalLayer]:
    if not parts.box_head(settings):
        return
    head = _box_head_name(settings)
    layers = settings.setting("MODEL.ROI_BOX_HEAD.NUM_FC", int)
    convolutions = settings.setting("MODEL.ROI_BOX_HEAD.NUM_CONV", int)
    yield from _numbered(head, "fc", layers.value, layers)
    yield from _numbered(head, "conv", convolutions.value, convolutions)
    if convolutions.value:
        yield _norm_of(f"{head}conv1", settings.setting("MODEL.ROI_BOX_HEAD.NORM", str))


def _mask_head_width(settings: YacsSettings) -> Iterator[ShapeProbe]:
    if parts.mask_head(settings):
        width = settings.setting("MODEL.ROI_MASK_HEAD.CONV_DIM", int)
        yield ShapeProbe(f"{_MASK_HEAD}deconv.weight", 1, width.value, width, is_pretrained=True)


def _mask_head_layers(settings: YacsSettings) -> Iterator[OptionalLayer]:
    if not parts.mask_head(settings):
        return
    convolutions = settings.setting("MODEL.ROI_MASK_HEAD.NUM_CONV", int)
    yield from _numbered(_MASK_HEAD, "mask_fcn", convolutions.value, convolutions)
    if convolutions.value:
        yield _norm_of(f"{_MASK_HEAD}mask_fcn1", settings.setting("MODEL.ROI_MASK_HEAD.NORM", str))


def _keypoint_head_width(settings: YacsSettings) -> Iterator[ShapeProbe]:
    if parts.keypoint_head(settings):
        widths = settings.setting("MODEL.ROI_KEYPOINT_HEAD.CONV_DIMS").of_type(list[int])
        for index, width in enumerate(widths.value, start=1):
            yield ShapeProbe(f"roi_heads.keypoint_head.conv_fcn{index}.weight", 0, width, widths, is_pretrained=True)


def _retinanet_layers(settings: YacsSettings) -> Iterator[OptionalLayer]:
    if settings.architecture == "RetinaNet" and not settings["MODEL.RETINANET.NORM"]:
        convolutions = settings.setting("MODEL.RETINANET.NUM_CONVS", int)
        for index in range(min(convolutions.value, MAX_LAYERS) + 1):
            name = f"{2 * index}.weight"  # each is followed by a ReLU
            yield OptionalLayer("head.cls_subnet.", name, index < convolutions.value, convolutions)


# A LazyConfig


def _lazy_fpn_width(settings: LazySettings) -> Iterator[ShapeProbe]:
    if settings.target("model.backbone") == "FPN":
        yield _width(f"{_FPN}.weight", settings.setting("model.backbone.out_channels", int))


def _lazy_box_head(settings: LazySettings) -> tuple[str, Setting[list[int]], Setting[list[int]]]:
    """Return the key of the box head, and the widths of its convolutions and of its fully connected layers."""
    key = "model.roi_heads.box_heads.0" if settings.node("model.roi_heads.box_heads") else "model.roi_heads.box_head"
    if settings.target(key) != "FastRCNNConvFCHead":
        raise Unknown("the box head is not Detectron2's own")
    convolutions = settings.setting(f"{key}.conv_dims").of_type(list[int])
    return key, convolutions, settings.setting(f"{key}.fc_dims").of_type(list[int])


def _lazy_box_head_widths(settings: LazySettings) -> Iterator[ShapeProbe]:
    head = _box_head_name(settings)
    key, convolutions, layers = _lazy_box_head(settings)
    for layer, widths in (("conv", convolutions), ("fc", layers)):
        for index, width in enumerate(widths.value, start=1):
            yield ShapeProbe(f"{head}{layer}{index}.weight", 0, width, widths, is_pretrained=True)
    if layers.value:
        shape = {name: settings.setting(f"{key}.input_shape.{name}", int) for name in ("channels", "height", "width")}
        channels = convolutions.value[-1] if convolutions.value else shape["channels"].value
        inputs = channels * shape["height"].value * shape["width"].value
        yield ShapeProbe(f"{head}fc1.weight", 1, inputs, shape["height"], is_pretrained=True)


def _lazy_box_head_layers(settings: LazySettings) -> Iterator[OptionalLayer]:
    _, convolutions, layers = _lazy_box_head(settings)
    yield from _numbered(_box_head_name(settings), "fc", len(layers.value), layers)
    yield from _numbered(_box_head_name(settings), "conv", len(convolutions.value), convolutions)


def _lazy_mask_head_width(settings: LazySettings) -> Iterator[ShapeProbe]:
    key = "model.roi_heads.mask_head"
    if settings.branch(Branch.MASK).value and settings.target(key) == "MaskRCNNConvUpsampleHead":
        widths = settings.setting(f"{key}.conv_dims").of_type(list[int])
        if widths.value:
            yield ShapeProbe(f"{_MASK_HEAD}deconv.weight", 1, widths.value[-1], widths, is_pretrained=True)
