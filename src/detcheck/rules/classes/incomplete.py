"""The warning that a run uses data which could not be checked."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.skipped import Skipped
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.evidence import Evidence
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.records import replace

DEFAULT_FIX = "test it with a short training run, and then ignore this warning"
OR_SMOKE = "; or pass --smoke, which runs your code"
_OUTCOME = Outcome(Severity.WARNING, "the run may still crash or train on wrong labels")


class IncompleteCheck(Rule):
    """A run uses a dataset, but the class count could not be compared with its annotations.

    ## Why is this bad?

    A report without errors then does not mean that the run works. The usual causes are your own dataset function or
    loader, a dataset name that is registered elsewhere, an architecture that detcheck does not know, and a script that
    could be read only in part. It is also reported for a script or a config that you pass together with other files,
    and that could not be read at all.

    It is not reported if another finding says that the dataset is missing or cannot be parsed. With `--no-data`, it is
    reported only if the project has a snapshot, in `detcheck.lock`, and the dataset is not in it.

    ## Example

    This Detectron2 config uses a dataset that your Python code registers:

    ```yaml detectron2
    DATASETS:
      TRAIN: ("balloons",)
    ```

    ## Fix

    The finding gives the step that gets the dataset checked. For your own code, that is often `--smoke`. Here, check
    the training script, or name the files:

    ```shell command
    detcheck config.yaml --dataset balloons=data/coco/train.json,data/images
    ```
    """

    name = "incomplete-check"
    topic = Topic.CLASS_COUNT


@check(IncompleteCheck)
def check_classes_were_compared(run: Run[Plan]) -> Iterator[Finding]:
    for gap, split in Evidence(run).uncompared():
        if split:
            place = gap.place or split.place
            message = f"the classes of {split.name} were not checked: {gap.reason}"
            datasets = [run.name_of(split)]
        else:
            place = gap.place or Place(run.plan.config)
            message = f"the check is incomplete: {gap.reason}"
            datasets = []
        fix = (gap.step or DEFAULT_FIX) + (OR_SMOKE if run.plan.smoke_test_would_close(gap) else "")
        finding = IncompleteCheck.at(place, message, _OUTCOME, fix=fix, cause=gap.reason)
        yield replace(finding, datasets=datasets)


def describe_unchecked_file(skipped: Skipped) -> Finding:
    """Return the warning about a file of which nothing was checked."""
    message = f"the file was not checked: {skipped.reason}"
    fix = skipped.step or DEFAULT_FIX
    finding = IncompleteCheck.at(Place(skipped.config), message, _OUTCOME, fix=fix, cause=skipped.reason)
    return replace(finding, config=skipped.config)
