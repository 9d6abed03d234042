"""The plans of a script: one for each model that it builds, and one for everything else that it does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place, Related
from detcheck.core.plan.pixels import Normalization
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.setting import Setting
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.datasets.path_hints.missing import step_to_find
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.checkpoints import Checkpoint, Zoo, shapes_of
from detcheck.frameworks.detectron2.config.lazy.tree import LazyTree
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.data.label_splits import label_splits
from detcheck.frameworks.detectron2.data.removed_names import RemovedName
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.outcomes import OUTCOMES
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.plan.lazy import LazyPlan
from detcheck.frameworks.detectron2.plan.pixels import ModelPixels
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.frameworks.detectron2.resuming import Resumption
from detcheck.frameworks.detectron2.script.trace import DatasetUse, ModelRun, ScriptConfig, ScriptTrace, Stage
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.frameworks.detectron2.settings.lazy import LazySettings
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings
from detcheck.utils.paths import display_path
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

_READ_AT_START = regex("PYTHON.*|LANG|LC_.*")  # by the interpreter, before the first line of the script


def script_plans(script: ScriptConfig, launch: Launch, definitions: str, zoo: Zoo) -> list[Plan]:
    """Return the `ScriptPlan` and then the plans of the models. Raises `Unknown` if there is nothing to check."""
    trace = script.trace
    if not trace.runs and not trace.has_problems:
        raise trace.nothing_to_check("it builds no trainer and no predictor, and is not a whole LazyConfig")
    plans: list[Plan] = [ScriptPlan(script, launch, definitions)]
    for run in _runs_for_mode(script, launch.mode):
        plans.append(run_plan(trace, run, launch, definitions, zoo))
    return plans


def run_plan(trace: ScriptTrace, run: ModelRun, launch: Launch, definitions: str, zoo: Zoo) -> RunPlan:
    plan_class = LazyRunPlan if isinstance(run.config, LazyTree) else YacsRunPlan
    return plan_class(trace, run, _settings(run, trace.step), launch, definitions, zoo)


def _runs_for_mode(script: ScriptConfig, mode: Mode) -> list[ModelRun]:
    """Return the runs that `--mode` selects. The script itself decides what each of its models does."""
    runs = script.trace.runs
    if mode is Mode.TRAIN_AND_EVAL or script.is_lazy_file:
        return runs
    matching_modes = (mode,) if mode is Mode.INFER else (mode, Mode.TRAIN_AND_EVAL)
    selected = [run for run in runs if run.mode in matching_modes]
    if not selected:
        raise Unknown(f"it builds no model for the mode {mode.value}", step="check it without --mode")
    return selected


def _settings(run: ModelRun, step: str = steps.CHECK_LIVE) -> Settings:
    if isinstance(run.config, LazyTree):
        return LazySettings(run.config, step=step)
    return YacsSettings(run.config, run.unread_keys, is_whole=True, step=step)


def _with_variables(environment: Environment, variables: Mapping[str, str]) -> Environment:
    """Add the environment variables that a script sets."""
    effective = {name: value for name, value in variables.items() if not _READ_AT_START.fullmatch(name)}
    return replace(environment, variables={**environment.variables, **effective}) if effective else environment


def _split(dataset: DatasetUse, settings: Settings, *, opened: bool) -> NamedSplit:
    name, role, place, catalog, handling = dataset
    return NamedSplit(name, role, place, settings, catalog, handling, opened=opened)


def _normalization(training: ModelRun) -> Normalization | None:
    settings = _settings(training)
    splits = [_split(dataset, settings, opened=True) for dataset in training.datasets if dataset.role is Role.TRAIN]
    inputs = ModelPixels(settings, splits, has_predictor=False).inputs
    return inputs[0].normalization if inputs else None


class RunPlan(ModelPlan):
    """One model of a script. Its datasets and weights are those that the script loads, whatever the cfg says."""

    def __init__(
        self, trace: ScriptTrace, run: ModelRun, settings: Settings, launch: Launch, definitions: str, zoo: Zoo
    ) -> None:
        launch = replace(
            launch,
            mode=Mode.TRAIN if launch.mode is Mode.TRAIN and run.mode.trains else run.mode,
            environment=_with_variables(launch.environment, run.variables),
            devices=max(run.devices, launch.devices),
        )
        super().__init__(settings, launch, definitions, zoo)
        self.trace = trace
        self.model_run = run
        self.is_assigned = True

    @property
    def tests(self) -> Setting[object] | None:
        return self.model_run.tests

    @cached_property
    def splits(self) -> Sequence[NamedSplit]:
        run = self.model_run
        splits = [_split(dataset, self.settings, opened=False) for dataset in self._earlier_training_sets()]
        for split in splits:
            split.was_trained_on = True
        distinct = {(dataset.name, dataset.role, dataset.handling.scored): dataset for dataset in run.datasets}
        for dataset in distinct.values():
            splits.append(_split(dataset, self.settings, opened=self.uses(dataset.role) and run.opens(dataset)))
        return splits

    def smoke_test_would_close(self, gap: Gap) -> bool:
        return gap.step in steps.TAKEN_BY_SMOKE_TEST

    def restores(self, removed: RemovedName) -> bool:
        return f"{removed.module}.{removed.name}" in self.trace.patched_names or super().restores(removed)

    def _earlier_training_sets(self) -> list[DatasetUse]:
        """Return the datasets that its weights were trained on earlier in the script, which decide its classes."""
        run = self.model_run
        training = run.loads[-1].trained_by if run.loads else None
        if training is None or run.mode.trains:
            return []
        return [dataset for dataset in training.datasets if dataset.role is Role.TRAIN]

    @cached_property
    def weights(self) -> Sequence[Checkpoint]:
        run = self.model_run
        trains = run.mode.trains and run.stage is not Stage.IN_TRAINER
        predicts_with_last_load = run.predicts and not run.weights_may_change and not trains
        checkpoints = []
        for load in run.loads:
            # Only the weights that it predicts with must fit its head.
            must_fit = predicts_with_last_load and load is run.loads[-1]
            for checkpoint in self.checkpoints(
                load.path, fine_tunes=not (must_fit or load.resumes), may_arrive=load.may_arrive
            ):
                if load.trained_by is not None:
                    checkpoint.published = shapes_of(_settings(load.trained_by))
                    checkpoint.normalization = _normalization(load.trained_by)
                checkpoints.append(checkpoint)
        return checkpoints

    @property
    def predicts_from_images(self) -> bool:
        return self.model_run.predicts_from_images

    @property
    def assumes_default_trainer(self) -> bool:
        return False

    @property
    def resumption(self) -> Resumption | None:
        run = self.model_run
        if not (self.launch.mode.trains and run.stage is not Stage.IN_TRAINER and run.loads and run.loads[-1].resumes):
            return None
        earlier = run.loads[-1].trained_by
        return Resumption(
            self.weights[-1],
            _settings(earlier) if earlier else None,
            restores_iteration=not self.trace.sets_iteration,
            restores_learning_rate=not self.trace.sets_learning_rate,
        )

    @property
    def starts_from_scratch(self) -> bool:
        run = self.model_run
        if not self.launch.mode.trains or run.stage is Stage.IN_TRAINER or run.has_unknown_weights or self.weights:
            return False
        return bool(run.loads) or not self.settings.get(Key.WEIGHTS).value

    @property
    def unchecked(self) -> list[Gap]:
        run = self.model_run
        line = run.place.whole_line
        gaps = list(run.unchecked)
        if run.stage is Stage.IN_TRAINER:
            reason = f"no call to train() was found for the trainer at {line}"
            gaps.append(Gap(Topic.TRAINING, reason, steps.CHECK_LIVE, run.place))
        if run.predicts and run.has_random_weights and run.unloaded_use is None:
            step = "load them with DetectionCheckpointer(model).load(PATH)"
            gaps.append(Gap(Topic.WEIGHTS, f"no call that loads weights was found for the model at {line}", step))
        return [*gaps, *self.unread_data()]


class YacsRunPlan(RunPlan, YacsPlan):
    """A model that a script builds from a yacs cfg."""

    def file_to_edit(self, place: Place) -> str:
        """Prefer the YAML file that the command names, unless the script or the command sets the value."""
        if place.is_on_command_line or (place.path == self.config and not place.is_default):
            return self.config
        paths = [argument.rpartition("=")[2] for argument in self.launch.arguments or ()]
        named = [display_path(self.launch.locate(path)) for path in paths]
        merged = [path for path in named if path in self.model_run.config.inclusions]
        return merged[-1] if merged else self.config

    @property
    def scales_to_devices(self) -> bool:
        return self.model_run.stage in (Stage.IN_TRAINER, Stage.TRAINED)  # otherwise the script has its own loop


class LazyRunPlan(RunPlan, LazyPlan):
    """A model that is built from a LazyConfig."""

    @property
    def starts_from_scratch(self) -> bool:
        if not super().starts_from_scratch:
            return False
        # A file that keeps the empty default of the model zoo may get its weights from its command.
        return self.launch.entry_point is not None or self.is_own_place(self.settings.get(Key.WEIGHTS).place)


class ScriptPlan(Plan):
    """What a script does apart from its models. Its splits are the datasets that are loaded, but given to no model."""

    outcomes = OUTCOMES

    def __init__(self, script: ScriptConfig, launch: Launch, definitions: str) -> None:
        self.script = script
        self.config = script.path
        self.launch = launch
        self._definitions = definitions

    @property
    def definitions(self) -> str:
        return self._definitions

    @cached_property
    def splits(self) -> Sequence[NamedSplit]:
        if self.launch.mode is Mode.TRAIN:
            return []
        script = self.script
        settings = YacsSettings(YacsConfig(script.path, script.root, defaults=script.defaults))
        seen = {dataset.name for run in script.trace.runs for dataset in run.datasets if run.opens(dataset)}
        splits = []
        for dataset in script.trace.loaded_datasets:
            if dataset.name not in seen:
                seen.add(dataset.name)
                splits.append(_split(dataset, settings, opened=True))
        return splits

    @cached_property
    def label_splits(self) -> Sequence[Split]:
        return label_splits(self.splits)

    @property
    def unchecked(self) -> Iterator[Gap]:
        trace = self.script.trace
        yield from trace.unchecked
        for path, place in trace.missing_data_files.items():
            yield Gap(Topic.CONFIG, f"the script reads {path}, which is missing", step_to_find(path, self), place)
        if not trace.runs:
            yield Gap(Topic.SCRIPT, "no line that builds a trainer or a predictor was found", trace.step)

    def smoke_test_would_close(self, gap: Gap) -> bool:
        return gap.step in steps.TAKEN_BY_SMOKE_TEST

    def included_via(self, path: str) -> Sequence[Related]:
        return self.script.included_via(path)
