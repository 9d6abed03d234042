"""Describes the rows that have a defect: how many there are, and the first few."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from detcheck.core.defects import Defect, Table
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Format
from detcheck.core.plan.splits import Split
from detcheck.datasets.file_fixes import MISSING_FILES, file_fix, file_of
from detcheck.rules.data.repair_command import with_repair
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import have, plural

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset
    from detcheck.rules.simulation import Hit

MAX_EXAMPLES = 3
# A loader reacts to the first defect of each pair, and the second says why a row has it.
_CAUSES = {
    Defect.UNKNOWN_IMAGE: Defect.IMAGE_ID_TYPE_DIFFERS,
    Defect.UNKNOWN_CATEGORY: Defect.CATEGORY_ID_TYPE_DIFFERS,
}
# The remark on an image is about its file, so it does not explain these.
_WITHOUT_LABELS = (Defect.NO_OBJECTS, Defect.NOTHING_LEFT, Defect.NO_LABELLED_KEYPOINTS, Defect.PAST_LIMIT)


def _text_and_fix(dataset: Dataset, hit: Hit) -> tuple[str, str]:
    defect = hit.reaction.defect
    fix = hit.reaction.fix or defect.fix
    cause = _CAUSES.get(defect)
    if cause is None:
        return defect.text, fix
    explained = int(dataset.has(cause)[hit.rows].sum())
    if explained == len(hit.rows):
        return cause.text, cause.fix
    if explained:
        return f"{defect.text}; {explained:,} of them {have(explained)} {cause.text}", f"{cause.fix}; otherwise, {fix}"
    return defect.text, fix


def describe(rule: type[Rule], run: Run[Plan], split: Split, hit: Hit) -> Finding:
    """Return one finding for all the rows that have a defect."""
    dataset = run.loaded(split).dataset
    defect = hit.reaction.defect
    outcome = hit.reaction.outcome
    assert outcome is not None
    name = dataset.name
    if defect.table is Table.FILE:
        place = dataset.rows.show(defect.table, 0, "").place
        fix = with_repair(hit.reaction.fix or defect.fix, run, split, defect, hit.rows)
        return rule.at(place, f"{name} has {defect.text}", outcome, fix=fix)

    rows = hit.rows[:MAX_EXAMPLES].tolist()
    examples = [_example(dataset, defect, row) for row in rows]
    if defect.table is Table.CATEGORY:  # the categories may have a file of their own
        name = os.path.basename(examples[0].place.path)
    total = plural(len(dataset.defects[defect.table]), defect.table.value)
    text, fix = _text_and_fix(dataset, hit)
    message = f"{len(hit.rows):,} of {total} in {name} {have(len(hit.rows))} {text}"
    if not run.reads_data:  # a snapshot has no single rows
        return rule.at(examples[0].place, message, outcome, fix=fix)
    fix = file_fix(dataset, defect, rows[0], split.source, run.plan) or fix
    fix = with_repair(fix, run, split, defect, hit.rows)
    if defect in MISSING_FILES:
        path = file_of(dataset, defect, rows[0], split.source)
        if path:
            message += f", such as {os.path.normpath(path)}"
    return rule.at(examples[0].place, message, outcome, fix=fix, related=examples)


def _example(dataset: Dataset, defect: Defect, row: int) -> Related:
    example = dataset.rows.show(defect.table, row, defect.field)
    remarks = dataset.label_remarks if defect.scope.format == Format.LABEL_MAPS else dataset.image_remarks
    remark = remarks.get(row) if defect.table is Table.IMAGE else None
    if remark and defect not in _WITHOUT_LABELS:
        return Related(example.place, f"{example.message}; {remark}")
    return example
