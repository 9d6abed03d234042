"""The length of training, and the learning rate of each step, as `utils/learning_schedules.py` computes it."""

from __future__ import annotations

import math
from itertools import pairwise

from detcheck.core.errors import Unknown
from detcheck.core.plan.training import (
    Curve,
    Mark,
    Rate,
    Sampling,
    Schedule,
    Unit,
    cosine,
    invalid_schedule,
    linear,
    piecewise,
)
from detcheck.core.setting import Setting
from detcheck.frameworks.tfod.components import Pipeline
from detcheck.frameworks.tfod.config.blocks import Block
from detcheck.utils.records import replace

_STEPS_PER_LOOP = 100  # TensorFlow 2 compares the step with num_steps only this often


def schedule_of(pipeline: Pipeline) -> Schedule:
    """Return the schedule of a run that trains."""
    length = pipeline.train_config.setting("num_steps")
    rate = pipeline.learning_rate
    if rate is None or length.value == 0:
        raise invalid_schedule()
    if rate.label not in _CURVES:
        raise Unknown(f"detcheck does not know {rate.label}")
    steps = steps_of_run(pipeline)
    curve = replace(_CURVES[rate.label](rate, steps), added_steps=steps - length.value)
    if decay := optimizer_decay(pipeline):
        curve = replace(curve, rate_at=_divided(curve.rate_at, decay.value))
    is_weighted = pipeline.root.is_set("train_input_reader.sample_from_datasets_weights")
    return Schedule(length, Unit.STEP, lambda _: curve, None if is_weighted else Sampling())


def steps_of_run(pipeline: Pipeline) -> int:
    """Return how many steps the training loop really takes."""
    steps: int = pipeline.train_config.value("num_steps")
    try:
        is_rounded = pipeline.model.tf_version == 2
    except Unknown:
        is_rounded = False  # such as for a feature extractor of the user
    return math.ceil(steps / _STEPS_PER_LOOP) * _STEPS_PER_LOOP if is_rounded else steps


def optimizer_decay(pipeline: Pipeline) -> Setting[float] | None:
    """Return the `decay` of RMSProp, if the run applies it to the learning rate, as TensorFlow 2 does."""
    optimizer = pipeline.train_config.child("optimizer").chosen()
    if optimizer is None or optimizer.label != "rms_prop_optimizer":
        return None
    decay = optimizer.setting("decay")
    if decay.value <= 0 or pipeline.model.tf_version != 2:
        return None
    is_corrected = optimizer.document.schema.source_has("builders/optimizer_builder.py", "rho=")
    return None if is_corrected else decay


def _divided(rate_at: Rate, decay: float) -> Rate:
    return lambda step: rate_at(step) / (1 + decay * step)


def _mark(steps: Setting[int]) -> Mark | None:
    return Mark(steps, steps.value) if steps.value else None


def _constant(block: Block, steps: int) -> Curve:
    rate = block.setting("learning_rate")
    return Curve(steps, lambda _: rate.value, rate)


def _cosine(block: Block, steps: int) -> Curve:
    base = block.setting("learning_rate_base")
    total = block.setting("total_steps")
    warmup = block.setting("warmup_steps")
    start = block.value("warmup_learning_rate")
    hold = block.value("hold_base_rate_steps")
    if warmup.value > total.value or (warmup.value and start > base.value):
        raise invalid_schedule()
    decay_start = warmup.value + hold

    def rate_at(step: int) -> float:
        if step > total.value:
            return 0.0
        if step < warmup.value:
            return linear(start, base.value, step / warmup.value)
        if hold and step <= decay_start:
            return float(base.value)
        return cosine(base.value, 0, (step - decay_start) / (total.value - decay_start))

    return Curve(steps, rate_at, base, _mark(warmup), decay_end=Mark(total, total.value))


def _exponential(block: Block, steps: int) -> Curve:
    base = block.setting("initial_learning_rate")
    burnin = block.setting("burnin_steps")
    burnin_rate: float = block.value("burnin_learning_rate") or base.value
    lowest: float = block.value("min_learning_rate")
    period = block.value("decay_steps")
    factor = block.value("decay_factor")
    is_staircase = block.value("staircase")

    def rate_at(step: int) -> float:
        if step < burnin.value:
            return max(burnin_rate, lowest)
        periods = (step - burnin.value) / period
        rate: float = base.value * math.pow(factor, math.floor(periods) if is_staircase else periods)
        return max(rate, lowest)

    return Curve(steps, rate_at, base, _mark(burnin), lowest_rate=block.setting("min_learning_rate"))


def _manual(block: Block, steps: int) -> Curve:
    """With `warmup: true`, the rate changes linearly until the first entry."""
    entries = block.children("schedule")
    boundaries = [entry.setting("step") for entry in entries]
    rates = [block.setting("initial_learning_rate"), *(entry.setting("learning_rate") for entry in entries)]
    at_steps = [boundary.value for boundary in boundaries]
    if not entries or any(first >= second for first, second in pairwise([0, *at_steps])):
        raise invalid_schedule()
    warmup = _mark(boundaries[0]) if block.value("warmup") else None
    stepped = piecewise(at_steps, [rate.value for rate in rates])

    def rate_at(step: int) -> float:
        if warmup and step < warmup.step:
            return linear(rates[0].value, rates[1].value, step / warmup.step)
        return stepped(step)

    changes = zip(boundaries, pairwise(rates), strict=True)
    drops = [Mark(step, step.value, after) for step, (before, after) in changes if after.value < before.value]
    return Curve(steps, rate_at, max(rates, key=lambda rate: rate.value), warmup, drops)


_CURVES = {
    "constant_learning_rate": _constant,
    "cosine_decay_learning_rate": _cosine,
    "exponential_decay_learning_rate": _exponential,
    "manual_step_learning_rate": _manual,
}
