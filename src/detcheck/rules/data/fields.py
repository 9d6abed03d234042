"""Fields of an annotation file that are missing or cannot be read, and valid rows that are not used."""

from detcheck.core.defects import Defect
from detcheck.core.topic import Topic
from detcheck.rules.data.defects import reports
from detcheck.rules.registry import Rule


@reports(Defect.BYTE_ORDER_MARK, Defect.LABELS_WITH_BOM)
class ByteOrderMark(Rule):
    """A JSON file, a label file or a notebook starts with a byte order mark (BOM).

    ## Why is this bad?

    Python's JSON parser raises an error on the mark, so an annotation file does not load, and Jupyter does not open a
    notebook. The mark is invisible in an editor. Notepad and PowerShell add it when they save as "UTF-8 with BOM".

    ## Example

    This COCO file was saved as "UTF-8 with BOM":

    ```json category encoding=utf-8-sig
    {"id": 1, "name": "square"}
    ```

    ## Fix

    Save the same text as "UTF-8", without a BOM:

    ```json category
    {"id": 1, "name": "square"}
    ```
    """

    name = "byte-order-mark"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "Ultralytics", "MMDetection")


@reports(
    Defect.NO_IMAGES,
    Defect.NO_ANNOTATIONS,
    Defect.NO_CATEGORIES,
    Defect.NO_INFO,
    Defect.CATEGORY_WITHOUT_ID,
    Defect.CATEGORY_WITHOUT_NAME,
    Defect.IMAGE_WITHOUT_ID,
    Defect.NO_FILE_NAME,
    Defect.NO_SIZE,
    Defect.NO_ID,
    Defect.NO_IMAGE_ID,
    Defect.NO_CATEGORY,
    Defect.NO_BOX,
    Defect.NO_AREA,
    Defect.NO_ISCROWD,
    Defect.NO_DIFFICULT,
    Defect.NO_POSE,
    Defect.NO_TRUNCATED,
    Defect.NO_KEYPOINTS,
    Defect.NO_NUM_KEYPOINTS,
    Defect.NO_BOX_MODE,
    Defect.NO_OBJECT_LIST,
    Defect.NAME_NOT_TEXT,
    Defect.NO_ENCODED_IMAGE,
)
class MissingField(Rule):
    """The annotations lack a field that the loader or the metric reads.

    ## Why is this bad?

    The run stops with a `KeyError`, or drops the object. If only the metric reads the field, that happens at the first
    evaluation, which may be hours after the start. Converters often leave out `area` or `iscrowd`. A field that
    nothing in the run reads is never reported. The top-level `info` is read only by pycocotools 2.0.9 and 2.0.10.

    ## Example

    This annotation of an evaluation set has no `area`:

    ```json annotation val whole
    {"id": 1, "image_id": 5, "category_id": 2, "bbox": [6, 30, 44, 44], "iscrowd": 0}
    ```

    ## Fix

    Add the field to every row:

    ```json annotation val whole
    {"id": 1, "image_id": 5, "category_id": 2, "bbox": [6, 30, 44, 44], "iscrowd": 0, "area": 1936}
    ```
    """

    name = "missing-field"
    topic = Topic.ANNOTATIONS
    not_for = ("Ultralytics",)


@reports(
    Defect.SIZE_IN_QUOTES,
    Defect.BOX_IN_QUOTES,
    Defect.AREA_NOT_NUMBER,
    Defect.ISCROWD_IN_QUOTES,
    Defect.ISCROWD_NOT_NUMBER,
    Defect.TRACK_ID_NOT_NUMBER,
    Defect.DIFFICULT_NOT_INTEGER,
    Defect.SIZE_NOT_INTEGER,
    Defect.CORNER_NOT_INTEGER,
    Defect.POLYGON_IN_QUOTES,
)
class NotANumber(Rule):
    """A field that must be a number is in quotes, is null or other text, or has a decimal point where none is allowed.

    ## Why is this bad?

    Some of these stop the run, and others change the labels. For example, `"iscrowd": "0"` raises no error. It makes
    the object a crowd, and crowds are not used for training.

    ## Example

    In an annotation of a COCO file:

    ```json annotation
    {"id": 1, "iscrowd": "0"}
    ```

    ## Fix

    Write the number without quotes:

    ```json annotation
    {"id": 1, "iscrowd": 0}
    ```
    """

    name = "not-a-number"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


@reports(
    Defect.CROWD,
    Defect.IGNORED,
    Defect.NO_OBJECTS,
    Defect.NOTHING_LEFT,
    Defect.PAST_LIMIT,
    Defect.NO_LABELLED_KEYPOINTS,
)
class LeftOut(Rule):
    """The loader skips valid rows, such as crowds, ignored objects or images without objects.

    ## Why is this bad?

    It is usually intended. But the model does not learn from these rows, so it matters if there are many of them, or
    if a converter has marked ordinary objects as crowds.

    ## Example

    In an annotation of a COCO file:

    ```json annotation
    {"id": 1, "iscrowd": 1}
    ```

    ## Fix

    If the rows should be skipped, change nothing. Otherwise, remove the flag:

    ```json annotation
    {"id": 1, "iscrowd": 0}
    ```
    """

    name = "left-out"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")
