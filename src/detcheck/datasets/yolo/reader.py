"""Reads a YOLO dataset into columns."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.launch import Launch
from detcheck.core.plan.sources import Category, Format, RowForm, YoloFiles
from detcheck.core.progress import Progress
from detcheck.datasets import cache
from detcheck.datasets.dataset import Column, Dataset, marked, no_defects
from detcheck.datasets.duplicates import mark_duplicate_boxes
from detcheck.datasets.geometry import both, in_pixels
from detcheck.datasets.yolo.labels import Labels, read_labels
from detcheck.datasets.yolo.listing import find_stray_labels, list_images, suffix_of
from detcheck.datasets.yolo.locate import YoloRows
from detcheck.utils.paths import display_path, near
from detcheck.utils.text import join_names
from detcheck.utils.workers.pool import Workers

PARALLEL_THRESHOLD = 15_000  # files
MIN_IMAGE_SIDE = 10
_FILES_PER_JOB = 1000
_EDGE_TOLERANCE = 0.01  # of the image's width or height
_MAX_NORMALIZED = 2
_UNDECODED_SUFFIXES = ("heic", "heif", "dng")  # Pillow needs a plugin for these


def read_yolo(files: YoloFiles, launch: Launch, progress: Progress, *, use_cache: bool) -> Dataset:
    """Return the dataset. Its boxes are normalized until `with_image_sizes` is called. Raises `Unparsable`."""
    shown_paths = [display_path(launch.locate(path)) for path in files.paths]
    images = list_images(files, launch)
    labels = _cached_labels(shown_paths, [image.labels for image in images], files.form, progress, use_cache=use_cache)
    image = np.repeat(np.arange(len(images), dtype=np.int32), labels.row_counts)
    classes = np.zeros_like(labels.classes) if files.is_one_class else labels.classes
    is_listed = (classes >= 0) & (classes < len(files.classes))
    unlabeled = np.flatnonzero(marked(labels.file_defects, Defect.NO_LABEL_FILE)).tolist()
    stray_labels = find_stray_labels(images, unlabeled, launch)
    centers, sizes = np.hsplit(labels.boxes, 2)
    with np.errstate(all="ignore"):
        dataset = Dataset(
            format=Format.YOLO,
            path=shown_paths[0],
            title=join_names(map(near, shown_paths), 3),
            rows=YoloRows(shown_paths[0], files, launch, images, image, stray_labels),
            defects={
                Table.FILE: no_defects(1),
                Table.CATEGORY: no_defects(len(files.classes)),
                Table.IMAGE: labels.file_defects,
                Table.ANNOTATION: no_defects(len(image)),
            },
            categories=[Category(listed.id, listed.name) for listed in files.classes],
            file_names=[listed.name for listed in images],
            sizes=np.full((len(images), 2), np.nan, np.float32),
            image_ids=np.arange(len(images)),
            image=image,
            category=np.where(is_listed, classes, -1).astype(np.int32),
            written_classes=classes,
            boxes=np.hstack([centers - sizes / 2, sizes]),
            keypoint_counts=np.full(len(image), files.form.keypoints[0] if files.form.is_pose else 0, np.int32),
        )
        _mark_images(dataset, files, list(stray_labels))
        _mark_classes(dataset, classes)
        _mark_boxes(dataset, labels, files.form)
    return dataset


def with_image_sizes(dataset: Dataset) -> Dataset:
    """Return the dataset with its boxes in pixels. Its image files must have been read."""
    dataset = in_pixels(dataset)
    dataset.mark(Defect.TINY_IMAGE, (dataset.sizes < MIN_IMAGE_SIDE).any(axis=1))
    for row in np.flatnonzero(dataset.has(Defect.FILE_UNREADABLE)).tolist():
        if suffix_of(dataset.file_names[row]) in _UNDECODED_SUFFIXES:
            dataset.unmark(Defect.FILE_UNREADABLE, row)
    return dataset


def _mark_images(dataset: Dataset, files: YoloFiles, with_stray_labels: list[int]) -> None:
    is_skipped = np.array([suffix_of(name) not in files.suffixes for name in dataset.file_names], bool)
    dataset.mark(Defect.UNKNOWN_SUFFIX, is_skipped)
    dataset.mark(Defect.NO_OBJECTS, dataset.per_image() == 0)
    if dataset.has(Defect.NO_LABEL_FILE)[~is_skipped].all():
        dataset.mark(Defect.NO_LABELS_FOUND, ~is_skipped)
    else:
        dataset.mark(Defect.LABELS_ELSEWHERE, with_stray_labels)


def _mark_classes(dataset: Dataset, classes: Column) -> None:
    count = len(dataset.categories)
    too_high = dataset.image[classes >= count]
    starts_at_one = len(too_high) and set(classes.tolist()) == set(range(1, count + 1))
    dataset.mark(Defect.CLASSES_FROM_ONE if starts_at_one else Defect.CLASS_TOO_HIGH, too_high)
    uses = Counter(name for _, name in dataset.categories)
    dataset.mark(
        Defect.SHARED_CATEGORY_NAME, [row for row, (_, name) in enumerate(dataset.categories) if uses[name] > 1]
    )


def _mark_boxes(dataset: Dataset, labels: Labels, form: RowForm) -> None:
    centers, sizes = np.hsplit(labels.boxes, 2)
    is_valid = labels.row_defects == 0
    dataset.mark(Defect.NO_SEGMENTATION, is_valid & ~labels.is_polygon)
    dataset.mark(Defect.NO_KEYPOINTS, dataset.keypoint_counts == 0)
    dataset.mark(Defect.EMPTY_BOX, is_valid & ~both(sizes > 0))
    mark_duplicate_boxes(dataset, dataset.boxes)
    if np.count_nonzero(labels.fits_keypoints) >= max(3, 0.8 * len(is_valid)):
        dataset.mark(Defect.KEYPOINTS_AS_POLYGON, labels.fits_keypoints)
    is_box = is_valid & ~labels.is_polygon & both(sizes > 0)
    if form.is_pose:
        is_in_pixels = is_box & ~both(sizes < _MAX_NORMALIZED)
        dataset.mark(Defect.POSE_BOX_IN_PIXELS, is_in_pixels)
        is_box &= ~is_in_pixels

    # The loader compares only the four numbers with 0..1, so the edges are the only sign of another box format.
    low = centers - sizes / 2
    high = centers + sizes / 2
    crosses_edge = is_box & ~both((low >= -_EDGE_TOLERANCE) & (high <= 1 + _EDGE_TOLERANCE))
    total = np.count_nonzero(is_box)
    crossing = np.count_nonzero(crosses_edge)
    fit_as_corners = np.count_nonzero(is_box & both(sizes > centers))
    fit_from_top_left = np.count_nonzero(is_box & both(centers + sizes <= 1 + _EDGE_TOLERANCE))
    if crossing >= max(3, 0.2 * total) and fit_as_corners >= 0.98 * total:
        dataset.mark(Defect.CORNER_BOX, is_box)
    elif crossing >= max(2, 0.05 * total) and fit_from_top_left >= 0.99 * total:
        dataset.mark(Defect.TOP_LEFT_BOX, is_box)
    else:
        rows = np.flatnonzero(crosses_edge)
        share_inside = ((high[rows].clip(0, 1) - low[rows].clip(0, 1)) / sizes[rows]).prod(axis=1)
        dataset.mark(Defect.BOX_MOSTLY_OUTSIDE, rows[share_inside < 0.5])
        dataset.mark(Defect.BOX_PAST_EDGE, rows[share_inside >= 0.5])


def _cached_labels(
    sources: Sequence[str], paths: Sequence[str], form: RowForm, progress: Progress, *, use_cache: bool
) -> Labels:
    slot = cache.CacheSlot(("yolo", list(map(os.path.abspath, sources)), form), paths, use_cache=use_cache)
    if entry := slot.load():
        return Labels(**entry)
    batches = [read_labels([], form)]
    starts = range(0, len(paths), _FILES_PER_JOB)
    with Workers(large=len(paths) > PARALLEL_THRESHOLD) as workers:
        for batch in workers.map(read_labels, ((paths[start : start + _FILES_PER_JOB], form) for start in starts)):
            batches.append(batch)
            done = min(len(paths), (len(batches) - 1) * _FILES_PER_JOB)
            progress(f"reading the labels of {os.path.basename(sources[0])}", done, len(paths))
    labels = Labels(*map(np.concatenate, zip(*batches, strict=True)))
    # A file that could not be parsed is read again next time, because the drive may have caused it.
    if slot.is_worth_saving() and not marked(labels.file_defects, Defect.ROW_NOT_NUMBERS).any():
        slot.save(labels._asdict())
    return labels
