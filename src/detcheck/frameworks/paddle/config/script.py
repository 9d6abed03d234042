"""Follows what a script or a notebook does to its config, without running it."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePath

from detcheck.config.config import Config
from detcheck.config.nodes import Node, merge
from detcheck.config.unknown import UNKNOWN
from detcheck.core.errors import NotARun, Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Related
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.paddle.config.edited import EditedConfig, Route, UnknownEdit, assign
from detcheck.frameworks.paddle.config.flags import ArgsParser
from detcheck.frameworks.paddle.config.resolver import Resolver, parse_overrides
from detcheck.pyeval.interpreter import Interpreter, Library
from detcheck.pyeval.native import Native, returning
from detcheck.pyeval.objects import Extensible, Instance
from detcheck.pyeval.script import Script
from detcheck.pyeval.tracked import as_node
from detcheck.pyeval.values import (
    AbstractValue,
    Undecided,
    UnknownValue,
    Unset,
    Value,
    is_known,
    require_key,
    truth,
    unknown_rest,
)
from detcheck.utils.paths import display_path
from detcheck.utils.records import replace

_GIVE_THE_COMMAND = "give the training command after --, with -c CONFIG"
_NEEDED = ("architecture", "num_classes", "metric", "epoch", "snapshot_epoch", "save_dir", "weights", "worker_num")
_NOT_MERGED = ("config", "opt", "slim_config")  # the default of `merge_args`
_READING_METHODS = ("keys", "index", "count")
_OTHER_METHODS = (*dir(dict), *dir(list))


def read_script(path: str, launch: Launch, resolver: Resolver, named: Config | None = None) -> Config:
    """Return the config with which a script starts its first run. `named` is the one that its command names."""
    run = _PaddleDetection(resolver, launch, named)
    module = f".{PurePath(path).stem}"  # after `python -m`
    started = [index for index, word in enumerate(launch.command) if f".{word}".endswith((".py", module))]
    script = Script(path, replace(launch, arguments=launch.command[started[0] + 1 :] if started else None), run)
    script.run()
    config = run.config
    if config is None and named:
        return named
    if config is None:
        raise Unknown("the config that it loads is not known, or is missing", step=_GIVE_THE_COMMAND)
    if not (named or run.has_trainer):
        raise NotARun("it builds no Trainer", step="check the config file itself")
    if run.weights_key and not run.loads_weights and (run.weights_key == "weights" or config.root.get(run.weights_key)):
        run.unknown_edits.append(UnknownEdit((run.weights_key,), "no call of load_weights was found"))
    if not run.has_started:
        run.unknown_edits += [UnknownEdit((), gap.reason) for gap in script.gaps]
    return EditedConfig(
        config.path if run.named else path,
        config.root,
        config.documents,
        config.inclusions,
        config.lost_overrides,
        code="\n".join(line for source in script.interpreter.sources for line in source.lines),
        mode=run.mode,
        folder=run.folder,
        unknown_edits=run.unknown_edits,
        later_runs=run.later_runs,
        may_arrive=script.interpreter.system.why_may_exist,
    )


class _PaddleDetection(Library):
    """PaddleDetection has one global config, so all edits go to one tree."""

    packages = ("ppdet", "paddle")

    def __init__(self, resolver: Resolver, launch: Launch, named: Config | None) -> None:
        self._resolver = resolver
        self._launch = launch
        self.named = named  # None as soon as the script loads another one in its place
        self._has_edits = False
        self._shell_lines: list[str] = []
        self.edits_after_start = False
        self.config: Config | None = None
        self.unknown_edits: list[UnknownEdit] = []
        self.later_runs: list[Gap] = []
        self.weights_key = ""  # the weights that the first trainer is meant to load
        self.has_started = False
        self.loads_weights = bool(launch.resume)
        self.mode: Mode | None = None
        self.folder = ""

    @property
    def has_trainer(self) -> bool:
        return bool(self.weights_key)

    def is_harmless(self, dotted_name: str) -> bool:
        return dotted_name.partition(".")[0] in self.packages

    def on_shell_line(self, interpreter: Interpreter, line: str) -> None:
        if not line.startswith(("cat ", "python")):
            self._shell_lines.append(line)

    def lookup(self, dotted_name: str) -> Value | None:
        if not dotted_name.startswith("ppdet."):
            return None
        name = dotted_name.rpartition(".")[2]
        if name == "global_config":
            return _Section(self, ())
        if name == "ArgsParser":
            return Native(lambda interpreter: ArgsParser(interpreter), name)
        if name.startswith("Trainer"):
            return Extensible(self._build, is_plain=lambda *_: True)
        if name == "check_config":
            return Native(lambda _, cfg: cfg, name)
        handlers: dict[str, Callable[..., Value]] = {
            "load_config": self._load,
            "merge_config": self._merge_config,
            "dict_merge": self._merge,
            "merge_args": self._merge_args,
            "build_slim_model": self._build_slim_model,
        }
        return Native(handlers[name], name, has_side_effects=True) if name in handlers else None

    def _load(self, interpreter: Interpreter, file_path: Value) -> Value:
        path = ""
        with suppress(Undecided):
            path = interpreter.system.locate(file_path)
        is_certain = interpreter.path_condition is None and os.path.isfile(path)
        if self.config is not None:
            if self._has_edits or not (is_certain and os.path.samefile(path, self.config.path)):
                self.cannot_follow((), interpreter.unknown("a second config"))
        elif self.named and (not is_certain or os.path.samefile(path, self.named.path)):
            self.config = replace(self.named, root=self.named.root.copy())
        elif is_certain:
            self.named = None
            self.config = self._resolver.resolve(path, self._launch)
            self.config.inclusions[display_path(path)] = Related(interpreter.place, "loaded here")
        else:
            raise Undecided
        for file in self.config.documents:
            writer = interpreter.system.writer_of(os.path.abspath(file))
            if writer or any(os.path.basename(file) in line for line in self._shell_lines):
                self._add_unknown((), f"an earlier line may write {file}")
        return _Section(self, ())

    def _merge_config(self, interpreter: Interpreter, config: Value, another_cfg: Value = None) -> Value:
        return self._merge(interpreter, _Section(self, ()) if another_cfg is None else another_cfg, config)

    def _merge(self, interpreter: Interpreter, dct: Value, merge_dct: Value) -> Value:
        if not isinstance(dct, _Section):
            raise Undecided
        if self.config and not (dct.route or self.has_trainer) and is_known(merge_dct):
            overrides = parse_overrides(replace(self.config, lost_overrides=[]), self._launch)
            if self._has_edits and merge_dct == overrides.plain():  # these nodes have their place in the command
                merge(self.config.root, overrides)
        self.update(interpreter, dct.route, merge_dct, is_deep=True)
        return dct

    def _merge_args(
        self, interpreter: Interpreter, config: Value, args: Value, exclude_args: Value = _NOT_MERGED
    ) -> Value:
        """An option that is no key of the config, such as `eval`, is left out."""
        if not (isinstance(config, _Section) and isinstance(args, Instance) and is_known(exclude_args)):
            raise Undecided
        for name, value in args.attributes.items():
            if isinstance(name, str) and name not in exclude_args and (config.contains(name) or name in _NEEDED):
                config.set_item(interpreter, name, value)
        return config

    def _build_slim_model(self, interpreter: Interpreter, cfg: Value, slim_cfg: Value, mode: Value = "train") -> Value:
        if not (self._launch.overlay or isinstance(slim_cfg, Unset)):  # the one of the command is merged already
            self.cannot_follow((), interpreter.unknown("a slim config"))
        return cfg

    def _build(self, interpreter: Interpreter, cfg: Value, mode: Value = "train", **_: Value) -> Value:
        trainer = _Trainer(self, trains=not isinstance(mode, str) or mode == "train")
        if not self.has_trainer:
            self.weights_key = trainer.weights_key
            try:
                self.folder = interpreter.system.folder
            except Undecided:
                self.cannot_follow((), interpreter.unknown("the working directory"))
        return trainer

    def node_at(self, route: Route) -> Node | None:
        return self.config.root.at(*route) if self.config else None

    def is_unknown(self, route: Route) -> bool:
        return any(route[: len(edit.route)] == edit.route for edit in self.unknown_edits)

    def cannot_follow(self, route: Route, cause: UnknownValue) -> None:
        self._add_unknown(route, cause.reason)

    def _add_unknown(self, route: Route, cause: str) -> None:
        self.edits_after_start |= self.has_started and route[:1] != ("weights",)
        # A new key with a plain name is an option of the script, such as use_vdl. A class name is a new section.
        is_option = len(route) == 1 and self.node_at(route) is None and str(route[0]).islower()
        if self.config and not (self.has_started or self.is_unknown(route) or (is_option and route[0] not in _NEEDED)):
            self.unknown_edits.append(UnknownEdit(route, cause))

    def set(self, interpreter: Interpreter, route: Route, value: Value, *, is_argument: bool = False) -> None:
        """`is_argument` is for a value that the trainer gets directly, and so uses although it is built already."""
        if self.config is None or (isinstance(value, _Section) and value.route == route):
            return
        node = as_node(interpreter, value, interpreter.argument_place(route[-1]))
        node.key_place = interpreter.keyword_place(route[-1])
        earlier = self.node_at(route)
        if unknown := next((inner for inner in node.subtree() if inner.tag == UNKNOWN), None):
            self._add_unknown(route, unknown.value)
        elif earlier is not None and earlier.plain() == node.plain() and not self.is_unknown(route):
            return
        elif (condition := interpreter.path_condition) is not None:
            self.cannot_follow(route, condition)
        elif self.has_started or (self.has_trainer and not is_argument):
            self._add_unknown(route, f"it is set after the trainer is built, at {interpreter.place.whole_line}")
        else:
            assign(self.config.root, route, node)
            self._has_edits = True
            self.unknown_edits = [edit for edit in self.unknown_edits if edit.route[: len(route)] != route]

    def update(self, interpreter: Interpreter, route: Route, values: Value, *, is_deep: bool) -> None:
        rest = unknown_rest(values)
        if rest is not None or not (isinstance(values, dict) and all(isinstance(key, str) for key in values)):
            self.cannot_follow(route, interpreter.unknown_from(values if rest is None else rest, "a value"))
            return
        with interpreter.with_arguments(interpreter.origins.of(values)):
            for key, value in values.items():
                earlier = self.node_at((*route, key))
                is_section = earlier.is_plain_mapping if earlier else not route and not key.islower()
                if is_deep and is_section and isinstance(value, dict):
                    self.update(interpreter, (*route, key), value, is_deep=True)
                else:
                    self.set(interpreter, (*route, key), value)


class _Section(AbstractValue):
    """The config, or a mapping, a list or a tagged object in it."""

    name = "a part of the config"

    def __init__(self, run: _PaddleDetection, route: Route) -> None:
        self._run = run
        self.route = route

    def _route_to(self, key: Value) -> Route:
        node = self._run.node_at(self.route)
        key = require_key(key)
        return (*self.route, key + len(node.items) if node and isinstance(key, int) and key < 0 else key)

    def get(self, interpreter: Interpreter, name: str) -> Value:
        if name == "get":
            return Native(self._get, name)
        if name == "update":
            return Native(self._update, name, has_side_effects=True)
        if name in _READING_METHODS:
            return interpreter.unknown(f"cfg.{name}")
        if name in _OTHER_METHODS:
            self._run.cannot_follow(self.route, interpreter.unknown(f"{name}()"))
        return self.get_item(interpreter, name)

    def _get(self, interpreter: Interpreter, key: Value, default: Value = None) -> Value:
        return default if self.contains(key) is False else self.get_item(interpreter, key)

    def _update(self, interpreter: Interpreter, /, *sources: Value, **values: Value) -> None:
        for source in sources:
            self._run.update(interpreter, self.route, source, is_deep=False)
        for key, value in values.items():
            self.set_item(interpreter, key, value)

    def get_item(self, interpreter: Interpreter, key: Value) -> Value:
        if not isinstance(key, (str, int)):
            interpreter.escape([self], interpreter.unknown_from(key, "a key"))
            return interpreter.unknown_from(key, "a key")
        route = self._route_to(key)
        node = self._run.node_at(route)
        is_class_without_section = node is None and not self.route and not str(key).islower()
        if is_class_without_section or (node and isinstance(node.value, (dict, list))):
            return _Section(self._run, route)
        if node is None or self._run.is_unknown(route):
            return interpreter.unknown(f"the value of {key}")
        return node.value

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        self.set_item(interpreter, name, value)

    def set_item(self, interpreter: Interpreter, key: Value, value: Value) -> None:
        if isinstance(key, (str, int)):
            self._run.set(interpreter, self._route_to(key), value)
        else:
            interpreter.escape([self], interpreter.unknown_from(key, "a key"))

    def contains(self, key: Value) -> bool | None:
        node = self._run.node_at(self.route)
        if not (node and node.is_plain_mapping and isinstance(key, str)) or self._run.is_unknown((*self.route, key)):
            return None
        if key in node.entries:
            return True
        return False if key.islower() and not self.route else None  # every registered class is a key too

    def members(self, interpreter: Interpreter) -> list[Value] | None:
        node = self._run.node_at(self.route)
        if node is None or not isinstance(node.value, list):
            return None
        return [self.get_item(interpreter, index) for index in range(len(node.items))]

    def truth(self) -> bool | None:
        return None if self.route else True

    def copy(self, interpreter: Interpreter) -> Value:
        """Classes are built from the global config, and the trainer reads the rest from the copy."""
        interpreter.escape([self], interpreter.unknown("a copy of the config"))
        return interpreter.unknown("a copy of the config")

    def join(self, interpreter: Interpreter, other: Value, cause: UnknownValue) -> Value:
        if isinstance(other, _Section) and other.route == self.route:
            return self
        interpreter.escape([self, other], cause)
        return cause

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue) -> list[Value]:
        self._run.cannot_follow(self.route, cause)
        return []


class _Trainer(AbstractValue):
    name = "a Trainer"

    def __init__(self, run: _PaddleDetection, *, trains: bool) -> None:
        self._run = run
        self._trains = trains
        self.weights_key = "pretrain_weights" if trains else "weights"

    def get(self, interpreter: Interpreter, name: str) -> Value:
        if name == "cfg":
            return _Section(self._run, ())
        if name == "load_weights":
            return Native(self._load_weights, name)
        if name in ("resume_weights", "register_callbacks", "register_metrics"):
            return returning(None, name)
        if name == "train":
            return Native(self._train, name)
        if name in ("evaluate", "predict", "export"):
            return Native(partial(self._start, Mode.EVAL if name == "evaluate" else Mode.INFER), name)
        return interpreter.unknown(f"trainer.{name}")

    def _load_weights(self, interpreter: Interpreter, weights: Value, *_: Value, **__: Value) -> None:
        key = self.weights_key
        self._run.loads_weights = True
        if not (isinstance(weights, UnknownValue) and weights.name == f"the value of {key}"):
            self._run.set(interpreter, (key,), weights, is_argument=True)
        if interpreter.path_condition is not None or interpreter.expects("ValueError"):
            self._run.cannot_follow((key,), interpreter.unknown("whether load_weights is called and succeeds"))

    def _train(self, interpreter: Interpreter, validate: Value = False) -> None:
        self._start({True: Mode.TRAIN_AND_EVAL, False: Mode.TRAIN, None: None}[truth(validate)], interpreter)

    def _start(self, mode: Mode | None, interpreter: Interpreter, *_: Value, **__: Value) -> None:
        run = self._run
        if interpreter.path_condition is not None:
            return
        if not run.has_started:
            run.mode = mode
            run.has_started = True
        elif run.edits_after_start and mode is not Mode.INFER:
            reason = f"the config is changed for a later run at {interpreter.place.whole_line}"
            run.later_runs = run.later_runs or [Gap(Topic.SCRIPT, reason, "check that run in a script of its own")]
        elif (run.mode, mode) == (Mode.TRAIN, Mode.EVAL) and not self._trains:
            run.mode = Mode.TRAIN_AND_EVAL

    def join(self, interpreter: Interpreter, other: Value, cause: UnknownValue) -> Value:
        return self if isinstance(other, _Trainer) else cause
