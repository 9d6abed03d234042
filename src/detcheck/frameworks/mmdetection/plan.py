"""What the runner does with a config: `Plan3` for MMDetection 3.x, and `Plan2` for 2.x."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from detcheck.core.errors import NotARun, Unknown
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode, Phase
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place, Related
from detcheck.core.plan.assigners import Assigner
from detcheck.core.plan.limits import Limit
from detcheck.core.plan.model import Anchors, DependentClassCount, Head
from detcheck.core.plan.pixels import Pixels
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.plan.training import Schedule
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.core.versions import Clash
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.common import pycocotools
from detcheck.frameworks.common.recognition import Unrelated
from detcheck.frameworks.mmdetection.checkpoints import Checkpoint, initial_weights
from detcheck.frameworks.mmdetection.components import TRY_TRAINING, Part
from detcheck.frameworks.mmdetection.config.resolver import A_PROGRAM
from detcheck.frameworks.mmdetection.constraints import CONSTRAINTS
from detcheck.frameworks.mmdetection.data.pixels import PipelinePixels
from detcheck.frameworks.mmdetection.data.splits import (
    Context,
    DatasetSplit,
    MetricSplit,
    OldSplit,
    innermost,
    metric_file,
)
from detcheck.frameworks.mmdetection.fit.assigners import assigner_of
from detcheck.frameworks.mmdetection.fit.limits import limits_of
from detcheck.frameworks.mmdetection.fit.schedule import schedule_of
from detcheck.frameworks.mmdetection.knowledge.classes import VERSION, built_in
from detcheck.frameworks.mmdetection.model import Model, class_count
from detcheck.frameworks.mmdetection.outcomes import OUTCOMES, crashes
from detcheck.utils.records import replace

_LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
# These need no code, or have read the user's own.
_HOLD_FOR_ANY_CODE = ("missing-dataset", "unknown-name", "unknown-argument", "missing-argument")
_NEWER_MMCV = Clash(
    "mmdet>=3.2,<3.4 and mmcv>=2.2",
    "MMDetection accepts only mmcv before 2.2.0",
    "AssertionError: MMCV is used but incompatible",
    "install mmcv 2.1.0",
    code=("mmdet/__init__.py", r"(?s)mmcv_maximum_version = '2\.2\.0'.*assert \(mmcv_version"),
)


def plan_for(context: Context) -> MMPlan:
    """Return the plan of a config. Raises `NotARun` for a fragment, and `Unknown` for a config of another library."""
    if context.config.is_program:
        raise Unrelated(A_PROGRAM)
    context = _with_model_under_its_name(context)
    root = Part(context.config.root)
    scope = root.get("default_scope")
    if scope not in (None, "mmdet", "mmengine"):
        raise Unknown(f"it is a config of {scope}, and detcheck knows only MMDetection", step=TRY_TRAINING)
    is_old = root.is_set("data") and not any(map(root.is_set, _LOADERS))
    if not root.parts("model") or not (is_old or any(map(root.is_set, _LOADERS))):
        raise NotARun(
            "it lacks a model or the datasets, so it is a part of a config", step="check a config that uses it"
        )
    model = root.parts("model")[0]
    is_detector = model.is_a("BaseDetector") or (is_old and (model.is_set("bbox_head") or model.is_set("roi_head")))
    if not (is_detector or scope == "mmdet" or model.node.get("_scope_") == "mmdet" or _has_lost_type(model)):
        raise Unknown("its model is not known to be a detector of MMDetection", step=TRY_TRAINING)
    return Plan2(context) if is_old else Plan3(context)


def _with_model_under_its_name(context: Context) -> Context:
    """Rename a detector whose key is a typo of `model`. Otherwise, the config would be taken for a fragment."""
    config = context.config
    entries = config.root.entries
    if "model" in entries:
        return context
    detectors = [str(name) for name, node in entries.items() if Part(node).is_a("BaseDetector")]
    # Two detectors, such as model_s and model_t, are for a script of the user's.
    name = detectors[0] if len(detectors) == 1 else ""
    if not name or name.startswith("_") or not Vocabulary(["model"]).suggest(name).is_safe:
        return context
    renamed = {"model" if key == name else key: node for key, node in entries.items()}
    return replace(context, config=replace(config, root=replace(config.root, value=renamed), model_key=name))


def _has_lost_type(model: Part) -> bool:
    return not model.kind and any(Part(earlier).is_a("BaseDetector") for earlier in model.node.history())


class MMPlan(Plan):
    """What both generations have in common."""

    outcomes = OUTCOMES

    def __init__(self, context: Context) -> None:
        self.context = context
        self.config = context.config.path
        self.launch = context.launch
        self.root = Part(context.config.root)
        self.model = Model(self.root)

    @property
    def stage(self) -> str | None:
        """The prefix of the keys that the run evaluates with: "val" during training, and "test" on its own."""
        return {Mode.TRAIN_AND_EVAL: "val", Mode.EVAL: "test"}.get(self.launch.mode)

    @property
    @abstractmethod
    def splits(self) -> Sequence[DatasetSplit]: ...

    @property
    @abstractmethod
    def is_scored_as_coco(self) -> bool: ...

    @property
    def datasets(self) -> list[DatasetSplit]:
        """The splits that the data loaders of this run read."""
        return [split for split in self.splits if split.opened and not isinstance(split, MetricSplit)]

    @property
    def unchecked(self) -> Iterator[Gap]:
        with suppress(Unknown):  # the checks of the datasets report the reason
            for kind in dict.fromkeys(split.dataset.kind for split in self.datasets if split.has_own_loader):
                reason = f"{kind} has its own code to load boxes and images"
                yield Gap(Topic.OTHER_LABELS, reason, TRY_TRAINING)
                yield Gap(Topic.IMAGES, reason, TRY_TRAINING)

    @property
    def metrics(self) -> list[Part]:
        return self.root.parts(f"{self.stage}_evaluator") if self.stage else []

    @property
    def hooks(self) -> list[Part]:
        return self.root.parts("custom_hooks")

    @cached_property
    def head(self) -> Head | None:
        heads = self.model.class_heads
        if not heads:
            return None
        classes = class_count(heads[0])
        is_meant = self._fits_names(classes.value)  # then a mismatch is a mistake in the data
        scores_by_names = bool(self.metrics) and not any(map(metric_file, self.metrics))
        if_unlisted = _if_unlisted if self.is_scored_as_coco and not (is_meant and scores_by_names) else None
        is_certain = not is_meant and all(self.can_edit(class_count(head).place) for head in heads)
        return Head(classes, self.model.if_too_few, if_unlisted, is_certain=is_certain)

    def _fits_names(self, count: int) -> bool:
        named = [split.dataset.get(split.classes_key) for split in self.splits]
        return any(isinstance(names, list) and len(names) == count for names in named)

    def can_edit(self, place: Place) -> bool:
        """Return whether `--fix` can change a value of the model."""
        return True

    @property
    def dependent_counts(self) -> Iterator[DependentClassCount]:  # type: ignore[override]
        first, *others = self.model.class_heads
        is_right = self._fits_names(class_count(first).value)

        def dependent(head: Part, user: str, error: str, *, may_exceed: bool) -> DependentClassCount:
            count = class_count(head)
            fix = "give every head the same num_classes"
            is_fixable = is_right and self.can_edit(count.place)
            return DependentClassCount(count, user, may_exceed, crashes(error), fix, is_fixable)

        roi_head = first.parent
        if roi_head and roi_head.is_a("CascadeRoIHead"):
            for head in others:
                error = "RuntimeError: The size of tensor a must match the size of tensor b"
                yield dependent(head, "a stage", error, may_exceed=False)
        for head in self.model.mask_heads:
            if head.is_a("FCNMaskHead") and not head.get("class_agnostic"):
                error = "IndexError: index is out of bounds; on a GPU, a device-side assert"
                yield dependent(head, "masks", error, may_exceed=True)

    @cached_property
    def weights(self) -> Sequence[Checkpoint]:
        found: list[Checkpoint] = []
        trains = self.launch.mode.trains
        key, resumes = self._start
        if self.root.get(key):
            setting = self.root.setting(key, str)
            found.append(Checkpoint(self.context, self.model, setting, fine_tunes=trains and not resumes))
        for weights in initial_weights(self.context, self.model) if trains else []:
            if not (found and "://" in weights.setting.value):  # a whole model replaces a published backbone
                found.append(weights)
        return found

    @cached_property
    def assigner(self) -> Assigner | None:
        return assigner_of(self.model.detector, self.root.get("train_cfg.max_epochs"))

    @property
    def anchors(self) -> Anchors | None:
        return Anchors(self.assigner.setting, self.assigner.levels) if self.assigner else None

    @property
    def limits(self) -> Sequence[Limit]:
        return list(limits_of(self.model.detector))

    @property
    def _start(self) -> tuple[str, bool]:
        """The key of the checkpoint with the whole model, and whether training resumes from it."""
        return "load_from", bool(self.root.get("resume"))

    def changed_code(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Sequence[str]:
        if finding.rule in _HOLD_FOR_ANY_CODE:
            return ()
        kinds = {part.kind: None for subject in subjects for part in _parts_behind(subject, topic) if part.kind}
        return list(dict.fromkeys(name for kind in kinds for name in self.context.classes.changed(kind)))

    def included_via(self, path: str) -> Sequence[Related]:
        return self.context.config.included_via(path)


def _parts_behind(subject: object, topic: Topic) -> list[Part]:
    """Return the parts whose code decides what a check finds about its subject."""
    match subject:
        case DatasetSplit():
            return subject.steps if topic is Topic.READER else [subject.dataset]
        case Part():
            return [subject.user]
        case tuple():
            return [part for item in subject for part in _parts_behind(item, topic)]
    return []


def _if_unlisted(label: int) -> Outcome:
    return crashes(f"IndexError: list index out of range, in the evaluation, once class {label} or higher is predicted")


class Plan3(MMPlan):
    """A run of MMDetection 3.x, by mmengine's `Runner`."""

    constraints = CONSTRAINTS

    @property
    def definitions(self) -> str:
        folder = self.context.classes.folder
        return f"MMDetection in {folder}" if folder else f"MMDetection {VERSION} (built in)"

    @property
    def clashes(self) -> Iterator[Clash]:
        yield _NEWER_MMCV
        problem = "the config is written for MMDetection 3.x"
        yield Clash("mmdet<3", problem, "AttributeError: 'ConfigDict' object has no attribute", "install mmdet 3.3")
        if self.is_scored_as_coco:
            yield pycocotools.REMOVED_NUMPY_ALIAS

    @property
    def built_keys(self) -> list[str]:
        """The top-level keys that this run builds."""
        keys = ["model", "default_hooks", "custom_hooks"]
        if self.launch.mode.trains:
            keys += ["train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler"]
        if self.stage:
            keys += [f"{self.stage}_dataloader", f"{self.stage}_evaluator", f"{self.stage}_cfg"]
        return keys

    @cached_property
    def components(self) -> Sequence[Part]:
        found: list[Part] = []
        for key in self.built_keys:
            with suppress(Unknown):  # `unchecked` lists it
                found += [part for top in self.root.parts(key) for part in top.built()]
        skips_validation = self.stage == "val" and not self.root.is_set("val_dataloader")
        for part in found:
            part.phases = Phase.TRAIN if skips_validation else self.launch.mode.phases
        return found

    @property
    def unchecked(self) -> Iterator[Gap]:
        yield from super().unchecked
        for key in self.built_keys:
            node = self.root.node.entries.get(key)
            if unknown := next((inner for inner in (node.subtree() if node else []) if inner.tag), None):
                yield Gap(Topic.CONFIG, f"a part of {key} is not known: {unknown.value}", "write its value out")

    def smoke_test_would_close(self, gap: Gap) -> bool:
        with suppress(Unknown):
            return os.path.isfile(self.config) and any(split.dataset.spec is None for split in self.datasets)
        return False

    @property
    def is_scored_as_coco(self) -> bool:
        return any(metric.kind == "CocoMetric" for metric in self.metrics)

    @cached_property
    def splits(self) -> Sequence[DatasetSplit]:
        if self.launch.mode is Mode.INFER:
            return []
        trains = self.launch.mode.trains
        found = [DatasetSplit(self.context, one, Role.TRAIN, opened=trains) for one in self._datasets("train")]
        scored = [
            DatasetSplit(self.context, one, Role.EVAL, metrics=self.metrics) for one in self._datasets(self.stage)
        ]
        found += scored
        for metric in self.metrics if scored else []:
            with suppress(Unknown):  # the checks of the dataset report the reason
                if metric_file(metric) and not any(split.is_read_by(metric) for split in scored):
                    found.append(MetricSplit(scored[0], metric))
        return found

    @property
    def schedule(self) -> Schedule | None:
        return schedule_of(self.root, self.launch.devices) if self.launch.mode.trains else None

    @cached_property
    def pixels(self) -> Pixels:
        return PipelinePixels(self.model.detector, self.splits)

    def _datasets(self, stage: str | None) -> list[Part]:
        loaders = self.root.parts(f"{stage}_dataloader") if stage else []
        return [inner for loader in loaders for outer in loader.parts("dataset") for inner in innermost(outer)]


class Plan2(MMPlan):
    """A run of MMDetection 2.x. Only its classes, datasets and weights are checked."""

    definitions = "MMDetection 2.x"

    @property
    def clashes(self) -> Iterator[Clash]:
        fix = "convert the config to 3.x, or install mmdet 2.28"
        yield Clash("mmdet>=3", "the config is written for MMDetection 2.x", "an error when it builds the runner", fix)

    @property
    def unchecked(self) -> Iterator[Gap]:
        yield from super().unchecked
        reason = "the arguments and the pipelines of a 2.x config are not checked"
        yield Gap(Topic.NAMES, reason, TRY_TRAINING)
        yield Gap(Topic.READER, reason, TRY_TRAINING)

    def can_edit(self, place: Place) -> bool:
        return self.is_own_place(place)  # 2.x cannot edit _base_, which --fix may need to do

    def changed_code(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Sequence[str]:
        """No code of 2.x has a fingerprint, so only the user's own classes count."""
        changed = super().changed_code(finding, topic, subjects)
        return [name for name in changed if name != "CustomDataset" and not built_in(name)]

    @property
    def is_scored_as_coco(self) -> bool:
        return any(split.role is Role.EVAL and split.dataset.is_a("CocoDataset") for split in self.splits)

    @cached_property
    def splits(self) -> Sequence[DatasetSplit]:
        if self.launch.mode is Mode.INFER:
            return []
        training = self._splits("train", Role.TRAIN, opened=self.launch.mode.trains)
        return [*training, *(self._splits(self.stage, Role.EVAL, opened=True) if self.stage else [])]

    def _splits(self, key: str, role: Role, *, opened: bool) -> Iterator[OldSplit]:
        for dataset in (inner for outer in self.root.child("data").parts(key) for inner in innermost(outer)):
            files = dataset.get("ann_file")
            for index in range(len(files)) if isinstance(files, list) else [None]:
                yield OldSplit(self.context, dataset, role, index, opened=opened)

    @property
    def _start(self) -> tuple[str, bool]:
        if self.launch.mode.trains and self.root.get("resume_from"):
            return "resume_from", True
        return super()._start  # `resume` is set only by the command
