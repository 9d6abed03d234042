"""Replaces one literal or one name in Python code, or overrides an inherited value."""

from __future__ import annotations

import ast
import warnings

from detcheck.core.edit import Assign, Edit, Rename
from detcheck.core.place import Place
from detcheck.fix.editors import EditError
from detcheck.fix.editors.files import line_end
from detcheck.fix.editors.source import (
    NOT_A_LITERAL,
    offset_of,
    python_literal,
    replace_name,
    require_set_once,
    split_lines,
)


def edit_python(text: str, edit: Edit) -> str:
    """Return the code with the edit made. Raise `EditError` if that is not safe."""
    if isinstance(edit, Rename):
        edited = replace_name(text, edit)
        nodes = list(ast.walk(_parse(edited)))
        require_set_once(edit, max(_times_passed(nodes, edit), _times_assigned(nodes, edit)))
        return edited
    start, end = _literal_span(text, edit)
    edited = text[:start] + python_literal(edit.value, like=text[start:end]) + text[end:]
    _parse(edited)
    return edited


def override_in_python(text: str, edit: Assign) -> str:
    """Return the code of a config, with a last line that overrides a value of its bases."""
    statements = _parse(text).body
    assigned = {ast.unparse(statement.targets[0]) for statement in statements if isinstance(statement, ast.Assign)}
    first, *keys = edit.setting.name.split(".")
    has_object = bool(keys) and any(_takes_from_lazy_base(statement, first) for statement in statements)
    is_plain_name = all(key.isidentifier() or key.isdecimal() for key in (first, *keys))
    if not (is_plain_name and ("_base_" in assigned or has_object)):
        raise EditError(f"it is set in {edit.setting.place.path}, which other configs may use")
    value = python_literal(edit.value, like="'")
    route = "".join(f"[{key}]" if key.isdecimal() else f".{key}" for key in keys)
    if "_base_" not in assigned:
        line = f"{first}{route} = {value}"
    elif first in assigned or any(map(str.isdecimal, keys)):
        line = f"_base_.{first}{route} = {value}"
    else:
        for key in reversed(keys):
            value = f"dict({key}={value})"
        line = f"{first} = {value}"
    end = line_end(text)
    return text + ("" if text.endswith(("\n", "\r")) else end) + line + end


def _takes_from_lazy_base(statement: ast.stmt, name: str) -> bool:
    """Return whether it is like `from .base import train`, or `train = get_config(...).train`."""
    match statement:
        case ast.ImportFrom(names=aliases, level=level) if level:
            return any(alias.name == name and alias.asname is None for alias in aliases)
        case ast.Assign([ast.Name(target)], ast.Attribute(ast.Call(), attribute)):
            return target == attribute == name
    return False


def _times_passed(nodes: list[ast.AST], edit: Rename) -> int:
    """Count how often the call on the edit's line has the new name as a keyword argument."""
    times = 0
    for node in nodes:
        if isinstance(node, ast.Call):
            lines = [keyword.lineno for keyword in node.keywords if keyword.arg == edit.new]
            if edit.place.line in lines:
                times = max(times, len(lines))
    return times


def _times_assigned(nodes: list[ast.AST], edit: Rename) -> int:
    """Count how often the file assigns to the renamed attribute on the edit's line."""
    targets = [
        node
        for node in nodes
        if isinstance(node, ast.Attribute) and node.attr == edit.new and isinstance(node.ctx, ast.Store)
    ]
    on_line = {ast.unparse(target) for target in targets if target.end_lineno == edit.place.line}
    return sum(ast.unparse(target) in on_line for target in targets)


def _literal_span(text: str, edit: Assign) -> tuple[int, int]:
    """Return the start and the end of the literal that the edit replaces."""
    place = edit.setting.place
    start = offset_of(text, place)
    nodes = list(ast.walk(_parse(text)))
    literal = _outermost_expression(text, nodes, place)
    if literal is None or literal.end_lineno is None:
        raise EditError(NOT_A_LITERAL)
    if any(isinstance(node, ast.Assign) and node.value is literal and len(node.targets) > 1 for node in nodes):
        raise EditError("the same statement assigns the value to other names too")
    end = _ast_offset(text, literal.end_lineno, literal.end_col_offset or 0)
    may_contain_comment = "#" in text[start:end] and not isinstance(literal, ast.Constant)
    if may_contain_comment or not _has_value(literal, edit.setting.value):
        raise EditError(NOT_A_LITERAL)
    if isinstance(edit.value, tuple) and text[:start].endswith(("= (", "=(")) and text.startswith(")", end):
        return start - 1, end + 1  # the parentheses of `= ("name")` were meant to make a tuple
    return start, end


def _outermost_expression(text: str, nodes: list[ast.AST], place: Place) -> ast.expr | None:
    """`ast.walk` yields outer nodes first, so the 3 in `3 + extra` is not mistaken for the whole value."""
    start = offset_of(text, place)
    for node in nodes:
        if not isinstance(node, ast.expr) or node.lineno != place.line:
            continue
        if _ast_offset(text, node.lineno, node.col_offset) == start:
            return node
    return None


def _ast_offset(text: str, line: int, utf8_column: int) -> int:
    lines = split_lines(text)
    return sum(map(len, lines[: line - 1])) + len(lines[line - 1].encode()[:utf8_column].decode())


def _has_value(node: ast.expr, value: object) -> bool:
    try:
        return _tuples_as_lists(ast.literal_eval(node)) == _tuples_as_lists(value)
    except (ValueError, TypeError):
        return False


def _tuples_as_lists(value: object) -> object:
    return [_tuples_as_lists(item) for item in value] if isinstance(value, (list, tuple)) else value


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns about the backslashes in a Windows path
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError):
            raise EditError("the file is not plain Python") from None
