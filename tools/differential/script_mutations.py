"""Random mistakes in a script: a statement is dropped or moved, a key is misspelled, or a literal is changed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from random import Random

from .tree_mutations import misspell, mutate_value

_NAME_FIELDS = {ast.keyword: "arg", ast.Attribute: "attr", ast.Name: "id", ast.FunctionDef: "name"}


def mutate_script(module: ast.Module, random: Random) -> str:
    """Change one statement in place, and return a description of the change."""
    [kind] = random.choices(["literal", "key", "drop", "move"], [11, 3, 4, 2])
    if kind == "literal":
        return _change_literal(module, random)
    if kind == "key":
        return _misspell(random.choice([node for node in ast.walk(module) if _is_key(node)]), random)
    return _drop_or_move(module.body, kind, random)


def mutate_code(module: ast.Module, random: Random) -> str:
    """Change a module of the user's own functions and classes in place, at any depth, and return a description."""
    [kind] = random.choices(["literal", "name", "swap", "drop", "move"], [8, 4, 2, 4, 2])
    if kind == "literal":
        return _change_literal(module, random)
    if kind == "name":
        return _misspell(random.choice([node for node in ast.walk(module) if type(node) in _NAME_FIELDS]), random)
    if kind == "swap":
        return _swap_arguments(module, random)
    blocks = [node.body for node in ast.walk(module) if isinstance(getattr(node, "body", None), list)]
    [block] = random.choices(blocks, list(map(len, blocks)))
    change = _drop_or_move(block, kind, random)
    if not block:
        block.append(ast.Pass())
    return change


def _swap_arguments(module: ast.Module, random: Random) -> str:
    call = random.choice([node for node in ast.walk(module) if isinstance(node, ast.Call) and len(node.args) > 1])
    index = random.randrange(1, len(call.args))
    call.args[index - 1], call.args[index] = call.args[index], call.args[index - 1]
    return f"{ast.unparse(call):.110}: arguments {index} and {index + 1} were swapped"


def _drop_or_move(block: list[ast.stmt], kind: str, random: Random) -> str:
    index = random.randrange(len(block))
    statement = block.pop(index)
    if kind == "drop":
        return f"{ast.unparse(statement):.110}: dropped"
    new_index = random.randint(0, len(block))
    block.insert(new_index, statement)
    return f"{ast.unparse(statement):.110}: moved from statement {index} to {new_index}"


def _change_literal(module: ast.Module, random: Random) -> str:
    parent, literal = random.choice(list(_literals(module)))
    value = mutate_value(ast.literal_eval(literal), random)
    replacement = ast.parse(repr(value), mode="eval").body
    before = ast.unparse(parent)
    _Replace(literal, replacement).visit(parent)
    return f"{before:.110} -> {ast.unparse(replacement):.80}"


def _misspell(node: ast.AST, random: Random) -> str:
    before = ast.unparse(node)
    field = _NAME_FIELDS[type(node)]
    typo = misspell(getattr(node, field), random)
    setattr(node, field, typo)
    return f"{before:.110}: misspelled as {typo}"


def _is_key(node: ast.AST) -> bool:
    """Return whether a node is a keyword argument, or an attribute that is assigned to."""
    if isinstance(node, ast.keyword):
        return node.arg is not None
    return isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)


def _literals(parent: ast.AST) -> Iterator[tuple[ast.AST, ast.expr]]:
    """Yield each literal, with the node that contains it."""
    for node in ast.iter_child_nodes(parent):
        parts = [part for part in ast.walk(node) if isinstance(part, ast.expr)]
        if isinstance(node, ast.expr) and all(isinstance(part, ast.Constant | ast.List | ast.Tuple) for part in parts):
            yield parent, node
        elif not isinstance(node, ast.JoinedStr):
            yield from _literals(node)


class _Replace(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self.old = old
        self.new = new

    def visit(self, node: ast.AST) -> ast.AST:
        return self.new if node is self.old else self.generic_visit(node)
