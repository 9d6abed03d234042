"""What the editors for Python and for protobuf text have in common."""

from __future__ import annotations

import json
import re
from itertools import accumulate

from detcheck.core.edit import Rename
from detcheck.core.place import Place
from detcheck.fix.editors import EditError
from detcheck.fix.editors.editor import Conflict, Editor, Splice
from detcheck.utils.patterns import regex

NOT_A_LITERAL = "the value is not a plain literal at that position"

_LINE = regex(r"[^\r\n]*(?:\r\n?|\n)?")
_DOTTED_NAME = regex(r"""[\w.\[\]"']+""")


class SourceEditor(Editor):
    """Edits a text by line and column. The edits must come in order, from the end of the text to its start."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._lines: list[str] = _LINE.findall(text)  # unlike in `str.splitlines`, only CR and LF end a line
        self._line_starts = [0, *accumulate(map(len, self._lines))]
        self._unedited_length = len(text)

    def _offset_of(self, place: Place) -> int:
        """Return the index in the text of a place's line and column."""
        if place.line is None or place.column is None:
            raise EditError("the value is not written in the file")
        return self._line_starts[min(place.line - 1, len(self._lines))] + place.column - 1

    def _name_splice(self, edit: Rename) -> Splice:
        """Return the change of a name that starts at the edit's place, or is in a dotted name which starts there."""
        start = self._offset_of(edit.place)
        dotted = _DOTTED_NAME.match(self.text, start)
        matches = list(re.finditer(rf"\b{re.escape(edit.old)}\b", dotted[0])) if dotted else []
        if len(matches) != 1 or not edit.new.isidentifier():
            raise EditError(f"{edit.old} is not written literally at that position")
        self._require_unedited(start + matches[0].end())
        return Splice(start + matches[0].start(), start + matches[0].end(), edit.new)

    def _require_unedited(self, end: int) -> None:
        if self._splices and end > self._unedited_length:
            raise Conflict

    def _replace(self, splice: Splice) -> None:
        self._require_unedited(splice.end)
        self._unedited_length = splice.start
        self._splices.append(splice)


def rename_among(names: set[str], edit: Rename) -> None:
    """Note a rename in the names that are set together with the old one.

    Reject it if the new name would be set twice: the value under the typo could replace the one in use.
    """
    if edit.new in names:
        raise EditError(f"{edit.new} is set there too")
    names.add(edit.new)


def python_literal(value: object, like: str = '"') -> str:
    """Return a value as Python code, with the same kind of quotes as the code `like`."""
    if isinstance(value, (list, tuple)):
        items = ", ".join(python_literal(item, like) for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, str) and "'" not in like:
        return json.dumps(value, ensure_ascii=False)
    return repr(value)
