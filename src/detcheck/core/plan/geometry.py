"""The steps that move or scale the boxes on their way to the model. `rules/assignment/geometry.py` applies them."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from detcheck.core.plan.loading import Resize
from detcheck.core.setting import Setting

_RANGE_STEPS = 128


class Flip(Struct, frozen=True):
    """Mirrors some of the images."""

    probability: float = 0.5
    is_vertical: bool = False


class Pad(Struct, frozen=True):
    """Extends an image to the right and down, to at least a height and a width, and then to a multiple of a number."""

    size: tuple[float, float] = (0, 0)
    multiple: int = 1


class Crop(Struct, frozen=True):
    """Cuts out a window at a random place. Its sides are drawn from these ranges, up to those of the image."""

    heights: tuple[float, float]
    widths: tuple[float, float]
    is_relative: bool = False  # the sides are fractions of those of the image
    is_on_diagonal: bool = False  # one random number decides both coordinates of the window


class Rotate(Struct, frozen=True):
    """Turns an image about its center. A box becomes the upright box around its turned corners."""

    angles: Sequence[float]  # one is drawn; in degrees, counterclockwise
    expands: bool  # the image grows, so that nothing is cut off


class Expand(Struct, frozen=True):
    """Puts an image at a random place on a canvas of the same shape, whose sides are up to this many times as long."""

    max_ratio: float


class CropAroundBoxes(Struct, frozen=True):
    """Looks for a random window that overlaps a box enough, and keeps the boxes whose center is in it.

    The IoUs are tried in a random order. If none of them gives a window, the image stays whole.
    """

    min_ious: Sequence[float]
    may_skip: bool  # leaving the image whole is one more choice in that order
    attempts: int  # for each IoU
    scales: tuple[float, float]  # the square root of the window's share of the area
    # Its width to its height, both as shares of those of the image. With None, each side has its own scale.
    aspect_ratios: tuple[float, float] | None
    overlaps_all: bool  # every box needs that IoU, and not only one


class RandomPad(Struct, frozen=True):
    """Puts an image at a random place on a canvas, whose height and width are drawn on their own."""

    min_size: tuple[float, float] = (0, 0)
    # A side is at most this long, or that of the image times the factor plus the margin, whichever is more.
    max_size: tuple[float, float] = (0, 0)
    max_factor: float = 1
    max_margins: tuple[float, float] = (0, 0)


class CropOption(Struct, frozen=True):
    aspect_ratios: tuple[float, float]  # the window's width to its height
    areas: tuple[float, float]  # its share of the image
    min_covered: float  # it must contain this part of at least one box
    min_visible: float  # a box with a smaller part in the window is removed
    skip_chance: float  # that the image stays whole


class CoveringCrop(Struct, frozen=True):
    """Draws one of the options, and looks for a random window that meets it. Without one, the image stays whole."""

    options: Sequence[CropOption]


class SquareWindow(Struct, frozen=True):
    """Takes a square around a random center, which may reach outside the image."""

    scales: Sequence[float]  # one is drawn; it is multiplied by the long side of the image
    margin: float  # the least distance of the center from the border, in pixels


class Mosaic(Struct, frozen=True):
    """Fits four images into a height and a width each, joins them at a random point, and warps them into that size."""

    size: tuple[float, float]
    # The ranges of the warp, which turns and scales about the top left corner:
    degrees: tuple[float, float]
    scales: tuple[float, float]
    shears: tuple[float, float]
    shifts: tuple[float, float]  # as shares of the size


class Mixup(Struct, frozen=True):
    """Lays a second, random image over the first, at the top left. Each may go through steps of its own before."""

    steps: Sequence[Step] = ()
    other_steps: Sequence[Step] = ()


class RandomSelect(Struct, frozen=True):
    """Applies some steps with a probability, and other steps to the other images."""

    probability: float
    steps: Sequence[Step]
    other_steps: Sequence[Step] = ()


Step = (
    Resize
    | Flip
    | Pad
    | Crop
    | Rotate
    | Expand
    | CropAroundBoxes
    | CoveringCrop
    | RandomPad
    | SquareWindow
    | Mosaic
    | Mixup
    | RandomSelect
)


def last_resize(steps: Sequence[Step]) -> Resize | None:
    for step in reversed(steps):
        if isinstance(step, Resize):
            return step
        if isinstance(step, RandomSelect) and (inner := last_resize([*step.other_steps, *step.steps])):
            return inner
    return None


def spread_evenly(low: float, high: float) -> list[float]:
    """Return numbers that stand for a uniform distribution, in a step that draws from a list."""
    if low == high:
        return [low]
    return [low + (high - low) * (index + 0.5) / _RANGE_STEPS for index in range(_RANGE_STEPS)]


def scale_jitter(setting: Setting[object], size: tuple[float, float], scales: tuple[float, float]) -> Resize:
    """Return the resize that fits an image into a height and a width, which are multiplied by a random scale."""
    sizes = [(size[0] * scale, size[1] * scale) for scale in spread_evenly(*scales)]
    return Resize(setting, sizes, keeps_ratio=True, limits_height_and_width=True)
