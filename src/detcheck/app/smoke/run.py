"""One smoke test: starts the probe, applies the rules to the real run, and collects what happens to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct, field

from detcheck.app.smoke.process import started
from detcheck.app.smoke.samples import singled_out
from detcheck.core.coverage import SmokeSummary
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.core.progress import Progress
from detcheck.frameworks.common.probe.messages import (
    Entered,
    Failed,
    Finished,
    NotChecked,
    Predicted,
    Sampled,
    Scored,
    Setup,
    Stage,
    Stepped,
)
from detcheck.frameworks.common.smoke import SmokeTest
from detcheck.rules.run import Run

# Applies the rules to plans. It returns their runs, or None if it has found an error.
ApplyRules = Callable[[Sequence[Plan]], Sequence[Run[Plan]] | None]


class Transcript(Struct):
    """What the probe has said."""

    messages: list[object] = field(default_factory=list)
    plans: Sequence[Plan] = ()  # of the real run, if the probe got that far
    was_cut_short: bool = False  # a rule has found an error in the real run

    def was_stopped_in(self, *stages: Stage) -> bool:
        return any(isinstance(message, (Failed, NotChecked)) and message.stage in stages for message in self.messages)

    def summary(self) -> SmokeSummary:
        kinds = Counter(map(type, self.messages))
        return SmokeSummary(
            was_started=True,
            is_complete=not (self.was_cut_short or self.was_stopped_in(*Stage)),
            samples=sum(message.count for message in self.messages if isinstance(message, Sampled)),
            steps=kinds[Stepped],
            predictions=kinds[Predicted],
            evaluations=kinds[Scored],
            missed_its_step=not kinds[Stepped] and self.was_stopped_in(Stage.STEP),
        )


def run_probe(
    test: SmokeTest, plan: Plan, apply_rules: ApplyRules, time_limit: float, progress: Progress | None
) -> Transcript:
    """Raise `Unknown` if the probe cannot be started."""
    transcript = Transcript()
    stages = list(Stage)
    stage = Stage.SCRIPT
    with started(test, plan.launch, time_limit) as probe:
        for message in probe.messages():
            if isinstance(message, Finished):
                return transcript
            if isinstance(message, Setup):
                transcript.plans = test.plans(message.facts)
                runs = apply_rules(transcript.plans)
                if runs is None:
                    transcript.was_cut_short = True
                    return transcript  # the run would only show the same problem a second time
                probe.answer(singled_out(runs))
                continue
            transcript.messages.append(_on_this_machine(message, plan.launch))
            if isinstance(message, Entered):
                stage = message.stage
                if progress:
                    progress(f"smoke test: {stage.value}", stages.index(stage), len(stages))
        output = probe.last_output()
        crashes = (Failed(stage, "", error, output, []) for text, error in test.fatal_errors.items() if text in output)
        transcript.messages.append(next(crashes, None) or NotChecked(stage, probe.why_it_ended()))
    return transcript


def _on_this_machine(message: object, launch: Launch) -> object:
    """The run opens a path as it is written. If that is mapped to another folder, its failure is not the user's."""
    if isinstance(message, Failed):
        for prefix in launch.path_map:
            if prefix in message.error:
                reason = f"it opens {prefix}, and --path-map does not apply to a real run"
                return NotChecked(message.stage, reason, "run it on the machine that trains", message.frames)
    return message
