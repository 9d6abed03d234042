"""Overrides and `${...}` in a LazyConfig.

Almost every LazyConfig has references, and omegaconf takes longer for them than all rules together. So they are
resolved here, and a test compares the results with omegaconf's.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from detcheck.config.nodes import MAX_DEPTH, Node, merge, too_large, tree
from detcheck.config.unknown import UNKNOWN
from detcheck.core.errors import UsageError
from detcheck.core.place import Place
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.text import quote

MAX_EXPANSIONS = 10_000  # values that all references together may stand for
_TEXT_PER_EXPANSION = 100  # characters
_MISSING = "???"
_KEY = r"[\w-]+"
_INDEX = regex(r"[0-9]{1,9}")
_REFERENCE = regex(
    rf"(?<!\\)(?P<backslashes>\\*)\$\{{(?P<dots>\.*)(?P<keys>(?:{_KEY}|\[{_KEY}\])(?:\.{_KEY}|\[{_KEY}\])*)\}}"
)
Route = tuple[Any, ...]


def has_reference(value: object) -> bool:
    """Return whether a value is a string with a `${...}`."""
    return isinstance(value, str) and "${" in value


def with_overrides(root: Node, overrides: Sequence[str], path: str) -> Node:
    """Apply `KEY=VALUE` overrides to a tree, in place, and return the tree."""
    for text in overrides:
        keys, value = _parse_override(text)
        place = Place(path, route=f"-o {text}", is_on_command_line=True)
        *parents, last = keys
        holder = root
        for key in parents:
            holder = _child(holder, key, place, text)
        if holder.items and last.isdecimal() and int(last) < len(holder.items):
            holder.items[int(last)] = tree(value, place)
        elif isinstance(holder.value, dict):
            merge(holder, tree({last: value}, place))
        elif holder.tag is None:
            raise _not_a_mapping(text)
    return root


def _parse_override(text: str) -> tuple[list[str], object]:
    from omegaconf import OmegaConf

    dotted, equals, written = text.strip().partition("=")
    keys = re.findall(r"[^.\[\]]+", dotted)
    invalid = UsageError(f"an override takes KEY=VALUE, not {quote(text)}")
    if not equals or not 0 < len(keys) <= MAX_DEPTH:
        raise invalid
    try:
        parsed: Any = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={written}"]))
    except Exception:  # the YAML parser and omegaconf raise many types
        raise invalid from None
    return keys, parsed["value"]


def _child(holder: Node, key: str, place: Place, text: str) -> Node:
    """Return the node that one key of an override leads to. A missing mapping is created."""
    if holder.tag:
        return holder
    if found := holder.at(int(key) if holder.items and key.isdecimal() else key):
        return found
    if not isinstance(holder.value, dict):
        raise _not_a_mapping(text)
    created = Node({}, place, place)
    holder.value[key] = created
    return created


def _not_a_mapping(text: str) -> UsageError:
    return UsageError(f"{quote(text)} sets a key in something that is not a mapping")


class _Unresolvable(Exception):
    """A reference is invalid, or leads to a value that is not known."""


class Interpolator:
    """Resolves the references in a tree as omegaconf does. One that cannot be resolved becomes an unknown node."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._budget = MAX_EXPANSIONS

    def resolved(self, route: Route = ()) -> Node:
        """Return a copy of the node under these keys and list indexes, with its references resolved."""
        node = self._node(route)
        if isinstance(node.value, dict):
            return replace(node, value={key: self.resolved((*route, key)) for key in node.value})
        if isinstance(node.value, list):
            return replace(node, value=[self.resolved((*route, index)) for index in range(len(node.value))])
        if node.tag or not has_reference(node.value):
            return node
        try:
            return replace(node, value=tree(self._plain(route, ()), node.place).value)
        except _Unresolvable:
            if self._budget < 0 and node.value.count("${") > 1:  # omegaconf would run out of memory
                raise too_large(self._root.place) from None
            return replace(node, value=f"{node.value} cannot be resolved", tag=UNKNOWN)

    def _node(self, route: Route) -> Node:
        node = self._root.at(*route)
        assert node
        return node

    def _plain(self, route: Route, waiting: tuple[Route, ...]) -> Any:
        """Return a resolved value as plain data. `waiting` has the values that depend on it."""
        route, waiting = self._followed(route, waiting)
        value = self._node(route).value
        if isinstance(value, dict):
            return {key: self._plain((*route, key), waiting) for key in value}
        if isinstance(value, list):
            return [self._plain((*route, index), waiting) for index in range(len(value))]
        if not has_reference(value):
            return value
        if "${" in _REFERENCE.sub("", value):  # such as a function that somebody has registered
            raise _Unresolvable
        return _REFERENCE.sub(lambda reference: self._as_text(reference, route, waiting), value)

    def _as_text(self, reference: re.Match[str], route: Route, waiting: tuple[Route, ...]) -> str:
        """Return the text for a reference that is a part of a string."""
        backslashes, is_escaped = divmod(len(reference["backslashes"]), 2)
        if is_escaped:
            return "\\" * backslashes + reference[0].lstrip("\\")
        value = self._plain(self._target(reference, route, waiting), waiting)
        if isinstance(value, (dict, list)):
            raise _Unresolvable
        self._budget -= len(str(value)) // _TEXT_PER_EXPANSION
        return "\\" * backslashes + str(value)

    def _followed(self, route: Route, waiting: tuple[Route, ...]) -> tuple[Route, tuple[Route, ...]]:
        """Follow a value that is only a reference to its end. Return that route, and `waiting` with the way there."""
        while True:
            node = self._node(route)
            self._budget -= 1
            if node.tag or node.value == _MISSING or route in waiting or len(waiting) > MAX_DEPTH or self._budget < 0:
                raise _Unresolvable
            waiting = (*waiting, route)
            reference = _REFERENCE.fullmatch(node.value) if isinstance(node.value, str) else None
            if reference is None or reference["backslashes"]:
                return route, waiting
            route = self._target(reference, route, waiting)

    def _target(self, reference: re.Match[str], own_route: Route, waiting: tuple[Route, ...]) -> Route:
        """Return the route that a reference names. Each dot at its start goes up one level from its own place."""
        levels = len(reference["dots"])
        if levels > len(own_route):
            raise _Unresolvable
        route = own_route[:-levels] if levels else ()
        for key in re.findall(_KEY, reference["keys"]):
            if has_reference(self._node(route).value):
                route, _ = self._followed(route, waiting)
            holder = self._node(route)
            step = int(key) if holder.items and _INDEX.fullmatch(key) else key
            if holder.tag or holder.at(step) is None:
                raise _Unresolvable
            route = (*route, step)
        return route
