"""The split of a dataset class that detcheck does not know, from the records that a smoke test has handed back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.outcome import Outcome
from detcheck.core.plan.model import Head
from detcheck.core.plan.sources import Format, Input, Source
from detcheck.core.plan.splits import Reaction
from detcheck.frameworks.common.reactions import skips
from detcheck.frameworks.common.recorded import LoadedImage, recorded_source
from detcheck.frameworks.mmdetection.data import loaders
from detcheck.frameworks.mmdetection.data.splits import DatasetSplit


class LoadedDataset(Struct, frozen=True):
    classes: Sequence[str]
    images: Sequence[LoadedImage]


class RecordedSplit(DatasetSplit):
    format = Format.VOC  # as there, and unlike in a COCO file, a label is the position of its name
    has_own_loader = False  # what it loads is known now

    def __init__(self, split: DatasetSplit, loaded: LoadedDataset, get_head: Callable[[], Head | None]) -> None:
        super().__init__(split.context, split.dataset, split.role)
        self._loaded = loaded
        self._get_head = get_head
        self.metrics = split.metrics
        self._metric = None  # its files are not known, so neither is the metric that reads them

    @cached_property
    def source(self) -> Source:
        return recorded_source(self.name, self._loaded.images, dict(enumerate(self._loaded.classes)), self._get_head)

    @cached_property
    def inputs(self) -> Sequence[Input]:
        return ()

    def labels(self, categories: Sequence[object]) -> Sequence[int]:
        return range(len(categories))

    def unless_names_are_edited(self, outcome: Outcome) -> Outcome:
        return outcome

    @cached_property
    def loader(self) -> Sequence[Reaction]:
        reactions = [skips(Defect.UNKNOWN_CATEGORY), skips(Defect.NAN_BOX)]
        is_read_as_usual = [step.kind for step in self.steps[:1]] == ["LoadImageFromFile"]
        if is_read_as_usual and not self.steps[0].get("backend_args") and all(step.spec for step in self.steps):
            reactions += loaders.records(self.context.launch.environment)
        return reactions
