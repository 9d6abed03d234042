"""Replaces literals and names in Python code, and overrides inherited values."""

from __future__ import annotations

import ast
import warnings
from collections import defaultdict
from functools import cached_property

from detcheck.core.edit import Assign, Edit, Rename
from detcheck.fix.editors import EditError
from detcheck.fix.editors.editor import Splice
from detcheck.fix.editors.files import line_end
from detcheck.fix.editors.source import NOT_A_LITERAL, SourceEditor, python_literal, rename_among


class PythonEditor(SourceEditor):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._statements = _parse(text).body
        self._ends_with_line_end = text.endswith(("\n", "\r"))

    def edit(self, edit: Edit) -> None:
        """Change the name or the literal at the edit's place."""
        if isinstance(edit, Rename):
            splice = self._name_splice(edit)
            rename_among(self._names_set_together.get(splice.end, set()), edit)
            self._replace(splice)
        else:
            start, end = self._literal_span(edit)
            self._replace(Splice(start, end, python_literal(edit.value, like=self.text[start:end])))

    def override(self, edit: Assign) -> None:
        """Add a last line to a config, which overrides a value of its bases."""
        first, *keys = edit.setting.name.split(".")
        has_object = bool(keys) and any(_takes_from_lazy_base(statement, first) for statement in self._statements)
        is_plain_name = all(key.isidentifier() or key.isdecimal() for key in (first, *keys))
        if not (is_plain_name and ("_base_" in self._assigned or has_object)):
            raise EditError(f"it is set in {edit.setting.place.path}, which other configs may use")
        value = python_literal(edit.value, like="'")
        route = "".join(f"[{key}]" if key.isdecimal() else f".{key}" for key in keys)
        if "_base_" not in self._assigned:
            line = f"{first}{route} = {value}"
        elif first in self._assigned or any(map(str.isdecimal, keys)):
            line = f"_base_.{first}{route} = {value}"
        else:
            for key in reversed(keys):
                value = f"dict({key}={value})"
            line = f"{first} = {value}"
            self._assigned.add(first)
        end = line_end(self.text)
        before = "" if self._ends_with_line_end else end
        self._splices.append(Splice(len(self.text), len(self.text), before + line + end))
        self._ends_with_line_end = True

    def _verify(self, edited: str) -> None:
        _parse(edited)

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return [node for statement in self._statements for node in ast.walk(statement)]

    @cached_property
    def _assigned(self) -> set[str]:
        """The targets of the assignments at the top level."""
        return {ast.unparse(node.targets[0]) for node in self._statements if isinstance(node, ast.Assign)}

    @cached_property
    def _names_set_together(self) -> dict[int, set[str]]:
        """For the end of each name that is set, the keywords of that call, or the attributes set on that object."""
        groups = {}
        attributes: dict[str, set[str]] = defaultdict(set)
        for node in self._nodes:
            if isinstance(node, ast.Call):
                names = {keyword.arg for keyword in node.keywords if keyword.arg}
                for keyword in node.keywords:
                    groups[self._ast_offset(keyword.lineno, keyword.col_offset) + len(keyword.arg or "")] = names
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names = attributes[ast.unparse(node.value)]
                names.add(node.attr)
                groups[self._ast_offset(node.end_lineno or node.lineno, node.end_col_offset or 0)] = names
        return groups

    @cached_property
    def _expressions(self) -> dict[int, ast.expr]:
        """The outermost expression at each offset, so that the 3 in `3 + extra` is not mistaken for the whole value."""
        inner_first = (node for node in reversed(self._nodes) if isinstance(node, ast.expr))
        return {self._ast_offset(node.lineno, node.col_offset): node for node in inner_first}

    @cached_property
    def _shared_values(self) -> set[ast.expr]:
        return {node.value for node in self._nodes if isinstance(node, ast.Assign) and len(node.targets) > 1}

    def _literal_span(self, edit: Assign) -> tuple[int, int]:
        """Return the start and the end of the literal that the edit replaces."""
        text = self.text
        start = self._offset_of(edit.setting.place)
        literal = self._expressions.get(start)
        if literal is None or literal.end_lineno is None:
            raise EditError(NOT_A_LITERAL)
        if literal in self._shared_values:
            raise EditError("the same statement assigns the value to other names too")
        end = self._ast_offset(literal.end_lineno, literal.end_col_offset or 0)
        may_contain_comment = "#" in text[start:end] and not isinstance(literal, ast.Constant)
        if may_contain_comment or not _has_value(literal, edit.setting.value):
            raise EditError(NOT_A_LITERAL)
        if isinstance(edit.value, tuple) and text.endswith(("= (", "=("), 0, start) and text.startswith(")", end):
            return start - 1, end + 1  # the parentheses of `= ("name")` were meant to make a tuple
        return start, end

    def _ast_offset(self, line: int, utf8_column: int) -> int:
        index = min(line, len(self._lines)) - 1  # before Python 3.12, the parts of an f-string may be misplaced
        text = self._lines[index]
        column = utf8_column if text.isascii() else len(text.encode()[:utf8_column].decode(errors="ignore"))
        return self._line_starts[index] + column


def _takes_from_lazy_base(statement: ast.stmt, name: str) -> bool:
    """Return whether it is like `from .base import train`, or `train = get_config(...).train`."""
    match statement:
        case ast.ImportFrom(names=aliases, level=level) if level:
            return any(alias.name == name and alias.asname is None for alias in aliases)
        case ast.Assign([ast.Name(target)], ast.Attribute(ast.Call(), attribute)):
            return target == attribute == name
    return False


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
