"""Splits protobuf's text format into tokens."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.config.nodes import ConfigError
from detcheck.core.place import Place
from detcheck.utils.patterns import regex

QUOTES = ('"', "'")

_COMMENT = r"#.*"
_NAME = r"[a-zA-Z_][0-9a-zA-Z_+-]*"
_NUMBER = r"(?:[0-9+-]|\.[0-9])[0-9a-zA-Z_.+-]*"
_STRINGS = [rf"{mark}[^{mark}\\]*(?:\\.[^{mark}\\]*)*(?:{mark}|\\?$)" for mark in QUOTES]
_TOKEN = regex("|".join([_COMMENT, _NAME, _NUMBER, *_STRINGS, r"\S"]))
_FIELD_AFTER_CR = regex(r"\r[ \t]*\w+ ?[:{]")


class Tokens:
    """A cursor over the tokens of a text, without its comments. At the end of the text, `current` is empty."""

    def __init__(self, source: str, origin: Place) -> None:
        self._remaining = _split(source, origin)
        self.start = _place_at(origin, 1, 1)
        self.current, self.place = next(self._remaining, ("", self.start))

    def take(self) -> str:
        """Return the current token, and move to the next one."""
        token = self.current
        self.current, self.place = next(self._remaining, ("", self.place))
        return token

    def accept(self, *expected: str) -> bool:
        """Move to the next token if the current one is expected. Return whether it was."""
        if self.current not in expected:
            return False
        self.take()
        return True


def _split(source: str, origin: Place) -> Iterator[tuple[str, Place]]:
    for line_number, line in enumerate(source.split("\n"), 1):
        for match in _TOKEN.finditer(line):
            token = match[0]
            if not token.startswith("#"):
                yield token, _place_at(origin, line_number, match.start() + 1)
            elif line_number == 1 and _FIELD_AFTER_CR.search(token):
                message = "lines end in CR alone, so the first comment continues to the end of the file"
                error = "ValueError, because the fields after the comment are missing"
                raise ConfigError(origin, message, error, "save the file with LF or CRLF line endings")


def _place_at(origin: Place, line: int, column: int) -> Place:
    return origin if origin.is_on_command_line else Place(origin.path, line, column)
