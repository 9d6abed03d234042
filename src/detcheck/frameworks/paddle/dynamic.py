"""The plan of a PaddleDetection 2.x run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from detcheck.core.component import Component
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.plan.limits import Limit
from detcheck.core.plan.model import Anchors, DependentClassCount, Head
from detcheck.core.plan.splits import Role
from detcheck.core.plan.training import Schedule
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.core.versions import Clash
from detcheck.frameworks.paddle.checkpoints import Checkpoint, read_checkpoints
from detcheck.frameworks.paddle.clashes import find_clashes
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.constraints.subjects import constrained_components, used_modules
from detcheck.frameworks.paddle.constraints.table import PaddleConstraints, constraints_for
from detcheck.frameworks.paddle.inventory import list_built_components
from detcheck.frameworks.paddle.learning_rate import read_schedule
from detcheck.frameworks.paddle.modeling import class_counts
from detcheck.frameworks.paddle.modeling.limits import prediction_limits
from detcheck.frameworks.paddle.pipeline.pixels import ReaderPixels
from detcheck.frameworks.paddle.pipeline.readers import Reader, read_reader
from detcheck.frameworks.paddle.pipeline.sections import read_splits
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit
from detcheck.frameworks.paddle.plan import PaddlePlan, SingleGenerationPlan
from detcheck.frameworks.paddle.reliance import Error, relied_on
from detcheck.frameworks.paddle.run_config import PREFIXES, TRACKING_METRICS
from detcheck.frameworks.paddle.text_numbers import TextNumber, find_text_numbers

if TYPE_CHECKING:
    from detcheck.core.plan.assigners import Assigner


class Paddle2Plan(PaddlePlan):
    """A run of PaddleDetection 2.x."""

    is_mixed = False

    @property
    def definitions(self) -> str:
        return self.cfg.registry.origin

    @property
    def unchecked(self) -> Iterator[Gap]:
        yield from (edit.gap for edit in self.cfg.edited.unknown_edits)
        yield from self.cfg.edited.later_runs
        if self.cfg.metric in TRACKING_METRICS:
            yield Gap(Topic.EVALUATOR, "detcheck does not check the evaluation of trackers")
        if self.launch.resume or not self.launch.mode.trains:
            yield Gap(Topic.WEIGHTS, "only the head and the size of the model are compared, not every tensor")
        if self.launch.overlay:
            reason = "detcheck does not check teachers, pruning or quantization"
            yield Gap(Topic.CONFIG, reason, "to check the model itself in full, check once without --slim_config")
        if self.launch.mode.trains and self.cfg.root.get("ssod_method") and self.cfg.root.at("UnsupTrainDataset"):
            yield Gap(Topic.SOME_IMAGES, "detcheck does not read UnsupTrainDataset")

    def smoke_test_would_close(self, gap: Gap) -> bool:
        has_own_dataset = any(split.opened and not split.has_known_class for split in self.splits)
        return has_own_dataset and self.launch.mode is not Mode.INFER and not self.cfg.root.get("ssod_method")

    @cached_property
    def splits(self) -> Sequence[DynamicSplit]:
        return read_splits(self.cfg, self.readers, lambda: self.head, is_mixed=self.is_mixed)

    @cached_property
    def readers(self) -> dict[Role, Reader]:
        return {role: read_reader(self.cfg.builder, f"{PREFIXES[role]}Reader", role) for role in Role}

    @cached_property
    def opened_readers(self) -> list[Reader]:
        return [self.readers[role] for role in self.cfg.roles]

    @cached_property
    def head(self) -> Head | None:
        return class_counts.read_head(self.cfg)

    @cached_property
    def dependent_counts(self) -> Sequence[DependentClassCount]:
        train = self.readers[Role.TRAIN]
        return class_counts.dependent_counts(self.cfg, train.component, train.steps)

    @cached_property
    def weights(self) -> Sequence[Checkpoint]:
        return read_checkpoints(self.cfg)

    @property
    def limits(self) -> Sequence[Limit]:
        return prediction_limits(self.cfg)

    @property
    def anchors(self) -> Anchors | None:
        from detcheck.frameworks.paddle.assignment.anchors import read_anchors

        return read_anchors(self.cfg)

    @cached_property
    def assigner(self) -> Assigner | None:
        from detcheck.frameworks.paddle.assignment.assigners import read_assigner

        return read_assigner(self.cfg, self.readers[Role.TRAIN])

    @property
    def schedule(self) -> Schedule | None:
        return read_schedule(self.cfg)


class DynamicPlan(Paddle2Plan, SingleGenerationPlan):
    """A 2.x run whose config is written for 2.x. Most checks of PaddleDetection are for this class."""

    @cached_property
    def built_components(self) -> list[PaddleComponent]:
        """Every class that the run builds, even if it never calls it."""
        return list_built_components(self.cfg, self._data_components)

    @cached_property
    def pixels(self) -> ReaderPixels:
        return ReaderPixels(self.cfg, self.readers)

    @cached_property
    def text_numbers(self) -> list[TextNumber]:
        """The numbers that YAML reads as text."""
        return list(find_text_numbers(self.cfg, self.built_components))

    @property
    def components(self) -> Iterator[Component]:
        return constrained_components(self.cfg, self._data_components, self.text_numbers)

    @property
    def constraints(self) -> PaddleConstraints:
        return constraints_for(self.cfg.registry)

    @property
    def clashes(self) -> Iterator[Clash]:
        yield from super().clashes
        if self.cfg.registry.package and self.cfg.names_model:
            yield from find_clashes(self.cfg, {module.kind for module in used_modules(self.cfg)})

    def changed_code(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Sequence[str]:
        if self.cfg.registry.package is None:
            return ()
        error = Error(finding, subjects, self.cfg, self.built_components, self.splits)
        return self.cfg.registry.changed_code(relied_on(error, topic))

    @cached_property
    def _data_components(self) -> list[PaddleComponent]:
        """The datasets, readers and operators that the run opens."""
        found = [split.known_component for split in self.splits if split.opened and split.known_component]
        for reader in self.opened_readers:
            found.append(reader.component)
            for step in reader.steps:
                found += step.walk()
        return found


class MixedPlan(Paddle2Plan):
    """A 2.x run that fails because of keys of the static graph. Its other problems would only be results of that."""

    is_mixed = True
