"""A run's schedule in the terms of its dataset: its steps, its epochs, and the learning rate of each step."""

from __future__ import annotations

import math
from itertools import pairwise

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.training import Curve, Schedule, Unit, invalid_schedule
from detcheck.rules.run import Run
from detcheck.rules.training.epochs import Epoch, measure_epoch

MAX_STEPS = 2**53
_EVEN_POINTS = 200
# Stands in for the steps of an epoch if the data is not known. A warm-up that is given in steps is then negligible.
_LONG_EPOCH = 10**7


class Point(Struct, frozen=True):
    step: int
    rate: float


class Timeline(Struct, frozen=True):
    schedule: Schedule
    curve: Curve
    epoch: Epoch | None  # None if the training data or its batches are not known
    points: list[Point]  # they are enough to draw the curve: evenly spaced ones, and both sides of each change

    @property
    def knows_steps(self) -> bool:
        """Whether the steps are the real ones. If not, they only have a meaning through `epochs_in`."""
        return self.epoch is not None or self.schedule.unit is Unit.STEP

    @property
    def ends_in_warmup(self) -> bool:
        warmup_end = self.curve.warmup_end
        return warmup_end is not None and warmup_end.step >= self.curve.steps

    @property
    def base_rate(self) -> float:
        """The rate that the config asks for, in the unit of the points."""
        return self.curve.base_rate.value if self.curve.base_rate else 1

    @property
    def highest_rate(self) -> float:
        return max(point.rate for point in self.points)

    @property
    def last_rate(self) -> float:
        return self.points[-1].rate

    @property
    def mean_rate(self) -> float:
        area = sum((left.rate + right.rate) / 2 * (right.step - left.step) for left, right in pairwise(self.points))
        return area / self.points[-1].step if self.points[-1].step else self.last_rate

    def epochs_in(self, steps: int) -> float | None:
        """Return how many passes over the data so many steps are, or None if that is not known."""
        if self.epoch:
            return steps / self.epoch.steps
        return None if self.knows_steps else steps / _LONG_EPOCH


def timeline_of(run: Run[Plan]) -> Timeline | None:
    """Return the timeline, or None for a run that does not train. Raises `Unknown` if its schedule is not known."""
    timeline = unchecked_timeline_of(run)
    if timeline and any(point.rate < 0 for point in timeline.points):
        raise invalid_schedule()
    return timeline


def unchecked_timeline_of(run: Run[Plan]) -> Timeline | None:
    """Like `timeline_of`, but the rates may be negative."""
    schedule = run.plan.schedule
    if schedule is None:
        return None
    try:
        epoch = measure_epoch(run, schedule)
    except (Unknown, ArithmeticError, ValueError):
        epoch = None  # the checks of the data and of the values report the reason
    try:
        curve = schedule.curve(int(epoch.steps) if epoch else _LONG_EPOCH)
        if not 0 < curve.steps < MAX_STEPS:
            raise invalid_schedule()
        points = [Point(step, curve.rate_at(step)) for step in _steps_to_draw(curve)]
        if not all(math.isfinite(point.rate) for point in points):
            raise invalid_schedule()
    except (ArithmeticError, ValueError):  # such as a decay over 0 steps, or a value that is NaN
        raise invalid_schedule() from None
    return Timeline(schedule, curve, epoch, points)


def _steps_to_draw(curve: Curve) -> list[int]:
    steps = {(curve.steps - 1) * index // _EVEN_POINTS for index in range(_EVEN_POINTS + 1)}
    for mark in (curve.warmup_end, *curve.drops, curve.decay_end):
        if mark:
            steps.update((mark.step - 1, mark.step))
    return sorted(step for step in steps if 0 <= step < curve.steps)
