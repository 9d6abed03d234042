"""Simulates `AdaptiveThreshold`, which is ATSS. The arrays have a column for each box."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct

from detcheck.core.plan.assigners import AdaptiveThreshold
from detcheck.core.plan.model import AnchorLevel
from detcheck.datasets.dataset import Column
from detcheck.rules.assignment.cells import slot_keys, winners
from detcheck.rules.assignment.scene import Scene, iou
from detcheck.rules.assignment.verdicts import Verdict

_TIE = 1e-5  # added to distances, so that no two of a box are equal


class _Candidates(Struct, frozen=True):
    """The points of one level in a square around each box, with a row for each place in that square."""

    first_cells: Column  # the column and the row of the square's corner
    is_chosen: Column  # it is among the nearest
    is_inside: Column
    ious: Column  # of its anchor; 0 if it is not chosen


def match_adaptively(assigner: AdaptiveThreshold, scene: Scene) -> Column:
    """Return the verdict on each box."""
    side = math.ceil(math.sqrt(assigner.candidates)) + 1
    levels = [_candidates(assigner, level, scene, side) for level in assigner.levels]
    is_chosen = np.concatenate([level.is_chosen for level in levels])
    ious = np.concatenate([level.ious for level in levels])
    counts = is_chosen.sum(axis=0)
    means = ious.sum(axis=0, dtype=float) / counts
    squares = (np.einsum("pb,pb->b", ious, ious, dtype=float) - counts * means**2).clip(min=0)
    thresholds = means + np.sqrt(squares / (counts - assigner.is_unbiased).clip(min=1))
    is_positive = (ious >= thresholds.astype(ious.dtype)) & is_chosen
    is_positive &= np.concatenate([level.is_inside for level in levels])
    if assigner.forces_best:
        best = (ious.argmax(axis=0), np.arange(len(scene)))
        is_positive[best] = True
        ious[best] += 1  # it wins against the claims that are not forced

    places, boxes = np.nonzero(is_positive)
    numbers, in_square = np.divmod(places, side * side)
    cells = np.stack([level.first_cells for level in levels])[numbers, :, boxes]
    cells += np.column_stack(np.divmod(in_square, side))
    slots = np.column_stack([scene.view[boxes], numbers, cells])
    ranks = ious[places, boxes]
    won = winners(slots, ranks)
    owners = boxes[won]
    if assigner.any_box_may_win:
        _, claims = np.unique(slot_keys(slots), return_counts=True)
        is_contested = (claims > 1) & (ranks[won] <= 1)
        contested = won[is_contested]
        anchors = _anchors(assigner, numbers[contested], cells[contested])
        owners = np.concatenate([owners[~is_contested], _best_boxes(scene, scene.view[boxes[contested]], anchors)])

    verdicts = np.full(len(scene), Verdict.NO_SAMPLE, np.uint8)
    verdicts[boxes] = Verdict.TAKEN
    verdicts[owners] = Verdict.REACHED
    return verdicts


def _anchors(assigner: AdaptiveThreshold, level_numbers: Column, cells: Column) -> Column:
    """Return the corners of the anchors in these cells."""
    strides = np.array([level.stride for level in assigner.levels])[level_numbers, None]
    centers = cells + np.array([level.offset for level in assigner.levels])[level_numbers, None]
    return np.hstack([centers - assigner.anchor_scale / 2, centers + assigner.anchor_scale / 2]) * strides  # type: ignore[no-any-return]


def _best_boxes(scene: Scene, views: Column, anchors: Column) -> Column:
    """Return the boxes that have the highest IoU with one of these anchors."""
    indices, boxes = scene.lanes.touching(views, anchors)
    ious = iou(scene.corners[boxes], anchors[indices])
    highest = np.zeros(len(anchors))
    np.maximum.at(highest, indices, ious)
    is_best = ious == highest[indices]
    first = np.full(len(anchors), len(scene))
    np.minimum.at(first, indices[is_best], boxes[is_best])
    return first[first < len(scene)]


def _candidates(assigner: AdaptiveThreshold, level: AnchorLevel, scene: Scene, side: int) -> _Candidates:
    """Work on each axis alone as far as possible, in units of the stride."""
    centers = scene.centers.T / level.stride - level.offset
    half = (scene.extents.T / level.stride / 2).astype(np.float32)[:, None]
    cell_counts = np.ceil(scene.sizes / level.stride - 1e-6)[scene.view].T
    first_cells = np.minimum(np.ceil(centers - side / 2), cell_counts - side).clip(min=0)
    steps = np.arange(side, dtype=np.float32)[:, None]
    distances = np.abs((first_cells - centers).astype(np.float32)[:, None] + steps)
    distances[steps >= (cell_counts - first_cells)[:, None]] = np.inf

    squared = distances**2 + _TIE * steps
    spans = (squared[0][:, None] + (squared[1] + side * _TIE * steps)).reshape(side * side, -1)
    farthest = np.sort(spans.T, axis=1)[:, assigner.candidates - 1]
    is_chosen = (spans <= farthest) & np.isfinite(spans)

    anchor = np.float32(assigner.anchor_scale)
    overlaps = np.minimum((half + anchor / 2 - distances).clip(min=0), np.minimum(2 * half, anchor))
    shared = (overlaps[0][:, None] * overlaps[1]).reshape(side * side, -1)
    ious = shared / (4 * half[0] * half[1] + anchor**2 - shared) * is_chosen
    is_between = distances < half
    is_inside = (is_between[0][:, None] & is_between[1]).reshape(side * side, -1)
    return _Candidates(first_cells, is_chosen, is_inside, ious)
