"""Evaluation images that the model is trained on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from detcheck.core.defects import Table
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import harmless
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.data.messages import MAX_EXAMPLES
from detcheck.rules.registry import Rule
from detcheck.rules.run import OutOfTime, Run
from detcheck.utils.text import join_names, plural, quote

if TYPE_CHECKING:
    from detcheck.datasets.overlap import ImageSet

_WARNING_SHARE = 0.01  # a large set that was collected from the web often has a few copies


class EvaluatesTrainingData(Rule):
    """Images of the evaluation set are in the training set too.

    ## Why is this bad?

    The model has seen these images, so the score is higher than it would be on new ones, and it hides overfitting. The
    usual causes are a list such as `trainval` for training, a pattern that matches the record files of both splits, and
    copies that were made before the data was split.

    Two images are the same if they are one file, or if they have objects and all their bytes are equal. Equal names
    prove nothing. It is only a note if less than 1% of the evaluation set is shared, or if one dataset is named for
    both, as in a test of whether the model can learn at all.

    ## Example

    The training set has `1.png`, and so has the evaluation set:

    ```json image val
    {"file_name": "1.png", "width": 160}
    ```

    ## Fix

    Keep each image in only one of the sets.

    ```json image val
    {"file_name": "5.png"}
    ```
    """

    name = "evaluates-training-data"
    topic = Topic.OVERLAP


class _Original(NamedTuple):
    """The training image that an evaluation image is the same as."""

    split: Split
    row: int
    is_copy: bool


def _readable(run: Run[Plan], role: Role) -> list[Split]:
    """Return the datasets with a role, each once, even if it has both objects and label images."""
    found: dict[str, Split] = {}
    for split in (*run.plan.splits, *run.plan.label_splits):
        if split.role is role and (split.opened or split.was_trained_on) and split.name not in found:
            with suppress(Unknown):  # the checks of the dataset report the reason
                if not run.first_missing(split.inputs) and run.loaded(split).images.any():
                    found[split.name] = split
    return list(found.values())


def _evaluation_sets(run: Run[Plan]) -> list[Split]:
    try:
        run.require_data()
        return _readable(run, Role.EVAL) if _readable(run, Role.TRAIN) else []
    except Unknown:
        return []  # the checks of the datasets report the reason


@check(EvaluatesTrainingData, each=_evaluation_sets)
def check_overlap(run: Run[Plan], split: Split) -> Iterator[Finding]:
    training_sets = _readable(run, Role.TRAIN)
    for train in training_sets:
        if _files_of(run, train) == _files_of(run, split):
            yield _same_dataset(train, split)
            return

    from detcheck.datasets.overlap import Overlap

    originals: dict[int, _Original] = {}
    is_complete = True
    is_exact = not any(_has_unread_images(run, one) for one in (split, *training_sets))
    for train in reversed(training_sets):  # an image that is in several is shown with the first
        overlap = Overlap(run.facts.store, _images_of(run, split), _images_of(run, train))
        originals |= {row: _Original(train, other, is_copy=True) for row, other in overlap.copies.items()}
        originals |= {row: _Original(train, other, is_copy=False) for row, other in overlap.same_paths.items()}
        is_complete &= overlap.is_complete
        is_exact &= overlap.is_complete and not overlap.left_out_copies
    if originals:
        yield _finding(run, split, originals, is_exact=is_exact)
    if not is_complete:
        reason = f"time ran out before all images of {split.name} were compared with the training set"
        raise OutOfTime(reason, step="run again, or pass --images all")


def _files_of(run: Run[Plan], split: Split) -> list[str]:
    """Return the files that define a dataset. For one in memory, those are its images."""
    source = split.source
    if source.records:
        return sorted(run.dataset(split).file_names)
    if source.shards:
        return sorted(map(os.path.realpath, source.shards.files))
    if source.yolo:
        return sorted(os.path.realpath(run.plan.launch.locate(path)) for path in source.yolo.paths)
    lists = source.tracks.lists if source.tracks else (source.annotations,)
    return [os.path.realpath(run.plan.launch.locate(path)) for path in (*lists, source.images)]


def _images_of(run: Run[Plan], split: Split) -> ImageSet:
    from detcheck.datasets.overlap import ImageSet

    loaded = run.loaded(split)
    return ImageSet(split.source, loaded.dataset, loaded.images)


def _has_unread_images(run: Run[Plan], split: Split) -> bool:
    dataset = run.loaded(split).dataset
    return dataset.content_keys is None or bool(dataset.unread_images or dataset.unconfirmed_images)


def _same_dataset(train: Split, split: Split) -> Finding:
    message = f"{split.name} is used for both training and evaluation"
    if train.name != split.name:
        message = f"{split.name} has the same files as {train.name}"
    outcome = harmless("the score shows how well the model fits its training data, and not how it does on new images")
    return EvaluatesTrainingData.at(split.place, message, outcome, fix="for a real score, evaluate on other images")


def _finding(run: Run[Plan], split: Split, originals: dict[int, _Original], *, is_exact: bool) -> Finding:
    count = len(originals)
    total = int(run.loaded(split).images.sum())
    copies = sum(original.is_copy for original in originals.values())
    names = join_names(dict.fromkeys(original.split.name for original in originals.values()))
    message = f"{count:,} of {plural(total, 'image')} in {split.name} {'is' if count == 1 else 'are'} in {names} too"
    if not is_exact and count < total:
        message = f"at least {message}"
    if 0 < copies < count:
        message += f", {copies:,} of them as a copy"
    if count < _WARNING_SHARE * total:
        outcome = harmless("so few images hardly change the score")
    else:
        outcome = run.plan.outcomes.degraded("scores images that it has trained on, so the score is too high")
    fix = "remove these images from one of the two sets"
    if count == total:
        fix = "evaluate on images that are not in the training set; check the paths of both"

    rows = sorted(originals)[:MAX_EXAMPLES]
    related = [_example(run, split, row, originals[row]) for row in rows]
    first = originals[rows[0]]
    place = run.dataset(first.split).rows.show(Table.IMAGE, first.row, "file_name").place
    related.append(Related(place, f"{first.split.name} has {_name_of(run, first.split, first.row)} here"))
    return EvaluatesTrainingData.at(related[0].place, message, outcome, fix=fix, related=related)


def _example(run: Run[Plan], split: Split, row: int, original: _Original) -> Related:
    place = run.dataset(split).rows.show(Table.IMAGE, row, "file_name").place
    relation = "has the same bytes as" if original.is_copy else "is the same file as"
    other = _name_of(run, original.split, original.row)
    return Related(place, f"{_name_of(run, split, row)} {relation} {other} in {original.split.name}")


def _name_of(run: Run[Plan], split: Split, row: int) -> str:
    name = run.dataset(split).file_names[row]
    return quote(name) if name else f"image {row + 1:,}"
