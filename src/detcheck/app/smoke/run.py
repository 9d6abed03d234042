"""One smoke test: starts the probe, applies the rules to the real run, and collects what happens to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from detcheck.app.smoke.process import started
from detcheck.app.smoke.samples import singled_out
from detcheck.core.plan.plan import Plan
from detcheck.core.progress import Progress
from detcheck.frameworks.common.probe.messages import Entered, Finished, NotChecked, Setup, Stage
from detcheck.frameworks.common.smoke import SmokeTest
from detcheck.rules.run import Run

# Applies the rules to plans. It returns their runs, or None if it has found an error.
ApplyRules = Callable[[Sequence[Plan]], Sequence[Run[Plan]] | None]


@dataclass
class Transcript:
    """What the probe has said."""

    messages: list[object] = field(default_factory=list)
    plans: Sequence[Plan] = ()  # of the real run, if the probe got that far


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
                    return transcript  # the run would only show the same problem a second time
                probe.answer(singled_out(runs))
                continue
            transcript.messages.append(message)
            if isinstance(message, Entered):
                stage = message.stage
                if progress:
                    progress(f"smoke test: {stage.value}", stages.index(stage), len(stages))
        transcript.messages.append(NotChecked(stage, probe.why_it_ended()))
    return transcript
