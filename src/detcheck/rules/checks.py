"""A check is a function that looks at a run and yields findings. Decorating it with `@check` is all it needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, overload

from msgspec import Struct

from detcheck.core.finding import Finding
from detcheck.core.plan.plan import Plan
from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run

P = TypeVar("P", bound=Plan)
S = TypeVar("S")

_SHARED_PACKAGES = ("config", "training", "classes", "data", "fit", "weights")
_TOPIC_ORDER = list(Topic)


class Check(Struct, frozen=True):
    function: Callable[..., Iterator[Finding]]
    rules: tuple[type[Rule], ...]  # the rules that it may report
    plan: type  # it runs for plans of this class and its subclasses
    each: Callable[[Any], Iterable[object]] | None
    topic: Topic  # what is listed as not checked if it cannot decide


CHECKS: list[Check] = []  # every check whose module has been imported


@overload
def check(*rules: type[Rule]) -> Callable[[Callable[[Run[Plan]], Iterator[Finding]]], Check]: ...
@overload
def check(
    *rules: type[Rule], each: Callable[[Run[Plan]], Iterable[S]]
) -> Callable[[Callable[[Run[Plan], S], Iterator[Finding]]], Check]: ...
@overload
def check(
    *rules: type[Rule], plan: type[P], topic: Topic | None = None
) -> Callable[[Callable[[Run[P]], Iterator[Finding]]], Check]: ...
@overload
def check(
    *rules: type[Rule], plan: type[P], each: Callable[[Run[P]], Iterable[S]], topic: Topic | None = None
) -> Callable[[Callable[[Run[P], S], Iterator[Finding]]], Check]: ...
def check(
    *rules: type[Rule],
    plan: type = Plan,
    each: Callable[[Any], Iterable[object]] | None = None,
    topic: Topic | None = None,
) -> Callable[[Callable[..., Iterator[Finding]]], Check]:
    """Register a check that reports these rules, for every run, or for those whose plan is an instance of `plan`.

    With `each`, the check is called once for every subject that this function returns, such as every split.

    If the check raises `Unknown`, it is listed as not checked, with that reason. The findings that it has yielded until
    then are kept, and the other subjects are still checked. It is listed under `topic`, which by default is that of
    its first rule.
    """

    def register(function: Callable[..., Iterator[Finding]]) -> Check:
        CHECKS.append(Check(function, rules, plan, each, topic or rules[0].topic))
        _checks_for.cache_clear()
        return CHECKS[-1]

    return register


def checks_for(plan: Plan) -> list[Check]:
    """Return the checks that apply to a plan, in the order of their topics. Its framework's must have been loaded."""
    load_shared_checks()
    return _checks_for(type(plan))


@cache
def _checks_for(plan_class: type) -> list[Check]:
    found = [one for one in CHECKS if issubclass(plan_class, one.plan)]
    return sorted(found, key=lambda one: (_TOPIC_ORDER.index(one.topic), one.function.__module__))


@cache
def load_shared_checks() -> None:
    """Register the rules and checks that belong to no single framework."""
    for name in _SHARED_PACKAGES:
        load_checks(f"detcheck.rules.{name}")


@cache
def load_checks(package: str) -> None:
    """Import every module of a package, which registers its rules and checks."""
    from pkgutil import iter_modules

    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
