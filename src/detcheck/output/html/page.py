"""The page of `detcheck stats --html`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from detcheck.output.html import COLOURS, escaped, tables
from detcheck.output.html.pictures import Album, galleries
from detcheck.output.report import Report
from detcheck.output.statistics import Statistics
from detcheck.output.text import not_checked

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_NO_RUN = "<p>No training config was given, so nothing judges these datasets. Their defects are under Images.</p>"


def page(title: str, report: Report | None, statistics: Statistics, albums: Sequence[Album]) -> str:
    counts = statistics.datasets
    gaps = "".join(f"<p>{escaped(line)}</p>" for line in not_checked(statistics.skipped, name_configs=False))
    sections = {
        "Findings": report.to_html() if report else _NO_RUN,
        "Datasets": tables.totals(counts) + tables.defects(counts) + gaps,
        "Classes": tables.classes(counts),
        "Box sizes": tables.box_sizes(counts, [album.dataset for album in albums]),
        "Field coverage": tables.coverage(counts),
        "Images": "".join(piece for album in albums for piece in galleries(album)),
    }
    links = "".join(f'<a href="#part{number}">{name}</a>' for number, name in enumerate(sections))
    body = "\n".join(
        f'<h2 id="part{number}">{name}</h2>\n{part}' for number, (name, part) in enumerate(sections.items())
    )
    colours = "".join(f"--{name}:{colour};" for name, colour in COLOURS.items())
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>detcheck: {escaped(title)}</title>
<style>
:root {{{colours}}}
{Path(__file__).with_name("page.css").read_text("utf-8")}</style>
</head>
<body>
<h1>{escaped(title)}</h1>
<nav>{links}</nav>
{body}
</body>
</html>
"""
