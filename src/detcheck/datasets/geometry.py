"""Finds the defects that the numbers of boxes and image sizes show, in any dataset format."""

from __future__ import annotations

import numpy as np

from detcheck.core.defects import Defect
from detcheck.datasets.dataset import Column, Dataset, blocks
from detcheck.datasets.duplicates import mark_duplicate_boxes
from detcheck.utils.records import replace

MIN_BOX_SIDE = 1e-5
_EDGE_TOLERANCE = 1.5  # pixels; tools round coordinates, and those of VOC start at 1
_BACKGROUND_NAMES = {"background", "_background_", "__background__"}


class BoxEvidence:
    """Bits for what the mask and the area of an annotation show about its box.

    The four numbers of the box are tried as they should be written, as two corners, and as a center and a size.
    """

    COMPARED = 1  # the box was compared with its mask
    FITS_MASK = 2
    MISSES_MASK = 4
    CORNERS_FIT_MASK = 8
    CORNERS_MISS_MASK = 16
    CENTER_FITS_MASK = 32
    AREA_FITS_CORNERS = 64
    AREA_EXCEEDS_CORNERS = 128
    PLACEHOLDER_MASK = 256


def both(pairs: Column) -> Column:
    """Return which rows of two booleans are both true. This is many times faster than `all(axis=1)`."""
    return pairs[:, 0] & pairs[:, 1]


def either(pairs: Column) -> Column:
    """Return which rows of two booleans have a true one. This is many times faster than `any(axis=1)`."""
    return pairs[:, 0] | pairs[:, 1]


def past_edge(boxes: Column, sizes: Column) -> Column:
    """Return which boxes extend beyond the edge of their image. `sizes` has one row for each box."""
    x, y, width, height = boxes.T
    beyond = (x + width > sizes[:, 0] + _EDGE_TOLERANCE) | (y + height > sizes[:, 1] + _EDGE_TOLERANCE)
    return beyond | (x < -_EDGE_TOLERANCE) | (y < -_EDGE_TOLERANCE)  # type: ignore[no-any-return]


def in_pixels(dataset: Dataset) -> Dataset:
    """Return the dataset with the sizes of its image files, which have been read, and with its boxes in pixels."""
    assert dataset.file_sizes is not None
    sizes = np.where(dataset.file_sizes > 0, dataset.file_sizes, np.nan).astype(np.float32)
    with np.errstate(all="ignore"):
        boxes = dataset.boxes * np.tile(dataset.of_image(sizes, np.nan), 2)
    return replace(dataset, sizes=sizes, boxes=boxes)


def mark_defects(dataset: Dataset, *, may_be_corners: bool, evidence: Column | None = None) -> None:
    """Mark the defects that the columns of a dataset show. A reader calls this as its last step.

    `may_be_corners` is set for a format in which boxes may be written as corners by mistake.
    """
    width, height = dataset.sizes.T
    dataset.mark(Defect.NEGATIVE_SIZE, (width < 0) | (height < 0))
    dataset.mark(Defect.ZERO_SIZE, (width == 0) | (height == 0))
    dataset.mark(Defect.NO_OBJECTS, dataset.per_image() == 0)
    unused = dataset.per_category() == 0
    named_background = np.array([name.lower() in _BACKGROUND_NAMES for _, name in dataset.categories], bool)
    dataset.mark(Defect.BACKGROUND_CATEGORY, unused & named_background)
    mark_duplicate_boxes(dataset, dataset.boxes)
    if evidence is None:
        evidence = np.zeros(len(dataset.boxes), np.uint16)
    with np.errstate(all="ignore"):
        _mark_boxes(dataset, evidence, may_be_corners=may_be_corners)


def _mark_boxes(dataset: Dataset, evidence: Column, *, may_be_corners: bool) -> None:
    boxes = dataset.boxes
    # The last row is for the annotations without an image.
    sizes = np.vstack([np.where(dataset.sizes > 0, dataset.sizes, np.float32("nan")), np.full(2, np.nan, np.float32)])
    has_area = np.zeros(len(boxes), bool)
    crosses_edge = np.zeros(len(boxes), bool)
    for block in blocks(len(boxes)):
        has_area[block] = (boxes[block, 2] > MIN_BOX_SIDE) & (boxes[block, 3] > MIN_BOX_SIDE)
        crosses_edge[block] = past_edge(boxes[block], sizes.take(dataset.image[block], axis=0))
    _mark_normalized(dataset, has_area)

    if may_be_corners:
        corners = _boxes_in_form(evidence, BoxEvidence.CORNERS_FIT_MASK, has_area)
        if not corners.any() and _are_corners(dataset, sizes, has_area, crosses_edge, evidence):
            corners = has_area
        centers = _boxes_in_form(evidence, BoxEvidence.CENTER_FITS_MASK, has_area) & ~corners
        dataset.mark(Defect.CORNER_BOX, corners)
        dataset.mark(Defect.CENTRE_BOX, centers)
        has_area = has_area & ~corners & ~centers

    _mark_outside(dataset, sizes, np.flatnonzero(has_area & crosses_edge))
    _mark_mask_disagreements(dataset, has_area, evidence)


def _mark_outside(dataset: Dataset, sizes: Column, rows: Column) -> None:
    """Mark the boxes in `rows`, which cross the edge of their image, by the share of their area that is inside it."""
    start, extent = np.hsplit(dataset.boxes.take(rows, axis=0), 2)
    inside = (np.minimum(start + extent, sizes.take(dataset.image[rows], axis=0)) - np.maximum(start, 0)).clip(min=0)
    share_x, share_y = (inside / extent).T
    share = share_x * share_y
    dataset.mark(Defect.BOX_OUTSIDE, rows[share == 0])
    dataset.mark(Defect.BOX_MOSTLY_OUTSIDE, rows[(share > 0) & (share < 0.5)])
    dataset.mark(Defect.BOX_PAST_EDGE, rows[share >= 0.5])


def _mark_mask_disagreements(dataset: Dataset, has_area: Column, evidence: Column) -> None:
    """Mark the boxes that are not where their masks are, unless another defect explains that."""
    missing = has_area & _has(evidence, BoxEvidence.MISSES_MASK)
    placeholders = has_area & _has(evidence, BoxEvidence.PLACEHOLDER_MASK)
    if missing.any() or placeholders.any():
        explained = dataset.has(Defect.NORMALISED_BOX, Defect.BOX_OUTSIDE, Defect.RLE_SIZE_DIFFERS)
        dataset.mark(Defect.BOX_MISSES_MASK, missing & ~explained)
        dataset.mark(Defect.PLACEHOLDER_MASK, placeholders & ~explained)


def _mark_normalized(dataset: Dataset, has_area: Column) -> None:
    """Mark the boxes that are inside the first pixel of their image, if the image has no box in pixels."""
    boxes = dataset.boxes
    small = np.flatnonzero(has_area & (boxes[:, 2] <= 1))
    tiny = np.zeros(len(boxes), bool)
    tiny[small] = (np.abs(boxes[small]) <= 1).all(axis=1) & (boxes[small] % 1 != 0).any(axis=1)
    if tiny.any():
        in_pixels = dataset.per_image(has_area & (boxes > 2).any(axis=1)) > 0
        dataset.mark(Defect.NORMALISED_BOX, tiny & ~dataset.of_image(in_pixels, default=True))


def _has(evidence: Column, bit: int) -> Column:
    return np.not_equal(evidence & bit, 0)  # type: ignore[no-any-return]


def _boxes_in_form(evidence: Column, fits_form: int, has_area: Column) -> Column:
    """Return the boxes that fit their masks when read in another form. A few that fit by chance are ignored."""
    fitting = _has(evidence, fits_form)
    conclusive = fitting & ~_has(evidence, BoxEvidence.FITS_MASK)
    if np.count_nonzero(conclusive) < max(2, 0.2 * np.count_nonzero(has_area)):
        return np.zeros(len(has_area), bool)
    if np.count_nonzero(fitting) >= 0.9 * np.count_nonzero(evidence & BoxEvidence.COMPARED):
        return has_area & (fitting | ~_has(evidence, BoxEvidence.FITS_MASK))
    return conclusive


def _are_corners(dataset: Dataset, sizes: Column, has_area: Column, crosses_edge: Column, evidence: Column) -> bool:
    """Return whether the image sizes or the areas suggest corners, and neither masks nor areas contradict that."""
    total = np.count_nonzero(has_area)
    many_cross_edge = np.count_nonzero(has_area & crosses_edge) >= max(2, 0.2 * total)
    areas_fit = np.count_nonzero(evidence & BoxEvidence.AREA_FITS_CORNERS) >= max(3, 0.5 * total)
    if not (many_cross_edge or areas_fit):
        return False
    compared = np.count_nonzero(evidence & BoxEvidence.COMPARED)
    if np.count_nonzero(evidence & BoxEvidence.CORNERS_MISS_MASK) > 0.1 * compared:
        return False
    if np.count_nonzero(evidence & BoxEvidence.FITS_MASK) > 0.9 * compared:
        return False
    if np.count_nonzero(evidence & BoxEvidence.AREA_EXCEEDS_CORNERS) > 0.5 * total:
        return False
    first, second = np.hsplit(dataset.boxes, 2)
    plausible = both((second > first) & (second <= sizes.take(dataset.image, axis=0) + _EDGE_TOLERANCE))
    return bool(np.count_nonzero(plausible & has_area) >= 0.95 * total)
