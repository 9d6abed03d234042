"""Where a file binds a name, by its text alone."""

from __future__ import annotations

import ast
import re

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
