"""Compares the class count of the head with the labels in the datasets."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.defects import Defect, Table
from detcheck.core.edit import Assign
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.plan.model import Head
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.classes.category_lists import ListProblem, list_problem
from detcheck.rules.data.repair_command import with_repair_of_splits
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run, opened_splits
from detcheck.utils.text import have, join_names, plural

_UNUSED_CLASSES = Outcome(Severity.WARNING, "the extra classes get no examples, and can only give false detections")


class TooFewClasses(Rule):
    """The model has fewer classes than the dataset.

    ## Why is this bad?

    A label that is too high causes an index error, which on a GPU appears as a device-side assert. Or it raises no
    error, and its objects are trained as background.

    ## Example

    The dataset of this PaddleDetection config lists 4 categories:

    ```yaml paddle
    num_classes: 3
    ```

    ## Fix

    Set the class count to the number of entries in the list of categories. Every entry takes a class, even if it has no
    boxes. With a label map, use its largest id.

    ```yaml paddle
    num_classes: 4
    ```

    If the list repeats ids or names, repair the list. In that case `--fix` does not change the class count.
    """

    name = "too-few-classes"
    topic = Topic.CLASS_COUNT


class TooManyClasses(Rule):
    """The model has more classes than the dataset.

    ## Why is this bad?

    Training runs, but the evaluation crashes when the model predicts a class that the dataset does not list. If no
    evaluation looks up the classes, this is a warning. Usually the count is still the 80 of a base config, or it
    includes the background, which the model adds by itself.

    ## Example

    The dataset of this Detectron2 script lists 4 categories:

    ```python script
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = 5  # 4 classes and the background
    ```

    ## Fix

    Set the class count to the number of categories:

    ```python script
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
    ```
    """

    name = "too-many-classes"
    topic = Topic.CLASS_COUNT


@check(TooFewClasses)
def check_labels_fit_head(run: Run[Plan]) -> Iterator[Finding]:
    head = run.plan.head
    if head is None:
        return
    for split in opened_splits(run):
        if split.role is Role.TEST:
            continue
        if finding := _labels_too_high(run, head, split):
            yield finding
            return


def _labels_too_high(run: Run[Plan], head: Head, split: Split) -> Finding | None:
    loaded = run.loaded(split)
    labels = run.labels(split)
    dataset = loaded.dataset
    boxes = dataset.per_category(loaded.annotations).tolist()
    too_high = [row for row, label in enumerate(labels) if label >= head.classes.value and boxes[row]]
    if not too_high:
        return None

    count = sum(boxes[row] for row in too_high)
    names = join_names(str(dataset.categories[row]) for row in too_high)
    first = int((loaded.annotations & (dataset.category == too_high[0])).argmax())
    example = dataset.rows.show(Table.ANNOTATION, first, "category_id").place
    related = [Related(example, f"{plural(count, 'box')} {have(count)} a class that the model does not have ({names})")]
    unused = [row for row in range(too_high[-1]) if not boxes[row]]
    if unused:
        category = dataset.categories[unused[0]]
        related.append(Related(dataset.category_place(unused[0]), f"{category} has no boxes, but takes a class"))
    outcome = head.if_too_few(split.role, labels[too_high[-1]])
    return _count_finding(TooFewClasses, run, head, split, outcome, related)


@check(TooManyClasses)
def check_classes_are_listed(run: Run[Plan]) -> Iterator[Finding]:
    splits = opened_splits(run)
    head = run.plan.head
    if head is None or not splits:
        return
    largest = max([split for split in splits if split.role is splits[0].role], key=run.class_count)
    if head.classes.value <= run.class_count(largest):
        return
    dataset = run.dataset(largest)
    used = [category for category, label in zip(dataset.categories, run.labels(largest), strict=True) if label >= 0]
    related = [Related(dataset.category_place(0), f"they are {join_names(map(str, used))}")]
    outcome = head.if_spare or _UNUSED_CLASSES
    evaluated = [split for split in splits if split.role is not Role.TRAIN]
    if head.if_unlisted and evaluated:
        # Another check reports an evaluation set that cannot be read. Assume that it lists the same classes.
        listed = min(run.class_count(split if run.is_readable(split) else largest) for split in evaluated)
        if listed < head.classes.value:
            outcome = head.if_unlisted(listed)
    yield _count_finding(TooManyClasses, run, head, largest, outcome, related)


def _count_finding(
    rule: type[Rule], run: Run[Plan], head: Head, split: Split, outcome: Outcome, related: list[Related]
) -> Finding:
    if problem := list_problem(run.dataset(split)):
        return _list_finding(rule, run, head, split, outcome, problem)
    classes = head.classes
    needed = run.class_count(split)
    listed = min(len(run.dataset(split).categories), needed)  # a config may use only some of the categories
    message = f"{classes}, but the {split.role.value} set has {plural(listed, 'class')}"
    fix = f"set {classes.name}: {needed}"
    file = run.plan.file_to_edit(classes.place)
    if file != classes.place.path:
        fix += f" in {file}"
    if needed > listed:
        message += f", whose ids go up to {needed}" if head.by_id else f", or {needed} with the background"
    elif classes.value == needed + 1 and head.may_count_background:
        fix += ", unless your model counts the background"
    elif classes.value == needed + 1:
        fix += " (the background is not counted)"
    for earlier in classes.overridden:
        if earlier.value == needed:
            related.append(Related(earlier.place, f"{earlier} here, but that is overridden later"))
            break
    is_fixable = outcome.severity is not Severity.NOTE and _is_only_answer(run, head, needed)
    edit = Assign(classes, needed) if is_fixable else None
    return rule.at(classes, message, outcome, fix=fix, related=related, edit=edit)


def _list_finding(
    rule: type[Rule], run: Run[Plan], head: Head, split: Split, outcome: Outcome, problem: ListProblem
) -> Finding:
    """Return a finding in the list of categories, for a count that does not fit because the list is wrong."""
    dataset = run.dataset(split)
    classes = head.classes
    entries = plural(len(dataset.categories), "entry")
    message = f"{classes}, but the category list of the {split.role.value} set has {entries}: {problem.description}"
    if problem.surplus is None:
        fix = f"{problem.fix}, then check {classes.name} again"
    else:
        needed = run.class_count(split) - problem.surplus
        if needed == classes.value:
            fix = f"{problem.fix}, and leave {classes.name} as it is"
        else:
            fix = f"{problem.fix}, then set {classes.name}: {needed}"
    if dataset.has(Defect.REPEATED_CATEGORY)[problem.row]:
        fix = with_repair_of_splits(fix, run, split)
    related = [Related(classes.place, f"{classes} here, and every entry of the list takes a class")]
    return rule.at(dataset.category_place(problem.row), message, outcome, fix=fix, related=related)


def _is_only_answer(run: Run[Plan], head: Head, needed: int) -> bool:
    """Return whether the count is certainly the mistake. If the splits disagree, it may also be in the data."""
    if not head.is_certain or (head.may_count_background and head.classes.value == needed + 1):
        return False
    if needed < head.classes.value and _loads_trained_head(run.plan):
        return False
    splits = [split for split in opened_splits(run) if run.is_readable(split)]
    if any(list_problem(run.dataset(split)) for split in splits):
        return False
    if any(_is_set_on_command_line(split) for split in splits):  # the file's count may be right for the file's data
        return False
    return run.plan.launch.mode.trains and all(run.class_count(split) == needed for split in splits)


def _loads_trained_head(plan: Plan) -> bool:
    try:
        return not all(weights.fine_tunes for weights in plan.weights)
    except Unknown:
        return False  # the checks of the weights report the reason


def _is_set_on_command_line(split: Split) -> bool:
    places = [split.place, *(needed.setting.place for needed in split.inputs)]
    return any(place.is_on_command_line for place in places)
