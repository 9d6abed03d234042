"""Decides whether the boxes that are out of reach are worth a finding."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from msgspec import Struct

from detcheck.core.plan.assigners import Assigner
from detcheck.datasets.dataset import Column, Dataset
from detcheck.rules.assignment.reach import Reach
from detcheck.rules.assignment.verdicts import Verdict

# Shares of the boxes that are out of reach. They are high, because an SSD misses up to 58% of the boxes of COCO.
_NOTABLE = 0.25
_SERIOUS = 0.7
_SERIOUS_IF_FAR = 0.5  # without the boxes whose weak anchor has at least this IoU:
_FAR_IOU = 0.1
_OF_A_LOST_CLASS = 0.9

_COMMON_CLASS = 0.1  # its share of all boxes
_MIN_CLASS_BOXES = 10
_MIN_SAMPLED_BOXES = 50  # of one class, if the scene has only a part of the dataset


class LostClass(Struct, frozen=True):
    name: str
    share: float  # of all boxes


class Shortfall:
    """The boxes of one split that are out of reach."""

    def __init__(self, reach: Reach, assigner: Assigner, dataset: Dataset) -> None:
        self.reach = reach
        self.assigner = assigner
        self.dataset = dataset
        self.is_missed: Column = reach.verdicts != Verdict.REACHED
        self.share = 1 - reach.share()

    @property
    def is_notable(self) -> bool:
        return self.share >= _NOTABLE or bool(self.lost_classes)

    @property
    def is_serious(self) -> bool:
        if self.share >= _SERIOUS or any(lost.share >= _COMMON_CLASS for lost in self.lost_classes):
            return True
        return self.share >= _SERIOUS_IF_FAR and self._far_share >= _SERIOUS_IF_FAR

    @cached_property
    def _far_share(self) -> float:
        """The share of the boxes that have no anchor or point, or one of a very different shape."""
        weak = self.reach.sizes[self.reach.verdicts == Verdict.WEAK]
        is_near = np.zeros(len(weak), bool)
        for width, height in {shape for level in self.assigner.levels for shape in level.sizes}:
            shared = np.minimum(weak[:, 0], width) * np.minimum(weak[:, 1], height)
            is_near |= shared >= _FAR_IOU * (weak[:, 0] * weak[:, 1] + width * height - shared)
        return int(self.is_missed.sum() - is_near.sum()) / len(self.is_missed)

    @cached_property
    def lost_classes(self) -> list[LostClass]:
        """The classes whose boxes are nearly all out of reach, the most common first."""
        scene = self.reach.scene
        categories = self.dataset.categories
        shifted = self.dataset.category[scene.rows] + 1  # a box without a category has -1
        drawn = np.bincount(shifted, minlength=len(categories) + 1)[1:]
        missed = np.bincount(shifted[self.is_missed], minlength=len(categories) + 1)[1:]
        draws_per_box = len(scene) / self.reach.boxes
        needed = _MIN_CLASS_BOXES * draws_per_box if draws_per_box > 0.5 else _MIN_SAMPLED_BOXES
        lost = np.flatnonzero((drawn >= needed) & (missed >= _OF_A_LOST_CLASS * drawn)).tolist()
        found = [LostClass(str(categories[row].name), drawn[row] / len(scene)) for row in lost]
        return sorted(found, key=lambda one: -one.share)

    @cached_property
    def reasons(self) -> list[Verdict]:
        """Why boxes are out of reach, the most frequent reason first."""
        found = [verdict for verdict in Verdict if verdict != Verdict.REACHED and self.reach.share(verdict)]
        return sorted(found, key=self.reach.share, reverse=True)

    @cached_property
    def typical_box(self) -> int:
        """The index in the scene of the box with the median area, among those with the most frequent reason."""
        boxes = np.flatnonzero(self.reach.verdicts == self.reasons[0])
        return int(boxes[np.argsort(self.reach.scene.areas[boxes], kind="stable")[len(boxes) // 2]])
