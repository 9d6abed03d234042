"""Which names a file binds and mentions. This looks only at the syntax, so it includes code that never runs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from detcheck.core.place import Place
from detcheck.pyeval.source import Source


def may_bind(source: Source, name: str, use: Place) -> bool:
    """Return whether some line may give a value to a name that is read at `use`. Cells may be run in any order."""
    for text in source.lines:
        is_not_python = source.error is not None or text.lstrip().startswith("%")
        if is_not_python and re.search(rf"\b{name}\b", text):
            return True
    line = use.line if use.cell == source.cell else None
    for statement in source.tree.body:
        has_the_use = _spans(statement, line)
        if has_the_use and isinstance(statement, ast.Assign):
            return False  # it runs once, before its own targets and all later lines bind anything
        if any(_binds(node, name) for node in _visible_nodes(statement, line)):
            return True
        if has_the_use and isinstance(statement, ast.Expr):
            return False
    return False


def _spans(node: ast.stmt | ast.expr, line: int | None) -> bool:
    return line is not None and node.lineno <= line <= (node.end_lineno or 0)


def _visible_nodes(statement: ast.stmt, line: int | None) -> Iterator[ast.AST]:
    """Yield the nodes of a statement, except the local variables of functions that do not contain the line."""
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, (ast.FunctionDef, ast.Lambda)) and not _spans(node, line):
            yield from (inner for inner in ast.walk(node) if isinstance(inner, ast.Global))
        else:
            pending.extend(ast.iter_child_nodes(node))


def _binds(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Name(id=bound, ctx=ast.Store()) | ast.arg(arg=bound):
            return bound == name
        case ast.Global(names=names):
            return name in names
        case ast.alias():
            return (node.asname or node.name.partition(".")[0]) in (name, "*")
    return getattr(node, "name", None) == name


def words_in(sources: Iterable[Source]) -> set[str]:
    """Return the `Source.words` of several files or cells together."""
    return set().union(*(source.words for source in sources))


def names_defined(sources: Iterable[Source]) -> set[str]:
    """Return the names of all classes and functions that these files or cells define."""
    return set().union(*(source.defined_names for source in sources))
