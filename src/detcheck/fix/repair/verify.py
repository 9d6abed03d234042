"""Checks a file that was just written against the one that it was made from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.datasets.coco.locate import LIST_OF
from detcheck.datasets.dataset import Column
from detcheck.fix.repair.edits import Change, Edit, kept_rows
from detcheck.fix.repair.file import CocoFile


class WrongRepair(Exception):
    """A copy differs from its input in a way that no edit has asked for. This is a bug in detcheck."""


def verify(before: CocoFile, after: CocoFile, edits: Sequence[Edit]) -> None:
    """Raise `WrongRepair` unless all rows that were not removed are there, with their images, classes and boxes."""
    old = before.dataset
    new = after.dataset
    kept_of = kept_rows(before, edits)
    for table in (Table.IMAGE, Table.ANNOTATION):
        if np.count_nonzero(kept_of[LIST_OF[table]]) != len(new.defects[table]):
            raise WrongRepair(f"the number of {LIST_OF[table]} has changed")
    kept = kept_of["annotations"]
    must_stay = {name: np.ones(len(rows), bool) for name, rows in kept_of.items()}
    for edit in edits:
        if isinstance(edit, Change) and edit.reinterprets:
            must_stay[edit.list_name][edit.rows] = False

    has_image = old.of_image(must_stay["images"], default=False) & ~old.has(Defect.NO_IMAGE_ID)
    has_category = (old.category >= 0) & ~old.has(Defect.NO_CATEGORY)
    for table, old_rows, new_rows, is_compared in (
        (Table.IMAGE, old.image, new.image, has_image),
        (Table.CATEGORY, old.category, new.category, has_category),
    ):
        codes: dict[str, int] = {}
        differs = _name_codes(before, table, codes)[old_rows[kept]] != _name_codes(after, table, codes)[new_rows]
        if (differs & is_compared[kept]).any():
            raise WrongRepair(f"an annotation has got another {table.value}")

    for old_values, new_values in zip(old.boxes.T, new.boxes.T, strict=True):
        if ((old_values[kept] != new_values) & (must_stay["annotations"] & ~np.isnan(old_values))[kept]).any():
            raise WrongRepair("a box has changed")


def _name_codes(file: CocoFile, table: Table, codes: dict[str, int]) -> Column:
    """Return a number for the name of each image or category, and a last one for the row -1."""
    names = (name.replace("\\", "/") for _, name in file.entries(table))
    return np.array([*(codes.setdefault(name, len(codes)) for name in names), -1], np.int32)
