"""The coordinates of boxes."""

from detcheck.core.defects import Defect
from detcheck.core.topic import Topic
from detcheck.rules.data.defects import reports
from detcheck.rules.registry import Rule


@reports(
    Defect.BLANK_BOX,
    Defect.MALFORMED_BOX,
    Defect.NAN_BOX,
    Defect.ALL_ZERO_BOX,
    Defect.EMPTY_BOX,
    Defect.INVERTED_BOX,
    Defect.NEGATIVE_COORDINATE,
    Defect.ZERO_AREA,
    Defect.NEGATIVE_AREA,
    Defect.NAN_AREA,
    Defect.INFINITE_AREA,
)
class InvalidBox(Rule):
    """A box is not four numbers, has no size or has swapped corners, or its `area` is not a positive, finite number.

    ## Why is this bad?

    Depending on the framework and on the problem, the run stops, the loss becomes NaN, or the object is dropped.

    ## Example

    This box of a COCO file has a width of 0:

    ```json annotation
    {"id": 1, "bbox": [8, 10, 0, 40]}
    ```

    ## Fix

    Correct the box, or remove the annotation:

    ```json annotation
    {"id": 1, "bbox": [8, 10, 40, 40]}
    ```
    """

    name = "invalid-box"
    topic = Topic.ANNOTATIONS


WRONG_FORMS = (
    Defect.CORNER_BOX,
    Defect.CENTRE_BOX,
    Defect.NORMALISED_BOX,
    Defect.BOX_IN_PIXELS,
    Defect.TRACK_BOX_IN_PIXELS,
    Defect.NOT_NORMALIZED,
    Defect.TOP_LEFT_BOX,
    Defect.POSE_BOX_IN_PIXELS,
    Defect.KEYPOINTS_AS_POLYGON,
)


@reports(*WRONG_FORMS)
class WrongBoxForm(Rule):
    """The boxes are in another coordinate format than the loader expects.

    ## Why is this bad?

    The model is trained on boxes in the wrong places, often without any error. A COCO box is `[x, y, width, height]` in
    pixels, and a record has corners that are normalized to 0..1. The usual mistakes are two corners, a center with a
    size, normalized values in place of pixels, and pixels in place of normalized values.

    The corner format or the center format is reported when at least a fifth of the boxes fit their masks only in that
    format. The corner format is also reported when 95% of the boxes fit their image as corners, and either a fifth of
    them leave the image as they are written, or the `area` values fit the corners. It is not reported if the masks or
    the `area` values contradict it.

    ## Example

    This record has an image of 128 x 128 pixels, and a box in pixels:

    ```yaml record
    image/object/bbox/xmin: [16.0]
    image/object/bbox/xmax: [64.0]
    ```

    ## Fix

    Convert the boxes. For a record, divide x by the width of the image, and y by its height:

    ```yaml record
    image/object/bbox/xmin: [0.125]
    image/object/bbox/xmax: [0.5]
    ```
    """

    name = "wrong-box-form"
    topic = Topic.ANNOTATIONS


@reports(Defect.BOX_OUTSIDE, Defect.BOX_MOSTLY_OUTSIDE, Defect.BOX_FAR_PAST_EDGE, Defect.BOX_PAST_EDGE)
class BoxOutsideImage(Rule):
    """A box extends beyond its image by more than 1.5 pixels.

    ## Why is this bad?

    The box is clipped or dropped, or the model learns a wrong position. If many boxes are outside, the images were
    probably resized or cropped after they were labeled.

    ## Example

    The image of this annotation is 160 pixels wide:

    ```json annotation
    {"id": 1, "bbox": [8, 10, 400, 40]}
    ```

    ## Fix

    Correct the box or the size of the image, or clip the box to the image:

    ```json annotation
    {"id": 1, "bbox": [8, 10, 40, 40]}
    ```
    """

    name = "box-outside-image"
    topic = Topic.ANNOTATIONS
