"""The rules that the trace of a sample through its transforms reports, and the exception that ends a trace."""

from __future__ import annotations

from detcheck.core.finding import Finding
from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule


class ReaderProblem(Exception):
    """Ends the trace at the first problem, because the state of the sample after it is not known."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class MissingStep(Rule):
    """A reader does not have an operator that a later operator, or the model, depends on.

    ## Why is this bad?
    The run crashes on the first batch, or trains on boxes in the wrong format. A common cause is that a list of
    operators replaces the inherited list completely. An edited list must therefore still start with `Decode`.

    ## Example
    ```yaml paddle
    TrainReader:
      sample_transforms:
        - Resize: {target_size: [128, 128], keep_ratio: false}
    ```

    ## Fix
    Copy the whole list from the base config, and then change it.
    ```yaml paddle
    TrainReader:
      sample_transforms:
        - Decode: {}
        - Resize: {target_size: [128, 128], keep_ratio: false}
    ```
    """

    name = "missing-step"
    topic = Topic.READER
    frameworks = ("PaddleDetection", "MMDetection")


class MisplacedStep(Rule):
    """An operator is in the wrong list, or gets the image or the boxes in a format that it does not expect.

    ## Why is this bad?
    Operators do not check their input. For example, `Resize` after `Permute` takes the channels for the height. The
    run then crashes, or trains on wrong images or boxes.

    ## Example
    ```yaml paddle-rcnn
    TrainReader:
      sample_transforms:
        - Decode: {}
        - Permute: {}
        - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}
    ```

    ## Fix
    Move the operator to the position that the finding gives.
    ```yaml paddle-rcnn
    TrainReader:
      sample_transforms:
        - Decode: {}
        - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}
        - Permute: {}
    ```
    """

    name = "misplaced-step"
    topic = Topic.READER
    frameworks = ("PaddleDetection", "MMDetection")
