"""The innermost datasets of a data loader, and the files that its metrics read."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec import Struct

from detcheck.config.files import first_bytes
from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.launch import Launch
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.plan.geometry import Step, last_resize
from detcheck.core.plan.limits import TopK
from detcheck.core.plan.loading import Batching, DropLast, LoadedCounts, Resize
from detcheck.core.plan.sources import Category, Format, Input, Source
from detcheck.core.plan.splits import Reaction, Role, Split
from detcheck.core.setting import Setting
from detcheck.core.vocabulary import Vocabulary
from detcheck.environment.locales import reader_encoding
from detcheck.frameworks.common.coco_metric import coco_limit
from detcheck.frameworks.mmdetection.components import TRY_TRAINING, Part
from detcheck.frameworks.mmdetection.config.resolver import MMConfig
from detcheck.frameworks.mmdetection.config.templates import advice_on_placeholder
from detcheck.frameworks.mmdetection.data import loaders
from detcheck.frameworks.mmdetection.fit.geometry import steps_of
from detcheck.frameworks.mmdetection.knowledge.classes import Classes
from detcheck.frameworks.mmdetection.knowledge.extract import COCO_LABELS
from detcheck.frameworks.mmdetection.knowledge.nearby import NearbyCode, Search
from detcheck.frameworks.mmdetection.model import Model, class_count
from detcheck.frameworks.mmdetection.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.mmdetection.steps import NAME_THE_COPY
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

WRAPPERS = ("RepeatDataset", "ClassBalancedDataset", "MultiImageMixDataset", "ConcatDataset")
_PATH = regex(r"[\\/]|\.(txt|names)$")
_FORMATS = {"CocoDataset": Format.COCO, COCO_LABELS: Format.COCO, "XMLDataset": Format.VOC_SET}


class Context(Struct, frozen=True):
    """What all parts of one run share."""

    config: MMConfig
    launch: Launch
    classes: Classes
    nearby: NearbyCode

    @property
    def model(self) -> Model:
        return Model(Part(self.config.root))

    def search_for(self, name: str) -> Search:
        """Look for the file that registers a class, wherever the run may import it from."""
        scripts = filter(None, [self.config.path, self.launch.entry_point])
        return self.nearby.search(name, [self.launch.root, *map(os.path.dirname, scripts)], self.classes.folder)

    def input(self, setting: Setting[str], path: str, *, is_folder: bool = False, fix: str = "") -> Input:
        """Return a file or a folder that the run opens. Raises `Unknown` if it is not on a local disk."""
        if "://" in path or "${" in path:
            raise Unknown(f"{path} is not a local path, and is never fetched", step=f"set {setting.name} to a file")
        fix = advice_on_placeholder(path) or fix
        return Input(setting, path, is_folder, crashes(loaders.NOT_FOUND), self.config.may_arrive(path), fix)


def innermost(dataset: Part) -> Iterator[Part]:
    """Yield the datasets inside any wrappers."""
    if dataset.kind not in WRAPPERS:
        yield dataset
        return
    for inner in [*dataset.parts("dataset"), *dataset.parts("datasets")]:
        yield from innermost(inner)


class DatasetSplit(Split):
    """A dataset of MMDetection 3.x."""

    classes_key = "metainfo.classes"
    built_in_names = "METAINFO"
    if_classes_are_text = wrong_result("takes the letters of that string for the names of the classes")

    def __init__(
        self, context: Context, dataset: Part, role: Role, *, opened: bool = True, metrics: Sequence[Part] = ()
    ) -> None:
        self.context = context
        self.dataset = dataset
        self.role = role
        self.opened = opened
        self.metrics = metrics
        self.name = dataset.label
        self.place = dataset.node.entries.get("ann_file", dataset.node).place

    # Files

    @cached_property
    def _reader(self) -> str:
        spec = self.dataset.spec or self.context.classes.actual(self.dataset.kind)
        return spec.reader if spec else ""

    @property
    def has_own_loader(self) -> bool:
        """Whether only its labels are known, and not which boxes and image files it loads."""
        return self._reader == COCO_LABELS

    @cached_property
    def format(self) -> Format:
        dataset = self.dataset
        has_other_folders = dataset.get("img_subdir", "JPEGImages") != "JPEGImages" or (
            dataset.get("ann_subdir", "Annotations") != "Annotations"
        )
        if self._reader not in _FORMATS or has_other_folders or dataset.get("backend_args"):
            raise Unknown(f"detcheck does not read {dataset.kind or dataset.label} like this", step=TRY_TRAINING)
        return _FORMATS[self._reader]

    def _annotation_file(self) -> Setting[str]:
        return self.dataset.setting("ann_file", str)

    def _image_folder(self) -> Setting[str]:
        key = "img" if self.format is Format.COCO else "sub_data_root"
        if key == "sub_data_root" and self.dataset.get(f"data_prefix.{key}") is None:
            return Setting(self.dataset.name_of(f"data_prefix.{key}"), ".", self.place, is_default=True)
        return self.dataset.setting(f"data_prefix.{key}", str)

    def _input(self, setting: Setting[str], *, is_folder: bool) -> Input:
        root = "" if setting.is_default else str(self.dataset.get("data_root") or "")
        path = paths.join(root, setting.value) or "."
        needed = self.context.input(setting, path, is_folder=is_folder, fix=self._advice_on_path(setting, root))
        if root and setting.value.startswith(root.rstrip("/") + "/") and not paths.is_absolute(root):
            fix = f"the dataset puts data_root in front of it, so remove {root} from it"
            return replace(needed, fix=fix, alternatives=[setting.value])
        return needed

    def _advice_on_path(self, setting: Setting[str], root: str) -> str:
        """Return the fix for a path that is missing, if the config itself shows the mistake."""
        variable = self.context.config.root.entries.get("data_root")
        if variable and variable.value != root and any(earlier.value == root for earlier in variable.history()):
            return f"the base has used its own data_root already; pass data_root=data_root to {self.name}"
        prefixes = self.dataset.node.entries.get("data_prefix")
        if prefixes and setting.name.endswith(".img") and "img_path" in prefixes.entries:
            return "the dataset reads only the key img of data_prefix, so rename img_path to img"
        return ""

    @cached_property
    def inputs(self) -> Sequence[Input]:
        folder = self._input(self._image_folder(), is_folder=True)
        folders = [] if self.has_own_loader else [folder]
        return [*self._own_root, self.annotations, *folders, *self._class_files]

    @property
    def annotations(self) -> Input:
        return self._input(self._annotation_file(), is_folder=False)

    @property
    def _own_root(self) -> list[Input]:
        """The `data_root` that leads to the annotations. If it comes from a base, the user's own paths are blamed."""
        if self.annotations.fix or self.annotations.path == self._annotation_file().value:
            return []
        root = self.dataset.setting("data_root", str) if self.dataset.is_set("data_root") else None
        if root is None or root.place.path != self.context.config.path:
            return []
        return [self.context.input(root, root.value, is_folder=True)]

    @cached_property
    def _class_files(self) -> list[Input]:
        """The file with a name on each line, if the classes are a string that is, or looks like, a path."""
        path = self.dataset.get(self.classes_key)
        if not isinstance(path, str) or not (_PATH.search(path) or os.path.isfile(self.context.launch.locate(path))):
            return []
        needed = self.context.input(self.dataset.setting(self.classes_key), path)
        return [replace(needed, if_missing=self.if_classes_are_text)]

    @cached_property
    def source(self) -> Source:
        annotations = self.annotations.path
        images = self._input(self._image_folder(), is_folder=True).path
        if self.format is Format.COCO:
            encoding = reader_encoding(self.context.launch.environment, "pycocotools/coco.py")
            return Source(Format.COCO, annotations, images, encoding=encoding)
        names = self.classes.value
        return Source(self.format, annotations, images, class_names=(names,) if isinstance(names, str) else (*names,))

    # Classes

    @cached_property
    def classes(self) -> Setting[Any]:
        """The names of the classes. A string is the name of a file with them or, if there is none, stays a string."""
        if self.dataset.get(self.classes_key) is None:
            names = self.context.classes.class_names(self.dataset.kind)
            if names is None:
                raise NotApplicable(f"the classes of {self.name} are not known", step=f"set {self.classes_key}")
            if self.count_for_edited_names:
                reason = f"the class names in your copy of {self.dataset.kind} are not known"
                raise Unknown(reason, step=f"set {self.classes_key}, or {NAME_THE_COPY}")
            return Setting(self.dataset.name_of(self.classes_key), names, self.place, is_default=True)
        setting = self.dataset.setting(self.classes_key, list[str] | str)
        for needed in self._class_files:
            path = self.context.launch.locate(needed.path)
            if not os.path.isfile(path):
                raise Unknown(f"{needed.path} is missing", step="add that file")
            return replace(setting, value=first_bytes(path).decode(errors="replace").splitlines())
        return setting

    @cached_property
    def _may_have_edited_names(self) -> bool:
        """Many people write their names into the source of the dataset class, and then no config has any names.

        They also edit its paths in place. A config that overrides those of a base usually leaves the library as it
        is, unless the project has a copy of that source, or a base has a class count that only edited names can fit.
        """
        entries = self.dataset.node.entries
        if "metainfo" in entries or "classes" in entries or "metainfo" in self.context.config.root.entries:
            return False
        if self.context.classes.is_seen(self.dataset.kind):
            return False
        if "ann_file" not in entries or entries["ann_file"].overrode is None:
            return True
        count = self._count_for_other_names
        if count and count.place.path not in (self.context.config.path, entries["ann_file"].key_place.path):
            return True
        return count is not None and self.context.search_for(self.dataset.kind).found is not None

    @property
    def _count_for_other_names(self) -> Setting[int] | None:
        """The class count of the model, if it is not the number of the built-in names."""
        names = self.context.classes.class_names(self.dataset.kind)
        counts = map(class_count, self.context.model.class_heads[:1] if names else [])
        return next((count for count in counts if count.value != len(names or ())), None)

    @cached_property
    def count_for_edited_names(self) -> Setting[int] | None:
        """The class count of the model, if it can fit only names that were written into a source that is not seen."""
        return self._count_for_other_names if self._may_have_edited_names else None

    def unless_names_are_edited(self, outcome: Outcome) -> Outcome:
        """Return what follows from the names in the table, which may not be those of the run."""
        if not self._may_have_edited_names:
            return outcome
        doubt = f"unless you have edited the names in the source of {self.dataset.kind}"
        return Outcome(Severity.WARNING, f"{doubt}, {outcome.consequence} ({NAME_THE_COPY})")

    def is_named(self, category: Category) -> bool:
        """Return whether the dataset loads a category. As in pycocotools, no names stand for all."""
        return not self.classes.value or category.name in self.classes.value

    def misspelled(self, categories: Sequence[Category]) -> dict[str, str]:
        """Return the names that no category has, each with the unused category that it is close to."""
        if self.classes.is_default or isinstance(self.classes.value, str):
            return {}
        listed = {category.name for category in categories}
        unused = Vocabulary(listed.difference(self.classes.value))
        suggestions = {name: unused.suggest(name) for name in self.classes.value if name not in listed}
        return {name: suggestion.names[0] for name, suggestion in suggestions.items() if suggestion.is_safe}

    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        """Return the position of each category among the named ones, in the order of the file."""
        names = self.classes.value
        if self.format is not Format.COCO or not categories:
            return range(len(categories))
        if names and not isinstance(names, str):
            names = set(names)
        rows = [row for row, category in enumerate(categories) if not names or category.name in names]
        if not rows or self.misspelled(categories):
            raise Unknown(f"{self.classes.name} does not name the categories of its file", step="correct the names")
        if self._metric and self._metric.get("sort_categories"):
            rows.sort(key=lambda row: str(categories[row].id).zfill(20))
        label_of = {row: label for label, row in enumerate(rows)}
        return [label_of.get(row, -1) for row in range(len(categories))]

    # Loading

    @property
    def wrappers(self) -> Iterator[Part]:
        """The wrappers around it, the innermost first."""
        part = self.dataset.parent
        while part and part.kind in WRAPPERS:
            yield part
            part = part.parent

    @cached_property
    def steps(self) -> list[Part]:
        """The transforms that a sample goes through."""
        mixers = [wrapper for wrapper in self.wrappers if wrapper.kind == "MultiImageMixDataset"]
        return [step for owner in (self.dataset, *mixers) for step in owner.parts("pipeline")]

    def _keep_empty_fix(self) -> str:
        drops = self.dataset.get("filter_cfg.filter_empty_gt") and not self.dataset.get("test_mode")
        return "set filter_cfg=dict(filter_empty_gt=False)" if drops else ""

    @cached_property
    def loader(self) -> Sequence[Reaction]:
        if self.has_own_loader:
            return loaders.ONLY_LABELS
        with_masks = [step for step in self.steps if step.kind == "LoadAnnotations" and step.get("with_mask")]
        usage = loaders.Usage(
            self.context.launch.environment,
            trains=self.role is Role.TRAIN,
            keep_empty_fix=self._keep_empty_fix() if self.role is Role.TRAIN else "",
            loads_masks=bool(with_masks),
            decodes_masks=all(step.get("poly2mask", default=True) for step in with_masks),
        )
        return list(loaders.coco(usage) if self.format is Format.COCO else loaders.voc(usage))

    @cached_property
    def _metric(self) -> Part | None:
        """The `CocoMetric` that reads the same file as the dataset."""
        return next((metric for metric in self.metrics if metric_file(metric) and self.is_read_by(metric)), None)

    def is_read_by(self, metric: Part) -> bool:
        own = self.annotations.path
        return len({os.path.realpath(self.context.launch.locate(path)) for path in (own, metric_file(metric))}) == 1

    @property
    def evaluator(self) -> Sequence[Reaction]:
        if self._metric is None or self._metric.get("format_only"):
            return []
        return list(loaders.coco_metric(self.context.launch.environment, scores_masks=scores_masks(self._metric)))

    def if_empty(self, *, has_images: bool) -> Outcome:
        if not has_images:
            return self.unless_names_are_edited(crashes(loaders.EMPTY))
        if self.role is Role.TRAIN:
            return self.unless_names_are_edited(wrong_result("has no object to learn from"))
        return degraded("has no object to score against")

    # Fit

    @property
    def _data_loader(self) -> Part | None:
        loader = [self.dataset, *self.wrappers][-1].parent
        return loader if loader and loader.kind == "DataLoader" else None

    @property
    def batching(self) -> Batching | None:
        loader = self._data_loader
        return Batching(loader.setting("batch_size", int), is_per_device=True) if loader else None

    @property
    def drop_last(self) -> DropLast | None:
        loader = self._data_loader
        is_alone = all(wrapper.kind in ("RepeatDataset", "MultiImageMixDataset") for wrapper in self.wrappers)
        with suppress(Unknown):  # the plan lists a value that is not known
            if loader and is_alone and loader.get("sampler.type") == "DefaultSampler":
                key = "batch_sampler.drop_last" if loader.is_set("batch_sampler") else "drop_last"
                if loader.get(key):
                    return DropLast(loader.setting(key), wrong_result("gets no batch, so it makes no step"))
        return None

    def count_samples(self, loaded: LoadedCounts) -> int:
        repeats = (wrapper.value("times", int) for wrapper in self.wrappers if wrapper.kind == "RepeatDataset")
        return loaded.images * math.prod(repeats)

    @cached_property
    def geometry(self) -> Sequence[Step]:
        preprocessors = self.context.model.detector.parts("data_preprocessor")
        for_batches = [step for part in preprocessors for step in part.parts("batch_augments")]
        return steps_of([*self.steps, *for_batches] if self.role is Role.TRAIN else self.steps)

    @property
    def resize(self) -> Resize | None:
        return last_resize(self.geometry)

    @property
    def metric_limit(self) -> TopK | None:
        metrics = [metric for metric in self.metrics if metric.kind == "CocoMetric" and not metric.get("format_only")]
        if not metrics or "proposal" in str(metrics[0].get("metric")):
            return None
        fix = "judge the model by mAP_50, which counts as many detections as the highest of proposal_nums"
        return coco_limit(metrics[0].place, self.context.launch.environment, fix=fix)


def metric_file(metric: Part) -> str:
    """Return the annotation file that a metric opens by itself, or nothing."""
    path = metric.get("ann_file") if metric.kind == "CocoMetric" else None
    return path if isinstance(path, str) and "\0" not in path else ""


def scores_masks(metric: Part, key: str = "metric") -> bool:
    names = metric.get(key)
    return names == "segm" or (isinstance(names, list) and "segm" in names)


class MetricSplit(DatasetSplit):
    """The file of a `CocoMetric`, if that is not the file of the dataset that it scores."""

    def __init__(self, scored: DatasetSplit, metric: Part) -> None:
        super().__init__(scored.context, scored.dataset, scored.role, metrics=[metric])
        self.scored = scored
        self._metric = metric
        self._file = metric.setting("ann_file", str)
        self.name = metric.label
        self.place = self._file.place

    @cached_property
    def inputs(self) -> Sequence[Input]:
        fix = f"the metric opens a file of its own, without data_root: set it to {self.scored.annotations.path}"
        needed = self.context.input(self._file, self._file.value, fix=fix)
        if advice_on_placeholder(needed.path):
            return [needed]
        return [replace(needed, alternatives=[self.scored.annotations.path])]

    @cached_property
    def source(self) -> Source:
        return replace(self.scored.source, annotations=self.inputs[0].path)

    @cached_property
    def loader(self) -> Sequence[Reaction]:
        return []


class OldSplit(DatasetSplit):
    """One file of a dataset of MMDetection 2.x, which has other keys, and evaluates itself."""

    classes_key = "classes"
    built_in_names = "CLASSES"
    if_classes_are_text = crashes(loaders.NOT_FOUND)

    def __init__(self, context: Context, dataset: Part, role: Role, index: int | None, *, opened: bool) -> None:
        super().__init__(context, dataset, role, opened=opened)
        self._index = index  # in its list of files

    @cached_property
    def format(self) -> Format:
        if self.context.launch.environment.variable("MMDET_DATASETS") is not None:
            raise Unknown("MMDET_DATASETS changes the paths of the datasets", step="unset it, and pass --path-map")
        return super().format

    @cached_property
    def geometry(self) -> Sequence[Step]:
        raise Unknown("the pipelines of a 2.x config are not simulated", step=TRY_TRAINING)

    def _item(self, key: str) -> Setting[str]:
        setting = self.dataset.setting(key)
        if self._index is not None and isinstance(setting.value, list) and self._index < len(setting.value):
            return (
                self.dataset.node.entries[key].items[self._index].setting(f"{setting.name}.{self._index}").of_type(str)
            )
        return setting.of_type(str)

    def _annotation_file(self) -> Setting[str]:
        return self._item("ann_file")

    def _image_folder(self) -> Setting[str]:
        if self.dataset.is_set("img_prefix"):
            return self._item("img_prefix")
        return Setting(self.dataset.name_of("img_prefix"), "", self.place)

    def _keep_empty_fix(self) -> str:
        return "set filter_empty_gt=False" if self.dataset.get("filter_empty_gt", default=True) else ""

    @property
    def evaluator(self) -> Sequence[Reaction]:
        if self.role is Role.TRAIN or self.format is not Format.COCO:
            return []
        with_masks = scores_masks(Part(self.context.config.root), "evaluation.metric")
        return list(loaders.coco_metric(self.context.launch.environment, scores_masks=with_masks))
