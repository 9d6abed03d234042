"""Answers questions about the values in a set of label images."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from detcheck.core.defects import Table
from detcheck.core.place import Related
from detcheck.datasets.dataset import Column, Dataset, PixelValues
from detcheck.utils.text import join_names

MAX_EXAMPLES = 3


class LabelValues:
    """The values of the label images that `selected` marks, as far as they have been read."""

    def __init__(self, dataset: Dataset, pixels: PixelValues, selected: Column) -> None:
        assert dataset.label_files is not None
        is_selected = selected[pixels.image]
        self._dataset = dataset
        self._image = pixels.image[is_selected]
        self._value = pixels.value[is_selected]
        self.name = os.path.basename(dataset.path)
        self.all: list[int] = np.unique(self._value).tolist()
        self.image_count = len(np.unique(self._image))
        self.is_complete = self.image_count == np.count_nonzero(selected) and not dataset.label_files.unread

    def images_with(self, values: Sequence[int]) -> Column:
        """Return the rows of the images that have any of these values."""
        return np.unique(self._image[np.isin(self._value, values)])

    def images_with_only(self, values: Sequence[int]) -> Column:
        """Return the rows of the images that have no other value than these."""
        return np.setdiff1d(self._image, self._image[~np.isin(self._value, values)])

    def examples(self, rows: Column) -> list[Related]:
        """Return the first few of these label images, each with its values."""
        if self._dataset.label_files and not self._dataset.label_files.names:  # a snapshot has no single images
            place = self._dataset.rows.show(Table.IMAGE, 0, "label").place
            return [Related(place, f"its pixels are {join_names(map(str, self.all), 8)}")]
        examples = []
        for row in rows[:MAX_EXAMPLES].tolist():
            own = map(str, self._value[self._image == row].tolist())
            place = self._dataset.rows.show(Table.IMAGE, row, "label").place
            examples.append(Related(place, f"its pixels are {join_names(own, 8)}"))
        return examples
