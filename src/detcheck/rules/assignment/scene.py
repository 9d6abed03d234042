"""A sample of images with their boxes, as flat arrays. An image is in it once for each time that it is drawn."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct

from detcheck.datasets.dataset import Column
from detcheck.rules.assignment.lanes import Lanes, expand
from detcheck.utils.records import replace


class Scene(Struct, frozen=True, dict=True):
    """A view is one image after one draw of the random augmentations."""

    sizes: Column  # the width and height of each view
    # One for each box, in the order of the views, and then of the file:
    view: Column
    corners: Column  # left, top, right, bottom
    rows: Column  # its row among the annotations of the dataset

    def __len__(self) -> int:
        return len(self.view)

    @cached_property
    def extents(self) -> Column:
        """The width and height of each box."""
        return self.corners[:, 2:] - self.corners[:, :2]

    @cached_property
    def centers(self) -> Column:
        return (self.corners[:, :2] + self.corners[:, 2:]) / 2  # type: ignore[no-any-return]

    @cached_property
    def areas(self) -> Column:
        return self.extents[:, 0] * self.extents[:, 1]

    @cached_property
    def box_counts(self) -> Column:
        """The number of boxes in each view."""
        return np.bincount(self.view, minlength=len(self.sizes))

    def boxes_of(self, views: Column) -> tuple[Column, Column]:
        """Return the pairs of an index into `views` and a box of that view."""
        indices, numbers = expand(self.box_counts[views])
        starts = np.cumsum(self.box_counts) - self.box_counts
        return indices, starts[views][indices] + numbers

    def only(self, boxes: Column) -> Scene:
        """Return the same views with only the boxes that a mask selects."""
        return Scene(self.sizes, self.view[boxes], self.corners[boxes], self.rows[boxes])

    def resized(self, sizes: Column) -> Scene:
        """Return the scene with each view stretched to a new width and height."""
        factors = np.tile(sizes / self.sizes, 2)
        return replace(self, sizes=sizes, corners=self.corners * factors[self.view])

    def cropped(self, origins: Column, sizes: Column) -> Scene:
        """Return a window of each view, which may be larger than the view. A box is clipped to it, or removed."""
        corners = self.corners - np.tile(origins, 2)[self.view]
        corners = corners.clip(0, np.tile(sizes, 2)[self.view])
        scene = replace(self, sizes=sizes, corners=corners)
        return scene.only((scene.extents[:, 0] > 0) & (scene.extents[:, 1] > 0))

    def lost(self, owners: Column, regions: Column, takes: Callable[[Column, Column], Column]) -> Column:
        """Return which candidates go to another box than their owner.

        A candidate is an anchor or a point that one box wants. `regions` has its corners, and only a box that touches
        them can take it. `takes` gets the indices of candidates and of such boxes, and says for each pair if it does.
        """
        candidates, rivals = self.rivals(owners, regions)
        lost = np.zeros(len(owners), bool)
        lost[candidates[takes(candidates, rivals)]] = True
        return lost

    def rivals(self, owners: Column, regions: Column) -> tuple[Column, Column]:
        """Return the pairs of an index into `regions` and a box that touches it, other than its owner."""
        candidates, rivals = self.lanes.touching(self.view[owners], regions)
        is_other = rivals != owners[candidates]
        return candidates[is_other], rivals[is_other]

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.sizes, self.view, self.corners)


def uniform(scene: Scene, random: np.random.Generator, low: float = 0, high: float = 1) -> Column:
    """Return a random number for each view. They cover the range evenly, so a small sample is enough."""
    count = len(scene.sizes)
    return low + (high - low) * (random.permutation(count) + random.random(count)) / count


def iou(first: Column, second: Column) -> Column:
    """Return the IoU of each pair of boxes, which are given by their corners."""
    overlap = (np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])).clip(min=0)
    shared = overlap[..., 0] * overlap[..., 1]
    return shared / (_area(first) + _area(second) - shared)  # type: ignore[no-any-return]


def _area(corners: Column) -> Column:
    return (corners[..., 2] - corners[..., 0]) * (corners[..., 3] - corners[..., 1])  # type: ignore[no-any-return]
