"""What a plan says about the length of training and its learning rate. Steps are counted from 0."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from enum import Enum
from itertools import accumulate

from msgspec import Struct

from detcheck.core.errors import NotApplicable
from detcheck.core.setting import Setting

Rate = Callable[[int], float]  # returns the learning rate of a step


class Unit(Enum):
    EPOCH = "epoch"
    STEP = "step"


class Mark(Struct, frozen=True):
    """The first step of a new phase of the schedule, and the setting that decides it. It may be after the run."""

    setting: Setting[object]
    step: int
    rate: Setting[object] | None = None  # at a drop, the setting that gives the new rate


class Curve(Struct, frozen=True):
    """The learning rate over a run."""

    steps: int
    rate_at: Rate
    # The rate that the config asks for. If that is not known, it is None, and `rate_at` gives factors of it.
    base_rate: Setting[float] | None
    warmup_end: Mark | None = None
    drops: Sequence[Mark] = ()
    decay_end: Mark | None = None  # of a continuous decay whose length is set apart from that of the run
    lowest_rate: Setting[object] | None = None  # the setting below which a continuous decay does not go
    added_steps: int = 0  # how many of the steps are there only because the training loop rounds their number up

    @property
    def configured_steps(self) -> int:
        return self.steps - self.added_steps


class Sampling(Struct, frozen=True):
    """How the training batches are drawn, apart from what the splits say."""

    batch_scale: float = 1.0  # the framework multiplies the batch size by this
    subset_ratio: float = 1.0  # it uses only this share of the images
    # An image is repeated (repeat_threshold / share) ** repeat_power times, for the share of its rarest class.
    repeat_threshold: float = 0.0
    repeat_power: float = 0.5


class Schedule(Struct, frozen=True):
    """How long training takes, and how its learning rate changes."""

    length: Setting[float]
    unit: Unit
    curve: Callable[[int], Curve]  # called with the steps of one epoch, which matter only if that is the unit
    sampling: Sampling | None = Sampling()  # None if it is not known what one pass over the data is


def invalid_schedule() -> NotApplicable:
    """Return the error for a schedule that the framework cannot run. Another check reports the reason."""
    return NotApplicable("the learning rate schedule is not valid", step="correct it")


def linear(start: float, end: float, progress: float) -> float:
    """Return the value on a line from `start` to `end`, as `progress` goes from 0 to 1."""
    return start + (end - start) * progress


def cosine(start: float, end: float, progress: float) -> float:
    """Like `linear`, for half a period of a cosine."""
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def piecewise(boundaries: Sequence[float], values: Sequence[float]) -> Rate:
    """Return a rate that has the value of the first boundary after a step, or the last value if there is none."""
    highest = list(accumulate(boundaries, max))

    def rate_at(step: int) -> float:
        index = bisect_right(highest, step)
        return values[index] if index < len(highest) else values[-1]

    return rate_at
