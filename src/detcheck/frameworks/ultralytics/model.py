"""The model of a job: a checkpoint or a model YAML, which may be one that Ultralytics provides."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

from detcheck.config.nodes import ConfigError, Node
from detcheck.core.errors import NotApplicable, Unknown, Unparsable
from detcheck.core.place import Place
from detcheck.core.plan.sources import Input
from detcheck.core.plan.weights import Container, HeadTensor, Shapes, Weights
from detcheck.core.setting import Setting
from detcheck.environment.sources import source_of
from detcheck.frameworks.ultralytics.data_file import DataFile, read_yaml
from detcheck.frameworks.ultralytics.installation import Change, folder_setting, installed_arguments
from detcheck.frameworks.ultralytics.job import Job
from detcheck.frameworks.ultralytics.outcomes import degraded
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.suffixes import YAML_SUFFIXES, has_suffix
from detcheck.weights.pickles import Global, PickledObject, items_at, value_at
from detcheck.weights.tensors import read_weights, saved_module

# The stems of the checkpoints that are downloaded if they are missing, and of the model YAML files in the package.
_RELEASED = regex(
    r"yolo(v8|11|26)[nsmlx](-(cls|seg|pose|obb|oiv7|sem|depth|distill|grayscale|world|objv1)[\w-]*)?|yolo12[nsmlx]"
    r"|yolov5[nsmlx]6?u?|yolov3(-spp|-tiny)?u?|yolov9[tsmce](-seg)?|yolov10[nsmblx]|rtdetr-[lx]"
    r"|(yoloe-|yolo_nas_|sam[\d.]*_|FastSAM-|mobile_sam)[\w-]*"
)
_PACKAGED = regex(r"(yolo(v[35689]|v10|11|12|26)[a-z]?6?u?|yoloe|rtdetr)(-[\w-]+)?")
_OF_A_FORK = regex(r"yolo(v1[1-9])[nsmlx](-\w+)?")
_SAVED_BY_TRAINING = regex(r"best|last|epoch\d+")
_LAYER_COUNTS = {"v5": 25, "v8": 23, "11": 24, "12": 22, "26": 24}
_HAS_SCALES = regex(rf"yolo({'|'.join(_LAYER_COUNTS)})[nsmlx]?u?(?:-seg|-pose|-obb)?")
_SCALE = regex(r"yolo(?:e-)?v?\d+([nsmlx])")
# A part of the name of a model, of its class or of its head, and the task that it shows. The first that occurs decides.
_TASKS = {
    "detect": "detect",
    "pose": "pose",
    "sem": "semantic",
    "seg": "segment",
    "obb": "obb",
    "depth": "depth",
    "cls": "classify",
    "classif": "classify",
}


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _is_checkpoint(name: str) -> bool:
    return has_suffix(name.strip(), ".pt") or bool(_RELEASED.fullmatch(name))


def _task_in(name: str) -> str:
    return next((task for part, task in _TASKS.items() if part in name.lower()), "detect")


def scale_of(name: str) -> str:
    """Return the letter for the size in a name such as yolo11s.yaml, or else ""."""
    found = _SCALE.search(_stem(name))
    return found[1] if found else ""


def _without_variant(path: str) -> str:
    """Return the file for a name such as yolo11s.yaml, yolov5nu.yaml or yolov8n6.yaml."""
    path = re.sub(r"(yolov[58][nsmlx])6(\.\w+)$", r"\1-p6\2", path)
    path = re.sub(r"(yolov[35][\w-]*)u(\.yaml)$", r"\1\2", path)
    return re.sub(r"(\d)[nsmlx]([^/\\]*)$", r"\1\2", path)


def fix_for_name(path: str) -> str:
    """Return the fix for a name such as yolov11n.pt, in which only the v is wrong."""
    name = os.path.basename(path)
    for meant in (name.replace("yolov", "yolo"), name.replace("yolo", "yolov"), name.lower()):
        if meant != name and _RELEASED.fullmatch(_stem(meant)):
            return f"did you mean {meant}?"
    return ""


class Checkpoint(Weights):
    """A `.pt` file. It contains the whole model, so it has no tensor that could fail to fit."""

    container = Container.MODULE
    fine_tunes = True
    if_head_differs = if_nothing_fits = if_size_differs = degraded("loads only the tensors whose shapes fit")

    def __init__(self, setting: Setting[str], job: Job) -> None:
        self.setting = setting
        self._job = job
        self._path = job.from_root(setting.value)
        if not job.exists(self._path):
            folder = job.from_root(folder_setting(job.launch.environment, "weights"))
            if job.exists(in_folder := paths.join(folder, setting.value)):
                self._path = in_folder
        self.is_downloaded = bool(_RELEASED.fullmatch(_stem(setting.value))) and not job.exists(self._path)

    @property
    def input(self) -> Input:
        job = self._job
        if job.follows_training and _SAVED_BY_TRAINING.fullmatch(_stem(self._path)):
            raise Unknown(
                f"{self._path} may be saved by the training before it", step="check again after that training"
            )
        if "://" in self.setting.value:
            raise Unknown(f"{self.setting.value} is a URL", step="download it, and pass its path")
        job.require_unchanged(self._path)
        needed = job.needs_file(self.setting, self._path, fix_for_name(self._path))
        family = _OF_A_FORK.fullmatch(_stem(self._path))
        if family and family[1] in source_of(job.launch.environment, "ultralytics/utils/downloads.py"):
            return replace(needed, may_arrive="the installed fork may download it")
        return needed

    @cached_property
    def saved(self) -> object:
        """All that the file contains. Raises `Unknown` if it cannot be read; the shared checks report why."""
        try:
            path = self._job.launch.locate(self.input.path)
            if os.path.isfile(path):
                return read_weights(path, self.container).saved
        except Unparsable:
            pass
        raise NotApplicable(f"{self._path} cannot be read", step="check again once the file is there")

    @property
    def published(self) -> Shapes | None:  # type: ignore[override]
        """A file that has been read here need not be read again."""
        with suppress(NotApplicable):
            if self.is_downloaded or self.saved:
                return {}
        return None

    @property
    def outputs(self) -> Setting[int]:
        return Setting("nc", len(self.names), self.setting.place)

    @property
    def head_tensors(self) -> Sequence[HeadTensor]:
        return ()

    def fits_model(self, saved: Sequence[str]) -> bool:
        return True

    @property
    def model_class(self) -> Global:
        module = saved_module(self.saved)
        if module is None or not isinstance(module.callee, Global):
            raise Unknown(f"the class of the model in {self._path} is not known")
        return module.callee

    def attribute(self, *keys: str) -> Any:
        """Return an attribute of the saved model, or a value in it, as plain data."""
        module = saved_module(self.saved)
        return _plain(value_at(module and module.state, *keys))

    def trained_with(self, key: str) -> Any:
        return _plain(value_at(self.saved, "train_args", key))

    @property
    def names(self) -> list[str]:
        names = self.attribute("names")
        if isinstance(names, dict):
            names = [names.get(str(index)) for index in range(len(names))]
        if not (names and isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise Unknown(f"{self._path} has no class names")
        return names

    @property
    def task(self) -> str:
        if self.is_downloaded:
            return _task_in(_stem(self._path))
        return str(self.trained_with("task") or _task_in(self.model_class.name))

    @property
    def architecture(self) -> str:
        """A name such as yolo11n."""
        return _stem(self._path if self.is_downloaded else str(self.attribute("yaml", "yaml_file")))

    @property
    def is_finished(self) -> bool:
        """Whether it lacks the state from which training could go on."""
        return self.is_downloaded or value_at(self.saved, "optimizer") is None or value_at(self.saved, "epoch") == -1


def _plain(value: object) -> Any:
    """Return the items of a pickled dict or list, one level deep."""
    if isinstance(value, PickledObject):
        return value.entries or items_at(value)
    return list(value) if isinstance(value, tuple) else value


class Model:
    """What `model` names. Without that argument, it is the default of the `yolo` command."""

    def __init__(self, job: Job) -> None:
        self._call = job
        self._job = job.at_loading

    @property
    def setting(self) -> Setting[str] | None:
        setting = self._job.arguments.setting("model")
        return None if setting.value is None else setting.of_type(str)

    @property
    def is_yaml(self) -> bool:
        return bool(self.setting and has_suffix(self.setting.value, *YAML_SUFFIXES))

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        setting = self.setting
        if setting is None or self.is_yaml:
            return None
        if not _is_checkpoint(setting.value):
            raise Unknown(f"{setting}, and detcheck reads only .pt files")
        return Checkpoint(setting, self._job)

    @cached_property
    def yaml_input(self) -> Input | None:
        """The model YAML, or None for one of a package that was not found. Its name may lack the letter of the size."""
        job = self._job
        setting = self.setting
        if setting is None or not self.is_yaml:
            return None
        names = (setting.value, _without_variant(setting.value))
        path = next(filter(job.exists, chain(map(job.from_root, names), map(job.find_yaml, names))), None)
        is_standard = not os.path.dirname(setting.value) and _PACKAGED.fullmatch(_stem(setting.value))
        if path is None and is_standard and not installed_arguments(job.launch.environment):
            return None
        path = path or job.from_root(setting.value)
        return job.needs_file(setting, path, fix_for_name(path))

    @property
    def exported_input(self) -> Input | None:
        """The model, if it is neither a checkpoint nor a YAML file, and is not on a server."""
        setting = self.setting
        if setting is None or self.is_yaml or _is_checkpoint(setting.value) or "://" in setting.value:
            return None
        return self._job.needs_file(setting, self._job.from_root(setting.value))

    @cached_property
    def resumed(self) -> Checkpoint | None:
        """The checkpoint from which training is meant to go on."""
        job = self._call
        resume = job.arguments.assumed("resume")
        if not (resume.value and job.launch.mode.trains):
            return None
        if resume.value is True or not Change.RESUME_STARTS_AGAIN.is_in(job.launch.environment):
            return self.checkpoint
        return Checkpoint(resume, job) if has_suffix(str(resume.value), ".pt") else None

    @property
    def names_data(self) -> bool:
        """Whether the data YAML of the checkpoint is used if `data` is not given."""
        job = self._call
        if not job.launch.mode.trains or job.arguments.assumed("resume").value:
            return True
        is_released = _RELEASED.fullmatch(_stem(str(job.arguments.assumed("model").value)))
        return job.is_call and not (
            Change.TRAINING_NEEDS_DATA.is_in(job.launch.environment) or is_released or self.is_yaml
        )

    @cached_property
    def task(self) -> str | None:
        """The task of the model itself, or None if there is no `model`. Raises `Unknown`."""
        if self.checkpoint:
            return self.checkpoint.task
        if self.yaml_input is None:
            return _task_in(_stem(self.setting.value)) if self.setting else None
        match self._yaml.get("head"):
            case [*_, [*_, str(head), _]]:
                return _task_in(head)
        raise Unknown(f"the head of {self.yaml_input.path} is not known")

    @cached_property
    def _yaml(self) -> Node:
        assert self.yaml_input is not None
        path = self.yaml_input.path
        self._job.require_unchanged(path)
        try:
            return read_yaml(self._job.launch.locate(path)).root
        except ConfigError as error:
            raise NotApplicable(f"{path}: {error.message}", step="correct the model YAML") from None

    @property
    def layer_places(self) -> dict[str, Place]:
        """The name of each kind of layer in the model YAML, with its first use."""
        places: dict[str, Place] = {}
        for part in filter(None, map(self._yaml.at, ("backbone", "head"))):
            for row in part.items:
                match row.items:
                    case [_, _, Node(value=str(name)) as layer, _]:
                        places.setdefault(name, layer.place)
        return places

    def assumed_task(self, data: DataFile) -> str:
        """Return the task or, if no model is known, the one that the command names or that the data is made for."""
        with suppress(Unknown):  # the checks of the weights report the reason
            if self.task:
                return self.task
        if task := self._job.arguments.assumed("task", str).value:
            return str(task)
        if "masks_dir" in data.nodes or "label_mapping" in data.nodes:
            return "semantic"
        if [node.value for node in data.name_nodes.values()] == ["depth"]:
            return "depth"
        return "pose" if "kpt_shape" in data.nodes else "detect"

    @property
    def scale(self) -> str:
        """The letter for its size. A model YAML without one in its name gets the first of its `scales`."""
        if scale := scale_of(self.architecture):
            return scale
        if self.yaml_input is None:
            return "n" if self.is_yaml and _HAS_SCALES.fullmatch(self.architecture) else ""
        scales = self._yaml.at("scales")
        return str(next(iter(scales.entries), "")) if scales else ""

    @property
    def layer_count(self) -> int | None:
        """The number of layers that `freeze` counts, or None if it is not known."""
        if self.checkpoint and not self.checkpoint.is_downloaded:
            return sum(len(self.checkpoint.attribute("yaml", part) or ()) for part in ("backbone", "head")) or None
        if self.yaml_input:
            return sum(len(part.items) for key in ("backbone", "head") if (part := self._yaml.at(key))) or None
        family = _HAS_SCALES.fullmatch(self.architecture)
        return _LAYER_COUNTS[family[1]] if family else None

    @property
    def architecture(self) -> str:
        """A name such as yolo11n. It is that of the default model if there is no `model`."""
        if self.checkpoint:
            return self.checkpoint.architecture
        return _stem(self.setting.value) if self.setting else "yolo26n"
