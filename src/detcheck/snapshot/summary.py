"""Summarizes a dataset. The result does not depend on the order of its images and annotations, or on its layout."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from detcheck.core.defects import Table
from detcheck.core.plan.sources import Format
from detcheck.datasets.dataset import Column, Dataset, blocks
from detcheck.snapshot.indexed_classes import highest_classes, without_names
from detcheck.snapshot.label_images import group_label_images, segment_categories
from detcheck.snapshot.lock import Boxes, CategoryEntry, DatasetEntry, DatasetKey, Images
from detcheck.snapshot.traits import FIELDS, absent_fields, recorded_bits, traits_of

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(32)


def summarize(dataset: Dataset, key: DatasetKey, labels_checksum: str) -> DatasetEntry:
    if dataset.written_classes is not None:
        dataset = without_names(dataset)
    kind = dataset.format.value
    fields = _fields_of(dataset)
    of_all_images = _shared_bits(dataset, Table.IMAGE)
    of_all_boxes = _shared_bits(dataset, Table.ANNOTATION)
    shared_traits = (
        *traits_of(_shared_bits(dataset, Table.FILE), kind, Table.FILE),
        *traits_of(of_all_images, kind, Table.IMAGE),
        *traits_of(of_all_boxes & ~absent_fields(fields, kind), kind, Table.ANNOTATION),
    )
    image_masks = dataset.defects[Table.IMAGE] & np.uint64(recorded_bits(kind, Table.IMAGE) & ~of_all_images)
    boxes = _boxes_by_category(dataset, image_masks, of_all_boxes)
    categories = []
    for row, (category, mask) in enumerate(zip(dataset.categories, dataset.defects[Table.CATEGORY], strict=True)):
        traits = traits_of(int(mask), kind, Table.CATEGORY)
        categories.append(CategoryEntry(_plain_id(category.id), category.name, traits, tuple(boxes[row])))
    files, folder, labels, classes = key
    return DatasetEntry(
        files=files,
        folder=folder,
        labels=labels,
        classes=classes,
        format=kind,
        checksum=_checksum(dataset),
        labels_checksum=labels_checksum,
        traits=shared_traits,
        fields=tuple(fields),
        images=tuple(
            sorted(_group_images(dataset, image_masks), key=lambda group: (group.traits, group.highest_class))
        ),
        categories=tuple(categories),
        uncategorized=tuple(boxes[-1]),
        segment_categories=segment_categories(dataset.label_files),
    )


def _group_images(dataset: Dataset, masks: Column) -> list[Images]:
    if dataset.label_files:
        return group_label_images(dataset.label_files, masks)
    return [
        Images(count, traits_of(mask, dataset.format.value, Table.IMAGE), highest_class)
        for (mask, highest_class), count in _count_equal([masks, highest_classes(dataset)])
    ]


def _fields_of(dataset: Dataset) -> list[str]:
    kind = dataset.format.value
    fields = [name for name, defect in FIELDS.items() if defect.occurs_in(kind) and not dataset.has(defect).all()]
    if dataset.format in (Format.VOC, Format.MOT):  # their readers do not mark what the format cannot have
        return [name for name in fields if name not in ("segmentation", "keypoints")]
    return fields


def _shared_bits(dataset: Dataset, table: Table) -> int:
    masks = dataset.defects[table]
    return int(np.bitwise_and.reduce(masks)) if len(masks) else 0


def _boxes_by_category(dataset: Dataset, image_masks: Column, shared: int) -> defaultdict[int, list[Boxes]]:
    kind = dataset.format.value
    columns = [
        dataset.category,
        dataset.defects[Table.ANNOTATION] & np.uint64(recorded_bits(kind, Table.ANNOTATION) & ~shared),
        dataset.of_image(image_masks, default=0),
        dataset.keypoint_counts,
        dataset.has_image,
    ]
    found = defaultdict(list)
    for (row, mask, image_mask, keypoints, has_image), count in _count_equal(columns):
        traits = traits_of(mask, kind, Table.ANNOTATION) + traits_of(image_mask, kind, Table.IMAGE)
        found[row].append(Boxes(count, traits, keypoints, bool(has_image)))
    for groups in found.values():
        groups.sort(key=lambda group: (group.traits, group.keypoints, group.has_image))
    return found


def _count_equal(columns: Sequence[Column]) -> list[tuple[tuple[int, ...], int]]:
    """Return each combination of values that occurs in a row, and how often. Sorting one hash is the fastest way."""
    counts: dict[int, int] = {}
    values: dict[int, tuple[int, ...]] = {}
    for block in blocks(len(columns[0])):
        hashes = _hash_rows([column[block] for column in columns])
        ordered = np.sort(hashes)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        distinct = ordered[starts].tolist()
        if not values.keys() >= set(distinct):
            rows = block.start + np.argsort(hashes)[starts]
            values.update(zip(distinct, zip(*(column[rows].tolist() for column in columns), strict=True), strict=True))
        for row_hash, count in zip(distinct, np.diff(starts, append=len(ordered)).tolist(), strict=True):
            counts[row_hash] = counts.get(row_hash, 0) + count
    return [(values[row_hash], count) for row_hash, count in counts.items()]


def _checksum(dataset: Dataset) -> str:
    """Return the sum of a hash of each box with its class. It is part of the format, and must never change."""
    written = dataset.boxes if dataset.written_boxes is None else dataset.written_boxes
    total = 0
    for block in blocks(len(dataset.category)):
        with np.errstate(all="ignore"):
            boxes = written[block].astype(np.float32) + np.float32(0)  # this turns -0.0 into 0.0
        boxes[np.isnan(boxes)] = 0
        total += int(_hash_rows([dataset.category[block], *boxes.view(np.uint32).T]).sum())
    return f"{total % 2**64:016x}"


def _hash_rows(columns: Sequence[Column]) -> Column:
    hashes = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        hashes += column.astype(np.uint64)
        for _ in range(2):
            hashes *= _MULTIPLIER
            hashes ^= hashes >> _SHIFT
    return hashes


def _plain_id(value: object) -> int | float | str | None:
    """An id that JSON cannot express is written as null. The traits of its category say what is wrong with it."""
    if isinstance(value, (int, str)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return None
