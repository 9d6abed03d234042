"""Resolves the files of one check, and finds the copy of MMDetection that each would run with."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

from detcheck.config.config import Config
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.plan.plan import Plan
from detcheck.environment.finder import InstallationFinder
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.config.resolver import MMConfig, Resolver
from detcheck.frameworks.mmdetection.data.splits import Context
from detcheck.frameworks.mmdetection.knowledge.classes import Classes
from detcheck.frameworks.mmdetection.knowledge.nearby import NearbyCode
from detcheck.frameworks.mmdetection.plan import plan_for
from detcheck.frameworks.mmdetection.recognition import Kind, kind_of
from detcheck.utils.records import replace

# These register their classes under a scope of their own, or are read as the framework itself.
_OPENMMLAB = ("mmdet", "mmcv", "mmengine", "mmpretrain", "mmcls", "mmseg", "mmyolo")


class Reading:
    """It caches files and classes, so it is used for one check only."""

    def __init__(self) -> None:
        self._installations = InstallationFinder("mmdet", "models/__init__.py", clone="mmdetection*")
        self._resolver = Resolver(self._installations.find)
        self._classes = cache(Classes)
        self._nearby = NearbyCode()

    def resolve(self, path: str, launch: Launch) -> MMConfig:
        if kind_of(path) is Kind.SCRIPT:
            from detcheck.frameworks.mmdetection.script import read_script

            return read_script(path, launch, self._resolver)
        return self._resolver.resolve(path, launch)

    def shipped(self, name: str, config: str, launch: Launch) -> str:
        """Return the file that a base such as `mmdet::x.py` stands for in a config."""
        path = self._resolver.in_package(name, config, launch)
        if not os.path.isfile(path):
            raise Unknown(f"there is no file {path}", step="correct the name")
        return path

    def plan(self, config: Config, launch: Launch) -> Plan:
        assert isinstance(config, MMConfig)
        folder, environment = self._installations.find(launch, [config.path, *config.inclusions])
        launch = replace(launch, environment=environment, mode=config.mode or _mode_of(config, launch))
        installed = self._installations.first_package(Path(entry, "mmdet") for entry in environment.import_path)
        other = None if installed == folder or launch.framework_path else installed
        classes = self._classes(folder, other, _own_code(config, launch, folder))
        return plan_for(Context(config, launch, classes, self._nearby))


def _mode_of(config: MMConfig, launch: Launch) -> Mode:
    """A config that has a whole test and no training is for `tools/test.py`, unless a command says otherwise."""
    is_set = Part(config.root).is_set
    only_tests = not is_set("train_dataloader") and all(map(is_set, ("test_dataloader", "test_cfg", "test_evaluator")))
    return Mode.EVAL if only_tests and launch.mode is Mode.TRAIN_AND_EVAL and not launch.command else launch.mode


def _own_code(config: MMConfig, launch: Launch, package: Path | None) -> tuple[Path | None, ...]:
    """Return the source of each module in `custom_imports`, apart from those of other libraries of OpenMMLab."""
    listed = config.root.at("custom_imports", "imports")
    modules = [str(node.value).split(".") for node in (listed.items or [listed] if listed else [])]
    folders = [launch.root, *([str(package.parent)] if package else []), *launch.environment.import_path]
    return tuple(_find_module(parts, folders) for parts in modules if parts[0] not in _OPENMMLAB)


def _find_module(parts: list[str], folders: list[str]) -> Path | None:
    """Return the outermost package that importing a module runs, or else the file of the module."""
    if not all(re.fullmatch(r"[\w-]+", part) for part in parts):
        return None
    for folder in folders:
        for depth in range(1, len(parts) + 1):
            if os.path.isfile(os.path.join(folder, *parts[:depth], "__init__.py")):
                return Path(folder, *parts[:depth])
        if os.path.isfile(file := os.path.join(folder, *parts) + ".py"):
            return Path(file)
    return None
