"""The variables of a script, and its modules."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Iterator

from msgspec import Struct, field

from detcheck.pyeval.heap import Names
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.values import AbstractValue, External, UnknownValue, Value


class Scope(Struct, eq=False):
    """The variables of a module, a function call, a class body or a comprehension."""

    names: Names
    outer: Scope | None = None
    is_class: bool = False
    declared: dict[str, Scope] = field(default_factory=dict)  # the scope of each global or nonlocal name
    star_imports: list[str] = field(default_factory=list)  # the libraries in `from library import *`
    importer: Callable[[ast.Import | ast.ImportFrom, Scope], None] | None = None  # evaluates a module's imports

    def chain(self) -> Iterator[Scope]:
        """Yield this scope and then the ones around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    @property
    def top(self) -> Scope:
        """The scope of the module."""
        return self.outer.top if self.outer else self

    def inner(self, interpreter: Interpreter, *, is_class: bool = False) -> Scope:
        """Return a new scope inside this one."""
        is_method = self.is_class and not is_class  # a method does not see the variables of its class
        return Scope(interpreter.heap.new(Names()), self.outer if is_method else self, is_class)

    def read(self, interpreter: Interpreter, name: str) -> Value:
        """Return the value of a variable or a built-in name."""
        for scope in self.declared.get(name, self).chain():
            if name in scope.names:
                return scope.names[name]
        found = interpreter.external(f"builtins.{name}")
        if isinstance(found, External) and not hasattr(builtins, name):
            return self._read_undefined(interpreter, name)
        return found

    def _read_undefined(self, interpreter: Interpreter, name: str) -> Value:
        """Note that the script probably fails here, and continue as if the missing import were there."""
        interpreter.risky_operations += 1
        may_be_valid = self.top.star_imports or interpreter.may_define_names or interpreter.catches("NameError")
        if not may_be_valid and interpreter.path_condition is None:
            interpreter.undefined.append((name, interpreter.source, interpreter.place))
        for library in (*self.top.star_imports, *interpreter.library.packages[:1]):
            found = interpreter.external(f"{library}.{name}")
            if not isinstance(found, External) or interpreter.library.has_modeled_members(found.name):
                return found
        is_from_ipython = name == "display"
        return interpreter.unknown(f"{name}, which is not defined", is_harmless=is_from_ipython)

    def write(self, interpreter: Interpreter, name: str, value: Value) -> None:
        """Assign a variable."""
        interpreter.heap.before_change(self.declared.get(name, self).names)[name] = value

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue, *, may_mutate: bool = True) -> None:
        """Note that unknown code may have assigned any global variable and, with `may_mutate`, changed its value."""
        names = self.top.names
        if may_mutate:
            interpreter.escape(names.values(), cause)
        for name, value in list(names.items()):
            if not isinstance(value, AbstractValue) and not name.startswith("__"):
                interpreter.heap.before_change(names)[name] = cause


class Module(AbstractValue):
    """A module of the user's project, whose source has been evaluated."""

    def __init__(self, name: str, scope: Scope, load_submodule: Callable[[str], Value | None]) -> None:
        self.name = name
        self.scope = scope
        self._load_submodule = load_submodule
        self.has_unread_parts = False  # it is a package, and the script imports a part that is not a Python file
        self.is_used = False  # other code has read or set one of its variables

    @property
    def _may_have_more(self) -> bool:
        return self.has_unread_parts or "__getattr__" in self.scope.names

    def get(self, interpreter: Interpreter, name: str) -> Value:
        self.is_used = True
        if name not in self.scope.names:
            submodule = self._load_submodule(name)
            if submodule is not None:
                return submodule
            if self._may_have_more:
                return interpreter.unknown(f"{self.name}.{name}", is_harmless=False)
        return self.scope.read(interpreter, name)

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        self.is_used = True
        self.scope.write(interpreter, name, value)
