"""Applies checks to runs. The engine knows no rule by name."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from detcheck.core.coverage import Coverage, MainCheck, Status
from detcheck.core.errors import Unknown
from detcheck.core.finding import DatasetName, Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.core.skipped import InternalError, Skipped
from detcheck.core.topic import Topic
from detcheck.rules.checks import Check, checks_for
from detcheck.rules.evidence import Evidence
from detcheck.rules.run import Run
from detcheck.snapshot import ROUTE
from detcheck.utils.records import replace
from detcheck.utils.text import join_names


class Result(Struct, frozen=True):
    """What the checks found in the runs of one config."""

    findings: list[Finding]
    skipped: list[Skipped]
    coverage: Coverage
    evidence: list[Evidence]


def apply(runs: Iterable[Run[Plan]], ignored: Collection[str]) -> Result:
    """Apply to each run the checks for its plan, and leave out the findings of ignored rules."""
    findings: dict[object, Finding] = {}
    checked_runs = []
    for run in runs:
        checked = _CheckedRun(run)
        for check in checks_for(run.plan):
            if ignored and all(rule.name in ignored for rule in check.rules):
                continue
            for finding in checked.apply(check):
                if finding.rule not in ignored:
                    _add(findings, finding)
        checked.measure_coverage()
        checked_runs.append(checked)
    coverage = Coverage.total(checked.coverage for checked in checked_runs)
    return Result(
        sorted(findings.values(), key=lambda finding: finding.severity.rank),
        list(dict.fromkeys(_skipped(checked_runs, coverage))),
        coverage,
        [checked.evidence for checked in checked_runs if checked.evidence],
    )


def _add(findings: dict[object, Finding], finding: Finding) -> None:
    """Add a finding. Two splits of one file may show the same problem; then the more severe finding is kept."""
    key = (finding.rule, finding.place, finding.message)
    if earlier := findings.get(key):
        worse = finding if finding.severity.rank < earlier.severity.rank else earlier
        finding = replace(worse, datasets=tuple(dict.fromkeys([*earlier.datasets, *finding.datasets])))
    findings[key] = finding


def _as_recorded(finding: Finding) -> Finding:
    """A snapshot may be older than the config, so `--fix` never follows it."""
    if all(place.route != ROUTE for place in (finding.place, *(related.place for related in finding.related))):
        return finding
    step = "if the data has changed, run `detcheck snapshot`"
    return replace(finding, fix=f"{finding.fix}; {step}" if finding.fix else step, edit=None)


def _skipped(checked_runs: Sequence[_CheckedRun], coverage: Coverage) -> Iterator[Skipped]:
    not_run = coverage.having(Status.NOT_CHECKED)
    for checked in checked_runs:
        for item, affected in checked.skipped.items():
            yield item._replace(main_checks=tuple(check.value for check in affected if check in not_run))


class _CheckedRun:
    """Collects what happens while checks are applied to one run. A bug in one check does not stop the others."""

    def __init__(self, run: Run[Plan]) -> None:
        self._run = run
        self._decided: set[MainCheck] = set()
        self.skipped: dict[Skipped, tuple[MainCheck, ...]] = {}  # with the main checks that each one affects
        self.coverage = Coverage.of_nothing()
        self.evidence: Evidence | None = None

    def apply(self, check: Check) -> list[Finding]:
        found = []
        for arguments in self._arguments_for(check):
            try:
                for finding in check.function(self._run, *arguments):
                    if doubt := self._run.plan.doubt_about(finding, check.topic):
                        self._skip(check, doubt)
                    elif outcome := self._run.plan.environment.decide(finding.outcome):
                        decided = self._for_this_copy(replace(finding, outcome=outcome), check.topic, arguments)
                        found.append(self._completed(decided, arguments))
            except Exception as error:
                self._skip(check, error)
            else:
                self._decided.add(check.topic.main_check)
        return found

    def measure_coverage(self) -> None:
        """Work out which main checks ran. Call it after all checks have been applied."""
        config = self._run.plan.config
        try:
            self.evidence = Evidence(self._run)
        except Exception as error:
            self.skipped[Skipped.by_bug(config, Topic.CONFIG.label, InternalError.of(error))] = ()
            return
        undecided = {check for checks in self.skipped.values() for check in checks}
        self.coverage = self.evidence.coverage(self._decided, undecided)
        for gap in self.evidence.gaps:
            self.skipped[Skipped(config, gap.topic.label, gap.reason, gap.step)] = gap.topic.stopped_checks

    def _arguments_for(self, check: Check) -> list[tuple[object, ...]]:
        """Return the arguments after `run` for each call of a check."""
        if check.each is None:
            return [()]
        calls: list[tuple[object, ...]] = []
        try:
            for subject in check.each(self._run):
                calls.append((subject,))
        except Exception as error:
            self._skip(check, error)
        return calls

    def _for_this_copy(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Finding:
        """Turn an error into a warning if the user's copy of the framework has other code than it was verified on."""
        if finding.severity is not Severity.ERROR:
            return finding
        changed = self._run.plan.changed_code(finding, topic, subjects)
        if not changed:
            return finding
        doubt = f"this may not apply, because your copy has other code in {join_names(changed, 3)}"
        outcome = Outcome(Severity.WARNING, f"in the releases that detcheck knows, {finding.consequence} ({doubt})")
        return replace(finding, outcome=outcome, edit=None)

    def _completed(self, finding: Finding, arguments: Sequence[object]) -> Finding:
        plan = self._run.plan
        related = (*plan.included_via(finding.place.path), *finding.related)
        datasets = finding.datasets or self._datasets_in(arguments)
        if self._run.uses_snapshot:
            finding = _as_recorded(finding)
        return replace(finding, config=plan.config, related=related, datasets=datasets)

    def _datasets_in(self, subjects: Sequence[object]) -> list[DatasetName]:
        found = []
        for subject in subjects:
            if isinstance(subject, Split):
                found.append(self._run.name_of(subject))
            elif isinstance(subject, tuple):
                found += self._datasets_in(subject)
        return found

    def _skip(self, check: Check, error: Exception) -> None:
        config = self._run.plan.config
        if isinstance(error, Unknown):
            item = Skipped(config, check.topic.label, str(error), error.step)
        else:
            item = Skipped.by_bug(config, check.topic.label, InternalError.of(error, check.rules[0].name))
        self.skipped[item] = (check.topic.main_check,)
