"""Edits the JSON text of one row. Whatever is not edited keeps its bytes: spacing, key order and number spelling."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from detcheck.utils.patterns import regex

STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_NO_NESTING = r'[^][{}"]*'
# Most values are skipped by this pattern, which is several times faster than parsing the numbers of a polygon.
_SIMPLE_VALUE = rf"{STRING}|[-+.\w]+|\[{_NO_NESTING}(?:\[{_NO_NESTING}\]{_NO_NESTING})*\]"
_MEMBER = regex(rf"(\s*[{{,]\s*({STRING})\s*:\s*)({_SIMPLE_VALUE})?")
_BEFORE_ITEM = regex(r"\s*[\[,]\s*(?=[^]\s])")
_DECODER = json.JSONDecoder()


class Row:
    """A JSON object, as text. Of two equal keys, the last one is used, as in Python. Other values have no fields."""

    def __init__(self, text: str) -> None:
        self.changes = 0
        self._parts: list[str] = []  # for each field, all that comes before its value, and then the value
        self._index: dict[str, int] = {}
        position = 0
        while member := _MEMBER.match(text, position):
            before, key, value = member.groups()
            position = member.end()
            if value is None:
                _, position = _DECODER.raw_decode(text, position)
                value = text[member.end() : position]
            self._index[json.loads(key) if "\\" in key else key[1:-1]] = len(self._parts) + 1
            self._parts += before, value
        self._end = text[position:]

    def __str__(self) -> str:
        return "".join(self._parts) + self._end

    def text(self, key: str) -> str:
        """Return the JSON of a field, or an empty string if it is missing."""
        return self._parts[self._index[key]] if key in self._index else ""

    def value(self, key: str) -> Any:
        """Return the value of a field, or None if it is missing."""
        return _DECODER.raw_decode(self.text(key) or "null")[0]

    def set_text(self, key: str, text: str) -> None:
        """Replace the JSON of a field. A new field comes last, and is spaced like the field before it."""
        if not self._parts or text == self.text(key):
            return
        self.changes += 1
        if key in self._index:
            self._parts[self._index[key]] = text
            return
        separator, _, rest = self._parts[-2].partition('"')
        _, _, colon = rest.rpartition('"')
        self._index[key] = len(self._parts) + 1
        self._parts += f'{separator.replace("{", ",")}"{key}"{colon}', text

    def set_value(self, key: str, value: object) -> None:
        self.set_text(key, json.dumps(value))

    def edit_items(self, key: str, edit: Callable[[str], str]) -> None:
        """Replace the JSON of each item by what `edit` returns for it, if the field is a list."""
        text = self.text(key)
        parts = []
        position = 0
        while before := _BEFORE_ITEM.match(text, position):
            _, position = _DECODER.raw_decode(text, before.end())
            parts += [before[0], edit(text[before.end() : position])]
        self.set_text(key, "".join(parts) + text[position:])
