"""The parts that the runner builds from a config: each dict with a `type`, and the data loaders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from detcheck.config.nodes import Node
from detcheck.core.component import Advice, Component
from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.setting import Setting
from detcheck.frameworks.mmdetection.knowledge.classes import PACKAGES, built_in

TRY_TRAINING = "test it with a short training run"

_SECTIONS = {"rpn": "rpn_head", "rpn_proposal": "rpn_head", "rcnn": "roi_head"}  # each with the head that reads it
# Dicts that a class reads by itself. The first kind means the same in every class.
_ARGUMENTS = (
    "data_prefix",
    "metainfo",
    "filter_cfg",
    "clip_grad",
    "paramwise_cfg",
    "norm_cfg",
    "act_cfg",
    "roi_layer",
    "nms",
)
_LAYERS = ("encoder", "decoder", "positional_encoding", "layer_cfg", "self_attn_cfg", "cross_attn_cfg", "ffn_cfg")

# The keys whose dicts are built, each with its registry. A key without one only groups others.
_REGISTRIES = {
    r"model|detector|backbone|neck|data_preprocessor|loss_\w+|\w+_head|\w+_roi_extractor": "MODELS",
    r"assigner|anchor_generator|bbox_coder|match_costs": "TASK_UTILS",
    r"datasets?": "DATASETS",
    r"pipeline|switch_pipeline|transforms": "TRANSFORMS",
    r"batch_sampler|sampler": "DATA_SAMPLERS",
    r"\w+_evaluator": "METRICS",
    r"optim_wrapper": "OPTIM_WRAPPERS",
    r"optimizer": "OPTIMIZERS",
    r"param_scheduler": "PARAM_SCHEDULERS",
    r"custom_hooks": "HOOKS",
    "|".join([r"\w+_dataloader|default_hooks|train_cfg|val_cfg|test_cfg", *_SECTIONS, *_ARGUMENTS, *_LAYERS]): "",
}
_WRAPS_OTHER_LIBRARY = ("Albu", "Detectron2Wrapper")


@cache
def _registry_of(key: str) -> str | None:
    return next((name for keys, name in _REGISTRIES.items() if re.fullmatch(keys, key)), None)


class Part(Component):
    """A dict of the config, under its dotted name."""

    def __init__(self, node: Node, key: str = "", parent: Part | None = None, index: str = "") -> None:
        self.node = node
        self.key = key  # under which its parent has it, alone or in a list
        self.parent = parent
        self.label = ".".join(filter(None, [parent.label if parent else "", key, index]))
        self.place = node.place
        self._children: dict[str, list[Part]] = {}

        scope = node.get("_scope_") or (parent.scope if parent else "mmdet")
        self.scope: str = scope if isinstance(scope, str) else ""
        self.type_node = node.entries.get("type")
        written = self.type_node.value if self.type_node and not self.type_node.tag else None
        *packages, self.kind = written.split(".") if isinstance(written, str) else [self._implied_kind()]
        self.package = packages[0] if packages else self.scope
        self.is_foreign = self.package not in PACKAGES or bool(self.type_node and not isinstance(written, str))
        self.spec = None if self.is_foreign else built_in(self.kind, PACKAGES[PACKAGES.index(self.package) :])

    def _implied_kind(self) -> str:
        if self.label.endswith("_dataloader"):
            return "DataLoader"
        if self.label == "optim_wrapper" and "optimizer" in self.node.entries:
            return "OptimWrapper"
        if self.label in ("val_cfg", "test_cfg"):
            return "ValLoop" if self.label == "val_cfg" else "TestLoop"
        if self.label == "train_cfg" and "by_epoch" in self.node.entries:
            return "EpochBasedTrainLoop" if self.node.get("by_epoch") else "IterBasedTrainLoop"
        return ""

    @cached_property
    def registry(self) -> str | None:
        """The registry in which its type is looked up. It is None for a dict that is not known to be built."""
        if self.parent and self.parent.label == "default_hooks":
            return "HOOKS"
        if self.label in ("train_cfg", "val_cfg", "test_cfg"):
            return "LOOPS"
        if self.key == "sampler" and self.label.startswith("model."):
            return "TASK_UTILS"
        return _registry_of(self.key)

    @cached_property
    def user(self) -> Part:
        """The part whose code reads this dict. A detector passes its `train_cfg` and `test_cfg` on to its heads."""
        if self.parent is None or self.registry != "" or self.kind == "DataLoader":
            return self
        owner = self.parent.user
        head_key = _SECTIONS.get(self.key, "bbox_head" if self.key in ("train_cfg", "test_cfg") else "")
        head = owner.node.entries.get(head_key)
        return owner.child(head_key) if head and head.entries and not head.tag else owner

    @property
    def role(self) -> str:
        """The name under which its constraints are listed, such as "FPN", "nms" or "RPNHead.test_cfg"."""
        if self.user is self or self.parent is None:
            return "" if self.is_foreign else self.kind
        if self.user.spec is None:
            return ""
        if self.key in _ARGUMENTS:
            return self.key
        if self.key in _SECTIONS:
            return f"{self.user.kind}.{'test_cfg' if self.key == 'rpn_proposal' else self.parent.key}"
        return f"{self.user.kind}.{self.key}"

    def is_a(self, *kinds: str) -> bool:
        """Return whether it is one of these classes, or is known to inherit from one."""
        return self.spec is not None and any(kind in kinds for kind in (self.kind, *self.spec.ancestors))

    def name_of(self, key: str) -> str:
        return f"{self.label}.{key}" if self.label else key

    def argument(self, key: str) -> Setting[Any]:
        node = self.node.entries.get(key)
        if node is None:
            if self.spec is None or key not in self.spec.defaults:
                raise NotApplicable(f"{self.name_of(key)} is not set", step="set it")
            return Setting(self.name_of(key), self.spec.defaults[key], self.place, is_default=True)
        for inner in node.subtree():
            _require_known(inner, self.name_of(key))
        return node.setting(self.name_of(key))

    def get(self, path: str, default: Any = None) -> Any:
        """Return the value of an argument, or `default` if there is none. Raises `Unknown` if it is not known."""
        try:
            return self.value(path)
        except NotApplicable:
            return default

    def is_set(self, key: str) -> bool:
        return key in self.node.entries and self.node.entries[key].value is not None

    def parts(self, key: str) -> list[Part]:
        """Return the dict under a key, or each dict in the lists under it. Raises `Unknown` if it is not known."""
        if key not in self._children:
            node = self.node.entries.get(key)
            self._children[key] = list(self._parts_in(node, key, "")) if node else []
        return self._children[key]

    def _parts_in(self, node: Node, key: str, index: str) -> Iterator[Part]:
        _require_known(node, self.name_of(key))
        if isinstance(node.value, dict):
            yield Part(node, key, self, index)
        for number, item in enumerate(node.items):
            yield from self._parts_in(item, key, f"{index}.{number}" if index else str(number))

    def child(self, key: str) -> Part:
        if not (self.parts(key) and self.node.entries[key].entries):
            raise NotApplicable(f"{self.name_of(key)} is not a dict", step="set it")
        return self.parts(key)[0]

    def built(self) -> Iterator[Part]:
        """Yield this part, and the parts in it that are known to be built."""
        yield self
        if (self.type_node and self.spec is None) or self.kind in _WRAPS_OTHER_LIBRARY:
            return  # another class may do anything with its arguments
        for key, node in self.node.entries.items():
            is_built = self.label == "default_hooks" or _registry_of(str(key)) is not None
            if (
                is_built
                and (self.accepts(key) or key == "paramwise_cfg")
                and not any(item.tag for item in _dicts_in(node))
            ):
                for part in self.parts(key):
                    yield from part.built()

    def accepts(self, key: str) -> bool:
        return self.spec is None or self.spec.takes_any or key in self.spec.parameters

    def advice_for_type(self, setting: Setting[Any], expected: type) -> Advice:
        if expected is int and isinstance(setting.value, str) and setting.value.isdecimal():
            return Advice("remove the quotes", int(setting.value))
        return Advice()


def _dicts_in(node: Node) -> Iterator[Node]:
    yield node
    for item in node.items:
        yield from _dicts_in(item)


def _require_known(node: Node, name: str) -> None:
    if node.tag:
        raise Unknown(f"{name} is not known: {node.value}", step="write its value out")
