"""The checkpoints that a run restores, and what each must contain."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from detcheck.config.files import first_bytes
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place
from detcheck.core.plan.sources import Input
from detcheck.core.plan.weights import Container, HeadTensor, ShapeProbe, Weights
from detcheck.core.setting import Setting
from detcheck.frameworks.tfod import tensors
from detcheck.frameworks.tfod.components import Pipeline
from detcheck.frameworks.tfod.data import locations
from detcheck.frameworks.tfod.installation import script_code
from detcheck.frameworks.tfod.outcomes import NO_BATCH, NOT_BOUND, NOT_OBJECT_BASED, crashes, wrong_result
from detcheck.utils.paths import with_slashes
from detcheck.utils.patterns import regex

_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
_FILE_SUFFIX = regex(r"\.(index|meta|data-\d+-of-\d+)$")


def restored_checkpoints(pipeline: Pipeline) -> Iterator[Checkpoint]:
    """Yield the checkpoint that is fine-tuned, and the latest one in the folder that the command names."""
    launch = pipeline.launch
    if launch.mode.trains:
        if pipeline.train_config.is_set("fine_tune_checkpoint") and not skips_fine_tuning(pipeline):
            yield FineTuneCheckpoint(pipeline)
        if launch.output and (setting := _latest_setting(pipeline, "--model_dir", launch.output)):
            yield OwnCheckpoint(setting, pipeline)
    elif launch.resume:
        setting = _latest_setting(pipeline, "--checkpoint_dir", launch.resume)
        if setting is None:
            raise Unknown(f"{launch.resume} has no checkpoint yet", step="check again once training has saved one")
        yield OwnCheckpoint(setting, pipeline)


def skips_fine_tuning(pipeline: Pipeline) -> bool:
    """Return whether the script never loads `fine_tune_checkpoint`. Since 2020, it needs hparams that nobody passes."""
    launch = pipeline.launch
    schema = pipeline.root.document.schema
    if launch.script != "model_main" or not launch.mode.trains:
        return False
    if "hparams" in script_code(launch) or schema.source_has("model_main.py", "hparams"):
        return False
    return schema.source_has("model_lib.py", "hparams.load_pretrained if hparams else False")


class Checkpoint(Weights):
    """A TensorFlow checkpoint. Its setting is the prefix that the names of its files share."""

    container = Container.BUNDLE

    def __init__(self, setting: Setting[str], pipeline: Pipeline) -> None:
        self.setting = setting
        self._model = pipeline.model
        self._launch = pipeline.launch
        self._restores_only_backbone = False

    @property
    def input(self) -> Input:
        prefix = locations.local_path(self.setting, self._launch)
        is_file = os.path.isfile(self._launch.locate(prefix))
        if is_file and prefix.endswith(".ckpt") and not _exists(prefix, self._launch) and self._model.tf_version == 1:
            raise Unknown(f"{prefix} is in the old single-file format, which detcheck does not read")
        error = NOT_OBJECT_BASED if is_file else f"NotFoundError: Failed to find any matching files for {prefix}"
        fix = ""
        if intended := _intended_prefix(prefix, self._launch):
            fix = f'name the prefix that the files of a checkpoint share: "{with_slashes(intended)}"'
        others = _nearby_indexes(prefix, self._launch)
        return Input(
            self.setting, f"{prefix}.index", is_folder=False, if_missing=crashes(error), fix=fix, alternatives=others
        )

    @property
    def outputs(self) -> Setting[int]:
        return self._model.block.setting("num_classes")

    @property
    def head_tensors(self) -> Sequence[HeadTensor]:
        if self.fine_tunes:
            return []
        if self._model.tf_version == 1:
            raise Unknown("detcheck does not know the tensors of TensorFlow 1 models")
        return [tensors.head_tensor(self._model)]

    @property
    def probes(self) -> Sequence[ShapeProbe]:
        if self._model.tf_version == 1 or self._restores_only_backbone:
            return []
        return tensors.shape_probes(self._model)

    def loads_into(self, saved: str, name: str) -> bool:
        return saved == name + _VALUE_SUFFIX

    def fits_model(self, saved: Sequence[str]) -> bool:
        """Return False only on a clear sign of another model, because the names differ between releases."""
        if self._model.tf_version == 1:
            return True
        if not tensors.may_have_backbone(saved, self._model):
            return False
        return self._restores_only_backbone or tensors.may_have_detector(saved, self._model)


class FineTuneCheckpoint(Checkpoint):
    """The `fine_tune_checkpoint`. Its type says how much of the model is restored from it."""

    if_nothing_fits = crashes(NOT_BOUND)
    if_head_differs = crashes(
        "ValueError: Received incompatible tensor with shape ... when attempting to restore variable"
    )
    if_size_differs = if_head_differs
    head_fix = 'set fine_tune_checkpoint_type: "detection", which leaves the head out'

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline.train_config.setting("fine_tune_checkpoint"), pipeline)
        self.fine_tunes = pipeline.fine_tune_type.value != "full"
        self._restores_only_backbone = pipeline.fine_tune_type.value == "classification"


class OwnCheckpoint(Checkpoint):
    """A checkpoint of this same model, from which training resumes, or which is evaluated or exported."""

    fine_tunes = False
    if_nothing_fits = wrong_result("restores nothing, or stops at a tensor of another shape")

    def __init__(self, setting: Setting[str], pipeline: Pipeline) -> None:
        super().__init__(setting, pipeline)
        mode = pipeline.launch.mode
        # The evaluation loop hides the error, and then has no batch.
        error = NO_BATCH if mode is Mode.EVAL else "ValueError: Dimension N in both shapes must be equal"
        self.if_head_differs = crashes(error)
        self.if_size_differs = crashes(error)
        if mode.trains:
            self.head_fix = "give the new training its own --model_dir"


def _latest_setting(pipeline: Pipeline, flag: str, folder: str) -> Setting[str] | None:
    prefix = _latest_prefix(folder, pipeline.launch)
    if prefix is None:
        return None
    place = Place(pipeline.root.place.path, route=f"{flag} {folder}", is_on_command_line=True)
    return Setting(f"the latest checkpoint in {flag}", prefix, place)


def _exists(prefix: str, launch: Launch) -> bool:
    return os.path.isfile(launch.locate(f"{prefix}.index"))


def _latest_prefix(folder: str, launch: Launch) -> str | None:
    """Return the prefix that the file `checkpoint` in a folder names, if that checkpoint exists."""
    state = first_bytes(launch.locate(os.path.join(folder, "checkpoint")))
    match = re.search(rb'(?m)^model_checkpoint_path: *"([^"\0]+)"', state)
    if match is None:
        return None
    prefix = os.path.join(folder, os.fsdecode(match[1]))
    return prefix if _exists(prefix, launch) else None


def _any_prefix(folder: str, launch: Launch) -> str | None:
    indexes = locations.matching_files(os.path.join(folder, "*.index"), launch)
    if not indexes:
        return None
    return os.path.join(folder, os.path.basename(indexes[-1]).removesuffix(".index"))


def _nearby_indexes(written: str, launch: Launch) -> tuple[str, ...]:
    """Return the index of each checkpoint that may have been meant by a folder, by a file, or by a wrong name."""
    located = launch.locate(written)
    if os.path.isdir(located):
        folders = [written, os.path.join(written, "checkpoint")]
    elif os.path.isfile(located) and _FILE_SUFFIX.search(written):
        return (_FILE_SUFFIX.sub(".index", written),)
    else:
        folders = [os.path.dirname(written)]
    return tuple(
        with_slashes(os.path.join(folder, os.path.basename(index)))
        for folder in folders
        for index in locations.matching_files(os.path.join(folder, "*.index"), launch)
    )


def _intended_prefix(written: str, launch: Launch) -> str | None:
    """Return the checkpoint that was probably meant by a folder, by one of its files, or by a wrong name."""
    located = launch.locate(written)
    if os.path.isdir(located):
        for folder in (written, os.path.join(written, "checkpoint")):
            if prefix := _latest_prefix(folder, launch) or _any_prefix(folder, launch):
                return prefix
        return None
    if os.path.isfile(located) and _FILE_SUFFIX.search(written):
        return _FILE_SUFFIX.sub("", written)
    return _any_prefix(os.path.dirname(written), launch)
