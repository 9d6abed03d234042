"""The merges of a `CfgNode`: from a file, from a list, and from another cfg."""

from __future__ import annotations

import os
from collections.abc import Callable

from detcheck.config.nodes import Node
from detcheck.core.errors import Unknown
from detcheck.core.outcome import harmless
from detcheck.core.place import Place, Related
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2 import findings
from detcheck.frameworks.detectron2.config.resolver import YacsConfig, lay_over, zoo_name_in
from detcheck.frameworks.detectron2.knowledge import keys
from detcheck.frameworks.detectron2.outcomes import crashes, degraded
from detcheck.frameworks.detectron2.script.cfg import Section
from detcheck.frameworks.detectron2.script.context import may_arrive
from detcheck.frameworks.detectron2.script.rules import InvalidArgument, OverwrittenSetting
from detcheck.frameworks.detectron2.script.zoo import ZOO_FOLDER, moved_to
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.operations import require_members
from detcheck.pyeval.tracked import Slot, as_node
from detcheck.pyeval.values import Call, Undecided, UnknownValue, Value, is_known
from detcheck.utils.text import quote


class CfgNode(Section):
    """A section with the `merge_from_...` methods. Every cfg of a script is of this class."""

    def method(self, name: str) -> Value | None:
        handlers: dict[str, Callable[..., Value]] = {
            "merge_from_file": self.merge_from_file,
            "merge_from_list": self._merge_from_list,
            "merge_from_other_cfg": self._merge_from_other_cfg,
        }
        return _MergeMethod(self, handlers[name], name) if name in handlers else super().method(name)

    def merge_from_file(self, interpreter: Interpreter, cfg_filename: Value, allow_unsafe: Value = True) -> None:
        """Merge a file of the project or, if there is none, of the model zoo. Raises `Undecided`."""
        context = self.context
        system = interpreter.system
        place = interpreter.argument_place("cfg_filename")
        path = system.from_root(cfg_filename)
        file = system.launch.locate(path)
        zoo_name = zoo_name_in(path, context.package)
        is_packaged = os.fspath(cfg_filename).startswith(ZOO_FOLDER)
        is_readable = not is_packaged and os.path.isfile(file) and not system.writer_of(path)
        unknown_content = Undecided(interpreter.unknown(f"the content of {path}"))
        interpreter.spend(2_000)
        try:
            if is_readable:
                layer = context.resolver.layer(context.script, Node(file, place, place), system.launch, context.package)
            elif zoo_name:
                layer = moved_to(context.resolver.zoo_layer(zoo_name, context.package), place._replace(route=zoo_name))
            else:
                self._report_missing_file(interpreter, path, place)
                raise unknown_content
        except Unknown:
            raise unknown_content from None
        unused = {
            name: slot for name, slot in self.leaves() if slot.is_assigned and not (slot.is_read or slot.is_consumed)
        }
        self._merge(interpreter, layer)
        for name, slot in unused.items():
            self._note_if_overwritten(interpreter, name, slot, by_own_file=is_readable and not zoo_name)

    def _report_missing_file(self, interpreter: Interpreter, path: str, place: Place) -> None:
        if "://" in path or not path.endswith((".yaml", ".yml")) or interpreter.expects("AssertionError"):
            return
        is_output = os.path.basename(path) == "config.yaml" and self.context.saves_config
        reason = "default_setup may write it" if is_output else may_arrive(interpreter, path)
        outcome = crashes(f"AssertionError: Config file '{path}' does not exist!")
        self.context.report_missing_config(Setting("the file to merge", path, place), outcome, reason)

    def _note_if_overwritten(self, interpreter: Interpreter, name: str, old: Slot, *, by_own_file: bool) -> None:
        """Attach a finding to the merged value. It is reported only if a model is built with that value."""
        new = self.slot(name)
        if new is None or new is old or name in self.context.added_keys or not is_known([old.value, new.value]):
            return
        before = old.node(interpreter).plain()
        after = new.node(interpreter).plain()
        if before == after:
            return
        new.annotation = OverwrittenSetting.at(
            old.place,
            f"{name} is set to {quote(before)} before a merge that overwrites it",
            harmless("the value in your file is used") if by_own_file else degraded("with the file's value"),
            fix="" if by_own_file else "set it after merge_from_file",
            related=[Related(interpreter.place, f"this merge makes it {quote(after)}")],
        )

    def _merge_from_list(self, interpreter: Interpreter, cfg_list: Value) -> None:
        if is_known(cfg_list) and not _is_pairs(cfg_list) and cfg_list != "":
            message = f"merge_from_list is given {quote(cfg_list)}, which is not pairs of a key and a value"
            place = interpreter.argument_place("cfg_list")
            finding = InvalidArgument.at(place, message, crashes("AssertionError or TypeError"))
            self.context.report_crash(interpreter, finding, "Exception")
        words = require_members(interpreter, cfg_list)
        if not _is_pairs(words):
            raise Undecided
        places = {index: origin.place for index, origin in interpreter.origins.of(cfg_list).items()}
        for index in range(0, len(words), 2):
            dotted = words[index]
            key_place = places.get(index, interpreter.place)._replace(route=dotted)
            value_place = places.get(index + 1, interpreter.place._replace(route=dotted))
            layer = as_node(interpreter, words[index + 1], value_place)
            for key in reversed(dotted.split(".")):
                layer.key_place = key_place
                layer = Node({key: layer}, value_place, value_place)
            self._merge(interpreter, layer)

    def _merge_from_other_cfg(self, interpreter: Interpreter, cfg_other: Value) -> None:
        if not isinstance(cfg_other, Section) or not cfg_other.is_complete:
            raise Undecided(interpreter.unknown_from(cfg_other, "a cfg that is not known"))
        self._merge(interpreter, as_node(interpreter, cfg_other, interpreter.place))

    def _merge(self, interpreter: Interpreter, layer: Node) -> None:
        for key, node in layer.entries.items():
            interpreter.spend(2)
            for declaration in self.context.added_keys.get(self.dotted(str(key)), ()):
                declaration.is_read = True  # the merge would fail without it
            old = self.slots.get(key)
            if old and isinstance(old.value, CfgNode) and node.is_plain_mapping:
                old.value._merge(interpreter, node)
            elif old:
                self._merge_existing_key(interpreter, key, node, old)
            else:
                self._merge_new_key(interpreter, key, node)

    def _merge_existing_key(self, interpreter: Interpreter, key: Value, node: Node, old: Slot) -> None:
        merged = _merge_one_key(key, node, old.node(interpreter))
        slot = self.slot_from_node(interpreter, key, merged.root.value[key])
        if merged.mistyped:
            name = self.dotted(str(key))
            finding = findings.type_mismatch_in_merge(name, merged.mistyped[str(key)], old.node(interpreter).plain())
            self.context.report_crash(interpreter, finding, "ValueError")
            slot = slot.with_value(UnknownValue("a value of the wrong type", node.place))
        elif isinstance(old.value, tuple) and isinstance(slot.value, list):
            slot.value = tuple(slot.value)
        interpreter.heap.before_change(self.slots)[key] = slot

    def _merge_new_key(self, interpreter: Interpreter, key: Value, node: Node) -> None:
        slot = self.slot_from_node(interpreter, key, _merge_one_key(key, node, None).root.value[key])
        if self.is_complete and self.flags["new_allowed"] is False and self.is_part_of_full_cfg:
            name = self.dotted(str(key))
            suggestion = keys.suggest(name, self.context.package.defaults)
            finding = findings.unknown_key(name, node.key_place, suggestion, findings.unknown_key_in_merge(name))
            self.context.report_crash(interpreter, finding, "KeyError")
        if isinstance(slot.value, Section):
            slot.value.set_flag_deeply(interpreter, "unknown_keys", self.unknown_keys)
        interpreter.heap.before_change(self.slots)[key] = slot


class _MergeMethod(Native):
    """A merge. If its argument is unknown, then so is every key of the cfg afterwards."""

    def __init__(self, cfg: Section, handler: Callable[..., Value], name: str) -> None:
        super().__init__(handler, name)
        self._cfg = cfg

    def call(self, interpreter: Interpreter, call: Call) -> Value:
        result = super().call(interpreter, call)
        if isinstance(result, UnknownValue):
            interpreter.escape([self._cfg], result)
        return result


def _merge_one_key(key: Value, new: Node, old: Node | None) -> YacsConfig:
    """Return a config of one key, merged by the code for YAML files, which decodes strings and compares types."""
    config = YacsConfig("", Node({} if old is None else {key: old}, new.place, new.place))
    lay_over(config, config.root, Node({key: new}, new.place, new.place))
    return config


def _is_pairs(words: Value) -> bool:
    return isinstance(words, (list, tuple)) and len(words) % 2 == 0 and all(isinstance(key, str) for key in words[::2])
