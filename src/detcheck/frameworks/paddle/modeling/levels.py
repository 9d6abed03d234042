"""The feature levels that backbones and necks give."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent

MAX_STAGES = 6
_LAST_STRIDE = 32
_HRNET_STAGES = 4
HRNET_WIDTHS = (18, 30, 32, 40, 44, 48, 60, 64)
LITE_HRNET_WIDTHS = {"lite_18": 40, "lite_30": 40, "naive": 30, "wider_naive": 40}
# The stride after each block of MobileNet, and after each of its extra blocks for SSD.
_MOBILENET_BLOCKS = dict(enumerate([2, 4, 4, 8, 8, 16, 16, 16, 16, 16, 16, 32, 32], start=1))
MOBILENET_STRIDES = _MOBILENET_BLOCKS | {14: 64, 15: 128, 16: 256, 17: 512}

# Necks that double the size of each feature map, and join it to the next finer one.
UPSAMPLING_NECKS = {
    *("FPN", "TTFFPN", "YOLOv3FPN", "PPYOLOFPN", "PPYOLOTinyFPN", "PPYOLOPAN", "CustomCSPPAN"),
    *("YOLOCSPPAN", "CSPPAN", "LCPAN"),
}


class _Backbone(NamedTuple):
    """A backbone that rounds up when it halves a side."""

    outputs_key: str  # the argument that lists its outputs
    first_stride: int | None = None  # the stride of output 0, if the argument counts stages
    block_strides: dict[int, int] | None = None  # the stride after each block, if it counts blocks that are known


_BACKBONES = {
    **dict.fromkeys(("ResNet", "Res2Net", "CSPResNet"), _Backbone("return_idx", first_stride=4)),
    **dict.fromkeys(("DarkNet", "CSPDarkNet"), _Backbone("return_idx", first_stride=2)),
    **dict.fromkeys(("MobileNetV3", "ESNet"), _Backbone("feature_maps")),
    "MobileNet": _Backbone("feature_maps", block_strides=_MOBILENET_BLOCKS),
    "LCNet": _Backbone("feature_maps", block_strides={2: 4, 3: 8, 4: 16, 5: 32}),
}


class Levels(Struct, frozen=True):
    """The outputs of a backbone."""

    chosen: Setting[list[int]]  # the argument that selects them
    strides: list[int]  # the finest first
    are_certain: bool  # if not, only the number of the strides is certain

    @property
    def are_neighbors(self) -> bool:
        """Whether each stride is twice the one before it."""
        return all(2 * finer == coarser for finer, coarser in pairwise(self.strides))


def backbone_levels(model: PaddleComponent) -> Levels | None:
    """Return the levels that the backbone of a model gives, or None if they are not known."""
    backbone = model.children.get("backbone")
    if backbone is None or backbone.kind not in _BACKBONES:
        return None
    outputs_key, first_stride, block_strides = _BACKBONES[backbone.kind]
    chosen = backbone.setting(outputs_key, list[int])
    outputs = sorted(set(chosen.value))
    if block_strides and not (backbone.takes("with_extra_blocks") and backbone.value("with_extra_blocks")):
        strides = [block_strides[block] for block in outputs if block in block_strides]
        return Levels(chosen, strides, are_certain=True) if strides else None
    if not 1 < len(outputs) < MAX_STAGES:
        return None
    if first_stride is None:
        strides = [_LAST_STRIDE // 2**level for level in reversed(range(len(outputs)))]
        return Levels(chosen, strides, are_certain=False)
    if not all(0 <= stage < MAX_STAGES for stage in outputs):
        return None
    return Levels(chosen, [first_stride * 2**stage for stage in outputs], are_certain=True)


def neck_level_count(model: PaddleComponent) -> tuple[int, Setting[Any]]:
    """Return how many levels the neck gives, and the setting that adds levels to those of the backbone."""
    neck = model.child("neck")
    levels = backbone_levels(model)
    if levels and neck.kind == "FPN":
        extra = neck.setting("extra_stage", int)
        return len(levels.strides) + max(extra.value, 0), extra
    if levels and neck.kind in ("LCPAN", "CSPPAN"):
        features = neck.setting("num_features")
        added = 1 if features.value == 4 else 0
        return len(levels.strides) + added, features
    raise Unknown(f"detcheck does not know how many levels this {neck.description} gives")


def first_output_channels(backbone: PaddleComponent) -> tuple[int, Setting[Any]] | None:
    """Return the channels of the first output of a keypoint backbone, and the setting that decides them."""
    if backbone.kind not in ("HRNet", "LiteHRNet"):
        return None
    outputs = backbone.value("return_idx", list[int] | int)
    stage = min(outputs, default=-1) if isinstance(outputs, list) else outputs
    if not 0 <= stage < _HRNET_STAGES:
        return None
    if backbone.kind == "LiteHRNet":
        network = backbone.setting("network_type", str)
        if network.value not in LITE_HRNET_WIDTHS:
            return None
        # Its last layers give each level the channels of the next finer one.
        return LITE_HRNET_WIDTHS[network.value] * 2 ** max(stage - 1, 0), network
    width = backbone.setting("width", int)
    joins_levels = any(backbone.takes(key) and backbone.value(key) for key in ("upsample", "downsample"))
    if joins_levels or width.value not in HRNET_WIDTHS:
        return None
    return width.value * 2**stage, width
