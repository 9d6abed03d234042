"""Finds a row of a COCO file again, to show it in a report."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec import Struct, field

from detcheck.core.defects import Table
from detcheck.core.encoding import UTF8
from detcheck.core.place import Place, Related
from detcheck.datasets.coco.arrays import row_spans
from detcheck.datasets.coco.lines import Lines
from detcheck.datasets.coco.text import JsonText
from detcheck.utils.text import quote

LIST_OF = {Table.CATEGORY: "categories", Table.IMAGE: "images", Table.ANNOTATION: "annotations"}
# The field that identifies a row if its id is the problem.
_IDENTIFYING_FIELD = {Table.CATEGORY: "name", Table.IMAGE: "file_name", Table.ANNOTATION: "image_id"}


class CocoRows(Struct, dict=True):
    """Where the rows of a COCO file are. The reader fills it in."""

    path: str
    lines: Lines = field(default_factory=Lines)
    # For each list, the first row, the start and the end of each of its chunks.
    chunks: dict[str, list[list[int]]] = field(default_factory=dict)
    encoding: str = UTF8

    @cached_property
    def converted(self) -> bytes | None:
        """The content in UTF-8, if the file is in another encoding. In GBK, a byte of a letter can be a backslash."""
        if self.encoding == UTF8:
            return None
        with open(self.path, "rb") as file:
            return file.read().decode(self.encoding, "replace").encode()

    def show(self, table: Table, row: int, field: str) -> Related:
        if table is Table.FILE:
            return Related(Place(self.path, 1, 1, offset=0), "")
        with JsonText.open(self.path, self.converted) as text:
            start, end = self._span(text, table, row)
            item, _ = text.value(start)
            key = re.search(rb'"%b"\s*:' % field.encode(), text.read(start, end))
            place = self.lines.place(text, start + (key.start() if key else 0))
        if not isinstance(item, dict):
            return Related(place, f"{table.value} is {quote(item)}, not an object")
        fields = ("file_name", "width", "height") if field == "width" else (field,)
        values = ", ".join(f"{name} {quote(item[name])}" if name in item else f"no {name}" for name in fields)
        identifier = _IDENTIFYING_FIELD[table] if field == "id" else "id"
        if identifier in item:
            subject = f"{table.value} with {identifier} {quote(item[identifier])}"
        else:
            subject = f"{table.value} number {row + 1:,}"
        return Related(place, f"{subject} has {values}")

    def item(self, table: Table, row: int) -> Any:
        """Return a row as Python's parser reads it."""
        with JsonText.open(self.path, self.converted) as text:
            start, _ = self._span(text, table, row)
            return text.value(start)[0]

    def keypoint_names(self, category: int) -> list[str]:
        """Return the names that the category in a row gives to its keypoints."""
        item = self.item(Table.CATEGORY, category)
        names = item.get("keypoints") if isinstance(item, dict) else None
        return list(map(str, names)) if isinstance(names, list) else []

    def _span(self, text: JsonText, table: Table, row: int) -> tuple[int, int]:
        chunks = self.chunks[LIST_OF[table]]
        index = bisect_right(chunks, row, key=lambda chunk: chunk[0]) - 1
        first_row, start, end = chunks[index]
        return next(islice(row_spans(text, start, end), row - first_row, None))
