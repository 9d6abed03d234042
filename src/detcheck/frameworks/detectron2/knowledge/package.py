"""The defaults and the model zoo. They are read from the user's Detectron2, which is not imported, or from tables."""

from __future__ import annotations

import ast
import json
import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec

from detcheck.config.files import first_bytes
from detcheck.config.literals import literal_value
from detcheck.core.errors import Unknown

_TABLES = Path(__file__).parent / "tables"
_PUBLISHER = "https://dl.fbaipublicfiles.com/detectron2/"


def table_bytes(name: str) -> bytes:
    return (_TABLES / f"{name}.json").read_bytes()


@cache
def table(name: str) -> dict[str, Any]:
    """Return one of the tables that tools/detectron2_tables.py generates."""
    return json.loads(table_bytes(name))  # type: ignore[no-any-return]


@cache
def _zoo_rows(name: str) -> dict[str, msgspec.Raw]:
    """Return the configs of a table without decoding them, because a check needs only one or two."""
    return msgspec.json.decode(table_bytes(name), type=dict[str, msgspec.Raw])


def zoo_values(config: str) -> dict[str, Any] | None:
    """Return what a config of the model zoo sets, by its path under `configs/`."""
    row = _zoo_rows("lazy_zoo" if config.endswith(".py") else "zoo").get(config)
    return None if row is None else msgspec.json.decode(row, type=dict[str, Any])


class Package:
    """The user's copy of Detectron2, or the built-in tables if `folder` is None."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @cached_property
    def _own_defaults(self) -> dict[str, Any] | None:
        try:
            return read_defaults(self.folder) if self.folder else None
        except (OSError, SyntaxError, ValueError, LookupError, TypeError, Unknown):
            return None

    @property
    def defaults(self) -> dict[str, Any]:
        return self._own_defaults or table("defaults")

    @property
    def definitions(self) -> str:
        return f"Detectron2 in {self.folder}" if self._own_defaults else "the built-in definitions of Detectron2 0.6"

    @cached_property
    def takes_repeats(self) -> bool | None:
        """Whether `register_coco_instances` may be called twice with the same files. None without the package."""
        source = first_bytes(str(self.folder / "data/datasets/coco.py")) if self.folder else b""
        return b"not in DatasetCatalog" in source if source else None

    @property
    def zoo_names(self) -> list[str]:
        return [*_zoo_rows("zoo"), *_zoo_rows("lazy_zoo")]

    @property
    def checkpoints(self) -> dict[str, str]:
        """The URL of each published model, by its config without the extension."""
        return {name: f"{_PUBLISHER}{name}/{ending}" for name, ending in table("checkpoints").items()}

    def has_own_checkpoint(self, name: str) -> bool:
        """Return whether the user's copy lists weights for a config, which is named without its extension."""
        source = first_bytes(str(self.folder / "model_zoo/model_zoo.py")) if self.folder else b""
        return bool(re.search(rf"""["']{re.escape(name)}(\.yaml)?["'] *:""", source.decode(errors="replace")))

    def zoo_file(self, name: str) -> Path | None:
        """Return the file of a model zoo config in the user's copy, if it has that config."""
        folders = (self.folder / "model_zoo/configs", self.folder.parent / "configs") if self.folder else ()
        return next((folder / name for folder in folders if (folder / name).is_file()), None)


def default_value(expression: ast.expr) -> Any:
    """Return the value of a literal or of plain arithmetic. Raises `Unknown` for any other expression."""
    try:
        return literal_value(expression)
    except Unknown:
        from detcheck.pyeval.constants import constant_value  # slow to import, and few defaults need it

        return constant_value(expression)


def read_defaults(package: Path) -> dict[str, Any]:
    """Return the values that `config/defaults.py` assigns to `_C`."""
    names: dict[str, Any] = {}
    for statement in ast.parse((package / "config/defaults.py").read_bytes()).body:
        if isinstance(statement, ast.Assign):
            *sections, key = ast.unparse(statement.targets[0]).split(".")
            parent = names
            for section in sections:
                parent = parent[section]
            match statement.value:
                case ast.Call(func=ast.Name(id="CN"), args=arguments):
                    parent[key] = default_value(arguments[0]) if arguments else {}
                case expression:
                    parent[key] = default_value(expression)
    return names["_C"]  # type: ignore[no-any-return]
