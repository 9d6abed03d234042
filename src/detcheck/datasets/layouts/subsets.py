"""One split as it is saved: a COCO file, a list of VOC files, or a folder of them. Each finds its own images."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from detcheck.core.encoding import TextEncoding
from detcheck.core.errors import Unknown, Unparsable, UsageError
from detcheck.core.plan.splits import Role
from detcheck.core.progress import Progress
from detcheck.core.repairs import OptIn
from detcheck.datasets.coco.cached import read_coco
from detcheck.datasets.dataset import Dataset
from detcheck.datasets.layouts.listing import Listing, stem
from detcheck.datasets.repair_command import repair_command
from detcheck.datasets.voc import lists
from detcheck.datasets.voc.cached import read_voc
from detcheck.datasets.voc.fields import PARSE_ERRORS, parse
from detcheck.utils.text import join_names, quote

_LABEL_LISTS = ("label_list.txt", "labels.txt")


class ReadOptions(NamedTuple):
    progress: Progress
    encoding: TextEncoding
    use_cache: bool


class Images(NamedTuple):
    """Where the images of a subset are."""

    folder: str
    names: Sequence[str]  # relative to that folder, one for each image of the dataset


class ImagesNotFound(UsageError):
    """The images of a subset are in no folder, or in several."""

    def __init__(self, problem: str, advice: str = "") -> None:
        """`advice` is given if it would not help to name a folder."""
        super().__init__(f"{problem}; {advice}" if advice else problem)
        self.has_advice = bool(advice)


class Subset(ABC):
    """The annotations of one split. Its files are read on first use, which may raise `UsageError`."""

    def __init__(self, path: str, listing: Listing, options: ReadOptions) -> None:
        self.path = path
        self.role: Role | None = listing.role_of(path)  # as its name says
        self._listing = listing
        self._options = options

    @cached_property
    def dataset(self) -> Dataset:
        with reading_errors():
            return self._read()

    @abstractmethod
    def _read(self) -> Dataset: ...

    def find_images(self, folder: str | None = None) -> Images:
        """Return its images, which are in `folder` if the user has named one. Raises `ImagesNotFound`."""
        names = self.dataset.file_names
        if folder is not None:
            return Images(folder, names)
        roots = self._listing.roots_of(names, self.path)
        if not roots:
            raise self._no_images()
        return Images(self._only(roots), names)

    def _only(self, folders: Sequence[str]) -> str:
        if len(folders) > 1:
            raise ImagesNotFound(f"the images of {self.path} may be in {join_names(folders, last='or')}")
        return folders[0]

    def _no_images(self) -> ImagesNotFound:
        name = next(filter(None, self.dataset.file_names), None)
        if name is None:
            return ImagesNotFound(f"no image of {self.path} has a file_name", "give each image its file_name")
        problem = f"the images of {self.path}, such as {quote(name, 200)}, are not in {self._listing.top}"
        file = re.split(r"[\\/]", name)[-1]
        folders = self._listing.folders_with(file)
        if not folders:
            return ImagesNotFound(problem)
        lacks_only_slashes = self._listing.roots_of([name.replace("\\", "/")], self.path)
        command = repair_command([self.path], [] if lacks_only_slashes else [OptIn.STRIP_FOLDERS.value])
        advice = f"to correct the names, run: {command}"
        return ImagesNotFound(f"{problem}, but {folders[0]} has {quote(file, 200)}", advice)


class CocoFile(Subset):
    """A COCO JSON file."""

    def _read(self) -> Dataset:
        return read_coco(self.path, self._options.progress, self._options.encoding, use_cache=self._options.use_cache)


class VocSubset(Subset):
    """Pascal VOC XML files."""

    @property
    @abstractmethod
    def entries(self) -> lists.Entries:
        """Its XML files."""

    @property
    def label_list(self) -> str | None:
        """The file that lists its classes. Without one, they are the names that occur in its XML files."""
        return None

    def _read(self) -> Dataset:
        progress, encoding, use_cache = self._options
        return read_voc(self.path, self.entries, self.label_list, progress, encoding, use_cache=use_cache)


class PairList(VocSubset):
    """A list with an image and its XML file on each line, as PaddleDetection reads it."""

    @cached_property
    def root(self) -> str:
        """The folder to which its paths are relative."""
        with reading_errors():
            xml_names = lists.read_list(self.path, list, self._options.encoding).xml_names
        roots = self._listing.roots_of(xml_names, self.path)
        return self._only(roots) if roots else os.path.dirname(self.path) or os.curdir

    @cached_property
    def entries(self) -> lists.Entries:
        def locate(names: Sequence[str]) -> list[str]:
            return [name and os.path.join(self.root, name) for name in names]

        return lists.read_list(self.path, locate, self._options.encoding)

    @cached_property
    def label_list(self) -> str | None:
        folders = (os.path.dirname(self.path), self._listing.top)
        return next(filter(os.path.isfile, (os.path.join(top, name) for top in folders for name in _LABEL_LISTS)), None)

    def find_images(self, folder: str | None = None) -> Images:
        return Images(folder or self.root, self.dataset.file_names)


class _XmlFiles(VocSubset):
    """XML files that no list pairs with their images. An image has the name of its XML file, or that in `filename`."""

    def find_images(self, folder: str | None = None) -> Images:
        listing = self._listing if folder is None else Listing(folder)
        xml_paths = self.entries.xml_paths
        chosen: dict[tuple[str, ...], str] = {}
        found = []
        for xml in xml_paths:
            candidates = listing.images_named(stem(xml), xml) or _images_named_in(xml, listing)
            by_folder = {os.path.dirname(path) or os.curdir: path for path in reversed(candidates)}
            key = (os.path.dirname(xml), *by_folder)
            if by_folder and key not in chosen:
                chosen[key] = self._only(self._listing.nearest(sorted(by_folder), xml))
            found.append(by_folder[chosen[key]] if by_folder else None)
        if not chosen:
            raise ImagesNotFound(f"{listing.top} has no image that is named like an XML file of {self.path}")
        top = os.path.commonpath(list(chosen.values())) or os.curdir
        # An image that is not found keeps its row, so that a check reports it.
        pairs = zip(found, xml_paths, strict=True)
        return Images(top, [os.path.relpath(image, top) if image else f"{stem(xml)}.jpg" for image, xml in pairs])


class ImageSetFile(_XmlFiles):
    """A file in `ImageSets/Main` of the VOCdevkit layout, with the name of an image on each line."""

    @property
    def root(self) -> str:
        """The folder that has `Annotations` and `ImageSets`."""
        return os.path.normpath(os.path.join(os.path.dirname(self.path), os.pardir, os.pardir))

    @cached_property
    def entries(self) -> lists.Entries:
        with reading_errors():
            lines = [line.removeprefix("\ufeff") for line in lists.read_lines(self.path, self._options.encoding)]
        names = [f"{line}.xml" for line in lines if line]
        roots = self._listing.roots_of(names, self.path)
        folder = roots[0] if len(roots) == 1 else os.path.join(self.root, "Annotations")
        paths = [os.path.join(folder, name) for name in names]
        return lists.Entries([""] * len(names), names, paths, list(filter(None, lines)))

    def is_standard(self, images: Images) -> bool:
        """Return whether its files are exactly where a loader for VOCdevkit looks, and its lines are only names."""
        names = lists.read_lines(self.path, self._options.encoding)
        if len(names) < 2 or len(names) != len(images.names) or any(re.search(r"[\s#\ufeff]", name) for name in names):
            return False
        if not _is_same(self.path, os.path.join(self.root, "ImageSets", "Main", f"{stem(self.path)}.txt")):
            return False
        return all(
            _is_same(os.path.join(images.folder, image), os.path.join(self.root, "JPEGImages", f"{name}.jpg"))
            and _is_same(xml, os.path.join(self.root, "Annotations", f"{name}.xml"))
            for name, image, xml in zip(names, images.names, self.entries.xml_paths, strict=True)
        )


class XmlFolder(_XmlFiles):
    """The XML files in a folder and below it."""

    def __init__(self, path: str, listing: Listing, options: ReadOptions, files: Sequence[str]) -> None:
        super().__init__(path, listing, options)
        self._files = files

    @property
    def entries(self) -> lists.Entries:
        blank = [""] * len(self._files)
        return lists.Entries(blank, self._files, self._files, blank)


def _is_same(first: str, second: str) -> bool:
    return os.path.abspath(first) == os.path.abspath(second)


def _images_named_in(xml: str, listing: Listing) -> list[str]:
    with suppress(*PARSE_ERRORS, Unknown):
        name = re.split(r"[\\/]", parse(xml, None).findtext("filename", "").strip())[-1]
        return listing.images_named(stem(name), xml) or listing.images_named(name, xml)
    return []


@contextmanager
def reading_errors() -> Iterator[None]:
    """Raise `UsageError` for an annotation file that cannot be read."""
    try:
        yield
    except Unparsable as error:
        advice = f"; {error.fix}" if error.fix else ""
        raise UsageError(f"{error.place}: the file {error.message}{advice}") from None
    except Unknown as unknown:
        raise UsageError(unknown.with_step()) from None
