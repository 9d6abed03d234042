"""What the descriptions need from the values of a config."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from detcheck.core.errors import Unknown
from detcheck.frameworks.mmdetection.components import TRY_TRAINING, Part

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Positives = Annotated[list[Positive], Meta(min_length=1, max_length=500)]
Pair = tuple[Positive, Positive]


def not_simulated(part: Part) -> Unknown:
    return Unknown(f"detcheck does not simulate this {part.kind or part.label}", step=TRY_TRAINING)
