"""What the augmentations of Detectron2 do to the boxes. A yacs config, a LazyConfig and a script all list them so."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.core.plan.geometry import Crop, Flip, Pad, RandomSelect, Rotate, Step, scale_jitter, spread_evenly
from detcheck.core.plan.loading import Resize
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2 import steps
from detcheck.utils.records import replace

_Length = Annotated[float, Meta(ge=0, le=1e6)]
_Positive = Annotated[float, Meta(gt=0, le=1e6)]
_Angle = Annotated[float, Meta(ge=-1e6, le=1e6)]
_SampleStyle = Literal["range", "choice"]
_REQUIRED = object()

_COLOR_CHANGES = (
    *("RandomBrightness", "RandomContrast", "RandomSaturation", "RandomLighting"),
    *("ColorTransform", "PILColorTransform", "BlendTransform", "NoOpTransform"),
)
WRAPPERS = {"RandomApply": "tfm_or_aug", "AugmentationList": "augs"}  # with the argument that has other augmentations


class Augmentation(Struct, frozen=True, eq=False, dict=True):
    """One call of a class of `detectron2.data.transforms`, or of the user's own class."""

    name: str
    place: Place
    arguments: Mapping[str, Setting[Any] | None] = field(default_factory=dict)  # None for a value that is not known
    inner: Sequence[Augmentation] = ()  # those that one of the `WRAPPERS` applies

    @cached_property
    def count(self) -> int:
        """The number of augmentations that it stands for, with itself."""
        return 1 + sum(augmentation.count for augmentation in self.inner)

    def setting(self, key: str, value_type: Any, default: object = _REQUIRED) -> Setting[Any]:
        if key not in self.arguments and default is not _REQUIRED:
            return Setting(key, default, self.place, is_default=True)
        setting = self.arguments.get(key)
        if setting is None:
            raise Unknown(f"{key} of {self.name} is not known", step=steps.TRY_TRAINING)
        return setting.of_type(value_type)

    def value(self, key: str, value_type: Any, default: object = _REQUIRED) -> Any:
        return self.setting(key, value_type, default).value

    def written(self, *keys: str) -> list[Setting[object]]:
        """Return those of these arguments that are given."""
        return [setting for key in keys if (setting := self.arguments.get(key))]


def geometry_of(augmentations: Sequence[Augmentation]) -> list[Step]:
    """Return the steps that move or scale the boxes. Raises `Unknown` if an augmentation may do that in another way."""
    found: list[Step] = []
    for augmentation in augmentations:
        if augmentation.name in _GEOMETRY:
            own_steps = _GEOMETRY[augmentation.name](augmentation)
            match found[-1:], own_steps:
                case [Resize() as resize], [Crop(is_relative=False), *_]:  # a larger input needs a larger window too
                    found[-1] = replace(resize, companions=[*resize.companions, *augmentation.written("crop_size")])
            found += own_steps
        elif augmentation.name not in _COLOR_CHANGES:
            raise _not_known(augmentation)
    return found


def _not_known(augmentation: Augmentation) -> Unknown:
    return Unknown(f"the size of the objects is not known after {augmentation.name}", step=steps.TRY_TRAINING)


def _resize_shortest_edge(call: Augmentation) -> list[Step]:
    edges = call.setting("short_edge_length", _Length | list[_Length])
    lengths = edges.value if isinstance(edges.value, list) else [edges.value]
    if not any(lengths):
        return []  # a length of 0 turns resizing off
    if not all(lengths):
        raise Unknown(f"{edges}, so only some images are resized", step=steps.TRY_TRAINING)
    if len(lengths) == 2 and call.value("sample_style", _SampleStyle, "range") == "range":
        lengths = [math.floor(length) for length in spread_evenly(lengths[0], lengths[1] + 1)]
    max_size = call.value("max_size", float, math.inf)
    sizes = [(length, max_size) for length in lengths]
    (written,) = call.written("short_edge_length")
    return [Resize(written, sizes, keeps_ratio=True, companions=call.written("max_size"))]


def _resize(call: Augmentation) -> list[Step]:
    shape = call.setting("shape", int | tuple[int, int])
    size = (shape.value, shape.value) if isinstance(shape.value, int) else shape.value
    return [Resize(shape, [size], keeps_ratio=False)]


def _random_resize(call: Augmentation) -> list[Step]:
    shapes = call.setting("shape_list", list[tuple[int, int]])
    return [Resize(shapes, shapes.value, keeps_ratio=False)]


def _resize_scale(call: Augmentation) -> list[Step]:
    size = (call.value("target_height", _Positive), call.value("target_width", _Positive))
    scales = (call.value("min_scale", _Positive), call.value("max_scale", _Positive))
    height, width = call.written("target_height", "target_width")
    return [replace(scale_jitter(height, size, scales), companions=[width])]


def _fixed_size_crop(call: Augmentation) -> list[Step]:
    height, width = call.value("crop_size", tuple[_Positive, _Positive])
    crop = Crop((height, height), (width, width), is_on_diagonal=True)
    return [crop, Pad((height, width))] if call.value("pad", Any, default=True) else [crop]


def _random_crop(call: Augmentation) -> list[Step]:
    first, second = call.value("crop_size", tuple[_Positive, _Positive])
    match call.value("crop_type", Literal["relative", "relative_range", "absolute", "absolute_range"]):
        case "relative_range":
            return [Crop((first, 1), (second, 1), is_relative=True)]
        case "absolute_range":
            return [Crop((first, second), (first, second))]
        case crop_type:
            return [Crop((first, first), (second, second), is_relative=crop_type == "relative")]


def _random_flip(call: Augmentation) -> list[Step]:
    return [Flip(call.value("prob", float, 0.5), is_vertical=not call.value("horizontal", Any, default=True))]


def _random_rotation(call: Augmentation) -> list[Step]:
    written = call.value("angle", _Angle | Annotated[list[_Angle], Meta(min_length=1)])
    angles = written if isinstance(written, list) else [written]
    if len(angles) > 1 and call.value("sample_style", _SampleStyle, "range") == "range":
        angles = spread_evenly(angles[0], angles[1])
    expands = bool(call.value("expand", Any, default=True))
    if not expands and call.value("center", Any, None) is not None:
        raise _not_known(call)
    return [Rotate(angles, expands)]


def _random_apply(call: Augmentation) -> list[Step]:
    inner = geometry_of(call.inner)
    return [RandomSelect(call.value("prob", float, 0.5), inner)] if inner else []


_GEOMETRY: dict[str, Callable[[Augmentation], list[Step]]] = {
    "ResizeShortestEdge": _resize_shortest_edge,
    "Resize": _resize,
    "RandomResize": _random_resize,
    "ResizeScale": _resize_scale,
    "FixedSizeCrop": _fixed_size_crop,
    "RandomCrop": _random_crop,
    "RandomFlip": _random_flip,
    "RandomRotation": _random_rotation,
    "RandomApply": _random_apply,
    "AugmentationList": lambda call: geometry_of(call.inner),
}
