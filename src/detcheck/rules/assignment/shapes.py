"""Fits anchor sizes and aspect ratios to boxes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from detcheck.datasets.dataset import Column
from detcheck.rules.assignment.verdicts import MIN_SIDE

_MAX_BOXES = 2000
_ROUNDS = 20
_OUTLIERS = 0.02  # at each end
_ANCHOR_SPAN = 1.25  # an anchor also suits a box that is this many times smaller or larger


class FittedShapes:
    """The `BoxShapes` of some boxes. It works on logarithms, because an IoU depends on ratios."""

    def __init__(self, extents: Column, stride: float) -> None:
        """`stride` is the finest one, or 0 if the position of a box does not matter for its match."""
        self._sides = np.log(extents[:: len(extents) // _MAX_BOXES + 1].clip(min=MIN_SIDE))
        self._stride = stride

    def _sizes(self, stride: float) -> Column:
        """Anchors that are smaller than their stride leave gaps, so a smaller box counts as one of that size."""
        return self._sides.mean(axis=1).clip(min=np.log(max(stride, 1)))  # type: ignore[no-any-return]

    def size_range(self) -> tuple[int, int]:
        lowest, highest = np.exp(_range_of(self._sizes(self._stride)))
        return round(lowest), round(highest)

    def sizes(self, count: int) -> list[int]:
        return _distinct_sizes(_spread(self._sizes(self._stride), count))

    def moved(self, sizes: Sequence[float], stride: float | None = None) -> list[int]:
        old = np.log(sorted(sizes))
        if old[0] == old[-1]:
            return self.sizes(len(sizes))
        lowest, highest = _range_of(self._sizes(stride or self._stride)) + np.log([_ANCHOR_SPAN, 1 / _ANCHOR_SPAN])
        first = min(lowest, old[0] + max(highest - old[-1], 0))
        last = max(highest, old[-1] - max(old[0] - lowest, 0))
        return _distinct_sizes(np.interp(old, old[[0, -1]], [first, last]))

    def aspect_ratios(self, count: int) -> list[float]:
        return [float(f"{ratio:.2g}") for ratio in np.exp(_spread(self._sides[:, 1] - self._sides[:, 0], count))]

    def clusters(self, count: int) -> list[tuple[int, int]]:
        """Run k-means, starting from boxes that are spread evenly over the areas."""
        sides = self._sides[np.argsort(self._sides.sum(axis=1), kind="stable")]
        centers = sides[((np.arange(count) + 0.5) / count * len(sides)).astype(np.intp)]
        widths, heights = sides.T.copy()
        for _ in range(_ROUNDS):
            nearest = (np.abs(widths - centers[:, :1]) + np.abs(heights - centers[:, 1:])).argmin(axis=0)
            members = np.bincount(nearest, minlength=count)
            used = members > 0
            centers[used, 0] = np.bincount(nearest, widths, count)[used] / members[used]
            centers[used, 1] = np.bincount(nearest, heights, count)[used] / members[used]
        shapes: list[tuple[int, int]] = []
        for width, height in np.round(np.exp(centers)).astype(int).tolist():
            growth = 0
            while (width + growth, height + growth) in shapes:  # no box would get the second of two equal anchors
                growth += 1
            shapes.append((width + growth, height + growth))
        return sorted(shapes, key=lambda shape: shape[0] * shape[1])


def _distinct_sizes(logarithms: Column) -> list[int]:
    sizes: list[int] = []
    for size in np.exp(logarithms):
        sizes.append(max(round(size), sizes[-1] + 1 if sizes else 1))
    return sizes


def _range_of(values: Column) -> Column:
    skipped = int(len(values) * _OUTLIERS)
    return np.sort(values)[[skipped, -1 - skipped]]


def _spread(values: Column, count: int) -> Column:
    """Divide the range of the values into equal parts, and return the middle of each. A narrow range is widened."""
    lowest, highest = _range_of(values)
    step = max((highest - lowest) / count, np.log(_ANCHOR_SPAN))
    return (lowest + highest) / 2 + step * (np.arange(count) - (count - 1) / 2)  # type: ignore[no-any-return]
