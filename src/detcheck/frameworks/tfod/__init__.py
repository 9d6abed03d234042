"""The TensorFlow Object Detection API: pipeline configs, label maps and record files.

`config/` parses a file into blocks, `plan.py` says what the run does with them, `constraints/` lists what the
builders require of their values, and `rules/` has the checks that only this framework needs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from detcheck.config.config import Config
from detcheck.config.nodes import tree
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.common.recognition import Unrelated
from detcheck.frameworks.tfod import recognition
from detcheck.frameworks.tfod.outcomes import OUTCOMES
from detcheck.utils.records import replace

if TYPE_CHECKING:
    from detcheck.frameworks.tfod.config.schema import Schema
    from detcheck.frameworks.tfod.installation import ApiFinder


class ObjectDetection(Framework):
    """Every check asks this framework first, so its parser and its plans are imported only when they are needed."""

    name = OUTCOMES.framework
    outcomes = OUTCOMES
    suffixes = (".config", ".pbtxt")
    content_marker = recognition.CONTENT_MARKER

    def __init__(self) -> None:
        self._schemas: dict[Path | None, Schema] = {}

    @cached_property
    def _installations(self) -> ApiFinder:
        from detcheck.frameworks.tfod.installation import ApiFinder

        return ApiFinder()

    def is_data_file(self, path: str) -> bool:
        return recognition.is_record_file(path)

    def is_candidate(self, path: str) -> bool:
        if self.is_data_file(path):
            return recognition.has_object_features(path)
        return self.looks_like_config(path)

    def skipped_candidates(self, paths: Sequence[str]) -> Mapping[str, Unknown]:
        configs = [path for path in paths if not self.is_data_file(path)]
        reasons = {}
        if any(map(recognition.is_pipeline, configs)):
            for path in filter(self.is_data_file, paths):
                reasons[path] = "beside a pipeline config, record files are read only through it"
        for path in configs:
            if description := recognition.describe_unedited_download(path):
                reasons[path] = f"it is {description}"
        return {path: Unknown(reason, step="name the file to check it") for path, reason in reasons.items()}

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        from detcheck.frameworks.tfod.command import read_command

        return read_command(words, launch)

    def resolve(self, path: str, launch: Launch) -> Config:
        from detcheck.frameworks.tfod.config.resolver import TextConfig
        from detcheck.frameworks.tfod.config.schema import LABEL_MAP, PIPELINE, Schema

        if self.is_data_file(path):
            return Config(path, tree({}, Place(path)))
        if recognition.is_graph(path):
            raise Unrelated("it is a graph, not a pipeline config or a label map")
        package = self._installations.find(launch, path).folder
        if package not in self._schemas:
            self._schemas[package] = Schema(package)
        if recognition.is_label_map(path):
            return TextConfig(path, LABEL_MAP, self._schemas[package])
        return TextConfig(path, PIPELINE, self._schemas[package], launch.overrides)

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        from detcheck.frameworks.tfod.config.resolver import TextConfig
        from detcheck.frameworks.tfod.plan import NamedRecordPlan

        if not isinstance(config, TextConfig):
            environment = self._installations.find(launch, config.path).environment
            return [NamedRecordPlan(config.path, replace(launch, environment=environment))]
        if config.has_only_unknown_fields and not recognition.may_have_typos(config.path):
            raise Unrelated("it does not look like a pipeline config or a label map")
        return [self.dataset_plan(config, launch)]

    def dataset_plan(self, config: Config, launch: Launch) -> Plan:
        from detcheck.frameworks.tfod.config.resolver import TextConfig
        from detcheck.frameworks.tfod.plan import LabelMapPlan, PipelinePlan, RecordPlan

        if not isinstance(config, TextConfig):
            return RecordPlan(config.path, launch)
        launch = replace(launch, environment=self._installations.find(launch, config.path).environment)
        return LabelMapPlan(config, launch) if config.is_label_map else PipelinePlan(config, launch)
