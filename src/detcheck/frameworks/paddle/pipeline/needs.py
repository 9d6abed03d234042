"""What an operator, a head or the metric needs from a sample, and the finding if the sample does not have it."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from detcheck.core.edit import Assign
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place, Related
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.knowledge.registry import Registry
from detcheck.frameworks.paddle.modeling.boxes import BoxFormat
from detcheck.frameworks.paddle.outcomes import crashes, wrong_result
from detcheck.frameworks.paddle.pipeline.operators import OPERATORS, Conflict
from detcheck.frameworks.paddle.pipeline.readers import BATCH, SAMPLE
from detcheck.frameworks.paddle.pipeline.samples import Layout, Sample
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit
from detcheck.rules.training.batches import MissingDataField
from detcheck.rules.training.steps import MisplacedStep, MissingStep, ReaderProblem

WRONG_CHANNELS = crashes("ValueError: (InvalidArgument) The number of input's channels should be equal to filter's")
_WRONG_BOXES = wrong_result("trains on boxes in the wrong place, or fails with an IndexError")
_REMOVE_ONE = "remove one of the two"
# The argument without which an operator leaves out one of its fields.
_SWITCHES = {"Gt2GFLTarget": "compute_vlr_region", "PadGT": "return_gt_mask", "PadRGT": "return_gt_mask"}


class Consumer(Struct, frozen=True):
    """What reads the sample next: an operator, a head or the metric."""

    name: str
    place: Place
    stage: str | None = None  # None after the last operator
    kind: str = ""  # the row of an operator


class _Conversion(Struct, frozen=True):
    """An operator that changes one field of the `BoxFormat`."""

    operator: str
    before: str  # completes "takes boxes ..."
    after: str


# In the order of the fields of `BoxFormat`.
_CONVERSIONS = (
    _Conversion("NormalizeBox", before="in pixels", after="normalized to 0..1"),
    _Conversion("BboxXYXY2XYWH", before="as corners", after="as center and size"),
)


class Needs:
    """Each `require_` method raises a `ReaderProblem` that says what is missing, and where to add it."""

    def __init__(self, split: DynamicSplit, applied: Sequence[PaddleComponent]) -> None:
        self._split = split
        self._reader = split.reader
        self._applied = applied  # the steps that the sample has passed; the caller appends to it

    def require_fields(self, fields: Sequence[str], sample: Sample, consumer: Consumer) -> None:
        absent = [field for field in fields if field not in sample.fields]
        if absent:
            raise ReaderProblem(self._missing_fields(absent, consumer))

    def require_no_conflict(self, conflict: Conflict, consumer: Consumer) -> None:
        for step in reversed(self._applied):
            if step.kind == conflict.after and not _never_runs(step):
                message = f"{consumer.name} does not work on the output of {step.class_name}"
                outcome = crashes(conflict.error)
                raise ReaderProblem(MisplacedStep.at(consumer.place, message, outcome, fix=conflict.fix))
            if conflict.not_repaired_by is not None and step.kind not in conflict.not_repaired_by:
                return

    def require_flat_labels(self, consumer: Consumer) -> None:
        if self._first_applied("PadBox") is None:
            need = f"{consumer.name} takes the labels as one flat row"
            outcome = crashes("ValueError: (InvalidArgument), about the shape of the labels")
            raise ReaderProblem(self._missing_step("PadBox", need, consumer, outcome))

    def require_layout(self, layout: Layout | None, sample: Sample, consumer: Consumer) -> None:
        if layout in (None, sample.layout):
            return
        need = f"{consumer.name} takes images with {layout.value}"
        if layout is Layout.CHW:
            outcome = WRONG_CHANNELS
            if consumer.stage:
                outcome = crashes("ValueError or IndexError, about the shape of the image")
            raise ReaderProblem(self._missing_step("Permute", need, consumer, outcome))
        message = f"{need}, but comes after Permute in {self._reader.name}"
        outcome = wrong_result("mixes up the axes of the image, or fails with a ValueError about its shape")
        fix = _REMOVE_ONE if consumer.kind == "Permute" else f"move Permute after {consumer.name}"
        raise ReaderProblem(MisplacedStep.at(consumer.place, message, outcome, fix=fix))

    def require_boxes(self, needed: BoxFormat | None, sample: Sample, consumer: Consumer) -> None:
        if needed is None or "gt_bbox" not in sample.fields:
            return
        if consumer.kind == "LetterBoxResize" and sample.boxes != needed:
            message = f"{consumer.name} takes the boxes of a tracking dataset, as center and size from 0 to 1"
            fix = "use Resize with keep_ratio: true in its place, and then Pad"
            raise ReaderProblem(MisplacedStep.at(consumer.place, message, _WRONG_BOXES, fix=fix))
        for is_needed, is_converted, conversion in zip(needed, sample.boxes, _CONVERSIONS, strict=True):
            if is_needed and not is_converted:
                need = f"{consumer.name} takes boxes {conversion.after}"
                raise ReaderProblem(self._missing_step(conversion.operator, need, consumer, _WRONG_BOXES))
            if is_needed is False and is_converted:
                raise ReaderProblem(self._converted_too_early(conversion, consumer))

    def _converted_too_early(self, conversion: _Conversion, consumer: Consumer) -> Finding:
        step = self._first_applied(conversion.operator)
        if step is None:  # a tracking dataset has loaded them in that format
            need = f"{consumer.name} takes boxes {conversion.before}"
            return self._missing_step("LetterBoxResize", need, consumer, _WRONG_BOXES)
        message = f"{consumer.name} takes boxes {conversion.before}, but {step.class_name} runs before it"
        if consumer.kind == step.kind:
            fix = _REMOVE_ONE
        elif consumer.stage:
            fix = f"move {step.class_name} after {consumer.name}"
        else:
            fix = f"remove {step.class_name} from {self._reader.name}"
        return MisplacedStep.at(step.place, message, _WRONG_BOXES, fix=fix)

    def _missing_fields(self, absent: Sequence[str], consumer: Consumer) -> Finding:
        """Find out why the first of these fields is missing: it was removed, not loaded, or never added."""
        field = absent[0]
        need = f"{consumer.name} reads {field}"
        outcome = crashes(f"KeyError: {field!r}")
        for step in self._applied:
            if field in (step.observed or OPERATORS[step.kind]).removes:
                fix = (
                    f"move {consumer.name} before {step.class_name}" if consumer.stage else f"remove {step.class_name}"
                )
                return MisplacedStep.at(step.place, f"{need}, but {step.class_name} has removed it", outcome, fix=fix)

        data_field = "image" if field == "im_file" else field  # in data_fields, "image" means the file name
        if field != "image" and data_field in self._split.traits.optional_fields:
            if consumer.kind == "RandomCrop" and field == "gt_bbox" and _keeps_made_up_boxes(self._split.cfg.registry):
                outcome = wrong_result("RandomCrop makes up ten boxes with the classes 1 to 10, and trains on them")
            return self._missing_data_field(data_field, absent, consumer, outcome)

        if field == "pad_mask":
            return self._missing_step("PadMaskBatch with return_pad_mask: true", need, consumer, outcome)
        supplier = next((kind for kind, operator in OPERATORS.items() if field in operator.adds), None)
        if supplier is None:
            message = f"{need}, which a {self._split.component.class_name} does not load"
            return MissingDataField.at(self._split.place, message, outcome, fix=f"use a dataset class that has {field}")
        if not self._split.cfg.registry.knows(supplier):
            raise Unknown(f"this version has no {supplier}, so detcheck does not know what {consumer.name} reads")
        return self._missing_step(supplier, need, consumer, outcome)

    def _missing_data_field(self, field: str, absent: Sequence[str], consumer: Consumer, outcome: Outcome) -> Finding:
        listed = self._split.component.setting("data_fields")
        related = [Related(consumer.place, f"{consumer.name} reads it")]
        section = self._split.cfg.root.entries[self._split.name]
        if section.tag and "data_fields" not in section.entries and section.overrode:
            explanation = "a section with a tag replaces the inherited section, including its data_fields"
            related.append(Related(section.place, explanation))

        valid_fields = self._split.traits.optional_fields
        vocabulary = Vocabulary(valid_fields)
        corrected = list(listed.value)
        fix = f"add {field} to {listed.name}"
        for index, name in enumerate(listed.value):
            if name in vocabulary:
                continue
            suggestion = vocabulary.suggest(name)
            if suggestion.is_safe and suggestion.names[0] in (field, *absent):
                corrected[index] = suggestion.names[0]
                if corrected[index] == field:
                    fix = f"write {field} in place of {name}"
        for name in (field, *absent):
            if name in valid_fields and name not in corrected:
                corrected.append(name)
        message = f"{listed.name} does not have {field}, which {consumer.name} reads"
        return MissingDataField.at(listed, message, outcome, fix=fix, related=related, edit=Assign(listed, corrected))

    def _missing_step(self, kind: str, need: str, consumer: Consumer, outcome: Outcome) -> Finding:
        """Return the finding for an operator that should have run before the consumer."""
        reader = self._reader
        for step in reader.steps_of_kind(kind):
            if step not in self._applied:
                message = f"{need}, but {kind} comes after it"
                return MisplacedStep.at(step.place, message, outcome, fix=f"move {kind} before {consumer.name}")
        if step_without_effect := self._first_applied(kind):
            message = f"{need}, which {kind} does not add with these arguments"
            fix = f"set {_SWITCHES[kind]}: true" if kind in _SWITCHES else f"check the arguments of {kind}"
            return MissingStep.at(step_without_effect.place, message, outcome, fix=fix)

        stage, position = self._where_to_add(kind, consumer)
        related = []
        steps = reader.component.arguments.get(stage)
        if steps and steps.overrode:
            explanation = "the new list replaces this inherited list; the two are not merged"
            related.append(Related(steps.overrode.key_place, explanation))
        message = f"{need}, but {reader.name} has no {kind}"
        fix = f"add {kind} {position} {reader.name}.{stage}"
        return MissingStep.at(reader.place_of(stage), message, outcome, fix=fix, related=related)

    def _where_to_add(self, kind: str, consumer: Consumer) -> tuple[str, str]:
        """Return the list to which an operator should be added, and the words for its position in that list."""
        if kind == "Decode":
            return SAMPLE, "first in"
        own_stage = OPERATORS[kind].stage if kind in OPERATORS else BATCH
        if consumer.stage and own_stage in (None, consumer.stage):
            return consumer.stage, f"before {consumer.name} in"
        last_stage = BATCH if self._reader.stages[BATCH] else SAMPLE
        return own_stage or last_stage, "at the end of"

    def _first_applied(self, kind: str) -> PaddleComponent | None:
        return next((step for step in self._applied if step.kind == kind), None)


def _keeps_made_up_boxes(registry: Registry) -> bool:
    """RandomCrop makes up boxes from release 2.6.0 on. Later releases remove them again after the crop."""
    return registry.source_has("set_fake_bboxes") is not False and not registry.source_has("del sample['gt_class']")


def _never_runs(step: PaddleComponent) -> bool:
    return step.kind == "RandomFlip" and step.value("prob") == 0
