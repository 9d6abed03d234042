"""`LazyConfig`: loading its files and overriding its values."""

from __future__ import annotations

import ast
import os
from functools import partial

from detcheck.config.nodes import InvalidBaseError, tree
from detcheck.config.unknown import UNKNOWN
from detcheck.core.errors import UsageError
from detcheck.core.place import Related
from detcheck.core.plan.sources import Input
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.config.lazy.interpolation import with_overrides
from detcheck.frameworks.detectron2.config.lazy.text import check_text
from detcheck.frameworks.detectron2.config.resolver import zoo_name_in
from detcheck.frameworks.detectron2.knowledge.package import zoo_values
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.script.context import Context, may_arrive
from detcheck.frameworks.detectron2.script.dict_config import DictConfig, LazyCall, to_omegaconf
from detcheck.frameworks.detectron2.script.registry import Registry
from detcheck.frameworks.detectron2.script.zoo import ZOO_FOLDER, moved_to
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.modules import Modules
from detcheck.pyeval.native import Native
from detcheck.pyeval.operations import require_members
from detcheck.pyeval.scopes import Module, Scope
from detcheck.pyeval.tracked import as_node
from detcheck.pyeval.values import Undecided, UnknownValue, Value, compute, require_known
from detcheck.rules.config.names import UndefinedName
from detcheck.utils.paths import display_path

CONFIG_MODULE = "detectron2._cfg_loader"  # stands for the __name__ with which LazyConfig.load runs a file
UNKNOWN_IN_TABLE = "<an object>"  # in the table of the model zoo, a value that is not plain data
_SHAPE_FIELDS = ("channels", "height", "width", "stride")
_USUAL_SECTIONS = ("model", "dataloader", "optimizer", "lr_multiplier", "train")


class LazyConfigs:
    def __init__(self, context: Context, registry: Registry, modules: Modules) -> None:
        self._context = context
        self._registry = registry
        self._modules = modules

    def table(self) -> dict[str, Value]:
        return {
            "LazyCall": Native(lambda _, target: LazyCall(self._context, target)),
            "LazyConfig.load": Native(self.load),
            "LazyConfig.load_rel": Native(self._load_relative),
            "LazyConfig.apply_overrides": Native(self._apply_overrides, has_side_effects=True),
            "ShapeSpec": Native(_shape_spec),
            "OmegaConf.create": Native(self._create),
            "DictConfig": Native(self._create),
        }

    def _create(self, interpreter: Interpreter, content: Value = None, **_: Value) -> Value:
        if content is None:
            content = {}
        if not isinstance(content, (dict, list, DictConfig)):
            raise Undecided(interpreter.unknown_from(content, "OmegaConf.create()"))
        return to_omegaconf(interpreter, self._context, content)

    def _convert_dict(self, interpreter: Interpreter, value: Value) -> Value:
        return to_omegaconf(interpreter, self._context, value) if isinstance(value, dict) else value

    def run_import(self, interpreter: Interpreter, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        """Evaluate an import in a config. There, a relative import names a file, which is run again each time."""
        if not (isinstance(node, ast.ImportFrom) and node.level and node.module):
            self._modules.run_import(node, scope)
            return
        parts = [os.pardir] * (node.level - 1) + node.module.split(".")
        path = display_path(os.path.join(os.path.dirname(interpreter.source.path), *parts) + ".py")
        module = self._run_file(interpreter, path)
        if module is None:
            module = interpreter.unknown(f"{path}, which does not exist")
            self._registry.allow_unknown_names(module)
            outcome = crashes(f"ImportError: Cannot import name {node.module}: {path} has to exist.")
            setting = Setting("the import", path, interpreter.place)
            missing = Input(setting, os.path.abspath(path), is_folder=False, if_missing=outcome)
            self._context.trace.missing_configs.append(missing)
        elif isinstance(module, Module) and not module.scope.star_imports:
            self._report_missing_names(interpreter, node, module)
        self._modules.import_from(module, node, scope, partial(self._convert_dict, interpreter))

    def _report_missing_names(self, interpreter: Interpreter, node: ast.ImportFrom, module: Module) -> None:
        for alias in node.names:
            if alias.name != "*" and alias.name not in module.scope.names:
                message = f"{module.name} has no {alias.name}"
                finding = UndefinedName.at(interpreter.place, message, crashes(f"KeyError: '{alias.name}'"))
                self._context.report_crash(interpreter, finding, "KeyError")

    def _new_module(self, interpreter: Interpreter, path: str) -> Module:
        scope = self._modules.new_scope(path, CONFIG_MODULE, partial(self.run_import, interpreter))
        return Module(path, scope, load_submodule=lambda _: None)

    def _run_file(self, interpreter: Interpreter, path: str) -> Value | None:
        """Return a config file as a module, an unknown value if it cannot be read, or None if it does not exist."""
        if not os.path.isfile(path):
            return None
        shown_path = display_path(path)
        self._context.script.inclusions.setdefault(shown_path, Related(interpreter.place, "included here"))
        self._context.trace.findings += check_text(shown_path, interpreter.system.launch.environment)
        if self._modules.is_running(path):
            message = f"{shown_path} imports itself, through this line"
            raise InvalidBaseError(interpreter.place, message, "RecursionError: maximum recursion depth exceeded")
        module = self._new_module(interpreter, path)
        if not self._modules.execute(path, module.scope):
            return interpreter.unknown(f"{path}, which is not read")
        return module

    def _zoo_module(self, interpreter: Interpreter, path: str, zoo_name: str) -> Value | None:
        """Return a config of the model zoo as a module. Its values belong to the line that loads it."""
        place = interpreter.place._replace(route=zoo_name)
        if file := self._context.package.zoo_file(zoo_name):  # the user's copy may be a fork, or an old release
            loaded = self._run_file(interpreter, os.path.abspath(file))
            if not isinstance(loaded, Module):
                return loaded
            config = self.collect(interpreter, loaded.scope.names)
            if not _has_only_known_keys(config):
                return loaded  # nodes cannot say that a dict may have more keys
            root = as_node(interpreter, config, place)
        elif values := zoo_values(zoo_name):
            interpreter.spend(500)
            root = tree(values, place)
            for _, node in root.walk(""):
                if node.value == UNKNOWN_IN_TABLE:
                    node.tag = UNKNOWN
        else:
            return None
        module = self._new_module(interpreter, path)
        for name, slot in DictConfig(interpreter, self._context).fill(interpreter, moved_to(root, place)).slots.items():
            value = slot.value
            module.scope.names[name] = value.copy(interpreter) if isinstance(value, DictConfig) else value
        return module

    def load(self, interpreter: Interpreter, filename: Value, keys: Value = None) -> Value:
        """Model `LazyConfig.load`."""
        path = compute(os.fspath, require_known(filename))
        module = self._find_module(interpreter, path)
        if not isinstance(module, Module):
            cause = interpreter.unknown(f"the content of {path}")
            self._registry.allow_unknown_names(cause)
            return cause
        if keys is None:
            return self.collect(interpreter, module.scope.names)
        if isinstance(keys, str):
            return self._convert_dict(interpreter, module.get(interpreter, keys))
        names = _require_strings(interpreter, keys)
        return tuple(self._convert_dict(interpreter, module.get(interpreter, name)) for name in names)

    def _find_module(self, interpreter: Interpreter, path: str) -> Value | None:
        file = interpreter.system.locate(path)
        if not path.endswith(".py"):
            return None
        if path.startswith(ZOO_FOLDER) or not os.path.isfile(file):
            zoo_name = zoo_name_in(path, self._context.package)
            if zoo_name:
                return self._zoo_module(interpreter, file, zoo_name)
        module = self._run_file(interpreter, file)
        if module is None and "://" not in path:
            named = interpreter.system.from_root(path)
            outcome = crashes(f"FileNotFoundError: [Errno 2] No such file or directory: '{named}'")
            setting = Setting("the config to load", named, interpreter.place)
            self._context.report_missing_config(setting, outcome, may_arrive(interpreter, named))
        return module

    def _load_relative(self, interpreter: Interpreter, filename: str, keys: Value = None) -> Value:
        folder = os.path.dirname(os.path.abspath(interpreter.source.path))
        return self.load(interpreter, os.path.join(folder, filename), keys)

    def collect(self, interpreter: Interpreter, variables: dict[str, Value]) -> DictConfig:
        """Return the config that the global variables of a file make up: all of its public dicts."""
        config = DictConfig(interpreter, self._context)
        for name, value in variables.items():
            may_be_dict = isinstance(value, UnknownValue) and name in _USUAL_SECTIONS
            if (may_be_dict or isinstance(value, (DictConfig, dict))) and not name.startswith("_"):
                config.set_item(interpreter, name, value)
        return config

    def _apply_overrides(self, interpreter: Interpreter, cfg: Value, overrides: Value) -> Value:
        words = _require_strings(interpreter, overrides)
        if isinstance(cfg, DictConfig) and words:
            try:
                root = with_overrides(as_node(interpreter, cfg, interpreter.place), words, self._context.script.path)
            except UsageError:
                raise Undecided from None
            cfg.fill(interpreter, root)
        return cfg


def _has_only_known_keys(value: Value) -> bool:
    if isinstance(value, DictConfig):
        return value.is_complete and all(_has_only_known_keys(slot.value) for slot in value.slots.values())
    return not isinstance(value, list) or all(map(_has_only_known_keys, value))


def _shape_spec(interpreter: Interpreter, /, *args: Value, **kwargs: Value) -> dict[str, Value]:
    return dict.fromkeys(_SHAPE_FIELDS) | dict(zip(_SHAPE_FIELDS, args, strict=False)) | kwargs


def _require_strings(interpreter: Interpreter, sequence: Value) -> list[str]:
    items = require_known(require_members(interpreter, sequence))
    if not all(isinstance(item, str) for item in items):
        raise Undecided
    return list(items)
