"""A resolved config as one run reads it. The splits, readers and checkpoints of a plan are all made from this."""

from __future__ import annotations

import os
import re
import sys
from functools import cached_property
from typing import Any

from detcheck.config.config import Config
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.environment.sources import MAX_BYTES
from detcheck.frameworks.paddle.components import Builder, PaddleComponent
from detcheck.frameworks.paddle.config.edited import EditedConfig
from detcheck.frameworks.paddle.knowledge.registry import Registry
from detcheck.frameworks.paddle.observed import NOTHING, Observed
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.sniff import start_of

PREFIXES = {Role.TRAIN: "Train", Role.EVAL: "Eval", Role.TEST: "Test"}  # as in TrainDataset and TrainReader
TRACKING_METRICS = ("MOT", "MCMOT", "KITTI")
_OPTIONAL_IN_FORKS = ("snapshot_epoch", "save_dir", "worker_num", "map_type")
_IMPORT = regex(r"^[ \t]*(?:from ([\w.]+) import|import ([\w., ]+))", re.MULTILINE)
_REGISTER_NOTHING = {*sys.stdlib_module_names, "paddle", "ppdet", "numpy", "cv2", "PIL", "yaml", "tqdm", "pyclipper"}
_REGISTER_NOTHING -= {"importlib"}


class RunConfig:
    """A config, the way in which it is launched, and the classes that its PaddleDetection has."""

    def __init__(self, config: Config, launch: Launch, registry: Registry, observed: Observed = NOTHING) -> None:
        self.observed = observed
        self.resolved = config
        self.edited = config if isinstance(config, EditedConfig) else EditedConfig(config.path, config.root)
        self.path = config.path
        self.file = config.root.place.path  # the YAML file; `path` may be a script that loads it
        self.root = config.root
        self.registry = registry
        self.builder = Builder(config.root, registry, observed.operators)
        self.metric = str(config.root.get("metric"))
        self.launch = launch
        if self.metric in TRACKING_METRICS and launch.mode is Mode.TRAIN_AND_EVAL:
            # A tracker is evaluated by a separate script, never during training.
            self.launch = replace(launch, mode=Mode.TRAIN)

    @cached_property
    def roles(self) -> list[Role]:
        """The roles of the datasets and readers that the run opens."""
        mode = self.launch.mode
        opens = {Role.TRAIN: mode.trains, Role.EVAL: mode.evaluates, Role.TEST: mode is Mode.INFER}
        return [role for role in Role if opens[role]]

    @cached_property
    def required_keys(self) -> list[str]:
        """The top-level keys without which a 2.x run fails."""
        mode = self.launch.mode
        keys = ["architecture", "num_classes", *(f"{PREFIXES[role]}Dataset" for role in self.roles)]
        keys += ["epoch", "snapshot_epoch", "save_dir"] if mode.trains else ["weights"]
        if mode is not Mode.INFER:
            keys.append("worker_num")
        if mode is not Mode.TRAIN:
            keys.append("metric")
        if mode.evaluates and self.metric == "VOC":
            keys.append("map_type")
        return [key for key in keys if key not in _OPTIONAL_IN_FORKS or self.registry.needs_key(key)]

    @cached_property
    def read_keys(self) -> list[str]:
        """The required keys, and the optional ones that the run reads if they are set."""
        optional = ["pretrain_weights", "log_iter", "ema_decay"] if self.launch.mode.trains else []
        return [*self.required_keys, *optional]

    def top(self, key: str, value_type: Any = Any) -> Setting[Any]:
        """Return a top-level setting. Raises `Unknown` if it is not set, or not of this type."""
        if key not in self.root.entries:
            raise Unknown(f"{key} is not set", step=f"set {key}")
        return self.root.entries[key].setting(key).of_type(value_type)

    @cached_property
    def script(self) -> str:
        """The source of the script that the command starts, or nothing if it is not known."""
        if self.edited.code:
            return self.edited.code
        path = self.launch.entry_point
        return start_of(path, MAX_BYTES).decode(errors="replace") if path else ""

    def script_may_define(self, class_name: str) -> bool:
        """Return whether the script of the command defines this class, or imports a module that may do so."""
        if re.search(rf"\bclass {re.escape(class_name)}\b", self.script):
            return True
        imported = [name for found in _IMPORT.findall(self.script) for name in "".join(found).split(",")]
        return any(re.split(r"[. ]", name.strip())[0] not in _REGISTER_NOTHING for name in imported)

    def from_root(self, written: str) -> str:
        """Return a path of the config as a path from the root. A script may have changed its working directory."""
        folder = self.edited.folder
        return paths.join(folder, written) if folder and "://" not in written else written

    def has_file(self, written: str) -> bool:
        """Return whether a path of the config names a file on this machine."""
        return os.path.isfile(self.launch.locate(written))

    @property
    def names_model(self) -> bool:
        """Whether `architecture` is set to a name, so that `model` can be read."""
        return isinstance(self.root.get("architecture"), str)

    @cached_property
    def model(self) -> PaddleComponent:
        """The module that `architecture` names. Only 2.x configs have one."""
        architecture = self.top("architecture", str)
        return self.builder.module(architecture.value, architecture.place)

    @cached_property
    def modules(self) -> list[PaddleComponent]:
        """The model and all its modules."""
        return list(self.model.walk())
