"""Compares the phases of a schedule with the length of the run, and that with the size of the dataset."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcomes, harmless
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.training import Mark, Unit
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.run import Run
from detcheck.rules.training.schedule import InvalidSchedule, ShortTraining
from detcheck.rules.training.timeline import Timeline, unchecked_timeline_of
from detcheck.rules.training.wasted_steps import wasted_steps
from detcheck.rules.training.wording import describe_number, describe_rate, describe_steps
from detcheck.utils.text import join_names, plural


def _timelines(run: Run[Plan]) -> list[Timeline]:
    try:
        timeline = unchecked_timeline_of(run)
    except NotApplicable:
        return []  # another check reports what is wrong with it
    return [timeline] if timeline else []


@check(InvalidSchedule, ShortTraining, each=_timelines)
def check_schedule_fits(run: Run[Plan], timeline: Timeline) -> Iterator[Finding]:
    finding = _main_finding(timeline, run.plan.outcomes)
    if finding is None:
        return
    if changed := run.plan.changed_code(finding, Topic.SCHEDULE, ()):
        raise Unknown(f"your copy of the framework has other code in {join_names(changed, 3)}")
    yield finding


def _main_finding(timeline: Timeline, outcomes: Outcomes) -> Finding | None:
    """Return only the first problem, because they usually all come from one change to the length of the run."""
    finding = wasted_steps(timeline, outcomes)
    for find in (_short_training, _milestones, _long_warmup, _early_decay, _late_decay):
        finding = finding or find(timeline)
    return finding


# A run that is too short


def _short_training(timeline: Timeline) -> Finding | None:
    curve = timeline.curve
    length = timeline.schedule.length
    epoch = timeline.epoch
    problems = []
    effects = []
    fixes = []
    related = []
    if curve.warmup_end and timeline.ends_in_warmup:
        problems.append("ends inside its warm-up")
        highest = describe_rate(timeline, timeline.highest_rate)
        mean = describe_rate(timeline, timeline.mean_rate, with_share=False)
        effects.append(f"the learning rate is at most {highest}, and on average {mean}")
        fixes.append(f"lower {curve.warmup_end.setting.name}")
        related.append(curve.warmup_end.setting)
    elif unreached := _unreached_drops(timeline):
        effects.append(f"the learning rate ends at {describe_rate(timeline, timeline.last_rate)}")
        related.append(unreached[0].setting)
    if epoch and curve.steps < epoch.steps:
        problems.append("is shorter than one pass over the data")
        seen = curve.steps * epoch.batch_size
        effects.insert(0, f"it trains on {seen:,} of the {plural(epoch.samples, 'sample')} of an epoch")
    if not problems:
        return None
    fixes.append(f"raise {length.name}")
    fix = ", or ".join(fixes)
    if epoch:
        fix += f"; an epoch has {describe_number(epoch.steps, 'step')}, with a batch size of {epoch.batch_size:,}"
    run_length = describe_steps(timeline, curve.steps)
    if timeline.schedule.unit is Unit.STEP and curve.configured_steps != length.value:
        run_length += " on this number of GPUs"
    rounded = ", which the training loop rounds up" if curve.added_steps else ""
    message = f"{length}{rounded}, so the run of {run_length} {' and '.join(problems)}"
    return ShortTraining.at(length, message, harmless("; ".join(effects)), fix=fix, related=related)


# A decay that comes too late or too early


def _unreached_drops(timeline: Timeline) -> list[Mark]:
    return [drop for drop in timeline.curve.drops if drop.step >= timeline.curve.steps]


def _and_last_rate(timeline: Timeline) -> str:
    """Without the number of steps, the run may end inside a warm-up, so its last rate is not known."""
    return f", and ends at {describe_rate(timeline, timeline.last_rate)}" if timeline.knows_steps else ""


def _milestones(timeline: Timeline) -> Finding | None:
    curve = timeline.curve
    length = timeline.schedule.length
    unreached = _unreached_drops(timeline)
    has_no_drop = len(unreached) == len(curve.drops)
    # A milestone at the very end of the run is the usual way to ask for no drop.
    if any(drop.step > curve.steps for drop in unreached):
        setting = unreached[0].setting
        effect = "never decreases" if has_no_drop else "does not decrease at every milestone"
        missed = "any milestone" if has_no_drop else f"{len(unreached)} of the {len(curve.drops)} milestones"
        return InvalidSchedule.at(
            setting,
            f"{setting}, but the run ends after {describe_steps(timeline, curve.steps)}, and does not reach {missed}",
            harmless(f"the learning rate {effect}{_and_last_rate(timeline)}"),
            fix=f"set the milestones below {length.value}",
            related=[length],
        )
    warmup_end = curve.warmup_end
    early = [drop for drop in curve.drops if warmup_end and drop.step < warmup_end.step]
    if warmup_end is None or not early:
        return None
    setting = early[0].setting
    after = describe_rate(timeline, curve.rate_at(warmup_end.step))
    return InvalidSchedule.at(
        setting,
        f"{setting}, but the warm-up lasts for {describe_steps(timeline, warmup_end.step)}, past the first milestone",
        harmless(f"after the warm-up, the learning rate is {after}"),
        fix=f"lower {warmup_end.setting.name}, or raise the milestones",
        related=[warmup_end.setting],
    )


def _long_warmup(timeline: Timeline) -> Finding | None:
    """Report a warm-up that hides most of a continuous decay, and so leads to a low rate."""
    curve = timeline.curve
    end = curve.warmup_end
    if end is None or end.step <= curve.steps / 2 or timeline.highest_rate >= timeline.base_rate / 2:
        return None
    length = timeline.schedule.length
    return InvalidSchedule.at(
        end.setting,
        f"{end.setting} and {length}, so the warm-up ends in the second half of the decay",
        harmless(f"the learning rate is at most {describe_rate(timeline, timeline.highest_rate)}"),
        fix=f"lower {end.setting.name} to a small part of the run",
        related=[length],
    )


def _late_decay(timeline: Timeline) -> Finding | None:
    """Many configs stop on purpose a little before the end of their decay."""
    curve = timeline.curve
    end = curve.decay_end
    if end is None or end.step <= 2 * curve.steps:
        return None
    length = timeline.schedule.length
    run_length = describe_steps(timeline, curve.steps)
    return InvalidSchedule.at(
        end.setting,
        f"{end.setting}, but the run ends after {run_length}, in the first half of the decay",
        harmless(f"the learning rate does not finish its decay{_and_last_rate(timeline)}"),
        fix=f"set {end.setting.name}: {length.value}",
        related=[length],
    )


def _early_decay(timeline: Timeline) -> Finding | None:
    """Report a decay that ends before the run, if the rate is not 0 after it."""
    curve = timeline.curve
    end = curve.decay_end
    if end is None or end.step >= curve.configured_steps:
        return None
    length = timeline.schedule.length
    first_step = max(end.step, curve.warmup_end.step if curve.warmup_end else 0)
    first = curve.rate_at(first_step)
    highest = max(point.rate for point in timeline.points if point.step >= first_step)
    rest = f"the last {describe_steps(timeline, curve.steps - first_step)}"
    if highest > first:
        effect = f"in {rest}, the learning rate rises again from {first:.3g} to {describe_rate(timeline, highest)}"
    else:
        effect = f"for {rest}, the learning rate stays at {describe_rate(timeline, first)}"
    fix = f"set {end.setting.name}: {length.value}"
    return InvalidSchedule.at(end.setting, f"{end.setting}, but {length}", harmless(effect), fix=fix, related=[length])
