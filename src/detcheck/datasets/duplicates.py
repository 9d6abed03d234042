"""Finds the boxes that an image has twice."""

from __future__ import annotations

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.datasets.dataset import Column, Dataset, blocks, marked

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number
_HALF = np.uint64(32)


def mark_duplicate_boxes(dataset: Dataset, boxes: Column) -> None:
    """Mark each annotation that has the image, the category and the four numbers of an earlier one.

    Crowds are not compared: a crowd with the box of an object is not a second object.
    """
    with np.errstate(over="ignore"):
        numbers = np.ascontiguousarray(boxes, np.float32).view(np.uint64)
    # Sorting one hash for each row is many times faster than sorting by all columns.
    hashes = _hashes(dataset, numbers)
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return
    rows = _rows_that_may_have(hashes, repeated)
    rows = rows[~marked(dataset.defects[Table.ANNOTATION][rows], Defect.CROWD)]
    rows = rows[np.argsort(hashes[rows], kind="stable")]
    earlier = rows[:-1]
    later = rows[1:]
    is_same = (boxes[earlier] == boxes[later]).all(axis=1)
    for column in (dataset.image, dataset.category):
        is_same &= (column[earlier] == column[later]) & (column[later] >= 0)
    dataset.mark(Defect.DUPLICATE_BOX, later[is_same])


def _hashes(dataset: Dataset, numbers: Column) -> Column:
    hashes = np.empty(len(numbers), np.uint64)
    for block in blocks(len(numbers)):
        mixed = dataset.image[block].astype(np.uint64) << _HALF
        mixed += dataset.category[block].astype(np.uint64)
        for column in numbers[block].T:
            mixed *= _MIXER
            mixed ^= mixed >> _HALF
            mixed += column
        np.multiply(mixed, _MIXER, out=hashes[block])
    return hashes


def _rows_that_may_have(hashes: Column, wanted: Column) -> Column:
    """Return the rows with one of the wanted hashes, and a few others. A table of their highest bits is fast."""
    shift = np.uint64(48)
    is_wanted = np.zeros(1 << 16, bool)
    is_wanted[wanted >> shift] = True
    return np.flatnonzero(is_wanted[(hashes >> shift).view(np.int64)])
