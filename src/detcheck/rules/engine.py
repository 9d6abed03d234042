"""What a rule is, and how rules are applied. The engine knows no rule by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from detcheck.findings import INTERNAL_ERROR, Finding, Skipped, Unknown
from detcheck.rules.run import Run

Check = Callable[..., Iterator[Finding]]


@dataclass(frozen=True)
class Rule:
    name: str
    topic: str  # what is listed as not checked when it cannot be decided
    doc: str
    check: Check
    each: Callable[[Any], Iterable[object]] | None


def rule(topic: str, each: Callable[[Any], Iterable[object]] | None = None) -> Callable[[Check], Rule]:
    """Make a rule of a generator of findings. With `each`, it is applied to every subject on its own."""

    def make(check: Check) -> Rule:
        return Rule(check.__name__.replace("_", "-"), topic, inspect.getdoc(check) or "", check, each)

    return make


def rules_in(*modules: ModuleType) -> list[Rule]:
    return [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]


def apply(rules: Sequence[Rule], run: Run[Any], ignored: Container[str]) -> tuple[list[Finding], list[Skipped]]:
    plan = run.plan
    findings: dict[object, Finding] = {}
    skipped = dict.fromkeys(Skipped(plan.config, *blind_spot) for blind_spot in plan.unchecked)

    def attempt(current: Rule, produce: Callable[..., Iterable[Any]], *subject: object) -> Iterator[Any]:
        try:
            yield from produce(run, *subject)
        except Unknown as unknown:
            skipped[Skipped(plan.config, current.topic, str(unknown))] = None
        except Exception as error:  # one rule's bug must not cost the findings of the others
            reason = f"{INTERNAL_ERROR}, please report it: {type(error).__name__}: {error!s:.200}"
            skipped[Skipped(plan.config, current.topic, reason)] = None

    for current in (one for one in rules if one.name not in ignored):
        subjects = [(one,) for one in attempt(current, current.each)] if current.each else [()]
        for finding in (found for subject in subjects for found in attempt(current, current.check, *subject)):
            # Two splits of one file, or two readers with one step, show the same fault: the worse outcome stays.
            key = (current.name, finding.place, finding.message)
            if key not in findings or finding.severity.rank < findings[key].severity.rank:
                related = (*plan.included_via(finding.place.path), *finding.related)
                findings[key] = replace(finding, rule=current.name, config=plan.config, related=related)
    return sorted(findings.values(), key=lambda finding: finding.severity.rank), list(skipped)
