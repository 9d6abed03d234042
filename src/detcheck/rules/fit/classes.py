"""Classes that cap the mean AP: those without boxes, and those whose boxes are divided between two spellings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from detcheck.core.defects import Defect
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.classes.categories import differing_labels
from detcheck.rules.classes.category_lists import list_problem, similar_names
from detcheck.rules.data.messages import MAX_EXAMPLES
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run, labeled_splits
from detcheck.utils.records import replace
from detcheck.utils.text import have, join_names, plural, quote

# The boxes of an image with one of these defects are not known.
_UNREAD_BOXES = (
    Defect.SHORT_LIST_LINE,
    Defect.SWAPPED_LIST_LINE,
    Defect.XML_MISSING,
    Defect.XML_BROKEN,
    Defect.XML_NOT_TEXT,
    Defect.LABELS_MISSING,
    Defect.LABELS_NOT_NUMBERS,
    Defect.LABELS_NOT_SIX_COLUMNS,
    Defect.NO_LABELS_FOUND,
    Defect.LABELS_ELSEWHERE,
    Defect.ROW_NOT_NUMBERS,
    Defect.NOT_AN_EXAMPLE,
    Defect.MISTYPED_FEATURE,
    Defect.UNEVEN_CORNERS,
)


class ClassWithoutBoxes(Rule):
    """A class counts toward the mean AP, but has no box to learn from, or none to find.

    ## Why is this bad?

    A class that has boxes only in the evaluation set gets an AP of 0, and every class has the same weight in the mean.
    With one such class among four, a perfect model gets 75%. This happens to rare classes when a small dataset is split
    at random.

    Most metrics leave out a class that has no box in the evaluation set. Detectron2's `PascalVOCDetectionEvaluator`
    counts it as 0, or reports NaN, so for that evaluator it is a finding too.

    ## Example

    The evaluation set has a house. The training set lists that class too, but has no box of it:

    ```json coco
    {"images": [{"id": 2, "file_name": "2.png", "width": 96, "height": 144},
                {"id": 3, "file_name": "3.png", "width": 128, "height": 128}],
     "annotations": [{"id": 1, "image_id": 2, "category_id": 1, "bbox": [4, 100, 28, 28], "area": 784, "iscrowd": 0},
                     {"id": 2, "image_id": 2, "category_id": 2, "bbox": [10, 8, 48, 48], "area": 2304, "iscrowd": 0},
                     {"id": 3, "image_id": 3, "category_id": 3, "bbox": [36, 40, 60, 60], "area": 3600, "iscrowd": 0}]}
    ```

    ## Fix

    Split the data so that each class has boxes in both sets, or remove the class from both. Here the training set gets
    a house:

    ```json coco
    {"images": [{"id": 1, "file_name": "1.png", "width": 160, "height": 96},
                {"id": 2, "file_name": "2.png", "width": 96, "height": 144},
                {"id": 3, "file_name": "3.png", "width": 128, "height": 128}],
     "annotations": [{"id": 1, "image_id": 2, "category_id": 1, "bbox": [4, 100, 28, 28], "area": 784, "iscrowd": 0},
                     {"id": 2, "image_id": 2, "category_id": 2, "bbox": [10, 8, 48, 48], "area": 2304, "iscrowd": 0},
                     {"id": 3, "image_id": 3, "category_id": 3, "bbox": [36, 40, 60, 60], "area": 3600, "iscrowd": 0},
                     {"id": 4, "image_id": 1, "category_id": 4, "bbox": [90, 30, 52, 52], "area": 2704, "iscrowd": 0}]}
    ```
    """

    name = "class-without-boxes"
    topic = Topic.CATEGORIES


class SimilarClassNames(Rule):
    """Two class names differ only in letter case or spacing, and both have boxes.

    ## Why is this bad?

    They are two classes for the model. It has to tell apart objects of one kind, and a detection under the other
    spelling counts as false. This happens when several people type the names, or when datasets are merged.

    Spaces, `_` and `-` between words count as spacing. Names of one or two letters, such as `a` and `A`, may differ in
    case, and so may a single letter at the end, as in `letter_a` and `letter_A`.

    ## Example

    ```json coco
    {"categories": [{"id": 1, "name": "square"}, {"id": 2, "name": "triangle"},
                    {"id": 3, "name": "diamond"}, {"id": 4, "name": "Square"}]}
    ```

    And in the evaluation set:

    ```json coco val
    {"categories": [{"id": 1, "name": "square"}, {"id": 2, "name": "triangle"},
                    {"id": 3, "name": "diamond"}, {"id": 4, "name": "Square"}]}
    ```

    ## Fix

    Give all these boxes one category, and remove the other. If the classes do differ, give them clearer names:

    ```json coco
    {"categories": [{"id": 1, "name": "square"}, {"id": 2, "name": "triangle"},
                    {"id": 3, "name": "diamond"}, {"id": 4, "name": "house"}]}
    ```

    And in the evaluation set:

    ```json coco val
    {"categories": [{"id": 1, "name": "square"}, {"id": 2, "name": "triangle"},
                    {"id": 3, "name": "diamond"}, {"id": 4, "name": "house"}]}
    ```
    """

    name = "similar-class-names"
    topic = Topic.CATEGORIES


def _evaluation_sets(run: Run[Plan]) -> list[Split]:
    """Return the evaluation sets in which the class of every box is known. The others already have a finding."""
    try:
        if run.plan.head is None:
            return []
    except Unknown:
        return []  # the checks of the class count report the reason
    return [split for split in labeled_splits(run) if split.role is Role.EVAL and _has_known_classes(run, split)]


def _has_known_classes(run: Run[Plan], split: Split) -> bool:
    loaded = run.loaded(split)
    if not loaded.hits.keys().isdisjoint(_UNREAD_BOXES):
        return False
    return bool(loaded.dataset.category.min(initial=0) >= 0) and list_problem(loaded.dataset) is None


def _boxes_by_label(run: Run[Plan], split: Split) -> Counter[int]:
    """Count the boxes that are trained on or scored, and those that the loader drops with a finding of its own."""
    loaded = run.loaded(split)
    dataset = loaded.dataset
    if split.role is Role.TRAIN:
        counted = loaded.annotations | ~dataset.has(Defect.CROWD)
        if split.limit is not None:
            counted &= dataset.of_image(loaded.images, default=False)
    else:
        counted = loaded.annotations & ~dataset.has(Defect.CROWD, Defect.DIFFICULT)
    boxes: Counter[int] = Counter()
    for label, count in zip(run.labels(split), dataset.per_category(counted).tolist(), strict=True):
        boxes[label] += count
    return boxes


def _untrained_labels(run: Run[Plan], training_sets: Sequence[Split], evaluated: Split) -> set[int]:
    """Return the labels that the head and the training sets have, and no training box has.

    There are none if another rule reports a problem with the classes, because that may be the cause.
    """
    boxes: Counter[int] = Counter()
    try:
        for train in training_sets:
            if not _has_known_classes(run, train) or differing_labels(run, train, evaluated):
                return set()
            boxes.update(_boxes_by_label(run, train))
    except Unknown:
        return set()
    head = run.plan.head
    assert head is not None
    trained = {label for label, count in boxes.items() if count}
    if not trained or max(trained) >= head.classes.value:
        return set()  # empty-split or too-few-classes reports it
    return {label for label in boxes if label < head.classes.value} - trained


@check(ClassWithoutBoxes, each=_evaluation_sets)
def check_scored_classes_are_trained(run: Run[Plan], split: Split) -> Iterator[Finding]:
    training_sets = [one for one in run.splits(Role.TRAIN) if one.opened or one.was_trained_on]
    untrained = _untrained_labels(run, training_sets, split)
    if not untrained:
        return
    scored = {label: count for label, count in _boxes_by_label(run, split).items() if count}
    dataset = run.dataset(split)
    labels = run.labels(split)
    misspelled = {row for rows in _spelled_twice(run, split) for row in rows}  # similar-class-names reports them
    rows = [row for row, label in enumerate(labels) if label in scored and label in untrained and row not in misspelled]
    if not rows:
        return
    names = join_names(str(dataset.categories[row]) for row in rows)
    message = (
        f"{len(rows):,} of {plural(len(scored), 'class')} with boxes in {split.name} {have(len(rows))} none in "
        f"{join_names((train.name for train in training_sets), last='or')}: {names}"
    )
    limit = _limit_of_mean(len(rows), len(scored))
    outcome = run.plan.outcomes.degraded(f"cannot learn such a class, so its AP is 0, and {limit}")
    related = [
        Related(dataset.category_place(row), f"{dataset.categories[row]} has {plural(scored[labels[row]], 'box')}")
        for row in rows[:MAX_EXAMPLES]
    ]
    fix = "move some images with such a class into the training set, or remove the class from both sets"
    yield ClassWithoutBoxes.at(related[0].place, message, outcome, fix=fix, related=related)


@check(ClassWithoutBoxes, each=_evaluation_sets)
def check_scored_classes_have_objects(run: Run[Plan], split: Split) -> Iterator[Finding]:
    outcome = split.if_class_is_absent
    if outcome is None:
        return
    dataset = run.dataset(split)
    scored = _boxes_by_label(run, split)
    absent = [row for row, label in enumerate(run.labels(split)) if not scored[label]]
    if not absent:
        return
    kind = 'box that is not "difficult"' if dataset.per_category()[absent].any() else "box"
    names = join_names(str(dataset.categories[row]) for row in absent)
    message = (
        f"{len(absent):,} of {plural(len(scored), 'class')} {have(len(absent))} no {kind} in {split.name}: {names}"
    )
    outcome = replace(outcome, consequence=f"{outcome.consequence}, so {_limit_of_mean(len(absent), len(scored))}")
    fix = "add images with such a class to the evaluation set, or list only the classes that the data has"
    yield ClassWithoutBoxes.at(split.place, message, outcome, fix=fix)


def _limit_of_mean(lost: int, classes: int) -> str:
    percent = round(100 * (1 - lost / classes), 2)
    return f"the mean AP is at most {percent:g}%"


def _boxes_by_name(run: Run[Plan]) -> Counter[str]:
    """Count the boxes of all datasets together, because each spelling may be used in only one of them."""
    datasets = map(run.dataset, labeled_splits(run))
    distinct = {id(dataset): dataset for dataset in datasets}  # two splits may share one
    boxes: Counter[str] = Counter()
    for dataset in distinct.values():
        for category, count in zip(dataset.categories, dataset.per_category().tolist(), strict=True):
            boxes[category.name] += count
    return boxes


def _spelled_twice(run: Run[Plan], split: Split) -> list[list[int]]:
    """Return the rows of each group of similar names of which more than one has boxes."""
    names = [category.name for category in run.dataset(split).categories]
    groups = similar_names(names)
    boxes = _boxes_by_name(run) if groups else Counter()
    used = ([row for row in rows if boxes[names[row]]] for rows in groups)
    return [rows for rows in used if len(rows) > 1]


@check(SimilarClassNames)
def check_class_names_differ(run: Run[Plan]) -> Iterator[Finding]:
    reported: set[frozenset[str]] = set()
    for split in labeled_splits(run):
        dataset = run.dataset(split)
        names = [category.name for category in dataset.categories]
        groups = [rows for rows in _spelled_twice(run, split) if frozenset(names[row] for row in rows) not in reported]
        if not groups:
            continue
        reported.update(frozenset(names[row] for row in rows) for rows in groups)
        boxes = _boxes_by_name(run)
        spellings = join_names(quote(names[row]) for row in groups[0])
        message = f"the classes {spellings} of {split.name} differ only in letter case or spacing"
        if len(groups) > 1:
            message += f"; {len(groups):,} names have several spellings"
        shown = [row for rows in groups[:MAX_EXAMPLES] for row in rows[:MAX_EXAMPLES]]
        related = [
            Related(dataset.category_place(row), f"{quote(names[row])} has {plural(boxes[names[row]], 'box')}")
            for row in shown
        ]
        rarest = min(groups[0], key=lambda row: boxes[names[row]])
        finding = SimilarClassNames.at(
            dataset.category_place(rarest),
            message,
            run.plan.outcomes.degraded(
                "treats each spelling as a separate class, so a detection with the other one counts as false"
            ),
            fix="use one spelling for all these boxes, remove the other from the list, and lower the class count",
            related=related,
        )
        yield replace(finding, datasets=[run.name_of(split)])
