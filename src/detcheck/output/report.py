"""The result of a check."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from detcheck.core.coverage import Coverage, SmokeSummary, Status
from detcheck.core.environment import EnvironmentSummary
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.place import Place, Related
from detcheck.core.skipped import Skipped
from detcheck.output import text
from detcheck.output.encoding import JSON_VERSION, place_fields, skipped_fields, to_json
from detcheck.output.groups import Group, by_cause, by_place, shortened
from detcheck.output.terminal import Painter, safe
from detcheck.utils.records import replace
from detcheck.utils.text import plural


@dataclass(frozen=True, repr=False)
class Report:
    """The findings of a check, and what could not be checked. `docs/python.md` describes the public members."""

    findings: Sequence[Finding] = ()
    skipped: Sequence[Skipped] = ()
    configs: Sequence[str] = ()  # the configs that were checked
    frameworks: dict[str, str] = field(default_factory=dict)  # for each config, the definitions it was checked against
    environments: dict[str, EnvironmentSummary] = field(default_factory=dict)  # for each config that has one
    datasets: int = 0
    images: int = 0
    annotations: int = 0
    seconds: float = 0.0
    rule_summaries: dict[str, str] = field(default_factory=dict)  # for the rules that have findings
    ignored_count: int = 0  # findings that a comment or the settings have removed
    coverage: dict[str, Coverage] = field(default_factory=dict)  # for each config
    smoke: dict[str, SmokeSummary] = field(default_factory=dict)  # for each config, if --smoke was given
    strict: bool = False  # the default for whether warnings fail the check

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.ERROR]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.WARNING]

    @property
    def broke_down(self) -> bool:
        """Whether an internal error, which is a bug in detcheck, stopped a check."""
        return any(item.is_bug for item in self.skipped)

    @property
    def checks(self) -> dict[str, str]:
        """The status of each of the six main checks, over all configs."""
        return self._total.names()

    @property
    def is_incomplete(self) -> bool:
        """Whether a bug stopped a check, classes were not compared with the data, or a smoke test ran no model."""
        lacks_smoke_test = not all(test.ran_the_model for test in self.smoke.values())
        return self.broke_down or self._total.is_incomplete or lacks_smoke_test

    @property
    def uses_snapshot(self) -> bool:
        """Whether `detcheck.lock` took the place of the data for at least one config."""
        return self._total.uses_snapshot

    def passes(self, *, strict: bool | None = None) -> bool:
        """Return whether there is no error, no internal error and, under `strict`, no warning."""
        if strict is None:
            strict = self.strict
        return not (self.errors or (strict and self.warnings) or self.broke_down)

    def raise_on_error(self, *, strict: bool | None = None) -> None:
        """Raise `CheckError` unless the report passes."""
        if not self.passes(strict=strict):
            raise CheckError(self)

    def to_text(
        self, *, concise: bool = False, colour: bool = False, show_all: bool = False, verbose: bool = False
    ) -> str:
        """Return the report as the command prints it.

        A long report is shortened, unless `show_all` is set. `verbose` adds the tracebacks of internal errors.
        """
        paint = Painter(color=colour)
        lines: list[str] = []
        if concise:  # an editor needs every place
            groups = by_place(self.findings, name_configs=False)
            lines += (text.concise(group.finding, paint) for group in groups)
        else:
            groups = self._groups(show_all=show_all)
            shown = groups if show_all else shortened(groups)
            for group in shown:
                lines += [*text.full(group, paint), ""]
            if len(shown) < len(groups):
                lines += text.omitted(groups, len(shown))
        if verbose:
            lines += text.tracebacks(self.skipped)
        lines += text.not_checked(self.skipped, name_configs=self._has_several_configs, show_all=show_all)
        if not concise:
            lines += map(safe, self._origin_lines())
        return "\n".join([*lines, *self._coverage_lines(), self._summary(groups, paint)])

    def _origin_lines(self) -> list[str]:
        lines = []
        for config, definitions in self.frameworks.items():
            if environment := self.environments.get(config):
                lines += [f"checked against {definitions}", f"environment: {environment}"]
            else:
                lines.append(f"checked against {definitions}; no training environment was found (see --python)")
        return list(dict.fromkeys(lines))

    def summary(self, *, colour: bool = False) -> str:
        """Return the last line of the text report."""
        return self._summary(self._groups(), Painter(color=colour))

    def to_json(self) -> str:
        """Return the report in the format of `schemas/report.schema.json`."""
        findings = [
            {
                "rule": finding.rule,
                "severity": finding.severity.value,
                "config": finding.config,
                **place_fields(finding.place),
                "message": finding.message,
                "consequence": finding.consequence,
                "fix": finding.fix or None,
                "related": [{**place_fields(place), "message": message} for place, message in finding.related],
            }
            for finding in self.findings
        ]
        configs = [
            {
                "config": config,
                "names_from": self.frameworks.get(config),
                "environment": _environment(self.environments.get(config)),
                "coverage": _coverage(self.coverage.get(config, Coverage.of_nothing())),
                "smoke": _smoke(self.smoke.get(config)),
            }
            for config in self.configs
        ]
        return to_json(
            {
                "version": JSON_VERSION,
                "findings": findings,
                "skipped": list(map(_skipped, self.skipped)),
                "configs": configs,
                "coverage": _coverage(self._total),
            }
        )

    def to_sarif(self) -> str:
        """Return the report as a SARIF 2.1.0 log."""
        from detcheck.output.sarif import sarif_log

        groups = by_place(self.findings, name_configs=True)
        return to_json(sarif_log(groups, self.skipped, self.rule_summaries, _coverage(self._total)))

    def to_github(self, *, show_all: bool = False) -> str:
        """Return the report as workflow commands, which GitHub Actions shows as annotations."""
        from detcheck.output.github import workflow_commands

        groups = by_place(self.findings, name_configs=True)
        commands = workflow_commands(groups, text.not_checked(self.skipped, name_configs=True, show_all=show_all))
        return "\n".join([*commands, *self._coverage_lines(), self._summary(groups, Painter(color=False))])

    def to_html(self, *, show_all: bool = False) -> str:
        """Return an HTML fragment with inline styles. A long report is shortened, unless `show_all` is set."""
        from detcheck.output.html.findings import report_html

        groups = self._groups(show_all=show_all)
        shown = groups if show_all else shortened(groups)
        footnotes = list(text.omitted(groups, len(shown))) if len(shown) < len(groups) else []
        footnotes += text.not_checked(self.skipped, name_configs=self._has_several_configs, show_all=show_all)
        return report_html(shown, [*footnotes, *self._coverage_lines()], self._summary(groups, Painter(color=False)))

    def with_absolute_paths(self) -> Report:
        """Return a copy in which the paths of all findings are absolute."""

        def absolute(place: Place) -> Place:
            return place._replace(path=os.path.abspath(place.path)) if os.path.lexists(place.path) else place

        findings = [
            replace(
                finding,
                place=absolute(finding.place),
                config=absolute(Place(finding.config)).path,
                related=[Related(absolute(place), message) for place, message in finding.related],
            )
            for finding in self.findings
        ]
        return replace(self, findings=findings)

    @property
    def _has_several_configs(self) -> bool:
        return len({*self.configs, *(item.config for item in self.skipped)}) > 1

    @property
    def _total(self) -> Coverage:
        return Coverage.total(self.coverage.values()) if self.coverage else Coverage.of_nothing(is_incomplete=False)

    def _groups(self, *, show_all: bool = False) -> list[Group]:
        group = by_place if show_all else by_cause
        return group(self.findings, name_configs=self._has_several_configs)

    def _coverage_lines(self) -> list[str]:
        lines = [text.coverage_line(list(self.coverage.values()))] if self.coverage else []
        return [*lines, text.smoke_line(list(self.smoke.values()))] if self.smoke else lines

    def _summary(self, groups: Sequence[Group], paint: Painter) -> str:
        # A line that counts errors cannot be mistaken for a clean result, so it needs no "incomplete".
        is_incomplete = self.broke_down or (self.is_incomplete and not self.errors)
        line = text.severity_counts(groups, paint, is_incomplete=is_incomplete)
        if self.ignored_count:
            line += f", {self.ignored_count:,} ignored"
        line += f" in {plural(len(self.configs), 'config')}"
        if self.datasets:
            rows = f"{plural(self.images, 'image')}, {plural(self.annotations, 'box')}"
            line += f" and {plural(self.datasets, 'dataset')} ({rows})"
        missing = text.missing_checks(self._total) if self.coverage else ""
        if missing:
            line += f"; {missing}"
        if others := {item.config for item in self.skipped}.difference(self.configs):
            line += f"; {plural(len(others), 'other file')} skipped"
        return f"{line}, {self.seconds:.1f} s"

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()


class CheckError(Exception):
    """A check did not pass. The message is the text of the report, which is also available as `report`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"\n{self.report.to_text()}"


def _skipped(item: Skipped) -> dict[str, Any]:
    bug = item.internal_error
    internal_error = {"rule": bug.rule or None, "message": bug.message, "traceback": bug.traceback} if bug else None
    return {**skipped_fields(item), "internal_error": internal_error}


def _environment(summary: EnvironmentSummary | None) -> dict[str, object] | None:
    if summary is None:
        return None
    return {"path": summary.folder, "found_by": summary.found_by, "versions": dict(summary.versions)}


def _smoke(test: SmokeSummary | None) -> dict[str, object] | None:
    if test is None:
        return None
    return {
        "started": test.was_started,
        "complete": test.is_complete,
        "samples": test.samples,
        "steps": test.steps,
        "predictions": test.predictions,
        "evaluations": test.evaluations,
    }


def _coverage(coverage: Coverage) -> dict[str, Any]:
    return {
        "checks": coverage.names(),
        "not_checked": len(coverage.having(Status.NOT_CHECKED)),
        "partly": len(coverage.having(Status.PARTLY)),
        "incomplete": coverage.is_incomplete,
        "snapshot": coverage.uses_snapshot,
    }
