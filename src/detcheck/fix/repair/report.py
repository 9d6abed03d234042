"""Says what a repair has changed, what that means for the classes, and what is left for a person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect as D
from detcheck.core.defects import Table
from detcheck.core.plan.sources import Category, Format
from detcheck.core.repairs import REPAIRED_ON_REQUEST, OptIn
from detcheck.datasets.coco.locate import LIST_OF
from detcheck.datasets.dataset import Column
from detcheck.fix.repair.categories import CannotMatch, shared_list, unused_supercategories
from detcheck.fix.repair.edits import Tally
from detcheck.fix.repair.file import CocoFile, Copy, Job
from detcheck.fix.repair.geometry import other_normalized_form
from detcheck.output.terminal import safe
from detcheck.utils.text import have, plural, quote

_NOUNS = {name: table.value for table, name in LIST_OF.items()}
# No framework crashes on these, or learns a wrong label from them.
_MINOR = (
    *(D.BACKGROUND_CATEGORY, D.REPEATED_IMAGE, D.NO_ANNOTATIONS),
    *(D.BOX_PAST_EDGE, D.BOX_MOSTLY_OUTSIDE, D.DUPLICATE_BOX, D.SHORT_LATER_POLYGON),
)
_DECISIONS = {
    D.SHARED_IMAGE_ID: "the file does not say which image each annotation with that id belongs to; "
    "export it again, or number the images of each part separately before you merge files",
    D.SHARED_CATEGORY_ID: "the file does not say which category each annotation with that id has; "
    "remove the wrong entry, or export the file again",
    D.REPEATED_CATEGORY: f"their other fields differ; remove one, or pass {OptIn.MERGE_NAMES.value} to keep the first",
    D.REPEATED_IMAGE: "their other fields differ; remove the wrong one",
    D.NO_CATEGORY: "the file does not say which class these objects have; add category_id, or export it again",
}
_FORMS = {OptIn.CORNERS: "two corners", OptIn.CENTERS: "a center and a size", OptIn.NORMALIZED: "normalized"}


class Problem(Struct, frozen=True):
    """Something that was not repaired."""

    text: str
    fix: str
    is_minor: bool = False


class FileReport(Struct, frozen=True):
    copy: Copy
    changes: list[str]
    notes: list[str]
    left: list[Problem]


class Report(NamedTuple):
    files: list[FileReport]
    unmatched: str  # why the files have not got one list of categories

    @property
    def open_problems(self) -> int:
        """The number of problems that are left and can harm a run."""
        return bool(self.unmatched) + sum(not problem.is_minor for file in self.files for problem in file.left)

    def to_text(self) -> str:
        lines = []
        for file in self.files:
            lines.append(f"{file.copy.source} -> {file.copy.output}")
            lines += [f"  changed: {change}" for change in file.changes] or ["  nothing was changed"]
            lines += [f"  note:    {note}" for note in file.notes]
            for problem in file.left:
                lines += [
                    f"  {'note:' if problem.is_minor else 'left:':8} {problem.text}",
                    f"{'':11}fix: {problem.fix}",
                ]
            lines.append("")
        if self.unmatched:
            lines += [f"left: the files still have different categories, because {self.unmatched}", ""]
        count = self.open_problems
        left = f"{plural(count, 'problem')} {'is' if count == 1 else 'are'} left for you to decide. " if count else ""
        copies = "it" if len(self.files) == 1 else "them"
        lines.append(f"Wrote and checked {plural(len(self.files), 'file')}. {left}Use {copies} in your config.")
        return "\n".join(map(safe, lines))


def summarize(job: Job, tallies: Sequence[Tally], original_categories: Sequence[Sequence[Category]]) -> Report:
    files = []
    for file, tally, categories in zip(job.files, tallies, original_categories, strict=True):
        changes = [_describe_change(list_name, done, count) for (list_name, done), count in tally.items()]
        notes = [*_class_notes(categories, file.dataset.categories), *_unused_options(file, job, changes)]
        files.append(FileReport(file.copy, changes, notes, list(_problems(file, job))))
    try:
        shared_list(job.files)
    except CannotMatch as reason:
        return Report(files, str(reason))
    return Report(files, "")


def _describe_change(list_name: str, done: str, count: int) -> str:
    if list_name in _NOUNS:
        return f"{plural(count, _NOUNS[list_name])} {done}"
    return f"{plural(count, 'entry')} of {quote(list_name)} {done}" if list_name else done


def _class_notes(old: Sequence[Category], new: Sequence[Category]) -> Iterator[str]:
    """Say how the classes have changed. PaddleDetection numbers them in the order of the list, Detectron2 by id."""
    if old and len(old) != len(new):
        yield f"the class count is now {len(new):,}, and was {len(old):,}; set it in your config"
    orders = [(old, new)]
    with suppress(TypeError):  # no framework can sort ids of mixed type
        orders.append((sorted(old, key=_id_of), sorted(new, key=_id_of)))
    for old_order, new_order in orders:
        old_index = {category.name: index for index, category in enumerate(old_order)}
        for name, index in {category.name: index for index, category in enumerate(new_order)}.items():
            if old_index.get(name, index) != index:
                yield (
                    f"the class order has changed ({quote(name)} was class {old_index[name]}, and is now {index}), "
                    "so a model that was trained on the old file predicts other classes"
                )
                return


def _id_of(category: Category) -> Any:
    return category.id


def _unused_options(file: CocoFile, job: Job, changes: Sequence[str]) -> Iterator[str]:
    if OptIn.STRIP_FOLDERS in job.options and any("/" in name for name in file.dataset.file_names):
        yield f"{OptIn.STRIP_FOLDERS.value} has changed nothing, because two images would get the same name"
    if not any("had the box" in change for change in changes):
        for option, form in _FORMS.items():
            if option in job.options:
                yield f"{option.value} has changed nothing, because the file does not show that its boxes are {form}"


def _problems(file: CocoFile, job: Job) -> Iterator[Problem]:
    dataset = file.inspected
    parents = unused_supercategories(file, job.files)
    for row in parents:
        text = f"the category {dataset.categories[row]} only groups others, but counts as a class"
        yield Problem(text, f"count it, or pass {OptIn.DROP_SUPERCATEGORY.value}", is_minor=True)

    present = {table: int(np.bitwise_or.reduce(column)) for table, column in dataset.defects.items()}
    for defect in D:
        if not (defect.fix and defect.occurs_in(Format.COCO.value) and present[defect.table] & defect.bit):
            continue
        if defect.table is Table.FILE:
            yield Problem(f"the file has {defect.text}", defect.fix, defect in _MINOR)
            continue
        rows = np.flatnonzero(dataset.has(defect))
        if defect is D.SHARED_CATEGORY_NAME:
            rows = np.setdiff1d(rows, parents)
        elif defect.table is Table.ANNOTATION and defect not in (D.NO_IMAGE_ID, D.UNKNOWN_IMAGE):
            rows = np.setdiff1d(rows, file.links.nesting_rows.get("annotations", []))  # panoptic ones are no objects
        if len(rows):
            first = file.rows.show(defect.table, int(rows[0]), defect.field).place._replace(path=file.copy.output)
            text = f"{plural(len(rows), defect.table.value)} {have(len(rows))} {defect.text}, first at {first}"
            yield Problem(text, _fix(file, job, defect, rows), defect in _MINOR)


def _fix(file: CocoFile, job: Job, defect: D, rows: Column) -> str:
    fix = _DECISIONS.get(defect, defect.fix)
    option = REPAIRED_ON_REQUEST.get(defect)
    if defect is D.NORMALISED_BOX and other_normalized_form(file):
        return (
            f"they do not fit the images as [x, y, width, height]; pass {OptIn.NORMALIZED.value} with "
            f"{OptIn.CENTERS.value} if they are centers, as in YOLO, or with {OptIn.CORNERS.value}"
        )
    if option is OptIn.SIZES:
        return fix if file.copy.images else f"{fix}; or pass {option.value} DIR"
    drops_all = option is OptIn.DROP_UNUSABLE and len(rows) == len(file.dataset.defects[defect.table])
    if option is None or option in job.options or drops_all:
        return fix
    return f"{fix}; or pass {option.value}"
