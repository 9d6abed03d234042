"""What `DatasetMapper`, `DefaultPredictor` and the model do to the pixels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import msgspec

from detcheck.core.errors import Unknown
from detcheck.core.plan.pixels import (
    DepthReduction,
    KeypointSwaps,
    ModelInput,
    Normalization,
    Pixels,
    RandomFlip,
    number_list,
)
from detcheck.core.plan.splits import Role, Split
from detcheck.core.plan.weights import Weights
from detcheck.core.setting import Setting
from detcheck.frameworks.common.pretrained import listed_normalizations, name_parts
from detcheck.frameworks.detectron2.augmentations import Augmentation
from detcheck.frameworks.detectron2.checkpoints import Checkpoint
from detcheck.frameworks.detectron2.data.label_splits import LabelSplit
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.knowledge.package import table
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.frameworks.detectron2.settings.lazy import LOADERS, LazySettings
from detcheck.utils.records import replace
from detcheck.utils.text import join_names
from detcheck.weights.pickles import value_at

TORCHVISION = "torchvision"  # stands for all weights that were converted from it
_ORDERS = ("RGB", "BGR")
_EIGHT_BIT_FORMATS = (*_ORDERS, "YUV-BT.601", "L", "RGBA", "HSV", "YCbCr")
_FLIP_KEY = "INPUT.RANDOM_FLIP"
_Triple = tuple[float, float, float]


class ModelPixels(Pixels):
    def __init__(self, settings: Settings, splits: Sequence[NamedSplit], *, has_predictor: bool) -> None:
        self._settings = settings
        self._splits = splits
        self._has_predictor = has_predictor

    @cached_property
    def inputs(self) -> Sequence[ModelInput]:
        inputs = []
        for role in (Role.TRAIN, Role.EVAL):
            split = next((split for split in self._splits if split.role is role and split.handling.maps), None)
            with suppress(Unknown):  # an own mapper is listed as not checked, and an invalid value has a finding
                if split:
                    name = "training" if role is Role.TRAIN else "evaluation"
                    inputs.append(self._input(name, role, _image_format(split), opened=split.opened))
        with suppress(Unknown):
            if self._has_predictor:
                image_format = self._settings.setting("INPUT.FORMAT")
                inputs.append(self._input("the predictor", Role.TEST, image_format, opened=True))
        return inputs

    def _input(self, name: str, role: Role, image_format: Setting[Any], *, opened: bool) -> ModelInput:
        mean = self._settings.get(Key.PIXEL_MEAN).of_type(_Triple)
        std = self._settings.get(Key.PIXEL_STD).of_type(_Triple)
        is_valid = all(map(math.isfinite, (*mean.value, *std.value))) and 0 not in std.value
        if image_format.value not in _ORDERS or not is_valid:
            raise Unknown("the model does not get normalized RGB or BGR images")
        normalization = Normalization(image_format.value, mean.value, std.value)
        scale_place = mean.place if std.is_default else std.place
        advise = partial(_advise, image_format, mean, std)
        return ModelInput(name, role, opened, normalization, image_format.place, scale_place, advise)

    def trained_with(self, weights: Weights, content: Callable[[], object]) -> Sequence[Normalization]:
        assert isinstance(weights, Checkpoint)
        if weights.normalization:
            return [weights.normalization]
        name = name_parts(weights.setting.value)[-1]
        if "://" in weights.setting.value or name.startswith("model_final_"):  # that name has a hash
            return _listed(weights_name(weights.setting.value))
        # The files from MSRA and from torchvision have the same names. Only the second kind names its author.
        author = value_at(content(), "__author__")
        if author == TORCHVISION:
            return _listed(TORCHVISION)
        if author is None and weights.setting.value.endswith(".pkl"):
            return _listed(f"MSRA/{name}") or _listed(f"FAIR/{name}")
        return []

    def depth_reduction(self, split: Split) -> DepthReduction | None:
        named = split.dataset if isinstance(split, LabelSplit) else split
        assert isinstance(named, NamedSplit)
        if named.has_default_mapper and _image_format(named).value in _EIGHT_BIT_FORMATS:
            return DepthReduction.CLIP_GRAY
        return None

    def flips(self, split: Split) -> Sequence[RandomFlip]:
        assert isinstance(split, NamedSplit)
        if not split.handling.maps:
            return []
        if split.own_processing:
            raise Unknown(split.own_processing)
        if not split.has_default_mapper:
            raise Unknown("the config is for code that may have its own augmentations")
        augmentations = split.handling.augmentations
        if augmentations is None:
            augmentations = tuple(self._settings.augmentations(Role.TRAIN))
        return [_random_flip(call, split) for call in _flip_calls(augmentations)]


def weights_name(url: str) -> str:
    """Return the name of published weights in the table. A name without a hash needs its folder."""
    parts = name_parts(url)
    if "torchvision" in parts[-2:-1]:
        return TORCHVISION
    return parts[-1] if parts[-1].startswith("model_final_") else "/".join(parts[-2:])


def _listed(name: str) -> list[Normalization]:
    return listed_normalizations(table("normalizations")["rows"], name)


def _image_format(split: NamedSplit) -> Setting[Any]:
    if not split.handling.default_mapper or split.handling.own_augmentations:
        raise Unknown(split.own_processing)
    if isinstance(split.settings, LazySettings):
        return split.settings.setting(f"{LOADERS[split.role]}.mapper.image_format")
    return split.handling.image_format or split.settings.setting("INPUT.FORMAT")


def _advise(image_format: Setting[str], mean: Setting[_Triple], std: Setting[_Triple], wanted: Normalization) -> str:
    edits = [f'{image_format.name} to "{wanted.order}"'] if image_format.value != wanted.order else []
    for setting, values in ((mean, wanted.mean), (std, wanted.std)):
        if number_list(setting.value) != number_list(values):
            edits.append(f"{setting.name} to {number_list(values)}")
    return f"set {join_names(edits)}"


def _flip_calls(augmentations: Sequence[Augmentation]) -> Iterator[Augmentation]:
    for call in augmentations:
        if call.name in ("RandomFlip", "RandomApply") and call.value("prob", float, 0.5) <= 0:
            continue
        if call.name == "RandomFlip":
            yield call
        yield from _flip_calls(call.inner)


def _random_flip(call: Augmentation, split: NamedSplit) -> RandomFlip:
    horizontal = call.setting("horizontal", Any, default=True)
    flip = RandomFlip("RandomFlip", call.place, "remove RandomFlip from the augmentations", not horizontal.value)
    if horizontal.name == _FLIP_KEY:
        flip = replace(flip, name=_FLIP_KEY, fix=f'set {_FLIP_KEY} to "none"')
    if horizontal.name == _FLIP_KEY and horizontal.is_default:
        flip = replace(flip, name=f"by default, {_FLIP_KEY}", place=split.place)
    return replace(flip, keypoints=_keypoint_swaps(split, flip))


def _keypoint_swaps(split: NamedSplit, flip: RandomFlip) -> KeypointSwaps | None:
    """The mapper swaps the pairs in `keypoint_flip_map`, but only in a horizontal flip."""
    try:
        if not split.settings.loads(Branch.KEYPOINT):
            return None
    except Unknown:
        return None
    try:
        names = msgspec.convert(split.known_metadata("keypoint_names") or [], list[str])
        if flip.is_vertical:
            return KeypointSwaps([], lambda *_: f"Detectron2 swaps them only in a horizontal flip; {flip.fix}", names)
        flip_map = split.known_metadata("keypoint_flip_map")
        if isinstance(flip_map, dict):
            flip_map = list(flip_map.items())
        pairs = msgspec.convert(flip_map, list[tuple[str, str]])
    except msgspec.ValidationError:
        return None  # the metadata is not known, or keypoint-metadata reports it
    if not names or any((first in names) != (second in names) for first, second in pairs):
        return None  # keypoint-metadata reports both
    index_of = {name: index for index, name in enumerate(names)}
    indices = [(index_of[first], index_of[second]) for first, second in pairs if {first, second} <= index_of.keys()]
    return KeypointSwaps(indices, _advise_flip_map, names)


def _advise_flip_map(names: Sequence[str], pairs: Sequence[tuple[int, int]]) -> str:
    return f"set keypoint_flip_map of the metadata to {[(names[first], names[second]) for first, second in pairs]}"
