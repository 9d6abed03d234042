"""Reads a command of `tools/train.py`, `tools/test.py`, their `dist_` and `slurm_` scripts, or `mim`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from detcheck.config.command_line import CommandParser
from detcheck.core.launch import Launch, Mode
from detcheck.frameworks.common.commands import reject_misspelled_flags
from detcheck.utils.records import replace

_FLAGS = ("--cfg-options", "--work-dir", "--resume", "--resume-from", "--no-validate", "--amp", "--auto-scale-lr")


def read_command(words: Sequence[str], position: int, launch: Launch) -> Launch:
    """Return the launch of a command that has its config at this position."""
    programs = [word for word in words[:position] if word.endswith((".py", ".sh")) or word in ("train", "test")]
    program = programs[-1] if programs else ""
    name = os.path.basename(program)
    parser = CommandParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--cfg-options", "--options", nargs="+", action="extend", default=[])
    parser.add_argument("--resume", "--resume-from", nargs="?", const="auto")
    parser.add_argument("--work-dir")
    parser.add_argument("--checkpoint", "-C")
    parser.add_argument("--gpus", "-G", "--nproc_per_node", "--nproc-per-node", default="1")
    parser.add_argument("--no-validate", action="store_true")
    given, others = parser.parse_known_args([*words[:position], *words[position + 1 :]])
    after = words[position + 1 :]
    reject_misspelled_flags((word for word in after if word in others and word.startswith("--")), _FLAGS)

    positional = list(after[: next((index for index, word in enumerate(after) if word.startswith("-")), None)])
    mode = Mode.TRAIN if given.no_validate else Mode.TRAIN_AND_EVAL
    checkpoint = given.resume
    if "test" in name and "train" not in name:
        mode = Mode.EVAL
        checkpoint = given.checkpoint or (positional.pop(0) if positional else None)
    devices = positional[0] if name.startswith("dist_") and positional else given.gpus
    return replace(
        launch,
        mode=mode,
        overrides=[*given.cfg_options, *launch.overrides],
        resume=checkpoint,
        output=given.work_dir,
        devices=max(int(devices), 1) if devices.isdecimal() else 1,
    )
