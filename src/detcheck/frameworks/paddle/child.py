"""Writes a config that trains a base config on another dataset."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from detcheck.config.nodes import Node
from detcheck.config.writing import TAG, yaml_block
from detcheck.core.defects import Defect
from detcheck.core.errors import UsageError
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.datasets.dataset import Dataset
from detcheck.datasets.layouts import voc_copies
from detcheck.datasets.layouts.choice import ChosenSplit, Labels
from detcheck.datasets.layouts.subsets import PairList
from detcheck.frameworks.common.child import Child, ChildRequest
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.modeling.heads import described_heads
from detcheck.frameworks.paddle.run_config import PREFIXES
from detcheck.utils.paths import is_within, path_from
from detcheck.utils.suffixes import YAML_SUFFIXES
from detcheck.utils.text import join_names, plural

_COCO = "COCODataSet"
_VOC = "VOCDataSet"
_KEYPOINT_DATASETS = ("KeypointTopDownCocoDataset", "KeypointBottomUpCocoDataset")
_DETECTION_METRICS = ("COCO", "VOC", "RBOX")
_BOX_FIELDS = ["image", "gt_bbox", "gt_class"]
_DEFAULT_FIELDS = {
    (_COCO, Role.TRAIN): [*_BOX_FIELDS, "is_crowd"],
    (_COCO, Role.EVAL): ["image"],  # its metric reads the annotation file by itself
    (_VOC, Role.TRAIN): _BOX_FIELDS,
    (_VOC, Role.EVAL): [*_BOX_FIELDS, "difficult"],
}
_NO_VALIDATION = """\
# There is no validation set, so this names the TRAINING set, whose scores say nothing about new images.
# Name a validation set here before you pass --eval."""


class _Paths(NamedTuple):
    """The files of one split, relative to `dataset_dir`."""

    anno_path: str
    image_dir: str


def write_child(request: ChildRequest, plan: Plan) -> Child:
    """Return the child of the config whose plan this is."""
    if not request.output.endswith(YAML_SUFFIXES):
        raise UsageError(f"PaddleDetection reads only files that end in .yml or .yaml, and not {request.output}")
    if not isinstance(plan, DynamicPlan):
        raise request.unsupported("it is written for the static graph, which has no _BASE_; choose a 2.x config")
    return _Writer(request, plan).child()


def _labels_of(request: ChildRequest, plan: DynamicPlan) -> Labels:
    """Return what the model learns from. Raises `UsageError` if a COCO or VOC dataset cannot provide that."""
    splits = [split for split in plan.splits if split.role is not Role.TEST]
    for split in splits:
        if split.component.kind not in (_COCO, _VOC, *_KEYPOINT_DATASETS):
            reason = f"{split.name} is a {split.component.class_name}, which needs more than COCO or VOC files"
            raise request.unsupported(f"{reason}; choose a base with a {_COCO} or a {_VOC}")
    if any(split.component.kind in _KEYPOINT_DATASETS for split in splits):
        return Labels.KEYPOINTS
    if plan.cfg.root.get("metric", "COCO") not in _DETECTION_METRICS:
        raise request.unsupported(f"its metric {plan.cfg.metric} is not one for detection; choose a detector")
    if plan.cfg.metric == "RBOX":
        return Labels.ROTATED_BOXES
    return Labels.MASKS if _predicts_masks(plan) else Labels.BOXES


def _predicts_masks(plan: DynamicPlan) -> bool:
    if any(head.traits.predicts_masks for head in described_heads(plan.cfg)):
        return True
    return bool(plan.readers[Role.TRAIN].steps_of_kind("Poly2Mask"))


class _Writer:
    def __init__(self, request: ChildRequest, plan: DynamicPlan) -> None:
        self._request = request
        self._plan = plan
        self._root = plan.cfg.root
        self._labels = _labels_of(request, plan)
        self._data = request.data(self._labels)
        self._files: dict[str, str] = {}
        self._notes: list[str] = []
        self._dataset_dir = self._data.folder
        self._label_list = ""
        self._paths: dict[Role, _Paths] = {}

    def child(self) -> Child:
        self._locate_files()
        if self._labels is Labels.KEYPOINTS:
            joints = self._plan.split(Role.TRAIN).component.value("num_joints", int)
            self._request.require_keypoints(self._data, joints)
        blocks = [
            "# Written by `detcheck new`. The paths of the data are relative to the working directory of the run.\n"
            + yaml_block({"_BASE_": [self._request.base_from_output]}),
            yaml_block({**self._metric(), **self._class_counts(), "weights": self._weights()}),
            yaml_block(self._dataset(Role.TRAIN)),
            ("" if self._data.val else f"{_NO_VALIDATION}\n") + yaml_block(self._dataset(Role.EVAL)),
            yaml_block(self._test_dataset()),
            self._train_reader(),
        ]
        files = {self._request.output: "\n\n".join(filter(None, blocks)) + "\n", **self._files}
        command = ["python", "tools/train.py", "-c", self._request.from_root(self._request.output)]
        if self._data.val:
            command.append("--eval")
        else:
            self._notes.append("EvalDataset names the training set, so do not pass --eval until you have changed that")
        return Child(self._data, files, command, self._notes)

    # The files of the dataset.

    def _locate_files(self) -> None:
        """Set the paths of each split, and make the lists that a VOC dataset lacks."""
        data = self._data
        lacks_lists = not (data.is_coco or all(isinstance(split.subset, PairList) for split in data.splits))
        lacks_labels = not (data.is_coco or data.label_list)
        if (lacks_lists or lacks_labels) and not is_within(self._request.output, data.folder):
            self._dataset_dir = self._request.launch.root or os.curdir  # the new lists are beside the config
        for split in data.splits:
            self._paths[split.role] = self._paths_of(split)
        self._paths.setdefault(Role.EVAL, self._paths[Role.TRAIN])
        if data.label_list:
            self._label_list = self._in_dataset_dir(data.label_list)
        elif lacks_labels:
            self._label_list = self._add_file("_labels.txt", voc_copies.label_list(data.class_names))

    def _paths_of(self, split: ChosenSplit) -> _Paths:
        if self._data.is_coco or isinstance(split.subset, PairList):
            return _Paths(self._in_dataset_dir(split.subset.path), self._in_dataset_dir(split.images.folder))
        pairs = voc_copies.pair_list(split, self._data.folder)
        return _Paths(self._add_file(f"_{split.short_name}.txt", pairs), self._in_dataset_dir(self._data.folder))

    def _add_file(self, ending: str, text: str) -> str:
        path = self._request.beside_output(ending)
        self._files[path] = text
        return self._in_dataset_dir(path)

    def _in_dataset_dir(self, path: str) -> str:
        return path_from(self._dataset_dir, path)

    # The sections of the config.

    def _metric(self) -> dict[str, object]:
        if self._labels in (Labels.KEYPOINTS, Labels.ROTATED_BOXES):
            return {}
        if self._data.is_coco:
            return {"metric": "COCO"}
        return {"metric": "VOC", "map_type": self._root.get("map_type", "integral")}

    def _class_counts(self) -> dict[str, Any]:
        """Return the top-level count, and the count of each module that does not share it."""
        if self._labels is Labels.KEYPOINTS:
            return {}
        count = len(self._data.class_names)
        old_counts = {self._root.get("num_classes"), self._plan.head.classes.value if self._plan.head else None}

        def changes(section: Node) -> dict[str, Any]:
            changed: dict[str, Any] = {}
            for key, node in section.entries.items():
                if key == "num_classes" and isinstance(node.value, int) and node.value in old_counts:
                    changed[key] = count
                elif inner := changes(node):
                    changed[key] = inner if node.is_plain_mapping else node.plain() | inner  # a tag is not merged
            return changed

        return {"num_classes": count, **changes(self._root)}

    def _weights(self) -> str:
        """Return the checkpoint that the training will save, which `eval.py` and `infer.py` load."""
        saved = "best_model" if self._data.val else "model_final"
        return f"{self._root.get('save_dir', 'output')}/{self._request.name}/{saved}.pdparams"

    def _dataset(self, role: Role) -> dict[str, Any]:
        paths = self._paths[role]
        arguments: dict[str, Any] = {"dataset_dir": self._request.from_root(self._dataset_dir), **paths._asdict()}
        if self._labels is Labels.KEYPOINTS:
            kind = self._plan.split(role).component.kind
            return self._section(role, kind, arguments)
        kind = _COCO if self._data.is_coco else _VOC
        if self._label_list:
            arguments["label_list"] = self._label_list
        arguments["data_fields"] = self._fields(role, kind)
        spec = self._plan.cfg.registry.spec(kind, "dataset")
        may_be_empty = arguments["data_fields"] == ["image"] and spec and "allow_empty" in spec.parameters
        if role is Role.EVAL and may_be_empty:
            arguments["allow_empty"] = True  # a detection in an image without objects is a false positive
        return self._section(role, kind, arguments)

    def _fields(self, role: Role, kind: str) -> list[str]:
        inherited = self._inherited(role, kind).get("data_fields")
        fields = list(inherited if isinstance(inherited, list) else _DEFAULT_FIELDS[kind, role])
        if self._labels is Labels.BOXES:
            return [field for field in fields if field != "gt_poly"]
        if role is Role.TRAIN and "gt_poly" not in fields:
            fields.append("gt_poly")
        return fields

    def _test_dataset(self) -> dict[str, Any]:
        """Return the section from which `infer.py` and the export take the names of the classes."""
        names = self._label_list or self._paths[Role.TRAIN].anno_path
        arguments = {"dataset_dir": self._request.from_root(self._dataset_dir), "anno_path": names}
        return self._section(Role.TEST, "ImageFolder", arguments)

    def _base_component(self, role: Role, kind: str) -> PaddleComponent | None:
        """Return the dataset of the base, if it is of this kind."""
        components = (split.known_component for split in self._plan.splits if split.role is role)
        return next((component for component in components if component and component.kind == kind), None)

    def _inherited(self, role: Role, kind: str) -> dict[str, Any]:
        component = self._base_component(role, kind)
        return {key: node.plain() for key, node in component.arguments.items()} if component else {}

    def _section(self, role: Role, kind: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return a mapping that is merged over the section of the base if that works, and otherwise a tagged object.

        Releases before 2.6 know only tags, and a mapping would inherit the arguments of another class.
        """
        key = f"{PREFIXES[role]}Dataset"
        component = self._base_component(role, kind)
        class_name = component.class_name if component else kind
        if component and self._root.entries[key].is_plain_mapping:
            return {key: {"name": class_name, **arguments}}
        kept = {name: value for name, value in self._inherited(role, kind).items() if name not in arguments}
        return {key: {TAG: class_name, **arguments, **kept}}

    def _train_reader(self) -> str:
        reader = self._plan.readers[Role.TRAIN]
        comments = []
        changes: dict[str, Any] = {}
        images = _count_images_with_boxes(self._data.train.subset.dataset)
        if 0 < images < reader.batch_size.value:  # with drop_last, there would be no step
            reason = f"the training set has only {plural(images, 'image')} with objects"
            self._notes.append(f"the batch size is {images} in place of {reader.batch_size.value}, because {reason}")
            comments.append(f"# {reason.capitalize()}.\n")
            changes["batch_size"] = images
        for stage, steps in reader.stages.items():
            names = [step.class_name for step in steps if _has_own_class_count(step)]
            if names and self._labels is not Labels.KEYPOINTS:
                comments.append(f"# {join_names(names)} needs its own num_classes, so its list is repeated.\n")
                changes[stage] = reader.component.arguments[stage].plain()
                for item in changes[stage]:
                    for name in item.keys() & names:
                        item[name] = {**(item[name] or {}), "num_classes": len(self._data.class_names)}
        return "".join(comments) + yaml_block({reader.name: changes}) if changes else ""


def _count_images_with_boxes(dataset: Dataset) -> int:
    usable = ~dataset.has(Defect.CROWD, Defect.NO_BOX, Defect.BLANK_BOX, Defect.EMPTY_BOX, Defect.ALL_ZERO_BOX)
    return int((dataset.per_image(usable) > 0).sum())


def _has_own_class_count(step: PaddleComponent) -> bool:
    """The reader overwrites the count of an operator only if that keeps it under the name `num_classes`."""
    return step.spec is not None and step.takes("num_classes") and not step.spec.keeps_num_classes
