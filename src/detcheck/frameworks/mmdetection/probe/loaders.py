"""Drives the real data loaders with samples that the probe chooses, and reads the records of their datasets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.messages import Stage

# Others may pair the samples of several datasets, or address the frames of a video.
_PLAIN_SAMPLERS = ("DefaultSampler", "InfiniteSampler", "ClassAwareSampler", "RandomSampler", "SequentialSampler")
_WRAPPERS = ("RepeatDataset", "ClassBalancedDataset", "MultiImageMixDataset")


class Loader:
    """The data loader of a loop."""

    def __init__(self, probe: Probe, key: str, real: Any) -> None:
        self._probe = probe
        self.real = real
        self.batch_size: int = real.batch_size or getattr(real.batch_sampler, "batch_size", 1)
        self.datasets = dict(_innermost(f"{key}.dataset", real.dataset))  # by their names in the config
        self.split = next(iter(self.datasets)) if len(self.datasets) == 1 else f"{key}.dataset"
        self.files: list[str] = []  # empty if its samples cannot be chosen
        sampler = getattr(real.batch_sampler, "sampler", real.sampler)
        if type(sampler).__name__ in _PLAIN_SAMPLERS and hasattr(real.dataset, "get_data_info"):
            one_pass = real.dataset.dataset if type(real.dataset).__name__ == "RepeatDataset" else real.dataset
            self.files = [str(self.record(index).get("img_path", f"sample {index}")) for index in range(len(one_pass))]

    def record(self, index: int) -> Mapping[str, Any]:
        record: Mapping[str, Any] = self.real.dataset.get_data_info(index)
        return record

    def order(self) -> tuple[list[int], list[int]]:
        """Return the samples that the facts single out, and the others."""
        return self._probe.order_of_samples(self.split, self.files, also=list(self.datasets))

    def load(self, indices: Sequence[int]) -> Any:
        """Return the batch of these samples or, without any, the first batch of the real sampler."""
        if not indices:
            return next(iter(self.real))
        return self.real.collate_fn([self.real.dataset[index] for index in indices])

    def describe(self, indices: Sequence[int]) -> str:
        return f"{' and '.join(self.files[index] for index in indices) or 'the first batch'} of {self.split}"

    def try_samples(self) -> None:
        if self.files:
            self._probe.try_samples(self.split, self.files, self.load, also=list(self.datasets))
        else:
            reason = f"the samples of {self.split} cannot be chosen, so only its first batch is loaded"
            self._probe.not_checked(Stage.SAMPLES, reason)


def _innermost(name: str, dataset: Any) -> Iterator[tuple[str, Any]]:
    kind = type(dataset).__name__
    if kind == "ConcatDataset":
        for index, inner in enumerate(dataset.datasets):
            yield from _innermost(f"{name}.datasets.{index}", inner)
    elif kind in _WRAPPERS:
        yield from _innermost(f"{name}.dataset", dataset.dataset)
    else:
        yield name, dataset


def objects_of(record: Mapping[str, Any]) -> list[tuple[int, list[float]]] | None:
    """Return the label and the corners of each object that is not ignored, or None if the record has another form."""
    try:
        objects = [
            (int(instance["bbox_label"]), [float(value) for value in instance["bbox"]])
            for instance in record["instances"]
            if not instance.get("ignore_flag")
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    return objects if all(len(corners) == 4 for _, corners in objects) else None


def size_of(record: Mapping[str, Any]) -> tuple[int, int] | None:
    try:
        return int(record["width"]), int(record["height"])
    except (KeyError, TypeError, ValueError):
        return None


def describe_dataset(dataset: Any) -> dict[str, Any] | None:
    """Return the records of a dataset, or None if they are not the usual ones or may not reach the pipeline as such."""
    from mmengine.dataset import BaseDataset

    methods = ("__getitem__", "prepare_data")
    if any(getattr(type(dataset), name, None) is not getattr(BaseDataset, name) for name in methods):
        return None
    images = []
    for record in map(dataset.get_data_info, range(len(dataset))):
        objects = objects_of(record)
        if objects is None or "img_path" not in record:
            return None
        images.append({"file": str(record["img_path"]), "size": size_of(record), "objects": objects})
    return {"classes": [str(name) for name in dataset.metainfo.get("classes") or ()], "images": images}
