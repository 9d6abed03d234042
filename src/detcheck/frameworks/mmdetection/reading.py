"""Resolves the files of one check, and finds the copy of MMDetection that each would run with."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

from detcheck.config.config import Config
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.environment.finder import InstallationFinder
from detcheck.frameworks.mmdetection.config.resolver import MMConfig, Resolver
from detcheck.frameworks.mmdetection.data.splits import Context
from detcheck.frameworks.mmdetection.knowledge.classes import Classes
from detcheck.frameworks.mmdetection.plan import plan_for
from detcheck.frameworks.mmdetection.recognition import Kind, kind_of


class Reading:
    """It caches files and classes, so it is used for one check only."""

    def __init__(self) -> None:
        self._installations = InstallationFinder("mmdet", "models/__init__.py")
        self._resolver = Resolver(self._installations.find)
        self._classes = cache(Classes)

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
        launch = replace(launch, environment=environment, mode=config.mode or launch.mode)
        return plan_for(Context(config, launch, self._classes(folder, _own_modules(config, launch, folder))))


def _own_modules(config: MMConfig, launch: Launch, package: Path | None) -> tuple[str, ...]:
    """Return where the modules of `custom_imports` may be, as paths without a suffix."""
    listed = config.root.at("custom_imports", "imports")
    names = [node.value for node in (listed.items or [listed] if listed else []) if isinstance(node.value, str)]
    folders = [launch.root, *([str(package.parent)] if package else [])]
    modules = [name.split(".") for name in names if all(map(str.isidentifier, name.split(".")))]
    return tuple(os.path.join(folder, *parts) for parts in modules for folder in folders)
