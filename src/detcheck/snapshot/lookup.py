"""Finds the entries of a lock that belong to the datasets and weights of a run."""

from __future__ import annotations

import codecs
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from detcheck.config.files import first_bytes
from detcheck.core.errors import NeedsData, Unknown
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Format
from detcheck.core.plan.splits import Split
from detcheck.core.plan.weights import Shapes, Weights
from detcheck.snapshot import LOCK_FILE, UPDATE
from detcheck.snapshot.lock import DatasetEntry, DatasetKey, Lock, WeightsEntry
from detcheck.snapshot.names import PortableNames, digest
from detcheck.snapshot.tensors import has_head, summarize_weights
from detcheck.utils.paths import display_path
from detcheck.utils.text import join_names

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset


class Snapshot:
    """The lock of a project. It keeps the datasets that it has restored, so it serves one check."""

    def __init__(self, path: str, lock: Lock) -> None:
        self.path = path
        self.folder = os.path.dirname(path) or os.curdir
        self.datasets = {entry.key: entry for entry in lock.datasets}
        self.weights = {entry.key: entry for entry in lock.weights}
        self.restored: dict[tuple[DatasetKey, str], Dataset] = {}
        self.summaries: dict[tuple[DatasetKey, int], tuple[Dataset, DatasetEntry]] = {}


class RunSnapshot:
    """A snapshot, as one run sees it. The methods raise `Unknown` for what it does not record.

    `sources` are the files that give the run's paths. `should_cover` says that `detcheck snapshot` records this run.
    """

    def __init__(self, snapshot: Snapshot, plan: Plan, sources: Sequence[str], *, should_cover: bool) -> None:
        self.path = snapshot.path
        self.should_cover = should_cover
        self._snapshot = snapshot
        self._launch = plan.launch
        self._names = PortableNames(snapshot.folder, plan.launch.root, sources)
        self._datasets: dict[Split, Dataset] = {}
        self.replaced: list[Split] = []  # those whose entry is outdated, and whose annotations are used in its place

    def key_of(self, split: Split) -> DatasetKey:
        files = split.files
        if files is None:
            raise NeedsData(has_snapshot=True)
        name = self._names.name
        return tuple(map(name, files.annotations)), name(files.folder), name(files.labels), files.classes

    def file_of(self, weights: Weights) -> str:
        if "://" in weights.setting.value:  # whether it has been downloaded differs from machine to machine
            raise NeedsData(has_snapshot=True)
        return self._names.name(weights.input.path)

    def dataset_entry(self, split: Split) -> DatasetEntry | None:
        return self._snapshot.datasets.get(self.key_of(split))

    def weights_entry(self, weights: Weights) -> WeightsEntry | None:
        return self._snapshot.weights.get(self.file_of(weights))

    def lists_a_file_here(self) -> bool:
        """Return whether this machine has one of the project's annotation files."""
        files = (file for entry in self._snapshot.datasets.values() for file in entry.files)
        return any(os.path.isfile(os.path.join(self._snapshot.folder, file)) for file in files)

    # In place of the data.

    def dataset(self, split: Split) -> Dataset:
        if split not in self._datasets:
            self._datasets[split] = self._restore(split)
        return self._datasets[split]

    def _restore(self, split: Split) -> Dataset:
        entry = self.dataset_entry(split)
        files = split.files
        assert files is not None
        if entry is None:
            raise Unknown(f"{LOCK_FILE} has no entry for {files.annotations[0]}", step=UPDATE)
        if entry.format not in {known.value for known in Format}:
            raise Unknown(f"{LOCK_FILE} has a dataset in the format {entry.format}", step="upgrade detcheck")
        if self._labels_checksum(split) not in ("", entry.labels_checksum):
            raise Unknown(f"{files.labels} has changed since {LOCK_FILE} was written", step=UPDATE)
        path = self._shown(files.annotations[0])
        from detcheck.snapshot.indexed_classes import with_names
        from detcheck.snapshot.restored import RestoredDataset, recorded_place

        if entry.format == Format.YOLO and (yolo := split.source.yolo):
            dataset = RestoredDataset(with_names(entry, yolo.classes), path, [listed.place for listed in yolo.classes])
            dataset.title = join_names(map(self._shown, files.annotations), 3)
            return dataset
        restored = self._snapshot.restored
        if (entry.key, path) not in restored:
            places = [recorded_place(self._shown(files.labels) or path)] * len(entry.categories)
            restored[entry.key, path] = RestoredDataset(entry, path, places)
        return restored[entry.key, path]

    def _shown(self, written: str) -> str:
        return display_path(self._launch.locate(written)) if written[:1] not in ("", "<") else written

    def head_shapes(self, weights: Weights) -> Shapes:
        entry = self.weights_entry(weights)
        if entry is None:
            raise Unknown(f"{LOCK_FILE} has no entry for {weights.input.path}", step=UPDATE)
        if not has_head(entry, weights):
            raise Unknown(f"{LOCK_FILE} does not have this model's head for {weights.input.path}", step=UPDATE)
        return entry.shapes

    # With the data.

    def summarize(self, split: Split, dataset: Dataset) -> DatasetEntry:
        from detcheck.snapshot.summary import summarize

        key = self.key_of(split)
        known = self._snapshot.summaries  # it keeps each dataset alive, so that its id() stays unique
        if (key, id(dataset)) not in known:
            known[key, id(dataset)] = dataset, summarize(dataset, key, self._labels_checksum(split))
        return known[key, id(dataset)][1]

    def replace_if_outdated(self, split: Split, dataset: Dataset) -> None:
        """Annotations are often in the repository, where they can change while their images are not at hand."""
        if self.dataset_entry(split) not in (None, self.summarize(split, dataset)):
            self._datasets[split] = dataset
            self.replaced.append(split)

    def summarize_weights(self, weights: Weights, shapes: Shapes) -> WeightsEntry:
        return summarize_weights(weights, shapes, self.file_of(weights))

    def _labels_checksum(self, split: Split) -> str:
        """A list of classes is often in the repository, where it can change while the data is not at hand."""
        path = self._launch.locate(split.files.labels) if split.files and split.files.labels else ""
        if not os.path.isfile(path):
            return ""
        return digest(b" ".join(first_bytes(path).removeprefix(codecs.BOM_UTF8).split()))
