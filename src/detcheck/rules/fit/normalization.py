"""A channel order, a mean or a deviation that differs from that of training, or from that of the pretrained weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, harmless
from detcheck.core.place import Place, Related
from detcheck.core.plan.pixels import ModelInput, Normalization, number_list
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.plan.weights import Weights
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run

# How far the value of black or white moves, as a share of the expected range.
_MAX_HARMLESS_SHIFT = 0.02
_MIN_SEVERE_SHIFT = 0.5
# Fine-tuning often uses the mean and the deviation of its own dataset. These differences are too large for that.
_MIN_OTHER_MEAN = 100
_MIN_OTHER_STD_RATIO = 3
_UNSEEN_VALUES = "predicts from other values than the model was trained on"


class NormalizationMismatch(Rule):
    """Pixels are scaled or ordered in one way for training, and in another way for evaluation or prediction.

    ## Why is this bad?
    The model then gets values that it was not trained on, and its predictions are worse or useless. It is an error if
    the two ranges differ by half or more, as they do if one reader has no `NormalizeImage`. Otherwise it is a warning.
    So is RGB in one of them and BGR in the other.

    ## Example
    The training reader has a `NormalizeImage`.
    ```yaml paddle
    EvalReader:
      sample_transforms:
        - Decode: {}
        - Resize: {target_size: [128, 128], keep_ratio: false}
        - Permute: {}
    ```

    ## Fix
    Use the same `NormalizeImage` in all readers.
    ```yaml paddle
    EvalReader:
      sample_transforms:
        - Decode: {}
        - Resize: {target_size: [128, 128], keep_ratio: false}
        - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}
        - Permute: {}
    ```
    """

    name = "normalisation-mismatch"
    topic = Topic.READER
    frameworks = ("PaddleDetection", "Detectron2")


class PretrainedNormalization(Rule):
    """The model gets another channel order, mean or deviation than its pretrained weights were trained with.

    ## Why is this bad?

    The weights load without a message, but their first layers get values that they have never seen. Predictions are
    worse or useless. Fine-tuning loses a part of what was learned, and its loss can become NaN. This is typical after
    changing only the weights: Detectron2's `R-50.pkl` needs BGR with a deviation of 1, and weights from torchvision
    need RGB with a deviation of about 58. PP-YOLOE uses the mean of ImageNet, and PP-YOLOE+ only divides by 255.

    It is a warning. A small difference is a note in fine-tuning, and a large one is an error if the weights are used as
    they are. [Which weights are known](fit.md#pixels).

    ## Example

    ```yaml detectron2
    MODEL:
      WEIGHTS: detectron2://ImageNetPretrained/torchvision/R-50.pkl
    ```

    ## Fix

    Use the values that the finding gives.

    ```yaml detectron2
    MODEL:
      WEIGHTS: detectron2://ImageNetPretrained/torchvision/R-50.pkl
      PIXEL_MEAN: [123.675, 116.28, 103.53]
      PIXEL_STD: [58.395, 57.12, 57.375]
    INPUT:
      FORMAT: RGB
    ```
    """

    name = "pretrained-normalisation"
    topic = Topic.WEIGHTS
    not_for = ("Ultralytics",)


def _unlike_training(run: Run[Plan]) -> list[ModelInput]:
    inputs = run.plan.pixels.inputs
    if not inputs or inputs[0].role is not Role.TRAIN:
        return []
    training, *others = inputs
    return [other for other in others if other.opened and not _are_alike(other.normalization, training.normalization)]


@check(NormalizationMismatch, each=_unlike_training)
def check_same_normalization(run: Run[Plan], other: ModelInput) -> Iterator[Finding]:
    training = run.plan.pixels.inputs[0]
    expected = training.normalization
    actual = other.normalization
    outcome = run.plan.outcomes.degraded(_UNSEEN_VALUES)
    if _shift(actual, expected) >= _MIN_SEVERE_SHIFT:
        outcome = run.plan.outcomes.wrong_result(_UNSEEN_VALUES)
    in_training = _describe(expected, actual)
    has_order = actual.order == expected.order
    yield NormalizationMismatch.at(
        other.scale_place if has_order else other.order_place,
        f"{other.name} gives the model {_describe(actual, expected)}, but training gives it {in_training}",
        outcome,
        fix=other.advise(expected),
        related=[Related(training.scale_place if has_order else training.order_place, "training does this")],
    )


def _known_weights(run: Run[Plan]) -> Iterator[tuple[Weights, Sequence[Normalization]]]:
    with suppress(Unknown):  # the checks of the weights report the reason
        for weights in run.plan.weights:
            if known := run.plan.pixels.trained_with(weights, partial(_content, run, weights)):
                yield weights, known


def _content(run: Run[Plan], weights: Weights) -> object:
    return run.weights_file(weights).saved


@check(PretrainedNormalization, each=_known_weights)
def check_pretrained_normalization(
    run: Run[Plan], subject: tuple[Weights, Sequence[Normalization]]
) -> Iterator[Finding]:
    weights, known = subject
    trains = run.plan.launch.mode.trains  # its other inputs are then compared with that of training
    given = next((one for one in run.plan.pixels.inputs if one.opened and (one.role is Role.TRAIN) == trains), None)
    if given is None or any(_are_alike(given.normalization, one) for one in known):
        return
    actual = given.normalization
    expected = min(known, key=lambda one: (_has_other_scale(actual, one), one.order != actual.order))
    place = _place_to_edit(run.plan, given, expected, weights)
    needed = _describe(expected, actual)
    yield PretrainedNormalization.at(
        place,
        f"{given.name} gives the model {_describe(actual, expected)}, but the weights were trained with {needed}",
        _outcome(run.plan, given, expected, weights),
        fix=given.advise(expected),
        related=[] if place == weights.setting.place else [weights.setting],
    )


def _place_to_edit(plan: Plan, given: ModelInput, expected: Normalization, weights: Weights) -> Place:
    """Return the setting that differs if the user has written it, and otherwise the one that names the weights."""
    place = given.scale_place if given.normalization.order == expected.order else given.order_place
    is_written = place.is_on_command_line or (place.line is not None and place.route is None)
    if is_written and (plan.is_own_place(place) or not plan.is_own_place(weights.setting.place)):
        return place
    return weights.setting.place


def _outcome(plan: Plan, given: ModelInput, expected: Normalization, weights: Weights) -> Outcome:
    actual = given.normalization
    if given.role is not Role.TRAIN:
        is_certain = weights.published is not None or "://" in weights.setting.value  # a file may only have that name
        if is_certain and _has_other_scale(actual, expected):
            return plan.outcomes.wrong_result(_UNSEEN_VALUES)
        return plan.outcomes.degraded(_UNSEEN_VALUES)
    if actual.order != expected.order or _has_other_scale(actual, expected):
        return plan.outcomes.degraded("starts from pretrained layers that do not fit their input")
    return harmless("the pretrained layers have to adapt to that during training")


def _are_alike(actual: Normalization, expected: Normalization) -> bool:
    return actual.order == expected.order and _shift(actual, expected) <= _MAX_HARMLESS_SHIFT


def _ranges(normalization: Normalization) -> list[tuple[float, float]]:
    """Return the values that black and white get in each channel."""
    channels = zip(normalization.mean, normalization.std, strict=True)
    return [((0 - mean) / std, (255 - mean) / std) for mean, std in channels]


def _shift(actual: Normalization, expected: Normalization) -> float:
    """Return how far black or white moves at most, as a share of the expected range."""
    channels = zip(_ranges(actual.with_order(expected.order)), _ranges(expected), strict=True)
    return max(
        max(abs(black - expected_black), abs(white - expected_white)) / (abs(expected_white - expected_black) or 1)
        for (black, white), (expected_black, expected_white) in channels
    )


def _has_other_scale(actual: Normalization, expected: Normalization) -> bool:
    ratio = abs(actual.std[1] / expected.std[1])  # green is in the middle in both orders
    is_moved = abs(actual.mean[1] - expected.mean[1]) >= _MIN_OTHER_MEAN
    return is_moved or max(ratio, 1 / ratio) >= _MIN_OTHER_STD_RATIO


def _describe(normalization: Normalization, other: Normalization) -> str:
    """Describe what the model gets, as far as that differs from another normalization."""
    text = "pixels" if normalization.order == other.order else f"{normalization.order} pixels"
    if max(_shift(normalization, other), _shift(other, normalization)) <= _MAX_HARMLESS_SHIFT:
        return text
    if _whole_range(normalization) != _whole_range(other):
        return f"{text} from {_whole_range(normalization)}"
    return f"{text} with the mean {number_list(normalization.mean)} and the deviation {number_list(normalization.std)}"


def _whole_range(normalization: Normalization) -> str:
    blacks, whites = zip(*_ranges(normalization), strict=True)
    return f"{min(blacks):.3g} to {max(whites):.3g}"
