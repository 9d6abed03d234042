"""The model of yacs's `CfgNode`: reading, assigning and freezing its keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import TypeVar

from detcheck.config.nodes import tree
from detcheck.core.errors import Unknown
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2 import findings
from detcheck.frameworks.detectron2.config.resolver import DEFAULT, YacsConfig, apply_overrides
from detcheck.frameworks.detectron2.knowledge import keys
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.project.keys import ADDS_KEYS
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.rules import FrozenConfig
from detcheck.frameworks.detectron2.script.trace import EscapedConfig
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.tracked import Slot, TrackedDict, as_node
from detcheck.pyeval.values import UnknownValue, Value
from detcheck.rules.config.value_rules import TypeMismatch
from detcheck.utils.patterns import regex

S = TypeVar("S", bound="Section")
MAX_NESTING = 64  # a script can make a section contain itself
MAX_LEAF_DEPTH = 6
_OTHER_MUTATING_METHOD = regex(r"(merge_|setdefault|clear|pop).*")
_OTHER_ATTRIBUTE = regex(r"(is_|key_is|register_|raise_|load_|from|IMMUTABLE|NEW_ALLOWED).*")


class Section(TrackedDict):
    """A `CfgNode`: a whole cfg, or a section of one. `CfgNode` in merging.py adds the merges."""

    name = "a cfg"
    class_names = ("CfgNode", "dict")

    def __init__(self, interpreter: Interpreter, context: Context) -> None:
        super().__init__(interpreter)
        self.context = context
        self.flags.update(frozen=False, new_allowed=False)
        self._parent: Section | None = None
        self._key_in_parent = ""
        self._is_from_get_cfg = False
        self.is_shared = False  # it is Detectron2's `_C`, of which `get_cfg()` returns copies

    def fill_defaults(self, interpreter: Interpreter) -> None:
        """Make it the result of `get_cfg()`."""
        place = interpreter.place._replace(route=DEFAULT, is_default=True)
        self.fill(interpreter, tree(self.context.package.defaults, place))
        self._is_from_get_cfg = True
        interpreter.spend(100)

    def new_empty(self: S, interpreter: Interpreter) -> S:
        section = type(self)(interpreter, self.context)
        section._is_from_get_cfg = self._is_from_get_cfg
        return section

    # Its position in the cfg

    def adopt(self, key: Value, value: Value) -> Value:
        if isinstance(value, Section) and value is not self:
            value._parent = self
            value._key_in_parent = str(key)
        return value

    def _path_to_root(self) -> list[Section]:
        sections = [self]
        while sections[-1]._parent is not None and len(sections) < MAX_NESTING:
            sections.append(sections[-1]._parent)
        return sections

    def dotted(self, key: str) -> str:
        """Return the full name of one of its keys, such as "MODEL.WEIGHTS"."""
        _, *sections = reversed(self._path_to_root())
        return ".".join([*(section._key_in_parent for section in sections), key])

    @property
    def is_part_of_full_cfg(self) -> bool:
        """Whether it belongs to a cfg from `get_cfg()`, and not to a `CfgNode` that the script uses for itself."""
        return self._path_to_root()[-1]._is_from_get_cfg

    # Reading

    def leaves(self, prefix: str = "") -> Iterator[tuple[str, Slot]]:
        """Yield the dotted name and the slot of each key that is not a section."""
        for key, slot in self.slots.items():
            if not isinstance(slot.value, Section):
                yield f"{prefix}{key}", slot
            elif prefix.count(".") < MAX_LEAF_DEPTH:
                yield from slot.value.leaves(f"{prefix}{key}.")

    def slot(self, dotted: str) -> Slot | None:
        """Return the slot of a dotted key or, if a section on the way is unknown, the slot of that section."""
        key, _, rest = dotted.partition(".")
        slot: Slot | None = self.slots.get(key)
        if not rest or slot is None or isinstance(slot.value, UnknownValue):
            return slot
        return slot.value.slot(rest) if isinstance(slot.value, Section) else None

    def snapshot(self, interpreter: Interpreter) -> YacsConfig:
        """Return its current values, with the overrides of the check applied."""
        script = self.context.script
        root = as_node(interpreter, self, interpreter.place)
        config = YacsConfig(script.path, root, script.documents, script.inclusions, defaults=script.defaults)
        apply_overrides(config, interpreter.system.launch)
        return config

    def setting(self, interpreter: Interpreter, dotted: str) -> Setting[Value]:
        """Return the current value of a key, with the overrides of the check applied. The value may be unknown."""
        overridden_keys = [text.partition("=")[0].strip() for text in interpreter.system.launch.overrides]
        if dotted in overridden_keys:
            with suppress(Unknown):  # the check of the overrides reports an invalid one
                return YacsSettings(self.snapshot(interpreter)).setting(dotted)
        slot = self.slot(dotted)
        if slot is None:
            return Setting(dotted, interpreter.unknown(f"{dotted}, which the cfg does not have"), interpreter.place)
        return Setting(dotted, slot.value, slot.place)

    def read_missing(self, interpreter: Interpreter, key: str, exception: str) -> Value:
        if _OTHER_MUTATING_METHOD.fullmatch(key):
            interpreter.escape([self], interpreter.unknown(f"{key}()"))
        elif not _OTHER_ATTRIBUTE.fullmatch(key):
            self._report_missing(interpreter, key, exception)
        return interpreter.unknown(f"{key}, which the cfg does not have")

    def _report_missing(self, interpreter: Interpreter, key: str, exception: str) -> None:
        if not self.is_part_of_full_cfg:
            interpreter.throw(exception)
            return
        name = self.dotted(key)
        suggestion = keys.suggest(name, self.context.package.defaults)
        outcome = crashes(f"{exception}: {key}")
        finding = findings.unknown_key(
            name, interpreter.place, suggestion, outcome, default_fix="add it before it is used"
        )
        self.context.report_crash(interpreter, finding, exception)

    # Assigning

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        if self.flags["frozen"] is True:
            finding = FrozenConfig.at(
                interpreter.place,
                f"{self.dotted(name)} is set on a frozen cfg",
                crashes(f"AttributeError: Attempted to set {name}, but CfgNode is immutable"),
                fix="call cfg.defrost() before this line",
            )
            self.context.report_crash(interpreter, finding, "AttributeError")
        elif isinstance(value, (PurePath, dict, set, range)):
            type_name, fix = _describe_invalid_type(value)
            finding = TypeMismatch.at(
                interpreter.argument_place(name),
                f"{self.dotted(name)} is set to a {type_name}, which a cfg cannot contain",
                crashes(f"AssertionError: Invalid type for key {name}"),
                fix=fix,
            )
            self.context.report_crash(interpreter, finding, "AssertionError")
        self.set_item(interpreter, name, value)

    def set_item(self, interpreter: Interpreter, key: Value, value: Value) -> None:
        name = self.dotted(str(key))
        is_new_leaf = key not in self.slots and not isinstance(value, Section)
        super().set_item(interpreter, key, value)
        # These are defaults for the project's YAML files and its other scripts, so this script need not read them.
        is_default = self._path_to_root()[-1].is_shared or any(map(ADDS_KEYS.fullmatch, interpreter.call_stack))
        self.slots[key].is_read = is_default
        is_built_in = keys.default_at(self.context.package.defaults, name, missing=...) is not ...
        if (is_new_leaf and self.is_part_of_full_cfg and not is_built_in) or name in self.context.added_keys:
            self.context.added_keys.setdefault(name, []).append(self.slots[key])

    # Methods

    def method(self, name: str) -> Value | None:
        handlers: dict[str, Callable[..., Value]] = {
            "clone": self.copy,
            "freeze": lambda interpreter: self.set_flag_deeply(interpreter, "frozen", value=True),
            "defrost": lambda interpreter: self.set_flag_deeply(interpreter, "frozen", value=False),
            "is_frozen": lambda _: self.flags["frozen"],
            "set_new_allowed": self._set_new_allowed,
            "dump": lambda interpreter, *_, **__: interpreter.unknown("dump()"),
        }
        return Native(handlers[name], name) if name in handlers else super().method(name)

    def _set_new_allowed(self, interpreter: Interpreter, is_new_allowed: Value) -> None:
        self.set_flag_deeply(interpreter, "new_allowed", is_new_allowed)

    def set_flag_deeply(self, interpreter: Interpreter, name: str, value: Value) -> None:
        """Set a flag of this section and of all the sections in it."""
        self.set_flag(interpreter, name, value)
        for slot in self.slots.values():
            if isinstance(slot.value, Section):
                slot.value.set_flag_deeply(interpreter, name, value)

    # Branches and unknown code

    def join(self, interpreter: Interpreter, other: Value, cause: UnknownValue) -> Value:
        result = super().join(interpreter, other, cause)
        if isinstance(result, Section):
            for key, slot in result.slots.items():
                result.adopt(key, slot.value)
        return result

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue) -> list[Value]:
        trace = self.context.trace
        trace.cfg_escaped = True
        if self._is_from_get_cfg and self._parent is None and self.is_complete:
            description = f"its cfg is passed to {cause.name}, at {cause.place.whole_line}"
            trace.last_escaped = EscapedConfig(self.snapshot(interpreter), description)
        self.set_flag(interpreter, "frozen", cause)
        return super().invalidate(interpreter, cause)


def _describe_invalid_type(value: Value) -> tuple[str, str]:
    """Return the name of a type that yacs rejects, and how to convert the value."""
    if isinstance(value, PurePath):
        return "Path", "put str() around it"
    if isinstance(value, dict):
        return "dict", "make it a CfgNode"
    return type(value).__name__, "make it a list"
