"""Ultralytics YOLO: a data YAML, a `yolo` command, or a script or notebook that uses its models.

`reading.py` turns each of these into jobs, which are calls of train, val or predict. `plan.py` says what a job does
with its data YAML and its model, and `rules/` has the checks that only this framework needs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from detcheck.config.config import Config
from detcheck.core.errors import NotARun, Unknown
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.ultralytics import recognition
from detcheck.frameworks.ultralytics.outcomes import OUTCOMES
from detcheck.utils.records import replace
from detcheck.utils.suffixes import PYTHON_SUFFIXES, YAML_SUFFIXES, has_suffix

if TYPE_CHECKING:
    from detcheck.frameworks.ultralytics.reading import Reading


class Ultralytics(Framework):
    """Recognizes the files of Ultralytics. The rest is imported on first use, so that other frameworks do not wait."""

    name = OUTCOMES.framework
    outcomes = OUTCOMES
    suffixes = (*YAML_SUFFIXES, *PYTHON_SUFFIXES)
    content_marker = recognition.CONTENT_MARKER

    @cached_property
    def _reading(self) -> Reading:
        from detcheck.frameworks.ultralytics.reading import Reading

        return Reading()

    def can_read(self, path: str) -> bool:
        """A checkpoint stands for a command that names no data YAML."""
        return super().can_read(path) or has_suffix(path, ".pt")

    def recognizes(self, path: str) -> bool:
        if has_suffix(path, *PYTHON_SUFFIXES):
            return recognition.is_in_package(path) or recognition.is_yolo_script(path)
        return has_suffix(path, ".pt") or recognition.is_yolo_yaml(path)

    def is_candidate(self, path: str) -> bool:
        if has_suffix(path, *PYTHON_SUFFIXES) and recognition.is_source_of_package(path):
            return False
        return not has_suffix(path, ".pt") and self.looks_like_config(path)

    def skipped_candidates(self, paths: Sequence[str]) -> Mapping[str, Unknown]:
        reasons = {path: recognition.why_not_searched(path) for path in paths if has_suffix(path, *YAML_SUFFIXES)}
        return {path: NotARun(reason, step="name the file to check it") for path, reason in reasons.items() if reason}

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        if launch.entry_point and self.recognizes(launch.entry_point):
            from detcheck.frameworks.ultralytics.command import read_script_command

            return read_script_command(launch.entry_point, words, launch)
        position = recognition.position_of_program(words)
        if launch.entry_point or position is None:
            return None
        from detcheck.frameworks.ultralytics.command import read_yolo_command

        launch = replace(launch, interpreter=launch.interpreter or words[position])
        return read_yolo_command(words[position + 1 :], self._reading.with_environment(launch))

    def resolve(self, path: str, launch: Launch) -> Config:
        return self._reading.resolve(path, launch)

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        return self._reading.plans(config)
