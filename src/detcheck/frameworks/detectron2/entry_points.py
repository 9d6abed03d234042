"""Finds the Python files that may train a model, by a text search. Evaluating every file would be too slow."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from detcheck.frameworks.common.recognition import searchable
from detcheck.utils.patterns import regex

_MAKES_A_CONFIG = (b"get_cfg(", b"get_cfg as ", b"DefaultTrainer", b"DefaultPredictor", b"LazyCall", b"LazyConfig.load")
_IMPORTS_A_LOADER = regex(rb"from \.[\w.]+ import (?:.*|\([^()]*)\bdataloader\b")
_LOADS_FROM_A_ZOO = regex(rb"(?<!def )get_config\(")
_HAS_A_ZOO = regex(rb"detectron2|detrex|model_zoo")  # Keras has a get_config too
# A line break is several times faster to search for than ^.
_RUNS_SOMETHING = regex(
    rb"\n(?:if __name__|[\w.]+\(|(?:model|train|dataloader|optimizer)\.[\w.]+\s*=|\w+ = [\w.]*(?:Trainer|Predictor)\()"
)
_FROM_IMPORT = regex(rb"from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]*(\([^()]*|[^\r\n#]*)")
_IMPORT = regex(rb"\n[ \t]*import[ \t]+([\w., \t]+)")
MAX_IMPORT_DEPTH = 3


class _Import(Struct, frozen=True):
    file: str
    names: frozenset[str]  # empty if the whole module is imported


def makes_a_config(code: bytes) -> bool:
    """Return whether this code itself builds a cfg, a trainer, a predictor or a LazyConfig."""
    if any(text in code for text in _MAKES_A_CONFIG) or _IMPORTS_A_LOADER.search(code):
        return True
    return b"get_config(" in code and bool(_LOADS_FROM_A_ZOO.search(code) and _HAS_A_ZOO.search(code))


class _Module(Struct, frozen=True):
    makes_a_config: bool
    imports: list[_Import]


class EntryPoints:
    """Decides which files are worth evaluating. It remembers each module that it has searched."""

    def __init__(self) -> None:
        self._modules: dict[str, _Module] = {}

    def may_train(self, path: str, code: bytes) -> bool:
        """Return whether the code makes a config, or is a script that imports local code that does."""
        if makes_a_config(code):
            return True
        if not _RUNS_SOMETHING.search(code):
            return False
        imports = set(_local_imports(path, code))
        for _ in range(MAX_IMPORT_DEPTH):
            if any(self._module(imported.file).makes_a_config for imported in imports):
                return True
            imports = {indirect for imported in imports for indirect in self._indirect_imports(imported)}
        return False

    def _indirect_imports(self, imported: _Import) -> list[_Import]:
        """Return the imports of an imported module. For a package, return those that provide the imported names."""
        imports = self._module(imported.file).imports
        if imported.names and os.path.basename(imported.file) == "__init__.py":
            return [indirect for indirect in imports if indirect.names & {*imported.names, "*"}]
        return imports

    def _module(self, file: str) -> _Module:
        if file not in self._modules:
            code = searchable(file)
            self._modules[file] = _Module(makes_a_config(code), list(_local_imports(file, code)))
        return self._modules[file]


def _local_imports(path: str, code: bytes) -> Iterator[_Import]:
    """Yield the imports that lead to files in or near the folder of the script."""
    folder = os.path.dirname(os.path.abspath(path))
    search_path = list(dict.fromkeys([folder, os.path.dirname(folder), os.getcwd()]))
    for listed in _IMPORT.findall(b"\n" + code):
        for module in re.findall(r"(?:^|,)\s*([\w.]+)", listed.decode()):
            yield from _find(search_path, module, frozenset())
    for dots, module, listed in _FROM_IMPORT.findall(code):
        names = frozenset(name.decode() for name in re.findall(rb"\w+|\*", listed))
        folders = [os.path.normpath(os.path.join(folder, *[os.pardir] * (len(dots) - 1)))] if dots else search_path
        yield from _find(folders, module.decode(), names)


def _find(folders: list[str], module: str, names: frozenset[str]) -> Iterator[_Import]:
    """Yield the file of a module, and those of the imported names that are modules themselves."""
    parts = module.split(".")
    if parts[0] == "detectron2":  # in a checkout, it is the framework and not the user's code
        return
    for folder in folders:
        base = Path(folder, *parts)
        if os.path.isfile(f"{base}.py"):
            yield _Import(f"{base}.py", names)
        elif os.path.isdir(base):
            files = (os.path.join(base, f"{name}.py") for name in ("__init__", *names))
            yield from (_Import(file, names) for file in files if os.path.isfile(file))
