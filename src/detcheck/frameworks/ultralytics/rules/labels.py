"""Label files that are not found, or whose rows cost the whole image."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.defects import Defect
from detcheck.core.finding import Finding
from detcheck.core.topic import Topic
from detcheck.frameworks.ultralytics.plan import YoloPlan
from detcheck.rules.checks import check
from detcheck.rules.data.defects import reports
from detcheck.rules.data.files import MissingDataset, not_found
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run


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


@check(MissingDataset, plan=YoloPlan)
def check_data_file_exists(run: Run[YoloPlan]) -> Iterator[Finding]:
    if run.plan.missing_data:
        run.require_data()
        yield not_found(MissingDataset, run.plan, run.plan.missing_data)
