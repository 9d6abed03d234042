"""The layers of the common detectors. `rules/shapes.py` compares one layer with the next."""

from __future__ import annotations

from detcheck.core.constraints.requirement import Violation
from detcheck.core.constraints.table import Constraint, is_on, kind_is
from detcheck.core.constraints.types import either, integer, list_of, mapping, null, number, string
from detcheck.core.constraints.values import Ref, at_most, computed_by, multiple_of, one_of, required, satisfies
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.constraints.requirements import (
    BOOLEAN,
    COUNT,
    NOT_A_TUPLE,
    NUMBER,
    needed_rows,
    only_keys,
    optional,
    pair_of,
    rows,
)
from detcheck.frameworks.mmdetection.model import (
    BOX_HEADS,
    CSP_BACKBONES,
    CSP_NECKS,
    DENSE_HEADS,
    DETECTORS,
    FPNS,
    ONE_STAGE_DETECTORS,
    ROI_HEADS,
    TWO_STAGE_DETECTORS,
)

_EXTRA_LEVELS = (False, True, "on_input", "on_lateral", "on_output")
_CHANNELS = list_of(COUNT, min_length=1)
_STRIDES = list_of(either(number(above=0), pair_of(number(above=0))), min_length=1)
_SIZE = either(COUNT, pair_of(COUNT))
_PER_COLOR = optional(list_of(NUMBER))


def _has_one_for_each_color(values: list[float]) -> bool:
    return len(values) in (1, 3)


def _stages(backbone: Part, key: str) -> Violation | None:
    strides = backbone.setting("strides", list)
    fits = backbone.value(key, int) == len(strides.value)
    return None if fits else Violation(f"be {len(strides.value)}", because=[strides])


def _below_stages(backbone: Part, key: str) -> Violation | None:
    stages = backbone.setting("num_stages", int)
    fits = all(index < stages.value for index in backbone.value(key, list[int]))
    return None if fits else Violation(f"have only indexes below {stages.value}", because=[stages])


def _outputs_for_levels(neck: Part, key: str) -> Violation | None:
    channels = neck.setting("in_channels", list)
    levels = len(channels.value) - neck.value("start_level", int)
    if neck.value("end_level") != -1 or neck.value(key, int) >= levels:
        return None
    return Violation(f"be at least {levels}", because=[channels, neck.setting("start_level")])


def _one_for_each_stage(cascade: Part, key: str) -> Violation | None:
    stages = cascade.setting("num_stages", int)
    count = len(cascade.value(key, list))
    fits = count >= stages.value if key == "stage_loss_weights" else count == stages.value
    message = f"{cascade.name_of(key)} has a length of {count}, but {stages}"
    return None if fits else Violation("", because=[stages], message=message)


def _has_octaves(generator: Part) -> bool:
    return generator.is_set("octave_base_scale") and generator.is_set("scales_per_octave")


def _is_whole_model(detector: Part) -> bool:
    """The runner also takes the preprocessor from the top level, and a tracker has it for its detector."""
    return detector.label == "model" and not (detector.parent and detector.parent.is_set("data_preprocessor"))


_DETECTORS = [
    Constraint(DETECTORS, "data_preprocessor", required(), when=_is_whole_model, error="TypeError, in the backbone"),
    *rows(DETECTORS, backbone=mapping()),
    *rows(ONE_STAGE_DETECTORS, bbox_head=mapping()),
    *needed_rows(TWO_STAGE_DETECTORS, rpn_head=mapping(), roi_head=mapping()),
    *rows("DetDataPreprocessor", mean=_PER_COLOR, std=_PER_COLOR, pad_size_divisor=COUNT),
    *(
        Constraint("DetDataPreprocessor", key, satisfies("have 1 or 3 values", _has_one_for_each_color, list))
        for key in ("mean", "std")
    ),
    Constraint("DetDataPreprocessor", "mean", required(), when=is_on("std"), error="AssertionError"),
    Constraint("DetDataPreprocessor", "std", required(), when=is_on("mean"), error="AssertionError"),
]

_BACKBONES = [
    Constraint("ResNet", "depth", one_of(18, 34, 50, 101, 152), error="KeyError: invalid depth for resnet"),
    *rows("ResNet", base_channels=COUNT, num_stages=COUNT, frozen_stages=integer(), norm_cfg=mapping()),
    *rows("ResNet", out_indices=list_of(integer(), min_length=1)),
    *rows("ResNet", num_stages=computed_by(_stages), out_indices=computed_by(_below_stages)),
    *rows("ResNet", frozen_stages=at_most(Ref("num_stages"))),
    Constraint("ResNet", "style", one_of("pytorch", "caffe"), when=lambda resnet: resnet.value("depth", int) >= 50),
    Constraint(
        "ResNet",
        "norm_cfg",
        only_keys("type", "requires_grad", "eps", "momentum", "affine", "track_running_stats"),
        when=kind_is("norm_cfg", "BN"),
    ),
    *rows(CSP_BACKBONES, arch=one_of("P5", "P6"), deepen_factor=NUMBER, widen_factor=number(above=0)),
    *rows(CSP_BACKBONES, out_indices=list_of(integer(at_least=0, at_most=5), min_length=1)),
    *needed_rows("norm_cfg", type=string()),
    *rows("norm_cfg", requires_grad=BOOLEAN),
    *needed_rows("act_cfg", type=string()),
]

_NECKS = [
    *rows((*FPNS, *CSP_NECKS, "ChannelMapper"), in_channels=_CHANNELS, out_channels=COUNT),
    *rows((*FPNS, "ChannelMapper"), in_channels=NOT_A_TUPLE),
    *rows(FPNS, num_outs=COUNT, start_level=integer()),
    *rows(FPNS, num_outs=computed_by(_outputs_for_levels)),
    *rows(FPNS, add_extra_convs=one_of(*_EXTRA_LEVELS)),
    *rows("ChannelMapper", kernel_size=COUNT, num_outs=optional(integer())),
    *rows(CSP_NECKS, num_csp_blocks=integer()),
]

_HEADS = [
    *rows((*DENSE_HEADS, *BOX_HEADS, "FCNMaskHead", "DETRHead", "DeformableDETRHead", "DINOHead"), num_classes=COUNT),
    *rows((*DENSE_HEADS, *BOX_HEADS), in_channels=COUNT, loss_cls=mapping(), loss_bbox=mapping()),
    *rows(DENSE_HEADS, feat_channels=COUNT, stacked_convs=integer(), bbox_coder=mapping()),
    *rows(("RetinaHead", "RPNHead", "RTMDetSepBNHead"), anchor_generator=mapping()),
    *rows(("FCOSHead", "YOLOXHead"), strides=_STRIDES),
    *rows("FCOSHead", loss_centerness=mapping()),
    Constraint(
        "FCOSHead",
        "feat_channels",
        multiple_of(32),
        when=lambda head: "norm_cfg" not in head.node.entries,
        error="ValueError: num_channels must be divisible by num_groups",
    ),
    *rows(("AnchorGenerator", "MlvlPointGenerator"), strides=_STRIDES),
    *rows("MlvlPointGenerator", offset=NUMBER),
    *rows("AnchorGenerator", ratios=list_of(NUMBER, min_length=1), scales=optional(list_of(NUMBER, min_length=1))),
    *rows("AnchorGenerator", octave_base_scale=optional(NUMBER), scales_per_octave=optional(COUNT)),
    Constraint("AnchorGenerator", "scales", null(), when=_has_octaves, because="octave_base_scale"),
    Constraint(
        "AnchorGenerator",
        "scales",
        required(),
        when=lambda generator: not _has_octaves(generator),
        fix="set scales, or both octave_base_scale and scales_per_octave",
    ),
    *needed_rows(ROI_HEADS, bbox_head=either(mapping(), list_of(mapping()))),
    *needed_rows(ROI_HEADS, bbox_roi_extractor=either(mapping(), list_of(mapping()))),
    *rows("CascadeRoIHead", num_stages=COUNT, stage_loss_weights=list_of(NUMBER)),
    *(
        Constraint("CascadeRoIHead", key, computed_by(_one_for_each_stage))
        for key in ("bbox_head", "stage_loss_weights")
    ),
    *rows("SingleRoIExtractor", roi_layer=mapping(), out_channels=COUNT, featmap_strides=_STRIDES),
    Constraint(
        "SingleRoIExtractor",
        "roi_layer",
        only_keys(
            "type", "output_size", "sampling_ratio", "pool_mode", "aligned", "use_torchvision", "out_size", "sample_num"
        ),
        when=kind_is("roi_layer", "RoIAlign"),
    ),
    *needed_rows("roi_layer", type=string()),
    *rows("roi_layer", output_size=_SIZE),
    Constraint("roi_layer", "output_size", required(), when=lambda layer: not layer.is_set("out_size")),
    *rows("roi_layer", sampling_ratio=either(NUMBER, string()).described_as("a number")),
    *rows(BOX_HEADS, fc_out_channels=COUNT, roi_feat_size=_SIZE, bbox_coder=mapping()),
    *rows("FCNMaskHead", num_convs=integer(), in_channels=COUNT, conv_out_channels=COUNT, loss_mask=mapping()),
]

_TRANSFORMERS = [
    *needed_rows("DETR", encoder=mapping(), decoder=mapping(), positional_encoding=mapping()),
    *rows(
        "DETR",
        num_queries=COUNT,
        positional_encoding=only_keys("num_feats", "temperature", "normalize", "scale", "eps", "offset", "init_cfg"),
    ),
    *rows("DETR", encoder=only_keys("num_layers", "layer_cfg", "num_cp", "init_cfg")),
    *rows("DETR", decoder=only_keys("num_layers", "layer_cfg", "post_norm_cfg", "return_intermediate", "init_cfg")),
    *rows("DETRHead", embed_dims=COUNT, loss_cls=mapping(), loss_bbox=mapping(), loss_iou=mapping()),
    *needed_rows(("DETR.encoder", "DETR.decoder"), num_layers=COUNT, layer_cfg=mapping()),
    *rows("DETR.encoder", layer_cfg=only_keys("self_attn_cfg", "ffn_cfg", "norm_cfg", "init_cfg")),
    *rows("DETR.decoder", layer_cfg=only_keys("self_attn_cfg", "cross_attn_cfg", "ffn_cfg", "norm_cfg", "init_cfg")),
    *rows("DETR.layer_cfg", self_attn_cfg=mapping(), cross_attn_cfg=mapping(), ffn_cfg=mapping()),
    *needed_rows(("DETR.self_attn_cfg", "DETR.cross_attn_cfg"), embed_dims=COUNT, num_heads=COUNT),
    *rows("DETR.ffn_cfg", embed_dims=COUNT, feedforward_channels=integer(at_least=0)),
    *needed_rows("DETR.positional_encoding", num_feats=number(above=0)),
]

ROWS = [*_DETECTORS, *_BACKBONES, *_NECKS, *_HEADS, *_TRANSFORMERS]
