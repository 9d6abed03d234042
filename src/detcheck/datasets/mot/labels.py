"""Parses the files of `labels_with_ids` as `numpy.loadtxt` does."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain

from detcheck.core.defects import Defect
from detcheck.utils.patterns import regex
from detcheck.utils.slow_drives import map_files

COLUMNS = 6  # class, identity, center x, center y, width, height
MAX_LABEL_BYTES = 10_000_000
_UNICODE_SPACE = regex("\u00a0|\u3000".encode())  # NumPy takes these as spaces too


def label_path(image_path: str) -> str:
    """Return the label file of an image. The loader replaces these words everywhere in the path."""
    return image_path.replace("images", "labels_with_ids").replace(".png", ".txt").replace(".jpg", ".txt")


def read_rows(path: str) -> Iterator[tuple[int, list[bytes]]]:
    """Yield the line number and the words of each line that is not blank or a comment. Raises `OSError`."""
    with open(path, "rb") as file:
        content = file.read(MAX_LABEL_BYTES)
    if not content.isascii():
        content = _UNICODE_SPACE.sub(b" ", content)
    for number, line in enumerate(content.splitlines(), 1):
        if words := line.partition(b"#")[0].split():
            yield number, words


def row_defect(words: Sequence[bytes]) -> Defect | None:
    """Return what is wrong with one row of a label file."""
    try:
        for word in words:
            float(word)
    except ValueError:
        return Defect.LABELS_NOT_NUMBERS
    return None if len(words) == COLUMNS else Defect.LABELS_NOT_SIX_COLUMNS


class LabelColumns:
    """The content of many label files. A file with a defect has no objects."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.file_defects = array("Q")
        self.object_counts = array("i")
        self.values = array("f")  # COLUMNS for each object
        for found in map_files(_values_or_defect, paths):
            if isinstance(found, Defect):
                self.file_defects.append(found.bit)
                self.object_counts.append(0)
            else:
                self.file_defects.append(0)
                self.object_counts.append(len(found) // COLUMNS)
                self.values += found


def _values_or_defect(path: str) -> array[float] | Defect:
    if not path:
        return Defect.BLANK_LIST_LINE
    if not os.path.isfile(path):
        return Defect.LABELS_MISSING
    try:
        rows = [words for _, words in read_rows(path)]
        values = array("f", map(float, chain.from_iterable(rows)))
    except OSError:
        return Defect.LABELS_MISSING
    except ValueError:
        return Defect.LABELS_NOT_NUMBERS
    if any(len(words) != COLUMNS for words in rows):
        return Defect.LABELS_NOT_SIX_COLUMNS
    return values
