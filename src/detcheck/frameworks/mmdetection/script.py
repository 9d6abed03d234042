"""A script or a notebook that loads a `Config` and edits it, and a `Config` in the caller's memory."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import PurePath

from detcheck.config.nodes import MAX_DEPTH, Node, too_large
from detcheck.config.unknown import unknown_node
from detcheck.core.errors import NotARun, Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place, Related
from detcheck.frameworks.mmdetection.config.config_dict import ConfigDict, to_node
from detcheck.frameworks.mmdetection.config.merging import TupleNode, merged
from detcheck.frameworks.mmdetection.config.overrides import nested
from detcheck.frameworks.mmdetection.config.resolver import MMConfig, Resolver, with_overrides
from detcheck.pyeval.interpreter import Interpreter, Library
from detcheck.pyeval.native import Native
from detcheck.pyeval.script import Script
from detcheck.pyeval.values import AbstractValue, Undecided, Value, require_known
from detcheck.utils.paths import display_path
from detcheck.utils.records import replace


class _Config(ConfigDict):
    """What `Config.fromfile` returns. Saving it counts as a use, because a command may train with that file."""

    library: _OpenMMLab
    loaded: MMConfig

    def new_empty(self, interpreter: Interpreter) -> _Config:
        empty = _Config(replace(self.node, value={}))
        empty.library = self.library
        empty.loaded = self.loaded
        return empty

    def get(self, interpreter: Interpreter, name: str) -> Value:
        if name in ("pretty_text", "dump"):
            self.library.saved = self.snapshot(interpreter)
        if name in ("pretty_text", "dump", "text", "filename", "env_variables"):
            return interpreter.unknown(f"cfg.{name}")
        if name == "merge_from_dict":
            return Native(self._merge_from_dict, name, has_side_effects=True)
        return super().get(interpreter, name)

    def _merge_from_dict(self, interpreter: Interpreter, options: Value) -> None:
        given = to_node(interpreter, options, interpreter.place)
        if not (
            isinstance(given.value, dict) and all(isinstance(key, str) for key in given.value) and self.is_complete
        ):
            raise Undecided
        root = merged(to_node(interpreter, self, given.place), nested(given.value, given.place), has_indexes=True)
        interpreter.heap.before_change(self.slots).update(ConfigDict(root).slots)

    def snapshot(self, interpreter: Interpreter) -> MMConfig:
        unread = {key for key, slot in self.slots.items() if slot.is_assigned and not slot.is_read}
        return replace(self.loaded, root=to_node(interpreter, self, self.node.place), unread=unread)


class _Runner(AbstractValue):
    def __init__(self, library: _OpenMMLab) -> None:
        self._library = library

    def get(self, interpreter: Interpreter, name: str) -> Value:
        self._library.runner_calls.add(name)
        return interpreter.unknown(f"runner.{name}")


class _OpenMMLab(Library):
    """Records the config with which a script starts its first run."""

    packages = ("mmengine", "mmdet", "mmcv")

    def __init__(self, resolver: Resolver, launch: Launch) -> None:
        self._resolver = resolver
        self._launch = replace(launch, overrides=(), resume=None)
        self.started: MMConfig | None = None
        self.saved: MMConfig | None = None
        self.runner_calls: set[str] = set()

    def is_harmless(self, dotted_name: str) -> bool:
        is_ours = dotted_name.partition(".")[0] in self.packages
        return is_ours and not dotted_name.endswith(("update_data_root", "replace_cfg_vals"))

    def lookup(self, dotted_name: str) -> Value | None:
        if dotted_name.partition(".")[0] not in self.packages:
            return None
        if dotted_name.endswith(".Config.fromfile"):
            return Native(self._fromfile)
        if dotted_name.endswith((".Runner.from_cfg", ".RUNNERS.build")):
            return Native(self._start)
        if dotted_name.endswith(".train_detector"):
            return Native(self._train_detector)
        return None

    def _fromfile(self, interpreter: Interpreter, filename: Value) -> Value:
        path = interpreter.system.locate(require_known(filename))
        if not os.path.isfile(path) or interpreter.system.writer_of(interpreter.system.from_root(filename)):
            return interpreter.unknown(f"{path}, which is missing or is written by the script")
        loaded = self._resolver.resolve(path, self._launch)
        loaded.inclusions[display_path(path)] = Related(interpreter.place, "loaded here")
        config = _Config(loaded.root)
        config.library = self
        config.loaded = loaded
        return config

    def _start(self, interpreter: Interpreter, cfg: Value) -> Value:
        if isinstance(cfg, _Config) and self.started is None:
            self.started = cfg.snapshot(interpreter)
        return _Runner(self)

    def _train_detector(self, interpreter: Interpreter, model: Value, dataset: Value, cfg: Value, **_: Value) -> None:
        self._start(interpreter, cfg)


def read_script(path: str, launch: Launch, resolver: Resolver) -> MMConfig:
    """Return the config that a script gives to its runner, or else the last one that it saves."""
    library = _OpenMMLab(resolver, launch)
    script = Script(path, launch, library)
    try:
        script.run()
    except Exception as error:
        raise error.__cause__ if isinstance(error.__cause__, Unknown) else error from None
    config = library.started or library.saved
    if config is None and not library.runner_calls:
        raise NotARun("it does not train with a config that can be read", step="check the config file itself")
    if config is None or config.root.tag:
        raise Unknown("the config that it trains with is not known", step="check the file that cfg.dump() writes")
    only_tests = "test" in library.runner_calls and "train" not in library.runner_calls
    may_arrive = script.interpreter.system.why_may_exist
    config = replace(config, path=path, may_arrive=may_arrive, mode=Mode.EVAL if only_tests else None)
    return with_overrides(config, launch)


def read_object(cfg: Mapping[object, object], launch: Launch) -> MMConfig:
    """Return a config that is in the caller's memory."""
    path = "<cfg>"
    return with_overrides(MMConfig(path, _live_node(cfg, path, "", 0)), launch)


def _live_node(value: object, path: str, name: str, depth: int) -> Node:
    place = Place(path, route=name or None)
    if depth > MAX_DEPTH:
        raise too_large(place)
    prefix = f"{name}." if name else ""
    if isinstance(value, Mapping):
        return Node(
            {key: _live_node(item, path, f"{prefix}{key}", depth + 1) for key, item in value.items()}, place, place
        )
    if isinstance(value, (list, tuple)):
        items = [_live_node(item, path, f"{prefix}{index}", depth + 1) for index, item in enumerate(value)]
        return TupleNode(items, place, place) if isinstance(value, tuple) else Node(items, place, place)
    if isinstance(value, type):
        value = f"{value.__module__}.{value.__name__}"
    elif isinstance(value, PurePath):
        value = os.fspath(value)
    if value is None or isinstance(value, (str, int, float)):
        return Node(value, place, place)
    return unknown_node(f"it is of the type {type(value).__name__}", place)
