"""Characters and names that look like others on the screen, but are not equal to them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

from detcheck.utils.patterns import regex
from detcheck.utils.text import quote

UNICODE_FORM = "the names look the same, but differ in Unicode form (NFC and NFD, which macOS writes)"
_SPACES = {
    "\xa0": "no-break space",
    "\u202f": "narrow no-break space",
    "\u3000": "full-width space",
    "\u205f": "typographic space",
    **dict.fromkeys(map(chr, range(0x2000, 0x200B)), "typographic space"),
}
_INVISIBLE = {"\u200b": "zero-width space", "\u2060": "word joiner", "\ufeff": "byte order mark"}
_PUNCTUATION = {
    "\uff1a": 'replace the full-width colon with an ASCII ":" and a space',
    "\uff0c": 'replace the full-width comma with an ASCII ","',
}
_NAMES = _SPACES | _INVISIBLE
_SPACE = f"([{''.join(_NAMES)}])"
LOOKALIKES = frozenset(_NAMES | _PUNCTUATION)
# The positions in unquoted YAML text at which an ordinary space would be indentation or a separator.
_MISPLACED = regex(rf"^-?{_SPACE}|[:,]{_SPACE}|{_SPACE}(?:$|#)")


def misplaced_space(text: str) -> str | None:
    """Return the look-alike space that became part of this unquoted YAML text, unless it is between two words."""
    if text.isascii():
        return None
    found = _MISPLACED.search(text)
    if found is None:
        return None
    return next(space for space in found.groups() if space)


def name_of(space: str) -> str:
    """Return the name and the code point of a look-alike space."""
    return f"{_NAMES[space]} (U+{ord(space):04X})"


def fix_for(character: str) -> str:
    """Return the fix for one of `LOOKALIKES`."""
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    if character in _INVISIBLE:
        return f"delete the invisible {name_of(character)}"
    return f"replace each {name_of(character)} with an ordinary space"


def composed(text: str) -> str:
    """Return text in the Unicode form NFC, in which a letter and its accent are one character."""
    return unicodedata.normalize("NFC", text)


def look_alike(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that looks the same as `name`, and how the two differ, as part of a message."""
    visible = _visible(name)
    for other in known:
        if other != name and _visible(other) == visible:
            difference = UNICODE_FORM if composed(other) == composed(name) else "they differ in invisible characters"
            return f"{quote(other)}: {difference}: {name!a:.80} and {other!a:.80}"
    return None


def _visible(text: str) -> str:
    """Return text as it appears on the screen."""
    spaced = (" " if character.isspace() else character for character in composed(text))
    return "".join(character for character in spaced if character.isprintable())
