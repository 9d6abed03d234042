"""Reports and statistics as HTML, with no script and nothing to fetch."""

from __future__ import annotations

import html

from detcheck.output.terminal import safe

# Legible on a light and on a dark background, since a notebook may have either.
COLOURS = {"error": "#e5484d", "warning": "#c77c02", "note": "#2f81d8"}


def escaped(text: object) -> str:
    """Every piece of a user's text goes through here."""
    return html.escape(safe(str(text)))
