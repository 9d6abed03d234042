"""A plan with its datasets and weights, which are read on first use. This is all that a check sees."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct, field

from detcheck.core.defects import Defect
from detcheck.core.errors import NeedsData, Unknown, Unparsable
from detcheck.core.finding import DatasetName
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Input
from detcheck.core.plan.splits import Role, Split
from detcheck.core.plan.weights import Container, Shapes, Weights
from detcheck.datasets.path_hints.missing import step_to_find
from detcheck.datasets.store import Store
from detcheck.utils.text import plural

if TYPE_CHECKING:
    from pathlib import Path

    from detcheck.datasets.dataset import Dataset
    from detcheck.datasets.path_hints.listing import Listing
    from detcheck.rules.assignment.reach import Reach
    from detcheck.rules.recall.measure import Recall
    from detcheck.rules.simulation import Loaded
    from detcheck.snapshot.lookup import RunSnapshot
    from detcheck.weights.tensors import WeightsFile

P_co = TypeVar("P_co", bound=Plan, covariant=True)


class Facts(Struct):
    """The datasets and weights that have been read. All runs of one call share them."""

    store: Store
    loaded: dict[object, Loaded] = field(default_factory=dict)
    listings: dict[Path, Listing] = field(default_factory=dict)  # of the folders that were searched for missing files
    weights_files: dict[str, WeightsFile] = field(default_factory=dict)


class Unusable(Unknown):
    """A file cannot be parsed. One check reports that, and the others are listed as not checked."""

    def __init__(self, cause: Unparsable) -> None:
        super().__init__(f"{cause.place.path} {cause.message}", step=cause.fix or "repair the file")
        self.cause = cause


class OutOfTime(Unknown):
    """The time limit was reached before all images were read."""


class Run(Generic[P_co]):
    """A plan, with access to the files that it names. A method raises `Unknown` if it cannot read what it needs.

    Without `facts`, no file is opened, and the snapshot takes the place of the datasets and of the heads of weights.
    """

    def __init__(self, plan: P_co, facts: Facts | None, snapshot: RunSnapshot | None = None) -> None:
        self.plan = plan
        self.snapshot = snapshot
        self._facts = facts
        self._loaded: dict[Split, Loaded] = {}
        self._reach: dict[Split, Reach | None] = {}
        self._recall: dict[Split, Recall | None] = {}
        self._steps: dict[str, str] = {}

    @property
    def reads_data(self) -> bool:
        return self._facts is not None

    @property
    def uses_snapshot(self) -> bool:
        return self.snapshot is not None and not self.reads_data

    @property
    def facts(self) -> Facts:
        return self._require_facts()

    def _require_facts(self) -> Facts:
        if self._facts is None:
            raise NeedsData(has_snapshot=self.uses_snapshot)
        return self._facts

    def require_data(self) -> None:
        """Raise `Unknown` if datasets and weights may not be opened, as with --no-data."""
        self._require_facts()

    def require_data_or_snapshot(self) -> None:
        if not self.uses_snapshot:
            self.require_data()

    def splits(self, role: Role) -> list[Split]:
        return [split for split in self.plan.splits if split.role is role]

    def name_of(self, split: Split) -> DatasetName:
        """Return the names by which the settings can refer to a split."""
        try:
            source = split.source
        except Unknown:
            return DatasetName(split.name, ())
        files = source.shards.files if source.shards else (self.plan.launch.locate(source.annotations),)
        return DatasetName(split.name, files)

    def exists(self, needed: Input) -> bool:
        self.require_data()
        path = self.plan.launch.locate(needed.path)
        if not needed.path:
            return False
        if needed.is_folder:
            return os.path.isdir(os.path.join(path, ""))  # without a final separator, Windows ignores trailing spaces
        return os.path.isfile(path)

    def first_missing(self, inputs: Sequence[Input]) -> Input | None:
        return next((needed for needed in inputs if not self.exists(needed)), None)

    def dataset(self, split: Split) -> Dataset:
        """Return the annotations as they are in their files."""
        if self.snapshot and not self.reads_data:
            return self.snapshot.dataset(split)
        store = self.facts.store
        source = split.source
        if source.label_maps or source.yolo:
            if missing := self.first_missing(split.inputs):
                raise self._missing_input(missing)
        elif not (source.records or source.shards):
            self._require_annotation_files(split)
        try:
            return store.annotations(source)
        except Unparsable as error:
            raise Unusable(error) from None

    def whole_dataset(self, split: Split) -> Dataset:
        """Return what a snapshot summarizes. Raise `Unknown` if only its lists are here, as in a clone without data."""
        dataset = self.dataset(split)
        split.require_class_list()
        if dataset.label_files:
            self.require_all_label_maps(split)
            dataset = self.inspected(split)
            if dataset.has(Defect.NO_LABEL_MAP, Defect.LABEL_MAP_MISSING).all():
                raise Unknown(f"{dataset.name} has no label images")
        if split.source.yolo and dataset.has(Defect.NO_LABEL_FILE).all():
            raise Unknown(f"{dataset.name} has no images with label files")
        is_absent = dataset.has(Defect.XML_MISSING, Defect.LABELS_MISSING)
        if 2 * is_absent.sum() > len(is_absent):
            raise Unknown(f"most of the label files that {dataset.path} lists are missing")
        return dataset

    def inspected(self, split: Split) -> Dataset:
        """Return the annotations, with the defects of the image files that the run opens."""
        dataset = self.dataset(split)
        if not self.reads_data:
            return dataset
        # If the image folder is missing, the annotations can still be checked.
        is_read = split.opened or split.was_trained_on
        opens_images = is_read and split.role is not Role.TEST and not self.first_missing(split.inputs)
        return self.facts.store.with_images(split.source) if opens_images else dataset

    def require_all_images(self, split: Split) -> None:
        """Raise `Unknown` unless every image of the split has been read."""
        self.require_data()
        dataset = self.inspected(split)
        if split.role is Role.TEST or not dataset.file_names:
            return
        self._require_reading_images()
        if missing := self.first_missing(split.inputs):
            raise self._missing_input(missing)
        if dataset.unread_images:
            left = f"{plural(dataset.unread_images, 'image')} of {dataset.path}"
            raise OutOfTime(
                f"time ran out before the headers of {left} were read", step="run again, or pass --images all"
            )
        if dataset.unconfirmed_images:
            left = f"{plural(dataset.unconfirmed_images, 'image')} of {dataset.path}"
            raise OutOfTime(f"time ran out before {left} were checked for changes", step="pass --images all")

    def require_all_label_maps(self, split: Split) -> None:
        """Raise `Unknown` unless every label image of one of `plan.label_splits` has been read."""
        dataset = self.inspected(split)
        if not self.uses_snapshot:
            self._require_reading_images()
        if dataset.label_files and dataset.label_files.unread:
            left = f"{dataset.label_files.unread:,} of {plural(len(dataset.file_names), 'label image')}"
            raise OutOfTime(
                f"time ran out before {left} of {split.name} were read", step="run again, or pass --images all"
            )

    def is_readable(self, split: Split) -> bool:
        """Return whether the annotations of a split can be read, and list at least one category."""
        try:
            return bool(self.dataset(split).categories)
        except Unknown:
            return False

    def same_file(self, first: Split, second: Split) -> bool:
        """Return whether two splits take their categories from one file."""
        if not (self.is_readable(first) and self.is_readable(second)):
            return False
        paths = {
            os.path.realpath(self.plan.launch.locate(split.source.labels or split.source.annotations))
            for split in (first, second)
        }
        return len(paths) == 1

    def loaded(self, split: Split) -> Loaded:
        """Return what is left of a split after the framework has loaded it."""
        if split not in self._loaded:
            dataset = self.inspected(split)
            from detcheck.rules.simulation import load, unlabeled_categories

            reactions = (tuple(split.loader), tuple(split.evaluator))
            key = (id(dataset), reactions, unlabeled_categories(dataset, split), split.limit, self.plan.environment)
            known = self._facts.loaded if self._facts else {}
            if key not in known:
                known[key] = load(dataset, split, self.plan.environment)
            self._loaded[split] = known[key]
        return self._loaded[split]

    def reach(self, split: Split) -> Reach | None:
        """Return the sizes of a split's boxes after its resize, and which of them the model can learn.

        It is None if the split has no boxes.
        """
        if split not in self._reach:
            loaded = self.loaded(split)
            assigner = self.plan.assigner
            steps = split.geometry
            from detcheck.rules.assignment.reach import measure_reach

            self._reach[split] = measure_reach(loaded, steps, assigner)
        return self._reach[split]

    def recall(self, split: Split) -> Recall | None:
        """Return the limits of the model and of a split's metric, and the best recall that they allow on the split.

        It is None if the split has no objects.
        """
        if split not in self._recall:
            loaded = self.loaded(split)
            from detcheck.rules.recall.measure import measure_recall

            self._recall[split] = measure_recall(loaded, split, self.plan)
        return self._recall[split]

    def labels(self, split: Split) -> list[int]:
        """Return the label that the model sees for each category of a split, or -1 for one that has no label."""
        categories = self.dataset(split).categories
        if self.reads_data:
            split.require_class_list()
        return list(split.labels(categories))

    def class_count(self, split: Split) -> int:
        """Return how many classes a head needs for all the categories that the split lists."""
        labels = self.labels(split)
        if not labels:
            raise Unknown(f"{self.dataset(split).path} lists no categories", step="add the categories to it")
        return max(labels) + 1

    def shapes(self, weights: Weights) -> Shapes:
        """Return the shape of each tensor in a checkpoint."""
        return self.weights_file(weights).shapes

    def head_shapes(self, weights: Weights) -> Shapes | None:
        """Return at least the shapes for `weights.head_tensors`, or None if the checkpoint is for another model."""
        if weights.container is Container.MODULE:  # it brings its own head, and a snapshot has nothing of it
            self.shapes(weights)
            return None
        if self.snapshot and not self.reads_data and weights.published is None:
            return self.snapshot.head_shapes(weights)
        shapes = self.shapes(weights)
        return shapes if weights.fits_model(list(shapes)) else None

    def weights_file(self, weights: Weights) -> WeightsFile:
        from detcheck.weights.tensors import WeightsFile, read_weights

        self.require_data_or_snapshot()
        if weights.published is not None:
            return WeightsFile(weights.published)
        known = self.facts.weights_files
        if not self.exists(weights.input):
            raise self._missing_input(weights.input)
        path = self.plan.launch.locate(weights.input.path)
        if path not in known:
            try:
                known[path] = read_weights(path, weights.container)
            except Unparsable as error:
                raise Unusable(error) from None
        return known[path]

    def _require_reading_images(self) -> None:
        if not self.facts.store.reads_images:
            raise Unknown("--images off opens no image", step="run without it")

    def _require_annotation_files(self, split: Split) -> None:
        source = split.source
        lists = source.tracks.lists if source.tracks else ()
        for path in (source.annotations, source.labels, *lists):
            if not path or os.path.isfile(self.plan.launch.locate(path)):
                continue
            first = self.first_missing(split.inputs)
            if first and first.may_arrive:
                raise self._missing_input(first)
            raise self._missing_path(path)

    def _missing_input(self, needed: Input) -> Unknown:
        if not needed.path:
            return Unknown(f"{needed.setting.name} is not set", step=f"set {needed.setting.name}")
        return self._missing_path(needed.path, needed.may_arrive)

    def _missing_path(self, path: str, may_arrive: str = "") -> Unknown:
        """Return the error for a missing file. Many checks need the same file, so it is searched for only once."""
        if path not in self._steps:
            self._steps[path] = step_to_find(path, self.plan)
        return Unknown(why_missing(path, may_arrive), step=self._steps[path])


def why_missing(path: str, may_arrive: str) -> str:
    """Return the reason that all checks give for a missing file, so that the report has only one line for it."""
    return f"{path} is missing, but {may_arrive}" if may_arrive else f"{path} is missing"


def opened_splits(run: Run[Plan]) -> list[Split]:
    """Return the splits with objects that the run reads."""
    return [split for split in run.plan.splits if split.opened and split.has_objects]


def labeled_splits(run: Run[Plan]) -> list[Split]:
    """Return the training and evaluation sets from which the run is known to load some boxes."""
    found = []
    for split in opened_splits(run):
        with suppress(Unknown):  # the checks of the dataset report the reason
            if split.role is not Role.TEST and run.labels(split) and run.loaded(split).annotations.any():
                found.append(split)
    return found


def opened_data(run: Run[Plan]) -> list[Split]:
    """Return the splits that the run reads, both those with objects and those with label images."""
    return [*opened_splits(run), *run.plan.label_splits]


def loaded_weights(run: Run[Plan]) -> list[Weights]:
    """Return the checkpoints that the run loads. Raise `Unknown` if there are any, and they may not be opened."""
    try:
        weights = list(run.plan.weights)
    except Unknown:
        run.require_data_or_snapshot()  # with --no-data, that is the better reason
        raise
    if weights:
        run.require_data_or_snapshot()
    return weights
