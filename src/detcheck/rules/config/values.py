"""Arguments that are missing, of the wrong type or out of range, according to the framework's constraint table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detcheck.core.component import Component
from detcheck.core.constraints.requirement import Problem, Violation
from detcheck.core.constraints.table import Constraint
from detcheck.core.edit import Assign
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.plan.plan import Plan
from detcheck.core.setting import Setting
from detcheck.rules.checks import check
from detcheck.rules.config.value_rules import InvalidValue, MissingSetting, TypeMismatch
from detcheck.rules.run import Run
from detcheck.utils.text import join_names


class Violated(NamedTuple):
    row: Constraint
    violation: Violation


def first_violation(component: Component, rows: Sequence[Constraint]) -> Violated | None:
    """Apply the rows for one argument, and return its first problem: presence, then type, then value.

    Raises `Unknown` if no row is violated, and one could not be decided.
    """
    violated = []
    doubt = None
    for row in rows:
        try:
            violation = row.check(component)
        except Unknown as unknown:
            doubt = unknown
            continue
        if violation:
            violated.append(Violated(row, violation))
    if violated:
        return min(violated, key=lambda one: one.violation.problem)
    if doubt:
        raise doubt
    return None


def _constrained_arguments(run: Run[Plan]) -> Iterator[tuple[Component, Sequence[Constraint]]]:
    table = run.plan.constraints
    for component in run.plan.components:
        for rows in table.rows_for(component):
            yield component, rows


def _holds(row: Constraint, plan: Plan) -> bool | None:
    """Return whether a row holds for the versions of the run, or None if they are not known."""
    return plan.environment.has(row.versions) if row.versions else True


@check(InvalidValue, TypeMismatch, MissingSetting, each=_constrained_arguments)
def check_constraints(run: Run[Plan], argument: tuple[Component, Sequence[Constraint]]) -> Iterator[Finding]:
    component, rows = argument
    # A row that may not hold gives only a warning, which must not hide the error of another row.
    certain = []
    possible = []
    for row in rows:
        holds = _holds(row, run.plan)
        if holds:
            certain.append(row)
        elif holds is None and not row.needs_known_versions:
            possible.append(row)
    if violated := first_violation(component, certain) or first_violation(component, possible):
        yield describe_violation(run.plan, component, violated)


def describe_violation(plan: Plan, component: Component, violated: Violated) -> Finding:
    """Return the finding for a violated row."""
    row, violation = violated
    outcome = plan.outcomes.crashes(row.error or plan.constraints.default_error).only_with(row.versions)
    fix = violation.advice.fix or row.fix
    reasons = f", because {join_names(map(str, violation.because))}" if violation.because else ""
    if violation.problem is Problem.MISSING:
        message = violation.message or f"{component.label} does not set {row.key}"
        return MissingSetting.at(violation.place or component.place, message, outcome, fix=fix or f"set {row.key}")

    setting = violation.subject or component.setting(row.key)
    is_type_mismatch = violation.problem is Problem.TYPE and plan.constraints.has_typed_keys
    rule = TypeMismatch if is_type_mismatch else InvalidValue
    changed, *others = by_likely_change(plan, [setting, *violation.because])
    edit = None if violation.advice.value is None else Assign(setting, violation.advice.value)
    message = violation.message or f"{setting}, but must {violation.must}{reasons}"
    return rule.at(changed, message, outcome, fix=fix, related=others, edit=edit)


def by_likely_change(plan: Plan, settings: Sequence[Setting[object]]) -> list[Setting[object]]:
    """Sort settings that conflict, so that the first is the one that the user has most likely changed.

    That is one in the config itself, then one in a base, then a default.
    """
    return sorted(settings, key=lambda one: (one.is_default, not plan.is_own_place(one.place)))
