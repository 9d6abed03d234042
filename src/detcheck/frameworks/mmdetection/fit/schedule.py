"""The learning rate under mmengine's schedulers."""

from __future__ import annotations

import math
from functools import partial

from detcheck.core.plan.training import Curve, Mark, Sampling, Schedule, Unit, cosine, linear
from detcheck.core.setting import Setting
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.fit.values import not_simulated
from detcheck.utils.records import replace

_WARMUPS = ("LinearLR", "QuadraticWarmupLR")
_SIMULATED = (*_WARMUPS, "ConstantLR", "MultiStepLR", "StepLR", "ExponentialLR", "CosineAnnealingLR", "PolyLR")
_PLAIN_SAMPLERS = ("DefaultSampler", "InfiniteSampler")


def schedule_of(root: Part, devices: int) -> Schedule:
    loop = root.child("train_cfg")
    if loop.kind not in ("EpochBasedTrainLoop", "IterBasedTrainLoop"):
        raise not_simulated(loop)
    unit, key = (Unit.EPOCH, "max_epochs") if loop.kind == "EpochBasedTrainLoop" else (Unit.STEP, "max_iters")
    length = loop.setting(key, float)
    loader = root.child("train_dataloader")
    rate = root.setting("optim_wrapper.optimizer.lr", float)
    if root.get("auto_scale_lr.enable"):
        factor = loader.value("batch_size", int) * devices / (root.value("auto_scale_lr.base_batch_size", float) or 1)
        rate = replace(rate, value=rate.value * factor)
    parts = [part for part in root.parts("param_scheduler") if not (part.spec and part.kind.endswith("Momentum"))]
    for part in parts:
        if part.kind not in _SIMULATED or part.spec is None:
            raise not_simulated(part)
    is_balanced = any(part.kind == "ClassBalancedDataset" for part in loader.built())
    is_plain = loader.get("sampler.type") in _PLAIN_SAMPLERS and not is_balanced
    return Schedule(length, unit, partial(_curve, parts, length, unit, rate), Sampling() if is_plain else None)


def _curve(parts: list[Part], length: Setting[float], unit: Unit, base: Setting[float], epoch_steps: int) -> Curve:
    steps = int(length.value * (epoch_steps if unit is Unit.EPOCH else 1))
    schedulers = [_Scheduler(part, base.value, steps, epoch_steps, unit) for part in parts]
    # `check_scheduler_is_reached` reports those that never act.
    schedulers = sorted((one for one in schedulers if one.first_step < steps), key=lambda one: one.first_step)

    def rate_at(step: int) -> float:
        rate = base.value
        for scheduler in schedulers:
            rate = scheduler.changed(rate, step)
        return rate

    drops = sorted((drop for scheduler in schedulers for drop in scheduler.drops), key=lambda drop: drop.step)
    if not schedulers:
        return Curve(steps, rate_at, base)
    return Curve(steps, rate_at, base, schedulers[0].warmup_end, drops, schedulers[-1].decay_end)


class _Scheduler:
    """Each scheduler changes the rate that the earlier ones have left, and its last change stays after its end."""

    def __init__(self, part: Part, base_rate: float, steps: int, epoch_steps: int, unit: Unit) -> None:
        self._part = part
        self._base_rate = base_rate
        by_epoch = part.get("by_epoch", default=True)
        is_converted = by_epoch and part.get("convert_to_iter_based")
        self._has_unit_of_run = bool(by_epoch) == (unit is Unit.EPOCH)
        # The steps for which each rate lasts. A loop over iterations is one long epoch.
        self._tick = 1 if is_converted or not by_epoch else epoch_steps if unit is Unit.EPOCH else steps
        self._scale = epoch_steps if is_converted else 1  # from the numbers of the config to ticks
        self._begin = int(self._number("begin", 0) * self._scale)
        default_end = self._scale if by_epoch and unit is Unit.STEP else steps // self._tick
        self._end = int(part.value("end", float) * self._scale) if part.is_set("end") else default_end
        self._never_steps = by_epoch and not is_converted and unit is Unit.STEP  # a rule of its own reports that
        self._milestones = part.value("milestones", list[float]) if part.kind == "MultiStepLR" else []
        self._period = self._number("T_max", 0) * self._scale or self._end - self._begin
        self._steps = steps
        self.first_step = self._step_of(min(self._milestones, default=0) * self._scale)
        self._start_factor = self._number("start_factor", 1 / 3)
        self._end_factor = self._number("end_factor", 1)
        self._gamma = self._number("gamma", 0.1)
        self._lowest = self._number("eta_min", self._number("eta_min_ratio", 0) * base_rate)

    def _number(self, key: str, default: float) -> float:
        return float(self._part.value(key, float)) if self._part.is_set(key) else default

    def _step_of(self, ticks: float) -> int:
        return int((self._begin + ticks) * self._tick)

    def changed(self, rate: float, step: int) -> float:
        last = self._end - self._begin - 1
        ticks = min(step // self._tick - self._begin, last)
        if ticks < 0:
            return rate
        progress = ticks / max(last, 1)
        match self._part.kind:
            case "LinearLR":
                return rate * linear(self._start_factor, self._end_factor, progress)
            case "QuadraticWarmupLR":
                return self._base_rate * ((ticks + 1) / (last + 1)) ** 2
            case "ConstantLR":
                return rate if progress == 1 else rate * self._number("factor", 1 / 3)
            case "MultiStepLR":
                return rate * self._gamma ** sum(milestone * self._scale <= ticks for milestone in self._milestones)
            case "StepLR":
                return rate * math.pow(self._gamma, ticks // (self._number("step_size", 0) * self._scale))
            case "ExponentialLR":
                return rate * self._gamma**ticks
            case "CosineAnnealingLR":
                return cosine(rate, self._lowest, ticks / self._period)
        return linear(self._lowest, rate, math.pow(1 - progress, self._number("power", 1)))

    @property
    def warmup_end(self) -> Mark | None:
        rises = self._part.kind in _WARMUPS and self._start_factor < self._end_factor
        if self._never_steps or not (rises and self._begin == 0 and self._part.is_set("end")):
            return None
        return Mark(self._part.setting("end"), self._end * self._tick)

    @property
    def drops(self) -> list[Mark]:
        """Those after its own end never happen, and `check_milestones_are_before_end` reports them."""
        steps = [self._step_of(milestone * self._scale) for milestone in self._milestones]
        return [
            Mark(self._part.setting("milestones"), step, self._part.setting("gamma"))
            for step in steps
            if not self._end * self._tick <= step < self._steps
        ]

    @property
    def decay_end(self) -> Mark | None:
        """It is given only if its setting can take the length of the run, which is what the shared rules advise."""
        if self._part.kind not in ("CosineAnnealingLR", "PolyLR") or not self._has_unit_of_run:
            return None
        if self._part.is_set("T_max") and self._begin == 0 and self._period < self._end:
            return Mark(self._part.setting("T_max"), self._step_of(self._period))
        return Mark(self._part.setting("end"), self._end * self._tick) if self._part.is_set("end") else None
