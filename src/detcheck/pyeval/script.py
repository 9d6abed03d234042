"""Evaluates a script or a notebook from its first line to its last. This is the entry point of the package."""

from __future__ import annotations

import ast

from detcheck.config.nodes import ConfigError
from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.pyeval.bindings import may_bind
from detcheck.pyeval.interpreter import MAX_STEPS, Interpreter, Library, OutOfSteps
from detcheck.pyeval.ipython import add_ipython_names
from detcheck.pyeval.module_files import ModuleFiles
from detcheck.pyeval.modules import Importer, Modules
from detcheck.pyeval.scopes import Scope
from detcheck.pyeval.signals import Raised, Signal
from detcheck.pyeval.source import Source, read_sources
from detcheck.pyeval.statements import run_block
from detcheck.pyeval.stdlib import STANDARD
from detcheck.pyeval.stdlib.arguments import InvalidCommandError
from detcheck.pyeval.values import Value
from detcheck.utils.patterns import regex

MAX_UNDEFINED_NAMES = 50
_DEFINED_BY_NOTEBOOKS = regex(r"_.*|display|In|Out|dbutils|spark")
_ASSIGNED_NAME = regex(r"(?m)^[ \t]*(\w+)[\w.\[\]]* *=")
_SHORTEN_STEP = "move the cfg and the training into a shorter script"


class EvaluationError(Exception):
    """A bug in detcheck, with the line of the script at which it happened."""


class Script:
    """One evaluation of a file. Creating it reads the file, and raises `ConfigError` if that fails."""

    def __init__(self, path: str, launch: Launch, library: Library, files: ModuleFiles | None = None) -> None:
        self.path = path
        self._cells = read_sources(path)  # a script has one
        first = self._cells[0] if self._cells else Source(path, [], ast.Module([], []))
        self.interpreter = Interpreter(launch, first, library, STANDARD)
        self.interpreter.sources = [*self._cells]
        self.modules = Modules(self.interpreter, files)
        self.gaps: list[Gap] = []  # the parts that could not be evaluated
        self.steps_taken = 0

    @property
    def has_only_modeled_effects(self) -> bool:
        """Whether all of it was evaluated, it imports no module of the project, and only its library is affected."""
        interpreter = self.interpreter
        has_side_effects = interpreter.patched or interpreter.may_define_names or not interpreter.system.is_untouched
        return interpreter.sources == self._cells and not (self.gaps or interpreter.undefined or has_side_effects)

    def run(self, name: str = "__main__", importer: Importer | None = None) -> dict[str, Value]:
        """Evaluate the file as the module `name`, and return its global variables."""
        interpreter = self.interpreter
        scope = self.modules.new_scope(self.path, name, importer)
        add_ipython_names(scope)
        try:
            for cell in self._cells:
                self._run_cell(cell, scope)
        except RecursionError:
            self._add_gap(f"it is nested too deep at {interpreter.place.whole_line}", _SHORTEN_STEP)
        except OutOfSteps:
            reason = f"the limit of {MAX_STEPS:,} steps is reached at {interpreter.place.whole_line}"
            self._add_gap(reason, _SHORTEN_STEP)
        except InvalidCommandError as error:
            raise UsageError(str(error)) from None
        except (ConfigError, UsageError):
            raise
        except Exception as error:
            raise EvaluationError(f"at {interpreter.place.whole_line}: {type(error).__name__}: {error}") from error
        self.steps_taken = interpreter.steps
        interpreter.steps = 0  # the caller needs a budget of its own to look at the results
        return scope.names

    def _add_gap(self, reason: str, step: str) -> None:
        self.gaps.append(Gap(Topic.SCRIPT, reason, step))

    def _run_cell(self, cell: Source, scope: Scope) -> None:
        self.interpreter.source = cell
        if cell.error and cell.cell:
            self._add_gap(f"{cell.error.place.whole_line} is {cell.error.message}", "correct or remove that cell")
            self._invalidate_assigned_names(cell, scope)
        try:
            run_block(self.interpreter, cell.tree.body, scope)
        except Signal as signal:
            if isinstance(signal, Raised) and signal.name != "SystemExit":
                has_command = cell.cell or self.interpreter.system.launch.arguments is not None
                step = "correct what leads to that line" if has_command else "give the training command after --"
                self._add_gap(f"it raises {signal.name} at {signal.place.whole_line}", step)

    def _invalidate_assigned_names(self, cell: Source, scope: Scope) -> None:
        """Treat a cell that does not parse as unknown code that changes the variables which it seems to assign."""
        interpreter = self.interpreter
        interpreter.node = cell.tree
        cause = interpreter.unknown("a cell that does not parse")
        interpreter.library.on_unknown_code(cause)
        assigned = set(_ASSIGNED_NAME.findall("\n".join(cell.lines)))
        interpreter.escape([value for name, value in scope.names.items() if name in assigned], cause)

    def undefined_names(self) -> dict[str, Place]:
        """Return the names that are read although no line can have set them, with the first place of each."""
        if any(name.startswith("builtins.") for name in self.interpreter.patched):
            return {}
        found: dict[str, Place] = {}
        for name, source, place in self.interpreter.undefined[:MAX_UNDEFINED_NAMES]:
            if name in found or _DEFINED_BY_NOTEBOOKS.fullmatch(name):
                continue
            cells = self._cells if source.cell else [source]
            if not any(may_bind(cell, name, place) for cell in cells):
                found[name] = place
        return found
