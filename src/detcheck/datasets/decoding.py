"""What any image is. Only a suspect one is decoded, unless all are asked for."""

from __future__ import annotations

import io
import warnings
import zlib
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from detcheck.datasets.headers import PNG, TAIL, TIFF, Header, chunk_start, looks_whole, usual_header
from detcheck.datasets.orientation import BY_OPENCV, BY_PILLOW, EXIF, QUARTER_TURNS, TAG, turn_of, turn_of_jpeg
from detcheck.defects import Defect

if TYPE_CHECKING:
    from PIL.Image import Image

_LONG_HEAD = 1 << 17  # a camera's EXIF and a colour profile
_COMMON_FORMATS = {"JPEG", "MPO", "PNG", "BMP", "WEBP", "TIFF", "JPEG2000", "PPM", "SUN"}
_WEBP_METADATA = 0b1100  # its flags for EXIF and XMP
_TIFF_SIZE, _TIFF_PIECES = (256, 257), ((273, 279), (324, 325))  # tags: offsets and lengths of strips, and of tiles


def header_of(file: BinaryIO, size: int, decode: bool) -> Header:
    head = file.read(_LONG_HEAD)
    file.seek(max(size - TAIL, 0))
    tail = file.read(TAIL)
    if not decode and (usual := usual_header(head, tail, size)):
        return Header(*usual)
    decode = decode or not looks_whole(head, tail, size)
    is_plain = head[:2] == b"BM" or (head[:4] == b"RIFF" and not (head[12:16] == b"VP8X" and _has_metadata(head)))
    if is_plain and not decode and (header := _bare_size(file)).width:
        return header
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if head[:8] == PNG:
            return _png_by_pillow(file, size)
        header = _by_pillow(file, size, decode)
        if head[:4] in TIFF and not header.width and (bare := _bare_size(file)).width:
            return bare.marked(Defect.BROKEN_METADATA, "Pillow does not know this kind of TIFF")
        return header


def _has_metadata(webp: bytes) -> bool:
    return any(flags & _WEBP_METADATA for flags in webp[20:21])


def _bare_size(file: BinaryIO) -> Header:
    import imagesize

    # It is given the open file, never the path: it would fetch a path that looks like a URL.
    file.seek(0)
    with suppress(Exception):  # it trusts every length and offset of a damaged file
        width, height = imagesize.get_info(file, dpi=False, colors=False, channels=False, exif_rotation=False)[:2]
        if 0 < width < 1 << 32 and 0 < height < 1 << 32:
            return Header(width, height)
    return Header()


def _by_pillow(file: BinaryIO, size: int, decode: bool) -> Header:
    from PIL import Image

    file.seek(0)
    try:
        image = Image.open(file)
    except Image.DecompressionBombError:
        return _bare_size(file)  # too large to decode safely, which says nothing against it
    except Exception:  # Pillow's plugins raise all kinds
        file.seek(0)
        return Header().marked(Defect.FILE_UNREADABLE, f"it is no image: it starts with {file.read(16)!r}")
    rare = "" if image.format in _COMMON_FORMATS else f"it is in the {image.format} format"
    if rare and image.format != "GIF":  # to decode some, such as EPS, Pillow would start another program
        return Header().marked(Defect.RARE_FORMAT, rare)
    header = Header(*image.size)
    try:
        if tags := getattr(image, "tag_v2", None):
            # Some versions of Pillow swap the size of a TIFF that is turned.
            width, height = (tags[tag] for tag in _TIFF_SIZE)
            header = Header(width, height, BY_OPENCV * (tags.get(TAG) in QUARTER_TURNS))
            pieces = (zip(tags.get(at, ()), tags.get(length, ()), strict=False) for at, length in _TIFF_PIECES)
            decode = decode or any(sum(piece) > size for kind in pieces for piece in kind)
        if decode:
            image.load()
    except MemoryError:
        return header
    except Exception as error:
        # Of a baseline JPEG, a decoder can still show the rows that are there.
        is_cut = image.format == "JPEG" and "truncated" in str(error) and not image.info.get("progressive")
        header = header.marked(Defect.FILE_CUT if is_cut else Defect.FILE_UNREADABLE, error)
    rare = "it is a TIFF of floating-point numbers" if tags and image.mode == "F" else rare
    if rare and not header.defect:
        header = header.marked(Defect.RARE_FORMAT, rare)
    return header if tags else header._replace(turn=_turn(image))


def _turn(image: Image) -> int:
    turn = 0
    if segments := [content for name, content in getattr(image, "applist", ()) if name == "APP1"]:
        turn = turn_of_jpeg(segments) & BY_OPENCV
    elif image.format == "PNG" and isinstance(exif := image.info.get("exif"), bytes):
        turn = turn_of(exif.removeprefix(EXIF)) & BY_OPENCV
    with suppress(Exception):  # as Detectron2 does
        turn |= BY_PILLOW * (image.getexif().get(TAG) in QUARTER_TURNS)
    return turn


def _png_by_pillow(file: BinaryIO, size: int) -> Header:
    """Pillow minds faults in metadata, which libpng skips. libpng minds the pixels' checksums and the end."""
    header = _by_pillow(file, size, decode=True)
    essentials = _essential_chunks(file, size)
    if essentials is None:
        return (
            header
            if header.defect
            else header.marked(Defect.DAMAGED_PNG, "it lacks its end marker, or fails a checksum")
        )
    if header.defect and not (bare := _by_pillow(io.BytesIO(essentials), len(essentials), decode=True)).defect:
        return bare.marked(Defect.BROKEN_METADATA, "a chunk beside its pixels is damaged, or too large")
    return header


def _essential_chunks(file: BinaryIO, size: int) -> bytes | None:
    """The PNG without its metadata, if the rest is whole."""
    kept, offset = [PNG], len(PNG)
    while offset + 12 <= size:
        file.seek(offset)
        length, kind = chunk_start(start := file.read(8))
        offset += 12 + length
        if offset > size or not kind.isalpha():
            return None
        if kind[:1].isupper():
            content, checksum = file.read(length), file.read(4)
            kept += start, content, checksum
            if kind == b"IEND":
                return b"".join(kept)
            if zlib.crc32(content, zlib.crc32(kind)) != int.from_bytes(checksum, "big"):
                return None
    return None
