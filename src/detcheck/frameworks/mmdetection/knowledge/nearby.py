"""Finds the file that registers a class in the user's project, and whether anything may import that file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice, takewhile
from pathlib import Path

from msgspec import Struct

from detcheck.config.nodes import ConfigError
from detcheck.config.notebooks import code_cells
from detcheck.environment.sources import code_in
from detcheck.utils.paths import near
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.walk import Walk

MAX_FILES = 10_000

_STARTS_A_RUN = regex(r"\bRunner\b|\b__main__\b")
_IMPORTS_ANY_NAME = regex(
    r"\b(?:import_module\w*|__import__|spec_from_file_location|exec)\(|\b(?:pkgutil|runpy)\b|%run "
)
_IMPORT = regex(r"\b(?:from\s+[\w.]+\s+)?import\b[ \t]*(?:\([^)]*\)|(?:\\\r?\n|.)*)")


class NearbyClass(Struct, frozen=True):
    file: Path
    folder: Path  # the one that the name of its module starts at
    is_in_mmdet: bool
    may_be_imported: bool

    @property
    def module_name(self) -> str:
        return _module_name(self.file)

    @property
    def fix(self) -> str:
        if self.is_in_mmdet:
            return f"{near(self.file)} defines it: import it in {near(self.file.with_name('__init__.py'))}"
        module = ".".join(self.file.relative_to(self.folder).with_suffix("").parts).removesuffix(".__init__")
        return (
            f"{near(self.file)} defines it: add custom_imports = dict(imports=['{module}']) to the config, "
            f"and put {self.folder} on PYTHONPATH"
        )


class Search(Struct, frozen=True):
    found: NearbyClass | None
    is_whole: bool  # False if a folder has more files than were read


class _Code(Struct, frozen=True):
    texts: Mapping[Path, str]
    is_whole: bool


class NearbyCode:
    """The Python files and notebooks under some folders. It caches them, so it is used for one check only."""

    def __init__(self) -> None:
        self._code_under = cache(_code_under)
        self._search = cache(self._search_folders)

    def search(self, name: str, folders: Iterable[str], mmdet: Path | None) -> Search:
        """Look for a class in the package `mmdet`, and then under folders such as the working directory."""
        in_package = self._search(name, (mmdet,), mmdet) if mmdet else None
        if in_package and in_package.found and in_package.found.may_be_imported:
            return in_package
        tops = list(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))
        outermost = [top for top in tops if not any(other in top.parents for other in tops)]
        return self._search(name, (*outermost, *filter(None, [mmdet])), mmdet)

    def _search_folders(self, name: str, folders: tuple[Path, ...], mmdet: Path | None) -> Search:
        folders = tuple(Path(os.path.abspath(folder)) for folder in folders)
        code = list(map(self._code_under, folders))
        texts = {file: text for one in code for file, text in one.texts.items()}
        is_whole = all(one.is_whole for one in code)
        word = re.escape(name)
        registers = re.compile(rf"\.register_module\((?:[^()]*\)\s*(?:@.*\s*)*class\s+|[^()]*\b|[^()]*\)\(\s*){word}\b")
        found = []
        for file in (file for file, text in texts.items() if name in text and registers.search(text)):
            folder = next(folder for folder in folders if folder in file.parents)
            is_in_mmdet = mmdet is not None and file.is_relative_to(os.path.abspath(mmdet))
            package = file if is_in_mmdet else _outermost_package(file, folder)
            may_be_imported = not is_whole or _may_be_imported(file, package, texts)
            found.append(NearbyClass(file, folder, is_in_mmdet, may_be_imported))
        return Search(max(found, key=lambda one: one.may_be_imported, default=None), is_whole)


def _code_under(folder: Path) -> _Code:
    walk = Walk(str(folder), wanted=lambda name: has_suffix(name, ".py", ".ipynb"))
    files = list(islice(walk.files(), MAX_FILES))
    texts = {Path(file): _code_of(file) for file in files if os.path.isfile(file)}
    return _Code(texts, walk.is_whole and len(files) < MAX_FILES)


def _code_of(file: str) -> str:
    if has_suffix(file, ".py"):
        return code_in(file)
    try:
        return "\n".join(map("\n".join, code_cells(file).values()))
    except ConfigError:
        return ""


def _module_name(file: Path) -> str:
    return file.parent.name if file.stem == "__init__" else file.stem


def _outermost_package(file: Path, folder: Path) -> Path:
    """Return the outermost package below `folder` that has a file, or else the file."""
    packages = takewhile(lambda parent: parent != folder and os.path.isfile(parent / "__init__.py"), file.parents)
    return [file, *packages][-1]


def _may_be_imported(file: Path, package: Path, texts: Mapping[Path, str]) -> bool:
    """The imports inside its own package do not count, because something must import that package first."""
    if not has_suffix(file.name, ".py") or _STARTS_A_RUN.search(texts[file]):
        return True
    names = {_module_name(file), package.stem}
    word = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
    for other, text in texts.items():
        has_name = any(name in text for name in names) and word.search(text)  # `in` is much faster than a pattern
        if (has_name or other.stem == "__init__" or "Runner" in text) and _IMPORTS_ANY_NAME.search(text):
            return True
        if not has_name:
            continue
        imports_it = any(map(word.search, [text] if other.stem == "__init__" else _IMPORT.findall(text)))
        if imports_it and (_STARTS_A_RUN.search(text) or not other.is_relative_to(package)):
            return True
    return False
