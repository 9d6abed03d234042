"""Short ways to write the rows of a loader's table of reactions."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.outcome import Outcomes
from detcheck.core.plan.splits import Reaction


class Reactions(Struct, frozen=True):
    """Builds reactions whose sentence names one framework."""

    outcomes: Outcomes

    def crashes(self, defect: Defect, error: str, fix: str = "") -> Reaction:
        """Return a reaction that stops the run with this exception."""
        return Reaction(defect, self.outcomes.crashes(error), fix=fix)

    def drops(self, defect: Defect, how: str, fix: str = "") -> Reaction:
        """Return a reaction that drops the row, with a warning. `how` completes "runs, but"."""
        return Reaction(defect, self.outcomes.degraded(how), drops=True, fix=fix)


def skips(defect: Defect) -> Reaction:
    """Return a reaction that drops the row without a finding."""
    return Reaction(defect, None, drops=True)


def misread_boxes(outcomes: Outcomes) -> Iterator[Reaction]:
    """Yield the reactions to boxes in another format. No loader can detect the format from the numbers."""
    wrong = outcomes.wrong_result
    yield Reaction(Defect.CORNER_BOX, wrong("reads the second corner as width and height, so every box is too large"))
    yield Reaction(
        Defect.CENTRE_BOX, wrong("reads the center as the top left corner, so every box is off by half its size")
    )
    yield Reaction(Defect.NORMALISED_BOX, wrong("reads them as pixels, so the objects shrink into the top left corner"))
