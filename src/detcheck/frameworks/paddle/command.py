"""Reads a `tools/train.py`, `eval.py` or `infer.py` command. It is never run."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.config.command_line import CommandParser
from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch, Mode
from detcheck.frameworks.common.commands import reject_misspelled_flags
from detcheck.frameworks.common.recognition import is_paddle_script, searchable
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

_SCRIPT = regex(r"(?:.*[\\/])?(.+)\.py|tools\.(\w+)")
_FLAGS = ("--config", "--eval", "--resume", "--slim_config")


def read_command(words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
    """Return the config and the launch that a command means, or None if it is not a PaddleDetection command."""
    script = next((index for index, word in enumerate(words) if _SCRIPT.fullmatch(word)), None)
    if script is None:
        return None
    path = launch.entry_point
    if path and _has_its_own_options(path):
        return path, replace(launch, devices=_device_count(words[:script]))
    parser = CommandParser(add_help=False)
    parser.add_argument("-c", "--config")
    parser.add_argument("-o", "--opt", nargs="*", action="append")
    parser.add_argument("-r", "--resume", "--resume_checkpoint")
    parser.add_argument("--eval", action="store_true")
    parser.add_argument("--slim_config")
    given, others = parser.parse_known_args(words[script + 1 :])
    reject_misspelled_flags((word for word in others if word.startswith("-")), _FLAGS)
    if "--json_eval" in others:
        raise UsageError("with --json_eval the script builds no model and no reader, so there is nothing to check")
    if not given.config:  # the script may name its config itself
        return (path, launch) if path and is_paddle_script(path) else None

    *discarded, applied = given.opt or [[]]  # a second -o replaces the first
    launch = replace(
        launch,
        mode=_mode(_SCRIPT.sub(r"\1\2", words[script]), has_eval_flag=given.eval),
        overrides=[*applied, *launch.overrides],
        discarded_overrides=[text for texts in discarded for text in texts],
        resume=given.resume,
        overlay=given.slim_config,
        devices=_device_count(words[:script]),
    )
    return launch.locate(given.config), launch


def _has_its_own_options(script: str) -> bool:
    """Return whether a script trains with a parser of its own, in which `-c`, `-o` and `-r` can mean anything."""
    code = searchable(script)
    has_own_parser = b"ArgumentParser(" in code and b"ArgsParser(" not in code
    return has_own_parser and b"load_config(" in code and b"Trainer(" in code and is_paddle_script(script)


def _mode(script: str, *, has_eval_flag: bool) -> Mode:
    if "train" in script or not script.startswith(("eval", "infer", "export")):
        return Mode.TRAIN_AND_EVAL if has_eval_flag else Mode.TRAIN
    return Mode.EVAL if script.startswith("eval") else Mode.INFER


def _device_count(launcher_words: Sequence[str]) -> int:
    """Return the number of devices in the options of `python -m paddle.distributed.launch`."""
    parser = CommandParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--gpus", "--devices", "--selected_gpus", "--xpus", "--npus", default="0")
    given, _ = parser.parse_known_args(launcher_words)
    return len(given.gpus.split(","))
