"""One dataset of a run, such as a name in `DATASETS.TRAIN` or `DATASETS.TEST`."""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from detcheck.config.nodes import Node
from detcheck.core.defects import Defect
from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place
from detcheck.core.plan.geometry import Step, last_resize
from detcheck.core.plan.limits import TopK
from detcheck.core.plan.loading import Batching, Resize
from detcheck.core.plan.sources import Category, DatasetFiles, Input, Source
from detcheck.core.plan.splits import Reaction, Role, Split
from detcheck.core.setting import Setting
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.environment.locales import reader_encoding
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.augmentations import Augmentation, geometry_of
from detcheck.frameworks.detectron2.data import loaders, voc
from detcheck.frameworks.detectron2.data.catalog import Catalog, Loader, Registration, Scorer
from detcheck.frameworks.detectron2.data.metric_limits import (
    coco_evaluator_limit,
    lvis_evaluator_limit,
    returns_no_detections,
)
from detcheck.frameworks.detectron2.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.utils.records import replace


class Handling(Struct, frozen=True):
    """What is done with a dataset once it is loaded. The defaults are those of `train_net.py`."""

    maps: bool = True  # its images are opened
    default_mapper: bool = True  # by DatasetMapper
    augmentations: tuple[Augmentation, ...] | None = None  # if a script replaces those of the config
    image_format: Setting[object] | None = None  # if a script passes it to DatasetMapper
    own_augmentations: bool = False  # DatasetMapper is given one of the user's classes
    accepts_truncated_images: bool = False
    scored: bool = True  # by COCOEvaluator, if it is a test set
    tasks: tuple[str, ...] | None = None  # of that evaluator; None for all that the model predicts
    sigmas: Node | None = None  # that the evaluator is given; None if that is not known
    max_detections: Node | None = None  # that the evaluator is given; None if no code builds one
    scorers: frozenset[Scorer] | None = None  # its other evaluators; None for those of its evaluator_type


_DEFAULT_HANDLING = Handling()
# The code that opens the annotation file of each loader.
_READERS = {
    Loader.COCO: "pycocotools/coco.py",
    Loader.LVIS: "lvis/lvis.py",
    Loader.VOC: "detectron2/data/datasets/pascal_voc.py",
}
_SCORERS = {  # by evaluator_type
    "sem_seg": frozenset([Scorer.SEMANTIC]),
    "coco_panoptic_seg": frozenset([Scorer.SEMANTIC, Scorer.PANOPTIC]),
    "pascal_voc": frozenset([Scorer.VOC]),
}
_BUILT_IN_IGNORE_LABEL = 255
_TRUNCATED_IMAGES = {
    Defect.FILE_CUT,
    Defect.CUT_PROGRESSIVE_JPEG,
    Defect.DAMAGED_PNG_PIXELS,
    Defect.BROKEN_METADATA,
    Defect.PIXELS_MISSING,
    Defect.DAMAGED_PIXELS,
}


def unscored(name: str) -> Gap:
    """Return the gap for a test set whose evaluator is not known."""
    return Gap(Topic.EVALUATOR, f"{name} is not scored by a COCOEvaluator for that dataset", steps.TRY_EVALUATION)


class NamedSplit(Split):
    """A dataset that a loader gets by its name in the catalog."""

    def __init__(
        self,
        name: str,
        role: Role,
        place: Place,
        settings: Settings,
        catalog: Catalog,
        handling: Handling = _DEFAULT_HANDLING,
        *,
        opened: bool,
    ) -> None:
        self.name = name
        self.role = role
        self.place = place
        self.opened = opened
        self.catalog = catalog
        self.handling = handling
        self.settings = settings

    @cached_property
    def registration(self) -> Registration:
        return self.catalog.lookup(self.name)

    @property
    def source(self) -> Source:
        source = self.registration.source
        if source is None and self.registration.label_maps:
            raise Unknown(f"{self.name} has only label images, and no objects")
        if source is None:
            reason = self.registration.why_unread or f"the label format of {self.name} is not read"
            raise Unknown(reason, step=self.registration.step)
        if "://" in source.annotations:
            raise Unknown(
                f"{source.annotations} is a URL, which is never fetched",
                step=f"download it, and {steps.pass_dataset(self.name)}",
            )
        if reader := _READERS.get(self.registration.loader):
            return replace(source, encoding=reader_encoding(self.catalog.environment, reader))
        return source

    @property
    def files(self) -> DatasetFiles | None:
        files = super().files
        if files and self.registration.built_in:  # its folder is in DETECTRON2_DATASETS, which differs by machine
            return DatasetFiles((f"<{self.name}>",))
        return files

    @cached_property
    def label_source(self) -> Source | None:
        """The label images that its dicts name, if they are known."""
        source = self.registration.label_maps
        if source is None:
            return None
        source = self.with_json_encoding(source)
        if source.records is None or self._has_label_evaluator_type:
            return source
        return source if self.has_default_mapper and self.is_for_semantic_head else None

    def with_json_encoding(self, source: Source) -> Source:
        """Return a registered source, with the encoding in which this run opens a JSON file."""
        return replace(source, encoding=reader_encoding(self.catalog.environment, _READERS[Loader.COCO]))

    @property
    def _has_label_evaluator_type(self) -> bool:
        return any(word in self.registration.evaluator_type for word in ("sem_seg", "panoptic"))

    @cached_property
    def has_objects(self) -> bool:
        try:
            if self.label_source is None:
                return True
            if self.label_source.records is None:
                return self.registration.source is not None
        except Unknown:
            return True  # the checks of the dataset report the reason
        # Only a call would show what the dicts of a function have, so the model decides which labels are checked.
        try:
            return self.settings.has_roi_heads or self.settings.has_dense_head
        except Unknown:
            return False

    @property
    def has_only_objects(self) -> bool:
        """Whether it is known to have no label images."""
        registration = self.registration
        is_from_files = registration.loader in (Loader.COCO, Loader.LVIS, Loader.VOC)
        return is_from_files and registration.evaluator_type != "coco_panoptic_seg"

    @property
    def is_for_semantic_head(self) -> bool:
        """Whether the model is known to have a head that uses label images."""
        try:
            return self.settings.has_semantic_head
        except Unknown:
            return False  # the checks of the class count report the reason

    def known_metadata(self, key: str) -> Any:
        """Return a value of its metadata, or None if that is not set or not known."""
        try:
            return (self.registration.metadata or {}).get(key)
        except Unknown:
            return None

    @property
    def ignore_label(self) -> int | None:
        """The value of the pixels that its evaluator ignores, if that is known."""
        value = self.known_metadata("ignore_label")
        if isinstance(value, int):
            return value
        return _BUILT_IN_IGNORE_LABEL if self.registration.built_in else None

    @property
    def scorers(self) -> frozenset[Scorer]:
        """The evaluators that are known to score it, apart from `COCOEvaluator`."""
        if self.handling.scorers is None and not self.has_default_mapper:
            return frozenset()
        return self.likely_scorers

    @property
    def likely_scorers(self) -> frozenset[Scorer]:
        """Like `scorers`, if a project with its own code chooses them by `evaluator_type`, as most do."""
        if self.handling.scorers is not None:
            return self.handling.scorers
        if not self._is_scored:
            return frozenset()
        try:
            return _SCORERS.get(self.registration.evaluator_type, frozenset())
        except Unknown:
            return frozenset()  # the checks of the dataset report the reason

    @property
    def trains_on_polygons(self) -> bool:
        """Whether the mapper turns its masks into `PolygonMasks`."""
        return self.role is Role.TRAIN and self._usage.masks and not self._usage.bitmasks

    @property
    def drops_empty_images(self) -> bool:
        return self.role is Role.TRAIN and bool(self.settings.get(Key.FILTER_EMPTY).value)

    @property
    def inputs(self) -> Sequence[Input]:
        source = self.source
        if source.records:
            return []
        inputs = []
        if source.annotations:
            inputs.append(self.input("annotation file", source.annotations, is_folder=False))
        if source.images and self.handling.maps:
            inputs.append(self.input("image folder", source.images, is_folder=True))
        return inputs

    def input(self, kind: str, path: str, *, is_folder: bool) -> Input:
        """Return one of its files or folders, such as the "image folder"."""
        registration = self.registration
        setting = Setting(f"the {kind} of {self.name}", path, registration.places.get(kind, self.place))
        if_missing = crashes("FileNotFoundError: [Errno 2] No such file or directory")
        may_arrive = registration.images_may_arrive if is_folder else registration.may_arrive
        return Input(setting, path, is_folder, if_missing, may_arrive, is_editable=kind in registration.places)

    @property
    def has_default_mapper(self) -> bool:
        return self.handling.maps and self.handling.default_mapper and self.settings.has_default_mapper

    @cached_property
    def _usage(self) -> loaders.Usage:
        settings = self.settings
        trains = self.role is Role.TRAIN
        is_mapped = self.has_default_mapper
        has_keypoints = is_mapped and bool(settings.branch(Branch.KEYPOINT).value)
        maps_masks = is_mapped and settings.loads(Branch.MASK)
        tasks = self.handling.tasks or ("segm", "keypoints")
        may_use_masks = maps_masks if trains else is_mapped and "segm" in tasks
        return loaders.Usage(
            environment=self.catalog.environment,
            loader=self.registration.loader,
            remedies=settings.remedies,
            trains=trains,
            built_in=self.registration.built_in,
            allows_repeated_ids="minival" in self.source.annotations,
            default_mapper=is_mapped,
            keeps_empty=not self.drops_empty_images,
            recomputes_boxes=maps_masks and trains and settings.recomputes_boxes,
            maps_masks=maps_masks,
            masks=may_use_masks and bool(settings.branch(Branch.MASK).value) and settings.has_roi_heads,
            bitmasks=maps_masks and trains and settings.get(Key.MASK_FORMAT).value != "polygon",
            keypoints=has_keypoints and settings.has_roi_heads and (trains or "keypoints" in tasks),
            needs_keypoints=has_keypoints and bool(settings.get(Key.MIN_KEYPOINTS).value),
        )

    @property
    def loader(self) -> Sequence[Reaction]:
        return self._without_accepted(loaders.loader(self._usage))

    @property
    def image_reactions(self) -> Sequence[Reaction]:
        """What `DatasetMapper` does about the defects of image files."""
        return self._without_accepted(loaders.images(self.registration.loader, self.catalog.environment))

    def _without_accepted(self, reactions: Iterator[Reaction]) -> list[Reaction]:
        accepted = {Defect.FILE_MISSING} if self.registration.may_get_images else set()
        if self.handling.accepts_truncated_images:
            accepted |= _TRUNCATED_IMAGES
        return [reaction for reaction in reactions if reaction.defect not in accepted]

    @property
    def _is_scored(self) -> bool:
        return self.role is Role.EVAL and self.handling.scored

    @property
    def evaluator(self) -> Sequence[Reaction]:
        if Scorer.VOC in self.scorers and self.registration.loader is Loader.VOC:
            return list(voc.evaluator())
        if self._is_scored and self._usage.default_mapper and self.settings.classes:
            return list(loaders.evaluator(self._usage))
        return []

    @property
    def if_class_is_absent(self) -> Outcome | None:
        if Scorer.VOC in self.scorers and self.registration.loader is Loader.VOC:
            return voc.absent_class(self.known_metadata("year"))
        return None

    @property
    def is_scored_as_coco(self) -> bool:
        return self._is_scored and self.registration.loader in (Loader.COCO, Loader.FUNCTION)

    @property
    def rejects_unlisted_classes(self) -> bool:
        """Whether the evaluator is known to map labels back to category ids. It does if the loader has left a table."""
        try:
            registration = self.registration
        except Unknown:
            return False  # the checks of the dataset report the reason
        has_table = self.known_metadata("thing_dataset_id_to_contiguous_id") is not None
        return self.is_scored_as_coco and (has_table or registration.loader is Loader.COCO)

    def if_empty(self, *, has_images: bool) -> Outcome:
        if not has_images:
            return crashes(f"{loaders.EMPTY} or: No valid data found")
        if self.role is Role.TRAIN:
            return wrong_result("has no object to learn from")
        return degraded("has no object to score against")

    @property
    def labels_by_id(self) -> bool:
        try:
            return self.registration.loader is Loader.LVIS and "cocofied" not in self.name
        except Unknown:
            return False  # the checks of the dataset report the reason

    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        """Return the rank of each category's id among all that are listed, used or not. LVIS uses the id - 1."""
        ids: list[Any] = [category.id for category in categories]
        try:
            if self.labels_by_id and min(ids, default=1) >= 1:  # invalid-id reports a lower one
                return [operator.index(category_id) - 1 for category_id in ids]
            ranked = sorted(ids)
            return [bisect_right(ranked, category_id) - 1 for category_id in ids]
        except TypeError:
            reason = f"the category ids of {self.name} are not all integers"
            raise Unknown(reason, step="write them all as integers") from None

    @property
    def resize(self) -> Resize | None:
        return last_resize(self.geometry)

    @cached_property
    def geometry(self) -> Sequence[Step]:
        if not self.handling.maps:
            return []
        if self.own_processing:
            raise Unknown(self.own_processing, step=steps.TRY_TRAINING)
        if not self.has_default_mapper:
            raise Unknown(self.settings.why_own_mapper, step=steps.TRY_OWN_MAPPER)
        if self.handling.augmentations is not None:
            return geometry_of(self.handling.augmentations)
        self.settings.require_whole_model()
        return geometry_of(self.settings.augmentations(self.role))

    @property
    def own_processing(self) -> str:
        """A sentence on the user's own code that its samples go through, if there is any."""
        if not self.handling.default_mapper:
            return f"{self.name} goes through your own mapper"
        return f"{self.name} goes through your own augmentations" if self.handling.own_augmentations else ""

    @property
    def batching(self) -> Batching | None:
        if self.role is not Role.TRAIN:
            return None
        return Batching(self.settings.get(Key.BATCH_SIZE, int), is_per_device=False)

    @property
    def metric_limit(self) -> TopK | None:
        if not self._is_scored or returns_no_detections(self.settings):
            return None
        if self.handling.max_detections is None and self.registration.loader is Loader.LVIS:
            return lvis_evaluator_limit(self.place)
        if self.handling.max_detections is None and (not self.is_scored_as_coco or Scorer.VOC in self.scorers):
            return None
        return coco_evaluator_limit(self.handling.max_detections, self.place)
