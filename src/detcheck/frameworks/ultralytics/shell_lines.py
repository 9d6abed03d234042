"""Finds the `yolo` commands in a shell line of a notebook, or in a command that a script starts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from detcheck.config.nodes import Node
from detcheck.config.unknown import UNKNOWN, unknown_node
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.launch import Mode
from detcheck.core.place import Place
from detcheck.frameworks.common.commands import split_command
from detcheck.frameworks.ultralytics.recognition import position_of_program
from detcheck.frameworks.ultralytics.words import MODES, argument_nodes, assignments_in
from detcheck.pyeval.shell import UNKNOWN_WORD
from detcheck.utils import paths
from detcheck.utils.patterns import regex

_QUOTED_OR_COMMENT = r"""(?<!\S)#.*|"[^"\n]*"|'[^'\n]*'"""
_ONE_COMMAND = regex(rf"(?:{_QUOTED_OR_COMMENT}|\\\n|[^;&|\n])+")
_PARENTHESIS = regex(rf"{_QUOTED_OR_COMMENT}|([()])")
_HERE_DOCUMENT = regex(r"""(?m)(?<!<)<<-? *["']?([A-Za-z_]\w*)["']?(.*)(?:\n(?![ \t]*\1$).*)*""")
_SUBSTITUTION = regex(r"\$\((?:[^()]|\([^()]*\))*\)|`[^`\n]*`")
_PREFIX = regex(r"\w+=.*|sudo|time|nohup|env|exec|uv|poetry|pipenv|run|then|else|do|\{")
_STARTS_NOTHING = regex(r"#.*|echo|printf|grep")
_DECIDES = regex(r"if|case|while|until|test|\[\[?|function|\w+\(\)\{?")  # whether later commands run
_HAS_ARGUMENTS = regex(r"\byolo (\w+ )*\w+=")
_EXPANDED = regex(r"[$`]|^~|%\w\w+%")  # by the shell. It includes what pyeval writes for an unknown part.
_OTHER_COMMAND = regex(r"-*(checks?|version|settings?|cfg|copy-cfg|log(in|out)|hub|solutions?|help|[hv])")


class ShellState(NamedTuple):
    """What the earlier part of a line means for a command."""

    folder: str  # the one that `cd` has entered, or ""
    is_conditional: bool
    before: str  # the commands that have run since the start of the previous yolo command


class YoloCommand(NamedTuple):
    mode: Mode
    nodes: dict[str, Node]
    rest: Unknown | None  # why it may have more arguments
    shell: ShellState


class _Folders:
    """Follows the working directory of a shell."""

    def __init__(self) -> None:
        self.current = ""
        self.has_moved = False
        self._previous = UNKNOWN_WORD
        self._pushed: list[str] = []
        self._outside_subshells: list[str] = []

    def change(self, words: Sequence[str], *, is_certain: bool) -> None:
        """Follow `cd`, `pushd` or `popd`."""
        operands = list(takewhile(lambda word: not re.match(r"\d?>|#", word), words[1:]))
        if words[0] == "popd":
            target = self._pushed.pop() if self._pushed else UNKNOWN_WORD
        elif operands == ["-"]:
            target = self._previous
        else:
            target = paths.join(self.current, operands[-1]) if operands else UNKNOWN_WORD
        self.has_moved = True
        if words[0] == "pushd":
            self._pushed.append(self.current)
        self._previous, self.current = self.current, target if is_certain else UNKNOWN_WORD

    def enter_subshell(self) -> None:
        self._outside_subshells.append(self.current)

    def leave_subshell(self) -> None:
        if self._outside_subshells:  # a pattern of `case` also ends with a parenthesis
            self.current = self._outside_subshells.pop()


def yolo_commands(line: str, place: Place) -> Iterator[YoloCommand | None]:
    """Yield each `yolo` command, and None for a command that may be one but cannot be read."""
    code = _SUBSTITUTION.sub(UNKNOWN_WORD, _HERE_DOCUMENT.sub(r"\2", line))
    if len(_HAS_ARGUMENTS.findall(code)) < len(_HAS_ARGUMENTS.findall(line)):
        yield None
    folders = _Folders()
    has_decided = False
    noted = 0
    earlier = "".join(inner.strip("$`") + "\n" for inner in _SUBSTITUTION.findall(line))  # these may write files too
    for found in _ONE_COMMAND.finditer(code):
        opened, text, closed = _without_subshells(found[0])
        for _ in range(opened):
            folders.enter_subshell()
        words = _words_of(text)
        is_conditional = has_decided or code.endswith("||", 0, found.start())
        if not words:
            if re.match(r"\s*yolo\s", text):
                yield None
        elif _DECIDES.fullmatch(words[0]):
            has_decided = True
            if _may_start_yolo(words):
                yield None
        elif words[0] in ("cd", "pushd", "popd"):
            folders.change(words, is_certain=not is_conditional)
        elif position_of_program(words[:1]) is None:
            if _may_start_yolo(words):
                yield None
        elif _is_a_run(words[1:]):
            before = earlier + code[noted : found.start()]
            yield _read_command(words[1:], place, ShellState(folders.current, is_conditional, before))
            noted = found.start()
            earlier = "cd -\n" if folders.has_moved else ""  # later paths are not relative to the script's folder
        for _ in range(closed):
            folders.leave_subshell()


def _without_subshells(command: str) -> tuple[int, str, int]:
    """Return how many subshells start before a command, the command, and how many end after it."""
    text = command.lstrip("( \t")
    opened = command.count("(", 0, len(command) - len(text))
    depth = 0
    ends = []
    for found in _PARENTHESIS.finditer(text):
        depth += {"(": 1, ")": -1}.get(found[1], 0)
        if depth < 0:
            depth = 0
            ends.append(found.start())
    is_case_pattern = bool(ends) and _HAS_ARGUMENTS.search(text, ends[0])
    return opened, text[: ends[0]] if ends and not is_case_pattern else text, len(ends)


def _words_of(command: str) -> list[str]:
    """Return the program and its arguments, or nothing if it starts no program or cannot be read."""
    try:
        words = list(dropwhile(_PREFIX.fullmatch, split_command(command)))
    except UsageError:
        return []
    return [] if words and _STARTS_NOTHING.fullmatch(words[0]) else words


def _is_a_run(arguments: Sequence[str]) -> bool:
    """A word such as `help` or `settings` ends the program, wherever it stands."""
    others = (assignment.removesuffix("=True") for assignment in assignments_in(arguments))
    return bool(arguments) and not any(map(_OTHER_COMMAND.fullmatch, others))


def _may_start_yolo(words: Sequence[str]) -> bool:
    """Another program, such as docker or conda, may start it in a place that is not known."""
    if words[0].startswith("$"):
        return "-m" not in words
    return bool(_HAS_ARGUMENTS.search(" ".join(words)))


def _read_command(words: Sequence[str], place: Place, shell: ShellState) -> YoloCommand | None:
    assignments = assignments_in(words)
    nodes = argument_nodes(assignments, place, place.path)
    rest = None
    for key, _, text in (map(str.strip, assignment.partition("=")) for assignment in assignments):
        if _EXPANDED.search(key):
            rest = Unknown(f"not all arguments at {place.whole_line} are known", step="write them out in the command")
            nodes.pop(key, None)
        elif _EXPANDED.search(text):
            nodes[key] = unknown_node(f"it is computed at run time, at {place.whole_line}", place)
    if _EXPANDED.search(shell.folder):
        return None
    if "mode" not in nodes:
        return None if rest or "cfg" in nodes else YoloCommand(MODES["train"], nodes, rest, shell)
    if nodes["mode"].tag == UNKNOWN:
        return None
    return YoloCommand(MODES.get(str(nodes["mode"].value), Mode.INFER), nodes, rest, shell)
