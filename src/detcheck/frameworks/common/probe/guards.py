"""Keeps the run from the network, and from starting programs that could write files or download."""

from __future__ import annotations

import os
import re
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from . import frames
from .excuses import CannotTry
from .patching import around

# Scripts often log the output of these.
_ONLY_READS = re.compile(
    r"(?:nvidia-smi|nvcc|hostname|uname|pwd|ls|git (?:rev-parse|describe|log|diff|status|show))(?: [^;&|<>`$\n]*)?"
)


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


def forbid_programs(package: str) -> None:
    """Libraries may still start programs, as they do to find a compiler or a shared library."""

    def require_harmless(command: Any) -> None:
        text = " ".join(map(str, command)) if isinstance(command, (list, tuple)) else str(command)
        stack = frames.describe(traceback.walk_stack(sys._getframe()), package)
        callers = [frame for frame in stack if not (frames.is_probe(frame.path) or frames.is_standard(frame.path))]
        is_for_caller = not any(frame.function in ("find_library", "uname", "processor", "platform") for frame in stack)
        if callers and callers[0].is_own and is_for_caller and not _ONLY_READS.fullmatch(text):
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
