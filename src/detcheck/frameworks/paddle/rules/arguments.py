"""Compares the arguments that a config gives to a class with the signature of that class."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.knowledge.extract import ClassSpec
from detcheck.frameworks.paddle.knowledge.registry import Registry, is_argument_of_a_release, static_parameters
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.rules.subjects import built_components
from detcheck.frameworks.paddle.steps import NAME_THE_CHECKOUT
from detcheck.rules.checks import check
from detcheck.rules.config.names import MissingArgument, UnknownArgument
from detcheck.rules.run import Run
from detcheck.utils.text import join_names

# Keys that people put into a dataset, and where they belong.
_NOT_OF_A_DATASET = {
    "num_classes": "the top level",
    "metric": "the top level",
    "map_type": "the top level",
    "batch_size": "the reader",
}
_COMMON_DATASETS = ("COCODataSet", "VOCDataSet", "ImageFolder")


def _parameters(spec: ClassSpec, registry: Registry) -> Vocabulary:
    return Vocabulary(spec.parameters, is_complete=registry.package is not None, may_abbreviate=True)


@check(UnknownArgument, plan=DynamicPlan, each=built_components)
def check_argument_names(run: Run[DynamicPlan], component: PaddleComponent) -> Iterator[Finding]:
    """Without the user's source, an argument that may come from a fork or another version is listed as not checked."""
    registry = run.plan.cfg.registry
    name = component.class_name
    if component.spec is None or component.spec.takes_any or all(map(component.takes, component.arguments)):
        return
    parameters = _parameters(component.spec, registry)
    undecided = []
    for written, node in component.arguments.items():
        if written in parameters:
            continue
        key = str(written)
        suggestion = parameters.suggest(key)
        is_static = key in (static_parameters(name) or ())
        is_mistake = suggestion.names or is_static or _belongs_elsewhere(key, component, registry)
        if not parameters.is_complete and (key in registry.other_parameters(name) or not is_mistake):
            undecided.append(f"{name}.{key}")
            continue
        message = f"{name} takes no argument {key}"
        if is_static:
            message += "; that is an argument of the static graph"
        outcome = crashes(f"TypeError: {name}.__init__() got an unexpected keyword argument {written!r}")
        fix = suggestion.fix or _fix(component, key, node.key_place.path, run.plan.cfg.file)
        edit = None if is_static else suggestion.rename(node.key_place, key)
        yield UnknownArgument.at(node.key_place, message, outcome, fix=fix, edit=edit)
    if undecided:
        raise Unknown(f"there is no {join_names(undecided)} in {registry.origin}", step=NAME_THE_CHECKOUT)


def _is_dataset(component: PaddleComponent) -> bool:
    return component.spec is not None and "dataset" in component.spec.kinds


def _belongs_elsewhere(key: str, component: PaddleComponent, registry: Registry) -> bool:
    """Return whether it is clear where an argument came from, so that it is no sign of a fork."""
    owners = [registry.spec(name, "module") for name in component.replaced]
    if _is_dataset(component):
        if key in _NOT_OF_A_DATASET:
            return True
        owners += [registry.spec(name, "dataset") for name in _COMMON_DATASETS]
    return key == "name" or any(owner and key in owner.parameters for owner in owners)


def _fix(component: PaddleComponent, key: str, set_in: str, config: str) -> str:
    """Removing an argument stops the crash, but loses what it was meant to do, so that advice comes last."""
    if is_argument_of_a_release(component.kind, key):
        return f"use the release of PaddleDetection that this config is for; without {key} the run would differ"
    if _is_dataset(component) and key in _NOT_OF_A_DATASET:
        return f"move {key} to {_NOT_OF_A_DATASET[key]}"
    if set_in != config:
        return f"use a base without {key}; other configs that include {set_in} may need it"
    return f"if the config is for a fork, {NAME_THE_CHECKOUT}; otherwise remove {key}"


@check(MissingArgument, plan=DynamicPlan, each=built_components)
def check_required_arguments(run: Run[DynamicPlan], component: PaddleComponent) -> Iterator[Finding]:
    spec = component.spec
    if spec is None or not (spec.required or spec.creates) or component.is_nested or component.is_positional:
        return
    registry = run.plan.cfg.registry
    given = {*component.arguments, *registry.optional_parameters(component.class_name)}
    if component.namespace == "module":
        given.update(key for key in spec.provides if key not in spec.creates and key not in spec.creates_if_set)
    for key in component.arguments:
        if key not in spec.parameters:  # if it is a typo, `unknown-argument` reports it
            given.update(_parameters(spec, registry).suggest(str(key)).names)
    missing = [key for key in spec.required if key not in given]
    missing += [key for key in spec.creates if key in component.arguments and component.arguments[key].value is None]
    if missing and component.replacement is None:
        outcome = crashes(
            f"TypeError: {component.class_name}.__init__() missing required positional argument: {missing[0]!r}"
        )
        names = join_names(missing)
        yield MissingArgument.at(
            component.place, f"{component.class_name} is not given {names}", outcome, fix=f"set {names}"
        )
