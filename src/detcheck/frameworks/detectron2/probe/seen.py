"""What the script has set up so far."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Feed:
    """The samples behind one data loader."""

    names: list[str]  # in the catalog; empty if the script has made or filtered the list itself
    records: list[Any]
    mapped: Any  # gives the sample for the index of a record
    mapper: Any
    trains: bool
    evaluators: list[Any] = field(default_factory=list)

    @property
    def name(self) -> str:
        if self.names:
            return self.names[0]
        return "the training list" if self.trains else "the evaluation list"

    @property
    def files(self) -> list[str]:
        return [str(record.get("file_name", f"sample {index}")) for index, record in enumerate(self.records)]


@dataclass
class Seen:
    cfg: Any = None  # of the latest model
    builds_from_cfg: bool = False  # by Detectron2's `build_model`
    has_stock_solver: bool = False  # the optimizer and the schedule of `DefaultTrainer`
    is_training: bool = False
    weights: str = ""  # the checkpoint that this model has loaded
    lacks_weights: bool = False  # they are not on this machine
    records: dict[str, Any] = field(default_factory=dict)  # what the catalog has returned for each name
    _lists: list[tuple[Any, int, list[str]]] = field(default_factory=list)

    def note_list(self, records: Any, names: list[str]) -> None:
        """Remember that this list stands for these datasets."""
        if isinstance(records, list):
            self._lists.append((records, len(records), names))

    def feed_of(self, dataset: Any, *, trains: bool) -> Feed | None:
        """Return what is behind a `MapDataset`, or None if that is not a list of dicts."""
        inner = getattr(dataset, "_dataset", None)
        records = getattr(inner, "smoke_test_records", inner)
        if not (isinstance(records, list) and records and isinstance(records[0], dict)):
            return None
        names = [names for known, length, names in self._lists if known is records and length == len(records)]
        mapper = getattr(dataset._map_func, "_obj", dataset._map_func)
        return Feed(names[-1] if names else [], records, dataset, mapper, trains)
