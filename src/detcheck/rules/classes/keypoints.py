"""The number of keypoints."""

from detcheck.core.defects import Defect
from detcheck.core.topic import Topic
from detcheck.rules.data.defects import reports
from detcheck.rules.registry import Rule


@reports(Defect.OTHER_KEYPOINT_COUNT)
class KeypointCountMismatch(Rule):
    """The config and the annotations do not agree on the number of keypoints.

    ## Why is this bad?

    The run stops, or trains on wrong targets. Usually a count is still the 17 of COCO.

    - PaddleDetection: `num_joints` differs between the annotations, the dataset section, the flip pairs, the model or
      the metric. The sigmas of the top-down COCO metric are fixed for 17 keypoints. For another count, you must edit
      its source, and detcheck reads that edit in your `ppdet`.
    - Detectron2: if `NUM_KEYPOINTS` is too low, the run crashes. If it is too high, the targets are shifted.
    - TF Object Detection: the `num_keypoints` of a reader differs from the count in its records, or from the length of
      a `keypoint_flip_permutation`.

    ## Example

    This annotation has two keypoints:

    ```json coco
    {"images": [{"id": 1, "file_name": "1.png", "width": 160, "height": 96}],
     "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [8, 10, 40, 40],
                      "keypoints": [10, 12, 2, 40, 44, 2]}]}
    ```

    The Detectron2 config keeps the default of 17:

    ```yaml detectron2
    DATASETS: {TEST: ()}
    MODEL:
      MASK_ON: False
      KEYPOINT_ON: True
    ```

    ## Fix

    Set every count to the number of keypoints of one object:

    ```yaml detectron2
    DATASETS: {TEST: ()}
    MODEL:
      MASK_ON: False
      KEYPOINT_ON: True
      ROI_KEYPOINT_HEAD:
        NUM_KEYPOINTS: 2
    ```
    """

    name = "keypoint-count-mismatch"
    topic = Topic.KEYPOINTS
