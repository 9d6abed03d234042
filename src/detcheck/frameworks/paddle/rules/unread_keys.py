"""Keys and sections that PaddleDetection accepts, and then does not use."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.config.lookalikes import misplaced_space
from detcheck.config.nodes import Node
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.vocabulary import Suggestion, Vocabulary
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.knowledge.registry import Registry
from detcheck.frameworks.paddle.outcomes import degraded, harmless
from detcheck.frameworks.paddle.pipeline.operators import GROUPS
from detcheck.frameworks.paddle.rules.yaml_files import python_action
from detcheck.frameworks.paddle.static_graph.leftovers import REPLACED_KEYS
from detcheck.frameworks.paddle.steps import FIX_THE_ERRORS, NAME_THE_CHECKOUT
from detcheck.rules.checks import check
from detcheck.rules.config.names import UnreadKey
from detcheck.rules.run import Run
from detcheck.utils.text import join_names, quote

# The keys that a reader takes besides the parameters of its class.
_READER_KEYS = (
    *GROUPS,
    *("pre_img_epoch", "inputs_def", "fuse_normalize", "transform_schedulers", "dataset"),
    *("use_shared_memory", "collate_batch"),
)
# Keys that people put at the top level, and the settings that they mean.
_MISPLACED = {
    "batch_size": "TrainReader.batch_size",
    "base_lr": "LearningRate.base_lr",
    "learning_rate": "LearningRate.base_lr",
    "lr": "LearningRate.base_lr",
    "dataset_dir": "TrainDataset.dataset_dir",
    "anno_path": "TrainDataset.anno_path",
    "image_dir": "TrainDataset.image_dir",
    "pretrained_weights": "pretrain_weights",
    **{key: f"TrainReader.{key}" for key in GROUPS},
}
_SECTIONS = ("_BASE_", "TrainDataset", "TrainReader", "LearningRate", "OptimizerBuilder")
# These name other devices. They are no typos of use_gpu, and renaming one would choose the wrong device.
_OTHER_DEVICES = ("use_cpu", "use_dcu", "use_ipu", "use_tpu")
_IGNORED = degraded("ignores it")


@check(UnreadKey, plan=DynamicPlan)
def check_reader_keys(run: Run[DynamicPlan]) -> Iterator[Finding]:
    registry = run.plan.cfg.registry
    for reader in run.plan.opened_readers:
        section = reader.component
        parameters = section.spec.parameters if section.spec else []
        known = {*_READER_KEYS, *parameters, *registry.other_parameters(reader.name)}
        for written, node in section.arguments.items():
            key = str(written)
            if key in known or node.anchored or _has_own_rule(key, node) or registry.fork_reads(key):
                continue
            suggestion = Vocabulary(known).suggest(key)
            if suggestion.names or not _has_anchor(node):
                fix = suggestion.fix or _fix_in_reader(key, registry)
                edit = suggestion.rename(node.key_place, key)
                yield UnreadKey.at(node.key_place, f"nothing reads {reader.name}.{key}", _IGNORED, fix=fix, edit=edit)


def _fix_in_reader(key: str, registry: Registry) -> str:
    if registry.reads(key):
        return "move it to the top level"
    if registry.package:
        return f"remove {key}"
    return f"if your version reads {key}, {NAME_THE_CHECKOUT}; otherwise it can be removed"


def _has_own_rule(key: str, node: Node) -> bool:
    """Return whether `lookalike-space` or `python-tag` reports this entry."""
    return bool(misplaced_space(key)) or any(python_action(inner.tag) for inner in node.subtree())


def _has_anchor(node: Node) -> bool:
    return any(inner.anchored for inner in node.subtree())


@check(UnreadKey, plan=DynamicPlan)
def check_top_level_keys(run: Run[DynamicPlan]) -> Iterator[Finding]:
    plan = run.plan
    for written, node in plan.cfg.root.entries.items():
        key = str(written)
        if any(earlier.anchored for earlier in node.history()) or key in (*REPLACED_KEYS, "_BASE_"):
            finding = _overridden_anchor(plan, key, node)
        else:
            finding = _unread_at_top_level(plan, key, node)
        if finding and not _has_own_rule(key, node):
            yield finding


def _overridden_anchor(plan: DynamicPlan, key: str, node: Node) -> Finding | None:
    if node.overrode is None or node.anchored or plan.cfg.registry.reads(key):
        return None
    anchors = {old.place for old in node.history() if old.anchored and not old.entries and old.plain() != node.plain()}
    if not anchors:
        return None
    for name, alias in _values_in_use(plan):
        if alias.place in anchors:
            message = f"{key} only defines an anchor, so overriding it leaves {name} at {quote(alias.plain())}"
            fix = "override the settings that use the anchor; an anchor applies only in its own file"
            related = [Related(alias.key_place, "it is used here")]
            return UnreadKey.at(node.key_place, message, _IGNORED, fix=fix, related=related)
    return None


def _values_in_use(plan: DynamicPlan) -> Iterator[tuple[str, Node]]:
    steps = [step for reader in plan.opened_readers for step in reader.steps]
    for component in (*plan.cfg.modules, *steps):
        for key, argument in component.arguments.items():
            yield from argument.walk(f"{component.label}.{key}")


def _unread_at_top_level(plan: DynamicPlan, key: str, node: Node) -> Finding | None:
    registry = plan.cfg.registry
    is_own = plan.is_own_place(node.key_place)
    if key in _MISPLACED and (is_own or key not in registry.usual_keys):
        return _misplaced_key(plan, key, node)
    if registry.spec(key, "module") or registry.reads(key) or registry.in_other_versions(key):
        return None
    built = {component.class_name for component in plan.built_components}
    if key in built:
        return None

    suggestion = Suggestion()
    if key not in _OTHER_DEVICES and not (node.entries and key in _mentioned_names(plan)):
        suggestion = Vocabulary({*_SECTIONS, *registry.usual_keys, *built}, is_complete=False).suggest(key)
    if suggestion.names:
        correct = plan.cfg.root.at(suggestion.names[0])
        if correct is None or correct.plain() != node.plain():  # otherwise the run has this value anyway
            edit = suggestion.rename(node.key_place, key)
            return UnreadKey.at(node.key_place, f"nothing reads {key}", _IGNORED, fix=suggestion.fix, edit=edit)
    if not is_own or node.entries:
        return None
    outcome = harmless("it has no effect, unless your own code reads it")
    if node.key_place.is_on_command_line:
        outcome = _IGNORED
    return UnreadKey.at(node.key_place, f"nothing in PaddleDetection reads {key}", outcome)


def _misplaced_key(plan: DynamicPlan, key: str, node: Node) -> Finding | None:
    if any(component.spec and key in component.spec.shared for component in plan.built_components):
        return None
    meant = _MISPLACED[key]
    edit = Vocabulary([meant]).suggest(key).rename(node.key_place, key)
    return UnreadKey.at(node.key_place, f"nothing reads a top-level {key}", _IGNORED, fix=f"set {meant}", edit=edit)


def _mentioned_names(plan: DynamicPlan) -> set[str]:
    """Return every text that is a value or a tag in the config, or the default of an argument that is not set."""
    nodes = plan.cfg.root.subtree()
    names = {node.value for node in nodes if isinstance(node.value, str)} | {node.tag for node in nodes if node.tag}
    for component in plan.built_components:
        names.add(component.class_name)
        defaults = component.spec.defaults if component.spec else {}
        names.update(text for key, text in defaults.items() if isinstance(text, str) and key not in component.arguments)
    return names


@check(UnreadKey, plan=DynamicPlan)
def check_module_sections(run: Run[DynamicPlan]) -> Iterator[Finding]:
    cfg = run.plan.cfg
    registry = cfg.registry
    sections = _added_sections(run.plan)
    if not sections:
        return
    mentioned = _mentioned_names(run.plan)
    unused = [name for name in sections if not (name in mentioned or registry.reads(name) or registry.builds(name))]
    if not unused:
        return
    doubt = f"detcheck cannot tell whether the run uses {join_names(unused)}"
    if cfg.launch.overlay or cfg.root.at("slim") or cfg.root.get("ssod_method"):
        raise Unknown(f"{doubt}, because slim and semi-supervised runs build more than the model")
    if any(map(registry.is_later, unused)) or not all(map(_is_fully_known, cfg.modules)):
        raise Unknown(doubt, step=FIX_THE_ERRORS if registry.package else NAME_THE_CHECKOUT)
    for name in unused:
        message = f"the model has no {name}, so this section is not used"
        fix = f"to use it, name {name} in the module that should contain it, as a `neck:` or `loss:` line does"
        yield UnreadKey.at(sections[name].key_place, message, _IGNORED, fix=fix)


def _added_sections(plan: DynamicPlan) -> dict[str, Node]:
    """Return the sections of modules that the config itself adds. Those of a base may be meant for other models."""
    sections = {}
    for key, node in plan.cfg.root.entries.items():
        name = str(key)
        is_added = plan.is_own_place(node.key_place) and node.overrode is None
        is_outside_model = name.endswith(("Reader", "Dataset", "Tracker")) or name in _SECTIONS
        if is_added and not is_outside_model and plan.cfg.registry.spec(name, "module") and not _has_anchor(node):
            sections[name] = node
    return sections


def _is_fully_known(module: PaddleComponent) -> bool:
    return module.spec is not None and (module.spec.takes_any or all(map(module.takes, module.arguments)))
