"""The schedule of a yacs config, as `build_lr_scheduler` and the training loader read it."""

from __future__ import annotations

import math
from typing import Any

from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.plan.training import Curve, Mark, Sampling, Schedule, Unit, invalid_schedule, linear
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.knowledge.classes import SCHEDULERS
from detcheck.frameworks.detectron2.plan import multipliers
from detcheck.frameworks.detectron2.plan.multipliers import Change, Multiplier
from detcheck.frameworks.detectron2.settings.base import require_builtin
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings
from detcheck.utils.records import replace

_NUMBER = (int, float)
_MAX_DECAYS = 1000


def yacs_schedule(settings: YacsSettings, devices: int | None) -> Schedule:
    """Return the schedule. `devices` is the number to which the trainer scales it, or None if it does not scale."""
    reference = settings.setting("SOLVER.REFERENCE_WORLD_SIZE", int).value
    solver = _Solver(settings, devices / reference if devices and reference > 0 else 1)
    length = settings.setting("SOLVER.MAX_ITER", int)
    return Schedule(length, Unit.STEP, lambda _: solver.curve(), _sampling(settings, solver.scale))


def _optional(settings: YacsSettings, key: str, default: object, types: type | tuple[type, ...] = object) -> Any:
    """Return the value of a key that only later versions, or only some projects, have."""
    return settings.setting(key, types).value if settings.node(key) else default


def _sampling(settings: YacsSettings, batch_scale: float) -> Sampling | None:
    try:
        sampler = settings["DATALOADER.SAMPLER_TRAIN"]
        if sampler == "RepeatFactorTrainingSampler":
            threshold = settings.setting("DATALOADER.REPEAT_THRESHOLD", _NUMBER).value
            power = 0.5 if _optional(settings, "DATALOADER.REPEAT_SQRT", default=True) else 1
            return Sampling(batch_scale, repeat_threshold=threshold, repeat_power=power)
        if sampler == "RandomSubsetTrainingSampler":
            ratio = settings.setting("DATALOADER.RANDOM_SUBSET_RATIO", _NUMBER).value
            return Sampling(batch_scale, subset_ratio=ratio)
    except Unknown:
        return None
    return Sampling(batch_scale) if sampler == "TrainingSampler" else None


class _Solver:
    """The section `SOLVER`. With `scale` times the GPUs, a run has that many times the rate, and fewer steps."""

    def __init__(self, settings: YacsSettings, scale: float) -> None:
        self._settings = settings
        self.scale = scale

    def _setting(self, key: str) -> Setting[float]:
        return self._settings.setting(f"SOLVER.{key}", _NUMBER)

    def _scaled(self, steps: float) -> float:
        return steps if self.scale == 1 else round(steps / self.scale)

    def curve(self) -> Curve:
        settings = self._settings
        steps = int(self._scaled(self._setting("MAX_ITER").value))
        if steps <= 0:
            raise invalid_schedule()
        name = settings.setting("SOLVER.LR_SCHEDULER_NAME", str)
        warmup = self._setting("WARMUP_ITERS")
        warmup_end = Change(warmup, self._scaled(warmup.value) / steps)
        if name.value == "WarmupPolyLR" and settings.node("SOLVER.POLY_LR_CONSTANT_ENDING"):
            multiplier = self._deeplab_polynomial(warmup_end)
        else:
            multiplier = multipliers.with_warmup(
                self._decay(require_builtin(name, SCHEDULERS), steps),
                replace(warmup_end, fraction=min(warmup_end.fraction, 1)),  # a longer warm-up is squeezed into the run
                start_factor=self._setting("WARMUP_FACTOR").value,
                method=settings["SOLVER.WARMUP_METHOD"],
                is_rescaled=bool(_optional(settings, "SOLVER.RESCALE_INTERVAL", default=False)),
            )
        curve = multipliers.curve_of(multiplier, steps, self._base_rate(), self.scale)
        if name.value == "WarmupMultiStepLR" and self._setting("GAMMA").value < 1:
            milestones = settings.setting("SOLVER.STEPS")
            dropped = [Mark(milestones, math.ceil(step)) for step in self._milestones() if step > steps]
            return replace(curve, drops=[*curve.drops, *dropped])
        return curve

    def _base_rate(self) -> Setting[float] | None:
        try:
            return self._setting("BASE_LR")
        except NotApplicable:
            raise
        except Unknown:
            return None  # the script builds its own optimizer, or computes the rate

    def _milestones(self) -> list[float]:
        return list(map(self._scaled, self._settings.setting("SOLVER.STEPS").of_type(list[float]).value))

    def _decay(self, name: str, steps: int) -> Multiplier:
        if name == "WarmupCosineLR":
            last_rate = _optional(self._settings, "SOLVER.BASE_LR_END", 0, _NUMBER)
            last_factor = last_rate / (self._setting("BASE_LR").value * self.scale) if last_rate else 0
            if not 0 <= last_factor <= 1:
                raise invalid_schedule()
            return multipliers.cosine_multiplier(1, last_factor)
        if name == "WarmupMultiStepLR":
            cause = self._settings.setting("SOLVER.STEPS")
            milestones = [step for step in self._milestones() if step <= steps]
            total = steps
        else:
            cause = self._settings.setting("SOLVER.NUM_DECAYS", int)
            if not 0 < cause.value <= _MAX_DECAYS:
                raise invalid_schedule()
            milestones = list(range(1, cause.value + 1))
            total = cause.value + 1
        gamma = self._setting("GAMMA")
        values = [math.pow(gamma.value, count) for count in range(len(milestones) + 1)]
        return multipliers.multi_step(values, milestones, total, cause, gamma)

    def _deeplab_polynomial(self, warmup_end: Change) -> Multiplier:
        """The scheduler of the project DeepLab multiplies its decay by the warm-up."""
        power = self._setting("POLY_LR_POWER").value
        ending = self._setting("POLY_LR_CONSTANT_ENDING").value
        start = self._setting("WARMUP_FACTOR").value
        top = start if self._settings["SOLVER.WARMUP_METHOD"] == "constant" else 1

        def at(fraction: float) -> float:
            decay = math.pow(1 - fraction, power)
            if fraction < warmup_end.fraction:
                return decay * linear(start, top, fraction / warmup_end.fraction)
            return max(decay, ending)

        return Multiplier(at, warmup_end=warmup_end if warmup_end.fraction > 0 else None)
