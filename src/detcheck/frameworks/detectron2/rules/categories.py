"""The class names in the metadata of a dataset, compared with its files and with other datasets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from detcheck.core.finding import Finding
from detcheck.core.place import Place, Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2.data.catalog import Loader
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.knowledge.metadata import suggest_metadata_key
from detcheck.frameworks.detectron2.outcomes import crashes, harmless
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.rules.subjects import opened_splits
from detcheck.rules.checks import check
from detcheck.rules.classes.class_names import MetadataMismatch, TrainingSetsDiffer
from detcheck.rules.data.repair_command import with_shared_categories
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names, plural, quote


def _class_names(run: Run[Plan], split: NamedSplit) -> list[str]:
    """Return the names of the categories, in the order of their labels."""
    pairs = zip(run.labels(split), run.dataset(split).categories, strict=True)
    return [category.name for _, category in sorted(pairs, key=lambda pair: pair[0])]


@check(MetadataMismatch, plan=ModelPlan, each=opened_splits)
def check_metadata(run: Run[ModelPlan], split: NamedSplit) -> Iterator[Finding]:
    yield from find_metadata_mismatch(run, split)


def find_metadata_mismatch(run: Run[Plan], split: NamedSplit) -> Iterator[Finding]:
    """Yield a finding if the loader cannot set the `thing_classes` of this split."""
    registration = split.registration
    if registration.loader is not Loader.COCO:
        return
    names = _class_names(run, split)
    preset = (registration.metadata or {}).get("thing_classes")
    if preset is not None and list(preset) != names:
        current = quote(list(preset))
        fix = "leave it to the loader, or register your data under a new name"
    elif preset is not None and not isinstance(preset, list):
        current = "not a list"
        fix = "leave it to the loader, or write it as a list"
    elif names and registration.thing_count and registration.thing_count != len(names):
        current = f"that of COCO ({plural(registration.thing_count, 'class')})"
        fix = "register it under a new name"
    else:
        return
    yield MetadataMismatch.at(
        registration.places.get("thing_classes", split.place),
        f"thing_classes of {split.name} is {current}",
        crashes("AssertionError: Attribute 'thing_classes' in the metadata cannot be set to a different value!"),
        fix=fix,
        related=[Related(run.dataset(split).category_place(0), f"the file lists {join_names(map(quote, names))}")],
    )


class MissingClassNames(Rule):
    """A test set that a function returns as dicts has no `thing_classes`.

    ## Why is this bad?
    `COCOEvaluator` needs the names to convert the dataset. It fails when the evaluation starts, which is usually after
    the whole training run.

    ## Example
    ```python script end
    DatasetCatalog.register("my_dicts", lambda: [])
    evaluator = COCOEvaluator("my_dicts", output_dir=cfg.OUTPUT_DIR)
    ```

    ## Fix
    Set the class names, in the order of the labels.
    ```python script end
    DatasetCatalog.register("my_dicts", lambda: [])
    MetadataCatalog.get("my_dicts").thing_classes = ["circle", "square"]
    evaluator = COCOEvaluator("my_dicts", output_dir=cfg.OUTPUT_DIR)
    ```
    """

    name = "missing-class-names"
    topic = Topic.CATEGORIES


@check(MissingClassNames, plan=ModelPlan, each=opened_splits)
def check_class_names_are_set(run: Run[ModelPlan], split: NamedSplit) -> Iterator[Finding]:
    if not split.evaluator or split.source.records is None:
        return
    run.dataset(split)  # this calls the function, which may set the names
    if split.source.records.class_names() is None:
        yield missing_class_names(split.name, split.place, split.registration.metadata or ())


def missing_class_names(dataset: str, place: Place, metadata_keys: Iterable[str]) -> Finding:
    """Return the finding for a dataset that `COCOEvaluator` cannot convert."""
    message = f"{dataset} has no thing_classes"
    fix = f"set MetadataCatalog.get({quote(dataset)}).thing_classes"
    for key in metadata_keys:
        if "thing_classes" in suggest_metadata_key(key).names:
            message = f"{dataset} has {key}, but no thing_classes"
            fix = f"rename {key} to thing_classes"
    outcome = crashes("AttributeError: Attribute 'thing_classes' does not exist in the metadata")
    return MissingClassNames.at(place, message, outcome, fix=fix)


@check(TrainingSetsDiffer, plan=ModelPlan)
def check_training_sets_agree(run: Run[ModelPlan]) -> Iterator[Finding]:
    splits = [split for split in opened_splits(run) if split.role is Role.TRAIN]
    for other in splits[1:]:
        first_names = _class_names(run, splits[0])
        names = _class_names(run, other)
        if names != first_names and all(names + first_names):
            yield TrainingSetsDiffer.at(
                run.dataset(other).category_place(0),
                f"{other.name} lists {join_names(map(quote, names))}, "
                f"but {splits[0].name} lists {join_names(map(quote, first_names))}",
                crashes("ValueError: Datasets have different metadata 'thing_classes'!"),
                fix=with_shared_categories(
                    "give all training sets the same categories, in the same order of ids", run, splits[0], other
                ),
                related=[Related(other.place, "they are joined here")],
            )


class UnusedSupercategory(Rule):
    """The category with the id 0 has no objects, as in every COCO file that Roboflow exports.

    ## Why is this bad?
    It is harmless, but easy to miss when you count the classes. Detectron2 gives every listed category a label, so
    `NUM_CLASSES` must include this one.

    ## Example
    ```diff file data/coco/train.json on=detectron2
     "categories": [
    +  {"id": 0, "name": "shapes"},
    ```

    ## Fix
    Count it in `NUM_CLASSES` and leave it as it is. Or remove it from the categories of all your files, as
    `detcheck repair --drop-supercategory` does.
    ```diff file data/coco/train.json on=detectron2
    -  {"id": 0, "name": "shapes"},
    ```
    """

    name = "unused-supercategory"
    topic = Topic.CATEGORIES


@check(UnusedSupercategory, plan=ModelPlan, each=opened_splits)
def check_supercategory(run: Run[ModelPlan], split: NamedSplit) -> Iterator[Finding]:
    if split.role is not Role.TRAIN or split.registration.loader is not Loader.COCO:
        return
    dataset = run.dataset(split)
    for row, (boxes, category) in enumerate(zip(dataset.per_category(), dataset.categories, strict=True)):
        if category.id == 0 and not boxes and "background" not in category.name.lower():
            outcome = harmless(f"it still counts as a class, so NUM_CLASSES is {len(dataset.categories)}")
            yield UnusedSupercategory.at(dataset.category_place(row), f"{quote(category.name)} has no objects", outcome)
