"""Reads the words of a `yolo` command."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.config.literals import literal_value
from detcheck.config.nodes import Node, tree
from detcheck.core.errors import Unknown
from detcheck.core.launch import Mode
from detcheck.core.place import Place
from detcheck.utils.patterns import regex

TASKS = ("detect", "segment", "pose", "obb", "classify", "semantic", "depth")
MODES = {
    "train": Mode.TRAIN_AND_EVAL,
    "val": Mode.EVAL,
    **dict.fromkeys(("predict", "track", "export", "benchmark"), Mode.INFER),
}
_CONSTANTS = {"none": None, "true": True, "false": False}
_END_OF_COMMAND = regex(r"[;|&]+$|[12&]?>|#")


def assignments_in(words: Sequence[str]) -> list[str]:
    """Return the arguments after `yolo`, each as KEY=VALUE. There may be spaces around = and inside brackets."""
    joined: list[str] = []
    for word in words:
        if _END_OF_COMMAND.match(word):
            break
        last = joined[-1] if joined else ""
        if (
            last.count("[") > last.count("]")
            or (last and word.startswith("="))
            or (last.endswith("=") and "=" not in word)
        ):
            joined[-1] += word
        else:
            joined.append(word)
    return [_as_assignment(word.removeprefix("--").removesuffix(",")) for word in joined]


def _as_assignment(word: str) -> str:
    if word in TASKS:
        return f"task={word}"
    if word in MODES:
        return f"mode={word}"
    return word if "=" in word else f"{word}=True"


def argument_nodes(assignments: Sequence[str], place: Place | None, config: str) -> dict[str, Node]:
    """Return the values of KEY=VALUE words. Without a `place`, they are on the command line."""
    nodes: dict[str, Node] = {}
    for assignment in assignments:
        key, _, text = map(str.strip, _as_assignment(assignment).partition("="))
        node = tree(_value_of(text), place or Place(config, route=assignment, is_on_command_line=True))
        node.overrode = nodes.get(key)
        nodes[key] = node
    return nodes


def _value_of(text: str) -> object:
    try:
        return _CONSTANTS[text.lower()] if text.lower() in _CONSTANTS else literal_value(text)
    except Unknown:
        return text
