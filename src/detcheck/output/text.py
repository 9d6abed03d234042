"""The pieces of the text report, in its full form and in the concise form for editors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from detcheck.core.coverage import Coverage, MainCheck, SmokeSummary, Status
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.skipped import Skipped
from detcheck.output.excerpts import excerpt
from detcheck.output.groups import Group
from detcheck.output.terminal import Painter, safe, width
from detcheck.snapshot import LOCK_FILE
from detcheck.utils.text import join_names, plural

_MAX_REASONS = 10
_STATUS_LABELS = {
    Status.RAN: "ran",
    Status.PARTLY: "ran in part",
    Status.NOT_CHECKED: "did not run",
    Status.NOT_APPLICABLE: "do not apply",
}


def full(group: Group, paint: Painter) -> Iterator[str]:
    """Yield the lines of a finding, with the source line that it points at."""
    finding = group.finding
    place = finding.place
    severity = finding.severity.value
    margin = " " * (len(str(place.line or "")) + 1)
    yield paint(f"{severity}[{finding.rule}]", severity) + paint(f": {finding.message}", "bold")
    yield f"{margin}{paint('-->', 'frame')} {safe(str(place))}"
    if found := excerpt(place):
        bar = paint("|", "frame")
        yield f"{margin} {bar}"
        yield f" {paint(str(place.line), 'frame')} {bar} {safe(found.before + found.after)}"
        if place.column:
            yield f"{margin} {bar} {' ' * width(safe(found.before))}{paint('^', severity)}"
    for remark in remarks(group):
        yield f"{margin} {paint('=', 'frame')} {safe(remark)}"


def remarks(group: Group) -> list[str]:
    """Return the lines that follow the message: related places, the consequence and the fix."""
    finding = group.finding
    lines = [message if there == finding.place else f"{there}: {message}" for there, message in finding.related]
    if group.other_places:
        lines.append(f"also at {join_names(map(str, group.other_places), 3)}")
    if group.configs:
        lines.append(f"in {join_names(group.configs, 3)}")
    lines.append(finding.consequence)
    if finding.fix:
        lines.append(f"fix: {finding.fix}")
    return [line for line in lines if line]


def annotation(group: Group) -> str:
    """Return the text of a finding for a CI service, which shows the file and the line by itself."""
    place = group.finding.place
    headline = group.finding.message
    if place.cell:
        headline = f"cell {place.cell}, line {place.line or 1}: {headline}"
    if place.route:
        headline += f" ({place.route})"
    return "\n".join(map(safe, [headline, *remarks(group)]))


def concise(finding: Finding, paint: Painter) -> str:
    """Return a finding on one line, in the form that the problem matcher of an editor reads."""
    place = finding.place
    severity = finding.severity.value
    position = f"{place.file}:{place.line or 1}:{place.column or 1}"
    if position.lstrip().startswith("::"):  # GitHub Actions would read the line as a command
        position = f"./{position}"
    message = finding.message
    if place.route:
        message += f" ({place.route})"
    elif place.cell:  # a problem matcher has no field for a cell
        message += f" (cell {place.cell})"
    return f"{safe(position)}: {paint(f'{severity}[{finding.rule}]', severity)}: {safe(message)}"


def omitted(groups: Sequence[Group], shown: int) -> Iterator[str]:
    """Yield the lines that say that the report was shortened, with the number of findings of each rule."""
    yield f"{shown:,} of {len(groups):,} findings are shown; pass --all to see all of them. By rule:"
    counts = Counter((group.finding.severity, group.finding.rule) for group in groups)
    for (severity, rule), number in sorted(counts.items(), key=lambda item: (item[0][0].rank, -item[1])):
        yield f"{number:8,}  {severity.value}[{rule}]"
    yield ""


def not_checked(skipped: Sequence[Skipped], *, name_configs: bool, show_all: bool = True) -> list[str]:
    """Return one line for each reason that no finding states already. Internal errors come first."""
    by_reason: dict[str, list[Skipped]] = {}
    for item in skipped:
        if not item.is_explained:
            reason = item.internal_error.message if item.internal_error else item.reason
            by_reason.setdefault(reason, []).append(item)
    groups = sorted(by_reason.values(), key=lambda items: not items[0].is_bug)
    if show_all or len(groups) <= _MAX_REASONS + 1:
        return [_reason_line(items, name_configs=name_configs) for items in groups]
    groups.sort(key=lambda items: (not items[0].is_bug, -len({item.config for item in items})))
    lines = [_reason_line(items, name_configs=name_configs) for items in groups[:_MAX_REASONS]]
    return [*lines, f"not checked for {len(groups) - _MAX_REASONS:,} more reasons; pass --all to see them"]


def _reason_line(items: Sequence[Skipped], *, name_configs: bool) -> str:
    not_run = {name for item in items for name in item.main_checks}
    checks: list[str] = [check.value for check in MainCheck if check.value in not_run]
    if not checks:  # they ran in part, and the topics say which part is missing
        checks = list(dict.fromkeys(item.check for item in items))
    where = f" in {join_names(dict.fromkeys(item.config for item in items), 1)}" if name_configs else ""
    reason = items[0].reason
    if bug := items[0].internal_error:
        rules = dict.fromkeys(item.internal_error.rule for item in items if item.internal_error)
        reason = str(bug._replace(rule=join_names(filter(None, rules), 3)))
    advice = next((f"; {item.step}" for item in items if item.step), "")
    return safe(f"not checked: {join_names(checks, len(MainCheck))}{where} ({reason}){advice}")


def tracebacks(skipped: Sequence[Skipped]) -> Iterator[str]:
    """Yield the lines of one traceback for each internal error."""
    seen = set()
    for item in skipped:
        bug = item.internal_error
        if bug and bug.message not in seen:
            seen.add(bug.message)
            yield safe(f"while checking {item.config}, {bug}")
            yield from (safe(f"  | {line}") for line in bug.traceback.splitlines())
            yield ""


def coverage_line(parts: Sequence[Coverage]) -> str:
    """Return the line that says which of the main checks ran, given the coverage of each config."""
    total = Coverage.total(parts)
    pieces = []
    for status, label in _STATUS_LABELS.items():
        names = []
        for check in total.having(status):
            statuses = [part.checks[check] for part in parts if part.checks[check] is not Status.NOT_APPLICABLE]
            if status is Status.PARTLY and Status.RAN in statuses:
                names.append(f"{check.value} (fully in {statuses.count(Status.RAN):,} of {len(statuses):,})")
            else:
                names.append(check.value)
        if names:
            pieces.append(f"{label}: {', '.join(names)}")
    if total.uses_snapshot:
        pieces.append(f"the snapshot in {LOCK_FILE} was used in place of the data")
    return f"checks that {'; '.join(pieces)}"


def missing_checks(coverage: Coverage) -> str:
    """Return how many of the main checks did not run completely, in words. The text is empty if all did."""
    applicable = len(MainCheck) - len(coverage.having(Status.NOT_APPLICABLE))
    not_run = len(coverage.having(Status.NOT_CHECKED))
    partly = len(coverage.having(Status.PARTLY))
    if not_run and partly:
        return f"{not_run} of {plural(applicable, 'check')} did not run and {partly} ran in part"
    if not_run:
        return f"{not_run} of {plural(applicable, 'check')} did not run"
    return f"{partly} of {plural(applicable, 'check')} ran in part" if partly else ""


def severity_counts(groups: Sequence[Group], paint: Painter, *, is_incomplete: bool) -> str:
    """Return the number of findings of each severity. An incomplete check never says "no errors"."""
    found = Counter(group.finding.severity for group in groups)
    parts = [paint(plural(found[severity], severity.value), severity.value) for severity in Severity if found[severity]]
    if is_incomplete:
        return paint("incomplete: ", "warning") + (", ".join(parts) or "no findings")
    if not found[Severity.ERROR]:
        parts.insert(0, paint("no errors", "good"))
    return ", ".join(parts)


def smoke_line(tests: Sequence[SmokeSummary]) -> str:
    """Return the line that says what the smoke tests have really run."""
    if not any(test.was_started for test in tests):
        return "smoke test: not run"
    counts = {
        "sample": sum(test.samples for test in tests),
        "training step": sum(test.steps for test in tests),
        "prediction": sum(test.predictions for test in tests),
        "evaluation": sum(test.evaluations for test in tests),
    }
    done = ", ".join(plural(count, noun) for noun, count in counts.items() if count or noun == "sample")
    ending = "" if all(test.is_complete for test in tests) else "; some parts did not run"
    return f"smoke test: ran {done}{ending}"
