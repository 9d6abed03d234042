"""Detectron2: yacs configs, in YAML files or in the caller's memory."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from detcheck.config.documents import first_bytes
from detcheck.config.resolved import Config
from detcheck.findings import Outcome, Unknown
from detcheck.frameworks.base import Framework
from detcheck.frameworks.detectron2 import command, live, outcomes
from detcheck.frameworks.detectron2.package import Package
from detcheck.frameworks.detectron2.plan import YacsPlan
from detcheck.frameworks.detectron2.resolver import Resolver, YacsConfig
from detcheck.frameworks.detectron2.rules import RULES
from detcheck.frameworks.packages import find_package
from detcheck.plan import Launch, Plan
from detcheck.rules.engine import Rule

_SECTIONS = rb"MODEL|SOLVER|DATASETS|INPUT|DATALOADER|TEST|OUTPUT_DIR|VERSION"
_ONLY_A_BASE = re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?_BASE_\s*:[\s\["'-]*([^\r\n"',\]]+?\.ya?ml)""")
_OTHER_KEY = re.compile(rb"(?m)^[A-Za-z]\w*[a-z]\w*\s*:")
_LONGEST_CHAIN = 8
_MAIN_SECTIONS = ("MODEL", "SOLVER", "DATASETS", "INPUT", "DATALOADER")
_DETECTOR_PARTS = ("ROI_HEADS", "RPN", "RETINANET", "RESNETS", "FPN", "SEM_SEG_HEAD")


class Detectron2(Framework):
    name = "Detectron2"
    suffixes = (".yaml", ".yml")
    telltale = re.compile(rb"""(?m)(?:^|\A\xef\xbb\xbf|\A\{\s*)["']?(?:%b)["']?\s*:|_BASE_""" % _SECTIONS)
    rules = RULES

    def __init__(self) -> None:
        self._resolver = Resolver()
        self._packages: dict[tuple[str, str | None], Package] = {}

    def claims(self, path: str) -> bool:
        """By most of its keys or, if it has nothing but a base, by that."""
        for _ in range(_LONGEST_CHAIN):
            text = first_bytes(path).replace(b"\r", b"\n")
            other_keys = len(_OTHER_KEY.findall(text))
            if len(self.telltale.findall(text.replace(b"_BASE_", b""))) > other_keys:
                return True
            if other_keys or not (base := _ONLY_A_BASE.search(text)):
                break
            if b"facebookresearch/detectron2" in base[1]:
                return True
            path = os.path.join(os.path.dirname(path), os.fsdecode(base[1]))
        return False

    def _package(self, launch: Launch) -> Package:
        key = launch.root, launch.framework_path
        if key not in self._packages:
            self._packages[key] = Package(find_package("detectron2", "config/defaults.py", launch))
        return self._packages[key]

    def resolve(self, path: str, launch: Launch) -> Config:
        return self._resolver.resolve(path, launch, self._package(launch))

    def adopt(self, cfg: Mapping[Any, Any], launch: Launch) -> Config | None:
        return live.resolve(cfg, launch, self._package(launch)) if live.is_cfg(cfg) else None

    def plans(self, config: Config, launch: Launch) -> Sequence[tuple[Plan, Sequence[Rule]]]:
        plan = self.datasets(config, launch)
        settings, unknown = plan.settings, plan.resolved.unknown
        has_version = settings.states("VERSION")
        if config.root.get("VERSION") == 1 or (not has_version and unknown.keys() & {"MODEL.WEIGHT", "TEST.AUG_ON"}):
            raise Unknown("it is in the format of before Detectron2's release, or of maskrcnn-benchmark")
        is_detector = has_version or any(settings.states(f"MODEL.{part}") for part in _DETECTOR_PARTS)
        sections = [name for name in _MAIN_SECTIONS if name not in plan.resolved.mistyped]
        if not any(map(settings.states, sections)) or (unknown and not is_detector):
            raise Unknown("it does not look like a Detectron2 config")
        return [(plan, RULES)]

    def datasets(self, config: Config, launch: Launch) -> YacsPlan:
        assert isinstance(config, YacsConfig)
        package = self._package(launch)
        return YacsPlan(config, launch, package.knowledge, partial(self._resolver.zoo, package=package))

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        return command.read_command(words, launch)

    def crash(self, error: str) -> Outcome:
        return outcomes.crash(error)
