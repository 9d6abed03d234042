"""Names the files of a run in a way that is the same on every machine, and that shows no absolute path."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from detcheck.config.files import first_bytes
from detcheck.utils import paths
from detcheck.utils.patterns import regex

_MENTIONS_HOME = regex(r"~/|\bhome\(|\$\{?home\b|[\"'](?:~|home|userprofile)[\"']")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class PortableNames:
    """Gives names to the paths of one run. A name depends on what is written, and never on which files exist.

    `project` is the folder of the lock, `root` is that of the run, and `sources` are the files that give the paths.
    """

    def __init__(self, project: str, root: str, sources: Sequence[str]) -> None:
        self._project = os.path.abspath(project)
        self._root = root
        self._sources = sources

    def name(self, written: str) -> str:
        """Return a path relative to the project or to `~`, or else the file's name with a digest of its path."""
        if not written or written.startswith("<"):
            return written
        path = written.replace("\\", "/")
        if not (paths.is_absolute(written) or "://" in path):
            if paths.is_within(self._root, self._project) or not self._is_written(self._root):
                return self._relative(os.path.join(self._root, path))
            path = posixpath.join(self._root.replace("\\", "/"), path)
        if os.path.isabs(path):
            if self._is_computed_from(path, self._project):
                return self._relative(path)
            home = os.path.expanduser("~")
            if _MENTIONS_HOME.search(self._text) and self._is_computed_from(path, home):
                return "~/" + paths.with_slashes(os.path.relpath(path, home))
            if self._is_computed_from(path, os.path.dirname(self._project)):
                return self._relative(path)
        path = posixpath.normpath(path)
        return f".../{posixpath.basename(path)}#{digest(path.encode(errors='surrogatepass'))}"

    def _relative(self, path: str) -> str:
        try:
            return paths.with_slashes(os.path.relpath(path, self._project))
        except ValueError:  # the root is on another Windows drive
            return paths.with_slashes(os.path.relpath(path, self._root))

    def _is_computed_from(self, path: str, folder: str) -> bool:
        """Return whether a path starts with this folder only on this machine, as one from `__file__` or `~` does.

        If the folder is written in the config, the path is the same in every clone, wherever that is.
        """
        return folder != os.path.dirname(folder) and paths.is_within(path, folder) and not self._is_written(folder)

    def _is_written(self, folder: str) -> bool:
        return paths.is_absolute(folder) and bool(re.search(rf"(?<![\w.~/-]){re.escape(_plain(folder))}", self._text))

    @cached_property
    def _text(self) -> str:
        return _plain("\n".join(first_bytes(file).decode(errors="replace") for file in self._sources))


def _plain(text: str) -> str:
    """Remove the differences between the ways to write a Windows path."""
    return re.sub(r"\\+", "/", text).casefold()
