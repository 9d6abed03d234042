"""The `detcheck` command."""

from __future__ import annotations

import io
import sys
from collections.abc import Sequence

from detcheck.cli.commands import COMMAND_NAMES, NOTHING_CHECKED, app
from detcheck.findings import UsageError
from detcheck.settings import find_settings


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console that is not UTF-8 must not stop the report
    words = list(sys.argv[1:] if arguments is None else arguments)
    cut = words.index("--") if "--" in words else len(words)
    own, command = _spread_overrides(words[:cut]), words[cut + 1 :]
    if words[0] not in (*COMMAND_NAMES, "--help", "-h", "--version") if words else _has_settings():
        own.insert(0, "check")
    try:
        if command and own[0] != "check":
            _give_up(f"only check reads a training command, not {own[0]}")
        app(own, prog_name="detcheck", obj=command)
    except OSError as error:  # such as a full disk under the report
        _give_up(str(error))


def _has_settings() -> bool:
    try:
        return find_settings().file is not None
    except UsageError:  # the check says what is wrong with them
        return True


def _give_up(reason: str) -> None:
    print(f"detcheck: {reason}", file=sys.stderr)
    sys.exit(NOTHING_CHECKED)


def _spread_overrides(words: Sequence[str]) -> list[str]:
    """`-o a=1 b=2`, as the frameworks take it, becomes `-o a=1 -o b=2`."""
    spread: list[str] = []
    for word in words:
        if spread[-2:-1] in (["-o"], ["--opt"]) and "=" in word and not word.startswith("-"):
            spread.append("-o")
        spread.append(word)
    return spread
