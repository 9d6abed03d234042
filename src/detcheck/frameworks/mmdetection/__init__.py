"""MMDetection: config files in Python, scripts that edit a `Config`, and a `Config` in the caller's memory.

`config/` resolves a file as mmengine does, `components.py` finds what the runner builds from it, and `plan.py` says
what the run does with that.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detcheck.config.config import Config
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.mmdetection import recognition
from detcheck.frameworks.mmdetection.outcomes import OUTCOMES
from detcheck.utils.records import replace
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix

if TYPE_CHECKING:
    from detcheck.frameworks.common.child import Child, ChildRequest
    from detcheck.frameworks.common.smoke import SmokeTest
    from detcheck.frameworks.mmdetection.reading import Reading


class MMDetection(Framework):
    """Recognizes MMDetection's files. The rest is imported on first use, so that other frameworks do not wait."""

    name = OUTCOMES.framework
    outcomes = OUTCOMES
    suffixes = PYTHON_SUFFIXES
    content_marker = recognition.CONFIG
    base_key = "_base_"

    @cached_property
    def _reading(self) -> Reading:
        from detcheck.frameworks.mmdetection.reading import Reading

        return Reading()

    def recognizes(self, path: str) -> bool:
        return recognition.kind_of(path) is not None

    def looks_like_config(self, path: str) -> bool:
        return True

    def resolve(self, path: str, launch: Launch) -> Config:
        return self._reading.resolve(path, launch)

    def from_object(self, cfg: Mapping[Any, Any], launch: Launch) -> Config | None:
        model = cfg["model"] if "model" in cfg else None  # noqa: SIM401  # the get() of a DictConfig may raise
        if not (isinstance(model, dict) and "type" in model):
            return None
        from detcheck.frameworks.mmdetection.script import read_object

        return read_object(cfg, launch)

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        files = {index: launch.locate(word) for index, word in enumerate(words) if has_suffix(word, ".py")}
        kinds = {index: recognition.kind_of(path) for index, path in files.items() if os.path.isfile(path)}
        for index, kind in kinds.items():
            if kind is recognition.Kind.CONFIG:
                from detcheck.frameworks.mmdetection.command import read_command

                return files[index], read_command(words, index, launch)
        for index, kind in kinds.items():
            if kind is recognition.Kind.SCRIPT:
                return files[index], replace(launch, arguments=words[index + 1 :])
        return None

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        return [self._reading.plan(config, launch)]

    def smoke_test(self, config: Config, launch: Launch) -> SmokeTest:
        from detcheck.frameworks.mmdetection.smoke import MMDetectionSmokeTest

        return MMDetectionSmokeTest(self._reading.plan(config, launch))

    def is_standalone(self, config: Config, launch: Launch) -> bool:
        return "_base_" not in Path(config.path).parts[-3:]

    def has_zoo_name(self, name: str) -> bool:
        return name.startswith("mmdet::")

    def write_child(self, request: ChildRequest) -> Child:
        from detcheck.frameworks.mmdetection.child import write_child

        base = (
            self._reading.shipped(request.base, request.output, request.launch) if request.is_zoo_name else request.base
        )
        return write_child(request, self._reading.plan(self.resolve(base, request.launch), request.launch))
