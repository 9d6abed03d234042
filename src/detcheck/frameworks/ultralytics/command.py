"""Reads a `yolo` command, or a command that starts a script."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.config.nodes import ConfigError
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.launch import Launch
from detcheck.frameworks.ultralytics.job import COMMAND, Job
from detcheck.frameworks.ultralytics.reading import command_job, find_data, with_cfg_file
from detcheck.frameworks.ultralytics.words import MODES, assignments_in
from detcheck.utils.records import replace
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.text import join_names


def read_script_command(script: str, words: Sequence[str], launch: Launch) -> tuple[str, Launch]:
    position = next(index for index, word in enumerate(words) if word.endswith(".py"))
    return script, replace(launch, arguments=words[position + 1 :])


def read_yolo_command(words: Sequence[str], launch: Launch) -> tuple[str, Launch]:
    """`words` are those after the program."""
    overrides = [*assignments_in(words), *launch.overrides]
    launch = replace(launch, overrides=overrides, script=COMMAND)
    try:
        job = with_cfg_file(command_job("", launch), {})
    except ConfigError as error:
        raise UsageError(f"{error.place}: {error.message}") from None
    mode = str(job.arguments.assumed("mode").value)
    if mode not in MODES:
        raise UsageError(f"the training command has mode={mode}, but it must be {join_names(MODES, 6, last='or')}")
    launch = replace(launch, mode=MODES[mode])
    return launch.locate(_main_file(replace(job, launch=launch))), launch


def _main_file(job: Job) -> str:
    """Return the file that stands for a command in a report: its data YAML or, without one, its checkpoint."""
    reason = "it reads no data YAML"
    try:
        if data := find_data(job):
            return data
    except Unknown as unknown:
        reason = str(unknown)
    for key in ("resume", "model"):
        path = str(job.arguments.assumed(key).value)
        if has_suffix(path, ".pt") and job.exists(path):
            return path
    raise UsageError(f"the training command has nothing to check: {reason}, and its model is not a file here")
