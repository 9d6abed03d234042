"""What it takes to put samples into one batch, and the finding if they do not fit together."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.heads import Collation, ModelHead, known_heads
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.pipeline.readers import BATCH, Reader
from detcheck.frameworks.paddle.pipeline.samples import Sample, as_size
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit
from detcheck.frameworks.paddle.steps import READ_THE_DATA
from detcheck.rules.run import Run
from detcheck.rules.training.batches import UnbatchableSamples
from detcheck.rules.training.steps import MisplacedStep, ReaderProblem
from detcheck.utils.text import join_names, quote

_DIFFERENT_SHAPES = "ValueError: all input arrays must have the same shape"


def require_equal_sizes(reader: Reader, sample: Sample, consumer: str, applied: Sequence[PaddleComponent]) -> None:
    """Raise a `ReaderProblem` if the images of a batch have different sizes after the applied steps."""
    if sample.sizes.are_equal or sample.is_alone:
        return
    if sample.sizes.are_equal is None:
        raise Unknown(f"whether the images of {reader.name} can be batched depends on their sizes", step=READ_THE_DATA)
    step = sample.sizes.set_by
    if step is None:
        cause = "the dataset has several sizes"
    elif step.takes("keep_ratio") and step.value("keep_ratio"):
        cause = f"after {step.class_name} with keep_ratio"
    else:
        cause = f"after {step.class_name}"
    padding = next((later for later in reader.stages[BATCH] if later.kind == "PadBatch"), None)
    if padding and padding not in applied:
        fix = f"move PadBatch before {consumer}"
    else:
        fix = f"add PadBatch to {BATCH}, after Permute, or resize all images to one size with keep_ratio: false"
    message = f"the images of {reader.name} differ in size ({cause}), but {reader.batch_size}"
    place = reader.place_of(BATCH) if step is None else step.place
    related = [Related(reader.batch_size.place, "the images of a batch are stacked into one array")]
    outcome = _crash_in_reader(reader, _DIFFERENT_SHAPES)
    raise ReaderProblem(UnbatchableSamples.at(place, message, outcome, fix=fix, related=related))


def require_max_size(reader: Reader, sample: Sample, step: PaddleComponent, key: str) -> None:
    """Raise a `ReaderProblem` if an image is larger than the size to which this step pads it."""
    max_size = step.setting(key)
    max_height, max_width = as_size(max_size)
    for height, width in sorted(sample.sizes.options or ()):
        if height > max_height or width > max_width:
            message = f"{max_size}, but it gets images of {height} x {width}"
            error = "AssertionError: (h, w) of target size should be greater than (im_h, im_w)"
            fix = f"resize to at most that size before {step.class_name}"
            raise ReaderProblem(MisplacedStep.at(max_size, message, _crash_in_reader(reader, error), fix=fix))


def require_collation(run: Run[Plan], split: DynamicSplit, sample: Sample) -> None:
    """Raise a `ReaderProblem` if the boxes cannot be stacked, or do not reach a head in the form that it takes."""
    reader = split.reader
    if reader.role is Role.EVAL and split.cfg.metric == "VOC":
        return  # the trainer turns collate_batch off
    collates = _collate_batch(reader)
    heads = _heads_that_need_a_collation(split, sample)
    for head in heads:
        _require_collation_for(head, collates)

    ragged = sorted(sample.ragged_fields & sample.fields)
    if not collates.value or not ragged or sample.is_alone:
        return
    if not sample.has_random_count:
        counts = run.loaded(split).box_counts
        if len(counts) < 2 or counts.min() == counts.max():
            return
    unused = [field for field in ragged if field == "gt_poly" or reader.role is not Role.TRAIN]
    if unused:
        listed = split.component.setting("data_fields")
        place = listed.place
        fix = f"remove {join_names(unused)} from {listed.name}, or set {collates.name}: false"
    elif heads:
        padding = "PadGT" if "pad_gt_mask" in known_heads(split.cfg)[0].traits.reads else "PadBox"
        place = reader.place_of(BATCH)
        fix = f"add {padding} to {BATCH}, before any operator that builds targets"
    else:
        place = collates.place
        fix = f"set {collates.name}: false"
    message = f"{join_names(ragged)} of {reader.name} differ in length between images, and cannot be stacked"
    related = [Related(reader.batch_size.place, f"{reader.batch_size}, and {collates}")]
    outcome = _crash_in_reader(reader, _DIFFERENT_SHAPES)
    raise ReaderProblem(UnbatchableSamples.at(place, message, outcome, fix=fix, related=related))


def _collate_batch(reader: Reader) -> Setting[object]:
    if "collate_batch" in reader.component.arguments or reader.component.takes("collate_batch"):
        return reader.component.setting("collate_batch")
    # EvalReader and TestReader pass it on to their base class.
    return Setting(f"{reader.name}.collate_batch", value=True, place=reader.component.place, is_default=True)


def _heads_that_need_a_collation(split: DynamicSplit, sample: Sample) -> list[ModelHead]:
    if split.role is not Role.TRAIN:
        return []
    heads = known_heads(split.cfg)
    return [head for head in heads if head.traits.collation and head.traits.collation_matters_with in sample.fields]


def _require_collation_for(head: ModelHead, collates: Setting[object]) -> None:
    collation = head.traits.collation
    must_collate = collation is Collation.STACKED
    if collation and bool(collates.value) != must_collate:
        message = f"{collates}, but {head.module.class_name} takes the boxes of a batch as {collation.value}"
        outcome = crashes("an error in the loss or the assigner, at the first step")
        fix = f"set {collates.name}: {quote(must_collate)}"
        raise ReaderProblem(UnbatchableSamples.at(collates, message, outcome, fix=fix))


def _crash_in_reader(reader: Reader, error: str) -> Outcome:
    if reader.role is Role.EVAL:
        return crashes(f"{error}, in the reader, and may then hang")
    return crashes(error)
