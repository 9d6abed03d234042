"""What the name of a file or a folder says about its place in a dataset."""

from __future__ import annotations

from pathlib import PurePath

from detcheck.datasets.split_names import role_of, words
from detcheck.utils.patterns import regex

_REPAIRED = regex(r"(?i)(?<![a-z])(?:repaired|fixed|corrected)(?![a-z])(?:-([1-9]\d?)\b)?")


def includes_validation(path: str) -> bool:
    """Return whether a name is that of a training set together with its validation set."""
    return "trainval" in "".join(words(PurePath(path).name))


def differ_only_in_role(first: str, second: str) -> bool:
    """Return whether two paths are those of two splits of one dataset, such as v2/train.json and v2/val.json."""
    first_words, second_words = ([word for word in words(path) if not role_of(word)] for path in (first, second))
    return first_words == second_words


def repair_count(path: str) -> int:
    """Return how often a file was repaired, to judge by its relative path: 1 for a.repaired.json, 2 for repaired-2."""
    return sum(int(number or 1) for number in _REPAIRED.findall(path))


def original_words(path: str) -> set[str]:
    """Return the words of a path without those that mark a repaired copy."""
    return set(words(_REPAIRED.sub(" ", path)))
