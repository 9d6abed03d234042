"""Finds the problems of a category list that make its length a wrong class count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from detcheck.config.lookalikes import composed
from detcheck.core.defects import Defect
from detcheck.core.plan.sources import Format
from detcheck.utils.patterns import regex
from detcheck.utils.text import have, join_names, plural, quote

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset

# What separates two words. Between two digits it is part of a number, as in "1-2", and so is a sign, as in "A-".
_SPACING = regex(r"(?<=[^\W\d_])[\s_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d_])|[\u200b\ufeff]")
_MAX_SYMBOL_LENGTH = 2  # in such a name the case has a meaning, as for the letters "a" and "A", or a chess piece


class ListProblem(Struct, frozen=True):
    row: int  # the first entry that shows it
    description: str
    fix: str
    surplus: int | None  # how many entries the fix removes, or None if the user has to choose


def list_problem(dataset: Dataset) -> ListProblem | None:
    """Return what must be repaired in a dataset's list of categories before its entries can be counted."""
    names = [category.name for category in dataset.categories]
    for defect in (Defect.CATEGORY_WITHOUT_ID, Defect.SHARED_CATEGORY_ID):
        if rows := _rows(dataset, defect):
            description = f"{len(rows):,} of them {have(len(rows))} {defect.text}"
            return ListProblem(rows[0], description, defect.fix, surplus=None)

    distinct = len(set(filter(None, names)))
    if rows := _rows(dataset, Defect.REPEATED_CATEGORY):
        description = f"its {plural(distinct, 'category')} are repeated" if distinct > 1 else "one category is repeated"
        return ListProblem(rows[0], description, Defect.REPEATED_CATEGORY.fix, len(names) - distinct)
    rows = _rows(dataset, Defect.CATEGORY_WITHOUT_NAME)
    if rows and dataset.format is Format.VOC:
        description = f"it has {plural(len(rows), 'blank line')}"
        return ListProblem(rows[0], description, "remove the blank lines", len(rows))

    first = 1 if _starts_with_parent(dataset) else 0
    uses = Counter(filter(None, names[first:]))
    rows = [row for row in range(first, len(names)) if uses[names[row]] > 1]
    if rows:
        description = f"{len(rows):,} of them have {Defect.SHARED_CATEGORY_NAME.text}"
        return ListProblem(rows[0], description, "merge or rename the categories that have the same name", surplus=None)

    groups = similar_names(names)
    boxes = dataset.per_category().tolist() if groups else []
    for group in groups:
        if sum(boxes[row] > 0 for row in group) > 1:
            description = f"{join_names(quote(names[row]) for row in group)} differ only in letter case or spacing"
            return ListProblem(group[0], description, "merge or rename the categories with similar names", surplus=None)
    return None


def similar_names(names: Sequence[str]) -> Sequence[Sequence[int]]:
    """Return the rows of each group of different names that are equal apart from letter case and spacing."""
    return _similar_names(tuple(names))


@lru_cache(maxsize=2)  # several checks ask about one list, which can have over 10,000 names
def _similar_names(names: tuple[str, ...]) -> Sequence[Sequence[int]]:
    groups: dict[str, dict[str, int]] = {}
    for row, name in enumerate(names):
        if key := _without_case_and_spacing(composed(name).strip()):
            groups.setdefault(key, {})[name] = row
    return [sorted(group.values()) for group in groups.values() if len(group) > 1]


def _without_case_and_spacing(name: str) -> str:
    """Return what the spellings of one name have in common. A symbol keeps its case, also as in "letter_A"."""
    joined = _SPACING.sub("", name)
    if len(joined) <= _MAX_SYMBOL_LENGTH:
        return joined
    if name[-2] in " _-":
        return joined[:-1].casefold() + joined[-1]
    return joined.casefold()


def _rows(dataset: Dataset, defect: Defect) -> list[int]:
    return dataset.has(defect).nonzero()[0].tolist()


def _starts_with_parent(dataset: Dataset) -> bool:
    """Roboflow lists an unused parent category as id 0, often with the name of a real one. It must be counted."""
    if dataset.format is not Format.COCO or not dataset.categories:
        return False
    return dataset.categories[0].id == 0 and not dataset.per_category()[0]
