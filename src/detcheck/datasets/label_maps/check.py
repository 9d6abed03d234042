"""Opens the label images of a dataset, records their values, and marks their defects."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from detcheck.core.defects import Defect
from detcheck.datasets.dataset import Column, Dataset, PixelValues, Segments
from detcheck.datasets.files import Locate
from detcheck.datasets.images.check import ImageReader
from detcheck.datasets.images.sizes import sizes_in_pillow
from detcheck.datasets.label_maps.pixels import MAX_VALUES, PREFIX_LENGTH, Form, read_classes, read_segment_ids
from detcheck.utils.records import replace
from detcheck.utils.text import join_names

_MAX_8_BITS = 255
_MAX_16_BITS = 65535
_ID_LIMIT = 1 << 24
_MAX_REMARKS = 100  # a report shows only the first few rows
_FILE_DEFECTS = {
    Defect.FILE_MISSING.name: Defect.LABEL_MAP_MISSING,
    Defect.FILE_UNREADABLE.name: Defect.LABEL_MAP_UNREADABLE,
}


def inspect_label_maps(dataset: Dataset, reader: ImageReader, locate: Locate) -> Dataset:
    """Return a copy of the dataset that also has the values and the defects of its label images."""
    listed = dataset.label_files
    assert listed is not None
    dataset = dataset.copy()
    read = read_segment_ids if listed.segments else read_classes
    label = f"the label images of {os.path.basename(dataset.path)}"
    files, left_over = reader.read_values(label, locate, listed.names, read)
    for row, (defect, remark) in files.defects.items():
        dataset.mark(_FILE_DEFECTS[defect], row)
        dataset.label_remarks[row] = remark
    _compare_sizes(dataset, sizes_in_pillow(files.rows))
    forms, stored, gray = _unpack(files.values)
    if listed.segments:
        _mark_panoptic(dataset, forms, stored, listed.segments)
    else:
        _mark_semantic(dataset, forms, stored, gray)
    dataset.label_files = replace(listed, stored=stored, gray=gray, unread=left_over)
    return dataset


def _unpack(packed: Sequence[bytes]) -> tuple[Column, PixelValues, PixelValues]:
    """Return the `Form` of each file, and its two lists of values."""
    numbers = np.frombuffer(b"".join(packed), np.int64)
    lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // numbers.itemsize
    rows = np.flatnonzero(lengths)
    starts = (np.cumsum(lengths) - lengths)[rows]
    forms = np.zeros(len(packed), np.int64)
    forms[rows] = numbers[starts]
    image = np.repeat(rows, lengths[rows])
    position = np.arange(len(numbers)) - np.repeat(starts + PREFIX_LENGTH, lengths[rows])
    is_second = position >= np.repeat(numbers[starts + 1], lengths[rows])
    is_first = (position >= 0) & ~is_second
    return forms, PixelValues(image[is_first], numbers[is_first]), PixelValues(image[is_second], numbers[is_second])


def _compare_sizes(dataset: Dataset, label_sizes: Column) -> None:
    image_sizes = dataset.sizes if dataset.file_sizes is None else dataset.file_sizes
    differs = (label_sizes > 0) & (image_sizes > 0) & (label_sizes != image_sizes)
    rows = np.flatnonzero(differs.any(axis=1))
    dataset.mark(Defect.LABEL_MAP_SIZE_DIFFERS, rows)
    for row in rows.tolist():
        label_width, label_height = label_sizes[row]
        width, height = image_sizes[row]
        dataset.label_remarks[row] = f"it is {label_width} x {label_height}, and the image {width:.0f} x {height:.0f}"


def _mark_semantic(dataset: Dataset, forms: Column, stored: PixelValues, gray: PixelValues) -> None:
    has_channels = forms & Form.CHANNELS != 0
    has_palette = forms & Form.PALETTE != 0
    has_colors = forms & Form.COLORS != 0
    dataset.mark(Defect.LABEL_MAP_IN_COLOR, has_channels & has_colors)
    dataset.mark(Defect.LABEL_MAP_CHANNELS, has_channels & ~has_colors)
    dataset.mark(Defect.LABEL_MAP_PALETTE, has_palette & has_colors)
    dataset.mark(Defect.LABEL_MAP_JPEG, forms & Form.JPEG != 0)
    not_in_gray = stored.image[~np.isin(_keys(*stored), _keys(*gray))]
    dataset.mark(Defect.LABEL_MAP_GRAY_PALETTE, not_in_gray[(has_palette & ~has_colors)[not_in_gray]])
    # The highest 16-bit value means "ignore", as the highest 8-bit value does.
    dataset.mark(
        Defect.LABEL_MAP_OVER_8_BITS, stored.image[(stored.value > _MAX_8_BITS) & (stored.value != _MAX_16_BITS)]
    )


def _mark_panoptic(dataset: Dataset, forms: Column, drawn: PixelValues, segments: Segments) -> None:
    dataset.mark(Defect.PANOPTIC_MAP_NOT_RGB, forms & Form.NOT_RGB != 0)
    dataset.mark(Defect.LABEL_MAP_JPEG, forms & Form.JPEG != 0)
    was_read = np.bincount(drawn.image, minlength=len(forms)) > 0
    listed_keys = _keys(segments.image, segments.id)
    drawn_keys = _keys(*drawn)
    is_drawn = np.isin(listed_keys, drawn_keys)
    is_absent = was_read[segments.image] & ~is_drawn
    is_unlisted = (drawn.value != 0) & ~np.isin(drawn_keys, listed_keys)  # 0 is for pixels without a segment
    has_match = np.bincount(segments.image[is_drawn], minlength=len(forms)) > 0
    incomplete = segments.image[is_absent]
    dataset.mark(Defect.NO_SEGMENT_DRAWN, incomplete[~has_match[incomplete]])
    dataset.mark(Defect.SEGMENT_NOT_DRAWN, incomplete[has_match[incomplete]])
    dataset.mark(Defect.SEGMENT_NOT_LISTED, drawn.image[is_unlisted])
    lists_fewer = np.bincount(segments.image, minlength=len(forms)) < MAX_VALUES
    for row in np.flatnonzero((forms & Form.TOO_MANY_IDS != 0) & lists_fewer).tolist():
        dataset.mark(Defect.SEGMENT_NOT_LISTED, row)
        dataset.label_remarks.setdefault(row, f"it has over {MAX_VALUES:,} colors")
    for rows in (incomplete, drawn.image[is_unlisted]):
        for row in list(dict.fromkeys(rows.tolist()))[:_MAX_REMARKS]:
            absent = segments.id[is_absent & (segments.image == row)]
            unlisted = drawn.value[is_unlisted & (drawn.image == row)]
            dataset.label_remarks.setdefault(row, _describe_ids(absent, unlisted))


def _describe_ids(absent: Column, unlisted: Column) -> str:
    parts = []
    if len(absent):
        ids = (str(value) if 0 <= value < _ID_LIMIT else "an invalid id" for value in absent.tolist())
        parts.append(f"only segments_info has {join_names(ids, 3)}")
    if len(unlisted):
        parts.append(f"only the pixels have {join_names(map(str, unlisted.tolist()), 3)}")
    return "; ".join(parts)


def _keys(image: Column, value: Column) -> Column:
    """Return one number for each pair of a row and a value. All values that no pixel can have are treated as one."""
    return image.astype(np.int64) * (2 * _ID_LIMIT) + value.clip(-1, _ID_LIMIT)  # type: ignore[no-any-return]
