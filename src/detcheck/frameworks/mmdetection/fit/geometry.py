"""What the transforms of a pipeline do to the boxes. A size in a config is a width and a height."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from detcheck.core.plan.geometry import (
    Crop,
    CropAroundBoxes,
    Expand,
    Flip,
    Mixup,
    Mosaic,
    Pad,
    RandomSelect,
    Step,
    scale_jitter,
    spread_evenly,
)
from detcheck.core.plan.loading import Resize
from detcheck.core.setting import Setting
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.fit.values import Pair, Positive, Positives, not_simulated
from detcheck.utils.records import replace

_KEEP_THE_BOXES = (
    *("LoadImageFromFile", "LoadAnnotations", "LoadProposals", "FilterAnnotations", "PackDetInputs", "Normalize"),
    *("PhotoMetricDistortion", "YOLOXHSVRandomAug", "CutOut", "RandomGrayscale", "SegRescale", "BatchFixedSizePad"),
)
_MOSAICS = ("Mosaic", "CachedMosaic")
_RESIZES = ("Resize", "FixScaleResize", "RandomResize", "RandomChoiceResize")


def steps_of(transforms: Sequence[Part]) -> list[Step]:
    """Return the steps of a pipeline. Raises `Unknown` if one of them is not simulated."""
    steps: list[Step] = []
    for previous, part in zip([None, *transforms], transforms, strict=False):
        if part.spec is None:
            raise not_simulated(part)
        if part.kind == "RandomAffine" and previous and previous.kind in _MOSAICS and previous.get("prob") == 1:
            steps[-2:] = [_warped_mosaic(previous, part)]
        elif part.kind == "MixUp":  # its second image comes straight from the dataset
            steps = [Mixup(steps, _overlay(part))]
        elif part.kind not in _KEEP_THE_BOXES:
            steps += _steps(part)
    return steps


def _steps(part: Part) -> Sequence[Step]:
    match part.kind:
        case kind if kind in _RESIZES:
            return [] if part.get("scale_factor") in (1, [1, 1]) and not part.is_set("scale") else [_resize(part)]
        case "RandomFlip":
            return list(flips_of(part))
        case "Pad":
            size = _size(part, "size") if part.is_set("size") else (0, 0)
            return [Pad(size, max(part.value("size_divisor", int | None) or 1, 1))]
        case "RandomCrop":
            return [_crop(part)]
        case "Expand":
            return _sometimes(part, [Expand(part.value("ratio_range", Pair)[1])])
        case "MinIoURandomCrop":
            ious = [*part.value("min_ious", list[float]), 0]
            scales = (min(part.value("min_crop_size", Positive), 1), 1)
            return [
                CropAroundBoxes(ious, may_skip=True, attempts=50, scales=scales, aspect_ratios=None, overlaps_all=True)
            ]
        case "Mosaic" | "CachedMosaic":  # the whole canvas is kept, which has twice the size
            height, width = _size(part, "img_scale")
            halved = Mosaic((height, width), degrees=(0, 0), scales=(0.5, 0.5), shears=(0, 0), shifts=(0, 0))
            canvas = Resize(_written(part, "img_scale"), [(2 * height, 2 * width)], keeps_ratio=False)
            return _sometimes(part, [halved, canvas])
        case "CachedMixUp":
            return _sometimes(part, [Mixup((), _overlay(part))])
        case "RandomChoice":
            return _choice(part)
        case "BatchSyncRandomResize":
            sizes = [(height, math.inf) for height in spread_evenly(*part.value("random_size_range", Pair))]
            return [Resize(_written(part, "random_size_range"), sizes, keeps_ratio=True, limits_height_and_width=True)]
    raise not_simulated(part)


def _size(part: Part, key: str) -> tuple[float, float]:
    width, height = part.value(key, Pair)
    return height, width


def _written(part: Part, key: str) -> Setting[Any]:
    """Return a size, or a list of them, with the tuples that an advice has to show: a list as a size crashes."""
    setting = part.setting(key)
    if not isinstance(setting.value, list):
        return setting
    if all(isinstance(item, list) for item in setting.value):
        return replace(setting, value=[tuple(item) for item in setting.value])
    return replace(setting, value=tuple(setting.value))


def _sometimes(part: Part, steps: Sequence[Step]) -> Sequence[Step]:
    probability = part.value("prob", float)
    return steps if probability >= 1 else [RandomSelect(probability, steps)]


def _resize(part: Part) -> Resize:
    key = "scales" if part.kind == "RandomChoiceResize" else "scale"
    if not part.is_set(key) or part.get("resize_type", "Resize") not in _RESIZES:
        raise not_simulated(part)
    if isinstance(part.value(key), int):
        sizes = [(part.value(key, Positive),) * 2]
    elif key == "scales":
        sizes = part.value(key, list[Pair])
    elif part.kind == "RandomResize" and all(isinstance(item, list) for item in part.value(key, list)):
        (width, height), (other_width, other_height) = part.value(key, tuple[Pair, Pair])
        shares = spread_evenly(0, 1)
        sizes = [(width + (other_width - width) * share, height + (other_height - height) * share) for share in shares]
    else:
        width, height = part.value(key, Pair)
        ratios = spread_evenly(*part.value("ratio_range", Pair)) if part.kind == "RandomResize" else [1]
        sizes = [(width * ratio, height * ratio) for ratio in ratios]
    if part.get("keep_ratio"):
        return Resize(_written(part, key), [(min(size), max(size)) for size in sizes], keeps_ratio=True)
    return Resize(_written(part, key), [(height, width) for width, height in sizes], keeps_ratio=False)


def flips_of(part: Part) -> Iterator[Flip]:
    """Yield a horizontal and a vertical flip, as far as a `RandomFlip` has them. A diagonal one is both."""
    direction = part.value("direction", str | list[str])
    directions = [direction] if isinstance(direction, str) else direction
    chance = part.value("prob", float | list[float])
    chances = chance if isinstance(chance, list) else [chance / len(directions) for _ in directions]
    for axis in ("horizontal", "vertical"):
        if total := sum(one for name, one in zip(directions, chances, strict=False) if name in (axis, "diagonal")):
            yield Flip(total, is_vertical=axis == "vertical")


def _crop(part: Part) -> Crop:
    first, second = part.value("crop_size", Pair)
    kind = part.value("crop_type", str)
    if kind == "absolute_range":
        return Crop((first, second), (first, second))
    if kind == "relative_range":  # only this one has the height first
        return Crop((first, 1), (second, 1), is_relative=True)
    return Crop((second, second), (first, first), is_relative=kind == "relative")


def _warped_mosaic(mosaic: Part, warp: Part) -> Mosaic:
    height, width = _size(mosaic, "img_scale")
    if warp.get("border") != [-width // 2, -height // 2]:
        raise not_simulated(warp)
    keys = ("max_rotate_degree", "max_shear_degree", "max_translate_ratio")
    degrees, shears, shifts = ((-warp.value(key, float), warp.value(key, float)) for key in keys)
    return Mosaic((height, width), degrees, warp.value("scaling_ratio_range", Pair), shears, shifts)


def _overlay(mixup: Part) -> list[Step]:
    """Return the steps of the second image."""
    height, width = size = _size(mixup, "img_scale")
    setting = _written(mixup, "img_scale")
    zoom = scale_jitter(setting, size, mixup.value("ratio_range", Pair))
    return [scale_jitter(setting, size, (1, 1)), Pad(size), zoom, Flip(), Crop((height, height), (width, width))]


def _choice(part: Part) -> Sequence[Step]:
    count = len(part.value("transforms", list))
    chances = part.value("prob", Positives) if part.is_set("prob") else [1] * count
    branches: dict[str, list[Part]] = {}
    for inner in part.parts("transforms"):
        index = inner.label.removeprefix(f"{part.name_of('transforms')}.").partition(".")[0]
        branches.setdefault(index, []).append(inner)
    if not 0 < count == len(chances) <= 2:
        raise not_simulated(part)
    return [RandomSelect(chances[0] / sum(chances), *(steps_of(branches.get(index, [])) for index in ("0", "1")))]
