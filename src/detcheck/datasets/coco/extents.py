"""Finds the bounding boxes of masks."""

from __future__ import annotations

from functools import cache, reduce
from itertools import compress
from operator import iadd

import msgspec
import numpy as np

from detcheck.datasets.coco import rle
from detcheck.datasets.coco.masks import Segmentations
from detcheck.datasets.coco.values import PACKED_FLOAT, packed
from detcheck.datasets.dataset import Column
from detcheck.utils.patterns import regex

_POLYGONS = msgspec.json.Decoder(list[list[float]])
_FIRST_POINT = regex(rb"(?P<opening>[\[\s]*)[^,\0]*(?P<separator>,\s*)")
_NUMBER_BYTES = 24  # enough for a float and the comma after it


def of_parts(segmentations: Segmentations, polygon_rows: Column, rle_rows: Column) -> tuple[Column, Column]:
    """Return the row and the extent (x1, y1, x2, y2) of each part of these masks.

    A part is a polygon, or a whole run-length mask. One without width or height is a placeholder, and is left out.
    """
    rows, extents = _of_polygons(segmentations, polygon_rows)
    rows = np.concatenate([rows, rle_rows])
    extents = np.concatenate([extents, rle.extents([segmentations.raw[row] for row in rle_rows.tolist()])])
    has_extent = (extents[:, 2] > extents[:, 0]) & (extents[:, 3] > extents[:, 1])
    return rows[has_extent], extents[has_extent]


def _of_polygons(segmentations: Segmentations, rows: Column) -> tuple[Column, Column]:
    decoded = [_polygons_of(segmentations.raw[row]) for row in rows.tolist()]
    polygons: list[list[float]] = reduce(iadd, decoded, [])
    owners = rows.repeat(np.fromiter(map(len, decoded), np.intp, len(decoded)))
    lengths = np.fromiter(map(len, polygons), np.intp, len(polygons))
    is_whole = (lengths >= 6) & (lengths % 2 == 0)
    if not is_whole.any():
        return rows[:0], np.zeros((0, 4))
    points = packed(reduce(iadd, compress(polygons, is_whole.tolist()), []), PACKED_FLOAT)["value"].astype(float)
    counts = lengths[is_whole] // 2
    starts = np.cumsum(counts) - counts
    axes = (points[0::2], points[1::2])
    corners = [extreme.reduceat(axis, starts) for extreme in (np.minimum, np.maximum) for axis in axes]
    return owners[is_whole], np.column_stack(corners)


def _polygons_of(segmentation: msgspec.Raw) -> list[list[float]]:
    try:
        return _POLYGONS.decode(segmentation)
    except msgspec.DecodeError:
        return []  # it is already marked with a defect


def first_points(segmentations: Segmentations, rows: Column) -> tuple[Column, Column]:
    """Return x and y of the first point of these polygons, in whole pixels, without parsing the polygons.

    It is only an estimate: it assumes that all rows are spaced like the first, and ignores signs and exponents.
    """
    starts = segmentations.starts[rows]
    first = _FIRST_POINT.match(segmentations.joined, starts[0])
    if first is None or len(segmentations.joined) < _NUMBER_BYTES:
        return np.zeros(len(rows)), np.zeros(len(rows))
    x_starts = starts + len(first["opening"])
    commas = x_starts + (_bytes_at(segmentations.joined, x_starts, _NUMBER_BYTES) == ord(",")).argmax(axis=1)
    y_starts = commas + len(first["separator"])
    values = _whole_numbers(segmentations.joined, np.concatenate([x_starts, y_starts]))
    return values[: len(rows)], values[len(rows) :]


def _bytes_at(data: bytes, positions: Column, length: int) -> Column:
    """Return a row of bytes for each position. Copying each row as one item is several times faster than slicing."""
    windows = np.ndarray(len(data) - length + 1, f"V{length}", data, strides=1)
    return windows[np.minimum(positions, len(windows) - 1)].view(np.uint8).reshape(-1, length)


def _whole_numbers(data: bytes, positions: Column) -> Column:
    """Return the value of up to four digits at each position, read as two pairs."""
    high, low = _bytes_at(data, positions, 4).view(">u2").T.astype(np.intp)
    values, scales = _pair_tables()
    return np.where(scales[high] == 100, values[high] * scales[low] + values[low], values[high])  # type: ignore[no-any-return]


@cache
def _pair_tables() -> tuple[Column, Column]:
    """Return, for any two bytes, the number that they start with, and 10 to the power of its length."""
    values = np.zeros((256, 256), np.int16)
    scales = np.ones((256, 256), np.int16)
    digits = slice(ord("0"), ord("9") + 1)
    values[digits] = np.arange(10)[:, None]
    scales[digits] = 10
    values[digits, digits] = np.arange(100).reshape(10, 10)
    scales[digits, digits] = 100
    return values.ravel(), scales.ravel()
