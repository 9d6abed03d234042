"""Reads the top-level object of a COCO file, and each of its lists."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from detcheck.core.defects import Defect
from detcheck.core.errors import Unparsable
from detcheck.core.progress import Progress
from detcheck.datasets.coco import foreign
from detcheck.datasets.coco.arrays import read_array
from detcheck.datasets.coco.join import Columns, join
from detcheck.datasets.coco.lines import Lines
from detcheck.datasets.coco.locate import CocoRows
from detcheck.datasets.coco.rows import (
    DECODERS,
    LARGE_FILE_DECODERS,
    OTHER_LIST_DECODER,
)
from detcheck.datasets.coco.syntax_errors import as_unparsable
from detcheck.datasets.coco.text import InvalidJson, JsonText
from detcheck.datasets.dataset import Dataset, Rows
from detcheck.utils.text import quote
from detcheck.utils.workers.pool import Workers

PARALLEL_THRESHOLD = 32 << 20  # bytes; for a smaller file, starting workers takes more time than they save
SCREENING_THRESHOLD = 8 << 20  # bytes; in a smaller file, every mask is parsed and compared with its box
_IF_MISSING = {"categories": Defect.NO_CATEGORIES, "images": Defect.NO_IMAGES, "annotations": Defect.NO_ANNOTATIONS}


def read_file(rows: CocoRows, progress: Progress, running: Workers | None = None) -> Dataset:
    """Read the COCO file at `rows.path`, and record in `rows` where its rows are. Raises `Unparsable`.

    For a large file it starts workers, unless the caller has some that are `running`.
    """
    try:
        with (
            JsonText.open(rows.path, rows.converted) as text,
            Workers(large=text.size > PARALLEL_THRESHOLD and not text.is_converted and not running) as workers,
        ):
            has_bom = text.read(0, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
            start = len(codecs.BOM_UTF8) if has_bom else 0
            reader = _ObjectReader(text, rows, running or workers, progress)
            lists = reader.read(start)
    except OSError as error:
        raise Unparsable.from_os(rows.path, error) from None
    missing = DECODERS.keys() - lists.keys()
    for name in missing:
        lists[name] = _columns(name, [])
    dataset = join(rows.path, lists, rows)
    dataset.mark(Defect.BYTE_ORDER_MARK, has_bom)
    dataset.mark(Defect.NO_INFO, "info" not in reader.keys)
    for name in missing:
        dataset.mark(_IF_MISSING[name], 0)
    return dataset


def from_rows(name: str, rows: Rows, chunks: Mapping[str, Iterable[list[Any]]]) -> Dataset:
    """Return a dataset for rows that are already in memory. `chunks` has those of each of the three lists."""
    return join(name, {key: _columns(key, chunks[key]) for key in DECODERS}, rows)


def _columns(name: str, chunks: Iterable[list[Any]]) -> Columns:
    columns = Columns()
    for rows in chain([[]], chunks):  # the empty chunk creates the columns
        columns.add(len(rows), DECODERS[name].to_columns(rows))
    return columns


class _ObjectReader:
    """Reads the top-level object. It accepts the same text as Python's parser, and fails with the same messages."""

    def __init__(self, text: JsonText, rows: CocoRows, workers: Workers, progress: Progress) -> None:
        self.keys: set[str] = set()  # those that have been read
        self._text = text
        self._rows = rows
        self._workers = workers
        self._progress = progress
        self._decoders = LARGE_FILE_DECODERS if text.size > SCREENING_THRESHOLD else DECODERS
        self._lists: dict[str, Columns] = {}
        self._not_lists: dict[str, int] = {}  # the offsets of the values that must be lists, and are not

    def read(self, offset: int) -> dict[str, Columns]:
        """Return the columns of each list in the object that starts at `offset`."""
        try:
            self._read_object(offset)
            self._require_lists()
        except InvalidJson as error:
            invalid = as_unparsable(self._text, error, self._rows.lines)
            raise foreign.other_file(self._text, invalid.error) or invalid from None
        self._reject_other_format("KeyError: 'categories'")
        return self._lists

    def _read_object(self, offset: int) -> None:
        text = self._text
        offset = self._require_object(offset)
        first, start = text.peek(offset)
        if first == "}":
            offset = start + 1
        else:
            separator = ","
            while separator == ",":
                offset = self._read_member(offset)
                separator, offset = text.expect(offset, ",}", "Expecting ',' delimiter")
        extra, offset = text.peek(offset)
        if extra:
            raise InvalidJson(offset, "Extra data")

    def _require_object(self, offset: int) -> int:
        """Return the offset after the opening brace."""
        text = self._text
        first, offset = text.peek(offset)
        if first == "{":
            return offset + 1
        if first == "[":
            raised = "AssertionError: annotation file format <class 'list'> not supported"
            self._reject_other_format(raised)
            fix = 'use a file with "images", "annotations" and "categories"'
            raise Unparsable(Lines().place(text, offset), "contains a list, not a COCO object", raised, fix)
        if first in ("\xff", "\xfe"):
            text.read_utf8(offset, offset + 1)  # raises the encoding error for a file in UTF-16
        raise InvalidJson(offset, "Expecting value")

    def _read_member(self, offset: int) -> int:
        """Read one key and its value, and return the offset after them. Of two equal keys, the last one is used."""
        text = self._text
        _, after_quote = text.expect(offset, '"', "Expecting property name enclosed in double quotes")
        key, offset = text.value(after_quote - 1)
        self.keys.add(key)
        _, offset = text.expect(offset, ":", "Expecting ':' delimiter")
        first, offset = text.peek(offset)
        if first == "[":
            self._not_lists.pop(key, None)
            return self._read_list(key, offset)
        if key in DECODERS:
            self._not_lists[key] = offset
        _, offset = text.value(offset)
        return offset

    def _read_list(self, key: str, offset: int) -> int:
        """Read the list that starts at `offset`, and return the offset after it."""
        text = self._text
        columns = Columns()
        self._lists[key] = columns
        self._rows.chunks[key] = []
        for chunk in read_array(text, offset, self._decoders.get(key, OTHER_LIST_DECODER), self._workers):
            self._rows.chunks[key].append([columns.rows, chunk.start, chunk.end])
            self._rows.lines.add_chunk(text, chunk.start, chunk.end, chunk.extent)
            expected_rows = 2 * chunk.rows * text.size // (chunk.end - chunk.start)
            columns.add(chunk.rows, chunk.columns, expected_rows)
            offset = chunk.end
            self._progress(f"reading {os.path.basename(text.path)}", offset, text.size)
        return offset

    def _require_lists(self) -> None:
        if not self._not_lists:
            return
        self._reject_other_format("TypeError")
        key, offset = next(iter(self._not_lists.items()))
        value, _ = self._text.value(offset)
        place = self._rows.lines.place(self._text, offset)
        message = f'has {quote(value, 30)} for "{key}", not a list'
        raise Unparsable(place, message, "TypeError", f'write "{key}" as a list of objects')

    def _reject_other_format(self, raised: str) -> None:
        """Raise `Unparsable` if the file has no list of images, and is in the format of another tool."""
        if "images" in self._lists:
            return
        other = foreign.other_json(self._text, raised)
        if other is not None:
            raise other
