"""Starts Detectron2's probe, and turns what it has seen into a plan, with the places of the static check."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from msgspec import Struct

from detcheck.config.config import Config
from detcheck.config.nodes import Node
from detcheck.config.unknown import unknown_node
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.common.probe.messages import Entry, Frame
from detcheck.frameworks.common.smoke import SmokeTest, as_written, entry_of, place_of
from detcheck.frameworks.detectron2.checkpoints import Zoo
from detcheck.frameworks.detectron2.config import live
from detcheck.frameworks.detectron2.config.lazy.tree import TARGET, LazyTree, target_name
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.data.live_catalog import LiveCatalog
from detcheck.frameworks.detectron2.data.splits import Handling, NamedSplit
from detcheck.frameworks.detectron2.knowledge.package import Package
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.probe.facts import UNKNOWN
from detcheck.frameworks.detectron2.script.models import MAY_BE_RELABELED
from detcheck.frameworks.detectron2.script.plan import RunPlan, run_plan
from detcheck.frameworks.detectron2.script.trace import (
    DatasetUse,
    ModelRun,
    ScriptConfig,
    ScriptTrace,
    Stage,
    WeightsLoad,
)
from detcheck.utils.records import replace

_WEIGHTS_KEYS = (("MODEL", "WEIGHTS"), ("train", "init_checkpoint"))
_DATASET_KEYS = {Role.TRAIN: ("DATASETS", "TRAIN"), Role.EVAL: ("DATASETS", "TEST")}


class _Function(Struct, frozen=True):
    """Stands for a registered function, which the probe has called."""

    records: object

    def __call__(self) -> object:
        return self.records


class Detectron2SmokeTest(SmokeTest):
    probe = Path(__file__).parent / "probe"
    package = "detectron2"

    def __init__(self, config: Config, launch: Launch, plans: Sequence[Plan], package: Package, zoo: Zoo) -> None:
        if config.path == live.NAME:
            raise Unknown("--smoke is not available for a cfg in memory", step="pass the path of the script")
        self._config = config
        self._launch = launch
        self._package = package
        self._zoo = zoo
        self._models = [plan for plan in plans if isinstance(plan, ModelPlan)]
        self._functions: dict[str, object] = {}
        self._lines: dict[str, Place] = {}  # where each of them is defined
        self._metadata: dict[str, object] = {}
        self._catalog = LiveCatalog(
            replace(launch, datasets={}),
            SimpleNamespace(DatasetCatalog=self._functions, MetadataCatalog=self._metadata),
        )
        self.entry = _entry(config, launch)
        evaluated = [split.name for split in self._static_splits() if split.role is Role.EVAL and split.handling.maps]
        self.details = {
            "config": os.path.abspath(config.path),
            "overrides": list(launch.overrides),
            "datasets": dict(launch.datasets),
            "resume": bool(launch.resume),
            "trains": any(plan.launch.mode.trains for plan in self._models) or not self._models,
            "trains_again": sum(plan.launch.mode.trains for plan in self._models) > 1,
            "evaluates": launch.mode.evaluates,
            "evaluated": list(dict.fromkeys(evaluated)),
        }

    def _static_splits(self) -> list[NamedSplit]:
        return [split for plan in self._models for split in _opened_splits(plan)]

    def plans(self, facts: Mapping[str, Any]) -> Sequence[Plan]:
        for name, dataset in facts["datasets"].items():
            function = type("Function", (_Function,), {"__module__": dataset["module"]})
            self._functions[name] = function(dataset["records"])
            self._metadata[name] = SimpleNamespace(**_with_integer_ids(dataset["metadata"]))
            if dataset["line"] and dataset["line"]["is_own"]:
                self._lines[name] = place_of(Frame(**dataset["line"]), self._config.path)
        if facts["cfg"] is None:
            return []

        uses = facts["uses"]
        trains = facts["trains"]
        static = next((plan for plan in self._models if plan.launch.mode.trains == trains), None)
        config = self._real_config(facts, static)
        datasets = [self._dataset_use(use, config) for use in uses]
        seen = {(dataset.name, dataset.role) for dataset in datasets}
        for split in _opened_splits(static) if static else ():
            if (split.name, split.role) not in seen:  # it is not reached yet
                use = DatasetUse(split.name, split.role, split.place, split.catalog, split.handling)
                datasets.append(self._with_real_records(use))
        evaluates = any(dataset.role is Role.EVAL for dataset in datasets)
        run = ModelRun(
            config,
            Place(config.path),
            static.launch.devices if static else 1,
            mode=_mode(trains=trains, evaluates=evaluates),
            stage=Stage.TRAINED if trains else Stage.BUILT,
            datasets=datasets,
            loads=_loads(facts, config),
            predicts=not trains,
            unread_keys=_unread_keys(facts, static),
        )
        run.assume_unknown_weights()  # the script may also load some without a checkpointer
        trace = static.trace if isinstance(static, RunPlan) else ScriptTrace()
        plans = [self._plan(trace, run)]
        for other in self._models:
            if other is not static and isinstance(other, RunPlan):  # such as a predictor that evaluates after training
                datasets = list(map(self._with_real_records, other.model_run.datasets))
                plans.append(self._plan(other.trace, replace(other.model_run, datasets=datasets)))
        return plans

    def place_of_dataset(self, name: str) -> Place | None:
        return self._lines.get(name)

    def _plan(self, trace: ScriptTrace, run: ModelRun) -> Plan:
        return run_plan(trace, run, self._launch, self._package.definitions, self._zoo)

    def _with_real_records(self, dataset: DatasetUse) -> DatasetUse:
        return dataset._replace(catalog=self._catalog) if dataset.name in self._functions else dataset

    def _real_config(self, facts: Mapping[str, Any], static: ModelPlan | None) -> YacsConfig | LazyTree:
        known = static.settings.config if static else self._config
        root = _nodes(facts["cfg"], known.root, Place(self._config.path), ())
        if facts["is_lazy"]:
            return LazyTree.of(self._config, root, overrides=())
        config = YacsConfig(self._config.path, root, known.documents, known.inclusions, defaults=self._package.defaults)
        config.project = known.project if isinstance(known, YacsConfig) else None
        return config

    def _dataset_use(self, use: Mapping[str, Any], config: Config) -> DatasetUse:
        role = Role.TRAIN if use["trains"] else Role.EVAL
        known = next((one for one in self._static_splits() if one.name == use["name"] and one.role is role), None)
        handling = known.handling if known else Handling(default_mapper=use["mapper_follows_cfg"], scorers=frozenset())
        handling = replace(
            handling,
            maps=use["opens_files"],
            default_mapper=handling.default_mapper and use["default_mapper"],
            scored="COCOEvaluator" in use["evaluators"],
        )
        listed = config.root.at(*_DATASET_KEYS[role])
        place = known.place if known else listed.place if listed else Place(config.path)
        return DatasetUse(use["name"], role, place, self._catalog, handling)


def _opened_splits(plan: ModelPlan) -> list[NamedSplit]:
    try:
        return [split for split in plan.splits if split.opened]
    except Unknown:
        return []


def _entry(config: Config, launch: Launch) -> Entry:
    """Return the code to run. For a config without its script, it is empty."""
    entry = entry_of(launch)
    if entry is None or not (entry.module or os.path.isfile(entry.script)):
        if not isinstance(config, ScriptConfig) or config.is_lazy_file:
            return Entry()
        entry = Entry(script=os.path.abspath(config.path))
    return as_written(entry, launch)


def _nodes(value: Any, known: Node | None, script: Place, route: tuple[Any, ...]) -> Node:
    """Return a value of the real cfg as a tree. It is placed where the static check has seen it being set."""
    is_changed = known is not None and known.place.is_default and not isinstance(value, dict) and known.plain() != value
    if known is None or is_changed:
        place = key_place = script._replace(route=".".join(map(str, route)) or None)
    else:
        place, key_place = known.place, known.key_place
    if isinstance(value, dict) and value.keys() == {UNKNOWN}:
        return unknown_node(f"it is a {value[UNKNOWN]}", place)
    if isinstance(value, dict):
        value = {key: _nodes(item, known and known.at(key), script, (*route, key)) for key, item in value.items()}
    elif isinstance(value, list):
        value = [_nodes(item, None, place, ()) for item in value]
    elif route[-1:] == (TARGET,):
        value = target_name(value)
    return Node(value, place, key_place)


def _with_integer_ids(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a JSON object are strings, but those of `thing_dataset_id_to_contiguous_id` are integers."""
    restored = dict(metadata)
    for key, table in metadata.items():
        if key.endswith("_id") and isinstance(table, dict):
            with suppress(ValueError):
                restored[key] = {int(number): value for number, value in table.items()}
    return restored


def _mode(*, trains: bool, evaluates: bool) -> Mode:
    if trains:
        return Mode.TRAIN_AND_EVAL if evaluates else Mode.TRAIN
    return Mode.EVAL if evaluates else Mode.INFER


def _loads(facts: Mapping[str, Any], config: Config) -> list[WeightsLoad]:
    path = facts["weights"]
    if not path:
        return []
    for route in _WEIGHTS_KEYS:
        if (node := config.root.at(*route)) and node.value == path:
            return [WeightsLoad(node.setting(".".join(route)))]
    return [WeightsLoad(Setting("the checkpoint", path, Place(config.path)))]


def _unread_keys(facts: Mapping[str, Any], static: ModelPlan | None) -> dict[str, str]:
    """Return the keys that the user's code may ignore, each with the reason."""
    unread = dict(static.model_run.unread_keys) if isinstance(static, RunPlan) else {}
    if not (facts["is_lazy"] or facts["builds_from_cfg"]):
        unread["MODEL."] = "the trainer builds its own model"
    if not (static or facts["is_lazy"] or facts["has_stock_solver"]):
        unread["SOLVER."] = "the script builds its own optimizer or schedule"
    if not (facts["uses"] or facts["is_lazy"]):
        unread["DATASETS.TRAIN"] = "the script builds its own loader"
    if all(use["keeps_labels"] for use in facts["uses"]):
        return {key: reason for key, reason in unread.items() if reason != MAY_BE_RELABELED.get(key)}
    return {**unread, **MAY_BE_RELABELED}
