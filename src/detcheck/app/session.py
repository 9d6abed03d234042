"""Keeps datasets in memory from one check to the next, as long as their files do not change."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from detcheck.app.options import Options
from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Source
from detcheck.core.plan.splits import Split
from detcheck.core.progress import Progress
from detcheck.datasets.fingerprint import settled_fingerprint
from detcheck.datasets.store import Store
from detcheck.rules.run import Facts
from detcheck.utils.records import replace

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset


class DataPath(Struct, frozen=True):
    """A file or folder that a run reads."""

    path: str
    is_image_folder: bool = False


class Session:
    """The datasets that have been read. Only a `reusable` session serves several checks and looks for changes."""

    def __init__(self, *, reusable: bool = False) -> None:
        self.used: dict[Source, Dataset] = {}  # the datasets of the current check
        self.paths: set[DataPath] = set()  # the data paths of the current check, if the session is reusable
        self._reusable = reusable
        self._progress: Progress | None = None
        self._facts: dict[object, Facts] = {}
        self._fingerprints: dict[str, bytes | None] = {}

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def begin(self) -> None:
        """Start a new check."""
        self.used = {}
        self.paths = set()
        if self._reusable:
            for facts in self._facts.values():
                facts.store.look_again()
                facts.loaded.clear()
                facts.listings.clear()

    def clear(self) -> None:
        """Forget all datasets."""
        self._facts.clear()
        self._fingerprints.clear()

    def facts(self, options: Options, launch: Launch, plans: Sequence[Plan] = ()) -> Facts:
        """Return the access to datasets for these plans, with what was read before if that is still valid."""
        self._progress = options.progress
        if plans:  # the locale decides how a name in a dataset becomes a path
            launch = replace(launch, environment=Environment(encoding=plans[0].environment.encoding))
        if self._reusable:
            needed = [path for plan in plans for path in _data_paths(plan)]
            if None in needed:  # a dataset in memory can change without a trace
                return self._new_facts(options, launch)
            self._forget_if_changed({path for path in needed if path})
        places = (os.getcwd(), launch.root, tuple(launch.path_map.items()), launch.environment.encoding)
        key = (places, options.image_depth, options.cache)
        if key not in self._facts:
            self._facts[key] = self._new_facts(options, launch)
        return self._facts[key]

    def _new_facts(self, options: Options, launch: Launch) -> Facts:
        store = _RecordingStore(launch, options.image_depth, use_cache=options.cache, progress=self._report_progress)
        store.session = self
        return Facts(store)

    def _report_progress(self, label: str, done: int, total: int) -> None:
        if self._progress:
            self._progress(label, done, total)

    def _forget_if_changed(self, paths: set[DataPath]) -> None:
        """Forget all datasets if one of these files may have changed since the last check."""
        new_files = {data.path for data in paths - self.paths if not os.path.isdir(data.path)}
        for path in new_files:
            fingerprint = settled_fingerprint(path)
            if path in self._fingerprints and (fingerprint is None or fingerprint != self._fingerprints[path]):
                self._facts.clear()
            self._fingerprints[path] = fingerprint
        self.paths |= paths


class _RecordingStore(Store):
    """Tells the session which datasets a check uses, for the totals in the report."""

    session: Session

    def annotations(self, source: Source) -> Dataset:
        dataset = super().annotations(source)
        self.session.used[source] = dataset
        return dataset


def _data_paths(plan: Plan) -> Iterator[DataPath | None]:
    """Yield the files and folders that a run reads. None stands for data in memory.

    A path that is not known is left out: no check can read it, and the checks report why.
    """
    with suppress(Unknown):
        for split in (*plan.splits, *plan.label_splits):
            with suppress(Unknown):
                yield from (_locate(plan, needed.path) for needed in split.inputs if needed.path)
            with suppress(Unknown):
                yield from _source_paths(plan, split)
    with suppress(Unknown):
        for weights in plan.weights:
            with suppress(Unknown):
                yield _locate(plan, weights.input.path)


def _source_paths(plan: Plan, split: Split) -> list[DataPath | None]:
    source = split.source
    if source.records:
        return [None]
    if source.shards:
        return [DataPath(os.path.abspath(file)) for file in source.shards.files]
    found: list[DataPath | None] = [_locate(plan, path) for path in (source.annotations, source.labels) if path]
    if split.opened:
        found.append(_locate(plan, source.images, is_image_folder=True))
    return found


def _locate(plan: Plan, written: str, *, is_image_folder: bool = False) -> DataPath:
    return DataPath(os.path.abspath(plan.launch.locate(written)), is_image_folder)
