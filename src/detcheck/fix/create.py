"""Creates new files: all of them or none, and never in place of anything that exists."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from detcheck.core.errors import UsageError


def require_absent(paths: Iterable[str]) -> None:
    """Raise `UsageError` if one of these paths is a file, a folder or a link, even a broken one."""
    for path in paths:
        if os.path.lexists(path):
            raise UsageError(f"{path} exists, and is never overwritten; remove it, or choose another name")


def create_files(texts: Mapping[str, str]) -> None:
    """Write each text to its path in UTF-8, with any missing folders. Raises `UsageError`."""
    require_absent(texts)
    with ExitStack() as undo:
        for path, text in texts.items():
            try:
                _create(Path(path), text.encode(errors="surrogateescape"), undo)
            except OSError as error:
                raise UsageError(f"{path} cannot be written: {error.strerror}") from None
        undo.pop_all()


def _create(path: Path, data: bytes, undo: ExitStack) -> None:
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(_remove, folder)
    with open(path, "xb") as file:
        undo.callback(_remove, path)
        file.write(data)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()
