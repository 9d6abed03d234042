"""Follows the constructor of a class through the project's code, and records its steps."""

from __future__ import annotations

import ast
import sys
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from detcheck.config.literals import literal_value
from detcheck.core.errors import Unknown
from detcheck.frameworks.detectron2.project.code import (
    Code,
    Definition,
    Module,
    dotted_parts,
    inner_statements,
    last_name,
    methods_of,
)
from detcheck.frameworks.detectron2.project.parts import Action, Condition, Part, Step, is_class_count
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

MAX_CALLS = 300  # that are followed for one class
MAX_CALL_DEPTH = 15
MAX_ANCESTORS = 20
MAX_CONDITIONS = 20  # that are kept for one step
CONSTRUCTORS = ("from_config", "__init__")
HOOKS = ("_init_box_head", "_init_mask_head", "_init_keypoint_head", "_build_res5_block")  # called by its ROI heads
_NAME_OF_A_CFG = regex(r"(?i)cfg|config")
_READS_NO_CLASS_COUNT = regex(r"detectron2|torch\w*|fvcore|timm|numpy|omegaconf|yacs")
_OTHER_CONDITION = Condition()


def ancestors(code: Code, definition: Definition) -> list[Definition | str]:
    """Return a class and its base classes, depth first. One that is not in the project is given by its full name."""
    found: list[Definition | str] = []
    waiting: list[Definition | str] = [definition]
    while waiting and len(found) < MAX_ANCESTORS:
        current = waiting.pop()
        if not current or current in found:
            continue
        found.append(current)
        if isinstance(current, Definition) and isinstance(current.node, ast.ClassDef):
            waiting += [code.resolve(current.module, dotted_parts(base)) for base in reversed(current.node.bases)]
    return found


class _Frame(Struct, frozen=True):
    """The function that is being read."""

    module: Module
    conditions: tuple[Condition, ...] = ()
    depth: int = 0
    classes: Sequence[Definition | str] = ()  # the ancestors of the object that is being built
    position: int = 0  # of the class that the method is defined in
    variables: dict[str, str] = field(default_factory=dict)  # the key of the cfg that each was assigned
    attributes: dict[str, str] = field(default_factory=dict)  # the same for the attributes of the object

    def under(self, *conditions: Condition) -> _Frame:
        combined = list(dict.fromkeys([*self.conditions, *conditions]))
        if len(combined) > MAX_CONDITIONS:
            combined[MAX_CONDITIONS:] = [_OTHER_CONDITION]
        return replace(self, conditions=tuple(combined))

    def key_of(self, expression: ast.expr) -> str:
        """Return the dotted key of the cfg that an expression reads, or "" if it reads none."""
        parts = dotted_parts(expression)
        aliases = self.variables
        if parts[:1] in (["self"], ["cls"]):
            aliases = self.attributes
            parts = parts[1:]
        if not parts:
            return ""
        if parts[0] in aliases:
            return ".".join([aliases[parts[0]], *parts[1:]])
        return ".".join(parts[1:]) if _NAME_OF_A_CFG.search(parts[0]) else ""

    def passes_cfg(self, call: ast.Call) -> bool:
        """Return whether a call may get the cfg, or a section of it."""
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
            if isinstance(argument, ast.Starred) or _NAME_OF_A_CFG.search(last_name(argument)):
                return True
            if 0 < self.key_of(argument).count(".") < 2:  # such as MODEL.FCOS
                return True
        return False


class ConstructionReader:
    """Reads the steps of one class or function. `known` has the parts of Detectron2 and of its own projects."""

    def __init__(self, code: Code, known: Mapping[str, Part]) -> None:
        self._code = code
        self._known = known
        self._steps: dict[Step, None] = {}
        self._calls = 0

    def read(self, definition: Definition) -> list[Step]:
        frame = _Frame(definition.module)
        try:
            self._build(definition, None, frame)
        except RecursionError:  # each `elif` is one more level of the syntax tree
            self._add(frame, Action.UNSEEN, "", definition.node.name)
        return list(self._steps)

    def _add(self, frame: _Frame, action: Action, key: str, name: str = "") -> None:
        self._steps[Step(action, key, name, frame.conditions)] = None

    # Calls

    def _build(self, callee: Definition | str, call: ast.Call | None, caller: _Frame) -> None:
        frame = _Frame(caller.module, caller.conditions, caller.depth)
        if isinstance(callee, str):
            self._build_external(callee, frame)
        elif isinstance(callee.node, ast.FunctionDef):
            self._enter(callee.module, callee.node, call, caller, frame)
        else:
            frame = replace(frame, classes=ancestors(self._code, callee))
            for constructor in CONSTRUCTORS:
                self._method(constructor, 0, call, caller, frame)

    def _build_external(self, name: str, frame: _Frame) -> None:
        package = name.partition(".")[0]
        part = self._known.get(name.rpartition(".")[2]) if _is_from_framework(name) else None
        if part is not None:
            for step in part.steps:
                self._add(frame.under(*step.conditions), step.action, step.key, step.name)
        elif package and package not in sys.stdlib_module_names and not _READS_NO_CLASS_COUNT.fullmatch(package):
            self._add(frame, Action.UNSEEN, "", name)

    def _method(self, name: str, start: int, call: ast.Call | None, caller: _Frame, frame: _Frame) -> None:
        """Follow a method of the object in `frame`, and look for it from its ancestor number `start` on."""
        for position, owner in enumerate(frame.classes[start:], start):
            if isinstance(owner, str):
                self._inherited_method(name, owner, caller, frame)
            elif method := methods_of(owner.node).get(name):
                self._enter(owner.module, method, call, caller, replace(frame, position=position))
                return

    def _inherited_method(self, name: str, owner: str, caller: _Frame, frame: _Frame) -> None:
        own_classes = [known for known in reversed(frame.classes) if isinstance(known, Definition)]
        methods = {key: method for known in own_classes for key, method in methods_of(known.node).items()}
        # A class with its own from_config gives __init__ plain values, and not the cfg.
        if name not in CONSTRUCTORS or (name == "__init__" and "from_config" in methods):
            return
        hooks = [hook for hook in HOOKS if hook in methods and _is_from_framework(owner)]
        keeps_hooks = all(_uses_super(methods[hook]) for hook in hooks)
        self._build_external(owner, frame if keeps_hooks else frame.under(_OTHER_CONDITION))
        for hook in hooks:
            self._method(hook, 0, None, caller, frame)

    def _enter(
        self, module: Module, function: ast.FunctionDef, call: ast.Call | None, caller: _Frame, frame: _Frame
    ) -> None:
        self._calls += 1
        if self._calls > MAX_CALLS or caller.depth > MAX_CALL_DEPTH:
            self._add(frame, Action.UNSEEN, "", function.name)
            return
        variables = _arguments(function, call, caller) if call else {}
        self._block(function.body, replace(frame, module=module, depth=caller.depth + 1, variables=variables))

    def _call(self, call: ast.Call, frame: _Frame) -> None:
        match call.func:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr=name):
                self._method(name, frame.position + 1, call, frame, frame)
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                self._method(name, 0, call, frame, frame)
            case ast.Attribute(value=registry, attr="get") if call.args and last_name(registry).isupper():
                if key := frame.key_of(call.args[0]):
                    self._add(frame, Action.BUILD, key, last_name(registry))
            case ast.Attribute(value=owner, attr=name) if name in CONSTRUCTORS and frame.passes_cfg(call):
                self._build(self._code.resolve(frame.module, dotted_parts(owner)), None, frame)
            case callee if frame.passes_cfg(call):
                self._build(self._code.resolve(frame.module, dotted_parts(callee)), call, frame)

    # Statements

    def _block(self, body: Sequence[ast.stmt], frame: _Frame) -> None:
        for statement in body:
            for child in ast.iter_child_nodes(statement):
                if isinstance(child, ast.expr):
                    self._expression(child, frame)
            match statement:
                case ast.If(test=test, body=then, orelse=otherwise):
                    self._block(then, frame.under(*_conditions(test, frame, holds=True)))
                    self._block(otherwise, frame.under(*_conditions(test, frame, holds=False)))
                    if _leaves(then) or _leaves(otherwise):
                        frame = frame.under(*_conditions(test, frame, holds=_leaves(otherwise)))
                case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
                    keys = frame.key_of(left), frame.key_of(right)
                    if all(map(is_class_count, keys)):
                        self._add(frame, Action.ASSERT_EQUAL, *keys)
                case (
                    ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value)
                ):
                    if isinstance(value, ast.Constant) and is_class_count(frame.key_of(target)):
                        self._add(frame, Action.REPLACE, frame.key_of(target))
                    _remember(target, value, frame)
                case ast.FunctionDef() | ast.ClassDef():
                    continue
                case _:
                    self._block(inner_statements(statement), frame.under(_OTHER_CONDITION))

    def _expression(self, expression: ast.expr, frame: _Frame) -> None:
        waiting: list[tuple[ast.AST, _Frame]] = [(expression, frame)]
        while waiting:
            node, frame = waiting.pop()
            if isinstance(node, ast.IfExp):
                waiting.append((node.body, frame.under(*_conditions(node.test, frame, holds=True))))
                waiting.append((node.orelse, frame.under(*_conditions(node.test, frame, holds=False))))
            elif isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)) and is_class_count(last_name(node)):
                key = frame.key_of(node)
                is_read = isinstance(node, ast.Call) or isinstance(node.ctx, ast.Load)
                if is_read and is_class_count(key) and last_name(node) == key.split(".")[-1]:
                    self._add(frame, Action.READ, key)
            else:
                if isinstance(node, ast.Call):
                    self._call(node, frame)
                waiting += [(child, frame) for child in ast.iter_child_nodes(node)]


def _is_from_framework(name: str) -> bool:
    return name.startswith(("detectron2.", "densepose.", "tensormask.", "tridentnet.", "point_rend.", "point_sup."))


def _uses_super(method: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Name) and node.id == "super" for node in ast.walk(method))


def _arguments(function: ast.FunctionDef, call: ast.Call, caller: _Frame) -> dict[str, str]:
    """Return the key of the cfg that each parameter gets in this call."""
    names = [parameter.arg for parameter in function.args.args if parameter.arg not in ("self", "cls")]
    given = [*zip(names, call.args, strict=False), *((keyword.arg, keyword.value) for keyword in call.keywords)]
    return {name: caller.key_of(value) for name, value in given if name and caller.key_of(value)}


def _remember(target: ast.expr, value: ast.expr, frame: _Frame) -> None:
    match target:
        case ast.Name(id=name):
            aliases = frame.variables
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            aliases = frame.attributes
        case _:
            return
    if key := frame.key_of(value):
        aliases[name] = key
    else:
        aliases.pop(name, None)


def _leaves(block: Sequence[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], (ast.Return, ast.Raise))


def _conditions(test: ast.expr, frame: _Frame, *, holds: bool) -> list[Condition]:
    """Return the conditions under which a test is true or, without `holds`, false."""
    match test:
        case ast.Call(func=ast.Attribute(attr="ismethod")) if holds:  # how Detectron2 asks whether it has a hook
            return []
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _conditions(operand, frame, holds=not holds)
        case ast.BoolOp(op=operator, values=tests) if isinstance(operator, ast.And) == holds:
            return [condition for part in tests for condition in _conditions(part, frame, holds=holds)]
        case ast.Compare(left=left, ops=[operator], comparators=[right]) if frame.key_of(left):
            return [_comparison(frame.key_of(left), operator, right, holds=holds)]
    key = frame.key_of(test)
    return [Condition(key, holds) if key else _OTHER_CONDITION]


def _comparison(key: str, operator: ast.cmpop, right: ast.expr, *, holds: bool) -> Condition:
    try:
        value = literal_value(right)
    except Unknown:
        return _OTHER_CONDITION
    choices = value if isinstance(operator, (ast.In, ast.NotIn)) else [value]
    if not isinstance(choices, list) or any(isinstance(choice, (list, dict)) for choice in choices):
        return _OTHER_CONDITION
    if isinstance(operator, (ast.Eq, ast.Is, ast.In)):
        return Condition(key, holds, tuple(choices))
    if isinstance(operator, (ast.NotEq, ast.IsNot, ast.NotIn)):
        return Condition(key, not holds, tuple(choices))
    return _OTHER_CONDITION
