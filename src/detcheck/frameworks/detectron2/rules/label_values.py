"""Compares the values in label images with the classes of the semantic head and of the evaluator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from detcheck.core.defects import Defect
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.data.catalog import Loader, Scorer
from detcheck.frameworks.detectron2.data.label_splits import LabelSplit, unless_converted
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.rules.label_metadata import contiguous_ids
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.records import replace
from detcheck.utils.text import have, join_names, plural

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Column
    from detcheck.datasets.label_maps.values import LabelValues

_WHITE = 255
_DEFAULT_CLASSES = 54
_OUT_OF_BOUNDS = "IndexError: Target {} is out of bounds; on a GPU, CUDA error: device-side assert triggered"


class SemanticClassCount(Rule):
    """The semantic segmentation head does not have as many classes as the label images or `stuff_classes`.

    ## Why is this bad?
    With too few classes, the loss fails on the first pixel that has a higher label. Extra classes are never trained,
    and `SemSegEvaluator` fails when one is predicted. In Panoptic FPN, the label 0 stands for all things, so the head
    needs one class more than there are stuff categories.

    ## Example
    The label images in `data/stuff` have the values 0, 1 and 2.
    ```python script
    from detectron2.data.datasets import load_sem_seg

    DatasetCatalog.register("my_stuff", lambda: load_sem_seg("data/stuff", "data/images", image_ext="png"))
    cfg.DATASETS.TRAIN = ("my_stuff",)
    cfg.MODEL.META_ARCHITECTURE = "SemanticSegmentor"
    cfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES = 2
    ```

    ## Fix
    Set the number of classes of the head.
    ```diff script
    -cfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES = 2
    +cfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES = 3
    ```
    """

    name = "semantic-class-count"
    topic = Topic.CLASS_COUNT


class InvalidLabelValue(Rule):
    """The pixels of label images are not class indices from 0, or their ignore value is not the one that the run uses.

    ## Why is this bad?
    Each pixel must be a class index, or the value that is ignored: `IGNORE_VALUE` in training, and `ignore_label` of
    the metadata in the evaluation. Any other value crashes the loss or makes the metric wrong. Usually the files have
    the category ids of the dataset, or were resized with interpolation. A black and white mask raises no error, because
    255 is ignored, but the model then learns only the background.

    ## Example
    The masks in `data/black_and_white` have 0 for the background, and 255 for the objects.
    ```python script
    from detectron2.data.datasets import load_sem_seg

    labels = "data/black_and_white"
    DatasetCatalog.register("my_stuff", lambda: load_sem_seg(labels, "data/images", image_ext="png"))
    cfg.DATASETS.TRAIN = ("my_stuff",)
    cfg.MODEL.META_ARCHITECTURE = "SemanticSegmentor"
    cfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES = 3
    ```

    ## Fix
    Write new label images with the values 0, 1, 2 and so on, and use those.
    ```diff script
    -labels = "data/black_and_white"
    +labels = "data/stuff"
    ```
    """

    name = "invalid-label-value"
    topic = Topic.CLASS_COUNT


def _semantic_splits(run: Run[ModelPlan]) -> list[NamedSplit]:
    opened = [split for split in run.plan.splits if split.opened and split.role is not Role.TEST]
    return opened if opened and run.plan.settings.has_semantic_head else []


@check(SemanticClassCount, InvalidLabelValue, plan=ModelPlan, each=_semantic_splits)
def check_semantic_labels(run: Run[ModelPlan], split: NamedSplit) -> Iterator[Finding]:
    if split.name in run.plan.launch.datasets and split.role is Role.TRAIN and split.has_default_mapper:
        raise Unknown(f"--dataset does not name the label images of {split.name}", step=steps.CHECK_SCRIPT)
    if split.has_only_objects or (split.role is Role.EVAL and not split.likely_scorers - {Scorer.VOC}):
        return
    classes = run.plan.settings.get(Key.SEMANTIC_CLASSES, int)
    labels = next((found for found in run.plan.label_splits if found.dataset is split and found.is_loaded), None)
    if labels is None:
        if split.registration.stuff_count is None and split.role is Role.TRAIN:
            step = f"set them on MetadataCatalog, and {steps.CHECK_LIVE}"
            raise Unknown(f"the stuff_classes of {split.name} are not known", step=step)
        yield from _compare_with_names(split, classes)
        return
    try:
        findings = list(_compare_with_files(run, labels, classes))
    except Unknown:
        yield from _compare_with_names(split, classes)
        raise
    yield from findings
    if not findings or split.role is Role.EVAL:
        yield from _compare_with_names(split, classes)
    run.require_all_label_maps(labels)


def _compare_with_names(split: NamedSplit, classes: Setting[int]) -> Iterator[Finding]:
    registration = split.registration
    needed = registration.stuff_count
    if needed is None or needed == classes.value:
        return
    if registration.loader is Loader.PANOPTIC and not registration.built_in:
        return  # its stuff_classes may or may not include the things
    if split.role is Role.EVAL:
        # The evaluator has one spare row, for the ignored pixels.
        if Scorer.SEMANTIC not in split.scorers or classes.value <= needed + 1:
            return
        outcome = crashes(
            "ValueError: cannot reshape array, in SemSegEvaluator, as soon as an extra class is predicted"
        )
    elif classes.value < needed and registration.built_in:
        outcome = _by_mapper(split, crashes(_OUT_OF_BOUNDS.format(needed - 1)))
    else:
        outcome = degraded("the head does not match the labels")
    message = f"{classes}, but {split.name} has {plural(needed, 'semantic class')}"
    yield SemanticClassCount.at(classes, message, outcome, fix=f"set {classes.name} to {needed}")


def _compare_with_files(run: Run[ModelPlan], labels: LabelSplit, classes: Setting[int]) -> Iterator[Finding]:
    from detcheck.datasets.label_maps.values import LabelValues

    loaded = run.loaded(labels)
    dataset = loaded.dataset
    files = dataset.label_files
    assert files is not None
    split = labels.dataset
    if files.segments:
        if split.role is Role.TRAIN:
            yield from _compare_segments(labels, set(files.segments.category.tolist()), classes)
        return
    pixels = files.gray if split.role is Role.TRAIN and split.has_default_mapper else files.stored
    if pixels is None or not len(pixels.value):
        run.require_all_label_maps(labels)
        raise Unknown(f"no label image of {split.name} could be read", step=steps.TRY_TRAINING)
    # A file that already has an error is not reported again for its values.
    in_color = dataset.has(Defect.LABEL_MAP_IN_COLOR)
    usable = loaded.images & ~in_color
    for hit in loaded.hits.values():
        if hit.reaction.outcome and hit.reaction.outcome.severity is Severity.ERROR:
            usable[hit.rows] = False
    values = LabelValues(dataset, pixels, usable)
    if values.all and split.role is Role.TRAIN:
        yield from _in_training(run.plan, split, values, classes)
    elif values.all and Scorer.SEMANTIC in split.likely_scorers:
        for finding in _in_evaluation(run.plan, split, values):
            yield finding if split.scorers else replace(finding, outcome=unless_converted(finding.outcome))
    if Defect.LABEL_MAP_IN_COLOR not in loaded.hits and (loaded.images & in_color).any():
        reason = f"{split.name} has label images in color, and only your own code knows the class of each color"
        raise Unknown(reason, step="if it does not convert them, save them with one class index in each pixel")


def _compare_segments(labels: LabelSplit, categories: set[int], classes: Setting[int]) -> Iterator[Finding]:
    """Compare the classes of a panoptic dataset, in which things and stuff are numbered together."""
    split = labels.dataset
    if not labels.source.records:
        label_of = contiguous_ids(split)
        categories = {label_of[category] for category in categories if category in label_of}
    needed = max(categories, default=-1) + 1
    if needed > classes.value:
        message = f"{classes}, but the segments of {split.name} have class indices up to {needed - 1}"
        outcome = _by_mapper(split, crashes(_OUT_OF_BOUNDS.format(needed - 1)))
        yield SemanticClassCount.at(classes, message, outcome, fix=f"count both things and stuff: it needs {needed}")


def _in_training(plan: ModelPlan, split: NamedSplit, values: LabelValues, classes: Setting[int]) -> Iterator[Finding]:
    ignore = plan.settings.get(Key.IGNORE_VALUE, int)
    ignored = {ignore.value}
    if not split.has_default_mapper and split.ignore_label is not None:
        ignored.add(split.ignore_label)
    used = [value for value in values.all if value not in ignored]
    invalid = [value for value in used if not 0 <= value < classes.value]
    is_all_data = values.is_complete and sum(other.role is Role.TRAIN for other in plan.splits) == 1
    if values.all == [0, _WHITE] and classes.value <= _WHITE:
        yield _black_and_white(split, values, is_ignored=not invalid, is_all_data=is_all_data)
    elif invalid:
        yield _out_of_range(split, values, invalid, classes, ignore)
    elif not used and is_all_data:
        yield _only_ignored(split, values, ignore.value, "write the class index of each pixel, starting at 0")
    elif len(values.images_with_only([ignore.value])) and _is_alone_in_its_batch(plan, split):
        finding = _only_ignored(split, values, ignore.value, "remove those images, or put more images on each device")
        yield replace(finding, outcome=finding.outcome.only_with("torch>=1.11"))
    elif used and is_all_data and split.registration.stuff_count is None:
        has_spare_classes = used[-1] < classes.value - 1
        if has_spare_classes and classes.value == _DEFAULT_CLASSES:
            message = f"{classes}, which is the count for COCO, but the labels of {split.name} only go up to {used[-1]}"
            outcome = degraded("the extra classes get no examples")
            yield SemanticClassCount.at(classes, message, outcome, fix=f"set {classes.name} to {used[-1] + 1}")


def _is_alone_in_its_batch(plan: ModelPlan, split: NamedSplit) -> bool:
    return split.has_default_mapper and plan.settings.get(Key.BATCH_SIZE, int).value <= plan.launch.devices


def _only_ignored(split: NamedSplit, values: LabelValues, ignored: int, fix: str) -> Finding:
    """The loss is a mean over the pixels of a batch that are not ignored."""
    outcome = _by_mapper(split, crashes("FloatingPointError: Loss became infinite or NaN"))
    return _on_files(values, values.images_with_only([ignored]), f"only the ignored value {ignored}", outcome, fix)


def _black_and_white(split: NamedSplit, values: LabelValues, *, is_ignored: bool, is_all_data: bool) -> Finding:
    if not is_ignored:
        outcome = crashes(_OUT_OF_BOUNDS.format(_WHITE))
    elif is_all_data:
        outcome = wrong_result("ignores the white pixels, so the model learns only class 0")
    else:
        outcome = degraded("ignores the white pixels, so the model learns only class 0 from these files")
    fix = "write 1 in place of 255, if white is a class"
    rows = values.images_with([_WHITE])
    return _on_files(values, rows, "only the values 0 and 255", _by_mapper(split, outcome), fix)


def _out_of_range(
    split: NamedSplit, values: LabelValues, invalid: list[int], classes: Setting[int], ignore: Setting[int]
) -> Finding:
    """Return the finding for values that the loss rejects, at their most likely cause."""
    outcome = _by_mapper(split, crashes(_OUT_OF_BOUNDS.format(invalid[0])))
    count = len(values.images_with(invalid))
    found = f"{plural(count, 'label image')} of {split.name} {have(count)} {_the_values(invalid)}"
    if invalid in ([_WHITE], [split.ignore_label]):
        fix = f"set {ignore.name} to {invalid[0]}, if those pixels should be ignored"
        return InvalidLabelValue.at(
            ignore, f"{ignore}, but {found}", outcome, fix=fix, related=values.examples(values.images_with(invalid))
        )
    used = [value for value in values.all if value != ignore.value]
    names = split.registration.stuff_count
    needed = names or len(used)
    if used[0] >= 0 and used[-1] < needed:
        fix = f"set {classes.name} to {needed}"
        if split.registration.loader is Loader.COCO and needed == classes.value + 1:
            fix += " (the label 0, which stands for all things, is counted too)"
        examples = values.examples(values.images_with(invalid))
        return SemanticClassCount.at(classes, f"{classes}, but {found}", outcome, fix=fix, related=examples)
    related = [Related(classes.place, f"{classes}, and {ignore}")]
    return _outside_classes(split, values, invalid, classes.value, outcome, related)


def _in_evaluation(plan: ModelPlan, split: NamedSplit, values: LabelValues) -> Iterator[Finding]:
    classes = split.registration.stuff_count
    ignored = split.ignore_label
    if classes is None or ignored is None:
        return  # invalid-metadata reports them, or lists them as not checked
    place = split.registration.places.get("ignore_label", split.place)
    related = [Related(place, f"{split.name} has {classes} stuff_classes, and its ignore_label is {ignored}")]
    invalid = [value for value in values.all if value != ignored and not 0 <= value < classes]
    ignore = plan.settings.get(Key.IGNORE_VALUE, int)
    if invalid == [ignore.value] or (not invalid and ignore.value != ignored and ignore.value in values.all):
        if ignore.value == classes:
            return  # the evaluator ignores that value too
        outcome = (
            _evaluator_fails() if invalid else degraded(f"scores the class {ignore.value}, which is never trained")
        )
        message = f"ignore_label of {split.name} is {ignored}, but {ignore}"
        related = [Related(ignore.place, str(ignore)), *values.examples(values.images_with([ignore.value]))]
        yield InvalidLabelValue.at(place, message, outcome, fix="use the same value for both", related=related)
    elif invalid:
        outcome = degraded("leaves those pixels out of the metric") if invalid == [classes] else _evaluator_fails()
        yield _outside_classes(split, values, invalid, classes, outcome, related)


def _evaluator_fails() -> Outcome:
    return crashes("ValueError: cannot reshape array, in SemSegEvaluator; or it reports a wrong mIoU")


def _outside_classes(
    split: NamedSplit, values: LabelValues, invalid: list[int], classes: int, outcome: Outcome, related: list[Related]
) -> Finding:
    if set(invalid) <= contiguous_ids(split).keys():
        fix = "these are category ids: write their values in stuff_dataset_id_to_contiguous_id into the files"
    elif invalid == [classes] and 0 not in values.all:
        fix = "the labels start at 1: subtract 1 from each, or add a class for the label 0"
    elif invalid == [classes]:
        fix = (
            f"if {classes} is a class, count it; if 0 means unlabeled, write 255 for it and subtract 1 from the others"
        )
    else:
        fix = f"write a class index from 0 to {classes - 1} into each pixel, and not a category id or a gray level"
        if len(values.all) > 2 * classes + 8:
            fix += "; resize label images only with nearest-neighbor interpolation"
    problem = f"{_the_values(invalid)}, outside 0..{classes - 1}"
    return _on_files(values, values.images_with(invalid), problem, outcome, fix, related)


def _on_files(
    values: LabelValues, rows: Column, problem: str, outcome: Outcome, fix: str, more: list[Related] | None = None
) -> Finding:
    count = len(rows)
    message = f"{count:,} of {plural(values.image_count, 'label image')} in {values.name} {have(count)} {problem}"
    examples = values.examples(rows)
    return InvalidLabelValue.at(examples[0].place, message, outcome, fix=fix, related=[*examples, *(more or ())])


def _the_values(values: list[int]) -> str:
    return f"the value {values[0]}" if len(values) == 1 else f"the values {join_names(map(str, values))}"


def _by_mapper(split: NamedSplit, outcome: Outcome) -> Outcome:
    """Return a warning in place of an error if the user's own code handles the labels."""
    if split.has_default_mapper and not split.settings.additions:
        return outcome
    return unless_converted(outcome)
