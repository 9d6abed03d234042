"""Finds the configs in the given files and folders, and the framework of each."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from detcheck.config.config import Config
from detcheck.config.nodes import ConfigError
from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch
from detcheck.core.skipped import Skipped
from detcheck.frameworks import config_suffixes, frameworks, has_config_suffix
from detcheck.frameworks.common.framework import Framework
from detcheck.utils import walk
from detcheck.utils.paths import display_path, near
from detcheck.utils.walk import PathTest, Walk

AnyPath = str | os.PathLike[str]


class Listing(Struct, frozen=True):
    """The files under a folder that a framework can read, and the parts that could not be searched."""

    files: list[str]
    unreadable: list[Skipped]
    is_complete: bool


class ConfigFinder:
    """Finds configs for one check, and remembers which of them the user has named."""

    def __init__(self, excludes: PathTest | None = None) -> None:
        """`excludes` tells which paths the settings exclude from a search."""
        self.named_folders: list[str] = []
        self.unreadable: dict[str, Skipped] = {}  # files and folders that may be or contain configs
        self._excludes = excludes
        self._listings: dict[str, Listing] = {}
        self._instances: dict[type[Framework], Framework] = {}
        self._framework_by_path: dict[str, Framework] = {}
        self._named: set[str] = set()

    def _frameworks(self) -> Iterator[Framework]:
        for kind in frameworks():
            if kind not in self._instances:
                self._instances[kind] = kind()
            yield self._instances[kind]

    def can_read(self, path: str) -> bool:
        """Return whether some framework reads files with such a name."""
        return any(framework.can_read(path) for framework in self._frameworks())

    def is_data_file(self, path: str) -> bool:
        """Return whether the name is that of a dataset file that can be checked without a config."""
        return any(framework.is_data_file(path) for framework in self._frameworks())

    def framework_of(self, path: str) -> Framework:
        """Return the framework of a file for which `can_read` is true."""
        if path not in self._framework_by_path:
            self._framework_by_path[path] = next(
                framework for framework in self._frameworks() if framework.can_read(path) and framework.recognizes(path)
            )
        return self._framework_by_path[path]

    def from_object(self, cfg: Mapping[Any, Any], launch: Launch) -> tuple[Framework, Config]:
        """Return the framework and the config of an object that was passed to the Python API."""
        for framework in self._frameworks():
            try:
                if config := framework.from_object(cfg, launch):
                    return framework, config
            except (ConfigError, RecursionError):
                raise UsageError("the cfg is nested too deeply") from None
        raise UsageError("the mapping is not a Detectron2 CfgNode, a LazyConfig, or a Config of MMDetection")

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch]:
        """Return the config that a training command uses, and `launch` updated with the command's options."""
        from detcheck.environment.command import with_environment_of

        launch = with_environment_of(words, launch)
        for framework in self._frameworks():
            if found := framework.read_command(words, launch):
                return found
        raise UsageError(
            "the command names no script with a config, and no Detectron2 script that detcheck can analyze; expected "
            "a command such as python tools/train.py with -c CONFIG, --config-file CONFIG or "
            "--pipeline_config_path CONFIG, or a yolo command"
        )

    def configs_in(self, paths: Iterable[AnyPath]) -> list[str]:
        """Return the named files, and the files in the named folders that may be configs."""
        found: list[str] = []
        for path in map(existing_path, paths):
            if os.path.isdir(path):
                found += self.search(path)
            elif self.can_read(path):
                found.append(path)
                self._named.add(path)
            else:
                raise UsageError(
                    f"{path} is not a config ({', '.join(config_suffixes())}) or a record file; "
                    "for an annotation file, use `detcheck stats`"
                )
        if not found:
            reasons = "".join(f"; {item.config}: {item.reason}" for item in self.unreadable.values())
            raise UsageError(f"no config was given, and none was found{reasons}")
        return list(dict.fromkeys(found))

    def search(self, folder: str) -> list[str]:
        """Return the files in a folder that may be configs. What cannot be searched is added to `unreadable`."""
        listing = self.listing(folder)
        self.named_folders.append(folder)
        self.unreadable.update((item.config, item) for item in listing.unreadable)
        return [file for file in listing.files if self.is_candidate(file)]

    def listing(self, folder: str) -> Listing:
        """Return the files under a folder that a framework can read. An excluded folder is searched if it is named."""
        if folder not in self._listings:
            is_excluded = self._excludes is not None and self._excludes(folder)
            search = Walk(folder, None if is_excluded else self._excludes, wanted=self.can_read)
            files = list(map(os.path.normpath, search.files()))
            self._listings[folder] = Listing(files, list(_unreadable_parts(search)), search.is_whole)
        return self._listings[folder]

    def is_candidate(self, path: str) -> bool:
        """Return whether a file is checked when only its folder is named. A broken link is added to `unreadable`."""
        if not self.can_read(path):
            return False
        if is_broken_link(path):
            self.unreadable[path] = _broken_link(path)
            return False
        if not os.access(path, os.R_OK):
            return True  # the check reports that it cannot be read
        return self.framework_of(path).is_candidate(path)

    def is_named(self, path: str) -> bool:
        """Return whether the user named this file itself, and not only its folder."""
        return path in self._named

    def skipped_candidates(self, paths: Iterable[str]) -> dict[str, Skipped]:
        """Return the files that their framework wants to skip, with the reason. A named file is never skipped."""
        by_framework: dict[Framework, list[str]] = {}
        for path in paths:
            if not self.is_named(path):
                by_framework.setdefault(self.framework_of(path), []).append(path)
        skipped = {}
        for framework, candidates in by_framework.items():
            for path, reason in framework.skipped_candidates(candidates).items():
                skipped[path] = Skipped.whole_config(path, reason)
        return skipped

    def is_meant_as_config(self, path: str) -> bool:
        """Return whether a file that does not parse is a broken config, and not the file of another tool."""
        return self.is_named(path) or self.framework_of(path).looks_like_config(path)


def existing_path(path: AnyPath) -> str:
    """Return a path as reports show it. Raise `UsageError` unless it is a regular file or a folder."""
    name = os.fspath(path)
    if is_broken_link(name):
        raise UsageError(f"{name} is a broken link to {os.readlink(name)}")
    if not os.path.exists(name):
        raise UsageError(f"there is no file {name}")
    if not (os.path.isfile(name) or os.path.isdir(name)):
        raise UsageError(f"{name} is not a regular file")
    return display_path(name)


def is_broken_link(path: AnyPath) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def _unreadable_parts(search: Walk) -> Iterator[Skipped]:
    for error in search.errors:
        reason = f"the folder cannot be listed: {error.strerror}"
        yield Skipped(near(error.filename), "config", reason, "make it readable, or add it to exclude")
    for link in search.broken_links:
        may_be_folder = not os.path.splitext(link)[1]
        if may_be_folder or has_config_suffix(link):
            yield _broken_link(near(link))
    if not search.is_whole:
        reason = f"only {walk.MAX_FOLDERS:,} of its folders were searched"
        yield Skipped(near(search.top), "config", reason, "add the folders that contain data to exclude")


def _broken_link(path: str) -> Skipped:
    return Skipped(path, "config", f"it is a broken link to {os.readlink(path)}", "repair or remove the link")
