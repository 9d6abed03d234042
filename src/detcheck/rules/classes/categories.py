"""Compares the categories of the training set with those of the evaluation set and the test set."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.classes.category_lists import list_problem
from detcheck.rules.data.repair_command import with_shared_categories
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names, plural, quote

_SCORED_WRONGLY = Outcome(Severity.ERROR, "detections are scored against another class, so a good model gets AP 0")
_NAMED_WRONGLY = Outcome(Severity.ERROR, "detections are shown under the name of another class")
_RENAMED = Outcome(
    Severity.WARNING, "classes are paired by position; that is right only if the two names mean the same"
)
_NOT_READ = Outcome(Severity.NOTE, "this run does not read it, but inference would show wrong names")


class CategoryMismatch(Rule):
    """A label means one category in training, and another in evaluation or prediction.

    ## Why is this bad?

    Nothing crashes. Detections are scored against the wrong class, so a good model gets an AP near 0, or they are shown
    with the wrong name. This happens when each split is converted separately, and the converter lists the categories in
    the order in which it finds them.

    ## Example

    The training set lists square, triangle, diamond and house. The evaluation set has another order:

    ```json coco val
    {"categories": [{"id": 1, "name": "triangle"}, {"id": 2, "name": "square"},
                    {"id": 3, "name": "diamond"}, {"id": 4, "name": "house"}]}
    ```

    ## Fix

    Convert all splits with the same list of categories, in the same order:

    ```json coco val
    {"categories": [{"id": 1, "name": "square"}, {"id": 2, "name": "triangle"},
                    {"id": 3, "name": "diamond"}, {"id": 4, "name": "house"}]}
    ```
    """

    name = "category-mismatch"
    topic = Topic.CATEGORIES


class MissingCategory(Rule):
    """The evaluation set lists fewer categories than the model is trained on.

    ## Why is this bad?

    The evaluation crashes as soon as the model predicts a class that is not listed. Many converters list only the
    categories that they find, so a rare class is often missing from a small evaluation set.

    ## Example

    The model has 4 classes, and the evaluation set has no house:

    ```json coco val
    {"categories": [{"id": 1, "name": "square"}, {"id": 2, "name": "triangle"}, {"id": 3, "name": "diamond"}],
     "annotations": [{"id": 1, "image_id": 5, "category_id": 2, "bbox": [6, 30, 44, 44], "area": 1936, "iscrowd": 0}]}
    ```

    ## Fix

    List every category in every split, even if it has no boxes there. Add this to `categories`:

    ```json category val add
    {"id": 4, "name": "house"}
    ```
    """

    name = "missing-category"
    topic = Topic.CATEGORIES
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


class _Entry(Struct, frozen=True):
    """An entry of a list of categories."""

    row: int
    name: str

    @property
    def key(self) -> str:
        return name_key(self.name)


def name_key(name: str) -> str:
    """Return a class name without letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name)).casefold() or name


def _split_pairs(run: Run[Plan]) -> Iterator[tuple[Split, Split]]:
    """Yield each training split with each split that turns its labels back into categories."""
    run.require_data_or_snapshot()
    if run.plan.head is None:
        return
    others = [split for split in run.plan.splits if split.role is not Role.TRAIN and split.has_objects]
    for train in run.splits(Role.TRAIN):
        for other in others:
            if train.has_objects and (other.opened or _is_separate_test_set(run, other, others)):
                yield train, other


def _is_separate_test_set(run: Run[Plan], split: Split, others: list[Split]) -> bool:
    """Return whether a split that the run does not read is a test set with an existing file of its own."""
    if split.role is not Role.TEST or not run.is_readable(split):
        return False
    return not any(other.opened and run.same_file(other, split) for other in others)


@check(CategoryMismatch, each=_split_pairs)
def check_categories_agree(run: Run[Plan], pair: tuple[Split, Split]) -> Iterator[Finding]:
    train, other = pair
    if _lists_too_few(run, train, other):
        return  # missing-category reports it, with the same fix
    differing = differing_labels(run, train, other)
    if not differing:
        return
    trained = _entries_by_label(run, train)
    evaluated = _entries_by_label(run, other)
    trained_keys = {entry.key for entry in trained.values()}
    evaluated_keys = {entry.key for entry in evaluated.values()}
    moved = [
        label for label in differing if trained[label].key in evaluated_keys or evaluated[label].key in trained_keys
    ]

    label = (moved or differing)[0]
    subject = f"id {label + 1}" if run.plan.head and run.plan.head.by_id else f"class {label}"
    message = (
        f"{subject} is {quote(trained[label].name)} in {train.name}, but {quote(evaluated[label].name)} in {other.name}"
    )
    if len(differing) > 1:
        message += f"; {plural(len(differing), 'class')} differ"
    order = join_names((quote(entry.name) for entry in trained.values()), 8)
    yield CategoryMismatch.at(
        run.dataset(other).category_place(evaluated[label].row),
        message,
        _mismatch_outcome(other, is_reordered=bool(moved)),
        fix=with_shared_categories(_same_list_fix(run, train), run, train, other),
        related=[Related(run.dataset(train).category_place(trained[label].row), f"{train.name} lists {order}")],
    )


def differing_labels(run: Run[Plan], train: Split, other: Split) -> list[int]:
    """Return the labels that have boxes, and different names in the two splits."""
    trained = _entries_by_label(run, train)
    evaluated = _entries_by_label(run, other)
    train_boxes = run.dataset(train).per_category()
    other_boxes = run.dataset(other).per_category()
    differing = []
    for label in sorted(trained.keys() & evaluated.keys()):
        first = trained[label]
        second = evaluated[label]
        has_boxes = train_boxes[first.row] or other_boxes[second.row]
        if has_boxes and first.name and second.name and first.key != second.key:
            differing.append(label)
    return differing


def _mismatch_outcome(split: Split, *, is_reordered: bool) -> Outcome:
    if not split.opened:
        return _NOT_READ
    if not is_reordered:
        return _RENAMED
    return _SCORED_WRONGLY if split.role is Role.EVAL else _NAMED_WRONGLY


@check(MissingCategory, each=_split_pairs)
def check_categories_are_listed(run: Run[Plan], pair: tuple[Split, Split]) -> Iterator[Finding]:
    train, other = pair
    head = run.plan.head
    if not (head and head.if_unlisted and _lists_too_few(run, train, other)):
        return
    listed = {entry.key for entry in _entries_by_label(run, other).values()}
    trained = list(_entries_by_label(run, train).values())
    missing = [entry for entry in trained if entry.key not in listed] or trained[-1:]
    names = join_names(quote(entry.name) for entry in missing)
    yield MissingCategory.at(
        run.dataset(other).category_place(0),
        f"{other.name} lists {plural(len(run.dataset(other).categories), 'category')}, but {head.classes}",
        head.if_unlisted(run.class_count(other)),
        fix=with_shared_categories(_same_list_fix(run, train), run, train, other),
        related=[Related(run.dataset(train).category_place(missing[0].row), f"it lacks {names}")],
    )


def _entries_by_label(run: Run[Plan], split: Split) -> dict[int, _Entry]:
    categories = run.dataset(split).categories
    return {label: _Entry(row, categories[row].name) for row, label in enumerate(run.labels(split)) if label >= 0}


def _lists_too_few(run: Run[Plan], train: Split, other: Split) -> bool:
    head = run.plan.head
    if not (head and head.if_unlisted and train.opened and other.opened):
        return False
    return run.class_count(other) < head.classes.value <= run.class_count(train)


def _same_list_fix(run: Run[Plan], train: Split) -> str:
    """Return the fix, which must not copy a wrong list to another split."""
    if problem := list_problem(run.dataset(train)):
        return f"in {train.name}, {problem.fix}; then give both splits the same list"
    return f"list the categories of {train.name} here, in the same order"
