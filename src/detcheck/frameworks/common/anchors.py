"""Anchor generators that combine each size with each aspect ratio, as those of an RPN do."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from detcheck.core.plan.assigners import BoxShapes

_MORE_RATIOS = 5


class FittedAnchors(Struct, frozen=True):
    sizes: list[list[int]]  # for each level
    aspect_ratios: list[float] | None = None  # None if they stay as they are


def anchor_shapes(sizes: Sequence[float], aspect_ratios: Sequence[float]) -> list[tuple[float, float]]:
    """Return widths and heights. A size is the square root of the area, and a ratio is the height over the width."""
    return [(size / math.sqrt(ratio), size * math.sqrt(ratio)) for size in sizes for ratio in aspect_ratios]


def by_level(sizes: list[int], count: int) -> list[list[int]]:
    """Divide a list into levels with `count` sizes each."""
    return [sizes[start : start + count] for start in range(0, len(sizes), count)]


def fitted_anchors(shapes: BoxShapes, sizes: Sequence[Sequence[float]], ratio_count: int) -> Iterator[FittedAnchors]:
    """Yield other anchors. All but the last keep their number at each position, so pretrained weights still fit."""
    size_count = len(sizes[0])
    if any(len(level) != size_count for level in sizes):
        return
    moved = by_level(shapes.moved([size for level in sizes for size in level]), size_count)
    yield FittedAnchors(moved)
    yield FittedAnchors(moved, shapes.aspect_ratios(ratio_count))
    yield FittedAnchors(by_level(shapes.sizes(size_count * len(sizes)), size_count), shapes.aspect_ratios(ratio_count))
    if ratio_count < _MORE_RATIOS:
        yield FittedAnchors(moved, shapes.aspect_ratios(_MORE_RATIOS))
