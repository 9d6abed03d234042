"""What the name of a file or a folder says about its place in a dataset."""

from __future__ import annotations

import re
from pathlib import PurePath

from detcheck.core.plan.splits import Role

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")  # also splits camelCase
_ROLES = {
    Role.TRAIN: re.compile(r"(train|training|trainval)(set|data)?|.*训练.*"),
    Role.EVAL: re.compile(r"(val|valid|validation|eval|evaluation|minival)(set|data)?|.*验证.*"),
    Role.TEST: re.compile(r"(test|testing)(set|data)?|.*测试.*"),
}
_REPAIRED = {"repair", "repaired", "fixed", "corrected"}


def words(path: str) -> list[str]:
    """Return the words and numbers in a path, in lower case."""
    return [word.lower() for word in _WORD.findall(path)]


def role_of(path: str) -> Role | None:
    """Return the split that a relative path names. The last part that names one decides."""
    for part in reversed(PurePath(path).parts):
        for word in words(part):
            for role, pattern in _ROLES.items():
                if pattern.fullmatch(word):
                    return role
    return None


def includes_validation(path: str) -> bool:
    """Return whether a name is that of a training set together with its validation set."""
    return "trainval" in "".join(words(PurePath(path).name))


def differ_only_in_role(first: str, second: str) -> bool:
    """Return whether two paths are those of two splits of one dataset, such as v2/train.json and v2/val.json."""
    first_words, second_words = ([word for word in words(path) if not role_of(word)] for path in (first, second))
    return first_words == second_words


def is_repaired(path: str) -> bool:
    """Return whether a relative path is named like a corrected copy."""
    return not _REPAIRED.isdisjoint(words(path))


def original_words(path: str) -> list[str]:
    """Return the words of a path without those that mark a corrected copy."""
    return [word for word in words(path) if word not in _REPAIRED]
