"""The schedulers of fvcore, which give a factor of the learning rate for the fraction of training that is done."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from msgspec import Struct

from detcheck.core.errors import NotApplicable
from detcheck.core.plan.training import Curve, Mark, cosine, invalid_schedule, linear, piecewise
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.knowledge.version import MAIN_BRANCH
from detcheck.utils.records import replace

_EPSILON = 1e-6  # fvcore adds it to the fraction
# The trainer asks for one more rate after its last step, and some schedulers have none.
AFTER_THE_LAST_STEP = "after the last step, before the final model is saved"


class SchedulerCrash(NotApplicable):
    """A scheduler raises `error` because of a setting. `problem` completes a sentence about that setting."""

    def __init__(self, setting: Setting[object], problem: str, error: str, fix: str, versions: str = "") -> None:
        super().__init__(f"{setting}, {problem}", step=fix)
        self.setting = setting
        self.error = error
        self.versions = versions  # in which it fails; by default, in all


class Change(Struct, frozen=True):
    """Like a `Mark`, at a fraction of the run."""

    setting: Setting[object]
    fraction: float
    rate: Setting[object] | None = None


class Multiplier(Struct, frozen=True):
    at: Callable[[float], float]
    drops: Sequence[Change] = ()
    warmup_end: Change | None = None


def cosine_multiplier(start: float, end: float) -> Multiplier:
    return Multiplier(lambda fraction: cosine(start, end, fraction))


def linear_multiplier(start: float, end: float) -> Multiplier:
    return Multiplier(lambda fraction: linear(start, end, fraction))


def multi_step(
    values: Sequence[float], milestones: Sequence[float], total: float, cause: Setting[object], rate: Setting[object]
) -> Multiplier:
    """Return a multiplier that takes its next value at each milestone. `total` stands for the end of training.

    `cause` is the setting that gives the milestones, and `rate` the one that gives the values.
    """
    if total < len(values):
        error = "ValueError: Total num_updates must be greater than length of param schedule"
        problem = f"but the schedule ends at {total:g}, which is less than its {len(values)} values"
        raise SchedulerCrash(cause, problem, error, "give the milestones in steps, and leave a step for each value")
    if any(milestone >= total for milestone in milestones):
        error = "ValueError: Milestone must be smaller than total number of updates"
        raise SchedulerCrash(cause, f"but the schedule ends at {total:g}", error, f"set the milestones below {total:g}")
    if any(first >= second for first, second in pairwise([0, *milestones])):
        error = "ValueError: Milestone must be smaller than start epoch"
        raise SchedulerCrash(cause, "but must be increasing and above 0", error, "sort them, and list each only once")
    value_at = piecewise(milestones, values)
    changes = zip(milestones, pairwise(values), strict=True)
    drops = [Change(cause, milestone / total, rate) for milestone, (before, after) in changes if after < before]
    return Multiplier(lambda fraction: value_at(int((fraction + _EPSILON) * total)), drops)


def with_warmup(
    inner: Multiplier, end: Change, *, start_factor: float, method: str, is_rescaled: bool = False
) -> Multiplier:
    """Return what `WarmupParamScheduler` makes of a multiplier.

    The warm-up rises to the value that the multiplier has at its end. With `is_rescaled`, that starts only there.
    """
    if method not in ("linear", "constant"):
        raise invalid_schedule()
    length = end.fraction
    if is_rescaled and length == 1:
        problem = "so the warm-up leaves no step for the rescaled decay"
        error = f"ZeroDivisionError, {AFTER_THE_LAST_STEP}"
        raise SchedulerCrash(end.setting, problem, error, "shorten the warm-up", MAIN_BRANCH)
    first = start_factor * inner.at(0)
    last = first if method == "constant" else inner.at(0 if is_rescaled else length)

    def at(fraction: float) -> float:
        if fraction + _EPSILON <= length:
            return linear(first, last, fraction / length)
        return inner.at((fraction - length) / (1 - length) if is_rescaled else fraction)

    drops = inner.drops
    if is_rescaled:
        drops = [replace(drop, fraction=linear(length, 1, drop.fraction)) for drop in drops]
    return Multiplier(at, drops, end if length > 0 else None)


def curve_of(multiplier: Multiplier, steps: int, base_rate: Setting[float] | None, scale: float = 1) -> Curve:
    """Return the rates of a run with so many steps. `scale` multiplies the base rate."""
    rate = base_rate.value * scale if base_rate else 1
    if rate < 0:
        raise invalid_schedule()  # the optimizer refuses it
    if base_rate and scale != 1:
        base_rate = Setting(f"{base_rate.name} for this number of GPUs", rate, base_rate.place)

    def mark(change: Change) -> Mark:
        return Mark(change.setting, math.ceil((change.fraction - _EPSILON) * steps), change.rate)

    warmup_end = mark(multiplier.warmup_end) if multiplier.warmup_end else None
    drops = list(map(mark, multiplier.drops))
    return Curve(steps, lambda step: rate * multiplier.at(step / steps), base_rate, warmup_end, drops)
