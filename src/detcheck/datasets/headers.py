"""What one image is, from its first and last bytes. Only a suspect one is decoded."""

from __future__ import annotations

import io
import struct
import warnings
import zlib
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from detcheck.datasets.orientation import BY_OPENCV, BY_PILLOW, EXIF, QUARTER_TURNS, TAG, turn_of, turn_of_jpeg
from detcheck.defects import Defect

if TYPE_CHECKING:
    from PIL.Image import Image

HEAD, TAIL = 4096, 256  # bytes
MAX_PIXELS = 178_956_970  # that Pillow opens

_LONG_HEAD = 1 << 17  # a camera's EXIF and a colour profile
_COMMON_FORMATS = {"JPEG", "MPO", "PNG", "BMP", "WEBP", "TIFF", "JPEG2000", "PPM", "SUN"}
_JPEG, _PNG, _TIFF = b"\xff\xd8", b"\x89PNG\r\n\x1a\n", (b"II*\0", b"MM\0*")
_FRAMES = {*range(0xFFC0, 0xFFD0)} - {0xFFC4, 0xFFC8, 0xFFCC}
_SEGMENTS = {0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)}  # tables, comments and metadata
_APP1 = 0xFFE1
_WEBP_METADATA = 0b1100  # its flags for EXIF and XMP
_TIFF_SIZE, _TIFF_PIECES = (256, 257), ((273, 279), (324, 325))  # tags: offsets and lengths of strips, and of tiles
_two_shorts = struct.Struct(">HH").unpack_from
_two_longs = struct.Struct(">II").unpack_from
_chunk = struct.Struct(">I4s").unpack_from


class Header(NamedTuple):
    width: int = 0  # as stored; 0 if unknown
    height: int = 0
    turn: int = 0  # see orientation.py
    defect: str = ""  # the name of a Defect
    remark: str = ""

    def marked(self, defect: Defect, remark: object) -> Header:
        return self._replace(defect=defect.name, remark=str(remark))


def header_of(file: BinaryIO, size: int, decode: bool) -> Header:
    head = file.read(_LONG_HEAD)
    file.seek(max(size - TAIL, 0))
    tail = file.read(TAIL)
    if not decode and (usual := usual_header(head, tail, size)):
        return Header(*usual)
    decode = decode or not _looks_whole(head, tail, size)
    is_plain = head[:2] == b"BM" or (head[:4] == b"RIFF" and not (head[12:16] == b"VP8X" and _has_metadata(head)))
    if is_plain and not decode and (header := _bare_size(file)).width:
        return header
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if head[:8] == _PNG:
            return _png_by_pillow(file, size)
        header = _by_pillow(file, size, decode)
        if head[:4] in _TIFF and not header.width and (bare := _bare_size(file)).width:
            return bare.marked(Defect.BROKEN_METADATA, "Pillow does not know this kind of TIFF")
        return header


def usual_header(head: bytes, tail: bytes, size: int) -> tuple[int, int, int] | None:
    """The start of a `Header`, for a whole JPEG or PNG that has it in `head`. imagesize takes ten times as long."""
    if not _looks_whole(head, tail, size):
        return None
    width = height = turn = 0
    try:
        if head[:2] == _JPEG:
            offset, metadata = 2, []
            marker, length = _two_shorts(head, offset)
            while marker in _SEGMENTS:
                if marker == _APP1:
                    metadata.append(head[offset + 4 : offset + 2 + length])
                offset += 2 + length
                marker, length = _two_shorts(head, offset)
            if marker in _FRAMES:
                height, width = _two_shorts(head, offset + 5)
                turn = turn_of_jpeg(metadata) if metadata else 0
        elif head[:16] == b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" and tail.find(b"eXIf") < 0:
            width, height = _two_longs(head, 16)
            turn = 0 if head[37:41] == b"IDAT" else _png_turn(head)
    except struct.error:
        return None
    return (width, height, turn) if width and height else None


def _png_turn(head: bytes) -> int:
    offset, exif, texts = 33, b"", []
    length, kind = _chunk(head, offset)
    while kind != b"IDAT":
        if kind == b"eXIf":
            exif = head[offset + 8 : offset + 8 + length]
        elif kind == b"iTXt":
            texts.append(head[offset + 8 : offset + 8 + length])
        offset += 12 + length
        length, kind = _chunk(head, offset)
    return turn_of(exif, b"".join(texts)) if exif or texts else 0


def _has_metadata(webp: bytes) -> bool:
    return any(flags & _WEBP_METADATA for flags in webp[20:21])


def _looks_whole(head: bytes, tail: bytes, size: int) -> bool:
    """Whether it is of a common format and ends as that format should."""
    if head[:2] == _JPEG:
        return tail.find(b"\xff\xd9", -8) >= 0
    if head[:8] == _PNG:
        return tail[-8:-4] == b"IEND"
    if head.startswith(b"BM"):
        return 0 < int.from_bytes(head[2:6], "little") <= size
    if head.startswith(b"RIFF"):
        return head[8:12] == b"WEBP" and int.from_bytes(head[4:8], "little") + 8 <= size
    return head.startswith(_TIFF)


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
    kept, offset = [_PNG], len(_PNG)
    while offset + 12 <= size:
        file.seek(offset)
        length, kind = _chunk(start := file.read(8))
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
