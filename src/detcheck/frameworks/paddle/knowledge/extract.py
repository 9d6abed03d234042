"""Reads class signatures from the syntax trees of a `ppdet` folder. Nothing is imported."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from detcheck.frameworks.common.definitions import Definition, Definitions
from detcheck.frameworks.paddle.knowledge.inheritance import Inheritance, find_change, member_name
from detcheck.utils.walk import Walk

_CLASS = re.compile(r"\nclass (\w+)")
_DECORATOR = re.compile(r"@(?:\w+\.)*(\w+)")
_CONFIG_KEY = re.compile(
    r"""(?:cfg|config|kwargs)(?:\.get\(\s*["']|\[\s*["']|\.)(\w+)|["'](\w+)["'] (?:not )?in [\w.]*cfg"""
)
_SHARED = re.compile(r"__shared__ = \[([^\]]*)")
_KINDS_BY_DECORATOR = {
    "register": "module",
    "serializable": "tag",
    "register_op": "tag",
    "register_keypointop": "tag",
}
_KINDS_BY_FOLDER = {"data/transform/": "operator", "data/source/": "dataset", "optimizer": "scheduler"}
MAX_ANCESTORS = 12
MAX_DECORATOR_CHARACTERS = 400
_NESTED_DEFAULT = re.compile(r"_get_class_default_kwargs\((\w+).*|(\w+)\(.*\).__dict__")

Namespace = Literal["module", "tag", "operator", "dataset", "scheduler"]  # where PaddleDetection looks a class up


class ClassSpec(Struct):
    """The signature of a class, and how PaddleDetection fills in its arguments."""

    kinds: list[str] = field(default_factory=list)  # the namespaces in which a config can name it
    parameters: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)  # those that are literals
    takes_any: bool = False  # it has **kwargs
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


class _Definition(NamedTuple):
    file: str
    start: int
    kinds: list[str]


class SourceTree:
    """Finds classes with a text search, and parses only those that are asked for."""

    def __init__(self, package: Path) -> None:
        self.texts: dict[str, str] = {}
        for folder, names in sorted(Walk(str(package))):
            for name in names:
                if name.endswith(".py"):
                    self._read(package, Path(folder, name))
        self.code = Definitions("ppdet", self.texts)
        self._definitions: dict[str, list[_Definition]] = {}
        for file, text in self.texts.items():
            by_folder = [kind for folder, kind in _KINDS_BY_FOLDER.items() if file.startswith(folder)]
            for found in _CLASS.finditer(text):
                kinds = sorted({*by_folder, *_decorated_kinds(text, found.start())})
                self._definitions.setdefault(found[1], []).append(_Definition(file, found.start() + 1, kinds))

    def _read(self, package: Path, path: Path) -> None:
        with suppress(OSError):
            self.texts[path.relative_to(package).as_posix()] = "\n" + path.read_text("utf-8", "replace")

    @cached_property
    def kinds(self) -> dict[str, list[str]]:
        """The namespaces of each class that a config can name."""
        found = {name: self._best(name).kinds for name in self._definitions}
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
        spec = ClassSpec(self.kinds[name])
        lineage = list(islice(self._lineage(name, ""), MAX_ANCESTORS))
        members: dict[str, ast.stmt] = {}
        for definition in reversed(lineage):
            members.update((member_name(member), member) for member in definition.body)
        constructors = _constructors(lineage, acts_as or name)
        if constructors:
            original = constructors.pop()
            _read_signature(original.args, spec)
            spec.keeps_num_classes = "operator" in spec.kinds and "self.num_classes =" in ast.unparse(original)
            for constructor in reversed(constructors):
                _override_signature(constructor.args, spec)
        else:
            spec.takes_any = True  # inherited from outside the package, or the class does not parse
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
        file, start, _ = self._best(name)
        bases = [base for base in map(ast.unparse, subclass.bases) if base != "object"]
        if len(bases) > 1:
            return Inheritance(parent, f"has other base classes besides {parent}")
        if _is_imported_from_outside(bases[0], self.texts[file]) or self._best(parent, file) != self._best(parent):
            return None  # its parent is another class with the same name
        for decorator in _decorators(self.texts[file], start):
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
        if name not in self.kinds:
            return self.code.named(name)
        file, start, _ = self._best(name)
        return [Definition(name, file, start)]

    def _best(self, name: str, near: str = "") -> _Definition:
        return max(
            self._definitions[name], key=lambda found: (found.file == near, "module" in found.kinds, found.kinds)
        )

    def _lineage(self, name: str, near: str, depth: int = 0) -> Iterator[ast.ClassDef]:
        """Yield the class and its base classes. Of two classes with one name, that in the file `near` is used."""
        if name not in self._definitions or depth >= MAX_ANCESTORS:
            return
        file, start, _ = self._best(name, near)
        definition = self.code.parse(Definition(name, file, start))
        if not isinstance(definition, ast.ClassDef):
            return
        yield definition
        for base in definition.bases:
            base_name = ast.unparse(base).rpartition(".")[2]
            if base_name != name:
                yield from self._lineage(base_name, file, depth + 1)


def _is_imported_from_outside(dotted_name: str, text: str) -> bool:
    first_name = re.escape(dotted_name.partition(".")[0])
    return bool(re.search(rf"\n(?:from|import) (?!ppdet|\.).*\b{first_name}\b", text))


def _decorated_kinds(text: str, end: int) -> list[str]:
    return [_KINDS_BY_DECORATOR[name] for name in _decorators(text, end) if name in _KINDS_BY_DECORATOR]


def _decorators(text: str, end: int) -> Iterator[str]:
    for line in reversed(text[max(end - MAX_DECORATOR_CHARACTERS, 0) : end].split("\n")):
        if decorator := _DECORATOR.match(line):
            yield decorator[1]
        elif line.strip() and not line.startswith("#"):
            return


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


def _override_signature(signature: ast.arguments, spec: ClassSpec) -> None:
    """Apply the constructor of a subclass, which passes its arguments on to the one that `spec` describes."""
    own = ClassSpec()
    _read_signature(signature, own)
    spec.defaults = {key: value for key, value in spec.defaults.items() if key not in own.parameters} | own.defaults
    spec.nested = {key: value for key, value in spec.nested.items() if key not in own.parameters} | own.nested
    through_kwargs = [key for key in spec.parameters if own.takes_any and key not in own.parameters]
    spec.parameters = own.parameters + through_kwargs
    spec.required = own.required + [key for key in spec.required if key in through_kwargs]
    spec.takes_any = spec.takes_any and own.takes_any


def _read_signature(signature: ast.arguments, spec: ClassSpec) -> None:
    positional = [argument.arg for argument in signature.args[1:]]
    spec.parameters = positional + [argument.arg for argument in signature.kwonlyargs]
    spec.takes_any = signature.kwarg is not None
    without_default = [None] * (len(positional) - len(signature.defaults))
    defaults = [*without_default, *signature.defaults, *signature.kw_defaults]
    for name, default in zip(spec.parameters, defaults, strict=False):
        if default is None:
            spec.required.append(name)
        elif nested := _NESTED_DEFAULT.fullmatch(ast.unparse(default)):
            spec.nested[name] = nested[1] or nested[2]
        else:
            with suppress(ValueError, TypeError):
                spec.defaults[name] = _as_json(ast.literal_eval(default))


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    return [_as_json(item) for item in value] if isinstance(value, (list, tuple, set)) else value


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
