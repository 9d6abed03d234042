"""Compares `detcheck.lock` with the datasets and weights that it summarizes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Place, Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.core.plan.weights import Weights
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run, loaded_weights, opened_data
from detcheck.snapshot import LOCK_FILE
from detcheck.utils.text import join_names, plural, quote

if TYPE_CHECKING:
    from detcheck.snapshot.lock import DatasetEntry

_OUTDATED = Outcome(Severity.WARNING, "a check without the data, as in CI, compares the config with the old content")
_NOT_RECORDED = Outcome(Severity.WARNING, "a check without the data, as in CI, cannot compare the config with it")
_FIX = f"run `detcheck snapshot`, and commit {LOCK_FILE}"


class StaleSnapshot(Rule):
    """`detcheck.lock` no longer fits a dataset or a weights file, or has no entry for it.

    ## Why is this bad?

    With `--no-data`, the config is compared with this snapshot. If it is old, a hook or a CI job can accept a wrong
    class count, or reject the right one.

    Saving a file again, reordering its images or annotations, and training a checkpoint further change nothing.

    ## Example

    This `detcheck.lock` was written before the config had its datasets:

    ```json file detcheck.lock
    {"version": 1, "datasets": [], "weights": []}
    ```

    ## Fix

    Write the snapshot again on a machine that has the data, and commit it:

    ```shell before
    detcheck snapshot
    ```
    """

    name = "stale-snapshot"
    topic = Topic.ANNOTATIONS


def _splits_to_compare(run: Run[Plan]) -> Iterator[Split]:
    if run.snapshot and run.reads_data:
        with suppress(Unknown):  # the checks of the annotations report the reason
            yield from opened_data(run)
    elif run.snapshot:
        yield from run.snapshot.replaced


def _weights_to_compare(run: Run[Plan]) -> Iterator[Weights]:
    if run.snapshot and run.reads_data:
        with suppress(Unknown):  # the checks of the weights report the reason
            yield from loaded_weights(run)


@check(StaleSnapshot, each=_splits_to_compare)
def check_datasets_fit_snapshot(run: Run[Plan], split: Split) -> Iterator[Finding]:
    snapshot = run.snapshot
    assert snapshot is not None
    try:
        recorded = snapshot.dataset_entry(split)
        current = snapshot.summarize(split, run.whole_dataset(split) if run.reads_data else run.dataset(split))
    except Unknown:
        return  # `detcheck snapshot` would leave its entry as it is
    path = run.dataset(split).path
    if recorded is None:
        if snapshot.should_cover:
            yield _finding(snapshot.path, split.place, f"has no entry for {path}", _NOT_RECORDED)
    elif recorded != current:
        yield _finding(snapshot.path, split.place, f"does not fit {path}: {_difference(recorded, current)}", _OUTDATED)


@check(StaleSnapshot, each=_weights_to_compare)
def check_weights_fit_snapshot(run: Run[Plan], weights: Weights) -> Iterator[Finding]:
    snapshot = run.snapshot
    assert snapshot is not None
    try:
        recorded = snapshot.weights_entry(weights)
        current = snapshot.summarize_weights(weights, run.shapes(weights))
    except Unknown:
        return
    place = weights.setting.place
    path = weights.input.path
    if recorded and recorded.checksum != current.checksum:
        yield _finding(snapshot.path, place, f"does not fit {path}: its tensors have other names or shapes", _OUTDATED)
    elif snapshot.should_cover and not recorded:
        yield _finding(snapshot.path, place, f"has no entry for {path}", _NOT_RECORDED)
    elif (
        snapshot.should_cover
        and recorded
        and not {*current.shapes, *current.lacks} <= {*recorded.shapes, *recorded.lacks}
    ):
        yield _finding(snapshot.path, place, f"does not have this model's head for {path}", _NOT_RECORDED)


def _finding(lock: str, use: Place, problem: str, outcome: Outcome) -> Finding:
    related = [Related(use, "the run reads it")]
    return StaleSnapshot.at(Place(lock), f"{LOCK_FILE} {problem}", outcome, fix=_FIX, related=related, cause=problem)


def _difference(old: DatasetEntry, new: DatasetEntry) -> str:
    """Describe the most important change."""
    old_names = {category.name for category in old.categories}
    added = [quote(category.name) for category in new.categories if category.name not in old_names]
    if len(new.categories) != len(old.categories):
        counts = f"it now has {plural(len(new.categories), 'category')}, not {len(old.categories):,}"
        return f"{counts} (new: {join_names(added)})" if added else counts
    if added:
        return f"it now lists {join_names(added)}"
    if [(one.id, one.name) for one in old.categories] != [(one.id, one.name) for one in new.categories]:
        return "its categories have other ids, or another order"
    if new.image_count != old.image_count:
        return f"it now has {plural(new.image_count, 'image')}, not {old.image_count:,}"
    if new.box_count != old.box_count:
        return f"it now has {plural(new.box_count, 'box')}, not {old.box_count:,}"
    if new.fields != old.fields:
        return f"its annotations now have the fields {join_names(new.fields, len(new.fields))}"
    if new.checksum != old.checksum:
        return "some of its boxes have moved, or have another class"
    if [group.values for group in new.images if group.values] != [group.values for group in old.images if group.values]:
        return "its label images have other values"
    if new.labels_checksum != old.labels_checksum:
        return f"{new.labels} has changed"
    return "some of its rows have other fields, flags or defects, or another release of detcheck has recorded it"
