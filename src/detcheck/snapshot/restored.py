"""Turns the summary of a dataset back into rows, so that the ordinary rules can look at it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.errors import NeedsData
from detcheck.core.place import Place, Related
from detcheck.core.plan.sources import Category, Format
from detcheck.datasets.dataset import Column, Dataset
from detcheck.snapshot import ROUTE
from detcheck.snapshot.label_images import restore_label_files
from detcheck.snapshot.lock import DatasetEntry
from detcheck.snapshot.traits import absent_fields, mask_of


def _refuse(_: object) -> Any:
    raise NeedsData(has_snapshot=True)


_NOT_RECORDED: Any = property(_refuse)


class RestoredDataset(Dataset):
    """A dataset that has the categories and the defects of the real one. Reading anything else raises `Unknown`.

    So a rule that needs more than the snapshot has is listed as not checked, without knowing about snapshots.
    """

    file_names = _NOT_RECORDED
    xml_names = _NOT_RECORDED
    sizes = _NOT_RECORDED
    image_ids = _NOT_RECORDED
    image = _NOT_RECORDED
    boxes = _NOT_RECORDED
    written_boxes = _NOT_RECORDED
    written_classes = _NOT_RECORDED

    def __init__(self, entry: DatasetEntry, path: str, category_places: Sequence[Place]) -> None:
        """`path` is where the dataset would be on this machine."""
        kind = entry.format
        self.format = Format(kind)
        self.path = path
        self.rows = _Rows(path, category_places)
        self.categories = [Category(category.id, category.name) for category in entry.categories]
        self.image_remarks = {}
        self.label_remarks = {}
        self.label_files = restore_label_files(entry) if self.format is Format.LABEL_MAPS else None

        image_masks = [mask_of(group.traits, kind, Table.IMAGE) for group in entry.images]
        image_counts = [group.count for group in entry.images]
        first_image = dict(zip(image_masks, np.cumsum([0, *image_counts]).tolist(), strict=False))
        groups = entry.groups_of_boxes()
        counts = [group.count for _, group in groups]
        shared = absent_fields(entry.fields, kind) | mask_of(entry.traits, kind, Table.ANNOTATION)
        masks = [shared | mask_of(group.traits, kind, Table.ANNOTATION) for _, group in groups]
        similar_images = [
            first_image.get(mask_of(group.traits, kind, Table.IMAGE), -1) if group.has_image else -1
            for _, group in groups
        ]
        category_masks = [mask_of(category.traits, kind, Table.CATEGORY) for category in entry.categories]
        self.defects = {
            Table.FILE: np.array([mask_of(entry.traits, kind, Table.FILE)], np.uint64),
            Table.CATEGORY: np.array(category_masks, np.uint64),
            Table.IMAGE: _repeated(image_masks, image_counts, np.uint64),
            Table.ANNOTATION: _repeated(masks, counts, np.uint64),
        }
        self.defects[Table.IMAGE] |= np.uint64(mask_of(entry.traits, kind, Table.IMAGE))
        self.category = _repeated([row for row, _ in groups], counts, np.int32)
        self.keypoint_counts = _repeated([group.keypoints for _, group in groups], counts, np.int32)
        self._similar_image = _repeated(similar_images, counts, np.int32)  # one with the defects of the real image

    @property
    def _image_rows(self) -> Column:
        return self._similar_image

    def images_without(self, annotations: Column) -> Column:
        """Return only the images of which that is certain."""
        return self.has(Defect.NO_OBJECTS) | (not annotations.any())


class _Rows:
    """A snapshot has no single rows, so a finding points at the file that has to be edited."""

    def __init__(self, path: str, category_places: Sequence[Place]) -> None:
        self._path = path
        self._category_places = category_places

    def show(self, table: Table, row: int, field: str) -> Related:
        return Related(self._category_places[row] if table is Table.CATEGORY else recorded_place(self._path), "")


def recorded_place(path: str) -> Place:
    return Place(path, route=ROUTE)


def _repeated(values: list[int], counts: list[int], dtype: type) -> Column:
    return np.repeat(np.array(values, dtype), np.array(counts, np.intp))
