"""What Detectron2's loaders, mapper and evaluator do about each defect, in the order in which they meet them."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.defects import Defect as D
from detcheck.core.environment import Environment
from detcheck.core.plan.splits import Reaction
from detcheck.environment.decoders import pillow_has_avif
from detcheck.frameworks.common import pycocotools
from detcheck.frameworks.common.reactions import Reactions, misread_boxes, skips
from detcheck.frameworks.detectron2.data import voc
from detcheck.frameworks.detectron2.data.catalog import Loader
from detcheck.frameworks.detectron2.outcomes import OUTCOMES, degraded, harmless, wrong_result
from detcheck.frameworks.detectron2.settings.base import Remedies
from detcheck.frameworks.detectron2.settings.keys import Branch

_REACT = Reactions(OUTCOMES)
_crashes = _REACT.crashes
_drops = _REACT.drops

EMPTY = "AssertionError: Dataset is empty!"
_NOT_UNIQUE = "AssertionError: Annotation ids are not unique!"
_UNSORTABLE = "TypeError: '<' not supported between instances of 'str' and 'int'"
_WRONG_SIZE = "SizeMismatchError: Mismatched image shape"
_NOT_POLYGONS = "ValueError: Failed to use mask_format=='polygon' from the given annotations!"
_OUTLINE = "write each outline as one flat list: [[x1, y1, x2, y2, x3, y3, ...], ...]"
_BAD_COORDINATES = (
    "TypeError: can't multiply sequence by non-int of type 'float', in apply_coords (from NumPy 1.24, a ValueError)"
)


class Usage(Struct, frozen=True):
    """The settings that decide what happens to an image or an annotation."""

    environment: Environment
    loader: Loader
    remedies: Remedies
    trains: bool
    built_in: bool
    allows_repeated_ids: bool
    default_mapper: bool
    keeps_empty: bool
    recomputes_boxes: bool  # from the masks, after a crop
    maps_masks: bool  # the mapper transforms the masks that exist, even for a model without a mask head
    masks: bool
    bitmasks: bool
    keypoints: bool
    needs_keypoints: bool  # an image without one is dropped


def loader(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of the loader, the filters and the mapper."""
    if usage.loader is Loader.VOC:
        yield from voc.loader()
    else:
        readers = {Loader.COCO: _coco, Loader.LVIS: _lvis, Loader.FUNCTION: _function}
        yield from readers[usage.loader](usage)
    if usage.trains:
        yield from _filters(usage)
    if usage.loader is not Loader.LVIS:  # it opens the path in coco_url, so the file at file_name does not matter
        yield _crashes(D.FILE_MISSING, "FileNotFoundError: [Errno 2] No such file or directory")
        if usage.default_mapper:
            yield from images(usage.loader, usage.environment)
    if usage.default_mapper and usage.trains:
        yield from _boxes(usage)
        if usage.maps_masks:
            yield from _masks(usage)
        if not usage.recomputes_boxes:
            yield from pycocotools.missed_masks(_REACT, uses_masks=usage.masks)
        if usage.keypoints:
            yield from _keypoints()


def _indexed(usage: Usage) -> Iterator[Reaction]:
    yield from pycocotools.index(_REACT, EMPTY)
    yield _crashes(D.IMAGE_ID_AMONG_NUMBERS, _UNSORTABLE, "write all image ids as numbers")
    if not usage.allows_repeated_ids:
        fix = "give each annotation a unique integer id; ids in scientific notation collide once they are rounded"
        yield _crashes(D.SHARED_ID, _NOT_UNIQUE, fix)
        yield _crashes(D.REPEATED_ANNOTATION, _NOT_UNIQUE, "list each annotation once")
    for defect in (D.FLOAT_ID, D.IMAGE_ID_FLOAT):
        outcome = harmless("such ids work, unless two of them round to the same number")
        yield Reaction(defect, outcome, fix="write the ids as integers")


def _coco(usage: Usage) -> Iterator[Reaction]:
    """`load_coco_json`."""
    yield from _indexed(usage)
    if usage.trains:
        yield _crashes(D.NO_ANNOTATIONS, "AssertionError: No valid data found")
    else:
        yield Reaction(D.NO_ANNOTATIONS, degraded("can only write its detections to a file, and not score them"))
    yield _crashes(D.CATEGORY_ID_AMONG_NUMBERS, _UNSORTABLE, "write all category ids as numbers")
    yield _crashes(D.CATEGORY_WITHOUT_NAME, "KeyError: 'name'")
    yield _crashes(D.NAME_NOT_TEXT, "TypeError: object of type 'int' has no len()", "put the name in quotes")
    yield Reaction(D.SHARED_CATEGORY_ID, wrong_result("assigns the boxes of both to the later category"))
    yield Reaction(D.REPEATED_CATEGORY, harmless("each entry uses a class index, and only the last is used"))
    yield Reaction(D.BACKGROUND_CATEGORY, harmless("it is a class like any other, so NUM_CLASSES must count it"))
    yield Reaction(D.SHARED_CATEGORY_NAME, degraded("trains them as two classes that cannot be told apart by name"))
    yield _crashes(D.NO_FILE_NAME, "KeyError: 'file_name'")
    yield _crashes(D.NO_SIZE, "KeyError: 'height' or 'width'")
    fix = 'remove the annotation, or write "iscrowd": 1 in place of "ignore"'
    yield _crashes(D.IGNORED, 'AssertionError: "ignore" in COCO json file is not supported.', fix)
    yield _crashes(D.BLANK_BOX, "ValueError: One annotation contains empty 'bbox' value!")
    yield _crashes(D.FLAT_POLYGON, "TypeError: object of type 'int' or 'float' has no len()")
    fix = _OUTLINE if usage.masks else f"remove the segmentation, which this model does not need, or {_OUTLINE}"
    yield _drops(D.NO_WHOLE_POLYGON, "drops the whole object, its box too", fix)
    yield _crashes(D.UNKNOWN_CATEGORY, "KeyError: this id does not exist in 'categories' of the json file.")


def _lvis(usage: Usage) -> Iterator[Reaction]:
    """`load_lvis_json`, which takes an image's path from its URL."""
    yield from _indexed(usage)
    yield _crashes(D.NO_SIZE, "KeyError: 'height' or 'width'")
    yield _crashes(D.NO_BOX, "KeyError: 'bbox'")
    yield _crashes(D.NO_SEGMENTATION, "KeyError: 'segmentation'", _OUTLINE)
    yield _crashes(D.RLE, "AssertionError: Annotation contains an invalid polygon with < 3 points", _OUTLINE)
    yield _crashes(D.FLAT_POLYGON, "TypeError: object of type 'int' or 'float' has no len()")
    if usage.trains:
        fix = "number the categories from 1, because this loader takes the id - 1 as the label"
        yield _crashes(D.CATEGORY_ID_BELOW_ONE, "AssertionError: Got an invalid category_id=-1", fix)
    for defect in (D.EMPTY_SEGMENTATION, D.SHORT_POLYGON, D.SHORT_LATER_POLYGON, D.ODD_POLYGON, D.NO_WHOLE_POLYGON):
        yield _crashes(defect, "AssertionError: Annotation contains an invalid polygon with < 3 points", _OUTLINE)


def _function(usage: Usage) -> Iterator[Reaction]:
    """Nothing filters a function's dicts before the histogram of classes."""
    if usage.trains:
        yield _crashes(D.NO_OBJECT_LIST, "KeyError: 'annotations'", "write an empty list for an image without objects")
    yield skips(D.CROWD)
    yield _crashes(D.NO_CATEGORY, "KeyError: 'category_id'")
    fix = "number the classes from 0, in the order of thing_classes"
    yield _crashes(D.UNKNOWN_CATEGORY, "AssertionError: Got an invalid category_id", fix)
    if usage.default_mapper:
        yield _crashes(D.NO_FILE_NAME, "KeyError: 'file_name'")
    if usage.trains and usage.default_mapper:
        yield _crashes(D.NO_BOX_MODE, "KeyError: 'bbox_mode'", 'add "bbox_mode": BoxMode.XYXY_ABS or BoxMode.XYWH_ABS')


def _filters(usage: Usage) -> Iterator[Reaction]:
    """`get_detection_dataset_dicts`. Images without objects are normal in the built-in sets."""
    left_out = harmless("they are not trained on") if usage.built_in else degraded("does not train on them")
    if usage.loader is not Loader.LVIS:  # which does not read iscrowd
        yield Reaction(D.CROWD, None if usage.built_in else harmless("crowds are not trained on"), drops=True)
        for defect in (D.ISCROWD_IN_QUOTES, D.ISCROWD_NOT_NUMBER):
            yield _drops(defect, "treats them as crowds, which it does not train on")
    if not usage.keeps_empty:
        fix = f"to keep them as background, {usage.remedies.keep_empty_images}"
        yield Reaction(D.NO_OBJECTS, left_out, drops=True, fix="" if usage.built_in else fix)
        yield skips(D.NOTHING_LEFT)
    elif usage.recomputes_boxes:
        error = "AttributeError: Cannot find field 'gt_masks' in the given Instances!"
        fix = f"after a crop, the boxes are computed from the masks: {usage.remedies.drop_empty_images}, or do not crop"
        yield _crashes(D.NO_OBJECTS, error, fix)
    if usage.needs_keypoints:
        fix = f"label their keypoints, or {usage.remedies.remove_branch[Branch.KEYPOINT]}"
        yield Reaction(D.NO_LABELLED_KEYPOINTS, left_out, drops=True, fix="" if usage.built_in else fix)


def _avif(environment: Environment) -> Iterator[Reaction]:
    crash = OUTCOMES.crashes("PIL.UnidentifiedImageError, on that file")
    has_avif = pillow_has_avif(environment)
    if has_avif is None:
        yield Reaction(D.AVIF, crash.only_with("pillow<11.3"))
    elif not has_avif:
        yield Reaction(D.AVIF, crash)


def images(loader: Loader, environment: Environment) -> Iterator[Reaction]:
    """`read_image`, which applies the EXIF orientation, then `check_image_size`."""
    yield _crashes(D.FILE_UNREADABLE, "PIL.UnidentifiedImageError or OSError, on that file")
    yield _crashes(D.FILE_CUT, "OSError: image file is truncated")
    yield _crashes(D.CUT_PROGRESSIVE_JPEG, "OSError: image file is truncated")
    yield _crashes(D.PIXELS_MISSING, "OSError: image file is truncated")
    yield from _avif(environment)
    yield _crashes(D.DAMAGED_PIXELS, "OSError, on that file")
    rejected = OUTCOMES.crashes("OSError: broken data stream when reading image file")
    partly_black = degraded("the image is black from the damaged part on")
    yield Reaction(D.DAMAGED_PNG_PIXELS, rejected.only_with("pillow>=13.1", otherwise=partly_black))
    yield _crashes(D.BROKEN_METADATA, "PIL.UnidentifiedImageError or ValueError, on that file")
    yield _crashes(D.TURNED_BY_PILLOW, _WRONG_SIZE)
    yield _crashes(D.LATE_EXIF_IGNORED, _WRONG_SIZE)
    yield Reaction(D.XMP_IGNORED, OUTCOMES.crashes(_WRONG_SIZE).only_with("pillow>=11.2"))
    yield Reaction(D.XMP_NEEDED, OUTCOMES.crashes(_WRONG_SIZE).only_with("pillow<11.2"))
    too_large = degraded("only if Image.MAX_IMAGE_PIXELS is raised; otherwise it fails with: DecompressionBombError")
    yield Reaction(D.TOO_MANY_PIXELS, too_large)
    yield Reaction(D.TURN_IN_DOUBT, degraded("how the image is rotated depends on the version of Pillow"))
    if loader is not Loader.VOC:  # which converts the text itself
        yield _crashes(D.SIZE_IN_QUOTES, _WRONG_SIZE)
    for defect in (D.NEGATIVE_SIZE, D.ZERO_SIZE, D.TURNED_AWAY, D.BOXES_FIT_OLD_SIZE, D.SIZE_MISSTATED, D.SIZE_DIFFERS):
        yield _crashes(defect, _WRONG_SIZE)


def _boxes(usage: Usage) -> Iterator[Reaction]:
    yield _crashes(D.NO_BOX, "KeyError: 'bbox'")
    for defect in (D.MALFORMED_BOX, D.BLANK_BOX):
        yield _crashes(defect, "AssertionError, TypeError or ValueError, on converting the box")
    yield _crashes(D.BOX_IN_QUOTES, "ValueError: too many dimensions 'str'")
    filters = not usage.recomputes_boxes
    for defect in (D.NAN_BOX, D.ALL_ZERO_BOX, D.BOX_OUTSIDE):
        yield Reaction(defect, degraded("drops them without a message"), filters_box=filters)
    outcome = degraded("drops a box with a size of 0, and mirrors a box with a negative size")
    # The VOC loader makes each box one pixel wider and higher.
    yield Reaction(D.EMPTY_BOX, outcome, filters_box=filters and usage.loader is not Loader.VOC)
    yield from misread_boxes(OUTCOMES)
    yield Reaction(D.BOX_MOSTLY_OUTSIDE, degraded("keeps only the part inside the image"))
    yield Reaction(D.BOX_PAST_EDGE, harmless("they are clipped to the image"))


def _masks(usage: Usage) -> Iterator[Reaction]:
    if usage.masks:
        error = "KeyError: 'segmentation', or AttributeError: Cannot find field 'gt_masks' in the given Instances!"
        fix = f"give every object a polygon, or {usage.remedies.remove_branch[Branch.MASK]}"
        yield _crashes(D.NO_SEGMENTATION, error, fix)
        if usage.loader is not Loader.FUNCTION:
            yield _crashes(D.EMPTY_SEGMENTATION, error, fix)
    yield _crashes(D.RAGGED_POLYGON, _BAD_COORDINATES, _OUTLINE)
    yield _crashes(D.MALFORMED_SEGMENTATION, "TypeError or ValueError, in apply_coords")
    yield _crashes(D.POLYGON_IN_QUOTES, "UFuncTypeError: ufunc 'multiply' did not contain a loop for these types")
    if usage.loader is Loader.FUNCTION:
        yield _crashes(D.FLAT_POLYGON, "ValueError: cannot reshape array of size 1 into shape (2)")
        yield _crashes(D.ODD_POLYGON, "ValueError: cannot reshape array into shape (2)")
        if not usage.bitmasks:
            yield _crashes(D.SHORT_POLYGON, _NOT_POLYGONS)
            yield _crashes(D.SHORT_LATER_POLYGON, _NOT_POLYGONS)
        yield Reaction(
            D.EMPTY_SEGMENTATION, degraded("drops them without a message"), fix="give every object a polygon"
        )
    else:
        yield Reaction(D.ODD_POLYGON, degraded("leaves that polygon out of the object's mask"))
        for defect in (D.SHORT_POLYGON, D.SHORT_LATER_POLYGON):
            yield Reaction(defect, harmless("it has no area, and is left out of the object's mask"))
    yield _crashes(D.BROKEN_RLE, "ValueError: Invalid RLE mask representation, or another error from pycocotools")
    if usage.bitmasks:
        yield _crashes(D.RLE_SIZE_DIFFERS, "AssertionError, when the mask is resized")
        yield Reaction(D.BLANK_RLE, degraded("drops them without a message"))
    else:
        yield _crashes(D.RLE, _NOT_POLYGONS, usage.remedies.use_bitmasks)


def _keypoints() -> Iterator[Reaction]:
    error = "ValueError in Keypoints, or AttributeError: Cannot find field 'gt_keypoints' in the given Instances!"
    yield _crashes(D.NO_KEYPOINTS, error, "give every object its keypoints, zeros if none is labeled")
    yield _crashes(D.MALFORMED_KEYPOINTS, "ValueError or TypeError, on reading the keypoints")


def evaluator(usage: Usage) -> Iterator[Reaction]:
    """`COCOEvaluator`. It converts a function's dicts itself, which supplies ids, areas and crowd flags."""
    if usage.loader is Loader.FUNCTION:
        yield _crashes(D.IMAGE_WITHOUT_ID, "KeyError: 'image_id'", 'give each dict a unique "image_id"')
        yield Reaction(
            D.SHARED_IMAGE_ID, wrong_result("scores the detections of one image against the objects of both")
        )
        yield _crashes(D.NO_SIZE, "KeyError: 'width' or 'height'")
        yield _crashes(D.NO_BOX, "KeyError: 'bbox'")
        yield _crashes(D.NO_BOX_MODE, "KeyError: 'bbox_mode'")
    elif usage.loader is Loader.COCO:
        yield _crashes(D.REPEATED_CATEGORY, "AssertionError, because the labels of the categories have a gap")
        yield _crashes(D.ID_NOT_NUMBER, "ValueError: invalid literal for int() with base 10")
        yield _crashes(D.AREA_NOT_NUMBER, "TypeError: __init__(): incompatible constructor arguments")
        yield from pycocotools.loaded_results(_REACT, usage.environment)
        yield from pycocotools.evaluated_rows(_REACT)
        yield from pycocotools.areas(_REACT)
        if usage.keypoints:
            yield from pycocotools.scored_keypoints(_REACT)
    else:
        return
    yield _crashes(D.MALFORMED_BOX, "TypeError, or Exception: list input can be bounding box (Nx4) or RLEs ([RLE])")
    for defect in (D.EMPTY_BOX, D.ALL_ZERO_BOX, D.NAN_BOX, D.BOX_OUTSIDE):
        yield Reaction(defect, degraded("no detection can match them, which lowers AP"))
    for defect in (D.CORNER_BOX, D.CENTRE_BOX, D.NORMALISED_BOX):
        yield Reaction(defect, wrong_result("reads them as [x, y, width, height] in pixels, so a good model gets AP 0"))
    if usage.masks:
        yield from pycocotools.scored_masks(_REACT)
    else:
        yield from pycocotools.missed_masks(_REACT, uses_masks=False)
    if usage.keypoints:
        yield _crashes(D.NO_KEYPOINTS, "KeyError: 'keypoints'", "give every object its keypoints")
