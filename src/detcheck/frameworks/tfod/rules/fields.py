"""The names and values of the fields in a pipeline config or a label map."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from detcheck.core.edit import Assign
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.tfod.config.document import RejectedField, ReplacedChoice, TextDocument
from detcheck.frameworks.tfod.config.resolver import TextConfig
from detcheck.frameworks.tfod.config.schema import Field, Schema
from detcheck.frameworks.tfod.config.tokens import QUOTES
from detcheck.frameworks.tfod.installation import TF_VERSIONS_BY_SCRIPT
from detcheck.frameworks.tfod.outcomes import crashes, degraded
from detcheck.frameworks.tfod.plan import PipelinePlan, TextPlan
from detcheck.frameworks.tfod.rules.subjects import text_files
from detcheck.frameworks.tfod.steps import PASS_FRAMEWORK_PATH
from detcheck.rules.checks import check
from detcheck.rules.config.value_rules import TypeMismatch
from detcheck.rules.registry import Blocked, Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names, quote

MAX_FINDINGS = 20  # of one kind in one file
_TYPE_DESCRIPTIONS = {"bool": "true or false", "float": "a number", "double": "a number", "string": "text in quotes"}


class UnknownField(Rule):
    """A pipeline config or a label map has a field that the Object Detection API does not know.

    ## Why is this bad?

    The file does not load. The name may be a typo, the field may be in the wrong block, or it may come from a newer
    release of the API. If detcheck has not found your copy of the API, a name that may come from a fork is a warning.

    ## Example

    ```pbtxt tfod
    train_config { batchsize: 2 }
    ```

    ## Fix

    Correct the name, or move the field. If you use a newer release or a fork, pass `--framework-path`.

    ```pbtxt tfod
    train_config { batch_size: 2 }
    ```
    """

    name = "unknown-field"
    topic = Topic.CONFIG
    blocks = Blocked.CONFIG


@check(UnknownField, plan=TextPlan, each=text_files)
def check_field_names(run: Run[TextPlan], file: TextConfig) -> Iterator[Finding]:
    document = file.document
    schema = document.schema
    undecided = []
    for unknown in _first_of_each(document.unknown_fields.values())[:MAX_FINDINGS]:
        place = unknown.node.key_place
        suggestion = Vocabulary(schema.messages[unknown.message]).suggest(unknown.name)
        if schema.package and not (schema.has_own_protos or suggestion.names):
            undecided.append(unknown.name)
            continue
        outcome = crashes(document.raised_error(place, unknown.error))
        if _may_be_from_a_fork(schema, unknown):
            outcome = Outcome(Severity.WARNING, f"unless your copy of the API has this field, {outcome.consequence}")
        yield UnknownField.at(
            place,
            f"{unknown.message} has no field {unknown.name}",
            outcome,
            fix=suggestion.fix or _where_it_belongs(schema, unknown.name),
            edit=suggestion.rename(place, unknown.name) if outcome.severity is Severity.ERROR else None,
        )
    if undecided:
        reason = f"{schema.package} may have {join_names(undecided, 3)}, but its protos cannot be read"
        raise Unknown(reason, step="compile its protos")


def _may_be_from_a_fork(schema: Schema, unknown: RejectedField) -> bool:
    """Return whether the user's protos are not known, and the name is neither a typo nor a field of another block."""
    if schema.has_own_protos or any(unknown.name in fields for fields in schema.messages.values()):
        return False
    return not Vocabulary(schema.messages[unknown.message], is_complete=False).suggest(unknown.name).names


def _first_of_each(fields: Iterable[RejectedField]) -> list[RejectedField]:
    """Return one occurrence of each field, because a label map may have the same mistake in every item."""
    first: dict[tuple[str, str], RejectedField] = {}
    for field in fields:
        first.setdefault((field.message, field.name), field)
    return list(first.values())


def _where_it_belongs(schema: Schema, name: str) -> str:
    blocks = []
    for message, fields in schema.messages.items():
        if name in fields:
            blocks += _fields_of_type(schema, message) or ["the top level"]
    if blocks:
        return f"it belongs in {join_names(dict.fromkeys(blocks), 3, last='or')}"
    if schema.has_own_protos:
        return f"remove {name}, or use the release or fork of the API that the file was written for"
    return f"if the file is for a newer release or a fork, {PASS_FRAMEWORK_PATH}; otherwise remove {name}"


def _fields_of_type(schema: Schema, message: str) -> list[str]:
    return [name for fields in schema.messages.values() for name, field in fields.items() if field.type == message]


@check(TypeMismatch, plan=TextPlan, each=text_files)
def check_field_types(run: Run[TextPlan], file: TextConfig) -> Iterator[Finding]:
    for invalid in _first_of_each(file.document.invalid_values.values()):
        yield _describe_invalid_value(file.document, invalid)


def _describe_invalid_value(document: TextDocument, invalid: RejectedField) -> Finding:
    schema = document.schema
    field = schema.messages[invalid.message][invalid.name]
    place = invalid.node.place
    text = invalid.node.value
    outcome = crashes(document.raised_error(place, invalid.error))
    if field.is_text and "\\" in text:
        message = f"{invalid.name} has a backslash that does not start a valid escape"
        return TypeMismatch.at(place, message, outcome, fix="write / in place of each backslash")

    message = f"{invalid.name} is {text:.60}, but must be {_describe_type(schema, field)}"
    if field.is_text:
        return TypeMismatch.at(place, message, outcome, fix=f"write {quote(text)}")

    setting = Setting(invalid.name, _as_number_if_possible(text), place)
    unquoted = text.strip("".join(QUOTES))
    value = _parse_leniently(schema, field, unquoted)
    if value is None:
        suggestion = Vocabulary(schema.enums.get(field.type, ())).suggest(unquoted)
        fix = suggestion.fix
        edit = suggestion.assign(setting)
    else:
        fix = f"write {value if field.type in schema.enums else quote(value)}"
        edit = Assign(setting, value)
    if text != unquoted:  # an edit would keep the quotes
        fix = "remove the quotes" if value is None else f"{fix} without quotes"
        edit = None
    return TypeMismatch.at(place, message, outcome, fix=fix, edit=edit)


def _describe_type(schema: Schema, field: Field) -> str:
    if field.type in schema.enums:
        return join_names(schema.enums[field.type], 8, last="or")
    return _TYPE_DESCRIPTIONS.get(field.type, f"an integer ({field.type})")


def _as_number_if_possible(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _parse_leniently(schema: Schema, field: Field, text: str) -> object:
    """Return the value of text that is wrong only in its letter case or its notation, such as `FALSE` or `1e3`."""
    spellings = [text, text.lower(), text.upper()]
    number = _as_number_if_possible(text)
    if isinstance(number, float) and number.is_integer():
        spellings.append(str(int(number)))
    for spelling in spellings:
        with suppress(ValueError):
            return schema.parse_scalar(field, spelling)
    return None


class DuplicateField(Rule):
    """A field of a pipeline config is set twice, or a block has two alternatives of which it can hold only one.

    ## Why is this bad?

    Protobuf keeps the last one, and ignores the other without a warning. If a block is written twice, it merges the two
    and joins their lists, such as `input_path`. Of several `eval_input_reader` blocks, the API uses only the first.

    ## Example

    Each `data_augmentation_options` holds one augmentation, so the images are never flipped here.

    ```pbtxt tfod
    train_config {
      data_augmentation_options { random_horizontal_flip { } random_adjust_hue { } }
    }
    ```

    ## Fix

    Set each field once, and give each augmentation its own block.

    ```pbtxt tfod
    train_config {
      data_augmentation_options { random_horizontal_flip { } }
      data_augmentation_options { random_adjust_hue { } }
    }
    ```
    """

    name = "duplicate-field"
    topic = Topic.CONFIG


@check(DuplicateField, plan=PipelinePlan)
def check_duplicate_fields(run: Run[PipelinePlan]) -> Iterator[Finding]:
    document = run.plan.file.document
    outcome = degraded("keeps only the last")
    for name, node in document.repeats[:MAX_FINDINGS]:
        earlier = node.overrode
        if earlier and earlier.value != node.value:
            related = [Related(earlier.key_place, f"this {quote(earlier.value, 40)} is ignored")]
            yield DuplicateField.at(node.key_place, f"{name} is set twice", outcome, fix="set it once", related=related)
    for joined in document.joined_lists[:MAX_FINDINGS]:
        yield DuplicateField.at(
            joined.later_place,
            f"{joined.block} is written twice, and both copies set {joined.name}",
            degraded(f"merges the blocks, so it uses the {joined.name} of both"),
            fix=f"write {joined.block} once",
            related=[Related(joined.place, "this is used too")],
        )
    for replaced in _replaced_choices(run.plan)[:MAX_FINDINGS]:
        yield DuplicateField.at(
            replaced.later_place,
            f"{replaced.later_name} and {replaced.name} are in one block",
            outcome,
            fix="keep one of them, or give each its own block",
            related=[Related(replaced.place, f"{replaced.name} is ignored")],
        )


def _replaced_choices(plan: PipelinePlan) -> list[ReplacedChoice]:
    """Return the replaced blocks. An override replaces one on purpose, and an empty model has its own finding."""
    stub = plan.model.block.place if plan.model.is_stub else None
    choices = plan.file.document.replaced_choices
    return [choice for choice in choices if not choice.later_place.is_on_command_line and choice.later_place != stub]


@check(DuplicateField, plan=PipelinePlan)
def check_evaluation_readers(run: Run[PipelinePlan]) -> Iterator[Finding]:
    launch = run.plan.launch
    is_own_script = launch.script and launch.script not in TF_VERSIONS_BY_SCRIPT
    if is_own_script or not launch.mode.evaluates:
        return
    readers = run.plan.pipeline.root.children("eval_input_reader")
    if len(readers) > 1:
        yield DuplicateField.at(
            readers[1].place,
            f"eval_input_reader is written {len(readers)} times",
            degraded("evaluates only with the first"),
            fix="list all files as input_path of one reader, or write one config for each dataset",
            related=[Related(readers[0].place, "only this reader is used")],
        )
