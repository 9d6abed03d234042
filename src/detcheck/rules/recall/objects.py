"""Selects the objects on which the recall is measured: all of a split, or those of a sample of its images."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect, Table
from detcheck.datasets.dataset import Column, marked
from detcheck.rules.simulation import Loaded

MAX_EXACT_OBJECTS = 50_000
MIN_SAMPLED_IMAGES = 50
MAX_SAMPLED_IMAGES = 500


class Objects(Struct, frozen=True):
    """Each column has one row for each object. Crowds are left out, because no metric asks for them."""

    rows: Column  # in the dataset
    image: Column
    image_and_class: Column  # equal for the objects of one class in one image
    boxes: Column  # x, y, width, height
    weights: Column  # how many objects of the split each one stands for
    is_sample: bool

    def __len__(self) -> int:
        return len(self.rows)

    def share(self, selected: Column) -> float:
        """Return the share of the split's objects that a mask stands for."""
        return float(self.weights[selected].sum() / self.weights.sum())


def select_objects(loaded: Loaded) -> Objects:
    dataset = loaded.dataset
    counts = loaded.box_counts
    is_sample = int(counts.sum()) > MAX_EXACT_OBJECTS
    weights = np.zeros(len(dataset.file_names))
    weights[np.flatnonzero(loaded.images)] = _sample_weights(counts) if is_sample else 1
    rows = loaded.rows_in(np.flatnonzero(weights))
    rows = rows[dataset.category[rows] >= 0]
    # A box that is there twice is one object, and duplicate-box reports it.
    rows = rows[~marked(dataset.defects[Table.ANNOTATION][rows], Defect.CROWD, Defect.DUPLICATE_BOX)]
    image = dataset.image[rows].astype(np.int64)
    image_and_class = image * len(dataset.categories) + dataset.category[rows]
    return Objects(rows, image, image_and_class, dataset.boxes[rows].astype(float), weights[image], is_sample)


def _sample_weights(counts: Column) -> Column:
    """Return how many images each one stands for, which is 0 if it is not drawn.

    The chance of an image grows with its number of objects, so a few dense images are not missed. The images are drawn
    at even steps in the order of that number, which keeps the error of the count limits near one step.
    """
    order = np.argsort(np.minimum(counts, 2**16 - 1).astype(np.uint16), kind="stable")  # a fast sort for small integers
    objects_per_draw = np.square(counts, dtype=float).sum() / counts.sum()
    draws = np.clip(MAX_EXACT_OBJECTS / objects_per_draw, MIN_SAMPLED_IMAGES, MAX_SAMPLED_IMAGES)
    chances = np.minimum(counts[order] * (draws / counts.sum()), 1)
    is_drawn = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    weights = np.zeros(len(counts))
    weights[order[is_drawn]] = 1 / chances[is_drawn]
    return weights


def rank_in_group(groups: Column) -> Column:
    """Return, for each row, how many earlier rows have the same group."""
    order = np.argsort(groups, kind="stable")
    positions = np.arange(len(groups))
    is_first = np.diff(groups[order], prepend=-1) != 0
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = positions - np.maximum.accumulate(np.where(is_first, positions, 0))
    return ranks
