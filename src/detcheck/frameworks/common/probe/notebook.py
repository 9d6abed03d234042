"""Runs the cells of a notebook without IPython. Shell lines are skipped."""

from __future__ import annotations

import builtins
import linecache
import os
import re
import sys
from types import ModuleType
from typing import Any, NoReturn

from .excuses import CannotTry, skipped_commands
from .frames import cell_name

_ONLY_SHOWS = re.compile(r"(?:ls|pwd|cat|head|tail|echo|tree|nvidia-smi|nvcc|gcc)\b[^>;&]*|")
_MAGICS_WITHOUT_EFFECT = ("matplotlib", "load_ext", "reload_ext", "autoreload", "tensorboard", "config", "ls", "pwd")
_PLACEHOLDER = re.compile(r"\$?\{([^{}]+)\}|\$(\w+)")

cells_to_run: list[str] = []  # the code of those that have not started yet


def run_cells(notebook: str, cells: dict[str, str]) -> None:
    """Run code in which each magic has been rewritten as `__magic__(name, rest)`."""
    sys.path.insert(0, "")  # a kernel imports from the current folder, which `%cd` changes
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main).update(__magic__=_magic)
    vars(builtins).update(display=print, get_ipython=_Shell)
    cells_to_run.extend(cells.values())
    for number, code in cells.items():
        del cells_to_run[0]
        name = cell_name(notebook, number)
        linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
        try:
            compiled = compile(code, name, "exec", dont_inherit=True)
        except SyntaxError:
            raise CannotTry(f"cell {number} is not plain Python", "move its code to a script") from None
        exec(compiled, vars(main))


class _Output:
    """Stands for the output of a shell line."""

    def __getattr__(self, name: object) -> NoReturn:
        raise CannotTry("the notebook uses the output of a shell line, which is skipped", "do that step in Python")

    __getitem__ = __getattr__


class _Shell:
    """What `get_ipython()` returns. Libraries that ask whether they are in a notebook get no kernel."""

    def __init__(self) -> None:
        self.config: dict[str, Any] = {}

    def system(self, line: str) -> _Output:
        return _magic("system", line)

    def run_line_magic(self, name: str, rest: str) -> _Output:
        return _magic(name, rest)


def _magic(name: str, rest: str) -> _Output:
    if name in ("cd", "pushd"):
        os.chdir(os.path.expanduser(_expanded(re.sub(r"^-q\s+|\s+#.*", "", rest)).replace("\\ ", " ") or "~"))
    elif name in ("env", "set_env"):
        variable, _, value = rest.partition("=" if "=" in rest else " ")
        if value:
            os.environ[variable.strip()] = _expanded(value)
    elif name in ("writefile", "file"):
        _write_file(*rest.partition("\n")[::2])
    elif name in ("run", "load", "store", "pylab"):
        raise CannotTry(f"%{name} needs IPython", "import that code instead")
    elif name not in _MAGICS_WITHOUT_EFFECT and not (name == "system" and _ONLY_SHOWS.fullmatch(rest)):
        skipped_commands.append(rest.strip() if name == "system" else f"{name} {rest.strip()}")
    return _Output()


def _write_file(arguments: str, text: str) -> None:
    appends = arguments.split()[:1] == ["-a"]
    path = _expanded(arguments.strip()[2:] if appends else arguments)
    with open(path, "a" if appends else "w", encoding="utf-8") as file:
        file.write(text + "\n")
        sys.path.insert(0, os.path.dirname(os.path.abspath(file.name)))  # an import does not see the overlay


def _expanded(text: str) -> str:
    """Fill in `$name` and `{expression}`, and remove the quotes around the text."""

    def value(placeholder: Any) -> str:
        try:
            return str(eval(placeholder[1] or placeholder[2], vars(sys.modules["__main__"])))
        except Exception:
            return str(placeholder[0])

    return _PLACEHOLDER.sub(value, text).strip().strip("\"'")
