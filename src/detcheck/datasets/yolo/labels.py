"""Parses YOLO label files. Many files are joined and parsed at once, because NumPy is slow on small arrays."""

from __future__ import annotations

import codecs
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detcheck.core.defects import Defect
from detcheck.core.plan.sources import RowForm
from detcheck.datasets.dataset import Column, mark, no_defects
from detcheck.datasets.files import READ_FLAGS
from detcheck.utils.slow_drives import map_files

BOX_COLUMNS = 5  # class, center x, center y, width, height
MAX_LABEL_BYTES = 10_000_000
_USUAL_BYTES = 1 << 14
_MIN_KEYPOINT_SPREAD = 0.3  # the share of a box's width and height that its keypoints usually span


class Labels(NamedTuple):
    """The content of some label files."""

    # One for each file:
    file_defects: Column  # with those of its rows
    row_counts: Column
    # One for each row:
    row_defects: Column  # the defects that it gives to its image
    classes: Column
    boxes: Column  # center x, center y, width, height; NaN if the row has a wrong length
    is_polygon: Column
    fits_keypoints: Column  # it is read as a polygon, but its points lie in the box that its first numbers give


def read_label_file(path: str) -> bytes:
    """Return the content of a file. Raises `OSError`, or `ValueError` for an invalid path."""
    descriptor = os.open(path, READ_FLAGS)
    try:
        content = os.read(descriptor, _USUAL_BYTES)
        if len(content) == _USUAL_BYTES:
            content += os.read(descriptor, min(os.fstat(descriptor).st_size, MAX_LABEL_BYTES))
        return content
    finally:
        os.close(descriptor)


def _content_or_defect(path: str) -> bytes | Defect:
    try:
        return read_label_file(path)
    except (OSError, ValueError):
        return Defect.ROW_NOT_NUMBERS if os.path.isfile(path) else Defect.NO_LABEL_FILE


def lines_of(content: bytes) -> list[str]:
    return content.decode("utf-8-sig", "replace").splitlines()


def are_numbers(text: bytes) -> bool:
    try:
        _numbers(text)
    except ValueError:
        return False
    return True


def _numbers(text: bytes) -> Column:
    words = text.split()
    return np.fromiter(map(float, words), np.float32, len(words))


def read_labels(paths: Sequence[str], form: RowForm) -> Labels:
    """Read label files. A file that has something other than numbers has no rows."""
    file_defects = no_defects(len(paths))
    contents = []
    for index, content in enumerate(map_files(_content_or_defect, paths)):
        if isinstance(content, Defect):
            mark(file_defects, content, index)
            content = b""
        if not content.isascii():
            if content.startswith(codecs.BOM_UTF8):
                mark(file_defects, Defect.LABELS_WITH_BOM, index)
            content = "\n".join(" ".join(line.split()) for line in lines_of(content)).encode()
        contents.append(content)
    with np.errstate(all="ignore"):
        try:
            return _parse(contents, file_defects, form)
        except ValueError:
            is_valid = np.array(list(map(are_numbers, contents)))
            mark(file_defects, Defect.ROW_NOT_NUMBERS, ~is_valid)
            valid = [content if keep else b"" for content, keep in zip(contents, is_valid, strict=True)]
            return _parse(valid, file_defects, form)


def _parse(contents: Sequence[bytes], file_defects: Column, form: RowForm) -> Labels:
    text = b"\n".join([b"", *contents])
    values = _numbers(text)
    characters = np.frombuffer(text, np.uint8)
    is_space = characters <= ord(" ")
    offsets = np.flatnonzero(is_space[:-1] & ~is_space[1:]) + 1  # of each value in the text
    line_ends = np.flatnonzero((characters == ord("\n")) | (characters == ord("\r")))
    starts = np.flatnonzero(np.diff(np.searchsorted(line_ends, offsets), prepend=0))  # of each row in the values
    file_ends = np.cumsum([len(content) + 1 for content in contents])
    file = np.searchsorted(file_ends, offsets[starts])

    rows = _Rows(values, starts, file, form)
    np.bitwise_or.at(file_defects, file, rows.defects)
    counts = np.bincount(file, minlength=len(contents))
    return Labels(file_defects, counts, rows.defects, values[starts], rows.boxes, rows.is_polygon, rows.fits_keypoints)


class _Rows:
    """Reads each row as a box, a box with keypoints, or a polygon."""

    def __init__(self, values: Column, starts: Column, file: Column, form: RowForm) -> None:
        self._values = values
        self._starts = starts
        self._lengths = np.diff(starts, append=len(values))
        self.defects = no_defects(len(starts))
        self.boxes = values.take(starts[:, None] + np.arange(1, BOX_COLUMNS), mode="clip")
        self.is_polygon = np.zeros(len(starts), bool)
        self.fits_keypoints = np.zeros(len(starts), bool)
        if not len(starts):
            return
        if form.is_pose:
            self._read_keypoints(form)
        else:
            self._read_shapes(file, form)
        classes = values[starts]
        mark(self.defects, Defect.ROW_NOT_NUMBERS, np.isnan(np.maximum.reduceat(values, starts)))
        mark(self.defects, Defect.CLASS_BELOW_ZERO, classes < 0)
        mark(self.defects, Defect.CLASS_NOT_WHOLE, classes % 1 > 0)
        is_negative = (self.boxes[:, :2].min(axis=1) < -form.tolerance) | (self.boxes[:, 2:].min(axis=1) < 0)
        mark(self.defects, Defect.NEGATIVE_COORDINATE, is_negative)

    def _read_keypoints(self, form: RowForm) -> None:
        """Only the keypoints are compared with 1, and not the box."""
        is_complete = self._lengths == form.pose_columns
        mark(self.defects, Defect.OTHER_KEYPOINT_COUNT, ~is_complete)
        self.boxes[~is_complete] = np.nan
        rows = np.flatnonzero(is_complete)
        if len(rows) and form.pose_columns > BOX_COLUMNS:
            columns = self._starts[rows, None] + np.arange(BOX_COLUMNS, form.pose_columns)
            points = self._values[columns].reshape(len(rows), *form.keypoints)
            mark(self.defects, Defect.NOT_NORMALIZED, rows[points[..., :2].max(axis=(1, 2)) > 1 + form.tolerance])
            mark(self.defects, Defect.NEGATIVE_COORDINATE, rows[points.min(axis=(1, 2)) < -form.tolerance])

    def _read_shapes(self, file: Column, form: RowForm) -> None:
        """One row of more than six numbers makes all rows of its file polygons."""
        lengths = np.where(self._lengths == form.pose_columns, BOX_COLUMNS, self._lengths)
        self.is_polygon = np.bincount(file, lengths > BOX_COLUMNS + 1)[file] > 0
        if self.is_polygon.any():
            self._read_polygons(lengths)
        is_valid = np.where(self.is_polygon, (lengths % 2 == 1) & (lengths > 1), lengths == BOX_COLUMNS)
        mark(self.defects, Defect.WRONG_ROW_LENGTH, ~is_valid)
        self.boxes[~is_valid] = np.nan
        mark(self.defects, Defect.NOT_NORMALIZED, self.boxes.max(axis=1) > 1 + form.tolerance)

    def _read_polygons(self, lengths: Column) -> None:
        mark(self.defects, Defect.BOX_AMONG_POLYGONS, self.is_polygon & (lengths == BOX_COLUMNS))
        center, size = np.hsplit(self.boxes, 2)
        low, high = self._extent(first_column=BOX_COLUMNS)
        is_inside = (low >= center - 0.55 * size) & (high <= center + 0.55 * size)
        self.fits_keypoints = self.is_polygon & (is_inside & (high - low >= _MIN_KEYPOINT_SPREAD * size)).all(axis=1)
        low, high = self._extent(first_column=1)
        self.boxes[self.is_polygon] = np.hstack([(low + high) / 2, high - low])[self.is_polygon]

    def _extent(self, first_column: int) -> tuple[Column, Column]:
        """Return the lowest and the highest x and y of each row, among the points from this column on."""
        column = np.arange(len(self._values)) - np.repeat(self._starts, self._lengths)
        axes = [np.where((column >= first_column) & (column & 1 == odd), self._values, np.nan) for odd in (1, 0)]
        low = np.column_stack([np.fmin.reduceat(axis, self._starts) for axis in axes])
        high = np.column_stack([np.fmax.reduceat(axis, self._starts) for axis in axes])
        return low, high
