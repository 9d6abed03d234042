"""The files of a dataset folder, and the search for the folder that an annotation file refers to."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePath

from detcheck.core.errors import UsageError
from detcheck.core.plan.splits import Role
from detcheck.datasets.split_names import role_of, words
from detcheck.utils.paths import display_path
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.walk import MAX_FOLDERS, Walk

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".jfif", ".avif")
MAX_SAMPLED_NAMES = 200
_LABEL_IMAGES = regex(r"Segmentation(Class|Object)\w*")  # folders of VOCdevkit
_USUAL_FOLDERS = {"images", "image", "imgs", "img", "jpegimages", "annotations"}


class Listing:
    """The files under a folder, from one walk. Raises `UsageError` if a part of it cannot be listed."""

    def __init__(self, top: str) -> None:
        self.top = os.path.normpath(top)
        walk = Walk(self.top)
        self.folders = {os.path.normpath(folder): names for folder, names in walk}
        if walk.errors:
            raise UsageError(f"{walk.errors[0].filename} cannot be read: {walk.errors[0].strerror}")
        if not walk.is_whole:
            raise UsageError(f"{top} has more than {MAX_FOLDERS:,} folders; pass the folder of one dataset")

    def relative(self, path: str) -> str:
        """Return a path without the folders above the dataset, whose names say nothing about its splits."""
        try:
            return os.path.relpath(path, self.top)
        except ValueError:  # it is on another drive
            return os.path.basename(path)

    def role_of(self, path: str) -> Role | None:
        return role_of(self.relative(path))

    def files(self, *suffixes: str) -> Iterator[str]:
        """Yield the paths of the files that have one of these suffixes."""
        for folder, names in self.folders.items():
            yield from (os.path.normpath(os.path.join(folder, name)) for name in names if has_suffix(name, *suffixes))

    @cached_property
    def images_by_stem(self) -> dict[str, dict[str, list[str]]]:
        """The paths of the images, by their names without the suffix, and then by the names of their folders."""
        found: dict[str, dict[str, list[str]]] = {}
        for path in self.files(*IMAGE_SUFFIXES):
            folder = _folder_name(path)
            if not _LABEL_IMAGES.fullmatch(folder):
                found.setdefault(stem(path), {}).setdefault(folder, []).append(path)
        return found

    def images_named(self, name: str, label_file: str) -> list[str]:
        """Return the images with a name, without its suffix. Those in a folder named like the label file's win."""
        by_folder = self.images_by_stem.get(name, {})
        return by_folder.get(_folder_name(label_file)) or [path for paths in by_folder.values() for path in paths]

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for folder, names in self.folders.items():
            for name in names:
                found[name].append(folder)
        return dict(found)

    def folders_with(self, name: str) -> list[str]:
        """Return the folders that have a file with this name, which has no folder in it."""
        return self._folders_by_name.get(name, [])

    def roots_of(self, names: Sequence[str], named_in: str) -> list[str]:
        """Return the folder to which the paths in the file `named_in` are relative, or all that fit equally well."""
        step = len(names) // MAX_SAMPLED_NAMES + 1
        counts = Counter(root for name in names[::step] if name for root in self._roots_of(name, named_in))
        most = max(counts.values(), default=0)
        # Splits often number their images alike, so a folder with more hits may still be that of another split.
        plausible = [root for root, count in counts.items() if 2 * count >= most]
        role = self.role_of(named_in)
        plausible = [root for root in plausible if role and self.role_of(root) is role] or plausible
        most = max((counts[root] for root in plausible), default=0)
        return self.nearest([root for root in plausible if counts[root] == most], named_in)

    def _roots_of(self, name: str, named_in: str) -> list[str]:
        inner, file = os.path.split(os.path.normpath(name))
        folders = self.folders_with(file)
        if folders and not inner:
            return folders
        parts = PurePath(inner).parts
        inside = (PurePath(self.relative(folder)).parts for folder in folders if folder.endswith(inner))
        tops = [split[: -len(parts)] for split in inside if split[-len(parts) :] == parts]
        if tops:
            return [os.path.normpath(os.path.join(self.top, *top)) for top in tops]
        # The name is absolute, or leads out of the dataset, or starts above it.
        tried = (os.path.dirname(named_in), self.top, os.path.join(self.top, os.pardir), os.curdir)
        return [display_path(root) for root in tried if os.path.isfile(os.path.join(root, name))][:1]

    def nearest(self, folders: Iterable[str], annotations: str) -> list[str]:
        """Return the folders that most likely belong to an annotation file, to judge by their names and places."""
        role = self.role_of(annotations)
        own_parts = PurePath(self.relative(annotations)).parent.parts
        own_words = set(words(self.relative(annotations)))

        def closeness(folder: str) -> tuple[int, ...]:
            parts = PurePath(self.relative(folder)).parts
            return (
                self.role_of(folder) is role,
                parts == own_parts,
                len(PurePath(os.path.commonpath([PurePath(*parts), PurePath(*own_parts)])).parts),
                len(own_words.intersection(words(self.relative(folder)))),
                any(part.lower() in _USUAL_FOLDERS for part in parts[-1:]),
                any(part.lower() in _USUAL_FOLDERS for part in parts),
            )

        ranks = {folder: closeness(folder) for folder in folders}
        best = max(ranks.values(), default=None)
        return [folder for folder, rank in ranks.items() if rank == best]


def stem(path: str) -> str:
    """Return the name of a file without its folder and its suffix."""
    return os.path.splitext(os.path.basename(path))[0]


def _folder_name(path: str) -> str:
    return os.path.basename(os.path.dirname(path))
