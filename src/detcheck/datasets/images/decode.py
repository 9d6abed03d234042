"""Reads the header of an image in any format. It decodes the pixels only on request, or if the file looks corrupted."""

from __future__ import annotations

import io
import warnings
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from detcheck.core.defects import Defect
from detcheck.datasets.images.exif import (
    BY_OPENCV,
    BY_PILLOW,
    EXIF,
    ORIENTATION_TAG,
    SIDEWAYS,
    rotation_of,
    rotation_of_jpeg,
    rotation_of_late_exif,
)
from detcheck.datasets.images.headers import PNG, TAIL_BYTES, TIFF, Header, chunk_start, looks_complete, quick_header
from detcheck.utils.patterns import regex
from detcheck.utils.sniff import SNIFFED_BYTES, sniff

if TYPE_CHECKING:
    from PIL.Image import Image

_LONG_HEAD_BYTES = 1 << 17  # enough for a camera's EXIF data and a color profile
_COMMON_FORMATS = {"JPEG", "MPO", "PNG", "BMP", "WEBP", "TIFF", "JPEG2000", "PPM", "SUN", "GIF"}
_AVIF_BRANDS = (b"ftypavif", b"ftypavis")
_TILE_START = b"\xff\x90\x00\x0a"  # of JPEG 2000
_WEBP_METADATA = 0b1100  # its flags for EXIF and XMP
_UNPROCESSED_BYTES = regex(r" \(\d+ bytes not processed\)")  # only some versions of Pillow add this
# TIFF tags.
_TIFF_WIDTH = 256
_TIFF_HEIGHT = 257
_TIFF_BITS = 258  # of each channel
_TIFF_PIECES = ((273, 279), (324, 325))  # the offsets and lengths of strips, and of tiles


def header_of(file: BinaryIO, size: int, *, decode: bool) -> Header:
    """Return the size, the rotation and any defect of an open image file of `size` bytes."""
    head = file.read(_LONG_HEAD_BYTES)
    file.seek(max(size - TAIL_BYTES, 0))
    tail = file.read(TAIL_BYTES)
    if not decode:
        quick = quick_header(head, tail, size)
        if quick is not None:
            return Header(*quick)
    # Only newer versions of Pillow know these formats, and the result must not depend on detcheck's own.
    if head[4:12] in _AVIF_BRANDS:
        return Header().with_defect(Defect.PIXELS_MISSING if _is_truncated_avif(file, size) else Defect.AVIF, "")
    if head.startswith(b"qoif"):
        return Header().with_defect(Defect.RARE_FORMAT, "it is in the QOI format")
    decode = decode or not looks_complete(head, tail, size)
    if not decode and _has_no_orientation(head):
        header = _size_only(file)
        if header.width:
            return header
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if head[:8] == PNG:
            return _read_png(file, size)
        header = _read_with_pillow(file, size, decode=decode)
        if head[:4] in TIFF and not header.width:
            size_only = _size_only(file)
            if size_only.width:
                return size_only.with_defect(Defect.BROKEN_METADATA, "Pillow does not support this kind of TIFF")
        return header


def _has_no_orientation(head: bytes) -> bool:
    """Return whether a file is a BMP, or a WebP without metadata."""
    if head[:4] == b"RIFF":
        return head[12:16] != b"VP8X" or not _has_metadata(head)
    return head[:2] == b"BM"


def _has_metadata(webp: bytes) -> bool:
    return any(flags & _WEBP_METADATA for flags in webp[20:21])


def _size_only(file: BinaryIO) -> Header:
    import imagesize

    # It is given the open file, never the path: it would fetch a path that looks like a URL.
    file.seek(0)
    with suppress(Exception):  # it can raise any exception on a corrupted file
        width, height = imagesize.get_info(file, dpi=False, colors=False, channels=False, exif_rotation=False)[:2]
        if 0 < width < 1 << 32 and 0 < height < 1 << 32:
            return Header(width, height)
    return Header()


def _read_with_pillow(file: BinaryIO, size: int, *, decode: bool) -> Header:
    from PIL import Image

    file.seek(0)
    try:
        image = Image.open(file)
    except Image.DecompressionBombError:
        return _size_only(file)  # it may be valid, but is too large to decode safely
    except Exception:  # Pillow's plugins can raise any exception
        return Header().with_defect(Defect.FILE_UNREADABLE, why_not_an_image(file))
    if image.format not in _COMMON_FORMATS:  # to decode some, such as EPS, Pillow would start another program
        return Header().with_defect(Defect.RARE_FORMAT, f"it is in the {image.format} format")
    header = Header(*image.size)
    tiff_tags = getattr(image, "tag_v2", None)
    is_truncated = image.format == "JPEG2000" and _is_truncated_jpeg2000(file, size)
    try:
        if tiff_tags:
            header = _tiff_header(tiff_tags)
            is_truncated = _is_truncated_tiff(tiff_tags, size)
        if decode or is_truncated:
            image.load()
    except MemoryError:
        return header
    except Exception as error:
        reason = _UNPROCESSED_BYTES.sub("", str(error))
        header = header.with_defect(_defect_of(image, error, is_truncated=is_truncated), reason)
    if tiff_tags and image.mode == "F" and not header.defect:
        header = header.with_defect(Defect.RARE_FORMAT, "it is a TIFF of floating-point numbers")
    if tiff_tags and 32 in tiff_tags.get(_TIFF_BITS, ()) and not header.defect:
        header = header.with_defect(Defect.RARE_FORMAT, "it is a TIFF of 32-bit integers")
    if image.format == "GIF" and not header.defect:
        header = header.with_defect(Defect.GIF, "")
    if tiff_tags:
        return header
    return header._replace(rotation=_rotation(image))


def why_not_an_image(file: BinaryIO) -> str:
    """Describe a file that Pillow does not recognize."""
    file.seek(0)
    start = file.read(SNIFFED_BYTES)
    actual = sniff(start)
    return f"it is {actual.name}" if actual else f"it is not an image: it starts with {start[:16]!r}"


def _tiff_header(tags: Mapping[int, Any]) -> Header:
    """Read the size from the tags, because some versions of Pillow swap the size of a rotated TIFF."""
    rotation = BY_OPENCV if tags.get(ORIENTATION_TAG) in SIDEWAYS else 0
    return Header(tags[_TIFF_WIDTH], tags[_TIFF_HEIGHT], rotation)


def _is_truncated_tiff(tags: Mapping[int, Any], size: int) -> bool:
    """Return whether a strip or a tile ends after the end of the file."""
    for offsets, lengths in _TIFF_PIECES:
        for offset, length in zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False):
            if offset + length > size:
                return True
    return False


def _defect_of(image: Image, error: Exception, *, is_truncated: bool) -> Defect:
    """Return the defect of an image whose pixels Pillow could not decode. Other decoders may still read it."""
    # Some decoders show what there is of a truncated JPEG.
    if image.format == "JPEG" and "truncated" in str(error):
        return Defect.CUT_PROGRESSIVE_JPEG if image.info.get("progressive") else Defect.FILE_CUT
    # OpenCV tolerates most corruption in these two formats, as long as all the data is there.
    if image.format in ("JPEG2000", "TIFF") and not is_truncated:
        return Defect.DAMAGED_PIXELS
    # To look for EXIF data after the pixels, Detectron2 decodes a PNG and ignores errors. Before Pillow 13.1, a
    # second load then works, if the error came from the decompressor.
    if image.format == "PNG" and "exif" not in image.info and str(error).endswith("when reading image file"):
        return Defect.DAMAGED_PNG_PIXELS
    return Defect.PIXELS_MISSING if "truncated" in str(error) else Defect.FILE_UNREADABLE


def _is_truncated_jpeg2000(file: BinaryIO, size: int) -> bool:
    """Return whether a tile is longer than what is left of the file. Each tile starts with its length."""
    file.seek(0)
    offset = file.read(_LONG_HEAD_BYTES).find(_TILE_START)
    while 0 <= offset < size:
        file.seek(offset)
        start = file.read(10)
        length = int.from_bytes(start[6:], "big")
        if not (start.startswith(_TILE_START) and length):
            return False
        offset += length
    return offset >= size


def _is_truncated_avif(file: BinaryIO, size: int) -> bool:
    """Return whether a box ends after the end of the file. Each box starts with its length."""
    offset = 0
    while offset < size:
        file.seek(offset)
        length = int.from_bytes(file.read(4), "big")
        if length < 8:
            return False  # these stand for a box that goes to the end, or has a longer field for its length
        offset += length
    return offset > size


def _rotation(image: Image) -> int:
    """Pillow is not asked about a JPEG or a WebP, because its answer would depend on detcheck's version of it."""
    segments = [content for name, content in getattr(image, "applist", ()) if name == "APP1"]
    exif = image.info.get("exif")
    if segments:
        return rotation_of_jpeg(segments)
    if image.format == "WEBP":
        return rotation_of_late_exif((exif or b"").removeprefix(EXIF), image.info.get("xmp", b""))
    rotation = 0
    if image.format == "PNG" and isinstance(exif, bytes):
        rotation = rotation_of(exif.removeprefix(EXIF)) & BY_OPENCV
    return rotation | pillow_rotation(image)


def pillow_rotation(image: Image) -> int:
    """Return `BY_PILLOW` if Pillow finds an orientation that swaps the width and the height, and otherwise 0."""
    with suppress(Exception):  # Detectron2 ignores these errors too
        if image.getexif().get(ORIENTATION_TAG) in SIDEWAYS:
            return BY_PILLOW
    return 0


def _read_png(file: BinaryIO, size: int) -> Header:
    """Decode a PNG, and find the defects that matter to either Pillow or OpenCV's libpng.

    Pillow fails on corrupted metadata, which libpng skips. libpng fails on a wrong checksum of the pixel data or on a
    missing end marker, which Pillow ignores.
    """
    header = _read_with_pillow(file, size, decode=True)
    stripped = _without_metadata(file, size)
    if stripped is None:
        if header.defect:
            return header
        return header.with_defect(Defect.DAMAGED_PNG, "it has no end marker, or has a wrong checksum")
    if header.defect:
        stripped_header = _read_with_pillow(io.BytesIO(stripped), len(stripped), decode=True)
        if not stripped_header.defect:
            return stripped_header.with_defect(Defect.BROKEN_METADATA, "a metadata chunk is corrupted or too large")
    return header


def _without_metadata(file: BinaryIO, size: int) -> bytes | None:
    """Return a PNG with only its critical chunks, or None if those are truncated or corrupted."""
    kept = [PNG]
    offset = len(PNG)
    while offset + 12 <= size:
        file.seek(offset)
        start = file.read(8)
        length, kind = chunk_start(start)
        offset += 12 + length
        if offset > size or not kind.isalpha():
            return None
        if kind[:1].isupper():  # a critical chunk
            content = file.read(length)
            checksum = file.read(4)
            kept += [start, content, checksum]
            if kind == b"IEND":
                return b"".join(kept)
            if zlib.crc32(content, zlib.crc32(kind)) != int.from_bytes(checksum, "big"):
                return None
    return None
