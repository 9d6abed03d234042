"""Writes a config that trains a base config on another dataset."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from detcheck.config.writing import Code, python_assignment, quoted
from detcheck.core.errors import UsageError
from detcheck.core.plan.plan import Plan
from detcheck.datasets.layouts import voc_copies
from detcheck.datasets.layouts.choice import ChosenSplit, Labels
from detcheck.frameworks.common.child import Child, ChildRequest
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.data.splits import innermost
from detcheck.frameworks.mmdetection.model import class_count
from detcheck.frameworks.mmdetection.plan import Plan3
from detcheck.utils.paths import is_absolute, path_from

_HEADER = "# Written by `detcheck new`. The paths of the data are relative to the working directory of the run."
_NO_CHECKPOINT = """\
# Training is much shorter from a whole detector: name the checkpoint of the base, from the model zoo.
# load_from = "https://download.openmmlab.com/..."\
"""
_NO_VALIDATION = """\
# There is no validation set.
val_dataloader = val_evaluator = val_cfg = None
test_dataloader = test_evaluator = test_cfg = None"""


def write_child(request: ChildRequest, plan: Plan) -> Child:
    """Return the child of the config whose plan this is."""
    if not request.output.endswith(".py"):
        raise UsageError(f"a config of MMDetection is a Python file, so {request.output} must end in .py")
    if not isinstance(plan, Plan3):
        raise request.unsupported("it is written for MMDetection 2.x; choose a 3.x config")
    if reason := next(_obstacles(plan), None):
        raise request.unsupported(f"{reason}; choose another base")
    return _Writer(request, plan).child()


def _obstacles(plan: Plan3) -> Iterator[str]:
    detector = plan.model.detector
    if plan.context.config.is_lazy:
        yield "it is in the read_base() style, which _base_ cannot name"
    if detector.label != "model" or detector.is_set("teacher_config") or detector.is_set("teacher_backbone"):
        yield "it tracks objects, or learns from a teacher model"
    if not plan.model.class_heads:
        yield "its model has no fixed classes"
    if not all(plan.root.is_set(f"{stage}_dataloader") for stage in ("train", "val", "test")):
        yield "it lacks one of the three data loaders"
    for split in plan.splits:
        needs_more = split.dataset.is_set("proposal_file") or any(step.get("with_seg") for step in split.steps)
        if needs_more or not split.dataset.is_a("CocoDataset", "XMLDataset") or "Panoptic" in split.dataset.kind:
            yield f"{split.name} needs more than boxes and masks"


def _nested(label: str, value: object) -> dict[str, Any]:
    """Return the dicts that are merged over a base to set the value with this dotted name."""
    key, _, rest = label.partition(".")
    return {key: _nested(rest, value) if rest else value}


def _in_base(label: str) -> str:
    return "_base_." + re.sub(r"\.(\d+)\b", r"[\1]", label)


class _Writer:
    def __init__(self, request: ChildRequest, plan: Plan3) -> None:
        self._request = request
        self._plan = plan
        has_masks = plan.model.predicts_masks and not plan.model.detector.is_a("BoxInst")
        has_masks = has_masks or any(step.get("with_mask") for step in plan.splits[0].steps)
        self._data = request.data(Labels.MASKS if has_masks else Labels.BOXES)
        self._has_masks = has_masks
        self._files: dict[str, str] = {}
        self._data_root = self._data.folder if self._data.is_coco else request.launch.root or os.curdir

    def child(self) -> Child:
        request = self._request
        variables = {
            "data_root": request.from_root(self._data_root).rstrip("/") + "/",
            "metainfo": {"classes": tuple(self._data.class_names)},
        }
        blocks = [
            f"{_HEADER}\n_base_ = {quoted(request.base if request.is_zoo_name else request.base_from_output)}",
            "\n".join(python_assignment(name, value) for name, value in variables.items()),
            "\n".join(self._model()),
            python_assignment("train_dataloader", self._loader("train", self._data.train)),
            "\n".join(self._evaluation(self._data.val)) if self._data.val else _NO_VALIDATION,
        ]
        if not self._plan.root.get("load_from"):
            blocks.append(_NO_CHECKPOINT)
        notes = ["the VOC files are copied to the COCO format, without their difficult flags"] if self._files else []
        has_tools = os.path.isfile(request.launch.locate("tools/train.py"))
        program = ["python", "tools/train.py"] if has_tools else ["mim", "train", "mmdet"]
        files = {request.output: "\n\n".join(blocks) + "\n", **self._files}
        return Child(self._data, files, [*program, request.from_root(request.output)], notes)

    def _model(self) -> Iterator[str]:
        """A list would replace that of the base, so the heads of a cascade are edited where they are."""
        changes: dict[str, Any] = {}
        for name, value in self._class_counts().items():
            if re.search(r"\.\d+\.", name):
                yield f"{_in_base(name)} = {value}"
                continue
            *route, key = name.split(".")
            section = changes
            for step in route:
                section = section.setdefault(step, {})
            section[key] = value
        if changes:
            yield python_assignment("model", changes["model"])

    def _class_counts(self) -> dict[str, object]:
        model = self._plan.model
        count = len(self._data.class_names)
        old_count = class_count(model.class_heads[0]).value
        counts: dict[str, object] = {class_count(head).name: count for head in model.class_heads}
        for part in model.detector.built():
            for key in ("num_classes", "num_things_classes"):
                if part.key != "rpn_head" and part.get(key) == old_count:
                    counts[part.name_of(key)] = count
            weights = part.get("class_weight")
            if isinstance(weights, list) and len(weights) == old_count + 1:  # the last one is for the background
                counts[part.name_of("class_weight")] = Code(f"[{weights[0]}] * {count} + [{weights[-1]}]")
        return counts

    def _annotations(self, split: ChosenSplit) -> str:
        path = split.subset.path
        if not self._data.is_coco:
            path = self._request.beside_output(f"_{split.short_name}.json")
            if path not in self._files:
                self._files[path] = voc_copies.coco_file(split, self._data.class_names)
        return path_from(self._data_root, path)

    def _loader(self, stage: str, split: ChosenSplit) -> dict[str, Any]:
        """Return the changes of a data loader. It keeps its wrappers, up to one that joins several datasets."""
        loader = self._plan.root.child(f"{stage}_dataloader")
        target = loader.child("dataset")
        while target.parts("dataset"):
            target = target.child("dataset")
        arguments: dict[str, Any] = {
            "data_root": Code("data_root"),
            "metainfo": Code("metainfo"),
            "ann_file": self._annotations(split),
            "data_prefix": {"img": path_from(self._data_root, split.images.folder).rstrip("/") + "/"},
        }
        if target.kind != "CocoDataset":
            arguments = {"_delete_": True, "type": "CocoDataset", **arguments, **_kept_arguments(target, stage)}
        return _nested(target.label.removeprefix(f"{loader.label}."), arguments)

    def _evaluation(self, split: ChosenSplit) -> Iterator[str]:
        val = self._loader("val", split)
        test = self._loader("test", split)
        yield python_assignment("val_dataloader", val)
        yield python_assignment("test_dataloader", Code("val_dataloader") if test == val else test)
        path = self._annotations(split)
        evaluator: dict[str, Any] = {"ann_file": path if is_absolute(path) else Code(f"data_root + {quoted(path)}")}
        metrics = [self._plan.root.parts(f"{stage}_evaluator") for stage in ("val", "test")]
        if not all(len(parts) == 1 and _scores_like_coco(parts[0]) for parts in metrics):
            scores_masks = self._has_masks and self._plan.model.predicts_masks
            names = ["bbox", "segm"] if scores_masks else "bbox"
            evaluator = {"_delete_": True, "type": "CocoMetric", **evaluator, "metric": names}
        yield python_assignment("val_evaluator", evaluator)
        yield "test_evaluator = val_evaluator"


def _kept_arguments(dataset: Part, stage: str) -> dict[str, Any]:
    """Return what a `CocoDataset` needs in place of a dataset of another class."""
    pipeline = Code(_in_base(next(innermost(dataset)).name_of("pipeline")))
    if stage == "train":
        return {"filter_cfg": {"filter_empty_gt": True}, "pipeline": pipeline}
    return {"test_mode": True, "pipeline": pipeline}


def _scores_like_coco(metric: Part) -> bool:
    return metric.kind == "CocoMetric" and metric.label == metric.key and not metric.get("format_only")
