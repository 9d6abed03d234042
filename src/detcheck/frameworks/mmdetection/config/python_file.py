"""One config file in Python: its style, its bases, and the variables that it leaves."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator

from msgspec import Struct

from detcheck.config.nodes import ConfigError, InvalidBaseError, Node
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.frameworks.mmdetection.config.config_dict import ConfigDict, Imported, to_node, to_value
from detcheck.frameworks.mmdetection.config.templates import advice_on_placeholder
from detcheck.pyeval.interpreter import Interpreter, Library, OutOfSteps
from detcheck.pyeval.modules import Modules
from detcheck.pyeval.scopes import Scope
from detcheck.pyeval.signals import Signal
from detcheck.pyeval.source import Source
from detcheck.pyeval.statements import run_block
from detcheck.pyeval.stdlib import STANDARD
from detcheck.pyeval.values import AbstractValue, External, OperationFailed, Undecided, UnknownValue, Value
from detcheck.utils.records import replace

BASE = "_base_"


class Variables(Struct, frozen=True):
    """What a file defines."""

    root: Node
    imports: dict[str, str] = {}  # in the `read_base()` style, the dotted name of each imported name


def is_base_line(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Assign) and getattr(statement.targets[0], "id", None) == BASE


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names or module.startswith("mmengine.config")


def is_lazy(source: Source) -> bool:
    """Return whether a file is in the `read_base()` style. Its first `_base_`, `with` or foreign import decides."""
    for node in _statements(source.tree):
        match node:
            case ast.Assign() if is_base_line(node):
                return False
            case ast.With():
                if not is_read_base(node):
                    message = "a config may use `with` only for read_base(), or below its _base_ line"
                    raise ConfigError(source.place(node), message, "ConfigParsingError", "put a _base_ line above it")
                return True
            case ast.ImportFrom(module="mmengine", names=[ast.alias(name="Config")]):
                continue
            case ast.ImportFrom() if node.level or not _is_standard(node.module or ""):
                return True
            case ast.Import() if not all(_is_standard(alias.name) for alias in node.names):
                return True
    return False


def _statements(tree: ast.Module) -> Iterator[ast.AST]:
    """Yield all statements, level by level."""
    found: list[ast.AST] = list(tree.body)
    for node in found:
        yield node
        if hasattr(node, "body"):
            found += [child for child in ast.iter_child_nodes(node) if isinstance(child, (ast.stmt, ast.ExceptHandler))]


def is_read_base(node: ast.stmt) -> bool:
    match node:
        case ast.With(items=[ast.withitem(context_expr=ast.Call(func=ast.Name(id="read_base")))]):
            return True
    return False


def is_program(source: Source) -> bool:
    """Return whether a file without bases is written to be run: it quotes a `_base_` line, or it does something."""
    statements = source.tree.body
    if any(is_base_line(statement) or is_read_base(statement) for statement in statements):
        return False
    return any(line.startswith(BASE) for line in source.lines) or any(map(_acts, statements))


def _acts(statement: ast.stmt) -> bool:
    match statement:
        case ast.With() | ast.ClassDef() | ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return True
        case ast.ImportFrom(module=module):
            return module in ("mmengine.runner", "mmdet.apis") and any(
                alias.name == "Runner" or alias.name.islower() for alias in statement.names
            )
    return False


class _Packages(Library):
    packages = ("mmengine", "mmdet", "mmcv")


class Evaluation(Interpreter):
    """Evaluates a config file. Unlike a script, it ends at the first line that certainly fails."""

    def __init__(self, source: Source, launch: Launch) -> None:
        super().__init__(launch, source, _Packages(), STANDARD)
        self._file = source
        self._modules = Modules(self)
        self._scope = self._modules.new_scope(source.path, "builtins")
        self._inherited: dict[str, tuple[Value, Node]] = {}
        self._imports: dict[str, str] = {}

    def value_of_base_line(self, statement: ast.Assign) -> Node:
        """Return the paths of the bases. mmengine evaluates this line alone."""
        del self._scope.names["__file__"]
        self._run([statement], "the _base_ line is evaluated alone, so write the paths out")
        return to_node(self, self._scope.names[BASE], self.source.place(statement.value))

    def over_bases(self, statements: list[ast.stmt], base: Node) -> tuple[Node, Node]:
        """Return the file's own variables, and its bases with the edits that it has made to `_base_`."""
        names = self._scope.names
        del names["__file__"]
        names[BASE] = bases = ConfigDict(base)
        self._run(statements, "a variable of a base is written as _base_.NAME")
        if not bases.is_complete:
            raise Unknown(f"_base_ is changed in a way that is not known: {bases.unknown_keys.reason}")
        names.pop(BASE)
        return self._variables(), to_node(self, bases, base.place)

    def lazily(self, load_base: Callable[[ast.ImportFrom], Variables]) -> Variables:
        """Return the variables of a file in the `read_base()` style."""
        statements = list(self.source.tree.body)
        block = next(filter(is_read_base, statements), None)
        for statement in statements[: statements.index(block) if block else None]:
            if is_base_line(statement):
                message = "a file with _base_ imports a package above that line, or is a base of a read_base() file"
                fix = "move the imports below _base_, and do not mix the two styles"
                raise InvalidBaseError(self.source.place(statement), message, "ConfigParsingError", fix)
        if isinstance(block, ast.With):
            statements.remove(block)
            for statement in block.body:
                if not (isinstance(statement, ast.ImportFrom) and statement.module):
                    message = "read_base() may contain only lines such as `from .base import *`"
                    raise InvalidBaseError(self.source.place(statement), message, "AssertionError: Illegal syntax")
                self._inherit(statement, load_base(statement))
        self._scope.importer = self._import_lazily
        self._run(statements, "import it, or define it above this line")
        return Variables(self._variables(), self._imports)

    def _inherit(self, statement: ast.ImportFrom, base: Variables) -> None:
        for alias in statement.names:
            for name in [*base.imports, *base.root.entries] if alias.name == "*" else [alias.name]:
                own_name = alias.asname or name
                if name in base.imports:
                    self._bind_import(own_name, base.imports[name])
                elif node := base.root.entries.get(name):
                    self._scope.names[own_name] = value = to_value(node)
                    self._inherited[own_name] = (value, node)
                else:
                    raise InvalidBaseError(self.source.place(alias), f"that base has no {name}", f"KeyError: {name!r}")

    def _import_lazily(self, statement: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in statement.names:
            if isinstance(statement, ast.ImportFrom):
                self._bind_import(alias.asname or alias.name, f"{statement.module}.{alias.name}")
            else:
                package = alias.name.partition(".")[0]
                self._bind_import(alias.asname or package, alias.name if alias.asname else package)

    def _bind_import(self, name: str, dotted_name: str) -> None:
        self._imports[name] = dotted_name
        self._scope.write(
            self, name, self.external(dotted_name) if _is_standard(dotted_name) else Imported(dotted_name)
        )

    def _run(self, statements: list[ast.stmt], fix_for_undefined: str) -> None:
        try:
            for statement in statements:
                self._reject_attribute_of_dict(statement)
                run_block(self, [statement], self._scope)
                if isinstance(statement, ast.Delete):  # the evaluator keeps deleted variables
                    for target in statement.targets:
                        self._scope.names.pop(getattr(target, "id", ""), None)
                for name, _, place in self.undefined:
                    raised = f"NameError: name '{name}' is not defined"
                    raise ConfigError(place, f"{name} is not defined", raised, fix_for_undefined)
        except (OutOfSteps, RecursionError, Signal):
            raise Unknown(f"the evaluation does not get past {self.place.whole_line}", step="simplify it") from None

    def _reject_attribute_of_dict(self, statement: ast.stmt) -> None:
        """Raise `ConfigError` for `model.backbone.depth = 18`, if the file itself has made `model`."""
        node = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(statement, "value", None)
        while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
            match node:
                case ast.Attribute(value=ast.Name(id=name), attr=key):
                    if type(self._scope.names.get(name)) is dict and not hasattr(dict, key):
                        raised = f"AttributeError: 'dict' object has no attribute '{key}'"
                        message = f"{name} is a plain dict here, so it has no attribute {key}"
                        raise ConfigError(self.source.place(node), message, raised, f"write {name}[{key!r}]")
            node = node.func if isinstance(node, ast.Call) else node.value

    def failed(self, undecided: Undecided, what: str) -> UnknownValue:
        result = super().failed(undecided, what)
        if isinstance(undecided, OperationFailed) and self.path_condition is None and not self.handlers:
            error = undecided.error
            fix = advice_on_placeholder(self.source.lines[(self.place.line or 1) - 1])
            if isinstance(error, (KeyError, IndexError, ZeroDivisionError)) or (fix and isinstance(error, TypeError)):
                raise ConfigError(self.place, "this line fails", f"{type(error).__name__}: {error}", fix)
        return result

    def _variables(self) -> Node:
        file = Place(self._file.path)
        variables = {}
        for name, value in self._scope.names.items():
            is_code = isinstance(value, AbstractValue) and not isinstance(value, (ConfigDict, Imported, UnknownValue))
            if name.startswith("__") or name in self._imports or is_code or isinstance(value, External):
                continue
            inherited_value, inherited = self._inherited.get(name, (None, None))
            target = self._file.assigned_names.get(name)
            try:
                if inherited and (target is None or value is inherited_value):
                    node = to_node(self, value, inherited.place)
                    variables[name] = replace(node, key_place=inherited.key_place, overrode=inherited.overrode)
                else:
                    key_place = self._file.place(target) if target else file
                    written = self._file.single_assignments.get(name)
                    node = to_node(self, value, self._file.place(written) if written else key_place)
                    variables[name] = replace(node, key_place=key_place, overrode=inherited)
            except OutOfSteps:
                raise Unknown(f"{name} in {file} has too many values", step="simplify it") from None
        return Node(variables, file, file)
