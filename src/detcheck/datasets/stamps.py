"""Tells whether a file is as it was, without reading it where its times can be trusted."""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

Stamp = tuple[int, int, int, int]

_SECOND = 10**9
_FINE_TICK, _COARSE_TICK = _SECOND // 20, 2 * _SECOND  # at most; the coarse one is FAT's
_HAS_CHANGE_TIME = os.name == "posix"  # unlike the time of modification, no program can set it back
_INT64 = (1 << 63) - 1


def stamp_of(status: os.stat_result) -> Stamp:
    """Four numbers that fit 64 bits."""
    return status.st_size, status.st_mtime_ns & _INT64, status.st_ctime_ns & _INT64, status.st_ino & _INT64


def are_settled(stamp: Any, now: int) -> Any:
    """Whether a write from `now` on would get other times. It takes one stamp, or four columns."""
    _, modified, changed, _ = stamp
    tick = _FINE_TICK + ((changed if _HAS_CHANGE_TIME else modified) % _SECOND == 0) * _COARSE_TICK
    return (abs(now - modified) > tick) & (abs(now - changed) > tick)


def fingerprint(paths: Iterable[str]) -> bytes | None:
    """It differs after any change to these files. None if one changed too recently for that to be certain."""
    import msgspec  # workers need only the rest of this module

    now = time.time_ns()
    stamps: list[object] = []
    for path in paths:
        stamps.append(path.encode(errors="surrogatepass"))
        with suppress(OSError, ValueError):  # its absence is a state like any other
            status = os.stat(path)
            stamps.append(stamp := stamp_of(status))
            if not are_settled(stamp, now):
                return None
            if not (_HAS_CHANGE_TIME and status.st_ctime_ns % _SECOND) and os.path.isfile(path):
                stamps.append(_checksum(path))
    return msgspec.msgpack.encode(stamps)


def _checksum(path: str) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
