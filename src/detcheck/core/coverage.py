"""How much was checked: the six main checks, and whether each of them ran."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum

from msgspec import Struct


class MainCheck(str, Enum):
    CONFIG = "config"
    CLASSES = "classes"
    ANNOTATIONS = "annotations"
    IMAGES = "images"
    READER = "reader"
    WEIGHTS = "weights"


class Status(str, Enum):
    RAN = "ran"
    PARTLY = "partly"
    NOT_CHECKED = "not-checked"
    NOT_APPLICABLE = "not-applicable"  # such as the weights of a run that loads none


class Coverage(Struct, frozen=True):
    """The status of each main check, for a run, a config or a whole report."""

    checks: Mapping[MainCheck, Status]
    is_incomplete: bool = False  # the class count was not compared with the data, and the user did not ask for that
    uses_snapshot: bool = False  # detcheck.lock took the place of the datasets and weights

    @classmethod
    def of_nothing(cls, *, is_incomplete: bool = True) -> Coverage:
        """Return the coverage of a config that could not be checked at all."""
        return cls(dict.fromkeys(MainCheck, Status.NOT_CHECKED), is_incomplete)

    @classmethod
    def total(cls, parts: Iterable[Coverage]) -> Coverage:
        """Join several. A check that ran for some of them, and not for others, ran partly."""
        parts = list(parts)
        checks = {}
        for check in MainCheck:
            statuses = {part.checks[check] for part in parts} - {Status.NOT_APPLICABLE}
            if len(statuses) > 1:
                checks[check] = Status.PARTLY
            else:
                checks[check] = next(iter(statuses), Status.NOT_APPLICABLE)
        return cls(checks, any(part.is_incomplete for part in parts), any(part.uses_snapshot for part in parts))

    @classmethod
    def best(cls, first: Coverage, second: Coverage) -> Coverage:
        """Join two checks of the same run. Each main check counts as far as either of them got."""
        order = list(Status)
        checks = {check: min(first.checks[check], second.checks[check], key=order.index) for check in MainCheck}
        return cls(checks, first.is_incomplete and second.is_incomplete, first.uses_snapshot or second.uses_snapshot)

    @classmethod
    def from_names(cls, names: Mapping[str, str], *, is_incomplete: bool, uses_snapshot: bool) -> Coverage:
        return cls({MainCheck(check): Status(status) for check, status in names.items()}, is_incomplete, uses_snapshot)

    def names(self) -> dict[str, str]:
        """Return the status of each check as plain text."""
        return {check.value: status.value for check, status in self.checks.items()}

    def having(self, status: Status) -> list[MainCheck]:
        return [check for check in MainCheck if self.checks[check] is status]


class SmokeSummary(Struct, frozen=True):
    """How much of a run a smoke test has really tried."""

    was_started: bool = False
    is_complete: bool = False  # no stage was left out
    samples: int = 0  # that went through the real mapper or reader
    steps: int = 0
    predictions: int = 0
    evaluations: int = 0  # with perfect predictions
    missed_its_step: bool = False  # the run trains, and that could not be tried

    @property
    def ran_the_model(self) -> bool:
        return bool(self.steps or (self.predictions and not self.missed_its_step))
