"""The words in a path, and the split that they name."""

from __future__ import annotations

from pathlib import PurePath

from detcheck.core.plan.splits import Role
from detcheck.utils.patterns import regex

_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")  # also splits camelCase
_ROLES = {
    Role.TRAIN: regex(r"(train|training|trainval)(set|data)?|.*训练.*"),
    Role.EVAL: regex(r"(val|valid|validation|eval|evaluation|minival)(set|data)?|.*验证.*"),
    Role.TEST: regex(r"(test|testing)(set|data)?|.*测试.*"),
}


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
