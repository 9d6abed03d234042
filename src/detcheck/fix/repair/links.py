"""Reads the ids of a COCO file, and all references to them, as they are written. A dataset has only row numbers."""

from __future__ import annotations

from array import array
from collections import defaultdict
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from detcheck.core.defects import Table
from detcheck.datasets.coco.arrays import RowDecoder, read_array
from detcheck.datasets.coco.locate import CocoRows
from detcheck.datasets.coco.text import JsonText
from detcheck.datasets.dataset import Column
from detcheck.utils.patterns import regex
from detcheck.utils.workers.pool import Workers

Id = str | int | float | None  # None stands for a missing id, and for any value that cannot be one

# The fields that refer to an image or a category, in any list of the file. Tracking datasets link their frames.
REFERENCES = {
    Table.IMAGE: ("image_id", "prev_image_id", "next_image_id", "first_frame_image_id"),
    Table.CATEGORY: ("category_id",),
}
CATEGORY_LISTS = ("category_ids", "neg_category_ids", "pos_category_ids", "not_exhaustive_category_ids")
SEGMENTS = "segments_info"  # of a panoptic annotation; each segment has a category_id

_SINGLE_FIELDS = (*REFERENCES[Table.IMAGE], *REFERENCES[Table.CATEGORY])
_QUOTED_INTEGER = regex(r"\s*([-+]?[0-9]{1,30})(\.0*)?\s*")
_LinkedRow = msgspec.defstruct(
    "_LinkedRow",
    [(name, Any, None) for name in ("id", *_SINGLE_FIELDS, *CATEGORY_LISTS, SEGMENTS)],
    module=__name__,
    gc=False,
)


def whole_number(value: object) -> int | None:
    """Return the integer of 64 bits that an id such as 7, 7.0 or "7" stands for, if there is one."""
    if isinstance(value, str) and (quoted := _QUOTED_INTEGER.fullmatch(value)):
        value = int(quoted[1])
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return int(value) if isinstance(value, int) and -(2**63) <= value < 2**63 else None


def as_id(value: object) -> Id:
    return value if isinstance(value, str | int | float) and value == value else None  # NaN equals nothing


class IdColumn:
    """The values of one field in all rows of a list. Each spelling is stored once, because most are repeated."""

    def __init__(self) -> None:
        self._code_of: dict[tuple[type, Id], int] = {(type(None), None): 0}
        self._codes = array("i")

    def add(self, first_row: int, values: list[Id]) -> None:
        self._codes.extend([0] * (first_row - len(self._codes)))
        self._codes.extend([self._code_of.setdefault((type(value), value), len(self._code_of)) for value in values])

    @property
    def spellings(self) -> list[Id]:
        return [value for _, value in self._code_of]

    @property
    def codes(self) -> Column:
        """The index in `spellings` for each row, up to the last chunk that has the field."""
        return np.asarray(self._codes)


class Links(Struct):
    """The ids and the references of one file."""

    ids: dict[str, list[Id]] = field(default_factory=lambda: {"images": [], "categories": []})
    # For each annotation, the whole number of its id or 0, and whether the id is written as an integer.
    annotation_ids: Column = field(default_factory=lambda: np.zeros(0, np.int64))
    has_integer_id: Column = field(default_factory=lambda: np.zeros(0, bool))
    columns: dict[tuple[str, str], IdColumn] = field(default_factory=lambda: defaultdict(IdColumn))  # by list and field
    # The rows of each list that have `CATEGORY_LISTS` or `SEGMENTS`, and all the ids in those.
    nesting_rows: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    nested_ids: set[Id] = field(default_factory=set)

    def referenced(self, table: Table) -> set[Id]:
        """Return the ids of images or of categories that something in the file refers to."""
        found = set(self.nested_ids) if table is Table.CATEGORY else set()
        for (_, name), column in self.columns.items():
            if name in REFERENCES[table]:
                found.update(column.spellings)
        return found - {None}


def read_links(text: JsonText, rows: CocoRows, workers: Workers) -> Links:
    """Read the links of a file that `read_file` has read."""
    links = Links()
    annotation_ids = []
    for name, chunks in rows.chunks.items():
        decoder = RowDecoder(_LinkedRow, _annotation_columns if name == "annotations" else _entry_columns)
        _, start, _ = chunks[0]
        first_row = 0
        for chunk in read_array(text, start - 1, decoder, workers):
            for key, values in chunk.columns["references"].items():
                links.columns[name, key].add(first_row, values)
            for row, nested_ids in chunk.columns["nested"].items():
                links.nesting_rows[name].append(first_row + row)
                links.nested_ids.update(nested_ids)
            if name == "annotations":
                annotation_ids.append(chunk.columns["id"])
            elif name in links.ids:
                links.ids[name] += chunk.columns["id"]
            first_row += chunk.rows
    if annotation_ids:
        links.annotation_ids, links.has_integer_id = map(np.concatenate, zip(*annotation_ids, strict=True))
    return links


def _entry_columns(rows: list[Any]) -> dict[str, Any]:
    return {"id": [as_id(row.id) for row in rows], **_reference_columns(rows)}


def _annotation_columns(rows: list[Any]) -> dict[str, Any]:
    numbers = np.array([whole_number(row.id) or 0 for row in rows], np.int64)
    is_integer = np.array([type(row.id) is int for row in rows], bool)
    return {"id": (numbers, is_integer), **_reference_columns(rows)}


def _reference_columns(rows: list[Any]) -> dict[str, Any]:
    references = {}
    nested: dict[int, list[Id]] = {}
    columns = zip(*map(msgspec.structs.astuple, rows), strict=True)
    for name, values in zip(_LinkedRow.__struct_fields__, columns, strict=False):
        if name == "id" or values.count(None) == len(values):
            continue
        if name in _SINGLE_FIELDS:
            references[name] = list(map(as_id, values))
            continue
        for row, items in enumerate(values):
            if not isinstance(items, list):
                continue
            if name == SEGMENTS:
                items = [segment.get("category_id") for segment in items if isinstance(segment, dict)]
            nested.setdefault(row, []).extend(map(as_id, items))
    return {"references": references, "nested": nested}
