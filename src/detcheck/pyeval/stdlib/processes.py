"""Calls that start another program. Nothing is ever run."""

from __future__ import annotations

import shlex
from pathlib import PurePath

from detcheck.pyeval import shell
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.values import AbstractValue, Call, PartlyKnownText, Value, unknown_rest

_FUNCTIONS = (
    "os.system",
    "os.popen",
    *(f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output", "Popen", "getoutput")),
)


def shell_text(command: Value) -> str:
    """Return a command, or one of its words, as text in which each unknown part is `shell.UNKNOWN_WORD`."""
    if isinstance(command, PartlyKnownText):
        return "".join(shell.UNKNOWN_WORD if part is None else part for part in command.parts)
    return str(command) if isinstance(command, (str, PurePath)) else shell.UNKNOWN_WORD


class _ProgramStarter(AbstractValue):
    """A function such as `os.system`. It tells the library, and records which files may be created."""

    def __init__(self, name: str) -> None:
        self.name = name

    def call(self, interpreter: Interpreter, call: Call) -> Value:
        command = call.args[0] if call.args else call.kwargs.get("args")
        line = shell_text(command)
        if isinstance(command, str):
            effects = shell.effects_of_line(command)
        elif isinstance(command, (list, tuple)) and unknown_rest(command) is None:
            words = list(map(shell_text, command))
            line = shlex.join(words)
            effects = shell.effects_of([words])
        else:
            effects = shell.Effects([shell.ANYWHERE])
        if (effects.targets or effects.removed) and (call.is_open or "cwd" in call.kwargs):
            effects = shell.Effects([shell.ANYWHERE], removed=[shell.ANYWHERE for _ in effects.removed])
        if call.is_open or call.kwargs.get("cwd") is not None:
            line = f"cd {shlex.quote(shell_text(call.kwargs.get('cwd')))}\n{line}"
        interpreter.library.on_shell_line(interpreter, line)
        interpreter.risky_operations += 1
        result = interpreter.unknown(f"{self.name}()")
        interpreter.system.note_command(result.name, effects)
        return result


TABLE: dict[str, Value] = {name: _ProgramStarter(name) for name in _FUNCTIONS}
