"""PaddleDetection 2.x, and the static-graph releases before it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from detcheck.config.config import Config
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.paddle import outcomes
from detcheck.rules.checks import load_checks
from detcheck.utils.suffixes import PYTHON_SUFFIXES, YAML_SUFFIXES, has_suffix

if TYPE_CHECKING:
    from detcheck.frameworks.common.child import Child, ChildRequest
    from detcheck.frameworks.common.smoke import SmokeTest
    from detcheck.frameworks.paddle.reading import Reading


class Paddle(Framework):
    """Recognizes PaddleDetection's files. The rest is imported on first use, so that other frameworks do not wait."""

    name = "PaddleDetection"
    outcomes = outcomes.OUTCOMES
    suffixes = (*YAML_SUFFIXES, *PYTHON_SUFFIXES)
    content_marker = re.compile(rb"_BASE_|architecture:|(Train|Eval|Test)(Reader|Dataset)|LearningRate")
    base_key = "_BASE_"
    editor_schema = "paddle"

    @classmethod
    def load_checks(cls) -> None:
        super().load_checks()
        load_checks(f"{__name__}.static_graph.rules")

    @cached_property
    def _reading(self) -> Reading:
        from detcheck.frameworks.paddle.reading import Reading

        return Reading()

    def is_candidate(self, path: str) -> bool:
        """A script is checked only if it is named. A checkout has many, and they take their config as an option."""
        return not has_suffix(path, *PYTHON_SUFFIXES)

    def resolve(self, path: str, launch: Launch) -> Config:
        return self._reading.resolve(path, launch)

    def is_standalone(self, config: Config, launch: Launch) -> bool:
        return self._reading.is_standalone(config)

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        return self._reading.plans(config, launch)

    def dataset_plan(self, config: Config, launch: Launch) -> Plan:
        return self._reading.dataset_plan(config, launch)

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        from detcheck.frameworks.paddle.command import read_command

        return read_command(words, launch)

    def write_child(self, request: ChildRequest) -> Child:
        from detcheck.frameworks.paddle.child import write_child

        (plan,) = self.plans(self.resolve(request.base, request.launch), request.launch)
        return write_child(request, plan)

    def smoke_test(self, config: Config, launch: Launch) -> SmokeTest:
        from detcheck.frameworks.paddle.smoke import PaddleSmokeTest

        return PaddleSmokeTest(self._reading.dataset_plan(config, launch))
