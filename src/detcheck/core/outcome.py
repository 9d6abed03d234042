"""What happens to a run that has a problem. This decides the severity of the finding."""

from __future__ import annotations

from enum import Enum

from msgspec import Struct

from detcheck.utils.records import replace


class Severity(str, Enum):
    ERROR = "error"  # the run crashes, hangs, or ends with wrong labels, metrics or weights
    WARNING = "warning"  # it runs, but drops or ignores part of the data or the config
    NOTE = "note"  # expected, and worth knowing

    @property
    def rank(self) -> int:
        """A number for sorting, which is 0 for the most severe."""
        return list(Severity).index(self)


class Outcome(Struct, frozen=True):
    """What the framework does about a problem, as a severity and a sentence."""

    severity: Severity
    consequence: str
    versions: str = ""  # see `only_with`
    otherwise: Outcome | None = None

    def only_with(self, versions: str, *, otherwise: Outcome | None = None) -> Outcome:
        """Return an outcome that holds only for some versions, such as "pycocotools>=2.0.9,<2.0.11".

        With other versions, `otherwise` happens, or nothing. The engine decides that for the run's environment.
        """
        return replace(self, versions=versions, otherwise=otherwise)


class Outcomes(Struct, frozen=True):
    """Builds outcomes whose sentence names one framework."""

    framework: str

    def crashes(self, error: str) -> Outcome:
        """Return an error: the run stops with this exception."""
        return Outcome(Severity.ERROR, f"{self.framework} fails with: {error}")

    def wrong_result(self, what: str) -> Outcome:
        """Return an error: the run finishes with wrong labels, metrics or weights. `what` completes "runs, but"."""
        return Outcome(Severity.ERROR, f"{self.framework} runs, but {what}")

    def degraded(self, what: str) -> Outcome:
        """Return a warning: the run drops or ignores part of its data or config. `what` completes "runs, but"."""
        return Outcome(Severity.WARNING, f"{self.framework} runs, but {what}")


def harmless(what: str) -> Outcome:
    """Return a note: the run does something that is expected, and worth knowing."""
    return Outcome(Severity.NOTE, what)
