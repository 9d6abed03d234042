"""The data loaders that a script builds, and their mappers."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from detcheck.core.place import Place
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2.augmentations import Augmentation
from detcheck.frameworks.detectron2.data.splits import Handling
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.script import subclasses
from detcheck.frameworks.detectron2.script.cfg import Section
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.datasets import ONLY_LOADED, Datasets
from detcheck.frameworks.detectron2.script.models import DataLoader, Models
from detcheck.frameworks.detectron2.script.rules import InvalidArgument
from detcheck.frameworks.detectron2.script.transforms import Transforms
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.objects import Extensible, Function, Instance, Partial, base_object
from detcheck.pyeval.values import AbstractValue, UnknownValue, Value, is_known
from detcheck.utils.patterns import regex

MAX_DATASETS = 100  # of one loader
_SAFE_MAPPER_ARGUMENTS = {"augmentations", "image_format", "recompute_boxes"}
_READ_BY_TRAIN_LOADER = ("DATASETS.", "INPUT.", "SOLVER.IMS_PER_BATCH")
_LABEL_FIELD = regex("category_id|gt_classes")


@dataclass(repr=False, eq=False)
class _Mapper(AbstractValue):
    """A `DatasetMapper` that takes its settings from the cfg."""

    is_train: Value
    flips_images: bool
    augmentations: tuple[Augmentation, ...] | None  # if they are passed to it, and replace those of the cfg
    image_format: Setting[object] | None  # if it is passed to it
    has_own_augmentations: bool  # some of them are the user's own code

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        if name == "is_train":
            self.is_train = value
        elif name == "augmentations":
            self.flips_images = False
        super().set(interpreter, name, value)


class DataLoaders:
    def __init__(self, context: Context, models: Models, datasets: Datasets) -> None:
        self._context = context
        self._trace = context.trace
        self._models = models
        self._datasets = datasets
        self.transforms = Transforms()

    def table(self) -> dict[str, Value]:
        return {
            "build_detection_train_loader": Native(self.train_loader),
            "build_detection_test_loader": Native(self.test_loader),
            "get_detection_dataset_dicts": Native(self._dataset_dicts),
            "DatasetMapper": Extensible(self._mapper, subclasses.MAPPER.is_kept_by),
        }

    def _mapper(self, interpreter: Interpreter, cfg: Value = None, is_train: Value = True, **kwargs: Value) -> Value:
        if not (isinstance(cfg, Section) and kwargs.keys() <= _SAFE_MAPPER_ARGUMENTS):
            return interpreter.unknown("a mapper with its own settings")
        has_masks = cfg.setting(interpreter, "MODEL.MASK_ON")
        if kwargs.get("recompute_boxes") is True and has_masks.value is False:
            finding = InvalidArgument.at(
                interpreter.argument_place("recompute_boxes"),
                f"recompute_boxes is True, but {has_masks}",
                crashes("AssertionError: recompute_boxes requires instance masks"),
                fix="remove it, because there are no masks to compute the boxes from",
            )
            self._context.report_crash(interpreter, finding, "AssertionError")
        flip = cfg.setting(interpreter, "INPUT.RANDOM_FLIP").value
        augmentations = None
        if "augmentations" in kwargs:
            augmentations = self.transforms.listed(kwargs["augmentations"], interpreter.place)
        image_format = None
        if "image_format" in kwargs:
            value = kwargs["image_format"]
            place = interpreter.argument_place("image_format")
            image_format = Setting("image_format", value if isinstance(value, str) else None, place)
        return _Mapper(
            image_format=image_format,
            is_train=is_train,
            flips_images=is_train is True and "augmentations" not in kwargs and is_known(flip) and flip != "none",
            augmentations=augmentations,
            has_own_augmentations=self.transforms.has_own_code(kwargs.get("augmentations")),
        )

    def _dataset_dicts(self, interpreter: Interpreter, names: Value, *_: Value, **__: Value) -> Value:
        if not isinstance(names, (list, tuple)):
            names = [names]
        for name in names:
            self._datasets.load_dicts(interpreter, name)
        return interpreter.unknown("the dicts of a dataset")

    def train_loader(self, interpreter: Interpreter, cfg: Value = None, mapper: Value = None, **kwargs: Value) -> Value:
        if not isinstance(cfg, Section) or kwargs.get("dataset") is not None:
            return self._unknown_loader(interpreter)
        names = cfg.setting(interpreter, "DATASETS.TRAIN")
        loader = self._new_loader(interpreter, names.value, Role.TRAIN, names.place, mapper)
        loader.may_relabel = _may_relabel(base_object(mapper))
        built = base_object(mapper)
        if isinstance(built, _Mapper) and built.is_train is False:
            loader.drops_annotations_at = interpreter.argument_place("mapper")
        for name, slot in cfg.leaves():
            if name.startswith(_READ_BY_TRAIN_LOADER):
                slot.is_consumed = True
        self._models.note_train_loader(interpreter, loader)
        return loader

    def test_loader(
        self, interpreter: Interpreter, cfg: Value = None, dataset_name: Value = None, mapper: Value = None, **_: Value
    ) -> Value:
        if not isinstance(cfg, Section):
            return self._unknown_loader(interpreter)
        place = interpreter.argument_place("dataset_name")
        listed = cfg.slot("DATASETS.TEST")
        if listed and isinstance(listed.value, (list, tuple)) and any(name is dataset_name for name in listed.value):
            place = listed.place
        return self._new_loader(interpreter, dataset_name, Role.EVAL, place, mapper)

    def _unknown_loader(self, interpreter: Interpreter) -> UnknownValue:
        self._datasets.may_load_any(interpreter)
        return interpreter.unknown("the script's own data loader")

    def _new_loader(
        self, interpreter: Interpreter, names: Value, role: Role, place: Place, mapper: Value
    ) -> DataLoader:
        if isinstance(names, str):
            names = [names]
        if not is_known(names) or not isinstance(names, (list, tuple)):
            cause = interpreter.unknown_from(names, "a name that is computed at run time")
            reason = f"the dataset at {place.whole_line} is not known: {cause.reason}"
            self._trace.skip(reason, Topic.ANNOTATIONS, place)
            self._datasets.may_load_any(interpreter)
            return DataLoader([], role)
        handling = _handling(interpreter, base_object(mapper))
        datasets = [self._datasets.load(interpreter, str(name), role, place, handling) for name in names[:MAX_DATASETS]]
        if interpreter.path_condition is None:
            self._trace.loaded_datasets += [use._replace(role=Role.TEST, handling=ONLY_LOADED) for use in datasets]
        built = base_object(mapper)
        return DataLoader(datasets, role, flips_images=isinstance(built, _Mapper) and built.flips_images)


def _may_relabel(mapper: Value) -> bool:
    if isinstance(mapper, Instance):
        return any(_may_relabel(value) for value in mapper.cls.all_functions)
    if isinstance(mapper, Partial):
        mapper = mapper.function
    return isinstance(mapper, Function) and bool(_LABEL_FIELD.search(ast.unparse(mapper.node)))


def _handling(interpreter: Interpreter, mapper: Value) -> Handling:
    """Return what happens to the samples of a loader with this mapper."""
    is_patched = any(name.startswith(("detectron2.data", "detectron2.structures")) for name in interpreter.patched)
    return Handling(
        default_mapper=(mapper is None or isinstance(mapper, _Mapper)) and not is_patched,
        own_augmentations=isinstance(mapper, _Mapper) and mapper.has_own_augmentations,
        augmentations=mapper.augmentations if isinstance(mapper, _Mapper) else None,
        image_format=mapper.image_format if isinstance(mapper, _Mapper) else None,
        accepts_truncated_images=any(name.endswith("LOAD_TRUNCATED_IMAGES") for name in interpreter.patched),
    )
