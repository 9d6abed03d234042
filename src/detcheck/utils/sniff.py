"""Detects what a file really is if its name is misleading, such as a Git LFS pointer or an archive.

Call it after a file has failed to parse. A Git LFS pointer also parses as a list of lines, so the readers of such lists
call it first.
"""

from __future__ import annotations

import os
import re

from msgspec import Struct

SNIFFED_BYTES = 512


class FileKind(Struct, frozen=True):
    """What a file really is, and what the user can do about it."""

    name: str  # completes "the file is ..."
    fix: str


LFS_POINTER = FileKind("a Git LFS pointer", "run `git lfs pull` in its repository to get the real file")
APPLE_DOUBLE = FileKind("a macOS metadata file (AppleDouble)", "leave out the files whose names start with ._")
ZIP = FileKind("a zip archive", "unpack it, and use the unpacked file")
TAR = FileKind("a tar archive", ZIP.fix)
_DOWNLOAD_AGAIN = "download the file again, from a direct link to it"

# Each pattern is matched at the start of the file.
_KINDS = {
    rb"version https://(git-lfs|hawser)\.github\.com/spec/": LFS_POINTER,
    rb"(\.\./)*(/|\.git/)annex/objects/": FileKind("a git-annex pointer", "run `git annex get` to get the real file"),
    rb"\x00\x05\x16\x07": APPLE_DOUBLE,
    rb"PK(\x03\x04|\x05\x06)": ZIP,
    rb"\x1f\x8b\x08": FileKind("a gzip archive", ZIP.fix),
    rb"BZh[1-9]1AY&SY": FileKind("a bzip2 archive", ZIP.fix),
    rb"\xfd7zXZ\x00": FileKind("an xz archive", ZIP.fix),
    rb"\x28\xb5\x2f\xfd": FileKind("a Zstandard archive", ZIP.fix),
    rb"7z\xbc\xaf\x27\x1c": FileKind("a 7-Zip archive", ZIP.fix),
    rb"Rar!\x1a\x07": FileKind("a RAR archive", ZIP.fix),
    rb"(?s).{257}ustar(\x00|  \x00)": TAR,
    rb"(?is)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype\s+html|html|head)[\s>]": FileKind(
        "a web page", _DOWNLOAD_AGAIN
    ),
    rb"\s*(<\?xml[^>]*>\s*)?<Error>\s*<Code>": FileKind("the error message of a failed download", _DOWNLOAD_AGAIN),
    rb"L\x00\x00\x00\x01\x14\x02\x00": FileKind("a Windows shortcut", "use the file that it points to"),
    rb"book\x00\x00\x00\x00mark": FileKind("a macOS alias", "use the file that it points to"),
    rb"\x00{16,}\Z": FileKind("filled with zero bytes", "copy or download the file again"),
}


def sniff(start: bytes) -> FileKind | None:
    """Return what a file with these first bytes is, or None if it is none of the known kinds."""
    start = start[:SNIFFED_BYTES]
    for pattern, kind in _KINDS.items():
        if re.match(pattern, start):
            return kind
    return None


def sniff_file(path: str) -> FileKind | None:
    """Return what the file at this path is, or None if it is none of the known kinds or cannot be read."""
    return sniff(start_of(path, SNIFFED_BYTES))


def start_of(path: str, count: int) -> bytes:
    """Return the first `count` bytes of a file. The result is empty if the file cannot be read."""
    if not os.path.isfile(path):  # opening a pipe would wait for a writer
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(count)
    except OSError:
        return b""
