"""What the editors for all languages have in common."""

from __future__ import annotations

from msgspec import Struct


class Conflict(Exception):
    """An edit depends on an earlier one, so it needs a new editor, for the text that has that edit."""


class Splice(Struct, frozen=True):
    """Replaces a part of the text."""

    start: int
    end: int
    text: str


class Editor:
    """Collects edits of a text, so that the text is parsed once for all of them, and once more to verify the result.

    A method that adds an edit raises `EditError` if the edit is not safe, or `Conflict`, and then changes nothing.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._splices: list[Splice] = []

    def result(self) -> str:
        """Return the text with all edits. Raise `EditError` if one of them turns out not to be safe."""
        parts = []
        position = 0
        for splice in sorted(self._splices, key=lambda splice: (splice.start, splice.end)):
            parts += [self.text[position : splice.start], splice.text]
            position = splice.end
        edited = "".join(parts) + self.text[position:]
        self._verify(edited)
        return edited

    def _verify(self, edited: str) -> None:
        """Raise `EditError` if the edited text is not as intended."""
