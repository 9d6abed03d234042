"""Reads a COCO file, or loads the result of an earlier run from the cache.

The modules that need NumPy are imported late, so that the cache can read its entry while NumPy is imported.
"""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from detcheck.core.defects import Table
from detcheck.core.encoding import DEFAULT_ENCODING, UTF8, TextEncoding
from detcheck.core.plan.sources import Category, Format
from detcheck.core.progress import Progress
from detcheck.datasets import cache
from detcheck.utils.sniff import start_of

if TYPE_CHECKING:
    from detcheck.datasets.coco.locate import CocoRows
    from detcheck.datasets.dataset import Dataset

_COLUMNS = ("sizes", "image_ids", "image", "category", "boxes", "keypoint_counts")


class _FileNames(Sequence[str]):
    """File names that are decoded on first use. A check that opens no image needs only their number."""

    def __init__(self, text: str, count: int) -> None:
        self._text = text
        self._count = count

    @cached_property
    def _names(self) -> list[str]:
        return list(json.loads(self._text))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __getitem__(self, index: Any) -> Any:
        return self._names[index]


def read_coco(path: str, progress: Progress, encoding: TextEncoding = DEFAULT_ENCODING, *, use_cache: bool) -> Dataset:
    """Return the dataset in a COCO file. Raises `Unparsable`, or `Unknown`."""
    key = ("coco", os.path.abspath(path), encoding.name, encoding.is_certain)
    slot = cache.CacheSlot(key, [path], use_cache=use_cache)
    if entry := slot.load():
        return _from_entry(path, entry)

    from detcheck.datasets.coco.locate import CocoRows
    from detcheck.datasets.coco.reader import read_file

    has_bom = start_of(path, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8  # which fails in every encoding
    rows = CocoRows(path, encoding=UTF8 if has_bom else encoding.for_file(path))
    dataset = read_file(rows, progress)
    if slot.is_worth_saving():
        slot.save(_to_entry(dataset, rows))
    return dataset


def _to_entry(dataset: Dataset, rows: CocoRows) -> cache.Entry:
    # Unlike MessagePack, the json module can write all that it can read: NaN, huge integers and lone surrogates.
    return {
        **{name: getattr(dataset, name) for name in _COLUMNS},
        **{f"{table.value} defects": column for table, column in dataset.defects.items()},
        "file_names": json.dumps(dataset.file_names),
        "categories": json.dumps(dataset.categories),
        "lines": rows.lines.known,
        "chunks": json.dumps(rows.chunks),
        "encoding": rows.encoding,
    }


def _from_entry(path: str, entry: cache.Entry) -> Dataset:
    from detcheck.datasets.coco.lines import Lines
    from detcheck.datasets.coco.locate import CocoRows
    from detcheck.datasets.dataset import Dataset

    return Dataset(
        format=Format.COCO,
        path=path,
        rows=CocoRows(path, Lines(entry["lines"]), json.loads(entry["chunks"]), entry["encoding"]),
        defects={table: entry[f"{table.value} defects"] for table in Table},
        categories=[Category(*pair) for pair in json.loads(entry["categories"])],
        file_names=_FileNames(entry["file_names"], len(entry["sizes"])),
        **{name: entry[name] for name in _COLUMNS},
    )
