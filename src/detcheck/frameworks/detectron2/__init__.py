"""Detectron2: configs in YAML, in scripts and notebooks, as LazyConfig files, or in the caller's memory."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from detcheck.config.config import Config
from detcheck.config.nodes import ConfigError
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.common.recognition import is_paddle_script, searchable
from detcheck.frameworks.detectron2 import outcomes
from detcheck.frameworks.detectron2.entry_points import EntryPoints
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix

if TYPE_CHECKING:
    from detcheck.frameworks.common.child import Child, ChildRequest
    from detcheck.frameworks.common.smoke import SmokeTest
    from detcheck.frameworks.detectron2.reading import Reading

_SECTIONS = rb"MODEL|SOLVER|DATASETS|INPUT|DATALOADER|TEST|OUTPUT_DIR|VERSION"
_FIRST_BASE = regex(rb"""(?m)^_BASE_\s*:[\s\["'-]*([^\r\n"',\]]+?\.ya?ml)""")
_OTHER_KEY = regex(rb"(?m)^[A-Za-z]\w*[a-z]\w*\s*:")
MAX_BASES = 8  # that are opened to recognize a file


class Detectron2(Framework):
    """Recognizes Detectron2's files. The rest is imported on first use, so that other frameworks do not wait."""

    name = "Detectron2"
    outcomes = outcomes.OUTCOMES
    suffixes = (".yaml", ".yml", *PYTHON_SUFFIXES)
    content_marker = re.compile(rb"""(?m)(?:^|\A\{\s*)["']?(?:%b)["']?\s*:|_BASE_""" % _SECTIONS)
    base_key = "_BASE_"
    editor_schema = "detectron2"

    def __init__(self) -> None:
        self._entry_points = EntryPoints()

    @cached_property
    def _reading(self) -> Reading:
        from detcheck.frameworks.detectron2.reading import Reading

        return Reading()

    def recognizes(self, path: str) -> bool:
        """Decide by most of its top-level keys or, if it has nothing but a base, by that base."""
        if has_suffix(path, *PYTHON_SUFFIXES):
            return not is_paddle_script(path)
        for _ in range(MAX_BASES):
            text = searchable(path).replace(b"\r", b"\n")
            sections = self._count_sections(text)
            if sections and sections > len(_OTHER_KEY.findall(text)):
                return True
            base = None if _OTHER_KEY.search(text) else _FIRST_BASE.search(text)
            if base is None:
                return False
            if b"facebookresearch/detectron2" in base[1]:
                return True
            path = os.path.join(os.path.dirname(path), os.fsdecode(base[1]))
        return False

    def _count_sections(self, text: bytes) -> int:
        if not any(name in text for name in _SECTIONS.split(b"|")):  # much faster than the pattern
            return 0
        return len(self.content_marker.findall(text.replace(b"_BASE_", b"")))

    def is_candidate(self, path: str) -> bool:
        if has_suffix(path, ".ipynb"):
            from detcheck.config.notebooks import code_cells

            try:
                cells = code_cells(path)
            except ConfigError:
                return True  # nothing shows that it is not a training notebook
            code = "\n".join(line for lines in cells.values() for line in lines)
            return self._entry_points.may_train(path, code.encode(errors="replace"))
        if has_suffix(path, ".py"):
            return self._entry_points.may_train(path, searchable(path))
        return True

    def looks_like_config(self, path: str) -> bool:
        if has_suffix(path, *PYTHON_SUFFIXES):
            return self._entry_points.may_train(path, searchable(path))
        return super().looks_like_config(path)

    def is_standalone(self, config: Config, launch: Launch) -> bool:
        return self._reading.is_standalone(config)

    def resolve(self, path: str, launch: Launch) -> Config:
        return self._reading.resolve(path, launch)

    def from_object(self, cfg: Mapping[Any, Any], launch: Launch) -> Config | None:
        return self._reading.from_object(cfg, launch)

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        return self._reading.plans(config, launch)

    def dataset_plan(self, config: Config, launch: Launch) -> Plan:
        return self._reading.dataset_plan(config, launch)

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        return self._reading.read_command(words, launch)

    @property
    def zoo_names(self) -> Collection[str]:
        from detcheck.frameworks.detectron2.knowledge.package import Package

        return Package(None).zoo_names

    def write_child(self, request: ChildRequest) -> Child:
        from detcheck.frameworks.detectron2.child.base import write_child

        base, launch = request.base, request.launch
        config = self._reading.zoo_config(base, launch) if request.is_zoo_name else self.resolve(base, launch)
        return write_child(request, config, self.plans(config, launch))

    def plan_to_run(self, path: str, launch: Launch) -> tuple[Config, Plan] | None:
        return self._reading.plan_to_run(path, launch)

    def smoke_test(self, config: Config, launch: Launch) -> SmokeTest:
        return self._reading.smoke_test(config, launch)
