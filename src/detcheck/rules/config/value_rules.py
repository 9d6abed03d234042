"""The rules for settings that are missing, of the wrong type or out of range. Their check is in `values.py`."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Blocked, Rule


class MissingSetting(Rule):
    """The config does not set something that the run needs.

    ## Why is this bad?

    The framework has no default for the setting, so the run stops when it is read.

    - PaddleDetection: a top-level key is set neither in the config nor in its bases. Usually a file is missing from
      `_BASE_`.
    - TF Object Detection: a block or a value that the builders need is missing.

    ## Example

    This PaddleDetection config does not include the file that sets `epoch` and `LearningRate`:

    ```yaml file config.yml
    _BASE_: [_base_/shapes_coco.yml, _base_/yolo.yml]
    ```

    ## Fix

    Add the setting, or include the file that has it:

    ```yaml file config.yml
    _BASE_: [_base_/schedule.yml, _base_/shapes_coco.yml, _base_/yolo.yml]
    ```
    """

    name = "missing-setting"
    topic = Topic.CONFIG
    frameworks = ("PaddleDetection", "TF Object Detection", "Ultralytics", "MMDetection")
    blocks = Blocked.CONFIG


class TypeMismatch(Rule):
    r"""A value has another type than the framework expects.

    ## Why is this bad?

    The run stops, either when the config is loaded or when the value is used.

    - Detectron2, in a YAML file, an override or a merge in a script: a value must have the type of its default. An
      integer is not accepted for a float, nor a float for an integer, so `BASE_LR: 1` and `MAX_ITER: 3e3` both fail.
      `("train")` is a string, because a tuple with one item needs a comma.
    - Detectron2, in a script: a `Path`, a dict or a set cannot be assigned to a cfg. Other assignments are accepted,
      and fail later. For example, an argparse option without `type=float` makes `BASE_LR` a string.
    - Detectron2, in a LazyConfig: an argument has a type that its class fails on.
    - TF Object Detection: a value does not suit its field, such as `2.0`, `1e3` or `"2"` for an integer, or `"V2"` for
      `V2`. In a string, a backslash starts an escape sequence, so `C:\Users` does not parse.

    ## Example

    In a Detectron2 config:

    ```yaml detectron2
    DATASETS:
      TRAIN: ("my_train")
    ```

    ## Fix

    Write the value with the expected type:

    ```yaml detectron2
    DATASETS:
      TRAIN: ("my_train",)
    ```
    """

    name = "type-mismatch"
    topic = Topic.CONFIG
    frameworks = ("Detectron2", "TF Object Detection")
    blocks = Blocked.CONFIG


class InvalidValue(Rule):
    """The framework fails on a value, alone or together with another one.

    ## Why is this bad?

    The run stops when it builds or uses that part. Only the parts that the run builds are checked.

    - PaddleDetection: a value does not have the form that is read, which `schemas/paddle-config.schema.json`
      describes. An operator without arguments still needs its braces: `- Decode: {}`. The arguments of the common
      modules are also compared with each other: `mask_resolution` is twice the pooled size, and a head has a stride
      for each level.
    - Detectron2: for example, `"rle"` is not a valid `MASK_FORMAT`, a crop in pixels needs an absolute `CROP.TYPE`, and
      ResNet-18 needs 64 channels. In a LazyConfig, the arguments of each class are checked.
    - TF Object Detection: a value is out of its range, or a minimum is above its maximum.

    ## Example

    In a Detectron2 config:

    ```yaml detectron2
    INPUT:
      MASK_FORMAT: rle
    ```

    ## Fix

    Use a value that the finding lists as valid:

    ```yaml detectron2
    INPUT:
      MASK_FORMAT: bitmask
    ```
    """

    name = "invalid-value"
    topic = Topic.CONFIG
