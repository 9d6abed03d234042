"""Reads and parses the source files of a framework or a project, which are never imported."""

from __future__ import annotations

import ast
import warnings
from contextlib import suppress
from pathlib import Path

from detcheck.config.files import first_bytes


def read_source(file: Path) -> str:
    """Return the text of a file with Unix line ends, or nothing if it cannot be read."""
    return first_bytes(str(file)).decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def parse_source(code: str) -> ast.Module | None:
    """Return the syntax tree of some code, or None if it is not valid Python."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about invalid escape sequences
        return ast.parse(code)
    return None


def syntax_nodes(file: Path) -> list[ast.AST]:
    """Return all nodes of a Python file. There are none if it is missing or not valid."""
    module = parse_source(read_source(file))
    return list(ast.walk(module)) if module else []
