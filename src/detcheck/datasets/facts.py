"""What is known about a dataset, as columns with one row for each category, image or annotation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from detcheck.defects import Defect, Table
from detcheck.findings import Place, Related
from detcheck.plan import Category, Format

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Column = NDArray[Any]
else:
    Column = np.ndarray


class Rows(Protocol):
    """Finds a row in its file again. Only the few rows that are shown are ever looked up."""

    def show(self, table: Table, row: int, field: str) -> Related:
        """Where the row is, and what it holds in this field."""


def no_defects(rows: int) -> Column:
    return np.zeros(rows, np.uint64)


def mark(defects: Column, defect: Defect, where: Any) -> None:
    defects[where] |= np.uint64(defect.bit)


def marked(defects: Column, *any_of: Defect) -> Column:
    return np.not_equal(defects & np.uint64(sum(defect.bit for defect in any_of)), 0)  # type: ignore[no-any-return]


@dataclass
class Dataset:
    format: Format
    path: str
    rows: Rows
    defects: dict[Table, Column]  # bit masks
    categories: Sequence[Category]
    # One for each image:
    file_names: Sequence[str]
    sizes: Column  # width and height as stated; NaN if there is none
    image_ids: Column
    # One for each annotation:
    image: Column  # its row among the images, or -1
    category: Column  # its row among the categories, or -1
    boxes: Column  # x, y, width, height
    keypoint_counts: Column
    xml_names: Sequence[str] = ()  # VOC only: one for each image
    # What was seen in an image's file, for images with a defect there:
    image_remarks: dict[int, str] = field(default_factory=dict)
    unread_images: int = 0
    unconfirmed_images: int = 0  # sound on an earlier run, and not looked at since

    def has(self, *any_of: Defect) -> Column:
        """Which rows of their table have one of these defects."""
        return marked(self.defects[any_of[0].table], *any_of)

    def mark(self, defect: Defect, where: Any) -> None:
        mark(self.defects[defect.table], defect, where)

    def of_image(self, values: Column, default: object) -> Column:
        """An image column spread over the annotations."""
        padding = np.full((1, *values.shape[1:]), default, values.dtype)
        return np.concatenate([values, padding])[self.image]

    def per_image(self, annotations: Any = True) -> Column:
        """How many of these annotations each image has."""
        return np.bincount(self.image[annotations & (self.image >= 0)], minlength=len(self.file_names))

    def per_category(self, annotations: Any = True) -> Column:
        return np.bincount(self.category[annotations & (self.category >= 0)], minlength=len(self.categories))

    def category_place(self, row: int) -> Place:
        return self.rows.show(Table.CATEGORY, row, "name").place if self.categories else Place(self.path)
