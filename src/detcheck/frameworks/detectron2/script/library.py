"""Puts the models of Detectron2's API together, as the `Library` with which `pyeval` evaluates a script."""

from __future__ import annotations

import os

from detcheck.core.launch import Launch
from detcheck.frameworks.detectron2.data.edited_copy import edited_copy
from detcheck.frameworks.detectron2.project.finder import editable_extension
from detcheck.frameworks.detectron2.script.arguments import check_call
from detcheck.frameworks.detectron2.script.catalogs import Catalogs
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.data_loaders import DataLoaders
from detcheck.frameworks.detectron2.script.datasets import Datasets
from detcheck.frameworks.detectron2.script.engine import Engine
from detcheck.frameworks.detectron2.script.evaluation import Evaluation
from detcheck.frameworks.detectron2.script.extensions import built_in_adder, resource_filename
from detcheck.frameworks.detectron2.script.ground_truth import GroundTruth
from detcheck.frameworks.detectron2.script.lazy import LazyConfigs
from detcheck.frameworks.detectron2.script.lazy_runs import LazyRuns
from detcheck.frameworks.detectron2.script.merging import CfgNode
from detcheck.frameworks.detectron2.script.models import Models
from detcheck.frameworks.detectron2.script.zoo import ModelZoo
from detcheck.pyeval.interpreter import Interpreter, Library
from detcheck.pyeval.native import Native
from detcheck.pyeval.script import Script
from detcheck.pyeval.tracked import as_node
from detcheck.pyeval.values import AbstractValue, Call, UnknownValue, Value, require_known
from detcheck.utils.patterns import regex

# Functions without a model that register datasets or change a config.
_HAS_SIDE_EFFECTS = regex(
    r"detectron2\.projects\.|.*\.(register_|add_|upgrade_)\w*$"
    r"|OmegaConf\.(update|merge|unsafe)|.*\.OmegaConf\.(update|unsafe)"
)


class Detectron2Library(Library):
    """It has the state of one evaluation, which is `script`. Raises `ConfigError` if the file cannot be read."""

    packages = ("detectron2", "omegaconf", "yacs", "fvcore")

    def __init__(self, context: Context, launch: Launch) -> None:
        self._context = context
        self.script = Script(context.script.path, launch, self, context.module_files)
        self.latest_cfg: CfgNode | None = None  # the last result of get_cfg()
        self._imported_packages: set[str] = set()
        self._defaults: CfgNode | None = None  # made only if the script imports it
        self.datasets = Datasets(context, edited_copy(launch.environment))
        self._catalogs = Catalogs(context, self.datasets)
        self._zoo = ModelZoo(context)
        models = Models(context, self.datasets)
        self.ground_truth = GroundTruth(context, self.datasets)
        evaluation = Evaluation(context, models, self.ground_truth)
        self._loaders = DataLoaders(context, models, self.datasets)
        self.lazy_configs = LazyConfigs(context, self.datasets.registry, self.script.modules)
        self.lazy_runs = LazyRuns(context, models, self.datasets, self.ground_truth)
        self._table: dict[str, Value] = {
            **self._catalogs.table(),
            **models.table(),
            **evaluation.table(),
            **self._loaders.table(),
            **self.lazy_configs.table(),
            **self.lazy_runs.table(),
            **Engine(context, models, self._loaders, evaluation).table(),
            "get_cfg": Native(self._get_cfg),
            "CfgNode": Native(self._new_cfg_node),
            "get_config": Native(self._get_config),
            "get_config_file": Native(self._zoo.get_config_file),
            "get_checkpoint_url": Native(self._zoo.get_checkpoint_url),
        }
        for name, value in self._table.items():
            if isinstance(value, Native):
                value.name = name

    def lookup(self, dotted_name: str) -> Value | None:
        """Look up a name without its module, because most can be imported from several modules."""
        parts = dotted_name.split(".")
        if dotted_name == "pkg_resources.resource_filename":
            return Native(resource_filename)
        if dotted_name == "detectron2.config.defaults._C":
            return self._shared_defaults()
        if parts[:2] == ["detectron2", "projects"] or parts[0] not in self.packages:
            return built_in_adder(self._context, dotted_name)
        if len(parts) == 1:
            return None
        is_class_member = parts[-2][:1].isupper()
        return self._table.get(".".join(parts[-2:]) if is_class_member else parts[-1])

    def has_modeled_members(self, dotted_name: str) -> bool:
        parts = dotted_name.split(".")
        return parts[0] in self.packages and any(name.startswith(f"{parts[-1]}.") for name in self._table)

    def is_harmless(self, dotted_name: str) -> bool:
        return dotted_name.partition(".")[0] in self.packages and not _HAS_SIDE_EFFECTS.match(dotted_name)

    def on_unknown_code(self, cause: UnknownValue) -> None:
        self.datasets.registry.allow_unknown_names(cause)

    def on_import(self, interpreter: Interpreter, dotted_name: str) -> None:
        self.datasets.first_imports.note(interpreter, dotted_name)
        package = dotted_name.partition(".")[0]
        if package not in self._imported_packages:
            self._imported_packages.add(package)
            self._allow_editable_import(interpreter, package)

    def _allow_editable_import(self, interpreter: Interpreter, package: str) -> None:
        """Let the script import a project that `pip install -e` has installed, like its own code."""
        system = interpreter.system
        if package not in self.packages and (folder := editable_extension(system.launch.environment, package)):
            system.initial_search_path.append(os.path.dirname(folder))
            system.search_path.append(os.path.dirname(folder))

    def on_call(self, interpreter: Interpreter, callee: AbstractValue, call: Call) -> None:
        check_call(self._context, interpreter, callee, call)
        self._catalogs.on_call(interpreter, callee, call)
        self._loaders.transforms.on_call(interpreter, callee, call)

    def _shared_defaults(self) -> CfgNode:
        """Return Detectron2's `_C`. Some projects add their keys to it, and `get_cfg` then copies those too."""
        if self._defaults is None:
            self._defaults = self._get_cfg(self.script.interpreter)
            self._defaults.is_shared = True
        return self._defaults

    def _get_cfg(self, interpreter: Interpreter) -> CfgNode:
        if self._defaults is None:
            cfg = CfgNode(interpreter, self._context)
            cfg.fill_defaults(interpreter)
        else:
            cfg = self._defaults.copy(interpreter)
        self.latest_cfg = cfg
        return cfg

    def _new_cfg_node(self, interpreter: Interpreter, init_dict: Value = None, new_allowed: Value = False) -> Value:
        if isinstance(init_dict, CfgNode):
            return init_dict.copy(interpreter)
        cfg = CfgNode(interpreter, self._context)
        cfg.fill(interpreter, as_node(interpreter, require_known(init_dict), interpreter.place))
        cfg.flags["new_allowed"] = new_allowed
        return cfg

    def _get_config(self, interpreter: Interpreter, config_path: Value, trained: Value = False) -> Value:
        file = self._zoo.get_config_file(interpreter, config_path)
        if not isinstance(file, str):
            return file
        url = self._zoo.get_checkpoint_url(interpreter, config_path) if require_known(trained) else None
        if file.endswith(".py"):
            cfg = self.lazy_configs.load(interpreter, file)
            if url is not None:
                cfg.get(interpreter, "train").set(interpreter, "init_checkpoint", url)
        else:
            cfg = self._get_cfg(interpreter)
            cfg.merge_from_file(interpreter, file)
            if url is not None:
                cfg.get(interpreter, "MODEL").set(interpreter, "WEIGHTS", url)
        return cfg
