"""What the tracking datasets and their operators do about each defect, in the order in which they meet the defects."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.defects import Defect as D
from detcheck.core.environment import Environment
from detcheck.core.plan.splits import Reaction
from detcheck.frameworks.common.reactions import skips
from detcheck.frameworks.paddle.data.loaders import REACTIONS, decoding
from detcheck.frameworks.paddle.outcomes import degraded, wrong_result

_crashes = REACTIONS.crashes

_IDENTITY_OUT_OF_RANGE = "IndexError: (OutOfRange) label value should >= 0, in the identity loss"
_CLASS_OUT_OF_RANGE = "IndexError: index is out of bounds"
_USE_CLASS_ZERO = "write 0 as the class of every object; for several classes, use FairMOT with an MCMOTDataSet"


class TrackingUsage(Struct, frozen=True, kw_only=True):
    """The settings that change what happens to the rows of a tracking dataset."""

    environment: Environment
    is_multi_class: bool  # it is an MCMOTDataSet
    has_one_class: bool  # a tracker for a single class is trained
    ignores_classes: bool  # as JDE does
    learns_identities: bool  # from every box, as FairMOT does
    if_no_objects: str  # the error of the first operator that fails on an image without boxes


def tracking(usage: TrackingUsage) -> Iterator[Reaction]:
    """Yield the reactions of `MOTDataSet.parse_dataset` or `MCMOTDataSet.parse_dataset`, and then of the reader."""
    yield _crashes(D.BLANK_LIST_LINE, "IsADirectoryError, because it opens dataset_dir as a label file")
    yield _crashes(D.LABELS_MISSING, "FileNotFoundError, in numpy.loadtxt")
    yield _crashes(D.LABELS_NOT_NUMBERS, "ValueError: could not convert string to float, in numpy.loadtxt")
    yield _crashes(D.LABELS_NOT_SIX_COLUMNS, "ValueError: cannot reshape array into shape (6), or reads wrong labels")
    if usage.is_multi_class:
        fix = "number the classes from 0, and list their names in label_list; without that file, there are 10 classes"
        yield _crashes(D.UNKNOWN_CATEGORY, "KeyError, for that class", fix)
        yield _crashes(D.NEGATIVE_CLASS, "KeyError, for that class")
    yield skips(D.PAST_LIMIT)
    yield REACTIONS.drops(D.FILE_MISSING, 'logs "Illegal image file" and drops them')
    yield from decoding(usage.environment)
    if usage.if_no_objects:
        yield _crashes(D.LABELS_EMPTY, usage.if_no_objects)
    if not usage.is_multi_class:
        yield _other_class(usage)
        yield Reaction(D.NEGATIVE_CLASS, degraded("trains them as another class"))
    yield Reaction(D.TRACK_BOX_IN_PIXELS, wrong_result("multiplies them by the image size, and learns wrong boxes"))
    for defect in (D.NAN_BOX, D.EMPTY_BOX):
        yield Reaction(defect, degraded("drops them, or trains on a wrong box"))
    if usage.learns_identities:
        yield from _identities(usage)


def _other_class(usage: TrackingUsage) -> Reaction:
    if usage.ignores_classes:
        return Reaction(D.UNKNOWN_CATEGORY, degraded("trains all objects as one class"), fix=_USE_CLASS_ZERO)
    if usage.has_one_class:
        return _crashes(D.UNKNOWN_CATEGORY, f"{_CLASS_OUT_OF_RANGE} for axis 0 with size 1", _USE_CLASS_ZERO)
    return _crashes(D.UNKNOWN_CATEGORY, _CLASS_OUT_OF_RANGE, "number the classes from 0")


def _identities(usage: TrackingUsage) -> Iterator[Reaction]:
    """With several classes, the target is the identity minus 1. The loss ignores the target -1."""
    if usage.has_one_class:
        yield _crashes(D.NEGATIVE_IDENTITY, _IDENTITY_OUT_OF_RANGE, "write -1 for an object without an identity")
        return
    fix = "number the identities of each class from 1"
    if usage.is_multi_class:
        yield _crashes(D.CLASS_WITHOUT_IDENTITY, "AssertionError: Expected every dim's size to be larger than 0", fix)
    yield _crashes(D.NEGATIVE_IDENTITY, _IDENTITY_OUT_OF_RANGE, fix)
    yield _crashes(D.NO_IDENTITY, _IDENTITY_OUT_OF_RANGE, fix)
    yield Reaction(D.IDENTITY_ZERO, degraded("does not learn that identity, or mixes it up with another"), fix=fix)
