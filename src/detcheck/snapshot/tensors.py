"""Summarizes a weights file."""

from __future__ import annotations

import json
from contextlib import suppress

from detcheck.core.errors import Unknown
from detcheck.core.plan.weights import Shapes, Weights
from detcheck.snapshot.lock import WeightsEntry
from detcheck.snapshot.names import digest


def summarize_weights(weights: Weights, shapes: Shapes, file: str) -> WeightsEntry:
    """Return the tensors that this run compares. The checksum leaves out the values, which every training changes."""
    head: list[str] = []
    probes: list[str] = []
    with suppress(Unknown):  # a check with the data does not compare them either
        if weights.fits_model(list(shapes)):
            head = [tensor.name for tensor in weights.head_tensors]
            probes = [probe.name for probe in weights.probes]
    wanted = head + probes
    kept = {saved: shapes[saved] for saved in sorted(shapes) if any(weights.loads_into(saved, name) for name in wanted)}
    lacks = {name for name in head if not any(weights.loads_into(saved, name) for saved in kept)}
    return WeightsEntry(file, digest(json.dumps(sorted(shapes.items())).encode()), kept, tuple(sorted(lacks)))


def merged(first: WeightsEntry, second: WeightsEntry) -> WeightsEntry:
    """Join what two runs compare of one file."""
    shapes = dict(sorted({**first.shapes, **second.shapes}.items()))
    return WeightsEntry(first.file, first.checksum, shapes, tuple(sorted({*first.lacks, *second.lacks})))


def has_head(entry: WeightsEntry, weights: Weights) -> bool:
    """Return whether an entry was made for a model with the head of this one."""
    return all(
        tensor.name in entry.lacks or any(weights.loads_into(saved, tensor.name) for saved in entry.shapes)
        for tensor in weights.head_tensors
    )
