"""Merges findings that are shown as one, and selects the findings that a long report shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from detcheck.core.finding import Finding
from detcheck.core.place import Place

_MAX_IN_FULL_REPORT = 30
_MAX_IN_SHORTENED_REPORT = 20


class Group(Struct, frozen=True):
    """A finding that represents itself and the findings that were merged into it."""

    finding: Finding
    configs: Sequence[str]  # the configs to list with it
    other_places: Sequence[Place]


def by_place(findings: Sequence[Finding], *, name_configs: bool) -> list[Group]:
    """Merge the findings that several configs have at one place, such as a line of their base."""
    return _grouped(findings, _place_key, name_configs=name_configs)


def by_cause(findings: Sequence[Finding], *, name_configs: bool) -> list[Group]:
    """Also merge findings at different places that have one cause, such as a missing folder."""
    return _grouped(findings, _cause_key, name_configs=name_configs)


def by_importance(groups: Sequence[Group]) -> list[Group]:
    """Put the most severe first. Within a severity, alternate between the rules."""
    ordered = sorted(_numbered(groups), key=lambda pair: (pair[1].finding.severity.rank, pair[0]))
    return [group for _, group in ordered]


def shortened(groups: Sequence[Group]) -> Sequence[Group]:
    """Return all groups or, if there are too many, the first of every rule and the most important others."""
    if len(groups) <= _MAX_IN_FULL_REPORT:
        return groups
    numbered = _numbered(by_importance(groups))
    room = _MAX_IN_SHORTENED_REPORT - sum(number == 0 for number, _ in numbered)
    shown = []
    for number, group in numbered:
        if number == 0:
            shown.append(group)
        elif room > 0:
            shown.append(group)
            room -= 1
    return shown


def _numbered(groups: Sequence[Group]) -> list[tuple[int, Group]]:
    """Pair each group with the number of earlier groups of its rule and severity."""
    seen: Counter[object] = Counter()
    numbered = []
    for group in groups:
        kind = (group.finding.rule, group.finding.severity)
        numbered.append((seen[kind], group))
        seen[kind] += 1
    return numbered


def _place_key(finding: Finding) -> object:
    return finding.rule, finding.severity, finding.place, finding.message


def _cause_key(finding: Finding) -> object:
    return (finding.rule, finding.severity, finding.cause) if finding.cause else _place_key(finding)


def _grouped(findings: Sequence[Finding], key: Callable[[Finding], object], *, name_configs: bool) -> list[Group]:
    by_key: dict[object, list[Finding]] = {}
    for finding in findings:
        by_key.setdefault(key(finding), []).append(finding)
    groups = []
    for members in by_key.values():
        places = list(dict.fromkeys(finding.place for finding in members))
        configs = list(dict.fromkeys(finding.config for finding in members))
        if not name_configs or {place.path for place in places}.issuperset(configs):
            configs = []
        groups.append(Group(members[0], configs, places[1:]))
    return groups
