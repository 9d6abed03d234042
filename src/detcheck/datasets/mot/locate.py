"""Finds a row of a tracking dataset again, to show it in a report."""

from __future__ import annotations

import codecs
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Table
from detcheck.core.place import Place, Related
from detcheck.datasets.dataset import Column
from detcheck.datasets.files import ListedImage
from detcheck.datasets.mot.labels import read_rows, row_defect
from detcheck.utils.paths import display_path
from detcheck.utils.sniff import sniff_file
from detcheck.utils.text import quote


class MotRows(Struct):
    """Where the rows of a tracking dataset are: in its lists, its label list, or its label files."""

    path: str
    label_list: str | None
    names: Sequence[str]  # of the classes, if there is a label list
    images: Sequence[ListedImage]
    image: Column  # for each annotation, the row of its image
    category: Column

    def show(self, table: Table, row: int, field: str) -> Related:
        if table is Table.FILE:
            return Related(Place(self.path), "the image list")
        if table is Table.ANNOTATION:
            return self._show_object(row)
        if table is Table.CATEGORY:
            return self._show_category(row)
        image = self.images[row]
        if field == "labels":
            return _show_label_file(display_path(image.labels))
        place = Place(image.list_path, image.line)
        if field == "missing labels":
            return Related(place, f"the loader opens {quote(display_path(image.labels), 200)}{_odd_part(image)}")
        return Related(place, f"the line is {quote(image.name)}")

    def _show_category(self, row: int) -> Related:
        if self.label_list:
            return Related(Place(self.label_list, row + 1), f"class {row} is {quote(self.names[row])}")
        objects = np.flatnonzero(self.category >= row)
        return self._show_object(int(objects[0])) if len(objects) else Related(Place(self.path), f"class {row}")

    def _show_object(self, row: int) -> Related:
        image = int(self.image[row])
        path = display_path(self.images[image].labels)
        index = row - int(np.searchsorted(self.image, image))
        with suppress(OSError):
            for number, words in islice(read_rows(path), index, None):
                return _show_row(path, number, words)
        return Related(Place(path), "the file has changed")


def _odd_part(image: ListedImage) -> str:
    """Return what in a line of the list gives its label file an unexpected path, or nothing."""
    if image.name.startswith("\ufeff"):
        return ", because the list starts with a byte order mark; save it as UTF-8 without a BOM"
    if "\\" in image.name and os.sep == "/":
        return "; write / in place of each backslash"
    if not image.labels.endswith(".txt"):
        return ", because it changes only .jpg and .png to .txt"
    return ""


def _show_label_file(path: str) -> Related:
    """Show the first row that has a defect."""
    if kind := sniff_file(path):
        return Related(Place(path), f"it is {kind.name}")
    with suppress(OSError):
        for number, words in read_rows(path):
            if words[0].startswith(codecs.BOM_UTF8):
                return Related(Place(path, number), "it starts with a byte order mark; save it as UTF-8 without a BOM")
            if words[0].startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                return Related(Place(path, number), "it is saved as UTF-16; save it as UTF-8 without a BOM")
            if row_defect(words):
                return _show_row(path, number, words)
    return Related(Place(path), "it has no rows")


def _show_row(path: str, number: int, words: Sequence[bytes]) -> Related:
    text = b" ".join(words).decode("utf-8", "replace")
    return Related(Place(path, number), f"the row is {quote(text)}")
