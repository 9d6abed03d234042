"""The effects of IPython's magics and shell lines."""

from __future__ import annotations

import os
import re
from functools import partial

from detcheck.config.literals import parse_expression
from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.pyeval import shell
from detcheck.pyeval.expressions import evaluate
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.magics import MAGIC
from detcheck.pyeval.native import Native
from detcheck.pyeval.objects import Partial
from detcheck.pyeval.operations import attempt
from detcheck.pyeval.scopes import Scope
from detcheck.pyeval.stdlib.processes import shell_text
from detcheck.pyeval.values import Call, Host, Undecided, UnknownValue, Value, compute, is_known
from detcheck.utils.patterns import regex

_SHELLS = ("system", "sx", "bash", "sh", "shell", "cmd")
_PROGRAMS = ("cp", "mv", "pip", "conda", "script", "run", "python", "python3")  # magics that are short for a shell line
_RUN_OTHER_CODE = ("run", "load", "store", "pylab")
_PLACEHOLDER = regex(r"\$?\{([^{}]+)\}|\$(\w+)")


def add_ipython_names(scope: Scope) -> None:
    """Define the functions through which a notebook, or a script that is exported from one, runs its magics."""
    magic = Native(partial(_run_magic, scope), "an IPython magic", has_side_effects=True)
    scope.names[MAGIC] = magic
    scope.names["get_ipython"] = Native(partial(_get_ipython, magic), "get_ipython")


class _IPython(UnknownValue):
    """What `get_ipython()` returns."""

    def __init__(self, place: Place, magic: Native) -> None:
        super().__init__("get_ipython()", place, is_harmless=False)
        self._magic = magic

    def get(self, interpreter: Host, name: str) -> Value:
        if name in ("system", "getoutput"):
            return Partial(self._magic, Call(["system"]))
        if name == "run_line_magic":
            return self._magic
        return super().get(interpreter, name)


def _get_ipython(magic: Native, interpreter: Interpreter) -> _IPython:
    interpreter.risky_operations += 1  # outside IPython, the name is not defined
    return _IPython(interpreter.place, magic)


def _run_magic(scope: Scope, interpreter: Interpreter, name: str, rest: Value) -> UnknownValue:
    system = interpreter.system
    if not isinstance(rest, str):
        if name in _SHELLS:
            interpreter.library.on_shell_line(interpreter, shell_text(rest))
        return interpreter.call_unknown("an IPython magic", Call([rest]), is_harmless=False)
    if name in ("cd", "pushd", "popd"):
        system.change_folder(_new_folder(interpreter, scope, name, rest))
    elif name in ("env", "set_env"):
        variable, _, value = rest.partition("=" if "=" in rest else " ")
        expanded = _expand(interpreter, scope, value.strip())
        if value:  # without one, the magic only shows the variable
            system.setenv(variable.strip(), expanded, condition=interpreter.path_condition)
    elif name in _SHELLS or name in _PROGRAMS:
        line = rest if name in _SHELLS else f"{name} {rest}"
        expanded = _expand(interpreter, scope, line, if_unknown=shell.UNKNOWN_WORD)
        interpreter.library.on_shell_line(interpreter, expanded)
        system.note_command("the shell line", shell.effects_of_line(expanded))
    elif name in ("writefile", "file"):
        path = rest.partition("\n")[0].strip().removeprefix("-a ").strip("\"' ")
        system.will_write(_expand(interpreter, scope, path))
    if name in _RUN_OTHER_CODE:
        cause = interpreter.unknown(f"%{name}")
        interpreter.may_define_names = True
        scope.invalidate(interpreter, cause)
        interpreter.library.on_unknown_code(cause)
    return interpreter.unknown("the output of a shell line")


def _new_folder(interpreter: Interpreter, scope: Scope, name: str, rest: str) -> Value:
    folder = _expand(interpreter, scope, re.sub(r"^-q\s+|\s+#.*", "", rest))
    if not isinstance(folder, str) or folder == "-" or name == "popd":
        return interpreter.unknown("%cd")
    return os.path.expanduser(folder.strip("\"'").replace("\\ ", " ") or "~")


def _expand(interpreter: Interpreter, scope: Scope, text: str, if_unknown: str | None = None) -> Value:
    """Fill in `$name` and `{expression}`. An unknown one becomes `if_unknown`, or else makes the result unknown."""
    magic_node = interpreter.node

    def replacement(placeholder: re.Match[str]) -> str:
        try:
            value = evaluate(interpreter, parse_expression(placeholder[1] or placeholder[2]), scope)
        except Unknown:
            value = interpreter.unknown(placeholder[0])
        interpreter.node = magic_node
        if is_known(value):
            return compute(str, value)
        if if_unknown is None:
            raise Undecided
        return if_unknown

    undefined_count = len(interpreter.undefined)
    expanded = attempt(interpreter, "a variable in an IPython magic", lambda: _PLACEHOLDER.sub(replacement, text))
    del interpreter.undefined[undefined_count:]  # IPython raises no NameError, and leaves the text as it is
    return expanded
