"""Recognizes the annotation files in a dataset folder by their content."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import PurePath

from detcheck.core.errors import UsageError
from detcheck.datasets.coco.foreign import conversion_advice
from detcheck.datasets.label_formats import LabelFormat, json_format, text_format
from detcheck.datasets.layouts.listing import Listing, stem
from detcheck.datasets.layouts.subsets import CocoFile, ImageSetFile, PairList, ReadOptions, Subset, XmlFolder
from detcheck.datasets.split_names import role_of
from detcheck.datasets.voc.foreign import foreign_kind
from detcheck.datasets.voc.lists import MAX_SNIFFED_FILES
from detcheck.utils.patterns import regex
from detcheck.utils.sniff import sniff_file, start_of
from detcheck.utils.suffixes import has_suffix

_SNIFFED_BYTES = 1 << 16
_OTHER_COCO_TASK = regex(r"(captions|image_info|labels|panoptic|stuff)_\w+")  # as COCO and CVAT name them
_OTHER_JSON = regex(rb"\s*(\[|\{\s*\})")
_LIST_OF_ONE_CLASS = regex(rb"[^\n]*\S[ \t]+(-1|0|1)\s*(\n|\Z)")
_LABEL_SUFFIXES = (".json", ".jsonl", ".xml", ".txt", ".csv")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".rar", ".7z")
_NOT_A_TOOL = (LabelFormat.JSON, LabelFormat.XML)


class DatasetFolder:
    """A folder with COCO or Pascal VOC annotations."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.listing = Listing(path)
        self.path = self.listing.top
        self._options = options

    @cached_property
    def coco_files(self) -> list[Subset]:
        files = [path for path in self._shared_files(".json") if self._may_be_coco(path)]
        return [CocoFile(path, self.listing, self._options) for path in files]

    @cached_property
    def voc_subsets(self) -> list[Subset]:
        """The lists of XML files or, if there are none, the XML files themselves."""
        texts = list(self._shared_files(".txt"))
        if pair_lists := list(filter(_is_pair_list, texts)):
            return [PairList(path, self.listing, self._options) for path in pair_lists]
        if image_sets := list(filter(_is_image_set, texts)):
            return [ImageSetFile(path, self.listing, self._options) for path in image_sets]
        return list(self._xml_folders())

    @property
    def is_xml_folder(self) -> bool:
        """Whether it is no more than a set of XML files, and not a dataset with a layout."""
        if self.coco_files:
            return False
        has_own_files = any(has_suffix(name, ".xml") for name in self.listing.folders[self.path])
        return bool(self.voc_subsets) and (has_own_files or [subset.path for subset in self.voc_subsets] == [self.path])

    def subsets(self) -> list[Subset]:
        """Return all subsets. Raises `UsageError` if there are none."""
        found = [*self.coco_files, *self.voc_subsets]
        if not found:
            raise UsageError(self._why_empty())
        return found

    def subset(self, path: str) -> Subset:
        """Return the subset in a file or a folder that the user has named."""
        path = os.path.normpath(path)
        if os.path.isdir(path):
            files = list(Listing(path).files(".xml"))
            if not files:
                raise UsageError(f"{path} has no XML files; name a COCO file, a VOC list, or a folder of XML files")
            return XmlFolder(path, self.listing, self._options, files)
        if not has_suffix(path, ".txt"):
            return CocoFile(path, self.listing, self._options)
        kind = PairList if _is_pair_list(path) else ImageSetFile
        return kind(path, self.listing, self._options)

    def _shared_files(self, suffix: str) -> Iterator[str]:
        """Yield the files that are not about one image. There may be thousands of the others, which are not opened."""
        for path in self.listing.files(suffix):
            if stem(path) not in self.listing.images_by_stem or role_of(stem(path)):
                yield path

    def _may_be_coco(self, path: str) -> bool:
        found = _format_of(path)
        if found is None:  # a broken file must be reported, and not skipped
            return not _OTHER_JSON.match(start_of(path, _SNIFFED_BYTES))
        is_other_task = _OTHER_COCO_TASK.fullmatch(stem(path)) and self._has_instances(path)
        return found is LabelFormat.COCO and not is_other_task

    def _has_instances(self, path: str) -> bool:
        return any(name.startswith("instances_") for name in self.listing.folders[os.path.dirname(path) or os.curdir])

    def _xml_folders(self) -> Iterator[Subset]:
        by_folder = defaultdict(list)
        for path in self.listing.files(".xml"):
            by_folder[os.path.dirname(path)].append(path)
        by_split: defaultdict[str, list[str]] = defaultdict(list)
        for folder, files in by_folder.items():
            if not all(map(foreign_kind, files)):
                by_split[self._split_folder(folder)] += files
        for folder, files in by_split.items():
            if len(by_split) == 1 or _has_voc_file(files):
                yield XmlFolder(folder, self.listing, self._options, files)

    def _split_folder(self, folder: str) -> str:
        """Return the highest folder above this one that is named for a split, or else the top."""
        current = self.path
        for name in PurePath(self.listing.relative(folder or os.curdir)).parts:
            current = os.path.normpath(os.path.join(current, name))
            if role_of(name):
                return current
        return self.path

    def _why_empty(self) -> str:
        for suffix in (*_LABEL_SUFFIXES, *_ARCHIVE_SUFFIXES):
            for path in islice(self.listing.files(suffix), MAX_SNIFFED_FILES):
                if kind := sniff_file(path):
                    return f"{path} is {kind.name}; {kind.fix}"
                found = _format_of(path)
                if found and found not in _NOT_A_TOOL:
                    return f"{path} is {found.value}, not COCO JSON or Pascal VOC XML; {conversion_advice(found)}"
        return f"{self.path} has no COCO JSON file and no Pascal VOC XML files"


def _format_of(path: str) -> LabelFormat | None:
    start = start_of(path, _SNIFFED_BYTES)
    return text_format(start) or json_format(start)


def _has_voc_file(files: Sequence[str]) -> bool:
    return any(_format_of(path) is LabelFormat.VOC for path in files[:MAX_SNIFFED_FILES])


def _is_pair_list(path: str) -> bool:
    return text_format(start_of(path, _SNIFFED_BYTES) + b"\n") is LabelFormat.VOC_LIST


def _is_image_set(path: str) -> bool:
    """The files such as `dog_train.txt` are left out: they say for each image whether it has that class."""
    if [name.lower() for name in PurePath(os.path.abspath(path)).parts[-3:-1]] != ["imagesets", "main"]:
        return False
    start = start_of(path, _SNIFFED_BYTES).strip()
    return bool(start) and not _LIST_OF_ONE_CLASS.match(start)
