"""A data YAML: its class names, its keypoints, and the paths of its splits as Ultralytics resolves them."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

from detcheck.config.document import Document
from detcheck.config.files import read_config_file
from detcheck.config.nodes import ConfigError, Node
from detcheck.config.yaml import parse_document
from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.place import Place
from detcheck.core.plan.sources import ListedClass
from detcheck.core.setting import Setting
from detcheck.frameworks.ultralytics.installation import Change, folder_setting
from detcheck.frameworks.ultralytics.job import Job
from detcheck.utils import paths
from detcheck.utils.patterns import regex

MAX_CLASSES = 100_000
_CONTROL_CHARACTERS = regex(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff]")
_TABS_AFTER_TEXT = regex(r"(?<=\S)[ \t]+")


class NotADataFile(Unknown):
    """`data` names neither a data YAML, nor a folder or an archive that has one."""


def read_text(path: str) -> str:
    """Return a YAML file as Ultralytics sees it: without the bytes that are not UTF-8, and with tabs as spaces."""
    text = _CONTROL_CHARACTERS.sub("", read_config_file(path).decode(errors="ignore"))
    return _TABS_AFTER_TEXT.sub(lambda spaces: spaces[0].replace("\t", " "), text)


def read_yaml(path: str) -> Document:
    """Parse a data YAML, a model YAML or a file of arguments. Raises `ConfigError`."""
    document = parse_document(read_text(path), Place(path))
    if not isinstance(document.root.value, dict):
        raise ConfigError(
            Place(path), "the file is not a mapping of keys to values", "ValueError: not a valid YAML mapping"
        )
    for node in document.root.entries.values():
        if node.value == "None":
            node.value = None
    return document


def invalid(key: str) -> NotApplicable:
    """Return the error for a key that has a finding of its own."""
    return NotApplicable(f"{key} in the data YAML is missing or not valid", step="correct it")


def as_integer(value: object) -> int | None:
    """Return 3 for 3, 3.0 or "3", and None for what is no whole number."""
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return int(number) if number.is_integer() else None


class DataFile:
    """`written` is the path by which the job opens it, from the root."""

    def __init__(self, written: str, job: Job) -> None:
        self.path = paths.display_path(job.launch.locate(written))
        self.document = read_yaml(self.path)
        self.nodes = self.document.root.entries
        self.folder = os.path.dirname(written)
        self._job = job

    def setting(self, key: str) -> Setting[Any]:
        """Return a top-level value. It is None if the file does not have it."""
        if key == "val" and key not in self.nodes and "validation" in self.nodes:
            key = "validation"
        if key in self.nodes:
            return self.nodes[key].setting(key)
        return Setting(key, None, Place(self.path), is_default=True)

    @property
    def name_nodes(self) -> dict[int | None, Node]:
        """The entries of `names`, by their class."""
        names = self.nodes.get("names")
        if names is None:
            return {}
        return dict(enumerate(names.items)) or {as_integer(key): node for key, node in names.entries.items()}

    @cached_property
    def classes(self) -> tuple[ListedClass, ...]:
        nodes = self.name_nodes
        if nodes and nodes.keys() == set(range(len(nodes))):
            return tuple(
                ListedClass(index, str(nodes[index].plain()), (), nodes[index].place) for index in range(len(nodes))
            )
        nc = self.setting("nc")
        count = as_integer(nc.value) or 0
        if self.setting("names").value is not None or not 0 < count <= MAX_CLASSES:
            raise invalid("names")
        return tuple(ListedClass(index, f"class_{index}", (), nc.place) for index in range(count))

    @property
    def keypoint_shape(self) -> tuple[int, int] | None:
        """The number of keypoints, and of values for each. It is None if `kpt_shape` is missing or not valid."""
        match self.setting("kpt_shape").value:
            case [int(count), int(values)] if count > 0 and values in (2, 3):
                return count, values
        return None

    @cached_property
    def root(self) -> str:
        """The folder that the splits are relative to. A relative `path` never starts at the folder of the YAML."""
        job = self._job
        written = self.setting("path").value
        if written and not isinstance(written, str):
            raise invalid("path")
        if not written and job.is_assumed:
            return self.folder
        root = job.from_root(written) if written else self.folder
        if paths.is_absolute(written or self.folder):
            return root
        if Change.ROOT_FROM_WORKING_FOLDER.is_in(job.launch.environment) and job.exists(root):
            return root
        datasets = job.from_root(folder_setting(job.launch.environment, "datasets"))
        return paths.normalized(paths.join(datasets, written or os.path.relpath(root or ".", job.folder or ".")))

    def split_paths(self, key: str) -> list[tuple[Setting[str], str]]:
        """Return each folder or list file of a split, with its path from the root."""
        setting = self.setting(key)
        if not setting.value:
            raise invalid(key)
        if isinstance(setting.value, str):
            path = self._in_root(setting.value)
            if setting.value.startswith("../") and not self._job.exists(path):
                path = self._in_root(setting.value.removeprefix("../"))
            return [(setting, path)]
        items = [item.setting(setting.name) for item in self.nodes[setting.name].items]
        if not items or not all(isinstance(item.value, str) for item in items):
            raise invalid(key)
        return [(item, self._in_root(item.value)) for item in items]

    def _in_root(self, written: str) -> str:
        return paths.normalized(paths.join(self.root, written))
