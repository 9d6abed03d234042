"""One body of code that extends Detectron2: a folder, or one of Detectron2's own projects from the built-in table."""

from __future__ import annotations

import ast
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice

import msgspec

from detcheck.config.files import first_bytes
from detcheck.frameworks.detectron2.knowledge.package import table_bytes
from detcheck.frameworks.detectron2.project.code import Code, Definition
from detcheck.frameworks.detectron2.project.construction import ConstructionReader, ancestors
from detcheck.frameworks.detectron2.project.keys import ADDS_KEYS, KeyReader, KeySet, assigned_before_merge
from detcheck.frameworks.detectron2.project.parts import Part
from detcheck.frameworks.detectron2.project.subclasses import unchanged_parent
from detcheck.utils.patterns import regex
from detcheck.utils.sniff import start_of
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix
from detcheck.utils.walk import Walk

MAX_FOLDERS = 2_000
MAX_FILES = 2_000
MAX_FILE_BYTES = 500_000  # that are searched in one file
_DATA_FOLDER_SIZE = 200  # a folder that starts with this many entries, and no Python file, holds data
_IN_A_COPY = ("config/defaults.py", "detectron2/config/defaults.py")  # of the package, and of a checkout

# As a decorator, or as a call.
_REGISTRATION = regex(
    r"\n[ \t]*@?(?:\w+\.)*(\w+)\.register\((?:\).*\n(?:[ \t]*(?:[#@].*)?\n){0,9}[ \t]*(?:class|def) +(\w+)|(\w+)\))"
)
_BEFORE_MERGE = regex(r"get_cfg\(\)((?:(?!\ndef |\.merge_from_)[\s\S]){0,600})\.merge_from_file\(")
_GETS_CFG = regex(r"\n[ \t]*(?:\w+ *= *)?(?:\w+\.)*(\w+)\(\w*(?:cfg|config)\w*\)")
_CHANGES_DEFAULTS = regex(r"detectron2\.config\.defaults import|\n_C = .*get_cfg")
_CALLS_ADDER = regex(r"\b(add_\w*_configs?)\(\w*(?:cfg|config)\w*\)")
# Code that gives all objects one class, as class-agnostic training does.
_RELABELS = regex(
    r"""category_id["']\]\s*=\s*\d|\.gt_classes(?:\[.{0,80}\])?\s*(?:\*=|=\s*0|=.{0,80}(?:zeros|ones_like))"""
    r"|\.gt_classes\.(?:fill|zero)_|(?:zeros|ones)_like\([\w.]+\.gt_classes\b|gt_classes\s*\*\s*0\b"
)


class Extension(ABC):
    """Code that may add keys and classes."""

    @property
    @abstractmethod
    def key_sets(self) -> Sequence[KeySet]:
        """The keys of each function that adds some."""

    @property
    @abstractmethod
    def registered(self) -> Mapping[str, Collection[str]]:
        """The names of its registered classes and functions, each with the registries that have it."""

    @abstractmethod
    def part(self, name: str, registry: str, preferred_files: Collection[str] = ()) -> Part | None:
        """Return a registered class or function. It is None if there is none, or if there are several that differ."""

    @property
    def called_adders(self) -> Collection[str]:
        """The names of the functions like `add_my_config` that it calls."""
        return ()

    @property
    def may_relabel(self) -> bool:
        """Whether it has code that replaces the classes of objects."""
        return False


class TableRow(msgspec.Struct):
    """The entry of one of Detectron2's own projects in the table."""

    key_sets: list[KeySet]
    parts: dict[str, Part]
    called_adders: list[str]


class BuiltInProject(Extension):
    """One of the folders in Detectron2's `projects/`, such as PointRend."""

    def __init__(self, row: TableRow) -> None:
        self._row = row

    @property
    def key_sets(self) -> Sequence[KeySet]:
        return self._row.key_sets

    @cached_property
    def registered(self) -> Mapping[str, Collection[str]]:
        return {name: [part.registry] for name, part in self._row.parts.items()}

    def part(self, name: str, registry: str, preferred_files: Collection[str] = ()) -> Part | None:
        return self._row.parts.get(name)

    @property
    def called_adders(self) -> Collection[str]:
        return self._row.called_adders


@cache
def project_rows() -> dict[str, TableRow]:
    """Return Detectron2's own projects, by the names of their packages."""
    return msgspec.json.decode(table_bytes("projects"), type=dict[str, TableRow])


@cache
def framework_parts() -> dict[str, Part]:
    """Return the classes and the functions that a project may use, from Detectron2 and from its own projects."""
    parts = msgspec.json.decode(table_bytes("parts"), type=dict[str, Part])
    return {name: part for row in project_rows().values() for name, part in row.parts.items()} | parts


class CodeFolder(Extension):
    """The Python files under one folder. Their text is searched, and only those that matter are parsed."""

    def __init__(self, path: str, code: Code) -> None:
        self.path = path
        self.code = code
        self._parts: dict[tuple[str, str], Part | None] = {}

    @cached_property
    def _listing(self) -> tuple[list[str], bool]:
        walk = iter(Walk(self.path, excludes=_has_no_own_code, wanted=lambda name: has_suffix(name, *PYTHON_SUFFIXES)))
        files = [os.path.join(folder, name) for folder, names in islice(walk, MAX_FOLDERS) for name in names]
        return files[:MAX_FILES], len(files) <= MAX_FILES and next(walk, None) is None

    @property
    def is_whole(self) -> bool:
        """Whether the walk has reached all files. Those that the settings exclude count, because they still run."""
        _, is_whole = self._listing
        return is_whole

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """The start of each module, by its path. There are none if no file names Detectron2."""
        files, _ = self._listing
        texts = {file: _searchable(file) for file in files if has_suffix(file, ".py")}
        return texts if any("detectron2" in text for text in texts.values()) else {}

    @cached_property
    def package_texts(self) -> Mapping[str, str]:
        """The same for the modules that belong to a package, and so are not scripts."""
        files, _ = self._listing
        packages = tuple(file.removesuffix("__init__.py") for file in files if os.path.basename(file) == "__init__.py")
        return {file: text for file, text in self.texts.items() if file.startswith(packages)} if packages else {}

    def mentioned(self, keys: Iterable[str]) -> set[str]:
        """Return those of the dotted keys that a module or a notebook contains."""
        wanted = re.compile(rb"\b(?:%b)\b" % b"|".join(re.escape(key.encode(errors="replace")) for key in keys))
        files, _ = self._listing
        return {key.decode() for file in files for key in wanted.findall(first_bytes(file))}

    def own_defaults(self, key: str) -> Iterator[object]:
        """Yield the literals that its code assigns to a dotted key, unless that is after a merge."""
        assignment = re.compile(rf"\.{re.escape(key.rpartition('.')[2])} *=")
        for file, text in self.texts.items():
            if assignment.search(text):
                yield from assigned_before_merge(self.code.module(file), key)

    @cached_property
    def _called_before_merge(self) -> set[str]:
        """The names of the functions that get a new cfg before a file is merged into it."""
        blocks = [block for text in self.texts.values() for block in _BEFORE_MERGE.findall(text)]
        return {name for block in blocks for name in _GETS_CFG.findall(block)}

    @cached_property
    def key_sets(self) -> Sequence[KeySet]:
        known = [key_set for row in project_rows().values() for key_set in row.key_sets]
        names = "|".join([ADDS_KEYS.pattern, r"get_\w*cfg\w*", *sorted(self._called_before_merge)])
        declares_keys = re.compile(rf"\ndef ({names})\(")
        readers = []
        for file, text in self.texts.items():
            for name in declares_keys.findall(text):
                module = self.code.module(file)
                function = module.definitions.get(name)
                if isinstance(function, ast.FunctionDef):
                    readers.append(KeyReader(self.code, name, known))
                    readers[-1].read_function(module, function)
            if "_C" in text and _CHANGES_DEFAULTS.search(text):
                readers.append(KeyReader(self.code, os.path.basename(file), known))
                readers[-1].read_module(self.code.module(file))
        return [reader.result for reader in readers]

    @cached_property
    def called_adders(self) -> Collection[str]:
        return {name for text in self.texts.values() if "add_" in text for name in _CALLS_ADDER.findall(text)}

    @cached_property
    def may_relabel(self) -> bool:
        return any(map(_RELABELS.search, self.texts.values()))

    @cached_property
    def _registrations(self) -> dict[str, list[tuple[str, str]]]:
        """The registry and the file of each registered name."""
        found: dict[str, list[tuple[str, str]]] = {}
        for file, text in self.texts.items():
            if ".register(" in text:
                for registry, decorated, passed in _REGISTRATION.findall(text):
                    found.setdefault(decorated or passed, []).append((registry, file))
        return found

    @cached_property
    def registered(self) -> Mapping[str, Collection[str]]:
        return {name: {registry for registry, _ in places} for name, places in self._registrations.items()}

    def part(self, name: str, registry: str, preferred_files: Collection[str] = ()) -> Part | None:
        places = self._registrations.get(name, [])
        places = [place for place in places if place[0] == registry] or places
        places = [place for place in places if place[1] in preferred_files] or places
        parts = [self._read_part(name, *place) for place in places]
        return parts[0] if parts and all(part == parts[0] for part in parts) else None

    def _read_part(self, name: str, registry: str, file: str) -> Part | None:
        if (name, file) not in self._parts:
            definition = self.code.resolve(self.code.module(file), [name])
            part = read_part(self.code, definition, registry) if isinstance(definition, Definition) else None
            self._parts[name, file] = part
        return self._parts[name, file]


def read_part(code: Code, definition: Definition, registry: str = "") -> Part:
    steps = ConstructionReader(code, framework_parts()).read(definition)
    return Part(steps, registry, same_as=unchanged_parent(ancestors(code, definition), framework_parts()))


def _searchable(file: str) -> str:
    """Return the start of a file, with a line break before each line. Only its ASCII characters are searched."""
    return "\n" + start_of(file, MAX_FILE_BYTES).decode("utf-8-sig", errors="replace").replace("\r", "\n")


def _has_no_own_code(path: str) -> bool:
    if has_suffix(path, *PYTHON_SUFFIXES):
        return False
    # People also give this name to the folder with their own scripts.
    if os.path.basename(path) == "detectron2" and any(os.path.isfile(os.path.join(path, file)) for file in _IN_A_COPY):
        return True
    try:
        with os.scandir(path) as entries:
            names = [entry.name for entry in islice(entries, _DATA_FOLDER_SIZE)]
    except OSError:
        return True
    return len(names) == _DATA_FOLDER_SIZE and not any(has_suffix(name, ".py") for name in names)
