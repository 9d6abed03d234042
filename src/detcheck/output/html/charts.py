"""The charts of one dataset. Each has a limited number of shapes, whatever the size of the dataset."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from detcheck.core.plan.assigners import Assigner
from detcheck.core.plan.limits import Per
from detcheck.core.setting import Setting
from detcheck.datasets.dataset import Column, Dataset
from detcheck.output.fit import percent
from detcheck.output.html.plot import Plot, chart, linear_axis, log_axis, round_step
from detcheck.rules.assignment.reach import Reach
from detcheck.rules.assignment.verdicts import Verdict, describe_misses
from detcheck.rules.split_fit import Measure, SplitFit
from detcheck.utils.text import plural

_MAX_DOTS = 1000
_MAX_BARS = 60
_SIZE_CELLS = 40  # image sizes are merged on a grid with this many cells on each side
_MAX_SIDE = 1e6
_MIN_SIDE = 0.5
_MAX_HEADROOM = 25  # a limit that is more times above the fullest image would squeeze all bars into one


class _Limit(Struct, frozen=True):
    setting: Setting[int]
    noun: str
    per: Per

    def __str__(self) -> str:
        return f"{plural(self.setting.value, self.noun)} per {self.per.value} ({self.setting.name})"


def dataset_charts(dataset: Dataset, fit: SplitFit | None) -> str:
    """Return the three charts. Without a fit, they show the file as it is."""
    reach = fit.reach if fit else None
    boxes = _resized_boxes(reach) if reach else _boxes_in_file(dataset, fit)
    return f'<div class="charts">{boxes}{_objects_per_image(dataset, fit)}{_image_sizes(dataset, reach)}</div>'


# Box sizes.


def _resized_boxes(reach: Reach) -> str:
    drawn = _sample(len(reach.sizes))
    sizes = reach.sizes[drawn]
    is_reached = reach.verdicts[drawn] == Verdict.REACHED
    assigner = reach.assigner
    marks = _model_sizes(assigner) if assigner else []
    finest = min(level.stride for level in assigner.levels) if assigner else None

    plot = _size_plot(np.concatenate([sizes.ravel(), np.ravel(marks), [finest] if finest else []]))
    plot.circles("dots", _dots(sizes[is_reached]))
    plot.circles("rings", _dots(sizes[~is_reached]))
    plot.explain("dot", "dots", f"within reach: {percent(reach.share())}")
    notes = []
    if assigner and reach.share() < 1:
        plot.explain("ring", "rings", "out of reach")
        notes.append(f"Of all boxes, {', and '.join(_reasons(reach, assigner))}.")
    if assigner and finest:
        plot.vertical_rule(finest)
        plot.horizontal_rule(finest)
        noun = "anchor" if assigner.sample == "anchor" else "stride"
        for width, height in marks:
            plot.diamond(width, height, f"{noun}: {width:.0f}x{height:.0f}")
        plot.explain("diamond", "model", plural(len(marks), noun))
        plot.explain("rule", "rule", f"finest stride: {finest:.3g}")
    else:
        notes.append("The model has no anchors or strides that limit the size of a box.")
    if not reach.is_exact or len(drawn) < len(reach.sizes):
        notes.append("The dots are a sample.")
    return plot.to_html("Box sizes after the resize" if reach.steps else "Box sizes, which are not resized", notes)


def _model_sizes(assigner: Assigner) -> list[tuple[float, float]]:
    """Return the shapes of the anchors or, for a model with points, the cell of each level."""
    if assigner.sample == "anchor":
        return list(dict.fromkeys((width, height) for level in assigner.levels for width, height in level.sizes))
    return [(level.stride, level.vertical_stride or level.stride) for level in assigner.levels]


def _reasons(reach: Reach, assigner: Assigner) -> Iterator[str]:
    for verdict, text in describe_misses(assigner.sample).items():
        if share := reach.share(verdict):
            yield f"{share:.1%} {text}" if share >= 0.001 else f"under 0.1% {text}"


def _boxes_in_file(dataset: Dataset, fit: SplitFit | None) -> str:
    title = "Box sizes in the file"
    sizes = dataset.boxes[_sample(len(dataset.boxes)), 2:].astype(float)
    sizes = sizes[(np.isfinite(sizes) & (sizes > 0)).all(axis=1)]
    if not len(sizes):
        return chart(title, "", ["There are no boxes with a size."])
    plot = _size_plot(sizes)
    plot.circles("dots", _dots(sizes))
    notes = [f"The dots are a sample of {len(sizes):,} boxes."] if len(dataset.boxes) > _MAX_DOTS else []
    if fit and Measure.REACH in fit.unknown:
        notes.append(f"The model's reach is not known: {fit.unknown[Measure.REACH]}.")
    return plot.to_html(title, notes)


def _size_plot(sides: Column) -> Plot:
    low, high = np.clip([sides.min(), sides.max()], _MIN_SIDE, _MAX_SIDE).tolist()
    return Plot(log_axis("width, in pixels", low, high), log_axis("height, in pixels", low, high))


def _sample(count: int) -> Column:
    return np.random.default_rng(0).choice(count, min(count, _MAX_DOTS), replace=False)


def _dots(sizes: Column) -> Iterator[tuple[float, float, float]]:
    return ((width, height, 2.2) for width, height in sizes.tolist())


# Objects per image.


def _objects_per_image(dataset: Dataset, fit: SplitFit | None) -> str:
    title = "Objects per image"
    counts = fit.loaded.box_counts if fit and fit.loaded else dataset.per_image()
    if not len(counts):
        return chart(title, "", ["There are no images to count."])
    most = int(counts.max())
    limits = [limit for limit in _limits(fit) if limit.setting.value > 0] if fit else []
    limits.sort(key=lambda limit: limit.setting.value)
    values = [limit.setting.value for limit in limits if limit.per is Per.IMAGE]
    lowest = min(values, default=math.inf)
    end = max(most, lowest) if lowest <= _MAX_HEADROOM * max(most, 4) else most

    width = int(max(round_step(max(end, 1), _MAX_BARS), 1))
    images = np.bincount(-(-counts // width))  # the bar k has the counts above (k - 1) * width, up to k * width
    x = linear_axis("objects in an image", 1.12 * end + width, low=0.5 - width)
    plot = Plot(x, linear_axis("images", 1.12 * int(images.max())))
    for index in np.flatnonzero(images).tolist():
        last = index * width
        first = max(last - width + 1, 0)
        objects = plural(last, "object") if first == last else f"{first:,} to {last:,} objects"
        style = "over" if min(last, most) > lowest else "bars"
        plot.bar(style, last - width + 0.5, last + 0.5, images[index], f"{objects}: {plural(images[index], 'image')}")

    if over := int(np.count_nonzero(counts > lowest)):
        plot.explain("bar", "over", f"{plural(over, 'image')} with more than {lowest:,}")
    if others := _draw_limits(plot, limits):
        plot.add_details(f"not drawn: {plural(len(others), 'limit')}", map(str, others))
    notes = [f"The median is {float(np.median(counts)):g}, and the most is {most:,}."]
    if fit and Measure.RECALL in fit.unknown:
        notes.append(f"The model's limits are not known: {fit.unknown[Measure.RECALL]}.")
    return plot.to_html(title, notes)


def _limits(fit: SplitFit) -> Iterator[_Limit]:
    for cap in fit.caps:
        yield _Limit(cap.limit, "loaded box", Per.IMAGE)
    for effect in fit.recall.counts if fit.recall else ():
        yield _Limit(effect.limit.setting, effect.limit.noun, effect.limit.per)


def _draw_limits(plot: Plot, limits: Sequence[_Limit]) -> list[_Limit]:
    """Draw the limits on a whole image that are on the axis, and return the others."""
    others = []
    free_from = 0.0
    for limit in limits:
        value = limit.setting.value
        if limit.per is not Per.IMAGE or value >= plot.x.high:
            others.append(limit)
            continue
        position = plot.x.position(value)
        plot.vertical_rule(value + 0.5, f"{value:,}" if position >= free_from else "")
        plot.explain("rule", "rule", str(limit))
        free_from = position + 25  # so that the labels do not touch
    return others


# Image sizes.


def _image_sizes(dataset: Dataset, reach: Reach | None) -> str:
    title = "Image sizes"
    sizes = dataset.image_sizes
    sizes = sizes[((sizes >= 1) & (sizes < _MAX_SIDE)).all(axis=1)].astype(float)
    if not len(sizes):
        return chart(title, "", ["No image has a known size."])
    model_input = _typical_size(reach.scene.sizes) if reach else None
    largest = max(float(sizes.max()), *(model_input or (0, 0)))
    plot = Plot(linear_axis("width, in pixels", 1.15 * largest), linear_axis("height, in pixels", 1.15 * largest))

    columns, rows = (sizes * (_SIZE_CELLS / (largest + 1))).astype(int).T
    cells = columns * _SIZE_CELLS + rows
    counts = np.bincount(cells)
    used = np.flatnonzero(counts)
    widths, heights = (np.bincount(cells, weights=side)[used] / counts[used] for side in sizes.T)
    radii = np.maximum(12 * np.sqrt(counts[used] / counts.max()), 2)
    plot.circles("dots", zip(widths.tolist(), heights.tolist(), radii.tolist(), strict=True))
    plot.explain("dot", "dots", "images; a larger dot stands for more")
    if model_input:
        text = f"a typical input of the model: {_size(model_input)}"
        plot.diamond(*model_input, text)
        plot.explain("diamond", "model", text)

    distinct, images = np.unique(sizes[:, 0].round() * _MAX_SIDE + sizes[:, 1].round(), return_counts=True)
    common = _size(divmod(float(distinct[images.argmax()]), _MAX_SIDE))
    if len(distinct) == 1:
        notes = [f"The size is always {common}."]
    else:
        notes = [f"The most common of {len(distinct):,} sizes is {common}, with {plural(int(images.max()), 'image')}."]
    if unknown := len(dataset.file_names) - len(sizes):
        notes.append(f"The size of {plural(unknown, 'image')} is not known.")
    return plot.to_html(title, notes)


def _typical_size(sizes: Column) -> tuple[float, float]:
    """Return the one that is nearest to the median width and height."""
    width, height = sizes[np.abs(sizes - np.median(sizes, axis=0)).sum(axis=1).argmin()].tolist()
    return width, height


def _size(size: Sequence[float]) -> str:
    return f"{size[0]:.0f}x{size[1]:.0f}"
