"""Checks that the images reach the model at a size that it can take."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome
from detcheck.core.place import Related
from detcheck.core.plan.splits import Role
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.modeling.heads import ModelHead, known_heads
from detcheck.frameworks.paddle.modeling.levels import UPSAMPLING_NECKS, backbone_levels
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.pipeline.readers import SAMPLE, Reader
from detcheck.frameworks.paddle.pipeline.samples import Size, Sizes, as_size
from detcheck.frameworks.paddle.rules.agreement import UNEQUAL_SHAPES
from detcheck.frameworks.paddle.rules.subjects import opened_readers, trace_of
from detcheck.frameworks.paddle.steps import READ_THE_DATA
from detcheck.rules.checks import check
from detcheck.rules.config.model import InputSizeMismatch
from detcheck.rules.run import Run
from detcheck.utils.text import plural

MAX_ADDED_LEVELS = 8
_FINEST_STRIDE = 8  # of the heads that have an eval_size


class _WrongSize(Struct, frozen=True):
    size: Size | None  # None if the images can have any size
    need: str  # completes "the reader gives images of this size, but ..."
    fix: str
    outcome: Outcome = UNEQUAL_SHAPES
    related: Sequence[Related] = ()


@check(InputSizeMismatch, plan=DynamicPlan, each=opened_readers)
def check_input_sizes(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    sample = trace_of(run, reader).sample
    if sample is None:
        return
    sizes = sample.sizes
    model = run.plan.cfg.model
    head = known_heads(run.plan.cfg)[0]
    wrong_sizes = chain(
        _other_than_eval_size(head.module, reader, sizes),
        _not_divisible(model, reader, sizes),
        _not_square(reader, sizes),
        _too_small_for_queries(model, head.module, sizes),
        _too_small_for_assigner(head, reader, sizes),
    )
    if wrong := next(wrong_sizes, None):
        size = "any size" if wrong.size is None else f"{wrong.size[0]} x {wrong.size[1]}"
        message = f"{reader.name} gives images of {size}, but {wrong.need}"
        place = sizes.set_by.place if sizes.set_by else reader.place_of(SAMPLE)
        yield InputSizeMismatch.at(place, message, wrong.outcome, fix=wrong.fix, related=wrong.related)


def _other_than_eval_size(head: PaddleComponent, reader: Reader, sizes: Sizes) -> Iterator[_WrongSize]:
    """A head with `eval_size` computes its anchor points once, for that size."""
    if reader.role is Role.TRAIN or not head.takes("eval_size") or not head.value("eval_size"):
        return
    eval_size = head.setting("eval_size")
    related = [Related(eval_size.place, "a YAML alias in a base config keeps the value of that base")]
    for size in _possible_sizes(reader, sizes):
        if size is None or _grid(size, _FINEST_STRIDE) != _grid(as_size(eval_size), _FINEST_STRIDE):
            yield _WrongSize(size, str(eval_size), "resize to eval_size, with keep_ratio: false", related=related)


def _not_divisible(model: PaddleComponent, reader: Reader, sizes: Sizes) -> Iterator[_WrongSize]:
    for component, strides in _exact_strides(model, reader):
        coarsest = max(strides)
        if sizes.multiple % coarsest == 0:
            continue
        for size in _possible_sizes(reader, sizes):
            if size is None or not all(_halves_evenly(side, strides) for side in size):
                fix = f"resize to a multiple of {coarsest}, or add PadBatch: {{pad_to_stride: {coarsest}}}"
                yield _WrongSize(size, f"{component.class_name} needs a multiple of {coarsest}", fix)


def _exact_strides(model: PaddleComponent, reader: Reader) -> Iterator[tuple[PaddleComponent, list[int]]]:
    """Yield each component that needs the feature maps at some strides to be exact multiples of each other."""
    for step in reader.steps_of_kind("Gt2YoloTarget"):
        yield step, [1, *(ratio for ratio in step.value("downsample_ratios", list[int]) if ratio > 1)]
    neck = model.children.get("neck")
    levels = backbone_levels(model)
    resizes_itself = model.kind == "YOLOX" and reader.role is Role.TRAIN
    if neck and neck.kind in UPSAMPLING_NECKS and levels and levels.are_neighbors and not resizes_itself:
        yield neck, levels.strides


def _halves_evenly(side: int, strides: list[int]) -> bool:
    """Return whether upsampling the coarsest level gives the size of each finer level. Each level is rounded up."""
    coarsest = max(strides)
    return all(math.ceil(side / stride) * stride == math.ceil(side / coarsest) * coarsest for stride in strides)


def _not_square(reader: Reader, sizes: Sizes) -> Iterator[_WrongSize]:
    if not reader.steps_of_kind("Gt2TTFTarget"):
        return
    for size in _possible_sizes(reader, sizes):
        if size is None or size[0] != size[1]:
            yield _WrongSize(size, "Gt2TTFTarget builds square targets", "resize to a square")


def _too_small_for_queries(model: PaddleComponent, head: PaddleComponent, sizes: Sizes) -> Iterator[_WrongSize]:
    """DINO selects its queries from the cells of all levels."""
    if head.kind != "DINOTransformer":
        return
    levels = backbone_levels(model)
    if levels is None or not levels.are_certain or "neck" in model.children:
        return
    queries = head.setting("num_queries", int)
    strides = list(levels.strides)
    for _ in range(min(head.value("num_levels", int) - len(strides), MAX_ADDED_LEVELS)):
        strides.append(2 * strides[-1])
    for size in sorted(sizes.options or ()):
        cells = sum(math.prod(_grid(size, stride)) for stride in strides)
        if cells < queries.value:
            need = f"{queries}, and the feature maps have only {plural(cells, 'cell')}"
            related = [Related(queries.place, str(queries))]
            yield _WrongSize(size, need, "use larger images, or fewer queries", _no_top_values(queries.value), related)


def _too_small_for_assigner(head: ModelHead, reader: Reader, sizes: Sizes) -> Iterator[_WrongSize]:
    """The ATSS assigner selects `topk` cells on each level."""
    module, traits = head
    assigner = module.children.get("static_assigner")
    if reader.role is not Role.TRAIN or not traits.strides_key or assigner is None or assigner.kind != "ATSSAssigner":
        return
    if module.value("static_assigner_epoch", int) <= 0:
        return
    stride = max([1, *module.value(traits.strides_key, list[int])])
    topk = assigner.value("topk", int)
    for size in sorted(sizes.options or ()):
        if math.prod(_grid(size, stride)) < topk:
            need = f"ATSSAssigner needs {topk} cells at stride {stride}"
            yield _WrongSize(size, need, "train at a larger size", _no_top_values(topk))


def _no_top_values(count: int) -> Outcome:
    return crashes(f"ValueError: (InvalidArgument) can not find {count} top values")


def _grid(size: Size, stride: int) -> Size:
    """Return the size of the feature map at a stride."""
    return math.ceil(size[0] / stride), math.ceil(size[1] / stride)


def _possible_sizes(reader: Reader, sizes: Sizes) -> Sequence[Size | None]:
    """Return the sizes that the images can have, where None means any size."""
    if sizes.options is not None:
        return sorted(sizes.options)
    if sizes.are_arbitrary:
        return [None]
    raise Unknown(f"the image size of {reader.name} depends on the dataset", step=READ_THE_DATA)
