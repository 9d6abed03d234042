"""Builds a VOC dataset from the columns of its XML files, and marks the defects that involve its lists."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.plan.sources import Category, Format
from detcheck.datasets import geometry
from detcheck.datasets.cache import Entry
from detcheck.datasets.dataset import Column, Dataset, no_defects
from detcheck.datasets.voc.lists import Entries, ImageSet
from detcheck.datasets.voc.locate import VocRows

_FIRST_PIXEL = (1, 1, 0, 0)  # the loader of an image set subtracts this, so that a box with xmin == xmax has a width


def from_columns(path: str, entries: Entries, found: Entry, names: Sequence[str] | None, labels: str | None) -> Dataset:
    """Return the dataset. `found` has the attributes of `XmlColumns`, and `labels` is the path of the label list.

    Without `names`, the classes are the names in the XML files.
    """
    names = sorted({name for name in found["names"] if name}) if names is None else list(names)
    while names and not names[-1]:
        names.pop()
    row_of: dict[str | None, int] = {name: row for row, name in enumerate(names)}
    corners = found["corners"].reshape(-1, 4)
    image = np.repeat(np.arange(len(entries.lines), dtype=np.int32), found["object_counts"])
    with np.errstate(all="ignore"):
        sizes = found["sizes"].astype(np.float32).reshape(-1, 2)
        boxes = np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], axis=1).astype(np.float32)
    dataset = Dataset(
        format=Format.VOC,
        path=path,
        rows=VocRows(path, labels, entries, names, image),
        defects={
            Table.FILE: no_defects(1),
            Table.CATEGORY: no_defects(len(names)),
            Table.IMAGE: found["file_defects"],
            Table.ANNOTATION: found["object_defects"],
        },
        categories=list(map(Category, range(len(names)), names)),
        file_names=entries.images,
        sizes=sizes,
        image_ids=np.arange(len(sizes)),
        image=image,
        category=np.fromiter(map(row_of.get, found["names"], repeat(-1)), np.int32, len(image)),
        boxes=boxes,
        keypoint_counts=np.zeros(len(image), np.int32),
        xml_names=entries.xml_names,
    )
    swapped = [row for row, name in enumerate(entries.images) if name[-4:].lower() == ".xml"]
    dataset.mark(Defect.SWAPPED_LIST_LINE, swapped)
    dataset.mark(Defect.UNKNOWN_CATEGORY, (dataset.category < 0) & ~dataset.has(Defect.NO_CATEGORY))
    dataset.mark(Defect.REPEATED_CATEGORY, [row for row, name in enumerate(names) if name and row_of[name] != row])
    dataset.mark(Defect.CATEGORY_WITHOUT_NAME, [row for row, name in enumerate(names) if not name])
    if entries.image_set:
        _mark_image_set(dataset, entries.image_set, entries.lines)
        corners = corners - _FIRST_PIXEL
        _mark_boxes(dataset, corners, dataset.sizes)
    else:
        _mark_boxes(dataset, corners, dataset.sizes - 1)  # the corners are inclusive, so they are clipped to size - 1
    geometry.mark_defects(dataset, may_be_corners=False)
    return dataset


def _mark_image_set(dataset: Dataset, image_set: ImageSet, lines: Sequence[str]) -> None:
    with_space = [row for row, line in enumerate(lines) if len(line.partition("#")[0].split()) > 1]
    dataset.mark(Defect.NAME_WITH_SPACE, with_space)
    if len(lines) == 1:
        dataset.mark(Defect.ONLY_NAME_IN_LIST, 0)
    if image_set.first_odd_line is not None:
        dataset.mark(Defect.LINE_WITHOUT_NAME, 0)
    for defect in (Defect.NO_SEGMENTATION, Defect.NO_KEYPOINTS):
        dataset.mark(defect, slice(None))


def _mark_boxes(dataset: Dataset, corners: Column, limits: Column) -> None:
    """Mark the boxes of which nothing is left. `limits` has the highest x and y of each image."""
    is_empty = geometry.either(corners[:, 2:] <= corners[:, :2])
    dataset.mark(Defect.EMPTY_BOX, is_empty)
    last_pixel = dataset.of_image(limits, np.nan)
    is_clipped_away = geometry.either(np.minimum(corners[:, 2:], last_pixel) <= np.maximum(corners[:, :2], 0))
    dataset.mark(Defect.BOX_OUTSIDE, is_clipped_away & ~is_empty)
