"""Finds images with more than 8 bits per channel, and measures what is left of their values in 8 bits."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from msgspec import Struct

from detcheck.core.plan.pixels import DepthReduction
from detcheck.datasets.dataset import Column
from detcheck.datasets.images.headers import PNG, TIFF
from detcheck.utils.slow_drives import map_files

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 50_000_000  # a larger image is not decoded
_MAX_MEASURED = 5
_PIXEL_BUDGET = 8_000_000  # no further image is decoded after this many pixels
_MEASURED_VALUES = 1 << 16  # of one image
_OUTLIERS = 0.001  # the share of the values at each end that does not count, such as those of dead pixels
_PNG_BITS = 24  # the offset in the file
_TIFF_BITS = 258  # the tag
_JPEG2000 = (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")
_WIDE_MODES = ("I", "F")  # and "I;16" in its byte orders

OpenImage = Callable[[int], BinaryIO]  # opens the image in a row


class Reduced(Struct, frozen=True):
    """The values of one image, before and after a decoder has reduced it to 8 bits."""

    row: int
    stored: tuple[float, float]  # the lowest and the highest
    reduced: tuple[int, int]
    is_clipped: bool  # otherwise, the high byte is kept
    clipped_share: float
    lost_levels: bool  # different values have become the same


class DepthSample(Struct, frozen=True):
    deep_count: int  # of the images in the sample, those with more than 8 bits
    measured: list[Reduced]  # a few of them
    too_large: bool  # some were not decoded because of their size


def sample_depth(rows: Sequence[int], open_image: OpenImage, reduction: DepthReduction) -> DepthSample:
    """Count the images with more than 8 bits in some rows, and decode a few of them."""
    found = map_files(partial(_pixels_if_deep, open_image), rows)
    deep = {row: pixels for row, pixels in zip(rows, found, strict=True) if pixels}
    decodable = [row for row, pixels in deep.items() if pixels <= MAX_PIXELS]
    measured = []
    budget = _PIXEL_BUDGET
    for row in spread_over(decodable, _MAX_MEASURED):
        if budget > 0 and (reduced := _measure(open_image, row, reduction)):
            measured.append(reduced)
        budget -= deep[row]
    return DepthSample(len(deep), measured, too_large=len(decodable) < len(deep))


def spread_over(rows: Sequence[int] | Column, count: int) -> list[int]:
    """Return up to `count` of the rows, at even distances."""
    count = min(count, len(rows))
    return [int(rows[index * len(rows) // count]) for index in range(count)]


def _pixels_if_deep(open_image: OpenImage, row: int) -> int:
    """Return the number of pixels of an image that has more than 8 bits per channel, and otherwise 0."""
    try:
        with open_image(row) as file:
            start = file.read(_PNG_BITS + 1)
            is_deep_png = start.startswith(PNG) and start[_PNG_BITS] == 16
            if not (is_deep_png or start.startswith((*TIFF, *_JPEG2000))):
                return 0
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                image = _open(file)
                bits = getattr(image, "tag_v2", {}).get(_TIFF_BITS, (8,))
            is_deep = is_deep_png or max(bits) > 8 or image.mode.startswith(_WIDE_MODES)
            return image.width * image.height if is_deep else 0
    except Exception:  # Pillow can raise any exception; the check of the image files reports the reason
        return 0


def _open(file: BinaryIO) -> Image:
    from PIL import Image

    file.seek(0)
    return Image.open(file, formats=("PNG", "TIFF", "JPEG2000"))


def _measure(open_image: OpenImage, row: int, reduction: DepthReduction) -> Reduced | None:
    try:
        with open_image(row) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = _open(file)
            pixels = np.asarray(image)
    except Exception:  # as above
        return None
    step = max(int((image.width * image.height / _MEASURED_VALUES) ** 0.5), 1)
    pixels = pixels[::step, ::step]
    if pixels.ndim == 3:
        return _of_high_bytes(row, pixels[..., :3])
    values = np.nan_to_num(pixels.astype(np.float64))
    stored = _usual_range(values)
    is_clipped = reduction is DepthReduction.CLIP_GRAY
    if is_clipped:
        reduced = values.clip(0, 255).astype(np.int64)
        clipped_share = float(np.mean((values < 0) | (values > 255)))
    else:
        reduced = values.clip(-(2**15), 2**16 - 1).astype(np.int64) >> 8 & 0xFF
        clipped_share = 0
    low, high = _usual_range(reduced)
    lost_levels = len(set(values.flat)) >= 2 * len(set(reduced.flat))
    return Reduced(row, stored, (int(low), int(high)), is_clipped, clipped_share, lost_levels)


def _of_high_bytes(row: int, high_bytes: Column) -> Reduced:
    """Pillow gives only the high bytes of a color image. They are all that any loader keeps."""
    low, high = map(int, _usual_range(high_bytes))
    stored = (low << 8, high << 8 | 0xFF)
    return Reduced(row, stored, (low, high), is_clipped=False, clipped_share=0, lost_levels=True)


def _usual_range(values: Column) -> tuple[float, float]:
    ordered = np.sort(values, axis=None)
    skipped = int(len(ordered) * _OUTLIERS)
    return float(ordered[skipped]), float(ordered[-1 - skipped])
