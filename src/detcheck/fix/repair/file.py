"""What is known about a COCO file before it is edited."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect, Table
from detcheck.core.launch import Launch
from detcheck.core.progress import Progress
from detcheck.core.repairs import OptIn
from detcheck.datasets.coco.arrays import row_spans
from detcheck.datasets.coco.locate import LIST_OF, CocoRows
from detcheck.datasets.coco.reader import read_file
from detcheck.datasets.coco.text import JsonText
from detcheck.datasets.dataset import Column, Dataset
from detcheck.datasets.store import Images, Store
from detcheck.fix.repair.links import Id, read_links
from detcheck.fix.repair.row import Row
from detcheck.utils.workers.pool import Workers


class Copy(Struct, frozen=True):
    """A file to repair, as the user has given it."""

    source: str
    output: str
    images: str  # the folder of its images, if their sizes are to be read


class CocoFile:
    """An input, or a later state of its copy. Raises `Unparsable`."""

    def __init__(self, copy: Copy, path: str, progress: Progress, workers: Workers) -> None:
        self.copy = copy
        self.rows = CocoRows(path)
        self.dataset = read_file(self.rows, progress, workers)
        self._progress = progress
        with JsonText.open(path) as text:
            self.links = read_links(text, self.rows, workers)

    @cached_property
    def inspected(self) -> Dataset:
        """The dataset with the sizes and the defects of its image files, if their folder is known."""
        if not self.copy.images:
            return self.dataset
        store = Store(Launch(), Images.ALL, use_cache=False, progress=self._progress)
        return store.image_reader.inspect(self.dataset, store.in_folder(self.copy.images))

    @cached_property
    def category_rows(self) -> list[Row]:
        return [Row(text) for _, text in self.texts("categories", range(len(self.dataset.categories)))]

    @cached_property
    def is_object(self) -> Column:
        """Which annotations are objects. A caption or a panoptic annotation has neither a box nor a category."""
        return ~(self.dataset.has(Defect.NO_BOX) & self.dataset.has(Defect.NO_CATEGORY))

    def entries(self, table: Table) -> list[tuple[Id, str]]:
        """Return the id and the name of each image or category."""
        dataset = self.dataset
        names = dataset.file_names if table is Table.IMAGE else [category.name for category in dataset.categories]
        return list(zip(self.links.ids[LIST_OF[table]], names, strict=True))

    def having(self, *any_of: Defect) -> Column:
        """Return the numbers of the rows that have at least one of these defects."""
        return np.flatnonzero(self.dataset.has(*any_of))

    def texts(self, list_name: str, wanted: Collection[int]) -> Iterator[tuple[int, str]]:
        """Yield the number and the JSON of some rows of a list."""
        if not wanted:
            return
        with JsonText.open(self.rows.path) as text:
            for first_row, start, end in self.rows.chunks[list_name]:
                for row, span in enumerate(row_spans(text, start, end), first_row):
                    if row in wanted:
                        yield row, text.read(*span).decode()


class Job(Struct):
    """All the files of one command in their present state, and the repairs that the user has asked for."""

    files: Sequence[CocoFile]
    options: Collection[OptIn]
