"""omegaconf's `DictConfig`, and `LazyCall`, which makes one."""

from __future__ import annotations

from typing import Any

from detcheck.frameworks.detectron2 import findings
from detcheck.frameworks.detectron2.config.lazy.interpolation import Interpolator, has_reference
from detcheck.frameworks.detectron2.config.lazy.tree import TARGET, target_name
from detcheck.frameworks.detectron2.knowledge import keys
from detcheck.frameworks.detectron2.knowledge.version import INSTALL_MAIN
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.extensions import as_model_parent
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.objects import Class, Extensible
from detcheck.pyeval.origins import Origins
from detcheck.pyeval.tracked import TrackedDict, as_node
from detcheck.pyeval.values import AbstractValue, Call, External, UnknownValue, Value, unknown_rest


class DictConfig(TrackedDict):
    name = "a DictConfig"
    class_names = ("DictConfig",)

    def __init__(self, interpreter: Interpreter, context: Context) -> None:
        super().__init__(interpreter)
        self._context = context
        self._parent: DictConfig | None = None
        self._keys_from_parent: tuple[Value, ...] = ()  # a key, and then the indexes in any lists

    def new_empty(self, interpreter: Interpreter) -> DictConfig:
        return DictConfig(interpreter, self._context)

    def position(self) -> tuple[DictConfig, tuple[Value, ...]]:
        """Return the outermost config that contains it, and the keys that lead from there to here."""
        root = self
        route: tuple[Value, ...] = ()
        while root._parent is not None:
            route = (*root._keys_from_parent, *route)
            root = root._parent
        return root, route

    def adopt(self, key: Value, value: Value) -> Value:
        self._adopt_nested(value, (key,))
        return value

    def _adopt_nested(self, value: Value, route: tuple[Value, ...]) -> None:
        if isinstance(value, DictConfig):
            value._parent = self
            value._keys_from_parent = route
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self._adopt_nested(item, (*route, index))

    def convert(self, interpreter: Interpreter, key: Value, value: Value) -> Value:
        if key == TARGET and isinstance(value, str):
            return target_name(value)
        if key == TARGET and isinstance(value, AbstractValue) and type(value) is not UnknownValue:
            return target_name(_full_name(value))
        return self.adopt(key, to_omegaconf(interpreter, self._context, value))

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        self.set_item(interpreter, name, value)

    def read(self, interpreter: Interpreter, key: str) -> Value:
        value = super().read(interpreter, key)
        if not has_reference(value):
            return value
        interpreter.spend(10_000)
        outermost, route = self.position()
        root = as_node(interpreter, outermost, interpreter.place)
        resolved = Interpolator(root).resolved((*route, key)) if root.at(*route, key) else None
        if resolved is None or resolved.tag:
            return interpreter.unknown(value)
        return self.slot_from_node(interpreter, key, resolved).value

    def read_missing(self, interpreter: Interpreter, key: str, exception: str) -> Value:
        if key in ("setdefault", "clear", "merge_with", "popitem"):
            method = interpreter.unknown(f"{key}()")
            interpreter.escape([self], method)
            return method
        _, route = self.position()
        name = ".".join(map(str, (*route, key)))
        suggestion = keys.suggest_sibling(name, map(str, self.slots))
        outcome = crashes(f"Config{exception}: Missing key {key}")
        fix = "set it before this line"
        if not route:
            fix += f" or, if it is in a newer model zoo, {INSTALL_MAIN}"
        finding = findings.unknown_key(
            name, interpreter.place, suggestion, outcome, owner="the config", default_fix=fix
        )
        self._context.report_crash(interpreter, finding, exception)
        return interpreter.unknown(f"{key}, which the config does not have")


def to_omegaconf(interpreter: Interpreter, context: Context, value: Value) -> Value:
    """Return the copy of a value that omegaconf stores: a dict becomes a `DictConfig`, and a tuple a list."""
    interpreter.spend(1)
    rest = unknown_rest(value)
    if rest is not None:
        return rest
    if isinstance(value, dict):
        return _from_items(interpreter, context, value, interpreter.origins.of(value))
    if isinstance(value, (list, tuple)):
        return interpreter.heap.new([to_omegaconf(interpreter, context, item) for item in value])
    return value.copy(interpreter) if isinstance(value, DictConfig) else value


def _from_items(interpreter: Interpreter, context: Context, items: dict[Any, Value], origins: Origins) -> DictConfig:
    config = DictConfig(interpreter, context)
    with interpreter.with_arguments(origins):
        for key, value in items.items():
            config.set_item(interpreter, key, value)
    return config


def _full_name(target: AbstractValue) -> str:
    if isinstance(target, Class) and not target.defines("__init__"):
        target = next((base for base in target.mro if isinstance(base, Extensible) and base.is_plain(target)), target)
        target = as_model_parent(target)
    if isinstance(target, Native) or target.name.startswith("detectron2."):
        return f"detectron2.{target.name}"
    if isinstance(target, External):
        return target.name
    return f"__main__.{target.name}"


class LazyCall(AbstractValue):
    """The result of `LazyCall(target)`. Calling it gives a config with the arguments and the target."""

    def __init__(self, context: Context, target: Value) -> None:
        self._context = context
        self._target = target

    def call(self, interpreter: Interpreter, call: Call) -> Value:
        config = _from_items(interpreter, self._context, {**call.kwargs, TARGET: self._target}, call.origins)
        if call.is_open:
            config.set_flag(interpreter, "unknown_keys", interpreter.unknown("arguments that are not known"))
        return config
