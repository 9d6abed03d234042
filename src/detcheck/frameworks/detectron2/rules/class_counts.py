"""Class counts that the shared rules do not see."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.knowledge.keys import default_at
from detcheck.frameworks.detectron2.outcomes import crashes, degraded
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.frameworks.detectron2.rules.subjects import opened_splits
from detcheck.frameworks.detectron2.settings.base import ClassCount
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings
from detcheck.rules.checks import check
from detcheck.rules.classes.dependent_counts import ConflictingClassCounts
from detcheck.rules.config.values import by_likely_change
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.patterns import regex
from detcheck.utils.text import join_names, plural, quote

if TYPE_CHECKING:
    from detcheck.frameworks.detectron2.project.model import BuiltModel

_DEFAULT_COUNTS = {Key.ROI_CLASSES: 80, Key.RETINANET_CLASSES: 80, Key.SEMANTIC_CLASSES: 54}
_BACKGROUND = regex(r"(?i)_*(background|bg|none|void|unlabell?ed|n/a|)_*")


class UnusedClassCount(Rule):
    """`NUM_CLASSES` is set for a head that the model does not have, and the model's own head keeps its default.

    ## Why is this bad?
    The value is ignored, so the model is built for the classes of COCO. RetinaNet reads `MODEL.RETINANET`, the R-CNNs
    read `MODEL.ROI_HEADS`, and semantic segmentation models read `MODEL.SEM_SEG_HEAD`.

    ## Example
    The model is a Mask R-CNN.
    ```yaml detectron2
    MODEL:
      ROI_HEADS: {NUM_CLASSES: 80}
      RETINANET: {NUM_CLASSES: 4}
    ```

    ## Fix
    Set the class count in the section that the architecture reads.
    ```yaml detectron2
    MODEL:
      ROI_HEADS: {NUM_CLASSES: 4}
    ```
    """

    name = "unused-class-count"
    topic = Topic.CLASS_COUNT


@check(UnusedClassCount, plan=YacsPlan)
def check_unused_class_count(run: Run[YacsPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    if settings.own_model and (count := settings.class_count) and count.is_own:
        yield from _unused_by_own_model(settings, settings.own_model, count)
        return
    is_built = {
        Key.ROI_CLASSES: settings.has_roi_heads,
        Key.RETINANET_CLASSES: settings.has_dense_head,
        Key.SEMANTIC_CLASSES: settings.has_semantic_head,
    }
    built = [key for key in is_built if is_built[key]]
    changed = [key for key, default in _DEFAULT_COUNTS.items() if settings.get(key).value != default]
    if not built or any(key in built for key in changed):
        return
    used = settings.get(built[0])
    for unused in map(settings.get, changed):
        if unused.value != used.value:
            message = f"{unused}, but {settings.architecture} reads {used.name}"
            outcome = degraded(f"builds a head for {used.value} classes")
            yield UnusedClassCount.at(unused, message, outcome, fix=f"set {used.name}: {unused.value}")


def _unused_by_own_model(settings: YacsSettings, model: BuiltModel, count: ClassCount) -> Iterator[Finding]:
    used = count.setting
    if count.doubt or used.value != default_at(settings.config.defaults, used.name):
        return
    for key in (Key.ROI_CLASSES, Key.RETINANET_CLASSES):
        unused = settings.get(key)
        if key.yacs not in model.all_counts and unused.value not in (_DEFAULT_COUNTS[key], used.value):
            outcome = degraded(f"builds a head for {used.value} classes")
            fix = f"set {used.name}: {unused.value}"
            yield UnusedClassCount.at(unused, f"{unused}, but the model reads {used.name}", outcome, fix=fix)


@check(ConflictingClassCounts, plan=YacsPlan)
def check_asserted_counts(run: Run[YacsPlan]) -> Iterator[Finding]:
    """A project's class may assert that two class counts are equal, as the heads of PointRend do."""
    settings = run.plan.settings
    if settings.own_model is None:
        return
    for first_key, second_key, class_name in dict.fromkeys(settings.own_model.equal_keys):
        first = settings.setting(first_key, int)
        second = settings.setting(second_key, int)
        if first.value != second.value:
            changed, other = by_likely_change(run.plan, [first, second])
            yield ConflictingClassCounts.at(
                changed,
                f"{changed}, but {other}",
                crashes(f"AssertionError, because {class_name} requires them to be equal"),
                fix=f"set {other.name} to {changed.value} too",
                related=[other],
            )


class ClassNamesCount(Rule):
    """The number of classes does not match the `thing_classes` of a training set whose labels cannot be read.

    ## Why is this bad?
    With too few classes, training crashes, or trains the last class as background. Extra classes get no examples.
    A name such as "background" in `thing_classes` does not have to be counted.

    ## Example
    ```python script
    from my_data import load_shapes

    DatasetCatalog.register("shapes", load_shapes)
    MetadataCatalog.get("shapes").thing_classes = ["circle", "square", "star"]
    cfg.DATASETS.TRAIN = ("shapes",)
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = 2
    ```

    ## Fix
    Set the number of classes to the number of names.
    ```diff script
    -cfg.MODEL.ROI_HEADS.NUM_CLASSES = 2
    +cfg.MODEL.ROI_HEADS.NUM_CLASSES = 3
    ```
    """

    name = "class-names-count"
    topic = Topic.CLASS_COUNT


@check(ClassNamesCount, plan=ModelPlan, each=opened_splits)
def check_class_names_count(run: Run[ModelPlan], split: NamedSplit) -> Iterator[Finding]:
    if split.role is not Role.TRAIN or run.is_readable(split):
        return
    head = run.plan.head
    if head is None:
        return
    names = (split.registration.metadata or {}).get("thing_classes")
    if not isinstance(names, (list, tuple)) or not names:
        return
    classes = head.classes
    objects = [name for name in names if not _BACKGROUND.fullmatch(str(name))]
    if classes.value < len(objects):
        outcome = head.if_too_few(Role.TRAIN, len(names) - 1)
    elif classes.value > len(names):
        outcome = degraded("the extra classes get no examples, and can only give false detections")
    else:
        return
    names_place = split.registration.places.get("thing_classes", split.place)
    yield ClassNamesCount.at(
        classes,
        f"{classes}, but thing_classes of {split.name} names {plural(len(names), 'class')}",
        outcome,
        fix=f"set {classes.name} to {len(names)}",
        related=[Related(names_place, f"they are {join_names(map(quote, names))}")],
    )
