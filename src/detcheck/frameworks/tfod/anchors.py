"""The anchor boxes that the API's anchor generators produce."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.plan.model import AnchorLevel, Anchors
from detcheck.frameworks.tfod.config.blocks import Block
from detcheck.frameworks.tfod.model import Model
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

MAX_LEVEL = 30  # no real feature pyramid comes near this; it limits the work for a config with a huge number
_MAX_SHAPES = 1000  # the same, for the anchors at one position
MOBILENET_STRIDES = (16, 32, 64, 128, 256, 512)  # of the feature maps of an SSD without a feature pyramid
_HAS_MOBILENET_STRIDES = regex(r"ssd_(mobilenet_(v[12](_keras)?|v3_\w+|edgetpu)|mobiledet_\w+|inception_v2)")
_KERAS_MOBILENET_FPN = regex(r"ssd_mobilenet_v[12]_fpn_keras")
LAST_BACKBONE_LEVEL = 5
_LOWEST_LAYER_SCALE = 0.1

Shape = tuple[float, float]  # a scale, and an aspect ratio of width to height
Pair = tuple[float, float]  # along x and along y
Changes = Mapping[str, Any]  # new values for some fields of an anchor generator


class Generator(Struct, frozen=True):
    """The fields of an anchor generator, of which some may be changed to try other anchors."""

    block: Block
    changes: Changes

    @classmethod
    def of(cls, model: Model, changes: Changes | None = None) -> Generator:
        if model.anchor_generator is None:
            raise Unknown("the model has no anchor generator", step="add one")
        return cls(model.anchor_generator, changes or {})

    @property
    def label(self) -> str:
        return self.block.label

    def value(self, name: str) -> Any:
        return self.changes[name] if name in self.changes else self.block.value(name)


def anchors_of(model: Model, changes: Changes | None = None) -> Anchors | None:
    """Return the anchors of a model in pixels of its input, or None if it has no anchors."""
    if model.architecture == "center_net":
        return None
    generator = Generator.of(model, changes)
    # An SSD needs coordinates from 0 to 1, and Faster R-CNN needs pixels.
    is_ssd = model.architecture == "ssd"
    if generator.label == "multiscale_anchor_generator" and generator.value("normalize_coordinates") == is_ssd:
        return _on_feature_maps(_multiscale_anchors(generator, model), generator, model)
    if generator.label == "flexible_grid_anchor_generator" and generator.value("normalize_coordinates") == is_ssd:
        return _on_feature_maps(_flexible_grid_anchors(generator), generator, model)
    if generator.label == "ssd_anchor_generator" and is_ssd:
        return _ssd_anchors(generator, model)
    if generator.label == "grid_anchor_generator" and not is_ssd:
        return _grid_anchors(generator)
    raise Unknown(f"detcheck does not know the anchors of this {generator.label} in {model.architecture}")


def anchors_per_cell(generator: Block, *, on_lowest_layer: bool) -> int:
    """Return the number of anchors at one position of an SSD's feature map, or 0 if it is not known."""
    if generator.label == "multiscale_anchor_generator":
        scale_count: int = generator.value("scales_per_octave")
        return len(generator.value("aspect_ratios")) * scale_count
    if generator.label == "ssd_anchor_generator":
        return len(_ssd_shapes(Generator(generator, {}), 1, 1, is_lowest_layer=on_lowest_layer))
    return 0


def _grid_anchors(generator: Generator) -> Anchors:
    block = generator.block
    shapes = _combine(generator.value("scales"), generator.value("aspect_ratios"))
    level = _level(shapes, _pair(block, ""), _pair(block, "_stride"), _pair(block, "_offset"))
    return Anchors(block.setting("scales"), [level])


def _flexible_grid_anchors(generator: Generator) -> Anchors:
    grids = generator.block.children("anchor_grid")
    if not grids:
        raise _invalid_anchors()
    all_sizes = generator.changes.get("base_sizes") or [grid.value("base_sizes") for grid in grids]
    levels = []
    for grid, sizes in zip(grids, all_sizes, strict=True):
        if len(sizes) != len(grid.value("aspect_ratios")):  # each size goes with one ratio
            raise _invalid_anchors()
        shapes = list(zip(sizes, grid.value("aspect_ratios"), strict=True))
        levels.append(_level(shapes, (1, 1), _pair(grid, "_stride"), _pair(grid, "_offset")))
    return Anchors(grids[0].setting("base_sizes"), levels)


def _multiscale_anchors(generator: Generator, model: Model) -> Anchors:
    min_level = generator.value("min_level")
    max_level = generator.value("max_level")
    scale_count = generator.value("scales_per_octave")
    if not (0 <= min_level <= max_level <= MAX_LEVEL and scale_count <= _MAX_SHAPES):
        raise _invalid_anchors()
    scales = [2 ** (index / scale_count) for index in range(scale_count)]
    shapes = _combine(scales, generator.value("aspect_ratios"))
    # In an SSD, the grid starts at 0 along a fixed side that the stride does not divide.
    sides = [side.value for side in model.input_size] if model.architecture == "ssd" and model.input_size else [0, 0]
    levels = []
    for level in range(min_level, max_level + 1):
        stride = 2**level
        base_size = stride * generator.value("anchor_scale")
        top, left = (0 if side % stride else stride / 2 for side in sides)
        levels.append(_level(shapes, (base_size, base_size), (stride, stride), (left, top)))
    return Anchors(generator.block.setting("anchor_scale"), levels)


def _ssd_anchors(generator: Generator, model: Model) -> Anchors:
    """Return the anchors of `create_ssd_anchors`, whose scales are relative to the short side of the input."""
    if model.input_size is None:
        raise Unknown("the sizes of the anchors depend on the size of each image")
    height, width = (side.value for side in model.input_size)
    short_side = min(height, width)
    scales = ssd_scales(generator)
    if short_side < 1 or min(scales) <= 0:
        raise _invalid_anchors()
    base_size = short_side * generator.value("base_anchor_width"), short_side * generator.value("base_anchor_height")
    strides = _pairs(generator, "_stride") or [
        (_cell_size(model, width, stride), _cell_size(model, height, stride)) for stride in _feature_strides(model, {})
    ]
    offsets = _pairs(generator, "_offset") or [(across / 2, down / 2) for across, down in strides]
    scale_pairs = list(pairwise([*scales, 1.0]))[: generator.value("num_layers")]
    if min(len(strides), len(offsets)) < len(scale_pairs):
        raise _invalid_anchors()

    levels = []
    for layer, (scale, next_scale) in enumerate(scale_pairs):
        shapes = _ssd_shapes(generator, scale, next_scale, is_lowest_layer=layer == 0)
        levels.append(_level(shapes, base_size, strides[layer], offsets[layer]))
    return Anchors(generator.block.setting("scales" if generator.block.is_set("scales") else "min_scale"), levels)


def _on_feature_maps(anchors: Anchors, generator: Generator, model: Model) -> Anchors:
    """Return anchors with fixed strides as an SSD has them: one position for each cell of its feature maps."""
    levels = anchors.levels
    if model.architecture == "ssd":
        strides = _feature_strides(model, generator.changes)
        if len(strides) < len(levels):
            raise _invalid_anchors()
        levels = [replace(level, feature_stride=stride) for level, stride in zip(levels, strides, strict=False)]
    return replace(anchors, levels=sorted(levels, key=lambda level: level.stride))


def _feature_strides(model: Model, changes: Changes) -> list[int]:
    if model.pyramid:
        min_level = changes.get("min_level", model.pyramid.value("min_level"))
        max_level = min(model.pyramid.value("max_level"), MAX_LEVEL)
        levels = range(max(min_level, 0), max_level + 1)
        # These extractors always take the last feature maps of the backbone, whatever the levels are.
        shift = max(LAST_BACKBONE_LEVEL - max_level, 0) if _KERAS_MOBILENET_FPN.fullmatch(model.known_extractor) else 0
        return [2 ** (level + shift) for level in levels]
    if not _HAS_MOBILENET_STRIDES.fullmatch(model.known_extractor):
        raise Unknown(f"detcheck does not know the strides of {model.known_extractor}")
    return list(MOBILENET_STRIDES)


def _pair(block: Block, suffix: str) -> Pair:
    return block.value(f"width{suffix}"), block.value(f"height{suffix}")


def _pairs(generator: Generator, suffix: str) -> list[Pair]:
    return list(zip(generator.value(f"width{suffix}"), generator.value(f"height{suffix}"), strict=False))


def ssd_scales(generator: Generator) -> list[float]:
    layer_count = generator.value("num_layers")
    if not 2 <= layer_count <= len(MOBILENET_STRIDES):
        raise Unknown(f"detcheck does not know the anchors for num_layers: {layer_count}")
    if generator.value("scales"):
        return list(generator.value("scales"))
    lowest = generator.value("min_scale")
    step = (generator.value("max_scale") - lowest) / (layer_count - 1)
    return [lowest + step * layer for layer in range(layer_count)]


def _ssd_shapes(generator: Generator, scale: float, next_scale: float, *, is_lowest_layer: bool) -> list[Shape]:
    if is_lowest_layer and generator.value("reduce_boxes_in_lowest_layer"):
        return [(_LOWEST_LAYER_SCALE, 1.0), (scale, 2.0), (scale, 0.5)]
    shapes = [(scale, ratio) for ratio in generator.value("aspect_ratios")]
    interpolated_ratio = generator.value("interpolated_scale_aspect_ratio")
    if interpolated_ratio > 0:
        shapes.append((math.sqrt(scale * next_scale), interpolated_ratio))
    return shapes


def _cell_size(model: Model, side: int, stride: int) -> float:
    """Return the distance between anchors. An SSD spreads the cells of a feature map evenly over the input."""
    return side / math.ceil(model.padded(side) / stride)


def _combine(scales: list[float], ratios: list[float]) -> list[Shape]:
    if len(scales) * len(ratios) > _MAX_SHAPES:
        raise _invalid_anchors()
    return [(scale, ratio) for ratio in ratios for scale in scales]


def _level(shapes: list[Shape], base_size: Pair, strides: Pair, offsets: Pair) -> AnchorLevel:
    """Return one level. Its base size, strides and offsets are in pixels."""
    base_width, base_height = base_size
    numbers = [*strides, *base_size, *(number for shape in shapes for number in shape)]
    if not shapes or not all(0 < number < math.inf for number in numbers):
        raise _invalid_anchors()
    sizes = [(base_width * scale * math.sqrt(ratio), base_height * scale / math.sqrt(ratio)) for scale, ratio in shapes]
    return AnchorLevel(strides[0], sizes, offsets[0] / strides[0], strides[1], offsets[1] / strides[1])


def _invalid_anchors() -> Unknown:
    return Unknown("the anchor generator has a value that is missing or out of range", step="correct it")
