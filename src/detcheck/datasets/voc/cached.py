"""Reads the XML files of a VOC dataset, or loads the result of an earlier run from the cache.

The modules that need NumPy are imported late, so that the workers can read files while NumPy is imported.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from detcheck.core.defects import Defect
from detcheck.core.encoding import DEFAULT_ENCODING, TextEncoding
from detcheck.core.progress import Progress
from detcheck.datasets import cache
from detcheck.datasets.voc.elements import XmlColumns
from detcheck.datasets.voc.lists import Entries, read_lines
from detcheck.utils.workers.pool import Workers

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset

PARALLEL_THRESHOLD = 4_000  # files
_FILES_PER_JOB = 1000


def read_voc(
    path: str,
    entries: Entries,
    labels: str | Sequence[str] | None,
    progress: Progress,
    labels_encoding: TextEncoding = DEFAULT_ENCODING,
    *,
    use_cache: bool,
) -> Dataset:
    """Return the dataset for the XML files in `entries`. Raises `Unparsable`.

    `labels` is the path of the label list, the class names themselves, or None to use the names in the XML files.
    """
    names = read_lines(labels, labels_encoding) if isinstance(labels, str) else labels
    encoding = entries.image_set.encoding if entries.image_set else None
    found = _cached_columns(path, entries.xml_paths, encoding, progress, use_cache=use_cache)

    from detcheck.datasets.voc.reader import from_columns

    return from_columns(path, entries, found, names, labels if isinstance(labels, str) else None)


def _cached_columns(
    path: str, xml_paths: Sequence[str], encoding: str | None, progress: Progress, *, use_cache: bool
) -> cache.Entry:
    slot = cache.CacheSlot(("voc", os.path.abspath(path), encoding), xml_paths, use_cache=use_cache)
    if entry := slot.load():
        return entry
    entry = _read_files(xml_paths, encoding, f"reading the XML files of {os.path.basename(path)}", progress)
    # A file that cannot be parsed is read again next time, because the drive may have caused the error.
    if slot.is_worth_saving() and Defect.XML_BROKEN.bit not in entry["file_defects"].tolist():
        slot.save(entry)
    return entry


def _read_files(paths: Sequence[str], encoding: str | None, label: str, progress: Progress) -> cache.Entry:
    """Return the attributes of `XmlColumns` for all files, by their names."""
    columns = vars(XmlColumns(()))
    jobs = ((paths[start : start + _FILES_PER_JOB], encoding) for start in range(0, len(paths), _FILES_PER_JOB))
    with Workers(large=len(paths) > PARALLEL_THRESHOLD) as workers:
        for batch in workers.map(XmlColumns, jobs):
            import_module("detcheck.datasets.voc.reader")  # with NumPy; the workers have their next jobs by now
            for name, column in columns.items():
                column += getattr(batch, name)
            progress(label, len(columns["file_defects"]), len(paths))

    import numpy as np

    return {name: column if isinstance(column, list) else np.array(column) for name, column in columns.items()}
