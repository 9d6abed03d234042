"""What the numbers of boxes and sizes show, whichever format they came from."""

from __future__ import annotations

import numpy as np

from detcheck.datasets.facts import Column, Dataset, blocks
from detcheck.defects import Defect

THINNEST_BOX = 1e-5
_EDGE_SLACK = 1.5  # pixels: tools round, and VOC counts from 1
_BACKGROUND_NAMES = {"background", "_background_", "__background__"}


def both(pairs: Column) -> Column:
    """Many times quicker than `all(axis=1)`."""
    return pairs[:, 0] & pairs[:, 1]


def past_edge(boxes: Column, sizes: Column) -> Column:
    x, y, width, height = boxes.T
    beyond = (x + width > sizes[:, 0] + _EDGE_SLACK) | (y + height > sizes[:, 1] + _EDGE_SLACK)
    return beyond | (x < -_EDGE_SLACK) | (y < -_EDGE_SLACK)  # type: ignore[no-any-return]


def judge(dataset: Dataset, *, may_be_corners: bool) -> None:
    """Mark what follows from the columns of a dataset that has just been read."""
    width, height = dataset.sizes.T
    dataset.mark(Defect.NEGATIVE_SIZE, (width < 0) | (height < 0))
    dataset.mark(Defect.ZERO_SIZE, (width == 0) | (height == 0))
    dataset.mark(Defect.NO_OBJECTS, dataset.per_image() == 0)
    unused = dataset.per_category() == 0
    named_background = np.array([name.lower() in _BACKGROUND_NAMES for _, name in dataset.categories], bool)
    dataset.mark(Defect.BACKGROUND_CATEGORY, unused & named_background)
    with np.errstate(all="ignore"):
        _judge_boxes(dataset, may_be_corners)


def _judge_boxes(dataset: Dataset, may_be_corners: bool) -> None:
    boxes = dataset.boxes
    # The last row is for the annotations without an image.
    sizes = np.vstack([np.where(dataset.sizes > 0, dataset.sizes, np.float32("nan")), np.full(2, np.nan, np.float32)])
    drawn, leaves = np.zeros((2, len(boxes)), bool)
    for block in blocks(len(boxes)):
        drawn[block] = (boxes[block, 2] > THINNEST_BOX) & (boxes[block, 3] > THINNEST_BOX)
        leaves[block] = past_edge(boxes[block], sizes.take(dataset.image[block], axis=0))
    _judge_normalised(dataset, drawn)

    rows = np.flatnonzero(drawn & leaves)
    if may_be_corners and _are_corners(dataset, sizes, drawn, len(rows)):
        dataset.mark(Defect.CORNER_BOX, drawn)
        return
    start, extent = np.hsplit(boxes.take(rows, axis=0), 2)
    inside = (np.minimum(start + extent, sizes.take(dataset.image[rows], axis=0)) - np.maximum(start, 0)).clip(min=0)
    share = np.multiply(*(inside / extent).T)
    dataset.mark(Defect.BOX_OUTSIDE, rows[share == 0])
    dataset.mark(Defect.BOX_MOSTLY_OUTSIDE, rows[(share > 0) & (share < 0.5)])
    dataset.mark(Defect.BOX_PAST_EDGE, rows[share >= 0.5])


def _judge_normalised(dataset: Dataset, drawn: Column) -> None:
    """A box within the image's first pixel, in an image whose other boxes are all there too."""
    boxes = dataset.boxes
    small = np.flatnonzero(drawn & (boxes[:, 2] <= 1))
    tiny = np.zeros(len(boxes), bool)
    tiny[small] = (np.abs(boxes[small]) <= 1).all(axis=1) & (boxes[small] % 1 != 0).any(axis=1)
    if tiny.any():
        in_pixels = dataset.per_image(drawn & (boxes > 2).any(axis=1)) > 0
        dataset.mark(Defect.NORMALISED_BOX, tiny & ~dataset.of_image(in_pixels, True))


def _are_corners(dataset: Dataset, sizes: Column, drawn: Column, overflowing: int) -> bool:
    """Many boxes leave their image as written, and nearly all make sense as two corners."""
    total = np.count_nonzero(drawn)
    if overflowing < max(2, 0.2 * total):
        return False
    first, second = np.hsplit(dataset.boxes, 2)
    sensible = both((second > first) & (second <= sizes.take(dataset.image, axis=0) + _EDGE_SLACK))
    return bool(np.count_nonzero(sensible & drawn) >= 0.95 * total)
