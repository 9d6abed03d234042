"""The plans for a pipeline config, and for a label map or a record file without one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from detcheck.core.component import Component
from detcheck.core.constraints.table import ConstraintTable
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.launch import Launch, Phase
from detcheck.core.outcome import Outcome, harmless
from detcheck.core.plan.limits import Limit
from detcheck.core.plan.model import Anchors, Head
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.plan.training import Schedule
from detcheck.core.setting import Setting
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.core.versions import Clash
from detcheck.frameworks.tfod.anchors import anchors_of
from detcheck.frameworks.tfod.checkpoints import Checkpoint, restored_checkpoints
from detcheck.frameworks.tfod.clashes import clashes_of
from detcheck.frameworks.tfod.components import Pipeline, built_blocks
from detcheck.frameworks.tfod.config.blocks import Block
from detcheck.frameworks.tfod.config.resolver import TextConfig
from detcheck.frameworks.tfod.constraints import CONSTRAINTS
from detcheck.frameworks.tfod.data.label_maps import LabelMapFiles
from detcheck.frameworks.tfod.data.record_file import RecordFile
from detcheck.frameworks.tfod.data.splits import Reader
from detcheck.frameworks.tfod.limits import prediction_limits
from detcheck.frameworks.tfod.outcomes import OUTCOMES, wrong_result
from detcheck.frameworks.tfod.pixels import PipelinePixels
from detcheck.frameworks.tfod.schedule import schedule_of
from detcheck.frameworks.tfod.steps import CHECK_THE_PIPELINE, NAME_THE_RUN

if TYPE_CHECKING:
    from detcheck.core.plan.assigners import Assigner

_PHASES = {Role.TRAIN: Phase.TRAIN, Role.EVAL: Phase.EVAL}
# The fields of a reader that make it decode features which detcheck does not read.
_UNREAD_FEATURES = (
    "load_dense_pose",
    "load_track_id",
    "load_context_features",
    "load_multiclass_scores",
    "num_additional_channels",
    "expand_labels_hierarchy",
)
_NO_PIPELINE = Gap(Topic.CATEGORIES, "they depend on a pipeline config", CHECK_THE_PIPELINE)


class RecordPlan(Plan):
    """A record file without a pipeline config."""

    outcomes = OUTCOMES

    def __init__(self, path: str, launch: Launch) -> None:
        self.config = path
        self.launch = launch

    @property
    def definitions(self) -> str:
        return "the features that the Object Detection API 2.8.0 decodes"

    @cached_property
    def splits(self) -> Sequence[Split]:
        return [RecordFile(self.config)]

    @property
    def unchecked(self) -> Iterable[Gap]:
        return [_NO_PIPELINE]


class NamedRecordPlan(RecordPlan):
    """A record file that the user has named. Unlike one that was found in a folder, it gets a note if it is valid."""


class TextPlan(Plan):
    """A file in protobuf's text format. The checks of its fields are the same for a pipeline config and a label map."""

    outcomes = OUTCOMES

    def __init__(self, file: TextConfig, launch: Launch) -> None:
        self.config = file.path
        self.launch = launch
        self.file = file
        self.schema = file.document.schema

    @property
    def definitions(self) -> str:
        return self.schema.definitions

    @property
    def extractor_class(self) -> str:
        """The name of the class that builds the feature extractor. It is empty if that is not known."""
        return ""

    def changed_code(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Sequence[str]:
        return self.schema.code.changed(finding, self.extractor_class) if self.schema.code else []


class LabelMapPlan(TextPlan):
    """A label map without a pipeline config."""

    is_label_file = True

    @property
    def unchecked(self) -> Iterable[Gap]:
        return [_NO_PIPELINE]


class PipelinePlan(TextPlan):
    """What a script such as `model_main_tf2.py` does with a pipeline config."""

    def __init__(self, file: TextConfig, launch: Launch) -> None:
        super().__init__(file, launch)
        self.pipeline = Pipeline(file.block, launch)
        self.model = self.pipeline.model
        self.label_maps = LabelMapFiles(self, self.schema)

    @property
    def extractor_class(self) -> str:
        try:
            return self.model.extractor_class
        except Unknown:
            return ""

    @property
    def clashes(self) -> Iterable[Clash]:
        return clashes_of(self.pipeline, evaluates=any(reader.role is Role.EVAL for reader in self.opened_readers))

    @property
    def components(self) -> Iterable[Component]:
        return built_blocks(self.pipeline, {_PHASES[reader.role]: reader.block for reader in self.opened_readers})

    @property
    def constraints(self) -> ConstraintTable:
        return CONSTRAINTS

    @cached_property
    def splits(self) -> Sequence[Reader]:
        readers = []
        for role in _PHASES:
            with suppress(Unknown):  # `unchecked` reports the reason
                if block := self._reader_block(role):
                    readers.append(Reader(block, role, self.pipeline, self.label_maps, self))
        return readers

    def _reader_block(self, role: Role) -> Block | None:
        root = self.pipeline.root
        if role is Role.TRAIN:
            return root.child("train_input_reader") if root.is_set("train_input_reader") else None
        blocks = root.children("eval_input_reader")
        return blocks[0] if blocks else None  # the API uses only the first

    @property
    def opened_readers(self) -> list[Reader]:
        return [reader for reader in self.splits if reader.opened]

    @property
    def label_map_paths(self) -> list[Setting[str]]:
        """The label maps that the run opens. A field that does not parse is left out, because it has a finding."""
        paths = []
        for reader in self.opened_readers:
            with suppress(Unknown):
                paths.append(reader.label_map_path)
        with suppress(Unknown):
            if self.model.keypoint_tasks:
                paths.append(self.model.block.setting("keypoint_label_map_path"))
        return [path for path in paths if path.value]

    @property
    def head(self) -> Head:
        classes = self.model.block.setting("num_classes")
        if classes.value < 1:
            raise Unknown(str(classes), step="set num_classes to the highest id of the label map")
        if_spare = harmless("the unused classes get no examples, which costs little")
        return Head(classes, _if_too_few_classes, if_unlisted=None, if_spare=if_spare, by_id=True)

    @cached_property
    def pixels(self) -> PipelinePixels:
        return PipelinePixels(self.pipeline, self.label_maps)

    @cached_property
    def weights(self) -> Sequence[Checkpoint]:
        return list(restored_checkpoints(self.pipeline))

    @property
    def schedule(self) -> Schedule | None:
        return schedule_of(self.pipeline) if self.launch.mode.trains else None

    @property
    def limits(self) -> Sequence[Limit]:
        return list(prediction_limits(self.model))

    @property
    def anchors(self) -> Anchors | None:
        return anchors_of(self.model)

    @property
    def assigner(self) -> Assigner | None:
        from detcheck.frameworks.tfod.assigner import assigner_of

        return assigner_of(self.model)

    @property
    def unchecked(self) -> Iterator[Gap]:
        with suppress(Unknown):  # the check of the feature extractor reports the reason
            if self.model.tf_version_of_run is None and self.model.tf_version == 1:
                yield Gap(Topic.CONFIG, "only TensorFlow 1 has this feature extractor", NAME_THE_RUN)
        for role in _PHASES:
            try:
                self._reader_block(role)
            except Unknown as unknown:
                yield Gap(Topic.ANNOTATIONS, str(unknown), unknown.step)
        for reader in self.opened_readers:
            for name in _UNREAD_FEATURES:
                with suppress(Unknown):  # the field has a finding, or this version of the API does not have it
                    if reader.block.value(name):
                        yield Gap(Topic.OTHER_LABELS, f"detcheck does not read the features that {name} adds")


def _if_too_few_classes(role: Role, highest_label: int) -> Outcome:
    if role is Role.TRAIN:
        return wrong_result("trains on those boxes without a class")
    return wrong_result("scores them as class 1")
