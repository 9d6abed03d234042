"""Class names that do not fit the categories of a dataset. Each framework has its own checks for them."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Blocked, Rule


class MetadataMismatch(Rule):
    """The class names that you set, or the built-in ones, are not the categories of the COCO file.

    ## Why is this bad?
    - Detectron2 sets `thing_classes` from the file, in the order of the category ids. It fails if the metadata has any
      other value, even a tuple of the same names.
    - MMDetection loads only the categories that `classes` names, and drops all others without a message. It numbers
      them in the order of the file, so with another order in `classes`, detections are shown under wrong names.

    ## Example
    ```python script
    MetadataCatalog.get("my_train").thing_classes = ["cat", "dog"]
    ```

    ## Fix
    In MMDetection, give each dataset the names of the file, in its order. In Detectron2, leave `thing_classes` to the
    loader. If the name is that of a built-in dataset, register your data under a new name.
    ```python script
    DatasetCatalog.get("my_train")  # this sets thing_classes
    ```
    """

    name = "metadata-mismatch"
    topic = Topic.CATEGORIES
    blocks = Blocked.DATASET
    frameworks = ("Detectron2", "MMDetection")


class TrainingSetsDiffer(Rule):
    """A run joins several training sets, and their class names are not the same list.

    ## Why is this bad?
    The same label would mean another class in each dataset, so Detectron2 fails when it builds the loader. MMDetection
    trains on the mixed labels.

    ## Example
    ```yaml detectron2
    DATASETS: {TRAIN: [my_train, my_val], TEST: []}
    ```
    The first category of `my_val` has another name than that of `my_train`.
    ```json category val
    {"name": "disk"}
    ```

    ## Fix
    Give all training sets the same categories, in the same order of ids.
    ```json category val
    {"name": "square"}
    ```
    """

    name = "training-sets-differ"
    topic = Topic.CATEGORIES
    frameworks = ("Detectron2", "MMDetection")
