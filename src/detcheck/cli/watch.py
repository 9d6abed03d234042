"""Checks again whenever a file that the result depends on changes."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TextIO

import watchfiles
from msgspec import Struct

from detcheck.app.discovery import ConfigFinder
from detcheck.app.session import Session
from detcheck.cli.vscode import WATCH_FINISHED, WATCH_STARTED
from detcheck.frameworks import config_suffixes
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.walk import PathTest, Walk, reaches

_TIMEOUT_MILLISECONDS = 300
# Other files in an image folder are ignored, because logs and checkpoints may be written next to the data.
_IMAGE_FOLDER_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".jp2",
    ".png",
    ".bmp",
    ".ppm",
    ".webp",
    ".tif",
    ".tiff",
    ".gif",
    ".xml",
)


class Watched(Struct, frozen=True):
    """The paths that the last check depends on. They are absolute, and need not exist."""

    files: frozenset[str]
    config_folders: frozenset[str]
    image_folders: frozenset[str]
    excludes: PathTest | None  # it applies to configs, not to the data that they use

    @classmethod
    def of(cls, paths: Iterable[str], session: Session, excludes: PathTest | None = None) -> Watched:
        named = _absolute_and_real(paths)
        folders = frozenset(filter(os.path.isdir, named))
        data_files = _absolute_and_real(data.path for data in session.paths if not data.is_image_folder)
        image_folders = _absolute_and_real(data.path for data in session.paths if data.is_image_folder)
        return cls((named - folders) | data_files, folders, image_folders, excludes)

    def folders(self) -> frozenset[str]:
        """Return the folders to watch. A file is watched through its folder, since editors save by replacing it."""
        trees = [Walk(top, self._excludes_in(top)) for top in self.config_folders]
        trees += map(Walk, self.image_folders)
        parents = (next(filter(os.path.isdir, Path(path).parents), path) for path in self.files | self.image_folders)
        return frozenset([*map(str, parents), *(folder for tree in trees for folder, _ in tree)])

    def _excludes_in(self, top: str) -> PathTest | None:
        return None if self.excludes and self.excludes(top) else self.excludes

    def is_image(self, path: str) -> bool:
        return _is_of_kind(path, _IMAGE_FOLDER_SUFFIXES) and any(reaches(top, path) for top in self.image_folders)

    def is_affected_by(self, path: str) -> bool:
        """Return whether a change of this file or folder can change the result."""
        leads_to_file = any(f"{file}{os.sep}".startswith(f"{path}{os.sep}") for file in self.files)
        if leads_to_file or self.is_image(path):
            return True
        if _is_data_file(path):  # a pattern may match a new shard
            return any(_is_data_file(file) and os.path.dirname(file) == os.path.dirname(path) for file in self.files)
        is_reached = any(reaches(top, path, self._excludes_in(top)) for top in self.config_folders)
        return is_reached and _is_of_kind(path, config_suffixes())


def _is_data_file(path: str) -> bool:
    return ConfigFinder().is_data_file(path)


def _absolute_and_real(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(convert(path) for path in paths for convert in (os.path.abspath, os.path.realpath))


def _is_of_kind(path: str, suffixes: Sequence[str]) -> bool:
    """Return whether a path has one of these suffixes, or may be a folder of such files."""
    may_be_removed_folder = "." not in os.path.basename(path) and not os.path.exists(path)
    return has_suffix(path, *suffixes) or os.path.isdir(path) or may_be_removed_folder


def watch(
    check: Callable[[], Iterable[str]], session: Session, stream: TextIO, excludes: PathTest | None = None
) -> NoReturn:
    """Call `check` now and after every change. The lines around each check are printed to `stream`.

    `check` prints its report, and returns the config files and folders that it depends on.
    """
    folders: frozenset[str] = frozenset()
    batches: Iterator[set[tuple[watchfiles.Change, str]]] = iter(())
    while True:
        print(WATCH_STARTED, file=stream, flush=True)
        started = time.time()
        watched = Watched.of(check(), session, excludes)
        changed: list[str] = []
        needed = watched.folders()
        if needed != folders:
            folders = needed
            batches = _batches(needed)
            changed = [path for _, path in next(batches) if watched.is_affected_by(path)]  # this starts the watcher
            changed += (path for path in watched.files if _was_changed(path, since=started))
        print(WATCH_FINISHED, file=stream, flush=True)
        while not changed:
            changed = [path for _, path in next(batches) if watched.is_affected_by(path)]
        if any(map(watched.is_image, changed)):
            session.clear()
        if not folders.isdisjoint(changed):  # a folder that was recreated, for example by git, must be watched again
            folders = frozenset()


def _batches(folders: Iterable[str]) -> Iterator[set[tuple[watchfiles.Change, str]]]:
    while True:
        with suppress(FileNotFoundError):  # a folder was removed just now
            yield from watchfiles.watch(
                *filter(os.path.isdir, folders),
                watch_filter=None,
                recursive=False,
                rust_timeout=_TIMEOUT_MILLISECONDS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )


def _was_changed(path: str, since: float) -> bool:
    with suppress(OSError):
        return os.path.isfile(path) and since <= os.path.getmtime(path) <= time.time()
    return False
