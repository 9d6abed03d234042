"""Reads class signatures from the syntax trees of a `ppdet` folder. Nothing is imported."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import field

from detcheck.frameworks.common.definitions import Definition, Definitions
from detcheck.frameworks.common.signatures import Signature, parameters_of
from detcheck.frameworks.paddle.knowledge.inheritance import Inheritance, find_change, member_name
from detcheck.utils.patterns import regex
from detcheck.utils.walk import Walk

_CONFIG_KEY = regex(
    r"""(?:cfg|config|kwargs)(?:\.get\(\s*["']|\[\s*["']|\.)(\w+)|["'](\w+)["'] (?:not )?in [\w.]*cfg"""
)
_SHARED = regex(r"__shared__ = \[([^\]]*)")
_KINDS_BY_DECORATOR = {
    "register": "module",
    "serializable": "tag",
    "register_op": "tag",
    "register_keypointop": "tag",
}
_KINDS_BY_FOLDER = {"data/transform/": "operator", "data/source/": "dataset", "optimizer": "scheduler"}
MAX_ANCESTORS = 12
_NESTED_DEFAULT = regex(r"_get_class_default_kwargs\((\w+).*|(\w+)\(.*\).__dict__")

Namespace = Literal["module", "tag", "operator", "dataset", "scheduler"]  # where PaddleDetection looks a class up


class ClassSpec(Signature):
    """The signature of a class, and how PaddleDetection fills in its arguments."""

    kinds: list[str] = field(default_factory=list)  # the namespaces in which a config can name it
    keeps_num_classes: bool = False  # it stores self.num_classes, which a reader overwrites
    shared: list[str] = field(default_factory=list)  # taken from the top level unless set
    inject: list[str] = field(default_factory=list)  # name a module that is built for it
    creates: list[str] = field(default_factory=list)  # the same, but from_config builds the module
    creates_if_set: list[str] = field(default_factory=list)
    provides: list[str] = field(default_factory=list)  # arguments that from_config supplies
    nested: dict[str, str] = field(default_factory=dict)  # a mapping with the arguments of another class

    @property
    def module_parameters(self) -> list[str]:
        """The parameters whose value is the name of a module."""
        return [*self.creates, *self.creates_if_set, *self.inject]


class SourceTree:
    """Finds classes with a text search, and parses only those that are asked for."""

    def __init__(self, package: Path) -> None:
        walk = sorted(Walk(str(package)))
        files = (Path(folder, name) for folder, names in walk for name in names if name.endswith(".py"))
        self.code = Definitions.read("ppdet", files, package)
        self.texts = self.code.texts

    @cached_property
    def kinds(self) -> dict[str, list[str]]:
        """The namespaces of each class that a config can name."""
        found = {name: self._kinds_of(self._best(name)) for name in self.code.classes}
        return {name: kinds for name, kinds in found.items() if kinds}

    @cached_property
    def config_keys(self) -> set[str]:
        """The keys that the code looks up in a config, and a few other words."""
        keys: set[str] = set()
        for file, text in self.texts.items():
            keys.update(word for names in _SHARED.findall(text) for word in re.findall(r"\w+", names))
            if not file.startswith("modeling/"):
                keys.update(first or second for first, second in _CONFIG_KEY.findall(text))
        return keys

    def spec(self, name: str, *, acts_as: str = "") -> ClassSpec | None:
        """Return the signature of a class, or None if a config cannot name it.

        `acts_as` is an ancestor to which the constructors pass their arguments on.
        """
        if name not in self.kinds:
            return None
        spec = ClassSpec(kinds=self.kinds[name], takes_any=True)  # until a constructor is found in the package
        lineage = list(islice(self._lineage(name, ""), MAX_ANCESTORS))
        members: dict[str, ast.stmt] = {}
        for definition in reversed(lineage):
            members.update((member_name(member), member) for member in definition.body)
        constructors = _constructors(lineage, acts_as or name)
        if constructors:
            spec.keeps_num_classes = "operator" in spec.kinds and "self.num_classes =" in ast.unparse(constructors[-1])
        for constructor in reversed(constructors):
            spec.wrap_constructor(constructor.args)
            _read_nested_defaults(constructor.args, spec)
        spec.shared = _names_in(members.get("__shared__"))
        spec.inject = _names_in(members.get("__inject__"))
        if "from_config" in members:
            _read_from_config(members["from_config"], spec)
        return spec

    def inheritance(self, name: str) -> Inheritance | None:
        """Compare a class with its parent. Return None if it has no parent in the package."""
        lineage = list(islice(self._lineage(name, ""), MAX_ANCESTORS))
        if len(lineage) < 2:
            return None
        subclass, *ancestors = lineage
        parent = ancestors[0].name
        definition = self._best(name)
        file = definition.file
        bases = [base for base in map(ast.unparse, subclass.bases) if base != "object"]
        if len(bases) > 1:
            return Inheritance(parent, f"has other base classes besides {parent}")
        if _is_imported_from_outside(bases[0], self.texts[file]) or self._best(parent, file) != self._best(parent):
            return None  # its parent is another class with the same name
        for decorator in self._decorators(definition):
            if decorator not in _KINDS_BY_DECORATOR:
                return Inheritance(parent, f"adds the decorator {decorator} to {parent}")
        change = find_change(subclass, ancestors)
        if not change and self._is_tested_for(name):
            change = f"is treated differently from {parent} by other code"
        return Inheritance(parent, change)

    def _is_tested_for(self, name: str) -> bool:
        """Return whether the package has a condition such as `isinstance(head, NAME)` or `architecture == "NAME"`."""
        condition = re.compile(rf"(?:isinstance\(|[=!]= | in [\[(])[^\n]{{0,200}}\b{name}\b")
        return any(condition.search(text) for text in self.texts.values() if name in text)

    def locate(self, name: str) -> list[Definition]:
        """Return the class that a config means by this name, or else all classes and functions with the name."""
        return [self._best(name)] if name in self.kinds else self.code.named(name)

    def _best(self, name: str, near: str = "") -> Definition:
        def rank(definition: Definition) -> tuple[bool, bool, list[str]]:
            kinds = self._kinds_of(definition)
            return definition.file == near, "module" in kinds, kinds

        return max(self.code.classes[name], key=rank)

    def _kinds_of(self, definition: Definition) -> list[str]:
        kinds = {kind for folder, kind in _KINDS_BY_FOLDER.items() if definition.file.startswith(folder)}
        kinds.update(_KINDS_BY_DECORATOR[name] for name in self._decorators(definition) if name in _KINDS_BY_DECORATOR)
        return sorted(kinds)

    def _decorators(self, definition: Definition) -> list[str]:
        return [name.rpartition(".")[2] for name in self.code.decorators(definition)]

    def _lineage(self, name: str, near: str, depth: int = 0) -> Iterator[ast.ClassDef]:
        """Yield the class and its base classes. Of two classes with one name, that in the file `near` is used."""
        if name not in self.code.classes or depth >= MAX_ANCESTORS:
            return
        definition = self._best(name, near)
        tree = self.code.parse(definition)
        if not isinstance(tree, ast.ClassDef):
            return
        yield tree
        for base in tree.bases:
            base_name = ast.unparse(base).rpartition(".")[2]
            if base_name != name:
                yield from self._lineage(base_name, definition.file, depth + 1)


def _is_imported_from_outside(dotted_name: str, text: str) -> bool:
    first_name = re.escape(dotted_name.partition(".")[0])
    return bool(re.search(rf"\n(?:from|import) (?!ppdet|\.).*\b{first_name}\b", text))


def _names_in(member: ast.AST | None) -> list[str]:
    nodes = ast.walk(member) if member else ()
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _constructors(lineage: list[ast.ClassDef], last_class: str) -> list[ast.FunctionDef]:
    """Return the constructors from the first class up to the one that `last_class` has or inherits."""
    constructors = []
    is_reached = False
    for definition in lineage:
        is_reached = is_reached or definition.name == last_class
        constructor = {member_name(member): member for member in definition.body}.get("__init__")
        if isinstance(constructor, ast.FunctionDef):
            constructors.append(constructor)
            if is_reached:
                break
    return constructors


def _read_nested_defaults(arguments: ast.arguments, spec: ClassSpec) -> None:
    for name, default in parameters_of(arguments).items():
        if default and (nested := _NESTED_DEFAULT.fullmatch(ast.unparse(default))):
            spec.nested[name] = nested[1] or nested[2]
        else:
            spec.nested.pop(name, None)


def _read_from_config(function: ast.stmt, spec: ClassSpec) -> None:
    def visit(node: ast.AST, *, is_conditional: bool) -> None:
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "create" and node.args:
            created = spec.creates_if_set if is_conditional else spec.creates
            created.extend(_names_in(node.args[0])[:1])
        elif isinstance(node, ast.Return):
            if isinstance(node.value, ast.Dict) and None not in node.value.keys:
                spec.provides += [name for key in node.value.keys for name in _names_in(key)]
            else:
                spec.provides = list(spec.parameters)  # the result is computed, so it may supply any of them
        for child in ast.iter_child_nodes(node):
            visit(child, is_conditional=is_conditional or isinstance(node, (ast.If, ast.IfExp, ast.BoolOp)))

    visit(function, is_conditional=False)
