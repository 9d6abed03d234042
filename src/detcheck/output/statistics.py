"""Dataset statistics, as text and as JSON."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from detcheck.core.place import Place
from detcheck.core.skipped import Skipped
from detcheck.output import fit
from detcheck.output.counts import SPECIAL_COUNTS
from detcheck.output.encoding import JSON_VERSION, skipped_fields, to_json
from detcheck.output.terminal import safe, width
from detcheck.output.text import not_checked
from detcheck.utils.text import have, plural

_MAX_BAR_LENGTH = 24
_MAX_COLUMN_WIDTH = 40


class Statistics(Struct, frozen=True):
    """The counts for some datasets, as `detcheck.stats` returns them."""

    datasets: Sequence[dict[str, Any]]  # as `schemas/stats.schema.json` describes them
    skipped: Sequence[Skipped] = ()

    def to_json(self) -> str:
        skipped = list(map(skipped_fields, self.skipped))
        return to_json({"version": JSON_VERSION, "datasets": self.datasets, "skipped": skipped})

    def to_text(self) -> str:
        return "\n\n".join([self._counts_text(), "\n".join(_fit_lines(self.datasets))])

    def to_html(self) -> str:
        """Return an HTML fragment with inline styles, which is how a notebook displays the statistics."""
        from detcheck.output.html.summary import notebook_html

        return notebook_html(self.datasets, self._counts_text())

    def _counts_text(self) -> str:
        blocks = ["\n".join(map(safe, _describe(dataset))) for dataset in self.datasets]
        return "\n\n".join(filter(None, [*blocks, "\n".join(not_checked(self.skipped, name_configs=False))]))

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return self.to_text()


def _fit_lines(datasets: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Yield a table with one row for each split. It comes last, because long lists of classes scroll out of sight."""
    splits = [dataset for dataset in datasets if dataset["fit"]]
    if not splits:
        yield fit.NEEDS_CONFIG
        return
    rows = [["split", fit.IN_FILE, *fit.LABELS.values()]]
    remarks = []
    for dataset in splits:
        figures = fit.figures(dataset)
        rows.append([safe(dataset["name"]), *(figure.text for figure in figures)])
        remarks += [f"{dataset['name']}: {remark}" for figure in figures for remark in figure.remarks]
    name_width, *widths = (max(map(width, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        padding = " " * (min(name_width, _MAX_COLUMN_WIDTH) - width(name))
        yield "  ".join([name + padding, *map(str.rjust, cells, widths)])
    yield from map(safe, [*remarks, *fit.footnotes(splits)])


def _describe(dataset: dict[str, Any]) -> Iterator[str]:
    categories = dataset["categories"]
    total = dataset["annotations"]
    title = dataset["path"] if dataset["name"] == dataset["path"] else f"{dataset['name']}: {dataset['path']}"
    yield f"{title} ({dataset['format'].upper()})"
    counts = [plural(dataset["images"], "image"), plural(total, "annotation"), plural(len(categories), "category")]
    yield f"  {', '.join(counts)}"
    special = [f"{label} {dataset[key]:,}" for key, label in SPECIAL_COUNTS.items() if dataset[key]]
    if special:
        yield f"  of these:  {', '.join(special)}"
    if total:
        sizes = [f"{size} {boxes:,}" for size, boxes in dataset["box_sizes"].items()]
        fields = [f"{field} {_share(rows, total)}" for field, rows in dataset["coverage"].items()]
        yield f"  box sizes: {', '.join(sizes)}"
        yield f"  fields:    {', '.join(fields)}"
    yield ""
    yield from _category_table(categories)
    if dataset["defects"]:
        yield ""
    for defect in dataset["defects"]:
        first = defect["first"]
        place = Place(first["path"], first["line"], first["column"], first.get("route"))
        rows = defect["count"]
        yield f"  {plural(rows, defect['of'])} {have(rows)} {defect['description']}, first at {place}"


def _share(rows: int, total: int) -> str:
    """Use a percentage only for all or none, because rounding could hide a few rows."""
    return f"{rows / total:.0%}" if rows in (0, total) else f"{rows:,} of {total:,}"


def _category_table(categories: Sequence[dict[str, Any]]) -> Iterator[str]:
    largest = max((category["annotations"] for category in categories), default=0) or 1
    rows = [("id", "name", "annotations", "")]
    for category in categories:
        bar = "#" * math.ceil(_MAX_BAR_LENGTH * category["annotations"] / largest)
        rows.append((str(category["id"]), safe(category["name"]), f"{category['annotations']:,}", bar))

    def column_width(column: int) -> int:
        return min(max(width(row[column]) for row in rows), _MAX_COLUMN_WIDTH)

    id_width, name_width, count_width = map(column_width, range(3))
    for identifier, name, count, bar in rows:
        padding = " " * (name_width - width(name))
        yield f"  {identifier:>{id_width}}  {name}{padding}  {count:>{count_width}}  {bar}".rstrip()
