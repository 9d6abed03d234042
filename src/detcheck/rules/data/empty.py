"""A dataset of which nothing is loaded."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.defects import Defect
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.data.messages import describe
from detcheck.rules.registry import Blocked, Rule
from detcheck.rules.run import Run, opened_data
from detcheck.utils.records import replace
from detcheck.utils.text import plural


class EmptySplit(Rule):
    """A dataset is empty after the loader has dropped the images and annotations that it cannot use.

    ## Why is this bad?

    There is nothing to train on or to evaluate. The framework's error does not say why, so the finding names the
    problem that dropped the most. That is usually a wrong image folder, or file names that are not relative to it.

    ## Example

    In this PaddleDetection config, `image_dir` exists, but the images are not in it:

    ```yaml paddle
    TrainDataset:
      image_dir: coco
    ```

    ## Fix

    Correct the problem that the finding names:

    ```yaml paddle
    TrainDataset:
      image_dir: images
    ```
    """

    name = "empty-split"
    topic = Topic.ANNOTATIONS
    blocks = Blocked.DATASET


@check(EmptySplit, each=opened_data)
def check_split_has_data(run: Run[Plan], split: Split) -> Iterator[Finding]:
    if not is_empty(run, split):
        return
    loaded = run.loaded(split)
    outcome = split.if_empty(has_images=bool(loaded.images.any()))
    if loaded.emptied_by:
        reaction = replace(loaded.emptied_by.reaction, outcome=outcome)
        cause = describe(EmptySplit, run, split, loaded.emptied_by._replace(reaction=reaction))
        yield replace(cause, message=f"{split.name} is empty after loading: {cause.message}")
    else:
        content = f"{plural(len(loaded.images), 'image')} and {plural(len(loaded.annotations), 'annotation')}"
        message = f"{split.name} is empty: {loaded.dataset.path} has {content}"
        fix = "export the annotations again, or use a file that has labeled objects"
        yield EmptySplit.at(split.place, message, outcome, fix=fix)


def is_empty(run: Run[Plan], split: Split) -> bool:
    """Return whether the loader finishes without an error, and leaves no image or no annotation."""
    loaded = run.loaded(split)
    outcomes = [hit.reaction.outcome for hit in loaded.hits.values() if not hit.reaction.drops]
    fails_first = any(outcome and outcome.severity is Severity.ERROR for outcome in outcomes)
    if split.role is Role.TEST or Defect.NO_ANNOTATIONS in loaded.hits or fails_first:
        return False
    if not loaded.images.any():
        return True
    if not split.has_objects:
        return False
    if split.evaluator:  # it reads the annotations by itself, so it also sees those that the loader dropped
        return not loaded.dataset.has_image.any()
    return not loaded.annotations.any()
