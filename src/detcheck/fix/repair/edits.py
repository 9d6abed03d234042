"""The edits that a repair can make, and how they become patches of the file, one chunk at a time."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from detcheck.core.progress import Progress
from detcheck.datasets.coco.arrays import row_spans
from detcheck.datasets.coco.locate import LIST_OF
from detcheck.datasets.coco.text import JsonText
from detcheck.datasets.dataset import Column
from detcheck.fix.repair.file import CocoFile
from detcheck.fix.repair.row import Row
from detcheck.utils.records import replace
from detcheck.utils.workers.pool import Workers

Tally = Counter[tuple[str, str]]  # how many rows were edited, by the name of their list and by what was done


class Change(Struct, frozen=True):
    """Edits some rows of a list. Only the rows whose text really changes are counted."""

    list_name: str
    rows: Column  # in ascending order
    done: str  # completes the sentence "3 annotations ...", in the past tense
    apply: Callable[..., None]  # called with a `Row`, and with the row's value if there are `values`
    values: Column | None = None  # one for each of `rows`
    reinterprets: bool = False  # it changes the box of an annotation, or the file that an image names

    def within(self, first_row: int, end_row: int) -> Change:
        part = slice(*np.searchsorted(self.rows, [first_row, end_row]))
        return replace(self, rows=self.rows[part], values=None if self.values is None else self.values[part])


class Removal(Struct, frozen=True):
    """Removes some rows of the images, the annotations or the categories."""

    list_name: str
    rows: Column
    done: str


class Patch(Struct, frozen=True):
    """Replaces the bytes between two offsets."""

    start: int
    end: int
    data: bytes
    tally: Tally

    @classmethod
    def described(cls, start: int, end: int, text: str, done: str) -> Patch:
        return cls(start, end, text.encode(), Counter([("", done)]))


Edit = Change | Removal | Patch


class _ChunkJob(Struct, frozen=True):
    path: str
    start: int
    end: int
    first_row: int
    changes: list[Change]
    removed: frozenset[int]
    without_comma: range  # the last row that is kept, and all later ones except the last, which the bracket follows


def new_key(file: CocoFile, key: str, value: str, done: str) -> Patch:
    """Return the patch that adds a key at the start of the top-level object, which must have other keys."""
    with JsonText.open(file.rows.path) as text:
        _, brace = text.peek(3 if text.read(0, 1) == b"\xef" else 0)  # after a byte order mark
        _, first_key = text.peek(brace + 1)
        indent = text.read(brace + 1, first_key).decode()
    return Patch.described(first_key, first_key, f'"{key}": {value},{indent or " "}', done)


def kept_rows(file: CocoFile, edits: Sequence[Edit]) -> dict[str, Column]:
    """Return which of the categories, images and annotations are not removed."""
    kept = {name: np.ones(len(file.dataset.defects[table]), bool) for table, name in LIST_OF.items()}
    for edit in edits:
        if isinstance(edit, Removal):
            kept[edit.list_name][edit.rows] = False
    return kept


def patches(file: CocoFile, edits: Sequence[Edit], progress: Progress, workers: Workers) -> Iterator[Patch]:
    """Yield the patches for some edits, in the order of the file. Chunks without an edit are not read."""
    ready = sorted((edit for edit in edits if isinstance(edit, Patch)), key=lambda patch: patch.start)
    jobs = sorted(_chunk_jobs(file, edits), key=lambda job: job.start)
    size = os.path.getsize(file.rows.path)
    for patch in workers.map(_patch_chunk, ((job,) for job in jobs)):
        while ready and ready[0].start <= patch.start:
            yield ready.pop(0)
        progress(f"repairing {os.path.basename(file.copy.source)}", patch.end, size)
        if patch.end > patch.start:
            yield patch
    yield from ready


def _chunk_jobs(file: CocoFile, edits: Sequence[Edit]) -> Iterator[_ChunkJob]:
    kept_of = kept_rows(file, edits)
    for name, chunks in file.rows.chunks.items():
        changes = [edit for edit in edits if isinstance(edit, Change) and edit.list_name == name and len(edit.rows)]
        kept = kept_of.get(name, np.zeros(0, bool))
        without_comma = range(np.flatnonzero(kept).max(initial=0), len(kept) - 1)
        end_rows = [first_row for first_row, _, _ in chunks[1:]] + [2**62]
        for (first_row, start, end), end_row in zip(chunks, end_rows, strict=True):
            parts = [part for change in changes if len((part := change.within(first_row, end_row)).rows)]
            removed = frozenset((first_row + np.flatnonzero(~kept[first_row:end_row])).tolist())
            loses_comma = len(without_comma) > 0 and first_row <= without_comma.start < end_row
            if parts or removed or loses_comma:
                yield _ChunkJob(file.rows.path, start, end, first_row, parts, removed, without_comma)


def _patch_chunk(job: _ChunkJob) -> Patch:
    """Return the patch for one chunk. It is empty if nothing changes. This runs in a worker."""
    with JsonText.open(job.path) as text:
        data = text.read(job.start, job.end)
        spans = [(start - job.start, end - job.start) for start, end in row_spans(text, job.start, job.end)]
    texts = [data[start:end] for start, end in spans]
    tally = _change_rows(texts, job.first_row, job.changes)

    parts = []
    next_starts = [start for start, _ in spans[1:]] + [len(data)]
    for number, (row, (_, end), next_start) in enumerate(zip(texts, spans, next_starts, strict=True), job.first_row):
        is_kept = number not in job.removed
        if is_kept:
            parts.append(row)
        if (is_kept and number not in job.without_comma) or number == job.without_comma.stop:
            parts.append(data[end:next_start])
    edited = b"".join(parts)
    if edited == data:
        return Patch(job.start, job.start, b"", tally)
    return Patch(job.start, job.end, edited, tally)


def _change_rows(texts: list[bytes], first_row: int, changes: Sequence[Change]) -> Tally:
    """Apply changes to the JSON of consecutive rows, in place."""
    tally: Tally = Counter()
    rows: dict[int, Row] = {}
    for change in changes:
        columns = [change.rows - first_row] if change.values is None else [change.rows - first_row, change.values]
        changed = 0
        value: list[Any]
        for index, *value in zip(*(column.tolist() for column in columns), strict=True):
            if index not in rows:
                rows[index] = Row(texts[index].decode())
            row = rows[index]
            before = row.changes
            change.apply(row, *value)
            changed += row.changes > before
        if changed:
            tally[change.list_name, change.done] += changed
    for index, row in rows.items():
        texts[index] = str(row).encode()
    return tally
