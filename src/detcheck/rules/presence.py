"""Decides whether a machine has the data of a run, for a check that is to use the data only where it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.errors import Unknown
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.core.plan.weights import Weights
from detcheck.rules.run import Run, Unusable, opened_data, opened_splits
from detcheck.utils.sniff import LFS_POINTER


class _Need(Struct, frozen=True):
    """A dataset or a weights file."""

    is_here: bool
    is_recorded: bool


def has_data(runs: Sequence[Run[Plan]]) -> bool:
    """Return whether the data is here. A path that is missing beside others that exist is a mistake, to be reported."""
    datasets: list[_Need] = []
    weights: list[_Need] = []
    for run in runs:
        with suppress(Unknown):
            datasets += _known(partial(_dataset, run, split) for split in opened_data(run))
        with suppress(Unknown):
            weights += _known(partial(_weights, run, checkpoint) for checkpoint in run.plan.weights)
    absent = [need for need in datasets + weights if not need.is_here]
    if not absent:
        return True
    if any(need.is_recorded for need in absent):
        return False
    if any(need.is_here for need in datasets or weights):
        return True
    return any(run.snapshot and run.snapshot.lists_a_file_here() for run in runs)


def without_data(run: Run[Plan]) -> Run[Plan]:
    """Return the run with the snapshot in place of the data, except for annotations that are here and have changed."""
    if run.snapshot:
        with suppress(Unknown):
            for split in opened_splits(run):
                with suppress(Unknown):  # they are not here
                    run.snapshot.replace_if_outdated(split, run.whole_dataset(split))
    return Run(run.plan, None, run.snapshot)


def _known(lookups: Iterable[Callable[[], _Need]]) -> Iterator[_Need]:
    for look_up in lookups:
        with suppress(Unknown):  # its path is not known, so it is checked neither with the data nor without
            yield look_up()


def _dataset(run: Run[Plan], split: Split) -> _Need:
    is_recorded = bool(run.snapshot and split.files and run.snapshot.dataset_entry(split))
    if run.first_missing(split.inputs):
        return _Need(is_here=False, is_recorded=is_recorded)
    try:
        missing_images = run.inspected(split).has(Defect.FILE_MISSING)
    except Unusable as unusable:
        return _Need(is_here=_is_real_file(unusable), is_recorded=is_recorded)
    except Unknown:
        return _Need(is_here=False, is_recorded=is_recorded)
    if len(missing_images) == 0:  # an empty folder may be only a placeholder, but an empty annotation file is a mistake
        return _Need(is_here=not all(needed.is_folder for needed in split.inputs), is_recorded=is_recorded)
    return _Need(is_here=not missing_images.all(), is_recorded=is_recorded)


def _weights(run: Run[Plan], weights: Weights) -> _Need:
    if weights.published is not None:
        raise Unknown("it needs no file")
    is_recorded = bool(run.snapshot and run.snapshot.weights_entry(weights))
    if not run.exists(weights.input):
        return _Need(is_here=False, is_recorded=is_recorded)
    try:
        run.shapes(weights)
    except Unusable as unusable:
        return _Need(is_here=_is_real_file(unusable), is_recorded=is_recorded)
    return _Need(is_here=True, is_recorded=is_recorded)


def _is_real_file(unusable: Unusable) -> bool:
    """A clone without Git LFS has a small pointer in place of each large file."""
    return LFS_POINTER.name not in unusable.cause.message
