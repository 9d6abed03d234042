"""The requirements that several tables of MMDetection use, and short ways to write many rows."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.component import Advice
from detcheck.core.constraints.requirement import Problem, Requirement, Violation
from detcheck.core.constraints.table import Constraint
from detcheck.core.constraints.types import ValueType, either, integer, list_of, null, number
from detcheck.core.constraints.values import computed_by
from detcheck.core.launch import Phase
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.config.merging import TupleNode
from detcheck.utils.text import join_names

Kinds = str | tuple[str, ...]

COUNT = integer(above=0)
NUMBER = number()
BOOLEAN = ValueType("True or False", bool, lambda value: isinstance(value, bool))


def pair_of(item: ValueType) -> ValueType:
    return list_of(item, min_length=2, max_length=2)


def optional(value_type: ValueType) -> ValueType:
    return either(value_type, null()).described_as(f"{value_type.words}, or None")


def is_tuple(part: Part, key: str) -> bool:
    return isinstance(part.node.entries.get(key), TupleNode)


def _not_a_list(part: Part, key: str) -> Violation | None:
    value = part.value(key, list)
    if key not in part.node.entries or is_tuple(part, key):
        return None
    advice = Advice("write it in round brackets", tuple(value) if len(value) == 2 else None)
    return Violation("be a tuple, not a list", advice=advice)


def _not_a_tuple(part: Part, key: str) -> Violation | None:
    if not is_tuple(part, key):
        return None
    return Violation("be a list, not a tuple", advice=Advice("write it in square brackets", part.value(key)))


def _present(part: Part, key: str) -> Violation | None:
    return None if key in part.node.entries else Violation("be set", problem=Problem.MISSING)


NOT_A_LIST = computed_by(_not_a_list)
NOT_A_TUPLE = computed_by(_not_a_tuple)
PRESENT = computed_by(_present)  # unlike `required()`, it accepts None


def only_keys(*known: str) -> Requirement:
    """Require a dict with no other keys. It is for dicts that are passed to a function as its arguments."""

    def check(part: Part, key: str) -> Violation | None:
        others = [str(name) for name in part.value(key, dict) if name not in known]
        if not others:
            return None
        fix = Vocabulary(known).suggest(others[0]).fix or "remove it"
        return Violation("", advice=Advice(fix), message=f"{part.name_of(key)} does not take {join_names(others)}")

    return computed_by(check)


def not_of_kind(*kinds: str) -> Requirement:
    """Require a part that is none of these classes, which are made for other owners."""

    def check(part: Part, key: str) -> Violation | None:
        inner = part.child(key)
        if inner.kind not in kinds:
            return None
        message = f"{inner.label} is a {inner.kind}, which does not work in {part.user.kind}"
        return Violation("", subject=inner.setting("type"), message=message)

    return computed_by(check)


def rows(kinds: Kinds, phases: Phase = Phase.ANY, /, **requirements: Requirement) -> Iterator[Constraint]:
    """Yield a row for each argument that has one requirement, and no other error than that of the table."""
    for key, requirement in requirements.items():
        yield Constraint(kinds, key, requirement, phases=phases)


def needed_rows(kinds: Kinds, phases: Phase = Phase.ANY, /, **requirements: Requirement) -> Iterator[Constraint]:
    """Like `rows`, for keys that must also be there."""
    for key in requirements:
        yield Constraint(kinds, key, PRESENT, phases=phases, error="AttributeError, KeyError or TypeError")
    yield from rows(kinds, phases, **requirements)
