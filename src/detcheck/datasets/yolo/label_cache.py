"""Compares the label cache of older releases of Ultralytics with the files. It is a pickle, and is never loaded."""

from __future__ import annotations

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from detcheck.datasets.dataset import Dataset
from detcheck.datasets.yolo.listing import suffix_of
from detcheck.datasets.yolo.locate import YoloRows
from detcheck.utils.slow_drives import map_files


def find_stale_cache(dataset: Dataset, config: str) -> tuple[str, str] | None:
    """Return a cache whose key still fits the files, and a label file or the config if that has changed since."""
    rows = dataset.rows
    assert isinstance(rows, YoloRows)
    images = [image for image in rows.images if suffix_of(image.name) in rows.files.suffixes]
    if not images:
        return None
    labels = [os.path.normpath(image.labels) for image in images]
    cache = os.path.splitext(os.path.dirname(labels[0]))[0] + ".cache"
    if not os.path.isfile(cache):
        return None
    written = os.stat(cache).st_mtime
    with suppress(OSError):
        content = Path(cache).read_bytes()
        # Only with this message does a change of the class names matter.
        inputs = [*labels, config] if b"exceeds dataset class count" in content else labels
        statuses = map_files(_status_of, inputs)
        newer = [file for file, status in zip(inputs, statuses, strict=True) if status and status.st_mtime > written]
        files = [*labels, *(os.path.abspath(rows.launch.locate(image.name)) for image in images)]
        if newer and _key_of(files).encode() in content:
            return cache, newer[0]
    return None


def _status_of(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def _key_of(files: list[str]) -> str:
    total_size = sum(status.st_size for status in map_files(_status_of, files) if status)
    return sha256(os.fsencode(f"{total_size}{''.join(files)}")).hexdigest()
