"""What a smoke test has seen of the real run. `probe/observing.py` makes this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field

from detcheck.frameworks.common.recorded import LoadedImage


class FieldChanges(Struct, frozen=True):
    """What an operator does to a sample, apart from changing its pixels and moving its boxes."""

    adds: tuple[str, ...]
    removes: tuple[str, ...]


class LoadedDataset(Struct, frozen=True):
    """The records of a dataset class that detcheck does not know."""

    fields: frozenset[str]  # those that every record has
    labels: Mapping[str, int]  # by the name of the class
    images: Sequence[LoadedImage]


class Observed(Struct, frozen=True):
    splits: Sequence[str] = ()  # the dataset sections that the run has opened
    changes: Sequence[tuple[Sequence[str | int], Any]] = ()  # the route and the value of what the script has set
    datasets: Mapping[str, LoadedDataset | None] = field(default_factory=dict)  # by section; None if it has no boxes
    operators: Mapping[str, FieldChanges] = field(default_factory=dict)  # the unknown ones that keep all sizes


NOTHING = Observed()
