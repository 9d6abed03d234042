"""The split of a dataset class that detcheck does not know, from the records that a smoke test has handed back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from detcheck.core.defects import Defect
from detcheck.core.plan.loading import LoadedCounts
from detcheck.core.plan.sources import Format, Input, Records, Source
from detcheck.core.plan.splits import Reaction
from detcheck.frameworks.common.reactions import skips
from detcheck.frameworks.paddle.data import loaders
from detcheck.frameworks.paddle.data.splits import DatasetTraits
from detcheck.frameworks.paddle.observed import LoadedDataset, LoadedImage
from detcheck.frameworks.paddle.outcomes import degraded
from detcheck.frameworks.paddle.pipeline.operators import OPERATORS
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit

_CORNERS = 0  # the bbox_mode of `datasets/in_memory.py`
_MAX_CLASSES = 100_000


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
        dicts = [_as_dict(image) for image in self._dataset.images]
        return Source(Format.COCO, f"<{self.name}>", records=Records(lambda: dicts, self._class_names))

    def _class_names(self) -> list[str]:
        """A subclass that merges or drops classes often keeps the names of its parent. Then none of them is used."""
        highest = max((label for image in self._dataset.images for label, _ in image.objects), default=0)
        names = {label: name for name, label in self._dataset.labels.items()}
        head = self.get_head()
        count = head.classes.value if head else len(names)
        if len(names) != count and highest < count:
            names = {}
        return [names.get(label, "") for label in range(min(max(count, highest + 1), _MAX_CLASSES))]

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


def _as_dict(image: LoadedImage) -> dict[str, object]:
    objects = [{"bbox": list(box), "bbox_mode": _CORNERS, "category_id": label} for label, box in image.objects]
    size = dict(zip(("width", "height"), image.size or (), strict=False))
    return {"file_name": image.file, "annotations": objects, **size}
