"""How `--smoke` starts a run of MMDetection, and how it reads what `probe/` hands back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from detcheck.config.nodes import Node
from detcheck.config.unknown import unknown_node
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.topic import Topic
from detcheck.frameworks.common.probe.messages import Entry, Failed, Frame, Stage
from detcheck.frameworks.common.smoke import (
    SmokeTest,
    as_written,
    definition_at,
    entry_of,
    require_training_or_evaluation,
)
from detcheck.frameworks.mmdetection.config.merging import TupleNode
from detcheck.frameworks.mmdetection.data.recorded import LoadedDataset, RecordedSplit
from detcheck.frameworks.mmdetection.data.splits import Context, DatasetSplit
from detcheck.frameworks.mmdetection.plan import Plan3
from detcheck.frameworks.mmdetection.probe.takeover import OBJECT, TUPLE
from detcheck.frameworks.mmdetection.recognition import Kind, kind_of
from detcheck.utils.records import replace

_STOCK_SCRIPTS = (("tools", "train.py"), ("tools", "test.py"))
_VALIDATION = ("val_cfg", "val_dataloader", "val_evaluator")


class MMDetectionSmokeTest(SmokeTest):
    probe = Path(__file__).with_name("probe")
    package = "mmdet"
    extends_static_plan = True

    def __init__(self, plan: Plan) -> None:
        if not isinstance(plan, Plan3):
            raise Unknown("--smoke is not available for MMDetection 2.x")
        require_training_or_evaluation(plan.launch)
        if not os.path.isfile(plan.config):
            raise Unknown("--smoke is not available for a cfg in memory", step="give the script or the config file")
        self._plan = plan
        self.entry = self._entry()
        known_datasets: list[str] = []
        sorts_categories = True
        with suppress(Unknown):
            known_datasets = [split.name for split in plan.datasets if _is_known(split)]
            sorts_categories = any(metric.get("sort_categories") for metric in plan.metrics)
        self.details = {
            "stock": self._stock_arguments(),
            "devices": plan.launch.devices,
            "known_datasets": known_datasets,
            "metric_has_other_labels": sorts_categories,
        }

    def _entry(self) -> Entry:
        """Return the user's script. `mim` and the shell scripts only start a stock script, which the probe replaces."""
        launch = self._plan.launch
        if kind_of(self._plan.config) is Kind.SCRIPT:
            return as_written(Entry(os.path.abspath(self._plan.config), arguments=[*(launch.arguments or ())]), launch)
        entry = entry_of(launch)
        if entry is None or entry.module == "mim":
            return Entry()
        if entry.script and (not os.path.isfile(entry.script) or os.path.samefile(entry.script, self._plan.config)):
            return Entry()
        if not all(override in entry.arguments for override in launch.overrides):
            entry.arguments += ["--cfg-options", *launch.overrides]  # only the last of these options counts
        return entry

    def _stock_arguments(self) -> dict[str, Any]:
        launch = self._plan.launch
        settings: dict[str, Any] = dict.fromkeys(_VALIDATION) if launch.mode is Mode.TRAIN else {}
        if launch.output:
            settings["work_dir"] = launch.output
        if launch.resume:
            settings.update(load_from=None if launch.resume == "auto" else launch.resume, resume=launch.mode.trains)
        config = os.path.abspath(self._plan.config)
        return {"config": config, "overrides": [*launch.overrides], "settings": settings, "trains": launch.mode.trains}

    def plans(self, facts: Mapping[str, Any]) -> Sequence[Plan]:
        context = self._plan.context
        config = context.config
        if facts["config"]:  # a Runner can also be built from single arguments
            place = Place(context.launch.entry_point or config.path, route="set when it runs")
            config = replace(config, root=_final_node(facts["config"], config.root, place))
        launch = replace(context.launch, mode=Mode.EVAL) if facts["phase"] == "test" else context.launch
        datasets = msgspec.convert(facts["datasets"], dict[str, LoadedDataset | None])
        self._plan = ObservedPlan(replace(context, config=config, launch=launch), datasets)
        return [self._plan]

    def is_own(self, frame: Frame) -> bool:
        is_stock = Path(frame.path).parts[-2:] in _STOCK_SCRIPTS and kind_of(frame.path) is not Kind.SCRIPT
        return frame.is_own and not is_stock

    def blame(self, failure: Failed) -> Place | None:
        """Return where the config names the innermost class that was running."""
        with suppress(Unknown):
            parts = self._plan.components
            if failure.stage is Stage.SAMPLES:  # all data loaders have steps of the same classes
                loader = failure.sample.rpartition(" of ")[2].partition(".")[0]
                parts = [part for part in parts if part.label.startswith(loader)]
            for name in filter(None, map(definition_at, reversed(failure.frames))):
                for part in parts:
                    if part.kind == name and part.type_node:
                        return part.place
        return None


class ObservedPlan(Plan3):
    """A run with its final config, and with the records of the user's own dataset classes."""

    def __init__(self, context: Context, datasets: Mapping[str, LoadedDataset | None]) -> None:
        super().__init__(context)
        self._loaded = datasets

    @cached_property
    def splits(self) -> Sequence[DatasetSplit]:
        return [self._with_records(split) for split in super().splits]

    def changed_code(self, finding: Finding, topic: Topic, subjects: Sequence[object]) -> Sequence[str]:
        """Records are what the user's class has really loaded, so its code leaves no doubt about them."""
        if topic is not Topic.READER:
            subjects = [subject for subject in subjects if not isinstance(subject, RecordedSplit)]
        return super().changed_code(finding, topic, subjects)

    def _with_records(self, split: DatasetSplit) -> DatasetSplit:
        loaded = self._loaded.get(split.name)
        return RecordedSplit(split, loaded, lambda: self.head) if loaded and not _is_known(split) else split


def _is_known(split: DatasetSplit) -> bool:
    """Return whether it is a stock class, or one whose files detcheck reads by itself."""
    with suppress(Unknown):
        return bool(split.dataset.spec or (split.format and not split.has_own_loader))
    return False


def _final_node(value: Any, known: Node | None, place: Place) -> Node:
    """Return a value of the real config as a tree. What the static check has got right keeps its node."""
    if isinstance(value, dict) and OBJECT in value:
        return known or unknown_node(f"it is of the type {value[OBJECT]}", place)
    is_tuple = isinstance(value, dict) and TUPLE in value
    value = value[TUPLE] if is_tuple else value
    entries = known.entries if known else {}
    items = known.items if known else []
    is_same = known is not None and known.value == value
    if isinstance(value, dict):
        is_same = is_same or bool(entries)
        value = {key: _final_node(item, entries.get(key), place) for key, item in value.items()}
    elif isinstance(value, list):
        is_same = is_same or 0 < len(items) == len(value)
        value = [_final_node(item, items[index] if is_same else None, place) for index, item in enumerate(value)]
    if known and is_same and not known.tag:
        return replace(known, value=value)
    at = known.place if known and known.tag else place
    return (TupleNode if is_tuple else Node)(value, at, known.key_place if known else at)
