"""Merges a config's files, the defaults and the overrides as fvcore and yacs do."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from detcheck.config.config import Config
from detcheck.config.document import Document
from detcheck.config.literals import literal_value
from detcheck.config.nodes import MAX_DEPTH, ConfigError, InvalidBaseError, Node, merge, too_large, tree
from detcheck.config.unknown import unknown_node
from detcheck.config.yaml import read_document
from detcheck.core.encoding import TextEncoding
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.environment.locales import reader_encoding
from detcheck.frameworks.common.inheritance import Bases
from detcheck.frameworks.detectron2.knowledge.package import Package, zoo_values
from detcheck.frameworks.detectron2.project.keys import KeySet
from detcheck.frameworks.detectron2.project.project import Project
from detcheck.utils.paths import display_path
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.text import quote

DEFAULT = "Detectron2's default"  # shown as the position of a value that no file sets
PROJECT_DEFAULT = "the project's default"
_EVAL_TAGS = ("python/object/apply:eval", "python/object/apply:builtins.eval")
_UPSTREAM = regex(r"https://raw\.githubusercontent\.com/facebookresearch/detectron2/[^/]+/configs/(.+)")


@dataclass
class YacsConfig(Config):
    """A merged `CfgNode`. What yacs would reject is kept in the tree and listed, so that one typo hides no other."""

    defaults: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, Node] = field(default_factory=dict)  # keys that the defaults do not have, by dotted name
    mistyped: dict[str, Node] = field(default_factory=dict)  # values that do not have the type of their default
    project: Project | None = None  # the code that it is run with
    added: dict[str, Node] = field(default_factory=dict)  # the keys and sections in it that only the project declares
    open_sections: Sequence[str] = ()  # in which the project may add keys that detcheck cannot see


class Resolver:
    """Resolves YAML configs, and parses each file only once."""

    def __init__(self) -> None:
        self._documents: dict[tuple[str, TextEncoding], Document] = {}

    def resolve(self, path: str, launch: Launch, package: Package, added: KeySet | None = None) -> YacsConfig:
        """Return a config file, merged over Detectron2's defaults and those that a project has `added`."""
        config = over_defaults(display_path(path), package)
        if added:
            _declare(config, added)
        files = _Chain(self, config, launch, package).load(path)
        files.plain()  # raises if the merge has grown past the limits
        lay_over(config, config.root, files)
        apply_overrides(config, launch)
        return config

    def zoo(self, name: str, package: Package) -> YacsConfig | None:
        """Return a config of the model zoo by its path under `configs/`, or None if there is none."""
        config = over_defaults(name, package)
        try:
            lay_over(config, config.root, self.zoo_layer(name, package))
        except (Unknown, ConfigError):
            return None
        return config

    def zoo_layer(self, name: str, package: Package) -> Node:
        """Return what the files of a config of the model zoo set, without the defaults."""
        whole = Place(name)
        return _Chain(self, Config(name, Node({}, whole, whole)), Launch(), package).zoo(name, whole)

    def layer(self, config: Config, named: Node, launch: Launch, package: Package) -> Node:
        """Return what a file that a script merges sets, together with its bases."""
        chain = _Chain(self, config, launch, package)
        files = chain.load(chain.bases.admit("", named, "merge_from_file"))
        files.plain()  # raises if the merge has grown past the limits
        return files

    def document(self, path: str, encoding: TextEncoding) -> Document:
        if (path, encoding) not in self._documents:
            self._documents[path, encoding] = read_document(path, encoding)
        return self._documents[path, encoding]


def over_defaults(path: str, package: Package) -> YacsConfig:
    """Return a config that has only the defaults."""
    root = tree(package.defaults, Place(path, route=DEFAULT, is_default=True))
    return YacsConfig(path, root, defaults=package.defaults)


def _declare(config: YacsConfig, added: KeySet) -> None:
    """Add a project's keys to a config that has only the defaults."""
    place = Place(config.path, route=PROJECT_DEFAULT, is_default=True)
    for key, node in declared_nodes(added, place):
        merge(config.root, nested(key.split("."), node))
    for _, node in config.root.walk(""):
        node.overrode = None
    config.defaults = config.root.plain()
    config.open_sections = added.open_sections


def declared_nodes(added: KeySet, place: Place) -> Iterator[tuple[str, Node]]:
    """Yield each dotted key of a project with its default. A section comes before its keys, and is empty."""
    for key, value in added.values.items():
        yield key, tree(value, place)
    for key in added.computed:
        if key not in added.values:
            yield key, unknown_node(f"the project computes the default of {key}", place)


class _Chain:
    """Loads a file with its bases. As in fvcore, they are merged with each other first, and then over the defaults."""

    def __init__(self, resolver: Resolver, config: Config, launch: Launch, package: Package) -> None:
        self.resolver = resolver
        self.config = config
        self.package = package
        self.bases = Bases(config, launch)
        self.encoding = reader_encoding(launch.environment, "detectron2/config/config.py")

    def load(self, path: str) -> Node:
        name = display_path(path)
        document = self.resolver.document(name, self.encoding)
        self.config.documents[name] = document
        if not document.root.is_plain_mapping:
            named = self.config.inclusions[name].place if name in self.config.inclusions else Place(name)
            raised = "TypeError: argument of type 'NoneType' is not iterable"
            raise InvalidBaseError(named, f"{name} is empty, or is not a mapping", raised)
        own = document.root.copy()
        merged = Node({}, own.place, own.place)
        if bases := own.value.pop("_BASE_", None):
            with self.bases.inside(path):
                for base in bases.value if isinstance(bases.value, list) else [bases]:
                    merge(merged, self._base(os.path.dirname(name), base))
        merge(merged, own)
        return merged

    def zoo(self, name: str, named: Place) -> Node:
        if file := self.package.zoo_file(name):
            return self.load(self.bases.admit("", Node(os.path.abspath(file), named, named)))
        values = None if name.endswith(".py") else zoo_values(name)
        if values is None:
            raise Unknown(
                f"the model zoo has no {name}", step="pass --framework-path with the Detectron2 checkout that has it"
            )
        return tree(values, named)

    def _base(self, folder: str, base: Node) -> Node:
        if not str(base.value).startswith(("http://", "https://")):
            return self.load(self.bases.admit(folder, base))
        if upstream := _UPSTREAM.fullmatch(base.value):
            return self.zoo(upstream[1], base.place)
        raise Unknown(
            f"its base {base.value} is a URL, which is never fetched", step="download it, and set _BASE_ to that file"
        )


def apply_overrides(config: YacsConfig, launch: Launch) -> None:
    for text in launch.overrides:
        lay_over(config, config.root, _override(config.path, text))


def _override(path: str, text: str) -> Node:
    dotted, equals, value = text.strip().partition("=")
    if not equals:
        raise UsageError(f"-o takes KEY=VALUE, not {quote(text)}")
    place = Place(path, route=f"-o {text}", is_on_command_line=True)
    keys = dotted.split(".")
    if len(keys) > MAX_DEPTH:
        raise too_large(place)
    return nested(keys, Node(value, place, place))


def nested(keys: Sequence[str], node: Node) -> Node:
    """Return a tree that has this node under these keys."""
    for key in reversed(keys):
        node = Node({key: node}, node.place, node.place)
    return node


def zoo_name_in(path: str, package: Package) -> str | None:
    """Return the name of the model zoo config that a path into a clone of Detectron2 leads to."""
    _, separator, name = f"/{path}".replace("\\", "/").rpartition("/configs/")
    return name if separator and (name in package.zoo_names or package.zoo_file(name)) else None


def lay_over(config: YacsConfig, target: Node, source: Node, prefix: str = "", *, merged: bool = True) -> None:
    """Set the values of `source` in `target`, and record unknown keys and wrong types in `config`.

    A merge reads a string as a Python literal, and compares types. Without `merged`, the values were assigned in
    Python, which does neither.
    """
    for key, written in source.entries.items():
        name = f"{prefix}{key}"
        old = target.value.get(key)
        new = _decoded(written) if merged else written
        if old is not None and old.is_plain_mapping and new.is_plain_mapping:
            lay_over(config, old, new, f"{name}.", merged=merged)
            continue
        if old is None:
            config.unknown[name] = new
        elif merged and not has_same_type(new, old):
            config.mistyped.setdefault(name, new)
        _, *overridden = written.history()
        latest = old
        for node in reversed([new, *map(_decoded, overridden)]):
            latest = replace(node, overrode=latest)
        target.value[key] = latest


def has_same_type(new: Node, old: Node) -> bool:
    if new.tag or old.tag:
        return True  # its value is not known
    if isinstance(new.value, dict) or isinstance(old.value, dict):
        return False
    return type(new.value) is type(old.value) or new.value is None or old.value is None


def _decoded(node: Node) -> Node:
    """Return a node with the value of its Python literal or its `eval` tag. Any other node is returned as it is."""
    try:
        if node.tag in _EVAL_TAGS and len(node.items) == 1:
            from detcheck.pyeval.constants import constant_value  # slow to import, and few configs need it

            value = constant_value(str(node.items[0].value))
        elif node.tag is None and isinstance(node.value, str):
            value = literal_value(node.value)
        else:
            return node
    except Unknown:
        return node
    return replace(node, value=tree(value, node.place).value, tag=None)
