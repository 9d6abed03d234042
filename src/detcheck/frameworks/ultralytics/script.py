"""Finds the jobs of a script or a notebook, without running it."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from detcheck.config.literals import as_config_value
from detcheck.config.nodes import Node, tree
from detcheck.config.unknown import UNKNOWN, unknown_node
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.common.recognition import searchable
from detcheck.frameworks.ultralytics.arguments import Arguments
from detcheck.frameworks.ultralytics.installation import PACKAGE, Change
from detcheck.frameworks.ultralytics.job import Job
from detcheck.frameworks.ultralytics.recognition import has_yolo_command
from detcheck.frameworks.ultralytics.shell_lines import yolo_commands
from detcheck.frameworks.ultralytics.words import MODES
from detcheck.pyeval.heap import Names
from detcheck.pyeval.interpreter import Interpreter, Library
from detcheck.pyeval.native import Native, returning
from detcheck.pyeval.script import Script
from detcheck.pyeval.shell import effects_of_line
from detcheck.pyeval.values import AbstractValue, Call, Undecided, UnknownValue, Value, require_known
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

MAX_JOBS = 100
_MODEL_CLASSES = ("YOLO", "RTDETR", "YOLOWorld", "YOLOE")
_METHODS = ("train", "val", "predict", "track", "export")
# The parameters of the methods themselves, which are not checked as arguments.
_OWN_PARAMETERS = {"trainer", "validator", "predictor", "stream", "persist", "prompts", "visual_prompts", "refer_image"}
_MAY_ADD_LAYERS = regex(r"\b(tasks|parse_model|sys\.path|pip3?( -\S+)* install|cd|(site|dist)-packages)\b")
_INSTALLS_A_RELEASE = regex(
    r"(?m)^[^#\n]*\bpip3? (?:\S+ +){0,4}install [^#\n]*\bultralytics(?![-\w])(?:[=<]=(?P<version>\d+\.\d+\.\d+))?.*"
)
_UPGRADES = regex(r" -q*U| --upgrade\b| --force-reinstall|ultralytics>")
_INSTALLS_A_FORK = regex(r"(?i)\bpip3? .*git\+\w+://[^/]+/(?!ultralytics/)[^/\s]+/\S*(yolo|ultralytics)")


def read_script(path: str, launch: Launch) -> tuple[list[Job], list[Gap]]:
    """Return the jobs of a file, and the parts of it that were not evaluated. Raises `ConfigError`."""
    library = _Ultralytics(launch)
    script = Script(path, launch, library)
    script.run()
    jobs = [*library.jobs.values(), *library.unused_models.values()]
    sources = script.interpreter.sources
    files = {source.path for source in sources}
    if library.runs_unknown_code or any(_MAY_ADD_LAYERS.search(line) for source in sources for line in source.lines):
        jobs = [replace(job, may_add_layers=True) for job in jobs]
    if undefined := script.undefined_names():
        jobs = jobs or [Job(Arguments({}, Place(path), Mode.INFER.phases), replace(launch, mode=Mode.INFER))]
        jobs[0] = replace(jobs[0], undefined_names=undefined)
    gaps = [*script.gaps, *dict.fromkeys(library.gaps)]
    if library.unread_commands and any(has_yolo_command(searchable(file)) for file in files):
        for place in dict.fromkeys(library.unread_commands):
            reason = f"the command at {place.whole_line} is not known well enough"
            gaps.append(Gap(Topic.SCRIPT, reason, "give that yolo command after --", place))
    if not (library.jobs or gaps):
        gaps.append(Gap(Topic.SCRIPT, "no call of train, val or predict was found in it", "check the data YAML itself"))
    return jobs, gaps


class _Ultralytics(Library):
    packages = ("ultralytics",)

    def __init__(self, launch: Launch) -> None:
        self.jobs: dict[object, Job] = {}  # a loop may repeat a call
        self.unused_models: dict[Place, Job] = {}  # loading alone fails if the file is missing
        self.gaps: list[Gap] = []
        self.unread_commands: list[Place] = []  # each may be a yolo command
        self.runs_unknown_code = False
        self._fork = ""
        self._given_environment = launch.environment
        self.launch = launch  # with the release that a notebook installs

    def lookup(self, dotted_name: str) -> Value | None:
        module, _, name = dotted_name.rpartition(".")
        if module in ("ultralytics", "ultralytics.models") and name in _MODEL_CLASSES:
            return Native(self._new_model, name)
        return None

    def is_harmless(self, dotted_name: str) -> bool:
        return dotted_name in ("ultralytics", "ultralytics.checks")

    def _new_model(
        self, interpreter: Interpreter, model: Value = "yolo26n.pt", task: Value = None, verbose: Value = False
    ) -> Value:
        nodes = {"model": _node(interpreter, "model", model)}
        if task is not None:
            nodes["task"] = _node(interpreter, "task", task)
        fields: dict[str, Any] = {"follows_training": self._has_trained}
        with suppress(Undecided):
            fields["model_folder"] = interpreter.system.folder
            if nodes["model"].tag != UNKNOWN:
                self.unused_models[nodes["model"].place] = self._job(interpreter, Mode.INFER, nodes, None, fields)
        return _Model(self, interpreter.heap.new(Names(nodes, **fields)))

    @property
    def _has_trained(self) -> bool:
        return any(job.launch.mode.trains for job in self.jobs.values())

    def on_unknown_code(self, cause: UnknownValue) -> None:
        if "ultralytics." not in cause.name:
            self.runs_unknown_code = True

    def on_shell_line(self, interpreter: Interpreter, line: str) -> None:
        place = interpreter.place
        self._follow_installs(line)
        if _INSTALLS_A_FORK.search(line):
            self._fork = str(place.whole_line)
        for command in yolo_commands(line, place):
            if command is None:
                self.unread_commands.append(place)
                continue
            interpreter.system.note_command("the shell line", effects_of_line(command.shell.before))
            self.add_job(
                interpreter,
                command.mode,
                command.nodes,
                command.rest,
                command.shell.folder,
                is_conditional=command.shell.is_conditional,
                follows_training=self._has_trained,
            )

    def _follow_installs(self, line: str) -> None:
        """Assume the release that was installed last, unless the training environment has one."""
        environment = self._given_environment
        for install in _INSTALLS_A_RELEASE.finditer(line):
            if install["version"] and not environment.versions_of(PACKAGE):
                self.launch = replace(self.launch, environment=environment.with_version(PACKAGE, install["version"]))
            elif _UPGRADES.search(install[0]):
                self.launch = replace(self.launch, environment=environment)

    def add_job(
        self,
        interpreter: Interpreter,
        mode: Mode,
        nodes: dict[str, Node],
        rest: Unknown | None,
        subfolder: str = "",
        *,
        is_conditional: bool = False,
        **fields: Any,
    ) -> None:
        """`subfolder` is where the job runs, relative to the working directory of the script."""
        place = interpreter.place
        identity = (place, subfolder, repr([(key, node.plain()) for key, node in nodes.items() if key != "source"]))
        if identity in self.jobs:
            return
        if len(self.jobs) == MAX_JOBS:
            self.gaps.append(Gap(Topic.SCRIPT, f"only its first {MAX_JOBS} calls are checked"))
            return
        try:
            job = self._job(interpreter, mode, nodes, rest, fields)
        except Undecided:
            reason = f"the working directory at {place.whole_line} is not known"
            self.gaps.append(Gap(Topic.SCRIPT, reason, place=place))
            return
        if is_conditional:
            job = replace(job, is_conditional=True)
        self.jobs[identity] = replace(job, folder=paths.normalized(job.from_root(subfolder))) if subfolder else job
        if "model" in nodes:
            self.unused_models.pop(nodes["model"].place, None)
        interpreter.progress += 1

    def _job(
        self, interpreter: Interpreter, mode: Mode, nodes: dict[str, Node], rest: Unknown | None, fields: dict[str, Any]
    ) -> Job:
        return Job(
            Arguments(dict(nodes), interpreter.place, mode.phases, rest),
            replace(self.launch, mode=mode),
            folder=interpreter.system.folder,
            system=copy.copy(interpreter.system),
            is_conditional=interpreter.path_condition is not None,
            fork=self._fork,
            **fields,
        )


class _Method(AbstractValue):
    """Unlike a `Native`, it is also called if only some of its keywords are known."""

    has_side_effects = True

    def __init__(self, handler: Callable[[Interpreter, Call], Value]) -> None:
        self._handler = handler

    def call(self, interpreter: Interpreter, call: Call) -> Value:
        with interpreter.with_arguments(call.origins):
            return self._handler(interpreter, call)


class _Model(AbstractValue):
    """Its state has the nodes of `model`, `task`, `load` and, after training, `data`; and some fields of a `Job`."""

    name = "a YOLO model"

    def __init__(self, library: _Ultralytics, state: Names) -> None:
        self._library = library
        self._state = state

    def get(self, interpreter: Interpreter, name: str) -> Value:
        if name in _METHODS:
            return _Method(partial(self._run, MODES[name]))
        if name == "load":
            return Native(self._load, name)
        if name in ("to", "cuda", "cpu", "eval"):
            return returning(self, name)
        if name in ("tune", "benchmark"):
            reason = f"detcheck does not check the call of {name} at {interpreter.place.whole_line}"
            self._library.gaps.append(Gap(Topic.SCRIPT, reason, "check the data YAML itself", interpreter.place))
        if name == "set_classes":
            interpreter.heap.before_change(self._state)["has_own_classes"] = True
        return interpreter.unknown(f"the attribute {name}")

    def call(self, interpreter: Interpreter, call: Call) -> Value:
        return interpreter.apply(self.get(interpreter, "predict"), call)

    def join(self, interpreter: Interpreter, other: Value, cause: UnknownValue) -> Value:
        return _Model(self._library, interpreter.heap.new(Names(model=cause))) if isinstance(other, _Model) else cause

    def _load(self, interpreter: Interpreter, weights: Value) -> Value:
        interpreter.heap.before_change(self._state)["load"] = _node(interpreter, "weights", weights)
        return self

    def _saved(self, interpreter: Interpreter, key: str) -> Node | None:
        """After a branch, the state may have an unknown value in place of a node."""
        value = self._state.get(key)
        return value if value is None or isinstance(value, Node) else _node(interpreter, key, value)

    def _run(self, mode: Mode, interpreter: Interpreter, call: Call) -> Value:
        place = interpreter.place
        keeps_data = mode is Mode.EVAL or not Change.TRAINING_NEEDS_DATA.is_in(self._library.launch.environment)
        keys = ("model", "task", "data") if keeps_data else ("model", "task")
        nodes = {key: node for key in keys if (node := self._saved(interpreter, key))}
        for key, value in call.kwargs.items():
            if key not in _OWN_PARAMETERS and not (key in ("model", "task") and "model" in nodes):
                nodes[key] = _node(interpreter, key, value)
        if mode is Mode.INFER and call.args:
            nodes["source"] = _node(interpreter, 0, call.args[0])
        has_path = mode is not Mode.INFER and call.args and isinstance(call.args[0], (str, os.PathLike))
        if not has_path and mode is not Mode.INFER and (call.args or call.kwargs.keys() & {"trainer", "validator"}):
            reason = f"{place.whole_line} passes a trainer or a validator, which may read other data"
            self._library.gaps.append(Gap(Topic.SCRIPT, reason, "check the data YAML itself", place))
        else:
            rest = Unknown(f"not all arguments at {place.whole_line} are known", step="write them out in the call")
            folder = self._state.get("model_folder")
            self._library.add_job(
                interpreter,
                mode,
                nodes,
                rest if call.is_open else None,
                model_folder=folder if isinstance(folder, str) else "",
                follows_training=self._state.get("follows_training") is not False,
                has_own_classes="has_own_classes" in self._state,
                loaded_weights=self._saved(interpreter, "load"),
                positional=_node(interpreter, 0, call.args[0]) if has_path else None,
            )
        if mode.trains:
            state = interpreter.heap.before_change(self._state)
            state["has_own_classes"] = True
            state["data"] = nodes.get("data")
        return interpreter.unknown("the result of a YOLO model")


def _node(interpreter: Interpreter, key: str | int, value: Value) -> Node:
    """Return an argument of the current call."""
    place = interpreter.argument_place(key)
    try:
        plain = os.fspath(value) if isinstance(require_known(value), os.PathLike) else as_config_value(value)
        node = tree(plain, place)
    except (Undecided, Unknown):
        node = unknown_node(interpreter.unknown_from(value, "a value that is computed at run time").reason, place)
    node.key_place = interpreter.keyword_place(key)
    return node
