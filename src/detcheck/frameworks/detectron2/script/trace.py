"""What a script was found to do. The plans and the checks of a script need only this, and not the interpreter."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from msgspec import Struct, field

from detcheck.config.config import Config
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.place import Place
from detcheck.core.plan.sources import Input
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Suggestion
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.config.lazy.tree import LazyTree
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.data.catalog import Catalog
from detcheck.frameworks.detectron2.data.splits import Handling


class DatasetUse(NamedTuple):
    """A dataset that the script loads."""

    name: str
    role: Role
    place: Place
    catalog: Catalog  # as it was at that line
    handling: Handling


class WeightsLoad(Struct):
    """A checkpoint that the script loads into a model."""

    path: Setting[str]  # relative to the working directory of the run
    may_arrive: str = ""  # why the file may exist by then, if it is missing now
    resumes: bool = False  # it is the last checkpoint of a folder, and the state of its training is restored too
    trained_by: ModelRun | None = None  # the earlier training of this script that writes the file


class SkippedTest(Struct, frozen=True):
    """A test set for which a trainer has no evaluator."""

    name: str
    called_at: Place | None  # of the script's own call of `test`; None if the training calls it


class Conversion(Struct):
    """A dataset without a COCO file, of which `COCOEvaluator` writes a copy, unless an earlier run has left one."""

    dataset: DatasetUse
    place: Place
    cache: str | None  # the path of the copy, from the root, if it is there already and will be used
    lacks_class_names: bool
    is_certain: bool  # the line is reached
    # If there is a cache, what is known of the dataset's function:
    file_names: list[str] | None = None
    object_count: int | None = None
    opened_files: list[str] = field(default_factory=list)


class Stage(Enum):
    """How far the script has got with training a model."""

    BUILT = auto()
    HAS_OPTIMIZER = auto()  # its parameters were asked for, so that a loop of the script's own may train it
    IN_TRAINER = auto()  # a trainer is built, but train() has not been called
    TRAINED = auto()


class ModelRun(Struct, eq=False):
    """A model that the script builds, and what the script does with it."""

    config: YacsConfig | LazyTree  # as it was when the model was built
    place: Place
    devices: int
    mode: Mode = Mode.INFER
    stage: Stage = Stage.BUILT
    datasets: list[DatasetUse] = field(default_factory=list)
    loads: list[WeightsLoad] = field(default_factory=list)
    may_have_weights: bool = False  # weights were loaded, or unknown code may have loaded some
    weights_may_change: bool = False  # between the last load and the first prediction
    has_unknown_weights: bool = False  # code that is not analyzed may have given it some
    unloaded_use: Finding | None = None  # about a line that predicts before any weights are loaded
    is_predictor: bool = False  # it belongs to a DefaultPredictor
    predicts_from_images: bool = False  # that predictor is called
    predicts: bool = False
    has_escaped: bool = False  # it was passed to unknown code
    tests: Setting[object] | None = None  # DATASETS.TEST, if a trainer loops over it
    skipped_tests: list[SkippedTest] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)  # of the environment, as the script has set them by then
    output_folder: str = ""  # of its checkpoints, on this machine
    is_certain_to_train: bool = False  # its training is set up on every path through the script
    removals_before_training: int = 0  # the number of files and folders that the script has removed by then
    unread_keys: dict[str, str] = field(default_factory=dict)  # that the script's own code may ignore, with the reason
    unchecked: list[Gap] = field(default_factory=list)

    def assume_unknown_weights(self) -> None:
        """Note that the model may have been given weights that detcheck cannot see."""
        self.may_have_weights = True
        self.weights_may_change = True
        self.has_unknown_weights = True

    @property
    def has_random_weights(self) -> bool:
        """Whether it is still as it was built."""
        return not (self.may_have_weights or self.weights_may_change or self.stage is Stage.TRAINED)

    def opens(self, dataset: DatasetUse) -> bool:
        """Return whether one of its datasets is really read. A training set is not, unless the trainer starts."""
        return not (self.stage is Stage.IN_TRAINER and dataset.role is Role.TRAIN)


class MisspelledKey(NamedTuple):
    """A key of the metadata that is close to one of Detectron2's."""

    place: Place
    suggestion: Suggestion


class EscapedConfig(Struct, frozen=True):
    """A cfg that was passed to unknown code."""

    config: YacsConfig  # as it was just before
    description: str


class ScriptTrace(Struct):
    """Everything that the evaluation of one script has recorded."""

    runs: list[ModelRun] = field(default_factory=list)
    loaded_datasets: list[DatasetUse] = field(default_factory=list)  # whether or not a model uses them
    findings: list[Finding] = field(default_factory=list)
    missing_configs: list[Input] = field(default_factory=list)
    missing_data_files: dict[str, Place] = field(default_factory=dict)  # such as a list of class names
    unused_keys: dict[str, Place] = field(default_factory=dict)  # added to a cfg, and not read by any known code
    misspelled_metadata: dict[str, MisspelledKey] = field(default_factory=dict)  # by the key as it is written
    # The datasets that worker processes load, but only their parent has registered, with the line of that:
    lost_registrations: dict[str, Place] = field(default_factory=dict)
    conversions: list[Conversion] = field(default_factory=list)
    # What the script has added to sys.path when it imports Detectron2, before and after the installed packages:
    folders_searched_first: list[str] = field(default_factory=list)
    folders_searched_last: list[str] = field(default_factory=list)
    # What its own code may do, also in hooks, which are not evaluated:
    reads_eval_period: bool = False
    sets_iteration: bool = False
    sets_learning_rate: bool = False
    patched_names: frozenset[str] = frozenset()  # the names in libraries that it assigns to, such as "numpy.bool"
    cfg_escaped: bool = False  # a cfg, or a section of one, was passed to unknown code
    last_escaped: EscapedConfig | None = None
    unchecked: list[Gap] = field(default_factory=list)
    step: str = steps.CHECK_LIVE  # what the user can do to make the script's unknown values known

    @property
    def trains(self) -> bool:
        return any(run.mode.trains for run in self.runs)

    @property
    def has_problems(self) -> bool:
        return bool(self.findings or self.missing_configs)

    def skip(self, reason: str, topic: Topic = Topic.SCRIPT, place: Place | None = None) -> None:
        """Record that something cannot be checked because of an unknown value."""
        self.unchecked.append(Gap(topic, reason, self.step, place))

    def nothing_to_check(self, default_reason: str) -> Unknown:
        """Return why the script gives nothing to check: the first part that was skipped, or else the default."""
        if self.unchecked:
            return Unknown(self.unchecked[0].reason, step=self.unchecked[0].step)
        return Unknown(default_reason, step=self.step)


@dataclass
class ScriptConfig(Config):
    """A script as a config. Its values are those of its first training, or else of its first model or last cfg."""

    trace: ScriptTrace = dataclasses.field(default_factory=ScriptTrace)
    defaults: dict[str, Any] = dataclasses.field(default_factory=dict)
    is_lazy_file: bool = False  # it is a whole LazyConfig, and not a script that builds a model
