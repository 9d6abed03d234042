"""The names and shapes that show which model a TensorFlow 2 checkpoint is for."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence

from detcheck.core.errors import Unknown
from detcheck.core.plan.weights import HeadTensor, ShapeProbe
from detcheck.frameworks.tfod.anchors import anchors_per_cell
from detcheck.frameworks.tfod.config.blocks import Block
from detcheck.frameworks.tfod.model import Model
from detcheck.utils.patterns import regex

_EXTRACTOR = "model/_feature_extractor/"
_PREDICTOR = "model/_box_predictor/"
_SHARED_PREDICTOR = "weight_shared_convolutional_box_predictor"
_ARCHITECTURES_BY_PREFIX = {
    _PREDICTOR: "ssd",
    "model/_feature_extractor_for_": "faster_rcnn",
    "model/_prediction_head_dict/": "center_net",
}
_BIFPN = f"{_EXTRACTOR}_bifpn_stage/"
_FPN = f"{_EXTRACTOR}_fpn_features_generator/"
_MOBILENET_V1_NECK = f"{_EXTRACTOR}_feature_map_generator/"
_MOBILENET_V2_NECK = f"{_EXTRACTOR}feature_map_generator/"
# The layers that an SSD adds to its backbone, by a part of the extractor's name. The first match counts.
_NECKS = {
    "_bifpn_": _BIFPN,
    "_fpn_": _FPN,
    "ssd_mobilenet_v1_": _MOBILENET_V1_NECK,
    "ssd_mobilenet_v2_": _MOBILENET_V2_NECK,
}
_BACKBONE_LAYER = regex(
    rf"(?:{_EXTRACTOR}classification_backbone|model/_feature_extractor_for_proposal_features|feature_extractor)"
    r"/layer_with_weights-(?P<number>\d{1,6})/(?P<variable>\w+)/\."
)
_DEPTHWISE_LAYER_BY_MOBILENET_VERSION = {"1": 6, "2": 8}  # a layer that is depthwise only in that version
_HOURGLASS_CHANNELS = {
    "hourglass_10": 32,
    "hourglass_20": 48,
    "hourglass_32": 48,
    "hourglass_52": 64,
    "hourglass_104": 128,
}


def may_have_backbone(saved: Sequence[str], model: Model) -> bool:
    """Return False if the saved names clearly belong to another backbone.

    Keras only numbers its layers. A MobileNet is recognized by the positions of its depthwise layers, and a ResNet by
    its number of layers.
    """
    extractor = model.known_extractor
    layers = set()
    depthwise_layers = set()
    for name in saved:
        if match := _BACKBONE_LAYER.match(name):
            layers.add(int(match["number"]))
            if match["variable"] == "depthwise_kernel":
                depthwise_layers.add(int(match["number"]))
    if not layers:
        return True
    if version := re.match(r"ssd_mobilenet_v(\d)", extractor):
        return _DEPTHWISE_LAYER_BY_MOBILENET_VERSION.get(version[1]) in depthwise_layers
    if depth := re.search(r"_resnet(\d+)", extractor):
        # Each convolution comes with a batch norm, but the last stage may be left out.
        return not depthwise_layers and max(layers) > int(depth[1]) * 1.5
    return True


def may_have_detector(saved: Sequence[str], model: Model) -> bool:
    """Return False if the saved names clearly belong to another architecture or another neck."""

    def has_prefix(prefix: str) -> bool:
        return any(name.startswith(prefix) for name in saved)

    architectures = [name for prefix, name in _ARCHITECTURES_BY_PREFIX.items() if has_prefix(prefix)]
    if architectures and architectures[0] != model.architecture:
        return False
    if model.architecture != "ssd":
        return True
    saved_necks = [neck for neck in _NECKS.values() if has_prefix(neck)]
    own_necks = [neck for part, neck in _NECKS.items() if part in model.known_extractor]
    if not (saved_necks and own_necks):
        return True
    return own_necks[0] in saved_necks


def head_tensor(model: Model) -> HeadTensor:
    """Return the bias of the layer that predicts the classes."""
    if model.architecture == "center_net":
        tensor = _center_net_head(model.block)
    elif model.architecture == "faster_rcnn":
        tensor = _faster_rcnn_head(model.block)
    else:
        tensor = _ssd_head(model)
    if tensor is None:
        raise Unknown("detcheck does not know the tensors of this head")
    return tensor


def _center_net_head(block: Block) -> HeadTensor | None:
    if block.is_set("object_center_params.center_head_params"):
        return None
    return HeadTensor("model/_prediction_head_dict/object_center/0/layer_with_weights-1/bias", axis=0)


def _faster_rcnn_head(block: Block) -> HeadTensor | None:
    if block.value("number_of_stages") < 2:
        return None
    predictor = block.child("second_stage_box_predictor").chosen()
    if predictor is None or predictor.label != "mask_rcnn_box_predictor":
        return None
    layer = 2 if predictor.value("use_dropout") else 1
    name = f"model/_mask_rcnn_box_predictor/_class_prediction_head/_class_predictor_layers/{layer}/bias"
    return HeadTensor(name, axis=0, extra=1)


def _ssd_head(model: Model) -> HeadTensor | None:
    predictor = model.block.child("box_predictor").chosen()
    generator = model.anchor_generator
    if not (predictor and generator):
        return None
    anchors = anchors_per_cell(generator, on_lowest_layer=True)
    if not anchors or predictor.label not in ("convolutional_box_predictor", _SHARED_PREDICTOR):
        return None
    head = f"{_PREDICTOR}_prediction_heads/class_predictions_with_background"
    layer = 1 if predictor.value("use_dropout") else 0
    if predictor.label != _SHARED_PREDICTOR:
        head += "/0"  # each feature map has its own head
        if predictor.value("use_depthwise"):
            layer += 3  # a depthwise convolution, a batch norm and an activation come first
    background = anchors if model.block.value("add_background_class") else 0
    return HeadTensor(f"{head}/_class_predictor_layers/{layer}/bias", axis=0, per_class=anchors, extra=background)


def shape_probes(model: Model) -> list[ShapeProbe]:
    """Return the tensors that show the width of the model, and the number of its anchors."""
    if channels := _HOURGLASS_CHANNELS.get(model.known_extractor):
        stem = f"{_EXTRACTOR}_network/downsample_input/conv_block/conv/kernel"
        return [ShapeProbe(stem, 3, channels, model.extractor, is_pretrained=True)]
    if model.architecture == "ssd":
        return [*_neck_probes(model), *_anchor_probes(model)]
    return []


def _anchor_probes(model: Model) -> list[ShapeProbe]:
    generator = model.anchor_generator
    if generator is None:
        return []
    anchors = anchors_per_cell(generator, on_lowest_layer=False)
    if not anchors:
        return []
    heads = ("_prediction_heads/box_encodings/1", "_box_prediction_head")
    ratios = generator.setting("aspect_ratios")
    return [ShapeProbe(f"{_PREDICTOR}{head}/_box_encoder_layers/0/bias", 0, 4 * anchors, ratios) for head in heads]


def _neck_probes(model: Model) -> list[ShapeProbe]:
    extractor = model.block.child("feature_extractor")
    if model.pyramid is None:
        names = [f"{neck}convolutions/2/0/kernel" for neck in (_MOBILENET_V1_NECK, _MOBILENET_V2_NECK)]
        return _scaled_probes(extractor, names, axis=3, depth=256)
    if model.pyramid.label == "fpn":
        depth = model.pyramid.value("additional_layer_depth")
        return _scaled_probes(extractor, [f"{_FPN}top_layers/0/bias"], axis=0, depth=depth)
    if not extractor.is_set("bifpn"):
        return []
    filters = model.pyramid.setting("num_filters")
    name = f"{_BIFPN}node_post_combine_block/2/1/pointwise_kernel"
    return [ShapeProbe(name, 3, filters.value, filters, is_pretrained=True)]


def _scaled_probes(extractor: Block, names: Sequence[str], *, axis: int, depth: int) -> list[ShapeProbe]:
    """Return probes for layers whose depth is scaled by `depth_multiplier`."""
    multiplier = extractor.setting("depth_multiplier")
    try:
        [as_float32] = struct.unpack("f", struct.pack("f", multiplier.value))  # as protobuf stores it
        size = max(int(depth * as_float32), extractor.value("min_depth"))
    except (OverflowError, ValueError):  # infinite, or NaN
        return []
    return [ShapeProbe(name, axis, size, multiplier, is_pretrained=True) for name in names]
