"""What could not be checked, and why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.core.topic import Topic
from detcheck.utils.text import join_names

REPORT_BUG = "please report this bug of detcheck, with the output of --verbose"


class InternalError(NamedTuple):
    """A bug in detcheck. It contains only text, so that a worker process can return it."""

    rule: str  # empty if the bug is outside the rules
    message: str
    traceback: str

    @classmethod
    def of(cls, error: Exception, rule: str = "") -> InternalError:
        from traceback import format_exception

        return cls(rule, f"{type(error).__name__}: {error!s:.200}", "".join(format_exception(error)))

    def __str__(self) -> str:
        where = f" in the rule {self.rule}" if self.rule else ""
        return f"internal error{where}: {self.message}"


class Skipped(NamedTuple):
    """A check that could not be made, as a report lists it."""

    config: str
    check: str
    reason: str
    step: str = ""  # what the user can do to get it checked
    internal_error: InternalError | None = None
    main_checks: tuple[str, ...] = ()  # the main checks that did not run at all because of it
    is_explained: bool = False  # a finding already states the reason

    @classmethod
    def by_bug(cls, config: str, check: str, error: InternalError) -> Skipped:
        return cls(config, check, str(error), REPORT_BUG, error)

    @classmethod
    def whole_config(cls, config: str, unknown: Unknown) -> Skipped:
        return cls(config, "config", str(unknown), unknown.step)

    @property
    def reason_with_step(self) -> str:
        return f"{self.reason} ({self.step})" if self.step else self.reason

    @property
    def is_bug(self) -> bool:
        return self.internal_error is not None


def first_reasons(files: Sequence[Skipped]) -> str:
    """Return why some of these files were not checked, for the error that nothing was.

    The files with the most common step come first, because that step gets the most of them checked.
    """
    steps = Counter(file.step for file in files)
    ordered = sorted(files, key=lambda file: -steps[file.step])
    return join_names((f"{file.config}: {file.reason_with_step}" for file in ordered), 2)


class Gap(Struct, frozen=True):
    """A part of a run that no check can look at, as a plan declares it."""

    topic: Topic
    reason: str
    step: str = ""  # what the user can do to get it checked
    place: Place | None = None  # the line that causes it
