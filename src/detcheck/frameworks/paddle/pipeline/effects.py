"""How operators change the size, the layout and the boxes of a sample. `operators.py` says which does what."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from detcheck.core.errors import Unknown
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.boxes import PIXEL_CORNERS
from detcheck.frameworks.paddle.pipeline.samples import Layout, Sample, Size, Sizes, as_size
from detcheck.utils.records import replace

Effect = Callable[[PaddleComponent, Sample], Sample]  # called with the step and the sample before it


def target_sizes(step: PaddleComponent) -> list[Size]:
    """Return the sizes between which a RandomResize or a BatchRandomResize chooses."""
    target = step.setting("target_size")
    if not step.value("random_size"):
        return [as_size(target)]
    return [as_size(replace(target, value=choice)) for choice in target.of_type(list[Any]).value]


def uses_size_range(step: PaddleComponent) -> bool:
    """Return whether a RandomResize takes any size between two limits."""
    return step.takes("random_range") and bool(step.value("random_range"))


def only_scales(step: PaddleComponent) -> bool:
    """Return whether a NormalizeImage ignores its mean and std. It then works with both layouts."""
    return step.takes("norm_type") and step.value("norm_type") == "none"


def resize(step: PaddleComponent, sample: Sample) -> Sample:
    return _resized(step, sample, [as_size(step.setting("target_size"))], is_per_batch=True)


def random_resize(step: PaddleComponent, sample: Sample, *, is_per_batch: bool = False) -> Sample:
    if uses_size_range(step):
        return any_size(step, sample)
    return _resized(step, sample, target_sizes(step), is_per_batch=is_per_batch)


def _resized(step: PaddleComponent, sample: Sample, choices: Iterable[Size], *, is_per_batch: bool) -> Sample:
    targets = frozenset(choices)
    before = sample.sizes
    has_one_target = is_per_batch or len(targets) == 1  # in each batch
    if not step.value("keep_ratio"):
        return replace(sample, sizes=Sizes(targets, has_one_target, set_by=step))
    if before.options is None:
        are_equal = before.are_equal if has_one_target else False
        return replace(sample, sizes=Sizes(None, are_equal, before.are_arbitrary, set_by=step))
    by_target = [{_fitted(size, target) for size in before.options} for target in targets]
    options = frozenset().union(*by_target)
    have_one_shape = bool(before.are_equal) or all(len(sizes) == 1 for sizes in by_target)
    are_equal = (has_one_target and have_one_shape) or len(options) == 1
    return replace(sample, sizes=Sizes(options, are_equal, set_by=step))


def _fitted(size: Size, target: Size) -> Size:
    """Return the size of an image after a resize with `keep_ratio`."""
    scale = min(min(target) / min(size), max(target) / max(size))
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _with_size(step: PaddleComponent, sample: Sample, size: Size) -> Sample:
    return replace(sample, sizes=Sizes(frozenset({size}), are_equal=True, set_by=step))


def any_size(step: PaddleComponent, sample: Sample) -> Sample:
    return replace(sample, sizes=Sizes(None, are_equal=False, are_arbitrary=True, set_by=step))


def any_size_unless(key: str, *, value: float) -> Effect:
    """Return the effect of an operator that makes any size, except if this argument has this value."""
    return lambda step, sample: sample if step.value(key) == value else any_size(step, sample)


def fixed_size(key: str, *, is_width_first: bool = False) -> Effect:
    """Return the effect of an operator that gives every image the size in this argument."""

    def effect(step: PaddleComponent, sample: Sample) -> Sample:
        first, second = as_size(step.setting(key))
        return _with_size(step, sample, (second, first) if is_width_first else (first, second))

    return effect


def letter_box(step: PaddleComponent, sample: Sample) -> Sample:
    """It also converts the boxes of a tracking dataset."""
    return _with_size(step, replace(sample, boxes=PIXEL_CORNERS), as_size(step.setting("target_size")))


def warp(step: PaddleComponent, sample: Sample) -> Sample:
    if step.value("keep_res"):
        multiple = abs(step.value("pad", int)) + 1
        sample = replace(sample, sizes=Sizes(None, are_equal=None, multiple=multiple, set_by=step))
    else:
        height = as_size(step.setting("input_h"))[0]
        width = as_size(step.setting("input_w"))[0]
        sample = _with_size(step, replace(sample, fields=sample.fields | {"center", "scale"}), (height, width))
    return sample


def mosaic(step: PaddleComponent, sample: Sample) -> Sample:
    size = as_size(step.setting("input_dim"))[::-1]
    before = sample.sizes
    if step.value("prob", float) >= 1:
        return _with_size(step, sample, size)
    if before.options is None:
        are_equal = False if before.are_equal is False else None
        return replace(sample, sizes=Sizes(None, are_equal, before.are_arbitrary, set_by=step))
    options = before.options | {size}
    return replace(sample, sizes=Sizes(options, are_equal=len(options) == 1, set_by=step))


def pad_batch(step: PaddleComponent, sample: Sample) -> Sample:
    stride = max(step.value("pad_to_stride", int), 1)
    before = sample.sizes
    options = before.options
    if options and not (before.are_equal or sample.is_alone):
        # It is not known which images share a batch. Only the largest height and width are sure to occur.
        heights, widths = zip(*options, strict=True)
        options = frozenset({(max(heights), max(widths))})
    if options:
        options = frozenset((_round_up(height, stride), _round_up(width, stride)) for height, width in options)
    sizes = Sizes(
        options,
        are_equal=True,
        are_arbitrary=before.are_arbitrary and stride == 1,
        multiple=max(stride, before.multiple),
        set_by=step if stride > 1 else before.set_by,
    )
    if step.takes("return_pad_mask") and step.value("return_pad_mask"):
        return replace(sample, sizes=sizes, fields=sample.fields | {"pad_mask"})
    return replace(sample, sizes=sizes)


def _round_up(side: int, stride: int) -> int:
    return side + -side % stride


def normalize(step: PaddleComponent, sample: Sample) -> Sample:
    """With an invalid mean or std, the sample gets no further. `pixels.py` follows the values."""
    if not only_scales(step):
        step.value("mean", tuple[float, float, float])
        if 0 in step.value("std", tuple[float, float, float]):
            raise Unknown("NormalizeImage.std contains a 0", step="set each value above 0")
    return sample


def permute(step: PaddleComponent, sample: Sample) -> Sample:
    return replace(sample, layout=Layout.CHW)


def convert_boxes(**box_format: bool) -> Effect:
    """Return the effect of an operator that sets these fields of the `BoxFormat`."""
    return lambda _, sample: replace(sample, boxes=sample.boxes._replace(**box_format))


def field_only_if(field: str, key: str, *, is_on: bool) -> Effect:
    """Return the effect of an operator after which a sample has this field only if an argument is on, or off."""

    def effect(step: PaddleComponent, sample: Sample) -> Sample:
        if bool(step.value(key)) == is_on:
            return sample
        return replace(sample, fields=sample.fields - {field})

    return effect
