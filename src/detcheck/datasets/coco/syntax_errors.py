"""Describes a syntax error in a JSON file, and how to fix it."""

from __future__ import annotations

from detcheck.core.encoding import UTF8, decoding_failure, is_non_ascii_text
from detcheck.core.errors import Unparsable
from detcheck.datasets.coco.lines import Lines
from detcheck.datasets.coco.text import InvalidJson, JsonText

_TRAILING_COMMA = "JSON allows no comma before a closing bracket"
_COMMENT = "JSON has no comments"
# By the character at which the parser stopped.
_FIXES = {
    b"]": _TRAILING_COMMA,
    b"}": _TRAILING_COMMA,
    b"/": _COMMENT,
    b"#": _COMMENT,
    b"'": "JSON needs double quotes: write the file with json.dump, not str",
    b"`": "remove the Markdown code fence (```) around the JSON",
}


def as_unparsable(text: JsonText, error: InvalidJson, lines: Lines) -> Unparsable:
    """Return the error with its line and column, a message and a fix."""
    place = lines.place(text, error.offset)
    cause = error.cause
    if isinstance(cause, UnicodeDecodeError):
        return Unparsable.from_encoding(place, cause)
    # Python decodes the whole file first. In GBK, a byte of a letter can look like a backslash, and break the syntax.
    if not text.is_converted and is_non_ascii_text(text.path) and (failure := decoding_failure(text.path, UTF8)):
        return Unparsable(failure.place, "is not in the UTF-8 encoding", failure.error, "save the file as UTF-8")
    if isinstance(cause, Exception):
        return Unparsable(place, "exceeds the limits of Python's JSON parser", f"{type(cause).__name__}: {cause}")
    raised = f"JSONDecodeError: {cause}: line {place.line} column {place.column}"
    first_character, _ = text.peek(0)
    if not first_character:
        return Unparsable(place, "is empty", raised, "export the annotations again")
    character = text.read(error.offset, error.offset + 1)
    if (error.offset >= text.size - 1 and character not in _FIXES) or cause.startswith("Unterminated"):
        return Unparsable(place, "is truncated: the JSON does not end", raised, "copy or export the file again")
    fix = _FIXES.get(character, "correct the JSON here")
    return Unparsable(place, f"is not valid JSON: {cause}", raised, fix)
