"""Compares each box with the mask and the area of its own annotation."""

from __future__ import annotations

import numpy as np

from detcheck.core.defects import Defect
from detcheck.datasets.coco import extents
from detcheck.datasets.coco.masks import Segmentations
from detcheck.datasets.dataset import Column
from detcheck.datasets.geometry import MIN_BOX_SIDE, BoxEvidence

_TOLERANCE = 2.0  # pixels; tools round boxes and masks in different ways
_WIDENING = np.array([[-_TOLERANCE], [-_TOLERANCE], [_TOLERANCE], [_TOLERANCE]])
_MIN_SHARE_INSIDE = 0.5
_MAX_PLACEHOLDER_COORDINATE = 10.0  # pixels, as in [[0, 0, 1, 0, 1, 1]] and [[1, 2, 3, 4, 5, 6, 7, 8]]
_MIN_IOU = 0.8
_SAMPLE_STEP = 64
_FIRST_SUSPECTS = 8
_NO_MASK = (Defect.NO_SEGMENTATION, Defect.EMPTY_SEGMENTATION, Defect.BROKEN_RLE, Defect.BLANK_RLE)
_NOT_COMPARED = np.uint64(sum(defect.bit for defect in (*_NO_MASK, Defect.CROWD)))
_RLE = np.uint64(Defect.RLE.bit)
_NOT_POLYGONS = (Defect.FLAT_POLYGON, Defect.NESTED_POLYGON, Defect.POLYGON_IN_QUOTES, Defect.MALFORMED_SEGMENTATION)
_NOT_PARSED = np.uint64(sum(defect.bit for defect in _NOT_POLYGONS))


def evidence(boxes: Column, areas: Column, masks: Segmentations, defects: Column, *, screen_first: bool) -> Column:
    """Return the `BoxEvidence` of each row of a chunk.

    Parsing every mask would make reading several times slower. With `screen_first`, that is done only if a quick test
    of the chunk finds a box that does not agree with its mask.
    """
    found = np.zeros(len(boxes), np.uint16)
    with np.errstate(all="ignore"):
        x, y, width, height = boxes.T
        may_be_corners = np.count_nonzero((width > x) & (height > y)) > len(boxes) / 2
        if may_be_corners:
            _compare_areas(found, boxes, areas)
        if not masks.joined:
            return found
        comparable = (np.minimum(width, height) > MIN_BOX_SIDE) & (defects & _NOT_COMPARED == 0)
        is_rle = defects & _RLE != 0
        polygon_rows = np.flatnonzero(comparable & ~is_rle)
        is_parsable = defects & _NOT_PARSED == 0
        rle_rows = np.flatnonzero(comparable & is_rle)
        if screen_first:
            suspects = _starting_outside(boxes, masks, polygon_rows)
            if may_be_corners:  # a box of corners contains the first point anyway, so a sample is parsed too
                suspects = np.union1d(suspects, polygon_rows[::_SAMPLE_STEP])
            suspects = suspects[is_parsable[suspects]]
            # If many boxes disagree, the first few show it.
            samples = [
                (suspects[:_FIRST_SUSPECTS], rle_rows[::_SAMPLE_STEP]),
                (suspects[_FIRST_SUSPECTS:], rle_rows[:0]),
            ]
            if not any(_any_disagrees(boxes, masks, *rows) for rows in samples):
                return found
        comparison = _Comparison(boxes, masks, polygon_rows[is_parsable[polygon_rows]], rle_rows)
        found[comparison.rows] |= comparison.evidence()
    return found


def _any_disagrees(boxes: Column, masks: Segmentations, polygon_rows: Column, rle_rows: Column) -> bool:
    """Return whether the mask of any of these rows disagrees with its box."""
    if not len(polygon_rows) and not len(rle_rows):
        return False
    comparison = _Comparison(boxes, masks, polygon_rows, rle_rows)
    if comparison.fits_as_written.all():
        return False
    disagreements = (
        BoxEvidence.MISSES_MASK
        | BoxEvidence.PLACEHOLDER_MASK
        | BoxEvidence.CORNERS_FIT_MASK
        | BoxEvidence.CENTER_FITS_MASK
    )
    return bool((comparison.evidence()[~comparison.fits_as_written] & disagreements).any())


def _compare_areas(found: Column, boxes: Column, areas: Column) -> None:
    """Record whether the area of each annotation fits its box when the box is read as two corners."""
    x, y, width, height = boxes.T
    between_corners = (width - x) * (height - y)
    tolerance = 0.01 * between_corners + 1
    found[areas > 1.1 * (width - x + _TOLERANCE) * (height - y + _TOLERANCE)] |= BoxEvidence.AREA_EXCEEDS_CORNERS
    fits = (width > x) & (np.abs(areas - between_corners) <= tolerance) & (areas < _MIN_IOU * width * height)
    found[fits] |= BoxEvidence.AREA_FITS_CORNERS


def _starting_outside(boxes: Column, masks: Segmentations, rows: Column) -> Column:
    """Return the rows whose polygon starts outside their box."""
    if not len(rows):
        return rows
    x, y = extents.first_points(masks, rows)
    left, top, width, height = boxes.take(rows, axis=0).T
    inside = (
        (x >= left - _TOLERANCE)
        & (x <= left + width + _TOLERANCE)
        & (y >= top - _TOLERANCE)
        & (y <= top + height + _TOLERANCE)
    )
    return rows[~inside]  # type: ignore[no-any-return]


class _Comparison:
    """Compares the boxes of those `rows` that have a mask with that mask.

    Corners are four rows, x1, y1, x2 and y2, because NumPy is several times slower on many short rows.
    """

    def __init__(self, boxes: Column, masks: Segmentations, polygon_rows: Column, rle_rows: Column) -> None:
        owners, parts = extents.of_parts(masks, polygon_rows, rle_rows)
        is_first_part = np.diff(owners, prepend=-1) != 0
        self.rows = owners[is_first_part]
        self._starts = np.flatnonzero(is_first_part)
        self._mask_of_part = np.cumsum(is_first_part) - 1
        self._parts = parts.T.copy()
        low = np.minimum.reduceat(self._parts[:2], self._starts, axis=1)
        high = np.maximum.reduceat(self._parts[2:], self._starts, axis=1)
        self._masks = np.concatenate([low, high])
        self._numbers = boxes.take(self.rows, axis=0).T.copy()
        self._as_written = np.concatenate([self._numbers[:2], self._numbers[:2] + self._numbers[2:]])
        self.fits_as_written = self._fits(self._as_written)

    def evidence(self) -> Column:
        """Return for each of the rows which way of reading its box fits its mask."""
        position = self._numbers[:2]
        size = self._numbers[2:]
        as_center = np.concatenate([position - size / 2, position + size / 2])
        is_missed = self._misses(self._as_written)
        # A placeholder mask says nothing about its box.
        is_placeholder = is_missed & (np.abs(self._masks) <= _MAX_PLACEHOLDER_COORDINATE).all(axis=0)
        bits = (
            is_placeholder * BoxEvidence.PLACEHOLDER_MASK
            | ~is_placeholder * BoxEvidence.COMPARED
            | (is_missed & ~is_placeholder) * BoxEvidence.MISSES_MASK
            | (self._misses(self._numbers) & ~is_placeholder) * BoxEvidence.CORNERS_MISS_MASK
            | self.fits_as_written * BoxEvidence.FITS_MASK
            | self._fits(self._numbers) * BoxEvidence.CORNERS_FIT_MASK
            | self._fits(as_center) * BoxEvidence.CENTER_FITS_MASK
        )
        return bits.astype(np.uint16)  # type: ignore[no-any-return]

    def _misses(self, corners: Column) -> Column:
        """Return which boxes miss their mask. A box may be loose, be clipped, or leave out a stray part."""
        is_inside = _is_mostly_inside(self._parts, corners.take(self._mask_of_part, axis=1))
        return ~(np.logical_or.reduceat(is_inside, self._starts) | _is_mostly_inside(corners, self._masks))

    def _fits(self, corners: Column) -> Column:
        overlap = _overlap(corners, self._masks)
        return overlap >= _MIN_IOU * (_area(corners) + _area(self._masks) - overlap)  # type: ignore[no-any-return]


def _is_mostly_inside(inner: Column, outer: Column) -> Column:
    area = _area(inner)
    return (area > 0) & (_overlap(inner, outer + _WIDENING) >= _MIN_SHARE_INSIDE * area)


def _area(corners: Column) -> Column:
    return _area_between(corners[:2], corners[2:])


def _overlap(first: Column, second: Column) -> Column:
    return _area_between(np.maximum(first[:2], second[:2]), np.minimum(first[2:], second[2:]))


def _area_between(low: Column, high: Column) -> Column:
    sides = np.maximum(high - low, 0)
    return sides[0] * sides[1]  # type: ignore[no-any-return]
