"""Finds the names that differ only in a side, such as "left_hand" and "right_hand"."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from detcheck.utils.patterns import regex

_MAX_LENGTH = 200  # a longer text is not the name of a class
_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")  # also splits camelCase
_NOT_SIDES = ("copyleft", "copyright")
_MIDDLE_LETTERS = {"c", "m"}


class Sides(Struct, frozen=True):
    """Opposite sides. Each pair is in lower case."""

    description: str
    anywhere: Sequence[tuple[str, str]]  # they may be a part of a word, as in "turnleft"
    words: Sequence[tuple[str, str]] = ()
    letters: tuple[str, str] | None = None


LEFT_AND_RIGHT = Sides("left and right", [("left", "right"), ("左", "右")], letters=("l", "r"))
UP_AND_DOWN = Sides("up and down", [("上", "下")], words=[("up", "down"), ("top", "bottom"), ("upper", "lower")])


def opposite_pairs(names: Sequence[str], sides: Sides) -> list[tuple[int, int]]:
    """Return the indices of each two names that are the same apart from their side, case and separators.

    A side without its opposite, as in "right whale" or "upright", gives no pair.
    """
    split_names = [[word.lower() for word in _WORD.findall(name[:_MAX_LENGTH])] for name in names]
    index_of = {"".join(words): index for index, words in enumerate(split_names)}
    pairs = []
    for index, words in enumerate(split_names):
        if "".join(words) not in _NOT_SIDES:
            pairs += [(index, index_of[other]) for other in _opposites(words, sides) if other in index_of]
    if sides.letters:
        pairs += _letter_pairs(split_names, sides.letters)
    return sorted({(min(pair), max(pair)) for pair in pairs})


def _opposites(words: Sequence[str], sides: Sides) -> Iterator[str]:
    text = "".join(words)
    for first, second in sides.anywhere:
        if first in text:
            yield first.join(part.replace(first, second) for part in text.split(second))
    for first, second in sides.words:
        if first in words:
            yield "".join(second if word == first else word for word in words)


def _letter_pairs(split_names: Sequence[Sequence[str]], letters: tuple[str, str]) -> Iterator[tuple[int, int]]:
    """Yield pairs such as "l_eye" and "r_eye", but not "L1" and "R1", and no two letters of an alphabet."""
    series: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for index, words in enumerate(split_names):
        if not any(len(word) > 1 and word.isalpha() for word in words):
            continue
        for position, word in enumerate(words):
            if len(word) == 1 and word.isalpha():
                series["".join(words[:position]), "".join(words[position + 1 :])][word] = index
    for index_by_letter in series.values():
        if index_by_letter.keys() - _MIDDLE_LETTERS == set(letters):
            yield index_by_letter[letters[0]], index_by_letter[letters[1]]
