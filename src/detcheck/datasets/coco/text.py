"""Reads a JSON file by byte offset, so that the whole file is never in memory."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from detcheck.utils.patterns import regex

_SPACE = regex(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()
_FIRST_WINDOW = 1 << 16
_WINDOW_MARGIN = 32  # a value that ends, or an error that occurs, this close to the end of a window may be cut off


class InvalidJson(Exception):
    """The JSON is invalid at a byte offset. `cause` is the message of Python's parser, or another exception.

    It has no line number, because lines are counted only for an error that is reported.
    """

    def __init__(self, offset: int, cause: Exception | str) -> None:
        super().__init__(offset, cause)
        self.offset = offset
        self.cause = cause


class JsonText:
    """An open JSON file in UTF-8, of which a small window is in memory."""

    def __init__(self, path: str, file: BinaryIO, *, is_converted: bool = False) -> None:
        self.path = path
        self.file = file
        self.is_converted = is_converted  # the file is in another encoding, so its own offsets differ
        self.size = file.seek(0, os.SEEK_END)
        self._window = ""  # decoded as Latin-1, so that an index is a byte offset
        self._window_start = 0

    @classmethod
    @contextmanager
    def open(cls, path: str, converted: bytes | None = None) -> Iterator[JsonText]:
        """Open a file. If it is in another encoding, `converted` is its content in UTF-8."""
        if converted is not None:
            yield cls(path, io.BytesIO(converted), is_converted=True)
            return
        with open(path, "rb") as file:
            yield cls(path, file)

    def read(self, start: int, end: int) -> bytes:
        self.file.seek(start)
        return self.file.read(end - start)

    def read_utf8(self, start: int, end: int) -> bytes:
        """Return the bytes between two offsets. Raises `InvalidJson` if they are not valid UTF-8."""
        data = self.read(start, end)
        if not data.isascii():
            try:
                data.decode()
            except UnicodeDecodeError as error:
                raise InvalidJson(start + error.start, error) from None
        return data

    def peek(self, offset: int) -> tuple[str, int]:
        """Return the next character that is not whitespace, and its offset. It is empty at the end of the file."""
        while offset < self.size:
            index = self._index_of(offset)
            after = _SPACE.match(self._window, index).end()  # type: ignore[union-attr]
            offset += after - index
            if after < len(self._window):
                return self._window[after], offset
        return "", offset

    def expect(self, offset: int, allowed: str, message: str) -> tuple[str, int]:
        """Return the next character and the offset after it. Raises `InvalidJson` if it is not in `allowed`."""
        found, offset = self.peek(offset)
        if not found or found not in allowed:
            raise InvalidJson(offset, message)
        return found, offset + 1

    def skip_value(self, offset: int) -> int:
        """Return the end of the value that starts at `offset`. It uses Python's parser, as the frameworks do."""
        index = self._index_of(offset)
        while True:
            safe_end = len(self._window) - _WINDOW_MARGIN
            reaches_file_end = self._window_start + len(self._window) >= self.size
            try:
                end = _DECODER.raw_decode(self._window, index)[1]
                if reaches_file_end or end < safe_end:
                    return self._window_start + end
            except json.JSONDecodeError as error:
                if reaches_file_end or (error.pos < safe_end and not error.msg.startswith("Unterminated")):
                    raise InvalidJson(self._window_start + error.pos, error.msg) from None
            except (RecursionError, ValueError) as error:  # nested too deeply, or a number of thousands of digits
                raise InvalidJson(offset, error) from None
            self._load(offset, max(_FIRST_WINDOW, 4 * (len(self._window) - index)))
            index = 0

    def value(self, offset: int) -> tuple[Any, int]:
        """Return the value that starts at `offset`, and its end."""
        end = self.skip_value(offset)
        return json.loads(self.read_utf8(offset, end)), end

    def items(self, offset: int) -> Iterator[tuple[int, int]]:
        """Yield the start and the end of each item of an array, beginning with the item at `offset`."""
        separator = ","
        while separator == ",":
            start = self.peek(offset)[1]
            end = self.skip_value(start)
            separator, offset = self.expect(end, ",]", "Expecting ',' delimiter")
            yield start, end

    def _index_of(self, offset: int) -> int:
        """Return the index of an offset in the window, after moving the window there if necessary."""
        if not 0 <= offset - self._window_start < len(self._window):
            self._load(offset, _FIRST_WINDOW)
        return offset - self._window_start

    def _load(self, offset: int, size: int) -> None:
        self._window = self.read(offset, offset + size).decode("latin-1")
        self._window_start = offset
