"""Keeps the datasets that were read from one check to the next, for as long as their files stay the same."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from detcheck.datasets.store import Store
from detcheck.findings import Progress
from detcheck.options import Options
from detcheck.plan import Launch, Plan, Source
from detcheck.rules.run import Facts

if TYPE_CHECKING:
    from detcheck.datasets.facts import Dataset

# Not every file counts, since logs and checkpoints may be written beside the data.
DATA_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif", ".xml")
_MOST_STAMPS, _MOST_IN_ONE_FOLDER = 5_000, 1_000  # in a larger set, an image that is overwritten may go unnoticed


class DataPath(NamedTuple):
    path: str
    holds_images: bool = False


class Shelf:
    """Unless `lasting`, it serves one check, and does not look for changes."""

    def __init__(self, *, lasting: bool = False) -> None:
        self.used: dict[int, Dataset] = {}  # since the current check began
        self.paths: set[DataPath] = set()  # likewise, if lasting
        self._lasting = lasting
        self._progress: Progress | None = None
        self._facts: dict[object, Facts] = {}
        self._stamps: dict[DataPath, object] = {}

    def __enter__(self) -> Shelf:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def begin(self) -> None:
        self.used, self.paths = {}, set()

    def clear(self) -> None:
        self._facts.clear()
        self._stamps.clear()

    def facts(self, options: Options, launch: Launch, plans: Iterable[Plan] = ()) -> Facts:
        self._progress = options.progress
        key = (os.getcwd(), launch.root, tuple(launch.path_map.items()), options.image_depth, options.cache)
        if self._lasting:
            needed = [found for plan in plans for found in _data_of(plan)]
            if None in needed:  # a dataset in memory may change unseen
                return self._fresh(options, launch)
            self._look_at({found for found in needed if found})
        if key not in self._facts:
            self._facts[key] = self._fresh(options, launch)
        return self._facts[key]

    def _fresh(self, options: Options, launch: Launch) -> Facts:
        store = _NotingStore(launch, options.image_depth, options.cache, self._report_progress)
        store.shelf = self
        return Facts(store)

    def _report_progress(self, label: str, done: int, total: int) -> None:
        if self._progress:
            self._progress(label, done, total)

    def _look_at(self, paths: set[DataPath]) -> None:
        stamps = {found: _stamp(found) for found in paths - self.paths}
        if any(self._stamps.get(found, stamp) != stamp for found, stamp in stamps.items()):
            self._facts.clear()
        self._stamps |= stamps
        self.paths |= paths


class _NotingStore(Store):
    shelf: Shelf

    def annotations(self, source: Source) -> Dataset:
        dataset = super().annotations(source)
        self.shelf.used[id(dataset)] = dataset
        return dataset


def _data_of(plan: Plan) -> Iterator[DataPath | None]:
    """None stands for data that is in no file. Whatever is raised here, the rules meet it too, and report it."""

    def at(written: str, holds_images: bool = False) -> DataPath:
        return DataPath(os.path.abspath(plan.launch.locate(written)), holds_images)

    with suppress(Exception):
        for split in plan.splits:
            with suppress(Exception):
                yield from (at(needed.path) for needed in split.inputs if needed.path)
            with suppress(Exception):
                source = split.source
                if source.records:
                    yield None
                elif source.shards:
                    yield from (DataPath(os.path.abspath(file)) for file in source.shards.files)
                else:
                    yield from map(at, filter(None, (source.annotations, source.labels)))
                    yield from [at(source.images, holds_images=True)] * split.opened
    with suppress(Exception):
        for weights in plan.weights:
            with suppress(Exception):
                yield at(weights.input.path)


def _stamp(found: DataPath) -> object:
    if found.holds_images:
        return hash(tuple(islice(_stamps_under(found.path), _MOST_STAMPS)))
    return os.path.isdir(found.path) or _file_stamp(found.path)


def _stamps_under(folder: str) -> Iterator[object]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        data = tuple(name for name in names if name.lower().endswith(DATA_SUFFIXES))
        yield data
        yield from (_file_stamp(os.path.join(parent, name)) for name in data[:_MOST_IN_ONE_FOLDER])


def _file_stamp(path: str) -> object:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return None
