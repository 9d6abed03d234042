"""Adds to JSON that may contain comments and trailing commas, as VS Code's files do."""

from __future__ import annotations

import json
import re
from typing import Any

from detcheck.fix.editors import EditError
from detcheck.fix.editors.files import line_end
from detcheck.utils.patterns import regex

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = regex(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = regex(rf"{_STRING}|(,)(?=\s*[\]}}])", re.DOTALL)
_GAP = regex(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def read(text: str) -> dict[str, Any]:
    """Return the top-level object. An empty text counts as an empty object."""
    try:
        data = json.loads(_strict(text).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise EditError(f"it does not parse: {error}") from None
    if not isinstance(data, dict):
        raise EditError("it does not contain a JSON object")
    return data


def added(text: str, key: str, value: Any) -> str:
    """Return the text with a new top-level key, or with more members in the list or object under an existing key.

    No character of the text is removed.
    """
    expected = read(text)
    if not _strict(text).strip():
        newline = line_end(text)
        if text.strip():  # it has only comments
            text += newline
        text += "{}" + newline

    if key not in expected:
        expected[key] = value
        edited = _insert_members(text, _span(text, None), {key: value}, depth=0)
    elif type(expected[key]) is type(value) and isinstance(value, (list, dict)):
        expected[key] = [*expected[key], *value] if isinstance(value, list) else {**expected[key], **value}
        edited = _insert_members(text, _span(text, key), value, depth=1)
    else:
        raise EditError(f"its {key} has an unexpected type")
    if read(edited) != expected:
        raise EditError(f"{key} cannot be added to it")
    return edited


def _insert_members(text: str, span: tuple[int, int], members: object, depth: int) -> str:
    """Append members to the list or object at `span`, after its last comment and in the indentation of the file."""
    start, end = span
    first_indented_key = re.search(r'[\r\n]([ \t]+)"', text)
    indent = first_indented_key[1] if first_indented_key else "  "
    margin = line_end(text) + indent * depth
    lines = json.dumps(members, indent=indent, ensure_ascii=False).split("\n")[1:-1]
    new = "".join(margin + line for line in lines)

    code_end = len(_blanked(_COMMENT, text)[: end - 1].rstrip())
    needs_comma = code_end > start + 1 and text[code_end - 1] != ","
    comma = "," if needs_comma else ""
    position = len(text[: end - 1].rstrip())
    line_break = re.search(r"[\r\n]", text[position:end])
    if line_break:
        position += line_break.start()  # spaces at the end of the line stay on it
    else:
        new += margin  # the closing bracket gets its own line
    return text[:code_end] + comma + text[code_end:position] + new + text[position:]


def _span(text: str, key: str | None) -> tuple[int, int]:
    """Return the start and the end of the value under a top-level key or, without a key, of the whole object."""
    strict = _strict(text)
    span = strict.index("{"), strict.rindex("}") + 1
    if key is None:
        return span
    closing_brace = span[1] - 1
    position = _skip_gap(strict, span[0] + 1)
    while position < closing_brace:
        name, position = _DECODER.raw_decode(strict, position)
        start = _skip_gap(strict, position)
        position = _DECODER.raw_decode(strict, start)[1]
        if name == key:  # if a key is repeated, the last one counts
            span = start, position
        position = _skip_gap(strict, position)
    return span


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _strict(text: str) -> str:
    """Return standard JSON in which everything has the same position as in the text."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)
