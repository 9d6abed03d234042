"""Turns the messages of the probe into findings, and into the list of what was not checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from detcheck.app.explain.diagnosis import diagnose
from detcheck.app.explain.log_patterns import rule_fixes
from detcheck.app.explain.templates import VALUE
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity, harmless
from detcheck.core.place import Place, Related
from detcheck.core.plan.plan import Plan
from detcheck.core.skipped import Skipped
from detcheck.core.topic import Topic
from detcheck.frameworks.common.probe.messages import Failed, Frame, Loaded, NotChecked, Scored, Stepped
from detcheck.frameworks.common.smoke import SmokeTest, place_of
from detcheck.rules.classes.incomplete import IncompleteCheck
from detcheck.rules.registry import RULES
from detcheck.rules.training.smoke import ImperfectScore, NonFiniteLoss, SkippedWeights, SmokeCrash
from detcheck.utils.records import replace
from detcheck.utils.text import join_names, plural

MAX_ERROR_LENGTH = 400
MAX_CALLERS = 2
PERFECT_SCORE = 99.5  # metrics round, and some interpolate
USABLE_SCORE = 90  # a few objects are lost, but models can still be compared
EXPLAINABLE_SCORE = 50  # a warning, such as one about dropped boxes, rarely explains a greater loss


class Interpreter(Struct, frozen=True):
    test: SmokeTest
    plan: Plan  # of the real run if it is known, and otherwise of the static check
    earlier: Sequence[Finding]  # what the rules have found

    def findings(self, messages: Sequence[object]) -> Iterator[Finding]:
        for message in messages:
            if finding := self._finding(message):
                yield replace(finding, config=self.plan.config)

    def skipped(self, messages: Sequence[object]) -> Iterator[Skipped]:
        for message in messages:
            if isinstance(message, NotChecked):
                where = "".join(f", at {place}" for place in self._own_places(message.frames)[:1])
                reason = f"while {message.stage.value}{where}: {message.reason}"
                yield Skipped(self.plan.config, Topic.SMOKE.label, reason, message.step)

    def _finding(self, message: object) -> Finding | None:
        if isinstance(message, Failed):
            return self._crash(message)
        if isinstance(message, Loaded):
            return self._skipped_weights(message)
        if isinstance(message, Stepped) and message.not_finite:
            return self._non_finite_loss(message)
        if isinstance(message, Scored) and message.metric and (message.score is None or message.score < PERFECT_SCORE):
            return self._imperfect_score(message)
        return None

    def _crash(self, failure: Failed) -> Finding:
        places = self._own_places(failure.frames)
        is_raised_by_user = bool(failure.frames) and self.test.is_own(failure.frames[-1])
        setting = None if is_raised_by_user else self.test.blame(failure)
        if places:
            place = places[0]
            related = [Related(caller, "it is called from here") for caller in places[1 : 1 + MAX_CALLERS]]
            related += [Related(setting, "this setting may be the cause")] if setting else []
        else:
            place = setting or Place(self.plan.config)
            related = []
        if failure.frames and not is_raised_by_user:
            last = failure.frames[-1]
            related.append(Related(Place(last.path, last.line), f"it is raised here, in {last.function}"))
        message = f"the run crashes while {failure.stage.value}"
        if failure.sample:
            message += f", on {failure.sample}"
        outcome = self.plan.outcomes.crashes(failure.error[:MAX_ERROR_LENGTH])
        return SmokeCrash.at(place, message, outcome, fix=_advice(failure.traceback), related=related)

    def _skipped_weights(self, loaded: Loaded) -> Finding | None:
        place = Place(self.plan.config)
        with suppress(Unknown):
            place = next((weights.setting.place for weights in self.plan.weights), place)
        if not loaded.loaded:
            outcome = self.plan.outcomes.wrong_result("the whole model keeps its random weights")
            message = f"no tensor of {loaded.path} was loaded into the model"
            return SkippedWeights.at(place, message, outcome, fix="use a checkpoint of this architecture")
        only_predicts = not self.plan.launch.mode.trains
        skipped = [*loaded.mismatched, *loaded.missing] if only_predicts else loaded.mismatched
        if not skipped or any(RULES[finding.rule].topic is Topic.WEIGHTS for finding in self.earlier):
            return None
        message = f"{plural(len(skipped), 'tensor')} could not be loaded from {loaded.path}: {join_names(skipped, 3)}"
        if only_predicts and loaded.mismatched:
            outcome = self.plan.outcomes.degraded("these layers predict with random weights")
            return SkippedWeights.at(place, message, outcome, fix="use the config that the checkpoint was trained with")
        return SkippedWeights.at(place, message, harmless("they keep the values that the model was built with"))

    def _non_finite_loss(self, step: Stepped) -> Finding:
        message = f"the first training step gives NaN or infinity for {join_names(step.not_finite, 3)}"
        if step.sample:
            message += f", on {step.sample}"
        outcome = self.plan.outcomes.wrong_result("the model cannot learn from this loss, if the run does not stop")
        fix = "look for a division by zero in the loss, and for NaN in the weights and in the inputs"
        return NonFiniteLoss.at(Place(self.plan.config), message, outcome, fix=fix)

    def _imperfect_score(self, scored: Scored) -> Finding | None:
        may_be_explained = any(_warns_about(finding, scored.split) for finding in self.earlier)
        if may_be_explained and (scored.score or 0) >= EXPLAINABLE_SCORE:
            return None
        place = next((split.place for split in self.plan.splits if split.name == scored.split), Place(self.plan.config))
        score = "NaN" if scored.score is None else f"{scored.score:.1f}"
        images = plural(scored.images, "image")
        message = f"perfect predictions for {images} of {scored.split} get {scored.metric} {score}, and not 100"
        if may_be_explained or (scored.score or 0) >= USABLE_SCORE:
            outcome = self.plan.outcomes.degraded("no model can get the full score")
        else:
            outcome = self.plan.outcomes.wrong_result("its metric does not measure the model")
        fix = "give the evaluator the same images, boxes and class ids as the data loader"
        return ImperfectScore.at(place, message, outcome, fix=fix)

    def _own_places(self, frames: Sequence[Frame]) -> list[Place]:
        """Return the lines of the user's own code in a stack, starting with the deepest."""
        own = [frame for frame in reversed(frames) if self.test.is_own(frame)]
        return list(dict.fromkeys(place_of(frame, self.plan.config) for frame in own))


def _warns_about(finding: Finding, split: str) -> bool:
    is_warning = finding.severity is Severity.WARNING and finding.rule != IncompleteCheck.name
    return is_warning and any(dataset.name == split for dataset in finding.datasets)


def _advice(traceback: str) -> str:
    """Return the cause of an error and its fix, as far as `explain` knows them."""
    crash = diagnose(traceback).crash
    if crash is None or not crash.patterns:
        return ""
    pattern = crash.patterns[0]
    if pattern.cause is None:
        return rule_fixes()[pattern.rules[0]]
    values = dict(pattern.values)
    text = f"{pattern.cause.summary} {pattern.cause.fix}".replace("line above", "failing line")
    return VALUE.sub(lambda name: values.get(name[1], "...")[:MAX_ERROR_LENGTH], text)
