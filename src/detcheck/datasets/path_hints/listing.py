"""Lists the folders of a project once, for the search for files that have another path than a config gives."""

from __future__ import annotations

import os
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from detcheck.utils.suffixes import has_suffix
from detcheck.utils.walk import is_skipped_name, reaches

MAX_FOLDERS = 3000
MAX_DEPTH = 6
_MAX_ENTRIES = 2000  # a folder with more has images or their labels, which no config names one by one
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_FOLDERS_FOR_AN_IMAGE = 20


class Listing(Struct, frozen=True):
    """The folders below one folder, and their files apart from images. Those that git ignores are listed too."""

    folders: list[Path]
    files: list[Path]
    is_complete: bool


def has_images(folder: str) -> bool:
    """Return whether a folder, or one of its first subfolders, contains an image."""
    walked = islice(os.walk(folder), _FOLDERS_FOR_AN_IMAGE)
    return any(has_suffix(name, *_IMAGE_SUFFIXES) for _, _, names in walked for name in names)


def list_folder(top: Path) -> Listing:
    folders: list[Path] = []
    files: list[Path] = []
    seen = set()
    waiting = deque([(top, 0)])
    while waiting and len(folders) < MAX_FOLDERS:
        folder, depth = waiting.popleft()
        real = os.path.realpath(folder)
        if real in seen:
            continue
        seen.add(real)
        folders.append(folder)
        with suppress(OSError), os.scandir(folder) as found:
            for entry in sorted(islice(found, _MAX_ENTRIES), key=lambda entry: entry.name):
                if is_skipped_name(entry.name) or has_suffix(entry.name, *_IMAGE_SUFFIXES, ".xml"):
                    continue
                if not os.path.isdir(entry):
                    files.append(folder / entry.name)
                elif depth < MAX_DEPTH and reaches(str(folder), entry.path):
                    waiting.append((folder / entry.name, depth + 1))
    return Listing(folders, files, is_complete=not waiting)
