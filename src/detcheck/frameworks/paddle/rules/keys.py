"""Settings that PaddleDetection accepts and then does not use."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.config.nodes import Node
from detcheck.findings import Finding, Related
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.operators import GROUPS
from detcheck.frameworks.paddle.outcomes import expected, loss
from detcheck.frameworks.paddle.plan import PaddlePlan
from detcheck.frameworks.paddle.rules.generations import REPLACED_KEYS
from detcheck.frameworks.paddle.slips import respell_key
from detcheck.frameworks.repeats import repeated_keys
from detcheck.rules.engine import rule
from detcheck.rules.run import Run
from detcheck.words import near_miss, shown

_READER_KEYS = {*GROUPS, "pre_img_epoch", "inputs_def", "fuse_normalize", "transform_schedulers", "dataset"}
_READER_KEYS |= {"use_shared_memory", "collate_batch"}
_BELONGS = {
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
_IGNORED = loss("ignores it")


@rule("config")
def duplicate_key(run: Run[PaddlePlan]) -> Iterator[Finding]:
    """A key is set twice in one mapping. The last wins, and two sections are not merged."""
    yield from repeated_keys(run.plan.resolved, loss("keeps only the last"))


@rule("config")
def lost_override(run: Run[PaddlePlan]) -> Iterator[Finding]:
    """An `-o` override is undone by a later one.

    Of `A.b.c=1 A.b.d=2`, only `d` is kept. In PaddleDetection's own command, a second `-o` replaces the first.
    """
    for place in run.plan.resolved.lost_overrides:
        fix = "write -o once, and give keys of one section together, as in -o epoch=9 'A.b={c: 1, d: 2}'"
        yield Finding(place, "a later override undoes this one", _IGNORED, fix)


@rule("config")
def unread_key(run: Run[DynamicPlan]) -> Iterator[Finding]:
    """Nothing reads a key, so it has no effect.

    Readers and the top level accept any key. One that only carries a YAML anchor is left alone, unless overriding it
    fails to reach its aliases. One that is no near miss of a known key is a note, since your own code may read it.
    """
    plan = run.plan
    for reader in plan.opened_readers:
        known = _READER_KEYS.union(reader.part.spec.parameters if reader.part.spec else ())
        known.update((plan.registry.in_other_versions(reader.name) or {}).get("parameters", ()))
        for key, node in reader.part.arguments.items():
            if key not in known and not node.anchored and not plan.registry.fork_reads(str(key)):
                meant = near_miss(str(key), known)
                fix = (
                    f"did you mean {meant}?"
                    if meant
                    else "move it to the top level"
                    if plan.registry.reads(key)
                    else ""
                )
                message, edit = f"nothing reads {reader.name}.{key}", respell_key(node.key_place, key, known)
                yield Finding(node.key_place, message, _IGNORED, fix or "remove it", edit=edit)
    for key, node in plan.root.entries.items():
        if not any(earlier.anchored for earlier in node.history()) and key not in (*REPLACED_KEYS, "_BASE_"):
            yield from _unread_at_top(plan, str(key), node)
        elif node.overrode and not plan.registry.reads(str(key)):
            yield from _override_of_anchor(plan, str(key), node)


def _override_of_anchor(plan: DynamicPlan, key: str, node: Node) -> Iterator[Finding]:
    anchors = {old.place for old in node.history() if old.anchored and not old.entries and old.plain() != node.plain()}
    in_force = [*plan.modules, *(step for reader in plan.opened_readers for step in reader.steps)]
    for part in in_force if anchors and not node.anchored else ():
        for name, alias in (found for own, top in part.arguments.items() for found in top.walk(f"{part.label}.{own}")):
            if alias.place in anchors:
                message = f"{key} only carries an anchor, so overriding it leaves {name} at {shown(alias.plain())}"
                fix = "override the settings that use the anchor; an anchor ends with its file"
                yield Finding(node.key_place, message, _IGNORED, fix, [Related(alias.key_place, "it is used here")])
                return


def _unread_at_top(plan: DynamicPlan, key: str, node: Node) -> Iterator[Finding]:
    registry = plan.registry
    is_users = node.key_place.path == plan.config  # the file that is checked, or an override
    if key in _BELONGS and (is_users or key not in registry.usual_keys):
        if not any(key in part.spec.shared for part in plan.parts if part.spec):
            message, edit = f"nothing reads a top-level {key}", respell_key(node.key_place, key, [_BELONGS[key]])
            yield Finding(node.key_place, message, _IGNORED, f"set {_BELONGS[key]}", edit=edit)
    elif registry.spec(key, "module"):
        if is_users and node.overrode is None and _is_idle_module(plan, key):
            yield Finding(node.key_place, f"the model has no {key}, so this section is not used", _IGNORED, "remove it")
    elif not (registry.reads(key) or registry.in_other_versions(key) or any(key == part.name for part in plan.parts)):
        known = {*_SECTIONS, *registry.usual_keys, *(part.name for part in plan.parts)}
        meant = near_miss(key, known)
        if meant and _loses_value(plan, node, meant):
            edit = respell_key(node.key_place, key, known)
            yield Finding(node.key_place, f"nothing reads {key}", _IGNORED, f"did you mean {meant}?", edit=edit)
        elif is_users and not node.entries:
            outcome = _IGNORED if node.key_place.route else expected("it has no effect, unless your own code reads it")
            yield Finding(node.key_place, f"nothing in PaddleDetection reads {key}", outcome)


def _loses_value(plan: DynamicPlan, node: Node, meant: str) -> bool:
    """A twin that holds the same value loses nothing."""
    twin = plan.root.at(meant)
    return twin is None or twin.plain() != node.plain()


def _is_idle_module(plan: DynamicPlan, name: str) -> bool:
    """Only a model that is known throughout shows that a section is not part of it."""
    is_known = all(part.spec for part in plan.modules) and not plan.launch.overlay and not plan.root.at("slim")
    outside_model = name.endswith(("Reader", "Dataset", "Tracker")) or name in ("LearningRate", "OptimizerBuilder")
    return is_known and not outside_model and all(part.name != name for part in plan.modules)
