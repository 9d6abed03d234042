"""Finds the configs that the given paths stand for, and the framework of each."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from detcheck.config.documents import MAX_BYTES
from detcheck.config.nodes import ConfigError
from detcheck.config.resolved import Config
from detcheck.findings import UsageError
from detcheck.frameworks import frameworks
from detcheck.frameworks.base import Framework
from detcheck.paths import display_path, near
from detcheck.plan import Launch

AnyPath = str | os.PathLike[str]


class Finder:
    def __init__(self) -> None:
        self._made: dict[type[Framework], Framework] = {}
        self._claimed: dict[str, Framework] = {}
        self._named: set[str] = set()
        self.unlisted: dict[str, str] = {}  # folders that may hold configs, with the reason

    @property
    def _frameworks(self) -> Iterator[Framework]:
        for kind in frameworks():
            if kind not in self._made:
                self._made[kind] = kind()
            yield self._made[kind]

    def framework_of(self, path: str) -> Framework:
        if path not in self._claimed:
            self._claimed[path] = next(one for one in self._frameworks if one.reads(path) and one.claims(path))
        return self._claimed[path]

    def reads(self, path: str) -> bool:
        return any(one.reads(path) for one in self._frameworks)

    def adopt(self, cfg: Mapping[Any, Any], launch: Launch) -> tuple[Framework, Config]:
        for framework in self._frameworks:
            try:
                if config := framework.adopt(cfg, launch):
                    return framework, config
            except (ConfigError, RecursionError):
                raise UsageError("the cfg is nested too deep") from None
        raise UsageError("the mapping is not a Detectron2 CfgNode, nor a LazyConfig")

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch]:
        for framework in self._frameworks:
            if found := framework.read_command(words, launch):
                return found
        raise UsageError(
            "the command names no script with a config, as in: python tools/train.py -c CONFIG, --config-file CONFIG "
            "or --pipeline_config_path CONFIG; nor is it a Detectron2 script that can be followed"
        )

    def configs_in(self, paths: Iterable[AnyPath]) -> list[str]:
        found: list[str] = []
        for path in map(existing, paths):
            if os.path.isdir(path):
                found += (file for file in _files_under(path, self.note_unlisted) if self._is_worth_listing(file))
            elif self.reads(path):
                found.append(path)
                self._named.add(path)
            else:
                kinds = ", ".join(dict.fromkeys(suffix for one in self._frameworks for suffix in one.suffixes))
                raise UsageError(f"{path} is not a config ({kinds}); for an annotation file, use `detcheck stats`")
        if not found:
            reasons = "".join(f"; {folder}: {reason}" for folder, reason in self.unlisted.items())
            raise UsageError(f"no config was given, and none was found{reasons}")
        return list(dict.fromkeys(found))

    def note_unlisted(self, error: OSError) -> None:
        self.unlisted[near(error.filename)] = f"the folder cannot be listed: {error.strerror}"

    def _is_worth_listing(self, path: str) -> bool:
        return any(one.reads(path) and one.is_worth_listing(path) for one in self._frameworks)

    def is_meant_as_config(self, path: str) -> bool:
        """For a file that does not parse. A folder may hold YAML for other tools."""
        with suppress(OSError), open(path, "rb") as file:
            return path in self._named or bool(self.framework_of(path).telltale.search(file.read(MAX_BYTES)))
        return True


def existing(path: AnyPath) -> str:
    name = os.fspath(path)
    if not (os.path.isfile(name) or os.path.isdir(name)):
        raise UsageError(f"{name} is not a regular file" if os.path.exists(name) else f"there is no file {name}")
    return display_path(name)


def _files_under(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        if os.path.realpath(parent) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith(".")):
            path = os.path.normpath(os.path.join(parent, name))
            if os.path.isfile(path) or not os.path.exists(path):  # a broken link is reported; a pipe is no config
                yield path
