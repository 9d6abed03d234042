"""The components of a LazyConfig, which are its `_target_` calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from detcheck.config.nodes import Node
from detcheck.core.errors import NotApplicable
from detcheck.core.launch import Mode, Phase
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.components.call import Call
from detcheck.frameworks.detectron2.config.lazy.tree import TARGET, calls_in
from detcheck.frameworks.detectron2.knowledge.package import table
from detcheck.frameworks.detectron2.settings.lazy import LazySettings
from detcheck.utils.patterns import regex

# What lazyconfig_train_net.py instantiates, and for which part of the run.
_INSTANTIATED = {
    "model": Phase.ANY,
    "dataloader.train": Phase.TRAIN,
    "optimizer": Phase.TRAIN,
    "lr_multiplier": Phase.TRAIN,
    "dataloader.test": Phase.EVAL,
    "dataloader.evaluator": Phase.EVAL,
}
_OPTIMIZER_MODULE = regex(r"(?<=^torch\.optim)\.[a-z]+\b")  # as in torch.optim.sgd.SGD


class LazyCall(Call):
    """One `L(...)(...)`. Its label is its dotted key."""

    is_from_yacs = False

    def __init__(self, key: str, node: Node, phases: Phase, siblings: Sequence[Node] = ()) -> None:
        """`siblings` are the items of the list that the call is in."""
        self.kind = _OPTIMIZER_MODULE.sub("", node.entries[TARGET].value)
        self.label = key
        self.place = node.place
        self.phases = phases
        self._siblings = siblings
        self.arguments = {str(name): value for name, value in node.entries.items() if name != TARGET}
        self.accepted: list[str] | None = table("arguments").get(self.kind)  # None if they are not all known

    def argument(self, key: str) -> Setting[Any]:
        if self.accepted is not None and key not in self.accepted:
            raise NotApplicable(f"{self.kind} does not take {key}")
        node = self.arguments.get(key)
        # It is normal in a LazyConfig to pass an object or another call, and constraints are about plain values.
        if node is None or any(inner.tag or inner.entries for _, inner in node.walk(key)):
            raise NotApplicable(f"{self.label}.{key} is not a plain value")
        return node.setting(f"{self.label_for(key)}.{key}")

    def label_for(self, key: str) -> str:
        """Return the label, with `*` as its index if one line of a loop gives this argument to the whole list."""
        own = self.arguments[key]
        others = [sibling.entries.get(key) for sibling in self._siblings]
        is_shared = all(other and (other.place, other.plain()) == (own.place, own.plain()) for other in others)
        return f"{self.label.rpartition('.')[0]}.*" if is_shared and len(others) > 1 else self.label

    def is_given(self, key: str) -> bool:
        return key in self.arguments and self.arguments[key].value is not None

    def require_unchanged_code(self) -> None:
        """Do nothing, because a call names the very class that gets its arguments."""


def lazy_calls(settings: LazySettings, mode: Mode) -> Iterator[LazyCall]:
    """Yield the calls that a run in this mode makes."""
    run_phases = mode.phases
    if settings.node("dataloader.evaluator") is None:
        run_phases = Phase.TRAIN if mode.trains else Phase.INFER
    for part_key, part_phases in _INSTANTIATED.items():
        part = settings.node(part_key)
        phases = part_phases & run_phases
        if part is None or not phases:
            continue
        for key, node in calls_in(part, part_key):
            if isinstance(node.get(TARGET), str):
                holder = settings.node(key.rpartition(".")[0]) if key[-1].isdigit() else None
                yield LazyCall(key, node, phases, holder.items if holder else ())
