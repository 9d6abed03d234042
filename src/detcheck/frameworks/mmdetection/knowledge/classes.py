"""The classes that a config can name: from a generated table, the user's copy of MMDetection, and the user's code."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import msgspec

from detcheck.frameworks.mmdetection.knowledge.extract import ClassSpec, SourceClasses

TABLE = Path(__file__).parent / "tables" / "classes.json"
VERSION = "3.3"
PACKAGES = ("mmdet", "mmcv", "mmengine", "torch")  # in the order in which a registry is searched
MAX_OWN_FILES = 500


@cache
def _table() -> dict[str, dict[str, ClassSpec]]:
    return msgspec.json.decode(TABLE.read_bytes(), type=dict[str, dict[str, ClassSpec]])


def built_in(name: str, packages: Sequence[str] = PACKAGES) -> ClassSpec | None:
    """Return a class of the table."""
    return next((_table()[package][name] for package in packages if name in _table()[package]), None)


@cache
def registered_names(registry: str) -> list[str]:
    return [name for classes in _table().values() for name, spec in classes.items() if spec.registry == registry]


class Classes:
    """The classes of one run. Reading the source is slow, so it is done only to confirm a finding, or for a dataset."""

    def __init__(self, folder: Path | None, own_modules: Sequence[str]) -> None:
        """`folder` is the package `mmdet`. `own_modules` has the paths, without a suffix, of `custom_imports`."""
        self.folder = folder
        self._own_modules = own_modules

    def actual(self, name: str) -> ClassSpec | None:
        """Return a class as the run has it, as far as its source is found."""
        return self._own.get(name) or self._of_framework(name)

    def _of_framework(self, name: str) -> ClassSpec | None:
        if self.folder is None:
            return built_in(name)
        return self._copy.get(name) or built_in(name, PACKAGES[1:])

    @cached_property
    def _copy(self) -> SourceClasses:
        assert self.folder is not None
        subfolders = [self.folder / name for name in ("datasets", "models", "engine", "evaluation", "visualization")]
        files = (file for folder in subfolders for file in sorted(folder.rglob("*.py")))
        return SourceClasses(files, lambda name: built_in(name, PACKAGES[1:]))

    @cached_property
    def _own(self) -> SourceClasses:
        files = []
        for module in self._own_modules:
            files += [Path(f"{module}.py"), *islice(Path(module).rglob("*.py"), MAX_OWN_FILES)]
        return SourceClasses(files, self._of_framework)
