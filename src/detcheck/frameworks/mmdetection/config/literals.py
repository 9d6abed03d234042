"""Reads a file that only assigns literals and earlier variables. Most do, and this is much faster than evaluation."""

from __future__ import annotations

import ast

from detcheck.config.nodes import MAX_DEPTH, Node
from detcheck.frameworks.mmdetection.config.merging import TupleNode
from detcheck.pyeval.source import Source

_MAX_VALUES = 20_000  # with the variables expanded; the evaluator enforces the real limits


class _NeedsEvaluation(Exception):
    """The file has other code than literals."""


def literal_variables(source: Source, statements: list[ast.stmt]) -> tuple[dict[str, Node], set[str]] | None:
    """Return the variables that the statements assign and the names that they read, or None for any other code."""
    reader = _Reader(source)
    try:
        for statement in statements:
            reader.assign(statement)
    except _NeedsEvaluation:
        return None
    return reader.variables, reader.read_names


class _Reader:
    def __init__(self, source: Source) -> None:
        self.variables: dict[str, Node] = {}
        self.read_names: set[str] = set()
        self._source = source
        self._sizes: dict[str, int] = {}
        self._values = 0

    def assign(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name) as target]) if name != "dict" and not name.startswith("__"):
                before = self._values
                self.variables[name] = self._node(statement.value, target, 0)
                self._sizes[name] = self._values - before
            case _:
                raise _NeedsEvaluation

    def _node(self, expression: ast.expr, key: ast.AST | None, depth: int) -> Node:
        self._values += 1
        if depth > MAX_DEPTH // 4 or self._values > _MAX_VALUES:
            raise _NeedsEvaluation
        place = self._source.place(expression)
        key_place = self._source.place(key) if key else place
        match expression:
            case ast.Constant(value=str() | int() | float() | None):
                return Node(expression.value, place, key_place)
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
                entries = {keyword.arg: self._node(keyword.value, keyword, depth + 1) for keyword in keywords}
                if None not in entries and len(entries) == len(keywords):
                    return Node(entries, place, key_place)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                kind = TupleNode if isinstance(expression, ast.Tuple) else Node
                return kind([self._node(item, None, depth + 1) for item in items], place, key_place)
            case ast.Name(id=name) if name in self.variables:
                self.read_names.add(name)
                self._values += self._sizes[name]
                node = self.variables[name]
                return type(node)(node.value, node.place, key_place)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
                return Node(-number, place, key_place)
        raise _NeedsEvaluation
