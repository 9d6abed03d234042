"""Compares the classes that a config names with those that PaddleDetection has."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.edit import Edit
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Suggestion, Vocabulary
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.knowledge.registry import static_parameters
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.rules.subjects import built_components
from detcheck.frameworks.paddle.steps import NAME_THE_CHECKOUT, RUN_IT
from detcheck.rules.checks import check
from detcheck.rules.config.names import UnknownName
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run

_ERRORS = {
    "module": "ValueError: The module {} is not registered",
    "tag": "ConstructorError: could not determine a constructor for the tag '!{}'",
    "operator": "AttributeError: module 'ppdet.data.transform' has no attribute '{}'",
    "dataset": "AttributeError: module 'ppdet.data.source' has no attribute '{}'",
    "scheduler": "AttributeError: module 'ppdet.optimizer.optimizer' has no attribute '{}'",
}
_RENAMED_SINCE_STATIC_GRAPH = {
    "DecodeImage": "Decode",
    "ResizeImage": "Resize",
    "RandomFlipImage": "RandomFlip",
    "MixupImage": "Mixup",
    "CutmixImage": "Cutmix",
    "ColorDistort": "RandomDistort",
    "ExpandImage": "RandomExpand",
    "CropImage": "RandomCrop",
    "RandomShape": "BatchRandomResize",
    "AutoAugmentImage": "AutoAugment",
    "GridMaskOp": "GridMask",
}
_PYYAML_TAGS = ("binary", "set", "omap", "pairs", "python/bytes", "python/complex")


@check(UnknownName, plan=DynamicPlan, each=built_components)
def check_class_name(run: Run[DynamicPlan], component: PaddleComponent) -> Iterator[Finding]:
    """Without the user's source, a name that may come from a fork or another version is listed as not checked."""
    registry = run.plan.cfg.registry
    name = component.class_name
    if component.spec and not registry.is_later(name):
        return
    if component.namespace == "tag" and name in _PYYAML_TAGS:
        return
    if name.startswith("python/"):
        raise Unknown(f"the tag !!{name} would run code", step="write the plain value in its place")

    if run.plan.cfg.observed.splits:
        return  # the real run has built it
    if name != "None" and not registry.knows(name) and run.plan.cfg.script_may_define(name):
        raise Unknown(f"{name} is not in {registry.origin}, but the training script may register it", step=RUN_IT)
    is_static = component.namespace != "module" and static_parameters(name) is not None and not registry.knows(name)
    vocabulary = Vocabulary(
        registry.names(component.namespace),
        is_complete=registry.package is not None,
        renamed=_RENAMED_SINCE_STATIC_GRAPH if is_static else {},
        may_add_number=True,
    )
    suggestion = vocabulary.suggest(name)
    is_typo = _is_typo(component, suggestion)
    if not vocabulary.is_complete:
        if registry.in_other_versions(name):
            raise Unknown(f"{name} is from another version than {registry.origin}", step=NAME_THE_CHECKOUT)
        if not (is_static or is_typo or name == "None" or registry.knows(name)):
            raise Unknown(f"{name} is not in {registry.origin}", step=NAME_THE_CHECKOUT)

    message = f"PaddleDetection has no {component.namespace} {name}"
    fix = suggestion.fix
    edit = None
    if is_static:
        message += "; that is a name of the static graph"
        if suggestion.is_renamed:
            fix += "; look up its arguments too"
    elif component.is_default:
        message += f", which is the default for {component.route}"
        fix = "name a module there; this usually means that the base of the architecture is missing"
    elif component.namespace == "module" and name in ("TrainDataset", "EvalDataset", "TestDataset"):
        fix = f"this release needs a tag in place of the name key, as in `{name}: !COCODataSet`"
    elif name == "None":
        fix = "write null: YAML reads None as text"
    elif is_typo:
        edit = _correction(component, suggestion)
    outcome = crashes(_ERRORS[component.namespace].format(name))
    yield UnknownName.at(component.place, message, outcome, fix=fix, edit=edit)


def _is_typo(component: PaddleComponent, suggestion: Suggestion) -> bool:
    """A name that is written twice, as a reference and as a section, is a typo only in its letter case."""
    if not suggestion.names:
        return False
    is_written_twice = component.namespace == "module" and component.arguments
    return not is_written_twice or component.class_name.lower() == suggestion.names[0].lower()


def _correction(component: PaddleComponent, suggestion: Suggestion) -> Edit | None:
    """A tag cannot be edited, and a module whose section has the same typo would need two edits."""
    if component.namespace == "operator":
        return suggestion.rename(component.place, component.class_name)
    if component.namespace == "tag" or component.root.at(component.class_name):
        return None
    return suggestion.assign(Setting(component.class_name, component.class_name, component.place))


class UnregisteredModule(Rule):
    """A section replaces a module, and does not configure it.

    ## Why is this bad?
    An empty section is null, which overwrites the module. The run then fails with `ValueError: The module ... is not
    registered`. The same happens if a plain mapping or an `-o` override comes after a tagged section such as
    `!COCODataSet`, because the two are not merged.

    ## Example
    ```yaml paddle
    YOLOv3Loss:
    ```

    ## Fix
    Write an empty mapping, or remove the line. To change a tagged section, write it again in full, with its tag.
    ```yaml paddle
    YOLOv3Loss: {}
    ```
    """

    name = "unregistered-module"
    topic = Topic.NAMES


@check(UnregisteredModule, plan=DynamicPlan, each=built_components)
def check_module_section(_: Run[DynamicPlan], component: PaddleComponent) -> Iterator[Finding]:
    replacement = component.replacement
    if replacement is None:
        return
    name = component.class_name
    outcome = crashes(f"ValueError: The module {name} is not registered")
    if replacement.tag:
        message = f"this mapping replaces the tagged {name} of a base, and is not merged into it"
        fix = f"write the section in full, under the tag !{replacement.tag}"
        yield UnregisteredModule.at(component.root.entries[name].key_place, message, outcome, fix=fix)
    else:
        problem = "empty" if replacement.value is None else "not a mapping"
        message = f"{name} is {problem}, which replaces the module itself"
        fix = f"write {name}: {{}}, or remove the line"
        yield UnregisteredModule.at(replacement.key_place, message, outcome, fix=fix)
