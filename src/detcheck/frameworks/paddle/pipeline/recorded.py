"""The split of a dataset class that detcheck does not know, from the records that a smoke test has handed back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from detcheck.core.defects import Defect
from detcheck.core.plan.loading import LoadedCounts
from detcheck.core.plan.sources import Input, Source
from detcheck.core.plan.splits import Reaction
from detcheck.frameworks.common.reactions import skips
from detcheck.frameworks.common.recorded import recorded_source
from detcheck.frameworks.paddle.data import loaders
from detcheck.frameworks.paddle.data.splits import DatasetTraits
from detcheck.frameworks.paddle.observed import LoadedDataset
from detcheck.frameworks.paddle.outcomes import degraded
from detcheck.frameworks.paddle.pipeline.operators import OPERATORS
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit


class RecordedSplit(DynamicSplit):
    @property
    def _dataset(self) -> LoadedDataset:
        dataset = self.cfg.observed.datasets[self.name]
        assert dataset
        return dataset

    @property
    def traits(self) -> DatasetTraits:
        return DatasetTraits(fixed_fields=self._dataset.fields)

    @cached_property
    def source(self) -> Source:
        names = {label: name for name, label in self._dataset.labels.items()}
        return recorded_source(self.name, self._dataset.images, names, self.get_head)

    @cached_property
    def inputs(self) -> Sequence[Input]:
        return ()

    @property
    def limit(self) -> int | None:
        return None  # the records are those that it has kept

    @cached_property
    def loader(self) -> Sequence[Reaction]:
        reactions = [skips(Defect.UNKNOWN_CATEGORY), skips(Defect.NAN_BOX)]
        if self._is_read_as_usual:
            reactions.append(loaders.REACTIONS.crashes(Defect.FILE_MISSING, "FileNotFoundError, in Decode"))
            for defect in (Defect.EMPTY_BOX, Defect.ALL_ZERO_BOX):
                reactions.append(Reaction(defect, degraded("keeps them, although they have no area"), drops=True))
            reactions += loaders.decoding(self.cfg.launch.environment)
        return reactions

    @property
    def _is_read_as_usual(self) -> bool:
        """Whether the reader opens the image files with Decode, and takes the boxes as corners in pixels."""
        kinds = [step.kind for step in self.reader.steps]
        has_own_operator = any(step.kind not in OPERATORS and not step.observed for step in self.reader.steps)
        converts_boxes = "Norm2PixelBbox" in kinds or "BboxCXCYWH2XYXY" in kinds
        return (
            kinds[:1] == ["Decode"] and "image" not in self._dataset.fields and not (has_own_operator or converts_boxes)
        )

    def count_samples(self, loaded: LoadedCounts) -> int:
        repeats = self.component.arguments.get("repeat")
        return len(self._dataset.images) * (repeats.setting("repeat").of_type(int).value if repeats else 1)
