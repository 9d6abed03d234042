"""What a job does with its data YAML and its model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from detcheck.core.component import Component
from detcheck.core.constraints.table import ConstraintTable
from detcheck.core.errors import Unknown
from detcheck.core.launch import Mode
from detcheck.core.outcome import Outcome
from detcheck.core.plan.assigners import Assigner, PointsInside
from detcheck.core.plan.limits import Limit, Nms, TopK
from detcheck.core.plan.model import AnchorLevel, Head
from detcheck.core.plan.pixels import DepthReduction, KeypointSwaps, Pixels, RandomFlip, permutation_of, swapped_pairs
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Input
from detcheck.core.plan.splits import Role, Split
from detcheck.core.setting import Setting
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.ultralytics.arguments import DEFAULTS, constraints_for
from detcheck.frameworks.ultralytics.data_file import DataFile
from detcheck.frameworks.ultralytics.installation import NEWEST, PACKAGE, Change
from detcheck.frameworks.ultralytics.job import Job
from detcheck.frameworks.ultralytics.model import Checkpoint, Model
from detcheck.frameworks.ultralytics.outcomes import OUTCOMES, degraded
from detcheck.frameworks.ultralytics.splits import YoloSplit
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

_HAS_NMS = regex(r"yolo(v[35689]|11|12)")
_HAS_THREE_LEVELS = regex(r"yolo(v[589]|v10|11|12)[a-z]?u?(-seg|-pose)?")
_STRIDES = (8, 16, 32)


class YoloPlan(Plan):
    """`data` is the data YAML, the reason why it is not known, or the path at which it is missing."""

    outcomes = OUTCOMES

    def __init__(self, config: str, job: Job, data: DataFile | Unknown | Input | None, gaps: Sequence[Gap]) -> None:
        self.config = config
        self.launch = job.launch
        self.job = job
        self.arguments = job.arguments
        self.model = Model(job)
        self.data = data if isinstance(data, DataFile) else None
        self.missing_data = data if isinstance(data, Input) else None
        self.unknown_data = data if isinstance(data, Unknown) else None
        self._gaps = gaps

    @property
    def definitions(self) -> str:
        versions = self.environment.versions_of(PACKAGE)
        return f"Ultralytics {versions[0]}" if versions else f"the built-in definitions of Ultralytics {NEWEST}"

    @property
    def components(self) -> Iterable[Component]:
        return [self.arguments]

    @cached_property
    def constraints(self) -> ConstraintTable:
        return constraints_for(self.environment)

    @property
    def split_keys(self) -> dict[Role, str]:
        """The keys of the data YAML that the job reads. Training always validates."""
        split = self.arguments.assumed("split", str).value
        if not self.launch.mode.trains:
            return {Role.EVAL: split}
        if self.data and not Change.TRAINING_READS_SPLIT.is_in(self.environment):
            split = "test" if self.data.setting("test").value and not self.data.setting("val").value else "val"
        return {Role.TRAIN: "train", Role.EVAL: split}

    @cached_property
    def splits(self) -> Sequence[Split]:
        if self.data is None:
            return []
        return [YoloSplit(key, role, self.data, self.model, self.job) for role, key in self.split_keys.items()]

    @property
    def head(self) -> Head | None:
        """The class count always comes from the data YAML."""
        if self.data is None:
            return None
        count = 1 if self.arguments.assumed("single_cls", bool).value else len(self.data.classes)
        return Head(Setting("nc", count, self.data.classes[0].place), _if_too_few_classes, if_unlisted=None)

    @cached_property
    def initial_weights(self) -> Checkpoint | None:
        """The checkpoint whose tensors are copied into the model, with `load` or `pretrained`."""
        loaded = self.job.loaded_weights
        starts_training = self.launch.mode.trains and not self.arguments.assumed("resume").value
        if not (loaded or (starts_training and Change.PRETRAINED_IS_LOADED.is_in(self.environment))):
            return None
        setting = loaded.setting("weights") if loaded else self.arguments.assumed("pretrained")
        is_file = isinstance(setting.value, str) and has_suffix(setting.value, ".pt")
        return Checkpoint(setting, self.job.at_loading if loaded else self.job) if is_file else None

    @cached_property
    def weights(self) -> Sequence[Checkpoint]:
        found = (self.model.checkpoint, self.initial_weights, self.model.resumed)
        return list(dict.fromkeys(filter(None, found)))

    @property
    def assigner(self) -> Assigner | None:
        if Change.SMALL_BOXES_ARE_ASSIGNED.is_in(self.environment):
            return None
        if self.model.setting and not _HAS_THREE_LEVELS.fullmatch(self.model.architecture):
            raise Unknown(f"the strides of {self.model.architecture} are not known")
        levels = [AnchorLevel(stride, ()) for stride in _STRIDES]
        return PointsInside(setting=self.arguments.assumed("imgsz"), levels=levels)

    @property
    def limits(self) -> Sequence[Limit]:
        limits: list[Limit] = []
        with suppress(Unknown):  # the checks of the weights report the reason
            if _HAS_NMS.match(self.model.architecture) and self.model.task != "obb":
                iou = self.arguments.assumed("iou", float)
                limits.append(Nms(iou, iou.value, per_class=not self.arguments.assumed("agnostic_nms").value))
        max_det = self.arguments.setting("max_det", int)
        if max_det.value != DEFAULTS["max_det"] or not Change.MAX_DET_GROWS.is_in(self.environment):
            limits.append(TopK(max_det))
        return limits

    @cached_property
    def pixels(self) -> Pixels:
        return _YoloPixels(self)

    @property
    def unchecked(self) -> Iterator[Gap]:
        yield from self._gaps
        if self.unknown_data:
            yield Gap(Topic.ANNOTATIONS, str(self.unknown_data), self.unknown_data.step, self.arguments.place)
        elif self.missing_data and self.launch.mode is not Mode.INFER:
            reason = f"{self.missing_data.path} is missing"
            yield Gap(Topic.ANNOTATIONS, reason, "check again once the file is there", self.arguments.place)


def _if_too_few_classes(role: Role, highest_label: int) -> Outcome:
    return degraded("skips the images that have such a class")


class _YoloPixels(Pixels):
    def __init__(self, plan: YoloPlan) -> None:
        self._plan = plan

    def depth_reduction(self, split: Split) -> DepthReduction:
        return DepthReduction.HIGH_BYTE

    def flips(self, split: Split) -> Sequence[RandomFlip]:
        data = self._plan.data
        assert data is not None
        swaps = None
        if self._plan.model.assumed_task(data) == "pose":
            if not data.setting("flip_idx").value:
                return []  # Ultralytics turns the flips off
            swaps = _keypoint_swaps(data)
        settings = [self._plan.arguments.setting(key, float) for key in ("fliplr", "flipud")]
        return [
            RandomFlip(flip.name, flip.place, f"pass {flip.name}=0 to train", flip.name == "flipud", swaps)
            for flip in settings
            if flip.value > 0
        ]


def _keypoint_swaps(data: DataFile) -> KeypointSwaps:
    """Raises `Unknown` if `flip_idx` is not valid. The names of the keypoints are those of the first class."""
    order = data.setting("flip_idx").of_type(list[int]).value
    names = data.setting("kpt_names").value
    first = next(iter(names.values()), None) if isinstance(names, dict) else None

    def advise(keypoints: Sequence[str], pairs: Sequence[tuple[int, int]]) -> str:
        return f"set flip_idx: {permutation_of(pairs, len(keypoints))}"

    return KeypointSwaps(swapped_pairs(order), advise, list(map(str, first)) if isinstance(first, list) else ())
