"""Where the arguments of a call, and the items of a list or a dict, are written."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Mapping
from typing import Any

from msgspec import Struct

from detcheck.core.place import Place
from detcheck.pyeval.source import Source


class Origin(Struct, frozen=True):
    """A value, and the expression in which it is written."""

    value: Any
    source: Source
    node: ast.AST
    key_node: ast.AST | None = None  # the keyword, or the key in a dict

    @property
    def place(self) -> Place:
        return self.source.place(self.node)

    @property
    def key_place(self) -> Place:
        return self.source.place(self.key_node or self.node)


Origins = dict[Hashable, Origin]  # by index, keyword or key


def shifted(origins: Mapping[Hashable, Origin], count: int) -> Origins:
    """Return the same origins after `count` values have been put in front of the positional ones."""
    return {key + count if isinstance(key, int) else key: origin for key, origin in origins.items()}


class ItemOrigins:
    """The origins of the items of every list, tuple and dict that the script writes out."""

    def __init__(self) -> None:
        self._tables: dict[int, tuple[object, Origins]] = {}  # with the container, so that its id is not reused

    def add(self, container: object, origins: Origins) -> None:
        if origins:
            self._tables.setdefault(id(container), (container, {}))[1].update(origins)

    def remove(self, container: object, key: Hashable) -> None:
        if id(container) in self._tables:
            self._tables[id(container)][1].pop(key, None)

    def clear(self, container: object) -> None:
        self._tables.pop(id(container), None)

    def of(self, container: Any) -> Origins:
        """Return the origins of a container's items, except of those that have been replaced since."""
        if id(container) not in self._tables:
            return {}
        table = self._tables[id(container)][1]
        items = container.items() if isinstance(container, dict) else enumerate(container)
        return {key: table[key] for key, item in items if key in table and table[key].value is item}
