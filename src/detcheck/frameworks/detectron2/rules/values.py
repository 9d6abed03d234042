"""Values of a yacs config that a merge rejects, and class names that a registry does not have."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.config.nodes import tree
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.frameworks.detectron2 import findings, steps
from detcheck.frameworks.detectron2.components.parts import IS_LOOKED_UP
from detcheck.frameworks.detectron2.config.resolver import has_same_type
from detcheck.frameworks.detectron2.knowledge.keys import default_at
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.rules.checks import check
from detcheck.rules.config.names import UnknownName
from detcheck.rules.config.value_rules import TypeMismatch
from detcheck.rules.run import Run
from detcheck.utils.text import join_names


@check(TypeMismatch, plan=YacsPlan)
def check_merged_types(run: Run[YacsPlan]) -> Iterator[Finding]:
    """A merge compares a value with the one that it replaces, and the user's code may have set that one."""
    config = run.plan.settings.config
    if not config.mistyped:
        return
    folders = config.project.searched_folders if config.project else []
    retyped = []
    for name, node in config.mistyped.items():
        own_defaults = [tree(value, node.place) for folder in folders for value in folder.own_defaults(name)]
        if any(has_same_type(node, default) for default in own_defaults):
            retyped.append(name)
        else:
            yield findings.type_mismatch_in_merge(name, node, default_at(config.defaults, name))
    if retyped:
        raise Unknown(f"your code changes the type of {join_names(retyped)}", step=steps.TRY_TRAINING)


@check(TypeMismatch, plan=YacsPlan)
def check_test_sets_are_a_list(run: Run[YacsPlan]) -> Iterator[Finding]:
    """`("val")` is a string, and an assignment in Python accepts it."""
    if not run.plan.is_assigned:
        return
    try:
        tests = run.plan.tests
    except Unknown:
        return  # the constraint on DATASETS.TEST reports the reason
    if tests and tests.value and not isinstance(tests.value, (list, tuple)):
        outcome = crashes("KeyError, after training, because each letter is used as the name of a dataset")
        yield findings.type_mismatch(tests, [], outcome)


@check(UnknownName, plan=YacsPlan)
def check_class_names(run: Run[YacsPlan]) -> Iterator[Finding]:
    """Only a typo of a registered name is reported, because any other name may be the user's own class."""
    settings = run.plan.settings
    for key, is_looked_up in IS_LOOKED_UP.items():
        try:
            name = settings.setting(key, str)
            suggestion = settings.suggest_class(key, name.value)
            if not suggestion.names or not is_looked_up(settings):
                continue
        except Unknown:
            continue  # the constraints on that part report the reason
        outcome = crashes(f"KeyError: No object named '{name.value}' found in the registry!")
        message = f"{name}, which is not registered"
        yield UnknownName.at(name, message, outcome, fix=suggestion.fix, edit=suggestion.assign(name))
