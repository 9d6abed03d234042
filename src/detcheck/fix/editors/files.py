"""Reads text files, and replaces them atomically."""

from __future__ import annotations

import codecs
import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from detcheck.fix.editors import EditError


class TextFile(Struct):
    """A UTF-8 file whose `text` can be changed in memory and then saved."""

    path: str
    saved: bytes | None  # the content on disk; None if the file does not exist
    text: str  # with the original line endings, and without a byte order mark
    has_bom: bool = False

    @classmethod
    def read(cls, path: str) -> TextFile:
        if not os.path.lexists(path):
            return cls(path, None, "")
        try:
            saved = Path(path).read_bytes()
            return cls(path, saved, saved.decode("utf-8-sig"), has_bom=saved.startswith(codecs.BOM_UTF8))
        except OSError as error:
            raise EditError(f"{path} cannot be read: {error.strerror}") from None
        except UnicodeError:
            raise EditError(f"{path} is not in the UTF-8 encoding") from None

    @property
    def data(self) -> bytes:
        return self.text.encode("utf-8-sig" if self.has_bom else "utf-8")

    @property
    def is_changed(self) -> bool:
        return self.data != self.saved

    def save(self) -> None:
        if TextFile.read(self.path).saved != self.saved:
            raise EditError(f"{self.path} was changed by another program")
        write_atomically(self.path, self.data)
        self.saved = self.data


def line_end(text: str) -> str:
    """Return the first line ending in the text, or LF if it has none."""
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


def write_atomically(path: str, data: bytes) -> None:
    """Replace a file in one step. A link stays a link, and the file keeps its mode and, if permitted, its owner."""
    target = Path(os.path.realpath(path))
    exists = target.exists()
    if exists and not (target.is_file() and os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise EditError(f"{path} is not a writable file")
    temporary = target.with_name(f".detcheck-{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(temporary, "xb") as file:
            if exists:
                with suppress(OSError, AttributeError):
                    os.chown(temporary, target.stat().st_uid, target.stat().st_gid)
                shutil.copymode(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise EditError(f"{path} cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
