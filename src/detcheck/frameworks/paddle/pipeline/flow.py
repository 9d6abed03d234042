"""Traces a sample through the operators and the collation of a reader, to the model and the metric."""

from __future__ import annotations

import math
from typing import NamedTuple

from detcheck.core.errors import Unknown
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.boxes import PIXEL_CORNERS
from detcheck.frameworks.paddle.modeling.heads import ModelHead, known_heads
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.pipeline import collation
from detcheck.frameworks.paddle.pipeline.needs import Consumer, Needs
from detcheck.frameworks.paddle.pipeline.operators import GROUPS, PER_OBJECT, Group, Operator, operator_of
from detcheck.frameworks.paddle.pipeline.readers import BATCH, SAMPLE, branches_of
from detcheck.frameworks.paddle.pipeline.samples import Layout, Sample, Sizes, Trace
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit
from detcheck.rules.run import Run
from detcheck.rules.training.steps import MisplacedStep, MissingStep, ReaderProblem
from detcheck.utils.records import replace

_METRIC_FIELDS = {"VOC": ("gt_bbox", "gt_class", "difficult"), "RBOX": ("gt_class", "gt_poly")}
_IMAGE_FIELDS = frozenset({"im_file", "im_id", "h", "w"})  # what "image" in data_fields loads
_GETS_A_LIST = crashes("TypeError: list indices must be integers or slices, not str")
_GETS_A_SAMPLE = crashes("TypeError: string indices must be integers, or KeyError: 0")


class _Grouping(NamedTuple):
    """A setting such as `mixup_epoch` that is active, so that the dataset returns groups of samples."""

    setting: Setting[float]
    group: Group


def trace_sample(run: Run[Plan], split: DynamicSplit) -> Trace:
    """Return the sample as it reaches the model, or the first problem on its way. May raise `Unknown`.

    Several checks need the result, so it is computed once for each reader.
    """
    reader = split.reader
    if reader.cached_trace is None:
        try:
            samples = [_Tracer(run, split, grouping).trace() for grouping in _groupings(split)]
            reader.cached_trace = Trace(sample=samples[0])
        except ReaderProblem as problem:
            reader.cached_trace = Trace(problem=problem.finding)
        except Unknown as unknown:
            reader.cached_trace = unknown
    if isinstance(reader.cached_trace, Unknown):
        raise reader.cached_trace
    return reader.cached_trace


def _groupings(split: DynamicSplit) -> list[_Grouping | None]:
    """Return each grouping that is active in some epoch, and None if there are epochs without one.

    The value of such a setting is the epoch at which it ends. 0 means never, and a negative number turns it off.
    """
    reader = split.reader
    if reader.role is not Role.TRAIN:
        return [None]
    groupings: list[_Grouping | None] = []
    covered_epochs = 0.0
    for key, group in GROUPS.items():
        if key not in reader.component.arguments:
            continue
        setting = reader.component.arguments[key].setting(f"{reader.name}.{key}").of_type(float)
        end = setting.value or math.inf
        if end > covered_epochs and covered_epochs < split.cfg.top("epoch", int).value:
            covered_epochs = end
            groupings.append(_Grouping(setting, group))
    if not groupings or covered_epochs < split.cfg.top("epoch", int).value:
        groupings.append(None)
    return groupings


class _Tracer:
    """Traces one sample. Its methods raise a `ReaderProblem` at the first problem."""

    def __init__(self, run: Run[Plan], split: DynamicSplit, grouping: _Grouping | None) -> None:
        self._run = run
        self._split = split
        self._cfg = split.cfg
        self._reader = split.reader
        self._grouping = grouping  # None once an operator has combined the groups
        self._applied: list[PaddleComponent] = []
        self._needs = Needs(split, self._applied)

    def trace(self) -> Sample:
        self._reader.require_readable_steps()
        sample = self._load()
        for stage in (SAMPLE, BATCH):
            for step in self._reader.stages[stage]:
                sample = self._apply(step, stage, sample)
            self._require_single_samples()
        self._pass_to_model(sample)
        return sample

    def _load(self) -> Sample:
        traits = self._split.traits
        listed = set(self._split.component.value("data_fields", list[str])) if traits.optional_fields else set()
        fields = traits.fixed_fields | ((listed & traits.optional_fields) - {"image"})
        if "image" in listed:
            fields |= _IMAGE_FIELDS
        is_alone = self._reader.batch_size.value < 2
        return Sample(fields, self._sizes_in_dataset(), is_alone, boxes=traits.boxes, ragged_fields=PER_OBJECT & fields)

    def _sizes_in_dataset(self) -> Sizes:
        try:
            options = self._run.loaded(self._split).distinct_sizes
        except Unknown:
            options = frozenset()  # most readers do not depend on the sizes; the others give their own reason
        if not options:
            return Sizes(None, are_equal=None)
        return Sizes(options, are_equal=len(options) == 1)

    def _apply(self, step: PaddleComponent, stage: str, sample: Sample) -> Sample:
        operator = operator_of(step, stage, self._cfg.registry)
        self._require_stage(step, operator, stage)
        if operator.group_size:
            if self._grouping is None:
                return sample  # without a group, it returns the sample unchanged
            self._combine_group(step, operator, self._grouping)
        if operator.stage == SAMPLE:
            self._require_single_samples()
        self._require_input(step, operator, stage, sample)

        fields = sample.fields.union(operator.adds).difference(operator.removes)
        new_ragged_fields = (PER_OBJECT & fields) - sample.fields
        sample = replace(
            sample,
            fields=fields,
            ragged_fields=(sample.ragged_fields | new_ragged_fields) - operator.pads,
            has_random_count=sample.has_random_count or operator.changes_count,
        )
        if step.children:
            sample = self._apply_either_branch(step, stage, sample)
        self._applied.append(step)
        return operator.effect(step, sample) if operator.effect else sample

    def _require_stage(self, step: PaddleComponent, operator: Operator, stage: str) -> None:
        if operator.stage in (None, stage):
            return
        takes = "a whole batch" if operator.stage == BATCH else "one sample"
        message = f"{step.class_name} takes {takes}, but is in {self._reader.name}.{stage}"
        outcome = _GETS_A_SAMPLE if stage == SAMPLE else _GETS_A_LIST
        raise ReaderProblem(MisplacedStep.at(step.place, message, outcome, fix=f"move it to {operator.stage}"))

    def _require_input(self, step: PaddleComponent, operator: Operator, stage: str, sample: Sample) -> None:
        consumer = Consumer(step.class_name, step.place, stage, step.kind)
        decodes_again = "image" in operator.adds and "image" in sample.fields  # which does no harm
        if not decodes_again:
            self._needs.require_fields(operator.reads, sample, consumer)
        self._needs.require_layout(operator.layout, sample, consumer)
        if self._reader.role is Role.TRAIN or self._cfg.metric in _METRIC_FIELDS:  # otherwise nothing reads the boxes
            self._needs.require_boxes(operator.boxes, sample, consumer)
        if operator.conflict:
            self._needs.require_no_conflict(operator.conflict, consumer)
        if operator.max_size_key:
            collation.require_max_size(self._reader, sample, step, operator.max_size_key)
        if operator.needs_equal_sizes:
            collation.require_equal_sizes(self._reader, sample, step.class_name, self._applied)

    def _apply_either_branch(self, step: PaddleComponent, stage: str, sample: Sample) -> Sample:
        """Return what is true of the sample after a RandomSelect, whichever branch it takes."""
        results = []
        for branch in branches_of(step):
            result = sample
            for inner in branch:
                result = self._apply(inner, stage, result)
            results.append(result)
        first, second = results
        if (first.layout, first.boxes) != (second.layout, second.boxes):
            raise Unknown(f"the branches of {step.class_name} leave the sample in different formats")
        sizes = first.sizes
        if replace(first.sizes, set_by=None) != replace(second.sizes, set_by=None):
            are_arbitrary = first.sizes.are_arbitrary or second.sizes.are_arbitrary
            sizes = Sizes(None, False if are_arbitrary else None, are_arbitrary, set_by=step)
        return replace(
            first,
            sizes=sizes,
            fields=first.fields & second.fields,
            has_random_count=first.has_random_count or second.has_random_count,
        )

    def _combine_group(self, step: PaddleComponent, operator: Operator, grouping: _Grouping) -> None:
        setting, group = grouping
        if group.size != operator.group_size:
            message = (
                f"{setting}, which makes groups of {group.size}, but {step.class_name} takes {operator.group_size}"
            )
            outcome = crashes("AssertionError, about the number of samples")
            fix = f"set it to -1, or use {group.operator}"
            raise ReaderProblem(MisplacedStep.at(setting, message, outcome, fix=fix))
        self._grouping = None

    def _require_single_samples(self) -> None:
        if self._grouping is None:
            return
        setting, group = self._grouping
        message = (
            f"{setting.name} is {setting.value:g}, but no {group.operator} combines the groups of {group.size} samples"
        )
        fix = f"set {setting.name}: -1, or add {group.operator} after Decode"
        related = [Related(self._reader.place_of(SAMPLE), f"these steps have no {group.operator}")]
        raise ReaderProblem(MissingStep.at(setting, message, _GETS_A_LIST, fix=fix, related=related))

    def _pass_to_model(self, sample: Sample) -> None:
        model = Consumer("the model", self._cfg.model.place)
        self._needs.require_fields(("image",), sample, model)
        heads = known_heads(self._cfg)
        self._needs.require_layout(Layout.CHW, sample, model)
        for head in heads:
            self._pass_to_head(head, sample)
        if self._reader.role is Role.EVAL:
            self._pass_to_metric(sample)
        collation.require_equal_sizes(self._reader, sample, "collation", self._applied)
        collation.require_collation(self._run, self._split, sample)
        for module, traits in heads:
            if traits.takes_flat_labels and self._reader.role is Role.TRAIN:
                self._needs.require_flat_labels(Consumer(module.class_name, module.place))

    def _pass_to_head(self, head: ModelHead, sample: Sample) -> None:
        consumer = Consumer(head.module.class_name, head.module.place)
        if self._reader.role is not Role.TRAIN:
            self._needs.require_fields(head.traits.always_reads, sample, consumer)
            return
        loss = head.module.children.get("loss")
        if head.traits.loss and loss and loss.kind != head.traits.loss:
            raise Unknown(f"detcheck does not know what {loss.description} needs")
        fields = [*head.traits.reads, *head.traits.always_reads]
        if self._cfg.launch.overlay:
            fields += head.traits.reads_with_teacher
        if "pad_mask" in fields and self._cfg.registry.source_has(".get('pad_mask'"):  # optional since release 2.7
            fields.remove("pad_mask")
        self._needs.require_fields(fields, sample, consumer)
        self._needs.require_boxes(head.traits.boxes, sample, consumer)

    def _pass_to_metric(self, sample: Sample) -> None:
        fields = _METRIC_FIELDS.get(self._cfg.metric)
        traits = self._split.traits
        if fields is None or traits.format is None:
            return
        if self._cfg.metric == "RBOX" and self._cfg.registry.source_has("self.gt_anno = json.load("):
            return  # up to release 2.4, it reads the objects from the annotation file
        if not traits.optional_fields.issuperset(fields):
            return  # it is the wrong metric for this dataset, which metric-mismatch reports
        metric = Consumer(f"the {self._cfg.metric} metric", self._cfg.top("metric").place)
        self._needs.require_fields(fields, sample, metric)
        self._needs.require_boxes(PIXEL_CORNERS, sample, metric)
