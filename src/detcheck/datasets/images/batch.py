"""Reads the headers of a batch of image files. Workers run this module, so it does not import NumPy."""

from __future__ import annotations

import os
import struct
import time
from collections.abc import Callable, Sequence
from itertools import starmap, takewhile
from stat import S_ISREG
from typing import BinaryIO

from detcheck.core.defects import Defect
from detcheck.datasets.files import READ_FLAGS, read_at
from detcheck.datasets.fingerprint import Stamp, has_change_time, stamp_of
from detcheck.datasets.images.content import content_key
from detcheck.datasets.images.decode import header_of
from detcheck.datasets.images.headers import HEAD_BYTES, TAIL_BYTES, TIFF, Header, quick_header
from detcheck.utils.slow_drives import map_files

# The result for a file is a row of integers. These are its columns.
STAMP = slice(0, 4)
SIZE = slice(4, 6)  # width and height
ROTATION = 6  # which decoders rotate the image; see exif.py
CONTENT_KEY = 7  # see content.py
ROW_LENGTH = 8

FileDefects = dict[int, tuple[str, str]]  # for the index of a file: the name of a Defect, and a remark
ReadValues = Callable[[BinaryIO], Header]  # reads a whole file, and returns a header with `values`

_ROW = struct.Struct(f"{ROW_LENGTH}q")
_NO_STAMP = (-1, 0, 0, 0)
_UNCOMPRESSED = (b"BM", *TIFF)  # how the formats start that usually store raw pixels


def read_batch(
    paths: Sequence[str], known: Sequence[list[int]], deadline: float, *, decode: bool | ReadValues
) -> tuple[bytes, FileDefects, dict[int, bytes]]:
    """Return the packed rows of as many files as can be read before the deadline, their defects, and their values.

    `known` is empty, or has the row of each file from an earlier run. A file that has not changed is not read again.
    `decode` says whether the pixels are decoded too. It may also be a function that reads the whole file.
    """
    defects: FileDefects = {}
    values = {}

    def row_of(position: int) -> Sequence[int]:
        if time.time() > deadline:
            return ()
        path = paths[position]
        try:
            if known and _is_unchanged(path, known[position][STAMP]):
                return known[position]
            stamp, header, key = _read(path, decode=decode)
        except (OSError, ValueError) as error:
            stamp = _NO_STAMP
            header = _header_of_error(path, error)
            key = 0
        if not isinstance(header, Header):
            return (*stamp, *header, key)
        if callable(decode):
            values[position] = header.values
        if header.defect:
            defects[position] = header.defect, header.remark
        return (*stamp, header.width, header.height, header.rotation, key)

    rows = list(takewhile(bool, map_files(row_of, range(len(paths)))))
    for position in range(len(rows), len(paths)):  # a thread may have read a file after one that was too late
        defects.pop(position, None)
        values.pop(position, None)
    return b"".join(starmap(_ROW.pack, rows)), defects, values


def _is_unchanged(path: str, stamp: list[int]) -> bool:
    return bool(has_change_time(stamp)) and [*stamp_of(path, os.stat(path))] == stamp


def _read(path: str, *, decode: bool | ReadValues) -> tuple[Stamp, Header | tuple[int, int, int], int]:
    """Return the stamp, the header and the content key of a file.

    For speed, the header of a typical file is only its width, height and rotation.
    """
    descriptor = os.open(path, READ_FLAGS)
    try:
        status = os.fstat(descriptor)
        stamp = stamp_of(descriptor, status)
        size = status.st_size
        if not (size and S_ISREG(status.st_mode)):
            remark = "the file is empty" if S_ISREG(status.st_mode) else "it is not a file"
            return stamp, Header(defect=Defect.FILE_UNREADABLE.name, remark=remark), 0
        if callable(decode):
            with open(descriptor, "rb", closefd=False) as file:
                return stamp, decode(file), 0
        head = read_at(descriptor, HEAD_BYTES, 0)
        tail = read_at(descriptor, TAIL_BYTES, size - TAIL_BYTES if size > TAIL_BYTES else 0)
        if not decode and (quick := quick_header(head, tail, size)):
            return stamp, quick, content_key(size, tail)
        sample = tail
        if head.startswith(_UNCOMPRESSED):  # these often have one size, and end with equal tags or a black border
            sample += read_at(descriptor, HEAD_BYTES, size // 2)
        with open(descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return stamp, header_of(file, size, decode=decode), content_key(size, sample)
    finally:
        os.close(descriptor)


def _header_of_error(path: str, error: Exception) -> Header:
    if isinstance(error, OSError) and os.path.exists(path):
        return Header(defect=Defect.FILE_UNREADABLE.name, remark=str(error.strerror))
    return Header(defect=Defect.FILE_MISSING.name)
