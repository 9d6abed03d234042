"""Checks a chain of base files: each must exist, none may include itself, and the chain must be within the limits."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from detcheck.config.config import Config
from detcheck.config.files import MAX_BYTES
from detcheck.config.nodes import MAX_DEPTH, InvalidBaseError, Node
from detcheck.core.launch import Launch
from detcheck.core.place import Place, Related
from detcheck.datasets.path_hints.missing import what_was_meant
from detcheck.utils.paths import display_path, is_absolute
from detcheck.utils.records import replace
from detcheck.utils.text import quote

MAX_FILES = 500  # in one chain; a file counts each time that it is included


class Bases:
    """Tracks the base files of one config while a resolver loads them."""

    def __init__(self, config: Config, launch: Launch) -> None:
        self.config = config
        self.launch = launch
        self.open_files: list[str] = []
        self._files = 0
        self._bytes = 0

    @contextmanager
    def inside(self, path: str) -> Iterator[None]:
        """Mark a file as open while its bases are loaded, so that a cycle is detected."""
        self.open_files.append(path)
        yield
        self.open_files.pop()

    def admit(self, folder: str, base: Node, key: str = "_BASE_") -> str:
        """Return the path of the file that `base` names, and record that it is included. Raises `InvalidBaseError`.

        `folder` is the folder of the file that contains `base`.
        """
        if not isinstance(base.value, str) or "\0" in base.value:
            raised = "AttributeError: object has no attribute 'startswith'"
            raise InvalidBaseError(base.place, f"{quote(base.plain())} is not a path", raised)
        written = os.path.expanduser(base.value)
        path = self.launch.locate(written) if is_absolute(written) else os.path.join(folder, written)
        self.require(path, base.place, written, folder)
        if any(_is_same(path, open_file) for open_file in self.open_files):
            message = f"{display_path(path)} includes itself, through this line"
            raise InvalidBaseError(base.place, message, "RecursionError: maximum recursion depth exceeded")
        self._files += 1
        self._bytes += os.path.getsize(path)
        if self._files > MAX_FILES or self._bytes > MAX_BYTES or len(self.open_files) > MAX_DEPTH:
            limits = f"{MAX_FILES} files, {MAX_BYTES:,} bytes or {MAX_DEPTH} levels"
            raise InvalidBaseError(base.place, f"the chain of base files exceeds the limit of {limits}")
        self.config.inclusions[display_path(path)] = Related(base.place, f"included here, by {key}")
        return path

    def require(self, path: str, named: Place, written: str, folder: str | None = None) -> None:
        """Raise `InvalidBaseError` at `named` if `path` is not a file. `written` is the path as the user wrote it."""
        if os.path.isfile(path):
            return
        raised = f"FileNotFoundError: [Errno 2] No such file or directory: {path!r}"
        launch = self.launch if folder is None else replace(self.launch, root=folder)
        fix = what_was_meant(written, launch, None)
        if folder is not None and not fix:
            fix = f"the path is relative to {folder or '.'}, the folder of the file that names it"
        raise InvalidBaseError(named, f"there is no file {display_path(path)}", raised, fix or "")


def _is_same(path: str, other: str) -> bool:
    """Return whether two paths resolve to the same path. `samefile` comes first because it is much faster."""
    with suppress(OSError):
        return os.path.samefile(path, other) and os.path.realpath(path) == os.path.realpath(other)
    return False
