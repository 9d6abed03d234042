"""Reads a `tools/train.py`, `eval.py` or `infer.py` command. It is never run."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import NoReturn

from detcheck.findings import UsageError
from detcheck.plan import Launch, Mode


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"the training command: {message}")


def read_command(words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
    script = next((index for index, word in enumerate(words) if word.endswith(".py")), None)
    if script is None:
        return None
    parser = _Parser(add_help=False)
    parser.add_argument("-c", "--config")
    parser.add_argument("-o", "--opt", nargs="*", default=[])  # as in PaddleDetection, a second -o replaces the first
    parser.add_argument("-r", "--resume", "--resume_checkpoint")
    parser.add_argument("--eval", action="store_true")
    parser.add_argument("--slim_config")
    given = parser.parse_known_args(words[script + 1 :])[0]
    if not given.config:
        return None

    launcher = _Parser(add_help=False, allow_abbrev=False)
    launcher.add_argument("--gpus", "--devices", "--selected_gpus", "--xpus", "--npus", default="0")
    devices = launcher.parse_known_args(words[:script])[0].gpus.count(",") + 1

    name = PureWindowsPath(words[script]).stem  # which also splits at /
    if "train" in name or not name.startswith(("eval", "infer", "export")):
        mode = Mode.TRAIN_AND_EVAL if given.eval else Mode.TRAIN
    else:
        mode = Mode.EVAL if name.startswith("eval") else Mode.INFER
    overrides = [*given.opt, *launch.overrides]
    launch = replace(launch, mode=mode, overrides=overrides, resume=given.resume, overlay=given.slim_config)
    return launch.locate(given.config), replace(launch, devices=devices)
