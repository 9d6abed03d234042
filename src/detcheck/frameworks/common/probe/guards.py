"""Keeps the run from the GPU, from the network, and from starting programs that could write files or download."""

from __future__ import annotations

import multiprocessing.spawn
import os
import re
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from . import frames
from .excuses import CannotTry, skipped_commands
from .patching import around, when_imported

SWITCHES = {
    "CUDA_VISIBLE_DEVICES": "-1",  # Windows drops a variable that is empty
    "HIP_VISIBLE_DEVICES": "-1",
    "HF_HUB_OFFLINE": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "WANDB_MODE": "disabled",
    "COMET_MODE": "DISABLED",
    "COMET_START_ONLINE": "0",
    "CLEARML_OFFLINE_MODE": "1",
    "NEPTUNE_MODE": "debug",
    "SWANLAB_MODE": "disabled",
}

# Scripts often log the output of these.
_ONLY_READS = re.compile(
    r"(?:uname|pwd|ls|git (?:rev-parse|describe|log|diff|status|show))(?!.*--output)(?: [^;&|<>`$\n]*)?"
    r"|nvidia-smi(?: +(?:-L|-q|--list-gpus|--(?:query-[\w-]+|format|id)=[\w.,]+))*|nvcc (?:--version|-V)|hostname"
)
# Not even a library may start these.
_RUNS_CODE_OR_DOWNLOADS = re.compile(
    r"(?i)(?:python|pip|torchrun|mpirun|mpiexec|conda|wandb|wget|curl|aria2c|rsync|scp|aws|gsutil)"
    r"|git\b.* (?:clone|fetch|pull|push|commit)\b"
)
_START_THEIR_OWN_PROGRAM = ("find_library", "uname", "processor", "platform", "end_process_tree")


class Offline(CannotTry, OSError):
    """Libraries that can work without a network expect an OSError."""


def forbid_network() -> None:
    def refuse(host: object) -> NoReturn:
        reason = f"it connects to {host}, and a smoke test does not use the network"
        raise Offline(reason, "download the file first, or start the real run once")

    def connect(original: Callable[..., Any], connection: socket.socket, *arguments: Any) -> Any:
        if connection.family in (socket.AF_INET, socket.AF_INET6) and not _is_socket_pair():
            refuse(arguments[-1][0])
        return original(connection, *arguments)

    def look_up(original: Callable[..., Any], host: object, *arguments: Any, **options: Any) -> Any:
        if host not in (None, socket.gethostname()):
            refuse(host)
        return original(host, *arguments, **options)

    for name in ("connect", "connect_ex", "sendto"):
        around(socket.socket, name)(connect)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        around(socket, name)(look_up)


def _is_socket_pair() -> bool:
    """On Windows, asyncio connects to itself in `socket.socketpair`."""
    return any("socketpair" in frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))


def forbid_programs() -> None:
    """The guards do not hold in another program. Libraries may still start some, as they do to find a compiler."""

    def require_harmless(command: Any) -> None:
        is_split = isinstance(command, (list, tuple))
        words = [os.fsdecode(word) for word in command] if is_split else os.fsdecode(command).split()
        text = " ".join([os.path.basename(words[0]).strip("\"'"), *words[1:]]) if words else ""
        if _RUNS_CODE_OR_DOWNLOADS.match(text) or (_is_asked_by_own_code() and not _ONLY_READS.fullmatch(text)):
            skipped_commands.append(text)
            reason = f"the script starts another program ({text[:80]}), which could change your files"
            raise CannotTry(reason, "do that step in Python, or before the script")

    @around(os, "system")
    def _system(original: Callable[..., Any], command: Any) -> Any:
        require_harmless(command)
        return original(command)

    @around(subprocess.Popen, "__init__")
    def _start(original: Callable[..., Any], process: Any, args: Any, *others: Any, **options: Any) -> None:
        require_harmless(args)
        original(process, args, *others, **options)

    def execute(original: Callable[..., Any], path: Any, arguments: Any, *others: Any) -> Any:
        require_harmless([path, *arguments[1:]])
        return original(path, arguments, *others)

    for name in ("execv", "execve"):  # the other functions of this family call these
        around(os, name)(execute)

    @around(multiprocessing.spawn, "get_preparation_data")
    def _spawn(*_: object) -> NoReturn:
        reason = "it starts a new Python process, which could change your files"
        raise CannotTry(reason, "give it arguments with which it uses only one process")


def _is_asked_by_own_code() -> bool:
    """A checkout of the framework counts as the user's own here, because it may be a fork."""
    stack = frames.describe(traceback.walk_stack(sys._getframe()), package="")
    if any(frame.function in _START_THEIR_OWN_PROGRAM for frame in stack):
        return False
    callers = [frame for frame in stack if not (frames.is_probe(frame.path) or frames.is_standard(frame.path))]
    return bool(callers) and callers[0].is_own


def keep_switched_off() -> None:
    """Many scripts choose their GPU or the mode of their tracker themselves, which would undo `SWITCHES`."""

    @around(type(os.environ), "__setitem__")
    def _set(original: Callable[..., Any], variables: Any, name: Any, value: Any) -> None:
        original(variables, name, SWITCHES.get(name, value) if isinstance(value, str) else value)

    def disable_wandb(wandb: Any) -> None:
        if hasattr(wandb, "init"):  # the folder of its logs can be imported too
            around(wandb, "init")(lambda original, *args, **options: original(*args, **{**options, "mode": "disabled"}))

    when_imported("wandb", disable_wandb)
