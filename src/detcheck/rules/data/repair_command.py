"""Adds the `detcheck repair` command to the fix of a finding, if that command removes the finding."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from detcheck.core.defects import Defect as D
from detcheck.core.defects import Table
from detcheck.core.encoding import UTF8
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.core.repairs import BAD_AREAS, REPAIRED_BY_DEFAULT, REPAIRED_ON_REQUEST, UNUSABLE_BOXES, OptIn
from detcheck.datasets.coco.nesting import polygons_in
from detcheck.datasets.repair_command import repair_command
from detcheck.rules.run import Run
from detcheck.utils import paths

if TYPE_CHECKING:
    from detcheck.datasets.coco.locate import CocoRows
    from detcheck.datasets.dataset import Column

_MISSHAPEN = (D.FLAT_POLYGON, D.NESTED_POLYGON, D.SHORT_POLYGON, D.RAGGED_POLYGON, D.NO_WHOLE_POLYGON)
# A row with the first defect is repaired if it also has the second one.
_CAUSES = {D.UNKNOWN_IMAGE: D.IMAGE_ID_TYPE_DIFFERS, D.UNKNOWN_CATEGORY: D.CATEGORY_ID_TYPE_DIFFERS}
# A row with the first defect is not repaired if it also has one of the others.
_OBSTACLES = {
    **dict.fromkeys(BAD_AREAS, (*UNUSABLE_BOXES, D.CORNER_BOX, D.CENTRE_BOX, D.NORMALISED_BOX)),
    D.NO_NUM_KEYPOINTS: (D.NO_KEYPOINTS, D.MALFORMED_KEYPOINTS),
}
_UNCLEAR_CATEGORIES = (D.CATEGORY_WITHOUT_ID, D.CATEGORY_WITHOUT_NAME, D.SHARED_CATEGORY_ID)


def with_repair(fix: str, run: Run[Plan], split: Split, defect: D, rows: Column) -> str:
    """Return the fix for the rows of a split that have a defect."""
    coco = _coco_rows(run, split)
    options = _options_for(run, split, coco, defect, rows) if coco else None
    if coco is None or options is None:
        return fix
    if defect.table is Table.CATEGORY:
        return with_repair_of_splits(fix, run, split, options=options)
    drops = OptIn.DROP_UNUSABLE.value in options
    return _with_command(
        fix, "a copy without them" if drops else "a repaired copy", repair_command([coco.path], options)
    )


def with_repair_of_splits(fix: str, run: Run[Plan], *needed: Split, options: Sequence[str] = ()) -> str:
    """Return the fix for a problem of the categories, whose repair must be the same in all splits of the run."""
    if not all(_coco_rows(run, split) for split in needed):
        return fix
    splits = [split for split in run.plan.splits if split.opened or split in needed]
    files = {os.path.realpath(coco.path): coco.path for split in splits if (coco := _coco_rows(run, split))}
    what = "repaired copies" if len(files) > 1 else "a repaired copy"
    return _with_command(fix, what, repair_command(list(files.values()), options))


def with_shared_categories(fix: str, run: Run[Plan], first: Split, second: Split) -> str:
    """Return the fix for two splits with different categories. They are matched only by their exact names."""
    names = [{category.name for category in run.dataset(split).categories} for split in (first, second)]
    is_unclear = any(run.dataset(split).has(*_UNCLEAR_CATEGORIES).any() for split in (first, second))
    if is_unclear or not (names[0] <= names[1] or names[1] <= names[0]):  # the others may be renamed
        return fix
    return with_repair_of_splits(fix, run, first, second)


def _with_command(fix: str, what: str, command: str) -> str:
    return f"{fix}; this command writes {what}: {command}" if fix else f"write {what}: {command}"


def _coco_rows(run: Run[Plan], split: Split) -> CocoRows | None:
    """Return the rows of a split's file, if it is one that can be repaired."""
    from detcheck.datasets.coco.locate import CocoRows  # imports NumPy

    if not (split.has_objects and run.is_readable(split)):
        return None
    dataset = run.dataset(split)
    if isinstance(dataset.rows, CocoRows) and dataset.rows.encoding == UTF8 and not dataset.has(D.NO_IMAGES).any():
        return dataset.rows
    return None


def _options_for(run: Run[Plan], split: Split, coco: CocoRows, defect: D, rows: Column) -> list[str] | None:
    """Return the options with which these rows are repaired, or None if they cannot be."""
    dataset = run.inspected(split)
    if defect is D.FILE_MISSING:
        return _options_for_name(run, split, dataset.file_names[rows[0]])
    if defect in _MISSHAPEN:
        return [] if polygons_in(coco.item(defect.table, int(rows[0]))["segmentation"]) else None
    if defect in _OBSTACLES and dataset.has(*_OBSTACLES[defect])[rows].all():
        return None
    if defect in REPAIRED_BY_DEFAULT or (defect in _CAUSES and dataset.has(_CAUSES[defect])[rows].any()):
        return []
    option = REPAIRED_ON_REQUEST.get(defect)
    if option is None or (option is OptIn.DROP_UNUSABLE and dataset.has(defect).all()):
        return None
    if option is OptIn.SIZES:
        folder = paths.display_path(run.plan.launch.locate(split.source.images))
        return [option.value, folder] if os.path.isdir(folder) else None
    return [option.value]


def _options_for_name(run: Run[Plan], split: Split, file_name: str) -> list[str] | None:
    with_slashes = file_name.replace("\\", "/")
    for name, options in ((with_slashes, []), (with_slashes.rpartition("/")[2], [OptIn.STRIP_FOLDERS.value])):
        if name != file_name and os.path.isfile(run.plan.launch.locate(paths.join(split.source.images, name))):
            return options
    return None
