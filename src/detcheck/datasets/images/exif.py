"""Finds out which decoders rotate an image by 90 degrees, which swaps its width and height."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from detcheck.utils.patterns import regex

# A rotation is a set of these bits. 0 means that no decoder rotates the image.
BY_OPENCV = 1
BY_PILLOW = 2
BY_NEW_OPENCV = 4  # from 4.13, which also finds EXIF in a WebP, and after other metadata in a JPEG
BY_NEW_PILLOW = 8  # from 11.2, which also reads the XMP of a JPEG and a WebP
BY_BOTH = BY_OPENCV | BY_PILLOW

ORIENTATION_TAG = 0x0112
SIDEWAYS = (5, 6, 7, 8)  # the orientations that swap width and height
EXIF = b"Exif\0\0"

# The types of a tag's value.
_SHORT = 3
_LONG = 4
_XMP_SIDEWAYS = regex(rb'tiff:Orientation(?:="|>)[5-8]')


def rotation_of(exif: bytes, xmp: bytes = b"", *, by_xmp: int = BY_PILLOW) -> int:
    """Return which decoders rotate an image with this metadata.

    OpenCV reads the tag as a short, whatever its type is. Pillow uses XMP if EXIF has no orientation.
    """
    order = "<" if exif[:2] == b"II" else ">"
    try:
        (directory,) = struct.unpack_from(order + "I", exif, 4)
        (count,) = struct.unpack_from(order + "H", exif, directory)
        for entry in range(directory + 2, directory + 2 + 12 * count, 12):
            tag, value_type, value_count, short = struct.unpack_from(order + "HHIH", exif, entry)
            if tag != ORIENTATION_TAG:
                continue
            value = short
            if value_type == _LONG:
                (value,) = struct.unpack_from(order + "I", exif, entry + 8)
            rotation = BY_OPENCV if short in SIDEWAYS else 0
            if value in SIDEWAYS and value_type in (_SHORT, _LONG) and value_count == 1:
                rotation |= BY_PILLOW
            return rotation
    except struct.error:
        pass  # both decoders ignore invalid EXIF data
    return by_xmp if xmp and _XMP_SIDEWAYS.search(xmp) else 0


def rotation_of_jpeg(segments: Sequence[bytes]) -> int:
    """Return which decoders rotate a JPEG with these APP1 segments. Older versions of OpenCV read only the first."""
    if segments[0][:6] == EXIF:
        return rotation_of(segments[0][6:], b"".join(segments[1:]), by_xmp=BY_NEW_PILLOW)
    exif = next((segment[6:] for segment in segments if segment[:6] == EXIF), b"")
    return rotation_of_late_exif(exif, b"".join(segments))


def rotation_of_late_exif(exif: bytes, xmp: bytes) -> int:
    """Like `rotation_of`, for a JPEG or a WebP whose EXIF data is not where older versions of OpenCV look."""
    rotation = rotation_of(exif, xmp, by_xmp=BY_NEW_PILLOW)
    if rotation & BY_OPENCV:
        return rotation & ~BY_OPENCV | BY_NEW_OPENCV
    return rotation
