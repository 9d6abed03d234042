"""Turns a Detectron2 config of any kind into its plans.

It is apart from `__init__.py`, which every check of a YAML file imports, because importing the plans takes time.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detcheck.config.config import Config
from detcheck.config.nodes import ConfigError, Node, tree
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role
from detcheck.environment.finder import Installation, InstallationFinder
from detcheck.frameworks.detectron2.config import live
from detcheck.frameworks.detectron2.config.lazy.text import require_readable
from detcheck.frameworks.detectron2.config.lazy.tree import LazyTree
from detcheck.frameworks.detectron2.config.resolver import Resolver, YacsConfig
from detcheck.frameworks.detectron2.knowledge.package import Package, zoo_values
from detcheck.frameworks.detectron2.knowledge.version import with_source_version
from detcheck.frameworks.detectron2.plan.lazy import LazyPlan
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.frameworks.detectron2.project.project import Project, Surroundings
from detcheck.frameworks.detectron2.project_catalog import PackageModules, ProjectCatalog
from detcheck.frameworks.detectron2.script.plan import ScriptPlan, script_plans
from detcheck.frameworks.detectron2.script.trace import ScriptConfig
from detcheck.frameworks.detectron2.settings.lazy import LazySettings
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings, own_class_names
from detcheck.utils.paths import display_path
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix

if TYPE_CHECKING:
    from detcheck.frameworks.common.smoke import SmokeTest
    from detcheck.frameworks.detectron2.project.finder import ProjectFinder
    from detcheck.frameworks.detectron2.script.dataset_modules import ImportedModules

_MARKER_FILE = "config/defaults.py"
_MAIN_SECTIONS = ("MODEL", "SOLVER", "DATASETS", "INPUT", "DATALOADER")
_DETECTOR_PARTS = ("ROI_HEADS", "RPN", "RETINANET", "RESNETS", "FPN", "SEM_SEG_HEAD")
_KEYS_OF_VERSION_1 = {"MODEL.WEIGHT", "TEST.AUG_ON"}
_NAME_OF_A_BASE = regex(r"(?<![A-Za-z])(?:[Bb]ases?|BASE|[Cc]ommon|[Ss]hared|[Dd]efaults?)(?![a-z])")


class Reading:
    """Implements the methods of `Framework` that have the same names, and caches the files that it has read."""

    def __init__(self) -> None:
        self._resolver = Resolver()
        self._installations = InstallationFinder("detectron2", _MARKER_FILE, completed_by=with_source_version)
        self._modules = PackageModules()
        self._packages: dict[Path | None, Package] = {}

    @cached_property
    def _projects(self) -> ProjectFinder:
        from detcheck.frameworks.detectron2.project.finder import ProjectFinder

        return ProjectFinder()

    @cached_property
    def _imported_modules(self) -> ImportedModules:
        from detcheck.frameworks.detectron2.script.dataset_modules import ImportedModules

        return ImportedModules()

    def _package(self, installation: Installation) -> Package:
        if installation.folder not in self._packages:
            self._packages[installation.folder] = Package(installation.folder)
        return self._packages[installation.folder]

    def resolve(self, path: str, launch: Launch) -> Config:
        assumed = self._installations.find(launch, [path])
        config = self._resolve(path, launch, assumed)
        installation = self._installation(config, launch)
        if installation.folder != assumed.folder:  # a base, or the script, leads to another copy of Detectron2
            config = self._resolve(path, launch, installation)
        if isinstance(config, YacsConfig):
            return self._with_project(config, launch, installation)
        assert isinstance(config, ScriptConfig)
        for run in config.trace.runs:
            if isinstance(run.config, YacsConfig):
                run.config.project = self._project(run.config, launch, installation)
        return config

    def _installation(self, config: Config, launch: Launch) -> Installation:
        """Return the copy of Detectron2 for a config. A script may put one on `sys.path`, as on Colab."""
        installation = self._installations.find(launch, [config.path, *config.inclusions])
        if not isinstance(config, ScriptConfig) or launch.framework_path:
            return installation
        folders = config.trace.folders_searched_first
        if installation.folder is None:
            folders = [*folders, *config.trace.folders_searched_last]
        for folder in folders:
            if Path(folder, "detectron2", _MARKER_FILE).is_file():
                return self._installations.find(replace(launch, framework_path=folder))
        return installation

    def _project(self, config: YacsConfig, launch: Launch, installation: Installation) -> Project:
        find = partial(self._surroundings, [config.path, *config.inclusions], launch, installation)
        keys = [key for name, node in config.unknown.items() for key, _ in node.walk(name)]
        imported = [os.path.abspath(path) for path in config.documents]
        return Project(find, keys, list(own_class_names(config.root).values()), imported)

    def _surroundings(self, files: Sequence[str], launch: Launch, installation: Installation) -> Surroundings:
        return self._projects.surroundings(files, launch, installation.environment, installation.folder)

    def _with_project(self, config: YacsConfig, launch: Launch, installation: Installation) -> YacsConfig:
        """Return a config file, merged again over the defaults of its project if it uses any."""
        package = self._package(installation)
        project = self._project(config, launch, installation)
        added = project.added_keys(package.defaults)
        if added.keys:
            extended = self._resolver.resolve(config.path, launch, package, added)
            extended.added = {name: node for name, node in config.unknown.items() if name not in extended.unknown}
            config = extended
        config.project = project
        return config

    def _resolve(self, path: str, launch: Launch, installation: Installation) -> Config:
        package = self._package(installation)
        launch = replace(launch, environment=installation.environment)
        if not has_suffix(path, *PYTHON_SUFFIXES):
            return self._resolver.resolve(path, launch, package)
        from detcheck.frameworks.detectron2.script.reader import read_script

        require_readable(path, launch.environment)
        return read_script(path, launch, package, self._resolver, self._imported_modules)

    def zoo_config(self, name: str, launch: Launch) -> Config:
        """Return a config of the model zoo by its path under `configs/`."""
        if has_suffix(name, ".py"):
            root = tree(zoo_values(name), Place(name))
            return LazyTree.of(Config(name, root), root, ())
        config = self._resolver.zoo(name, self._package(self._installations.find(launch, [])))
        if config is None:
            raise Unknown("it cannot be read from your copy of Detectron2", step="give the path of its file")
        return config

    def from_object(self, cfg: Mapping[Any, Any], launch: Launch) -> Config | None:
        installation = self._installations.find(launch)
        config = live.resolve(cfg, launch, self._package(installation))
        if isinstance(config, YacsConfig):
            config.project = self._project(config, launch, installation)
        return config

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        if isinstance(config, YacsConfig):
            _require_current_format(config)
        return self._plans(config, launch)

    def plan_to_run(self, path: str, launch: Launch) -> tuple[Config, Plan] | None:
        if not has_suffix(path, *PYTHON_SUFFIXES):
            return None
        installation = self._installations.find(launch, [path])
        package = self._package(installation)
        place = Place(display_path(path))
        script = ScriptConfig(place.path, Node({}, place, place), defaults=package.defaults)
        return script, ScriptPlan(script, replace(launch, environment=installation.environment), package.definitions)

    def smoke_test(self, config: Config, launch: Launch) -> SmokeTest:
        from detcheck.frameworks.detectron2.smoke import Detectron2SmokeTest

        package = self._package(self._installation(config, launch))
        is_unread = isinstance(config, ScriptConfig) and not config.trace.runs
        plans = [] if is_unread else self._plans(config, launch)
        return Detectron2SmokeTest(config, launch, plans, package, partial(self._resolver.zoo, package=package))

    def dataset_plan(self, config: Config, launch: Launch) -> Plan:
        return max(self._plans(config, launch), key=_count_model_datasets)

    def _plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        installation = self._installation(config, launch)
        package = self._package(installation)
        launch = replace(launch, environment=installation.environment)
        zoo = partial(self._resolver.zoo, package=package)
        if isinstance(config, ScriptConfig):
            return script_plans(config, launch, package.definitions, zoo)
        if isinstance(config, LazyTree):
            return [LazyPlan(LazySettings(config), launch, package.definitions, zoo)]
        assert isinstance(config, YacsConfig)
        plan = YacsPlan(YacsSettings(config), launch, package.definitions, zoo)
        if config.project and not plan.is_live:
            plan.catalog = ProjectCatalog(launch, config.project, package, self._modules)
        return [plan]

    def is_standalone(self, config: Config) -> bool:
        if isinstance(config, ScriptConfig):
            return bool(config.trace.runs)
        assert isinstance(config, YacsConfig)
        # Every key has a default, so a base resolves like a whole config. Only what it sets, and its name, differ.
        is_set = YacsSettings(config).is_set
        if not (is_set("DATASETS.TRAIN") or is_set("DATASETS.TEST")):
            return False
        if is_set("OUTPUT_DIR") or (is_set("MODEL.WEIGHTS") and is_set("MODEL.META_ARCHITECTURE")):
            return True
        path = Path(config.path).absolute()
        return not (_NAME_OF_A_BASE.search(path.stem) or _NAME_OF_A_BASE.fullmatch(path.parent.name.strip("_")))

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        from detcheck.frameworks.detectron2 import command

        script = command.read_script_command(words, launch)
        if script and (not command.names_config(words) or self._is_analyzed(*script)):
            return script
        return command.read_command(words, launch)

    def _is_analyzed(self, path: str, launch: Launch) -> bool:
        """Return whether the models of a script are known. If not, it is assumed to work like `train_net.py`."""
        try:
            script = self.resolve(path, launch)
        except (ConfigError, Unknown):
            return False
        return isinstance(script, ScriptConfig) and bool(script.trace.runs) and not script.trace.cfg_escaped


def _count_model_datasets(plan: Plan) -> int:
    return len([split for split in plan.splits if split.role is not Role.TEST])


def _require_current_format(config: YacsConfig) -> None:
    """Raise `Unknown` for a file that only has the syntax of a Detectron2 config, as those of other yacs users do."""
    is_set = YacsSettings(config).is_set
    has_version = is_set("VERSION")
    if config.root.get("VERSION") == 1 or (not has_version and config.unknown.keys() & _KEYS_OF_VERSION_1):
        reason = "it is in the format from before Detectron2's release, or in that of maskrcnn-benchmark"
        raise Unknown(reason, step="convert it with detectron2.config.upgrade_config")
    is_detector = has_version or any(is_set(f"MODEL.{part}") for part in _DETECTOR_PARTS)
    sections = [name for name in _MAIN_SECTIONS if name not in config.mistyped]
    if not any(map(is_set, sections)) or (config.unknown and not is_detector):
        raise Unknown("it does not look like a Detectron2 config")
