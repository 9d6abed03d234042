"""Reads a training command. A script that cannot be analyzed is assumed to work like `train_net.py`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from detcheck.config.command_line import CommandParser
from detcheck.config.files import first_bytes
from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch, Mode
from detcheck.frameworks.common.commands import reject_misspelled_flags
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.text import join_names

_FLAGS = ("--config-file", "--eval-only", "--resume", "--num-gpus", "--num-machines")
_LAZY_OVERRIDE = regex(r"[a-z_]\w*\.[\w.\[\]]+=")
_IMPORTS_OTHER_FRAMEWORK = regex(rb"(?m)^\s*(from|import) (ppdet|paddle|object_detection)\b")
_OPTION_OF_OTHER_FRAMEWORK = regex(r"(-c|--config|--pipeline_config_path)(=|$)")


def names_config(words: Sequence[str]) -> bool:
    """Return whether a command has `--config-file`."""
    return any(word.partition("=")[0] == "--config-file" for word in words)


def read_script_command(words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
    """Return the script that a command starts, and a launch with its arguments.

    Return None if the script does not exist, or is for another framework.
    """
    for index, word in enumerate(words):
        is_module = words[index - 1] == "-m" and "torch" not in word
        name = word.replace(".", "/") + ".py" if is_module else word
        if name.endswith(".py"):
            path = launch.locate(name)
            arguments = words[index + 1 :]
            return (path, replace(launch, arguments=arguments)) if _may_be_ours(path, arguments) else None
    return None


def _may_be_ours(script: str, arguments: Sequence[str]) -> bool:
    if not os.path.isfile(script):
        return False
    code = first_bytes(script)
    if _IMPORTS_OTHER_FRAMEWORK.search(code):
        return False
    return b"detectron2" in code or not any(map(_OPTION_OF_OTHER_FRAMEWORK.match, arguments))


def read_command(words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
    """Return the config and the launch of a command with the options of `train_net.py`."""
    if not names_config(words):
        return None
    parser = CommandParser(add_help=False)
    parser.add_argument("--config-file")
    for flag in ("--eval-only", "--resume"):
        parser.add_argument(flag, action="store_true")
    for flag in ("--num-gpus", "--num-machines"):
        parser.add_argument(flag, type=int, default=1)
    given, others = parser.parse_known_args(words)
    reject_misspelled_flags((word for word in others if word.startswith("--")), _FLAGS)

    if given.config_file.endswith(".py"):
        overrides = [word for word in others if _LAZY_OVERRIDE.match(word)]
    else:
        overrides = _pairs(others)
    launch = replace(
        launch,
        mode=Mode.EVAL if given.eval_only else Mode.TRAIN_AND_EVAL,
        overrides=[*overrides, *launch.overrides],
        resume="last_checkpoint" if given.resume else None,
        devices=max(given.num_gpus * given.num_machines, 1),
        script=_own_script(words, launch),
    )
    return launch.locate(given.config_file), launch


def _own_script(words: Sequence[str], launch: Launch) -> str:
    """Return the name of the script that the command starts, if it is the user's and so may use another mapper."""
    found = read_script_command(words, launch)
    name = os.path.basename(found[0]) if found else next((word for word in words if word.endswith(".py")), "")
    is_official = not found and os.path.basename(name) in ("train_net.py", "plain_train_net.py")
    return "" if is_official else name


def _pairs(words: Sequence[str]) -> list[str]:
    """Return the `KEY VALUE` pairs as overrides. They start at the first key, after any options of the script."""
    keys = [index for index, word in enumerate(words) if _is_key(word, words[index - 1])]
    pairs = words[keys[0] :] if keys else []
    if len(pairs) % 2 or any("=" in key for key in pairs[::2]):
        raise UsageError(f"the training command must end in pairs of KEY VALUE, not in {join_names(pairs)}")
    return list(map("=".join, zip(pairs[::2], pairs[1::2], strict=True)))


def _is_key(word: str, before: str) -> bool:
    key = word.partition("=")[0]
    if not (key.isupper() and key.replace(".", "_").isidentifier()):
        return False
    is_environment = "=" in word and "." not in key
    return not is_environment and ("." in key or key in ("OUTPUT_DIR", "SEED") or not before.startswith("-"))
