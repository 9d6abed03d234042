"""Keys, arguments and class names that the framework does not know."""

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcomes
from detcheck.core.place import Place
from detcheck.core.topic import Topic
from detcheck.rules.registry import Blocked, Rule


class UnknownKey(Rule):
    """A Detectron2 config has a key that Detectron2 does not know.

    ## Why is this bad?

    The run stops, or your setting has no effect.

    - In a YAML file or an override, a key that is not among the defaults stops the run.
    - In a script, assigning a new key is accepted, but nothing reads it. Reading or merging a key or a section that the
      cfg does not have stops the run.
    - In a LazyConfig, a call has an argument that its class does not take, or a key under `train` has a typo.

    Your code may add keys. So a key is not checked if a Python file under the root mentions it, or if the config has
    sections or classes of its own. For the same reason, a key in a YAML file is an error only if it is a typo of a
    known key, and otherwise a warning.

    ## Example

    In a script:

    ```python script
    cfg.SOLVER.MAX_ITERS = 3000
    ```

    ## Fix

    Correct the name, or remove the setting:

    ```python script
    cfg.SOLVER.MAX_ITER = 3000
    ```
    """

    name = "unknown-key"
    topic = Topic.CONFIG
    frameworks = ("Detectron2",)


class UnknownArgument(Rule):
    """A class or a training call is given an argument that it does not take.

    ## Why is this bad?

    The run stops with a `TypeError` when it builds the class, or the argument has no effect.

    - PaddleDetection: a mapping is merged with the one that it inherits. So the argument may come from a base config
      that was written for another class.
    - MMDetection: the same, if a dict changes its `type` without `_delete_=True`.
    - Detectron2: in a LazyConfig, an argument of the optimizer or of the stages of a ResNet is misspelled.

    ## Example

    In a PaddleDetection config:

    ```yaml paddle
    YOLOv3Head:
      anchor_mask: [[4, 5], [2, 3], [0, 1]]
    ```

    ## Fix

    Correct the name, or remove the argument:

    ```yaml paddle
    YOLOv3Head:
      anchor_masks: [[4, 5], [2, 3], [0, 1]]
    ```
    """

    name = "unknown-argument"
    topic = Topic.NAMES
    frameworks = ("PaddleDetection", "Detectron2", "Ultralytics", "MMDetection")


class UnknownName(Rule):
    """The config names a class that the framework does not have.

    ## Why is this bad?

    The run stops when it builds that part.

    - PaddleDetection: a module, an operator, a dataset or a scheduler. The names come from your own `ppdet` if one is
      found. Without it, a name may be from a newer version or a fork, so it is reported only if it is close to a known
      name, or is an operator of the static graph version.
    - Detectron2 and MMDetection: a typo of a registered class. Any other name may be your own class.
    - Ultralytics: a layer of a model YAML that `nn/tasks.py` of the installed copy neither imports nor defines.
    - TF Object Detection: the type of the feature extractor, for this model and this version of TensorFlow. TensorFlow
      1 and 2 have no type in common. A config does not say which version will run it, but a training command does.

    ## Example

    In a PaddleDetection config:

    ```yaml paddle
    TrainDataset:
      name: COCODataset
    ```

    ## Fix

    Correct the name. Letter case matters:

    ```yaml paddle
    TrainDataset:
      name: COCODataSet
    ```
    """

    name = "unknown-name"
    topic = Topic.NAMES
    blocks = Blocked.CONFIG
    not_for = ("Ultralytics",)


class MissingArgument(Rule):
    """A class is not given an argument that has no default.

    ## Why is this bad?
    The run fails with a `TypeError` when it builds the class. A module that is set to null counts as missing, if its
    owner always builds it.

    ## Example
    `Resize` has no default for `keep_ratio`:
    ```yaml paddle
    EvalReader:
      sample_transforms:
        - Decode: {}
        - Resize: {target_size: [128, 128]}
        - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}
        - Permute: {}
    ```

    ## Fix
    Set the argument.
    ```diff paddle
    -    - Resize: {target_size: [128, 128]}
    +    - Resize: {target_size: [128, 128], keep_ratio: false}
    ```
    """

    name = "missing-argument"
    topic = Topic.NAMES
    frameworks = ("PaddleDetection", "MMDetection")


class UnreadKey(Rule):
    """Nothing in the framework reads a key, so it has no effect.

    ## Why is this bad?
    In PaddleDetection, the readers and the top level of a config accept any key, so a typo or a misplaced key is
    ignored without a message. A top-level key that is not close to a known one is only a note, because your own code
    may read it. Ultralytics ignores a training argument, such as `fliplr`, in a data YAML.

    In MMDetection, a variable such as `train_pipeline` has an effect only if you pass it on, because the base has used
    its own value already. Keys of 2.x, such as `optimizer` and `runner`, are ignored by 3.x.

    A key that only defines a YAML anchor is not reported, unless you override it and its aliases keep the old value.
    A section counts as used if any value of the config names it, or if the source code looks it up by its name.

    ## Example
    ```yaml paddle
    TrainReader:
      batchsize: 4
    ```

    ## Fix
    Correct the name, or move the key to the section that reads it.
    ```yaml paddle
    TrainReader:
      batch_size: 4
    ```
    """

    name = "unread-key"
    topic = Topic.CONFIG
    frameworks = ("PaddleDetection", "Ultralytics", "MMDetection")


class UndefinedName(Rule):
    """A line that certainly runs reads a name that no line can have set.

    ## Why is this bad?
    Python raises `NameError`. A notebook can hide this for a long time, because the kernel keeps the variables of
    deleted cells. Cells may be run in any order, so a name is reported in a notebook only if no cell sets it.

    The rule also finds a relative import in a LazyConfig of a name that the other file does not have.

    ## Example
    ```python script
    cfg.SOLVER.BASE_LR = learning_rate
    ```

    ## Fix
    Import the name, or set it above that line.
    ```python script
    learning_rate = 0.001
    cfg.SOLVER.BASE_LR = learning_rate
    ```
    """

    name = "undefined-name"
    topic = Topic.CONFIG
    blocks = Blocked.CONFIG
    frameworks = ("Detectron2", "Ultralytics")


def undefined_name(name: str, place: Place, outcomes: Outcomes) -> Finding:
    outcome = outcomes.crashes(f"NameError: name '{name}' is not defined")
    return UndefinedName.at(place, f"{name} is not defined", outcome, fix="import it, or set it above this line")
