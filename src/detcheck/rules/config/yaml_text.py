"""Text in a YAML file that does not mean what it seems to mean."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule


class DuplicateKey(Rule):
    """A key is set twice in one YAML mapping.

    ## Why is this bad?

    Only the last value is kept, without any warning. Two sections with the same name are not merged, so a second
    `MODEL:` replaces everything under the first.

    ## Example

    In this Detectron2 config, the learning rate is lost:

    ```yaml detectron2
    SOLVER:
      BASE_LR: 0.001
    SOLVER:
      MAX_ITER: 300
    ```

    ## Fix

    Write each key once:

    ```yaml detectron2
    SOLVER:
      BASE_LR: 0.001
      MAX_ITER: 300
    ```
    """

    name = "duplicate-key"
    topic = Topic.CONFIG
    frameworks = ("PaddleDetection", "Detectron2", "Ultralytics")


class LookalikeSpace(Rule):
    """A character that looks like a space is part of a key or a value.

    ## Why is this bad?

    YAML treats a no-break space or a full-width space as a letter. It does not indent a line or separate a value, so
    the setting has another name or value than you see. Such characters come from text that is copied from a web page,
    or from a Chinese or Japanese input method.

    ## Example

    In this PaddleDetection config, there is a full-width space (U+3000) before `batch_size`:

    ```yaml paddle
    TrainReader:
      \u3000batch_size: 4
    ```

    ## Fix

    Delete the character, and type ordinary spaces:

    ```yaml paddle
    TrainReader:
      batch_size: 4
    ```
    """

    name = "lookalike-space"
    topic = Topic.CONFIG
    frameworks = ("PaddleDetection", "Detectron2", "Ultralytics")
