"""Chooses the samples that are the most likely to fail."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from detcheck.core.defects import Table
from detcheck.core.errors import Unknown
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.datasets.dataset import Column
from detcheck.rules.run import Run, opened_splits


def singled_out(runs: Sequence[Run[Plan]]) -> dict[str, list[str]]:
    """Return the image files to try first, by the name of the split. The first one has the highest label."""
    found: dict[str, list[str]] = {}
    for run in runs:
        with suppress(Unknown):
            for split in opened_splits(run):
                with suppress(Unknown):
                    names = run.loaded(split).dataset.file_names
                    found.setdefault(split.name, []).extend(names[row] for row in _image_rows(run, split))
    return {name: list(dict.fromkeys(files)) for name, files in found.items()}


def _image_rows(run: Run[Plan], split: Split) -> Iterator[int]:
    loaded = run.loaded(split)
    dataset = loaded.dataset
    objects = np.flatnonzero(loaded.annotations & (dataset.image >= 0))
    labels = np.array([*run.labels(split), -1])[dataset.category[objects]]
    box_areas = dataset.boxes[objects, 2:].prod(axis=1)
    for row in (*_extremes(labels), *_extremes(box_areas), *_defective(dataset.defects[Table.ANNOTATION][objects])):
        yield int(dataset.image[objects[row]])

    images = np.flatnonzero(loaded.images)
    widths, heights = dataset.image_sizes[images].T
    for values in (loaded.box_counts, widths * heights, widths / np.maximum(heights, 1)):
        yield from (int(images[row]) for row in _extremes(values))
    yield from (int(images[row]) for row in _defective(dataset.defects[Table.IMAGE][images]))


def _extremes(values: Column) -> list[int]:
    """Return the rows of the highest and the lowest value."""
    values = np.nan_to_num(values)
    return [int(values.argmax()), int(values.argmin())] if len(values) else []


def _defective(defects: Column) -> list[int]:
    """Return the first row with each defect."""
    present = int(np.bitwise_or.reduce(defects))
    bits = [np.uint64(1 << shift) for shift in range(present.bit_length()) if present >> shift & 1]
    return [int((defects & bit).argmax()) for bit in bits]
