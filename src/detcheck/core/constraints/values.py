"""Requirements on the presence of an argument, on its value, and on how it relates to other arguments."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar, cast

from msgspec import Struct

from detcheck.core.component import Advice, Component
from detcheck.core.constraints.requirement import Problem, Requirement, Violation
from detcheck.core.errors import Unknown
from detcheck.core.setting import Setting
from detcheck.core.vocabulary import Vocabulary
from detcheck.utils.text import join_names, quote

C = TypeVar("C", bound=Component)


class Ref(Struct, frozen=True):
    """Another argument of the same component. A dotted key leads to the argument of a child."""

    key: str


class _Function(Requirement, frozen=True):
    function: Callable[[Component, str], Violation | None]

    def check(self, component: Component, key: str) -> Violation | None:
        return self.function(component, key)


def computed_by(function: Callable[[C, str], Violation | None]) -> Requirement:
    """Require what a function of the component and the key decides. Use it for real logic, such as level arithmetic."""
    return _Function(cast("Callable[[Component, str], Violation | None]", function))


def satisfies(must: str, predicate: Callable[[Any], object], value_type: Any = Any) -> Requirement:
    """Require that a predicate is true for the value. A value that is not of `value_type` is left to other rows."""

    def check(component: Component, key: str) -> Violation | None:
        return None if predicate(component.value(key, value_type)) else Violation(must)

    return _Function(check)


def required() -> Requirement:
    """Require that the config sets the argument."""

    def check(component: Component, key: str) -> Violation | None:
        return None if component.is_set(key) else Violation("be set", problem=Problem.MISSING)

    return _Function(check)


def one_of(*choices: object, is_complete: bool = True) -> Requirement:
    """Require one of these values. If the user's code may add choices, only a typo of a known one is reported."""
    vocabulary = Vocabulary([choice for choice in choices if isinstance(choice, str)], is_complete)

    def check(component: Component, key: str) -> Violation | None:
        setting = component.setting(key)
        if setting.value in choices:
            return None
        doubt = Unknown(f"{setting}, which your own code may add", step="test it with a short training run")
        suggestion = vocabulary.diagnose(str(setting.value), doubt=doubt)
        is_fixable = suggestion.is_safe and isinstance(setting.value, str)
        advice = Advice(suggestion.fix, suggestion.names[0] if is_fixable else None)
        return Violation(f"be {join_names(map(quote, choices), 15, last='or')}", advice=advice)

    return _Function(check)


def multiple_of(factor: int) -> Requirement:
    return satisfies(f"be a multiple of {factor}", lambda value: value % factor == 0, float)


def increasing() -> Requirement:
    """Require a list of numbers in which none is lower than the one before it."""
    return satisfies("be in increasing order", is_increasing, list[float])


def is_increasing(values: list[float]) -> bool:
    return all(first <= second for first, second in pairwise(values))


def equal_to(other: Ref) -> Requirement:
    return _compared(other, float, lambda value, bound: value == bound, lambda bound: f"be {bound}")


def at_most(other: Ref) -> Requirement:
    return _compared(other, float, lambda value, bound: value <= bound, lambda bound: f"be at most {bound}")


def same_length(other: Ref) -> Requirement:
    return _compared(
        other, list, lambda value, bound: len(value) == len(bound), lambda bound: f"have a length of {len(bound)}"
    )


def _compared(
    other: Ref, value_type: type, is_valid: Callable[[Any, Any], bool], describe: Callable[[Any], str]
) -> Requirement:
    def check(component: Component, key: str) -> Violation | None:
        bound: Setting[Any] = component.setting(other.key)
        if is_valid(component.value(key, value_type), bound.of_type(value_type).value):
            return None
        return Violation(describe(bound.value), because=[bound])

    return _Function(check)
