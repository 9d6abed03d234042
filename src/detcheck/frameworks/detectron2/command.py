"""Reads a command of a script that uses `default_argument_parser`, as `train_net.py` does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from detcheck.findings import UsageError
from detcheck.frameworks.commands import CommandParser, refuse_slips
from detcheck.plan import Launch, Mode
from detcheck.words import listed

_FLAGS = ("--config-file", "--eval-only", "--resume", "--num-gpus", "--num-machines")


def read_command(words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
    if not any(word.partition("=")[0] == "--config-file" for word in words):
        return None
    parser = CommandParser(add_help=False)
    parser.add_argument("--config-file")
    for flag in ("--eval-only", "--resume"):
        parser.add_argument(flag, action="store_true")
    for flag in ("--num-gpus", "--num-machines"):
        parser.add_argument(flag, type=int, default=1)
    given, others = parser.parse_known_args(words)
    refuse_slips((word for word in others if word.startswith("--")), _FLAGS)

    # The script may have options of its own. The overrides start at the first word that looks like a key.
    pairs = others[
        next((index for index, word in enumerate(others) if _is_key(word, others[index - 1])), len(others)) :
    ]
    if len(pairs) % 2 or any("=" in key for key in pairs[::2]):
        raise UsageError(f"the training command must end in pairs of KEY VALUE, not in {listed(pairs)}")
    launch = replace(
        launch,
        mode=Mode.EVAL if given.eval_only else Mode.TRAIN_AND_EVAL,
        overrides=[*map("=".join, zip(pairs[::2], pairs[1::2], strict=True)), *launch.overrides],
        resume="last_checkpoint" if given.resume else None,
        devices=max(given.num_gpus * given.num_machines, 1),
    )
    return launch.locate(given.config_file), launch


def _is_key(word: str, before: str) -> bool:
    key = word.partition("=")[0]
    if not (key.isupper() and key.replace(".", "_").isidentifier()):
        return False
    is_environment = "=" in word and "." not in key
    return not is_environment and ("." in key or key in ("OUTPUT_DIR", "SEED") or not before.startswith("-"))
