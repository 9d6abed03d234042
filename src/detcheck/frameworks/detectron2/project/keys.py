"""Reads the config keys that code declares, in a function such as `add_my_config` or on Detectron2's `_C`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from detcheck.core.errors import Unknown
from detcheck.frameworks.detectron2.knowledge.package import default_value
from detcheck.frameworks.detectron2.project.code import (
    Code,
    Definition,
    Module,
    dotted_parts,
    inner_statements,
    last_name,
    statements_in,
)
from detcheck.utils.patterns import regex

ADDS_KEYS = regex(r"(?i:_?add_\w*(?:config|cfg|default)\w*)")  # a function such as add_pointrend_config
MAX_CALLS = 100  # from one function that adds keys to others
_SECTION_CLASSES = ("CN", "CfgNode")
_HARMLESS_METHODS = ("clone", "freeze", "defrost", "is_frozen", "get", "dump")


class KeySet(msgspec.Struct, omit_defaults=True):
    """The keys that one function or one file declares, by their dotted names."""

    name: str
    values: dict[str, Any] = {}  # a section has an empty dict
    computed: list[str] = []  # keys whose default is not known
    open_sections: list[str] = []  # sections that may get further keys; "" is the whole cfg

    @property
    def keys(self) -> set[str]:
        return {*self.values, *self.computed}


class KeyReader:
    """Reads one `KeySet`. `known` has the sets of Detectron2's own projects, which the code may add too."""

    def __init__(self, code: Code, name: str, known: Sequence[KeySet]) -> None:
        self.result = KeySet(name)
        self._code = code
        self._known = {key_set.name: key_set for key_set in known}
        self._calls = 0

    def read_function(self, module: Module, function: ast.FunctionDef, section: str = "") -> None:
        """Read a function that gets the cfg, or this section of it, as its first argument, or that makes a cfg."""
        parameters = [*function.args.posonlyargs, *function.args.args]
        self._block(module, function.body, {parameter.arg: section for parameter in parameters[:1]})

    def read_module(self, module: Module) -> None:
        """Read a file that changes Detectron2's `_C`, or a copy of it."""
        names = [name for name, imported in module.imports.items() if imported.parts[-2:] == ("defaults", "_C")]
        self._block(module, module.body, dict.fromkeys(names, ""))

    def _block(
        self, module: Module, body: Sequence[ast.stmt], sections: dict[str, str], *, is_certain: bool = True
    ) -> None:
        """`sections` has the dotted name of the section that each variable refers to."""
        for statement in body:
            match statement:
                case ast.Assign(targets=targets, value=value):
                    for target in targets:
                        self._assign(module, target, value, sections, is_certain=is_certain)
                case ast.AnnAssign(target=target, value=ast.expr() as value):
                    self._assign(module, target, value, sections, is_certain=is_certain)
                case ast.AugAssign(target=target, value=value):
                    self._assign(module, target, value, sections, is_certain=False)
                case ast.Expr(value=ast.Call() as call) | ast.Return(value=ast.Call() as call):
                    self._call(module, call, sections)
                case ast.FunctionDef() | ast.ClassDef():
                    continue
                case _:
                    self._block(module, inner_statements(statement), sections, is_certain=False)

    def _assign(
        self, module: Module, target: ast.expr, value: ast.expr, sections: dict[str, str], *, is_certain: bool
    ) -> None:
        if isinstance(target, ast.Name):
            if isinstance(value, ast.Call):
                self._call(module, value, sections)
            section = _section_of(value, sections)
            if section is not None:
                sections[target.id] = section
            return
        key = _key_of(target, sections)
        if key is None:
            holder = _key_of(target.value, sections) if isinstance(target, ast.Subscript) else None
            if holder is not None:
                self.result.open_sections.append(holder)
        elif isinstance(value, ast.Call) and last_name(value.func) in _SECTION_CLASSES:
            self._add_section(key, value)
        else:
            self._add_value(key, value, is_certain=is_certain)

    def _add_section(self, key: str, call: ast.Call) -> None:
        self._declare(key, {})
        if call.keywords or len(call.args) > 1:  # new_allowed
            self.result.open_sections.append(key)
        if call.args:
            self._add_value(key, call.args[0], is_certain=True)

    def _add_value(self, key: str, expression: ast.expr, *, is_certain: bool) -> None:
        try:
            value = default_value(expression)
        except Unknown:
            is_certain = False
        if is_certain:
            self._declare(key, value)
        else:
            self.result.values.pop(key, None)
            self.result.computed.append(key)

    def _declare(self, key: str, value: object) -> None:
        self.result.values[key] = {} if isinstance(value, dict) else value
        if isinstance(value, dict):
            for name, inner in value.items():
                self._declare(f"{key}.{name}", inner)

    def _call(self, module: Module, call: ast.Call, sections: dict[str, str]) -> None:
        if isinstance(call.func, ast.Attribute) and (owner := _key_of(call.func.value, sections)) is not None:
            if call.func.attr not in _HARMLESS_METHODS:
                self._may_change(owner)
            return
        section = _key_of(call.args[0], sections) if call.args else None
        parts = dotted_parts(call.func)
        if section is None or not parts:
            return
        callee = self._code.resolve(module, parts)
        self._calls += 1
        if isinstance(callee, Definition) and isinstance(callee.node, ast.FunctionDef) and self._calls <= MAX_CALLS:
            self.read_function(callee.module, callee.node, section)
        elif isinstance(callee, str) and (known := self._known.get(callee.rpartition(".")[2])):
            self.result.values.update(known.values)
            self.result.computed += known.computed
            self.result.open_sections += known.open_sections
        elif callee or parts == ["setattr"]:
            self.result.open_sections.append(section)

    def _may_change(self, key: str) -> None:
        """Note a call of a method, such as `append` on a list or `update` on a section."""
        if isinstance(self.result.values.get(key), list):
            del self.result.values[key]
            self.result.computed.append(key)
        else:
            self.result.open_sections.append(key)


def assigned_before_merge(module: Module, key: str) -> Iterator[object]:
    """Yield the literals that a file assigns to a dotted key, unless the same function has merged a file before."""
    has_merged = False
    for statement in statements_in(module.body):
        match statement:
            case ast.FunctionDef():
                has_merged = False
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="merge_from_file"))):
                has_merged = True
            case ast.Assign(targets=[target], value=value) if not has_merged:
                if ".".join(dotted_parts(target)).endswith(f".{key}"):
                    with suppress(Unknown):
                        yield default_value(value)


def _key_of(expression: ast.expr, sections: dict[str, str]) -> str | None:
    parts = dotted_parts(expression)
    if not parts or parts[0] not in sections:
        return None
    return ".".join(filter(None, [sections[parts[0]], *parts[1:]]))


def _section_of(expression: ast.expr, sections: dict[str, str]) -> str | None:
    """Return the section that an expression gives. A copy of a cfg counts as that cfg."""
    match expression:
        case ast.Call(func=ast.Attribute(value=original, attr="clone")):
            return _section_of(original, sections)
        case ast.Call(func=function, args=[]) if "get_cfg" in last_name(function):
            return ""
    return _key_of(expression, sections)
