"""Opens small files by the thousand, without Python's file objects, which cost more than the reading."""

import os
from collections.abc import Callable, Sequence

Locate = Callable[[Sequence[str]], list[str]]  # where the files of these names are; an empty name stays empty

# Without O_NONBLOCK, a pipe in place of a file would wait for a writer.
READING = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


def _seek_and_read(descriptor: int, count: int, offset: int) -> bytes:
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, count)


read_at = getattr(os, "pread", _seek_and_read)  # Windows has none
