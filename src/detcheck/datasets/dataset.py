"""A dataset as NumPy columns, with one row for each category, image or annotation."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect, Table
from detcheck.core.place import Place, Related
from detcheck.core.plan.sources import Category, Format
from detcheck.utils.records import replace

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Column = NDArray[Any]
else:
    Column = np.ndarray

_BLOCK_ROWS = 1 << 16


class Rows(Protocol):
    """Finds a row in its file again. Only the few rows that a report shows are looked up."""

    def show(self, table: Table, row: int, field: str) -> Related:
        """Return the place of a row, and a description of its value in this field."""


def no_defects(rows: int) -> Column:
    """Return a column of empty defect masks."""
    return np.zeros(rows, np.uint64)


def mark(defects: Column, defect: Defect, where: Any) -> None:
    """Set the bit of a defect in the rows that `where` selects. `where` is any NumPy index."""
    defects[where] |= np.uint64(defect.bit)


def marked(defects: Column, *any_of: Defect) -> Column:
    """Return which rows have at least one of these defects."""
    wanted = np.uint64(sum(defect.bit for defect in any_of))
    found = np.empty(len(defects), bool)
    for block in blocks(len(defects)):
        np.not_equal(defects[block] & wanted, np.uint64(0), out=found[block])
    return found


class PixelValues(NamedTuple):
    """The values that occur in label images, with one row for each value of each image."""

    image: Column
    value: Column


class Segments(Struct, frozen=True):
    """The segments that a panoptic dataset lists."""

    image: Column
    id: Column
    category: Column  # the id that is written


class LabelFiles(Struct, frozen=True):
    """The label images of a dataset. Their values are None until the files are opened."""

    names: Sequence[str]  # one for each image; empty if it has none
    segments: Segments | None = None  # only a panoptic dataset has them
    stored: PixelValues | None = None  # palette indices, 16-bit values and segment ids are as they are in the file
    gray: PixelValues | None = None  # after a conversion to 8-bit gray
    unread: int = 0  # not read, or not checked for changes, because the time limit was reached


@dataclass
class Dataset:
    """The rows of a dataset, and the defects of each row."""

    format: Format
    path: str
    rows: Rows
    defects: dict[Table, Column]  # one bit mask for each row
    categories: Sequence[Category]
    # One for each image:
    file_names: Sequence[str]
    sizes: Column  # the width and height in the annotation file; NaN if missing
    image_ids: Column
    # One for each annotation:
    image: Column  # the row of its image, or -1
    category: Column  # the row of its category, or -1
    boxes: Column  # x, y, width, height
    keypoint_counts: Column
    title: str = ""  # what messages call it, if the name of its file would not identify it
    xml_names: Sequence[str] = ()  # VOC only: one for each image
    # For an image whose file has a defect, what was found in the file:
    image_remarks: dict[int, str] = field(default_factory=dict)
    unread_images: int = 0  # not read, because the time limit was reached
    unconfirmed_images: int = 0  # valid in an earlier run, and not checked for changes since then
    file_sizes: Column | None = None  # as Pillow shows the images, once they are opened; 0 if unknown
    content_keys: Column | None = None  # equal for equal image files, once they are opened; 0 if unknown
    written_classes: Column | None = None  # given if the files have only indices, and the config has the names
    written_boxes: Column | None = None  # given if `boxes` are scaled by sizes that may come from the images
    label_files: LabelFiles | None = None  # only for `Format.LABEL_MAPS`
    label_remarks: dict[int, str] = field(default_factory=dict)  # like `image_remarks`, for its label image

    @property
    def name(self) -> str:
        return self.title or os.path.basename(self.path)

    @property
    def image_sizes(self) -> Column:
        """The width and height in the annotation file, or those of the image file where it has none."""
        if self.file_sizes is None:
            return self.sizes
        return np.where(self.sizes >= 1, self.sizes, self.file_sizes)

    @property
    def has_image(self) -> Column:
        """Which annotations belong to an image."""
        return self._image_rows >= 0

    @property
    def _image_rows(self) -> Column:
        return self.image

    def copy(self) -> Dataset:
        """Return a dataset to which defects can be added without changing this one."""
        return replace(
            self,
            defects={table: column.copy() for table, column in self.defects.items()},
            image_remarks=dict(self.image_remarks),
            label_remarks=dict(self.label_remarks),
        )

    def has(self, *any_of: Defect) -> Column:
        """Return which rows have at least one of these defects. All of them must belong to the same table."""
        possible = [defect for defect in any_of if defect.occurs_in(self.format.value)]
        return marked(self.defects[any_of[0].table], *possible)

    def mark(self, defect: Defect, where: Any) -> None:
        """Add a defect to the rows that `where` selects."""
        assert defect.occurs_in(self.format.value), f"{defect.name} is not a defect of {self.format.value} datasets"
        mark(self.defects[defect.table], defect, where)

    def unmark(self, defect: Defect, where: Any) -> None:
        """Remove a defect from the rows that `where` selects."""
        self.defects[defect.table][where] &= ~np.uint64(defect.bit)

    def of_image(self, values: Column, default: object, annotations: Any = ...) -> Column:
        """Return the value of each annotation's image, from a column with one row for each image.

        An annotation without an image gets `default`. `annotations` selects some of the annotations.
        """
        rows = self._image_rows[annotations]
        padding = np.full((1, *values.shape[1:]), default, values.dtype)
        return np.concatenate([values, padding]).take(rows, axis=0)  # type: ignore[no-any-return]

    def per_image(self, annotations: Column | None = None) -> Column:
        """Return the number of annotations of each image. `annotations` is a mask of those to count."""
        return _without_others(self._all_per_image, self.image, annotations)

    @cached_property
    def _all_per_image(self) -> Column:
        return _count_rows(self.image, len(self.file_names))

    def images_without(self, annotations: Column) -> Column:
        """Return which images have none of the annotations in this mask."""
        return self.per_image(annotations) == 0  # type: ignore[no-any-return]

    def per_category(self, annotations: Column | None = None) -> Column:
        """Return the number of annotations of each category. `annotations` is a mask of those to count."""
        return _without_others(self._all_per_category, self.category, annotations)

    @cached_property
    def _all_per_category(self) -> Column:
        return _count_rows(self.category, len(self.categories))

    def category_place(self, row: int) -> Place:
        """Return where a category is defined."""
        if not self.categories:
            return Place(self.path)
        return self.rows.show(Table.CATEGORY, row, "name").place


def blocks(rows: int, min_rows: int = 0) -> Iterator[slice]:
    """Yield slices that divide a long column, so that temporary arrays stay small and fit the CPU cache."""
    step = max(_BLOCK_ROWS, min_rows)
    return (slice(start, start + step) for start in range(0, rows, step))


def _count_rows(rows: Column, length: int) -> Column:
    """Return how often each row number from 0 to `length - 1` occurs."""
    counts = np.zeros(length + 1, np.intp)  # the first count is for -1
    for block in blocks(len(rows), length):
        counts += np.bincount(rows[block] + 1, minlength=length + 1)
    return counts[1:]


def _without_others(counts: Column, rows: Column, selected: Column | None) -> Column:
    """Subtract the rows that are not selected from the counts of all rows. They are usually few, so this is fast."""
    if selected is None:
        return counts.copy()
    return counts - _count_rows(rows[~selected], len(counts))
