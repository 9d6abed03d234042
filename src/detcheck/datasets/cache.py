"""Stores what the readers found between runs, in the user's cache folder. A failure here only costs time.

An entry is a checksum, a MessagePack table of contents, and the bytes of its arrays. It is never a pickle.
"""

from __future__ import annotations

import math
import mmap
import os
import struct
import threading
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from io import BufferedReader
from pathlib import Path
from typing import Any

import msgspec

from detcheck.datasets.fingerprint import fingerprint
from detcheck.version import __version__

Entry = dict[str, Any]  # NumPy arrays, and values that MessagePack can store

MAX_BYTES = 1 << 30  # of all entries together
MIN_READ_SECONDS = 0.05  # a result that was read faster than this is not saved
_SUFFIX = ".facts"
_HEADER = struct.Struct("<QQ")  # the checksum of all that follows, and the length of the table of contents
_ALIGNMENT = 16
# The modules outside this package that have an effect on the content of an entry.
_OTHER_READER_CODE = ("core/defects.py", "core/encoding.py", "utils/protobuf.py", "utils/sniff.py")
_FAILURES = (OSError, ValueError, TypeError, RuntimeError, struct.error, msgspec.DecodeError)


class _Contents(msgspec.Struct):
    identity: tuple[str, bytes]
    values: dict[str, Any]
    arrays: dict[str, tuple[str, list[int]]]  # the dtype and the shape of each


class CacheSlot:
    """The cache entry for a result that is read from some files. It is valid until one of the files changes.

    `key` must contain everything else that the result depends on.
    """

    def __init__(self, key: object, files: Sequence[str], *, use_cache: bool) -> None:
        self._key = key
        self._state = fingerprint(files) if use_cache else None
        self._started = time.perf_counter()

    def load(self) -> Entry | None:
        return load(self._key, self._state) if self._state else None

    def is_worth_saving(self) -> bool:
        """Return whether the result can be cached, and reading it since this slot was created was slow enough."""
        return self._state is not None and time.perf_counter() - self._started > MIN_READ_SECONDS

    def save(self, entry: Entry) -> None:
        assert self._state is not None
        save(self._key, entry, self._state)


def load(key: object, state: bytes = b"") -> Entry | None:
    """Return the entry that was saved with this key and state, or None if there is no valid one."""
    path = _path(key)
    try:
        entry = _read_entry(path, _identity(key, state))
    except _FAILURES:
        return None
    with suppress(OSError):
        os.utime(path)  # the entry that has been unused for the longest time is evicted first
    return entry


def _read_entry(path: Path, identity: tuple[str, bytes]) -> Entry:
    with open(path, "rb") as file:
        checksum, table_size = _HEADER.unpack(file.read(_HEADER.size))
        size = os.fstat(file.fileno()).st_size
        if not table_size < size <= MAX_BYTES:
            raise ValueError("the entry has an invalid size")
        table = file.read(table_size)
        contents = msgspec.msgpack.decode(table, type=_Contents)
        if contents.identity != identity:
            raise ValueError("the entry is for other files")
        data, actual_checksum = _read_arrays(file, size - file.tell(), table)
    if actual_checksum != checksum:
        raise ValueError("the entry is corrupted")

    import numpy as np

    entry = contents.values
    offset = 0
    for name, (dtype, shape) in contents.arrays.items():
        array = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        entry[name] = array
        offset += array.nbytes + _padding(array.nbytes)
    return entry


def _read_arrays(file: BufferedReader, size: int, table: bytes) -> tuple[memoryview, int | None]:
    """Return the rest of an entry and the checksum of the whole entry, which is None if it cannot be read.

    A thread does this while NumPy is imported. That makes a cached check of a large dataset over 5% faster.
    """
    # Unlike a bytearray, anonymous memory is not filled with zeros first. It cannot have a size of 0.
    data = memoryview(mmap.mmap(-1, size + 1, access=mmap.ACCESS_COPY))[:size]
    checksum = None

    def read() -> None:
        nonlocal checksum
        with suppress(OSError):
            file.readinto(data)
            checksum = _checksum([table, data])

    thread = threading.Thread(target=read)
    thread.start()
    import_module("numpy")
    thread.join()
    return data, checksum


def _padding(size: int) -> int:
    """Return the number of bytes to add after an array, so that the next one is aligned."""
    return -size % _ALIGNMENT


def save(key: object, entry: Entry, state: bytes = b"") -> None:
    """Save an entry, and evict the oldest entries if the cache is then too large."""
    import numpy as np

    arrays = {name: value for name, value in entry.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in entry.items() if name not in arrays}
    shapes = {name: (array.dtype.str, list(array.shape)) for name, array in arrays.items()}
    parts: list[Any] = [msgspec.msgpack.encode(_Contents(_identity(key, state), values, shapes))]
    for array in arrays.values():
        parts.append(array.ravel().view(np.uint8))
        parts.append(bytes(_padding(array.nbytes)))
    size = _HEADER.size + sum(map(len, parts))
    if size > MAX_BYTES:
        return
    path = _path(key)
    temporary = path.with_suffix(f".{os.urandom(8).hex()}{_SUFFIX}")
    try:
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(temporary, "xb") as file:
                file.writelines([_HEADER.pack(_checksum(parts), len(parts[0])), *parts])
            os.replace(temporary, path)
            _evict(path.parent)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _evict(folder: Path) -> None:
    entries = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # another run may be evicting at the same time
            entries.append((path.stat(), path))
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MAX_BYTES:
            with suppress(OSError):
                path.unlink()


def _checksum(parts: Sequence[Any]) -> int:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum


def _path(key: object) -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    folder = os.environ.get("DETCHECK_CACHE_DIR") or os.path.join(base, "detcheck")
    return Path(folder, "facts", f"{zlib.crc32(ascii((_reader_code_checksum(), key)).encode()):08x}{_SUFFIX}")


def _identity(key: object, state: bytes) -> tuple[str, bytes]:
    return ascii((__version__, _reader_code_checksum(), key)), state


@cache
def _reader_code_checksum() -> int:
    """Return a checksum of the state of the readers' files. In a checkout they change while the version does not."""
    package = os.path.dirname(os.path.dirname(__file__))
    sources = [os.path.join(package, name) for name in _OTHER_READER_CODE]
    for folder, subfolders, names in os.walk(os.path.dirname(__file__)):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        sources += [os.path.join(folder, name) for name in names]
    states = []
    for path in sorted(sources):
        with suppress(OSError):  # a frozen program has no source files
            status = os.stat(path)
            states.append((status.st_size, status.st_mtime_ns))
    return zlib.crc32(repr(states).encode())
