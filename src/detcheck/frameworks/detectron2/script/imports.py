"""What Detectron2 reads once, when it is first imported. A script that changes it later has no effect."""

from __future__ import annotations

import os
from contextlib import suppress

from detcheck.frameworks.detectron2.script.trace import ScriptTrace
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.values import Undecided, compute, unknown_rest
from detcheck.utils.patterns import regex

# Importing any of these imports detectron2.data, which registers the built-in datasets.
_REGISTERS_DATASETS = regex(
    r"detectron2\.(data|engine|evaluation|export|model_zoo|modeling|projects|utils\.(video_)?visualizer)\b"
)


class FirstImports:
    def __init__(self, trace: ScriptTrace) -> None:
        self._trace = trace
        self._has_package = False
        self._has_datasets = False
        self._datasets_folder: str | None = None

    def note(self, interpreter: Interpreter, module: str) -> None:
        """Note the import of a module, which may be any."""
        if module.partition(".")[0] == "detectron2" and not self._has_package:
            self._has_package = True
            self._note_search_path(interpreter)
        if _REGISTERS_DATASETS.match(module):
            self._register_datasets(interpreter)

    def _note_search_path(self, interpreter: Interpreter) -> None:
        system = interpreter.system
        if unknown_rest(system.search_path) is not None:
            return
        folders = self._trace.folders_searched_first
        for folder in system.search_path:
            if folder is system.initial_search_path[0]:  # the installed packages come right after this one
                folders = self._trace.folders_searched_last
                continue
            with suppress(Undecided):
                folders.append(system.locate(folder))

    def _register_datasets(self, interpreter: Interpreter) -> None:
        if not self._has_datasets:
            self._has_datasets = True
            with suppress(Undecided):
                folder = interpreter.system.getenv("DETECTRON2_DATASETS", "datasets")
                self._datasets_folder = compute(os.path.expanduser, folder)

    def datasets_folder(self, interpreter: Interpreter) -> str | None:
        """Return the folder of the built-in datasets, from the root, or None if it is unknown."""
        self._register_datasets(interpreter)
        try:
            return interpreter.system.from_root(self._datasets_folder)
        except Undecided:
            return None
