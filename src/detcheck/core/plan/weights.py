"""A checkpoint that the run loads, and what it must contain."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum

from msgspec import Struct

from detcheck.core.outcome import Outcome
from detcheck.core.plan.sources import Input
from detcheck.core.setting import Setting

Shapes = dict[str, tuple[int, ...]]  # the shape of each tensor, by its name


class HeadTensor(Struct, frozen=True):
    """A tensor whose size along one axis is `per_class * classes + extra`."""

    name: str
    axis: int
    per_class: int = 1
    extra: int = 0


class ShapeProbe(Struct, frozen=True):
    """A tensor whose size along one axis shows which size of a model the checkpoint is for."""

    name: str
    axis: int
    size: int
    setting: Setting[object]  # the setting that decides the size
    is_pretrained: bool = False  # fine-tuning is meant to start from its saved values, unlike those of a class layer


class Container(Enum):
    """How a framework opens a weights file."""

    ARRAYS = "a pickled mapping of arrays"
    MODEL_ARRAYS = "the same, which may be under a key for the model"
    TORCH = "torch.load"
    STATE_DICT = "torch.load, of tensors that may be under the key state_dict, and beside any other values"
    MODULE = "torch.load, for a file that contains the whole model as an object"
    SAFETENSORS = "safetensors"
    BUNDLE = "the index of a TensorFlow checkpoint"


class Weights(ABC):
    """A checkpoint that the run loads."""

    setting: Setting[str]
    fine_tunes: bool  # the head is about to be trained, so it does not have to match
    if_head_differs: Outcome
    if_nothing_fits: Outcome
    if_size_differs: Outcome
    container = Container.ARRAYS
    head_fix = "use a checkpoint from your own training"  # for a head that must match, and does not
    published: Shapes | None = None  # the known content of a URL, so that no file is needed

    @property
    @abstractmethod
    def input(self) -> Input:
        """The file to open."""

    @property
    @abstractmethod
    def outputs(self) -> Setting[int]:
        """The number of classes, or of keypoints, that the head is built for."""

    @property
    @abstractmethod
    def head_tensors(self) -> Sequence[HeadTensor]:
        """The tensors whose shapes depend on `outputs`."""

    @abstractmethod
    def fits_model(self, saved: Sequence[str]) -> bool:
        """Return whether the model has a tensor for any of these saved names."""

    def fix_for_foreign(self, saved: Sequence[str]) -> str:
        """Return the fix for a file in which no tensor fits, if the framework has an option for these names."""
        return ""

    @property
    def probes(self) -> Sequence[ShapeProbe]:
        """The tensors that show the size of the model."""
        return ()

    def keeps_layout(self, shapes: Shapes) -> bool:
        """Return whether the saved head has as many outputs for each class as the model's head."""
        return True

    def loads_into(self, saved: str, name: str) -> bool:
        """Return whether a tensor with the name `saved` is loaded into the model's tensor `name`."""
        return saved == name
