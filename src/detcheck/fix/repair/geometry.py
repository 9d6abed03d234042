"""Repairs the sizes of images, the form of boxes, and areas."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from operator import mul
from typing import Any

import numpy as np

from detcheck.core.defects import Defect as D
from detcheck.core.repairs import BAD_AREAS, BAD_SIZES, UNUSABLE_BOXES, OptIn
from detcheck.datasets.dataset import Column, Dataset
from detcheck.datasets.geometry import past_edge
from detcheck.fix.repair.edits import Change, Edit
from detcheck.fix.repair.file import CocoFile, Job
from detcheck.fix.repair.row import Row

_FORMS = {OptIn.CORNERS: (D.CORNER_BOX, "two corners"), OptIn.CENTERS: (D.CENTRE_BOX, "a center and a size")}
_NO_MASK_AREA = (
    *(D.NO_SEGMENTATION, D.EMPTY_SEGMENTATION, D.MALFORMED_SEGMENTATION, D.POLYGON_IN_QUOTES, D.FLAT_POLYGON),
    *(D.NESTED_POLYGON, D.ODD_POLYGON, D.BROKEN_RLE, D.RLE_SIZE_DIFFERS),
    *(D.PLACEHOLDER_MASK, D.BOX_MISSES_MASK, D.NORMALISED_BOX),
)
_NO_BOX_AREA = (
    *(D.NO_BOX, D.BLANK_BOX, D.MALFORMED_BOX, D.BOX_IN_QUOTES, D.NAN_BOX),
    *(D.CORNER_BOX, D.CENTRE_BOX, D.NORMALISED_BOX),  # an area that fits such a box would hide its defect
)
_NORMALIZED_EDGE = 1.01  # with room for rounding


def take_sizes(file: CocoFile, _: Job) -> Iterator[Edit]:
    """Write the size of each image file, unless the boxes show that they were drawn for another size."""
    dataset = file.inspected
    if dataset.file_sizes is not None:
        rows = np.flatnonzero(dataset.has(*BAD_SIZES) & (dataset.file_sizes[:, 0] > 0))
        yield Change("images", rows, "got the width and height of the file", _set_size, dataset.file_sizes[rows])


def scale_boxes(file: CocoFile, job: Job) -> Iterator[Edit]:
    """Multiply normalized boxes by the size of their image. With an option for another form, they have that form."""
    form = next((option for option in _FORMS if option in job.options), None)
    if OptIn.NORMALIZED not in job.options or (form is None and other_normalized_form(file)):
        return
    dataset = file.dataset
    rows = np.flatnonzero(dataset.has(D.NORMALISED_BOX) & ~dataset.has(D.BOX_IN_QUOTES))
    sizes = dataset.of_image(dataset.sizes, np.nan, rows)
    # A box that would still be inside the first pixel is not a normalized one.
    fits = ((sizes > 1) & (sizes < np.inf)).all(axis=1) & (dataset.boxes[rows, 2:] * sizes > 2).any(axis=1)
    done = "had the box scaled to pixels" + (f", from {_FORMS[form][1]}" if form else "")
    yield Change("annotations", rows[fits], done, partial(_scale, form), sizes[fits], reinterprets=True)


def other_normalized_form(file: CocoFile) -> bool:
    """Return whether the normalized boxes fit their images as corners or centers, but many do not as they are."""
    x, y, width, height = file.dataset.boxes[file.having(D.NORMALISED_BOX)].T
    if np.count_nonzero(np.maximum(x + width, y + height) > _NORMALIZED_EDGE) <= 0.05 * len(x):
        return False
    fit_as_centers = np.maximum(abs(2 * x - 1) + width, abs(2 * y - 1) + height) <= _NORMALIZED_EDGE
    fit_as_corners = (width > x) & (height > y)
    return bool(max(fit_as_centers.mean(), fit_as_corners.mean()) >= 0.95)


def convert_boxes(file: CocoFile, job: Job) -> Iterator[Edit]:
    """Convert the boxes that are corners or centers. Boxes that show no sign of that are never converted twice."""
    dataset = file.dataset
    forms = [form for form in _FORMS if form in job.options]
    for form in forms:
        defect, description = _FORMS[form]
        has_form = dataset.has(defect)
        if len(forms) == 1 and not dataset.has(D.CORNER_BOX, D.CENTRE_BOX, D.NORMALISED_BOX).any():
            has_form = _fitting_only_as(form, dataset)
        rows = np.flatnonzero(has_form & ~dataset.has(D.BOX_IN_QUOTES, *UNUSABLE_BOXES))
        done = f"had the box converted from {description}"
        yield Change("annotations", rows, done, partial(_convert, form), reinterprets=True)


def _fitting_only_as(form: OptIn, dataset: Dataset) -> Column:
    """Return all usable boxes if some leave their images as they are, and none does in another form, or else none.

    That is too little for a finding, but enough if the user has named the form.
    """
    is_usable = ~dataset.has(*UNUSABLE_BOXES)
    first, second = np.hsplit(dataset.boxes[is_usable], 2)
    with np.errstate(all="ignore"):
        boxes = np.hstack([first, second - first] if form is OptIn.CORNERS else [first - second / 2, second])
        all_fit = (boxes[:, 2:] > 0).all() and not past_edge(
            boxes, dataset.of_image(dataset.sizes, np.nan, is_usable)
        ).any()
    some_leave = dataset.has(D.BOX_PAST_EDGE, D.BOX_MOSTLY_OUTSIDE, D.BOX_OUTSIDE).any()
    return is_usable if all_fit and some_leave else np.zeros_like(is_usable)


def compute_areas(file: CocoFile, _: Job) -> Iterator[Edit]:
    """Replace an area that is missing or not a positive number: by that of the mask, or else by that of the box."""
    dataset = file.dataset
    usable = np.column_stack([~dataset.has(*_NO_MASK_AREA), ~dataset.has(*_NO_BOX_AREA)])
    rows = np.flatnonzero(dataset.has(*BAD_AREAS) & usable.any(axis=1) & file.is_object)
    yield Change("annotations", rows, "got the area of the mask or the box", _write_area, usable[rows])


def _set_size(row: Row, size: Column) -> None:
    row.set_value("width", size[0])
    row.set_value("height", size[1])


def _convert(form: OptIn, row: Row) -> None:
    x, y, width, height = row.value("bbox")
    if form is OptIn.CENTERS:
        _set_box(row, [x - width / 2, y - height / 2, width, height])
        return
    _set_box(row, [x, y, width - x, height - y])
    area = row.value("area")
    if isinstance(area, int | float) and abs(area - width * height) <= 1:  # it was computed from the misread box
        row.set_value("area", _rounded((width - x) * (height - y)))


def _scale(form: OptIn | None, row: Row, size: list[float]) -> None:
    """Scale a box, and also its area, polygons and keypoints if they are normalized too."""
    width, height = size
    _set_box(row, list(map(mul, row.value("bbox"), size * 2)))
    area = row.value("area")
    if isinstance(area, float) and 0 < area <= 1:
        row.set_value("area", _rounded(area * width * height))
    polygons = row.value("segmentation")
    if isinstance(polygons, list) and polygons and all(_are_normalized(polygon, 2) for polygon in polygons):
        row.set_value("segmentation", [_scaled(polygon, size) for polygon in polygons])
    keypoints = row.value("keypoints")
    if _are_normalized(keypoints, 3):
        row.set_value("keypoints", _scaled(keypoints, [width, height, 1]))
    if form:
        _convert(form, row)


def _are_normalized(points: Any, step: int) -> bool:
    """Return whether a flat list has points of `step` numbers, whose x and y are between 0 and 1."""
    if not isinstance(points, list) or not points or len(points) % step or not set(map(type, points)) <= {int, float}:
        return False
    return all(abs(number) <= _NORMALIZED_EDGE for number in points[0::step] + points[1::step])


def _scaled(points: list[float], factors: list[float]) -> list[float]:
    return [_rounded(number * factors[index % len(factors)]) for index, number in enumerate(points)]


def _set_box(row: Row, box: list[float]) -> None:
    row.set_value("bbox", list(map(_rounded, box)))


def _rounded(number: float) -> float:
    """Return a result without the noise of floating-point arithmetic, and without a decimal point if it is whole."""
    rounded = float(f"{number:.12g}")
    return int(rounded) if rounded.is_integer() else rounded


def _write_area(row: Row, usable: list[bool]) -> None:
    has_mask, has_box = usable
    area = _mask_area(row.value("segmentation")) if has_mask else 0
    if not 0 < area < math.inf:
        if not has_box:
            return
        _, _, width, height = map(float, row.value("bbox"))
        area = max(width, 0) * max(height, 0)
    # The area of an empty box is 0. That is worth writing only where loaders would crash.
    if 0 < area < math.inf or (area == 0 and not isinstance(row.value("area"), int | float)):
        row.set_value("area", _rounded(area))


def _mask_area(segmentation: Any) -> float:
    if isinstance(segmentation, dict):
        if isinstance(segmentation["counts"], list):
            return float(sum(segmentation["counts"][1::2]))
        from pycocotools.mask import area

        return float(area(segmentation))
    total = 0.0
    try:
        for polygon in segmentation:
            x = polygon[0::2]
            y = polygon[1::2]
            total += abs(sum(map(mul, x, y[1:] + y[:1])) - sum(map(mul, y, x[1:] + x[:1]))) / 2  # the shoelace formula
    except OverflowError:
        return 0
    return total
