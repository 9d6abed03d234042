"""Problems that only VOC lists or TFRecord files can have."""

from detcheck.core.defects import Defect
from detcheck.core.topic import Topic
from detcheck.rules.data.defects import reports
from detcheck.rules.registry import Rule


@reports(
    Defect.SHORT_LIST_LINE,
    Defect.SWAPPED_LIST_LINE,
    Defect.XML_MISSING,
    Defect.XML_BROKEN,
    Defect.XML_NOT_TEXT,
    Defect.NAME_WITH_SPACE,
    Defect.ONLY_NAME_IN_LIST,
    Defect.LINE_WITHOUT_NAME,
)
class InvalidVocEntry(Rule):
    """A line of a VOC list does not lead to a valid XML file.

    ## Why is this bad?

    The loader stops, or skips the image. For PaddleDetection, each line has the path of an image and the path of its
    XML file. The files in `ImageSets/Main`, which have only names, cannot be used as such a list.

    Detectron2 reads those files. It needs at least two names, each without a space, and its evaluator also fails on a
    blank line. It opens each XML file as text in the system's encoding, whatever encoding the file declares.

    ## Example

    In the list file of a PaddleDetection dataset:

    ```text file data/voc/train.txt on=paddle-voc
    1
    2
    ```

    ## Fix

    Write both paths, relative to `dataset_dir`:

    ```text file data/voc/train.txt on=paddle-voc
    images/1.png voc/1.xml
    images/2.png voc/2.xml
    ```
    """

    name = "invalid-voc-entry"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


@reports(
    Defect.NOT_AN_EXAMPLE,
    Defect.MISTYPED_FEATURE,
    Defect.UNEVEN_CORNERS,
    Defect.TOO_FEW_LABELS,
    Defect.TOO_MANY_LABELS,
    Defect.UNEVEN_FLAGS,
)
class InvalidRecord(Rule):
    """A record is not a `tf.train.Example`, has a feature of the wrong type, or has lists of different lengths.

    ## Why is this bad?

    The run stops when it reaches the record, or boxes get the classes of other objects. Boxes, classes and flags are
    parallel lists, so a converter that skips an object must skip it in all of them.

    ## Example

    These features of a record have different lengths:

    ```yaml record
    image/object/bbox/xmin: [0.1, 0.3]
    image/object/bbox/xmax: [0.6]
    ```

    ## Fix

    Write the records again, with one value for each box in every list:

    ```yaml record
    image/object/bbox/xmin: [0.1]
    image/object/bbox/xmax: [0.6]
    ```
    """

    name = "invalid-record"
    topic = Topic.ANNOTATIONS
    frameworks = ("TF Object Detection",)


@reports(Defect.CLASS_NOT_UTF8, Defect.TEXT_NOT_UTF8)
class UndecodableText(Rule):
    """A string in a record is not valid UTF-8.

    ## Why is this bad?

    TensorFlow treats strings as bytes, so it raises no error. But a class text in another encoding matches no entry of
    the label map.

    ## Example

    A converter wrote a name with `"café".encode("latin-1")`. This config reads its output:

    ```protobuf tfod
    train_input_reader {
      tf_record_input_reader { input_path: "data/tfrecord/latin1_name.record" }
    }
    ```

    ## Fix

    Use `.encode("utf-8")` in the converter, and write the records again:

    ```protobuf tfod
    train_input_reader {
      tf_record_input_reader { input_path: "data/tfrecord/train.record" }
    }
    ```
    """

    name = "undecodable-text"
    topic = Topic.ANNOTATIONS
    frameworks = ("TF Object Detection",)
