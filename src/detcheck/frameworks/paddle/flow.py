"""Follows a sample through a reader's operators and collation to the model and the metric, up to its first fault."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from detcheck.findings import Finding, Outcome, Place, Related, Unknown
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.heads import Batch
from detcheck.frameworks.paddle.operators import GROUPS, OPERATORS, PER_OBJECT, Operator, only_scales
from detcheck.frameworks.paddle.outcomes import crash, wrong
from detcheck.frameworks.paddle.parts import Part, typed
from detcheck.frameworks.paddle.readers import BATCH, SAMPLE, Reader
from detcheck.frameworks.paddle.registry.lookup import table
from detcheck.frameworks.paddle.samples import Boxes, Layout, Sample, Sizes
from detcheck.plan import Role, Setting
from detcheck.rules.run import Run
from detcheck.words import listed, near_miss, shown

_UNEQUAL = crash("ValueError: all input arrays must have the same shape")
_WRONG_LABELS = wrong("trains on boxes in the wrong place, if it does not fail with an IndexError")
_METRIC_READS = {"VOC": ("gt_bbox", "gt_class", "difficult"), "RBOX": ("gt_class", "gt_poly")}
_FROM_IMAGE_FIELD = {"im_file", "im_id", "h", "w"}


class Fault(Exception):
    def __init__(self, rule: str, finding: Finding) -> None:
        self.rule, self.finding = rule, finding


class Flow(NamedTuple):
    """How following a reader ended: at the model, at a fault, or at something unknown."""

    end: Sample | Fault | Unknown

    @property
    def fault(self) -> Fault | None:
        if isinstance(self.end, Unknown):
            raise self.end
        return self.end if isinstance(self.end, Fault) else None

    @property
    def sample(self) -> Sample | None:
        """None after a fault, which is reported and hides what lies behind it."""
        return None if self.fault or not isinstance(self.end, Sample) else self.end


def follow(run: Run[DynamicPlan], reader: Reader) -> Flow:
    if reader.flow is None:
        try:
            ends = [_Follower(run, reader, group).follow() for group in _groups(run.plan, reader)]
            reader.flow = Flow(ends[0])
        except (Fault, Unknown) as end:
            reader.flow = Flow(end)
    return reader.flow


def _groups(plan: DynamicPlan, reader: Reader) -> Iterator[Setting[float] | None]:
    """The settings that are each in force during some epoch. 0 means always, and a negative number never."""
    covered = 0.0
    for key in (key for key in GROUPS if key in reader.part.arguments and reader.role is Role.TRAIN):
        setting = typed(reader.part.arguments[key].setting(f"{reader.name}.{key}"), float)
        until = setting.value or float("inf")
        if until > covered and covered < plan.top("epoch", int).value:
            covered = until
            yield setting
    if not covered:
        yield None


class _User(NamedTuple):
    """Who reads the sample next: an operator, a head or the metric."""

    name: str
    place: Place
    stage: str | None = None  # None past the last operator


@dataclass
class _Follower:
    run: Run[DynamicPlan]
    reader: Reader
    group: Setting[float] | None  # while the samples still come in groups

    def __post_init__(self) -> None:
        self.plan = self.run.plan
        self.split = self.plan.split(self.reader.role)
        self.done: list[Part] = []

    def follow(self) -> Sample:
        reader = self.reader
        if reader.role is Role.TRAIN and self.plan.root.get("ssod_method"):
            raise Unknown("detcheck does not follow the readers of semi-supervised training")
        if not reader.is_well_formed:
            raise Unknown(f"{reader.name} is not of the usual form")
        if "dataset" in reader.part.arguments and not reader.steps:
            raise Unknown(f"{reader.name} is written for the static graph")
        sample = self._from_dataset()
        for stage in (SAMPLE, BATCH):
            for step in reader.stages[stage]:
                sample = self._apply(step, stage, sample)
            self._end_groups()
        self._feed_model(sample)
        return sample

    def _from_dataset(self) -> Sample:
        kind = self.split.kind
        asked = set(self.split.part.get("data_fields", list[str])) if kind.offers else set()
        fields = kind.gives | (asked & kind.offers - {"image"}) | (_FROM_IMAGE_FIELD if "image" in asked else set())
        try:
            options = self.run.loaded(self.split).distinct_sizes or None
        except Unknown:
            options = None
        sizes = Sizes(options, None if options is None else len(options) == 1)
        return Sample(frozenset(fields), sizes, self.batch_size.value < 2, ragged=PER_OBJECT & fields)

    # Operators

    def _apply(self, step: Part, stage: str, sample: Sample) -> Sample:
        operator = self._describe(step)
        user = _User(step.name, step.place, stage)
        if operator.stage not in (None, stage):
            takes = "a whole batch" if operator.stage == BATCH else "one sample"
            message = f"{step.name} takes {takes}, but is in {self.reader.name}.{stage}"
            raised = crash("TypeError: indices must be integers or slices, not str")
            raise Fault("misplaced-step", Finding(step.place, message, raised, f"move it to {operator.stage}"))
        if operator.joins and not self._join(step, operator):
            return sample
        if operator.stage == SAMPLE:
            self._end_groups()

        if not ("image" in operator.adds and "image" in sample.fields):  # decoding twice does no harm
            self._require(operator.reads, sample, user)
        if not (step.name == "NormalizeImage" and only_scales(step)):
            self._require_layout(operator.layout, sample, user)
        self._require_boxes(operator.boxes, sample, user)
        if operator.needs_equal_sizes:
            self._require_equal_sizes(sample, user)

        fields = (sample.fields | set(operator.adds)) - set(operator.removes)
        new = PER_OBJECT & fields - sample.fields
        ragged = (sample.ragged | new) - operator.pads
        sample = sample._replace(fields=fields, ragged=ragged, thinned=sample.thinned or operator.thins)
        if step.children:
            sample = self._either_branch(step, stage, sample)
        self.done.append(step)
        return operator.effect(step, sample) if operator.effect else sample

    def _describe(self, step: Part) -> Operator:
        usual = table("classes")["classes"].get(step.name, {}).get("parameters", ())
        if step.name not in OPERATORS or step.spec is None:
            raise Unknown(f"detcheck has no description of the operator {step.name}, nor of what follows it")
        if other := [key for key in step.arguments if key not in (*usual, *OPERATORS[step.name].tolerates)]:
            raise Unknown(f"detcheck does not know what {step.name}.{other[0]} does, nor what follows it")
        return OPERATORS[step.name]

    def _either_branch(self, step: Part, stage: str, sample: Sample) -> Sample:
        ends: dict[str, Sample] = {}
        for inner in step.children.values():
            ends[inner.route] = self._apply(inner, stage, ends.get(inner.route, sample))
        first, second = [*ends.values(), sample][:2]
        if (first.layout, first.boxes, first.scaling) != (second.layout, second.boxes, second.scaling):
            raise Unknown(f"the branches of {step.name} leave the sample in different forms")
        if first.sizes[:-1] != second.sizes[:-1]:
            arbitrary = first.sizes.arbitrary or second.sizes.arbitrary
            first = first._replace(sizes=Sizes(None, False if arbitrary else None, arbitrary, set_by=step))
        return first._replace(fields=first.fields & second.fields, thinned=first.thinned or second.thinned)

    def _join(self, step: Part, operator: Operator) -> bool:
        """Whether it has a group to join; without one it passes the sample on."""
        if self.group is None:
            return False
        meant, size = GROUPS[self.group.name.rpartition(".")[2]]
        if size != operator.joins:
            message = f"{self.group}, which makes groups of {size}, but {step.name} takes {operator.joins}"
            fix = f"set it to -1, or use {meant}"
            raise Fault(
                "misplaced-step", Finding(self.group.place, message, crash("AssertionError, on that count"), fix)
            )
        self.group = None
        return True

    def _end_groups(self) -> None:
        if self.group is not None:
            meant, size = GROUPS[self.group.name.rpartition(".")[2]]
            message = f"{self.group.name} is {self.group.value:g}, but no {meant} joins the groups of {size} samples"
            raised = crash("TypeError: list indices must be integers or slices, not str")
            fix = f"set {self.group.name}: -1, or put {meant} back after Decode"
            related = [Related(self.reader.place_of(SAMPLE), f"these steps have no {meant}")]
            raise Fault("missing-step", Finding(self.group.place, message, raised, fix, related))

    # The model and the metric

    def _feed_model(self, sample: Sample) -> None:
        plan, trains = self.plan, self.reader.role is Role.TRAIN
        model = _User("the model", plan.model.place)
        self._require(("image",), sample, model)
        known = plan.known_heads
        self._require_layout(Layout.CHW, sample, model)
        for part, kind in known:
            user = _User(part.name, part.place)
            self._require((*kind.reads * trains, *kind.always_reads), sample, user)
            self._require_boxes(kind.boxes if trains else None, sample, user)
        if self.reader.role is Role.EVAL and plan.metric in _METRIC_READS and self.split.kind.format:
            reads, metric = _METRIC_READS[plan.metric], _User(f"the {plan.metric} metric", plan.top("metric").place)
            if self.split.kind.offers.issuperset(reads):  # otherwise it is the wrong metric for the dataset
                self._require(reads, sample, metric)
                self._require_boxes(Boxes(), sample, metric)
        self._require_equal_sizes(sample, _User("collation", self.reader.part.place))
        self._collate(sample)

    def _collate(self, sample: Sample) -> None:
        part, role = self.reader.part, self.reader.role
        if "collate_batch" in part.arguments or part.takes("collate_batch"):
            collates = part.setting("collate_batch")
        else:
            collates = Setting(f"{self.reader.name}.collate_batch", True, part.place)
        if role is Role.EVAL and self.plan.metric == "VOC":
            return  # the trainer turns it off
        heads = self.plan.known_heads if role is Role.TRAIN else []
        wanted = [(head, kind.batch) for head, kind in heads if kind.batch and kind.batch_matters_with in sample.fields]
        for head, batch in wanted:
            if bool(collates.value) != (batch is Batch.STACKED):
                message = f"{collates}, but {head.name} takes the boxes of a batch as {batch.value}"
                raised = crash("an error in the loss or the assigner, at the first step")
                fix = f"set {collates.name}: {shown(batch is Batch.STACKED)}"
                raise Fault("unbatchable-samples", Finding(collates.place, message, raised, fix))

        ragged = sorted(sample.ragged & sample.fields)
        if not (collates.value and ragged) or sample.alone:
            return
        if not sample.thinned:
            counts = self.run.loaded(self.split).box_counts
            if len(counts) < 2 or counts.min() == counts.max():
                return
        if unread := [name for name in ragged if name == "gt_poly" or role is not Role.TRAIN]:
            asked = self.split.part.setting("data_fields")
            place, fix = asked.place, f"take {listed(unread)} out of {asked.name}, or set {collates.name}: false"
        elif wanted:
            pad = "PadGT" if "pad_gt_mask" in self.plan.known_heads[0][1].reads else "PadBox"
            place, fix = self.reader.place_of(BATCH), f"add {pad} to {BATCH}, before any step that builds targets"
        else:
            place, fix = collates.place, f"set {collates.name}: false"
        message = f"{listed(ragged)} of {self.reader.name} differ in length between images, and cannot be stacked"
        related = [Related(self.batch_size.place, f"{self.batch_size}, and {collates}")]
        raise Fault("unbatchable-samples", Finding(place, message, self._in_reader(_UNEQUAL), fix, related))

    # Needs

    @property
    def batch_size(self) -> Setting[int]:
        return self.reader.part.setting("batch_size", int)

    def _in_reader(self, outcome: Outcome) -> Outcome:
        hangs = self.reader.role is Role.EVAL
        return outcome._replace(consequence=outcome.consequence + ", in the reader, and may then hang" * hangs)

    def _require(self, fields: tuple[str, ...], sample: Sample, user: _User) -> None:
        field = next((field for field in fields if field not in sample.fields), None)
        if field is None:
            return
        raised = crash(f"KeyError: {field!r}")
        if remover := next((step for step in self.done if field in OPERATORS[step.name].removes), None):
            message = f"{user.name} reads {field}, but {remover.name} has removed it"
            fix = f"move {user.name} before {remover.name}" if user.stage else f"remove {remover.name}"
            raise Fault("misplaced-step", Finding(remover.place, message, raised, fix))
        asked = "image" if field == "im_file" else field
        if field != "image" and asked in self.split.kind.offers:
            if user.name == "RandomCrop" and field == "gt_bbox":
                raised = wrong("RandomCrop makes up ten boxes, of classes 1 to 10, and those are trained on")
            raise self._missing_data_field(asked, user, raised)
        suppliers = [name for name, operator in OPERATORS.items() if field in operator.adds]
        suppliers = ["PadMaskBatch with return_pad_mask: true"] if field == "pad_mask" else suppliers
        if not suppliers:
            message = f"{user.name} reads {field}, which a {self.split.part.name} does not load"
            raise Fault("missing-data-field", Finding(self.split.place, message, raised, "use a dataset that has it"))
        raise self._missing_step(suppliers[0], f"{user.name} reads {field}", user, raised)

    def _missing_data_field(self, field: str, user: _User, outcome: Outcome) -> Fault:
        asked = self.split.part.setting("data_fields")
        related = [Related(user.place, f"{user.name} reads it")]
        section = self.plan.root.entries[self.split.name]
        if section.tag and "data_fields" not in section.entries and section.overrode:
            related.append(Related(section.place, "a tagged section replaces the inherited one, data_fields and all"))
        typo = near_miss(field, asked.value)
        fix = f"write {field} for {typo}" if typo else f"add {field} to {asked.name}"
        message = f"{asked.name} lacks {field}, which {user.name} reads"
        return Fault("missing-data-field", Finding(asked.place, message, outcome, fix, related))

    def _missing_step(self, name: str, need: str, user: _User, outcome: Outcome) -> Fault:
        reader = self.reader
        if late := next((step for step in reader.steps if step.name == name and step not in self.done), None):
            message = f"{need}, but {name} comes only after it"
            return Fault("misplaced-step", Finding(late.place, message, outcome, f"move {name} before {user.name}"))
        if idle := next((step for step in self.done if step.name == name), None):
            message = f"{need}, which {name} does not add with these arguments"
            return Fault("missing-step", Finding(idle.place, message, outcome, f"look up the arguments of {name}"))
        stage = (OPERATORS[name].stage if name in OPERATORS else BATCH) or user.stage
        if name == "Decode":
            stage, where = SAMPLE, "first in"
        elif user.stage is not None and stage == user.stage:
            where = f"before {user.name} in"
        else:
            stage, where = stage or (BATCH if reader.stages[BATCH] else SAMPLE), "at the end of"
        related = []
        if (steps := reader.part.arguments.get(stage)) and steps.overrode:
            related.append(Related(steps.overrode.key_place, "a list replaces this inherited one; they are not merged"))
        message = f"{need}, but {reader.name} has no {name}"
        fix = f"add {name} {where} {reader.name}.{stage}"
        return Fault("missing-step", Finding(reader.place_of(stage), message, outcome, fix, related))

    def _require_layout(self, layout: Layout | None, sample: Sample, user: _User) -> None:
        if layout in (None, sample.layout):
            return
        if layout is Layout.CHW:
            raised = crash("ValueError or IndexError, on the shape of the image")
            if user.stage is None:
                raised = crash(
                    "ValueError: (InvalidArgument) The number of input's channels should be equal to filter's"
                )
            raise self._missing_step("Permute", f"{user.name} takes images with channels first", user, raised)
        message = f"{user.name} takes images with channels last, but comes after Permute in {self.reader.name}"
        outcome = wrong("mixes up the axes of the image, if it does not fail with a ValueError on its shape")
        fix = "remove one of the two" if user.name == "Permute" else f"move Permute after {user.name}"
        raise Fault("misplaced-step", Finding(user.place, message, outcome, fix))

    def _require_boxes(self, needed: Boxes | None, sample: Sample, user: _User) -> None:
        if needed is None or "gt_bbox" not in sample.fields:
            return
        forms = (("NormalizeBox", "in pixels", "normalised"), ("BboxXYXY2XYWH", "as corners", "as centre and size"))
        for need, have, (converter, plain, converted) in zip(needed, sample.boxes, forms, strict=True):
            if need and not have:
                raise self._missing_step(converter, f"{user.name} takes boxes {converted}", user, _WRONG_LABELS)
            if need is False and have:
                step = next(step for step in self.done if step.name == converter)
                message = f"{user.name} takes boxes {plain}, but {converter} has run before it"
                fix = f"move {converter} after {user.name}" if user.stage and user.name != converter else "remove it"
                raise Fault("misplaced-step", Finding(step.place, message, _WRONG_LABELS, fix))

    def _require_equal_sizes(self, sample: Sample, user: _User) -> None:
        sizes = sample.sizes
        if sizes.equal or sample.alone:
            return
        if sizes.equal is None:
            raise Unknown(f"whether the images of {self.reader.name} can be batched depends on their sizes")
        step = sizes.set_by
        cause = "the dataset has several sizes" if step is None else f"after {step.name}"
        if step is not None and step.takes("keep_ratio") and step.get("keep_ratio"):
            cause += " with keep_ratio"
        padded = next((later for later in self.reader.stages[BATCH] if later.name == "PadBatch"), None)
        if padded and padded not in self.done:
            fix = f"move PadBatch before {user.name}"
        else:
            fix = f"add PadBatch to {BATCH}, after Permute, or resize all images to one size with keep_ratio: false"
        message = f"the images of {self.reader.name} differ in size ({cause}), but {self.batch_size}"
        place = self.reader.place_of(BATCH) if step is None else step.place
        related = [Related(self.batch_size.place, "a batch is one array")]
        raise Fault("unbatchable-samples", Finding(place, message, self._in_reader(_UNEQUAL), fix, related))
