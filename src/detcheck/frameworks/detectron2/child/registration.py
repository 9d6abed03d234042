"""The lines that register the splits of a new config, and the model's needs that decide which splits those are."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from detcheck.config.writing import python_literal
from detcheck.core.defects import Defect
from detcheck.core.errors import UsageError
from detcheck.core.plan.splits import Role
from detcheck.datasets.coco.locate import CocoRows
from detcheck.datasets.layouts import voc_copies
from detcheck.datasets.layouts.choice import ChosenSplit, Labels
from detcheck.datasets.layouts.listing import stem
from detcheck.datasets.layouts.subsets import ImageSetFile
from detcheck.frameworks.common.child import ChildRequest
from detcheck.frameworks.detectron2.data.removed_names import voc_loader_may_fail
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.utils.patterns import regex
from detcheck.utils.sides import LEFT_AND_RIGHT, opposite_pairs

_OTHER_LABELS = regex("densepose|panoptic|sem_seg|stuff")  # in the name of a dataset
_VOC_YEAR = 2012  # its AP is the area under the curve, and that of 2007 has 11 points
_REJECTED_BY_VOC_EVALUATOR = (Defect.NO_POSE, Defect.NO_TRUNCATED, Defect.NO_DIFFICULT, Defect.CORNER_NOT_INTEGER)


def _labels_of(request: ChildRequest, plan: ModelPlan) -> Labels:
    """Return what the model learns from. Raises `UsageError` if a COCO or VOC dataset cannot provide that."""
    settings = plan.settings
    count = settings.class_count
    is_semantic = count.is_shared if count and count.is_own else settings.has_semantic_head
    if is_semantic or any(_OTHER_LABELS.search(split.name) for split in plan.splits):
        reason = "it learns from more than the boxes, masks and keypoints of objects"
        raise request.unsupported(f"{reason}; choose a model for detection or instance segmentation")
    if settings.branch(Branch.KEYPOINT).value:
        return Labels.KEYPOINTS
    return Labels.MASKS if settings.branch(Branch.MASK).value else Labels.BOXES


class Registration:
    """The datasets of a new config, as Detectron2 gets to know them."""

    def __init__(self, request: ChildRequest, plan: ModelPlan, *, may_use_voc: bool) -> None:
        """Without `may_use_voc`, the evaluator is that of COCO, so VOC annotations are always copied to COCO files."""
        self._request = request
        self._labels = _labels_of(request, plan)
        self.data = request.data(self._labels)
        if self._labels is Labels.KEYPOINTS:
            request.require_keypoints(self.data, plan.settings.get(Key.KEYPOINT_COUNT, int).value)
        may_use_voc = may_use_voc and not voc_loader_may_fail(plan.environment)
        self.uses_voc = may_use_voc and all(map(_is_in_devkit_layout, self.data.splits))
        self.files: dict[str, str] = {}
        self.notes: list[str] = []
        self.coco_datasets: dict[str, tuple[str, str]] = {}  # the file and the image folder of each name
        if not self.uses_voc:
            self.coco_datasets = {self._name(split): self._coco_paths(split) for split in self.data.splits}
        if self.files:
            reason = "Detectron2 cannot read these VOC files as they are"
            self.notes.append(f"{reason}, so their boxes are copied to COCO files, which do not follow later changes")

    def names(self, role: Role) -> tuple[str, ...]:
        return tuple(self._name(split) for split in self.data.splits if split.role is role)

    def _name(self, split: ChosenSplit) -> str:
        words = re.findall(r"[a-z0-9]+", os.path.basename(os.path.abspath(self.data.folder)).lower())
        return "_".join(["my", *words, split.short_name])  # "my" keeps it apart from the built-in names

    @property
    def class_count(self) -> int:
        return len(self.data.class_names)

    @property
    def needs_bitmasks(self) -> bool:
        """Whether an object has an RLE mask, which the default mask format cannot load."""
        dataset = self.data.train.subset.dataset
        return self._labels is Labels.MASKS and bool((dataset.has(Defect.RLE) & ~dataset.has(Defect.CROWD)).any())

    @property
    def imports(self) -> str:
        function = "register_pascal_voc" if self.uses_voc else "register_coco_instances"
        return f"from detectron2.data.datasets import {function}"

    @property
    def code(self) -> str:
        return "\n".join(self._voc_lines() if self.uses_voc else self._coco_lines())

    def _coco_paths(self, split: ChosenSplit) -> tuple[str, str]:
        path = split.subset.path
        if not self.data.is_coco:
            path = self._request.beside_output(f"_{split.short_name}.json")
            self.files[path] = voc_copies.coco_file(split, self.data.class_names)
        return self._request.from_root(path), self._request.from_root(split.images.folder)

    def _coco_lines(self) -> Iterator[str]:
        metadata = "{}"
        if self._labels is Labels.KEYPOINTS:
            metadata = "METADATA"
            names = self._keypoint_names()
            flips = [(names[first], names[second]) for first, second in opposite_pairs(names, LEFT_AND_RIGHT)]
            yield "METADATA = {"
            yield f'    "keypoint_names": {python_literal(names)},'
            yield f'    "keypoint_flip_map": {python_literal(flips)},'
            yield "}"
        for name, paths in self.coco_datasets.items():
            file, folder = map(python_literal, paths)
            yield f"register_coco_instances({python_literal(name)}, {metadata}, {file}, {folder})"

    def _keypoint_names(self) -> Sequence[str]:
        dataset = self.data.train.subset.dataset
        assert isinstance(dataset.rows, CocoRows)
        category = max(int(dataset.category[dataset.keypoint_counts.argmax()]), 0)
        names = dataset.rows.keypoint_names(category)
        if len(names) != dataset.keypoint_counts.max():
            problem = f"the category {dataset.categories[category]} of {dataset.path} does not name its keypoints"
            raise UsageError(f'{problem}; list them under "keypoints", so that left and right can be flipped')
        return names

    def _voc_lines(self) -> Iterator[str]:
        yield f"CLASSES = {python_literal(self.data.class_names)}"
        for split in self.data.splits:
            assert isinstance(split.subset, ImageSetFile)
            arguments = (self._name(split), self._request.from_root(split.subset.root), stem(split.subset.path))
            yield f"register_pascal_voc({', '.join(map(python_literal, arguments))}, {_VOC_YEAR}, CLASSES)"


def _is_in_devkit_layout(split: ChosenSplit) -> bool:
    """Return whether Detectron2's own loader and evaluator for Pascal VOC can read a split."""
    subset = split.subset
    if not isinstance(subset, ImageSetFile) or not subset.is_standard(split.images):
        return False
    if subset.dataset.has(Defect.SIZE_NOT_INTEGER).any():
        return False
    return split.role is Role.TRAIN or not subset.dataset.has(*_REJECTED_BY_VOC_EVALUATOR).any()
