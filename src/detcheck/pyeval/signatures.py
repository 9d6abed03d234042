"""Checks a script's call against the signature of the handler that models the function."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import CodeType, MethodType, UnionType
from typing import Any

from msgspec import Struct

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_BY_KEYWORD = (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Binding(Struct, frozen=True):
    """How calls with the same number of positional arguments and the same keywords fit one handler."""

    names: dict[int, str]  # of the parameters that the positional arguments go to
    classes: dict[int | str, tuple[type, ...]]  # that the annotations demand, by index or keyword

    def mistyped_arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """Return the arguments that are not of the class that their parameter is annotated with."""
        found = []
        for key, classes in self.classes.items():
            value = args[key] if isinstance(key, int) else kwargs[key]
            if not isinstance(value, classes):
                found.append(value)
        return found


MAX_CACHED_BINDINGS = 10_000
_cache: dict[tuple[CodeType, int, int, tuple[str, ...]], Binding | None] = {}


def bind(handler: Callable[..., Any], count: int, keywords: tuple[str, ...]) -> Binding | None:
    """Return how a call with `count` positional arguments and these keywords fits a handler, or None if it does not."""
    supplied = 1  # the interpreter
    while isinstance(handler, (partial, MethodType)):
        if isinstance(handler, partial):
            supplied += len(handler.args)
            handler = handler.func
        else:
            supplied += 1
            handler = handler.__func__
    # A handler is often a new closure at each call, but its code stays the same.
    key = handler.__code__, supplied, count, keywords
    if key not in _cache:
        if len(_cache) > MAX_CACHED_BINDINGS:
            _cache.clear()
        _cache[key] = _bind(handler, supplied, count, keywords)
    return _cache[key]


def _bind(function: Callable[..., Any], supplied: int, count: int, keywords: tuple[str, ...]) -> Binding | None:
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        signature.bind(*range(supplied + count), **dict.fromkeys(keywords))
    except TypeError:
        return None
    parameters = signature.parameters.values()
    in_order = [parameter.name for parameter in parameters if parameter.kind in _POSITIONAL]
    by_keyword = {parameter.name for parameter in parameters if parameter.kind in _BY_KEYWORD}
    names = dict(enumerate(in_order[supplied : supplied + count]))
    given: list[tuple[int | str, str]] = [*names.items(), *((name, name) for name in keywords if name in by_keyword)]
    classes = {}
    for key, name in given:
        annotation = signature.parameters[name].annotation
        if annotation not in ("Value", inspect.Parameter.empty):
            classes[key] = _classes(typing.get_type_hints(function)[name])
    return Binding(names, classes)


def _classes(hint: Any) -> tuple[type, ...]:
    origin = typing.get_origin(hint)
    if origin in (UnionType, typing.Union):
        return tuple(kind for member in typing.get_args(hint) for kind in _classes(member))
    return (object,) if hint is Any else (origin or hint,)
