"""Reads what the start of a training command says about its environment."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from detcheck.core.launch import Launch
from detcheck.environment.packages import read_text
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

_ASSIGNMENT = regex(r"(?:\$env:)?([A-Za-z_]\w*)=(.*?)(?:;|&&)?", re.DOTALL)
_UTF8_OPTION = regex(r"-Xutf8(?:=([01]))?")
_PROGRAM = regex(r"(?:.*[\\/])?(?:python[\d.]*|torchrun|fleetrun|accelerate|deepspeed)(?:\.exe)?", re.IGNORECASE)
_CONDA = regex(r"(?:.*[\\/])?(?:conda|mamba|micromamba)(?:\.exe|\.bat)?")
_SEPARATOR = regex(r"(?:;|&&)$")
_ACTIVATION_SCRIPT = regex(r"(.+[\\/](?:bin|scripts))[\\/]activate(?:\.\w+)?", re.IGNORECASE)


def with_environment_of(words: Sequence[str], launch: Launch) -> Launch:
    """Return the launch with the variables, the interpreter and the script of a command."""
    variables = {}
    interpreter = _conda_environment(words)
    activated = _activated_environment(words)
    for index, word in enumerate(words):
        if utf8_mode := _UTF8_OPTION.fullmatch(f"-X{word}" if words[index - 1] == "-X" else word):
            variables["PYTHONUTF8"] = utf8_mode[1] or "1"
        elif assignment := _ASSIGNMENT.fullmatch(word):
            variables[assignment[1]] = _expanded(assignment[2], launch)
        elif _PROGRAM.fullmatch(word):
            program = os.path.expanduser(_expanded(word, launch))
            interpreter = interpreter or (program if os.path.dirname(program) else activated or program)
        elif word.endswith(".py"):
            return replace(launch, variables=variables, interpreter=interpreter, entry_point=launch.locate(word))
    return replace(launch, variables=variables, interpreter=interpreter)


def _expanded(word: str, launch: Launch) -> str:
    """Replace the variables in a word, for a command that no shell has read."""
    here = os.path.abspath(launch.root)
    return os.path.expandvars(re.sub(r"\$\(pwd\)|`pwd`|\$PWD\b|\$\{PWD\}", lambda _: here, word))


def _activated_environment(words: Sequence[str]) -> str | None:
    """Return the folder of the environment in `conda activate NAME && ...` or `source FOLDER/bin/activate && ...`."""
    for word, following in pairwise(words):
        if word.endswith(".py"):
            break
        script = _ACTIVATION_SCRIPT.fullmatch(_SEPARATOR.sub("", word))
        if script is None and word != "activate":
            continue
        name = "" if _SEPARATOR.search(word) else _SEPARATOR.sub("", following)
        if not name:
            return os.path.expanduser(script[1]) if script else _conda_folder("base")
        return os.path.expanduser(name) if os.path.dirname(name) else _conda_folder(name)
    return None


def _conda_environment(words: Sequence[str]) -> str | None:
    """Return the folder of the environment in `conda run -n NAME` or `conda run -p FOLDER`."""
    start = next((index for index, word in enumerate(words) if _CONDA.fullmatch(word)), None)
    if start is None or "run" not in words[start + 1 : start + 2]:
        return None
    options = [part for word in words[start + 2 :] for part in word.split("=", 1)]
    for option, value in pairwise(options):
        if option in ("-p", "--prefix"):
            return os.path.join(os.curdir, os.path.expanduser(value))
        if option in ("-n", "--name"):
            return _conda_folder(value)
        if _PROGRAM.fullmatch(option):
            break
    return None


def _conda_folder(name: str) -> str:
    """Return the folder of a named conda environment. If there is none, the result does not exist."""
    listed = read_text(os.path.expanduser("~/.conda/environments.txt")).splitlines()
    roots = [os.path.dirname(os.path.dirname(os.environ.get("CONDA_EXE", ""))), os.environ.get("MAMBA_ROOT_PREFIX")]
    folders = [folder for folder in listed if os.path.basename(folder) == name]
    folders += [root if name == "base" else os.path.join(root, "envs", name) for root in roots if root]
    return next(filter(os.path.isdir, folders), os.path.expanduser(os.path.join("~/.conda/envs", name)))
