"""What the operators of a reader do to the pixels: their order, their scale, and flips."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from detcheck.core.errors import Unknown
from detcheck.core.plan.pixels import (
    DepthReduction,
    KeypointSwaps,
    ModelInput,
    Normalization,
    Pixels,
    RandomFlip,
    number_list,
)
from detcheck.core.plan.splits import Role, Split
from detcheck.core.plan.weights import Weights
from detcheck.frameworks.common.pretrained import listed_normalizations, name_parts
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.knowledge.registry import table
from detcheck.frameworks.paddle.pipeline.effects import only_scales
from detcheck.frameworks.paddle.pipeline.operators import OPERATORS, require_known
from detcheck.frameworks.paddle.pipeline.readers import SAMPLE, Reader
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

_REVERSE_CHANNELS = ("RGBReverse", "WarpAffine", "FlipWarpAffine")
_NORMALIZE = ("NormalizeImage", "NormalizePermute")
_Triple = tuple[float, float, float]


class ReaderPixels(Pixels):
    """The pixels of a 2.x run. Its decoders all call OpenCV, and give RGB."""

    def __init__(self, cfg: RunConfig, readers: Mapping[Role, Reader]) -> None:
        self._cfg = cfg
        self._readers = readers

    @cached_property
    def inputs(self) -> Sequence[ModelInput]:
        inputs = []
        for role, reader in self._readers.items():
            with suppress(Unknown):  # the check of the reader reports the reason
                if reader.steps:
                    inputs.append(_model_input(reader, opened=role in self._cfg.roles))
        return inputs

    def trained_with(self, weights: Weights, content: Callable[[], object]) -> Sequence[Normalization]:
        return listed_normalizations(table("normalizations")["rows"], name_parts(weights.setting.value)[-1])

    def depth_reduction(self, split: Split) -> DepthReduction | None:
        _known_steps(self._readers[split.role])  # another operator may decode the files in its own way
        return DepthReduction.HIGH_BYTE

    def flips(self, split: Split) -> Sequence[RandomFlip]:
        steps = _known_steps(self._readers[Role.TRAIN])
        return [flip for step in steps if (flip := _flip(step))]


def _known_steps(reader: Reader) -> list[PaddleComponent]:
    """Return its steps, with those in branches. Raises `Unknown` if one of them may do anything to the pixels."""
    reader.require_readable_steps()
    steps = [inner for step in reader.steps for inner in step.walk()]
    for step in steps:
        if step.kind in OPERATORS or step.kind not in table("classes")["classes"] or step.spec is None:
            require_known(step)
    return steps


def _model_input(reader: Reader, *, opened: bool) -> ModelInput:
    normalization = Normalization()
    order_place = scale_place = reader.place_of(SAMPLE)
    for step in _known_steps(reader):
        if step.route and step.kind in (*_REVERSE_CHANNELS, *_NORMALIZE):
            raise Unknown(f"{step.class_name} is applied to only some of the images")
        if step.kind in _REVERSE_CHANNELS:
            normalization = normalization.with_order(normalization.order[::-1])
            order_place = step.place
        if step.kind in (*_NORMALIZE, "FlipWarpAffine"):
            normalization = _after(step, normalization)
            scale_place = step.place
    if not all(map(math.isfinite, (*normalization.mean, *normalization.std))) or 0 in normalization.std:
        raise Unknown(f"the mean or the std of {reader.name} is not valid")
    advise = partial(_advise, reader, normalization)
    return ModelInput(reader.name, reader.role, opened, normalization, order_place, scale_place, advise)


def _after(step: PaddleComponent, before: Normalization) -> Normalization:
    """Return the one normalization that does the same as an earlier one and this step."""
    divisors = [std * (255 if step.value("is_scale") else 1) for std in before.std]
    if step.kind not in _NORMALIZE or only_scales(step):
        return replace(before, std=divisors)
    means = step.value("mean", _Triple)
    stds = step.value("std", _Triple)
    return replace(
        before,
        mean=[before.mean[channel] + means[channel] * divisors[channel] for channel in range(3)],
        std=[stds[channel] * divisors[channel] for channel in range(3)],
    )


def _advise(reader: Reader, actual: Normalization, wanted: Normalization) -> str:
    edits = []
    if actual.order != wanted.order:
        has_reversal = bool(reader.steps_of_kind("RGBReverse"))
        edits.append("remove RGBReverse" if has_reversal else "add RGBReverse: {} before the normalization")
    if number_list([*actual.mean, *actual.std]) != number_list([*wanted.mean, *wanted.std]):
        is_scaled = any(step.value("is_scale") for step in reader.steps_of_kind("FlipWarpAffine"))
        divisor = 255 if is_scaled or max(wanted.std) > 1 else 1
        mean = number_list(value / divisor for value in wanted.mean)
        std = number_list(value / divisor for value in wanted.std)
        is_scale = "true" if divisor == 255 and not is_scaled else "false"
        kind = "NormalizePermute" if reader.steps_of_kind("NormalizePermute") else "NormalizeImage"
        edits.append(f"normalize only with {kind}: {{mean: {mean}, std: {std}, is_scale: {is_scale}}}")
    return f"in {reader.name}, {', and '.join(edits)}"


def _flip(step: PaddleComponent) -> RandomFlip | None:
    name = step.class_name
    match step.kind:
        case "RandomFlip" | "RandomRFlip" if step.value("prob", float) > 0:
            return RandomFlip(name, step.place, f"remove {name}")
        case "FlipWarpAffine" if step.value("use_random") and step.value("flip", float) > 0:
            return RandomFlip(name, step.place, f"set {name}.flip to 0")
        case "Mosaic" if step.value("enable_mixup") and step.value("prob", float) * step.value("mixup_prob", float) > 0:
            return RandomFlip(f"the mixup of {name}", step.place, f"set {name}.enable_mixup to false")
        case "RandomFlipHalfBodyTransform" if step.value("flip"):
            pairs = step.value("flip_pairs", list[tuple[int, int]])
            swaps = KeypointSwaps(pairs, _advise_pairs)
            return RandomFlip(name, step.place, f"set {name}.flip to false", keypoints=swaps)
    return None


def _advise_pairs(_: Sequence[str], pairs: Sequence[tuple[int, int]]) -> str:
    return f"set flip_pairs, and flip_perm of the model, to {[list(pair) for pair in pairs]}"
