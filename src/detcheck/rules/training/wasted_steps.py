"""Finds the steps of a run whose learning rate is negative, 0, or almost 0."""

from __future__ import annotations

from bisect import bisect_left

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcomes
from detcheck.core.setting import Setting
from detcheck.rules.training.schedule import InvalidSchedule
from detcheck.rules.training.timeline import Timeline
from detcheck.rules.training.wording import describe_rate, describe_steps

# Up to these shares of the highest rate, a rate counts as 0. A table of a cosine stops one step before it reaches 0.
_ZERO_AFTER_A_DECAY = 1e-3
_ZERO = 1e-8
_MIN_WASTED_SHARE = 0.01  # of the steps; many decays come close to 0 at their very end


def wasted_steps(timeline: Timeline, outcomes: Outcomes) -> Finding | None:
    """Return a warning about the first reason for such steps."""
    for find in (_negative_rate, _base_rate_of_zero, _warmup_at_zero, _zero_after_the_decay, _zero_at_the_end):
        if finding := find(timeline, outcomes):
            return finding
    return None


def _negative_rate(timeline: Timeline, outcomes: Outcomes) -> Finding | None:
    first = next((point for point in timeline.points if point.rate < 0), None)
    if first is None:
        return None
    base = timeline.curve.base_rate
    setting = base if base and base.value < 0 else _cause_of_rate(timeline, first.step)
    when = f"after {describe_steps(timeline, first.step)}" if first.step else "in the first step"
    message = f"{setting}, and the learning rate is {first.rate:.3g} {when}"
    outcome = outcomes.degraded("raises the loss in each step with a negative learning rate")
    return InvalidSchedule.at(setting, message, outcome, fix="use no negative rate or factor in the schedule")


def _base_rate_of_zero(timeline: Timeline, outcomes: Outcomes) -> Finding | None:
    base = timeline.curve.base_rate
    if base is None or base.value != 0 or timeline.highest_rate > 0:
        return None
    message = f"{base}, so the learning rate is 0 from the first step"
    return InvalidSchedule.at(base, message, outcomes.degraded("learns nothing"), fix="set a learning rate above 0")


def _warmup_at_zero(timeline: Timeline, outcomes: Outcomes) -> Finding | None:
    """Report a warm-up that does not rise from almost 0, such as one towards the end of a cosine."""
    curve = timeline.curve
    end = curve.warmup_end
    if end is None:
        return None
    steps = min(end.step, curve.steps)
    first = curve.rate_at(0)
    last = curve.rate_at(steps - 1)
    rises = any(point.rate > first for point in timeline.points if point.step < steps)
    falls_from_almost_zero = not rises and last < first <= timeline.base_rate * _ZERO_AFTER_A_DECAY
    if not _is_many(timeline, steps) or not (falls_from_almost_zero or first == last == 0):
        return None
    length = timeline.schedule.length
    outcome = outcomes.degraded(
        f"has a learning rate of at most {describe_rate(timeline, first)} for {describe_steps(timeline, steps)}"
    )
    if first == 0:
        message = f"{end.setting}, and the learning rate does not rise in the warm-up"
        return InvalidSchedule.at(end.setting, message, outcome, fix="let the warm-up reach a learning rate above 0")
    message = f"{end.setting} and {length}, so the warm-up leads to the low rate at the end of the decay"
    fix = f"lower {end.setting.name} to a small part of the run"
    return InvalidSchedule.at(end.setting, message, outcome, fix=fix, related=[length])


def _zero_after_the_decay(timeline: Timeline, outcomes: Outcomes) -> Finding | None:
    curve = timeline.curve
    end = curve.decay_end
    if end is None or not 0 < end.step < curve.configured_steps or timeline.ends_in_warmup:
        return None
    if timeline.last_rate > min(curve.rate_at(end.step), timeline.highest_rate * _ZERO_AFTER_A_DECAY):
        return None
    length = timeline.schedule.length
    outcome = outcomes.degraded(_describe_end(timeline, end.step))
    fix = f"set {end.setting.name}: {length.value}"
    return InvalidSchedule.at(end.setting, f"{end.setting}, but {length}", outcome, fix=fix, related=[length])


def _zero_at_the_end(timeline: Timeline, outcomes: Outcomes) -> Finding | None:
    curve = timeline.curve
    limit = timeline.highest_rate * _ZERO
    # After the last point with a higher rate, the rate only falls.
    last_above = max((point.step for point in timeline.points if point.rate > limit), default=0)
    start = bisect_left(range(curve.steps), -limit, lo=last_above, key=lambda step: -curve.rate_at(step))
    if not _is_many(timeline, curve.configured_steps - start):
        return None
    length = timeline.schedule.length
    setting = _cause_of_rate(timeline, start)
    message = f"{setting}, and the learning rate falls to 0 after {describe_steps(timeline, start)}"
    fix = f"keep the learning rate above 0, or lower {length.name}"
    if setting is curve.lowest_rate:
        fix = f"raise {setting.name}"
    outcome = outcomes.degraded(_describe_end(timeline, start))
    return InvalidSchedule.at(setting, message, outcome, fix=fix, related=[length])


def _is_many(timeline: Timeline, steps: int) -> bool:
    return steps > max(1, timeline.curve.steps * _MIN_WASTED_SHARE)


def _cause_of_rate(timeline: Timeline, step: int) -> Setting[object]:
    """Return the setting that most directly decides the learning rate of a step."""
    curve = timeline.curve
    if curve.warmup_end and step < curve.warmup_end.step:
        return curve.warmup_end.setting
    passed = [drop.rate for drop in curve.drops if drop.step <= step and drop.rate]
    if passed:
        return passed[-1]
    return curve.lowest_rate or curve.base_rate or timeline.schedule.length


def _describe_end(timeline: Timeline, start: int) -> str:
    last = timeline.last_rate
    rate = "0" if last <= timeline.highest_rate * _ZERO else f"almost 0 ({last:.2g})"
    return f"has a learning rate of {rate} for the last {describe_steps(timeline, timeline.curve.steps - start)}"
