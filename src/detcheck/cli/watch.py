"""Checks again whenever a file that the verdict depends on changes."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import watchfiles

from detcheck.cli.markers import FINISHED, STARTED
from detcheck.discovery import Finder
from detcheck.paths import is_within
from detcheck.project import TEXT_SUFFIXES, listing
from detcheck.shelf import DATA_SUFFIXES, Shelf

_QUIET_MILLISECONDS = 300


@dataclass(frozen=True)
class Watched:
    """All are absolute, and need not exist."""

    files: frozenset[str]
    config_folders: frozenset[str]
    image_folders: frozenset[str]

    @classmethod
    def of(cls, paths: Iterable[str], shelf: Shelf) -> Watched:
        named = _spellings(paths)
        folders = frozenset(filter(os.path.isdir, named))
        files = named - folders | _spellings(found.path for found in shelf.paths if not found.holds_images)
        return cls(files, folders, _spellings(found.path for found in shelf.paths if found.holds_images))

    def folders(self) -> frozenset[str]:
        """A file is watched through its folder, since editors save by replacing it."""
        trees = (listing(top).folders for top in self.config_folders | self.image_folders)
        parents = (next(filter(os.path.isdir, Path(path).parents), path) for path in self.files | self.image_folders)
        return frozenset([*map(str, parents), *(folder for tree in trees for folder in tree)])

    def is_image(self, path: str) -> bool:
        return _is_among(path, self.image_folders, path.lower().endswith(DATA_SUFFIXES))

    def minds(self, path: str) -> bool:
        leads_to_file = any(f"{file}{os.sep}".startswith(f"{path}{os.sep}") for file in self.files)
        if leads_to_file or self.is_image(path):
            return True
        if _is_record_file(path):  # a pattern may match a new shard
            return any(_is_record_file(file) and os.path.dirname(file) == os.path.dirname(path) for file in self.files)
        return _is_among(path, self.config_folders, path.endswith(TEXT_SUFFIXES))


def _is_record_file(path: str) -> bool:
    return not path.endswith(TEXT_SUFFIXES) and Finder().reads(path)


def _spellings(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(spell(path) for path in paths for spell in (os.path.abspath, os.path.realpath))


def _is_among(path: str, folders: frozenset[str], is_of_kind: bool) -> bool:
    name = os.path.basename(path)
    may_be_folder = name != "__pycache__" and (os.path.isdir(path) or not ("." in name or os.path.exists(path)))
    return (is_of_kind or may_be_folder) and name[:1] != "." and any(is_within(path, folder) for folder in folders)


def watch(check: Callable[[], Iterable[str]], shelf: Shelf, say: Callable[[str], None]) -> NoReturn:
    """`check` prints its report, and returns the config files and folders that it depends on."""
    folders: frozenset[str] = frozenset()
    batches: Iterator[set[tuple[watchfiles.Change, str]]] = iter(())
    while True:
        say(STARTED)
        started = time.time()
        watched = Watched.of(check(), shelf)
        changed: list[str] = []
        if (needed := watched.folders()) != folders:
            folders, batches = needed, _batches(needed)
            changed = [path for _, path in next(batches) if watched.minds(path)]  # this starts the watcher
            changed += (path for path in watched.files if _was_changed(path, since=started))
        say(FINISHED)
        while not changed:
            changed = [path for _, path in next(batches) if watched.minds(path)]
        if any(map(watched.is_image, changed)):
            shelf.clear()
        if not folders.isdisjoint(changed):  # a folder that was made anew, as by git, has lost its watch
            folders = frozenset()


def _batches(folders: Iterable[str]) -> Iterator[set[tuple[watchfiles.Change, str]]]:
    while True:
        with suppress(FileNotFoundError):  # one was removed just now
            yield from watchfiles.watch(
                *filter(os.path.isdir, folders),
                watch_filter=None,
                recursive=False,
                rust_timeout=_QUIET_MILLISECONDS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )


def _was_changed(path: str, since: float) -> bool:
    with suppress(OSError):
        return os.path.isfile(path) and since <= os.path.getmtime(path) <= time.time()
    return False
