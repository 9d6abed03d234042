"""Runs the user's script, module or notebook as Python would."""

from __future__ import annotations

import os
import runpy
import sys

from .excuses import CannotTry
from .messages import Entry
from .notebook import run_cells


def run_entry(entry: Entry) -> None:
    """Run the code until it ends. The framework's probe must have prepared to take over before that."""
    sys.argv = [entry.script or entry.module, *entry.arguments]
    if entry.cells is None:
        sys.path.insert(0, os.path.dirname(os.path.realpath(entry.script)) if entry.script else os.getcwd())
    try:
        if entry.cells is not None:
            run_cells(entry.script, entry.cells)
        elif entry.module:
            runpy.run_module(entry.module, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(entry.script, run_name="__main__")
    except SystemExit as stop:
        if stop.code == 2 and not entry.arguments:  # the status with which argparse ends
            raise CannotTry("the script needs arguments", "give the whole training command after --") from None
        if stop.code:
            raise
