"""Reads a long JSON array of objects in chunks, with several processes if the file is large.

The file is divided into cells of `CHUNK` bytes. A chunk goes from one row to the first row of a later cell. That row is
guessed by searching for `}`, `,`, `{` and the key that the rows start with.

A wrong guess is always detected: if a chunk starts at a real row and is valid JSON, it also ends at a real row. After a
wrong guess, Python's parser finds the rows one by one.

A worker must also guess where its first row is. So its chunk is used only if it starts exactly where the last used
chunk ends.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import takewhile
from typing import Any

import msgspec
from msgspec import Struct

from detcheck.datasets.coco.lines import Extent, extent_of
from detcheck.datasets.coco.text import InvalidJson, JsonText
from detcheck.utils.patterns import regex
from detcheck.utils.workers.pool import Workers

CHUNK = 1 << 19
_CHUNKS_PER_JOB = 4
_FIRST_KEY = regex(rb'\{\s*("\w+")')
_CLOSING = regex(rb"\}\s*\]")
# Python rejects an integer of over 4,300 digits, but msgspec skips it. Every 61st byte is enough to notice one.
_SAMPLE_STEP = 61
_LONG_NUMBER = b"0" * (4300 // _SAMPLE_STEP)
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class RowDecoder(Struct, frozen=True):
    """The fields to decode from each row of a list, and the function that converts such rows into columns."""

    row: type[msgspec.Struct]
    to_columns: Callable[[list[Any]], dict[str, Any]]
    typical_rows: Sequence[type[msgspec.Struct]] = ()  # stricter and faster; the first that fits a whole chunk is used


class Chunk(Struct, frozen=True):
    """Consecutive rows of an array, as columns."""

    start: int
    end: int  # the offset of the next row, or the offset after the array
    is_last: bool
    rows: int
    columns: dict[str, Any]
    extent: Extent


def read_array(text: JsonText, offset: int, decoder: RowDecoder, workers: Workers) -> Iterator[Chunk]:
    """Yield the chunks of the array whose `[` is at `offset`. There is always at least one."""
    first, position = text.peek(offset + 1)
    if first == "]":
        yield _chunk(position, b"]", [], decoder, is_last=True)
        return
    key = _FIRST_KEY.match(text.read(position, position + 256))
    boundary = re.compile(rb"\}\s*,\s*(\{)\s*" + (key[1] if key else b""))
    span = CHUNK * _CHUNKS_PER_JOB
    starts = range(position - position % CHUNK + CHUNK, text.size, span) if workers.count else ()
    jobs = ((text.path, start, start + span, boundary, decoder) for start in starts)
    prefetched: dict[int, Chunk] = {}
    prefetched_until = starts[0] if starts else text.size
    with closing(workers.map(_read_ahead, jobs)) as results:
        while True:
            while prefetched_until <= position < text.size:
                prefetched = {chunk.start: chunk for chunk in next(results)}
                prefetched_until += span
            chunk = prefetched.get(position) or _read_chunk(text, position, boundary, decoder)
            yield chunk
            if chunk.is_last:
                return
            position = chunk.end


def _read_ahead(path: str, start: int, stop: int, boundary: re.Pattern[bytes], decoder: RowDecoder) -> list[Chunk]:
    """Return the chunks that start between two offsets, from a guessed first row. This runs in a worker."""
    chunks: list[Chunk] = []
    # If the guess is right and the JSON is invalid, the main process finds the same error and reports it.
    with JsonText.open(path) as text, suppress(InvalidJson):
        guess = _guess_row(text, start, boundary)
        if guess is None:
            return chunks
        _, position = guess
        while position < stop:
            chunk = _read_chunk(text, position, boundary, decoder)
            chunks.append(chunk)
            if chunk.is_last:
                break
            position = chunk.end
    return chunks


def _guess_row(text: JsonText, offset: int, boundary: re.Pattern[bytes]) -> tuple[int, int] | None:
    """Return the probable end of a row at or after `offset`, and the start of the next row."""
    for window in (CHUNK // 32, CHUNK):
        if found := boundary.search(text.read(offset, offset + window)):
            return offset + found.start() + 1, offset + found.start(1)
    return None


def _read_chunk(text: JsonText, start: int, boundary: re.Pattern[bytes], decoder: RowDecoder) -> Chunk:
    """Read the chunk that starts with the row at `start`."""
    next_cell = start - start % CHUNK + CHUNK
    if guess := _guess_row(text, next_cell, boundary):
        end, after = guess
        data = text.read_utf8(start, after)
        if rows := _decode_quickly(data, end - start, *decoder.typical_rows, decoder.row):
            return _chunk(start, data, rows, decoder, is_last=False)

    end = _end_of_last_row(text, start, next_cell) or _parse_until(text, start, next_cell)
    separator, after = text.expect(end, ",]", "Expecting ',' delimiter")
    is_last = separator == "]"
    if not is_last:
        _, after = text.peek(after)
    data = text.read_utf8(start, after)
    try:
        rows = _decode_quickly(data, end - start, decoder.row) or _decode_leniently(data[: end - start], decoder.row)
    except RecursionError as error:
        raise InvalidJson(start, error) from None
    return _chunk(start, data, rows, decoder, is_last=is_last)


def _chunk(start: int, data: bytes, rows: list[Any], decoder: RowDecoder, *, is_last: bool) -> Chunk:
    return Chunk(start, start + len(data), is_last, len(rows), decoder.to_columns(rows), extent_of(data))


def _parse_until(text: JsonText, start: int, stop: int) -> int:
    """Parse rows one by one, and return the end of the first row that ends after `stop`, or of the last row."""
    end = start
    for _, end in text.items(start):
        if end > stop:
            break
    return end


def _end_of_last_row(text: JsonText, start: int, stop: int) -> int | None:
    """Return the end of the last row of the array, if the first `}]` before `stop` closes the array."""
    data = text.read(start, stop)
    found = _CLOSING.search(data)
    if found and _decode_quickly(data, found.start() + 1, msgspec.Raw):
        return start + found.start() + 1
    return None


def row_spans(text: JsonText, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each row of the chunk between these offsets."""
    data = text.read(start, end)
    rows = _decode_quickly(data, len(data.rstrip()) - 1, msgspec.Raw)  # without the `,` or `]` at the end
    if rows is None:
        yield from takewhile(lambda span: span[0] < end, text.items(start))
        return
    position = 0
    for row in rows:
        position = data.index(memoryview(row)[0], position)  # only spaces and a comma come before it
        yield start + position, start + position + len(row)
        position += len(row)


@cache
def _list_decoder(row: type) -> msgspec.json.Decoder[list[Any]]:
    return msgspec.json.Decoder(list[row])  # type: ignore[valid-type]


def _decode_quickly(data: bytes, length: int, *row_types: type) -> list[Any] | None:
    """Decode the rows in the first `length` bytes with the first type that fits, or return None."""
    if _LONG_NUMBER in data[::_SAMPLE_STEP].translate(_DIGITS_TO_ZERO):
        return None
    array = b"".join([b"[", memoryview(data)[:length], b"]"])
    for row_type in row_types:
        with suppress(msgspec.DecodeError, RecursionError):
            return _list_decoder(row_type).decode(array)
    return None


def _decode_leniently(data: bytes, row: type[msgspec.Struct]) -> list[Any]:
    """Decode rows that only Python's parser accepts: with NaN or a lone surrogate, or that are not objects."""
    fields = msgspec.structs.fields(row)

    def convert(item: Any) -> msgspec.Struct:
        if not isinstance(item, dict):
            return row()
        values = {}
        for field in fields:
            if field.name in item:
                value = item[field.name]
                values[field.name] = msgspec.Raw(json.dumps(value)) if field.type is msgspec.Raw else value
        return row(**values)

    return [convert(item) for item in json.loads(b"[%b]" % data)]
