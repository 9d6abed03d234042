"""Reads a batch of VOC XML files. Workers run this module, so it does not import NumPy."""

from __future__ import annotations

import os
from array import array
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain
from operator import or_
from sys import intern
from typing import Any

import msgspec

from detcheck.core.defects import Defect
from detcheck.datasets.voc.fields import FILE_FIELDS, OBJECT_FIELDS, PARSE_ERRORS, Texts, read_fields
from detcheck.utils.slow_drives import map_files

_NAN = float("nan")


class XmlColumns:
    """The content of some XML files as flat columns. There are two sizes for each file, and four corners for each
    object.
    """

    def __init__(self, paths: Sequence[str], encoding: str | None = None) -> None:
        """For `encoding`, see `fields.parse`."""
        self.object_counts = array("q")
        unread = {}
        file_texts: list[str | None] = []
        object_texts: list[str | None] = []
        for row, texts in enumerate(map_files(partial(_read_file, encoding), paths)):
            if isinstance(texts, Defect):
                unread[row] = texts
                texts = [None] * len(FILE_FIELDS)
            file_texts += texts[: len(FILE_FIELDS)]
            object_texts += texts[len(FILE_FIELDS) :]
            self.object_counts.append((len(texts) - len(FILE_FIELDS)) // len(OBJECT_FIELDS))

        ids, *sides = _columns(file_texts, len(FILE_FIELDS))
        self.sizes, size_defects = _numbers(sides, malformed=Defect.NO_SIZE, not_integer=Defect.SIZE_NOT_INTEGER)
        self.file_defects = array("Q", map(or_, map(_defects_of_id, ids), size_defects))
        for row, defect in unread.items():
            self.file_defects[row] = defect.bit

        names, difficult, poses, truncated, boxes, *corners = _columns(object_texts, len(OBJECT_FIELDS))
        self.names = [intern(name) if name else None for name in names]  # equal names are then sent only once
        self.corners, box_defects = _numbers(
            corners, malformed=Defect.MALFORMED_BOX, not_integer=Defect.CORNER_NOT_INTEGER
        )
        if None in boxes:
            box_defects = [
                Defect.NO_BOX.bit if box is None else bits for box, bits in zip(boxes, box_defects, strict=True)
            ]
        self.object_defects = array(
            "Q", map(or_, map(_defects_of_object, names, difficult, poses, truncated), box_defects)
        )


def _read_file(encoding: str | None, path: str) -> Texts | Defect:
    if not path:
        return Defect.SHORT_LIST_LINE
    try:
        return read_fields(path, encoding)
    except UnicodeDecodeError:
        return Defect.XML_NOT_TEXT
    except PARSE_ERRORS:
        return Defect.XML_BROKEN if os.path.isfile(path) else Defect.XML_MISSING


def _columns(texts: Texts, count: int) -> list[Texts]:
    return [texts[column::count] for column in range(count)]


def _numbers(columns: Sequence[Texts], *, malformed: Defect, not_integer: Defect) -> tuple[array[float], list[int]]:
    """Return the numbers row by row, and the defect bits of each row. All numbers of a malformed row are NaN."""
    rows: list[Any] = list(zip(*columns, strict=True))
    if integers := _as_integers(list(chain.from_iterable(rows))):
        return integers, [0] * len(rows)
    numbers = array("d")
    defects = []
    for row in rows:
        try:
            numbers.fromlist(list(map(float, row)))
        except (TypeError, ValueError):
            numbers.fromlist([_NAN] * len(row))
            defects.append(malformed.bit)
        else:
            defects.append(0 if all(map(_is_integer, row)) else not_integer.bit)
    return numbers, defects


def _as_integers(texts: list[str]) -> array[float] | None:
    """Convert all texts at once, which is several times faster, if each is a plain integer."""
    try:
        numbers = array("d", msgspec.json.decode(f"[{','.join(texts)}]", type=list[int]))
    except (TypeError, OverflowError, msgspec.DecodeError):
        return None
    return numbers if len(numbers) == len(texts) else None


def _defects_of_id(text: str | None) -> int:
    return 0 if text is None or _is_integer(text) else Defect.XML_ID_NOT_INTEGER.bit


@lru_cache(10_000)
def _defects_of_object(name: str | None, difficult: str | None, pose: str | None, truncated: str | None) -> int:
    defects = Defect.NO_CATEGORY.bit if name is None else 0
    if difficult is None:
        defects |= Defect.NO_DIFFICULT.bit
    elif not _is_integer(difficult):
        defects |= Defect.DIFFICULT_NOT_INTEGER.bit
    elif int(difficult):
        defects |= Defect.DIFFICULT.bit
    if pose is None:
        defects |= Defect.NO_POSE.bit
    if truncated is None or not _is_integer(truncated):
        defects |= Defect.NO_TRUNCATED.bit
    return defects


def _is_integer(text: str) -> bool:
    try:
        int(text)
    except ValueError:
        return False
    return True
