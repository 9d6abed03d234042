"""How the augmentations and the image resizer move and scale the boxes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from detcheck.core.errors import Unknown
from detcheck.core.plan.geometry import (
    CoveringCrop,
    Crop,
    CropOption,
    Flip,
    Pad,
    RandomPad,
    Rotate,
    SquareWindow,
    Step,
    scale_jitter,
)
from detcheck.core.plan.loading import Resize
from detcheck.frameworks.tfod.config.blocks import Block
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

# These change only pixels or labels, or move a box by a small part of its size.
_KEEPS_BOXES = regex(
    r"normalize_image|subtract_channel_mean|adjust_gamma|(random_)?rgb_to_gray|convert_class_logits_to_softmax"
    r"|remap_labels|drop_label_probabilistically|random_adjust_\w+"
    r"|random_(pixel_value_scale|distort_color|black_patches|jpeg_quality|patch_gaussian|jitter_boxes)"
)
_UNDONE_BY_THE_RESIZER = ("random_image_scale", "random_downscale_to_target_pixels")
_SSD_CROPS = [CropOption((0.5, 2), (0.1, 1), part, part, 0.15) for part in (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)]
_TURN_STEPS = 20  # the probability of a turn is rounded to a multiple of one over this
_SCALE_RANGE = (0.001, 100)
_MAX_SCALES = 1000
_MAX_SIDE = 100_000


def resize_of(resizer: Block) -> Resize | None:
    """Return what an image resizer does to the scale of an image. It is None if that stays as it is."""
    if resizer.label == "fixed_shape_resizer":
        height = resizer.setting("height")
        width = resizer.setting("width")
        return Resize(height, [(height.value, width.value)], keeps_ratio=False, companions=[width])
    if resizer.label == "keep_aspect_ratio_resizer":
        short_side = resizer.setting("min_dimension")
        long_side = resizer.setting("max_dimension")
        return Resize(short_side, [(short_side.value, long_side.value)], keeps_ratio=True, companions=[long_side])
    if resizer.label in ("identity_resizer", "pad_to_multiple_resizer"):
        return None
    raise Unknown(f"detcheck does not know the sizes of the images after {resizer.label}")


def steps_of(augmentations: Sequence[Block], resizer: Block) -> list[Step]:
    resize = resize_of(resizer)
    steps: list[Step] = []
    for augmentation in augmentations:
        if not (resize and augmentation.label in _UNDONE_BY_THE_RESIZER):
            steps += _augmentation_steps(augmentation)
    if resize:
        # An augmentation with an output size would shrink a larger input again.
        sized = [step.setting for step in steps if isinstance(step, Resize)]
        steps.append(replace(resize, companions=[*resize.companions, *sized]))
    if resizer.label == "keep_aspect_ratio_resizer" and resizer.value("pad_to_max_dimension"):
        steps.append(Pad((resizer.value("max_dimension"), resizer.value("max_dimension"))))
    elif resizer.label == "pad_to_multiple_resizer":
        steps.append(Pad(multiple=max(resizer.value("multiple"), 1)))
    return steps


def _augmentation_steps(block: Block) -> Iterator[Step]:
    match block.label:
        case "random_horizontal_flip":
            yield Flip(_probability(block))
        case "random_vertical_flip":
            yield Flip(_probability(block), is_vertical=True)
        case "random_rotation90":
            turns = round(_probability(block) * _TURN_STEPS)
            yield Rotate([90] * turns + [0] * (_TURN_STEPS - turns), expands=True)
        case "random_crop_image":
            yield CoveringCrop([_crop_option(block)])
        case "ssd_random_crop":
            yield CoveringCrop([_crop_option(operation) for operation in block.children("operations")] or _SSD_CROPS)
        case "random_square_crop_by_scale":
            yield _square_window(block)
        case "random_scale_crop_and_pad_to_square":
            side = _in_range(block, "output_size", 1, _MAX_SIDE)
            scales = _in_range(block, "scale_min", *_SCALE_RANGE), _in_range(block, "scale_max", *_SCALE_RANGE)
            yield scale_jitter(block.setting("output_size"), (side, side), scales)
            yield Crop((side, side), (side, side))
            yield Pad((side, side))
        case "random_absolute_pad_image":
            yield RandomPad(max_margins=_size(block, "max_height_padding", "max_width_padding"))
        case "random_pad_image":
            min_size = _size(block, "min_image_height", "min_image_width")
            max_size = _size(block, "max_image_height", "max_image_width")
            yield RandomPad(min_size, max_size, max_factor=1 if block.is_set("max_image_height") else 2)
        case label if not _KEEPS_BOXES.fullmatch(label):
            raise Unknown(f"detcheck does not know the sizes of the boxes after {label}")


def _crop_option(block: Block) -> CropOption:
    return CropOption(
        aspect_ratios=(
            _in_range(block, "min_aspect_ratio", 1e-3, 1e3),
            _in_range(block, "max_aspect_ratio", 1e-3, 1e3),
        ),
        areas=(_in_range(block, "min_area", 0, 1), _in_range(block, "max_area", 0, 1)),
        min_covered=block.value("min_object_covered"),
        min_visible=block.value("overlap_thresh"),
        skip_chance=block.value("random_coef"),
    )


def _square_window(block: Block) -> SquareWindow:
    lowest = _in_range(block, "scale_min", *_SCALE_RANGE)
    highest = _in_range(block, "scale_max", *_SCALE_RANGE)
    count = int(_in_range(block, "num_scales", 1, _MAX_SCALES))
    scales = [lowest + (highest - lowest) * index / max(count - 1, 1) for index in range(count)]
    return SquareWindow(scales, _in_range(block, "max_border", 1, _MAX_SIDE))


def _probability(block: Block) -> float:
    if "probability" not in block.fields:  # older releases have no such field
        return 0.5
    return min(_in_range(block, "probability", 0, float("inf")), 1)


def _size(block: Block, height: str, width: str) -> tuple[float, float]:
    return _in_range(block, height, 0, _MAX_SIDE), _in_range(block, width, 0, _MAX_SIDE)


def _in_range(block: Block, name: str, lowest: float, highest: float) -> float:
    setting = block.setting(name)
    if not lowest <= setting.value <= highest:
        raise Unknown(f"{setting} in {block.label}, which is out of range", step=f"correct {name}")
    return float(setting.value)
