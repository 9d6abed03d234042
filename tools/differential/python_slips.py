"""Ordinary slips in a script: a statement lost or moved, a key misspelt, a literal changed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from random import Random

from .slips import misspelt, slipped_value


def slip(module: ast.Module, random: Random) -> str:
    """Change one statement in place, and say how."""
    way = random.choices(["literal", "key", "drop", "move"], [11, 3, 4, 2])[0]
    if way == "literal":
        parent, literal = random.choice(list(_literals(module)))
        new = ast.parse(repr(slipped_value(ast.literal_eval(literal), random)), mode="eval").body
        before = ast.unparse(parent)
        _Swap(literal, new).visit(parent)
        return f"{before:.110} -> {ast.unparse(new):.80}"
    if way == "key":
        node = random.choice([node for node in ast.walk(module) if _is_key(node)])
        field, before = "arg" if isinstance(node, ast.keyword) else "attr", ast.unparse(node)
        setattr(node, field, misspelt(getattr(node, field), random))
        return f"{before:.110}: spelt {getattr(node, field)}"
    at = random.randrange(len(module.body))
    statement = module.body.pop(at)
    if way == "move":
        module.body.insert(to := random.randint(0, len(module.body)), statement)
        return f"{ast.unparse(statement):.110}: moved from statement {at} to {to}"
    return f"{ast.unparse(statement):.110}: dropped"


def _is_key(node: ast.AST) -> bool:
    if isinstance(node, ast.keyword):
        return node.arg is not None
    return isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)


def _literals(parent: ast.AST) -> Iterator[tuple[ast.AST, ast.expr]]:
    for node in ast.iter_child_nodes(parent):
        parts = [part for part in ast.walk(node) if isinstance(part, ast.expr)]
        if isinstance(node, ast.expr) and all(isinstance(part, ast.Constant | ast.List | ast.Tuple) for part in parts):
            yield parent, node
        elif not isinstance(node, ast.JoinedStr):
            yield from _literals(node)


class _Swap(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self.old, self.new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self.new if node is self.old else self.generic_visit(node)
