"""How `--smoke` starts a run of PaddleDetection, and how it reads what `probe/` hands back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from detcheck.config.nodes import tree
from detcheck.core.errors import Unknown
from detcheck.core.launch import Mode
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.frameworks.common.probe.frames import is_in
from detcheck.frameworks.common.probe.messages import Entry, Failed, Frame, Stage
from detcheck.frameworks.common.smoke import (
    SmokeTest,
    as_written,
    definition_at,
    entry_of,
    place_of,
    require_training_or_evaluation,
)
from detcheck.frameworks.paddle.config.edited import EditedConfig, assign
from detcheck.frameworks.paddle.dynamic import DynamicPlan, Paddle2Plan
from detcheck.frameworks.paddle.observed import Observed
from detcheck.frameworks.paddle.pipeline.operators import OPERATORS
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.frameworks.paddle.steps import NAME_THE_CHECKOUT
from detcheck.utils.records import replace
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix

_VERIFIED_FOLDERS = ("data/source", "data/transform", "modeling")  # the fingerprints cover their code
_WEIGHTS = (("weights",), ("pretrain_weights",))
_MODES = {
    ("TrainDataset", "EvalDataset"): Mode.TRAIN_AND_EVAL,
    ("TrainDataset",): Mode.TRAIN,
    ("EvalDataset",): Mode.EVAL,
}


class PaddleSmokeTest(SmokeTest):
    probe = Path(__file__).with_name("probe")
    package = "ppdet"
    extends_static_plan = True
    fatal_errors: Mapping[str, str] = {"inflateReset2": "FatalError: `Segmentation fault`, in inflateReset2"}

    def __init__(self, plan: Plan) -> None:
        if not isinstance(plan, Paddle2Plan):
            raise Unknown("--smoke is not available for the static graph of PaddleDetection")
        require_training_or_evaluation(plan.launch)
        self._plan = plan
        self._cfg = plan.cfg
        command = entry_of(plan.launch)
        if has_suffix(plan.config, *PYTHON_SUFFIXES):
            self.entry = as_written(command or Entry(script=os.path.abspath(plan.config)), plan.launch)
        else:
            self.entry = command or self._stock_command()
        steps = [inner for reader in plan.opened_readers for step in reader.steps for inner in step.walk()]
        self.details = {
            "trains": plan.launch.mode.trains,
            "unknown_datasets": [split.name for split in plan.splits if not split.has_known_class],
            "unknown_operators": sorted({step.class_name for step in steps if step.kind not in OPERATORS}),
        }

    def _stock_command(self) -> Entry:
        """Return the script of the user's checkout with its arguments. Without one, the probe does the same itself."""
        launch = self._cfg.launch
        if self._cfg.registry.package is None:
            raise Unknown("no copy of PaddleDetection was found", step=NAME_THE_CHECKOUT)
        arguments = ["-c", os.path.abspath(self._cfg.path)]
        if launch.mode is Mode.TRAIN_AND_EVAL:
            arguments.append("--eval")
        if launch.overrides:
            arguments += ["-o", *launch.overrides]
        script = self._stock_script("train.py" if launch.mode.trains else "eval.py")
        return Entry(script=script if os.path.isfile(script) else "", arguments=arguments)

    def _stock_script(self, name: str) -> str:
        package = self._cfg.registry.package
        is_checkout = package is not None and self.package in self._cfg.launch.environment.checkouts
        return os.path.abspath(package.parent / "tools" / name) if package and is_checkout else ""

    def plans(self, facts: Mapping[str, Any]) -> Sequence[Plan]:
        observed = msgspec.convert(facts, Observed)
        cfg = self._cfg
        root = cfg.root.copy()
        place = Place(cfg.launch.entry_point or cfg.path, route="set by the script")
        for route, value in observed.changes:
            # The stock scripts also copy all their options into the config.
            if route[0] in root.entries or route[0] in cfg.read_keys or len(route) > 1:
                assign(root, route, tree(value, place))
        launch = replace(cfg.launch, mode=_MODES[tuple(observed.splits)])
        config = replace(cfg.resolved, root=root)
        if isinstance(config, EditedConfig):
            # The real config has all values, but does not show which weights the script loads.
            config.unknown_edits = [edit for edit in config.unknown_edits if edit.route[:1] in _WEIGHTS]
            config.later_runs = []  # the probe says itself how far it gets
        return [DynamicPlan(RunConfig(config, launch, cfg.registry, observed))]

    def is_own(self, frame: Frame) -> bool:
        """The stock scripts are not the user's own, and the classes that a fork has added or changed are."""
        if frame.path in map(self._stock_script, ("train.py", "eval.py")):
            return False
        package = self._cfg.registry.package
        if package and any(is_in(frame.path, os.path.abspath(package / folder)) for folder in _VERIFIED_FOLDERS):
            name = definition_at(frame)
            return name in self._cfg.registry.changed_code([name])
        return frame.is_own

    def blame(self, failure: Failed) -> Place | None:
        """Return where the config names the innermost class that was running, or else the reader or the dataset."""
        if not failure.frames and self.entry.script:
            return place_of(Frame(self.entry.script, 1, "", is_own=True), self._cfg.path)
        with suppress(Unknown):
            built = self._plan.built_components if isinstance(self._plan, DynamicPlan) else []
            is_evaluating = failure.stage is Stage.PREDICTION or failure.sample.endswith("EvalDataset")
            reader = self._plan.readers[Role.EVAL if is_evaluating else Role.TRAIN]
            for frame in reversed(failure.frames):
                name = definition_at(frame)
                for component in (*reader.steps, *built):
                    if name == component.class_name:
                        return component.place
            if failure.stage is Stage.SAMPLES:
                return reader.component.place
        return None
