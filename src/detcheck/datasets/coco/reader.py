"""Walks the top level of a COCO file, and joins its three lists by their ids as pycocotools does."""

from __future__ import annotations

import codecs
import os
import re
from bisect import bisect_right
from itertools import chain, islice
from typing import Any

import numpy as np

from detcheck.datasets import geometry
from detcheck.datasets.coco.arrays import read_array
from detcheck.datasets.coco.rows import LAYOUTS, UNREAD
from detcheck.datasets.coco.text import Fault, JsonText, Lines, unparsable
from detcheck.datasets.facts import Column, Dataset, Rows, no_defects
from detcheck.datasets.parallel import Workers
from detcheck.defects import Defect, Table
from detcheck.findings import Place, Progress, Related, Unparsable
from detcheck.plan import Category, Format
from detcheck.words import shown

_LIST_OF = {Table.CATEGORY: "categories", Table.IMAGE: "images", Table.ANNOTATION: "annotations"}
_IF_ABSENT = {"categories": Defect.NO_CATEGORIES, "images": Defect.NO_IMAGES, "annotations": Defect.NO_ANNOTATIONS}


class _List:
    """The columns of one top-level list, and where each of its chunks starts."""

    def __init__(self) -> None:
        self.parts: dict[str, list[Any]] = {}
        self.first_rows: list[int] = []
        self.offsets: list[int] = []
        self.rows = 0

    def add(self, offset: int, rows: int, columns: dict[str, Any]) -> None:
        if "mask_size" in columns:
            columns["mask_size"][:, 0] += self.rows
        for name, part in columns.items():
            self.parts.setdefault(name, []).append(part)
        self.first_rows.append(self.rows)
        self.offsets.append(offset)
        self.rows += rows

    def take(self, name: str) -> Any:
        """A whole column. Its parts are let go, to keep the peak of memory low."""
        parts = self.parts.pop(name)
        return list(chain.from_iterable(parts)) if isinstance(parts[0], list) else np.concatenate(parts)


class _CocoRows:
    def __init__(self, path: str, lists: dict[str, _List]) -> None:
        self.path, self.lists, self.lines = path, lists, Lines()

    def show(self, table: Table, row: int, field: str) -> Related:
        if table is Table.FILE:
            return Related(Place(self.path, 1, 1, offset=0), "")
        found = self.lists[_LIST_OF[table]]
        chunk = bisect_right(found.first_rows, row) - 1
        with JsonText.open(self.path) as text:
            start, end = next(islice(text.items(found.offsets[chunk]), row - found.first_rows[chunk], None))
            item = text.value(start)[0]
            key = re.search(rb'"%b"\s*:' % field.encode(), text.read(start, end))
            place = self.lines.place(text, start + (key.start() if key else 0))
        if not isinstance(item, dict):
            return Related(place, f"{table.value} is {shown(item)}, not an object")
        fields = ("file_name", "width", "height") if field == "width" else (field,)
        held = ", ".join(f"{name} {shown(item[name])}" if name in item else f"no {name}" for name in fields)
        label = {Table.CATEGORY: "name", Table.IMAGE: "file_name", Table.ANNOTATION: "image_id"}[table]
        identity = "id" if field != "id" else label
        who = f" with {identity} {shown(item[identity])}" if identity in item else f" number {row + 1:,}"
        return Related(place, f"{table.value}{who} has {held}")


def read_coco(path: str, workers: Workers, progress: Progress) -> Dataset:
    try:
        with JsonText.open(path) as text:
            has_bom = text.read(0, 3) == codecs.BOM_UTF8
            try:
                lists = _read_lists(text, 3 if has_bom else 0, workers, progress)
            except Fault as fault:
                raise unparsable(text, fault) from None
    except OSError as error:
        raise Unparsable.from_os(path, error) from None
    absent = LAYOUTS.keys() - lists.keys()
    for name in absent:
        lists[name] = _List()
        lists[name].add(0, 0, LAYOUTS[name].reduce([]))
    dataset = _join(path, lists, _CocoRows(path, lists))
    dataset.mark(Defect.BYTE_ORDER_MARK, has_bom)
    for name in absent:
        dataset.mark(_IF_ABSENT[name], 0)
    return dataset


def from_rows(name: str, rows: Rows, *tables: list[Any]) -> Dataset:
    """From categories, images and annotations that are in memory already."""
    lists = {key: _List() for key in LAYOUTS}
    for (key, layout), table in zip(LAYOUTS.items(), tables, strict=True):
        lists[key].add(0, len(table), layout.reduce(table))
    return _join(name, lists, rows)


def _read_lists(text: JsonText, offset: int, workers: Workers, progress: Progress) -> dict[str, _List]:
    first, offset = text.peek(offset)
    if first != "{":
        _refuse_other_start(text, first, offset)
    lists: dict[str, _List] = {}
    separator, offset = ("}", text.peek(offset + 1)[1] + 1) if text.peek(offset + 1)[0] == "}" else (",", offset + 1)
    while separator == ",":
        offset = text.expect(offset, '"', "Expecting property name enclosed in double quotes")[1] - 1
        key, offset = text.value(offset)
        first, offset = text.peek(text.expect(offset, ":", "Expecting ':' delimiter")[1])
        if first == "[":
            lists[key] = _List()
            for chunk in read_array(text, offset, LAYOUTS.get(key, UNREAD), workers):
                lists[key].add(chunk.start, chunk.rows, chunk.columns)
                offset = chunk.end
                progress(f"reading {os.path.basename(text.path)}", offset, text.size)
        elif key in LAYOUTS:
            value, place = text.value(offset)[0], Lines().place(text, offset)
            message = f'has {shown(value, 30)} for "{key}", not a list'
            raise Unparsable(place, message, "TypeError", f'write "{key}" as a list of objects')
        else:
            offset = text.value(offset)[1]
        separator, offset = text.expect(offset, ",}", "Expecting ',' delimiter")
    extra, offset = text.peek(offset)
    if extra:
        raise Fault(offset, "Extra data")
    return lists


def _refuse_other_start(text: JsonText, first: str, offset: int) -> None:
    if first == "[":
        raised = "AssertionError: annotation file format <class 'list'> not supported"
        fix = 'name a file with "images", "annotations" and "categories"; a bare list is what predictions look like'
        raise Unparsable(Lines().place(text, offset), "holds a list, not a COCO object", raised, fix)
    if first in ("\xff", "\xfe"):
        text.utf8(offset, offset + 1)  # UTF-16
    raise Fault(offset, "Expecting value")


def _last_rows(wanted: Column, ids: Column) -> Column:
    """For each wanted id the last row that has it, as in a dict built in file order, or -1."""
    if not len(ids):
        return np.full(len(wanted), -1, np.int32)
    low, high = int(ids.min()), int(ids.max())
    if high - low < 16 * max(len(ids), len(wanted)) and low > -(2**62) and high < 2**62:
        # A table is several times quicker than a search. Its two ends stand for all that is out of range.
        table = np.full(high - low + 3, -1, np.int32)
        table[ids - (low - 1)] = np.arange(len(ids), dtype=np.int32)
        return table[wanted.clip(low - 1, high + 1) - (low - 1)]  # type: ignore[no-any-return]
    order = np.argsort(ids, kind="stable").astype(np.int32)
    rows = order[np.searchsorted(ids[order], wanted, "right") - 1]
    return np.where(ids[rows] == wanted, rows, np.int32(-1))


def _shadowed(ids: Column) -> tuple[Column, Column]:
    """The rows whose id comes again further down, and for each the row that wins."""
    ordered = np.sort(ids)
    if (ordered[1:] != ordered[:-1]).all():
        return np.zeros(0, int), np.zeros(0, int)
    winners = _last_rows(ids, ids)
    rows = np.flatnonzero(winners != np.arange(len(ids)))
    return rows, winners[rows]


def _join(path: str, lists: dict[str, _List], finder: Rows) -> Dataset:
    categories, images, annotations = lists["categories"], lists["images"], lists["annotations"]
    category_ids, image_ids = categories.take("id"), images.take("id")
    defects = {table: lists[name].take("defects") for table, name in _LIST_OF.items()}
    dataset = Dataset(
        format=Format.COCO,
        path=path,
        rows=finder,
        defects={Table.FILE: no_defects(1), **defects},
        categories=list(map(Category, categories.take("written_id"), categories.take("name"))),
        file_names=images.take("file_name"),
        sizes=images.take("size"),
        image_ids=image_ids,
        image=_last_rows(annotations.take("image_id"), image_ids),
        category=_last_rows(annotations.take("category_id"), category_ids),
        boxes=annotations.take("box"),
        keypoint_counts=annotations.take("keypoint_count"),
    )
    dataset.mark(Defect.UNKNOWN_IMAGE, (dataset.image < 0) & ~dataset.has(Defect.NO_IMAGE_ID))
    dataset.mark(Defect.UNKNOWN_CATEGORY, (dataset.category < 0) & ~dataset.has(Defect.NO_CATEGORY))
    _mark_text_category_ids(dataset)
    if not (texts := dataset.has(Defect.IMAGE_ID_NOT_NUMBER)).all():
        dataset.mark(Defect.IMAGE_ID_AMONG_NUMBERS, texts)
    labelled = ~dataset.has(Defect.NO_KEYPOINTS, Defect.UNLABELLED_KEYPOINTS)
    dataset.mark(Defect.NO_LABELLED_KEYPOINTS, dataset.per_image(labelled) == 0)
    _mark_shared_ids(dataset, category_ids, annotations.take("id"))

    mask_sizes = annotations.take("mask_size")
    if len(mask_sizes):
        rows = mask_sizes[:, 0]
        differs = np.abs(dataset.of_image(dataset.sizes, np.nan)[rows] - mask_sizes[:, 1:]) > 0
        dataset.mark(Defect.RLE_SIZE_DIFFERS, rows[differs.any(axis=1)])
    geometry.judge(dataset, may_be_corners=True)
    return dataset


def _mark_text_category_ids(dataset: Dataset) -> None:
    """pycocotools takes a text id for a list of ids, one a character, and gets by as long as each of those exists."""
    texts = {row: written for row, (written, _) in enumerate(dataset.categories) if isinstance(written, str)}
    known = set(texts.values())
    if len(texts) < len(dataset.categories):
        dataset.mark(Defect.CATEGORY_ID_AMONG_NUMBERS, list(texts))
    for row, text in texts.items():
        dataset.mark(
            Defect.CATEGORY_ID_IN_QUOTES if text and known >= set(text) else Defect.CATEGORY_ID_NOT_INTEGER, row
        )


def _mark_shared_ids(dataset: Dataset, category_ids: Column, annotation_ids: Column) -> None:
    names = [category.name for category in dataset.categories]
    for ids, identities, unusable, repeated, shared in (
        (category_ids, names, Defect.CATEGORY_WITHOUT_ID, Defect.REPEATED_CATEGORY, Defect.SHARED_CATEGORY_ID),
        (dataset.image_ids, dataset.file_names, Defect.IMAGE_WITHOUT_ID, Defect.REPEATED_IMAGE, Defect.SHARED_IMAGE_ID),
    ):
        rows, winners = _shadowed(ids)
        same = np.array([identities[a] == identities[b] for a, b in zip(rows, winners, strict=True)], bool)
        usable = ~dataset.has(unusable)[rows]
        dataset.mark(repeated, rows[usable & same])
        dataset.mark(shared, rows[usable & ~same])

    last_id_of = dict(zip(names, category_ids.tolist(), strict=True))
    renamed = [row for row, name in enumerate(names) if name and last_id_of[name] != category_ids[row]]
    dataset.mark(Defect.SHARED_CATEGORY_NAME, renamed)

    rows, winners = _shadowed(annotation_ids)
    differs = (dataset.boxes[rows] != dataset.boxes[winners]).any(axis=1)
    for column in (dataset.image, dataset.category):
        differs |= column[rows] != column[winners]
    usable = ~dataset.has(Defect.NO_ID)[rows]
    dataset.mark(Defect.SHARED_ID, rows[usable & differs])
    dataset.mark(Defect.REPEATED_ANNOTATION, rows[usable & ~differs])
