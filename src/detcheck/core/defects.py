"""The defects that a reader can find in a row of a dataset. Each framework decides what follows from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from enum import Enum

from msgspec import Struct

MASK_BITS = 64  # each row of a dataset has one uint64 for its defects


class Table(str, Enum):
    """The kinds of row that a dataset has."""

    FILE = "file"  # a single row, for the annotation file itself
    CATEGORY = "category"
    IMAGE = "image"
    ANNOTATION = "annotation"


class DefectScope(Struct, frozen=True):
    """The rows that can have a defect."""

    table: Table
    format: str | None = None  # the value of a `Format`, or None for a defect that is common to all formats


def next_bit(scope: DefectScope, earlier: Mapping[DefectScope, int]) -> int:
    """Return the bit for one more defect of a scope, given how many defects of each scope are defined before it.

    Common defects count up from the lowest bit, and a format's own count down from the highest. So formats reuse each
    other's bits, and a new format has all the bits that are not common.
    """
    formats = {other.format: count for other, count in earlier.items() if other.table is scope.table}
    formats[scope.format] = formats.get(scope.format, 0) + 1
    common = formats.pop(None, 0)
    for name, count in formats.items():
        if common + count > MASK_BITS:
            raise OverflowError(f"a {name} {scope.table.value} has more than {MASK_BITS} kinds of defect")
    if common > MASK_BITS:
        raise OverflowError(f"every {scope.table.value} has more than {MASK_BITS} kinds of defect")
    if scope.format is None:
        return 1 << (common - 1)
    return 1 << (MASK_BITS - formats[scope.format])


_FILE = DefectScope(Table.FILE)
_CATEGORY = DefectScope(Table.CATEGORY)
_IMAGE = DefectScope(Table.IMAGE)
_ANNOTATION = DefectScope(Table.ANNOTATION)
_COCO_FILE = DefectScope(Table.FILE, "coco")
_COCO_IMAGE = DefectScope(Table.IMAGE, "coco")
_COCO_ANNOTATION = DefectScope(Table.ANNOTATION, "coco")
_VOC_IMAGE = DefectScope(Table.IMAGE, "voc")
_VOC_ANNOTATION = DefectScope(Table.ANNOTATION, "voc")
_LABELED_IMAGE = DefectScope(Table.IMAGE, "label-maps")
_MOT_IMAGE = DefectScope(Table.IMAGE, "mot")
_MOT_ANNOTATION = DefectScope(Table.ANNOTATION, "mot")
_TFRECORD_IMAGE = DefectScope(Table.IMAGE, "tfrecord")
_TFRECORD_ANNOTATION = DefectScope(Table.ANNOTATION, "tfrecord")
_YOLO_IMAGE = DefectScope(Table.IMAGE, "yolo")
_YOLO_ANNOTATION = DefectScope(Table.ANNOTATION, "yolo")

_NEW_IDS = "give each annotation a unique integer id, starting at 1"
_NEW_IMAGE_IDS = "number the images with integers, in images[].id and in annotations[].image_id"
_SIZE = "write the image's width and height in pixels"
_UPRIGHT = "store the image as it was labeled, without an orientation tag"
_BOX = "write the box as four numbers, in pixels"
_AREA = "write the area as a number; width * height of the box is good enough"
_CROWD = 'write "iscrowd": 0 for an ordinary object'
_POLYGON = "write the polygon as [[x1, y1, x2, y2, x3, y3, ...]], or remove the annotation"
_RLE = "encode the mask again with pycocotools.mask.encode, at the image's size"
_ONE_EACH = "write one value for each box, in the order of the boxes"
_NORMALIZE = "divide x by the image's width and y by its height, and clip to 0..1"
_ONE_CHANNEL = "save it as a PNG with one channel (mode L), in which each pixel is its class index"
_SEGMENT_IDS = "write each segment's id into its pixels, as R + 256 * G + 65536 * B, and the same id into segments_info"
_TRACK_ROW = "write six numbers with spaces between them: class, identity, center x, center y, width and height"
_YOLO_ROW = "write a class and then center x, center y, width and height, or x y pairs, with spaces between the numbers"
_YOLO_LABELS = "put the labels of .../images/NAME.jpg into .../labels/NAME.txt, or beside an image in other folders"
_YOLO_RANGE = "divide x and the width by the image's width, and y and the height by its height, and clip to 0..1"
_KEYPOINTS = "write keypoints as [x1, y1, v1, x2, y2, v2, ...], with zeros for those that are not labeled"

_defined: Counter[DefectScope] = Counter()


class Defect(Enum):
    """A defect: its scope, the field that shows it, a description, and the fix.

    The description completes the sentence "3 images have ...". A defect without a fix is often a normal property that
    matters only to some loaders, such as the crowd flag. The names appear in the JSON of `detcheck stats`, so they
    never change.
    """

    # The annotation file
    BYTE_ORDER_MARK = _FILE, "", "a UTF-8 byte order mark (BOM)", "save the file as UTF-8 without a BOM"
    NO_IMAGES = _COCO_FILE, "", 'no "images" list', 'add "images"; is this a COCO annotation file?'
    NO_ANNOTATIONS = _COCO_FILE, "", 'no "annotations" list', 'add "annotations", or use a file that has labels'
    NO_CATEGORIES = _COCO_FILE, "", 'no "categories" list', 'add "categories": [{"id": 1, "name": "..."}, ...]'
    NO_INFO = _COCO_FILE, "", 'no "info"', ""

    # Categories
    CATEGORY_WITHOUT_ID = _CATEGORY, "id", "no usable id", "give each category an integer id"
    CATEGORY_ID_NOT_INTEGER = (
        _CATEGORY,
        "id",
        "an id that is not an integer",
        "write the id without quotes or a decimal point",
    )
    CATEGORY_ID_IN_QUOTES = _CATEGORY, "id", "an id in quotes", "write all category ids without quotes"
    CATEGORY_ID_AMONG_NUMBERS = _CATEGORY, "id", "an id in quotes, while other ids are numbers", ""
    CATEGORY_WITHOUT_NAME = _CATEGORY, "name", "no name", "give each category a name"
    NAME_NOT_TEXT = _CATEGORY, "name", "a name that is not a string", ""
    REPEATED_CATEGORY = _CATEGORY, "name", "an identical entry later in the file", "list each category once"
    SHARED_CATEGORY_ID = _CATEGORY, "id", "the id of another category", "give each category a unique id"
    SHARED_CATEGORY_NAME = _CATEGORY, "name", "the name of another category", "merge the two, or rename one"
    BACKGROUND_CATEGORY = _CATEGORY, "name", "the name of the background", "remove it, and lower the class count"

    # The entries of images
    IMAGE_WITHOUT_ID = _COCO_IMAGE, "id", "no usable id", _NEW_IMAGE_IDS
    IMAGE_ID_NOT_NUMBER = _COCO_IMAGE, "id", "an id that is not a number", _NEW_IMAGE_IDS
    IMAGE_ID_AMONG_NUMBERS = _COCO_IMAGE, "id", "an id that is not a number, while other ids are", ""
    IMAGE_ID_HUGE = _COCO_IMAGE, "id", "an id that does not fit 64 bits", _NEW_IMAGE_IDS
    IMAGE_ID_FLOAT = _COCO_IMAGE, "id", "an id with a decimal point", _NEW_IMAGE_IDS
    IMAGE_ID_FRACTION = _COCO_IMAGE, "id", "an id that is not a whole number", _NEW_IMAGE_IDS
    REPEATED_IMAGE = _IMAGE, "id", "an identical entry later in the file", "list each image once"
    SHARED_IMAGE_ID = _IMAGE, "id", "the id of another image", "give each image a unique id"
    NO_FILE_NAME = _IMAGE, "file_name", "no file_name", "write the image's path, relative to the image folder"
    NO_SIZE = _IMAGE, "width", "no number for its width or height", _SIZE
    SIZE_IN_QUOTES = _IMAGE, "width", "a width or height in quotes", _SIZE
    NEGATIVE_SIZE = _IMAGE, "width", "a negative width or height", _SIZE
    ZERO_SIZE = _IMAGE, "width", "a width or height of 0", _SIZE

    # VOC lists and XML files
    SHORT_LIST_LINE = (
        _VOC_IMAGE,
        "",
        "a line without two paths",
        "write IMAGE_PATH XML_PATH on each line, with no blank lines",
    )
    SWAPPED_LIST_LINE = _VOC_IMAGE, "file_name", "its XML file before its image", "write IMAGE_PATH XML_PATH"
    XML_MISSING = _VOC_IMAGE, "", "a missing XML file", "correct the path, or remove the line"
    XML_BROKEN = _VOC_IMAGE, "", "an XML file that cannot be parsed", "repair the file, and save it as UTF-8"
    XML_NOT_TEXT = _VOC_IMAGE, "encoding", "an XML file that is not in the system's encoding", ""
    NAME_WITH_SPACE = _VOC_IMAGE, "file_name", "a space in its line of the list", ""
    ONLY_NAME_IN_LIST = _VOC_IMAGE, "file_name", "no second image in the list", ""
    LINE_WITHOUT_NAME = DefectScope(Table.FILE, "voc"), "", "a blank line or a comment", ""
    SIZE_NOT_INTEGER = _VOC_IMAGE, "width", "a width or height that is not written as an integer", ""
    XML_ID_NOT_INTEGER = _VOC_IMAGE, "id", "an <id> that is not an integer", "remove <id> from the XML file"

    # The lists and label files of a tracking dataset
    BLANK_LIST_LINE = _MOT_IMAGE, "file_name", "a blank line in place of its path", "remove the blank line"
    LABELS_MISSING = (
        _MOT_IMAGE,
        "missing labels",
        "no label file",
        "add the file, or rename the image: the loader replaces images by labels_with_ids everywhere in the image's "
        "path, and .jpg or .png by .txt",
    )
    LABELS_NOT_NUMBERS = _MOT_IMAGE, "labels", "a label file with something other than numbers", _TRACK_ROW
    LABELS_NOT_SIX_COLUMNS = _MOT_IMAGE, "labels", "a label file with a row that is not six numbers", _TRACK_ROW
    LABELS_EMPTY = _MOT_IMAGE, "labels", "a label file without objects", "remove such images from the list"
    NEGATIVE_CLASS = _MOT_ANNOTATION, "category_id", "a negative class", "number the classes from 0"
    IDENTITY_ZERO = _MOT_ANNOTATION, "identity", "the identity 0", ""
    NO_IDENTITY = _MOT_ANNOTATION, "identity", "the identity -1", ""
    NEGATIVE_IDENTITY = _MOT_ANNOTATION, "identity", "an identity below -1", ""
    CLASS_WITHOUT_IDENTITY = _MOT_ANNOTATION, "identity", "a class in which no identity is above 0", ""
    TRACK_BOX_IN_PIXELS = (
        _MOT_ANNOTATION,
        "bbox",
        "a box in pixels, where 0..1 is expected",
        "divide center x and width by the image's width, and center y and height by its height",
    )

    # The images and label files of a YOLO dataset
    UNKNOWN_SUFFIX = (
        _YOLO_IMAGE,
        "file_name",
        "an extension that is not loaded",
        "end the name with .jpg or .png, and convert the file if it is neither",
    )
    TINY_IMAGE = _YOLO_IMAGE, "file_name", "a side of fewer than 10 pixels", "replace or remove the image"
    NO_LABEL_FILE = _YOLO_IMAGE, "missing labels", "no label file", ""
    NO_LABELS_FOUND = _YOLO_IMAGE, "missing labels", "no label file", _YOLO_LABELS
    LABELS_ELSEWHERE = (
        _YOLO_IMAGE,
        "missing labels",
        "a label file in another place or under another name",
        _YOLO_LABELS,
    )
    LABELS_WITH_BOM = _YOLO_IMAGE, "encoding", "a label file with a byte order mark (BOM)", ""
    ROW_NOT_NUMBERS = _YOLO_IMAGE, "numbers", "a label file with something other than numbers", _YOLO_ROW
    WRONG_ROW_LENGTH = _YOLO_IMAGE, "columns", "a label row that is neither a box nor a polygon", _YOLO_ROW
    OTHER_KEYPOINT_COUNT = (
        _YOLO_IMAGE,
        "columns",
        "a label row whose length does not fit kpt_shape",
        "set kpt_shape to the number of keypoints and the number of values for each, or correct the rows",
    )
    BOX_AMONG_POLYGONS = (
        _YOLO_IMAGE,
        "mixed",
        "a label file with both boxes and polygons",
        "write the box as a polygon of its four corners",
    )
    NOT_NORMALIZED = _YOLO_IMAGE, "range", "a coordinate above 1, such as one in pixels", _YOLO_RANGE
    NEGATIVE_COORDINATE = _YOLO_IMAGE, "range", "a negative coordinate or size", "clip the coordinates to 0..1"
    CLASS_BELOW_ZERO = _YOLO_IMAGE, "class", "a negative class", "number the classes from 0"
    CLASS_NOT_WHOLE = _YOLO_IMAGE, "class", "a class that is not a whole number", "start each row with its class"
    CLASS_TOO_HIGH = (
        _YOLO_IMAGE,
        "class count",
        "a class that is not listed",
        "correct the row, or add the class to names",
    )
    CLASSES_FROM_ONE = (
        _YOLO_IMAGE,
        "class count",
        "a class that is not listed, because the labels seem to count from 1",
        "subtract 1 from the class in every row",
    )
    TOP_LEFT_BOX = (
        _YOLO_ANNOTATION,
        "bbox",
        "a box that seems to start with its top left corner",
        "add half the width to x, and half the height to y",
    )
    POSE_BOX_IN_PIXELS = _YOLO_ANNOTATION, "bbox", "a box in pixels, where 0..1 is expected", _YOLO_RANGE
    KEYPOINTS_AS_POLYGON = (
        _YOLO_ANNOTATION,
        "bbox",
        "a polygon that seems to be a box with keypoints",
        "set kpt_shape, and use a pose model",
    )

    # Image files
    FILE_MISSING = _IMAGE, "file_name", "a missing file", "restore the file, or remove the image's entry"
    FILE_UNREADABLE = _IMAGE, "file_name", "a file that cannot be decoded", "replace the file, or remove its entry"
    FILE_CUT = _IMAGE, "file_name", "a truncated JPEG file", "copy or download the file again"
    CUT_PROGRESSIVE_JPEG = _IMAGE, "file_name", "a truncated progressive JPEG file", "copy or download the file again"
    GIF = _IMAGE, "file_name", "a file in the GIF format", "convert the file to JPEG or PNG"
    AVIF = _IMAGE, "file_name", "a file in the AVIF format", "convert the file to JPEG or PNG"
    RARE_FORMAT = _IMAGE, "file_name", "a format that OpenCV does not read", "convert the file to JPEG or PNG"
    DAMAGED_PNG = _IMAGE, "file_name", "a truncated or corrupted PNG file", "copy or download the file again"
    PIXELS_MISSING = _IMAGE, "file_name", "a truncated file", "copy or download the file again"
    DAMAGED_PNG_PIXELS = _IMAGE, "file_name", "a PNG file with corrupted pixel data", "copy or download the file again"
    DAMAGED_PIXELS = _IMAGE, "file_name", "a file with corrupted pixel data", "copy or download the file again"
    BROKEN_METADATA = _IMAGE, "file_name", "metadata that Pillow rejects", "save the image again, without metadata"
    TOO_MANY_PIXELS = _IMAGE, "width", "more pixels than Pillow allows", "cut it into tiles, or scale it down"
    SIZE_DIFFERS = (
        _IMAGE,
        "width",
        "a different size than in the annotations",
        "correct the size, and scale the boxes too if the image was resized",
    )
    BOXES_FIT_OLD_SIZE = _IMAGE, "width", "boxes drawn for a different size", "scale the boxes, or restore the image"
    SIZE_MISSTATED = _IMAGE, "width", "a wrong size in the annotations (the boxes fit the file)", _SIZE
    TURNED_AWAY = _IMAGE, "width", "an EXIF rotation that its labels ignore", "remove the EXIF orientation tag"
    TURNED_TO_FIT = _IMAGE, "width", "labels that rely on EXIF rotation", ""
    TURNED_BY_PILLOW = _IMAGE, "width", "an EXIF or XMP rotation that its labels ignore", _UPRIGHT
    TURNED_FOR_PILLOW = _IMAGE, "width", "labels that rely on an EXIF or XMP rotation that OpenCV may miss", _UPRIGHT
    LATE_EXIF_IGNORED = _IMAGE, "width", "an EXIF rotation that its labels ignore and some decoders apply", _UPRIGHT
    LATE_EXIF_NEEDED = _IMAGE, "width", "labels that rely on an EXIF rotation that only some decoders find", _UPRIGHT
    XMP_IGNORED = _IMAGE, "width", "an XMP rotation that its labels ignore", _UPRIGHT
    XMP_NEEDED = _IMAGE, "width", "labels that rely on an XMP rotation", _UPRIGHT
    TURN_IN_DOUBT = _IMAGE, "width", "an EXIF rotation that decoders disagree on", _UPRIGHT

    # Images without labels
    NO_OBJECTS = _IMAGE, "file_name", "no annotations", ""
    NO_OBJECT_LIST = _COCO_IMAGE, "annotations", 'no "annotations"', ""
    NO_LABELLED_KEYPOINTS = _COCO_IMAGE, "file_name", "no labeled keypoint", ""

    # The label images of semantic and panoptic segmentation
    IMAGE_NOT_PAIRED = (
        _LABELED_IMAGE,
        "file_name",
        "a name that the loader does not find in the image folder",
        "put the images directly into that folder with that extension, or call load_sem_seg with your image_ext",
    )
    NO_LABEL_MAP = _LABELED_IMAGE, "label", "no label image", "add a label image with the name of the image"
    LABEL_MAP_OF_OTHER_IMAGE = (
        _LABELED_IMAGE,
        "label",
        "the label image of another image",
        "give each image one label image with the same name, and remove the files that have no partner",
    )
    LABEL_MAP_MISSING = _LABELED_IMAGE, "label", "a missing label image", "restore the file, or remove the image"
    LABEL_MAP_UNREADABLE = _LABELED_IMAGE, "label", "a label image that cannot be decoded", "write the file again"
    LABEL_MAP_SIZE_DIFFERS = (
        _LABELED_IMAGE,
        "label",
        "a label image of another size",
        "resize the label image to the size of its image, with nearest-neighbor interpolation",
    )
    LABEL_MAP_IN_COLOR = _LABELED_IMAGE, "label", "a label image in color", _ONE_CHANNEL
    LABEL_MAP_CHANNELS = _LABELED_IMAGE, "label", "a gray label image with several channels", _ONE_CHANNEL
    LABEL_MAP_PALETTE = (
        _LABELED_IMAGE,
        "label",
        "a label image with a color palette",
        "save the indices without the palette: Image.fromarray(np.array(Image.open(path))).save(path)",
    )
    LABEL_MAP_GRAY_PALETTE = (
        _LABELED_IMAGE,
        "label",
        "a label image whose gray palette changes its values",
        _ONE_CHANNEL,
    )
    LABEL_MAP_OVER_8_BITS = (
        _LABELED_IMAGE,
        "label",
        "a label image with values above 255",
        "number the classes from 0; for more than 255 classes, use your own mapper",
    )
    LABEL_MAP_JPEG = _LABELED_IMAGE, "label", "a label image that is a JPEG", "write it again from its source, as a PNG"
    PANOPTIC_ID_NOT_INTEGER = _LABELED_IMAGE, "listing", "an image_id that is not an integer", _NEW_IMAGE_IDS
    INCOMPLETE_SEGMENT = (
        _LABELED_IMAGE,
        "listing",
        "a segment without id, area or iscrowd",
        "write all three for every entry of segments_info",
    )
    PANOPTIC_MAP_NOT_RGB = _LABELED_IMAGE, "label", "a panoptic label image that is not in RGB", _SEGMENT_IDS
    NO_SEGMENT_DRAWN = _LABELED_IMAGE, "label", "a label image with none of the ids in segments_info", _SEGMENT_IDS
    SEGMENT_NOT_DRAWN = (
        _LABELED_IMAGE,
        "label",
        "a segment without pixels",
        "remove it from segments_info, or draw it in the label image",
    )
    SEGMENT_NOT_LISTED = (
        _LABELED_IMAGE,
        "label",
        "pixels whose id is not in segments_info",
        "list the segment, or set its pixels to 0; resize label images only with nearest-neighbor interpolation",
    )

    # The records of a TFRecord file
    NOT_AN_EXAMPLE = (
        _TFRECORD_IMAGE,
        "record",
        "a record that is not a tf.train.Example",
        "write example.SerializeToString()",
    )
    MISTYPED_FEATURE = (
        _TFRECORD_IMAGE,
        "type",
        "a feature of the wrong type or length",
        "write it with the type and length shown for the example",
    )
    NO_ENCODED_IMAGE = (
        _TFRECORD_IMAGE,
        "encoded",
        "no image/encoded",
        "store the bytes of the image file under image/encoded",
    )
    BROKEN_IMAGE = (
        _TFRECORD_IMAGE,
        "encoded",
        "an image/encoded that cannot be decoded",
        "store the bytes of a complete JPEG or PNG",
    )
    FOREIGN_IMAGE = (
        _TFRECORD_IMAGE,
        "encoded",
        "a format other than JPEG, PNG or BMP",
        "convert the image to JPEG or PNG",
    )
    RAW_IMAGE = (
        _TFRECORD_IMAGE,
        "format",
        'the image/format "raw"',
        'store a JPEG or PNG file, and write "jpeg" or "png"',
    )
    UNEVEN_CORNERS = _TFRECORD_IMAGE, "corners", "bbox lists of unequal length", _ONE_EACH
    TOO_FEW_LABELS = _TFRECORD_IMAGE, "classes", "fewer classes than boxes", _ONE_EACH
    TOO_MANY_LABELS = _TFRECORD_IMAGE, "classes", "more classes than boxes", _ONE_EACH
    UNEVEN_FLAGS = _TFRECORD_IMAGE, "flags", "a list of flags or areas that does not match its boxes", _ONE_EACH
    ENCODED_MASKS = _TFRECORD_IMAGE, "masks", "masks that are PNG files", ""
    NUMERICAL_MASKS = _TFRECORD_IMAGE, "masks", "masks that are numbers", ""
    BROKEN_MASKS = (
        _TFRECORD_IMAGE,
        "masks",
        "masks that are not all images of one size",
        "draw each mask at the image's size",
    )
    UNEVEN_KEYPOINTS = (
        _TFRECORD_IMAGE,
        "keypoints",
        "keypoint lists that do not match its boxes",
        "write the same number of keypoints for each box",
    )
    TEXT_NOT_UTF8 = _TFRECORD_IMAGE, "strings", "a string that is not UTF-8", 'write it with .encode("utf-8")'

    # No reader marks these three. They depend on what a loader uses, so they are found while simulating it.
    WITHOUT_LABEL = _CATEGORY, "name", "no label in this run", ""  # dropping it drops its annotations too
    NOTHING_LEFT = _IMAGE, "file_name", "no usable box", ""
    PAST_LIMIT = _IMAGE, "", "a position after the sample limit", ""

    # The ids of annotations
    NO_ID = _COCO_ANNOTATION, "id", "no usable id", _NEW_IDS
    ID_NOT_NUMBER = _COCO_ANNOTATION, "id", "an id that is not a number", _NEW_IDS
    ZERO_ID = _COCO_ANNOTATION, "id", "the id 0", _NEW_IDS
    SHARED_ID = _COCO_ANNOTATION, "id", "the id of another annotation", _NEW_IDS
    FLOAT_ID = _COCO_ANNOTATION, "id", "an id with a decimal point or an exponent", ""
    REPEATED_ANNOTATION = _COCO_ANNOTATION, "id", "a duplicate later in the file", ""
    NO_IMAGE_ID = _COCO_ANNOTATION, "image_id", "no usable image_id", "write the id of the annotation's image"
    UNKNOWN_IMAGE = _COCO_ANNOTATION, "image_id", "an image_id that no image has", "correct the id, or add the image"
    IMAGE_ID_TYPE_DIFFERS = (
        _COCO_ANNOTATION,
        "image_id",
        'an image_id of a different type than the id of its image (the string "7" is not the number 7)',
        "write annotations[].image_id and images[].id as integers, without quotes",
    )
    CATEGORY_ID_TYPE_DIFFERS = (
        _COCO_ANNOTATION,
        "category_id",
        'a category_id of a different type than the id of its category (the string "7" is not the number 7)',
        "write annotations[].category_id and categories[].id as integers, without quotes",
    )
    CATEGORY_ID_BELOW_ONE = _COCO_ANNOTATION, "category_id", "a category_id below 1", ""
    NO_CATEGORY = _ANNOTATION, "category_id", "no category", "give each annotation its category_id (in VOC, <name>)"
    UNKNOWN_CATEGORY = (
        _ANNOTATION,
        "category_id",
        "a category that is not listed",
        "correct the annotation, or list the category",
    )

    # Boxes
    NO_BOX = _ANNOTATION, "bbox", "no bbox", _BOX
    NO_BOX_MODE = _COCO_ANNOTATION, "bbox_mode", "no bbox_mode", ""
    BLANK_BOX = _COCO_ANNOTATION, "bbox", "an empty list for a bbox", _BOX
    MALFORMED_BOX = _ANNOTATION, "bbox", "a box that is not four numbers", _BOX
    BOX_IN_QUOTES = _COCO_ANNOTATION, "bbox", "box numbers in quotes", "write the numbers without quotes"
    NAN_BOX = _ANNOTATION, "bbox", "NaN or infinity in its box", _BOX
    ALL_ZERO_BOX = _COCO_ANNOTATION, "bbox", "a box of four zeros", "draw the box, or remove the annotation"
    EMPTY_BOX = _ANNOTATION, "bbox", "a box of zero or negative width or height", "correct the box, or remove it"
    CORNER_BOX = _ANNOTATION, "bbox", "a bbox that seems to be [x1, y1, x2, y2]", "write [x1, y1, x2 - x1, y2 - y1]"
    CENTRE_BOX = (
        _COCO_ANNOTATION,
        "bbox",
        "a bbox that seems to be [center x, center y, width, height]",
        "write [center x - width / 2, center y - height / 2, width, height]",
    )
    BOX_MISSES_MASK = (
        _COCO_ANNOTATION,
        "bbox",
        "a box that misses most of its own mask",
        "draw both on the image to see which is wrong; if the mask is right, compute the bbox from it",
    )
    PLACEHOLDER_MASK = (
        _COCO_ANNOTATION,
        "segmentation",
        "a tiny mask in the image's top left corner, away from its box",
        "write the object's polygon in pixels, or use a model without masks",
    )
    NORMALISED_BOX = _ANNOTATION, "bbox", "a box normalized to 0..1", "multiply by the image's width and height"
    BOX_OUTSIDE = _ANNOTATION, "bbox", "a box completely outside its image", "correct the box or the image's size"
    BOX_MOSTLY_OUTSIDE = _ANNOTATION, "bbox", "a box mostly outside its image", "correct the box or the image's size"
    BOX_PAST_EDGE = _ANNOTATION, "bbox", "a box that extends beyond the image's edge", "clip the box to the image"
    DUPLICATE_BOX = (
        _ANNOTATION,
        "bbox",
        "the same box and class as an earlier one in its image",
        "keep only one of them",
    )
    INVERTED_BOX = _TFRECORD_ANNOTATION, "bbox", "a min above its max", "swap them: xmin <= xmax, and ymin <= ymax"
    BOX_IN_PIXELS = _TFRECORD_ANNOTATION, "bbox", "a box in pixels, where 0..1 is expected", _NORMALIZE
    BOX_FAR_PAST_EDGE = _TFRECORD_ANNOTATION, "bbox", "a coordinate above 1.1", _NORMALIZE

    # The classes in a TFRecord file
    BACKGROUND_LABEL = (
        _TFRECORD_ANNOTATION,
        "category_id",
        "the class 0, which is the background",
        "number the classes from 1",
    )
    CLASS_NOT_UTF8 = (
        _TFRECORD_ANNOTATION,
        "category_id",
        "a class text that is not UTF-8",
        'write it with .encode("utf-8")',
    )
    MISSPELT_CLASS = (
        _TFRECORD_ANNOTATION,
        "category_id",
        "a class text that is spelled differently in the label map",
        "use the same spelling in the label map as in the records",
    )

    # Areas and flags
    NO_AREA = _COCO_ANNOTATION, "area", "no area", _AREA
    AREA_NOT_NUMBER = _COCO_ANNOTATION, "area", "an area that is not a number", _AREA
    ZERO_AREA = _COCO_ANNOTATION, "area", "an area of 0", _AREA
    NEGATIVE_AREA = _COCO_ANNOTATION, "area", "a negative area", _AREA
    NAN_AREA = _COCO_ANNOTATION, "area", "an area that is NaN", _AREA
    INFINITE_AREA = _COCO_ANNOTATION, "area", "an infinite area", _AREA
    NO_ISCROWD = _COCO_ANNOTATION, "iscrowd", "no iscrowd", _CROWD
    ISCROWD_IN_QUOTES = _COCO_ANNOTATION, "iscrowd", "an iscrowd in quotes", _CROWD
    ISCROWD_NOT_NUMBER = _COCO_ANNOTATION, "iscrowd", "an iscrowd that is not a number", _CROWD
    CROWD = _ANNOTATION, "iscrowd", "the crowd flag", ""
    IGNORED = _COCO_ANNOTATION, "ignore", "the ignore flag", ""
    TRACK_ID_NOT_NUMBER = (
        _COCO_ANNOTATION,
        "track_id",
        "a track_id that is not a number",
        "write track_id as a number, or remove it",
    )
    NO_POSE = _VOC_ANNOTATION, "pose", "no <pose>", ""
    NO_TRUNCATED = _VOC_ANNOTATION, "truncated", "no integer in <truncated>", ""
    CORNER_NOT_INTEGER = _VOC_ANNOTATION, "bbox", "a corner that is not written as an integer", ""
    DIFFICULT = _VOC_ANNOTATION, "difficult", "the difficult flag", ""
    NO_DIFFICULT = _VOC_ANNOTATION, "difficult", "no <difficult>", ""
    DIFFICULT_NOT_INTEGER = _VOC_ANNOTATION, "difficult", "a <difficult> that is not an integer", "write 0 or 1"

    # Masks
    NO_SEGMENTATION = _ANNOTATION, "segmentation", "no segmentation", ""
    EMPTY_SEGMENTATION = _COCO_ANNOTATION, "segmentation", "an empty segmentation", ""
    SHORT_POLYGON = _COCO_ANNOTATION, "segmentation", "a polygon of fewer than three points", _POLYGON
    SHORT_LATER_POLYGON = (
        _COCO_ANNOTATION,
        "segmentation",
        "a second or later polygon of fewer than three points",
        _POLYGON,
    )
    ODD_POLYGON = _COCO_ANNOTATION, "segmentation", "a polygon with an odd number of coordinates", _POLYGON
    FLAT_POLYGON = _COCO_ANNOTATION, "segmentation", "a flat list instead of a list of polygons", _POLYGON
    NESTED_POLYGON = _COCO_ANNOTATION, "segmentation", "a polygon that is nested too deeply", _POLYGON
    RAGGED_POLYGON = _COCO_ANNOTATION, "segmentation", "a polygon that contains lists of unequal length or depth", ""
    NO_WHOLE_POLYGON = _COCO_ANNOTATION, "segmentation", "no polygon with an even number of items, and at least six", ""
    POLYGON_IN_QUOTES = (
        _COCO_ANNOTATION,
        "segmentation",
        "polygon numbers in quotes",
        "write the numbers without quotes",
    )
    MALFORMED_SEGMENTATION = _COCO_ANNOTATION, "segmentation", "a segmentation that is not made of numbers", _POLYGON
    NOT_QUADRILATERAL = _COCO_ANNOTATION, "segmentation", "a segmentation that is not four corner points", ""
    RLE = _COCO_ANNOTATION, "segmentation", "a run-length (RLE) mask", ""
    BROKEN_RLE = _COCO_ANNOTATION, "segmentation", "a run-length (RLE) mask that cannot be decoded", _RLE
    INCOMPLETE_RLE = _COCO_ANNOTATION, "segmentation", "a run-length (RLE) mask without size or counts", ""
    RLE_SIZE_DIFFERS = (
        _COCO_ANNOTATION,
        "segmentation",
        "a run-length (RLE) mask of a different size than its image",
        _RLE,
    )
    BLANK_RLE = _COCO_ANNOTATION, "segmentation", "a run-length (RLE) mask without any pixels", "remove the annotation"

    # Keypoints
    NO_KEYPOINTS = _ANNOTATION, "keypoints", "no keypoints", ""
    MALFORMED_KEYPOINTS = _COCO_ANNOTATION, "keypoints", "keypoints that are not triples of numbers", _KEYPOINTS
    UNLABELLED_KEYPOINTS = _COCO_ANNOTATION, "keypoints", "only zeros for keypoints", ""
    NO_NUM_KEYPOINTS = _COCO_ANNOTATION, "num_keypoints", "no num_keypoints", ""

    def __init__(self, scope: DefectScope, field: str, text: str, fix: str) -> None:
        self.scope = scope
        self.table = scope.table
        self.field = field
        self.text = text
        self.fix = fix
        self.bit: int = next_bit(scope, _defined)
        _defined[scope] += 1

    def occurs_in(self, format_name: str) -> bool:
        """Return whether a dataset of this format can have the defect. In other formats its bit has another meaning."""
        return self.scope.format in (None, format_name)

    @property
    def slug(self) -> str:
        """The name as it is written in the JSON of `detcheck stats`."""
        return self.name.lower().replace("_", "-")
