"""The model of mmengine's `ConfigDict` for the Python evaluator, and the way from its values back to nodes."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from detcheck.config.nodes import MAX_DEPTH, ConfigError, Node, too_large
from detcheck.core.place import Place
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.mmdetection.config.merging import DELETE, TupleNode
from detcheck.pyeval.heap import Names
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.origins import Origin
from detcheck.pyeval.tracked import Slot, TrackedDict, as_node
from detcheck.pyeval.values import AbstractValue, Undecided, UnknownValue, Value, require_key, unknown_rest
from detcheck.utils.records import replace


class Imported(AbstractValue):
    """A name that a config in the `read_base()` style imports. mmengine keeps only its dotted name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def get(self, interpreter: Interpreter, name: str) -> Value:
        return Imported(f"{self.name}.{name}")

    def copy(self, interpreter: Interpreter) -> Value:
        return self


class ConfigDict(TrackedDict):
    """A dict of a resolved config. Most are never opened, so the slots are made on first use."""

    name = "a ConfigDict"
    class_names = ("dict", "ConfigDict")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.flags = Names(unknown_keys=None)

    @cached_property
    def slots(self) -> Names:  # type: ignore[override]
        entries = self.node.entries.items()
        return Names({key: Slot(to_value(node), node.place, node.key_place, node.overrode) for key, node in entries})

    def new_empty(self, interpreter: Interpreter) -> ConfigDict:
        return type(self)(replace(self.node, value={}))

    def read_missing(self, interpreter: Interpreter, key: str, exception: str) -> Value:
        interpreter.throw(exception)
        if interpreter.path_condition is not None or hasattr(dict, key):
            return interpreter.unknown(f"the key {key}")
        fix = Vocabulary(list(map(str, self.slots))).suggest(key).fix
        raised = f"{exception}: 'ConfigDict' object has no attribute '{key}'"
        raise ConfigError(interpreter.place, f"{key} is read, but the config does not have it there", raised, fix)

    def convert(self, interpreter: Interpreter, key: Value, value: Value) -> Value:
        """A plain dict or a list is copied when it is stored, and a `ConfigDict` is not."""
        if isinstance(value, (dict, list, tuple)):
            return to_value(to_node(interpreter, value, interpreter.argument_place(key)))
        return value

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        self.set_item(interpreter, name, value)

    def method(self, name: str) -> Value | None:
        methods: dict[str, Any] = {"merge": self._merge, "setdefault": self._setdefault, "clear": self._clear}
        if name in methods:
            return Native(methods[name], name, has_side_effects=True)
        if name in ("deepcopy", "to_dict"):
            return Native(self.copy, name)
        return super().method(name)

    def _pop(self, interpreter: Interpreter, key: Value, *default: Value) -> Value:
        return super()._pop(interpreter, key, *(default or [None]))

    def _clear(self, interpreter: Interpreter) -> None:
        for key in list(self.slots):
            self.delete(interpreter, key)

    def _setdefault(self, interpreter: Interpreter, key: Value, default: Value = None) -> Value:
        if self.contains(require_key(key)) is False:
            self.set_item(interpreter, key, default)
        return self.get_item(interpreter, key)

    def _update(self, interpreter: Interpreter, /, *sources: Value, **kwargs: Value) -> None:
        keywords = dict(kwargs)
        interpreter.origins.add(keywords, interpreter.arguments)
        for source in (*sources, keywords):
            self._take(interpreter, to_node(interpreter, source, interpreter.place), obeys_delete=False)

    def _merge(self, interpreter: Interpreter, other: Value) -> None:
        self._take(interpreter, to_node(interpreter, other, interpreter.place), obeys_delete=True)

    def _take(self, interpreter: Interpreter, source: Node, *, obeys_delete: bool) -> None:
        """Merge the entries of a dict into this one, at every depth."""
        if not isinstance(source.value, dict):
            raise Undecided(interpreter.unknown("a value that is not a known dict"))
        if obeys_delete and source.get(DELETE):
            self._clear(interpreter)
        for key, node in source.entries.items():
            old = self.slots[key].value if key in self.slots else None
            if isinstance(old, ConfigDict) and isinstance(node.value, dict):
                old._take(interpreter, node, obeys_delete=obeys_delete)
            elif not (obeys_delete and key == DELETE):
                value = to_value(node)
                if obeys_delete and isinstance(value, ConfigDict):
                    value.delete(interpreter, DELETE)
                slot = Slot(value, node.place, node.key_place, self._history(interpreter, key))
                interpreter.heap.before_change(self.slots)[key] = slot

    def _history(self, interpreter: Interpreter, key: Value) -> Node | None:
        old = self.slots.get(key)
        return None if old is None else _slot_node(interpreter, old, 0)


def to_value(node: Node) -> Value:
    """Return a node as a value of the evaluator."""
    if node.tag:
        return UnknownValue("a value that is computed at run time", node.place, is_harmless=True)
    if isinstance(node.value, dict):
        return ConfigDict(node)
    if isinstance(node.value, list):
        items = [to_value(item) for item in node.value]
        return tuple(items) if isinstance(node, TupleNode) else items
    return node.value


def to_node(interpreter: Interpreter, value: Value, place: Place, depth: int = 0) -> Node:
    """Return a value of the evaluator as a node, in which each item has the place where it is written."""
    interpreter.spend(1)
    if depth > MAX_DEPTH:
        raise too_large(place)
    if isinstance(value, Imported):
        return Node(value.name, place, place)
    if isinstance(value, ConfigDict):
        if not value.is_complete:
            return as_node(interpreter, value.unknown_keys, place)
        if "slots" not in vars(value):
            return replace(value.node)
        entries = {key: _slot_node(interpreter, slot, depth + 1) for key, slot in value.slots.items()}
        return replace(value.node, value=entries)
    if not isinstance(value, (dict, list, tuple)) or unknown_rest(value) is not None:
        return as_node(interpreter, value, place)
    origins = interpreter.origins.of(value)
    children = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        origin = origins.get(key)
        children[key] = to_node(interpreter, item, _defining_place(origin) if origin else place, depth + 1)
        if origin:
            children[key].key_place = origin.key_place
    if isinstance(value, dict):
        return Node(children, place, place)
    kind = TupleNode if isinstance(value, tuple) else Node
    return kind(list(children.values()), place, place)


def _slot_node(interpreter: Interpreter, slot: Slot, depth: int) -> Node:
    node = to_node(interpreter, slot.value, slot.place, depth)
    node.key_place = slot.key_place
    node.overrode = slot.overrode
    return node


def _defining_place(origin: Origin) -> Place:
    """Return where a value is written. For a variable that is set only once, that is its assignment."""
    assigned: Mapping[str, ast.expr] = origin.source.single_assignments
    if isinstance(origin.node, ast.Name) and origin.node.id in assigned:
        return origin.source.place(assigned[origin.node.id])
    return origin.place
