"""Simulates an `IouMatcher`, without building all anchors: the best anchor of a shape is the one nearest to the box."""

from __future__ import annotations

import math

import numpy as np

from detcheck.core.plan.assigners import Border, IouMatcher, LowQuality
from detcheck.core.plan.model import AnchorLevel
from detcheck.datasets.dataset import Column
from detcheck.rules.assignment.borders import at_border, best_at_border
from detcheck.rules.assignment.grid import Grid
from detcheck.rules.assignment.scene import Scene, iou
from detcheck.rules.assignment.verdicts import MIN_IOU, Verdict

_TIE = 1e-9  # IoUs that differ by less than this are equal
_SAME_PLACE = 1e-6  # the same for corners, in pixels
# A box that has lost its best anchor looks for others up to the larger of these distances from its center.
_SEARCHED_STRIDES = 2.5
_SEARCHED_SIDES = 0.3
# Along each axis. There are fewer if many boxes look, so that the number of anchors on a level stays bounded.
_MAX_POSITIONS = 13
_MIN_POSITIONS = 3
_MAX_ANCHORS = 1_000_000
_GAIN_BY_CLIPPING = 2  # an anchor may have this many times its IoU after it is clipped to the image


def match_anchors(matcher: IouMatcher, scene: Scene) -> Column:
    """Return the verdict on each box."""
    best_ious, best_anchors = _best_anchors(matcher, scene)
    verdicts = np.full(len(scene), Verdict.REACHED, np.uint8)
    if matcher.low_quality is LowQuality.NOTHING:
        verdicts[best_ious < matcher.positive_iou] = Verdict.NO_SAMPLE
    else:
        verdicts[best_ious < min(MIN_IOU, matcher.positive_iou)] = Verdict.WEAK
        verdicts[best_ious < matcher.min_iou] = Verdict.NO_SAMPLE
        best_anchors[best_ious < matcher.min_iou] = np.nan  # such a box takes no anchor from another

    boxes = np.flatnonzero(verdicts == Verdict.REACHED)
    if matcher.low_quality is LowQuality.FORCED:
        verdicts[boxes[_forced_by_others(matcher, scene, boxes, best_anchors[boxes], best_anchors)]] = Verdict.TAKEN
    elif matcher.low_quality is LowQuality.ALL_FORCED:
        verdicts[boxes[_lost_to_all_forced(matcher, scene, boxes, best_anchors[boxes], best_ious)]] = Verdict.TAKEN
    else:
        verdicts[boxes[_overlap_others_more(scene, boxes, best_anchors[boxes])]] = Verdict.TAKEN
    verdicts[boxes[_overhang(matcher, scene, boxes, best_anchors[boxes])]] = Verdict.NO_SAMPLE
    losers = boxes[verdicts[boxes] != Verdict.REACHED]

    needed = np.full(len(scene), matcher.positive_iou)
    if matcher.low_quality in (LowQuality.SHARED, LowQuality.ALL_FORCED):
        needed = np.minimum(needed, best_ious - _TIE)
    searched = needed / _GAIN_BY_CLIPPING if matcher.border is Border.CLIPPED else needed
    owners, anchors = _anchors_with_iou(matcher, scene, losers, searched[losers])
    if matcher.border is not Border.KEPT:
        anchors = at_border(anchors, scene.sizes[scene.view[owners]], matcher.border)
        is_positive = iou(scene.corners[owners], anchors) >= needed[owners]
        owners = owners[is_positive]
        anchors = anchors[is_positive]
    if matcher.low_quality is LowQuality.ALL_FORCED:
        is_lost = _lost_to_all_forced(matcher, scene, owners, anchors, best_ious)
    else:
        is_lost = _overlap_others_more(scene, owners, anchors)
    is_lost |= _overhang(matcher, scene, owners, anchors)
    if matcher.low_quality is LowQuality.FORCED:
        is_lost |= _forced_by_others(matcher, scene, owners, anchors, best_anchors)
    verdicts[owners[~is_lost]] = Verdict.REACHED
    if matcher.low_quality is LowQuality.SHARED:
        is_usable = is_lost & ~_overhang(matcher, scene, owners, anchors)
        verdicts[_heirs(scene, owners[is_usable], anchors[is_usable], verdicts)] = Verdict.REACHED
    return verdicts


def _heirs(scene: Scene, owners: Column, anchors: Column, verdicts: Column) -> Column:
    """Return the boxes without a sample that win one of these anchors, which is positive because of its owner."""
    candidates, rivals = scene.rivals(owners, anchors)
    is_in_need = verdicts[rivals] != Verdict.REACHED
    rivals = rivals[is_in_need]
    anchors = anchors[candidates[is_in_need]]
    is_better = iou(scene.corners[rivals], anchors) > iou(scene.corners[owners[candidates[is_in_need]]], anchors)
    rivals = rivals[is_better]
    return rivals[~_overlap_others_more(scene, rivals, anchors[is_better])]  # type: ignore[no-any-return]


def _best_anchors(matcher: IouMatcher, scene: Scene) -> tuple[Column, Column]:
    """Return the highest IoU of each box, and the corners of an anchor that has it."""
    best_ious = np.full(len(scene), -1.0)
    best_anchors = np.zeros((len(scene), 4))
    for level in matcher.levels:
        if matcher.border is Border.KEPT:
            ious, anchors = _best_of_level(level, scene)
        else:
            ious, anchors = best_at_border(level, scene, matcher.border)
        if matcher.low_quality is LowQuality.FORCED and not matcher.only_center_cell:
            anchors = _first_of_equals(level, scene, anchors, matcher.border)
        better = np.flatnonzero(ious > best_ious + _TIE)
        best_ious[better] = ious[better]
        best_anchors[better] = anchors[better]
    return best_ious, best_anchors


def _best_of_level(level: AnchorLevel, scene: Scene) -> tuple[Column, Column]:
    centers = Grid(level, scene.sizes[scene.view]).nearest(scene.centers)
    shapes = np.array(level.sizes)
    ious = _ious_at(scene.extents, np.abs(centers - scene.centers), shapes)
    highest = ious.max(axis=0)
    return highest, _corners(centers, shapes[(ious > highest - _TIE).argmax(axis=0)])


def _first_of_equals(level: AnchorLevel, scene: Scene, anchors: Column, border: Border) -> Column:
    """Move each anchor up and left by whole strides, as long as it contains its box, or lies in it, on that axis."""
    view_sizes = scene.sizes[scene.view]
    grid = Grid(level, view_sizes)
    starts = anchors[:, :2]
    ends = anchors[:, 2:]
    to_start = starts - scene.corners[:, :2]
    to_end = ends - scene.corners[:, 2:]
    room = np.where(to_start * to_end <= 0, np.maximum(to_start, to_end), 0)
    if border is Border.KEPT:
        room = np.minimum(room, (starts + ends) / 2 - grid.offset * grid.stride)
    else:
        room = np.where(ends < view_sizes, np.minimum(room, starts), 0)
    return anchors - np.tile(np.floor(room / grid.stride + _TIE) * grid.stride, 2)  # type: ignore[no-any-return]


def _ious_at(extents: Column, distances: Column, shapes: Column) -> Column:
    """Return a row for each anchor shape, with its IoU with each box whose center is at these distances from it."""
    shared = np.ones((len(shapes), len(extents)))
    for axis in (0, 1):
        box_side = np.ascontiguousarray(extents[:, axis])
        anchor_side = shapes[:, axis, None]
        overlap = (box_side / 2 - distances[:, axis]) + anchor_side / 2
        shared *= np.minimum(np.maximum(overlap, 0), np.minimum(box_side, anchor_side))
    both = extents[:, 0] * extents[:, 1] + shapes.prod(axis=1)[:, None]
    return shared / (both - shared)  # type: ignore[no-any-return]


def _anchors_with_iou(matcher: IouMatcher, scene: Scene, boxes: Column, needed: Column) -> tuple[Column, Column]:
    """Return the anchors near some boxes that have the IoU which each box needs, as their box and their corners."""
    owners = []
    anchors = []
    for level in matcher.levels:
        shapes = np.array(level.sizes)
        is_possible = _ious_at(scene.extents[boxes], np.zeros((len(boxes), 2)), shapes).max(axis=0) >= needed
        near = boxes[is_possible]
        radius = np.maximum(_SEARCHED_STRIDES * level.stride, _SEARCHED_SIDES * scene.extents[near])
        if matcher.only_center_cell:
            radius = np.full_like(radius, level.stride / 2)
        grid = Grid(level, scene.sizes[scene.view[near]])
        most = min(max(math.isqrt(_MAX_ANCHORS // (len(near) * len(shapes) + 1)), _MIN_POSITIONS), _MAX_POSITIONS)
        indices, centers = grid.between(scene.centers[near] - radius, scene.centers[near] + radius, most)
        near = near[indices]
        ious = _ious_at(scene.extents[near], np.abs(centers - scene.centers[near]), shapes)
        found = np.argwhere(ious >= needed[is_possible][indices])
        shape, position = found[:: len(found) // _MAX_ANCHORS + 1].T
        owners.append(near[position])
        anchors.append(_corners(centers[position], shapes[shape]))
        if math.isfinite(matcher.max_overhang):  # the nearest anchor inside the image may be farther away
            inner_ious, inner_anchors = best_at_border(level, scene, Border.REMOVED)
            near = boxes[inner_ious[boxes] >= needed]
            owners.append(near)
            anchors.append(inner_anchors[near])
    return np.concatenate(owners), np.concatenate(anchors)


def _overhang(matcher: IouMatcher, scene: Scene, owners: Column, anchors: Column) -> Column:
    """Return which anchors reach too far past the border of their view."""
    if math.isinf(matcher.max_overhang):
        return np.zeros(len(owners), bool)
    ends = scene.sizes[scene.view[owners]] + matcher.max_overhang
    is_outside = (anchors[:, :2] < -matcher.max_overhang) | (anchors[:, 2:] >= ends)
    return is_outside[:, 0] | is_outside[:, 1]


def _overlap_others_more(scene: Scene, owners: Column, anchors: Column) -> Column:
    """Return which anchors have a higher IoU with another box than with their owner. In a tie, the first box wins."""
    own_ious = iou(scene.corners[owners], anchors)

    def takes(candidates: Column, rivals: Column) -> Column:
        lead = iou(scene.corners[rivals], anchors[candidates]) - own_ious[candidates]
        return np.where(rivals < owners[candidates], lead > -_TIE, lead > _TIE)

    return scene.lost(owners, anchors, takes)


def _forced_by_others(
    matcher: IouMatcher, scene: Scene, owners: Column, anchors: Column, best_anchors: Column
) -> Column:
    """Return which anchors are the best one of another box. For the best of the owner, their order decides."""
    is_own_best = _are_same(anchors, best_anchors[owners])

    def takes(candidates: Column, rivals: Column) -> Column:
        is_same = _are_same(best_anchors[rivals], anchors[candidates])
        has_priority = rivals > owners[candidates] if matcher.last_box_wins else rivals < owners[candidates]
        return is_same & (has_priority | ~is_own_best[candidates])

    return scene.lost(owners, anchors, takes)


def _lost_to_all_forced(
    matcher: IouMatcher, scene: Scene, owners: Column, anchors: Column, best_ious: Column
) -> Column:
    """Return which anchors go to another box, if each box in turn takes all anchors that have its highest IoU."""
    is_own_best = iou(scene.corners[owners], anchors) > best_ious[owners] - _TIE

    def takes(candidates: Column, rivals: Column) -> Column:
        ious = iou(scene.corners[rivals], anchors[candidates])
        is_forced = (ious > best_ious[rivals] - _TIE) & (ious >= matcher.min_iou)
        return is_forced & ((rivals > owners[candidates]) | ~is_own_best[candidates])

    return scene.lost(owners, anchors, takes) | (_overlap_others_more(scene, owners, anchors) & ~is_own_best)


def _are_same(first: Column, second: Column) -> Column:
    return (np.abs(first - second) < _SAME_PLACE).all(axis=1)  # type: ignore[no-any-return]


def _corners(centers: Column, shapes: Column) -> Column:
    return np.hstack([centers - shapes / 2, centers + shapes / 2])
