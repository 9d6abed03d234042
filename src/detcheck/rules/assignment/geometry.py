"""Applies the steps of `Split.geometry` to a scene."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from detcheck.core.plan.geometry import (
    CoveringCrop,
    Crop,
    CropAroundBoxes,
    Expand,
    Flip,
    Mixup,
    Mosaic,
    Pad,
    RandomPad,
    RandomSelect,
    Rotate,
    SquareWindow,
    Step,
)
from detcheck.core.plan.loading import Resize
from detcheck.datasets.dataset import Column
from detcheck.rules.assignment.covering_crop import crop_covering
from detcheck.rules.assignment.crops import crop_around_boxes, expand_canvas, pad_randomly, square_window
from detcheck.rules.assignment.mosaic import mosaic, overlaid, shuffled
from detcheck.rules.assignment.scene import Scene, uniform
from detcheck.utils.records import replace


def is_random(step: Step) -> bool:
    if isinstance(step, Resize):
        return len(set(step.sizes)) > 1
    return not isinstance(step, Pad)


def apply_step(step: Step, scene: Scene, random: np.random.Generator) -> Scene:
    match step:
        case Resize():
            return _resize(step, scene, random)
        case Flip():
            return _flip(step, scene, random)
        case Pad():
            return _pad(step, scene)
        case Crop():
            return _crop(step, scene, random)
        case Rotate():
            return _rotate(step, scene, random)
        case Expand():
            return expand_canvas(step, scene, random)
        case CropAroundBoxes():
            return crop_around_boxes(step, scene, random)
        case CoveringCrop():
            return crop_covering(step, scene, random)
        case RandomPad():
            return pad_randomly(step, scene, random)
        case SquareWindow():
            return square_window(step, scene, random)
        case Mosaic():
            return mosaic(step, scene, random)
        case Mixup():
            return _mix(step, scene, random)
        case RandomSelect():
            return _select(step, scene, random)


def apply_steps(steps: Sequence[Step], scene: Scene, random: np.random.Generator) -> Scene:
    for step in steps:
        scene = apply_step(step, scene, random)
    return scene


def _select(step: RandomSelect, scene: Scene, random: np.random.Generator) -> Scene:
    is_first = uniform(scene, random) < step.probability
    first = apply_steps(step.steps, scene, random)
    second = apply_steps(step.other_steps, scene, random)
    sizes = np.where(is_first[:, None], first.sizes, second.sizes)
    return overlaid(sizes, [first.only(is_first[first.view]), second.only(~is_first[second.view])])


def _mix(step: Mixup, scene: Scene, random: np.random.Generator) -> Scene:
    first = apply_steps(step.steps, scene, random)
    second = apply_steps(step.other_steps, shuffled(scene, random), random)
    return overlaid(np.maximum(first.sizes, second.sizes), [first, second])


def _resize(step: Resize, scene: Scene, random: np.random.Generator) -> Scene:
    targets = np.array(step.sizes, float)[(uniform(scene, random) * len(step.sizes)).astype(np.intp)]
    if not step.keeps_ratio:
        return scene.resized(targets[:, ::-1])
    sides = scene.sizes[:, ::-1] if step.limits_height_and_width else np.sort(scene.sizes, axis=1)
    factors = (targets / sides).min(axis=1, keepdims=True)
    return scene.resized(np.floor(scene.sizes * factors + 0.5).clip(min=1))


def _flip(step: Flip, scene: Scene, random: np.random.Generator) -> Scene:
    axis = int(step.is_vertical)
    flipped = np.flatnonzero((uniform(scene, random) < step.probability)[scene.view])
    side = scene.sizes[scene.view[flipped], axis]
    corners = scene.corners.copy()
    corners[flipped, axis] = side - scene.corners[flipped, axis + 2]
    corners[flipped, axis + 2] = side - scene.corners[flipped, axis]
    return replace(scene, corners=corners)


def _pad(step: Pad, scene: Scene) -> Scene:
    sizes = np.maximum(scene.sizes, step.size[::-1])
    return replace(scene, sizes=np.ceil(sizes / step.multiple) * step.multiple)


def _crop(step: Crop, scene: Scene, random: np.random.Generator) -> Scene:
    sizes = np.empty_like(scene.sizes)
    for axis, limits in enumerate((step.widths, step.heights)):
        side = scene.sizes[:, axis]
        low, high = (np.minimum(limit * side if step.is_relative else limit, side) for limit in limits)
        sizes[:, axis] = np.round(low + (high - low) * uniform(scene, random)).clip(min=1)
    across = uniform(scene, random)
    down = across if step.is_on_diagonal else uniform(scene, random)
    return scene.cropped(np.round((scene.sizes - sizes) * np.stack([across, down], axis=1)), sizes)


def _rotate(step: Rotate, scene: Scene, random: np.random.Generator) -> Scene:
    angles = np.radians(step.angles)[(uniform(scene, random) * len(step.angles)).astype(np.intp)]
    cosines = np.cos(angles)
    sines = np.sin(angles)
    turns = np.array([[cosines, sines], [-sines, cosines]]).transpose(2, 0, 1)
    sizes = np.round(_times(np.abs(turns), scene.sizes)) if step.expands else scene.sizes
    centers = _times(turns[scene.view], scene.centers - scene.sizes[scene.view] / 2) + sizes[scene.view] / 2
    half = _times(np.abs(turns[scene.view]), scene.extents) / 2
    turned = replace(scene, sizes=sizes, corners=np.hstack([centers - half, centers + half]))
    return turned.cropped(np.zeros_like(sizes), sizes)


def _times(matrices: Column, vectors: Column) -> Column:
    return (matrices @ vectors[:, :, None])[:, :, 0]
