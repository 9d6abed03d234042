"""Checks of what a reader passes to the model."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.edit import Assign
from detcheck.core.finding import Finding
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.modeling.heads import described_heads
from detcheck.frameworks.paddle.outcomes import crashes, degraded, harmless
from detcheck.frameworks.paddle.pipeline.operators import GROUPS, PER_OBJECT
from detcheck.frameworks.paddle.pipeline.readers import Reader
from detcheck.frameworks.paddle.rules.subjects import opened_readers, trace_of, training_readers
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.rules.training.batches import MissingDataField, UnbatchableSamples
from detcheck.rules.training.steps import MisplacedStep, MissingStep
from detcheck.utils.text import plural


@check(MissingDataField, MissingStep, MisplacedStep, UnbatchableSamples, plan=DynamicPlan, each=opened_readers)
def check_sample_flow(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    if problem := trace_of(run, reader).problem:
        yield problem
    if reader.role is Role.TRAIN:
        return
    size = reader.batch_size
    for module, traits in described_heads(run.plan.cfg):
        if traits.predicts_one_image and size.value > 1:
            message = f"{size}, but {module.class_name} predicts for one image at a time"
            error = "ValueError: (InvalidArgument) The shape of input[0] and input[1] is expected to be equal"
            yield UnbatchableSamples.at(size, message, crashes(error), fix=f"set {size.name}: 1")


class UnknownDataField(Rule):
    """`data_fields` lists a field that this dataset class does not load.

    ## Why is this bad?
    PaddleDetection ignores the field without a message. If the name is a typo, the field that you wanted is missing.
    It is only a note if the field exists in another dataset class, and nothing in the run reads it.

    ## Example
    ```yaml paddle
    TrainDataset:
      data_fields: [image, gt_bbox, gt_class, iscrowd]
    ```

    ## Fix
    Correct the name, or remove it from the list.
    ```yaml paddle
    TrainDataset:
      data_fields: [image, gt_bbox, gt_class, is_crowd]
    ```
    """

    name = "unknown-data-field"
    topic = Topic.READER


@check(UnknownDataField, plan=DynamicPlan, each=opened_readers)
def check_data_fields(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    split = run.plan.split(reader.role)
    if not split.traits.optional_fields or split.traits.format is None or trace_of(run, reader).problem:
        return
    vocabulary = Vocabulary(split.traits.optional_fields)
    listed = split.component.setting("data_fields", list[str])
    for field in listed.value:
        if field in vocabulary:
            continue
        suggestion = vocabulary.suggest(field)
        edit = None
        if field in PER_OBJECT:  # a field of another dataset class
            outcome = harmless("it is ignored, and nothing in this run reads it")
        else:
            outcome = degraded("ignores it")
            if suggestion.is_safe and suggestion.names[0] not in listed.value:
                edit = Assign(listed, [suggestion.names[0] if name == field else name for name in listed.value])
        message = f"{listed.name} has {field}, which a {split.component.class_name} does not load"
        fix = suggestion.fix or f"remove {field} from the list, and keep the other fields"
        yield UnknownDataField.at(listed, message, outcome, fix=fix, edit=edit)


class IdleStep(Rule):
    """`Mixup`, `Cutmix` or `Mosaic` is listed in the training reader, but never runs.

    ## Why is this bad?
    These operators combine several samples. The dataset only returns groups of samples if the reader also sets
    `mixup_epoch`, `cutmix_epoch` or `mosaic_epoch`. Without that, the model is trained without the augmentation.

    ## Example
    ```yaml paddle
    TrainReader:
      sample_transforms: [Decode: {}, Mixup: {}, Resize: {target_size: [128, 128], keep_ratio: false}]
    ```

    ## Fix
    Set the epoch at which the augmentation ends.
    ```yaml paddle
    TrainReader:
      mixup_epoch: 1
      sample_transforms: [Decode: {}, Mixup: {}, Resize: {target_size: [128, 128], keep_ratio: false}]
    ```
    """

    name = "idle-step"
    topic = Topic.READER


@check(IdleStep, plan=DynamicPlan, each=training_readers)
def check_idle_steps(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    # An operator takes any group of the right size, so mixup_epoch also makes Cutmix run.
    group_sizes = {group.size for key, group in GROUPS.items() if key in reader.component.arguments}
    for key, group in GROUPS.items():
        if group.size in group_sizes:
            continue
        for step in reader.steps_of_kind(group.operator):
            message = f"{step.class_name} never runs, because {reader.name}.{key} is not set"
            fix = f"set {key} to the number of epochs in which it should run"
            yield IdleStep.at(step.place, message, degraded("trains without it"), fix=fix)


class ImagesWithoutObjects(Rule):
    """`allow_empty` keeps images without boxes, but the head cannot train on such an image.

    ## Why is this bad?
    Training crashes at the first batch that has such an image, which may be late in the first epoch. This applies to
    the heads of FCOS, YOLOF and SOLOv2, to RetinaNet before Paddle 3, and to Sparse R-CNN before Paddle 3.2.

    ## Example
    The training set has an image without annotations.
    ```json image add
    {"id": 5, "file_name": "5.png", "width": 128, "height": 96}
    ```
    ```yaml paddle-rcnn
    architecture: RetinaNet
    RetinaNet: {backbone: ResNet, neck: FPN, head: RetinaHead}
    ResNet: {return_idx: [1, 2, 3]}
    FPN: {out_channel: 256}
    MaxIoUAssigner: {positive_overlap: 0.5, negative_overlap: 0.4}
    TrainDataset: {allow_empty: true}
    ```

    ## Fix
    Let the dataset drop these images, or use another model.
    ```diff paddle-rcnn
    -TrainDataset: {allow_empty: true}
    +TrainDataset: {allow_empty: false}
    ```
    """

    name = "images-without-objects"
    topic = Topic.BATCHES


@check(ImagesWithoutObjects, plan=DynamicPlan, each=training_readers)
def check_images_without_objects(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    split = run.plan.split(reader.role)
    head = next((head for head in described_heads(run.plan.cfg) if head.traits.if_no_objects), None)
    if head is None or not split.component.takes("allow_empty"):
        return
    allow_empty = split.component.setting("allow_empty")
    if not allow_empty.value or split.component.value("empty_ratio") == 0:
        return
    empty_count = int((run.loaded(split).box_counts == 0).sum())
    if empty_count:
        images = plural(empty_count, "image")
        message = (
            f"{allow_empty}, which keeps {images} without boxes, but {head.module.class_name} needs a box in each image"
        )
        fix = f"set {allow_empty.name}: false"
        outcome = crashes(head.traits.if_no_objects).only_with(head.traits.no_objects_versions)
        yield ImagesWithoutObjects.at(allow_empty, message, outcome, fix=fix)
