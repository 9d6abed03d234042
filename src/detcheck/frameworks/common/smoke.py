"""A framework's side of `--smoke`, in detcheck's own process. `probe/` is the side that runs with the framework."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from detcheck.config.notebooks import code_cells
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.environment.sources import MAX_BYTES
from detcheck.frameworks.common.probe.frames import is_in
from detcheck.frameworks.common.probe.messages import Entry, Failed, Frame
from detcheck.pyeval.magics import as_python
from detcheck.utils.patterns import regex
from detcheck.utils.sniff import start_of
from detcheck.utils.suffixes import has_suffix

_DEFINITION = regex(r"(?:class|def) +(\w+)")
_LAUNCHERS = ("torch.distributed.", "paddle.distributed.", "accelerate.")
_RUNS_MODULES = regex(r"(?i)(?:py|python[\d.]*|torchrun|launch)(?:\.exe)?$")  # srun and docker have another -m
_FOR_THE_SHELL = regex(r"\d?>|[&|;]")  # in a command that was given as one string


class SmokeTest(ABC):
    """How to start the probe for one config, and how to read what it hands back."""

    probe: Path
    """The framework's `probe` package. Its `__init__.py` has a function `run(probe: Probe)`."""

    package: str
    """The name under which the framework is imported."""

    entry: Entry
    """The user's code to run."""

    details: Mapping[str, Any] = {}
    """What the framework's probe needs to know besides that, as values that JSON can hold."""

    variables: Mapping[str, str] = {}
    """Environment variables that keep this framework on the CPU and offline."""

    fatal_errors: Mapping[str, str] = {}
    """Texts in the output of a process that has died as the real run would, each with the error to report."""

    extends_static_plan: bool = False
    """Whether `plans` keeps all that the static plan knows. Then its findings count also for a check that ran."""

    @abstractmethod
    def plans(self, facts: Mapping[str, Any]) -> Sequence[Plan]:
        """Return the plans of the real run, from what the probe has passed to `hand_over`. All rules apply to them."""

    def is_own(self, frame: Frame) -> bool:
        """Return whether a frame is in the user's own code. Override this to tell a fork's code from stock code."""
        return frame.is_own

    def blame(self, failure: Failed) -> Place | None:
        """Return the setting to show for an exception that no line of the user's own code has raised."""
        return None

    def place_of_dataset(self, name: str) -> Place | None:
        """Return the user's line that provides the records of a dataset. By default, it is where the split is named."""
        return None


def require_training_or_evaluation(launch: Launch) -> None:
    """Raise `Unknown` for a run that only predicts."""
    if launch.mode is Mode.INFER:
        raise Unknown("--smoke tests only training and evaluation", step="use --mode eval")


def place_of(frame: Frame, config: str) -> Place:
    """Return a line of the user's code, with its path as a report shows it."""
    if os.path.realpath(frame.path) == os.path.realpath(config):
        path = config
    else:
        path = os.path.relpath(frame.path) if is_in(frame.path, os.getcwd()) else frame.path
    return Place(path, frame.line, cell=frame.cell)


def definition_at(frame: Frame) -> str:
    """Return the name of the class or the function at the top level of a file that has this line."""
    lines = start_of(frame.path, MAX_BYTES).decode(errors="replace").split("\n")[: frame.line]
    return next((found[1] for found in map(_DEFINITION.match, reversed(lines)) if found), "")


def entry_of(launch: Launch) -> Entry | None:
    """Return what the training command runs, without a launcher such as torchrun. It is None without a command."""
    words = launch.command
    for index, word in enumerate(words):
        arguments = list(takewhile(lambda argument: not _FOR_THE_SHELL.match(argument), words[index + 1 :]))
        is_module = index and words[index - 1] == "-m" and any(map(_RUNS_MODULES.search, words[:index]))
        if is_module and not word.startswith(_LAUNCHERS):
            return Entry(module=word, arguments=arguments)
        if word.endswith(".py"):
            return Entry(script=os.path.abspath(launch.locate(word)), arguments=arguments)
    return None


def as_written(entry: Entry, launch: Launch) -> Entry:
    """Return the entry of a script or a notebook that runs as it is. Raises `Unknown` if `-o` asks for a change."""
    command = " ".join(launch.command)
    if any(override.partition("=")[0] not in command for override in launch.overrides):
        raise Unknown("-o cannot change what a script does", step="put the value into the script or its command")
    if has_suffix(entry.script, ".ipynb"):
        entry.cells = {str(number): as_python(lines) for number, lines in code_cells(entry.script).items()}
    return entry
