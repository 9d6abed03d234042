"""What one image file is, from its first and last bytes. Only a suspect file is decoded."""

from __future__ import annotations

import os
import stat
import time
import warnings
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import imagesize

from detcheck.defects import Defect

_COMMON_FORMATS = {"JPEG", "MPO", "PNG", "BMP", "WEBP", "TIFF", "JPEG2000", "PPM", "SUN"}
_ORIENTATION_TAG = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


class Header(NamedTuple):
    stamp: tuple[int, int, int]  # size and times of change: while they stay, so does the rest
    width: int = 0  # as stored; 0 if unknown
    height: int = 0
    turned: bool = False  # by its EXIF orientation, so that width and height swap
    defect: str = ""  # the name of a Defect
    remark: str = ""


class Request(NamedTuple):
    path: str
    stated: tuple[float, float]
    cached: Header | None


def read_headers(requests: Sequence[Request], decode: bool, deadline: float) -> list[Header]:
    """As many as there is time for."""
    headers = []
    for request in requests:
        if time.time() > deadline:
            break
        headers.append(_read_header(request, decode))
    return headers


def _read_header(request: Request, decode: bool) -> Header:
    try:
        status = os.stat(request.path)
    except (OSError, ValueError):
        return Header((0, 0, 0), defect=Defect.FILE_MISSING.name)
    stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if request.cached and request.cached.stamp == stamp:
        return request.cached
    if not stat.S_ISREG(status.st_mode) or not status.st_size:
        remark = "the file is empty" if stat.S_ISREG(status.st_mode) else "it is not a file"
        return Header(stamp, defect=Defect.FILE_UNREADABLE.name, remark=remark)
    try:
        with open(request.path, "rb", buffering=4096) as file:
            return header_of(file, stamp, decode, request.stated)
    except OSError as error:
        return Header(stamp, defect=Defect.FILE_UNREADABLE.name, remark=str(error.strerror))


def header_of(
    file: BinaryIO, stamp: tuple[int, int, int], decode: bool, stated: tuple[float, float] | None = None
) -> Header:
    if not decode and _looks_whole(file, stamp[0]):
        # imagesize is given the open file, never the path: it would fetch a path that looks like a URL.
        info = imagesize.get_info(file, dpi=False, colors=False, channels=False, exif_rotation=False)
        size, turned = (info.width, info.height), info.rotation in _QUARTER_TURNS
        # It misses the orientation of some formats, so Pillow confirms a size that seems swapped.
        seems_swapped = size != stated and size[::-1] == stated and not turned
        if min(size) > 0 and not seems_swapped:
            return Header(stamp, *size, turned)
    return _decode(file, Header(stamp))


def _looks_whole(file: BinaryIO, size: int) -> bool:
    """Whether it is of a common format and ends as that format should."""
    file.seek(max(size - 8, 0))
    tail = file.read(8)
    file.seek(0)
    head = file.read(12)
    file.seek(0)
    if head.startswith(b"\xff\xd8"):
        return b"\xff\xd9" in tail
    if head.startswith(b"\x89PNG"):
        return tail.startswith(b"IEND")
    if head.startswith(b"BM"):
        return 0 < int.from_bytes(head[2:6], "little") <= size
    if head.startswith(b"RIFF"):
        return head.endswith(b"WEBP") and int.from_bytes(head[4:8], "little") + 8 <= size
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
