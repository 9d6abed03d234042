"""Removes the `incomplete-check` warnings and the skipped checks that another finding already explains."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from detcheck.core.coverage import MainCheck
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.place import Related
from detcheck.core.skipped import Skipped
from detcheck.core.topic import Topic
from detcheck.rules.classes.incomplete import DEFAULT_FIX, OR_SMOKE, IncompleteCheck
from detcheck.rules.data.files import MissingDataset
from detcheck.rules.evidence import Evidence
from detcheck.rules.registry import RULES, Blocked
from detcheck.utils.records import replace


def without_needless_warnings(findings: Sequence[Finding]) -> list[Finding]:
    """Keep one `incomplete-check` of a config for each cause that no other finding explains."""
    explanations = _Explanations(findings)
    kept = []
    causes = set()
    for finding in findings:
        if finding.rule == IncompleteCheck.name:
            if finding.cause in causes or explanations.cover([dataset.name for dataset in finding.datasets]):
                continue
            causes.add(finding.cause)
        kept.append(finding)
    return kept


def with_one_warning(findings: Sequence[Finding]) -> list[Finding]:
    """Merge the `incomplete-check` findings of a config into the first."""
    warnings = [finding for finding in findings if finding.rule == IncompleteCheck.name]
    if len(warnings) < 2:
        return list(findings)
    first, *rest = warnings
    related = list(first.related)
    for finding in rest:
        step = "" if finding.fix in (first.fix, DEFAULT_FIX, DEFAULT_FIX + OR_SMOKE) else f"; {finding.fix}"
        related.append(Related(finding.place, finding.cause + step))
    merged = replace(first, related=related, cause="\n".join(finding.cause for finding in warnings))
    others = [finding for finding in findings if finding.rule != IncompleteCheck.name]
    return sorted([*others, merged], key=lambda finding: finding.severity.rank)


def mark_explained(
    skipped: Sequence[Skipped], evidence: Sequence[Evidence], findings: Sequence[Finding]
) -> list[Skipped]:
    """Mark the skipped checks that would only repeat a finding: its reason, or the step that gets a dataset read."""
    reasons = _explained_reasons(evidence, findings)
    steps = {finding.fix.removesuffix(OR_SMOKE) for finding in findings if finding.rule == IncompleteCheck.name}
    marked = []
    for item in skipped:
        repeats_step = item.check == Topic.ANNOTATIONS.label and item.step in steps
        marked.append(item._replace(is_explained=repeats_step or item.reason in reasons))
    return marked


def _explained_reasons(evidence: Sequence[Evidence], findings: Sequence[Finding]) -> set[str]:
    """Return the reasons for skipped checks that these findings state already."""
    explanations = _Explanations(findings)
    reasons = {finding.cause for finding in findings if finding.rule == IncompleteCheck.name}
    for of_run in evidence:
        if not of_run.run.reads_data:
            continue
        for gap, split in [*of_run.attempts[MainCheck.ANNOTATIONS].obstacles, *of_run.uncompared()]:
            if explanations.cover([split.name] if split else []):
                reasons.add(gap.reason)
        for gap, split in of_run.attempts[MainCheck.IMAGES].obstacles:
            if split and split.name in explanations.missing_datasets:
                reasons.add(gap.reason)
        if explanations.are_about_weights:
            reasons.update(gap.reason for gap, _ in of_run.attempts[MainCheck.WEIGHTS].obstacles)
    return reasons


class _Explanations:
    """What the findings of one config say cannot be read."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.are_about_weights = bool(_blocking(findings, Blocked.WEIGHTS))
        self.missing_datasets = _datasets_in(finding for finding in findings if finding.rule == MissingDataset.name)
        self._unreadable_datasets = _datasets_in(_blocking(findings, Blocked.DATASET))
        self._are_about_config = any(
            finding.severity is Severity.ERROR for finding in _blocking(findings, Blocked.CONFIG)
        )

    def cover(self, datasets: Sequence[str]) -> bool:
        """Return whether the findings explain why one of these datasets was not read."""
        return self._are_about_config or not self._unreadable_datasets.isdisjoint(datasets)


def _blocking(findings: Sequence[Finding], blocked: Blocked) -> list[Finding]:
    return [finding for finding in findings if RULES[finding.rule].blocks is blocked]


def _datasets_in(findings: Iterable[Finding]) -> set[str]:
    return {dataset.name for finding in findings for dataset in finding.datasets}
