"""Finds the images that two datasets have in common, by their paths and by their bytes."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from functools import cache
from zlib import crc32

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.plan.sources import Source
from detcheck.datasets.cache import CacheSlot
from detcheck.datasets.dataset import Column, Dataset
from detcheck.datasets.images.content import read_digest
from detcheck.datasets.store import Store


class ImageSet(Struct, frozen=True):
    """Some of the images of a dataset."""

    source: Source
    dataset: Dataset
    selected: Column  # a mask of its images


class Overlap:
    """The images of `first` that are in `second` too. Each dict maps a row of `first` to a row of `second`."""

    def __init__(self, store: Store, first: ImageSet, second: ImageSet) -> None:
        self._store = store
        self._first = first
        self._second = second
        self.is_complete = True  # false if time ran out before all possible copies were compared
        self.left_out_copies = False  # true if some images without objects may be copies too
        self.same_paths = {} if first.source.shards or second.source.shards else self._by_path()
        self.copies = self._by_content()  # a link to a single file is found here too

    def _by_path(self) -> dict[int, int]:
        names = set(_base_names(self._first.dataset.file_names)) - {""}
        rows = [row for row, name in enumerate(_base_names(self._second.dataset.file_names)) if name in names]
        row_of = {path: row for row, path in self._real_paths(self._second, rows).items()}
        if not row_of:
            return {}
        paths = self._real_paths(self._first, range(len(self._first.selected)))
        return {row: row_of[path] for row, path in paths.items() if path in row_of}

    def _real_paths(self, images: ImageSet, rows: Sequence[int]) -> dict[int, tuple[str, str]]:
        """Return the folder, without links, and the file name of each of these images that is selected."""
        usable = (images.selected & ~images.dataset.has(Defect.FILE_MISSING)).tolist()
        rows = [row for row in rows if usable[row]]
        paths = self._store.in_folder(images.source.images)([images.dataset.file_names[row] for row in rows])
        real_folder = cache(_real_folder)
        found = {}
        for row, path in zip(rows, paths, strict=True):
            folder, separator, name = os.path.normcase(path).rpartition(os.sep)
            found[row] = (real_folder(folder + separator), name)
        return found

    def _by_content(self) -> dict[int, int]:
        keys = self._first.dataset.content_keys
        other_keys = self._second.dataset.content_keys
        if keys is None or other_keys is None:
            return {}
        other_rows = np.flatnonzero(self._second.selected & (other_keys != 0))
        wanted = set(keys[self._first.selected].tolist()).intersection(other_keys[other_rows].tolist())
        if not wanted:
            return {}
        # Images without objects are left out: blank frames are equal by chance, and have nothing to memorize.
        is_empty = self._first.dataset.has(Defect.NO_OBJECTS).tolist()
        possible = [row for row in _rows_with(self._first, wanted) if row not in self.same_paths]
        rows = [row for row in possible if not is_empty[row]]
        self.left_out_copies = len(rows) < len(possible)
        digest_of = self._digests(self._first, rows, "possible copies")

        # Equal keys nearly always mean equal files, so at first only one file for each key is read.
        candidates = _rows_with(self._second, set(keys[rows].tolist()))
        one_of_each = dict(zip(other_keys[candidates[::-1]].tolist(), candidates[::-1], strict=True))
        found = self._matches(digest_of, sorted(one_of_each.values()), "possible originals")
        unmatched = {row: digest for row, digest in digest_of.items() if row not in found}
        rest = set(_rows_with(self._second, set(keys[list(unmatched)].tolist()))).difference(one_of_each.values())
        return found | self._matches(unmatched, sorted(rest), "more possible originals")

    def _matches(self, digest_of: dict[int, bytes], other_rows: list[int], what: str) -> dict[int, int]:
        row_of = {digest: row for row, digest in self._digests(self._second, other_rows, what).items()}
        return {row: row_of[digest] for row, digest in digest_of.items() if digest in row_of}

    def _digests(self, images: ImageSet, rows: list[int], what: str) -> dict[int, bytes]:
        """Return the SHA-256 of each of these images that can be read in time."""
        if not rows:
            return {}
        names = (os.path.basename(side.dataset.path) for side in (self._first, self._second))
        label = f"{what} in {' and '.join(names)}"
        if images.source.shards:
            digests = self._digests_of_records(images, images.source.shards.files, rows, label)
            unread = len(rows) - len(digests)
        else:
            locate = self._store.in_folder(images.source.images)
            file_names = [images.dataset.file_names[row] for row in rows]
            files, unread = self._store.image_reader.read_values(label, locate, file_names, read_digest)
            digests = files.values
        if unread:
            self.is_complete = False
        return {row: digest for row, digest in zip(rows, digests, strict=False) if digest}

    def _digests_of_records(self, images: ImageSet, files: Sequence[str], rows: list[int], label: str) -> list[bytes]:
        """Return the digests of the first of these records. A later check continues where the time ran out."""
        from hashlib import sha256

        from detcheck.datasets.tfrecord.reader import RecordRows

        records = images.dataset.rows
        assert isinstance(records, RecordRows)
        reader = self._store.image_reader
        key = ("record digests", list(map(os.path.abspath, files)), len(rows), crc32(np.array(rows).tobytes()))
        slot = CacheSlot(key, files, use_cache=reader.use_cache)
        digests: list[bytes] = (slot.load() or {}).get("digests", [])
        remaining = rows[len(digests) :]
        started = time.time()
        for row in remaining:
            if time.time() > started + reader.seconds_to_read:
                break
            digests.append(sha256(records.image_bytes(row) or b"").digest())
            reader.progress(f"reading {label}", len(digests), len(rows))
        reader.seconds_to_read -= time.time() - started
        if remaining and slot.is_worth_saving():
            slot.save({"digests": digests})
        return digests


def _rows_with(images: ImageSet, keys: set[int]) -> list[int]:
    """Return the selected rows that have one of these content keys."""
    assert images.dataset.content_keys is not None
    if not keys:
        return []
    has_key = np.fromiter(map(keys.__contains__, images.dataset.content_keys.tolist()), bool, len(images.selected))
    return np.flatnonzero(has_key & images.selected).tolist()


def _base_names(paths: Sequence[str]) -> Sequence[str]:
    """Return the file names without their folders. Most datasets name no folders, which is much faster to see."""
    if os.path.normcase("A") != "A":
        paths = list(map(os.path.normcase, paths))
    if os.sep not in "".join(paths):
        return paths
    return [path.rpartition(os.sep)[2] for path in paths]


def _real_folder(folder: str) -> str:
    try:
        return os.path.normcase(os.path.realpath(folder))
    except (OSError, ValueError):  # such as a zero byte in its name
        return folder
