"""`DetectionCheckpointer`, and the loading of weights into a model."""

from __future__ import annotations

import os

from detcheck.core.setting import Setting
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import findings
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.resuming import LAST_CHECKPOINT, last_checkpoint
from detcheck.frameworks.detectron2.script.context import Context, may_arrive
from detcheck.frameworks.detectron2.script.models import Model
from detcheck.frameworks.detectron2.script.trace import ModelRun, Stage, WeightsLoad
from detcheck.pyeval.bindings import words_in
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.tracked import Slot
from detcheck.pyeval.values import AbstractValue, Undecided, UnknownValue, Value, is_known, require_known, truth
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

MAX_LOADS = 20
_TRAINER_CHECKPOINT = regex(r"model_(final|best|\d+)\.pth")
# With one of these, a script can save checkpoints under other names. See `Source.words` for the notation.
_SAVES_OTHER_NAMES = {
    ".save",
    ".BestCheckpointer",
    "<BestCheckpointer>",
    ".PeriodicCheckpointer",
    "<PeriodicCheckpointer>",
}


class Checkpointer(AbstractValue):
    """`folder` is its `save_dir`. With `has_training_state`, it also restores a trainer, an optimizer or the like."""

    name = "a checkpointer"

    def __init__(self, context: Context, model: Value, folder: Setting[Value], *, has_training_state: bool) -> None:
        self._context = context
        self._model = model
        self._folder = folder
        self._has_training_state = has_training_state

    def get(self, interpreter: Interpreter, name: str) -> Value:
        if name == "load":
            return Native(self._load, name)
        if name == "resume_or_load":
            return Native(self._resume_or_load, name)
        if name.startswith("_") and isinstance(self._model, Model):  # such as _load_model
            self._model.run.assume_unknown_weights()
        return interpreter.unknown(f"{name} of the checkpointer")

    def _load(self, interpreter: Interpreter, path: Value, *_: Value, **__: Value) -> Value:
        return self._resume_or_load(interpreter, path, resume=False)

    def _resume_or_load(self, interpreter: Interpreter, path: Value, resume: Value = True) -> Value:
        slot = self._model.weights_slot if isinstance(self._model, Model) else None
        if slot is None or slot.value is not path:
            slot = Slot(path, interpreter.argument_place("path"), interpreter.place)
        self.load_weights(interpreter, slot, resume=resume)
        return interpreter.unknown("a checkpoint")

    def load_weights(
        self, interpreter: Interpreter, slot: Slot | None, *, resume: Value = False, name: str = "the checkpoint"
    ) -> None:
        """Record that the model loads the file whose path is in the slot or, with `resume`, the last checkpoint."""
        interpreter.risky_operations += 1
        model = self._model
        if not isinstance(model, Model):
            for run in self._context.trace.runs:  # it may be any of them
                run.assume_unknown_weights()
            return
        run = model.run
        run.may_have_weights = True
        if run.stage is Stage.TRAINED or slot is None or len(run.loads) == MAX_LOADS:
            return
        slot.is_consumed = True
        run.variables = dict(interpreter.system.possible_variables)
        if model.cfg is not None and slot is model.weights_slot:
            setting = model.cfg.setting(interpreter, "MODEL.WEIGHTS")
        else:
            setting = Setting(name, slot.value, slot.place)
        load = self._last_checkpoint(interpreter, run, resume) or self._named_file(interpreter, run, setting)
        if load is not None:
            run.loads.append(load)

    def _last_checkpoint(self, interpreter: Interpreter, run: ModelRun, resume: Value) -> WeightsLoad | None:
        """Return the checkpoint that the folder has by now, if the script resumes from it."""
        system = interpreter.system
        if truth(resume) is False:
            return None
        try:
            folder = replace(self._folder, value=system.from_root(self._folder.value))
        except Undecided:
            run.has_unknown_weights = True
            return None
        marker = os.path.join(folder.value, LAST_CHECKPOINT)
        resumes = self._has_training_state and truth(resume) is True
        for training in reversed(self._earlier_trainings(run)):
            is_finished = training.stage is not Stage.IN_TRAINER
            if is_finished and training.output_folder == os.path.abspath(system.launch.locate(folder.value)):
                if system.may_have_removed(marker, since=training.removals_before_training):
                    run.has_unknown_weights = True
                    return None
                path = Setting("the last checkpoint", "model_final.pth", folder.place)
                has_trained = training.is_certain_to_train and interpreter.path_condition is None
                return WeightsLoad(path, resumes=resumes and has_trained, trained_by=training)
        last = last_checkpoint(folder, system.launch)
        if last is None:
            return None
        if truth(resume) is None or system.may_have_changed(marker):
            run.has_unknown_weights = True
            return None
        return WeightsLoad(last, resumes=resumes)

    def _earlier_trainings(self, run: ModelRun) -> list[ModelRun]:
        return [training for training in self._context.trace.runs if training is not run and training.mode.trains]

    def _named_file(self, interpreter: Interpreter, run: ModelRun, setting: Setting[Value]) -> WeightsLoad | None:
        _check_type(self._context, interpreter, setting)
        try:
            path = interpreter.system.from_root(setting.value) if require_known(setting.value) else ""
        except Undecided as error:
            cause = interpreter.unknown_from(error.value, "a path that is computed at run time")
            run.assume_unknown_weights()
            reason = f"{setting.name} is not known: {cause.reason}"
            run.unchecked.append(Gap(Topic.WEIGHTS, reason, self._context.trace.step))
            return None
        load = WeightsLoad(replace(setting, value=path), may_arrive(interpreter, path))
        for training in self._earlier_trainings(run):
            _relate_to_training(interpreter, load, path, training)
        return load

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue) -> list[Value]:
        return [self._model]


def new_checkpointer(
    context: Context, interpreter: Interpreter, model: Value, save_dir: Value = "", **checkpointables: Value
) -> Checkpointer:
    """Model `DetectionCheckpointer`."""
    checkpointables.pop("save_to_disk", None)
    folder = Setting("save_dir", save_dir, interpreter.argument_place("save_dir"))
    return Checkpointer(context, model, folder, has_training_state=bool(checkpointables))


def _check_type(context: Context, interpreter: Interpreter, setting: Setting[Value]) -> None:
    path = setting.value
    if is_known(path) and path and not isinstance(path, (str, os.PathLike)):
        outcome = crashes("TypeError: stat: path should be string, bytes, os.PathLike or integer")
        context.report_crash(interpreter, findings.type_mismatch(setting, "", outcome), "Exception")


def _relate_to_training(interpreter: Interpreter, load: WeightsLoad, path: str, training: ModelRun) -> None:
    """Note in `load` whether an earlier training of the script writes its file, may write it, or cannot."""
    folder, file = os.path.split(os.path.abspath(interpreter.system.launch.locate(path)))
    if folder == training.output_folder:
        words = words_in(interpreter.sources)
        may_train = training.stage is not Stage.IN_TRAINER or ".train" in words
        if may_train and _TRAINER_CHECKPOINT.fullmatch(file):
            load.trained_by = training
            return
        is_certainly_other_name = _SAVES_OTHER_NAMES.isdisjoint(words) and interpreter.path_condition is None
        if not may_train or is_certainly_other_name:
            load.may_arrive = interpreter.system.why_may_exist(path)
            return
    if file.endswith(".pth"):
        load.may_arrive = f"the training at {training.place.whole_line} may write it"
