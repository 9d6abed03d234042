"""Compares the classes and functions of the user's copy of a framework with those that the tables were verified on.

A framework keeps the fingerprints of the verified code in a generated table. Nothing is imported.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from msgspec import Struct

from detcheck.frameworks.common.fingerprints import fingerprint
from detcheck.frameworks.common.source_files import parse_source, read_source
from detcheck.utils.patterns import regex

MAX_PARSE_ATTEMPTS = 8
MAX_DECORATOR_CHARACTERS = 400

_CLASS = regex(r"\nclass +(\w+)")
_DECORATOR = regex(r"@([\w.]+)")
_ARGUMENTS = regex(r"\([^()]*\)")
_DEFINITION = regex(r"\n(?:(?:class|def) +(\w+)|(\w+) *=(?!=))")
_NEXT_STATEMENT = regex(r"\n(?:class |def |@|\w+ *=|(?:from|import|if|for|try)\b)|\Z")
_IMPORT = regex(r"\bfrom +([\w.]+) +import +(\([^)]*\)|(?:.*\\\n)*.*)")
_IGNORED_NAMES = ("logger", "__all__")
_INVALID = "invalid"  # in place of the fingerprint of code that cannot be parsed


class Definition(Struct, frozen=True):
    """A class, a function or a constant at the top level of a file."""

    name: str
    file: str
    start: int  # its offset in the text of the file


class Definitions:
    """The top-level definitions of a package. They are found with a text search, and parsed only when they are used."""

    def __init__(self, package: str, texts: Mapping[str, str]) -> None:
        """`texts` has the source of each file, after a line break, by its path in the package with forward slashes."""
        self._package = package
        self.texts = texts
        self._trees: dict[Definition, ast.stmt | None] = {}
        self._fingerprints: dict[Definition, str] = {}
        self._uses: dict[Definition, list[Definition]] = {}
        self._imports: dict[str, dict[str, str]] = {}

    @classmethod
    def read(cls, package: str, files: Iterable[Path], folder: Path | None = None) -> Definitions:
        """Return the definitions in some files. With a `folder`, their paths are relative to it."""
        texts = {(file.relative_to(folder) if folder else file).as_posix(): f"\n{read_source(file)}" for file in files}
        return cls(package, texts)

    @cached_property
    def classes(self) -> dict[str, list[Definition]]:
        """The classes with each name. Of two in one file, the later comes first, because it replaces the other."""
        classes: dict[str, list[Definition]] = {}
        for file, text in self.texts.items():
            for found in reversed(list(_CLASS.finditer(text))):
                classes.setdefault(found[1], []).append(Definition(found[1], file, found.start() + 1))
        return classes

    def decorators(self, definition: Definition) -> Iterator[str]:
        """Yield the dotted names of the decorators of a definition, the nearest first."""
        above = self.texts[definition.file][max(definition.start - MAX_DECORATOR_CHARACTERS, 0) : definition.start]
        for line in reversed(_ARGUMENTS.sub("", above).split("\n")):
            if decorator := _DECORATOR.match(line):
                yield decorator[1]
            elif line.strip() and not line.lstrip().startswith("#"):
                return

    def named(self, name: str) -> list[Definition]:
        """Return the definitions with this name, in any file."""
        return self._by_name.get(name, [])

    def changed(self, definitions: Iterable[Definition], verified: Container[str]) -> list[str]:
        """Return the names of those definitions, and of all that they use, whose fingerprints are not verified."""
        changed = (found.name for found in self.with_used(definitions) if self.fingerprint(found) not in verified)
        return list(dict.fromkeys(changed))

    def with_used(self, definitions: Iterable[Definition]) -> list[Definition]:
        """Return these definitions, and their base classes, helpers and constants at any depth."""
        found = list(dict.fromkeys(definitions))
        seen = set(found)
        for definition in found:
            if definition not in self._uses:
                self._uses[definition] = list(dict.fromkeys(self._used_by(definition)))
            found += [used for used in self._uses[definition] if used not in seen]
            seen.update(self._uses[definition])
        return found

    def fingerprint(self, definition: Definition) -> str:
        if definition not in self._fingerprints:
            self._fingerprints[definition] = _INVALID
            if tree := self.parse(definition):
                with suppress(RecursionError):
                    self._fingerprints[definition] = fingerprint(tree)
        return self._fingerprints[definition]

    def parse(self, definition: Definition) -> ast.stmt | None:
        """Return the syntax tree of a definition, without its decorators, or None if it is not valid Python."""
        if definition not in self._trees:
            self._trees[definition] = _parse_statement(self.texts[definition.file], definition.start)
        return self._trees[definition]

    @cached_property
    def _by_name(self) -> dict[str, list[Definition]]:
        by_name: dict[str, list[Definition]] = {}
        for file, text in self.texts.items():
            # In one file, a later definition replaces an earlier one.
            starts = {found[1] or found[2]: found.start() + 1 for found in _DEFINITION.finditer(text)}
            for name, start in starts.items():
                if name not in _IGNORED_NAMES:
                    by_name.setdefault(name, []).append(Definition(name, file, start))
        return by_name

    def _used_by(self, definition: Definition) -> Iterator[Definition]:
        tree = self.parse(definition)
        if tree is None:
            return
        imports = self._imports_of(definition.file)
        nodes = list(ast.walk(tree))
        variables = {node.arg for node in nodes if isinstance(node, ast.arg)}
        variables.update(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        for node in nodes:
            match node:
                case ast.Name(id=name) if name not in variables:
                    if local := [found for found in self.named(name) if found.file == definition.file]:
                        yield from local
                    elif name in imports:
                        yield from self._in_module(name, imports[name])
                case ast.Attribute(value=ast.Name(id=module), attr=name) if module in imports:
                    yield from (found for found in self.named(name) if _is_in_module(found, module))

    def _in_module(self, name: str, module: str) -> list[Definition]:
        """A module may have imported the name itself. Then every definition with that name counts."""
        return [found for found in self.named(name) if _is_in_module(found, module)] or self.named(name)

    def _imports_of(self, file: str) -> dict[str, str]:
        """Return the names that a file imports from its own package, each with the last part of the module's name."""
        if file not in self._imports:
            self._imports[file] = {}
            for module, names in _IMPORT.findall(self.texts[file]):
                if module.partition(".")[0] in ("", self._package):
                    self._imports[file].update(dict.fromkeys(re.findall(r"\w+", names), module.rpartition(".")[2]))
        return self._imports[file]


def _is_in_module(definition: Definition, module: str) -> bool:
    return module in definition.file.removesuffix(".py").split("/")


def _parse_statement(text: str, start: int) -> ast.stmt | None:
    # What looks like the next statement may be a line of a docstring; then the one after it is tried.
    for end in islice(_NEXT_STATEMENT.finditer(text, start), MAX_PARSE_ATTEMPTS):
        if module := parse_source(text[start : end.start()]):
            return module.body[0]
    return None
