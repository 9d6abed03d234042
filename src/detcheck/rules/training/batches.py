"""Batches that cannot be made, or that lose data."""

from __future__ import annotations

import math
from collections.abc import Iterator

from detcheck.core.defects import Table
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.loading import Cap, DropLast
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run, opened_splits
from detcheck.rules.training.epochs import count_samples
from detcheck.utils.text import have, plural

_FRAMEWORKS = ("PaddleDetection", "TF Object Detection")


class NoFullBatch(Rule):
    """A dataset has too few samples for a full batch, and the loader drops a batch that is not full.

    ## Why is this bad?
    No batch is left. PaddleDetection then does no training step, and only logs a warning, unless `drop_last` is false.
    TF Object Detection crashes; its training repeats the records, so it is only affected if `num_epochs` is set. If
    only the last batch of an evaluation is dropped, this is a warning, because those images are not evaluated.

    ## Example
    The training set has 4 images.
    ```yaml paddle
    TrainReader:
      batch_size: 8
    ```

    ## Fix
    Use a smaller batch. In PaddleDetection the batch size is for each device, and the devices share the samples.
    ```yaml paddle
    TrainReader:
      batch_size: 4
    ```
    """

    name = "no-full-batch"
    topic = Topic.BATCHES
    frameworks = (*_FRAMEWORKS, "MMDetection")


class TooManyBoxes(Rule):
    """An image has more boxes than the reader keeps.

    ## Why is this bad?
    The other boxes are dropped without a message, and the model learns that their objects are background. The limit
    is `num_max_boxes` of `PadBox` in PaddleDetection. In TF Object Detection it is `max_number_of_boxes` of the input
    reader; the field with that name in `train_config` has no effect. FairMOT crashes on more boxes than `max_objs`.

    ## Example
    One training image has 3 boxes.
    ```protobuf tfod
    train_input_reader { max_number_of_boxes: 2 }
    ```

    ## Fix
    Raise the limit to the highest number of boxes in one image.
    ```protobuf tfod
    train_input_reader { max_number_of_boxes: 100 }
    ```
    """

    name = "too-many-boxes"
    topic = Topic.BATCHES
    frameworks = _FRAMEWORKS


class UnbatchableSamples(Rule):
    """The samples cannot be put into one batch, or not in the form that the model takes.

    ## Why is this bad?
    A batch is one array, so the run crashes if its images have different sizes. They must be resized to a fixed size,
    or be padded: with `PadBatch` in PaddleDetection, and with `pad_to_max_dimension` in TF Object Detection. In
    PaddleDetection, the boxes must also be padded to one count, or be kept separate with `collate_batch: false`.

    ## Example
    The reader resizes with `keep_ratio: true`, and its batch size is 2.
    ```yaml paddle-rcnn
    TrainReader:
      batch_transforms: []
    ```

    ## Fix
    Pad the images of each batch to the same size.
    ```yaml paddle-rcnn
    TrainReader:
      batch_transforms:
        - PadBatch: {pad_to_stride: 32}
    ```
    """

    name = "unbatchable-samples"
    topic = Topic.BATCHES
    frameworks = _FRAMEWORKS


class MissingDataField(Rule):
    """The reader does not load a field that an operator, the model or the metric needs.

    ## Why is this bad?
    The run crashes when it reads the field. In PaddleDetection, a mask head needs `gt_poly` in `data_fields`, and the
    VOC metric needs `gt_bbox`, `gt_class` and `difficult` in the evaluation set. A dataset section with a tag, such as
    `!COCODataSet`, does not inherit `data_fields`, and loads only `image`. In TF Object Detection, a model with masks
    or keypoints needs `load_instance_masks` or `num_keypoints` in its input readers, also for the evaluation.

    ## Example
    The model is a Mask R-CNN.
    ```yaml paddle-mask
    TrainDataset:
      data_fields: [image, gt_bbox, gt_class]
    ```

    ## Fix
    Add the field.
    ```yaml paddle-mask
    TrainDataset:
      data_fields: [image, gt_bbox, gt_class, gt_poly]
    ```
    """

    name = "missing-data-field"
    topic = Topic.READER
    frameworks = (*_FRAMEWORKS, "MMDetection")


def _known_splits(run: Run[Plan]) -> list[Split]:
    try:
        return opened_splits(run)
    except Unknown:
        return []  # the checks of the annotations report the reason


def _splits_that_drop_a_batch(run: Run[Plan]) -> Iterator[tuple[Split, DropLast]]:
    for split in _known_splits(run):
        if drop_last := split.drop_last:
            yield split, drop_last


def _ground_truth_caps(run: Run[Plan]) -> Iterator[tuple[Split, Cap]]:
    for split in _known_splits(run):
        for cap in split.caps:
            yield split, cap


@check(NoFullBatch, each=_splits_that_drop_a_batch)
def check_full_batches(run: Run[Plan], subject: tuple[Split, DropLast]) -> Iterator[Finding]:
    split, drop_last = subject
    batching = split.batching
    if batching is None or batching.size.value < 2:
        return
    size = batching.size
    samples = count_samples(run, split) * drop_last.passes
    devices = run.plan.launch.devices if batching.is_per_device else 1
    per_device = math.ceil(samples / devices)
    available = plural(samples, "sample")
    if devices > 1:
        available += f" for {devices} devices"
    related = [Related(drop_last.setting.place, f"{drop_last.setting}, so a batch that is not full is dropped")]

    if 0 < per_device < size.value:
        message = f"{size}, but {split.name} has only {available}"
        fix = drop_last.fix or f"set {size.name} to {per_device} or less"
        yield NoFullBatch.at(size, message, drop_last.if_no_batch, fix=fix, related=related)
    elif split.role is Role.EVAL and (left_over := per_device % size.value):
        message = f"{size}, but {split.name} has {available}, so the last batch is not full"
        outcome = run.plan.outcomes.degraded(f"leaves {plural(left_over, 'image')} out of the evaluation")
        yield NoFullBatch.at(size, message, outcome, fix=f"set {size.name} to 1", related=related)


@check(TooManyBoxes, each=_ground_truth_caps)
def check_box_counts(run: Run[Plan], subject: tuple[Split, Cap]) -> Iterator[Finding]:
    split, cap = subject
    loaded = run.loaded(split)
    box_counts = loaded.dataset.per_image(loaded.annotations)
    crowded = int((box_counts > cap.limit.value).sum())
    if not crowded:
        return
    highest = int(box_counts.max())
    message = f"{cap.limit}, but {plural(crowded, 'image')} {have(crowded)} more boxes"
    example = loaded.dataset.rows.show(Table.IMAGE, int(box_counts.argmax()), "")
    related = [Related(example.place, f"this image has the most: {plural(highest, 'box')}")]
    yield TooManyBoxes.at(cap.limit, message, cap.if_exceeded, fix=f"set {cap.limit.name}: {highest}", related=related)
