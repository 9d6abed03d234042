"""Masks and keypoints."""

from detcheck.core.defects import Defect
from detcheck.core.topic import Topic
from detcheck.rules.data.defects import reports
from detcheck.rules.registry import Rule


@reports(Defect.BOX_MISSES_MASK, Defect.PLACEHOLDER_MASK)
class BoxMissesMask(Rule):
    """The box and the mask of one annotation are in different places.

    ## Why is this bad?

    One of the two is a wrong label. This usually happens when a script resizes or converts only one of them. It is an
    error for a model that uses masks, and a warning for a model that uses only boxes.

    A box is reported when it covers less than half of the extent of each of its polygons, and less than half of it lies
    within the extent of the mask (with two pixels of tolerance). So loose and clipped boxes are not reported, and
    neither are crowds. A placeholder mask, within 10 pixels of the top left corner of the image, is reported only for a
    model that uses masks.

    In a file of over 8 MiB, the first point of every polygon mask and one run-length mask in 64 are tested first. The
    rows around one that fails are then compared in full.

    ## Example

    In an annotation of a COCO file:

    ```json annotation on=detectron2
    {"bbox": [100, 50, 40, 40], "segmentation": [[8, 10, 48, 10, 48, 50, 8, 50]]}
    ```

    ## Fix

    Draw both on the image to see which is wrong. If the mask is right, compute the box from it:

    ```json annotation on=detectron2
    {"bbox": [8, 10, 40, 40], "segmentation": [[8, 10, 48, 10, 48, 50, 8, 50]]}
    ```
    """

    name = "box-misses-mask"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


@reports(
    Defect.NO_SEGMENTATION,
    Defect.EMPTY_SEGMENTATION,
    Defect.SHORT_POLYGON,
    Defect.SHORT_LATER_POLYGON,
    Defect.ODD_POLYGON,
    Defect.FLAT_POLYGON,
    Defect.NESTED_POLYGON,
    Defect.MALFORMED_SEGMENTATION,
    Defect.NOT_QUADRILATERAL,
    Defect.RLE,
    Defect.BROKEN_RLE,
    Defect.RLE_SIZE_DIFFERS,
    Defect.BLANK_RLE,
    Defect.INCOMPLETE_RLE,
    Defect.RAGGED_POLYGON,
    Defect.NO_WHOLE_POLYGON,
    Defect.ENCODED_MASKS,
    Defect.NUMERICAL_MASKS,
    Defect.BROKEN_MASKS,
)
class InvalidMask(Rule):
    """A segmentation is missing, or has a form that the run cannot use.

    ## Why is this bad?

    The run stops when it reaches that image, which may be late in an epoch, or it drops the object. Detectron2 filters
    polygons even for a model that predicts only boxes, and drops an object that has no valid polygon.

    ## Example

    This polygon in a COCO file is a list of points:

    ```json annotation on=detectron2
    {"id": 1, "segmentation": [[[8, 10], [48, 10], [48, 50], [8, 50]]]}
    ```

    ## Fix

    Write each polygon as one flat list, `[x1, y1, x2, y2, ...]`, with at least three points:

    ```json annotation on=detectron2
    {"id": 1, "segmentation": [[8, 10, 48, 10, 48, 50, 8, 50]]}
    ```
    """

    name = "invalid-mask"
    topic = Topic.ANNOTATIONS


@reports(Defect.MALFORMED_KEYPOINTS, Defect.UNLABELLED_KEYPOINTS, Defect.UNEVEN_KEYPOINTS)
class InvalidKeypoints(Rule):
    """The keypoints of an annotation are not triples of numbers, or none of them is labeled.

    ## Why is this bad?

    The loader stops when it reshapes the list, or it drops the object. Each keypoint is `x, y, visibility`. In a
    record, the keypoint lists must have the same number of values for each box.

    ## Example

    This annotation has two keypoints without their visibility:

    ```json coco
    {"images": [{"id": 1, "file_name": "1.png", "width": 160, "height": 96}],
     "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [8, 10, 40, 40],
                      "keypoints": [10, 12, 40, 44]}]}
    ```

    The Detectron2 config uses them:

    ```yaml detectron2
    DATASETS: {TEST: ()}
    MODEL:
      MASK_ON: False
      KEYPOINT_ON: True
      ROI_KEYPOINT_HEAD: {NUM_KEYPOINTS: 2}
    ```

    ## Fix

    Write three numbers for every keypoint, with `0, 0, 0` for one that is not labeled:

    ```json coco
    {"images": [{"id": 1, "file_name": "1.png", "width": 160, "height": 96}],
     "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [8, 10, 40, 40],
                      "keypoints": [10, 12, 2, 40, 44, 2]}]}
    ```
    """

    name = "invalid-keypoints"
    topic = Topic.ANNOTATIONS
    not_for = ("Ultralytics",)
