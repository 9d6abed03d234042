"""Reads the image files of a dataset, with a time limit and a cache, and marks their defects."""

from __future__ import annotations

import functools
import json
import os
import time
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.progress import Progress
from detcheck.datasets import cache
from detcheck.datasets.dataset import Column, Dataset
from detcheck.datasets.files import Locate
from detcheck.datasets.fingerprint import is_settled
from detcheck.datasets.images.batch import (
    CONTENT_KEY,
    ROTATION,
    ROW_LENGTH,
    SIZE,
    STAMP,
    FileDefects,
    ReadValues,
    read_batch,
)
from detcheck.datasets.images.sizes import compare_sizes, sizes_in_pillow
from detcheck.utils.slow_drives import map_files
from detcheck.utils.workers.pool import Job, Workers

PARALLEL_THRESHOLD = 15_000  # image headers
_FILES_PER_JOB = 1000
_DECODING_COST = 20  # decoding an image takes at least as long as reading this many headers


class _Saved(Struct, frozen=True):
    """What an earlier check has read."""

    paths: Sequence[str]
    rows: Column  # see batch.py
    values: Sequence[bytes]


KnownHeaders = dict[object, _Saved]


class Files(Struct, frozen=True):
    """The image files of one dataset. The row of a file that has not been read is all zeros."""

    paths: Sequence[str]  # empty for an image that has no file name
    rows: Column
    defects: FileDefects
    values: list[bytes]  # only if the files are read with a `ReadValues` function

    @classmethod
    def unread(cls, paths: Sequence[str], *, has_values: bool) -> Files:
        values = [b""] * len(paths) if has_values else []
        return cls(paths, np.zeros((len(paths), ROW_LENGTH), np.int64), {}, values)


class ImageReader(Struct):
    """Reads the image files of all datasets in one check. The time limits are shared by those datasets."""

    progress: Progress
    decode: bool
    use_cache: bool
    known_headers: KnownHeaders  # what earlier checks in this process have read, with or without the cache
    seconds_to_read: float  # the time left for reading new files
    seconds_to_recheck: float  # the time left for checking whether known files have changed

    def inspect(self, dataset: Dataset, locate: Locate) -> Dataset:
        """Return a copy of the dataset that also has the defects of its image files."""
        dataset = dataset.copy()
        files = Files.unread(locate(dataset.file_names), has_values=False)
        (folder,) = locate(["."])
        key = ("image headers", os.path.abspath(dataset.path), os.path.abspath(folder))
        label = f"the images of {os.path.basename(dataset.path)}"
        dataset.unread_images, dataset.unconfirmed_images = self._read_all(label, files, key, decode=self.decode)
        if not self.decode:
            dataset.unread_images += self._decode_swapped(label, dataset, files)
        for row, (defect, remark) in files.defects.items():
            dataset.mark(Defect[defect], row)
            dataset.image_remarks[row] = remark
        compare_sizes(dataset, files.rows)
        dataset.file_sizes = sizes_in_pillow(files.rows)
        dataset.content_keys = files.rows[:, CONTENT_KEY].copy()
        return dataset

    def read_values(self, label: str, locate: Locate, file_names: Sequence[str], read: ReadValues) -> tuple[Files, int]:
        """Read whole files with `read`. Return them, and the number of those for which there was no time.

        `label` describes the files in the progress line, and identifies them in the cache.
        """
        files = Files.unread(locate(file_names), has_values=True)
        (folder,) = locate(["."])
        key = (read.__name__, label, os.path.abspath(folder))
        return files, sum(self._read_all(label, files, key, decode=read))

    def _read_all(self, label: str, files: Files, key: object, *, decode: bool | ReadValues) -> tuple[int, int]:
        """Fill in `files`, and return how many were not read, and how many were not checked for changes.

        `key` identifies the files in the cache.
        """
        start_ns = time.time_ns()
        known = self._recall(files, key)
        has_name = np.fromiter(map(bool, files.paths), bool, len(files.paths))
        is_known = known[:, 0] != 0

        # Known and new files have separate time limits, so that on a slow drive every run reads more new files.
        started = time.time()
        deadline = started + self.seconds_to_recheck
        old = np.flatnonzero(has_name & is_known)
        unconfirmed = self._read(f"looking for changes in {label}", files, old, deadline, decode=decode, known=known)
        self.seconds_to_recheck -= time.time() - started

        started = time.time()
        new = np.flatnonzero(has_name & ~is_known)
        unread = self._read(f"reading {label}", files, new, started + self.seconds_to_read, decode=decode)
        self.seconds_to_read -= time.time() - started

        was_slow = time.time_ns() - start_ns > cache.MIN_READ_SECONDS * 1e9
        saved = _Saved(files.paths, _rows_to_save(files, known, unconfirmed, start_ns), list(files.values))
        self.known_headers[key] = saved
        if self._uses_cache and (was_slow or len(unread)) and not np.array_equal(saved.rows, known):
            cache.save(key, {"paths": json.dumps(saved.paths).encode(), "rows": saved.rows, "values": saved.values})

        if files.values:
            for row in unconfirmed.tolist():
                files.values[row] = b""  # the file may have changed
        missing = _missing_files(files.paths, [*unread.tolist(), *unconfirmed.tolist()])
        files.defects.update(dict.fromkeys(missing, (Defect.FILE_MISSING.name, "")))
        return len(set(unread.tolist()).difference(missing)), len(set(unconfirmed.tolist()).difference(missing))

    def _decode_swapped(self, label: str, dataset: Dataset, files: Files) -> int:
        """Let Pillow look at the files whose size seems swapped, and return for how many there was no time.

        An orientation tag in an unusual position is not in the header.
        """
        started = time.time()
        rows = _swapped_sizes(dataset, files)
        left = self._read(f"decoding some of {label}", files, rows, started + self.seconds_to_read, decode=True)
        files.rows[left] = 0
        self.seconds_to_read -= time.time() - started
        return len(left)

    @property
    def _uses_cache(self) -> bool:
        return self.use_cache and not self.decode

    def _recall(self, files: Files, key: object) -> Column:
        """Return the row of each file from an earlier check or from the cache, and zeros for a new file.

        The earlier values are put into `files`, where they stay unless the file is read again.
        """
        saved = self.known_headers.get(key)
        if saved is None and self._uses_cache:
            saved = _load(key)
        if saved is None:
            return np.zeros_like(files.rows)
        saved = _rearranged(saved, files.paths)
        if saved.values:
            files.values[:] = [
                values if stamp else b"" for values, stamp in zip(saved.values, saved.rows[:, 0], strict=True)
            ]
        return saved.rows

    def _read(
        self,
        label: str,
        files: Files,
        rows: Column,
        deadline: float,
        *,
        decode: bool | ReadValues,
        known: Column | None = None,
    ) -> Column:
        """Read the files in these rows, and return the rows that were not read before the deadline."""
        cost = _DECODING_COST if decode else 1
        step = _FILES_PER_JOB // cost
        batches = [rows[start : start + step] for start in range(0, len(rows), step)]

        def job(batch: Column) -> Job:
            paths = [files.paths[row] for row in batch.tolist()]
            known_rows = () if known is None else known[batch].tolist()
            return paths, known_rows, deadline

        unread = [rows[:0]]
        done = 0
        with Workers(large=len(rows) * cost > PARALLEL_THRESHOLD and time.time() < deadline) as workers:
            results = workers.map(functools.partial(read_batch, decode=decode), map(job, batches))
            for batch, (packed, defects, values) in zip(batches, results, strict=True):
                read = np.frombuffer(packed, np.int64).reshape(-1, ROW_LENGTH)
                files.rows[batch[: len(read)]] = read
                for index, defect in defects.items():
                    files.defects[int(batch[index])] = defect
                for index, found in values.items():
                    files.values[batch[index]] = found
                unread.append(batch[len(read) :])
                done += len(read)
                self.progress(label, done, len(rows))
        return np.concatenate(unread)


def _swapped_sizes(dataset: Dataset, files: Files) -> Column:
    """Return the rows whose width and height are swapped in the annotations, although no rotation was found."""
    width, height = files.rows[:, SIZE].T
    stated_width, stated_height = dataset.sizes.T
    is_swapped = (width == stated_height) & (height == stated_width) & (width != height)
    return np.flatnonzero(is_swapped & (files.rows[:, ROTATION] == 0))


def _load(key: object) -> _Saved | None:
    entry = cache.load(key)
    return _Saved(json.loads(entry["paths"]), entry["rows"], entry["values"]) if entry else None


def _rearranged(saved: _Saved, paths: Sequence[str]) -> _Saved:
    """Return the result of an earlier check in the order of `paths`. That check may have had other images."""
    if saved.paths == paths:
        return saved
    row_of = {path: row for row, path in enumerate(saved.paths)}
    order = [row_of.get(path, -1) for path in paths]  # -1 selects the padding, which is for new files
    rows = np.vstack([saved.rows, np.zeros(ROW_LENGTH, np.int64)])
    values = [*saved.values, b""]
    return _Saved(paths, rows[order], [values[row] for row in order] if saved.values else [])


def _rows_to_save(files: Files, known: Column, unconfirmed: Column, start_ns: int) -> Column:
    """Return the rows that a later check can trust. The others are zeros."""
    rows = files.rows.copy()
    rows[~is_settled(rows[:, STAMP].T, start_ns)] = 0
    # A defect is not saved, because the drive may have caused it. A missing file is, with a stamp that no file has.
    rows[[row for row, (defect, _) in files.defects.items() if defect != Defect.FILE_MISSING.name]] = 0
    rows[unconfirmed] = known[unconfirmed]
    return rows


def _missing_files(paths: Sequence[str], rows: Sequence[int]) -> Sequence[int]:
    """Return the rows whose files do not exist. It lists each folder once, which is fast on a network drive."""

    @functools.cache
    def listing(folder: str) -> frozenset[str]:
        try:
            return frozenset(os.listdir(folder or "."))
        except (OSError, ValueError):
            return frozenset()

    def is_listed(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in listing(folder)

    unlisted = [row for row in rows if not is_listed(paths[row])]
    exists = map_files(os.path.exists, [paths[row] for row in unlisted])  # the file system may ignore letter case
    return [row for row, is_there in zip(unlisted, exists, strict=True) if not is_there]
