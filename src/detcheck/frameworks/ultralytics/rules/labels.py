"""Label files that are not found, or whose rows cost the whole image."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from detcheck.core.defects import Defect
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.place import Place, Related
from detcheck.core.plan.splits import Split
from detcheck.core.topic import Topic
from detcheck.frameworks.ultralytics.installation import Change
from detcheck.frameworks.ultralytics.outcomes import degraded
from detcheck.frameworks.ultralytics.plan import YoloPlan
from detcheck.rules.checks import check
from detcheck.rules.data.defects import reports
from detcheck.rules.data.files import MissingDataset, not_found
from detcheck.rules.data.images import MissingImage
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.paths import near
from detcheck.utils.patterns import regex

# A camera, the screen, a URL, a pattern, or what an earlier call may save.
_NOT_CHECKED_SOURCE = regex(r"(?i)^\d*$|^screen\b|://|\*|\bruns[/\\]")


@reports(Defect.NO_LABELS_FOUND, Defect.LABELS_ELSEWHERE)
class LabelsNotFound(Rule):
    """The label files of some or all images are not where Ultralytics looks for them.

    ## Why is this bad?

    An image without a label file is a background, so the model learns that its objects are nothing. There is no message
    if only some labels are missed. Without any, training stops, or every metric of the validation is 0.

    The path of a label file is that of its image, with `labels` in place of the last folder `images`, and with `.txt`.
    Letter case counts. Without a folder `images`, the label file must be next to the image. A split whose folder is a
    symbolic link is followed first.

    A single image is reported only if a label file with its name is nearby, and no other image uses that file.

    ## Example

    There is no folder `../data/labels`:

    ```diff ultralytics
    -train: images/train
    +train: ../data/images
    ```

    ## Fix

    Move the labels, or name images that have theirs in the right place. These are in `labels/train`:

    ```diff ultralytics
    -train: ../data/images
    +train: images/train
    ```
    """

    name = "labels-not-found"
    topic = Topic.ANNOTATIONS


@reports(Defect.ROW_NOT_NUMBERS, Defect.WRONG_ROW_LENGTH, Defect.BOX_AMONG_POLYGONS)
class InvalidLabelRow(Rule):
    """A row of a YOLO label file is not a box or a polygon, or one file has both kinds.

    ## Why is this bad?

    Ultralytics skips the whole image, with one line in its log. A row has a class, and then either center x, center y,
    width and height, or three or more points. Commas, class names, comments and a sixth number for the confidence or
    the angle are not accepted.

    ## Example

    ```text file yolo/labels/train/3.txt on=ultralytics
    2,0.516,0.547,0.469,0.469
    ```

    ## Fix

    ```text file yolo/labels/train/3.txt on=ultralytics
    2 0.516 0.547 0.469 0.469
    ```
    """

    name = "invalid-label-row"
    topic = Topic.ANNOTATIONS


class StaleLabelCache(Rule):
    """Labels or class names were edited after Ultralytics cached them, and this release does not notice that.

    ## Why is this bad?

    The run uses the old labels, without a message. Before 8.4.160, the cache is kept as long as the paths and the sum
    of the file sizes are the same. So it misses an edit such as a class 3 that becomes 2, or a class that is added to
    `names`. detcheck looks for that key in the bytes of the cache, and never unpickles it.

    ## Example

    The environment has Ultralytics 8.3, and `labels/train.cache` is older than a label file:

    ```shell command on=ultralytics with=train.cache
    detcheck yolo/valid.yaml --python env
    ```

    ## Fix

    Delete the cache, or update Ultralytics:

    ```shell command on=ultralytics with=new_env
    detcheck yolo/valid.yaml --python new_env
    ```
    """

    name = "stale-label-cache"
    topic = Topic.ANNOTATIONS


def _splits_with_weak_cache(run: Run[YoloPlan]) -> Sequence[Split]:
    return run.plan.splits if run.reads_data and not Change.CACHE_HAS_TIMES.is_in(run.plan.environment) else ()


@check(StaleLabelCache, plan=YoloPlan, each=_splits_with_weak_cache)
def check_label_cache(run: Run[YoloPlan], split: Split) -> Iterator[Finding]:
    from detcheck.datasets.yolo.label_cache import find_stale_cache

    assert run.plan.data is not None
    if found := find_stale_cache(run.dataset(split), run.plan.data.path):
        cache, newer = map(near, found)
        yield StaleLabelCache.at(
            Place(cache),
            f"{newer} is newer than {cache}, which is still taken as valid",
            degraded("uses the labels that it has cached"),
            fix=f"delete {cache}",
            related=[Related(Place(newer), "this file was changed later")],
        )


@check(MissingDataset, plan=YoloPlan)
def check_data_file_exists(run: Run[YoloPlan]) -> Iterator[Finding]:
    if run.plan.missing_data:
        run.require_data()
        yield not_found(MissingDataset, run.plan, run.plan.missing_data)


@check(MissingImage, plan=YoloPlan)
def check_source_exists(run: Run[YoloPlan]) -> Iterator[Finding]:
    job = run.plan.job
    source = job.arguments.assumed("source", str)
    if job.launch.mode is not Mode.INFER or source.is_default or _NOT_CHECKED_SOURCE.search(source.value):
        return
    run.require_data()
    if not job.exists(path := job.from_root(source.value)):
        yield not_found(MissingImage, run.plan, job.needs_file(source, path))
