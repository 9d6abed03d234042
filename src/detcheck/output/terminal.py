"""Escapes and colors text for a terminal."""

from __future__ import annotations

import unicodedata

from msgspec import Struct

from detcheck.utils.patterns import regex

# Control characters, line separators, marks that reorder text, the byte order mark, and lone surrogates.
_UNSAFE = regex("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
# GitHub Actions reads this as the start of a command anywhere in a line of a step's output.
_COMMAND = "##["
_ESCAPED_COMMAND = r"##\x5b"
_CODES = {"error": "1;31", "warning": "1;33", "note": "1;36", "bold": "1", "frame": "1;34", "good": "1;32"}


def safe(text: str) -> str:
    """Escape everything in a user's text that a terminal or a CI log could interpret."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text).replace(_COMMAND, _ESCAPED_COMMAND)


def width(text: str) -> int:
    """Return the number of terminal columns that the text takes."""
    return sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


class Painter(Struct, frozen=True):
    """Escapes text and, if `color` is set, gives it a style."""

    color: bool

    def __call__(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{safe(text)}\x1b[0m" if self.color else safe(text)
