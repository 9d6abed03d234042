"""What MMDetection's datasets and metrics do about each defect, in the order in which they meet them."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.defects import Defect as D
from detcheck.core.environment import Environment
from detcheck.core.outcome import harmless
from detcheck.core.plan.splits import Reaction
from detcheck.frameworks.common import opencv, pycocotools
from detcheck.frameworks.common.reactions import Reactions, misread_boxes, skips
from detcheck.frameworks.mmdetection.outcomes import OUTCOMES, degraded, wrong_result

_REACT = Reactions(OUTCOMES)
_crashes = _REACT.crashes
_drops = _REACT.drops

EMPTY = "ValueError: need at least one array to concatenate"
NOT_FOUND = "FileNotFoundError: [Errno 2] No such file or directory"
ONLY_LABELS = (skips(D.UNKNOWN_CATEGORY), skips(D.WITHOUT_LABEL))  # all that is known of a dataset with its own code
_CROWDS = Reaction(D.CROWD, harmless("crowds are not trained on"), drops=True)
_SILENTLY = "drops them without a message"
_NOT_A_NUMBER = "TypeError, on comparing a string with a number"
_NOT_INTEGER = "ValueError: invalid literal for int() with base 10"


class Usage(Struct, frozen=True):
    """The settings that change what a dataset does."""

    environment: Environment
    trains: bool
    keep_empty_fix: str  # how to keep images without objects; empty if they are kept
    loads_masks: bool
    decodes_masks: bool  # polygons are turned into bitmaps, so run-length masks can be used too


def coco(usage: Usage) -> Iterator[Reaction]:
    """`CocoDataset`, and then the transforms that load a sample."""
    yield from pycocotools.index(_REACT, EMPTY)
    yield _crashes(D.CATEGORY_WITHOUT_NAME, "KeyError: 'name'")
    yield Reaction(D.SHARED_CATEGORY_ID, wrong_result("gives the boxes of both the label of the later category"))
    yield Reaction(D.REPEATED_CATEGORY, wrong_result("gives each entry a label, so the later labels are too high"))
    if usage.trains:
        yield Reaction(D.NO_ANNOTATIONS, wrong_result("has no object to learn from"))
    yield _crashes(D.NO_FILE_NAME, "KeyError: 'file_name'")
    yield _crashes(D.NO_SIZE, "KeyError: 'height' or 'width'")
    yield _crashes(D.SIZE_IN_QUOTES, _NOT_A_NUMBER)
    for defect in (D.SHARED_ID, D.REPEATED_ANNOTATION):
        yield _crashes(defect, "AssertionError: Annotation ids are not unique!")
    yield Reaction(D.IGNORED, harmless("they are not trained on") if usage.trains else None, drops=True)
    yield _crashes(D.NO_BOX, "KeyError: 'bbox'")
    for defect in (D.BLANK_BOX, D.MALFORMED_BOX):
        yield _crashes(defect, "ValueError or TypeError, on unpacking the box")
    yield _crashes(D.BOX_IN_QUOTES, _NOT_A_NUMBER)
    dropped = degraded(_SILENTLY) if usage.trains else None  # the metric reads the file again
    for defect in (D.ZERO_SIZE, D.NEGATIVE_SIZE):
        yield Reaction(defect, dropped and degraded("drops all their boxes"), empties=True)
    for defect in (D.ALL_ZERO_BOX, D.EMPTY_BOX, D.BOX_OUTSIDE):
        yield Reaction(defect, dropped, drops=True)
    yield from pycocotools.areas(_REACT)
    for defect in (D.ZERO_AREA, D.NEGATIVE_AREA):
        yield Reaction(defect, dropped, drops=True)
    yield _drops(D.UNKNOWN_CATEGORY, _SILENTLY)
    yield skips(D.WITHOUT_LABEL)
    yield from _empty_images(usage)
    if usage.loads_masks:
        yield from _masks(usage)
    if usage.trains:
        yield _CROWDS
        yield _drops(D.ISCROWD_IN_QUOTES, "treats them as crowds, which it does not train on")
        yield Reaction(D.NAN_BOX, wrong_result("computes its losses with them"))
        yield from pycocotools.missed_masks(_REACT, uses_masks=usage.loads_masks)
    yield from _images(usage)


def _masks(usage: Usage) -> Iterator[Reaction]:
    fix = "give every object a polygon, or use a model without masks and remove with_mask=True"
    for defect in (D.NO_SEGMENTATION, D.EMPTY_SEGMENTATION):
        yield _crashes(defect, "KeyError: 'mask'", fix)
    yield _crashes(D.FLAT_POLYGON, "TypeError: object of type 'int' or 'float' has no len()")
    if not usage.trains:
        return
    yield _drops(D.NO_WHOLE_POLYGON, "ignores the whole object, its box too")
    yield Reaction(D.ODD_POLYGON, degraded("leaves that polygon out of the object's mask"))
    if usage.decodes_masks:
        yield _drops(D.INCOMPLETE_RLE, "ignores the whole object, its box too")
        yield _crashes(D.RLE_SIZE_DIFFERS, "ValueError or AssertionError, about the shape of the masks")
    else:
        yield _CROWDS  # they are usually run-length masks, and lose nothing by that
        yield _drops(D.RLE, "ignores them, because poly2mask is False", "set poly2mask=True in LoadAnnotations")


def voc(usage: Usage) -> Iterator[Reaction]:
    """`XMLDataset`, and then the transforms that load a sample."""
    yield _crashes(D.LINE_WITHOUT_NAME, NOT_FOUND, "remove that line")
    yield _crashes(D.XML_MISSING, NOT_FOUND)
    yield _crashes(D.XML_BROKEN, "the parser's error, on that file")
    yield _crashes(D.SIZE_NOT_INTEGER, _NOT_INTEGER, "write the width and the height without a decimal point")
    yield _crashes(D.NO_CATEGORY, "AttributeError: 'NoneType' object has no attribute 'text'")
    yield _drops(D.UNKNOWN_CATEGORY, _SILENTLY, "correct the name in the XML file, or add it to classes")
    yield _crashes(D.DIFFICULT_NOT_INTEGER, _NOT_INTEGER)
    for defect in (D.NO_BOX, D.MALFORMED_BOX):
        yield _crashes(defect, "AttributeError or ValueError, on reading <bndbox>")
    yield from _empty_images(usage)
    for defect in (D.EMPTY_BOX, D.BOX_OUTSIDE):
        yield Reaction(defect, degraded("keeps them as objects that no detection can match"))
    yield from _images(usage)


def records(environment: Environment) -> Iterator[Reaction]:
    """The transforms that load a sample, for the records of any dataset class."""
    for defect in (D.EMPTY_BOX, D.ALL_ZERO_BOX):
        yield Reaction(defect, degraded("keeps them as objects that no detection can match"))
    yield _crashes(D.FILE_MISSING, NOT_FOUND)
    yield from opencv.decoding(_REACT, "AssertionError: failed to load image", environment)


def _empty_images(usage: Usage) -> Iterator[Reaction]:
    if usage.keep_empty_fix:
        fix = f"to keep them as background, {usage.keep_empty_fix}"
        yield _drops(D.NO_OBJECTS, "does not train on them", fix)
        yield skips(D.NOTHING_LEFT)


def _images(usage: Usage) -> Iterator[Reaction]:
    yield _crashes(D.FILE_MISSING, NOT_FOUND)
    yield from opencv.decoding(_REACT, "AssertionError: failed to load image", usage.environment)
    yield from misread_boxes(OUTCOMES)
    yield Reaction(D.BOX_MOSTLY_OUTSIDE, degraded("keeps only the part inside the image"))
    yield Reaction(D.BOX_PAST_EDGE, harmless("they are clipped when the image is resized"))


def coco_metric(environment: Environment, *, scores_masks: bool) -> Iterator[Reaction]:
    """`CocoMetric`, which reads its `ann_file` with pycocotools."""
    yield from pycocotools.index(_REACT, "KeyError: 'images'")
    yield Reaction(D.NO_ANNOTATIONS, degraded("has no object to score against"))
    for defect in (D.IMAGE_ID_AMONG_NUMBERS, D.CATEGORY_ID_AMONG_NUMBERS):
        yield _crashes(defect, _NOT_A_NUMBER, "write all ids as numbers")
    yield from pycocotools.loaded_results(_REACT, environment)
    yield skips(D.WITHOUT_LABEL)
    yield from pycocotools.evaluated_rows(_REACT)
    yield from pycocotools.areas(_REACT)
    for defect in (D.EMPTY_BOX, D.ALL_ZERO_BOX, D.NAN_BOX, D.BOX_OUTSIDE):
        yield Reaction(defect, degraded("no detection can match them, which lowers AP"))
    if scores_masks:
        yield from pycocotools.scored_masks(_REACT)
