"""A rule is a name and a manual page. The checks that report it are separate: see `checks.py`."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from enum import Enum
from typing import ClassVar

from detcheck.core.edit import Edit
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place, Related
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic

RULES: dict[str, type[Rule]] = {}  # every rule whose module has been imported, by name


class Blocked(Enum):
    """What cannot be read if a rule has a finding. A report does not list it again as not checked."""

    NOTHING = "nothing"
    DATASET = "the dataset of the finding"
    WEIGHTS = "the weights"
    CONFIG = "the config and all its datasets, if the finding is an error"


class Rule:
    """Subclass this to define a rule. The docstring of the subclass is its page in `detcheck explain` and the manual.

    A page starts with one sentence that says what the rule finds. Then come the headings `## Why is this bad?`,
    `## Example` and `## Fix`. The tests run the example and the fix; CONTRIBUTING.md describes how to write them.
    """

    name: ClassVar[str]  # users write it in their settings, so it never changes
    topic: ClassVar[Topic]
    blocks: ClassVar[Blocked] = Blocked.NOTHING
    can_be_ignored: ClassVar[bool] = True
    depends_on_machine: ClassVar[bool] = False  # --smoke lists its findings as not checked, and still runs
    frameworks: ClassVar[tuple[str, ...]] = ()  # for a shared rule that only some frameworks report: their names
    not_for: ClassVar[tuple[str, ...]] = ()  # or, if all but a few do, the names of those few

    def __init_subclass__(cls) -> None:
        if cls.name in RULES:
            raise ValueError(f"the rule {cls.name} is already defined in {RULES[cls.name].__module__}")
        RULES[cls.name] = cls

    @classmethod
    def page(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "")

    @classmethod
    def summary(cls) -> str:
        """Return the first paragraph of the page, on one line."""
        return cls.page().partition("\n\n")[0].replace("\n", " ")

    @classmethod
    def at(
        cls,
        where: Place | Setting[object],
        message: str,
        outcome: Outcome,
        *,
        fix: str = "",
        related: Iterable[Related | Setting[object]] = (),
        edit: Edit | None = None,
        cause: str = "",
    ) -> Finding:
        """Return a finding of this rule.

        `where` is the line to edit, and `related` the other side of the comparison. Give an `edit` only if there is
        one right answer. Findings with the same `cause` are shown as one.
        """
        place = where.place if isinstance(where, Setting) else where
        shown = [Related(other.place, str(other)) if isinstance(other, Setting) else other for other in related]
        return Finding(place, message, outcome, fix, shown, edit, cause, cls.name)
