"""Checkpoints that cannot be read, or that are for another model."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.place import Place, Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.weights import Weights
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.registry import Blocked, Rule
from detcheck.rules.run import Run, Unusable, loaded_weights
from detcheck.utils.text import join_names


class UnreadableWeights(Rule):
    """A weights file is truncated, or is another kind of file.

    ## Why is this bad?

    The run stops when it loads the file. Often a failed download has saved a web page in its place.

    From PyTorch 2.6, `torch.load` also rejects a file that contains objects other than tensors. That is a warning if
    the version of PyTorch is not known.

    ## Example

    The file in this PaddleDetection config contains the text "404 Not Found":

    ```yaml paddle-rcnn
    pretrain_weights: error_page.pdparams
    ```

    ## Fix

    Download or copy the file again, and compare its size with the original:

    ```yaml paddle-rcnn
    pretrain_weights: coco_80_classes.pdparams
    ```
    """

    name = "unreadable-weights"
    topic = Topic.WEIGHTS
    blocks = Blocked.WEIGHTS


class ForeignWeights(Rule):
    """No tensor in a weights file has a name that the model uses.

    ## Why is this bad?

    Nothing is loaded, so the model keeps its random weights, usually without an error. The file is for another
    architecture, or a wrapper has put a prefix such as `student_model.` before every name.

    ## Example

    The file in this PaddleDetection config was saved by a distillation run:

    ```yaml paddle-rcnn
    pretrain_weights: distilled.pdparams
    ```

    ## Fix

    Use weights of the same architecture, or remove the prefix from the names and save the file again:

    ```yaml paddle-rcnn
    pretrain_weights: coco_80_classes.pdparams
    ```
    """

    name = "foreign-weights"
    topic = Topic.WEIGHTS


class ModelSizeMismatch(Rule):
    """The weights are for another size of the model, such as ResNet-50 in place of ResNet-18.

    ## Why is this bad?

    Tensors with another shape are skipped, so these layers keep their random weights. The same happens with the `l`
    weights for an `s` model. For fine-tuning, it is not reported for the output layers, which are often new.

    ## Example

    In a PaddleDetection config:

    ```yaml paddle-rcnn
    pretrain_weights: ResNet50.pdparams
    ResNet:
      depth: 18
    ```

    ## Fix

    Use the weights for this size, or the size that the weights were trained with:

    ```yaml paddle-rcnn
    pretrain_weights: ResNet50.pdparams
    ResNet:
      depth: 50
    ```
    """

    name = "model-size-mismatch"
    topic = Topic.WEIGHTS


@check(UnreadableWeights, each=loaded_weights)
def check_weights_parse(run: Run[Plan], weights: Weights) -> Iterator[Finding]:
    try:
        run.weights_file(weights)
    except Unusable as unusable:
        cause = unusable.cause
        yield UnreadableWeights.at(
            weights.setting,
            f"{weights.setting.name} names {cause.place.path}, which {cause.message}",
            run.plan.outcomes.crashes(cause.error),
            fix=cause.fix,
            related=[Related(cause.place, f"this file {cause.message}")],
        )


@check(ForeignWeights, each=loaded_weights)
def check_tensor_names(run: Run[Plan], weights: Weights) -> Iterator[Finding]:
    names = list(run.shapes(weights))
    if weights.fits_model(names):
        return
    content = join_names(names, 3) or "no tensors at its top level"
    yield ForeignWeights.at(
        weights.setting,
        f"{weights.setting.name} names {weights.input.path}, in which no tensor fits the model",
        weights.if_nothing_fits,
        fix=weights.fix_for_foreign(names) or _foreign_weights_fix(weights, names),
        related=[Related(place_in_checkpoint(run, weights), f"it contains {content}")],
    )


def _foreign_weights_fix(weights: Weights, names: list[str]) -> str:
    if not names:
        return "save the state dict itself, not a mapping that contains it"
    prefix = names[0].partition(".")[0] + "."
    if weights.fits_model([name.removeprefix(prefix) for name in names if name.startswith(prefix)]):
        return f"remove the prefix {prefix} from the names, and save the file again"
    return "use weights of this architecture"


@check(ModelSizeMismatch, each=loaded_weights)
def check_model_size(run: Run[Plan], weights: Weights) -> Iterator[Finding]:
    shapes = run.head_shapes(weights)
    if shapes is None:
        return
    for probe in weights.probes:
        if weights.fine_tunes and not probe.is_pretrained:
            continue
        for name, shape in shapes.items():
            if not weights.loads_into(name, probe.name):
                continue
            if len(shape) > probe.axis and shape[probe.axis] == probe.size:
                continue
            difference = f"{list(shape)}, where the model has {probe.size} on axis {probe.axis}"
            yield ModelSizeMismatch.at(
                weights.setting,
                f"{weights.setting.name} names {weights.input.path}, which is for another size of the model",
                weights.if_size_differs,
                fix="use the weights for this size of the model",
                related=[Related(place_in_checkpoint(run, weights, name), difference), probe.setting],
            )
            return


def place_in_checkpoint(run: Run[Plan], weights: Weights, tensor: str | None = None) -> Place:
    """Return the place of a weights file, or of one tensor in it."""
    path = weights.input.path
    return Place(path if weights.published else run.plan.launch.locate(path), route=tensor)
