"""The classes that a config can name: from a generated table, the user's copy of MMDetection, and the user's code."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import msgspec

from detcheck.core.errors import Unknown
from detcheck.frameworks.mmdetection.knowledge.extract import ClassSpec, SourceClasses

TABLE = Path(__file__).parent / "tables" / "classes.json"
FINGERPRINTS = TABLE.with_name("fingerprints.txt")
VERSION = "3.3"
PACKAGES = ("mmdet", "mmcv", "mmengine", "torch")  # in the order in which a registry is searched
MAX_OWN_FILES = 500

_CODE_FOLDERS = ("datasets", "models", "engine", "evaluation", "visualization")


@cache
def _table() -> dict[str, dict[str, ClassSpec]]:
    return msgspec.json.decode(TABLE.read_bytes(), type=dict[str, dict[str, ClassSpec]])


def built_in(name: str, packages: Sequence[str] = PACKAGES) -> ClassSpec | None:
    """Return a class of the table."""
    return next((_table()[package][name] for package in packages if name in _table()[package]), None)


@cache
def registered_names(registry: str) -> list[str]:
    return [name for classes in _table().values() for name, spec in classes.items() if spec.registry == registry]


@cache
def _verified() -> set[str]:
    return set(FINGERPRINTS.read_text("utf-8").split())


def package_source(folder: Path) -> SourceClasses:
    """Return the classes in a copy of the package `mmdet`."""
    files = (file for name in _CODE_FOLDERS for file in sorted((folder / name).rglob("*.py")))
    return SourceClasses(files, lambda name: built_in(name, PACKAGES[1:]))


class Classes:
    """The classes of one run. Reading the source is slow, so it is done only to confirm a finding, or for a dataset."""

    def __init__(self, folder: Path | None, installed: Path | None, own_code: Sequence[Path | None]) -> None:
        """`folder` is the package `mmdet`, and `installed` another copy of it that the run may import in its place.

        `own_code` has the file or the folder of each module in `custom_imports`, or None for one that was not found.
        """
        self.folder = folder
        self._installed = installed
        self._own_code = own_code

    def actual(self, name: str) -> ClassSpec | None:
        """Return a class as the run has it, as far as its source is found."""
        return self._own.get(name) if self._is_own(name) else self._of_framework(name)

    def is_seen(self, name: str) -> bool:
        """Return whether `actual` reads a class from its source, and does not take it from the table."""
        return self.folder is not None or self._is_own(name)

    def class_names(self, dataset: str) -> list[str] | None:
        """Return the built-in names of a dataset class. Raises `Unknown` if two copies of MMDetection disagree."""
        spec = self.actual(dataset)
        other = self._installed_copy.get(dataset) if self._installed else None
        if spec and other and spec.classes != other.classes and not self._is_own(dataset):
            reason = f"{dataset} has other class names in {self.folder} than in {self._installed}"
            raise Unknown(reason, step="give the names in the config, so that it does not matter which copy is used")
        return spec.classes if spec else None

    def may_register(self, name: str) -> bool:
        """Return whether `custom_imports` may register a name. It can do so without defining such a class."""
        if None in self._own_code or len(self.own_files) == MAX_OWN_FILES:
            return True
        word = re.compile(rf"\b{re.escape(name)}\b")
        return any(map(word.search, self._own.code.texts.values()))

    def changed(self, name: str) -> list[str]:
        """Return a class and its ancestors, as far as their code is not that of a release of MMDetection 3.x."""
        spec = self.actual(name)
        found = []
        for kind in (name, *(spec.ancestors if spec else ())):
            source = self._own if self._is_own(kind) or self.folder is None else self._copy
            if (code := source.fingerprint(kind)) and code not in _verified():
                found.append(kind)
        return found

    @cached_property
    def own_files(self) -> list[Path]:
        paths = dict.fromkeys(filter(None, self._own_code))
        files = (file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path]))
        return list(islice(files, MAX_OWN_FILES))

    def _is_own(self, name: str) -> bool:
        """A class with a built-in name replaces that class only if it is registered."""
        spec = self._own.get(name)
        return spec is not None and bool(spec.registry or not built_in(name))

    def _of_framework(self, name: str) -> ClassSpec | None:
        if self.folder is None:
            return built_in(name)
        return self._copy.get(name) or built_in(name, PACKAGES[1:])

    @cached_property
    def _copy(self) -> SourceClasses:
        assert self.folder is not None
        return package_source(self.folder)

    @cached_property
    def _installed_copy(self) -> SourceClasses:
        assert self._installed is not None
        return package_source(self._installed)

    @cached_property
    def _own(self) -> SourceClasses:
        return SourceClasses(self.own_files, self._of_framework)
