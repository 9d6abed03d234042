"""Draws charts in SVG. Positions are percentages, so a chart fills any width, and its text keeps its size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct

from detcheck.output.html import escaped

_MAX_INTERVALS = 5  # more labels would touch each other on a phone
_MAX_LABEL_LENGTH = 6
_MARKERS = {
    "dot": '<circle r="4"/>',
    "ring": '<circle r="3.5"/>',
    "diamond": '<path d="M0-5 5 0 0 5-5 0z"/>',
    "bar": '<rect x="-5" y="-5" width="10" height="10"/>',
    "rule": '<path d="M-7 0H7"/>',
}


class Axis(Struct, frozen=True):
    title: str
    low: float
    high: float
    ticks: Sequence[float]
    is_log: bool = False

    def position(self, value: float) -> float:
        """Return where a value is, from 0 to 100. A value beyond an end of the axis is drawn at that end."""
        value = min(max(value, self.low), self.high)
        if self.is_log:
            return 100 * math.log(value / self.low) / math.log(self.high / self.low)
        return 100 * ((value - self.low) / (self.high - self.low))

    def labels(self) -> list[tuple[float, str]]:
        """Return each tick with its label. If one label is too long as a decimal, all have an exponent."""
        labels = list(map(_decimal, self.ticks))
        if any(len(label) > _MAX_LABEL_LENGTH or "e" in label for label in labels):
            labels = list(map(_with_exponent, self.ticks))
        return list(zip(self.ticks, labels, strict=True))


def round_step(span: float, intervals: int) -> float:
    """Return the smallest step of 1, 2 or 5 times a power of ten that divides a span into at most so many intervals."""
    power = 10.0 ** math.floor(math.log10(span / intervals))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if span / (factor * power) <= intervals)


def linear_axis(title: str, high: float, *, low: float = 0, min_step: float = 1) -> Axis:
    """Return an axis with ticks from 0 to `high`."""
    high = max(high, min_step)
    step = max(round_step(high, _MAX_INTERVALS + 1), min_step)
    return Axis(title, low, high, [step * index for index in range(int(high / step) + 1)])


def log_axis(title: str, low: float, high: float) -> Axis:
    """Return an axis whose ticks are powers of two, with some room around these values."""
    first = math.floor(math.log2(low) - 0.25)
    last = math.ceil(math.log2(high) + 0.25)
    step = math.ceil((last - first) / (_MAX_INTERVALS + 1))
    ticks = [2.0**power for power in range(first, last + 1) if power % step == 0]
    return Axis(title, 2.0**first, 2.0**last, ticks, is_log=True)


class Plot:
    """Collects shapes, of which the later ones are on top. A style is the name of a class in page.css."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x = x
        self.y = y
        self._shapes: list[str] = []
        self._legend: list[str] = []
        self._details = ""

    def circles(self, style: str, circles: Iterable[tuple[float, float, float]]) -> None:
        """Draw a circle for each x, y and radius. The radius is in pixels of the screen."""
        shapes = (f'<circle cx="{self._x(x)}" cy="{self._y(y)}" r="{radius:.2g}"/>' for x, y, radius in circles)
        self._shapes.append(f'<g class="{style}">{"".join(dict.fromkeys(shapes))}</g>')

    def diamond(self, x: float, y: float, tooltip: str) -> None:
        shape = f"<title>{escaped(tooltip)}</title>{_MARKERS['diamond']}"
        self._shapes.append(f'<svg class="model" x="{self._x(x)}" y="{self._y(y)}">{shape}</svg>')

    def bar(self, style: str, left: float, right: float, value: float, tooltip: str) -> None:
        start = self.x.position(left)
        height = max(self.y.position(value), 1.5)  # a single image among many must be visible
        size = f'width="{0.85 * (self.x.position(right) - start):.2f}%" height="{height:.1f}%"'
        place = f'x="{start:.2f}%" y="{100 - height:.1f}%"'
        self._shapes.append(f'<rect class="{style}" {place} {size}><title>{escaped(tooltip)}</title></rect>')

    def curve(self, points: Iterable[tuple[float, float]]) -> None:
        pairs = " ".join(f"{self.x.position(x):.2f},{100 - self.y.position(y):.2f}" for x, y in points)
        shapes = f'<polygon points="0,100 {pairs} 100,100"/><polyline points="{pairs}"/>'
        self._shapes.append(f'<svg class="curve" viewBox="0 0 100 100" preserveAspectRatio="none">{shapes}</svg>')

    def vertical_rule(self, x: float, label: str = "") -> None:
        self._shapes.append(self._vertical("rule", x))
        if label:
            side = 'dx="-4" text-anchor="end"' if self.x.position(x) > 75 else 'dx="4"'
            self._shapes.append(f'<text class="label" x="{self._x(x)}" y="12" {side}>{escaped(label)}</text>')

    def horizontal_rule(self, y: float) -> None:
        self._shapes.append(self._horizontal("rule", y))

    def explain(self, marker: str, style: str, text: str) -> None:
        """Add an entry to the legend."""
        symbol = f'<svg class="{style}" viewBox="-7 -7 14 14" aria-hidden="true">{_MARKERS[marker]}</svg>'
        self._legend.append(f"<li>{symbol}{escaped(text)}</li>")

    def add_details(self, summary: str, lines: Iterable[str]) -> None:
        """Add a list that the reader can open."""
        items = "".join(f"<li>{escaped(line)}</li>" for line in lines)
        self._details = f"<details><summary>{escaped(summary)}</summary><ul>{items}</ul></details>"

    def to_html(self, title: str, notes: Sequence[str] = ()) -> str:
        shapes = "".join([*self._axes(), *self._shapes])
        description = escaped(f"{title}: {self.y.title} against {self.x.title}")
        drawing = f'<div class="plot"><svg role="img" aria-label="{description}">{shapes}</svg></div>'
        legend = f'<ul class="legend">{"".join(self._legend)}</ul>' if self._legend else ""
        return chart(title, drawing + legend + self._details, notes)

    def _axes(self) -> Iterable[str]:
        for tick, label in self.x.labels():
            yield self._vertical("grid", tick)
            yield f'<text x="{self._x(tick)}" y="100%" dy="16" text-anchor="middle">{label}</text>'
        for tick, label in self.y.labels():
            yield self._horizontal("grid", tick)
            yield f'<text y="{self._y(tick)}" dx="-6" dy="4" text-anchor="end">{label}</text>'
        yield self._horizontal("axis", self.y.low)
        yield f'<text x="50%" y="100%" dy="33" text-anchor="middle">{escaped(self.x.title)}</text>'
        upright = f'<text transform="rotate(-90)" text-anchor="middle">{escaped(self.y.title)}</text>'
        yield f'<svg x="-48" y="50%">{upright}</svg>'

    def _vertical(self, style: str, x: float) -> str:
        return f'<line class="{style}" x1="{self._x(x)}" x2="{self._x(x)}" y2="100%"/>'

    def _horizontal(self, style: str, y: float) -> str:
        return f'<line class="{style}" y1="{self._y(y)}" y2="{self._y(y)}" x2="100%"/>'

    def _x(self, value: float) -> str:
        return f"{self.x.position(value):.1f}%"

    def _y(self, value: float) -> str:
        return f"{100 - self.y.position(value):.1f}%"


def chart(title: str, drawing: str, notes: Sequence[str]) -> str:
    """Return the frame of a chart. If there is no drawing, the notes say why."""
    paragraphs = "".join(f"<p>{escaped(note)}</p>" for note in notes)
    return f'<figure class="chart"><figcaption>{escaped(title)}</figcaption>{drawing}{paragraphs}</figure>'


def _decimal(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:.3g}M"
    if value >= 1e4:
        return f"{value / 1e3:.3g}k"
    return f"{value:.4g}"


def _with_exponent(value: float) -> str:
    digits, exponent = f"{value:.1e}".split("e")
    return f"{float(digits):g}e{int(exponent)}" if value else "0"
