"""The rules that only `--smoke` reports. `app/smoke/findings.py` builds their findings."""

from __future__ import annotations

from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule

_FRAMEWORKS = ("Detectron2", "PaddleDetection")


class SmokeCrash(Rule):
    """The real framework raised an exception in a smoke test.

    ## Why is this bad?

    The real run raises it too, perhaps only after hours, when it reaches that sample or its first evaluation. The
    finding is at the deepest line of your own code, and names the stage and the sample.

    ## Example

    This mapper fails on an image without objects:

    ```python
    largest = max(item["bbox"][2] for item in record["annotations"])
    ```

    ## Fix

    ```python
    largest = max((item["bbox"][2] for item in record["annotations"]), default=0)
    ```
    """

    name = "smoke-crash"
    topic = Topic.SMOKE
    frameworks = _FRAMEWORKS


class NonFiniteLoss(Rule):
    """The first training step of a smoke test gives a loss that is NaN or infinite.

    ## Why is this bad?

    Detectron2 stops at such a loss. PaddleDetection continues, and all weights become NaN. No learning rate has been
    applied yet, so the cause is in the data, the weights or the code of the loss.

    ## Example

    This loss divides by zero in a batch without positive samples:

    ```python
    loss = errors.sum() / len(positives)
    ```

    ## Fix

    ```python
    loss = errors.sum() / max(len(positives), 1)
    ```
    """

    name = "non-finite-loss"
    topic = Topic.SMOKE
    frameworks = _FRAMEWORKS


class ImperfectScore(Rule):
    """In a smoke test, the real evaluator does not give perfect predictions a score of 100.

    ## Why is this bad?

    The evaluator and the data loader disagree about the images, the boxes or the classes. So the metric is too low for
    every model, and cannot tell you which checkpoint is the best.

    ## Example

    The records come from one file, and the evaluator reads an older one:

    ```python
    DatasetCatalog.register("my_val", lambda: load_records("val_v2.json"))
    MetadataCatalog.get("my_val").json_file = "val_v1.json"
    ```

    ## Fix

    ```python
    DatasetCatalog.register("my_val", lambda: load_records("val_v2.json"))
    MetadataCatalog.get("my_val").json_file = "val_v2.json"
    ```
    """

    name = "imperfect-score"
    topic = Topic.SMOKE
    frameworks = _FRAMEWORKS


class SkippedWeights(Rule):
    """In a smoke test, the real model did not load some tensors of a checkpoint.

    ## Why is this bad?

    Those layers keep their random values. That is expected for the class layers at the start of fine-tuning, so it is a
    note for a run that trains. It is a warning for a run that only predicts, and an error if no tensor was loaded.

    ## Example

    This checkpoint was saved from a wrapper, so each name starts with `net.`:

    ```python
    torch.save(wrapper.state_dict(), "start.pth")
    ```

    ## Fix

    ```python
    torch.save(wrapper.net.state_dict(), "start.pth")
    ```
    """

    name = "skipped-weights"
    topic = Topic.SMOKE
    frameworks = _FRAMEWORKS
