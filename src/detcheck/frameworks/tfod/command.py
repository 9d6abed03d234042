"""Reads a command of `model_main_tf2.py`, or of another script of the API that takes a pipeline config."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.config.command_line import CommandParser
from detcheck.core.launch import Launch, Mode
from detcheck.frameworks.common.commands import reject_misspelled_flags
from detcheck.frameworks.tfod.installation import TF_VERSIONS_BY_SCRIPT
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

_CONFIG_FLAG = "--pipeline_config_path"
_FLAG_TYPES = {
    _CONFIG_FLAG: str,
    "--model_dir": str,
    "--checkpoint_dir": str,
    "--trained_checkpoint_dir": str,
    "--num_train_steps": int,
}
_SCRIPT = regex(r"(?:.*[\\/])?(?P<file>\w+)\.py|object_detection\.(?:\w+\.)*(?P<module>\w+)")


def read_command(words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
    """Return the config and the launch that a command means, or None if it is not a command of the API."""
    words = [_with_two_dashes(word) for word in words]
    script = _script_name(words)
    has_config_flag = any(word.partition("=")[0] == _CONFIG_FLAG for word in words)
    if script not in TF_VERSIONS_BY_SCRIPT and not has_config_flag:
        return None

    parser = CommandParser(add_help=False, allow_abbrev=False)
    for flag, flag_type in _FLAG_TYPES.items():
        parser.add_argument(flag, type=flag_type)
    flags, other_words = parser.parse_known_args(words)
    reject_misspelled_flags([word for word in other_words if word.startswith("--")], list(_FLAG_TYPES))
    if not flags.pipeline_config_path:
        return None

    overrides = list(launch.overrides)
    if flags.num_train_steps is not None:
        overrides.insert(0, f"train_config.num_steps={flags.num_train_steps}")
    launch = replace(
        launch,
        mode=_mode(script, flags.checkpoint_dir),
        script=script,
        overrides=overrides,
        output=flags.model_dir,
        resume=flags.checkpoint_dir or flags.trained_checkpoint_dir,
    )
    return launch.locate(flags.pipeline_config_path), launch


def _with_two_dashes(word: str) -> str:
    """Turn `-model_dir` into `--model_dir`, because the API accepts both."""
    flag = word.partition("=")[0]
    return f"-{word}" if f"-{flag}" in _FLAG_TYPES else word


def _script_name(words: Sequence[str]) -> str:
    for word in words:
        if match := _SCRIPT.fullmatch(word):
            return match["file"] or match["module"]
    return ""


def _mode(script: str, checkpoint_dir: str | None) -> Mode:
    if script.startswith("export"):
        return Mode.INFER
    if checkpoint_dir:
        return Mode.EVAL
    if script == "model_main":
        return Mode.TRAIN_AND_EVAL
    return Mode.TRAIN  # TensorFlow 2 evaluates in a second process
