"""A Python file, or the cells of a notebook, as syntax trees that know their places."""

from __future__ import annotations

import ast
import sys
import warnings
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source

from detcheck.config.files import read_config_file
from detcheck.config.nodes import ConfigError
from detcheck.config.notebooks import code_cells
from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.pyeval.magics import as_python
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

MAX_CODE_BYTES = 500_000
MAX_OPERATORS = 20_000  # Python 3.10 overflows the C stack on a longer chain of them
_OPERATOR = regex(r"[-+*/.(\[%@&|^<>]")
_NEWER_SYNTAX = regex(r"""\b[rR]?[fFt][rR]?["']|^\s*type \w|^\s*(def|class) \w+\[|except\*""")


@dataclass(frozen=True, eq=False)
class Source:
    """A Python file, or one cell of a notebook."""

    path: str
    lines: list[str]
    tree: ast.Module
    cell: int | None = None
    error: ConfigError | None = None  # why Python would not accept it
    _generators: dict[ast.AST, bool] = field(default_factory=dict, init=False)

    @cached_property
    def words(self) -> set[str]:
        """A search index. It has `<x>`, `.b` and `a.b` for the expression `x.a.b`, and each string like "key"."""
        found = set()
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                found.add(f".{node.attr}")
                if isinstance(node.value, ast.Attribute):
                    found.add(f"{node.value.attr}.{node.attr}")
            elif isinstance(node, ast.Name):
                found.add(f"<{node.id}>")
            elif isinstance(node, ast.alias):
                found.add(f"<{node.asname or node.name}>")
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isidentifier():
                found.add(node.value)
        return found

    @cached_property
    def defined_names(self) -> set[str]:
        """The names of all its classes and functions."""
        return {node.name for node in ast.walk(self.tree) if isinstance(node, (ast.ClassDef, ast.FunctionDef))}

    @cached_property
    def names(self) -> list[ast.Name]:
        """Every use of a variable, outer ones first."""
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.Name)]

    @cached_property
    def assigned_names(self) -> dict[str, ast.Name]:
        """The last assignment to each variable."""
        targets = [name for name in self.names if isinstance(name.ctx, ast.Store)]
        return {name.id: name for name in sorted(targets, key=lambda name: name.lineno)}

    @cached_property
    def single_assignments(self) -> dict[str, ast.expr]:
        """The value of each variable that is assigned only once, by a plain statement at the top level."""
        counts = Counter(name.id for name in self.names if isinstance(name.ctx, ast.Store))
        found = {}
        for statement in self.tree.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if counts[name] == 1:
                    found[name] = value
        return found

    def is_generator(self, function: ast.FunctionDef) -> bool:
        """Return whether a function of this source has a `yield`."""
        if function not in self._generators:
            nodes = ast.walk(function)
            self._generators[function] = any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes)
        return self._generators[function]

    def place(self, node: ast.AST) -> Place:
        """Return the position at which a node starts."""
        line = getattr(node, "lineno", None)
        if line is None or line > len(self.lines):
            return Place(self.path, cell=self.cell)
        text = self.lines[line - 1]
        column = getattr(node, "col_offset", 0)
        if not text.isascii():  # the parser counts bytes
            column = len(text.encode(errors="replace")[:column].decode(errors="ignore"))
        return Place(self.path, line, column + 1, cell=self.cell)


def read_sources(path: str) -> list[Source]:
    """Return a script, or the cells of a notebook. A cell that does not parse is empty. Raises `ConfigError`."""
    if not has_suffix(path, ".ipynb"):
        return [read_module(path)]
    cells = code_cells(path)
    if sum(len(line) + 1 for lines in cells.values() for line in lines) > MAX_CODE_BYTES:
        raise ConfigError(Place(path), f"its code is longer than the limit of {MAX_CODE_BYTES:,} characters")
    return [_parse_cell(path, number, lines) for number, lines in cells.items()]


def _parse_cell(path: str, number: int, lines: list[str]) -> Source:
    try:
        return Source(path, lines, _parse(as_python(lines), Place(path, cell=number)), number)
    except ConfigError as error:
        return Source(path, lines, ast.Module([], []), number, error)


def read_module(path: str) -> Source:
    """Return a Python file. Raises `ConfigError`, or `Unknown` if it may be valid in a newer Python."""
    text = _read_code(path)
    lines = text.split("\n")
    try:
        return Source(path, lines, _parse(text, Place(path)))
    except ConfigError as error:
        as_cell = _parse_cell(path, 0, lines)
        if as_cell.error is None:  # it was exported from a notebook, with its shell lines
            error.fix = "only a notebook runs this line; remove it, or use os.system"
            return Source(path, lines, as_cell.tree, error=error)
        line_number = error.place.line or 1
        if sys.version_info < (3, 12) and line_number <= len(lines) and _NEWER_SYNTAX.search(lines[line_number - 1]):
            raise Unknown(f"{error.place} does not parse, but may in a newer Python than detcheck's") from None
        raise


def parse_module(path: str, text: str) -> Source:
    """Return a Python file whose text has been read already. Raises `ConfigError`, or `Unknown`."""
    return Source(path, text.split("\n"), _parse(text, Place(path)))


def _read_code(path: str) -> str:
    content = read_config_file(path, limit=MAX_CODE_BYTES)
    try:
        return decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        message = "the file is not in UTF-8, nor in an encoding that it declares"
        raise ConfigError(Place(path), message, "SyntaxError: Non-UTF-8 code", "save the file as UTF-8") from None


def _parse(text: str, file_place: Place) -> ast.Module:
    if sys.version_info < (3, 11) and len(_OPERATOR.findall(text)) > MAX_OPERATORS:
        raise Unknown(f"{file_place.file} may be nested too deep for the parser of Python 3.10")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about escapes in a Windows path
            return ast.parse(text)
    except SyntaxError as error:
        place = file_place._replace(line=error.lineno or None, column=max(error.offset or 1, 1))
        fix = "write the path with / or as a raw string" if "unicodeescape" in error.msg else ""
        raised = f"{type(error).__name__}: {error.msg}"
        raise ConfigError(place, f"not valid Python: {error.msg}", raised, fix) from None
    except (ValueError, RecursionError, MemoryError):
        raise ConfigError(file_place, "not valid Python: it is binary, or nested too deep") from None
