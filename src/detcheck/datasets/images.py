"""Holds a dataset's image files against what its annotations say of them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from detcheck.datasets import geometry, header_cache
from detcheck.datasets.facts import Dataset
from detcheck.datasets.headers import Header, Request, read_headers
from detcheck.datasets.parallel import Workers
from detcheck.defects import Defect, Table
from detcheck.findings import Progress

_FILES_PER_JOB = 500
_WORTH_WORKERS = 15_000  # headers
_WORTH_CACHING = 0.5  # seconds
_EDGE_DEFECTS = (Defect.BOX_MOSTLY_OUTSIDE, Defect.BOX_PAST_EDGE)


@dataclass
class ImageReader:
    workers: Workers
    progress: Progress
    decode: bool
    use_cache: bool
    seconds_to_read: float  # left for headers, over all datasets
    seconds_to_recheck: float  # likewise, for seeing that cached files have not changed

    def inspect(self, dataset: Dataset, locate: Callable[[str], str]) -> Dataset:
        """A copy of the dataset with the defects of its image files."""
        defects = {table: column.copy() for table, column in dataset.defects.items()}
        dataset = replace(dataset, defects=defects, image_remarks={})
        paths = {row: locate(name) for row, name in enumerate(dataset.file_names) if name}
        missing = _missing(paths)
        dataset.mark(Defect.FILE_MISSING, missing)
        for row in missing:
            del paths[row]
        headers = self._headers(dataset, paths, cache_key=(os.path.abspath(dataset.path), os.path.abspath(locate(""))))
        for row, header in headers.items():
            if header.defect:
                dataset.mark(Defect[header.defect], row)
                dataset.image_remarks[row] = header.remark
        _compare_sizes(dataset, {row: header for row, header in headers.items() if header.width})
        return dataset

    def _headers(self, dataset: Dataset, paths: dict[int, str], cache_key: object) -> dict[int, Header]:
        use_cache = self.use_cache and not self.decode
        cached = header_cache.load(cache_key) if use_cache else {}
        sizes = dataset.sizes.tolist()
        requests = {row: Request(path, tuple(sizes[row]), cached.get(path)) for row, path in paths.items()}
        new = {row: request for row, request in requests.items() if not request.cached}
        old = {row: request for row, request in requests.items() if request.cached}
        label = f"the images of {os.path.basename(dataset.path)}"

        # Each has its own time, so that on a slow drive every run gets further, up to the last split.
        read, spent = self._read(f"reading {label}", new, self.seconds_to_read)
        self.seconds_to_read -= spent
        confirmed, spent_again = self._read(f"looking for changes in {label}", old, self.seconds_to_recheck)
        self.seconds_to_recheck -= spent_again
        dataset.unread_images, dataset.unconfirmed_images = len(new) - len(read), len(old) - len(confirmed)

        headers = read | confirmed
        if use_cache and (spent + spent_again > _WORTH_CACHING or len(headers) < len(requests)):
            latest = ((request.path, headers.get(row, request.cached)) for row, request in requests.items())
            # A fault is not kept, since it may have been the drive's.
            sound = {path: header for path, header in latest if header and not header.defect}
            if sound != cached:
                header_cache.save(cache_key, sound)
        return headers

    def _read(self, label: str, requests: dict[int, Request], seconds: float) -> tuple[dict[int, Header], float]:
        """What there was time for, and the time that it took."""
        rows, started = list(requests), time.time()
        batches = [rows[start : start + _FILES_PER_JOB] for start in range(0, len(rows), _FILES_PER_JOB)]
        jobs = (([requests[row] for row in batch], self.decode, started + seconds) for batch in batches)
        is_new = bool(rows) and not requests[rows[0]].cached
        large = is_new and len(rows) > (2 * _FILES_PER_JOB if self.decode else _WORTH_WORKERS)
        headers: dict[int, Header] = {}
        for batch, read in zip(batches, self.workers.map(read_headers, jobs, large=large), strict=True):
            headers.update(zip(batch, read, strict=False))
            self.progress(label, len(headers), len(rows))
        return headers, time.time() - started


def _missing(paths: dict[int, str]) -> Sequence[int]:
    """One listing for each folder, which on a mounted drive is far quicker than asking for each file."""

    @cache
    def listing(folder: str) -> frozenset[str]:
        try:
            return frozenset(os.listdir(folder or "."))
        except (OSError, ValueError):
            return frozenset()

    def exists(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in listing(folder) or os.path.exists(path)  # the file system may ignore letter case

    return [row for row, path in paths.items() if not exists(path)]


def _compare_sizes(dataset: Dataset, headers: dict[int, Header]) -> None:
    stated = dataset.sizes
    stored = stated.copy()
    turned = np.zeros(len(stated), bool)
    rows = list(headers)
    stored[rows] = np.array([(header.width, header.height) for header in headers.values()]).reshape(-1, 2)
    turned[rows] = [header.turned for header in headers.values()]
    seen = np.where(turned[:, None], stored[:, ::-1], stored)

    as_stored, as_seen = ((np.abs(stated - size) < 1).all(axis=1) for size in (stored, seen))
    differs = ~as_stored & ~as_seen & (stated > 0).all(axis=1)
    dataset.mark(Defect.TURNED_AWAY, as_stored & ~as_seen)
    dataset.mark(Defect.TURNED_TO_FIT, as_seen & ~as_stored)
    for row in np.flatnonzero(differs | (as_stored != as_seen)).tolist():
        size = "{:.0f} x {:.0f}".format(*seen[row])
        dataset.image_remarks[row] = f"the file is {size}" + (
            " once turned by its EXIF orientation" * bool(turned[row])
        )
    if not differs.any():
        return

    # The boxes tell which of the two sizes they were drawn for, if they fit only one.
    with np.errstate(all="ignore"):
        leave_stated, leave_seen = (
            dataset.per_image(geometry.past_edge(dataset.boxes, dataset.of_image(size, np.nan))) > 0
            for size in (stated, seen)
        )
    dataset.mark(Defect.BOXES_FIT_OLD_SIZE, differs & leave_seen & ~leave_stated)
    dataset.mark(Defect.SIZE_MISSTATED, differs & leave_stated & ~leave_seen)
    dataset.mark(Defect.SIZE_DIFFERS, differs & (leave_stated == leave_seen))
    dataset.defects[Table.ANNOTATION][dataset.of_image(differs, False)] &= ~np.uint64(sum(d.bit for d in _EDGE_DEFECTS))
