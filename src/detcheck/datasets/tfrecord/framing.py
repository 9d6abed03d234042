"""The records of a file: each is a length, its checksum, a payload and its checksum."""

from __future__ import annotations

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import google_crc32c

from detcheck.config.binary import failed_download, masked_crc
from detcheck.findings import Place, Unknown, Unparsable
from detcheck.words import count

MAX_RECORD_BYTES = 1 << 30
_HEADER, _CHECKSUM = struct.Struct("<8sI"), struct.Struct("<I")
_WRITE_AGAIN = "copy the file again; if it was written so, close the writer before the script ends"
_SIGNATURES = {b"PK\x03\x04": "a zip archive", b"\xff\xd8\xff": "a JPEG image", b"\x89PNG": "a PNG image"}


def record_place(path: str, number: int, offset: int) -> Place:
    """Records count from 1."""
    return Place(path, route=f"record {number}, byte {offset}", offset=offset)


def records(path: str, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    """The offset and payload of each. Raises `Unparsable` where TensorFlow stops."""
    try:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise Unknown(f"{path} is not a regular file")
        with open(path, "rb") as file:
            yield from _records(file, path, offset)
    except OSError as error:
        raise Unparsable.from_os(path, error) from None


def _records(file: BinaryIO, path: str, offset: int) -> Iterator[tuple[int, bytes]]:
    size, number = os.fstat(file.fileno()).st_size, 1

    def fault(message: str, kind: str, fix: str = _WRITE_AGAIN, *, in_payload: bool = False) -> Unparsable:
        raised = f"DataLossError: {kind} record at {offset + _HEADER.size * in_payload}"
        return Unparsable(record_place(path, number, offset), message, raised, fix)

    file.seek(offset)
    while len(header := file.read(_HEADER.size)) == _HEADER.size:  # TensorFlow ignores less than a header at the end
        length_bytes, checksum = _HEADER.unpack(header)
        if masked_crc(google_crc32c.value(length_bytes)) != checksum:
            if not offset:
                message, fix = _other_kind(header + file.read(4096))
                raise fault(message, "corrupted", fix)
            raise fault(f"is corrupt: the length of record {number} fails its checksum", "corrupted")
        length = int.from_bytes(length_bytes, "little")
        end = offset + _HEADER.size + length + _CHECKSUM.size
        if end > size:
            raise fault(f"is cut short: record {number} lacks its last {count(end - size, 'byte')}", "truncated")
        if length > MAX_RECORD_BYTES:
            raise Unknown(f"record {number} of {path} is past the limit of {MAX_RECORD_BYTES:,} bytes")
        payload = file.read(length)
        if _CHECKSUM.pack(masked_crc(google_crc32c.value(payload))) != file.read(_CHECKSUM.size):
            raise fault(f"is corrupt: record {number} fails its checksum", "corrupted", in_payload=True)
        yield offset, payload
        offset, number = end, number + 1


def _other_kind(start: bytes) -> tuple[str, str]:
    """What a file is that does not start with a record, and the fix."""
    for name, window in (("gzip", 31), ("zlib", 15)):
        with suppress(zlib.error):
            zlib.decompressobj(window).decompress(start, 1)
            return f"is compressed with {name}, which the reader cannot undo", "write it without compression"
    if kind := failed_download(start):
        return f"is {kind}, not a record file", "download the file again"
    kind = next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), None)
    if kind or b"\0" not in start:
        return f"is {kind or 'text'}, not a record file", "name the files that tf.io.TFRecordWriter wrote"
    return "is corrupt, or is no record file: its first length fails its checksum", _WRITE_AGAIN
