"""Detectron2: configs in YAML, in scripts and notebooks, as LazyConfig files, or in the caller's memory."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from detcheck.config.documents import first_bytes
from detcheck.config.nodes import ConfigError
from detcheck.config.resolved import Config
from detcheck.findings import Outcome
from detcheck.frameworks.base import Framework
from detcheck.frameworks.detectron2 import outcomes
from detcheck.plan import Launch, Plan
from detcheck.rules.engine import Rule

if TYPE_CHECKING:
    from detcheck.frameworks.detectron2.reading import Reading

_SECTIONS = rb"MODEL|SOLVER|DATASETS|INPUT|DATALOADER|TEST|OUTPUT_DIR|VERSION"
_ONLY_A_BASE = re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?_BASE_\s*:[\s\["'-]*([^\r\n"',\]]+?\.ya?ml)""")
_OTHER_KEY = re.compile(rb"(?m)^[A-Za-z]\w*[a-z]\w*\s*:")
PYTHON = (".py", ".ipynb")
_MAKES_A_CONFIG = re.compile(
    rb"get_cfg\(|Default(Trainer|Predictor)|LazyCall|LazyConfig\.load|get_config\("
    rb"|from \.[\w.]+ import .*\bdataloader\b"
)
_LONGEST_CHAIN = 8


class Detectron2(Framework):
    """It tells which files are its own. All else is imported on first use, so that other frameworks do not wait."""

    name = "Detectron2"
    suffixes = (".yaml", ".yml", *PYTHON)
    telltale = re.compile(rb"""(?m)(?:^|\A\xef\xbb\xbf|\A\{\s*)["']?(?:%b)["']?\s*:|_BASE_""" % _SECTIONS)

    @property
    def rules(self) -> Sequence[Rule]:
        from detcheck.frameworks.detectron2.rules import LAZY_RULES, RULES, SCRIPT_RULES

        return tuple(dict.fromkeys([*RULES, *SCRIPT_RULES, *LAZY_RULES]))

    @cached_property
    def _reading(self) -> Reading:
        from detcheck.frameworks.detectron2.reading import Reading

        return Reading()

    def claims(self, path: str) -> bool:
        """By most of its keys or, if it has nothing but a base, by that."""
        if path.endswith(PYTHON):
            return True
        for _ in range(_LONGEST_CHAIN):
            text = first_bytes(path).replace(b"\r", b"\n")
            may_have_sections = any(map(text.__contains__, _SECTIONS.split(b"|")))
            sections = len(self.telltale.findall(text.replace(b"_BASE_", b""))) if may_have_sections else 0
            if sections and sections > len(_OTHER_KEY.findall(text)):
                return True
            if _OTHER_KEY.search(text) or not (base := _ONLY_A_BASE.search(text)):
                break
            if b"facebookresearch/detectron2" in base[1]:
                return True
            path = os.path.join(os.path.dirname(path), os.fsdecode(base[1]))
        return False

    def is_worth_listing(self, path: str) -> bool:
        if path.endswith(".ipynb"):
            from detcheck.config.notebooks import code_cells

            with suppress(ConfigError):
                code = "\n".join(line for lines in code_cells(path).values() for line in lines)
                return bool(_MAKES_A_CONFIG.search(code.encode(errors="replace")))
            return False
        return not path.endswith(".py") or bool(_MAKES_A_CONFIG.search(first_bytes(path)))

    def resolve(self, path: str, launch: Launch) -> Config:
        return self._reading.resolve(path, launch)

    def adopt(self, cfg: Mapping[Any, Any], launch: Launch) -> Config | None:
        return self._reading.adopt(cfg, launch)

    def plans(self, config: Config, launch: Launch) -> Sequence[tuple[Plan, Sequence[Rule]]]:
        return self._reading.plans(config, launch)

    def datasets(self, config: Config, launch: Launch) -> Plan:
        return self._reading.datasets(config, launch)

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        return self._reading.read_command(words, launch)

    def crash(self, error: str) -> Outcome:
        return outcomes.crash(error)
