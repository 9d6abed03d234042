"""Compares the head in a checkpoint with the head of the model."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.plan.weights import HeadTensor, Shapes, Weights
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run, loaded_weights
from detcheck.rules.weights.checkpoints import place_in_checkpoint
from detcheck.utils.text import plural

MAX_EXAMPLES = 3


class HeadMismatch(Rule):
    """The head in a weights file was trained for another number of classes.

    ## Why is this bad?

    To evaluate, predict or resume, the head must match. Otherwise the run stops, or it uses a head with random weights.

    For fine-tuning, this is expected, and it is only a note. The head is trained from the start, and the log lists the
    shapes that were skipped.

    ## Example

    This Detectron2 script evaluates a model with 4 classes, but loads weights for the 80 classes of COCO:

    ```python script
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
    cfg.MODEL.WEIGHTS = "coco_80_classes.pth"
    predictor = DefaultPredictor(cfg)
    ```

    ## Fix

    Load a checkpoint from your own training, or set the class count that the weights were trained with:

    ```python script
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
    cfg.MODEL.WEIGHTS = "output/my_4_classes.pth"
    predictor = DefaultPredictor(cfg)
    ```
    """

    name = "head-mismatch"
    topic = Topic.WEIGHTS


class _SavedTensor(Struct, frozen=True):
    """A tensor of the checkpoint, with the tensor of the head that it is loaded into."""

    name: str
    shape: tuple[int, ...]
    target: HeadTensor

    @property
    def outputs(self) -> float:
        """The number of classes or keypoints that it was trained for. A fraction means another layout."""
        return (self.shape[self.target.axis] - self.target.extra) / self.target.per_class

    def shape_for(self, outputs: int) -> list[int]:
        """Return the shape that it would have for this number of classes or keypoints."""
        shape = list(self.shape)
        shape[self.target.axis] = self.target.per_class * outputs + self.target.extra
        return shape


@check(HeadMismatch, each=loaded_weights)
def check_head_shapes(run: Run[Plan], weights: Weights) -> Iterator[Finding]:
    shapes = run.head_shapes(weights)
    noun = "class" if run.plan.head else "keypoint"
    if shapes is None:
        return
    outputs = weights.outputs
    subject = f"{weights.setting.name} names {weights.input.path}"
    saved = _saved_head(weights, shapes)
    if not saved and not weights.fine_tunes:
        yield HeadMismatch.at(
            weights.setting,
            f"{subject}, which contains no head for this model",
            weights.if_head_differs,
            fix=weights.head_fix,
            related=[Related(place_in_checkpoint(run, weights), f"it lacks {weights.head_tensors[0].name}")],
        )

    differing = [tensor for tensor in saved if tensor.outputs != outputs.value]
    if not differing:
        return
    trained = differing[0].outputs
    is_countable = trained.is_integer() and weights.keeps_layout(shapes)
    trained_for = plural(int(trained), noun) if is_countable else "another layout"
    related = []
    for tensor in differing[:MAX_EXAMPLES]:
        difference = f"{list(tensor.shape)}, where the model has {tensor.shape_for(outputs.value)}"
        related.append(Related(place_in_checkpoint(run, weights, tensor.name), difference))
    message = f"{subject}, whose head is for {trained_for}, but {outputs}"
    fix = _head_fix(run, weights, trained)
    yield HeadMismatch.at(weights.setting, message, weights.if_head_differs, fix=fix, related=related)


def _saved_head(weights: Weights, shapes: Shapes) -> list[_SavedTensor]:
    saved = []
    for target in weights.head_tensors:
        for name, shape in shapes.items():
            if weights.loads_into(name, target.name) and len(shape) > target.axis:
                saved.append(_SavedTensor(name, shape, target))
    return saved


def _head_fix(run: Run[Plan], weights: Weights, trained: float) -> str:
    """Return the fix. If the dataset agrees with the checkpoint, the mistake is the count in the config."""
    if weights.fine_tunes:
        return ""
    splits = [split for split in run.plan.splits if split.role is not Role.TEST and run.is_readable(split)]
    if run.plan.head and splits and run.class_count(splits[0]) == trained:
        return f"set {weights.outputs.name}: {int(trained)}, which is also the number of classes in the dataset"
    return weights.head_fix
