"""The plan of one run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from detcheck.core.component import Component
from detcheck.core.constraints.table import ConstraintTable
from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.launch import Launch
from detcheck.core.outcome import Outcomes
from detcheck.core.place import Place, Related
from detcheck.core.plan.limits import Limit
from detcheck.core.plan.model import Anchors, DependentClassCount, Head
from detcheck.core.plan.pixels import Pixels
from detcheck.core.plan.splits import Split
from detcheck.core.plan.training import Schedule
from detcheck.core.plan.weights import Weights
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.core.versions import Clash

if TYPE_CHECKING:
    from detcheck.core.plan.assigners import Assigner

_NO_CONSTRAINTS = ConstraintTable([])


class Plan(ABC):
    """One run of one config. The shared checks see only this, so each of them holds for every framework.

    A subclass overrides what its run has. The defaults describe a run without data, head, weights or schedule.
    """

    config: str  # the path of the config
    is_label_file = False  # the file only lists classes, and describes no run
    launch: Launch
    outcomes: Outcomes

    @property
    @abstractmethod
    def definitions(self) -> str:
        """Where the names of the framework's classes and arguments come from: a built-in table or the user's copy."""

    @property
    def environment(self) -> Environment:
        """The Python environment that will run it."""
        return self.launch.environment

    @property
    def clashes(self) -> Iterable[Clash]:
        """The versions of packages with which this run would crash."""
        return ()

    @property
    def components(self) -> Iterable[Component]:
        """Everything that the run builds from its config."""
        return ()

    @property
    def constraints(self) -> ConstraintTable:
        """What the framework requires of the arguments of the components."""
        return _NO_CONSTRAINTS

    @property
    def splits(self) -> Sequence[Split]:
        """The datasets, with the training set first."""
        return ()

    @property
    def label_splits(self) -> Sequence[Split]:
        """The label images that the run reads, each set as a split whose source has `label_maps`."""
        return ()

    @property
    def head(self) -> Head | None:
        """The class count. It is None for a model that does not classify, such as a keypoint model."""
        return None

    @property
    def dependent_counts(self) -> Sequence[DependentClassCount]:
        """The other class counts in the config, which must agree with that of the head."""
        return ()

    @property
    def weights(self) -> Sequence[Weights]:
        """The checkpoints that the run loads."""
        return ()

    @property
    def schedule(self) -> Schedule | None:
        """The length of training and of its phases. It is None for a run that does not train."""
        return None

    @property
    def anchors(self) -> Anchors | None:
        """The anchor boxes. It is None for a model without anchors."""
        return None

    @property
    def assigner(self) -> Assigner | None:
        """How the first stage of the model gets its positive samples. It is None if a box of any size gets one."""
        return None

    @property
    def limits(self) -> Sequence[Limit]:
        """The steps that drop boxes when the model predicts, in their order."""
        return ()

    @property
    def pixels(self) -> Pixels:
        """How its images are decoded, flipped and normalized."""
        return Pixels()

    @property
    def unchecked(self) -> Iterable[Gap]:
        """What the run does that no check looks at."""
        return ()

    def smoke_test_would_close(self, gap: Gap) -> bool:
        """Return whether `--smoke` would check what a gap leaves open, if its step does not say so already."""
        return False

    def changed_code(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Sequence[str]:
        """Return the classes and functions that an error relies on, and that differ in the user's copy.

        If there are any, the error becomes a warning. `subjects` has what the check was called with, such as a split.
        """
        return ()

    def doubt_about(self, finding: Finding, topic: Topic) -> Unknown | None:
        """Return why a finding may not hold for the real run. Its check is then listed as not checked."""
        return None

    def included_via(self, path: str) -> Sequence[Related]:
        """Return the lines that include a file in the config, the nearest first."""
        return ()

    def file_to_edit(self, place: Place) -> str:
        """Return the file in which the user should change the value at this place. It is never a shared base."""
        return self.config

    def is_own_place(self, place: Place) -> bool:
        """Return whether a place is in the config itself or in the command, and not in a base."""
        return place.path == self.config
