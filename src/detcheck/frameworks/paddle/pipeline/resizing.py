"""The sizes to which a reader resizes its images. Padding is not counted, because it does not scale the objects."""

from __future__ import annotations

import math
from collections.abc import Sequence

from detcheck.core.errors import Unknown
from detcheck.core.plan.loading import Resize
from detcheck.core.plan.splits import Role
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.pipeline import effects
from detcheck.frameworks.paddle.pipeline.operators import require_known
from detcheck.frameworks.paddle.pipeline.readers import Reader, branches_of
from detcheck.frameworks.paddle.pipeline.samples import Size, as_size
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

# After these operators, the size or the scale of an image is random, or depends on its objects.
_UNPREDICTABLE = {
    *("RandomExpand", "RandomCrop", "RandomResizeCrop", "RandomSizeCrop", "CropWithDataAchorSampling"),
    *("SniperDecodeCrop", "Mixup", "Cutmix", "Mosaic", "FlipWarpAffine", "RRotate", "RandomRRotate"),
    *("TopDownAffine", "TopDownEvalAffine", "MOTRandomAffine"),
}


def read_resize(cfg: RunConfig, reader: Reader) -> Resize | None:
    """Return the last resize before the model, or None if the images keep their size."""
    reader.require_readable_steps()
    resize = _last_resize(reader.steps)
    if reader.role is Role.TRAIN and cfg.model.kind == "YOLOX":
        return yolox_resize(cfg.model, resize)
    return resize


def _last_resize(steps: Sequence[PaddleComponent]) -> Resize | None:
    for step in reversed(steps):
        if step.observed:
            continue
        require_known(step)
        if resize := resize_of(step):
            return resize
    return None


def resize_of(step: PaddleComponent) -> Resize | None:
    """Return the resize that an operator does, if any. Raises `Unknown` if it scales the objects in another way."""
    match step.kind:
        case "Resize" | "RResize":
            return _to_targets(step, [as_size(step.setting("target_size"))])
        case "RandomResize" if effects.uses_size_range(step):
            return _to_targets(step, _size_range(step))
        case "RandomResize" | "BatchRandomResize":
            return _to_targets(step, effects.target_sizes(step))
        case "RandomShortSideResize":
            short_sides = step.setting("short_side_sizes", list[int])
            long_side = step.value("max_size", int | None) or math.inf
            return Resize(short_sides, [(side, long_side) for side in short_sides.value], keeps_ratio=True)
        case "PadResize" | "LetterBoxResize":
            target = step.setting("target_size")
            return Resize(target, [as_size(target)], keeps_ratio=True, limits_height_and_width=True)
        case "WarpAffine" if not step.value("keep_res"):
            return warp_resize(step)
        case "RandomSelect":
            return _either_branch(step)
        case kind if kind in _UNPREDICTABLE:
            raise Unknown(f"the size of the objects is not known after {kind}")
    return None


def warp_resize(step: PaddleComponent) -> Resize:
    """Return the resize of a WarpAffine or a FlipWarpAffine, which scales the long side of an image to `input_w`."""
    width = step.setting("input_w")
    return Resize(width, [as_size(width)], keeps_ratio=True, companions=[step.setting("input_h")])


def _to_targets(step: PaddleComponent, targets: Sequence[Size]) -> Resize:
    keeps_ratio = bool(step.value("keep_ratio"))
    if keeps_ratio:
        targets = [(min(target), max(target)) for target in targets]
    return Resize(step.setting("target_size"), targets, keeps_ratio)


def _size_range(step: PaddleComponent) -> list[Size]:
    target = step.setting("target_size", tuple[list[int], list[int]])
    lowest, highest = (as_size(replace(target, value=limit)) for limit in target.value)
    long_side = max(lowest[1], highest[1] + 1)
    return [(short_side, long_side) for short_side in range(lowest[0], highest[0] + 1)]


def _either_branch(step: PaddleComponent) -> Resize | None:
    first, second = (_last_resize(branch) for branch in branches_of(step))
    if first is None and second is None:
        return None
    if first is None or second is None or first.keeps_ratio != second.keeps_ratio:
        raise Unknown(f"the branches of {step.class_name} resize the images in different ways")
    return replace(first, sizes=list(dict.fromkeys([*first.sizes, *second.sizes])))


def yolox_resize(model: PaddleComponent, in_reader: Resize | None) -> Resize:
    """In training, YOLOX resizes each batch again, from `input_size` to a random multiple of `size_stride`."""
    input_size = model.setting("input_size")
    height, width = as_size(input_size)
    if in_reader is None or list(in_reader.sizes) != [(height, width)]:
        raise Unknown(f"{input_size}, and YOLOX resizes its batches in a way that detcheck does not know")
    size_range = model.setting("size_range")
    lowest, highest = as_size(size_range)
    stride = model.value("size_stride", int)
    sizes = [(stride * factor, stride * int(factor * width / height)) for factor in range(lowest, highest + 1)]
    return replace(in_reader, setting=size_range, sizes=sizes, companions=[input_size])
