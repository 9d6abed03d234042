"""The models that a script builds, and when each starts to train."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass

from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place, Related
from detcheck.core.plan.splits import Role
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.config.lazy.tree import LazyTree
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.outcomes import degraded
from detcheck.frameworks.detectron2.script.cfg import Section
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.datasets import Datasets
from detcheck.frameworks.detectron2.script.late_settings import LateSettings
from detcheck.frameworks.detectron2.script.rules import WeightsNeverLoaded
from detcheck.frameworks.detectron2.script.trace import DatasetUse, ModelRun, Stage
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native, returning
from detcheck.pyeval.tracked import Slot
from detcheck.pyeval.values import AbstractValue, Call, Undecided, UnknownValue, Value, is_known, truth

MAX_MODELS = 50
_CLASS_COUNTS = ("MODEL.ROI_HEADS.NUM_CLASSES", "MODEL.RETINANET.NUM_CLASSES")
MAY_BE_RELABELED = dict.fromkeys(_CLASS_COUNTS, "your own mapper may change the labels")
# The keys that only this function of Detectron2 is known to read. A script's own version may ignore them.
_KEYS_READ_BY = {
    "build_optimizer": (
        "SOLVER.CLIP_GRADIENTS",
        "SOLVER.BASE_LR",
        "SOLVER.MOMENTUM",
        "SOLVER.NESTEROV",
        "SOLVER.WEIGHT_DECAY",
    ),
    "build_lr_scheduler": ("SOLVER.LR_SCHEDULER_NAME", "SOLVER.STEPS", "SOLVER.WARMUP_", "SOLVER.GAMMA"),
    "build_hooks": ("SOLVER.CHECKPOINT_PERIOD", "TEST.EVAL_PERIOD", "TEST.PRECISE_BN"),
}


class Model(AbstractValue):
    """A model of the script. `cfg` is the object that it was built from, or None for a LazyConfig."""

    name = "a model"

    def __init__(self, models: Models, run: ModelRun, cfg: Section | None) -> None:
        self._models = models
        self.run = run
        self.cfg = cfg
        self.slots_when_built = dict(cfg.leaves()) if cfg else {}

    @property
    def weights_slot(self) -> Slot | None:
        """The current `MODEL.WEIGHTS` of its cfg."""
        return self.cfg.slot("MODEL.WEIGHTS") if self.cfg else None

    def get(self, interpreter: Interpreter, name: str) -> Value:
        if name in ("train", "parameters", "named_parameters", "named_modules"):
            self._models.note_optimizer(interpreter, self)
        elif name in ("load_state_dict", "apply"):
            self.run.assume_unknown_weights()
        if name in ("to", "cuda", "cpu", "eval", "train", "float", "half"):
            return returning(self, name)
        return interpreter.unknown(f"{name} of the model")

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        if isinstance(value, AbstractValue):  # it may be a part with its own weights
            self.run.assume_unknown_weights()
        super().set(interpreter, name, value)

    def call(self, interpreter: Interpreter, call: Call) -> Value:
        interpreter.risky_operations += 1
        self.run.predicts = True
        # Without weights of the user's choice, the call may only measure the speed or print the shapes.
        slot = self.weights_slot
        if slot is not None and slot.is_assigned and truth(slot.value) is not False:
            self.note_use(interpreter, "predicts", degraded("predicts with random weights"))
        return interpreter.unknown("the output of the model")

    def note_use(self, interpreter: Interpreter, use: str, outcome: Outcome) -> None:
        """Note that the current line needs trained weights. `use` completes "the model"."""
        run = self.run
        if not run.has_random_weights or run.unloaded_use is not None:
            return
        call = "resume_or_load()" if run.stage is Stage.IN_TRAINER else "DetectionCheckpointer(model).load(PATH)"
        run.unloaded_use = WeightsNeverLoaded.at(
            interpreter.place,
            f"the model {use} before any weights are loaded",
            outcome,
            fix=f"call {call} first",
            related=[Related(run.place, "building it here does not load the weights that its config names")],
        )

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue) -> list[Value]:
        self.run.assume_unknown_weights()
        self.run.has_escaped = True
        return []


@dataclass(repr=False, eq=False)
class DataLoader(AbstractValue):
    datasets: list[DatasetUse]
    role: Role
    may_relabel: bool = False  # its mapper may change the class of an object
    drops_annotations_at: Place | None = None  # where it is given a mapper with is_train=False
    flips_images: bool = False  # at random, as in training
    name = "a data loader"


class Models:
    """Builds models, and matches those without a trainer with their optimizers and data loaders."""

    def __init__(self, context: Context, datasets: Datasets) -> None:
        self._context = context
        self._trace = context.trace
        self._datasets = datasets
        self.late_settings = LateSettings(context)
        self._latest: Model | None = None
        self._waiting_for_loader: Model | None = None  # it has an optimizer
        self._unused_loaders: list[DataLoader] = []

    def table(self) -> dict[str, Value]:
        return {
            "build_model": Native(self.build_model),
            "build_optimizer": Native(self.build_optimizer),
            "build_lr_scheduler": Native(self.build_lr_scheduler),
            "create_ddp_model": Native(lambda _, model, **__: model),
        }

    def add(self, interpreter: Interpreter, config: YacsConfig | LazyTree, cfg: Section | None) -> Model:
        """Return a new model, and record it in the trace."""
        run = ModelRun(config, interpreter.place, self._context.devices)
        run.variables = dict(interpreter.system.possible_variables)
        runs = self._trace.runs
        # In a loop of unknown length, only the first pass has real values.
        is_repeat = interpreter.path_condition is not None and any(earlier.place == run.place for earlier in runs)
        if len(runs) == MAX_MODELS:
            reason = f"it builds more than {MAX_MODELS} models"
            self._trace.unchecked.append(Gap(Topic.SCRIPT, reason, steps.CHECK_LIVE))
        elif not is_repeat:
            runs.append(run)
            interpreter.progress += 1
        return Model(self, run, cfg)

    def build_model(self, interpreter: Interpreter, cfg: Value) -> Value:
        interpreter.risky_operations += 1
        if not isinstance(cfg, Section):
            place = interpreter.place
            cause = interpreter.unknown_from(cfg, "a cfg that is not known")
            self._trace.skip(f"the cfg at {place.whole_line} is not known: {cause.reason}", place=place)
            self._datasets.may_load_any(interpreter)
            return cause
        model = self.add(interpreter, cfg.snapshot(interpreter), cfg)
        for slot in model.slots_when_built.values():
            slot.is_consumed = True
            self.late_settings.withdraw(slot.place)
            if isinstance(slot.annotation, Finding):  # this value has overwritten an assignment
                self._context.report(interpreter, slot.annotation)
        for function, keys in _KEYS_READ_BY.items():
            model.run.unread_keys.update(dict.fromkeys(keys, f"Detectron2's own {function} is not used"))
        self._latest = model
        return model

    def build_optimizer(self, interpreter: Interpreter, cfg: Value, model: Value) -> Value:
        if isinstance(model, Model):
            self.note_optimizer(interpreter, model)
        self.note_default_used("build_optimizer")
        return AbstractValue()

    def build_lr_scheduler(self, interpreter: Interpreter, cfg: Value, optimizer: Value) -> Value:
        self.note_default_used("build_lr_scheduler")
        return AbstractValue()

    def note_default_used(self, function: str) -> None:
        """Note that Detectron2's own function is called for the latest model, so that its keys are read."""
        if self._latest is not None:
            for key in _KEYS_READ_BY[function]:
                self._latest.run.unread_keys.pop(key, None)

    def note_optimizer(self, interpreter: Interpreter, model: Model) -> None:
        """Note that a model has an optimizer. Without a trainer, it trains once its training sets are loaded."""
        run = model.run
        if run.mode.trains or run.is_predictor or model.cfg is None:
            return
        run.weights_may_change = True
        if run.stage is Stage.BUILT:
            run.stage = Stage.HAS_OPTIMIZER
        self._waiting_for_loader = model
        names = _training_set_names(model)
        for loader in self._unused_loaders:
            if [dataset.name for dataset in loader.datasets] == names:
                self.start_training(interpreter, model, loader)
                break

    def note_train_loader(self, interpreter: Interpreter, loader: DataLoader) -> None:
        """Note a new training loader, which may be for a model without a trainer."""
        self._unused_loaders.append(loader)
        if self._waiting_for_loader is not None:
            self.note_optimizer(interpreter, self._waiting_for_loader)

    def start_training(self, interpreter: Interpreter, model: Model, loader: DataLoader) -> None:
        """Record that a model is set up to train on the datasets of a loader."""
        run = model.run
        run.mode = Mode.TRAIN
        run.datasets = list(loader.datasets)
        run.is_certain_to_train = interpreter.path_condition is None
        run.removals_before_training = len(interpreter.system.removals)
        if loader.may_relabel:
            run.unread_keys.update(MAY_BE_RELABELED)
        self._waiting_for_loader = None
        self._unused_loaders = []
        output = run.config.root.at("OUTPUT_DIR")
        if output is not None and not output.tag and isinstance(output.value, str):
            with suppress(Undecided):  # the working directory is unknown, so no later load is matched with it
                run.output_folder = os.path.abspath(interpreter.system.locate(output.value))

    def report_late_settings(self, interpreter: Interpreter, model: Model, *, trains: bool = False) -> None:
        """Report the keys that were changed between the building of a model and its use at the current line."""
        if model.cfg is not None:
            self.late_settings.report(interpreter, model.run, model.slots_when_built, model.cfg, trains=trains)


def _training_set_names(model: Model) -> list[Value] | None:
    """Return `DATASETS.TRAIN` as it was when the model was built, or None if it is unknown."""
    slot = model.slots_when_built.get("DATASETS.TRAIN")
    if slot is None or not is_known(slot.value):
        return None
    if isinstance(slot.value, str):
        return [slot.value]
    return list(slot.value) if isinstance(slot.value, (list, tuple)) else None
