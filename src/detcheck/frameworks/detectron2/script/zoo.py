"""`model_zoo`: the paths of its configs and the URLs of its weights."""

from __future__ import annotations

import os
from collections.abc import Collection

from detcheck.config.nodes import Node
from detcheck.core.place import Place
from detcheck.core.vocabulary import Suggestion, Vocabulary
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.rules import NotInModelZoo
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.values import Value

ZOO_FOLDER = "detectron2/model_zoo/configs/"  # stands for that folder of the installed package


class ModelZoo:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._reported_names: set[str] = set()  # a script usually asks for the config and the weights by one name

    def get_config_file(self, interpreter: Interpreter, config_path: Value) -> Value:
        if not isinstance(config_path, str):
            return interpreter.unknown_from(config_path, "a name in the model zoo")
        package = self._context.package
        name = os.path.normpath(config_path).replace(os.sep, "/")
        if name in package.zoo_names or package.zoo_file(name):
            return ZOO_FOLDER + name
        if os.path.isabs(name):
            return name  # Detectron2 uses os.path.join, which then drops its own folder
        if not name.startswith(("quick_schedules/", "..")):  # these are not in the built-in table
            self._report(interpreter, config_path, f"{name} not available in Model Zoo!", package.zoo_names)
        return interpreter.unknown(f"{name} of the model zoo")

    def get_checkpoint_url(self, interpreter: Interpreter, config_path: Value) -> Value:
        if not isinstance(config_path, str):
            return interpreter.unknown_from(config_path, "a name in the model zoo")
        package = self._context.package
        name = config_path.replace(".yaml", "").replace(".py", "")
        if url := package.checkpoints.get(name):
            return url
        if not package.has_own_checkpoint(name):
            valid_names = [f"{known}.yaml" for known in package.checkpoints]
            self._report(interpreter, config_path, f"Pretrained model for {config_path} is not available!", valid_names)
        return interpreter.unknown(f"the weights of {config_path}")

    def _report(self, interpreter: Interpreter, name: str, error: str, valid_names: Collection[str]) -> None:
        if name in self._reported_names:
            return
        finding = NotInModelZoo.at(
            interpreter.argument_place("config_path"),
            f"the model zoo has no {name}",
            crashes(f"RuntimeError: {error}"),
            fix=_suggest(name, valid_names).fix or "name a file under configs/ of Detectron2",
        )
        self._context.report_crash(interpreter, finding, "RuntimeError")
        self._reported_names.add(name)


def _suggest(name: str, valid_names: Collection[str]) -> Suggestion:
    """Return what was probably meant by a typo, or by a name with a folder too many or too few."""
    typo = Vocabulary(valid_names).suggest(name)
    if typo.names:
        return typo
    return Suggestion(tuple(valid for valid in valid_names if name.endswith(valid) or valid.endswith(f"/{name}")))


def moved_to(node: Node, place: Place) -> Node:
    """Return a copy in which every value has this place. A value of the zoo belongs to the line that loads it."""
    value = node.value
    if isinstance(value, dict):
        value = {key: moved_to(entry, place) for key, entry in value.items()}
    elif isinstance(value, list):
        value = [moved_to(item, place) for item in value]
    return Node(value, place, place, node.tag)
