"""Follows a sample through the transforms of a dataset, to the model and the metric."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Place, Related
from detcheck.core.plan.splits import Role
from detcheck.frameworks.mmdetection.components import TRY_TRAINING, Part
from detcheck.frameworks.mmdetection.data.splits import DatasetSplit, metric_file
from detcheck.frameworks.mmdetection.model import CSP_NECKS
from detcheck.frameworks.mmdetection.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.mmdetection.plan import Plan3
from detcheck.rules.checks import check
from detcheck.rules.config.model import InputSizeMismatch
from detcheck.rules.run import Run
from detcheck.rules.training.batches import MissingDataField
from detcheck.rules.training.steps import MisplacedStep, MissingStep

_MIXING = ("Mosaic", "MixUp", "CopyPaste")  # they get their other images from MultiImageMixDataset
_MOVES_BOXES = (*_MIXING, "CachedMosaic", "CachedMixUp", "RandomFlip", "RandomCrop", "RandomAffine", "Expand")
_STRIDE = 32


def _datasets(run: Run[Plan3]) -> list[DatasetSplit]:
    return run.plan.datasets


@check(MissingStep, MisplacedStep, MissingDataField, InputSizeMismatch, plan=Plan3, each=_datasets)
def check_pipeline(run: Run[Plan3], split: DatasetSplit) -> Iterator[Finding]:
    """Report only the first problem, because the state of the sample after it is not known."""
    if split.dataset.spec is None or not split.dataset.is_a("CocoDataset", "XMLDataset"):
        raise Unknown(f"detcheck does not know the samples of {split.dataset.kind}", step=TRY_TRAINING)
    pipeline = _Pipeline(run.plan, split)
    if finding := next(pipeline.problems(), None):
        yield finding


def _resizes(step: Part) -> bool:
    return any("Resize" in inner.kind or "ShortestSize" in inner.kind for inner in step.built())


class _Pipeline:
    def __init__(self, plan: Plan3, split: DatasetSplit) -> None:
        self._plan = plan
        self._split = split
        self._steps = split.steps
        self._kinds = [step.kind for step in self._steps]
        self._trains = split.role is Role.TRAIN

    @property
    def _place(self) -> Place:
        owner = (self._steps[-1].parent if self._steps else None) or self._split.dataset
        return owner.node.entries.get("pipeline", owner.node).place

    def problems(self) -> Iterator[Finding]:
        yield from self._mixing()
        for step in (inner for outer in self._steps for inner in outer.built()):
            if step.spec is None or step.kind in ("MultiBranch", "TransformBroadcaster", "TestTimeAug"):
                raise Unknown(f"detcheck does not know what {step.kind or step.label} does", step=TRY_TRAINING)
        yield from self._image()
        yield from self._packing()
        if self._plan.model.box_heads:
            yield from self._targets() if self._trains else self._scoring()
            yield from self._padding()
        yield from self._normalization()

    def _mixing(self) -> Iterator[Finding]:
        for step in self._split.dataset.parts("pipeline"):
            if step.kind in _MIXING:
                fix = "put it into the pipeline of a MultiImageMixDataset around the dataset"
                if step.kind != "CopyPaste":
                    fix += f", or use Cached{step.kind}"
                message = f"{step.kind} needs several images, but is in the pipeline of {self._split.dataset.kind}"
                yield MisplacedStep.at(step.place, message, crashes("AssertionError: 'mix_results'"), fix=fix)

    def _image(self) -> Iterator[Finding]:
        for step in self._steps:
            if step.kind.startswith("Load") and "Image" in step.kind:
                return
            if not step.kind.startswith("Load") and step.kind != "FilterAnnotations":
                break
        message = f"the pipeline of {self._split.name} does not start by loading the image"
        fix = "put dict(type='LoadImageFromFile') first"
        yield MissingStep.at(self._place, message, crashes("KeyError: 'img' or 'inputs'"), fix=fix)

    def _packing(self) -> Iterator[Finding]:
        packs = [index for index, kind in enumerate(self._kinds) if kind.startswith("Pack")]
        if not packs:
            message = f"the pipeline of {self._split.name} does not end with PackDetInputs"
            yield MissingStep.at(self._place, message, crashes("KeyError: 'inputs'"), fix="add it as the last step")
        elif packs[0] < len(self._steps) - 1:
            step = self._steps[packs[0] + 1]
            message = f"{step.kind} comes after {self._kinds[packs[0]]}, which replaces the keys of the sample"
            yield MisplacedStep.at(step.place, message, crashes("KeyError: 'img'"), fix="pack only once, at the end")

    def _targets(self) -> Iterator[Finding]:
        loading = [step for step in self._steps if step.kind.endswith("Annotations") and step.kind.startswith("Load")]
        if not loading:
            outcome = crashes("AttributeError: 'InstanceData' object has no attribute 'bboxes' or 'labels'")
            message = f"the pipeline of {self._split.name} has no LoadAnnotations"
            yield MissingStep.at(self._place, message, outcome, fix="add it after LoadImageFromFile")
            return
        model = self._plan.model
        needs_masks = model.predicts_masks and not model.detector.is_a("BoxInst")
        needed = {"with_bbox": not needs_masks, "with_label": bool(model.class_heads), "with_mask": needs_masks}
        for key, is_needed in needed.items():
            if is_needed and all(step.kind == "LoadAnnotations" and not step.get(key) for step in loading):
                outcome = crashes(
                    "AttributeError: 'InstanceData' object has no attribute 'masks', 'bboxes' or 'labels'"
                )
                message = f"the model is trained on what {key} loads, but LoadAnnotations has it off"
                yield MissingDataField.at(loading[0].setting(key), message, outcome, fix=f"set {key}=True")
        for step in self._steps[: self._steps.index(loading[0])]:
            if step.kind in _MOVES_BOXES or _resizes(step):
                outcome = wrong_result("changes the image and not its boxes")
                message = f"{step.kind} comes before LoadAnnotations in a training pipeline"
                yield MisplacedStep.at(step.place, message, outcome, fix="load the annotations first")

    def _scoring(self) -> Iterator[Finding]:
        pack = self._steps[-1]
        resizes = [index for index, step in enumerate(self._steps) if _resizes(step)]
        if pack.kind != "PackDetInputs" or self._plan.model.detector.is_a("CenterNet", "CornerNet"):
            return
        if not resizes:
            message = f"the pipeline of {self._split.name} has no Resize, so its samples have no scale_factor"
            fix = "add dict(type='Resize', scale_factor=1.0, keep_ratio=True) to keep the size"
            yield MissingStep.at(self._place, message, crashes("AssertionError or KeyError: scale_factor"), fix=fix)
        needed = {"scale_factor": "the model"}
        if self._plan.model.box_heads[0].is_a("BBoxHead", "AnchorHead", "FCOSHead", "DETRHead"):
            needed["img_shape"] = "the model"
        for metric in self._split.metrics:
            if metric.kind == "CocoMetric":
                own = () if metric_file(metric) else ("instances",)
                needed |= dict.fromkeys(("img_id", "ori_shape", *own), metric.kind)
            elif metric.kind == "VOCMetric":
                yield from self._boxes_for(metric, resizes)
        keys = pack.setting("meta_keys", list[str])
        for key, user in needed.items():
            if key not in keys.value:
                outcome = crashes(f"AssertionError or KeyError: '{key}'")
                yield MissingDataField.at(keys, f"{user} needs {key}, which is not in meta_keys", outcome, fix="add it")

    def _boxes_for(self, metric: Part, resizes: list[int]) -> Iterator[Finding]:
        related = [Related(metric.place, "VOCMetric takes the true boxes from the pipeline")]
        if "LoadAnnotations" not in self._kinds:
            message = f"the pipeline of {self._split.name} has no LoadAnnotations"
            yield MissingStep.at(self._place, message, crashes("KeyError: 'labels'"), fix="add it", related=related)
        elif resizes and (index := self._kinds.index("LoadAnnotations")) < resizes[-1]:
            outcome = wrong_result("compares resized true boxes with detections at the original size, so AP is near 0")
            message = "LoadAnnotations comes before the resize in a pipeline for VOCMetric"
            yield MisplacedStep.at(self._steps[index].place, message, outcome, fix="move it after it", related=related)

    def _padding(self) -> Iterator[Finding]:
        """A CSP neck doubles the size of a level, and joins it with the one below."""
        detector = self._plan.model.detector
        necks = [neck for neck in detector.parts("neck") if neck.kind in CSP_NECKS]
        divisor = self._plan.root.get("model.data_preprocessor.pad_size_divisor", 1)
        changes_size = self._trains and self._plan.root.get("model.data_preprocessor.batch_augments")
        if not necks or changes_size or not isinstance(divisor, int) or divisor % _STRIDE == 0:
            return
        sizing = [step for step in self._steps if step.kind in ("Pad", "RandomCrop") or _resizes(step)]
        if not sizing or sizing[-1].kind not in ("Pad", "Resize"):
            return
        last = sizing[-1]
        error = "RuntimeError: Sizes of tensors must match except in dimension 1"
        fix = f"pad to a multiple of {_STRIDE}, or set pad_size_divisor={_STRIDE} in the data_preprocessor"
        key = "size" if last.kind == "Pad" else "scale"
        size = last.get(key)
        if last.kind == "Resize" and last.get("keep_ratio"):
            outcome = degraded(f"only while every resized side is a multiple of {_STRIDE}; otherwise: {error}")
            yield InputSizeMismatch.at(last.place, f"nothing pads the images for {necks[0].kind}", outcome, fix=fix)
        elif isinstance(size, list) and any(isinstance(side, int) and -side % _STRIDE >= 8 for side in size):
            message = f"{last.setting(key)}, but {necks[0].kind} needs multiples of {_STRIDE}"
            yield InputSizeMismatch.at(last.setting(key), message, crashes(error), fix=fix)

    def _normalization(self) -> Iterator[Finding]:
        if "Normalize" in self._kinds and self._plan.root.get("model.data_preprocessor.mean"):
            step = self._steps[self._kinds.index("Normalize")]
            message = "Normalize is in the pipeline, and the data_preprocessor normalizes too"
            yield MisplacedStep.at(step.place, message, degraded("normalizes each image twice"), fix="remove Normalize")
