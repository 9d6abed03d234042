"""Reads a tracking dataset into columns."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.encoding import TextEncoding
from detcheck.core.launch import Launch
from detcheck.core.plan.sources import Category, Format, Source, Tracks
from detcheck.core.progress import Progress
from detcheck.datasets import cache
from detcheck.datasets.dataset import Column, Dataset, no_defects
from detcheck.datasets.duplicates import mark_duplicate_boxes
from detcheck.datasets.files import ListedImage
from detcheck.datasets.mot.labels import COLUMNS, LabelColumns, label_path
from detcheck.datasets.mot.locate import MotRows
from detcheck.datasets.voc.lists import read_lines
from detcheck.utils.paths import display_path, join
from detcheck.utils.workers.pool import Workers

PARALLEL_THRESHOLD = 10_000  # files
_FILES_PER_JOB = 1000
_MAX_NORMALIZED = 5  # the box of a person near the camera can be several times as high as the image


def read_mot(source: Source, tracks: Tracks, launch: Launch, progress: Progress, *, use_cache: bool) -> Dataset:
    """Return the dataset. Its boxes are normalized until `in_pixels` is called. Raises `Unparsable`."""
    lists = [display_path(launch.locate(path)) for path in tracks.lists]
    path = lists[0] if len(lists) == 1 else os.path.dirname(lists[0])
    images = [image for list_path in lists for image in _read_list(list_path, source, launch)]
    found = _cached_columns(path, [image.labels for image in images], progress, use_cache=use_cache)
    values = found["values"].reshape(-1, COLUMNS)
    classes = np.trunc(values[:, 0])
    image = np.repeat(np.arange(len(images), dtype=np.int32), found["object_counts"])

    label_list = display_path(launch.locate(source.labels)) if source.labels else None
    names = _read_names(label_list, source.encoding) if label_list else _unnamed_classes(classes, tracks.max_classes)
    category = np.where((classes >= 0) & (classes < len(names)), classes, -1).astype(np.int32)
    with np.errstate(all="ignore"):
        boxes = np.hstack([values[:, 2:4] - values[:, 4:] / 2, values[:, 4:]])
    dataset = Dataset(
        format=Format.MOT,
        path=path,
        rows=MotRows(path, label_list, names, images, image, category),
        defects={
            Table.FILE: no_defects(1),
            Table.CATEGORY: no_defects(len(names)),
            Table.IMAGE: found["file_defects"],
            Table.ANNOTATION: no_defects(len(values)),
        },
        categories=list(map(Category, range(len(names)), names)),
        file_names=[listed.name for listed in images],
        sizes=np.full((len(images), 2), np.nan, np.float32),
        image_ids=np.arange(len(images)),
        image=image,
        category=category,
        boxes=boxes,
        keypoint_counts=np.zeros(len(values), np.int32),
    )
    _mark_defects(dataset, values)
    mark_duplicate_boxes(dataset, boxes)
    return dataset


def _read_list(path: str, source: Source, launch: Launch) -> list[ListedImage]:
    images = []
    for number, name in enumerate(read_lines(path, source.encoding), 1):
        labels = launch.locate(label_path(join(source.images, name))) if name else ""
        images.append(ListedImage(name, labels, path, number))
    return images


def _read_names(path: str, encoding: TextEncoding) -> list[str]:
    names = read_lines(path, encoding)
    while names and not names[-1]:
        names.pop()
    return names


def _unnamed_classes(classes: Column, limit: int) -> list[str]:
    """Without a label list, there is a class for each index up to the highest one that is used."""
    highest = classes[classes < limit].max(initial=0)
    return [""] * (int(highest) + 1)


def _mark_defects(dataset: Dataset, values: Column) -> None:
    is_parsed = dataset.defects[Table.IMAGE] == 0
    for defect in (Defect.NO_OBJECTS, Defect.LABELS_EMPTY):
        dataset.mark(defect, is_parsed & (dataset.per_image() == 0))
    is_negative = values[:, 0] <= -1
    dataset.mark(Defect.NEGATIVE_CLASS, is_negative)
    dataset.mark(Defect.UNKNOWN_CATEGORY, (dataset.category < 0) & ~is_negative)
    identities = np.trunc(values[:, 1])
    dataset.mark(Defect.IDENTITY_ZERO, identities == 0)
    dataset.mark(Defect.NO_IDENTITY, identities == -1)
    dataset.mark(Defect.NEGATIVE_IDENTITY, (identities < -1) | np.isnan(identities))  # NaN becomes a negative integer
    without_identity = np.flatnonzero(dataset.per_category(identities > 0) == 0)
    dataset.mark(Defect.CLASS_WITHOUT_IDENTITY, np.isin(dataset.category, without_identity))
    boxes = values[:, 2:]
    is_finite = np.isfinite(boxes).all(axis=1)
    dataset.mark(Defect.NAN_BOX, ~is_finite)
    dataset.mark(Defect.TRACK_BOX_IN_PIXELS, is_finite & (boxes > _MAX_NORMALIZED).any(axis=1))
    dataset.mark(Defect.EMPTY_BOX, (boxes[:, 2:] <= 0).any(axis=1))


def _cached_columns(path: str, label_paths: Sequence[str], progress: Progress, *, use_cache: bool) -> cache.Entry:
    slot = cache.CacheSlot(("mot", os.path.abspath(path)), label_paths, use_cache=use_cache)
    if entry := slot.load():
        return entry
    columns = vars(LabelColumns(()))
    jobs = ((label_paths[start : start + _FILES_PER_JOB],) for start in range(0, len(label_paths), _FILES_PER_JOB))
    with Workers(large=len(label_paths) > PARALLEL_THRESHOLD) as workers:
        for batch in workers.map(LabelColumns, jobs):
            for name, column in columns.items():
                column += getattr(batch, name)
            progress(f"reading the labels of {os.path.basename(path)}", len(columns["file_defects"]), len(label_paths))
    entry = {name: np.array(column) for name, column in columns.items()}
    # A file with a defect is read again next time, because the drive may have caused it.
    if slot.is_worth_saving() and not entry["file_defects"].any():
        slot.save(entry)
    return entry
