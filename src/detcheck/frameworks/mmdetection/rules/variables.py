"""Top-level names that the runner does not read, and those that it needs together."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.config.nodes import Node
from detcheck.core.edit import Rename
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.mmdetection.outcomes import crashes, degraded
from detcheck.frameworks.mmdetection.plan import MMPlan, Plan3
from detcheck.rules.checks import check
from detcheck.rules.config.names import UnreadKey
from detcheck.rules.config.value_rules import MissingSetting
from detcheck.rules.run import Run
from detcheck.utils.text import join_names

_GROUPS = (
    ("train_dataloader", "train_cfg", "optim_wrapper"),
    ("val_dataloader", "val_cfg", "val_evaluator"),
    ("test_dataloader", "test_cfg", "test_evaluator"),
)
_RUNNER_KEYS = {
    *(key for group in _GROUPS for key in group),
    *("model", "work_dir", "auto_scale_lr", "param_scheduler", "default_hooks", "custom_hooks", "data_preprocessor"),
    *("load_from", "resume", "launcher", "env_cfg", "log_processor", "log_level", "visualizer", "default_scope"),
    *("randomness", "experiment_name", "custom_imports", "tta_model", "tta_pipeline", "runner_type", "compile"),
    *("model_wrapper_cfg", "find_unused_parameters", "sync_bn", "activation_checkpointing", "strategy"),
}
_OLD_KEYS = {
    "checkpoint_config": "default_hooks.checkpoint",
    "data": "train_dataloader, val_dataloader and test_dataloader",
    "evaluation": "val_evaluator and train_cfg.val_interval",
    "fp16": "optim_wrapper with the type AmpOptimWrapper",
    "log_config": "default_hooks.logger",
    "lr_config": "param_scheduler",
    "optimizer": "optim_wrapper.optimizer",
    "optimizer_config": "optim_wrapper.clip_grad",
    "resume_from": "load_from with resume = True",
    "runner": "train_cfg",
    "total_epochs": "train_cfg.max_epochs",
}
_USES = {
    "base_lr": "optim_wrapper.optimizer.lr",
    "classes": "the metainfo of each dataset",
    "data_root": "each dataset, and the ann_file of each evaluator",
    "max_epochs": "train_cfg and param_scheduler",
    "metainfo": "each dataset",
    "num_classes": "each head of the model",
    "test_pipeline": "the datasets of val_dataloader and test_dataloader",
    "train_pipeline": "the dataset of train_dataloader",
}
_IGNORED = degraded("the setting has no effect")


def _unread(plan: MMPlan) -> Iterator[tuple[str, Node]]:
    for name, node in plan.root.node.entries.items():
        if name in plan.context.config.unread and name not in _RUNNER_KEYS and node.value is not None and not node.tag:
            yield name, node


@check(UnreadKey, plan=Plan3)
def check_unread_names(run: Run[Plan3]) -> Iterator[Finding]:
    plan = run.plan
    entries = plan.root.node.entries
    is_dumped = not plan.context.config.inclusions and "work_dir" in entries  # it has every variable of its bases
    for name, node in _unread(plan):
        suggestion = Vocabulary(_RUNNER_KEYS, is_complete=False).suggest(str(name))
        if node.overrode is not None and name not in _OLD_KEYS:
            yield from _overridden_in_vain(plan, name, node, node.overrode)
        elif is_dumped or _is_in_use(plan, node):
            continue
        elif name in _OLD_KEYS:
            message = f"{name} is a key of MMDetection 2.x, and 3.x does not read it"
            yield UnreadKey.at(node.key_place, message, _IGNORED, fix=f"use {_OLD_KEYS[name]}")
        elif name in _USES:
            fix = f"pass it to {_USES[name]}"
            yield UnreadKey.at(node.key_place, f"nothing reads the variable {name}", _IGNORED, fix=fix)
        elif suggestion.is_safe:
            edit = (
                None if suggestion.names[0] in plan.context.config.unread else suggestion.rename(node.key_place, name)
            )
            yield UnreadKey.at(node.key_place, f"nothing reads {name}", _IGNORED, fix=suggestion.fix, edit=edit)


def _overridden_in_vain(plan: Plan3, name: str, node: Node, earlier: Node) -> Iterator[Finding]:
    if node.plain() == earlier.plain() or _is_in_use(plan, node):
        return
    is_option = node.place.is_on_command_line
    user = "the config" if is_option else "the base"
    yield UnreadKey.at(
        node.key_place,
        f"{name} is only a variable, and {user} has used its own value of it already",
        _IGNORED,
        fix=f"{'set' if is_option else 'also pass it to'} {_USES.get(name, 'the keys that use it')}",
        related=[Related(earlier.key_place, "this value stays in use")],
    )


def _is_in_use(plan: Plan3, variable: Node) -> bool:
    """Return whether the value of a variable is also written out where the runner reads it."""
    value = variable.plain()
    tops = [node for key, node in plan.root.node.entries.items() if key in _RUNNER_KEYS]
    paths = {variable.place.path, variable.key_place.path}
    written = (
        node for top in tops for node in top.subtree() if node.key_place.path in paths or node.place.path in paths
    )
    return any(type(node.value) is type(variable.value) and node.plain() == value for node in written)


@check(MissingSetting, plan=MMPlan)
def check_model_key(run: Run[MMPlan]) -> Iterator[Finding]:
    if (key := run.plan.context.config.model_key) != "model":
        place = run.plan.root.node.entries["model"].key_place
        message = f"the config sets {key}, but not model"
        edit = Rename(place, key, "model")
        yield MissingSetting.at(place, message, crashes("KeyError: 'model'"), fix="rename it to model", edit=edit)


@check(MissingSetting, plan=Plan3)
def check_groups_are_complete(run: Run[Plan3]) -> Iterator[Finding]:
    root = run.plan.root
    needed = {"train_dataloader": run.plan.launch.mode.trains, "test_dataloader": run.plan.stage == "test"}
    set_keys = [key for group in _GROUPS for key in group if root.is_set(key)]
    if set_keys == ["test_dataloader"] and not (needed["test_dataloader"] or run.plan.launch.entry_point):
        reason = "the config has only a test_dataloader, which is enough for inference, but not for a runner"
        raise Unknown(reason, step="if it is for a runner, give the command after --")
    for group in _GROUPS:
        given = [key for key in group if root.is_set(key)]
        missing = [key for key in group if key not in given]
        if given and missing:
            place = next((root.node.entries[key].key_place for key in missing if key in root.node.entries), None)
            yield MissingSetting.at(
                place or root.node.entries[given[0]].key_place,
                f"the config sets {join_names(given)}, but not {join_names(missing)}",
                crashes(f"ValueError: {join_names(group)} should be either all None or not None"),
                fix="set all three, or set all three to None",
            )
        elif missing and needed.get(group[0]) and run.plan.launch.entry_point:
            outcome = crashes("RuntimeError: the loop of this run should not be None")
            yield MissingSetting.at(root.place, f"the config does not set {group[0]}", outcome, fix="set it")
