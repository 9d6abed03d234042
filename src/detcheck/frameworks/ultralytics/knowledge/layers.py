"""The names that a model YAML may give to its layers, from the source of the installed copy. Nothing is imported."""

from __future__ import annotations

import ast
import os
from functools import lru_cache

from msgspec import Struct

from detcheck.config.nodes import ConfigError
from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.frameworks.ultralytics.installation import PACKAGE
from detcheck.pyeval.source import Source, read_module
from detcheck.utils.paths import near

TRY_BUILDING = "build the model once to try it"
_USED_BY_THE_LOOKUP = {"m", "getattr", "torch", "nn", "globals", "__import__"}


class Layers(Struct, frozen=True):
    """The global names of `nn/tasks.py`, in which `parse_model` looks up each layer."""

    file: str
    names: set[str]
    is_complete: bool  # if not, a fork may find a layer in another way


@lru_cache(maxsize=1)  # an environment is equal only to itself, and lasts for one check
def installed_layers(environment: Environment) -> Layers | None:
    """Return None if no copy of Ultralytics is found. Raises `Unknown` if its source cannot be read."""
    files = (os.path.join(folder, "nn", "tasks.py") for folder in environment.package_folders(PACKAGE))
    file = next(filter(os.path.isfile, files), None)
    if file is None:
        return None
    try:
        source = read_module(file)
    except ConfigError as error:
        raise Unknown(f"{near(file)}: {error.message}", step="correct that file") from None
    nodes = list(ast.walk(source.tree))
    imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    has_stock_lookup = any(_starts_with_stock_lookup(node) for node in nodes if isinstance(node, ast.For))
    is_complete = has_stock_lookup and "*" not in imported and not _may_add_globals(source)
    return Layers(near(file), imported | source.defined_names | source.assigned_names.keys(), is_complete)


def _starts_with_stock_lookup(loop: ast.For) -> bool:
    """Return whether a loop first takes its layer from PyTorch or from the global names, and from nowhere else."""
    first = loop.body[0]
    names = {node.id for node in ast.walk(first) if isinstance(node, ast.Name)}
    return isinstance(first, ast.Assign) and "globals" in names and names <= _USED_BY_THE_LOOKUP


def _may_add_globals(source: Source) -> bool:
    """Apart from that lookup, a release has no use for these functions."""
    return sum(name.id in ("globals", "exec") for name in source.names) > 1 or "parse_model" in source.assigned_names
