"""A config that does not load. Nothing else is checked in it, so these rules cannot be ignored."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule


class UnreadableConfig(Rule):
    """A config file is not UTF-8, has a syntax error, or exceeds a limit on size or nesting.

    ## Why is this bad?

    The framework cannot load the file. detcheck can check nothing else in it, so this rule cannot be ignored.

    The rule also finds a script that fails because two of its modules import each other too early.

    ## Example

    A bracket is not closed in this YAML file:

    ```yaml paddle
    EvalReader:
      batch_size: 1
    MobileNet:
      feature_maps: [4, 6, 13
    ```

    ## Fix

    Correct the syntax at the position of the finding, or shortly before it:

    ```yaml paddle
    EvalReader:
      batch_size: 1
    MobileNet:
      feature_maps: [4, 6, 13]
    ```
    """

    name = "unreadable-config"
    topic = Topic.CONFIG
    can_be_ignored = False


class InvalidBase(Rule):
    """A base file is missing or empty, includes itself, or is not named in the way that the framework expects.

    ## Why is this bad?

    The framework cannot load the config. detcheck can check nothing else in it, so this rule cannot be ignored.
    `_BASE_` is a list of paths in PaddleDetection, and one path in Detectron2. The paths are relative to the file that
    contains them, so they break when a config is copied to another folder.

    ## Example

    This Detectron2 config was copied into the folder that contains `base.yaml`:

    ```yaml file config.yaml on=detectron2
    _BASE_: ../base.yaml
    MODEL:
      MASK_ON: False
    ```

    ## Fix

    Write the path relative to the config:

    ```yaml file config.yaml on=detectron2
    _BASE_: base.yaml
    MODEL:
      MASK_ON: False
    ```
    """

    name = "invalid-base"
    topic = Topic.CONFIG
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")
    can_be_ignored = False
