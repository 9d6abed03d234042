"""The plan of a run of the static-graph releases (0.x to 2.0 rc), whose readers contain their own datasets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.plan.limits import Limit
from detcheck.core.plan.model import Anchors, Head
from detcheck.core.plan.training import Schedule
from detcheck.core.plan.weights import Weights
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.paddle.modeling.class_counts import make_head
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.plan import SingleGenerationPlan
from detcheck.frameworks.paddle.static_graph.splits import StaticSplit, read_static_splits

if TYPE_CHECKING:
    from detcheck.core.plan.assigners import Assigner


class StaticPlan(SingleGenerationPlan):
    """A static-graph run. Only its datasets, its class count and the fields of its readers are checked."""

    definitions = "the built-in definitions of PaddleDetection 0.5"
    unchecked = (Gap(Topic.READER, "detcheck does not check the operators and modules of the static graph"),)

    @cached_property
    def splits(self) -> Sequence[StaticSplit]:
        return read_static_splits(self.cfg, lambda: self.head)

    @cached_property
    def head(self) -> Head:
        classes = self.cfg.top("num_classes", int)
        for name, section in self.cfg.root.entries.items():
            if section.get("num_classes") not in (None, classes.value) and "RPN" not in str(name):
                raise Unknown(f"{name} has its own num_classes, and detcheck does not read static-graph modules")
        if str(self.cfg.root.get("architecture")).startswith("YOLO"):
            error = "IndexError: index {0} is out of bounds for axis 1 with size {1}, in a worker"
            return make_head(self.cfg, classes, lambda label: crashes(error.format(label + 6, classes.value + 6)))
        error = "OutOfRangeError: label value should less than the shape of axis dimension"
        return make_head(self.cfg, classes, lambda _: crashes(error))

    @property
    def weights(self) -> Sequence[Weights]:
        if self.cfg.root.get("pretrain_weights" if self.launch.mode.trains else "weights"):
            raise Unknown("detcheck does not read static-graph weights")
        return ()

    @property
    def schedule(self) -> Schedule | None:
        if self.launch.mode.trains:
            raise NotApplicable("detcheck does not read the schedulers of the static graph")
        return None

    @property
    def limits(self) -> Sequence[Limit]:
        raise Unknown("detcheck does not read the post-processing of the static graph")

    @property
    def anchors(self) -> Anchors | None:
        raise Unknown("detcheck does not read the anchors of the static graph")

    @property
    def assigner(self) -> Assigner | None:
        raise Unknown("detcheck does not read the anchors of the static graph")
