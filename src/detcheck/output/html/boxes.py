"""Draws boxes over a thumbnail. They are in SVG, so that the browser can show class names in any language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from detcheck.datasets.dataset import Column, Dataset
from detcheck.output.html import escaped
from detcheck.output.html.thumbnails import Thumbnail
from detcheck.output.terminal import safe, width

# From the palette of Okabe and Ito, which color-blind readers can tell apart. Red is left for the marked boxes.
_COLORS = ("#56b4e9", "#f0e442", "#cc79a7", "#ffffff", "#e69f00", "#00b386")
_LINES = ("solid", "dashed", "dotted")  # for an image with more classes than there are colors
_MAX_NAME = 24
_MAX_LABELS = 12  # in an image with more boxes, the color shows the class of most of them
_NARROW_LETTERS = frozenset("fijlrt .,'-/()I")
_FONT_SIZE = 4.2  # in hundredths of the width of a figure
_ASPECT_RATIO = 4 / 3  # of a figure, as in page.css


class _Box(Struct, frozen=True):
    corners: Column  # left, top, right, bottom
    name: str
    color: str
    line: str
    is_marked: bool


def draw_boxes(dataset: Dataset, thumbnail: Thumbnail, rows: Sequence[int], marked_rows: set[int]) -> tuple[str, str]:
    """Return the drawing, and a legend of its classes, which also serves the boxes without room for a name."""
    # The view grows to show boxes that extend beyond the image, by at most the image's size on each side.
    size = np.array(thumbnail.size, float)
    written = dataset.boxes[rows].astype(float).clip(-1e9, 1e9).reshape(-1, 2, 2)
    corners = np.sort(written.cumsum(axis=1), axis=1).clip(-size, 2 * size)
    points = np.vstack([corners.reshape(-1, 2), [0, 0], size])
    origin = points.min(axis=0)
    extent = np.ptp(points, axis=0)
    unit = max(extent[0], extent[1] * _ASPECT_RATIO) / 100
    corners[:, 1] = np.maximum(corners[:, 1], corners[:, 0] + unit / 2)  # a box without area must still be visible

    categories = dataset.category[rows].tolist()
    counts = Counter(categories)
    styles = _styles(dataset, counts)
    boxes = [
        _Box(box.ravel(), _name(dataset, category), *styles[category], row in marked_rows)
        for row, category, box in zip(rows, categories, corners, strict=True)
    ]
    boxes.sort(key=lambda box: (box.is_marked, -np.prod(box.corners[2:] - box.corners[:2])))  # the small ones on top
    full_size = f'width="{size[0]:g}" height="{size[1]:g}"'
    if thumbnail.url:
        image = f'<image href="{thumbnail.url}" {full_size} preserveAspectRatio="none"/>'
    else:
        image = f'<rect class="blank" {full_size}/>'
    shapes = "".join([image, *map(_frame, boxes), *_labels(boxes, unit, origin, origin + extent)])
    view = " ".join(f"{number:.1f}" for number in (*(origin - unit), *(extent + 2 * unit)))
    legend = "".join(
        f"<span>{_swatch(*styles[category])}"
        f"{escaped(_name(dataset, category)[:_MAX_NAME])}{f' ({count})' if count > 1 else ''}</span> "
        for category, count in counts.most_common()
    )
    return f'<svg class="photo" viewBox="{view}" font-size="{_FONT_SIZE * unit:.2f}">{shapes}</svg>', legend


def _name(dataset: Dataset, category: int) -> str:
    if category < 0:
        return "unknown class"
    return str(dataset.categories[category].name) or f"id {dataset.categories[category].id}"


def _styles(dataset: Dataset, counts: Counter[int]) -> dict[int, tuple[str, str]]:
    """Return the color and the line of each class. If there are enough colors, a class has the same in all images."""
    styles = {}
    for rank, (category, _) in enumerate(counts.most_common()):
        number = category if len(dataset.categories) <= len(_COLORS) else rank
        styles[category] = (_COLORS[number % len(_COLORS)], _LINES[number // len(_COLORS) % len(_LINES)])
    return styles


def _swatch(color: str, line: str) -> str:
    style = f"background:{color}" if line == "solid" else f"border:2px {line} {color}"
    return f'<i style="{style}"></i>'


def _rectangle(corners: Column, attributes: str = "") -> str:
    left, top, right, bottom = corners
    return f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}"{attributes}/>'


def _frame(box: _Box) -> str:
    title = f"<title>{escaped(box.name)}</title>"
    if box.is_marked:
        halo = _rectangle(box.corners, ' class="halo"')
        return f'<g class="invalid">{title}{halo}{_rectangle(box.corners)}</g>'
    return f'<g class="valid {box.line}" color="{box.color}">{title}{_rectangle(box.corners)}</g>'


def _labels(boxes: Sequence[_Box], unit: float, start: Column, end: Column) -> Iterator[str]:
    """Write the names at their boxes, where they hide no other name and no small box."""
    font_size = _FONT_SIZE * unit
    is_small = [(box.corners[2:] - box.corners[:2]).max() < 3 * font_size for box in boxes]
    taken = [box.corners for box, small in zip(boxes, is_small, strict=True) if small]
    for box in _to_label(boxes):
        name = safe(box.name[:_MAX_NAME])
        size = np.array([(_text_length(name) + 0.5) * font_size, 1.25 * font_size])
        left, top, _, bottom = box.corners
        for y in (top - size[1], top, bottom, bottom - size[1]):
            corner = np.maximum(np.minimum([left, y], end - size), start)
            label = np.concatenate([corner, corner + size])
            if not _overlaps(label, taken, unit / 100):
                taken.append(label)
                place = f'x="{corner[0] + font_size / 4:.1f}" y="{corner[1] + 0.92 * font_size:.1f}"'
                length = f'textLength="{size[0] - font_size / 2:.1f}" lengthAdjust="spacingAndGlyphs"'
                background = _rectangle(label, f' fill="{box.color}"')
                yield f'<g class="name">{background}<text {place} {length}>{escaped(name)}</text></g>'
                break


def _to_label(boxes: Sequence[_Box]) -> list[_Box]:
    """Return the boxes that get a name, in the order in which they choose a place. The classes take turns."""
    seen: Counter[str] = Counter()
    ranked = []
    for box in sorted(boxes, key=lambda box: not box.is_marked):
        ranked.append((seen[box.name], box))
        seen[box.name] += 1
    ranked.sort(key=lambda pair: pair[0])
    if len(boxes) > _MAX_LABELS:
        ranked = [(rank, box) for rank, box in ranked if rank < 2]
    return [box for _, box in ranked[:_MAX_LABELS]]


def _text_length(text: str) -> float:
    """Estimate the length in font sizes. The browser stretches the text to it."""
    return sum(0.33 if letter in _NARROW_LETTERS else 0.58 * width(letter) for letter in text)


def _overlaps(corners: Column, others: Sequence[Column], tolerance: float) -> bool:
    table = np.reshape(others, (-1, 4))
    shared = np.minimum(corners[2:], table[:, 2:]) - np.maximum(corners[:2], table[:, :2])
    return bool((shared > tolerance).all(axis=1).any())
