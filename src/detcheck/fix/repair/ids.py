"""Turns ids into unique integers. An id that is valid stays, and every reference follows one that changes."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.repairs import BAD_ANNOTATION_IDS
from detcheck.datasets.coco.locate import LIST_OF
from detcheck.datasets.dataset import Column
from detcheck.fix.repair.edits import Change, Edit
from detcheck.fix.repair.file import CocoFile, Job
from detcheck.fix.repair.links import CATEGORY_LISTS, REFERENCES, SEGMENTS, Id, as_id, whole_number
from detcheck.fix.repair.row import Row

NewIds = Mapping[Id, int]

_SMALL_ID = 2**31  # new ids continue after the highest one below this, so that they stay small
_SAME_NUMBER = "had the id rewritten as an integer"
_OTHER_NUMBER = "got a new id"


def integer_ids(file: CocoFile) -> Iterator[Edit]:
    """Write all ids and references as integers, and give each annotation an id of its own that is not 0."""
    for table in REFERENCES:
        entries = file.entries(table)
        new_ids = _integers_for(file, table, entries)
        changed = {row: new for row, (old, _) in enumerate(entries) if (new := _replacement(new_ids, old)) is not None}
        same = {row: new for row, new in changed.items() if new == whole_number(entries[row][0])}
        yield _set_ids(table, same, _SAME_NUMBER)
        yield _set_ids(table, {row: new for row, new in changed.items() if row not in same}, _OTHER_NUMBER)
        yield from follow(file, table, new_ids)
    yield from _annotation_ids(file)


def separate_ids(file: CocoFile, _: Job) -> Iterator[Edit]:
    """Give a new id to an image or a category that has none, or shares one, if no annotation can be meant for it."""
    for table, unassigned in (
        (Table.IMAGE, (Defect.NO_IMAGE_ID, Defect.UNKNOWN_IMAGE)),
        (Table.CATEGORY, (Defect.NO_CATEGORY, Defect.UNKNOWN_CATEGORY)),
    ):
        entries = file.entries(table)
        referenced = file.links.referenced(table)
        column = file.links.columns.get(("annotations", REFERENCES[table][0]))
        has_null = column is not None and not column.codes.all()
        all_assigned = not (has_null or file.dataset.has(*unassigned).any())
        first_name: dict[Id, str] = {}
        rows = []
        for row, (old, name) in enumerate(entries):
            is_shared = first_name.setdefault(old, name) != name
            if name and (all_assigned if old is None else is_shared and old not in referenced):
                rows.append(row)
        if rows:
            fresh = unused_ids(used_numbers(file, table), len(rows))
            yield Change(LIST_OF[table], np.array(rows), _OTHER_NUMBER, partial(_set_id, "id"), fresh)


def follow(file: CocoFile, table: Table, new_ids: NewIds) -> Iterator[Change]:
    """Yield the changes that make all references to images or to categories use their new ids."""
    for (list_name, key), column in file.links.columns.items():
        if key in REFERENCES[table]:
            replacements = [_replacement(new_ids, old) for old in column.spellings]
            rows = np.flatnonzero(np.array([new is not None for new in replacements])[column.codes])
            values = np.array([new or 0 for new in replacements], np.int64)[column.codes[rows]]
            yield Change(list_name, rows, f"had the {key} updated", partial(_set_id, key), values)
    if table is Table.CATEGORY:
        for list_name, nesting_rows in file.links.nesting_rows.items():
            apply = partial(_follow_nested, new_ids)
            yield Change(list_name, np.array(nesting_rows), "had a list of category ids updated", apply)


def used_numbers(file: CocoFile, table: Table) -> Column:
    """Return the numbers that a new id must avoid. A reference to nothing must not start to refer to something."""
    numbers = map(whole_number, [*file.links.ids[LIST_OF[table]], *file.links.referenced(table)])
    return np.array([number for number in numbers if number is not None], np.int64)


def unused_ids(used: Column, count: int) -> Column:
    start = used[used < _SMALL_ID].max(initial=0) + 1
    large = used[used >= start]
    candidates = np.arange(start, start + count + len(large))
    return candidates[~np.isin(candidates, large)][:count]


def _integers_for(file: CocoFile, table: Table, entries: Sequence[tuple[Id, str]]) -> NewIds:
    """Return the integer for each id that needs one. To Python, "1" and 1 are two ids, and they stay two."""
    if all(type(old) is int and whole_number(old) is not None for old, _ in entries):
        return {}
    names: dict[Id, set[str]] = defaultdict(set)
    for old, name in entries:
        if old is not None:
            names[old].add(name)
    new_ids: dict[Id, int] = {}
    owners: dict[int, Id] = {}
    for old in sorted(names, key=lambda old: len(old) if isinstance(old, str) else -1):  # 1, then "1", then "01"
        number = whole_number(old)
        if number is None:
            continue
        owner = owners.setdefault(number, old)
        is_same_entry = names[owner] == names[old] != {""} and len(names[old]) == 1
        if owner == old or is_same_entry:
            new_ids[old] = number
    others = sorted(names.keys() - new_ids.keys(), key=str)  # Detectron2 numbers the classes in the order of their ids
    return new_ids | dict(zip(others, unused_ids(used_numbers(file, table), len(others)).tolist(), strict=True))


def _replacement(new_ids: NewIds, old: Id) -> int | None:
    """Return the integer to write in place of an id or a reference, or None if it stays."""
    new = new_ids[old] if old in new_ids else whole_number(old)
    return None if type(old) is int and new == old else new


def _annotation_ids(file: CocoFile) -> Iterator[Change]:
    numbers = file.links.annotation_ids
    is_valid = file.links.has_integer_id & ~file.dataset.has(*BAD_ANNOTATION_IDS)
    rows = np.flatnonzero(~is_valid & (file.is_object | ~file.dataset.has(Defect.NO_ID)))
    if not len(rows):
        return
    keeps_number = np.zeros(len(rows), bool)
    keeps_number[np.unique(numbers[rows], return_index=True)[1]] = True
    keeps_number &= (numbers[rows] != 0) & ~np.isin(numbers[rows], numbers[is_valid])
    same = rows[keeps_number]
    others = rows[~keeps_number]
    apply = partial(_set_id, "id")
    yield Change("annotations", same, _SAME_NUMBER, apply, numbers[same])
    yield Change("annotations", others, _OTHER_NUMBER, apply, unused_ids(numbers, len(others)))


def _set_ids(table: Table, new_ids: Mapping[int, int], done: str) -> Change:
    rows = np.array(list(new_ids), np.intp)
    return Change(LIST_OF[table], rows, done, partial(_set_id, "id"), np.array(list(new_ids.values()), np.int64))


def _set_id(key: str, row: Row, number: int) -> None:
    row.set_text(key, str(number))


def _follow_nested(new_ids: NewIds, row: Row) -> None:
    def updated(text: str) -> str:
        new = _replacement(new_ids, as_id(json.loads(text or "null")))
        return text if new is None else str(new)

    def updated_segment(text: str) -> str:
        segment = Row(text)
        segment.set_text("category_id", updated(segment.text("category_id")))
        return str(segment)

    for key in CATEGORY_LISTS:
        row.edit_items(key, updated)
    row.edit_items(SEGMENTS, updated_segment)
