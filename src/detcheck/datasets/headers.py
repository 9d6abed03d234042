"""What one image is, from its first and last bytes. Only a suspect one is decoded."""

from __future__ import annotations

import struct
import warnings
from typing import BinaryIO, NamedTuple

from detcheck.defects import Defect

HEAD, TAIL = 4096, 8  # bytes

_COMMON_FORMATS = {"JPEG", "MPO", "PNG", "BMP", "WEBP", "TIFF", "JPEG2000", "PPM", "SUN"}
_ORIENTATION_TAG = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)
_JPEG, _PNG = b"\xff\xd8", b"\x89PNG"
_FRAMES = {*range(0xFFC0, 0xFFD0)} - {0xFFC4, 0xFFC8, 0xFFCC}
_SEGMENTS = {0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)}  # tables, comments and metadata
_EXIF = 0xFFE1
_two_shorts = struct.Struct(">HH").unpack_from
_two_longs = struct.Struct(">II").unpack_from


class Header(NamedTuple):
    width: int = 0  # as stored; 0 if unknown
    height: int = 0
    turned: bool = False  # by its EXIF orientation, so that width and height swap
    defect: str = ""  # the name of a Defect
    remark: str = ""


def header_of(file: BinaryIO, size: int, decode: bool) -> Header:
    if not decode:
        head = file.read(HEAD)
        file.seek(max(size - TAIL, 0))
        tail = file.read(TAIL)
        if usual := usual_header(head, tail, size):
            return Header(*usual)
        if _looks_whole(head, tail, size) and (header := _other_header(file)):
            return header
    return _decode(file, Header())


def usual_header(head: bytes, tail: bytes, size: int) -> tuple[int, int, bool] | None:
    """The start of a `Header`, for a whole JPEG or PNG that has it in `head`. imagesize takes ten times as long."""
    if not _looks_whole(head, tail, size):
        return None
    width = height = 0
    turned = None
    try:
        if head[:2] == _JPEG:
            offset = 2
            marker, length = _two_shorts(head, offset)
            while marker in _SEGMENTS:
                if marker == _EXIF and turned is None and head[offset + 4 : offset + 10] == b"Exif\0\0":
                    turned = _is_turned(head[offset + 10 : offset + 2 + length])
                offset += 2 + length
                marker, length = _two_shorts(head, offset)
            if marker in _FRAMES:
                height, width = _two_shorts(head, offset + 5)
        elif head[:4] == _PNG and head[4:16] == b"\r\n\x1a\n\0\0\0\rIHDR":
            width, height = _two_longs(head, 16)
    except struct.error:
        return None
    return (width, height, turned is True) if width and height else None


def _is_turned(exif: bytes) -> bool:
    order = "<" if exif[:2] == b"II" else ">"
    (directory,) = struct.unpack_from(order + "I", exif, 4)
    (count,) = struct.unpack_from(order + "H", exif, directory)
    for tag, kind, values, value in struct.iter_unpack(order + "HHIH2x", exif[directory + 2 :][: 12 * count]):
        if tag == _ORIENTATION_TAG:
            return kind == 3 and values == 1 and value in _QUARTER_TURNS  # one short
    return False


def _other_header(file: BinaryIO) -> Header | None:
    import imagesize

    # It is given the open file, never the path: it would fetch a path that looks like a URL.
    file.seek(0)
    try:
        info = imagesize.get_info(file, dpi=False, colors=False, channels=False, exif_rotation=False)
    except (ValueError, struct.error):
        return None
    return Header(info.width, info.height, info.rotation in _QUARTER_TURNS) if min(info[:2]) > 0 else None


def _looks_whole(head: bytes, tail: bytes, size: int) -> bool:
    """Whether it is of a common format and ends as that format should."""
    if head[:2] == _JPEG:
        return tail.find(b"\xff\xd9") >= 0
    if head[:4] == _PNG:
        return tail[:4] == b"IEND"
    if head.startswith(b"BM"):
        return 0 < int.from_bytes(head[2:6], "little") <= size
    if head.startswith(b"RIFF"):
        return head[8:12] == b"WEBP" and int.from_bytes(head[4:8], "little") + 8 <= size
    return head.startswith((b"II*\0", b"MM\0*"))


def _decode(file: BinaryIO, header: Header) -> Header:
    from PIL import Image

    def faulty(defect: Defect, remark: str) -> Header:
        return header._replace(defect=defect.name, remark=remark)

    file.seek(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            image = Image.open(file)
        except Image.DecompressionBombError:
            return header  # too large to decode safely, which says nothing against it
        except Exception:  # Pillow's plugins raise all kinds
            file.seek(0)
            return faulty(Defect.FILE_UNREADABLE, f"it is no image: it starts with {file.read(16)!r}")
        if image.format not in _COMMON_FORMATS:
            return faulty(Defect.RARE_FORMAT, f"it is in the {image.format} format")
        header = header._replace(width=image.width, height=image.height)
        try:
            header = header._replace(turned=image.getexif().get(_ORIENTATION_TAG) in _QUARTER_TURNS)
            image.load()
        except Exception as error:
            # Of a baseline JPEG, a decoder can still show the rows that are there.
            is_cut = image.format == "JPEG" and "truncated" in str(error) and not image.info.get("progressive")
            return faulty(Defect.FILE_CUT if is_cut else Defect.FILE_UNREADABLE, str(error))
    return header
