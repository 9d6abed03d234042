"""Compares the class names of each dataset with the categories of its file, and with the other datasets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from detcheck.core.defects import Defect
from detcheck.core.edit import Assign, Rename
from detcheck.core.finding import Finding
from detcheck.core.place import Place, Related
from detcheck.core.plan.sources import Category, Format
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.mmdetection.data.loaders import EMPTY
from detcheck.frameworks.mmdetection.data.splits import DatasetSplit
from detcheck.frameworks.mmdetection.model import class_count
from detcheck.frameworks.mmdetection.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.mmdetection.plan import MMPlan
from detcheck.frameworks.mmdetection.steps import NAME_THE_COPY
from detcheck.rules.checks import check
from detcheck.rules.classes.categories import differing_labels
from detcheck.rules.classes.class_names import MetadataMismatch, TrainingSetsDiffer
from detcheck.rules.classes.dependent_counts import ConflictingClassCounts
from detcheck.rules.config.value_rules import InvalidValue
from detcheck.rules.data.fields import LeftOut
from detcheck.rules.run import Run
from detcheck.utils.records import replace
from detcheck.utils.text import have, join_names, plural, quote

_UNSCORABLE = crashes("IndexError: list index out of range, in the evaluation")


def _datasets(run: Run[MMPlan]) -> list[DatasetSplit]:
    return run.plan.datasets


def _names(categories: Sequence[Category]) -> str:
    return join_names(map(str, categories), 8)


@check(InvalidValue, plan=MMPlan, each=_datasets)
def check_classes_are_a_sequence(run: Run[MMPlan], split: DatasetSplit) -> Iterator[Finding]:
    if not isinstance(split.dataset.get(split.classes_key), str):
        return
    classes = split.classes
    if not isinstance(classes.value, str):
        return
    yield InvalidValue.at(
        classes,
        f"classes is the string {quote(classes.value)}, and there is no such file",
        split.if_classes_are_text,
        fix=f"a tuple with one name needs a comma: ({classes.value!r},)",
        edit=None if "," in classes.value else Assign(classes, (classes.value,)),
    )


@check(MetadataMismatch, LeftOut, plan=MMPlan)
def check_names_fit_categories(run: Run[MMPlan]) -> Iterator[Finding]:
    """The datasets usually share their names, so each kind of problem is reported for the first that has it."""
    reported: set[Place | None] = set()  # where the names are written; None for the built-in ones
    for split in _datasets(run):
        if split.format is not Format.COCO or not run.is_readable(split):
            continue
        origin = None if split.classes.is_default else split.classes.place
        finding = _unmatched_names(run, split)
        if finding is None and split is _datasets(run)[0]:  # the others are compared with the first
            finding = _other_labels(run, split)
        if finding and origin not in reported:
            reported.add(origin)
            datasets = [run.name_of(one) for one in run.plan.splits if one.opened]
            yield replace(finding, outcome=split.unless_names_are_edited(finding.outcome), datasets=datasets)


@check(MetadataMismatch, plan=MMPlan)
def check_count_fits_names(run: Run[MMPlan]) -> Iterator[Finding]:
    """This needs only the config. If the annotations can be read, the shared checks compare the count with those."""
    head = run.plan.head
    if head is None or not run.plan.datasets:
        return
    split = run.plan.datasets[0]
    kind = split.dataset.kind
    if count := split.count_for_edited_names:
        message = f"{count}, but {split.name} does not set {split.classes_key}"
        outcome = split.unless_names_are_edited(degraded(f"loads only the classes that are built into {kind}"))
        yield MetadataMismatch.at(split.place, message, outcome, fix=f"set {split.classes_key}", related=[count])
    elif split.dataset.is_a("CocoDataset") and not split.dataset.is_a("CocoPanopticDataset"):
        if run.is_readable(split) or not isinstance(split.classes.value, list):
            return
        if 0 < len(split.classes.value) != head.classes.value:
            message = f"{head.classes}, but {split.classes.name} has {plural(len(split.classes.value), 'name')}"
            outcome = degraded("only if the annotations have as many of these classes as the model")
            fix = "give the model one class for each name"
            yield MetadataMismatch.at(head.classes, message, outcome, fix=fix, related=[split.classes])


def _unmatched_names(run: Run[MMPlan], split: DatasetSplit) -> Finding | None:
    """Return a finding if no name, or a misspelled name, keeps categories from being loaded."""
    dataset = run.dataset(split)
    classes = split.classes
    related = [Related(dataset.category_place(0), f"the file lists {_names(dataset.categories)}")]
    if typos := split.misspelled(dataset.categories):
        name, meant = next(iter(typos.items()))
        outcome = wrong_result(f"drops every {meant}, and the later classes get other labels")
        is_certain = all(wrong.strip().casefold() == right.strip().casefold() for wrong, right in typos.items())
        edit = Assign(classes, tuple(typos.get(one, one) for one in classes.value)) if is_certain else None
        message = f"classes has {quote(name)}, but the category is called {quote(meant)}"
        return MetadataMismatch.at(classes, message, outcome, fix=f"write {meant!r}", related=related, edit=edit)
    if any(map(split.is_named, dataset.categories)):
        return None
    outcome = wrong_result("loads no object")
    if split.role is Role.TRAIN and any(reaction.defect is Defect.NO_OBJECTS for reaction in split.loader):
        outcome = crashes(EMPTY)
    elif split.role is not Role.TRAIN and run.plan.is_scored_as_coco:
        outcome = _UNSCORABLE
    metainfo = split.dataset.node.entries.get("metainfo")
    if classes.is_default and metainfo and (node := metainfo.entries.get("CLASSES")):
        message = "metainfo has the key CLASSES, but only classes is read"
        edit_key = Rename(node.key_place, "CLASSES", "classes")
        return MetadataMismatch.at(node.key_place, message, outcome, fix="write it in lower case", edit=edit_key)
    message = f"no category of {dataset.path} is in classes"
    if classes.is_default:
        message = f"{split.name} does not set {split.classes_key}, so it looks for its built-in names, and finds none"
    return MetadataMismatch.at(classes, message, outcome, fix=_set_names(run, split), related=related)


def _set_names(run: Run[MMPlan], split: DatasetSplit) -> str:
    names = ", ".join(repr(category.name) for category in islice(run.dataset(split).categories, 8))
    count = len(run.dataset(split).categories)
    ending = ", ..." if count > 8 else "," * (count == 1)
    fix = f"give each dataset the names of its file, in their order: {split.classes_key} = ({names}{ending})"
    if split.classes.is_default and not split.context.classes.is_seen(split.dataset.kind):
        fix += f"; if you have edited {split.built_in_names} in your copy of {split.dataset.kind}, {NAME_THE_COPY}"
    return fix


def _other_labels(run: Run[MMPlan], split: DatasetSplit) -> Finding | None:
    """Return a finding if a label is not the position of its name, or if categories with objects are left out."""
    dataset = run.dataset(split)
    classes = split.classes
    if isinstance(classes.value, str) or not classes.value or run.plan.head is None:
        return None
    labels = run.labels(split)
    used = [
        dataset.categories[row] for _, row in sorted((label, row) for row, label in enumerate(labels) if label >= 0)
    ]
    names = [category.name for category in used]
    related = [Related(dataset.category_place(0), f"the file has the order {_names(used)}")]
    for label, (name, shown) in enumerate(zip(names, classes.value, strict=False)):
        if name != shown and len(set(names)) == len(names):
            has_same_names = sorted(names) == sorted(classes.value) and not classes.is_default
            return MetadataMismatch.at(
                classes,
                f"label {label} is {quote(name)} by the order of the file, but {quote(shown)} in {classes.name}",
                wrong_result("shows detections under the names of other classes"),
                fix=_set_names(run, split),
                related=related,
                edit=Assign(classes, tuple(names)) if has_same_names else None,
            )
    boxes = dataset.per_category().tolist()
    if rows := [row for row, label in enumerate(labels) if label < 0 and boxes[row]]:
        count = sum(boxes[row] for row in rows)
        left_out = _names([dataset.categories[row] for row in rows])
        return LeftOut.at(
            classes,
            f"{plural(count, 'box')} of {dataset.path} {have(count)} a category that is not in classes: {left_out}",
            degraded("drops them without a message"),
            fix="if the model should find them, add them to classes and raise num_classes",
            related=[Related(dataset.category_place(rows[0]), "this category is not loaded")],
        )
    return None


@check(TrainingSetsDiffer, plan=MMPlan)
def check_training_sets_agree(run: Run[MMPlan]) -> Iterator[Finding]:
    training = [split for split in _datasets(run) if split.role is Role.TRAIN]
    for other in training[1:] if run.plan.head else []:
        first = training[0]
        for label in differing_labels(run, first, other)[:1]:
            rows = [run.labels(split).index(label) for split in (first, other)]
            meant = [run.dataset(split).categories[row] for split, row in zip((first, other), rows, strict=True)]
            yield TrainingSetsDiffer.at(
                run.dataset(other).category_place(rows[1]),
                f"label {label} is {meant[0]} in {first.name}, but {meant[1]} in {other.name}",
                wrong_result("trains one label on the objects of two classes"),
                fix="list the same categories in the same order in each file, also those without objects",
                related=[Related(run.dataset(first).category_place(rows[0]), f"{meant[0]} is label {label} here")],
            )


@check(ConflictingClassCounts, plan=MMPlan)
def check_count_for_hook(run: Run[MMPlan]) -> Iterator[Finding]:
    """`NumClassCheckHook` requires that every head has exactly as many classes as the dataset names."""
    if not (run.plan.launch.mode.trains and any(hook.kind == "NumClassCheckHook" for hook in run.plan.hooks)):
        return
    model = run.plan.model
    for split in _datasets(run)[:1]:
        classes = split.classes
        heads = [head for head in (*model.box_heads, *model.mask_heads) if head.spec and head.is_set("num_classes")]
        wrong = [count for count in map(class_count, heads) if count.value != len(classes.value)]
        if wrong and not isinstance(classes.value, str) and not _count_is_reported(run, split, wrong[0]):
            yield ConflictingClassCounts.at(
                wrong[0],
                f"{wrong[0]}, but {classes.name} has {plural(len(classes.value), 'name')}",
                crashes("AssertionError: The `num_classes` does not matches the length of `classes`"),
                fix="give every head, and the mask head too, the number of names",
                related=[Related(classes.place, "NumClassCheckHook compares each head with these names")],
            )


def _count_is_reported(run: Run[MMPlan], split: DatasetSplit, count: Setting[int]) -> bool:
    """Return whether the comparison with the annotations gives an error for this count already."""
    head = run.plan.head
    if head is None or head.classes != count or not run.is_readable(split):
        return False
    needed = run.class_count(split)
    if count.value < needed:
        return bool(run.dataset(split).per_category(run.loaded(split).annotations)[run.labels(split).index(needed - 1)])
    return count.value > needed and head.if_unlisted is not None


@check(LeftOut, plan=MMPlan, each=_datasets)
def check_size_filters(run: Run[MMPlan], split: DatasetSplit) -> Iterator[Finding]:
    if split.role is not Role.TRAIN or not split.dataset.get("filter_cfg") or split.has_own_loader:
        return
    loaded = run.loaded(split)
    dataset = loaded.dataset
    filters = [("min_size", "image", dataset.sizes[loaded.images])]
    if split.format is not Format.COCO:
        filters.append(("bbox_min_size", "box", dataset.boxes[loaded.annotations, 2:]))
    for key, noun, sizes in filters:
        limit = split.dataset.get(f"filter_cfg.{key}")
        if isinstance(limit, (int, float)) and (count := int((sizes < limit).any(axis=1).sum())):
            setting = split.dataset.setting(f"filter_cfg.{key}")
            message = f"{setting}, and {count:,} of {plural(len(sizes), noun)} {have(count)} a shorter side"
            outcome = wrong_result("trains on nothing") if count == len(sizes) else degraded("does not train on them")
            yield LeftOut.at(setting, message, outcome, fix=f"lower {key}")
