"""A row of a constraint table, the conditions of a row, and the table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any

from detcheck.core.component import Component
from detcheck.core.constraints.requirement import Requirement, Violation
from detcheck.core.errors import NotApplicable
from detcheck.core.launch import Phase
from detcheck.utils.records import replace

Condition = Callable[[Any], object]  # called with the component


def value_is(key: str, *values: object) -> Condition:
    """Apply a row only if another argument has one of these values."""
    return lambda component: component.value(key) in values


def is_on(key: str) -> Condition:
    """Apply a row only if another argument is true, or not empty."""
    return lambda component: component.value(key)


def kind_is(key: str, *kinds: str) -> Condition:
    """Apply a row only if a child is of one of these kinds."""
    return lambda component: component.child(key).kind in kinds


@cache  # the operators of a Flag are slow, and this is called for every row
def _overlap(first: Phase, second: Phase) -> bool:
    return bool(first & second)


@dataclass(frozen=True, eq=False)
class Constraint:
    """One thing that the framework requires of one argument. The run crashes if it is violated."""

    kind: str | tuple[str, ...]  # the `Component.kind` that it is for
    key: str
    requirement: Requirement
    _: KW_ONLY
    when: Condition | None = None
    because: str | None = None  # the key of an argument that the finding names as the reason
    phases: Phase = Phase.ANY  # the parts of a run in which the framework fails
    versions: str = ""  # in which the framework fails, as in `core/versions.py`; by default, in all
    needs_known_versions: bool = False  # stock configs violate it, so it gives no warning if the versions are not known
    error: str = ""  # what the framework raises; by default, that of the table
    fix: str = ""

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.kind,) if isinstance(self.kind, str) else self.kind

    def check(self, component: Component) -> Violation | None:
        """Return how the component violates this row, or None. Raises `Unknown` if that cannot be known."""
        if not _overlap(self.phases, component.phases):
            return None
        try:
            if self.when and not self.when(component):
                return None
            violation = self.requirement.check(component, self.key)
            if violation and self.because:
                return replace(violation, because=[*violation.because, component.setting(self.because)])
        except NotApplicable:
            return None
        return violation


class ConstraintTable:
    """All constraints of one framework.

    `default_error` is quoted for a row without its own. A value of the wrong type is reported as `type-mismatch` if
    the framework has typed keys, and as `invalid-value` if it does not.
    """

    def __init__(self, rows: Iterable[Constraint], *, default_error: str = "", has_typed_keys: bool = True) -> None:
        self.rows = tuple(rows)
        self.default_error = default_error
        self.has_typed_keys = has_typed_keys
        self._by_kind: dict[str, dict[str, list[Constraint]]] = {}
        for row in self.rows:
            for kind in row.kinds:
                self._by_kind.setdefault(kind, {}).setdefault(row.key, []).append(row)

    def rows_by_key(self, kind: str) -> Mapping[str, Sequence[Constraint]]:
        """Return the rows for one kind of component."""
        return self._by_kind.get(kind, {})

    def rows_for(self, component: Component) -> Iterable[Sequence[Constraint]]:
        """Return the rows for each argument of a component. A subclass may leave out rows that it cannot violate."""
        return self.rows_by_key(component.kind).values()
