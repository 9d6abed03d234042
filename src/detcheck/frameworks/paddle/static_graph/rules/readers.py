"""The input fields and the background class of the readers of a static-graph config."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.frameworks.paddle.outcomes import crashes, wrong_result
from detcheck.frameworks.paddle.run_config import PREFIXES
from detcheck.frameworks.paddle.static_graph.plan import StaticPlan
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names


class _Inputs(Struct, frozen=True):
    """The fields that an architecture reads, besides the image."""

    training: tuple[str, ...]
    prediction: tuple[str, ...]


_RCNN = _Inputs(("gt_bbox", "gt_class", "is_crowd", "im_info"), ("im_info", "im_shape"))
_MASK_RCNN = _Inputs((*_RCNN.training, "gt_mask"), _RCNN.prediction)
_INPUTS = {
    **dict.fromkeys(("FasterRCNN", "CascadeRCNN", "CascadeRCNNClsAware"), _RCNN),
    **dict.fromkeys(("MaskRCNN", "CascadeMaskRCNN", "HybridTaskCascade"), _MASK_RCNN),
    **dict.fromkeys(("YOLOv3", "YOLOv4"), _Inputs(("gt_bbox", "gt_class", "gt_score"), ("im_size",))),
    **dict.fromkeys(("SSD", "BlazeFace", "FaceBoxes"), _Inputs(("gt_bbox", "gt_class"), ())),
    "RetinaNet": _Inputs(_RCNN.training, ("im_info",)),
}
_METRIC_INPUTS = {"COCO": ("im_id",), "VOC": ("gt_bbox", "gt_class", "is_difficult")}


class MissingInputField(Rule):
    """`inputs_def.fields` of a static-graph reader does not list a field that the model or the metric reads.

    ## Why is this bad?
    The reader passes on only the listed fields, so the run fails with a `KeyError` or an `AssertionError`.

    ## Example
    YOLOv3 also reads `gt_score` in training:
    ```yaml file static.yml check
    architecture: YOLOv3
    max_iters: 100
    TrainReader:
      inputs_def: {fields: [image, gt_bbox, gt_class]}
    ```

    ## Fix
    Add the field to the list.
    ```diff file static.yml check
    -  inputs_def: {fields: [image, gt_bbox, gt_class]}
    +  inputs_def: {fields: [image, gt_bbox, gt_class, gt_score]}
    ```
    """

    name = "missing-input-field"
    topic = Topic.READER


def _roles(run: Run[StaticPlan]) -> list[Role]:
    return run.plan.cfg.roles


@check(MissingInputField, plan=StaticPlan, each=_roles)
def check_input_fields(run: Run[StaticPlan], role: Role) -> Iterator[Finding]:
    cfg = run.plan.cfg
    architecture = cfg.top("architecture", str).value
    if architecture not in _INPUTS:
        raise Unknown(f"detcheck does not know the static-graph model {architecture}")
    reader = f"{PREFIXES[role]}Reader"
    fields = cfg.root.at(reader, "inputs_def", "fields")
    if fields is None:
        return  # the architecture has a default
    inputs = _INPUTS[architecture]
    needed = ["image", *(inputs.training if role is Role.TRAIN else inputs.prediction)]
    if role is Role.EVAL:
        needed += _METRIC_INPUTS.get(cfg.metric, ())
    listed = [item.value for item in fields.items]
    if missing := [name for name in needed if name not in listed]:
        message = f"{reader}.inputs_def.fields does not list {join_names(missing)}"
        outcome = crashes(f"KeyError or AssertionError, on {missing[0]!r}")
        yield MissingInputField.at(fields.place, message, outcome, fix=f"add {join_names(missing)}")


class BackgroundMismatch(Rule):
    """`with_background` of a static-graph dataset differs between the readers, or does not suit the model.

    ## Why is this bad?
    The run fails if the readers disagree. R-CNNs and SSD need `with_background: true`, which is the default, and count
    the background in `num_classes`. YOLO does not. Without it, an R-CNN never learns the first category.

    ## Example
    ```yaml file static.yml check
    architecture: FasterRCNN
    max_iters: 100
    num_classes: 5
    TrainReader:
      dataset: !COCODataSet
        dataset_dir: data
        image_dir: images
        anno_path: coco/train.json
        with_background: false
    ```

    ## Fix
    Use the value that the model needs, in all three readers.
    ```diff file static.yml check
    -    with_background: false
    +    with_background: true
    ```
    """

    name = "background-mismatch"
    topic = Topic.CLASS_COUNT


@check(BackgroundMismatch, plan=StaticPlan)
def check_background(run: Run[StaticPlan]) -> Iterator[Finding]:
    settings = [split.component.setting("with_background") for split in run.plan.splits]
    if not settings:
        return
    first = settings[0]
    for other in settings:
        if other.value != first.value:
            error = "AssertionError: 'with_background' of TrainReader is not equal to that of the other readers"
            fix = "use the same value in all three readers"
            yield BackgroundMismatch.at(other, f"{other}, but {first}", crashes(error), fix=fix, related=[first])
            return
    if first.value:
        return
    architecture = run.plan.cfg.top("architecture", str).value
    if "RCNN" in architecture:
        message = f"{first}, but {architecture} uses class 0 for the background"
        outcome = wrong_result("never learns the first category")
        yield BackgroundMismatch.at(first, message, outcome, fix="set with_background: true")
