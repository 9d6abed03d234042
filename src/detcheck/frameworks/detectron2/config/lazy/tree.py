"""A LazyConfig as a tree of nodes, in which each call is a mapping with a `_target_`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from detcheck.config.config import Config
from detcheck.config.nodes import MAX_DEPTH, Node, too_large
from detcheck.config.unknown import unknown_node
from detcheck.core.place import Place
from detcheck.frameworks.detectron2.config.lazy.interpolation import Interpolator, has_reference, with_overrides

TARGET = "_target_"


@dataclass
class LazyTree(Config):
    """A LazyConfig, with its overrides applied and its references resolved."""

    references: frozenset[Place] = frozenset()  # the places of the values that are written as `${...}`

    @classmethod
    def of(cls, files: Config, root: Node, overrides: Sequence[str]) -> LazyTree:
        root = with_overrides(root, overrides, files.path)
        references = frozenset(node.place for node in root.subtree() if has_reference(node.value))
        return cls(files.path, Interpolator(root).resolved(), files.documents, files.inclusions, references=references)


def target_name(dotted: str) -> str:
    """Return the name that a `_target_` has in the tree.

    Detectron2's own classes and functions lose their module, because each can be imported in several ways.
    """
    if not dotted.startswith("detectron2.") or dotted.startswith("detectron2.projects."):
        return dotted
    parts = dotted.split(".")
    for index, part in enumerate(parts):
        if part[:1].isupper():
            return ".".join(parts[index:])
    return parts[-1]


def calls_in(node: Node, key: str) -> Iterator[tuple[str, Node]]:
    """Yield each call at or below a node, with its dotted key. `key` is that of the node."""
    if TARGET in node.entries:
        yield key, node
    for name, inner in [*node.entries.items(), *enumerate(node.items)]:
        yield from calls_in(inner, f"{key}.{name}")


def own_targets(node: Node) -> list[Node]:
    """Return the targets at or below a node that are not Detectron2's classes. `target_name` keeps their module."""
    targets = [call.entries[TARGET] for _, call in calls_in(node, "")]
    return [target for target in targets if target.tag or not str(target.value)[:1].isupper()]


def is_lazy_config(cfg: Mapping[Any, Any]) -> bool:
    return type(cfg).__name__ == "DictConfig" and "model" in cfg and "dataloader" in cfg


def _without_empty_subclasses(target: object) -> object:
    """Return the parent of a user's class that adds no method and no value."""
    while isinstance(target, type) and len(target.__bases__) == 1 and not target.__module__.startswith("detectron2."):
        if any(callable(value) or not name.startswith("_") for name, value in vars(target).items()):
            break
        target = target.__bases__[0]
    return target


def from_live(cfg: Any, name: str) -> Node:
    """Convert a LazyConfig in the caller's memory to nodes."""
    from omegaconf import OmegaConf

    def convert(value: Any, route: tuple[object, ...]) -> Node:
        if len(route) > MAX_DEPTH:
            raise too_large(Place(name))
        place = Place(name, route=".".join(map(str, route)))
        if hasattr(value, "_asdict"):  # ShapeSpec is a named tuple in Detectron2 0.6
            value = value._asdict()
        if isinstance(value, dict):
            value = {key: convert(item, (*route, key)) for key, item in value.items()}
        elif isinstance(value, (list, tuple)):
            value = [convert(item, (*route, index)) for index, item in enumerate(value)]
        elif route[-1] == TARGET:
            value = _without_empty_subclasses(value)
            dotted = f"{getattr(value, '__module__', '')}.{getattr(value, '__qualname__', '')}"
            value = target_name(value if isinstance(value, str) else dotted)
        elif not isinstance(value, (str, int, float, type(None))):
            return unknown_node(f"it is a {type(value).__name__}", place)
        return Node(value, place, place)

    return convert(OmegaConf.to_container(cfg, resolve=False), ())
