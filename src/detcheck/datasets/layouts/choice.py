"""Chooses the training set and the validation set among the subsets of a folder. It asks rather than guesses."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.errors import UsageError
from detcheck.core.plan.splits import Role
from detcheck.core.repairs import REPAIRED_BY_DEFAULT
from detcheck.datasets.dataset import Dataset
from detcheck.datasets.layouts import names
from detcheck.datasets.layouts.folder import DatasetFolder
from detcheck.datasets.layouts.subsets import CocoFile, Images, ImagesNotFound, PairList, Subset
from detcheck.datasets.split_names import words
from detcheck.utils.text import join_names

_OPTIONS = {Role.TRAIN: "--train", Role.EVAL: "--val"}


class Labels(Enum):
    """What a model learns from."""

    BOXES = "boxes"
    MASKS = "masks"
    ROTATED_BOXES = "rotated boxes"
    KEYPOINTS = "keypoints"

    def occur_in(self, dataset: Dataset) -> bool:
        if self is Labels.KEYPOINTS:
            return bool(dataset.keypoint_counts.any())
        if self is Labels.BOXES:
            return not dataset.has(Defect.NO_BOX, Defect.BLANK_BOX).all()
        if dataset.xml_names:
            return False
        absent = dataset.has(Defect.NO_SEGMENTATION, Defect.EMPTY_SEGMENTATION, Defect.CROWD)
        if self is Labels.ROTATED_BOXES:
            absent |= dataset.has(Defect.NOT_QUADRILATERAL)
        return not absent.all()


class Named(NamedTuple):
    """What the user has said about one split."""

    annotations: str | None = None
    images: str | None = None


class ChosenSplit(Struct, frozen=True):
    role: Role
    subset: Subset
    images: Images

    @property
    def short_name(self) -> str:
        return _OPTIONS[self.role].removeprefix("--")


class TrainingData(Struct, dict=True):
    """The splits that a new config uses."""

    folder: str
    train: ChosenSplit
    val: ChosenSplit | None
    notes: list[str]  # the choices that the user should know about

    @property
    def splits(self) -> list[ChosenSplit]:
        return [self.train, self.val] if self.val else [self.train]

    @property
    def is_coco(self) -> bool:
        """Whether it is in the COCO format. If not, it is in that of Pascal VOC."""
        return isinstance(self.train.subset, CocoFile)

    @property
    def label_list(self) -> str | None:
        """The file that lists the classes of a VOC dataset, if it has one."""
        return self.train.subset.label_list if isinstance(self.train.subset, PairList) else None

    @cached_property
    def class_names(self) -> list[str]:
        """The categories of the training set as it lists them or, without a list, the names that any split uses."""
        if self.is_coco or self.label_list:
            return [category.name for category in self.train.subset.dataset.categories]
        used = {category.name for split in self.splits for category in split.subset.dataset.categories}
        return sorted(used, key=lambda name: (name == "background", name))  # as the first, it would be skipped


def choose_data(folder: DatasetFolder, labels: Labels, train: Named, val: Named) -> TrainingData:
    """Return the splits for a model that needs these labels. Raises `UsageError` if a person must decide."""
    return _Chooser(folder, labels).choose(train, val)


class _Chooser:
    def __init__(self, folder: DatasetFolder, labels: Labels) -> None:
        self._folder = folder
        self._labels = labels
        self._notes: list[str] = []
        self._originals: dict[Subset, Subset] = {}  # by their repaired copies

    def choose(self, named_train: Named, named_val: Named) -> TrainingData:
        val = self._folder.subset(named_val.annotations) if named_val.annotations else None
        train = self._folder.subset(named_train.annotations) if named_train.annotations else self._find_train(val)
        self._require_labels(train)
        val = val or self._find_val(train)
        if val is None:
            if named_val.images:
                raise UsageError("--val-images is given, but no validation set was found; name it with --val")
            return TrainingData(self._folder.path, _with_images(Role.TRAIN, train, named_train), None, self._notes)
        if isinstance(train, CocoFile) != isinstance(val, CocoFile):
            raise UsageError(f"{train.path} and {val.path} must both be in the COCO format, or both in Pascal VOC")
        self._require_labels(val)
        splits = _with_images(Role.TRAIN, train, named_train), _with_images(Role.EVAL, val, named_val)
        return TrainingData(self._folder.path, *splits, self._notes)

    def _find_train(self, val: Subset | None) -> Subset:
        subsets = _others(self._folder.subsets(), val)
        if not subsets:
            raise UsageError(f"{self._folder.path} has no training set; name one with --train")
        named = [subset for subset in subsets if subset.role is Role.TRAIN]
        unnamed = [subset for subset in subsets if subset.role is None]
        candidates = [*named, *filter(self._repair_count, unnamed)] if named else unnamed
        if not candidates:
            train = self._only(subsets, Role.TRAIN)
            self._notes.append(f"{train.path} is not named like a training set, but there is no other")
            return train
        candidates = _prefer(candidates, lambda subset: isinstance(subset, CocoFile))
        has_val = val is not None or any(subset.role is Role.EVAL for subset in subsets)
        candidates = _prefer(candidates, lambda subset: names.includes_validation(subset.path) != has_val)
        return self._only(candidates, Role.TRAIN)

    def _find_val(self, train: Subset) -> Subset | None:
        same_format = self._folder.coco_files if isinstance(train, CocoFile) else self._folder.voc_subsets
        subsets = [subset for subset in _others(same_format, train) if not self._is_named_as_copy(train, subset)]
        roles = (Role.TEST, Role.EVAL) if names.includes_validation(train.path) else (Role.EVAL, Role.TEST)
        for role in roles:
            candidates = [subset for subset in subsets if subset.role is role]
            if role is Role.TEST:  # its labels are often not published
                candidates = [subset for subset in candidates if len(subset.dataset.image)]
            candidates = [subset for subset in candidates if not _has_same_objects(train, subset)]
            if candidates:
                val = self._only(candidates, Role.EVAL, beside=train)
                if role is Role.TEST:
                    self._notes.append(f"{val.path} is named like a test set, and is used for validation")
                return val
        return None

    def _only(self, subsets: Sequence[Subset], role: Role, beside: Subset | None = None) -> Subset:
        """Return the one subset that is meant. `beside` is the training set, whose name and place it may share."""
        left = self._without_originals(subsets, self._is_named_as_copy)
        wants_keypoints = self._labels is Labels.KEYPOINTS  # COCO has files for them, which repeat some of the boxes
        left = _prefer(left, lambda subset: ("keypoints" in words(self._relative(subset))) == wants_keypoints)
        if len(left) > 1:
            left = _prefer(left, lambda subset: self._labels.occur_in(subset.dataset))
            left = self._without_originals(left, _is_repaired_copy)
        if beside:
            left = _prefer(left, lambda subset: names.differ_only_in_role(subset.path, beside.path))
        if len(left) > 1:
            choices = join_names((subset.path for subset in left), last="or")
            raise UsageError(f"the {role.value} set may be {choices}; choose one with {_OPTIONS[role]}")
        (chosen,) = left
        if chosen in self._originals:
            self._notes.append(f"{chosen.path} is taken for the repaired copy of {self._originals[chosen].path}")
        return chosen

    def _without_originals(self, subsets: Sequence[Subset], is_copy: Callable[[Subset, Subset], bool]) -> list[Subset]:
        pairs = [pair for pair in permutations(subsets, 2) if is_copy(*pair)]
        self._originals.update(pairs)
        originals = {original for _, original in pairs}
        return [subset for subset in subsets if subset not in originals]

    def _relative(self, subset: Subset) -> str:
        return self._folder.listing.relative(subset.path)

    def _repair_count(self, subset: Subset) -> int:
        return names.repair_count(self._relative(subset))

    def _is_named_as_copy(self, copy: Subset, original: Subset) -> bool:
        """Return whether the names are those of a repaired copy and its original, which may be in another folder."""
        if self._repair_count(copy) <= self._repair_count(original) or copy.role is not original.role:
            return False
        return names.original_words(self._relative(copy)) <= names.original_words(self._relative(original))

    def _require_labels(self, subset: Subset) -> None:
        dataset = subset.dataset
        if not (len(dataset.image) and dataset.categories):
            raise UsageError(f"{subset.path} has no {'categories' if len(dataset.image) else 'annotations'}")
        if self._labels.occur_in(dataset):
            return
        problem = f"the model learns from {self._labels.value}, but {subset.path} has none"
        if self._labels is Labels.BOXES:
            raise UsageError(f"{problem}; give each annotation a bbox")
        advice = f"choose a base that only detects boxes, or export the annotations with their {self._labels.value}"
        raise UsageError(f"{problem}; {advice}")


def _prefer(subsets: Sequence[Subset], is_better: Callable[[Subset], bool]) -> list[Subset]:
    return list(filter(is_better, subsets)) or list(subsets)


def _has_same_objects(first: Subset, second: Subset) -> bool:
    """Return whether two COCO files have the same boxes and class names, in images with the same names."""
    if not (isinstance(first, CocoFile) and np.array_equal(first.dataset.boxes, second.dataset.boxes, equal_nan=True)):
        return False

    def names_in(dataset: Dataset) -> tuple[list[str], list[str]]:
        classes = [category.name for category in dataset.categories] + [""]
        images = [name.replace("\\", "/") for name in dataset.file_names]
        return images, [classes[row] for row in dataset.category.tolist()]

    return names_in(first.dataset) == names_in(second.dataset)


def _is_repaired_copy(copy: Subset, original: Subset) -> bool:
    """Return whether a file with any name is what `detcheck repair` makes of another."""
    return _repairable_defects(copy) < _repairable_defects(original) and _has_same_objects(copy, original)


def _repairable_defects(subset: Subset) -> set[Defect]:
    return {defect for defect in REPAIRED_BY_DEFAULT if subset.dataset.has(defect).any()}


def _others(subsets: Sequence[Subset], taken: Subset | None) -> list[Subset]:
    return [subset for subset in subsets if not (taken and os.path.samefile(subset.path, taken.path))]


def _with_images(role: Role, subset: Subset, named: Named) -> ChosenSplit:
    try:
        return ChosenSplit(role, subset, subset.find_images(named.images))
    except ImagesNotFound as error:
        if error.has_advice:
            raise
        raise UsageError(f"{error}; name their folder with {_OPTIONS[role]}-images") from None
