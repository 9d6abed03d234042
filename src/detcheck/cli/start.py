"""Sets up the process and passes the arguments to the right command."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from detcheck.cli.process import NOTHING_CHECKED, prepare_streams, quiet_interrupts
from detcheck.utils.memory import tune_memory


def run_as_process() -> None:
    """Run the command in a process that does nothing else, so that global state may be changed."""
    with _exit_on_crash(), quiet_interrupts():
        prepare_streams()
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its threads would be idle, and would prevent forking the workers
        os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # in a virtual machine, a fresh huge page can take 2 ms
        tune_memory()
        try:
            run(sys.argv[1:])
        finally:
            gc.freeze()  # otherwise Python searches all modules for garbage when it exits


@contextmanager
def _exit_on_crash() -> Iterator[None]:
    """Python exits with 1 on an uncaught exception, which here would mean that the config has errors."""
    try:
        yield
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        _exit_with_message("the error above stopped the command; it says nothing about your config")


def run(words: list[str]) -> None:
    """Run the command with these arguments. It always ends with `SystemExit`."""
    from detcheck.cli.commands import COMMAND_NAMES, app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console that is not UTF-8 must not stop the report
    separator = words.index("--") if "--" in words else len(words)
    own = _repeat_override_flag(words[:separator])
    command = words[separator + 1 :]
    if _means_check(words, COMMAND_NAMES):
        own.insert(0, "check")
    try:
        if command and own[0] not in ("check", "snapshot"):
            _exit_with_message(f"only check and snapshot read a training command, not {own[0]}")
        try:
            app(own, prog_name="detcheck", obj=command)
        finally:
            sys.stdout.flush()  # if this fails only at exit, it is too late to set the status
    except OSError as error:  # for example, the disk that the report is written to is full
        _exit_with_message(str(error))


def _means_check(words: Sequence[str], command_names: Sequence[str]) -> bool:
    """Return whether the arguments are those of `check`, with the word "check" left out."""
    if not words:
        return _has_settings()
    return words[0] not in (*command_names, "--help", "-h", "--version")


def _has_settings() -> bool:
    from detcheck.app.settings import find_settings
    from detcheck.core.errors import UsageError

    try:
        return find_settings().file is not None
    except UsageError:  # the check reports what is wrong with them
        return True


def _exit_with_message(reason: str) -> None:
    print(f"detcheck: {reason}", file=sys.stderr)
    sys.exit(NOTHING_CHECKED)


def _repeat_override_flag(words: Sequence[str]) -> list[str]:
    """Turn `-o a=1 b=2`, which is the frameworks' syntax, into `-o a=1 -o b=2`."""
    result: list[str] = []
    for word in words:
        follows_override = len(result) >= 2 and result[-2] in ("-o", "--opt")
        if follows_override and "=" in word and not word.startswith("-"):
            result.append("-o")
        result.append(word)
    return result
