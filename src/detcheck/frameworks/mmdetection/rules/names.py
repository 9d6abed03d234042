"""Types that no registry has, and arguments that their classes do not take or do need."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.mmdetection.components import TRY_TRAINING, Part
from detcheck.frameworks.mmdetection.config.merging import DELETE
from detcheck.frameworks.mmdetection.config.templates import advice_on_placeholder
from detcheck.frameworks.mmdetection.data.splits import WRAPPERS, innermost
from detcheck.frameworks.mmdetection.knowledge.classes import built_in, registered_names
from detcheck.frameworks.mmdetection.knowledge.extract import ClassSpec
from detcheck.frameworks.mmdetection.knowledge.nearby import NearbyClass
from detcheck.frameworks.mmdetection.model import BOX_HEADS, DENSE_HEADS, DETECTORS, ROI_HEADS
from detcheck.frameworks.mmdetection.outcomes import crashes, degraded
from detcheck.frameworks.mmdetection.plan import MMPlan, Plan3
from detcheck.frameworks.mmdetection.recognition import Kind, kind_of
from detcheck.frameworks.mmdetection.steps import NAME_THE_COPY
from detcheck.rules.checks import check
from detcheck.rules.config.names import MissingArgument, UnknownArgument, UnknownName
from detcheck.rules.config.value_rules import InvalidValue, MissingSetting
from detcheck.rules.run import Run
from detcheck.utils.paths import near
from detcheck.utils.patterns import regex
from detcheck.utils.text import join_names

# What the builder of each registry takes out of a dict, or adds to it.
_BUILDER_KEYS = {
    "": {"num_batch_per_epoch"},
    "DATA_SAMPLERS": {"dataset", "seed", "sampler", "batch_size"},
    "HOOKS": {"priority"},
    "LOOPS": {"by_epoch", "runner", "dataloader", "evaluator"},
    "TASK_UTILS": {"context"},
    "OPTIM_WRAPPERS": {"constructor", "paramwise_cfg"},
    "OPTIMIZERS": {"params"},
    "PARAM_SCHEDULERS": {"convert_to_iter_based", "optimizer", "param_name"},
}
# Some owners pass arguments to the parts of a model. These owners pass none that is required, and none passes these.
_PASSES_NOTHING = (*DETECTORS, *DENSE_HEADS, *ROI_HEADS, *BOX_HEADS)
_NEVER_PASSED = {"backbone", "depth", "in_channels", "num_classes", "num_outs"}
_TYPED_PARTS = regex(
    r"model|backbone|neck|data_preprocessor|(rpn|roi|bbox|mask)_head|\w+_extractor|loss_(cls|bbox|mask|iou|centerness)"
)
# These pass their other keywords to the class that an argument names.
_PASSES_ON = {"RandomResize": "resize_type", "RandomChoiceResize": "resize_type", "EMAHook": "ema_type"}
# These are registered under other names than those of their classes, so the table does not have them.
_LAYERS = {
    "norm_cfg": "BN BN1d BN2d BN3d SyncBN MMSyncBN FrozenBN GN LN LN2d IN IN1d IN2d IN3d",
    "act_cfg": "ReLU LeakyReLU PReLU RReLU ReLU6 ELU GELU SiLU Sigmoid HSigmoid Swish HSwish Mish Tanh Clamp Clip",
    "roi_layer": "RoIAlign RoIPool DeformRoIPoolPack ModulatedDeformRoIPoolPack SimpleRoIAlign",
}
_PATH = regex(r"[\\/]|\.py$")
_OLD_CLASSES = {
    "TensorboardLoggerHook": "add TensorboardVisBackend to the vis_backends of the visualizer instead",
    "WandbLoggerHook": "add WandbVisBackend to the vis_backends of the visualizer instead",
    "MMDetWandbHook": "add WandbVisBackend to the vis_backends of the visualizer instead",
    "TextLoggerHook": "remove it: the LoggerHook of default_hooks does the same",
    "DefaultFormatBundle": "replace it and Collect by PackDetInputs",
    "Collect": "replace it by PackDetInputs",
}
_OLD_ARGUMENTS = {
    "img_scale": "scale",
    "flip_ratio": "prob",
    "samples_per_gpu": "batch_size",
    "workers_per_gpu": "num_workers",
    "img_prefix": "data_prefix",
    "classes": "metainfo",
    "filter_empty_gt": "filter_cfg",
}
_REMOVED_ARGUMENTS = ("pretrained", "multiscale_mode", "seg_prefix")
_MISPLACED_IN_MODELS = ("num_classes", "bbox_head", "roi_head")


def _parts(run: Run[Plan3]) -> Sequence[Part]:
    return run.plan.components


@check(MissingSetting, plan=Plan3, each=_parts)
def check_type_is_given(run: Run[Plan3], part: Part) -> Iterator[Finding]:
    needs_type = part.registry not in ("", "OPTIM_WRAPPERS") and "metrics" not in part.node.entries
    if part.registry == "MODELS":
        needs_type = bool(_TYPED_PARTS.fullmatch(part.key))
    if part.type_node or part.kind or not needs_type or not part.node.entries:
        return
    fix = "add its type, or correct the key if it was meant to change a dict of the base"
    if part.node.overrode is not None and run.plan.context.config.is_lazy:
        fix = f"under read_base(), an assignment replaces the dict of the base: write {part.label}.update(...)"
    outcome = crashes('KeyError: `cfg` or `default_args` must contain the key "type"')
    yield MissingSetting.at(part.node.key_place, f"{part.label} has no type", outcome, fix=fix)


@check(MissingSetting, plan=Plan3)
def check_scope(run: Run[Plan3]) -> Iterator[Finding]:
    root = run.plan.root
    model = root.child("model")
    if root.get("default_scope") != "mmdet" and model.get("type") == model.kind and not model.is_set("_scope_"):
        outcome = crashes(f"KeyError: {model.kind} is not in the mmengine::model registry")
        fix = "add default_scope = 'mmdet', or the base default_runtime.py"
        yield MissingSetting.at(model.place, "default_scope is not 'mmdet'", outcome, fix=fix)


@check(InvalidValue, plan=MMPlan)
def check_custom_imports(run: Run[MMPlan]) -> Iterator[Finding]:
    root = run.plan.root
    if not root.get("custom_imports"):
        return
    setting = root.setting("custom_imports")
    file = setting.place.path
    if setting.place.is_on_command_line or not os.path.isfile(file) or kind_of(file) is Kind.SCRIPT:
        return  # only `Config.fromfile` imports the modules, so a later change has no effect
    if not isinstance(setting.value, dict) or "imports" not in setting.value:
        outcome = crashes("TypeError, in import_modules_from_strings")
        fix = "write dict(imports=['my_package.my_module'])"
        yield InvalidValue.at(setting, "custom_imports is not a dict with the key imports", outcome, fix=fix)
        return
    listed = root.node.entries["custom_imports"].entries["imports"]
    for node in [] if setting.value.get("allow_failed_imports") else listed.items or [listed]:
        if isinstance(node.value, str) and _PATH.search(node.value):
            module = node.value.removesuffix(".py").replace("/", ".").replace("\\", ".").strip(".")
            message = f"custom_imports has the path {node.value}, but needs the name of a module"
            outcome = crashes("ImportError: Failed to import custom modules")
            yield InvalidValue.at(node.place, message, outcome, fix=f"write it with dots, as in {module!r}")


@check(UnknownName, plan=Plan3, each=_parts)
def check_type_is_registered(run: Run[Plan3], part: Part) -> Iterator[Finding]:
    classes = run.plan.context.classes
    layers = _LAYERS.get(part.role, "").split()
    if part.spec or part.kind in layers or not (part.type_node and (part.registry or (layers and part.kind))):
        return
    setting = part.setting("type")
    if not isinstance(setting.value, str):
        outcome = crashes("TypeError: type must be a str or valid type")
        yield UnknownName.at(setting, f"{setting}, which is not the name of a class", outcome, fix="write the name")
        return
    outcome = crashes(f"KeyError: {part.kind} is not in the registry")
    if fix := advice_on_placeholder(setting.value):
        yield UnknownName.at(setting, f"{setting}, which is not registered", outcome, fix=fix)
        return
    doubt = Unknown(f"detcheck does not know the class {setting.value}", step=TRY_TRAINING)
    if part.is_foreign or classes.may_register(part.kind):
        raise doubt
    search = run.plan.context.search_for(part.kind)
    nearby = search.found
    if classes.actual(part.kind) and not (nearby and nearby.is_in_mmdet and not nearby.may_be_imported):
        raise doubt
    if not search.is_whole:
        outcome = _unless_registered(outcome)
    if part.kind in _OLD_CLASSES and not nearby:
        fix = _OLD_CLASSES[part.kind]
        yield UnknownName.at(setting, f"{part.kind} is a class of MMDetection 2.x", outcome, fix=fix)
        return
    if nearby:
        if _is_run_by_config(run.plan, nearby):
            raise doubt
        if nearby.may_be_imported:
            reason = f"{near(nearby.file)} registers {part.kind}, and only your own code may import it"
            raise Unknown(reason, step="name its module in custom_imports")
        message = f"{setting}, but nothing imports the file that registers it"
        yield UnknownName.at(
            setting, message, outcome if classes.folder else _unless_registered(outcome), fix=nearby.fix
        )
        return
    suggestion = Vocabulary(layers or registered_names(part.registry or ""), is_complete=False).suggest(part.kind)
    if suggestion.names:
        edit = suggestion.assign(setting) if setting.value == part.kind else None
        yield UnknownName.at(setting, f"{setting}, which is not registered", outcome, fix=suggestion.fix, edit=edit)
    elif classes.folder and part.registry not in ("", "OPTIMIZERS"):
        outcome = _unless_registered(outcome)
        fix = "name the module that defines it in custom_imports"
        yield UnknownName.at(setting, f"{setting}, which is not in {classes.folder}", outcome, fix=fix)
    else:
        raise doubt


def _is_run_by_config(plan: Plan3, nearby: NearbyClass) -> bool:
    """`Classes` reads the modules of `custom_imports`, apart from those of MMDetection itself."""
    if nearby.is_in_mmdet:
        return nearby.module_name in str(plan.root.get("custom_imports"))
    return str(nearby.file) in map(os.path.abspath, [plan.config, *plan.context.config.inclusions])


def _unless_registered(crash: Outcome) -> Outcome:
    if crash.severity is not Severity.ERROR:
        return crash
    return degraded(f"only if your training script registers it; otherwise: {crash.consequence}")


def _unknown_arguments(part: Part, spec: ClassSpec) -> list[str]:
    known = {"type", "_scope_", *spec.parameters, *_BUILDER_KEYS.get(part.registry or "", ())}
    taker = built_in(str(part.get(_PASSES_ON[part.kind]))) if part.kind in _PASSES_ON else None
    if taker and not taker.takes_any and spec.parameters == getattr(part.spec, "parameters", None):
        known.update(taker.parameters)
    elif spec.takes_any:
        return []
    if part.parent and part.parent.is_a("DETRHead"):
        known.add("bg_cls_weight")  # the head takes it out of its loss
    return [key for key in part.node.entries if key not in known and isinstance(key, str)]


def _missing_arguments(part: Part, spec: ClassSpec) -> list[str]:
    missing = [key for key in spec.required if key not in part.node.entries]
    if part.key == "rpn_head":
        missing = [key for key in missing if key not in ("num_classes", "train_cfg", "test_cfg")]
    if part.label == "model":
        return [key for key in missing if key != "data_preprocessor"]
    if part.label.startswith("model.") and part.parent and part.parent.user.kind not in _PASSES_NOTHING:
        return [key for key in missing if key in _NEVER_PASSED]
    return [key for key in missing if key not in _BUILDER_KEYS.get(part.registry or "", ()) and part.registry]


@check(UnknownArgument, MissingArgument, plan=Plan3, each=_parts)
def check_arguments(run: Run[Plan3], part: Part) -> Iterator[Finding]:
    classes = run.plan.context.classes
    spec = part.spec or (classes.actual(part.kind) if part.registry and not part.is_foreign else None)
    if spec is None or (spec.registry != part.registry and part.kind != "DataLoader"):
        return
    if not (_unknown_arguments(part, spec) or _missing_arguments(part, spec)):
        return
    if part.package == "mmdet":
        spec = classes.actual(part.kind) or spec  # the user's code may have changed it
    if unknown := _unknown_arguments(part, spec):
        may_be_fork = not classes.is_seen(part.kind) and spec is built_in(part.kind, ["mmdet"])
        mistakes = [key for key in unknown if not may_be_fork or _is_no_sign_of_a_fork(part, spec, key)]
        yield _unknown_argument(part, spec, mistakes) if mistakes else _argument_of_a_fork(part, unknown)
    elif missing := _missing_arguments(part, spec):
        outcome = crashes(f"TypeError: {part.kind}.__init__() missing a required argument: '{missing[0]}'")
        message = f"{part.kind} needs {join_names(missing)}, which {part.label} does not set"
        yield MissingArgument.at(part.place, message, outcome, fix=f"set {join_names(missing)}")


def _is_no_sign_of_a_fork(part: Part, spec: ClassSpec, key: str) -> bool:
    """Return whether it is clear where an argument came from: a typo, 2.x, a base, or another level of the config."""
    if key in (DELETE, *_OLD_ARGUMENTS, *_REMOVED_ARGUMENTS) or _is_left_from_another_type(part, key):
        return True
    if part.kind in WRAPPERS and any(dataset.spec and dataset.accepts(key) for dataset in innermost(part)):
        return True
    if part.is_a("BaseDetector", "BaseRoIHead") and key in _MISPLACED_IN_MODELS:
        return True
    return bool(Vocabulary(spec.parameters, is_complete=False).suggest(key).names)


def _is_left_from_another_type(part: Part, key: str) -> bool:
    type_node = part.type_node
    if type_node is None or type_node.overrode is None or type_node.overrode.value == type_node.value:
        return False
    return type_node.key_place.path != part.node.entries[key].key_place.path


def _rejection(part: Part, unknown: list[str]) -> tuple[str, Outcome]:
    message = f"{part.kind} does not take {join_names(unknown, last='or')}"
    return message, crashes(f"TypeError: {part.kind}.__init__() got an unexpected keyword argument '{unknown[0]}'")


def _argument_of_a_fork(part: Part, unknown: list[str]) -> Finding:
    message, crash = _rejection(part, unknown)
    outcome = Outcome(Severity.WARNING, f"unless your copy of {part.kind} is edited, {crash.consequence}")
    fix = f"if the config is for a fork, {NAME_THE_COPY}; otherwise remove {join_names(unknown)}"
    return UnknownArgument.at(part.node.entries[unknown[0]].key_place, message, outcome, fix=fix)


def _unknown_argument(part: Part, spec: ClassSpec, unknown: list[str]) -> Finding:
    key = unknown[0]
    place = part.node.entries[key].key_place
    message, outcome = _rejection(part, unknown)
    renamed = {old: new for old, new in _OLD_ARGUMENTS.items() if new in spec.parameters}
    suggestion = Vocabulary(spec.parameters, renamed=renamed).suggest(key)
    if part.type_node and _is_left_from_another_type(part, key):
        fix = f"add {DELETE}=True to {part.label}, and write all the arguments that it needs"
        related = [Related(place, f"{key} is inherited from here")]
        return UnknownArgument.at(part.type_node.place, message, outcome, fix=fix, related=related)
    if key == DELETE:
        fix = f"remove it: {DELETE} works only on a dict that replaces one of the base"
    elif part.kind in WRAPPERS and not suggestion.is_safe:
        fix = f"{part.kind} only wraps a dataset: put these keys one level deeper, in its own dataset"
    else:
        fix = suggestion.fix or "remove it"
    return UnknownArgument.at(place, message, outcome, fix=fix, edit=suggestion.rename(place, key))
