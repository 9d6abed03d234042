"""The encoding in which a run reads text files. `open(path)` uses that of the locale, which is not always UTF-8."""

from __future__ import annotations

import codecs
import os
import sys

from msgspec import Struct

from detcheck.core.errors import Unknown, Unparsable
from detcheck.core.place import Place
from detcheck.utils.sniff import SNIFFED_BYTES, sniff, start_of

UTF8 = "utf-8"
USE_UTF8_MODE = "set the environment variable PYTHONUTF8=1 for the run"
_BLOCK_BYTES = 1 << 20


class DecodingFailure(Struct, frozen=True):
    place: Place
    error: str  # what Python raises


class TextEncoding(Struct, frozen=True):
    """The encoding of a run, where it comes from, and whether it is known for sure."""

    name: str = UTF8  # as `codecs.lookup` writes it
    origin: str = ""  # such as "LANG=zh_CN.GBK"
    is_certain: bool = True  # if not, the run may be on a machine with another locale

    def __str__(self) -> str:
        return f"{self.name} (from {self.origin})"

    def for_file(self, path: str) -> str:
        """Return the encoding in which to read a file. It is UTF-8 wherever that gives the same result.

        Raises `Unparsable` if the run cannot decode the file, and `Unknown` if that depends on an unknown locale.
        If the run reads UTF-8, or if the file is not text, finding the problem is left to the reader.
        """
        if (self.name == UTF8 and self.is_certain) or not is_non_ascii_text(path):
            return UTF8
        is_utf8 = decoding_failure(path, UTF8) is None
        if is_utf8 and not self.is_certain:
            return UTF8
        failure = decoding_failure(path, self.name)
        if failure is None:
            return self.name
        if not self.is_certain:
            reason = f"{path} is not in UTF-8, and the locale of the run is not known"
            raise Unknown(reason, step="save it as UTF-8, or check it on the machine that trains")
        if is_utf8:
            message = f"is in UTF-8, but the run reads it as {self}"
            raise Unparsable(failure.place, message, failure.error, USE_UTF8_MODE)
        message = f"is neither in UTF-8 nor in the run's encoding, {self}"
        raise Unparsable(failure.place, message, failure.error, f"save the file as UTF-8, and {USE_UTF8_MODE}")

    @property
    def changes_file_names(self) -> bool:
        """Whether the run turns a path into other bytes than detcheck does. Windows stores names as Unicode."""
        return self.is_certain and os.name == "posix" and self.name != sys.getfilesystemencoding()

    def file_name(self, path: str) -> str:
        """Return how detcheck must write a path to open the same file as the run."""
        if path.isascii() or not self.changes_file_names:
            return path
        try:
            converted = os.fsdecode(path.encode(self.name, "surrogateescape"))
        except UnicodeEncodeError:
            return path
        return converted if os.path.exists(converted) else path  # a path from the command line is right as it is


DEFAULT_ENCODING = TextEncoding()


def is_non_ascii_text(path: str) -> bool:
    """Return whether a file reads differently in the encodings of locales. Binary data and UTF-16 fail in all."""
    start = start_of(path, SNIFFED_BYTES)
    if not start or b"\0" in start or sniff(start):
        return False
    with open(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            if not block.isascii():
                return True
    return False


def decoding_failure(path: str, encoding: str) -> DecodingFailure | None:
    """Return where a file is not valid in an encoding, or None if it is valid."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    with open(path, "rb") as file:
        try:
            while block := file.read(_BLOCK_BYTES):
                line += decoder.decode(block).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raised = f"UnicodeDecodeError: '{error.encoding}' codec can't decode byte {error.object[error.start]:#x}"
            return DecodingFailure(Place(path, line), raised)
    return None
