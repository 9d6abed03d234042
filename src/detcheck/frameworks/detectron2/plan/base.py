"""What the run of one model has in common for a yacs config and a LazyConfig."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from detcheck.config.files import first_bytes
from detcheck.core.constraints.table import ConstraintTable
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Related
from detcheck.core.plan.limits import Limit
from detcheck.core.plan.model import Anchors, Head
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.core.versions import Clash
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.checkpoints import Checkpoint, Zoo
from detcheck.frameworks.detectron2.config import live
from detcheck.frameworks.detectron2.constraints.table import CONSTRAINTS
from detcheck.frameworks.detectron2.data.catalog import Catalog, Loader
from detcheck.frameworks.detectron2.data.label_splits import LabelSplit, label_splits
from detcheck.frameworks.detectron2.data.live_catalog import LiveCatalog
from detcheck.frameworks.detectron2.data.removed_names import REMOVED_NAMES, RemovedName, removed_name_clashes
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.outcomes import OUTCOMES
from detcheck.frameworks.detectron2.plan.head import head_of
from detcheck.frameworks.detectron2.plan.limits import prediction_limits
from detcheck.frameworks.detectron2.plan.pixels import ModelPixels
from detcheck.frameworks.detectron2.reliance import changed_code
from detcheck.frameworks.detectron2.resuming import Resumption, last_checkpoint
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.utils.records import replace

if TYPE_CHECKING:
    from detcheck.core.plan.assigners import Assigner


class ModelPlan(Plan):
    """The run of one model. A check for this class holds for both kinds of config."""

    outcomes = OUTCOMES

    def __init__(self, settings: Settings, launch: Launch, definitions: str, zoo: Zoo) -> None:
        self.settings = settings
        self.config = settings.config.path
        self.launch = launch
        self.is_live = self.config == live.NAME
        self.is_assigned = self.is_live  # its values are set in Python, where no merge compares their types
        self.catalog = LiveCatalog(launch) if self.is_live else Catalog(launch)
        self._definitions = definitions
        self._zoo = zoo

    @property
    def definitions(self) -> str:
        return self._definitions

    @property
    def constraints(self) -> ConstraintTable:
        return CONSTRAINTS

    def changed_code(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Sequence[str]:
        return changed_code(self.environment, finding, subjects)

    def smoke_test_would_close(self, gap: Gap) -> bool:
        return self.launch.entry_point is not None and os.path.isfile(self.launch.entry_point)

    def included_via(self, path: str) -> Sequence[Related]:
        return self.settings.config.included_via(path)

    def uses(self, role: Role) -> bool:
        """Return whether the run opens the datasets with this role."""
        return self.launch.mode.trains if role is Role.TRAIN else self.launch.mode.evaluates

    @property
    def splits(self) -> Sequence[NamedSplit]:
        return ()

    @cached_property
    def label_splits(self) -> Sequence[LabelSplit]:
        return label_splits(self.splits)

    @property
    def clashes(self) -> Iterator[Clash]:
        restored = [removed for removed in REMOVED_NAMES if self.restores(removed)]
        return removed_name_clashes(self.splits, self.environment, restored)

    def restores(self, removed: RemovedName) -> bool:
        """Return whether the user's code gives a library a name that it has removed, as `np.bool = bool` does."""
        if self.is_live:
            return removed.name in getattr(sys.modules.get(removed.module), "__dict__", ())
        script = first_bytes(self.launch.entry_point) if self.launch.entry_point else b""
        return bool(re.search(rb"\.%b\s*=[^=]" % removed.name.encode(), script))

    @property
    def tests(self) -> Setting[object] | None:
        """`DATASETS.TEST`, if a trainer iterates over it."""
        return None

    @property
    def head(self) -> Head | None:
        count = self.settings.class_count
        if count is None:
            return None
        opened = [split for split in self.splits if split.opened]
        if count.is_shared and opened and not opened[0].has_only_objects:
            return None  # the checks of the label images compare it
        rejects = any(split.rejects_unlisted_classes for split in opened)
        by_id = any(split.labels_by_id for split in opened)
        return replace(head_of(count, rejects_unlisted=rejects), by_id=by_id)

    @property
    def limits(self) -> Sequence[Limit]:
        return prediction_limits(self.settings)

    @property
    def anchors(self) -> Anchors | None:
        from detcheck.frameworks.detectron2.plan.assigner import anchors_of

        return anchors_of(self.settings)

    @cached_property
    def assigner(self) -> Assigner | None:
        from detcheck.frameworks.detectron2.plan.assigner import assigner_of

        return assigner_of(self.settings)

    @cached_property
    def pixels(self) -> ModelPixels:
        return ModelPixels(self.settings, self.splits, has_predictor=self.predicts_from_images)

    @cached_property
    def weights(self) -> Sequence[Checkpoint]:
        if self._last_checkpoint is not None:
            return self.checkpoints(self._last_checkpoint, fine_tunes=False)
        path = self.settings.get(Key.WEIGHTS, (str, type(None)))
        return self.checkpoints(path, fine_tunes=self.launch.mode.trains)

    def checkpoints(self, path: Setting[str], *, fine_tunes: bool, may_arrive: str = "") -> list[Checkpoint]:
        """Return what a checkpointer loads for this path."""
        if not path.value and fine_tunes:
            return []
        path = replace(path, value=path.value or "")
        return [Checkpoint(path, self.settings, self._zoo, fine_tunes=fine_tunes, may_arrive=may_arrive)]

    @cached_property
    def _last_checkpoint(self) -> Setting[str] | None:
        if not self.launch.resume:
            return None
        try:
            return last_checkpoint(self.settings.get(Key.OUTPUT_DIR, str), self.launch)
        except Unknown:
            return None  # the constraint on that key reports the reason

    @property
    def resumption(self) -> Resumption | None:
        """The earlier training that this one continues, if there is one."""
        if self._last_checkpoint is None or not self.launch.mode.trains:
            return None
        return Resumption(self.weights[0])

    @property
    def predicts_from_images(self) -> bool:
        """Whether a `DefaultPredictor` runs the model."""
        return self.launch.mode is Mode.INFER and not self.launch.script

    @property
    def assumes_default_trainer(self) -> bool:
        """Whether nothing shows which mapper and evaluator will be used, as for a live cfg or a YAML file alone."""
        return self.launch.entry_point is None or bool(self.launch.script)

    @property
    def starts_from_scratch(self) -> bool:
        """Whether it is known to train without loading any weights."""
        if not self.launch.mode.trains or self.launch.script or self.weights:
            return False
        # A file that does not mention the weights may get them from its command or its script.
        is_whole_run = self.is_live or self.launch.entry_point is not None
        return is_whole_run or not self.settings.get(Key.WEIGHTS).is_default

    def unread_data(self) -> Iterator[Gap]:
        """Yield the parts of the datasets, and of their processing, that detcheck does not read."""
        for split in self.splits:
            if not split.opened:
                continue
            if split.own_processing:
                yield Gap(Topic.MAPPER, split.own_processing, steps.TRY_TRAINING, split.place)
            try:
                yield from self._unread_files(split)
            except Unknown:
                continue  # the checks of the dataset, or of the class count, report the reason

    def _unread_files(self, split: NamedSplit) -> Iterator[Gap]:
        registration = split.registration
        source = registration.source
        if registration.may_get_images and source and os.path.isfile(self.launch.locate(source.annotations)):
            yield Gap(Topic.SOME_IMAGES, "the script fetches files before it loads its datasets", steps.CHECK_LIVE)
        if registration.loader is Loader.LVIS:
            yield Gap(Topic.IMAGES, f"{split.name} takes its image paths from coco_url", steps.TRY_TRAINING)
        if self.settings.has_semantic_head and not (split.label_source or split.has_only_objects):
            yield Gap(Topic.OTHER_LABELS, f"the label images of {split.name} are not known", registration.step)
