"""What PaddleDetection's loaders do about each defect, in the order in which they meet the defects."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.defects import Defect as D
from detcheck.core.environment import Environment
from detcheck.core.outcome import Outcome
from detcheck.core.plan.splits import Reaction
from detcheck.frameworks.common import opencv, pycocotools
from detcheck.frameworks.common.reactions import Reactions, misread_boxes, skips
from detcheck.frameworks.paddle.outcomes import OUTCOMES, degraded, harmless, wrong_result

REACTIONS = Reactions(OUTCOMES)
_crashes = REACTIONS.crashes
_drops = REACTIONS.drops

_NOT_AN_INTEGER = "ValueError: invalid literal for int() with base 10"
_NO_TENSOR = "ValueError: (InvalidArgument) Input object type error or incompatible array data type"
_NO_NUMBER = "TypeError: float() argument must be a string or a real number"
_NO_TEXT = "AttributeError: 'NoneType' object has no attribute 'text'"
_NO_FIND = "AttributeError: 'NoneType' object has no attribute 'find'"
_NO_POLYGON = "AssertionError: Invalid segm type: <class 'NoneType'>"
_INVALID_BOX = 'logs "Found an invalid bbox" and drops them'
_AREA_NOT_POSITIVE = (D.ZERO_AREA, D.NEGATIVE_AREA, D.NAN_AREA)
_GRAY_PART = degraded("the missing part is gray")
_OR_NO_MASKS = "or remove gt_poly from data_fields and use a model without a mask head"
SHARED_IDS = Reaction(
    D.SHARED_ID,
    wrong_result("loads only the last annotation with that id, so some images get the boxes of other images"),
)
_CLIPPED_TO_NOTHING = Reaction(
    D.ZERO_SIZE, degraded("clips their boxes to that size, which drops them all"), empties=True
)


class Usage(Struct, frozen=True, kw_only=True):
    """The settings that change what a loader does."""

    environment: Environment
    trains: bool
    keeps_empty: bool = False
    loads_crowds: bool = False
    loads_polygons: bool = False
    trains_masks: bool = False
    has_rotated_boxes: bool = False


def _index() -> Iterator[Reaction]:
    return pycocotools.index(REACTIONS, "AssertionError: not found any coco record")


def _coco_images(usage: Usage) -> Iterator[Reaction]:
    yield from _index()
    if usage.trains:
        yield Reaction(D.NO_ANNOTATIONS, wrong_result("loads only the images, so there is nothing to train on"))
    else:
        yield Reaction(D.NO_ANNOTATIONS, degraded("can only write its detections to a file, and cannot score them"))
    yield _crashes(D.CATEGORY_ID_NOT_INTEGER, "KeyError or TypeError, in loadCats")
    yield Reaction(D.CATEGORY_ID_IN_QUOTES, harmless('these work by chance; an id such as "10" would crash'))
    yield _crashes(D.CATEGORY_WITHOUT_NAME, "KeyError: 'name'")
    yield Reaction(D.SHARED_CATEGORY_ID, wrong_result("gives the boxes of both categories to the later one"))
    yield from _redundant_categories()
    yield Reaction(D.SHARED_CATEGORY_NAME, degraded("trains them as two classes with the same name"))
    yield _crashes(D.NO_FILE_NAME, "KeyError: 'file_name'")
    yield _crashes(D.NO_SIZE, f"KeyError: 'width', or {_NO_NUMBER}")
    yield _drops(D.FILE_MISSING, 'logs "Illegal image file" and drops them')
    yield _drops(D.NEGATIVE_SIZE, 'logs "Illegal width or height" and drops them')


def _redundant_categories() -> Iterator[Reaction]:
    yield Reaction(D.REPEATED_CATEGORY, harmless("each entry counts as a class, but only the last one is used"))
    yield Reaction(
        D.BACKGROUND_CATEGORY, harmless("it counts as a class like any other entry, so num_classes must include it")
    )


def _without_crowds(outcome: Outcome | None) -> Iterator[Reaction]:
    yield _crashes(D.NO_ISCROWD, "KeyError: 'iscrowd'")
    yield Reaction(D.CROWD, outcome, drops=True)
    for defect in (D.ISCROWD_IN_QUOTES, D.ISCROWD_NOT_NUMBER):
        yield _drops(defect, "treats them as crowds and drops them")


def _unchecked_boxes() -> Iterator[Reaction]:
    """Yield the reactions of a loader that unpacks the box of every object without checking it."""
    yield from _without_crowds(None)
    yield SHARED_IDS
    yield _crashes(D.NO_BOX, "KeyError: 'bbox'")
    for defect in (D.BLANK_BOX, D.MALFORMED_BOX, D.BOX_IN_QUOTES):
        yield _crashes(defect, "ValueError or TypeError, when it unpacks the box")


def decoding(environment: Environment) -> Iterator[Reaction]:
    """Yield the reactions of the Decode operator, and what happens to boxes that do not fit the decoded image."""
    error = "AttributeError: 'bytes' object has no attribute 'shape'"
    yield from opencv.decoding(REACTIONS, error, environment)
    yield from misread_boxes(OUTCOMES)
    yield Reaction(D.BOX_OUTSIDE, degraded("keeps them as objects outside the image"))
    yield Reaction(D.BOX_MOSTLY_OUTSIDE, degraded("only the part inside the image is useful"))
    yield Reaction(D.BOX_PAST_EDGE, harmless("they are kept, and clipped when the image is resized"))


def _empty_images(usage: Usage) -> Iterator[Reaction]:
    if not usage.keeps_empty:
        fix = "set allow_empty: true on the dataset to keep them as background, or remove them"
        yield Reaction(D.NO_OBJECTS, degraded("drops them"), drops=True, fix=fix)


def _image_ids() -> Iterator[Reaction]:
    yield _crashes(D.IMAGE_ID_NOT_NUMBER, _NO_TENSOR)
    yield _crashes(D.IMAGE_ID_HUGE, _NO_TENSOR)


def coco(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of `COCODataSet.parse_dataset`, and then those of the reader."""
    yield from _coco_images(usage)
    if usage.loads_crowds:
        yield _crashes(D.ISCROWD_NOT_NUMBER, _NOT_AN_INTEGER)
    else:
        yield from _without_crowds(harmless("crowds are not loaded") if usage.trains else None)
    yield SHARED_IDS
    yield Reaction(D.IGNORED, harmless("they are not loaded") if usage.trains else None, drops=True)
    for defect in (D.NO_BOX, D.BLANK_BOX, D.ALL_ZERO_BOX):
        yield _drops(defect, "drops them without a message")
    yield _crashes(D.MALFORMED_BOX, "ValueError: too many or not enough values to unpack (expected 4)")
    yield _crashes(D.BOX_IN_QUOTES, "TypeError: unsupported operand type(s) for -: 'str' and 'str'")
    yield from pycocotools.areas(REACTIONS)
    for defect in (D.EMPTY_BOX, D.NAN_BOX, *_AREA_NOT_POSITIVE):
        yield _drops(defect, _INVALID_BOX)
    yield from _empty_images(usage)
    if not usage.keeps_empty:
        yield skips(D.NOTHING_LEFT)
    yield skips(D.PAST_LIMIT)
    yield _crashes(D.UNKNOWN_CATEGORY, "KeyError, for that category_id")
    yield _crashes(D.NO_ISCROWD, "KeyError: 'iscrowd'")
    yield _crashes(D.TRACK_ID_NOT_NUMBER, _NOT_AN_INTEGER)
    for reaction in decoding(usage.environment):
        # A rotated box is made from the polygon, so the format of the bbox does not matter.
        if not (usage.has_rotated_boxes and reaction.defect in (D.CORNER_BOX, D.CENTRE_BOX)):
            yield reaction
    yield Reaction(D.SIZE_MISSTATED, harmless("PaddleDetection logs this, and uses the size of the file"))
    yield from _image_ids()
    if usage.loads_polygons:
        yield from _rotated_boxes() if usage.has_rotated_boxes else _polygons(usage)
    if not usage.has_rotated_boxes:
        yield from pycocotools.missed_masks(REACTIONS, uses_masks=usage.loads_polygons and usage.trains_masks)


def _polygons(usage: Usage) -> Iterator[Reaction]:
    if usage.loads_crowds:
        yield skips(D.CROWD)  # their masks are replaced by a placeholder
    fix = f"give every object a polygon, {_OR_NO_MASKS}"
    yield _crashes(D.NO_SEGMENTATION, _NO_POLYGON, fix)
    yield _crashes(D.EMPTY_SEGMENTATION, _NO_POLYGON, fix)
    yield _crashes(D.FLAT_POLYGON, "IndexError: too many indices for array: array is 0-dimensional")
    yield _crashes(D.MALFORMED_SEGMENTATION, "TypeError or ValueError, when the polygon is flipped or resized")
    yield _crashes(D.BROKEN_RLE, "an error from pycocotools, when the mask is decoded")
    if usage.trains_masks:
        yield _crashes(D.SHORT_POLYGON, pycocotools.NOT_A_POLYGON)
        yield _crashes(D.NESTED_POLYGON, pycocotools.NOT_A_POLYGON)


def mask_head() -> Iterator[Reaction]:
    """Yield the reactions of `generate_mask_target`, which can draw only polygons."""
    yield _crashes(D.RLE, "ValueError: could not convert string to float: 'size'", "convert the masks to polygons")
    yield Reaction(D.POLYGON_IN_QUOTES, harmless("they are converted, if a Resize comes before every flip"))
    yield Reaction(D.ODD_POLYGON, harmless("the last number is ignored"))
    yield Reaction(D.SHORT_LATER_POLYGON, harmless("that part adds nothing to the mask"))


def _rotated_boxes() -> Iterator[Reaction]:
    fix = "write each rotated box as one polygon, [[x1, y1, x2, y2, x3, y3, x4, y4]]"
    yield _crashes(D.NOT_QUADRILATERAL, "ValueError, when Poly2Array reshapes each polygon to 8 numbers", fix)


def _voc_files() -> Iterator[Reaction]:
    yield from _redundant_categories()
    yield Reaction(D.CATEGORY_WITHOUT_NAME, harmless("a blank line counts as a class"), fix="remove the blank line")
    yield _crashes(D.SHORT_LIST_LINE, "ValueError: not enough values to unpack (expected 2)")
    yield _drops(D.FILE_MISSING, 'logs "Illegal image file" and drops them')
    yield _drops(D.XML_MISSING, 'logs "Illegal xml file" and drops them')
    yield skips(D.PAST_LIMIT)
    yield _crashes(D.SWAPPED_LIST_LINE, "ParseError: not well-formed (invalid token): line 1, column 0")
    yield _crashes(D.XML_BROKEN, "the error of the XML parser, for that file")
    yield _crashes(D.XML_ID_NOT_INTEGER, _NOT_AN_INTEGER)
    yield _crashes(D.NO_SIZE, f"{_NO_FIND}, or {_NO_NUMBER}")
    yield _drops(D.NEGATIVE_SIZE, 'logs "Illegal width or height" and drops them')
    yield _CLIPPED_TO_NOTHING
    yield _crashes(D.NO_CATEGORY, _NO_TEXT)
    yield _crashes(D.DIFFICULT_NOT_INTEGER, _NOT_AN_INTEGER)


def _voc_boxes(usage: Usage) -> Iterator[Reaction]:
    yield _crashes(D.NO_BOX, _NO_FIND)
    yield _crashes(D.MALFORMED_BOX, f"{_NO_TEXT}, or {_NO_NUMBER}")
    yield _drops(D.EMPTY_BOX, _INVALID_BOX)
    yield _drops(D.BOX_OUTSIDE, _INVALID_BOX)
    yield _crashes(D.UNKNOWN_CATEGORY, "KeyError, for that name")
    yield from _empty_images(usage)
    yield from decoding(usage.environment)
    yield Reaction(D.SIZE_MISSTATED, wrong_result("clips the boxes to the size in the annotation"))


def voc(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of `VOCDataSet.parse_dataset`, and then those of the reader."""
    yield from _voc_files()
    yield from _voc_boxes(usage)


def top_down_keypoints(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of `KeypointTopDownCocoDataset`, which has a sample for each object."""
    yield from _index()
    yield _crashes(D.IMAGE_ID_NOT_NUMBER, "TypeError: 'NoneType' object is not subscriptable")
    yield _crashes(D.IMAGE_ID_FLOAT, "TypeError: 'NoneType' object is not subscriptable")
    yield _crashes(D.NO_SIZE, "KeyError: 'width'")
    yield _crashes(D.NO_FILE_NAME, "KeyError: 'file_name'")
    yield from _unchecked_boxes()
    yield _crashes(D.SIZE_IN_QUOTES, "TypeError: unsupported operand type(s) for -: 'str' and 'int'")
    yield from pycocotools.areas(REACTIONS)
    yield _CLIPPED_TO_NOTHING
    for defect in _AREA_NOT_POSITIVE:
        yield _drops(defect, "drops them without a message")
    yield _crashes(
        D.NO_KEYPOINTS, "KeyError: 'keypoints'", "give every object its keypoints; use zeros for unlabeled ones"
    )
    yield _crashes(D.MALFORMED_KEYPOINTS, "IndexError or TypeError, when it reads the keypoints")
    yield Reaction(D.UNLABELLED_KEYPOINTS, harmless("they are not loaded"), drops=True)
    yield skips(D.NOTHING_LEFT)
    error = "cv2.error: (-215:Assertion failed) !_src.empty() in function 'cvtColor'"
    for defect in (D.FILE_MISSING, *opencv.NOT_DECODABLE):
        yield _crashes(defect, error)
    yield from opencv.newer_formats(REACTIONS, error, usage.environment)
    # This dataset calls imread, which accepts a truncated JPEG in every version of OpenCV.
    yield Reaction(D.FILE_CUT, _GRAY_PART)
    yield Reaction(D.CUT_PROGRESSIVE_JPEG, degraded("the image is blurred"))
    yield Reaction(D.DAMAGED_PIXELS, degraded("uses wrong pixels, or fails if OpenCV cannot read the file"))
    fix = "store the image upright, without an EXIF orientation"
    not_rotated = wrong_result("this dataset ignores EXIF, so the keypoints do not fit the image")
    for defect in (D.TURNED_TO_FIT, D.TURNED_FOR_PILLOW, D.LATE_EXIF_NEEDED, D.XMP_NEEDED):
        yield Reaction(defect, not_rotated, fix=fix)
    yield Reaction(D.BOXES_FIT_OLD_SIZE, wrong_result("does not scale the keypoints to the size of the file"))
    yield Reaction(D.SIZE_DIFFERS, degraded("the keypoints are right only if they were placed at the size of the file"))


def static_coco(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of the static graph's `COCODataSet`, which reads no area and clips every box."""
    yield from _coco_images(usage)
    yield _crashes(D.IMAGE_ID_NOT_NUMBER, "TypeError or KeyError, in loadImgs")
    yield _crashes(D.IMAGE_ID_FLOAT, "TypeError: 'NoneType' object is not subscriptable")
    yield skips(D.PAST_LIMIT)
    yield from _unchecked_boxes()
    yield _CLIPPED_TO_NOTHING
    for defect in (D.EMPTY_BOX, D.ALL_ZERO_BOX):
        yield Reaction(defect, degraded("keeps them as boxes with an area of 0"))
    yield _crashes(D.UNKNOWN_CATEGORY, "KeyError, for that category_id")
    yield from decoding(usage.environment)


def static_voc(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of the static graph's `VOCDataSet`."""
    yield from _voc_files()
    yield _crashes(D.NO_DIFFICULT, _NO_TEXT, "add <difficult>0</difficult> to every object")
    yield from _voc_boxes(usage)
