"""Compares the text of a log with a template, such as `index {index} is out of bounds for ... size <n>`.

`...` matches anything, and so does `{name}`, whose value the advice can use. `<n>` matches a number, `<c>` one
character, and `<KEY>` a name in capitals. Spaces, backticks and asterisks do not count. In `....`, the
wildcard comes first and then the dot, as in `'....json'`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from detcheck.utils.patterns import regex

VALUE = regex(r"\{([a-z_]+)\}")
_WILDCARD = regex(rf"\.\.\.|{VALUE.pattern}")
_PLACEHOLDERS = {"<n>": r"-?\d{1,20}", "<c>": ".", "<KEY>": r"[A-Z][A-Z\d_]{1,60}(?![A-Za-z\d_])"}
_PLACEHOLDER = regex("|".join(_PLACEHOLDERS))
_DECORATION = " \t\xa0`*"
_WITHOUT_DECORATION = str.maketrans("", "", _DECORATION)


def compact(text: str) -> str:
    """Remove the characters that do not count, because pasting and wrapping change them."""
    return text.translate(_WITHOUT_DECORATION)


def length(template: str) -> int:
    """Return the number of characters that a template requires."""
    return len(_PLACEHOLDER.sub("0", _WILDCARD.sub("", compact(template))))


def matching_lines(template: str, text: str) -> Iterator[int]:
    """Yield the index of each line of a `compact` text that matches the template."""
    if _longest_literal(template) not in text:
        return
    first_piece = _pieces(template)[0][0]
    index = 0
    position = 0
    while match := first_piece.search(text, position):
        index += text.count("\n", position, match.start())
        line_end = text.find("\n", match.end())
        position = len(text) if line_end < 0 else line_end
        if _find_pieces(template, text[match.start() : position]):
            yield index


def matches(template: str, text: str) -> bool:
    return next(matching_lines(template, text), None) is not None


def values(template: str, line: str) -> dict[str, str]:
    """Return the text that each `{name}` stands for, with its spaces, or nothing if the line does not match."""
    found = _find_pieces(template, compact(line))
    if not found:
        return {}
    positions = [position for position, character in enumerate(line) if character not in _DECORATION]
    ends = [*(positions[match.start()] for match in found[1:]), len(line)]
    result = {}
    for (_, name), match, end in zip(_pieces(template), found, ends, strict=True):
        if name:
            result[name] = line[positions[match.end() - 1] + 1 : end].strip(_DECORATION)
    return result


def _find_pieces(template: str, line: str) -> list[re.Match[str]]:
    """Search piece by piece, because one regular expression with several wildcards would backtrack."""
    found = []
    position = 0
    for piece, _ in _pieces(template):
        match = piece.search(line, position)
        if match is None:
            return []
        found.append(match)
        position = match.end()
    return found


@cache
def _longest_literal(template: str) -> str:
    return max(_PLACEHOLDER.sub("\n", _WILDCARD.sub("\n", compact(template))).split("\n"), key=len)


@cache
def _pieces(template: str) -> list[tuple[re.Pattern[str], str | None]]:
    """Return the texts between the wildcards, each with the name of the value that follows it."""
    parts = [*_WILDCARD.split(compact(template)), None]
    return [(_expression(text), name) for text, name in zip(parts[::2], parts[1::2], strict=True) if text]


def _expression(piece: str) -> re.Pattern[str]:
    return re.compile(_PLACEHOLDER.sub(lambda name: _PLACEHOLDERS[name[0]], re.escape(piece)))
