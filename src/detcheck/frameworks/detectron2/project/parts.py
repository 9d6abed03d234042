"""A summary of what a class or a function of a model does with the cfg while the model is built."""

from __future__ import annotations

from enum import Enum
from typing import Any

import msgspec

from detcheck.utils.patterns import regex

_CLASS_COUNT = regex(r"(?i)(num|n|nb)_?(class(es)?|categories)|class(es)?_?num")


def is_class_count(key: str) -> bool:
    """Return whether a dotted key is named like a number of classes."""
    return bool(_CLASS_COUNT.fullmatch(key.rpartition(".")[2]))


class Condition(msgspec.Struct, frozen=True, array_like=True):
    """The test of an `if` around a step. Without a key, it depends on something else than the cfg."""

    key: str = ""
    holds: bool = True  # the step is made if the test has this result
    choices: tuple[Any, ...] | None = None  # the test is that the key has one of these values; or else, that it is true


class Action(Enum):
    READ = "read"  # it reads the class count `key`
    REPLACE = "replace"  # it has read the class count `key`, and then uses a constant in its place
    BUILD = "build"  # it builds the class that `key` names, from the registry `name`
    ASSERT_EQUAL = "assert equal"  # it requires that the keys `key` and `name` have the same value
    UNSEEN = "unseen"  # it gives the cfg to `name`, whose code is not at hand


class Step(msgspec.Struct, frozen=True, array_like=True):
    action: Action
    key: str
    name: str
    conditions: tuple[Condition, ...]


class Part(msgspec.Struct, omit_defaults=True):
    """One class or function."""

    steps: list[Step] = []
    registry: str = ""  # the name of the variable, such as META_ARCH_REGISTRY
    same_as: str = ""  # the class of Detectron2's that it derives from without a relevant change
    members: list[str] = []  # the methods, attributes and arguments of a class of Detectron2's
