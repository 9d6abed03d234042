"""Converts a chunk of rows into columns, and marks the defects that can be seen in a single row."""

from __future__ import annotations

from functools import partial, reduce
from itertools import compress
from operator import iadd
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET

from detcheck.core.defects import Defect
from detcheck.datasets.coco import agreement, masks
from detcheck.datasets.coco.arrays import RowDecoder
from detcheck.datasets.coco.values import (
    CONTAINER,
    FRACTION,
    HUGE,
    MISSING,
    NOT_NUMBER,
    NULL,
    PACKED_FLOAT,
    QUOTED_NUMBER,
    TEXT,
    WHOLE_FLOAT,
    has_kind,
    ids,
    numbers,
    packed,
)
from detcheck.datasets.dataset import Column, mark, no_defects
from detcheck.datasets.geometry import MIN_BOX_SIDE

_UNUSABLE_ID = MISSING | CONTAINER
# For each field, its defects and the kinds of value that cause them.
_CATEGORY_ID = {Defect.CATEGORY_WITHOUT_ID: _UNUSABLE_ID, Defect.CATEGORY_ID_NOT_INTEGER: NULL | WHOLE_FLOAT | FRACTION}
_IMAGE_ID = {
    Defect.IMAGE_WITHOUT_ID: _UNUSABLE_ID,
    Defect.IMAGE_ID_NOT_NUMBER: NULL | TEXT | QUOTED_NUMBER,
    Defect.IMAGE_ID_HUGE: HUGE,
    Defect.IMAGE_ID_FLOAT: WHOLE_FLOAT,
    Defect.IMAGE_ID_FRACTION: FRACTION,
}
_SIZE = {Defect.NO_SIZE: NOT_NUMBER, Defect.SIZE_IN_QUOTES: QUOTED_NUMBER}
_ANNOTATION_ID = {Defect.NO_ID: _UNUSABLE_ID, Defect.ID_NOT_NUMBER: TEXT, Defect.FLOAT_ID: WHOLE_FLOAT | FRACTION}
_AREA = {Defect.NO_AREA: MISSING, Defect.AREA_NOT_NUMBER: NULL | CONTAINER | TEXT | QUOTED_NUMBER}
_ISCROWD = {
    Defect.NO_ISCROWD: MISSING,
    Defect.ISCROWD_IN_QUOTES: QUOTED_NUMBER,
    Defect.ISCROWD_NOT_NUMBER: NULL | CONTAINER | TEXT,
}
_BOX = {Defect.MALFORMED_BOX: NOT_NUMBER, Defect.BOX_IN_QUOTES: QUOTED_NUMBER}

_NO_NUMBERS = [float("nan")] * 4


# Only the fields that frameworks read are decoded. They accept any type, because a wrong type is a defect to report.
class CategoryRow(msgspec.Struct, gc=False):
    """An entry of "categories"."""

    id: Any = UNSET
    name: Any = UNSET


class ImageRow(msgspec.Struct, gc=False):
    """An entry of "images"."""

    id: Any = UNSET
    file_name: Any = UNSET
    width: Any = UNSET
    height: Any = UNSET


class AnnotationRow(msgspec.Struct, gc=False):
    """An entry of "annotations". Its segmentation is left as unparsed JSON, because parsing it is slow."""

    id: Any = UNSET
    image_id: Any = UNSET
    category_id: Any = UNSET
    bbox: Any = UNSET
    area: Any = UNSET
    iscrowd: Any = UNSET
    segmentation: msgspec.Raw = msgspec.Raw()
    keypoints: Any = None
    num_keypoints: Any = -1
    ignore: Any = 0
    track_id: Any = 0


class _Box(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    x: float
    y: float
    width: float
    height: float


class _TypicalAnnotationRow(AnnotationRow, kw_only=True, gc=False):
    """An annotation whose box is four finite numbers, which is faster to convert."""

    bbox: _Box


class _PlainAnnotationRow(_TypicalAnnotationRow, kw_only=True, gc=False):
    """An annotation without the fields that only some datasets have, so that they need no columns."""

    keypoints: None = None
    num_keypoints: Literal[-1] = -1
    ignore: Literal[0] = 0
    track_id: Literal[0] = 0


_PACKED_BOX = np.dtype([("start", "u1"), ("numbers", PACKED_FLOAT, 4)])


def category_columns(rows: list[CategoryRow]) -> dict[str, Any]:
    """Return the columns of a chunk of categories."""
    defects = no_defects(len(rows))
    keys, kinds = ids([row.id for row in rows])
    _mark_kinds(defects, kinds, _CATEGORY_ID)
    mark(defects, Defect.CATEGORY_WITHOUT_NAME, np.array([row.name is UNSET for row in rows], bool))
    mark(defects, Defect.NAME_NOT_TEXT, np.array([isinstance(row.name, int | float | None) for row in rows], bool))
    return {
        "defects": defects,
        "id": keys,
        "written_id": [None if row.id is UNSET else row.id for row in rows],
        "name": ["" if row.name is UNSET else str(row.name) for row in rows],
    }


def image_columns(rows: list[ImageRow]) -> dict[str, Any]:
    """Return the columns of a chunk of images."""
    defects = no_defects(len(rows))
    keys, kinds = ids([row.id for row in rows])
    _mark_kinds(defects, kinds, _IMAGE_ID)

    widths, width_kinds = numbers([row.width for row in rows])
    heights, height_kinds = numbers([row.height for row in rows])
    _mark_kinds(defects, width_kinds | height_kinds, _SIZE)

    names = [row.file_name if type(row.file_name) is str else "" for row in rows]
    if not all(names):
        mark(defects, Defect.NO_FILE_NAME, np.array([not name for name in names]))
    return {
        "defects": defects,
        "id": keys,
        "file_name": names,
        "size": _as_float32(np.stack([widths, heights], axis=1)),
    }


def annotation_columns(rows: list[AnnotationRow], *, screen_first: bool = False) -> dict[str, Any]:
    """Return the columns of a chunk of annotations. For `screen_first`, see `agreement.evidence`."""
    segmentations = masks.Segmentations([row.segmentation for row in rows])
    defects, mask_sizes = masks.find_defects(segmentations)

    keys, kinds = ids([row.id for row in rows])
    _mark_kinds(defects, kinds, _ANNOTATION_ID)
    mark(defects, Defect.ZERO_ID, keys == 0)
    image_ids, kinds = ids([row.image_id for row in rows])
    _mark_kinds(defects, kinds, {Defect.NO_IMAGE_ID: _UNUSABLE_ID})
    category_ids, kinds = ids([row.category_id for row in rows])
    _mark_kinds(defects, kinds, {Defect.NO_CATEGORY: _UNUSABLE_ID})
    mark(defects, Defect.CATEGORY_ID_BELOW_ONE, category_ids < 1)

    areas, kinds = numbers([row.area for row in rows])
    _mark_kinds(defects, kinds, _AREA)
    _mark_areas(defects, areas, kinds)

    crowds, kinds = numbers([row.iscrowd for row in rows])
    _mark_kinds(defects, kinds, _ISCROWD)
    mark(defects, Defect.CROWD, (kinds == 0) & (crowds != 0))

    if rows and type(rows[0]) is _PlainAnnotationRow:
        defects |= np.uint64(Defect.NO_KEYPOINTS.bit | Defect.NO_NUM_KEYPOINTS.bit)
        keypoint_counts = np.zeros(len(rows), np.int32)
    else:
        _mark_rare_fields(rows, defects)
        keypoint_counts = _keypoint_counts(rows, defects)

    boxes = _boxes([row.bbox for row in rows], defects)
    return {
        "defects": defects,
        "id": keys,
        "image_id": image_ids,
        "category_id": category_ids,
        "box": _as_float32(boxes),
        "evidence": agreement.evidence(boxes, areas, segmentations, defects, screen_first=screen_first),
        "keypoint_count": keypoint_counts,
        "mask_size": mask_sizes,
    }


def _mark_kinds(defects: Column, kinds: Column, defect_kinds: dict[Defect, int], per_row: int = 1) -> None:
    """Mark the defects that the kinds of values cause. `kinds` has `per_row` values for each row."""
    if np.count_nonzero(kinds):
        for defect, wanted in defect_kinds.items():
            mark(defects, defect, np.flatnonzero(has_kind(kinds, wanted)) // per_row)


def _mark_rare_fields(rows: list[AnnotationRow], defects: Column) -> None:
    ignore_flags = [row.ignore for row in rows]
    if any(ignore_flags):
        mark(defects, Defect.IGNORED, np.array(list(map(bool, ignore_flags))))
    _, kinds = numbers([row.track_id for row in rows])
    _mark_kinds(defects, kinds, {Defect.TRACK_ID_NOT_NUMBER: NOT_NUMBER})


def _mark_areas(defects: Column, areas: Column, kinds: Column) -> None:
    is_valid = (areas > 0) & (areas < np.inf)
    if not is_valid.all():
        invalid = np.flatnonzero(~is_valid & (kinds == 0))
        mark(defects, Defect.ZERO_AREA, invalid[areas[invalid] == 0])
        mark(defects, Defect.NEGATIVE_AREA, invalid[areas[invalid] < 0])
        mark(defects, Defect.NAN_AREA, invalid[np.isnan(areas[invalid])])
        mark(defects, Defect.INFINITE_AREA, invalid[areas[invalid] == np.inf])


def _box_numbers(written: list[Any], defects: Column) -> Column:
    """Return the boxes as an array with four columns, and mark those that are not four finite numbers."""
    if written and type(written[0]) is _Box:
        # All are finite, because msgspec rejects NaN and infinity.
        return packed(written, _PACKED_BOX)["numbers"]["value"].astype(float)
    unusable: dict[Defect, list[int]] = {}
    for row, box in enumerate(written):
        if type(box) is not list or len(box) != 4:
            unusable.setdefault(_defect_of_box(box), []).append(row)
            written[row] = _NO_NUMBERS
    values, kinds = numbers(reduce(iadd, written, []))
    _mark_kinds(defects, kinds, _BOX, per_row=4)
    not_finite = np.flatnonzero(~np.isfinite(values) & (kinds == 0)) // 4
    mark(defects, Defect.NAN_BOX, [row for row in not_finite.tolist() if written[row] is not _NO_NUMBERS])
    for defect, rows in unusable.items():
        mark(defects, defect, rows)
    return values.reshape(-1, 4)


def _defect_of_box(box: object) -> Defect:
    """Return the defect of a bbox that is not a list of four items."""
    if box is UNSET:
        return Defect.NO_BOX
    if box == []:
        return Defect.BLANK_BOX
    return Defect.MALFORMED_BOX


def _boxes(written: list[Any], defects: Column) -> Column:
    boxes = _box_numbers(written, defects)
    thin = np.flatnonzero((boxes[:, 2] <= MIN_BOX_SIDE) | (boxes[:, 3] <= MIN_BOX_SIDE))
    has_numbers = boxes[thin].any(axis=1)
    mark(defects, Defect.EMPTY_BOX, thin[has_numbers])
    mark(defects, Defect.ALL_ZERO_BOX, thin[~has_numbers])
    return boxes


def _keypoint_counts(rows: list[AnnotationRow], defects: Column) -> Column:
    """Return the number of keypoints of each annotation, and mark the defects of its keypoints."""
    declared, _ = numbers([row.num_keypoints for row in rows])
    mark(defects, Defect.NO_NUM_KEYPOINTS, declared == -1)
    counts = np.zeros(len(rows), np.int32)
    written = [row.keypoints for row in rows]
    present = np.zeros(len(rows), bool)
    for index in compress(range(len(rows)), written):
        present[index] = True
        points = written[index]
        if type(points) is not list or len(points) % 3 or not set(map(type, points)) <= {int, float, bool}:
            mark(defects, Defect.MALFORMED_KEYPOINTS, index)
            continue
        counts[index] = len(points) // 3
        if not any(points):
            mark(defects, Defect.UNLABELLED_KEYPOINTS, index)
    mark(defects, Defect.NO_KEYPOINTS, ~present)
    return counts


def _as_float32(values: Column) -> Column:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


class OtherRow(msgspec.Struct, gc=False):
    """An entry of any other list, such as "licenses". None of its fields is decoded."""


def no_columns(_: list[OtherRow]) -> dict[str, Any]:
    return {}


_TYPICAL_ROWS = (_PlainAnnotationRow, _TypicalAnnotationRow)
OTHER_LIST_DECODER = RowDecoder(OtherRow, no_columns)  # any other list must be valid JSON too, and may be long
DECODERS = {
    "categories": RowDecoder(CategoryRow, category_columns),
    "images": RowDecoder(ImageRow, image_columns),
    "annotations": RowDecoder(AnnotationRow, annotation_columns, _TYPICAL_ROWS),
}
LARGE_FILE_DECODERS = DECODERS | {
    "annotations": RowDecoder(AnnotationRow, partial(annotation_columns, screen_first=True), _TYPICAL_ROWS)
}
