"""Requirements on the type and the range of a single value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from detcheck.core.component import Component
from detcheck.core.constraints.requirement import Problem, Requirement, Violation
from detcheck.utils.records import replace


def _anything(_: object) -> bool:
    return True


class ValueType(Requirement, frozen=True):
    """A set of values that can be described in a few words, such as "a list of integers above 0"."""

    words: str  # completes "must be ..."
    python_type: type  # the type that advice converts a wrong value to
    has_type: Callable[[Any], bool]
    is_in_range: Callable[[Any], bool] = _anything  # called only for a value of the right type
    plural_words: str = ""  # completes "a list of ..."

    def accepts(self, value: object) -> bool:
        return self.has_type(value) and self.is_in_range(value)

    def described_as(self, words: str) -> ValueType:
        return replace(self, words=words)

    def check(self, component: Component, key: str) -> Violation | None:
        setting = component.setting(key)
        if not self.has_type(setting.value):
            advice = component.advice_for_type(setting, self.python_type)
            return Violation(f"be {self.words}", problem=Problem.TYPE, advice=advice)
        if not self.is_in_range(setting.value):
            return Violation(f"be {self.words}")
        return None


class _Range(Struct, frozen=True):
    above: float | None
    at_least: float | None
    below: float | None
    at_most: float | None

    def contains(self, value: float) -> bool:
        return (
            (self.above is None or value > self.above)
            and (self.at_least is None or value >= self.at_least)
            and (self.below is None or value < self.below)
            and (self.at_most is None or value <= self.at_most)
        )

    def describe(self, noun: str) -> str:
        bounds = {">": self.above, ">=": self.at_least, "<": self.below, "<=": self.at_most}
        limits = " and ".join(f"{sign} {bound}" for sign, bound in bounds.items() if bound is not None)
        return f"{noun} {limits}" if limits else noun


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float))


def number(
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> ValueType:
    """Require an integer or a float, within the given bounds."""
    bounds = _Range(above, at_least, below, at_most)
    return ValueType(bounds.describe("a number"), float, _is_number, bounds.contains, bounds.describe("numbers"))


def integer(*, above: int | None = None, at_least: int | None = None, at_most: int | None = None) -> ValueType:
    """Require an integer within the given bounds."""
    bounds = _Range(above, at_least, None, at_most)
    return ValueType(
        bounds.describe("an integer"),
        int,
        lambda value: isinstance(value, int),
        bounds.contains,
        bounds.describe("integers"),
    )


def string() -> ValueType:
    return ValueType("a string", str, lambda value: isinstance(value, str), plural_words="strings")


def null() -> ValueType:
    return ValueType("null", type(None), lambda value: value is None)


def mapping() -> ValueType:
    return ValueType("a mapping", dict, lambda value: isinstance(value, dict), plural_words="mappings")


def list_of(item: ValueType | None = None, *, min_length: int = 0, max_length: int | None = None) -> ValueType:
    """Require a list whose items all have one type. Without `item`, they may be anything."""
    items = item or ValueType("a value", object, _anything)

    def has_type(value: object) -> bool:
        return isinstance(value, list) and all(map(items.has_type, value))

    def is_in_range(value: list[object]) -> bool:
        has_length = len(value) >= min_length and (max_length is None or len(value) <= max_length)
        return has_length and all(map(items.is_in_range, value))

    content = f"{_describe_length(min_length, max_length)}{items.plural_words or 'values'}"
    return ValueType(f"a list of {content}", list, has_type, is_in_range, f"lists of {content}")


def _describe_length(min_length: int, max_length: int | None) -> str:
    if max_length is None:
        return f"{min_length} or more " if min_length else ""
    return f"{min_length} " if min_length == max_length else f"{min_length} to {max_length} "


def either(*options: ValueType) -> ValueType:
    """Require a value that one of the options accepts. Advice converts a wrong value to the first option."""
    return ValueType(
        ", or ".join(option.words for option in options),
        options[0].python_type,
        lambda value: any(option.has_type(value) for option in options),
        lambda value: any(option.accepts(value) for option in options),
        " or ".join(option.plural_words or option.words for option in options),
    )
