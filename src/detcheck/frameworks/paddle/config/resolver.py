"""Merges a config's files and `-o` overrides as `ppdet.core.workspace` and `ppdet.utils.cli` do."""

from __future__ import annotations

import os

from detcheck.config.config import Config
from detcheck.config.document import Document
from detcheck.config.nodes import MAX_DEPTH, ConfigError, InvalidBaseError, Node, merge, too_large
from detcheck.config.yaml import parse_document, read_document
from detcheck.core.encoding import TextEncoding
from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.environment.locales import reader_encoding
from detcheck.frameworks.common.inheritance import Bases
from detcheck.utils.paths import display_path
from detcheck.utils.text import quote

_DISTILLATIONS = ("Distill", "DistillPrune")
_READ_AFTER_BUILDING = ("Reader", "Dataset", "metric", "epoch", "LearningRate", "OptimizerBuilder")


def is_static_graph(root: Node) -> bool:
    """Return whether a config is written for the releases before 2.0. A config that mixes the two counts as 2.x."""
    keys = root.entries.keys()
    has_static_keys = "max_iters" in keys or "_READER_" in keys or root.at("TrainReader", "dataset") is not None
    if not has_static_keys or keys & {"_BASE_", "TrainDataset", "EvalDataset"}:
        return False
    return "max_iters" in keys or "epoch" not in keys


class Resolver:
    """Resolves configs. It parses each file once, because the configs of a folder share their bases."""

    def __init__(self) -> None:
        self._documents: dict[tuple[str, TextEncoding], Document] = {}

    def resolve(self, path: str, launch: Launch) -> Config:
        """Return the config with its bases, its slim config and its overrides. Raises `ConfigError`."""
        whole = Place(display_path(path))
        chain = _Chain(self, Config(whole.path, Node({}, whole, whole)), launch)
        chain.include(path)
        if launch.overlay:
            overlay = launch.locate(launch.overlay)
            option = Place(whole.path, route=f"--slim_config {launch.overlay}", is_on_command_line=True)
            chain.bases.require(overlay, option, launch.overlay)
            if self.document(display_path(overlay), chain.encoding).root.get("slim") not in _DISTILLATIONS:
                chain.include(overlay)
            elif launch.mode.trains:
                chain.include_teacher(overlay)
        merge(chain.config.root, parse_overrides(chain.config, launch))
        chain.config.root.plain()  # raises if the merged config is too large
        return chain.config

    def document(self, path: str, encoding: TextEncoding) -> Document:
        """Return a parsed file. The caller must not change it."""
        if (path, encoding) not in self._documents:
            self._documents[path, encoding] = read_document(path, encoding)
        return self._documents[path, encoding]


class _Chain:
    """Merges every file into one tree, depth first and bases first. A base that is included twice applies twice."""

    def __init__(self, resolver: Resolver, config: Config, launch: Launch) -> None:
        self.resolver = resolver
        self.config = config
        self.bases = Bases(config, launch)
        self.encoding = reader_encoding(launch.environment, "ppdet/core/workspace.py")

    def include(self, path: str) -> None:
        name = display_path(path)
        document = self.resolver.document(name, self.encoding)
        self.config.documents[name] = document
        if not document.root.is_plain_mapping:
            if not self.bases.open_files:
                return  # some other YAML file
            problem = "is empty" if document.root.value is None else "does not contain a mapping"
            raised = "TypeError: argument of type 'NoneType' is not iterable"
            raise InvalidBaseError(self.config.inclusions[name].place, f"the base {name} {problem}", raised)
        own = document.root.copy()
        is_static = not self.bases.open_files and "_READER_" in own.value and is_static_graph(own)
        key = "_READER_" if is_static else "_BASE_"
        bases = _listed_bases(own.value.pop(key, None), key)
        with self.bases.inside(path):
            for base in bases:
                self.include(self.bases.admit(os.path.dirname(name), base, key))
        merge(self.config.root, own)

    def include_teacher(self, path: str) -> None:
        """The student is built before this file is merged, so only its data and its schedule affect the run."""
        student = self.config.root
        teacher = Node({}, student.place, student.place)
        self.config.root = teacher
        self.include(path)
        teacher.value = {key: node for key, node in teacher.value.items() if str(key).endswith(_READ_AFTER_BUILDING)}
        self.config.root = student
        merge(student, teacher)


def _listed_bases(bases: Node | None, key: str) -> list[Node]:
    if bases is None:
        return []
    if key == "_READER_":
        return [bases]
    if isinstance(bases.value, list):
        return bases.items
    if isinstance(bases.value, str):
        error = "IsADirectoryError or FileNotFoundError, because it opens each character as a file"
        raise InvalidBaseError(bases.place, "_BASE_ is not a list", error, f"write _BASE_: [{quote(bases.value, 200)}]")
    raise InvalidBaseError(bases.place, "_BASE_ is not a list", "TypeError", "list the base files, or remove the key")


def _place_of_override(config: Config, text: str) -> Place:
    return Place(config.path, route=f"-o {text}", is_on_command_line=True)


def parse_overrides(config: Config, launch: Launch) -> Node:
    """Return the overrides as one tree, and record in the config those that a later one undoes."""
    overrides = Node({}, config.root.place, config.root.place)
    config.lost_overrides += [_place_of_override(config, text) for text in launch.discarded_overrides]
    for text in map(str.strip, launch.overrides):
        dotted, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f"-o takes KEY=VALUE, not {quote(text)}")
        place = _place_of_override(config, text)
        *sections, leaf = dotted.split(".")
        if len(sections) > MAX_DEPTH:
            raise too_large(place)
        parent = overrides
        for depth, key in enumerate(sections):
            # Only the first level is shared between overrides; a deeper mapping is replaced each time.
            if depth > 0 or key not in parent.value:
                if key in parent.value:
                    config.lost_overrides.append(parent.value[key].place)
                parent.value[key] = Node({}, place, place)
            parent = parent.value[key]
            if not parent.is_plain_mapping:
                message = f"an earlier override made {key} a value that has no keys"
                raise ConfigError(place, message, "TypeError: object does not support item assignment")
        document = parse_document(value, place)
        config.documents[f"-o {text}"] = document
        parent.value[leaf] = document.root
    return overrides
