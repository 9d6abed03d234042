"""How the images are decoded, flipped and normalized."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from detcheck.core.errors import Unknown
from detcheck.core.plan.pixels import DepthReduction, ModelInput, Normalization, Pixels, RandomFlip, number_list
from detcheck.core.plan.splits import Split
from detcheck.core.plan.weights import Weights
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.data.splits import DatasetSplit
from detcheck.frameworks.mmdetection.fit.geometry import flips_of
from detcheck.frameworks.mmdetection.fit.values import Positive, not_simulated
from detcheck.utils.records import replace

_IMAGENET = Normalization("RGB", (123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
_CAFFE = Normalization("BGR", (103.53, 116.28, 123.675))
_PUBLISHED = {
    ("torchvision://resnet", "torchvision://resnext", "open-mmlab://resnext"): _IMAGENET,
    ("open-mmlab://detectron2/resnet", "open-mmlab://detectron/resnet"): _CAFFE,
}


class PipelinePixels(Pixels):
    """The pipeline decodes to BGR, and one `data_preprocessor` normalizes for both training and evaluation."""

    def __init__(self, detector: Part, splits: Sequence[DatasetSplit]) -> None:
        self._detector = detector
        self._splits = [split for split in splits if split.opened]

    @property
    def inputs(self) -> Sequence[ModelInput]:
        with suppress(Unknown):  # the check of the pipeline reports the reason
            if self._splits and _decodes_as_usual(self._splits[0]):
                return [self._input(self._splits[0], self._detector.child("data_preprocessor"))]
        return []

    def _input(self, split: DatasetSplit, preprocessor: Part) -> ModelInput:
        if preprocessor.kind != "DetDataPreprocessor":
            raise not_simulated(preprocessor)
        normalization = Normalization(
            "RGB" if preprocessor.get("bgr_to_rgb") or preprocessor.get("rgb_to_bgr") else "BGR"
        )
        if preprocessor.is_set("mean"):
            mean = preprocessor.value("mean", tuple[float, float, float])
            std = preprocessor.value("std", tuple[Positive, Positive, Positive])
            normalization = replace(normalization, mean=mean, std=std)

        def advise(other: Normalization) -> str:
            values = f"mean={number_list(other.mean)}, std={number_list(other.std)}"
            return f"in {preprocessor.label}, set {values} and bgr_to_rgb={other.order == 'RGB'}"

        order_place, scale_place = (preprocessor.setting(key).place for key in ("bgr_to_rgb", "std"))
        return ModelInput(preprocessor.label, split.role, split.opened, normalization, order_place, scale_place, advise)

    def trained_with(self, weights: Weights, content: Callable[[], object]) -> Sequence[Normalization]:
        return [known for starts, known in _PUBLISHED.items() if weights.setting.value.startswith(starts)]

    def depth_reduction(self, split: Split) -> DepthReduction | None:
        return DepthReduction.HIGH_BYTE if _decodes_as_usual(split) else None

    def flips(self, split: Split) -> Sequence[RandomFlip]:
        return [
            RandomFlip(step.kind, step.place, "remove it from the pipeline", flip.is_vertical)
            for step in _known_steps(split)
            if step.kind == "RandomFlip"
            for flip in flips_of(step)
        ]


def _known_steps(split: Split) -> list[Part]:
    assert isinstance(split, DatasetSplit)
    steps = [inner for step in split.steps for inner in step.built()]
    for step in steps:
        if step.spec is None:
            raise not_simulated(step)
    return steps


def _decodes_as_usual(split: Split) -> bool:
    steps = _known_steps(split)
    if not steps or steps[0].kind != "LoadImageFromFile" or any(step.kind in ("Normalize", "Albu") for step in steps):
        return False
    return bool(steps[0].get("color_type") == "color" and steps[0].get("imdecode_backend") == "cv2")
