"""Counts the samples and the steps of one pass over the training data."""

from __future__ import annotations

import math
from collections.abc import Sequence

from msgspec import Struct

from detcheck.core.plan.loading import LoadedCounts
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.plan.training import Sampling, Schedule, Unit
from detcheck.rules.run import Run


class Epoch(Struct, frozen=True):
    """One pass over the training data."""

    samples: int  # with the repeats; if those are random, it is their average
    batch_size: int  # of all devices together
    steps: float  # it has a fraction if the loader goes on with the next pass in the same batch


def count_samples(run: Run[Plan], split: Split) -> int:
    """Return the number of samples in one pass over a split, for all devices together."""
    box_counts = run.loaded(split).box_counts
    loaded = LoadedCounts(
        images=len(box_counts), images_with_boxes=int((box_counts > 0).sum()), boxes=int(box_counts.sum())
    )
    return split.count_samples(loaded)


def measure_epoch(run: Run[Plan], schedule: Schedule) -> Epoch | None:
    """Return one pass over all training sets, or None if there is no such pass. May raise `Unknown`."""
    splits = [split for split in run.splits(Role.TRAIN) if split.opened]
    sampling = schedule.sampling
    batching = splits[0].batching if splits else None
    if sampling is None or batching is None or batching.size.value < 1:
        return None
    if sampling.repeat_threshold > 0:
        samples = _count_with_repeats(run, splits, sampling)
    else:
        samples = int(sum(count_samples(run, split) for split in splits) * sampling.subset_ratio)
    size = round(batching.size.value * sampling.batch_scale)
    devices = run.plan.launch.devices if batching.is_per_device else 1
    steps = math.ceil(samples / devices) / size
    if schedule.unit is Unit.EPOCH:
        steps = math.floor(steps) if splits[0].drop_last else math.ceil(steps)
    return Epoch(samples, size * devices, steps) if steps > 0 else None


def _count_with_repeats(run: Run[Plan], splits: Sequence[Split], sampling: Sampling) -> int:
    """Return the average length of a pass in which each image is repeated as often as its rarest class needs."""
    import numpy as np

    image_count = 0
    image_parts = []
    label_parts = []
    for split in splits:
        loaded = run.loaded(split)
        dataset = loaded.dataset
        labels = np.array([*run.labels(split), -1], np.int64)[dataset.category]
        counted = dataset.of_image(loaded.images, default=False) & (labels >= 0)
        numbers = image_count + np.cumsum(loaded.images) - 1  # of the kept images, in all splits together
        image_parts.append(numbers[dataset.image[counted]])
        label_parts.append(labels[counted])
        image_count += int(loaded.images.sum())

    pairs = np.sort(np.concatenate(label_parts) * image_count + np.concatenate(image_parts))
    labels, images = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], max(image_count, 1))
    class_index = np.cumsum(np.diff(labels, prepend=-1) != 0) - 1
    shares = np.bincount(class_index) / max(image_count, 1)
    factors = (sampling.repeat_threshold / shares) ** sampling.repeat_power
    is_rare = factors[class_index] > 1
    repeats = np.ones(image_count)
    np.maximum.at(repeats, images[is_rare], factors[class_index[is_rare]])
    return round(float(repeats.sum()))
