"""The anchor boxes of a model, computed in the way that PaddleDetection's anchor generators compute them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from detcheck.core.component import Component
from detcheck.core.errors import Unknown
from detcheck.core.plan.model import AnchorLevel, Anchors
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.common.anchors import anchor_shapes
from detcheck.frameworks.paddle.modeling.heads import known_heads
from detcheck.frameworks.paddle.modeling.levels import MOBILENET_STRIDES
from detcheck.frameworks.paddle.pipeline.readers import read_reader
from detcheck.frameworks.paddle.pipeline.samples import as_size
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

MAX_SCALES = 100

Positive = Annotated[float, Meta(gt=0, le=1e6)]
_Numbers = Annotated[list[Positive], Meta(min_length=1, max_length=MAX_SCALES)]
_Shape = tuple[float, float]  # width, height


def read_anchors(cfg: RunConfig) -> Anchors | None:
    """Return the anchors of the first stage of the model, or None if it has no anchors."""
    head = known_heads(cfg)[0].module
    first_stage = cfg.model.children.get("rpn_head", head)
    if first_stage.kind == "YOLOv3Head":
        return yolo_anchors(first_stage, first_stage.setting("loss.downsample", list[Positive]))
    if first_stage.kind == "S2ANetHead":
        raise Unknown("detcheck does not know the anchors of S2ANetHead")
    if first_stage.spec is not None and not first_stage.takes("anchor_generator"):
        return None
    return generated_anchors(cfg, first_stage.child("anchor_generator"))


def generated_anchors(cfg: RunConfig, generator: Component) -> Anchors:
    match generator.kind:
        case "AnchorGenerator":
            anchors = _rpn_anchors(generator)
        case "RetinaAnchorGenerator":
            anchors = _retina_anchors(generator)
        case "AnchorGeneratorSSD":
            anchors = _ssd_anchors(cfg, generator)
        case _:
            raise Unknown(f"detcheck does not know the anchor generator {generator.kind}")
    offset = generator.value("offset", Annotated[float, Meta(ge=0, le=1)])
    return replace(anchors, levels=[replace(level, offset=offset) for level in anchors.levels])


def yolo_anchors(owner: Component, strides: Setting[list[float]]) -> Anchors:
    """Return the anchors of the head, or of the operator that makes its targets."""
    anchors = owner.setting("anchors", Annotated[list[tuple[Positive, Positive]], Meta(max_length=MAX_SCALES)])
    masks = owner.setting("anchor_masks", list[Annotated[list[int], Meta(min_length=1)]])
    if len(strides.value) < len(masks.value):
        raise Unknown(f"{strides}, but {masks}", step="give one stride for each level")
    levels = []
    for stride, mask in zip(strides.value, masks.value, strict=False):
        if not all(0 <= index < len(anchors.value) for index in mask):
            raise Unknown(f"{masks}, which has an index that is out of range", step=f"correct {masks.name}")
        levels.append(AnchorLevel(stride, [anchors.value[index] for index in mask]))
    return Anchors(anchors, sorted(levels, key=lambda level: level.stride))


def _rpn_anchors(generator: Component) -> Anchors:
    levels = _levels_with_sizes(generator, for_each_level(generator, "anchor_sizes"))
    return Anchors(generator.setting("anchor_sizes"), levels)


def _retina_anchors(generator: Component) -> Anchors:
    base = generator.setting("octave_base_scale", Positive)
    count = generator.value("scales_per_octave", Annotated[int, Meta(gt=0, le=MAX_SCALES)])
    sizes = []
    for stride in generator.value("strides", list[Positive]):
        sizes.append([stride * base.value * 2 ** (scale / count) for scale in range(count)])
    return Anchors(base, _levels_with_sizes(generator, sizes))


def _levels_with_sizes(generator: Component, sizes_by_level: Sequence[Sequence[float]]) -> list[AnchorLevel]:
    """Combine each size with each aspect ratio, which is the height divided by the width."""
    strides = generator.value("strides", list[Positive])
    ratios_by_level = for_each_level(generator, "aspect_ratios")
    levels = []
    for stride, sizes, ratios in zip(strides, sizes_by_level, ratios_by_level, strict=False):
        levels.append(AnchorLevel(stride, anchor_shapes(sizes, ratios)))
    return levels


def for_each_level(generator: Component, key: str) -> list[list[float]]:
    """Read an argument that has a list for each level, or a single list that applies to all levels."""
    values = generator.value(key, list[Any])
    if values and isinstance(values[0], list):
        lists: list[list[float]] = generator.value(key, list[_Numbers])
    else:
        lists = [generator.value(key, _Numbers)]
    if len(lists) == 1:
        return lists * len(generator.value("strides", list))
    return lists


def _ssd_anchors(cfg: RunConfig, generator: Component) -> Anchors:
    ratios_by_level = generator.value("aspect_ratios", list[list[Positive]])
    setting, min_sizes, max_sizes = ssd_sizes(generator)
    steps = _ssd_steps(cfg, generator)
    levels = []
    for step, small, large, ratios in zip(steps, min_sizes, max_sizes, ratios_by_level, strict=False):
        levels.append(AnchorLevel(step, _ssd_shapes(small, large, ratios, flip=bool(generator.value("flip")))))
    return Anchors(setting, levels)


def _ssd_steps(cfg: RunConfig, generator: Component) -> list[float]:
    """A step of 0 stands for the side of the input, divided by that of the feature map."""
    steps = generator.setting("steps", list[float])
    if all(step > 0 for step in steps.value):
        return steps.value  # type: ignore[no-any-return]
    backbone = cfg.model.child("backbone")
    resizes = read_reader(cfg.builder, "TrainReader", Role.TRAIN).steps_of_kind("Resize")
    if backbone.kind == "MobileNet" and resizes and not resizes[-1].value("keep_ratio") and not any(steps.value):
        height, width = as_size(resizes[-1].setting("target_size"))
        blocks = sorted(backbone.value("feature_maps", list[int]))
        if height == width and all(block in MOBILENET_STRIDES for block in blocks):
            return [width / math.ceil(width / MOBILENET_STRIDES[block]) for block in blocks]
    raise Unknown(f"{steps}, so the strides depend on the feature maps", step=f"write the strides in {steps.name}")


def ssd_sizes(generator: Component) -> tuple[Setting[object], list[list[float]], list[list[float]]]:
    """Return the setting that decides the sizes, and the minimum sizes and the maximum sizes of each level."""
    setting = generator.setting("min_sizes", list[Positive | _Numbers])
    min_sizes = setting.value
    max_sizes = generator.value("max_sizes", list[Positive | list[Positive]])
    if not min_sizes and not max_sizes:
        setting = generator.setting("min_ratio", int)
        min_sizes, max_sizes = _ssd_sizes_from_ratios(generator, len(generator.value("aspect_ratios", list)))
    count = min(len(min_sizes), len(max_sizes))
    return setting, list(map(_as_list, min_sizes[:count])), list(map(_as_list, max_sizes[:count]))


def _ssd_sizes_from_ratios(generator: Component, level_count: int) -> tuple[list[float], list[float]]:
    """Return the minimum and maximum size for each level. The ratios are percentages of `base_size`."""
    base_size = generator.value("base_size", Positive)
    lowest = generator.value("min_ratio", int)
    highest = generator.value("max_ratio", int)
    if level_count < 3 or lowest < 1 or not level_count - 2 <= highest - lowest <= 1_000:
        raise Unknown(f"min_ratio and max_ratio of {generator.label} give no sizes", step="set min_sizes and max_sizes")
    step = (highest - lowest) // (level_count - 2)
    min_sizes = [base_size * 0.1]
    max_sizes = [base_size * 0.2]
    for percent in range(lowest, highest + 1, step):
        min_sizes.append(base_size * percent / 100)
        max_sizes.append(base_size * (percent + step) / 100)
    return min_sizes, max_sizes


def _ssd_shapes(min_sizes: list[float], max_sizes: list[float], ratios: list[float], *, flip: bool) -> list[_Shape]:
    """Return the boxes of Paddle's `prior_box`, where an aspect ratio is the width divided by the height."""
    all_ratios = [1.0]
    for ratio in ratios:
        if not any(math.isclose(ratio, seen, abs_tol=1e-6) for seen in all_ratios):
            all_ratios += [ratio, 1 / ratio] if flip else [ratio]
    shapes = [(size * math.sqrt(ratio), size / math.sqrt(ratio)) for size in min_sizes for ratio in all_ratios]
    for small, large in zip(min_sizes, max_sizes, strict=False):
        side = math.sqrt(small * large)
        shapes.append((side, side))
    return shapes


def _as_list(sizes: float | list[float]) -> list[float]:
    return sizes if isinstance(sizes, list) else [sizes]
