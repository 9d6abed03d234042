"""Simulates a loader: applies a framework's table of reactions to the rows of a dataset."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect, Table
from detcheck.core.environment import Environment
from detcheck.core.outcome import Severity
from detcheck.core.plan.splits import Reaction, Split
from detcheck.datasets.dataset import Column, Dataset, blocks
from detcheck.utils.records import replace

MAX_SIZES = 100
_SIDE_BITS = 20  # a height and a width are packed into one integer, to sort them fast
_MISSING_LISTS = (Defect.NO_IMAGES, Defect.NO_ANNOTATIONS, Defect.NO_CATEGORIES)
_NO_ANNOTATION_LEFT = (Defect.NO_OBJECTS, Defect.NOTHING_LEFT)


class Hit(NamedTuple):
    """A reaction of the framework, and the numbers of the rows that cause it."""

    reaction: Reaction
    rows: Column


class Loaded(Struct, dict=True):
    """What is left of a dataset after the framework has loaded it."""

    dataset: Dataset
    images: Column  # which rows are kept
    annotations: Column
    hits: dict[Defect, Hit]
    emptied_by: Hit | None  # if no image or no annotation is kept, the reaction that dropped the most

    @cached_property
    def box_counts(self) -> Column:
        """The number of boxes in each image that is kept."""
        return self.dataset.per_image(self.annotations)[self.images]

    @cached_property
    def used_boxes(self) -> int:
        """The number of kept annotations, without the boxes that are removed from each batch."""
        removed = np.zeros(len(self.annotations), bool)
        for reaction, rows in self.hits.values():
            if not reaction.filters_box:
                continue
            if reaction.defect is Defect.EMPTY_BOX:
                removed[rows] |= (self.dataset.boxes[rows, 2:] == 0).any(axis=1)
            else:
                removed[rows] = True
        return int(np.count_nonzero(self.annotations & ~removed))

    def rows_in(self, images: Column) -> Column:
        """Return the rows of the kept annotations in some images, which are given by their rows."""
        image = self.dataset.image
        is_wanted = np.zeros(len(self.images) + 1, bool)  # the last is for annotations without an image
        is_wanted[images] = True
        found = [block.start + np.flatnonzero(is_wanted.take(image[block])) for block in blocks(len(image))]
        rows = np.concatenate([np.zeros(0, np.intp), *found])
        return rows[self.annotations[rows]]  # type: ignore[no-any-return]

    def other_keypoint_count(self, expected: int) -> Column:
        """Return which of the kept annotations have keypoints, but not the expected number of them."""
        counts = self.dataset.keypoint_counts
        return self.annotations & (counts > 0) & (counts != expected)  # type: ignore[no-any-return]

    @cached_property
    def distinct_sizes(self) -> frozenset[tuple[int, int]]:
        """The different heights and widths of the kept images, or a sample of up to `MAX_SIZES` of them."""
        widths, heights = self.dataset.sizes.T
        usable = self.images & (widths >= 1) & (widths < 2**_SIDE_BITS) & (heights >= 1) & (heights < 2**_SIDE_BITS)
        codes = np.sort(heights[usable].astype(np.int64) << _SIDE_BITS | widths[usable].astype(np.int64))
        codes = codes[np.diff(codes, prepend=0) != 0]  # np.unique would import numpy.ma
        sample = codes[:: len(codes) // MAX_SIZES + 1]
        return frozenset(divmod(code, 2**_SIDE_BITS) for code in sample.tolist())


def load(dataset: Dataset, split: Split, environment: Environment) -> Loaded:
    """Return what the loader and the evaluator of a split do with its rows."""
    past_limit = np.zeros(len(dataset.defects[Table.IMAGE]), bool)
    without_label = np.zeros(len(dataset.categories), bool)
    without_label[list(unlabeled_categories(dataset, split))] = True
    marks = {Defect.PAST_LIMIT: past_limit, Defect.WITHOUT_LABEL: without_label}
    kept, hits = _apply(dataset, split.loader, marks, environment)
    if split.limit is not None and np.count_nonzero(kept[Table.IMAGE]) > split.limit:
        ids = dataset.image_ids
        past_limit = ids > np.sort(ids[kept[Table.IMAGE]])[split.limit - 1]
        kept, hits = _apply(dataset, split.loader, marks | {Defect.PAST_LIMIT: past_limit}, environment)

    emptied_by = None
    if not kept[Table.IMAGE].any() or (len(dataset.category) and not kept[Table.ANNOTATION].any()):
        # Images without objects are the result here, not the cause, and keeping them would not help.
        hits = [hit for hit in hits if not (hit.reaction.drops and hit.reaction.defect in _NO_ANNOTATION_LEFT)]
        drops = [hit for hit in hits if hit.reaction.drops or hit.reaction.empties]
        emptied_by = max(drops, key=lambda hit: len(hit.rows) / len(kept[hit.reaction.defect.table]), default=None)

    evaluator_hits: list[Hit] = []
    if split.evaluator:
        _, evaluator_hits = _apply(dataset, split.evaluator, marks, environment)
    worst: dict[Defect, Hit] = {}
    for hit in sorted(evaluator_hits + hits, key=_rank, reverse=True):
        if hit.reaction.outcome:
            worst[hit.reaction.defect] = hit
    return Loaded(dataset, kept[Table.IMAGE], kept[Table.ANNOTATION], worst, emptied_by)


def unlabeled_categories(dataset: Dataset, split: Split) -> tuple[int, ...]:
    """Return the rows of the categories that the loader leaves out, because the config does not name them."""
    if all(reaction.defect is not Defect.WITHOUT_LABEL for reaction in split.loader):
        return ()
    return tuple(row for row, label in enumerate(split.labels(dataset.categories)) if label < 0)


def _rank(hit: Hit) -> int:
    return hit.reaction.outcome.severity.rank if hit.reaction.outcome else len(Severity)


def _apply(
    dataset: Dataset, reactions: Sequence[Reaction], marks: Mapping[Defect, Column], environment: Environment
) -> tuple[dict[Table, Column], list[Hit]]:
    """Return which rows of each table are kept, and the reactions that happened.

    A row that is dropped cannot cause a later error, and a row that has caused an error is not reported again.
    `marks` has the rows of the defects that no reader marks.
    """
    kept = {table: np.ones(len(column), bool) for table, column in dataset.defects.items()}
    unreported = {table: column.copy() for table, column in kept.items()}
    present = {table: int(np.bitwise_or.reduce(column)) for table, column in dataset.defects.items()}
    hits = []
    for reaction in reactions:
        defect = reaction.defect
        table = defect.table
        if defect in marks:
            affected = marks[defect]
        elif defect is Defect.NOTHING_LEFT:
            affected = dataset.images_without(kept[Table.ANNOTATION])
        elif present[table] & defect.bit:
            affected = dataset.has(defect)
        else:
            continue
        affected = affected & kept[table]
        if defect is not Defect.UNKNOWN_IMAGE:  # it explains images without objects, so no other error may hide it
            affected &= unreported[table]
        if not affected.any():
            continue
        reaction = replace(reaction, outcome=environment.decide(reaction.outcome))
        hits.append(Hit(reaction, np.flatnonzero(affected)))
        if reaction.drops:
            kept[table] &= ~affected
        if table is Table.IMAGE and (reaction.drops or reaction.empties) and defect not in _NO_ANNOTATION_LEFT:
            kept[Table.ANNOTATION] &= ~dataset.of_image(affected, default=False)
        if defect is Defect.WITHOUT_LABEL:
            kept[Table.ANNOTATION] &= ~np.append(affected, [False]).take(dataset.category)
        if reaction.outcome and reaction.outcome.severity is Severity.ERROR and table is not Table.FILE:
            unreported[table] &= ~affected
        if defect in _MISSING_LISTS:
            break  # if a whole list is missing, every row that refers to it would be reported too
    return kept, hits
