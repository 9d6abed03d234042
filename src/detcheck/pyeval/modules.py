"""Imports. A module of the user's project is read and evaluated. Of any other module, only the name is known."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from detcheck.config.nodes import ConfigError
from detcheck.pyeval.attributes import get_attribute
from detcheck.pyeval.heap import Names
from detcheck.pyeval.interpreter import MAX_CALL_DEPTH, Interpreter
from detcheck.pyeval.module_files import ModuleFiles
from detcheck.pyeval.operations import members
from detcheck.pyeval.scopes import Module, Scope
from detcheck.pyeval.signals import Break, Continue, Return
from detcheck.pyeval.source import Source
from detcheck.pyeval.statements import run_block
from detcheck.pyeval.values import External, Undecided, UnknownValue, Value, unknown_rest
from detcheck.utils.suffixes import has_suffix

MAX_SOURCE_BYTES = 1_000_000  # of all imported files together
MAX_SEARCH_FOLDERS = 50
Importer = Callable[[ast.Import | ast.ImportFrom, Scope], None]


class Modules:
    """Finds, evaluates and remembers the modules that a script imports."""

    def __init__(self, interpreter: Interpreter, files: ModuleFiles | None = None) -> None:
        self._interpreter = interpreter
        self._files = files or ModuleFiles()
        self._loaded = Names()  # like sys.modules, but by path
        self._sources: dict[str, Source] = {}
        self._running: list[Source] = []
        self._bytes_read = 0
        # A framework may replace this, to leave out statements of an imported module.
        self.statements_to_run: Callable[[Module, Source], list[ast.stmt]] = lambda _, source: source.tree.body

    def new_scope(self, path: str, name: str, importer: Importer | None = None) -> Scope:
        """Return the global scope for a file. `importer` replaces Python's handling of its imports."""
        names = self._interpreter.heap.new(Names(__name__=name))
        if not has_suffix(path, ".ipynb"):
            names["__file__"] = os.path.abspath(path)
        return Scope(names, importer=importer or self.run_import)

    def execute(self, path: str, scope: Scope, imported: Module | None = None) -> bool:
        """Evaluate a file. Return False if it cannot be read, in which case it counts as unknown code."""
        interpreter = self._interpreter
        source = self._source(path)
        if source is None or interpreter.depth >= MAX_CALL_DEPTH:
            interpreter.library.on_unknown_code(interpreter.unknown(f"{os.path.basename(path)}, which is not read"))
            return False
        statements = self.statements_to_run(imported, source) if imported else source.tree.body
        self._running.append(source)
        try:
            # Outside a function or a loop, these statements are syntax errors that the parser does not report.
            with (
                interpreter.entering(source),
                interpreter.main_guard(is_inside=False),
                suppress(Return, Break, Continue),
            ):
                run_block(interpreter, statements, scope)
        finally:
            self._running.pop()
        return True

    def is_running(self, path: str) -> bool:
        """Return whether a file is being evaluated, so that importing it again is a cycle."""
        return self._sources.get(path) in self._running

    def _source(self, path: str) -> Source | None:
        if path in self._sources:
            return self._sources[path]
        try:
            size = os.path.getsize(path)
        except OSError:
            return None
        if self._bytes_read + size > MAX_SOURCE_BYTES:
            return None
        self._bytes_read += size
        source = self._files.read(path)
        if source is not None:
            self._sources[path] = source
            self._interpreter.sources.append(source)
        return source

    def run_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        """Evaluate an import statement."""
        if isinstance(node, ast.ImportFrom):
            module = self._import_relative(node) if node.level else self._import_absolute(node.module or "")
            self.import_from(module, node, scope)
            return
        for alias in node.names:
            module = self._import_absolute(alias.name)
            if alias.asname:
                scope.write(self._interpreter, alias.asname, module)
            else:
                package = alias.name.partition(".")[0]
                scope.write(self._interpreter, package, self._import_absolute(package))

    def import_from(
        self, module: Value, node: ast.ImportFrom, scope: Scope, convert: Callable[[Value], Value] | None = None
    ) -> None:
        """Bind the names of `from module import ...`. `convert` is applied to each value that is imported by name."""
        for alias in node.names:
            if alias.name == "*":
                self._import_all(module, scope)
                continue
            if isinstance(module, External):  # the name may be a submodule
                self._interpreter.library.on_import(self._interpreter, f"{module.name}.{alias.name}")
            if isinstance(module, Module) and scope is scope.top:
                self._reject_cycle(module, alias.name)
            value = get_attribute(self._interpreter, module, alias.name)
            scope.write(self._interpreter, alias.asname or alias.name, convert(value) if convert else value)

    def _reject_cycle(self, module: Module, name: str) -> None:
        """Raise `ConfigError` if a module is still being imported, and defines the name only further down."""
        interpreter = self._interpreter
        if name in module.scope.names or module.scope.star_imports or "." in module.name:
            return
        file = module.scope.names.get("__file__")
        source = next((one for one in self._running if os.path.abspath(one.path) == file), None)
        if source is None or not any(getattr(statement, "name", None) == name for statement in source.tree.body):
            return
        interpreter.throw("ImportError")
        # A file that is only imported, and never started, may be imported in an order that works.
        is_program = any("__main__" in line for line in interpreter.sources[0].lines)
        if is_program and interpreter.path_condition is None and not interpreter.may_define_names:
            raise ConfigError(
                interpreter.place,
                f"{module.name} imports this file before it defines {name}",
                f"ImportError: cannot import name '{name}' from partially initialized module '{module.name}'",
                "move one of the two imports into the function that needs it",
            )

    def _import_all(self, module: Value, scope: Scope) -> None:
        interpreter = self._interpreter
        star_imports = scope.top.star_imports
        if isinstance(module, Module):
            module.is_used = True
            public = [name for name in module.scope.names if not name.startswith("_")]
            exported = members(interpreter, module.scope.names.get("__all__")) or public
            for name in exported:
                if isinstance(name, str):
                    scope.write(interpreter, name, module.get(interpreter, name))
            star_imports += [name for name in module.scope.star_imports if name not in star_imports]
        elif isinstance(module, UnknownValue) and module.name not in star_imports:
            star_imports.append(module.name)
            if not module.is_harmless:
                scope.invalidate(interpreter, interpreter.unknown(f"from {module.name} import *"), may_mutate=False)

    def _import_absolute(self, name: str) -> Value:
        package, *submodules = name.split(".")
        self._interpreter.library.on_import(self._interpreter, name)
        if package not in self._interpreter.library.packages and package not in sys.stdlib_module_names:
            base = self._find_local(package)
            module = None if base is None else self._load_nested(base, package, submodules)
            if module is not None:
                return module
            self._interpreter.risky_operations += 1  # it may not be installed
        return self._import_unread(name)

    def _find_local(self, package: str) -> str | None:
        """Return the path, without an extension, of a top-level module or package of the project."""
        base = self._files.search(package, self._search_folders())
        location = self._files.find(base) if base else None
        if location is None or location.file:
            return base
        # A folder without __init__.py is a package too, but an installed library with that name comes first.
        library = self._interpreter.external(package)
        return base if isinstance(library, UnknownValue) and not library.is_harmless else None

    def _search_folders(self) -> tuple[str, ...]:
        system = self._interpreter.system
        search_path = system.search_path if unknown_rest(system.search_path) is None else system.initial_search_path
        folders = []
        for folder in [*search_path, "."][:MAX_SEARCH_FOLDERS]:
            with suppress(Undecided):
                folders.append(system.locate(folder))
        return tuple(folders)

    def _import_relative(self, node: ast.ImportFrom) -> Value:
        base = os.path.abspath(self._interpreter.source.path)
        for _ in range(node.level):
            base = os.path.dirname(base)
        submodules = node.module.split(".") if node.module else []
        module = self._load_nested(base, os.path.basename(base), submodules)
        if module is None:
            return self._import_unread("." * node.level + (node.module or ""))
        return module

    def _import_unread(self, name: str) -> Value:
        interpreter = self._interpreter
        module = interpreter.external(name)
        if isinstance(module, External) and not module.is_harmless:
            interpreter.library.on_unknown_code(interpreter.unknown(f"the module {name}, which is not read"))
        return module

    def _load_nested(self, base: str, name: str, submodules: list[str]) -> Value | None:
        """Load a package and then each submodule in turn. Return the last, or None if one is missing."""
        module = self._load(base, name)
        for part in submodules:
            base = os.path.join(base, part)
            name = f"{name}.{part}"
            package = module
            module = self._load(base, name)
            if module is None:
                if isinstance(package, Module):
                    package.has_unread_parts = True
                break
        return module

    def _load(self, base: str, name: str) -> Value | None:
        """Return the package at the path `base`, or the module at that path without its extension."""
        interpreter = self._interpreter
        location = self._files.find(base)
        if location is None:
            return None
        file, key = location
        if key not in self._loaded:
            scope = self.new_scope(file or base, name)
            module = Module(name, scope, partial(self._load_submodule, base, name))
            interpreter.heap.before_change(self._loaded)[key] = module
            if file and not self.execute(file, scope, module):
                interpreter.heap.before_change(self._loaded)[key] = External(name, interpreter.place)
        return self._loaded[key]

    def _load_submodule(self, base: str, name: str, part: str) -> Value | None:
        if not part.isidentifier():
            return None
        return self._load(os.path.join(base, part), f"{name}.{part}")
