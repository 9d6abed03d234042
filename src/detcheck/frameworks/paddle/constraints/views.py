"""The parts of a config as the constraints see them. A value that another rule reports is hidden here."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from detcheck.config.nodes import Node
from detcheck.core.component import Component
from detcheck.core.errors import NotApplicable
from detcheck.core.place import Place
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.knowledge.extract import ClassSpec
from detcheck.frameworks.paddle.run_config import RunConfig


class Context(Struct, frozen=True):
    cfg: RunConfig
    text_numbers: Collection[Place]  # the values that `number-as-text` reports


class Section(Component):
    """A mapping that names no class, such as the top level of the config or the arguments of the optimizer."""

    def __init__(self, kind: str, label: str, place: Place, nodes: dict[Any, Node], context: Context) -> None:
        self.kind = kind
        self.label = label
        self.place = place
        self.phases = context.cfg.launch.mode.phases
        self.cfg = context.cfg
        self._nodes = nodes
        self._context = context

    def written(self, key: str) -> tuple[str, Node] | None:
        """Return the full name and the node of an argument, or None if the config does not set it."""
        if key not in self._nodes:
            return None
        return f"{self.label}.{key}" if self.label else key, self._nodes[key]

    def argument(self, key: str) -> Setting[Any]:
        written = self.written(key)
        if written is None:
            return self._default(key)
        name, node = written
        if node.tag and node.tag.startswith("python/"):
            raise NotApplicable(f"{name} is computed by Python code")
        text_numbers = self._context.text_numbers
        if text_numbers and any(inner.place in text_numbers for inner in node.subtree()):
            raise NotApplicable(f"{name} has a number that is read as text")
        return node.setting(name)

    def child(self, key: str) -> Section:
        written = self.written(key)
        if written is None:
            raise NotApplicable(f"{self.label}.{key} is not set")
        name, node = written
        return Section(key, name, node.place, node.entries, self._context)

    def _default(self, key: str) -> Setting[Any]:
        raise NotApplicable(f"{self.label}.{key} is not set")


class Instance(Section):
    """A known class that the run builds and uses."""

    def __init__(self, source: PaddleComponent, spec: ClassSpec, context: Context) -> None:
        super().__init__(source.kind, source.label, source.place, source.arguments, context)
        self.source = source
        self.spec = spec

    def written(self, key: str) -> tuple[str, Node] | None:
        if self.spec.takes_any or key in self.spec.parameters:
            return self.source.written(key)
        return None  # `unknown-argument` reports it

    def child(self, key: str) -> Section:
        if not self.has_child(key):
            return super().child(key)
        child = self.source.children[key]
        return Instance(child, child.spec or ClassSpec(), self._context)

    def has_child(self, key: str) -> bool:
        """Return whether this argument names a module."""
        return key in self.source.children

    def _default(self, key: str) -> Setting[Any]:
        if not self.source.takes(key):
            raise NotApplicable(f"{self.kind} takes no argument {key}")
        return self.source.argument(key)


def choice_of(module: PaddleComponent) -> Setting[str]:
    """Return the class of a module as a setting, so that a finding can name it as a reason."""
    return Setting(module.route or "the module", module.class_name, module.place)
