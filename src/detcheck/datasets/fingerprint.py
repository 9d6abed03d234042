"""Detects whether a file has changed. The file is read only if its timestamps cannot be trusted."""

from __future__ import annotations

import os
import sys
import time
import zlib
from collections.abc import Sequence
from typing import Any

from detcheck.utils.slow_drives import map_files

Stamp = tuple[int, int, int, int]  # size, modification time, change time and inode

_SECOND = 10**9
_FINE_TICK = _SECOND // 20  # two writes within this time may get the same timestamp
_COARSE_TICK = 2 * _SECOND  # the same on FAT
_COARSE_STEP = _SECOND // 100  # FAT and exFAT store multiples of this, and have no real change time
_INT64 = (1 << 63) - 1

if sys.platform == "win32":
    from detcheck.datasets.windows_times import change_time
else:

    def change_time(file: str | int, status: os.stat_result) -> int:
        return status.st_ctime_ns


def stamp_of(file: str | int, status: os.stat_result) -> Stamp:
    """Return the size, modification time, change time and inode of a path or descriptor. Each fits 64 bits."""
    return status.st_size, status.st_mtime_ns & _INT64, change_time(file, status) & _INT64, status.st_ino & _INT64


def has_change_time(stamp: Any) -> Any:
    """Return whether the file system keeps a change time, which copying tools do not set back.

    It takes one stamp, or four columns.
    """
    return stamp[2] % _COARSE_STEP != 0


def is_settled(stamp: Any, now: int) -> Any:
    """Return whether a write from `now` on would get other times. It takes one stamp, or four columns."""
    _, modified, changed, _ = stamp
    after_fine_tick = (abs(now - modified) > _FINE_TICK) & (abs(now - changed) > _FINE_TICK)
    after_coarse_tick = (abs(now - modified) > _COARSE_TICK) & (abs(now - changed) > _COARSE_TICK)
    return after_fine_tick & (has_change_time(stamp) | after_coarse_tick)


def fingerprint(paths: Sequence[str]) -> bytes | None:
    """Return a value that changes whenever one of these files changes.

    It is None if a file changed so recently that another change could get the same timestamps.
    """
    import msgspec  # imported here, because workers need only the rest of this module

    now = time.time_ns()

    def state_of(path: str) -> tuple[object, ...] | None:
        name = path.encode(errors="surrogatepass")
        try:
            stamp = stamp_of(path, os.stat(path))
            if not is_settled(stamp, now):
                return None
            if has_change_time(stamp) or not os.path.isfile(path):
                return name, stamp
            return name, stamp, _checksum(path)
        except (OSError, ValueError):  # a missing file has no stamp, so creating it changes the result
            return (name,)

    states = map_files(state_of, paths)
    return msgspec.msgpack.encode(states) if all(states) else None


def settled_fingerprint(path: str) -> bytes | None:
    """Return the fingerprint of one file, after a short wait if it was written just now."""
    if found := fingerprint([path]):
        return found
    time.sleep(_FINE_TICK / _SECOND)
    return fingerprint([path])


def _checksum(path: str) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
