"""A metric that does not fit the run. Each framework has its own checks for it."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule


class MetricMismatch(Rule):
    """`metric` does not fit the format of the dataset, or the framework does not know its name.

    ## Why is this bad?
    A metric for another format crashes, often only at the first evaluation. The name is case sensitive. With an unknown
    name, the run computes no score and saves no best model. During training, the VOC metric takes its `label_list` from
    the training set, so that set must have one too.

    In MMDetection, `segm` needs a model with masks, the evaluator's `ann_file` must have the images of the dataset, and
    `save_best` must name a score with its prefix, such as `coco/bbox_mAP`.

    ## Example
    The datasets are in the COCO format.
    ```yaml paddle
    metric: VOC
    map_type: integral
    ```

    ## Fix
    Use `COCO` with `COCODataSet`, and `VOC` with `VOCDataSet`.
    ```yaml paddle
    metric: COCO
    ```
    """

    name = "metric-mismatch"
    topic = Topic.EVALUATOR
    frameworks = ("PaddleDetection", "MMDetection")
