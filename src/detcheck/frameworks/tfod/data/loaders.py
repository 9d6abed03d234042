"""What the input pipeline, the model and the evaluator do about each defect, in the order in which they meet them."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.outcome import Outcome, Severity, harmless
from detcheck.core.plan.splits import Reaction
from detcheck.frameworks.common.reactions import Reactions
from detcheck.frameworks.tfod.outcomes import OUTCOMES, crashes, degraded, wrong_result

_crashes = Reactions(OUTCOMES).crashes
_drops = Reactions(OUTCOMES).drops

_NOT_GATHERED = "InvalidArgumentError: indices[N] = N is not in [0, N)"
_NOT_RESHAPED = "InvalidArgumentError: Input to reshape is a tensor with N values, but the requested shape requires ..."
_WRONG_TYPE = "InvalidArgumentError: Key: {}. Data types don't match, or: Can't parse serialized Example"
_TOO_LARGE = "InvalidArgumentError: maximum box coordinate value is larger than 1.100000"
_DECODER_ERRORS = {
    Defect.NOT_AN_EXAMPLE: "InvalidArgumentError: Could not parse example input",
    Defect.MISTYPED_FEATURE: _WRONG_TYPE.format("..."),
    Defect.UNEVEN_CORNERS: "InvalidArgumentError: ConcatOp : Dimension 1 in both shapes must be equal",
    Defect.NO_ENCODED_IMAGE: "InvalidArgumentError: Input is empty.",
    Defect.RAW_IMAGE: "InvalidArgumentError, because the bytes are read as a flat list of pixels",
    Defect.BROKEN_IMAGE: (
        "InvalidArgumentError: jpeg::Uncompress failed, Invalid PNG data, or Unknown image file format"
    ),
    Defect.FOREIGN_IMAGE: "InvalidArgumentError: Unknown image file format; on a GIF, an error in the resizer",
}


class Usage(Struct, frozen=True):
    """The settings that change what happens to a record. The defaults are for a record file without a config."""

    evaluates: bool = False
    architecture: str = ""
    has_label_map: bool = False
    mask_type: str = ""  # empty if no masks are loaded
    loads_keypoints: bool = False
    crops: bool = False  # an augmentation clips or drops boxes before the model asserts on them


def reactions(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of a reader that is used in this way."""
    yield from _decoder(usage)
    yield from _classes(usage)
    yield _drops(Defect.NAN_BOX, "drops those boxes without a warning", "write four numbers from 0 to 1")
    if usage.mask_type:
        fix = "write one mask for each box into image/object/mask, or remove load_instance_masks"
        yield _crashes(Defect.NO_SEGMENTATION, _NOT_GATHERED, fix)
    if usage.loads_keypoints:
        yield _crashes(
            Defect.NO_KEYPOINTS, _NOT_GATHERED, "write keypoints for each box, with NaN for those that are not labeled"
        )
    yield from _boxes(usage)
    if usage.evaluates:
        fix = "give each record its own image/source_id, or none"
        yield Reaction(Defect.SHARED_IMAGE_ID, degraded("scores only the first image of each id"), fix=fix)
    yield Reaction(
        Defect.TEXT_NOT_UTF8, harmless("TensorFlow never reads these as text, so it raises no error on them")
    )


def _decoder(usage: Usage) -> Iterator[Reaction]:
    """Yield the reactions of `TfExampleDecoder`."""
    for defect, error in _DECODER_ERRORS.items():
        yield _crashes(defect, error)
    if usage.mask_type:
        error = _WRONG_TYPE.format("image/object/mask")
        if usage.mask_type == "PNG_MASKS":
            yield _crashes(Defect.NUMERICAL_MASKS, error, "set mask_type: NUMERICAL_MASKS in the reader")
        else:
            yield _crashes(Defect.ENCODED_MASKS, error, "set mask_type: PNG_MASKS in the reader")
        yield _crashes(Defect.BROKEN_MASKS, "InvalidArgumentError, while decoding, reshaping or stacking the masks")
    if usage.loads_keypoints:
        yield _crashes(Defect.UNEVEN_KEYPOINTS, _NOT_RESHAPED)


def _classes(usage: Usage) -> Iterator[Reaction]:
    yield _crashes(Defect.UNEVEN_FLAGS, _NOT_RESHAPED)
    fix = "" if usage.has_label_map else "write image/object/class/label for each box, or class/text and a label map"
    yield _crashes(Defect.TOO_FEW_LABELS, _NOT_GATHERED, fix)
    yield Reaction(
        Defect.TOO_MANY_LABELS, degraded("pairs them in order and ignores the rest, so boxes may get the wrong class")
    )
    dropped = "drops those boxes without a warning, so their objects count as background"
    yield Reaction(Defect.MISSPELT_CLASS, wrong_result(f"{dropped}, and the listed class gets no examples"), drops=True)
    if usage.has_label_map:
        yield _drops(Defect.CLASS_NOT_UTF8, dropped)
    else:
        yield Reaction(
            Defect.CLASS_NOT_UTF8, Outcome(Severity.WARNING, "no label map can match it, so such boxes are lost")
        )
    yield _drops(Defect.UNKNOWN_CATEGORY, dropped, "correct the class text, or add it to the label map")
    yield Reaction(Defect.BACKGROUND_LABEL, wrong_result("trains on those boxes without a class"))


def _boxes(usage: Usage) -> Iterator[Reaction]:
    yield _crashes(Defect.INVERTED_BOX, "InvalidArgumentError: assertion failed: [[...]] [[...]]")
    if outcome := _if_box_is_too_large(usage):
        yield Reaction(Defect.BOX_IN_PIXELS, outcome)
        yield Reaction(Defect.BOX_FAR_PAST_EDGE, outcome)
    else:
        yield Reaction(Defect.BOX_IN_PIXELS, wrong_result("reads them as boxes far outside the image"))
        yield Reaction(Defect.BOX_FAR_PAST_EDGE, degraded("trains on them unchanged, or as a crop leaves them"))
    yield Reaction(Defect.BOX_PAST_EDGE, harmless("they are used unchanged, but a random crop may drop them"))
    yield Reaction(Defect.EMPTY_BOX, harmless("they are kept, but no detection can match them"))


def _if_box_is_too_large(usage: Usage) -> Outcome | None:
    """Return what follows from the model's assertion that no coordinate is above 1.1, or None if it is not reached."""
    is_ssd = usage.architecture == "ssd"
    if usage.evaluates and not is_ssd:
        return wrong_result("silently ends the evaluation at that image, and scores only the images before it")
    if usage.evaluates or not (is_ssd or usage.crops):
        return crashes(_TOO_LARGE)
    return None
