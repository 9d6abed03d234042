"""Helpers for reading thousands of small files. Python's file objects would take more time than the reading."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

Locate = Callable[[Sequence[str]], list[str]]  # turns names into paths on this machine; "" stays ""

# Without O_NONBLOCK, opening a named pipe would wait for a writer.
READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class ListedImage(NamedTuple):
    """An image that has a label file of its own."""

    name: str
    labels: str  # the path of its label file on this machine; empty for a blank line
    list_path: str  # empty if it was found in a folder
    line: int


def _seek_and_read(descriptor: int, count: int, offset: int) -> bytes:
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, count)


read_at = getattr(os, "pread", _seek_and_read)  # Windows has no pread
