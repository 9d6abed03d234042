"""Sets values, adds keys and renames keys in the text of a YAML file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import yaml

from detcheck.config.nodes import ConfigError, Node, tree
from detcheck.config.yaml import parse_document
from detcheck.core.place import Place
from detcheck.fix.editors import EditError
from detcheck.fix.editors.editor import Conflict, Editor, Splice
from detcheck.fix.editors.files import line_end
from detcheck.fix.editors.yaml_spans import Span, read_spans
from detcheck.output.yaml_text import dump
from detcheck.utils.patterns import regex

Route = tuple[Any, ...]  # keys, and positions in lists

_ANCHOR = regex(r"(?:&\S+\s+)?")
_REST_OF_LINE = regex(r"[^\r\n]*")
_NOWHERE = Place("")
_NO_WRAPPING = 1 << 30  # a line width
_UNSAFE_EDIT = "the edit would also change other values, for example through an alias"


class YamlEditor(Editor):
    """Edits a YAML document. The result is parsed again, and only the intended values may have changed."""

    def __init__(self, text: str, path: str) -> None:
        super().__init__(text)
        self._path = path
        self._edited: set[Route] = set()
        self._around_edited: set[Route] = set()  # the routes to the sections that contain the edited values
        try:
            self.root = parse_document(text, Place(path)).root
        except ConfigError:
            raise EditError(f"{path} does not parse") from None

    def nodes(self) -> Iterator[tuple[Route, Node]]:
        """Yield each node below the root with its route. A node has several routes if aliases refer to it."""
        return ((route, node) for route, node in _walk((), self.root) if route)

    def replace(self, routes: Sequence[Route], value: Node) -> None:
        """Replace an existing value. `routes` must have every route that leads to it."""
        self._require_unedited(routes)
        span = next((span for span in map(self._span_at, routes) if span and not span.is_alias), None)
        old = self.root.at(*routes[0])
        if span is None or old is None:
            raise EditError(_UNSAFE_EDIT)
        for route in routes:
            _put(self._expected, route, value.plain())
        self._add(routes, self._changes(span, old, value))

    def assign(self, route: Route, value: Node) -> None:
        """Set a value. Missing sections on the route are added."""
        if self._span_at(route):
            self.replace([route], value)
            return
        depth = max(depth for depth in range(len(route)) if self._span_at(route[:depth]))
        self._require_unedited([route[: depth + 1]])
        parent = self._span_at(route[:depth])
        if parent is None or parent.is_alias:
            raise EditError(_UNSAFE_EDIT)
        _put(self._expected, route, value.plain())
        for key in reversed(route[depth:]):
            value = Node({key: value}, _NOWHERE, _NOWHERE)
        if not isinstance(parent.event, yaml.MappingStartEvent):
            raise EditError(_UNSAFE_EDIT)
        if parent.is_flow:
            splice = self._added_in_flow(parent, _inline(value)[1:-1])
        else:
            indent = " " * parent.key_column
            lines = [indent + line for line in dump(value, indent=self._indentation).split("\n")]
            splice = self._added_lines(parent, lines)
        self._add([route[: depth + 1]], [splice])

    def rename(self, routes: Sequence[Route], new: str) -> None:
        """Rename a key. `routes` must have every route that leads to it."""
        both_names = [*routes, *((*route[:-1], new) for route in routes)]
        self._require_unedited(both_names)
        sections = [_section_at(self._expected, route[:-1]) for route in routes]
        if any(new in entries for entries in sections):
            raise EditError(f"{new} is set there too")
        parents = ((self._span_at(route[:-1]), route[-1]) for route in routes)
        key = next((parent.keys[old] for parent, old in parents if parent and old in parent.keys), None)
        if key is None:
            raise EditError(_UNSAFE_EDIT)
        for entries, route in zip(sections, routes, strict=True):
            entries[new] = entries.pop(str(route[-1]), None)
        self._add(both_names, [self._rewritten(key, tree(new, _NOWHERE))])

    @cached_property
    def _span(self) -> Span:
        try:
            return read_spans(self.text)
        except yaml.YAMLError:
            raise EditError(f"{self._path} does not parse") from None

    @cached_property
    def _expected(self) -> Any:
        """The plain data that the result must have."""
        return self.root.plain()

    def _require_unedited(self, routes: Iterable[Route]) -> None:
        for route in routes:
            if route in self._around_edited or not self._edited.isdisjoint(_prefixes(route)):
                raise Conflict

    def _add(self, routes: Sequence[Route], splices: Iterable[Splice]) -> None:
        self._splices += splices
        self._edited.update(routes)
        self._around_edited.update(prefix for route in routes for prefix in _prefixes(route))

    def _span_at(self, route: Route) -> Span | None:
        span = self._span
        for step in route:
            if step not in span.children:
                return None
            span = span.children[step]
        return span

    def _changes(self, span: Span, old: Node, new: Node) -> Iterator[Splice]:
        """Yield the changes for a value. Unless a list gets shorter, its unchanged items keep their comments."""
        if not (span.children and old.items and len(new.items) >= len(old.items)):
            yield self._rewritten(span, new)
            return
        for item, old_item, new_item in zip(span.children.values(), old.items, new.items, strict=False):
            if _canonical(old_item.plain()) != _canonical(new_item.plain()):
                yield from self._changes(item, old_item, new_item)
        last = span.children[len(old.items) - 1]
        added = new.items[len(old.items) :]
        if added and span.is_flow:
            yield self._added_in_flow(span, ", ".join(_styled_like(last, item) for item in added))
        elif added:
            dash = self.text.rindex("-", 0, last.start)
            line_start = max(self.text.rfind(ending, 0, dash) for ending in "\r\n") + 1
            indent = " " * (dash - line_start)
            yield self._added_lines(span, [indent + line for item in added for line in _block_item(last, item)])

    def _rewritten(self, span: Span, new: Node) -> Splice:
        anchor = _ANCHOR.match(self.text, span.start, span.end)
        start = anchor.end() if anchor else span.start
        space = " " if span.start == span.end else ""  # an empty value directly follows the colon
        return Splice(start, span.end, space + _styled_like(span, new))

    def _added_in_flow(self, span: Span, written: str) -> Splice:
        if not span.children:
            return Splice(span.end - 1, span.end - 1, written)
        end = max(child.end for child in span.children.values())
        return Splice(end, end, f", {written}")

    def _added_lines(self, span: Span, lines: list[str]) -> Splice:
        newline = line_end(self.text)
        if self.text[span.end - 1] in "\r\n":  # the span of a block scalar includes its line ending
            return Splice(span.end, span.end, "".join(line + newline for line in lines))
        rest = _REST_OF_LINE.match(self.text, span.end)
        end = rest.end() if rest else span.end
        return Splice(end, end, "".join(newline + line for line in lines))

    @cached_property
    def _indentation(self) -> int:
        """The number of spaces by which the file indents a section."""
        for child in self._span.children.values():
            if child.keys and not child.is_flow:
                return child.key_column
        return 2

    def _verify(self, edited: str) -> None:
        try:
            actual = parse_document(edited, Place(self._path)).root.plain()
        except ConfigError:
            raise EditError(_UNSAFE_EDIT) from None
        if _canonical(actual) != _canonical(self._expected):
            raise EditError(_UNSAFE_EDIT)


def _prefixes(route: Route) -> Iterator[Route]:
    return (route[:length] for length in range(1, len(route) + 1))


def _walk(route: Route, node: Node) -> Iterator[tuple[Route, Node]]:
    yield route, node
    for step, child in (*node.entries.items(), *enumerate(node.items)):
        yield from _walk((*route, step), child)


def _section_at(data: Any, route: Sequence[Any]) -> Any:
    for step in route:
        data = data[step] if isinstance(data, list) else data.setdefault(str(step), {})
        if not isinstance(data, (dict, list)):
            raise EditError(f"{step} is not a section")
    return data


def _put(data: Any, route: Route, value: object) -> None:
    parent = _section_at(data, route[:-1])
    key = route[-1]
    if isinstance(parent, dict):
        parent[str(key)] = value
    elif isinstance(key, int):
        parent[key] = value
    else:
        raise EditError(f"{route[-2]} is not a section")


def _canonical(data: object) -> str:
    """Return text to compare. Unlike with `==`, 1 differs from 1.0, and NaN equals NaN."""
    return json.dumps(data, sort_keys=True, default=str)


def _inline(node: Node) -> str:
    return dump([node], default_flow_style=True, width=_NO_WRAPPING)[1:-1]


def _styled_like(span: Span, node: Node) -> str:
    """Return a value on one line, with the same quotes as the value at `span`."""
    style = getattr(span.event, "style", None)
    if isinstance(node.value, str) and style in ("'", '"') and re.fullmatch(r"[\w ./-]*", node.value):
        return f"{style}{node.value}{style}"
    if isinstance(node.value, str) and not span.in_flow:
        return dump({"key": node}, width=_NO_WRAPPING).removeprefix("key: ")
    return _inline(node)


def _block_item(like: Span, node: Node) -> list[str]:
    return dump([node]).split("\n") if node.entries else [f"- {_styled_like(like, node)}"]
