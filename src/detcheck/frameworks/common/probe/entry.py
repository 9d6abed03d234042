"""Runs the user's script, module or notebook as Python would."""

from __future__ import annotations

import linecache
import os
import runpy
import sys
from types import ModuleType

from .excuses import CannotTry
from .frames import cell_name
from .messages import Entry


def run_entry(entry: Entry) -> None:
    """Run the code until it ends. The framework's probe must have prepared to take over before that."""
    sys.argv = [entry.script or entry.module, *entry.arguments]
    is_script = entry.script and entry.cells is None
    sys.path.insert(0, os.path.dirname(os.path.realpath(entry.script)) if is_script else os.getcwd())
    try:
        if entry.cells is not None:
            _run_cells(entry.script, entry.cells)
        elif entry.module:
            runpy.run_module(entry.module, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(entry.script, run_name="__main__")
    except SystemExit as stop:
        if stop.code == 2 and not entry.arguments:  # the status with which argparse ends
            raise CannotTry("the script needs arguments", "give the whole training command after --") from None
        if stop.code:
            raise


def _run_cells(notebook: str, cells: dict[str, str]) -> None:
    sys.path[0] = ""  # a kernel imports from the current folder, which `%cd` changes
    main = ModuleType("__main__")
    vars(main).update(display=print)
    sys.modules["__main__"] = main
    for number, code in cells.items():
        name = cell_name(notebook, number)
        linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
        try:
            compiled = compile(code, name, "exec", dont_inherit=True)
        except SyntaxError:
            raise CannotTry(f"cell {number} is not plain Python", "move its code to a script") from None
        exec(compiled, vars(main))
