"""The result of a check."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from detcheck.findings import Finding, Place, Related, Severity, Skipped
from detcheck.output import text
from detcheck.output.encoding import JSON_VERSION, to_json
from detcheck.output.terminal import Painter, safe
from detcheck.words import count


@dataclass(frozen=True, repr=False)
class Report:
    findings: Sequence[Finding] = ()
    skipped: Sequence[Skipped] = ()
    configs: Sequence[str] = ()  # those that were checked
    frameworks: dict[str, str] = field(default_factory=dict)  # for each, where its class names were taken from
    datasets: int = 0
    images: int = 0
    annotations: int = 0
    seconds: float = 0.0
    rule_summaries: dict[str, str] = field(default_factory=dict)  # of those that have found something
    silenced: int = 0  # findings that a comment has taken out

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.ERROR]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.WARNING]

    @property
    def broke_down(self) -> bool:
        """Whether a bug of detcheck's own stopped a check."""
        return any(item.is_bug for item in self.skipped)

    def passes(self, *, strict: bool = False) -> bool:
        return not (self.errors or (strict and self.warnings) or self.broke_down)

    def raise_on_error(self, *, strict: bool = False) -> None:
        """Raise `CheckError` if there is an error or, under `strict`, a warning."""
        if not self.passes(strict=strict):
            raise CheckError(self)

    def to_text(self, *, concise: bool = False, colour: bool = False) -> str:
        paint = Painter(colour)
        lines: list[str] = []
        for finding, elsewhere in self._distinct:
            lines += [text.concise(finding, paint)] if concise else [*text.full(finding, elsewhere, paint), ""]
        lines += text.not_checked(self.skipped, self._is_of_several)
        if not concise:
            lines += (safe(f"names from {origin}") for origin in dict.fromkeys(self.frameworks.values()))
        return "\n".join([*lines, self.summary(colour=colour)])

    def summary(self, *, colour: bool = False) -> str:
        paint = Painter(colour)
        scope = count(len(self.configs), "config")
        if self.datasets:
            rows = f"{count(self.images, 'image')}, {count(self.annotations, 'box')}"
            scope += f" and {count(self.datasets, 'dataset')} ({rows})"
        tally = paint("incomplete: ", "error") * self.broke_down + text.tally(self.findings, paint)
        tally += f", {self.silenced:,} ignored" * bool(self.silenced)
        return f"{tally} in {scope}, {self.seconds:.1f} s"

    def to_json(self) -> str:
        """As `schemas/report.schema.json` describes it."""
        findings = [
            {
                "rule": finding.rule,
                "severity": finding.severity.value,
                "config": finding.config,
                **_place(finding.place),
                "message": finding.message,
                "consequence": finding.consequence,
                "fix": finding.fix or None,
                "related": [{**_place(place), "message": message} for place, message in finding.related],
            }
            for finding in self.findings
        ]
        configs = [{"config": config, "names_from": self.frameworks.get(config)} for config in self.configs]
        skipped = [item._asdict() for item in self.skipped]
        return to_json({"version": JSON_VERSION, "findings": findings, "skipped": skipped, "configs": configs})

    def to_sarif(self) -> str:
        from detcheck.output import ci

        return to_json(ci.sarif(self.findings, self.skipped, self.rule_summaries))

    def to_github(self) -> str:
        """Workflow commands, which GitHub Actions shows as annotations."""
        from detcheck.output import ci

        return "\n".join([*ci.workflow_commands(self.findings, self.skipped), self.summary()])

    def to_html(self) -> str:
        """A fragment that brings its own styles."""
        from detcheck.output.html.findings import report_html

        return report_html(self._distinct, text.not_checked(self.skipped, self._is_of_several), self.summary())

    def with_absolute_paths(self) -> Report:
        def moved(place: Place) -> Place:
            return place._replace(path=os.path.abspath(place.path)) if os.path.lexists(place.path) else place

        findings = [
            replace(
                finding,
                place=moved(finding.place),
                config=moved(Place(finding.config)).path,
                related=[Related(moved(place), message) for place, message in finding.related],
            )
            for finding in self.findings
        ]
        return replace(self, findings=findings)

    @property
    def _is_of_several(self) -> bool:
        return len({*self.configs, *(item.config for item in self.skipped)}) > 1

    @property
    def _distinct(self) -> list[tuple[Finding, list[str]]]:
        """Each fault once, with the configs to name beside it."""
        several, groups = self._is_of_several, text.distinct(self.findings)
        return [(one, configs if several and configs != [one.place.path] else []) for one, configs in groups]

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()


class CheckError(Exception):
    """Its text is the report."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"\n{self.report.to_text()}"


def _place(place: Place) -> dict[str, Any]:
    return {"path": place.path, "cell": place.cell, "line": place.line, "column": place.column, "route": place.route}
