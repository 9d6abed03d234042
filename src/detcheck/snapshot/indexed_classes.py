"""YOLO labels have only class indices, and the config has the names. The snapshot leaves the names to the config."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.plan.sources import Category, ListedClass
from detcheck.datasets.dataset import Column, Dataset, no_defects
from detcheck.snapshot.lock import CategoryEntry, DatasetEntry, Images
from detcheck.utils.records import replace

MAX_INDEX = 99_999  # a higher index is recorded as this one


def without_names(dataset: Dataset) -> Dataset:
    """Return the dataset with one unnamed category for each index that it uses."""
    assert dataset.written_classes is not None
    is_index = dataset.written_classes >= 0
    indices = np.where(is_index, np.minimum(dataset.written_classes, MAX_INDEX), 0).astype(np.int32)
    is_used = np.bincount(indices[is_index], minlength=1) > 0
    rows = np.where(is_index, np.cumsum(is_used)[indices] - 1, -1).astype(np.int32)
    categories = [Category(index, "") for index in np.flatnonzero(is_used).tolist()]
    unnamed = replace(dataset.copy(), categories=categories, category=rows)
    unnamed.defects[Table.CATEGORY] = no_defects(len(categories))
    for defect in (Defect.CLASS_TOO_HIGH, Defect.CLASSES_FROM_ONE):
        unnamed.unmark(defect, ...)
    return unnamed


def highest_classes(dataset: Dataset) -> Column:
    """Return the highest class index in each image, or -1."""
    highest = np.full(len(dataset.defects[Table.IMAGE]), -1, np.int32)
    if dataset.written_classes is not None:
        indices = np.array([*(category.id for category in dataset.categories), -1], np.int32)
        np.maximum.at(highest, dataset.image, indices[dataset.category])
    return highest


def with_names(entry: DatasetEntry, classes: Sequence[ListedClass]) -> DatasetEntry:
    """Return the entry as the reader would give it for these names."""
    count = len(classes)
    boxes = {category.id: category.boxes for category in entry.categories if isinstance(category.id, int)}
    starts_at_one = boxes.keys() == set(range(1, count + 1)) and not entry.uncategorized
    too_high = (Defect.CLASSES_FROM_ONE if starts_at_one else Defect.CLASS_TOO_HIGH).slug
    images = [
        Images(group.count, (*group.traits, too_high)) if group.highest_class >= count else group
        for group in entry.images
    ]
    # A box with a higher index than this is in an image that has an unlisted class.
    highest_valid = max((group.highest_class for group in entry.images if group.highest_class < count), default=-1)
    for index, groups in boxes.items():
        if index > highest_valid:
            boxes[index] = tuple(msgspec.structs.replace(group, traits=(*group.traits, too_high)) for group in groups)
    uses = Counter(listed.name for listed in classes)
    categories = []
    for index, listed in enumerate(classes):
        traits = (Defect.SHARED_CATEGORY_NAME.slug,) if uses[listed.name] > 1 else ()
        categories.append(CategoryEntry(listed.id, listed.name, traits, boxes.pop(index, ())))
    unlisted = [group for groups in boxes.values() for group in groups]
    return msgspec.structs.replace(
        entry, images=tuple(images), categories=tuple(categories), uncategorized=(*entry.uncategorized, *unlisted)
    )
