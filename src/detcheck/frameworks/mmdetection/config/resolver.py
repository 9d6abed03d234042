"""Loads a config file with its bases, and applies the overrides."""

from __future__ import annotations

import ast
import json
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec import Struct

from detcheck.config.config import Config
from detcheck.config.files import read_config_file
from detcheck.config.nodes import ConfigError, InvalidBaseError, Node, tree
from detcheck.config.not_text import SAVE_AS_UTF8, wrong_kind_of_file
from detcheck.config.yaml import parse_document
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch, Mode
from detcheck.core.place import Place, Related
from detcheck.environment.finder import Installation
from detcheck.frameworks.common.inheritance import Bases
from detcheck.frameworks.common.recognition import Unrelated
from detcheck.frameworks.mmdetection.config.literals import literal_variables
from detcheck.frameworks.mmdetection.config.merging import TupleNode, merged, with_scope
from detcheck.frameworks.mmdetection.config.overrides import parse_overrides
from detcheck.frameworks.mmdetection.config.python_file import (
    BASE,
    Evaluation,
    Variables,
    is_base_line,
    is_lazy,
    is_program,
)
from detcheck.frameworks.mmdetection.config.templates import PLACEHOLDER, filled_in, with_base_values
from detcheck.frameworks.mmdetection.steps import NAME_THE_COPY
from detcheck.pyeval.source import MAX_CODE_BYTES, Source, parse_module
from detcheck.utils.paths import display_path, near
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.suffixes import YAML_SUFFIXES, has_suffix
from detcheck.utils.suggest import closest_name
from detcheck.utils.text import join_names

_CONFIG_FOLDERS = (".mim/configs", "../configs")
_UP_TO_CONFIGS = regex(r"^(.*\bconfigs/|(\.\.?/)+)")
A_PROGRAM = "it is a program that has a config in it, and not a config file"
_MIXED_STYLES = "ConfigParsingError: The configuration file type in the inheritance chain must match"


@dataclass
class MMConfig(Config):
    unread: Collection[str] = ()  # the top-level names that the file or an override sets, and that no later line reads
    is_lazy: bool = False  # it is in the `read_base()` style
    is_program: bool = False  # mmengine can load it, but it is meant to be run
    model_key: str = "model"  # as it is spelled in the file
    mode: Mode | None = None  # if a script decides it
    may_arrive: Callable[[str], str] = lambda path: ""  # why a script may create a file that is missing now


class _File(Struct, frozen=True):
    """A file, merged over its bases."""

    variables: Variables
    inclusions: dict[str, Related]
    unread: Collection[str]
    is_lazy: bool = False
    is_program: bool = False


class Resolver:
    """Resolves the configs of one check. Each file is read and merged only once."""

    def __init__(self, find_installation: Callable[[Launch, list[str]], Installation]) -> None:
        self._find_installation = find_installation
        self._files: dict[object, _File] = {}

    def resolve(self, path: str, launch: Launch) -> MMConfig:
        config = MMConfig(path, tree({}, Place(path)))
        file = self._load(path, Bases(config, launch), as_lazy=None)
        config.root = file.variables.root
        config.unread = file.unread
        config.is_lazy = file.is_lazy
        config.is_program = file.is_program
        return with_overrides(config, launch)

    def _load(self, path: str, bases: Bases, *, as_lazy: bool | None) -> _File:
        """`as_lazy` is the style of the file that includes this one."""
        path = display_path(path)
        launch = bases.launch
        key = (path, launch.root, launch.framework_path, launch.python, *launch.variables.items())
        file = self._files.get(key)
        if file is None or (as_lazy and not file.is_lazy):
            outer = bases.config.inclusions
            bases.config.inclusions = {}
            with bases.inside(path):
                file = self._read(path, bases, as_lazy=bool(as_lazy))
            bases.config.inclusions = outer
            if not as_lazy or file.variables.imports:  # a file without imports can be read in both styles
                self._files[key] = file
        if as_lazy is False and file.is_lazy:
            message = f"{path} is in the read_base() style, or imports a package, so _base_ cannot name it"
            named = bases.config.inclusions[path].place
            raise InvalidBaseError(named, message, _MIXED_STYLES, "import it under `with read_base():`")
        bases.config.inclusions.update(file.inclusions)
        return file

    def _read(self, path: str, bases: Bases, *, as_lazy: bool) -> _File:
        text = _read_text(path)
        if not has_suffix(path, ".py"):
            own = _parse_data(filled_in(text, path, bases.launch), path)
            base = self._merged_bases(own.entries.pop(BASE, None), path, bases)
            return _File(Variables(merged(base, with_base_values(own, base))), bases.config.inclusions, ())
        source = parse_module(path, text)
        if len(bases.open_files) > 1 or not is_program(source):
            return self._evaluate(source, text, bases, as_lazy=as_lazy)
        try:
            return replace(self._evaluate(source, text, bases, as_lazy=as_lazy), is_program=True)
        except (ConfigError, Unknown):
            raise Unrelated(A_PROGRAM) from None

    def _evaluate(self, source: Source, text: str, bases: Bases, *, as_lazy: bool) -> _File:
        path = source.path
        if as_lazy or is_lazy(source):
            variables = Evaluation(source, bases.launch).lazily(lambda line: self._imported_base(line, source, bases))
            return _File(variables, bases.config.inclusions, _unread_names(source), is_lazy=True)
        if "{{" in text:
            source = parse_module(path, text := filled_in(text, path, bases.launch))

        base_line = next(filter(is_base_line, source.tree.body), None)
        base = self._merged_bases(_base_paths(base_line, source, bases.launch), path, bases)
        statements = [statement for statement in source.tree.body if not is_base_line(statement)]
        if literals := literal_variables(source, statements):
            own = Node(literals[0], Place(path), Place(path))
            unread = literals[0].keys() - literals[1]
        else:
            own, base = Evaluation(source, bases.launch).over_bases(statements, base)
            unread = _unread_names(source)
        own.entries.pop("_deprecation_", None)
        if "_####" in text and PLACEHOLDER.search(text):
            own = with_base_values(own, base)
        return _File(Variables(merged(base, own)), bases.config.inclusions, unread)

    def _merged_bases(self, named: Node | None, path: str, bases: Bases) -> Node:
        result = tree({}, Place(path))
        if named is None:
            return result
        if named.tag:
            raise Unknown(f"the bases of {path} are not known: {named.value}", step="write their paths out")
        if isinstance(named, TupleNode):
            raise InvalidBaseError(named.place, "_base_ is a tuple", "TypeError, in os.path.join", "write a list")
        for entry in named.items if isinstance(named.value, list) else [named]:
            package, colons, _ = str(entry.value).partition("::")
            if colons:
                file = self._admit_from_package(entry, bases, BASE, _CONFIG_FOLDERS)
            else:
                file = self._admit_file(entry, os.path.dirname(path), bases)
            root = self._load(file, bases, as_lazy=False).variables.root
            if shared := [name for name in root.entries if name in result.entries]:
                message = f"this base and {result.entries[shared[0]].key_place.path} both define {join_names(shared)}"
                raised = "KeyError: Duplicate key is not allowed among bases"
                raise InvalidBaseError(entry.place, message, raised, "remove one of them, and set its values here")
            result.value.update((with_scope(root, package, entry.place) if colons else root).entries)
        return result

    def _imported_base(self, line: ast.ImportFrom, source: Source, bases: Bases) -> Variables:
        parts = (line.module or "").split(".")
        if line.level:
            written = "/".join([*[".."] * (line.level - 1), *parts]) + ".py"
            path = bases.admit(os.path.dirname(source.path), tree(written, source.place(line)), "read_base()")
        else:
            name = tree(f"{parts[0]}::{'/'.join(parts[1:])}.py", source.place(line))
            path = self._admit_from_package(name, bases, "read_base()", [""])
        return self._load(path, bases, as_lazy=True).variables

    def _admit_file(self, name: Node, folder: str, bases: Bases) -> str:
        """Return the path of a base. A config that was copied out of a checkout often still names its files."""
        try:
            return bases.admit(folder, name, BASE)
        except InvalidBaseError as error:
            shipped = "mmdet::" + _UP_TO_CONFIGS.sub("", str(name.value))
            with suppress(Unknown):
                is_missing = error.error.startswith("FileNotFoundError")
                if is_missing and os.path.isfile(self.in_package(shipped, bases.config.path, bases.launch)):
                    error.fix = f"if you mean the config of MMDetection, write {shipped!r}"
            raise

    def _admit_from_package(self, name: Node, bases: Bases, key: str, subfolders: Sequence[str]) -> str:
        """Return the path of a base such as `mmdet::x.py`, as reports show it."""
        path = near(self.in_package(name.value, bases.config.path, bases.launch, subfolders))
        if key == BASE and not os.path.isfile(path):
            package, _, inner = name.value.partition("::")
            meant = closest_name(Path(path).name, [file.name for file in Path(path).parent.glob("*.py")])
            fix = f"write the path of a file among the configs of {package}"
            if meant:
                fix = f"did you mean {package}::{PurePosixPath(inner).with_name(meant)}?"
            raise InvalidBaseError(name.place, f"{package} has no config {inner}", "FileNotFoundError", fix)
        return bases.admit("", replace(name, value=path), key)

    def in_package(self, name: str, config: str, launch: Launch, subfolders: Sequence[str] = _CONFIG_FOLDERS) -> str:
        """Return the path of a base such as `mmdet::x.py`. Raises `Unknown` if the package is not found."""
        package, _, inner = name.partition("::")
        installation = self._find_installation(launch, [config])
        roots = [*installation.environment.package_folders(package), launch.locate(package)]
        if package == "mmdet" and installation.folder:
            roots = [str(installation.folder)]
        for folder in (os.path.abspath(os.path.join(root, sub)) for root in roots for sub in subfolders):
            if os.path.isdir(folder) and any(map(os.path.isdir, roots)):
                path = os.path.join(folder, inner)
                return path if os.path.splitext(inner)[1] else f"{path}.py"
        raise Unknown(f"its base {inner} is in the package {package}, which was not found", step=NAME_THE_COPY)


def with_overrides(config: MMConfig, launch: Launch) -> MMConfig:
    """Return the config after `--cfg-options`, and with the checkpoint that the command names."""
    if not (launch.overrides or launch.resume):
        return config
    overrides = parse_overrides(launch.overrides, config.path)
    if launch.resume:
        place = Place(config.path, route=f"the checkpoint {launch.resume} of the command", is_on_command_line=True)
        checkpoint = None if launch.resume == "auto" else launch.resume
        overrides.value.update(tree({"load_from": checkpoint, "resume": launch.mode.trains}, place).value)
    root = merged(config.root, overrides, has_indexes=True)
    return replace(config, root=root, unread={*config.unread, *overrides.entries})


def _base_paths(line: ast.stmt | None, source: Source, launch: Launch) -> Node | None:
    if not isinstance(line, ast.Assign):
        return None
    if literals := literal_variables(source, [line]):
        return literals[0][BASE]
    return Evaluation(source, launch).value_of_base_line(line)


def _unread_names(source: Source) -> set[str]:
    return source.assigned_names.keys() - {name.id for name in source.names if isinstance(name.ctx, ast.Load)}


def _read_text(path: str) -> str:
    """mmengine reads every file as UTF-8, whatever the locale or the file itself says."""
    data = read_config_file(path, limit=MAX_CODE_BYTES)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raised = f"UnicodeDecodeError: {error}"
        place = Place(path, data.count(b"\n", 0, error.start) + 1)
        not_utf8 = ConfigError(place, "the file is not in the UTF-8 encoding", raised, SAVE_AS_UTF8)
        raise wrong_kind_of_file(path, data, raised) or not_utf8 from None
    if text.startswith("\ufeff") and has_suffix(path, ".py"):
        raised = "SyntaxError: invalid non-printable character U+FEFF"
        raise ConfigError(Place(path, 1), "the file has a byte order mark", raised, f"{SAVE_AS_UTF8} without a BOM")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse_data(text: str, path: str) -> Node:
    if has_suffix(path, *YAML_SUFFIXES):
        root = parse_document(text, Place(path)).root
    elif has_suffix(path, ".json"):
        try:
            root = tree(json.loads(text), Place(path))
        except (ValueError, RecursionError) as error:
            raise ConfigError(Place(path), f"not valid JSON: {error}", "JSONDecodeError") from None
    else:
        raise InvalidBaseError(Place(path), "a base must be a .py, .yaml or .json file", "OSError")
    if not root.is_plain_mapping:
        raise InvalidBaseError(Place(path), "the file is not a mapping", "AttributeError")
    return root
