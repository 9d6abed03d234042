"""Finds the class or the function that a name in a Python file stands for, through the file's imports."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator, Sequence

from msgspec import Struct

from detcheck.config.nodes import ConfigError
from detcheck.core.errors import Unknown

MAX_IMPORT_DEPTH = 12


class Import(Struct, frozen=True):
    """What an import statement binds a name to."""

    level: int  # the number of leading dots
    parts: tuple[str, ...]


class Module:
    """A Python file. One that cannot be parsed is empty."""

    def __init__(self, path: str) -> None:
        from detcheck.pyeval.source import read_module

        self.path = path
        try:
            self.body = read_module(path).tree.body
        except (ConfigError, Unknown):
            self.body = []
        self.definitions: dict[str, ast.ClassDef | ast.FunctionDef] = {}
        self.imports: dict[str, Import] = {}
        self.star_imports: list[Import] = []
        for statement in statements_in(self.body):
            self._add(statement)
        self.definitions.update(_definitions_in(self.body))  # these come before those inside a function

    def _add(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.ClassDef):
            self.definitions[statement.name] = statement
        elif isinstance(statement, ast.Import):
            for alias in statement.names:
                parts = tuple(alias.name.split("."))
                self.imports[alias.asname or parts[0]] = Import(0, parts if alias.asname else parts[:1])
        elif isinstance(statement, ast.ImportFrom):
            parts = tuple(statement.module.split(".")) if statement.module else ()
            for alias in statement.names:
                if alias.name == "*":
                    self.star_imports.append(Import(statement.level, parts))
                else:
                    self.imports[alias.asname or alias.name] = Import(statement.level, (*parts, alias.name))


class Definition(Struct, frozen=True):
    """A class or a function in the project's code."""

    module: Module
    node: ast.ClassDef | ast.FunctionDef


class Code:
    """The Python files that a project can import. Each is parsed once, when it is first needed."""

    def __init__(self, search_path: Sequence[str], *, is_framework: bool = False) -> None:
        """Imports of Detectron2 are followed only if the code `is_framework` itself."""
        self._search_path = search_path
        self._is_framework = is_framework
        self._modules: dict[str, Module] = {}

    def module(self, path: str) -> Module:
        path = os.path.abspath(path)
        if path not in self._modules:
            self._modules[path] = Module(path)
        return self._modules[path]

    def resolve(self, module: Module, parts: Sequence[str]) -> Definition | str:
        """Return the definition of a dotted name. For any other name, return its full name, or "" if it is local."""
        return self._resolve(module, tuple(parts), set())

    def _resolve(self, module: Module, parts: tuple[str, ...], seen: set[object]) -> Definition | str:
        if not parts or (module, parts) in seen or len(parts) > MAX_IMPORT_DEPTH or len(seen) > MAX_IMPORT_DEPTH**2:
            return ""
        seen.add((module, parts))
        first, *rest = parts
        if first in module.definitions:
            return "" if rest else Definition(module, module.definitions[first])
        if first in module.imports:
            imported = module.imports[first]
            return self._follow(module, Import(imported.level, (*imported.parts, *rest)), seen)
        for star in module.star_imports:
            found = self._follow(module, Import(star.level, (*star.parts, *parts)), seen)
            if isinstance(found, Definition):
                return found
        return ""

    def _follow(self, module: Module, imported: Import, seen: set[object]) -> Definition | str:
        file, rest = self.locate(module.path, imported)
        if file is None:
            return ".".join(imported.parts)
        return self._resolve(self.module(file), rest, seen)

    def locate(self, importer: str, imported: Import) -> tuple[str | None, tuple[str, ...]]:
        """Return the innermost file that an import leads to, and the names that are then looked up in it."""
        parts = imported.parts
        folder = os.path.dirname(os.path.abspath(importer))
        if imported.level:
            folders = [os.path.normpath(os.path.join(folder, *[os.pardir] * (imported.level - 1)))]
        elif parts[0] == "detectron2" and not self._is_framework:
            folders = []
        else:
            folders = [_above_packages(folder), *self._search_path]
        shortest = 0 if imported.level else 1
        for start in folders:
            for length in range(max(len(parts) - 1, shortest), shortest - 1, -1):
                base = os.path.join(start, *parts[:length])
                for file in (os.path.join(base, "__init__.py"), f"{base}.py"):
                    if os.path.isfile(file):
                        return file, parts[length:]
        return None, parts


def is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _above_packages(folder: str) -> str:
    while is_package(folder) and os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
    return folder


def _definitions_in(body: Sequence[ast.stmt]) -> dict[str, ast.ClassDef | ast.FunctionDef]:
    return {node.name: node for node in body if isinstance(node, (ast.ClassDef, ast.FunctionDef))}


def methods_of(node: ast.ClassDef | ast.FunctionDef) -> dict[str, ast.FunctionDef]:
    return {member.name: member for member in node.body if isinstance(member, ast.FunctionDef)}


def statements_in(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield these statements and all those inside them, in the order of the file."""
    waiting = list(reversed(body))
    while waiting:
        statement = waiting.pop()
        yield statement
        waiting += reversed(inner_statements(statement))


def inner_statements(statement: ast.stmt) -> list[ast.stmt]:
    """Return the statements directly inside the blocks of a statement."""
    holders = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    blocks = [getattr(holder, name, ()) for holder in holders for name in ("body", "orelse", "finalbody")]
    return [inner for block in blocks for inner in block]


def dotted_parts(expression: ast.expr) -> list[str]:
    """Return the names in an expression such as `a.b["c"].get("d")`, or nothing for any other expression."""
    parts: list[str] = []
    while True:
        match expression:
            case ast.Name(id=name):
                return [name, *reversed(parts)]
            case (
                ast.Attribute(value=owner, attr=name)
                | ast.Subscript(value=owner, slice=ast.Constant(value=str(name)))
                | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[ast.Constant(value=str(name)), *_])
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(name)), *_])
            ):
                parts.append(name)
                expression = owner
            case _:
                return []


def last_name(expression: ast.expr) -> str:
    """Return "c" for `a.b.c`, and "" for an expression that is not a dotted name."""
    parts = dotted_parts(expression)
    return parts[-1] if parts else ""
