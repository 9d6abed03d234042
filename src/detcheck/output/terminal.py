"""Text for a terminal. Whatever came from a user's file stays text."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

# Control characters, line separators, marks that reorder text, the byte order mark, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
# GitHub Actions takes this for the start of a command anywhere in a line of a step's output.
_COMMAND, _NO_COMMAND = "##[", r"##\x5b"
_CODES = {"error": "1;31", "warning": "1;33", "note": "1;36", "bold": "1", "frame": "1;34", "good": "1;32"}


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text).replace(_COMMAND, _NO_COMMAND)


def width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


class Painter(NamedTuple):
    colour: bool

    def __call__(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{safe(text)}\x1b[0m" if self.colour else safe(text)
