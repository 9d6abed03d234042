"""The content of `detcheck.lock`, and its text. `docs/snapshot.md` describes the format.

Users commit this file, so every later release must read it. Within a version, fields may be added if a reader that
ignores them is still right. Anything else needs a new version.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from detcheck.core.errors import UsageError
from detcheck.utils.patterns import regex

VERSION = 1
MAX_BYTES = 20_000_000
MAX_ROWS = 100_000_000  # the images or the boxes of one dataset
_CONFLICT_MARKER = regex(rb"^(?:<{7}|>{7})(?!\S)", re.MULTILINE)
_REPAIR = "restore it with git, or delete it; then run `detcheck snapshot`"

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_ROWS)]
Value = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
ValueCounts = tuple[tuple[Value, Count], ...]  # each value of a pixel, with the number of images that have it
DatasetKey = tuple[tuple[str, ...], str, str, str]


class _Record(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Images(_Record, frozen=True):
    """A number of images that have the same traits. A trait is the slug of a `Defect`."""

    count: Count
    traits: tuple[str, ...] = ()
    highest_class: int = -1  # only if the labels are class indices
    values: ValueCounts = ()  # only for label images
    gray_values: ValueCounts | None = None  # after a conversion to 8-bit gray, if that changes them


class Boxes(_Record, frozen=True):
    """A number of annotations that have the same traits, and whose images have the same traits."""

    count: Count
    traits: tuple[str, ...] = ()
    keypoints: Count = 0
    has_image: bool = True


class CategoryEntry(_Record, frozen=True):
    id: bool | int | float | str | None
    name: str
    traits: tuple[str, ...] = ()
    boxes: tuple[Boxes, ...] = ()


class DatasetEntry(_Record, frozen=True, kw_only=True):
    """The summary of one dataset. Its first four fields say which dataset it is: see `DatasetFiles`."""

    files: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    folder: str = ""
    labels: str = ""
    classes: str = ""
    format: str
    checksum: str
    labels_checksum: str = ""
    traits: tuple[str, ...] = ()  # of the file, of all images, or of all annotations
    fields: tuple[str, ...]  # those that at least one annotation has
    images: tuple[Images, ...]
    categories: tuple[CategoryEntry, ...]
    uncategorized: tuple[Boxes, ...] = ()
    segment_categories: tuple[Value, ...] | None = None  # those that a panoptic dataset uses

    @property
    def key(self) -> DatasetKey:
        return self.files, self.folder, self.labels, self.classes

    @property
    def image_count(self) -> int:
        return sum(group.count for group in self.images)

    @property
    def box_count(self) -> int:
        return sum(group.count for _, group in self.groups_of_boxes())

    def groups_of_boxes(self) -> list[tuple[int, Boxes]]:
        """Return each group with the row of its category, or with -1."""
        groups = [(row, group) for row, category in enumerate(self.categories) for group in category.boxes]
        return groups + [(-1, group) for group in self.uncategorized]


class WeightsEntry(_Record, frozen=True):
    """The tensors of one weights file that show its class count and its size."""

    file: str
    checksum: str
    shapes: dict[str, tuple[int, ...]]
    lacks: tuple[str, ...] = ()  # the tensors of a model's head for which the file has no values

    @property
    def key(self) -> str:
        return self.file


class Lock(_Record, frozen=True):
    version: int
    datasets: tuple[DatasetEntry, ...]
    weights: tuple[WeightsEntry, ...]

    @classmethod
    def of(cls, datasets: Iterable[DatasetEntry] = (), weights: Iterable[WeightsEntry] = ()) -> Lock:
        return cls(
            VERSION,
            tuple(sorted(datasets, key=lambda entry: entry.key)),
            tuple(sorted(weights, key=lambda entry: entry.key)),
        )

    def to_text(self) -> str:
        """Return JSON with one line for each category and each tensor, so that a diff is easy to read."""
        text = _layout(msgspec.to_builtins(self), depth=0) + "\n"
        return text.encode(errors="backslashreplace").decode()  # a lone surrogate becomes its JSON escape


def _layout(value: object, depth: int) -> str:
    if isinstance(value, dict) and value and depth < 4:
        brackets = "{}"
        lines = [f"{_one_line(key)}: {_layout(item, depth + 1)}" for key, item in value.items()]
    elif isinstance(value, (list, tuple)) and value and isinstance(value[0], dict):
        brackets = "[]"
        lines = [_layout(item, depth + 1) for item in value]
    else:
        return _one_line(value)
    indent = "  " * depth
    body = ",\n".join(f"{indent}  {line}" for line in lines)
    return f"{brackets[0]}\n{body}\n{indent}{brackets[1]}"


def _one_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def read_lock(path: str) -> Lock:
    """Return the content of a lock file. Raise `UsageError` if it cannot be used."""
    document = _parse(path)
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise UsageError(f"{path} has version {version}, and this detcheck reads up to {VERSION}; upgrade detcheck")
    try:
        lock = msgspec.convert(document, Lock)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{path} is not a valid snapshot: {error!s:.200}; {_REPAIR}") from None
    if problem := _first_problem(lock):
        raise UsageError(f"{path} is not a valid snapshot: {problem}; {_REPAIR}")
    return lock


def _parse(path: str) -> object:
    if not os.path.isfile(path):
        raise UsageError(f"{path} is not a file")
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes; {_REPAIR}")
        data = Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from None
    if marker := _CONFLICT_MARKER.search(data):
        line = data.count(b"\n", 0, marker.start()) + 1
        fix = "take either side, as with `git checkout --ours`, and then run `detcheck snapshot`"
        raise UsageError(f"{path} has a merge conflict at line {line}; {fix}")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error!s:.200}; {_REPAIR}") from None


def _first_problem(lock: Lock) -> str | None:
    """Return what is wrong apart from the types."""
    if lock.version < 1:
        return f"there is no version {lock.version}"
    uses = Counter([*(entry.key for entry in lock.datasets), *(entry.key for entry in lock.weights)])
    for weights in lock.weights:
        if uses[weights.key] > 1:
            return f"it lists {weights.file} twice"
    for dataset in lock.datasets:
        if uses[dataset.key] > 1:
            return f"it lists {dataset.files[0]} twice"
        values = sum(count for group in dataset.images for _, count in (*group.values, *(group.gray_values or ())))
        if max(dataset.image_count, dataset.box_count, values) > MAX_ROWS:
            return f"{dataset.files[0]} has more than the limit of {MAX_ROWS:,} images or boxes"
    return None
