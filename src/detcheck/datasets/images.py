"""Holds a dataset's image files against what its annotations say of them."""

from __future__ import annotations

import math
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
    seconds_left: float = math.inf  # for headers, over all datasets

    def inspect(self, dataset: Dataset, locate: Callable[[str], str]) -> Dataset:
        """A copy of the dataset with the defects of its image files."""
        defects = {table: column.copy() for table, column in dataset.defects.items()}
        dataset = replace(dataset, defects=defects, image_remarks={})
        paths = {row: locate(name) for row, name in enumerate(dataset.file_names) if name}
        missing = _missing(paths)
        dataset.mark(Defect.FILE_MISSING, missing)
        for row in missing:
            del paths[row]
        headers = self._read(dataset, paths, cache_key=(os.path.abspath(dataset.path), os.path.abspath(locate(""))))
        dataset.unread_images = len(paths) - len(headers)
        for row, header in headers.items():
            if header.defect:
                dataset.mark(Defect[header.defect], row)
                dataset.image_remarks[row] = header.remark
        _compare_sizes(dataset, {row: header for row, header in headers.items() if header.width})
        return dataset

    def _read(self, dataset: Dataset, paths: dict[int, str], cache_key: object) -> dict[int, Header]:
        use_cache = self.use_cache and not self.decode
        cached = header_cache.load(cache_key) if use_cache else {}
        sizes = dataset.sizes.tolist()
        requests = {row: Request(path, tuple(sizes[row]), cached.get(path)) for row, path in paths.items()}
        # Known faults first, then what has never been read, so that each run on a slow drive gets further.
        rows = sorted(requests, key=lambda row: _urgency(requests[row].cached))
        batches = [rows[start : start + _FILES_PER_JOB] for start in range(0, len(rows), _FILES_PER_JOB)]
        started = time.time()
        jobs = (([requests[row] for row in batch], self.decode, started + self.seconds_left) for batch in batches)
        large = len(rows) - len(cached) > (2 * _FILES_PER_JOB if self.decode else _WORTH_WORKERS)

        headers: dict[int, Header] = {}
        for batch, read in zip(batches, self.workers.map(read_headers, jobs, large=large), strict=True):
            headers.update(zip(batch, read, strict=False))
            self.progress(f"reading the images of {os.path.basename(dataset.path)}", len(headers), len(rows))
        spent = time.time() - started
        self.seconds_left -= spent

        if use_cache and (spent > _WORTH_CACHING or len(headers) < len(rows)):
            known = {paths[row]: header for row in rows if (header := headers.get(row, requests[row].cached))}
            if known != cached:
                header_cache.save(cache_key, known)
        return headers


def _urgency(cached: Header | None) -> int:
    return 1 if cached is None else 0 if cached.defect else 2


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
