"""Finds the `yolo` commands in a shell line of a notebook, or in a command that a script starts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detcheck.config.nodes import Node
from detcheck.config.unknown import UNKNOWN, unknown_node
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.launch import Mode
from detcheck.core.place import Place
from detcheck.frameworks.common.commands import split_command
from detcheck.frameworks.ultralytics.recognition import position_of_program
from detcheck.frameworks.ultralytics.words import MODES, argument_nodes, assignments_in
from detcheck.utils import paths
from detcheck.utils.patterns import regex

_ONE_COMMAND = regex(r"""(?:(?<!\S)#.*|"[^"\n]*"|'[^'\n]*'|\\\n|[^;&|\n])+""")
_PREFIX = regex(r"\w+=.*|sudo|time|nohup|env|exec|uv|poetry|pipenv|run")
_STARTS_NOTHING = regex(r"#.*|echo|printf|grep")
_EXPANDED = regex(r"[$`]|^~")  # by the shell. It includes what pyeval writes for an unknown part.
_OTHER_COMMAND = regex(r"-*(checks?|version|settings?|cfg|copy-cfg|log(in|out)|hub|solutions?|help|[hv])")


class YoloCommand(NamedTuple):
    mode: Mode
    nodes: dict[str, Node]
    rest: Unknown | None  # why it may have more arguments
    folder: str  # the one that `cd` has entered earlier in the line, or ""
    before: str  # the line up to this command


def yolo_commands(line: str, place: Place) -> Iterator[YoloCommand | None]:
    """Yield each `yolo` command, and None for a command that may be one but cannot be read."""
    folder = ""
    for found in _ONE_COMMAND.finditer(line):
        try:
            words = split_command(found[0])
        except UsageError:
            if re.match(r"\s*yolo\s", found[0]):
                yield None
            continue
        while words and _PREFIX.fullmatch(words[0]):
            del words[0]
        if not words or _STARTS_NOTHING.fullmatch(words[0]):
            continue
        if words[0] in ("cd", "pushd"):
            folder = paths.join(folder, words[-1] if words[1:] else "~")
        elif position_of_program(words[:1]) is None:
            if _may_start_yolo(words):
                yield None
        elif words[1:] and not _OTHER_COMMAND.fullmatch(words[1]):
            yield _read_command(words[1:], place, folder, line[: found.start()])


def _may_start_yolo(words: Sequence[str]) -> bool:
    """Another program, such as docker or conda, may start it in a place that is not known."""
    if words[0].startswith("$"):
        return "-m" not in words
    return bool(re.search(r"\byolo (\w+ )*\w+=", " ".join(words)))


def _read_command(words: Sequence[str], place: Place, folder: str, before: str) -> YoloCommand | None:
    assignments = assignments_in(words)
    nodes = argument_nodes(assignments, place, place.path)
    rest = None
    for key, _, text in (map(str.strip, assignment.partition("=")) for assignment in assignments):
        if _EXPANDED.search(key):
            rest = Unknown(f"not all arguments at {place.whole_line} are known", step="write them out in the command")
            nodes.pop(key, None)
        elif _EXPANDED.search(text):
            nodes[key] = unknown_node(f"it is computed at run time, at {place.whole_line}", place)
    if _EXPANDED.search(folder):
        return None
    if "mode" not in nodes:
        return None if rest or "cfg" in nodes else YoloCommand(MODES["train"], nodes, rest, folder, before)
    if nodes["mode"].tag == UNKNOWN:
        return None
    return YoloCommand(MODES.get(str(nodes["mode"].value), Mode.INFER), nodes, rest, folder, before)
