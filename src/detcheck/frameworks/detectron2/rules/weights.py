"""Checkpoints that lack layers of the model, or that Detectron2 cannot open."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.plan.weights import Container
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import layers
from detcheck.frameworks.detectron2.checkpoints import BRANCH_PREFIXES, Checkpoint
from detcheck.frameworks.detectron2.components import parts
from detcheck.frameworks.detectron2.knowledge.classes import RES4_BLOCKS
from detcheck.frameworks.detectron2.outcomes import wrong_result
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.frameworks.detectron2.rules.subjects import checkpoints
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.rules.weights.checkpoints import ForeignWeights, ModelSizeMismatch, place_in_checkpoint
from detcheck.utils.patterns import regex

_RES4_BLOCK = regex(r"(?:^|\.)res4[._](\d+)[._]")
# The tensor, the key that makes it class-agnostic, its number of outputs then, and whether it is built.
_CLASS_AGNOSTIC_LAYERS = (
    ("roi_heads.box_predictor.bbox_pred.weight", "MODEL.ROI_BOX_HEAD.CLS_AGNOSTIC_BBOX_REG", 4, parts.roi_heads),
    ("roi_heads.mask_head.predictor.weight", "MODEL.ROI_MASK_HEAD.CLS_AGNOSTIC_MASK", 1, parts.mask_head),
)


class MissingLayers(Rule):
    """The weights do not have the same layers as the model: its backbone, its heads, or the layers in them.

    ## Why is this bad?
    Detectron2 only logs the tensors that it does not find, and those layers keep their random values. Fine-tuning then
    starts from a worse model, and an evaluation or a prediction gives wrong results. The usual causes are weights for
    another depth of ResNet, or for a C4 model in place of an FPN one. New heads and layers are normal in fine-tuning,
    so those are reported only for a run that does not train.

    ## Example
    The model of this LazyConfig has a ResNet-50.
    ```python lazy
    train.init_checkpoint = "detectron2://ImageNetPretrained/MSRA/R-101.pkl"
    ```

    ## Fix
    Use weights of the same model.
    ```python lazy
    train.init_checkpoint = "detectron2://ImageNetPretrained/MSRA/R-50.pkl"
    ```
    """

    name = "missing-layers"
    topic = Topic.WEIGHTS


@check(MissingLayers, plan=ModelPlan, each=checkpoints)
def check_layers(run: Run[ModelPlan], weights: Checkpoint) -> Iterator[Finding]:
    settings = run.plan.settings
    names = list(run.shapes(weights))
    blocks = max((int(found[1]) + 1 for found in map(_RES4_BLOCK.search, names) if found), default=0)
    if not blocks or not weights.fits_model(names):
        return
    depth = settings.resnet_depth
    settings.require_whole_model()
    named = f"{weights.setting.name} names {weights.setting.value}"
    expected = RES4_BLOCKS.get(depth.value)
    if expected and blocks != expected and blocks in RES4_BLOCKS.values():
        message = f"{named}, whose ResNet has {blocks} blocks in res4, not {expected}"
        fix = f"use weights of an R-{depth.value}"
        yield MissingLayers.at(weights.setting, message, weights.if_size_differs, fix=fix, related=[depth])
    if weights.fine_tunes or not settings.has_roi_heads or not any("roi_heads." in name for name in names):
        return
    for branch, prefix in BRANCH_PREFIXES.items():
        switch = settings.branch(branch)
        if switch.value and not any(prefix in name for name in names):
            message = f"{named}, which has no {prefix.rstrip('.')}, but {switch}"
            fix = settings.remedies.remove_branch[branch]
            yield MissingLayers.at(weights.setting, message, weights.if_size_differs, fix=fix)


@check(MissingLayers, ForeignWeights, plan=ModelPlan, each=checkpoints)
def check_backbone_names(run: Run[ModelPlan], weights: Checkpoint) -> Iterator[Finding]:
    """The names of a ResNet's tensors must start with the path of the ResNet in the model."""
    file = run.weights_file(weights)
    saved_name = next(filter(_RES4_BLOCK.search, file.shapes), None)
    if saved_name is None or not weights.fits_model(list(file.shapes)):
        return
    run.plan.settings.require_whole_model()
    prefix = layers.resnet_prefix(run.plan.settings)
    saved_prefixes = {
        name.removeprefix("module.").partition("res4")[0] for name in filter(_RES4_BLOCK.search, file.shapes)
    }
    if prefix in saved_prefixes:
        return
    if weights.matches_by_suffix(file.saved) and any(f".{prefix}".endswith(f".{saved}") for saved in saved_prefixes):
        return
    named = f"{weights.setting.name} names {weights.setting.value}"
    related = [Related(place_in_checkpoint(run, weights, saved_name), f"the model has {prefix}res4")]
    if "" in saved_prefixes:
        message = f"{named}, whose tensors are named res4.* and not {prefix}res4.*, so none of them is loaded"
        fix = 'save it as {"model": state_dict, "matching_heuristics": True}' + f", or put {prefix} before each name"
        yield ForeignWeights.at(weights.setting, message, weights.if_nothing_fits, fix=fix, related=related)
    else:
        message = f"{named}, whose ResNet is at {min(saved_prefixes)}* and not at {prefix}*, so it is not loaded"
        fix = "use the weights of the same kind of model: an FPN one has other names than a C4 or a DC5 one"
        yield MissingLayers.at(weights.setting, message, weights.if_nothing_fits, fix=fix, related=related)


@check(MissingLayers, plan=ModelPlan, each=checkpoints)
def check_optional_layers(run: Run[ModelPlan], weights: Checkpoint) -> Iterator[Finding]:
    if weights.fine_tunes:
        return
    names = {name.removeprefix("module.") for name in run.shapes(weights)}
    run.plan.settings.require_whole_model()
    for layer in layers.optional_layers(run.plan.settings):
        name = layer.part + layer.name
        if (name in names) != layer.is_built and any(saved.startswith(layer.part) for saved in names):
            yield MissingLayers.at(
                weights.setting,
                f"{weights.setting.name} names {weights.setting.value}, "
                f"which has {'no ' if layer.is_built else ''}{name}, but {layer.setting}",
                weights.if_size_differs if layer.is_built else wrong_result("only logs that it leaves out that layer"),
                fix=f"set {layer.setting.name} as it was in the training of these weights",
                related=[layer.setting],
            )
            return


@check(ModelSizeMismatch, plan=YacsPlan, each=checkpoints)
def check_class_agnostic_layers(run: Run[YacsPlan], weights: Checkpoint) -> Iterator[Finding]:
    """Whether a layer has outputs for each class shows only if the weights are for more than one class."""
    shapes = {name.removeprefix("module."): shape for name, shape in run.shapes(weights).items()}
    scores = shapes.get("roi_heads.box_predictor.cls_score.weight")
    if weights.fine_tunes or not scores or scores[0] <= 2:
        return
    settings = run.plan.settings
    for name, key, outputs, is_built in _CLASS_AGNOSTIC_LAYERS:
        shape = shapes.get(name)
        if not shape or not is_built(settings):
            continue
        switch = settings.setting(key)
        if (shape[0] == outputs) != bool(switch.value):
            message = f"{weights.setting.name} names {weights.setting.value}, which was trained with another {key}"
            related: list[Related | Setting[object]] = [
                Related(place_in_checkpoint(run, weights, name), str(list(shape))),
                switch,
            ]
            fix = f"set {key} to {not switch.value}"
            yield ModelSizeMismatch.at(weights.setting, message, weights.if_size_differs, fix=fix, related=related)


class UnsupportedWeights(Rule):
    """The weights are a `.safetensors` file, which Detectron2 0.6 has no reader for.

    ## Why is this bad?
    Detectron2 passes the file to `torch.load`, which fails. It is a warning, because your own code may load the file.

    ## Example
    ```yaml detectron2
    MODEL: {WEIGHTS: model.safetensors}
    ```

    ## Fix
    Load the file yourself with `safetensors.torch.load_model`, and leave `MODEL.WEIGHTS` empty. Or convert it with
    `torch.save`.
    ```yaml detectron2
    MODEL: {WEIGHTS: ""}
    ```
    """

    name = "unsupported-weights"
    topic = Topic.WEIGHTS


@check(UnsupportedWeights, plan=ModelPlan, each=checkpoints)
def check_container(_: Run[ModelPlan], weights: Checkpoint) -> Iterator[Finding]:
    if weights.container is Container.SAFETENSORS:
        outcome = Outcome(Severity.WARNING, "unless your code loads it, PyTorch 2.10 fails with: UnpicklingError")
        message = f"{weights.setting}, which Detectron2 has no reader for"
        fix = "load it with safetensors.torch.load_model, or convert it with torch.save"
        yield UnsupportedWeights.at(weights.setting, message, outcome, fix=fix)
