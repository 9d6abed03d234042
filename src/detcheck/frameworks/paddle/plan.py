"""What the plans of both generations of PaddleDetection have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Place, Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.core.versions import Clash
from detcheck.frameworks.common import pycocotools
from detcheck.frameworks.paddle.data.splits import PaddleSplit, find_split
from detcheck.frameworks.paddle.outcomes import OUTCOMES
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix


class PaddlePlan(Plan):
    """A run of any release of PaddleDetection."""

    outcomes = OUTCOMES

    def __init__(self, cfg: RunConfig) -> None:
        self.cfg = cfg
        self.config = cfg.path
        self.launch = cfg.launch

    @property
    @abstractmethod
    def splits(self) -> Sequence[PaddleSplit]: ...

    @property
    def clashes(self) -> Iterator[Clash]:
        uses_cocoeval = self.cfg.metric in ("COCO", "KeyPointTopDownCOCOEval")
        if self.launch.mode.evaluates and uses_cocoeval and not self.cfg.root.get("save_prediction_only"):
            yield pycocotools.REMOVED_NUMPY_ALIAS

    def doubt_about(self, finding: Finding, topic: Topic) -> Unknown | None:
        for edit in self.cfg.edited.unknown_edits:
            if edit.may_affect(finding, topic, self.cfg.root):
                return Unknown(edit.gap.reason, step=edit.gap.step)
        return None

    def file_to_edit(self, place: Place) -> str:
        return place.path if has_suffix(place.path, *PYTHON_SUFFIXES) else self.cfg.file

    def is_own_place(self, place: Place) -> bool:
        return place.path in (self.config, self.file_to_edit(place))

    def split(self, role: Role) -> PaddleSplit:
        """Return the split with this role. Raises `Unknown` if the config has none."""
        return find_split(self.splits, role)

    def included_via(self, path: str) -> Sequence[Related]:
        return self.cfg.resolved.included_via(path)


class SingleGenerationPlan(PaddlePlan):
    """A run whose config is written for its own generation: the static graph, or 2.x."""
