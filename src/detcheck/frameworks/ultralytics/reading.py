"""Turns a data YAML, a command or a script into jobs, and finds the data YAML of each."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from detcheck.config.config import Config
from detcheck.config.document import Document
from detcheck.config.nodes import Node, tree
from detcheck.core.errors import NotARun, Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place
from detcheck.core.plan.sources import Input
from detcheck.core.skipped import Gap
from detcheck.environment.finder import InstallationFinder
from detcheck.frameworks.common.recognition import Unrelated
from detcheck.frameworks.ultralytics.arguments import Arguments
from detcheck.frameworks.ultralytics.data_file import DataFile, NotADataFile, read_yaml
from detcheck.frameworks.ultralytics.installation import PACKAGE, Change, with_source_version
from detcheck.frameworks.ultralytics.job import COMMAND, Job
from detcheck.frameworks.ultralytics.model import Model
from detcheck.frameworks.ultralytics.outcomes import wrong_result
from detcheck.frameworks.ultralytics.plan import YoloPlan
from detcheck.frameworks.ultralytics.recognition import PACKAGED_DATA, has_all_arguments
from detcheck.frameworks.ultralytics.words import MODES, argument_nodes
from detcheck.utils import paths
from detcheck.utils.records import replace
from detcheck.utils.suffixes import PYTHON_SUFFIXES, YAML_SUFFIXES, has_suffix
from detcheck.utils.walk import Walk

_OTHER_DATA_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".ndjson")
_YOLOV5_FILES = ("models/yolo.py", "utils/general.py")  # YOLOv3, YOLOv7 and YOLOv9 have them too


@dataclass
class YoloConfig(Config):
    """Its tree has the keys of a data YAML and, under "arguments", those of the command or of the first call."""

    plans: list[YoloPlan] = field(default_factory=list)
    why_no_run: Unknown | None = None


class Reading:
    """What the framework does beyond recognizing its files."""

    def __init__(self) -> None:
        self._installations = InstallationFinder(PACKAGE, "cfg/default.yaml", completed_by=with_source_version)

    def with_environment(self, launch: Launch, *files: str) -> Launch:
        return replace(launch, environment=self._installations.find(launch, files).environment)

    def resolve(self, path: str, launch: Launch) -> Config:
        launch = self.with_environment(launch, path)
        config = YoloConfig(path, tree({}, Place(path)))
        gaps: list[Gap] = []
        if has_suffix(path, *PYTHON_SUFFIXES):
            from detcheck.frameworks.ultralytics.script import read_script

            jobs, gaps = read_script(path, launch)
            for job in jobs:
                job.arguments.nodes.update(argument_nodes(launch.overrides, None, path))
            config.why_no_run = None if jobs else Unknown(gaps[0].reason, step="check the data YAML itself")
        elif has_suffix(path, ".pt"):
            if launch.script != COMMAND:
                raise NotARun("it is a checkpoint", step=f"check a data YAML with -o model={path}")
            jobs = [command_job(path, launch)]
        elif has_all_arguments(path):
            config.root = read_yaml(path).root
            jobs = [_job_of_cfg_file(config, launch)]
        else:
            config.root = read_yaml(path).root
            jobs = [command_job(path, launch)]
            config.why_no_run = _why_not_a_dataset(config, jobs[0])
            if launch.script != COMMAND:
                written = os.path.abspath(path) if launch.root else path
                jobs[0].arguments.nodes["data"] = tree(written, Place(path))
        if config.why_no_run is None:
            config.plans = [_plan(config, job, gaps) for job in jobs]
        if jobs and (launch.overrides or not config.root.entries):
            config.root.value["arguments"] = Node(jobs[0].arguments.nodes, Place(path), Place(path))
        return config

    def plans(self, config: Config) -> Sequence[YoloPlan]:
        assert isinstance(config, YoloConfig)
        if config.why_no_run:
            raise config.why_no_run
        return config.plans


def command_job(path: str, launch: Launch) -> Job:
    """Return the job for the overrides of a launch. `path` is the file that stands for the command."""
    nodes = argument_nodes(launch.overrides, None, path)
    return Job(Arguments(nodes, Place(path), launch.mode.phases), launch, is_assumed=launch.script != COMMAND)


def _job_of_cfg_file(config: Config, launch: Launch) -> Job:
    """Return the job for `yolo cfg=FILE`, which takes its mode from the file too."""
    written = os.path.abspath(config.path) if launch.root else config.path
    nodes = {"cfg": tree(written, Place(config.path)), **argument_nodes(launch.overrides, None, config.path)}
    mode = MODES.get(str(nodes.get("mode", config.root.entries["mode"]).value), Mode.INFER)
    return Job(Arguments(nodes, Place(config.path), mode.phases), replace(launch, mode=mode))


def _why_not_a_dataset(config: Config, job: Job) -> Unknown | None:
    keys = config.root.entries
    if "backbone" in keys and "head" in keys:
        return NotARun("it describes a model", step=f"check a data YAML with -o model={config.path}")
    if not job.is_assumed or job.arguments.nodes:
        return None
    if any(key in keys and keys[key].entries for key in ("train", "val")) or "is_coco" in keys:
        return Unrelated("it is not a config of a framework that detcheck knows")
    root = Path(os.path.abspath(job.launch.root))
    for folder in (root, root / "yolov5", *Path(os.path.abspath(config.path)).parents):
        if all(os.path.isfile(folder / file) for file in _YOLOV5_FILES):
            reason = f"it seems to be for the YOLOv5 or YOLOv7 code in {paths.near(folder)}, with other rules for paths"
            return Unknown(reason, step="if you train with Ultralytics, give the yolo command after --")
    return None


def with_cfg_file(job: Job, documents: dict[str, Document]) -> Job:
    """Add the arguments in the file that `cfg` names. Those of the call have priority. Raises `ConfigError`."""
    arguments = job.arguments
    if "cfg" not in arguments.nodes or arguments.nodes["cfg"].value is None:
        return job
    try:
        written = job.find_yaml(arguments.value("cfg", str))
        job.require_unchanged(written)
        if not job.exists(written) and (reason := job.why_may_exist(written)):
            raise Unknown(f"{written} is missing, but {reason}", step="check again once the file is there")
    except Unknown as unknown:
        return job.with_defaults({}, unknown)
    path = paths.display_path(job.launch.locate(written))
    documents[path] = read_yaml(path)
    # In a script, the model object decides these.
    ignored = ("model", "task", "mode") if job.is_call else ()
    nodes = {str(key): node for key, node in documents[path].root.entries.items() if key not in ignored}
    return job.with_defaults(nodes)


def _with_saved_arguments(job: Job) -> Job:
    """Add the data YAML that the checkpoint names, if the job has none, and the other arguments that it passes on."""
    model = Model(job)
    if "data" in job.arguments.nodes or job.arguments.rest or job.positional or job.launch.mode is Mode.INFER:
        return job
    with suppress(Unknown):  # the checks of the weights report the reason
        weights = model.resumed or model.checkpoint
        if weights is None or not model.names_data or (model.resumed and weights.is_finished):
            return job
        saved = {key: weights.trained_with(key) for key in ("data", "imgsz", "single_cls")}
        # A released model names a file of the package, on the machine on which it was trained.
        if isinstance(saved["data"], str) and not PACKAGED_DATA.fullmatch(PureWindowsPath(saved["data"]).name):
            nodes = {key: tree(value, weights.setting.place) for key, value in saved.items() if value is not None}
            return job.with_defaults(nodes)
    return job


def find_data(job: Job) -> str | None:
    """Return the path of the data YAML, which need not exist, or None if the job reads no dataset. Raises `Unknown`."""
    if job.launch.mode is Mode.INFER and not job.is_assumed:
        return None
    written = job.arguments.value("data")
    if written is None:
        if job.positional or not Model(job).names_data:
            return None  # a check reports it
        raise Unknown("the data YAML is the one that the checkpoint names", step="pass data=")
    if not isinstance(written, str) or "://" in written:
        raise Unknown("data is not the path of one data YAML", step="check each data YAML itself")
    written = written.strip()
    path = job.find_yaml(written) if has_suffix(written, *YAML_SUFFIXES) else _yaml_for(job.from_root(written), job)
    job.require_unchanged(path)
    if not job.exists(path) and PACKAGED_DATA.fullmatch(written):
        raise Unknown(
            f"{written} is a dataset that Ultralytics downloads", step="pass --python with the training environment"
        )
    return path


def _yaml_for(path: str, job: Job) -> str:
    """Return the data YAML that a folder, or a name without its suffix, stands for. Raises `Unknown`."""
    located = job.launch.locate(path)
    if job.exists(f"{path}.yaml") and not job.exists(path):
        return f"{path}.yaml"
    walk = Walk(located, wanted=lambda name: has_suffix(name, *YAML_SUFFIXES))
    files = list(walk.files()) if os.path.isdir(located) else []
    nearest = [file for file in files if os.path.dirname(file) == located.rstrip("/")] or files
    if len(nearest) == 1:
        return paths.join(path, os.path.relpath(nearest[0], located))
    may_be_valid = files or job.why_may_exist(path) or has_suffix(path, *_OTHER_DATA_SUFFIXES)
    error = Unknown if may_be_valid or PACKAGED_DATA.fullmatch(f"{path}.yaml") else NotADataFile
    raise error(f"{path} is not a data YAML", step="for detection, check the YAML file itself")


def _plan(config: Config, job: Job, gaps: Sequence[Gap]) -> YoloPlan:
    job = with_cfg_file(job, config.documents)
    is_given = "data" in job.arguments.nodes
    job = _with_saved_arguments(job)
    try:
        path = find_data(job)
    except Unknown as unknown:
        return YoloPlan(config.path, job, unknown, gaps)
    if path is None or job.launch.mode is Mode.INFER:
        return YoloPlan(config.path, job, None, gaps)
    if not job.exists(path):
        missing = job.needs_file(job.arguments.setting("data"), path)
        return YoloPlan(config.path, job, missing if is_given else _saved_in_checkpoint(missing, job), gaps)
    data = DataFile(path, job)
    config.documents[data.path] = data.document
    return YoloPlan(config.path, job, data, gaps)


def _saved_in_checkpoint(missing: Input, job: Job) -> Input:
    """Return a missing data YAML that only the checkpoint names."""
    setting = replace(missing.setting, name="the data YAML that the checkpoint names")
    has_folder = len(PureWindowsPath(setting.value).parts) > 1
    if has_folder and not job.launch.mode.trains and Change.VALIDATION_FALLS_BACK.is_in(job.launch.environment):
        missing = replace(missing, if_missing=wrong_result("validates on a sample dataset such as coco8"))
    return replace(missing, setting=setting, fix="pass data= with your data YAML", is_editable=False)
