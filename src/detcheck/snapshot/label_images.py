"""Summarizes the values in label images, and turns the summary back into values of single images."""

from __future__ import annotations

import numpy as np

from detcheck.core.defects import Table
from detcheck.core.plan.sources import Format
from detcheck.datasets.dataset import Column, LabelFiles, PixelValues, Segments
from detcheck.snapshot.lock import DatasetEntry, Images, ValueCounts
from detcheck.snapshot.traits import traits_of


def group_label_images(files: LabelFiles, masks: Column) -> list[Images]:
    """Images with only one value get their own groups, because a rule asks for those that have nothing else."""
    assert files.stored is not None and files.gray is not None
    sizes = [np.bincount(pixels.image, minlength=len(masks)).clip(max=2) for pixels in (files.stored, files.gray)]
    kinds = np.column_stack([masks, *(column.astype(np.uint64) for column in sizes)])
    groups = []
    for kind in np.unique(kinds, axis=0):
        is_member = (kinds == kind).all(axis=1)
        traits = traits_of(int(kind[0]), Format.LABEL_MAPS.value, Table.IMAGE)
        count = int(is_member.sum())
        if files.segments:  # its pixels are the ids of segments
            groups.append(Images(count, traits))
            continue
        stored, gray = (_count_values(pixels, is_member) for pixels in (files.stored, files.gray))
        groups.append(Images(count, traits, values=stored, gray_values=None if gray == stored else gray))
    return groups


def _count_values(pixels: PixelValues, images: Column) -> ValueCounts:
    values, counts = np.unique(pixels.value[images[pixels.image]], return_counts=True)
    return tuple(zip(values.tolist(), counts.tolist(), strict=True))


def segment_categories(files: LabelFiles | None) -> tuple[int, ...] | None:
    return tuple(np.unique(files.segments.category).tolist()) if files and files.segments else None


def restore_label_files(entry: DatasetEntry) -> LabelFiles:
    """Each value is in as many images as it really is, but not in the same ones. The files have no names."""
    stored = _spread([(group.count, group.values) for group in entry.images])
    gray = _spread([(one.count, one.values if one.gray_values is None else one.gray_values) for one in entry.images])
    segments = None
    if entry.segment_categories is not None:
        categories = np.array(entry.segment_categories, np.int64)
        segments = Segments(np.zeros_like(categories), np.zeros_like(categories), categories)
    return LabelFiles((), segments, stored, gray)


def _spread(groups: list[tuple[int, ValueCounts]]) -> PixelValues:
    """Deal the values of each group to its images in turn."""
    images = [np.zeros(0, np.int64)]
    values = [np.zeros(0, np.int64)]
    first = 0
    for size, counts in groups:
        if size and counts:
            values.append(np.repeat(*np.array(counts, np.int64).T))
            images.append(first + np.arange(len(values[-1])) % size)
        first += size
    return PixelValues(np.concatenate(images), np.concatenate(values))
