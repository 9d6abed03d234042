"""A problem that a check has found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from detcheck.core.edit import Edit
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Place, Related


class DatasetName(Struct, frozen=True):
    """The names by which the settings can refer to a dataset."""

    name: str
    files: tuple[str, ...]  # its annotation files on this machine, if they are known


@dataclass(frozen=True)
class Finding:
    """A problem at one place. A check builds it with `Rule.at`."""

    place: Place
    message: str
    outcome: Outcome
    fix: str = ""
    related: Sequence[Related] = ()
    edit: Edit | None = None  # what --fix does; given only where there is one right answer
    cause: str = ""  # findings of one rule with the same cause, such as a missing folder, are shown as one
    rule: str = ""
    config: str = ""  # filled in by the engine
    datasets: Sequence[DatasetName] = ()  # the datasets that it is about

    @property
    def severity(self) -> Severity:
        return self.outcome.severity

    @property
    def consequence(self) -> str:
        return self.outcome.consequence
