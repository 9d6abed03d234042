"""Turns a PaddleDetection config into its plan.

It is apart from `__init__.py`, which the checks of other frameworks import too, because importing the plans takes time.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from detcheck.config.config import Config
from detcheck.core.environment import Environment
from detcheck.core.errors import NotARun
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.environment.finder import InstallationFinder
from detcheck.frameworks.common.recognition import Unrelated, searchable
from detcheck.frameworks.paddle.config.edited import EditedConfig
from detcheck.frameworks.paddle.config.resolver import Resolver, is_static_graph
from detcheck.frameworks.paddle.dynamic import DynamicPlan, MixedPlan
from detcheck.frameworks.paddle.knowledge.registry import Registry
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.frameworks.paddle.static_graph.leftovers import failure_from_leftovers
from detcheck.frameworks.paddle.static_graph.plan import StaticPlan
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix

# A file that sets fewer than three of these is a fragment of a config, and not a config with a missing part.
_PIECES = {
    "model": ("architecture",),
    "dataset": ("TrainDataset", "EvalDataset", "max_iters"),
    "reader": ("TrainReader", "EvalReader"),
    "schedule": ("epoch", "LearningRate"),
}
_TRACKERS = ("ByteTrack", "DeepSORT")
_STOCK_SCRIPT = regex(r"(?:.*[\\/])?tools[\\/](?:train|eval|infer|export_model)\.py")
# The stock scripts only copy their options into the config, and switch devices off.
_OPTION = regex(rb"""["']--(\w+)["']|cfg\W+(\w+)\W*= *FLAGS""")
_EDIT = regex(
    rb"""(?xm)
    cfg (?!\W+(?:use_\wpu|use_mlu|use_gcu|norm_type)) (?:\.\w+|\[[^]]+\])+ [ ]*  # a value of the config
        (?: [-+*/]?=(?!=|[ ]*FLAGS) | \.(?!get)\w+\( )                          # is set, or a method may change it
    | cfg\.update\( | merge_config\((?!FLAGS\.opt) | load_config\((?!FLAGS\.config) | dict_merge | setattr\(cfg
    | build_slim_model\(\s*cfg,(?!\s*FLAGS)
    | ^(?:from|import)[ ] (?!(?:__future__|ast|glob|os|sys|warnings|paddle|ppdet)\b)  # that module may change it
    | FLAGS\.(?:opt|config) [ ]* (?:\[|\.update|=(?!=))
    """
)


class Reading:
    """Implements the methods of `Framework` that have the same names, and caches the files that it has read."""

    def __init__(self) -> None:
        self._resolver = Resolver()
        self._installations = InstallationFinder("ppdet", "core/workspace.py", runs_on=["paddle"])
        self._registries: dict[Path | None, Registry] = {}
        self._versioned: dict[Environment, Environment] = {}

    def resolve(self, path: str, launch: Launch) -> Config:
        environment = self._installations.find(launch, [path]).environment
        launch = replace(launch, environment=environment)
        named = None if has_suffix(path, *PYTHON_SUFFIXES) else self._resolver.resolve(path, launch)
        if named and (is_static_graph(named.root) or not _may_edit(named, launch.entry_point)):
            return named
        from detcheck.frameworks.paddle.config.script import read_script

        return read_script(launch.entry_point or path, launch, self._resolver, named)

    def is_standalone(self, config: Config) -> bool:
        return not _absent_pieces(config)

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        absent = _absent_pieces(config)
        if len(absent) == len(_PIECES):
            if "slim" in config.root.entries:
                step = "give the training command with --slim_config after --"
                raise NotARun("it is a slim config, which is merged over another config", step=step)
            raise Unrelated("it is not a config of a framework that detcheck knows")
        if len(absent) > 1:
            raise NotARun(
                "it is a fragment: a config has at least three of a model, a dataset, a reader and a schedule",
                step="check a config that includes it",
            )
        if config.root.get("architecture") in _TRACKERS:
            raise NotARun("it describes a tracker, which is not trained", step="check the config of its detector")
        return [self.dataset_plan(config, launch)]

    def dataset_plan(self, config: Config, launch: Launch) -> Plan:
        package, environment = self._installations.find(launch, [config.path, *config.inclusions])
        if package not in self._registries:
            self._registries[package] = Registry(package)
        registry = self._registries[package]
        if registry.version and not environment.versions_of("ppdet"):
            # Configs share their loaded datasets only if they have the very same environment.
            environment = self._versioned.setdefault(environment, environment.with_version("ppdet", registry.version))
        if isinstance(config, EditedConfig) and config.mode and launch.mode.trains:
            launch = replace(launch, mode=config.mode)
        cfg = RunConfig(config, replace(launch, environment=environment), registry)
        if is_static_graph(config.root):
            return StaticPlan(cfg)
        return MixedPlan(cfg) if failure_from_leftovers(cfg) else DynamicPlan(cfg)


def _may_edit(config: Config, script: str | None) -> bool:
    """Evaluating a script takes time, so an unchanged stock script is left out."""
    code = searchable(script) if script else b""
    if not script or b"ppdet" not in code:
        return False
    options = {b"".join(groups).decode() for groups in _OPTION.findall(code)}
    replaces_a_key = any(name in config.root.entries for name in options)
    return replaces_a_key or not _STOCK_SCRIPT.fullmatch(script) or bool(_EDIT.search(code))


def _absent_pieces(config: Config) -> list[str]:
    return [piece for piece, keys in _PIECES.items() if config.root.entries.keys().isdisjoint(keys)]
