"""The learning rate of each step, as the schedulers of `ppdet.optimizer` compute it."""

from __future__ import annotations

import math
from functools import partial
from itertools import pairwise
from typing import Any

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.plan.training import (
    Curve,
    Mark,
    Rate,
    Schedule,
    Unit,
    cosine,
    invalid_schedule,
    linear,
    piecewise,
)
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.frameworks.paddle.schedule import DECAYS, WARMUPS, listed_schedulers
from detcheck.utils.records import replace

_WARMUPS = (*WARMUPS, "BurninWarmup")  # only the releases 2.1 to 2.4 have that one
_START_FACTOR = 1 / 3  # this default is an expression, so it is not read with the signature
_FIXED_POWERS = {"BurninWarmup": 4, "ExpWarmup": 2}  # where the class has no argument for it


class _Schedulers(Struct, frozen=True):
    epochs: Setting[int]
    base_rate: Setting[float]
    decay: PaddleComponent
    warmup: PaddleComponent | None


def read_schedule(cfg: RunConfig) -> Schedule | None:
    """Return the schedule of a 2.x run, or None if it does not train."""
    if not cfg.launch.mode.trains:
        return None
    if cfg.root.at("epoch") is None:
        raise invalid_schedule()
    section = cfg.builder.module("LearningRate", (cfg.root.at("LearningRate") or cfg.root).key_place)
    listed = listed_schedulers(cfg)
    if "schedulers" not in section.arguments:
        listed = [
            cfg.builder.component(kind, "scheduler", section.place, {}) for kind in ("PiecewiseDecay", "LinearWarmup")
        ]
    decay = _scheduler_at(listed, 0, DECAYS)
    warmup = _scheduler_at(listed, 1, _WARMUPS) if decay.value("use_warmup") else None
    schedulers = _Schedulers(cfg.top("epoch", int), section.setting("base_lr", float), decay, warmup)
    return Schedule(schedulers.epochs, Unit.EPOCH, partial(_curve, schedulers))


def _scheduler_at(listed: list[PaddleComponent | None], index: int, kinds: tuple[str, ...]) -> PaddleComponent:
    scheduler = listed[index] if index < len(listed) else None
    if scheduler is None or scheduler.spec is None or scheduler.is_positional:
        raise invalid_schedule()
    if scheduler.kind not in (*DECAYS, *_WARMUPS):
        raise Unknown(f"detcheck does not know the scheduler {scheduler.description}")
    if scheduler.kind not in kinds or not all(map(scheduler.takes, scheduler.arguments)):
        raise invalid_schedule()
    return scheduler


def _optional(scheduler: PaddleComponent, key: str, value_type: Any, before_it_existed: object) -> Any:
    return scheduler.value(key, value_type) if scheduler.takes(key) else before_it_existed


def _curve(schedulers: _Schedulers, steps_per_epoch: int) -> Curve:
    warmup = schedulers.warmup
    warmup_end = _warmup_end(warmup, steps_per_epoch) if warmup else None
    warmup_steps = warmup_end.step if warmup_end else 0
    if schedulers.decay.kind == "PiecewiseDecay":
        curve = _piecewise_decay(schedulers, steps_per_epoch)
    else:
        curve = _cosine_decay(schedulers, steps_per_epoch, warmup_steps)
    if warmup is None:
        return curve
    rising = _warmup_rate(warmup, schedulers.base_rate.value, warmup_steps)
    is_flat = rising(0) == schedulers.base_rate.value  # with start_factor: 1, it only delays the decay
    return replace(
        curve,
        rate_at=lambda step: rising(step) if step < warmup_steps else curve.rate_at(step),
        warmup_end=None if is_flat else warmup_end,
    )


def _warmup_end(warmup: PaddleComponent, steps_per_epoch: int) -> Mark:
    has_epochs = _optional(warmup, "epochs", int | None, None) is not None
    if has_epochs and _optional(warmup, "epochs_first", Any, before_it_existed=True):
        epochs = warmup.setting("epochs", int)
        return Mark(epochs, max(epochs.value * steps_per_epoch, 1))
    steps = warmup.setting("steps", int)
    longest = steps_per_epoch if warmup.kind == "BurninWarmup" else steps.value
    return Mark(steps, max(min(steps.value, longest), 1))


def _warmup_rate(warmup: PaddleComponent, base: float, steps: int) -> Rate:
    if warmup.kind == "LinearWarmup":
        is_set = "start_factor" in warmup.arguments or (warmup.spec and "start_factor" in warmup.spec.defaults)
        start = base * (warmup.value("start_factor", float) if is_set else _START_FACTOR)
        return lambda step: linear(start, base, step / steps)
    power = _optional(warmup, "power", float, _FIXED_POWERS[warmup.kind])
    return lambda step: base * math.pow(step / steps, power)


def _piecewise_decay(schedulers: _Schedulers, steps_per_epoch: int) -> Curve:
    decay = schedulers.decay
    base = schedulers.base_rate
    milestones = decay.setting("milestones", list[float])
    count = len(milestones.value)
    values = decay.setting("values", list[float] | None)
    if values.value is None:
        gamma = decay.value("gamma", float | list[float])
        # One number is only the first factor. Each later one is a tenth of the one before, whatever that number is.
        factors = gamma if isinstance(gamma, list) else [gamma * 0.1**index for index in range(count)]
        rates = [base.value * factor for factor in (1, *factors)]
    elif schedulers.warmup is None and len(values.value) == count + 1:
        rates = values.value
        base = Setting(f"the highest of {values.name}", max(rates), values.place)
    else:
        raise invalid_schedule()
    if len(rates) <= count or not (count or schedulers.warmup):
        raise invalid_schedule()
    boundaries = [math.ceil(milestone * steps_per_epoch) for milestone in milestones.value]
    cause = decay.setting("gamma" if values.value is None else "values")
    changes = zip(boundaries, pairwise(rates), strict=False)
    drops = [Mark(decay.setting("milestones"), step, cause) for step, (before, after) in changes if after < before]
    return Curve(schedulers.epochs.value * steps_per_epoch, piecewise(boundaries, rates), base, drops=drops)


def _cosine_decay(schedulers: _Schedulers, steps_per_epoch: int, warmup_steps: int) -> Curve:
    decay = schedulers.decay
    base = schedulers.base_rate.value
    max_epochs = decay.setting("max_epochs", int)
    end = max_epochs.value * steps_per_epoch
    plateau = _optional(decay, "last_plateau_epochs", float, 0) * steps_per_epoch
    lowest = base * _optional(decay, "min_lr_ratio", float, 0)
    start = warmup_steps if decay.takes("min_lr_ratio") else 0  # before release 2.4, the warm-up hid its start

    def rate_at(step: int) -> float:
        if schedulers.warmup is None and plateau <= 0:
            return cosine(base, lowest, step / end)  # this is Paddle's own scheduler, which rises again after its end
        if end <= warmup_steps:
            return base
        step = min(step, end - 1)  # the rates are a table, whose last entry is kept
        if step >= end - plateau:
            return float(lowest)
        return cosine(base, lowest, (step - start) / (end - plateau - start))

    steps = schedulers.epochs.value * steps_per_epoch
    lowest_rate = decay.setting("min_lr_ratio") if decay.takes("min_lr_ratio") else None
    return Curve(steps, rate_at, schedulers.base_rate, decay_end=Mark(max_epochs, end), lowest_rate=lowest_rate)
