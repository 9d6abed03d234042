"""The checks of a script as a whole. Most problems are found while it is evaluated; their rules are in script/."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.plan.sources import Input
from detcheck.core.vocabulary import Suggestion
from detcheck.frameworks.detectron2 import findings
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.knowledge import keys
from detcheck.frameworks.detectron2.knowledge.metadata import suggest_metadata_key
from detcheck.frameworks.detectron2.outcomes import crashes, degraded
from detcheck.frameworks.detectron2.rules.categories import (
    MissingClassNames,
    find_metadata_mismatch,
    missing_class_names,
)
from detcheck.frameworks.detectron2.rules.keys import find_duplicate_keys
from detcheck.frameworks.detectron2.rules.registrations import UnregisteredDataset, find_unregistered
from detcheck.frameworks.detectron2.script import rules
from detcheck.frameworks.detectron2.script.plan import ScriptPlan
from detcheck.rules.checks import check
from detcheck.rules.classes.class_names import MetadataMismatch
from detcheck.rules.config.names import UndefinedName, UnknownKey
from detcheck.rules.config.value_rules import TypeMismatch
from detcheck.rules.config.yaml_text import DuplicateKey
from detcheck.rules.data.fields import ByteOrderMark
from detcheck.rules.data.files import not_found
from detcheck.rules.run import Run
from detcheck.utils.records import replace
from detcheck.utils.text import join_names

_UNUSED_KEY = "remove it, or use it in your own code"


@check(
    UnknownKey,
    TypeMismatch,
    ByteOrderMark,
    UndefinedName,
    rules.EvaluatorWithoutFolder,
    rules.FrozenConfig,
    rules.InvalidArgument,
    rules.InvalidMetadataUse,
    rules.LateSetting,
    rules.LoopVariableInLambda,
    rules.NotebookSyntax,
    rules.NotInModelZoo,
    rules.OverwrittenSetting,
    rules.RegisteredTwice,
    rules.WeightsNeverLoaded,
    plan=ScriptPlan,
)
def check_evaluation(run: Run[ScriptPlan]) -> Iterator[Finding]:
    """Report what was found while the script was evaluated."""
    yield from run.plan.script.trace.findings


@check(UnknownKey, plan=ScriptPlan)
def check_unused_keys(run: Run[ScriptPlan]) -> Iterator[Finding]:
    """Report keys that the script adds to a cfg and never reads. They are often typos."""
    script = run.plan.script
    has_escaped = script.trace.cfg_escaped
    may_be_read = []
    for name, place in script.trace.unused_keys.items():
        is_like_known = _has_section_of(name, script.defaults) or keys.with_other_separators(name, script.defaults)
        is_for_extension = has_escaped and not is_like_known
        suggestion = Suggestion() if is_for_extension else keys.suggest(name, script.defaults)
        is_own_line = place.path == script.path  # an imported module may add keys for its other users
        if suggestion.names or (is_own_line and not has_escaped):
            yield findings.unknown_key(name, place, suggestion, degraded("never reads it"), default_fix=_UNUSED_KEY)
        elif is_own_line:
            may_be_read.append(name)
    if may_be_read:
        reason = f"code that is not analyzed may read {join_names(may_be_read)}"
        raise Unknown(reason, step="search that code for these keys")


@check(UnknownKey, MissingClassNames, plan=ScriptPlan)
def check_metadata_keys(run: Run[ScriptPlan]) -> Iterator[Finding]:
    """Report class names that an evaluator needs and does not get, and other misspelled keys of the metadata."""
    trace = run.plan.script.trace
    misspelled = dict(trace.misspelled_metadata)
    for conversion in trace.conversions:
        if not conversion.lacks_class_names or conversion.cache is not None:
            continue
        name = conversion.dataset.name
        metadata = conversion.dataset.catalog.lookup(name).metadata or {}
        typo = next((key for key in metadata if "thing_classes" in suggest_metadata_key(key).names), None)
        finding = missing_class_names(name, conversion.place, metadata)
        if typo in trace.misspelled_metadata:
            place, suggestion = trace.misspelled_metadata[typo]
            related = [Related(conversion.place, "this evaluator needs thing_classes")]
            finding = replace(finding, place=place, related=related, edit=suggestion.rename(place, typo))
            misspelled.pop(typo, None)
        if not conversion.is_certain:
            finding = replace(finding, outcome=Outcome(Severity.WARNING, f"if it is evaluated, {finding.consequence}"))
        yield finding
    for key, (place, suggestion) in misspelled.items():
        yield findings.unknown_key(key, place, suggestion, degraded("never reads it"), owner="Detectron2's metadata")


def _has_section_of(dotted: str, defaults: dict[str, Any]) -> bool:
    for section in dotted.split(".")[:-1]:
        if not isinstance(defaults.get(section), dict):
            return False
        defaults = defaults[section]
    return True


def _missing_configs(run: Run[ScriptPlan]) -> list[Input]:
    return run.plan.script.trace.missing_configs


@check(rules.MissingConfig, plan=ScriptPlan, each=_missing_configs)
def check_config_exists(run: Run[ScriptPlan], config: Input) -> Iterator[Finding]:
    if not run.exists(config):
        yield not_found(rules.MissingConfig, run.plan, config)


@check(DuplicateKey, plan=ScriptPlan)
def check_duplicate_keys_in_merged_files(run: Run[ScriptPlan]) -> Iterator[Finding]:
    yield from find_duplicate_keys(run.plan.script)


@check(UnregisteredDataset, plan=ScriptPlan)
def check_loaded_datasets_are_registered(run: Run[ScriptPlan]) -> Iterator[Finding]:
    yield from find_unregistered(run.plan.splits)
    for name, place in run.plan.script.trace.lost_registrations.items():
        yield UnregisteredDataset.at(
            place,
            f'{name} is registered under if __name__ == "__main__", which the processes of several GPUs skip',
            crashes(f"KeyError: Dataset '{name}' is not registered!"),
            fix="register it in the function that is passed to launch",
        )


def _loaded_datasets(run: Run[ScriptPlan]) -> Sequence[NamedSplit]:
    return run.plan.splits


@check(MetadataMismatch, plan=ScriptPlan, each=_loaded_datasets)
def check_metadata_of_loaded_dataset(run: Run[ScriptPlan], split: NamedSplit) -> Iterator[Finding]:
    yield from find_metadata_mismatch(run, split)
