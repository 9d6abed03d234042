"""Collects the measurements of how well one split suits its run, for `detcheck stats`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import TypeVar

from msgspec import Struct, field

from detcheck.core.errors import Unknown
from detcheck.core.plan.loading import Cap
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.rules.assignment.reach import Reach
from detcheck.rules.assignment.sampling import count_boxes
from detcheck.rules.recall.measure import Recall
from detcheck.rules.run import Run
from detcheck.rules.simulation import Loaded

T = TypeVar("T")

_NO_VALID_BOX = "no loaded annotation has both a valid box and an image of known size"


class Measure(Enum):
    """The values are keys in the JSON of `detcheck stats`."""

    LOADED = "loaded"
    REACH = "reach"
    RECALL = "recall"


class SplitFit(Struct):
    """A measurement is None if the split has no boxes, or if `unknown` has the reason."""

    role: Role
    loaded: Loaded | None = None
    reach: Reach | None = None
    recall: Recall | None = None
    caps: Sequence[Cap] = ()
    unknown: dict[Measure, Unknown] = field(default_factory=dict)

    @classmethod
    def not_known(cls, role: Role, reason: Unknown) -> SplitFit:
        return cls(role, unknown=dict.fromkeys(Measure, reason))


def measure_fit(run: Run[Plan], split: Split) -> SplitFit:
    """Return all that can be known. Unlike the methods of a run, this does not raise `Unknown`."""
    fit = SplitFit(split.role)

    def attempt(measure: Measure, function: Callable[[Run[Plan], Split], T]) -> T | None:
        try:
            return function(run, split)
        except Unknown as unknown:
            fit.unknown[measure] = unknown
            return None

    fit.loaded = attempt(Measure.LOADED, Run.loaded)
    fit.reach = attempt(Measure.REACH, _reach)
    fit.recall = attempt(Measure.RECALL, _recall)
    fit.caps = attempt(Measure.RECALL, _caps) or ()
    if fit.recall and fit.recall.unknown:
        fit.unknown[Measure.RECALL] = fit.recall.unknown
    return fit


def _reach(run: Run[Plan], split: Split) -> Reach | None:
    _require_detector(run.plan, split)
    reach = run.reach(split)
    if reach is None and run.loaded(split).used_boxes:
        raise Unknown(_NO_VALID_BOX)
    return reach


def _recall(run: Run[Plan], split: Split) -> Recall | None:
    _require_detector(run.plan, split)
    recall = run.recall(split)
    loaded = run.loaded(split)
    if recall is None or not loaded.used_boxes:
        return None
    if not count_boxes(loaded):
        raise Unknown(_NO_VALID_BOX)
    return recall


def _caps(run: Run[Plan], split: Split) -> Sequence[Cap]:
    _require_detector(run.plan, split)
    return split.caps


def _require_detector(plan: Plan, split: Split) -> None:
    """A plan without a model has no assigner and no limits either, which must not look like a perfect fit."""
    if not split.has_objects:
        raise Unknown("the labels of this dataset are not boxes")
    try:
        has_no_model = plan.head is None and plan.assigner is None
    except Unknown:
        return  # there is a model, and each measurement says what it needs to know of it
    if has_no_model:
        raise Unknown("the file has no model that is known to detect boxes")
