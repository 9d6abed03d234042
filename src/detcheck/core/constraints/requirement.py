"""What a constraint can require of an argument, and how it says that the argument fails."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from enum import IntEnum

from msgspec import Struct

from detcheck.core.component import Advice, Component
from detcheck.core.place import Place
from detcheck.core.setting import Setting


class Problem(IntEnum):
    """Only the first problem of an argument is reported, in this order."""

    MISSING = 1
    TYPE = 2
    VALUE = 3


class Violation(Struct, frozen=True):
    """How an argument fails a requirement."""

    must: str  # completes "it must ...", such as "be a multiple of 32"
    because: Sequence[Setting[object]] = ()  # the other settings that the requirement depends on
    problem: Problem = Problem.VALUE
    advice: Advice = Advice()
    subject: Setting[object] | None = None  # what is wrong, if that is one item of a list or in another component
    message: str = ""  # replaces the whole message, where "... but must ..." does not fit
    place: Place | None = None  # for a missing argument, replaces the place of the component


class Requirement(Struct, frozen=True):
    @abstractmethod
    def check(self, component: Component, key: str) -> Violation | None:
        """Return how this argument of the component fails, or None if it is valid. May raise `Unknown`."""
