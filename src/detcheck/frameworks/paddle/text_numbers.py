"""Finds numbers that YAML reads as text, such as `1e-3` and `"4"`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct

from detcheck.config.nodes import Node
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.patterns import regex

_NUMBER = regex(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_TOP_LEVEL_NUMBERS = ("num_classes", "epoch", "snapshot_epoch", "worker_num", "log_iter", "ema_decay")


class TextNumber(Struct, frozen=True):
    """A text that looks like a number, in a position where only a number can be meant."""

    name: str
    node: Node
    component: PaddleComponent | None  # None at the top level
    key: str  # the argument that it is, or that it is inside


def looks_like_number(value: object) -> bool:
    """Return whether a value is a text that spells a number."""
    return isinstance(value, str) and _NUMBER.fullmatch(value) is not None


def has_exponent(text: str) -> bool:
    return "e" in text.lower()


def find_text_numbers(cfg: RunConfig, components: Iterable[PaddleComponent]) -> Iterator[TextNumber]:
    """Yield the text numbers among the top-level keys that the run reads, and in the arguments of these components."""
    if not any(_has_text_number(document.root) for document in cfg.resolved.documents.values()):
        return
    for key in _TOP_LEVEL_NUMBERS:
        node = cfg.root.at(key)
        if node and key in cfg.read_keys and _is_text_number(node):
            yield TextNumber(key, node, None, key)
    for component in components:
        if component.spec:
            for key in dict.fromkeys([*component.spec.shared, *component.arguments]):
                yield from _in_argument(component, key, component.spec.defaults.get(key))


@lru_cache(maxsize=256)
def _has_text_number(file: Node) -> bool:
    """Few files have one. The answer is cached, because the configs of a folder share their bases."""
    return any(map(_is_text_number, file.subtree()))


def _in_argument(component: PaddleComponent, key: str, default: object) -> Iterator[TextNumber]:
    may_be_text = isinstance(default, str) or (default is None and component.namespace in ("dataset", "tag"))
    written = component.written(key)
    if may_be_text or written is None:
        return
    label, argument = written
    for name, node in argument.walk(label):
        if _is_text_number(node) and (has_exponent(node.value) or type(default) in (int, float)):
            yield TextNumber(name, node, component, key)


def _is_text_number(node: Node) -> bool:
    return looks_like_number(node.value) and not node.tag
