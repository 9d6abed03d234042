"""Compares the class count of the head with the counts of the other parts of the model."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.edit import Assign
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.model import DependentClassCount
from detcheck.core.plan.plan import Plan
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names, plural


class ConflictingClassCounts(Rule):
    """Parts of the model have different class counts.

    ## Why is this bad?

    The shapes of their tensors do not match, so the run crashes or decodes the wrong classes. A count on a module has
    priority over the shared count. If you set it only on the head, the loss, the targets and the decoder keep the old
    value.

    ## Example

    In a PaddleDetection config:

    ```yaml paddle
    num_classes: 80
    YOLOv3Head:
      num_classes: 4
    ```

    ## Fix

    Set the shared count, and no other:

    ```yaml paddle
    num_classes: 4
    ```
    """

    name = "conflicting-class-counts"
    topic = Topic.CLASS_COUNT
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


@check(ConflictingClassCounts)
def check_class_counts_agree(run: Run[Plan]) -> Iterator[Finding]:
    head = run.plan.head
    if head is None:
        return
    by_setting: dict[tuple[str, int], list[DependentClassCount]] = {}
    for count in run.plan.dependent_counts:
        surplus = count.classes.value - head.classes.value
        if surplus < 0 or (surplus > 0 and not count.may_exceed):
            by_setting.setdefault((count.classes.name, count.classes.value), []).append(count)
    for counts in by_setting.values():
        first = counts[0]
        users = join_names(dict.fromkeys(count.user for count in counts))
        yield ConflictingClassCounts.at(
            first.classes,
            f"{first.classes} for {users}, but the head has {plural(head.classes.value, 'class')}",
            first.if_differs,
            fix=first.fix,
            related=[Related(head.classes.place, f"{head.classes} for the head")],
            edit=Assign(first.classes, head.classes.value) if first.is_fixable else None,
        )
