"""What was really read and compared in a run. Only this decides whether a main check counts as run."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from msgspec import Struct, field

from detcheck.core.coverage import Coverage, MainCheck, Status
from detcheck.core.errors import Unknown
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.rules.run import OutOfTime, Run, opened_data


class Obstacle(NamedTuple):
    """Why something was not read, and the dataset that it concerns."""

    gap: Gap
    split: Split | None = None


class Attempts(Struct):
    """How the parts of one main check ended. Without any, the check does not apply."""

    succeeded: bool = False
    obstacles: list[Obstacle] = field(default_factory=list)

    def attempt(self, topic: Topic, read: Callable[[], object], split: Split | None = None) -> None:
        """Call `read`, and record whether it succeeded."""
        try:
            read()
        except Unknown as unknown:
            self.obstacles.append(Obstacle(Gap(topic, str(unknown), unknown.step), split))
            if isinstance(unknown, OutOfTime):
                self.succeeded = True
        else:
            self.succeeded = True

    def status(self, *, has_undecided_rules: bool) -> Status:
        if not self.succeeded:
            return Status.NOT_CHECKED if self.obstacles else Status.NOT_APPLICABLE
        return Status.PARTLY if self.obstacles or has_undecided_rules else Status.RAN


class Evidence:
    """The attempts at each main check of one run."""

    def __init__(self, run: Run[Plan]) -> None:
        self.run = run
        self.gaps = list(run.plan.unchecked)
        self.attempts = {check: Attempts() for check in MainCheck}
        self._splits: list[Split] = []
        self._has_classes = True
        self._unknown_head: Unknown | None = None
        self._try_datasets()
        self._try_classes()
        self._try_weights()
        for gap in self.gaps:
            for check in gap.topic.stopped_checks:
                self.attempts[check].obstacles.append(Obstacle(gap))

    def uncompared(self) -> list[Obstacle]:
        """Return why the class count was not compared with data that the run uses, unless nothing can be read."""
        if not (self.run.reads_data or self.run.uses_snapshot):
            return []
        found = []
        check = MainCheck.CLASSES if self._has_classes else MainCheck.ANNOTATIONS
        for obstacle in self.attempts[check].obstacles:
            gap = obstacle.gap
            if gap.topic is Topic.TRAINING and self._splits:  # a trainer may be built only to evaluate
                continue
            if gap.topic is Topic.OTHER_LABELS:  # --images has limited how many label images are read
                continue
            is_assumed = gap.topic is Topic.CLASS_COUNT and bool(self._splits)
            if gap not in self.gaps or gap.topic.hides_data or is_assumed:
                found.append(obstacle)
        return found

    def coverage(self, decided: Collection[MainCheck], undecided: Collection[MainCheck]) -> Coverage:
        """Return the run's coverage, given the main checks that have a rule that finished, and one that did not."""
        checks = {check: self.attempts[check].status(has_undecided_rules=check in undecided) for check in MainCheck}
        checks[MainCheck.CONFIG] = self._by_rules(MainCheck.CONFIG, decided, undecided)
        if checks[MainCheck.CONFIG] is not Status.NOT_APPLICABLE:  # a record file on its own has no reader
            checks[MainCheck.READER] = self._reader(checks[MainCheck.ANNOTATIONS], decided, undecided)
        return Coverage(checks, is_incomplete=bool(self.uncompared()), uses_snapshot=self.run.uses_snapshot)

    def _by_rules(self, check: MainCheck, decided: Collection[MainCheck], undecided: Collection[MainCheck]) -> Status:
        has_gaps = check in undecided or bool(self.attempts[check].obstacles)
        if check in decided:
            return Status.PARTLY if has_gaps else Status.RAN
        return Status.NOT_CHECKED if has_gaps else Status.NOT_APPLICABLE

    def _reader(self, annotations: Status, decided: Collection[MainCheck], undecided: Collection[MainCheck]) -> Status:
        """A reader is checked by its own rules, and by what the framework's loader does with the annotations."""
        if any(gap.topic is Topic.MAPPER for gap in self.gaps):
            return Status.NOT_CHECKED
        status = self._by_rules(MainCheck.READER, decided, undecided)
        loading = self.attempts[MainCheck.ANNOTATIONS]
        if annotations is Status.NOT_APPLICABLE:
            return status
        if status is Status.NOT_APPLICABLE:
            return loading.status(has_undecided_rules=False)
        if status is Status.RAN and loading.obstacles:
            return Status.PARTLY
        return status

    def _try_datasets(self) -> None:
        run = self.run
        annotations = self.attempts[MainCheck.ANNOTATIONS]
        images = self.attempts[MainCheck.IMAGES]
        try:
            opened = opened_data(run)
        except Unknown as unknown:
            self.gaps.append(Gap(Topic.ANNOTATIONS, str(unknown), unknown.step))
            return
        self._splits = [split for split in opened if split.role is not Role.TEST]
        for split in self._splits:
            annotations.attempt(Topic.ANNOTATIONS, partial(run.loaded, split), split)
            images.attempt(Topic.IMAGES, partial(run.require_all_images, split), split)
            if not split.has_objects:
                annotations.attempt(Topic.OTHER_LABELS, partial(run.require_all_label_maps, split), split)
        if any(split.role is Role.TEST and run.is_readable(split) for split in opened):
            annotations.succeeded = True
        if any(gap.topic is Topic.IMAGES for gap in self.gaps):
            images.succeeded = False

    def _try_classes(self) -> None:
        classes = self.attempts[MainCheck.CLASSES]
        try:
            self._has_classes = self.run.plan.head is not None
        except Unknown as unknown:
            self._unknown_head = unknown
        with_objects = [split for split in self._splits if split.has_objects]
        if self._has_classes:
            self._try_object_classes(with_objects)
        for split in self._splits:
            if split.has_objects:
                continue
            if self._unknown_head:
                classes.attempt(Topic.CLASS_COUNT, partial(self._read_for_classes, split), split)
            else:
                classes.attempt(Topic.OTHER_LABELS, partial(self.run.require_all_label_maps, split), split)

    def _try_object_classes(self, splits: list[Split]) -> None:
        classes = self.attempts[MainCheck.CLASSES]
        is_first_compared = False
        for split in splits:
            classes.attempt(Topic.CLASS_COUNT, partial(self._read_for_classes, split), split)
            if split is splits[0]:
                is_first_compared = classes.succeeded
        # The rules on the class count stop at the first dataset that cannot be read.
        classes.succeeded = is_first_compared

    def _read_for_classes(self, split: Split) -> None:
        self.run.loaded(split)
        if self._unknown_head:
            raise self._unknown_head
        self.run.class_count(split)

    def _try_weights(self) -> None:
        run = self.run
        weights = self.attempts[MainCheck.WEIGHTS]
        try:
            checkpoints = run.plan.weights
        except Unknown as unknown:
            weights.obstacles.append(Obstacle(Gap(Topic.WEIGHTS, str(unknown), unknown.step)))
            return
        for checkpoint in checkpoints:
            weights.attempt(Topic.WEIGHTS, partial(run.head_shapes if run.uses_snapshot else run.shapes, checkpoint))
