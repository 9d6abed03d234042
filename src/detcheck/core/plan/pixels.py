"""What a run does to the pixels of its images, on their way from the file to the first layer of the model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum

from msgspec import Struct

from detcheck.core.place import Place
from detcheck.core.plan.splits import Role, Split
from detcheck.core.plan.weights import Weights


class DepthReduction(Enum):
    """How a decoder turns an image with more than 8 bits per channel into one with 8."""

    HIGH_BYTE = "keeps only the high 8 bits"  # OpenCV and TensorFlow
    CLIP_GRAY = "clips the values to 0..255"  # Pillow; of a color image, it keeps the high byte too


class Normalization(Struct, frozen=True):
    """The model gets `(pixel - mean) / std`, for pixels from 0 to 255. Both lists are in the order of its channels."""

    order: str = "RGB"  # or "BGR"
    mean: Sequence[float] = (0, 0, 0)
    std: Sequence[float] = (1, 1, 1)

    def with_order(self, order: str) -> Normalization:
        """Return the one that gives each color the same values, in channels of this order."""
        if order == self.order:
            return self
        return Normalization(order, self.mean[::-1], self.std[::-1])


class ModelInput(Struct, frozen=True):
    """The images that one part of the run gives to the model."""

    name: str  # the subject of a sentence, such as "EvalReader"
    role: Role
    opened: bool  # if not, it is only used for comparison
    normalization: Normalization
    order_place: Place
    scale_place: Place
    advise: Callable[[Normalization], str]  # returns the edits that would give another normalization


class KeypointSwaps(Struct, frozen=True):
    """The keypoints that trade places when an image is flipped."""

    pairs: Sequence[Sequence[int]]
    advise: Callable[[Sequence[str], Sequence[tuple[int, int]]], str]  # is given the names, and all pairs to swap
    names: Sequence[str] = ()  # if the run has its own; otherwise those of the dataset are used


class RandomFlip(Struct, frozen=True):
    """An augmentation that mirrors some of the training images. No framework changes their classes when it does."""

    name: str  # the subject of a sentence
    place: Place
    fix: str  # how to turn it off
    is_vertical: bool = False
    keypoints: KeypointSwaps | None = None  # None if no keypoints are trained, or if their swaps are not known


class Pixels:
    """One run's handling of pixels. The defaults describe a run about which none of this is known."""

    @property
    def inputs(self) -> Sequence[ModelInput]:
        """The inputs whose normalization is known, with that of training first."""
        return ()

    def trained_with(self, weights: Weights, content: Callable[[], object]) -> Sequence[Normalization]:
        """Return the normalizations that some weights are known to be made for, the most common first.

        `content` returns what their pickle contains.
        """
        return ()

    def depth_reduction(self, split: Split) -> DepthReduction | None:
        """Return how the images of a split get 8 bits, or None if they keep their values or that is not known."""
        return None

    def flips(self, split: Split) -> Sequence[RandomFlip]:
        """Return the flips that a training set goes through. Raises `Unknown` if there may be others."""
        return ()


def swapped_pairs(permutation: Sequence[int]) -> list[tuple[int, int]]:
    """Return the pairs that trade places, if keypoint `i` of a flipped image is `permutation[i]` of the original."""
    return [(index, source) for index, source in enumerate(permutation) if index != source]


def permutation_of(pairs: Sequence[tuple[int, int]], count: int) -> list[int]:
    """Return the permutation of `count` keypoints in which only these pairs trade places."""
    permutation = list(range(count))
    for first, second in pairs:
        permutation[first] = second
        permutation[second] = first
    return permutation


def number_list(values: Iterable[float]) -> str:
    """Return numbers as a list for a config. Each has a decimal point, because some configs do not accept integers."""
    return str([float(f"{value:.6g}") for value in values])
