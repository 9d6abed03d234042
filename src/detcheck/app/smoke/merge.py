"""Runs the smoke test of a config, and joins its result with that of the static check."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from detcheck.app.config_result import ConfigResult
from detcheck.app.options import Options
from detcheck.app.smoke.findings import Interpreter
from detcheck.app.smoke.run import run_probe
from detcheck.app.suppression import without_ignored
from detcheck.config.config import Config
from detcheck.core.coverage import Coverage, MainCheck, SmokeSummary, Status
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.plan.plan import Plan
from detcheck.core.skipped import Skipped
from detcheck.core.topic import Topic
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.common.probe.messages import Sampled, Scored, Stepped
from detcheck.rules.classes.incomplete import IncompleteCheck
from detcheck.rules.registry import RULES
from detcheck.rules.run import Run

CheckPlans = Callable[[Sequence[Plan]], tuple[ConfigResult, Sequence[Run[Plan]]]]


class SmokeCheck:
    """The smoke test of one config. `result` starts as that of the static check."""

    def __init__(self, static: ConfigResult, options: Options, check_plans: CheckPlans) -> None:
        self.result = _without_machine_findings(static)
        self._static = self.result
        self._options = options
        self._check_plans = check_plans

    def run(self, framework: Framework, config: Config, plan: Plan) -> ConfigResult:
        try:
            test = framework.smoke_test(config, plan.launch)
            if _has_errors(self.result):
                raise Unknown("nothing was run, because the static check found an error", step="fix that first")
            transcript = run_probe(test, plan, self._apply_rules, self._options.smoke_timeout, self._options.progress)
        except Unknown as unknown:
            not_run = Skipped(config.path, Topic.SMOKE.label, str(unknown), unknown.step)
            return self.result._replace(skipped=[*self.result.skipped, not_run], smoke=SmokeSummary())

        messages = transcript.messages
        interpreter = Interpreter(test, transcript.plans[0] if transcript.plans else plan, self.result.findings)
        found = [finding for finding in interpreter.findings(messages) if finding.rule not in self._options.ignored]
        shown = without_ignored(found, self._options.project)
        skipped = list(interpreter.skipped(messages))
        summary = SmokeSummary(
            was_started=True,
            is_complete=not (skipped or _has_errors(self.result)),
            samples=sum(message.count for message in messages if isinstance(message, Sampled)),
            steps=sum(isinstance(message, Stepped) for message in messages),
            evaluations=sum(isinstance(message, Scored) for message in messages),
        )
        return self.result._replace(
            findings=_by_severity([*self.result.findings, *shown]),
            skipped=[*self.result.skipped, *skipped],
            ignored_count=self.result.ignored_count + len(found) - len(shown),
            smoke=summary,
        )

    def _apply_rules(self, plans: Sequence[Plan]) -> Sequence[Run[Plan]] | None:
        """Each call has all of the run so far, so its result replaces that of the call before."""
        if not plans:
            return ()
        real, runs = self._check_plans(plans)
        self.result = _merged(self._static, _without_machine_findings(real))
        return None if _has_errors(self.result) else runs


def _has_errors(result: ConfigResult) -> bool:
    return any(finding.severity is Severity.ERROR for finding in result.findings)


def _by_severity(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity.rank)


def _without_machine_findings(result: ConfigResult) -> ConfigResult:
    """List as not checked what is wrong only on this machine. The run may be meant for another one."""
    findings = []
    skipped = list(result.skipped)
    for finding in result.findings:
        rule = RULES[finding.rule]
        if rule.depends_on_machine:
            skipped.append(Skipped(result.path, rule.topic.label, finding.message, "check it where it will train"))
        else:
            findings.append(finding)
    return result._replace(findings=findings, skipped=skipped)


def _merged(static: ConfigResult, real: ConfigResult) -> ConfigResult:
    """Add what only the real run shows. The static check has the better places for what both have found."""
    findings = [finding for finding in static.findings if finding.rule != IncompleteCheck.name]
    known = {_subject(finding) for finding in findings}
    for finding in real.findings:
        if _subject(finding) not in known and _is_open(finding, static.coverage):
            findings.append(replace(finding, config=static.path))
    still_open = {item.check for item in real.skipped}
    skipped = [item for item in static.skipped if item.is_bug or item.check in still_open]
    open_before = {item.check for item in skipped}
    skipped += [item for item in real.skipped if item.is_bug or item.check not in open_before]
    return static._replace(
        findings=_by_severity(findings),
        skipped=skipped,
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
