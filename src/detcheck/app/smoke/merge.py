"""Runs the smoke test of a config, and joins its result with that of the static check."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from detcheck.app.config_result import ConfigResult
from detcheck.app.options import Options
from detcheck.app.smoke.findings import Interpreter
from detcheck.app.smoke.run import Transcript, run_probe
from detcheck.app.suppression import without_ignored
from detcheck.config.config import Config
from detcheck.core.coverage import Coverage, MainCheck, SmokeSummary, Status
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.skipped import Skipped
from detcheck.core.topic import Topic
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.common.probe.messages import Stage
from detcheck.frameworks.common.smoke import SmokeTest
from detcheck.rules.classes.incomplete import OR_SMOKE, IncompleteCheck
from detcheck.rules.registry import RULES
from detcheck.rules.run import Run
from detcheck.utils.records import replace

_ELSEWHERE = "check it where it will train"
_TRY_TRAINING = "short training run"  # in the step of a check that only a real run can make
CheckPlans = Callable[[Sequence[Plan]], tuple[ConfigResult, Sequence[Run[Plan]]]]


class SmokeCheck:
    """The smoke test of one config. `result` starts as that of the static check."""

    def __init__(self, static: ConfigResult, options: Options, check_plans: CheckPlans) -> None:
        self.result = _under_smoke(static)
        self._static = self.result
        self._options = options
        self._check_plans = check_plans

    def run(self, framework: Framework, config: Config, plan: Plan) -> ConfigResult:
        try:
            test = framework.smoke_test(config, plan.launch)
            if _has_errors(self.result.findings):
                raise Unknown("nothing was run, because the static check found an error", step="fix that first")
            transcript = run_probe(
                test, plan, partial(self._apply_rules, test), self._options.smoke_timeout, self._options.progress
            )
        except Unknown as unknown:
            not_run = Skipped(config.path, Topic.SMOKE.label, str(unknown), unknown.step)
            return replace(self.result, skipped=[*self.result.skipped, not_run], smoke=SmokeSummary())

        messages = transcript.messages
        interpreter = Interpreter(test, transcript.plans[0] if transcript.plans else plan, self.result.findings)
        found = [finding for finding in interpreter.findings(messages) if finding.rule not in self._options.ignored]
        shown = without_ignored(found, self._options.project)
        result = _without_answered(self.result, transcript)
        findings = result.findings
        if _has_errors(shown):  # the crash is the reason why the rest was not checked
            findings = [finding for finding in findings if finding.rule != IncompleteCheck.name]
        return replace(
            result,
            findings=_by_severity([*findings, *shown]),
            skipped=[*result.skipped, *interpreter.skipped(messages)],
            ignored_count=result.ignored_count + len(found) - len(shown),
            smoke=transcript.summary(),
        )

    def _apply_rules(self, test: SmokeTest, plans: Sequence[Plan]) -> Sequence[Run[Plan]] | None:
        """Each call has all of the run so far, so its result replaces that of the call before."""
        if not plans:
            return ()
        real, runs = self._check_plans(plans)
        real = replace(real, findings=[_in_a_file(finding, test, plans) for finding in real.findings])
        self.result = _merged(self._static, _under_smoke(real), test)
        return None if _has_errors(self.result.findings) else runs


def _has_errors(findings: Sequence[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR for finding in findings)


def _by_severity(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity.rank)


def _in_a_file(finding: Finding, test: SmokeTest, plans: Sequence[Plan]) -> Finding:
    """Move a finding on records in memory to the user's line that provides them. The record is shown below it."""
    if not (finding.place.path.startswith("<") and finding.datasets):
        return finding
    name = finding.datasets[0].name
    named_at = (split.place for plan in plans for split in plan.splits if split.name == name)
    place = test.place_of_dataset(name) or next(named_at, Place(finding.config))
    return replace(finding, place=place)


def _under_smoke(result: ConfigResult) -> ConfigResult:
    """List as not checked what is wrong only on this machine. The run may be meant for another one.

    Also remove the advice to pass --smoke.
    """
    findings = []
    skipped = list(result.skipped)
    for finding in result.findings:
        rule = RULES[finding.rule]
        if rule.depends_on_machine:
            skipped.append(Skipped(result.path, rule.topic.label, finding.message, _ELSEWHERE))
        else:
            findings.append(replace(finding, fix=finding.fix.removesuffix(OR_SMOKE)))
    return replace(result, findings=findings, skipped=skipped)


def _without_answered(result: ConfigResult, transcript: Transcript) -> ConfigResult:
    """Remove from the list of what was not checked the parts that have now really run."""
    summary = transcript.summary()
    answered = set()
    coverage = result.coverage
    if summary.samples and not transcript.was_stopped_in(Stage.SAMPLES):
        answered |= {Topic.MAPPER.label, Topic.READER.label}
        if coverage.checks[MainCheck.READER] is Status.NOT_CHECKED:  # most samples were not tried
            coverage = replace(coverage, checks={**coverage.checks, MainCheck.READER: Status.PARTLY})
    if summary.evaluations and not transcript.was_stopped_in(Stage.EVALUATION):
        answered.add(Topic.EVALUATOR.label)
    tried = {Topic.CONFIG.label, Topic.MODEL.label, Topic.TRAINING.label} if summary.steps else set()
    skipped = [
        item
        for item in result.skipped
        if item.is_bug or not (item.check in answered or (item.check in tried and _TRY_TRAINING in item.step))
    ]
    return replace(result, skipped=skipped, coverage=coverage)


def _merged(static: ConfigResult, real: ConfigResult, test: SmokeTest) -> ConfigResult:
    """Add what only the real run shows. The static check has the better places for what both have found."""
    findings = [finding for finding in static.findings if finding.rule != IncompleteCheck.name]
    known = {_subject(finding) for finding in findings}
    for finding in real.findings:
        if _subject(finding) not in known and (test.extends_static_plan or _is_open(finding, static.coverage)):
            findings.append(replace(finding, config=static.path))
    # What the static check could decide is not open, even if the real run shows less about it.
    open_before = {topic.label for topic in Topic if static.coverage.checks[topic.main_check] is not Status.RAN}
    skipped = [item for item in static.skipped if item.is_bug or item.step == _ELSEWHERE]
    skipped += (item._replace(config=static.path) for item in real.skipped if item.is_bug or item.check in open_before)
    return replace(
        static,
        findings=_by_severity(findings),
        skipped=list(dict.fromkeys(skipped)),
        coverage=Coverage.best(static.coverage, real.coverage),
        ignored_count=max(static.ignored_count, real.ignored_count),
    )


def _is_open(finding: Finding, static: Coverage) -> bool:
    """Return whether the static check has left the subject of a finding open. If not, it knows more about it."""
    if finding.rule == IncompleteCheck.name:
        return static.is_incomplete
    if finding.datasets and static.checks[MainCheck.ANNOTATIONS] is not Status.RAN:
        return True
    return static.checks[RULES[finding.rule].topic.main_check] is not Status.RAN


def _subject(finding: Finding) -> object:
    return finding.rule, finding.severity, frozenset(dataset.name for dataset in finding.datasets)
