"""The recall of a model that predicts every true box exactly, and scores them in the order that loses the fewest."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.plan.limits import Limit, Nms, Per, TopK
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.datasets.dataset import Column
from detcheck.rules.recall.levels import feature_levels
from detcheck.rules.recall.objects import Objects, rank_in_group, select_objects
from detcheck.rules.recall.overlaps import Overlaps, find_overlaps
from detcheck.rules.simulation import Loaded


class CountEffect(Struct, frozen=True):
    """What a limit on the number of boxes does, if it is the only limit."""

    limit: TopK
    recall: float
    highest_count: int  # in one image, or in one class or level of an image; 0 if no image is over the limit
    image: int  # the row of the image with that count
    is_metric: bool


class NmsEffect(Struct, frozen=True):
    """What an NMS does, if it is the only limit."""

    limit: Nms
    recall: float
    ious: Column  # of the pairs that are over the threshold
    example: Sequence[int]  # the rows of the annotations in the first of these pairs


class Recall(Struct, frozen=True):
    """The limits of a split, and the share of its objects that they let through."""

    best: float  # with all limits together
    objects: int  # without crowds
    is_sample: bool  # if so, the figures are estimates
    effects: Sequence[CountEffect | NmsEffect]  # in the order of the run, so that of the metric is last
    unknown: Unknown | None  # why the limits of the model are not among them

    @property
    def counts(self) -> list[CountEffect]:
        return [effect for effect in self.effects if isinstance(effect, CountEffect)]

    @property
    def suppressions(self) -> list[NmsEffect]:
        return [effect for effect in self.effects if isinstance(effect, NmsEffect)]

    @property
    def binding(self) -> CountEffect | NmsEffect | None:
        """The limit that loses the most objects, or None if none is lost."""
        return min((effect for effect in self.effects if effect.recall < 1), key=lambda one: one.recall, default=None)


def measure_recall(loaded: Loaded, split: Split, plan: Plan) -> Recall | None:
    """Return the best recall on a split, or None if it has no objects."""
    objects = select_objects(loaded)
    if not len(objects):
        return None
    unknown = None
    try:
        limits = list(plan.limits)
    except Unknown as error:
        limits = []
        unknown = error
    metric = split.metric_limit
    if metric:
        limits.append(metric)
    limits = [limit for limit in limits if _can_drop(limit)]
    simulation = _Simulation(objects, loaded, split, plan)
    effects: list[CountEffect | NmsEffect] = []
    for limit in limits:
        if isinstance(limit, Nms):
            effects.append(simulation.nms_effect(limit))
        else:
            effects.append(simulation.count_effect(limit, is_metric=limit is metric))
    best = objects.share(simulation.survivors(limits))
    return Recall(best, round(objects.weights.sum()), objects.is_sample, effects, unknown)


def _can_drop(limit: Limit) -> bool:
    return 0 <= limit.max_iou < 1 if isinstance(limit, Nms) else limit.setting.value >= 0


class _Simulation:
    def __init__(self, objects: Objects, loaded: Loaded, split: Split, plan: Plan) -> None:
        self._objects = objects
        self._loaded = loaded
        self._split = split
        self._plan = plan
        self._everything = np.ones(len(objects), bool)
        self._overlaps: dict[int, Overlaps] = {}  # by the id() of the limit

    def nms_effect(self, nms: Nms) -> NmsEffect:
        objects = self._objects
        overlaps = self._overlaps_of(nms)
        kept = overlaps.survivors(self._everything)
        example = objects.rows[[*overlaps.first[:1], *overlaps.second[:1]]].tolist()
        return NmsEffect(nms, objects.share(kept), overlaps.iou, example)

    def count_effect(self, limit: TopK, *, is_metric: bool) -> CountEffect:
        groups = self._groups(limit)
        if groups is None:
            return CountEffect(limit, 1.0, 0, 0, is_metric)
        ranks = rank_in_group(groups)
        recall = self._objects.share(ranks < limit.setting.value)
        last = int(ranks.argmax())
        return CountEffect(limit, recall, int(ranks[last]) + 1, int(self._objects.image[last]), is_metric)

    def survivors(self, limits: Sequence[Limit]) -> Column:
        """Return which objects pass all limits. Those that NMS drops get the lowest scores, so they take no place."""
        kept = self._everything
        for nms in sorted((limit for limit in limits if isinstance(limit, Nms)), key=lambda limit: limit.max_iou):
            kept = self._overlaps_of(nms).survivors(kept)
        # The classes take turns, so that a limit on the image leaves as much as possible for one on each class.
        ranked = np.flatnonzero(kept)
        ranked = ranked[np.argsort(rank_in_group(self._objects.image_and_class[ranked]), kind="stable")]
        counts = [limit for limit in limits if isinstance(limit, TopK)]
        for limit in sorted(counts, key=lambda limit: limit.per is Per.IMAGE):
            groups = self._groups(limit)
            if groups is not None:
                ranked = ranked[rank_in_group(groups[ranked]) < limit.setting.value]
        survivors = np.zeros(len(kept), bool)
        survivors[ranked] = True
        return survivors

    def _overlaps_of(self, nms: Nms) -> Overlaps:
        if id(nms) not in self._overlaps:
            self._overlaps[id(nms)] = find_overlaps(self._objects, nms)
        return self._overlaps[id(nms)]

    def _groups(self, limit: TopK) -> Column | None:
        """Return the group of each object, or None if no image is over the limit or the groups are not known."""
        if self._most_in_an_image <= limit.setting.value:
            return None
        if limit.per is Per.LEVEL:
            return self._image_and_level
        return self._objects.image_and_class if limit.per is Per.CLASS else self._objects.image

    @cached_property
    def _most_in_an_image(self) -> int:
        return int(np.bincount(self._objects.image).max())

    @cached_property
    def _image_and_level(self) -> Column | None:
        levels = feature_levels(self._objects, self._loaded.dataset, self._split, self._plan)
        return None if levels is None else self._objects.image * (int(levels.max()) + 1) + levels
