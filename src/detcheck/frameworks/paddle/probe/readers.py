"""Drives the real readers, in this thread and with samples that the probe chooses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import cycle, islice
from typing import Any

from ...common.probe.excuses import CannotTry


def load_on_demand(reader_module: Any) -> None:
    """Replace the `DataLoader` of the readers. The real one starts workers at once, and hides their exceptions."""

    class DataLoader(reader_module.DataLoader):  # type: ignore[misc]
        def __iter__(self) -> Iterator[Any]:
            return _batches(self, self.batch_sampler)

    reader_module.DataLoader = DataLoader


def _batches(loader: Any, sampler: Iterable[Sequence[int]]) -> Iterator[Any]:
    for indices in sampler:
        yield _as_tensors(loader.collate_fn([loader.dataset[index] for index in indices]))


def _as_tensors(value: Any) -> Any:
    import numpy as np
    import paddle

    if isinstance(value, np.ndarray):
        return paddle.to_tensor(np.ascontiguousarray(value))
    if isinstance(value, Mapping):
        return {key: _as_tensors(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_as_tensors(item) for item in value]
    return value


class Reader:
    """A `TrainReader` or an `EvalReader` that has opened its dataset."""

    def __init__(self, split: str, real: Any, epochs: Sequence[int] = ()) -> None:
        """`epochs` has the first and the last epoch of training."""
        if not hasattr(getattr(real, "dataloader", None), "collate_fn"):
            raise CannotTry("it does not use the usual reader; semi-supervised training, for example, has its own")
        self.split = split
        self.real = real
        self.dataset = real.dataloader.dataset
        self.batch_size: int = real.dataloader.batch_sampler.batch_size
        self.records: list[Any] = list(getattr(self.dataset, "roidbs", None) or getattr(self.dataset, "db", ()))
        count = min(len(self.dataset), len(self.records) or len(self.dataset))  # `repeat` makes the dataset longer
        self.files = [self._file_of(index) for index in range(count)]
        changes_over_time = any(key.endswith(("_epoch", "_schedulers")) for key in getattr(real, "kwargs", ()))
        self._first_epoch = epochs[0] if epochs else None
        self._later_epochs = epochs[1:] if changes_over_time else ()

    def _file_of(self, index: int) -> str:
        record = self.records[index] if self.records else None
        file = record.get("im_file") or record.get("image_file") if isinstance(record, Mapping) else None
        return str(file or f"sample {index}")

    def load(self, indices: list[int]) -> None:
        """Pass samples through all transforms as one batch, both as in the first and as in the last epoch."""
        if self.real.dataloader.batch_sampler.drop_last:  # the real run has only full batches
            indices = list(islice(cycle(indices), self.batch_size))
        for epoch in self._later_epochs:
            self.dataset.set_epoch(epoch)
            next(_batches(self.real.dataloader, [indices]))
        if self._first_epoch is not None:
            self.dataset.set_epoch(self._first_epoch)
        next(_batches(self.real.dataloader, [indices]))

    def serve(self, batches: Sequence[Sequence[int]], then: Callable[[], None] = lambda: None) -> Any:
        """Return the real reader, whose next pass has only these batches. It calls `then` after the last one."""

        def sampler() -> Iterator[Sequence[int]]:
            yield from batches
            then()

        self.real.loader = _batches(self.real.dataloader, sampler())
        return self.real
