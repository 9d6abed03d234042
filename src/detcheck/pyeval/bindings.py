"""What files bind and mention, by their text alone, in code that is followed or not."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from detcheck.findings import Place
from detcheck.pyeval.source import Source


def may_bind(source: Source, name: str, before: Place) -> bool:
    """Whether some line may give `name` a value for a reading at this place. Cells may be run in any order."""
    if any(re.search(rf"\b{name}\b", line) for line in source.lines if source.fault or line.lstrip().startswith("%")):
        return True
    for statement in source.tree.body:
        reads = source.cell is None and statement.lineno <= (before.line or 0) <= (statement.end_lineno or 0)
        if any(_binds(node, name) for node in ast.walk(statement)) and not (
            reads and isinstance(statement, ast.Assign)
        ):
            return True
        if reads and isinstance(statement, (ast.Assign, ast.Expr)):  # which is reached once, before all that follows
            return False
    return False


def _binds(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Name(id=bound, ctx=ast.Store()) | ast.arg(arg=bound):
            return bound == name
        case ast.alias():
            return (node.asname or node.name.partition(".")[0]) in (name, "*")
    return getattr(node, "name", None) == name


def _nodes(sources: Iterable[Source]) -> Iterator[ast.AST]:
    return (node for source in sources for node in ast.walk(source.tree))


def words_in(sources: Iterable[Source]) -> set[str]:
    """`a.b` and `.b` for a reading of `x.a.b`, `<x>` for a name, and each text that could be a key."""
    found = set()
    for node in _nodes(sources):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            found |= {f".{node.attr}", f"{getattr(node.value, 'attr', '')}.{node.attr}"}
        elif isinstance(node, (ast.Name, ast.alias)):
            found.add(f"<{node.id if isinstance(node, ast.Name) else node.asname or node.name}>")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isidentifier():
            found.add(node.value)
    return found


def names_defined(sources: Iterable[Source]) -> set[str]:
    return {node.name for node in _nodes(sources) if isinstance(node, (ast.ClassDef, ast.FunctionDef))}
