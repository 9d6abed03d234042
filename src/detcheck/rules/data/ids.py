"""The ids that connect annotations to images and categories."""

from detcheck.core.defects import Defect
from detcheck.core.topic import Topic
from detcheck.rules.data.defects import reports
from detcheck.rules.registry import Rule


@reports(
    Defect.CATEGORY_ID_NOT_INTEGER,
    Defect.IMAGE_ID_NOT_NUMBER,
    Defect.IMAGE_ID_HUGE,
    Defect.IMAGE_ID_FLOAT,
    Defect.IMAGE_ID_FRACTION,
    Defect.CATEGORY_ID_IN_QUOTES,
    Defect.XML_ID_NOT_INTEGER,
    Defect.ID_NOT_NUMBER,
    Defect.ZERO_ID,
    Defect.FLOAT_ID,
    Defect.CATEGORY_ID_BELOW_ONE,
    Defect.CATEGORY_ID_AMONG_NUMBERS,
    Defect.IMAGE_ID_AMONG_NUMBERS,
)
class InvalidId(Rule):
    """An id has a type or a value that the loader or the metric cannot use.

    ## Why is this bad?

    The run stops, or the metric is wrong. PaddleDetection needs numbers as image ids, and Detectron2 needs image ids
    that all have the same type. In an evaluation set, pycocotools takes the annotation id 0 to mean "not matched", so a
    correct detection of that object counts as a false one.

    ## Example

    In an annotation of an evaluation set:

    ```json annotation val
    {"id": 0, "image_id": 5}
    ```

    ## Fix

    Use integers, and start the annotation ids at 1:

    ```json annotation val
    {"id": 1, "image_id": 5}
    ```
    """

    name = "invalid-id"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


@reports(
    Defect.SHARED_CATEGORY_ID,
    Defect.REPEATED_IMAGE,
    Defect.SHARED_IMAGE_ID,
    Defect.SHARED_ID,
    Defect.REPEATED_ANNOTATION,
)
class DuplicateId(Rule):
    """Two images, annotations or categories have the same id.

    ## Why is this bad?

    The loader stops, or the later row silently replaces the earlier one. Images then get each other's boxes. This
    usually happens when files are merged, or when a converter starts the annotation ids at 1 for every image.

    ## Example

    Another annotation of this COCO file already has the id 1:

    ```json annotation add
    {"id": 1, "image_id": 4, "category_id": 2, "bbox": [4, 4, 20, 20], "area": 400, "iscrowd": 0}
    ```

    ## Fix

    Give each row an id that is unique in the whole file:

    ```json annotation add
    {"id": 9, "image_id": 4, "category_id": 2, "bbox": [4, 4, 20, 20], "area": 400, "iscrowd": 0}
    ```
    """

    name = "duplicate-id"
    topic = Topic.ANNOTATIONS
    not_for = ("Ultralytics",)


@reports(Defect.UNKNOWN_IMAGE)
class DanglingId(Rule):
    """An annotation belongs to an image that the file does not list.

    ## Why is this bad?

    The annotation is never loaded, so its object is missing from training or evaluation. The number `7` and the string
    `"7"` are different ids.

    ## Example

    The image of this annotation is listed with the id `1`:

    ```json annotation
    {"id": 1, "image_id": "1"}
    ```

    ## Fix

    Write the id exactly as in the `images` list, or add the image to that list:

    ```json annotation
    {"id": 1, "image_id": 1}
    ```
    """

    name = "dangling-id"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


@reports(
    Defect.UNKNOWN_CATEGORY,
    Defect.NEGATIVE_CLASS,
    Defect.MISSPELT_CLASS,
    Defect.BACKGROUND_LABEL,
    Defect.CLASS_BELOW_ZERO,
    Defect.CLASS_NOT_WHOLE,
    Defect.CLASS_TOO_HIGH,
    Defect.CLASSES_FROM_ONE,
)
class UnlistedCategory(Rule):
    """An annotation has a category id or a class name that is not in the list of categories.

    ## Why is this bad?

    The loader stops, or the object is not trained as its class. A name in a VOC file must match its line of the label
    list exactly, including letter case. In the same way, a class text in a record must match a `name` or a
    `display_name` of the label map.

    ## Example

    The categories of this COCO file have the ids 1 to 4:

    ```json annotation
    {"id": 1, "category_id": 0}
    ```

    ## Fix

    Correct the annotation, or add the category to the list:

    ```json annotation
    {"id": 1, "category_id": 1}
    ```
    """

    name = "unlisted-category"
    topic = Topic.ANNOTATIONS


@reports(Defect.REPEATED_CATEGORY, Defect.SHARED_CATEGORY_NAME, Defect.BACKGROUND_CATEGORY)
class RedundantCategory(Rule):
    """A category is listed twice, or the background is listed as a category.

    ## Why is this bad?

    Each entry of the list takes one class of the model's head. The boxes of one category are then divided between two
    classes, or a class gets no boxes. The model does not need an entry for the background.

    ## Example

    In the label list of a VOC dataset:

    ```text file data/voc/labels.txt on=paddle-voc
    background
    square
    triangle
    diamond
    house
    ```

    ## Fix

    List each real category once, and set the class count to their number:

    ```text file data/voc/labels.txt on=paddle-voc
    square
    triangle
    diamond
    house
    ```
    """

    name = "redundant-category"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "Ultralytics", "MMDetection")
