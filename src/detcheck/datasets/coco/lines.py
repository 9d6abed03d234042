"""Converts byte offsets into lines and columns, without reading the whole file again."""

from __future__ import annotations

from bisect import bisect_right

import numpy as np
from msgspec import Struct, field

from detcheck.core.place import Place
from detcheck.datasets.coco.text import JsonText

Extent = tuple[int, int]  # the number of line breaks in some text, and of characters after the last one

_BLOCK = 1 << 22
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def extent_of(data: bytes) -> Extent:
    """Return the `Extent` of UTF-8 text."""
    last_line = data[data.rfind(b"\n") + 1 :]
    breaks = 0
    if len(last_line) < len(data):
        breaks = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # faster than bytes.count
    if not last_line.isascii():
        last_line = last_line.translate(None, _CONTINUATION_BYTES)  # leaves one byte for each character
    return breaks, len(last_line)


class Lines(Struct):
    """The line and column of some offsets in a file. Those of any other offset are counted from the nearest one."""

    known: list[list[int]] = field(default_factory=lambda: [[0, 1, 1]])  # offset, line and column

    def add_chunk(self, text: JsonText, start: int, end: int, extent: Extent) -> None:
        """Record the position of the end of a chunk. Chunks must be added in the order of the file."""
        line, column = self._position(text, start)
        line, column = _advance(line, column, extent)
        self.known.append([end, line, column])

    def place(self, text: JsonText, offset: int) -> Place:
        return Place(text.path, *self._position(text, offset), offset=None if text.is_converted else offset)

    def _position(self, text: JsonText, offset: int) -> tuple[int, int]:
        nearest = bisect_right(self.known, offset, key=lambda point: point[0]) - 1
        known_offset, line, column = self.known[nearest]
        for start in range(known_offset, offset, _BLOCK):
            line, column = _advance(line, column, extent_of(text.read(start, min(start + _BLOCK, offset))))
        return line, column


def _advance(line: int, column: int, extent: Extent) -> tuple[int, int]:
    breaks, characters = extent
    if breaks:
        return line + breaks, 1 + characters
    return line, column + characters
