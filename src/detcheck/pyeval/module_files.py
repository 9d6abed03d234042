"""The files of the modules that scripts import."""

from __future__ import annotations

import os
from typing import NamedTuple

from detcheck.config.nodes import ConfigError
from detcheck.core.errors import Unknown
from detcheck.pyeval.source import Source, read_module
from detcheck.utils.paths import display_path


class ModuleLocation(NamedTuple):
    """A module or a package on the disk."""

    file: str | None  # None for a folder without __init__.py
    real_path: str  # without an extension


class ModuleFiles:
    """Finds and parses each file only once. The scripts of one check share it, as they import the same modules."""

    def __init__(self) -> None:
        self._locations: dict[str, ModuleLocation | None] = {}
        self._searches: dict[tuple[str, tuple[str, ...]], str | None] = {}
        self._sources: dict[str, Source | None] = {}

    def find(self, base: str) -> ModuleLocation | None:
        """Return the package at the path `base`, or the module at that path without its extension."""
        if base not in self._locations:
            file = next(filter(os.path.isfile, [os.path.join(base, "__init__.py"), f"{base}.py"]), None)
            exists = file is not None or os.path.isdir(base)
            self._locations[base] = ModuleLocation(file, os.path.realpath(base)) if exists else None
        return self._locations[base]

    def search(self, name: str, folders: tuple[str, ...]) -> str | None:
        """Return the path for `find` of a top-level name. A folder without __init__.py is the last choice."""
        if (name, folders) not in self._searches:
            candidates = (os.path.join(folder, name) for folder in folders)
            found = {base: location for base in candidates if (location := self.find(base))}
            self._searches[name, folders] = min(found, key=lambda base: found[base].file is None, default=None)
        return self._searches[name, folders]

    def read(self, path: str) -> Source | None:
        """Return a parsed file, or None if it cannot be read."""
        if path not in self._sources:
            try:
                self._sources[path] = read_module(_short_path(path))
            except (OSError, ConfigError, Unknown):
                self._sources[path] = None
        return self._sources[path]


def _short_path(path: str) -> str:
    """Return the path relative to the current folder, if it is inside that folder."""
    return display_path(os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), "")))
