"""The configs of a project, and which of them include a file."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from detcheck.config.documents import first_bytes
from detcheck.config.nodes import ConfigError
from detcheck.config.resolved import Config
from detcheck.discovery import Finder
from detcheck.findings import Unknown, UsageError
from detcheck.paths import is_within, near, repository_of
from detcheck.plan import Launch
from detcheck.settings import Settings

YAML_SUFFIXES = (".yml", ".yaml")
TEXT_SUFFIXES = (*YAML_SUFFIXES, ".py", ".ipynb", ".config", ".pbtxt")  # a record file is checked, but is data
MAX_FOLDERS = 20_000
_NOT_THE_PROJECT = ("site-packages", "node_modules", "__pycache__")
_ENVIRONMENTS = {"pyvenv.cfg", "conda-meta"}


class Listing(NamedTuple):
    folders: list[str]
    files: list[str]
    is_whole: bool
    links: list[str]  # to folders, which are not entered
    errors: list[OSError]  # of folders that cannot be listed


def listing(folder: str) -> Listing:
    """What is under a folder, without what is hidden or installed, and up to a limit."""
    found = Listing([], [], True, [], [])
    for parent, folders, names in os.walk(folder, onerror=found.errors.append):
        if len(found.folders) == MAX_FOLDERS:
            return found._replace(is_whole=False)
        if parent != folder and not _ENVIRONMENTS.isdisjoint([*names, *folders]):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_THE_PROJECT)
        found.folders.append(parent)
        found.links.extend(filter(os.path.islink, (f"{parent}{os.sep}{name}" for name in folders)))
        found.files.extend(f"{parent}{os.sep}{name}" for name in sorted(names) if not name.startswith("."))
    return found


def files_of(config: Config) -> list[str]:
    """The config's own file and its chain."""
    return [
        path for path in dict.fromkeys([config.path, *config.documents, *config.inclusions]) if os.path.isfile(path)
    ]


class Project:
    def __init__(self, finder: Finder, launch: Launch, settings: Settings) -> None:
        self._finder, self._launch, self._settings = finder, launch, settings
        self._listings: dict[str, Listing] = {}

    def configs(self, otherwise: str = os.curdir) -> list[str]:
        """What the settings name; else what may be a config in their folder or, without settings, in this one."""
        if not self._settings.configs:
            folder = self._settings.folder if self._settings.file else otherwise
            return list(filter(self.may_be_config, self._files_through_links(folder)))
        paths = self._settings.config_paths()
        return self._finder.configs_in(path for path in paths if os.path.isdir(path) or self._finder.reads(path))

    def _files_through_links(self, top: str) -> Iterator[str]:
        """What cannot be searched is noted, so that it does not pass for checked."""
        waiting, searched = [top], list[str]()
        for folder in waiting:
            real = os.path.realpath(folder)
            if any(is_within(real, other) for other in searched) or (searched and is_within(searched[0], real)):
                continue
            searched.append(real)
            found = self._listing(folder)
            waiting += found.links
            for error in found.errors:
                self._finder.note_unlisted(error)
            if not found.is_whole:
                self._finder.unlisted[near(folder)] = f"only {MAX_FOLDERS:,} of its folders were searched"
            yield from found.files

    def yaml_files(self, configs: Iterable[str]) -> list[str]:
        """Of these configs and their chains."""
        chains = (file for config in configs for file in (config, *self._chain(config)))
        return [file for file in dict.fromkeys(chains) if file.endswith(YAML_SUFFIXES)]

    def may_be_config(self, path: str) -> bool:
        """Whether it would be checked if only its folder were named."""
        return self._finder.reads(path) and self._finder.framework_of(path).is_worth_listing(path)

    def declared(self, paths: Iterable[str]) -> list[str]:
        """Those that are among the settings' configs, if the settings name any."""
        named = self._settings.config_paths() if self._settings.configs else None
        return [path for path in paths if named is None or any(is_within(path, one) for one in named)]

    def looks_like_base(self, path: str) -> bool:
        """For a file that would train by itself, as Detectron2's Base-RCNN-FPN.yaml would."""
        return any("base" in part.lower() for part in Path(path).parts[-2:]) or not self.declared([path])

    def includers(self, paths: Collection[str]) -> dict[str, list[str]]:
        """Each other file that brings in some of these, directly or not, with those that it brings in."""
        wanted = {os.path.realpath(path): path for path in paths}
        folders = dict.fromkeys(map(self.folder_of, paths))
        nearby = dict.fromkeys(file for folder in folders for file in self._listing(folder).files)
        found = {}
        for path in filter(self.may_be_config, _mentioning(paths, nearby)):
            chain = {os.path.realpath(file) for file in self._chain(path)} - {os.path.realpath(path)}
            if held := [wanted[file] for file in wanted if file in chain]:
                found[path] = held
        return found

    def is_private(self, base: str, config: str) -> bool:
        """Whether a file is known to be included by this config alone."""
        folder = self.folder_of(config)
        if not is_within(os.path.realpath(base), os.path.realpath(folder)):
            return False
        own = set(map(os.path.realpath, self._chain(config)))
        is_searched = self._listing(folder).is_whole and near(base) in self._listing(folder).files
        return is_searched and own.issuperset(map(os.path.realpath, self.includers([base, config])))

    def _chain(self, path: str) -> list[str]:
        try:
            return files_of(self._finder.framework_of(path).resolve(path, self._launch))
        except ConfigError as error:
            # How far the chain reaches is not known, so it is taken to hold every file that this one names.
            beside = self._listing(self.folder_of(path)).files
            text = first_bytes(path) + first_bytes(error.place.path)
            return [error.place.path, *(file for file in beside if os.fsencode(os.path.basename(file)) in text)]
        except (Unknown, UsageError):
            return []

    def folder_of(self, path: str) -> str:
        """The top of the project that a file is in."""
        for folder in (self._settings.file and self._settings.folder, repository_of(path), self._launch.root or "."):
            if folder and is_within(path, folder):
                return os.path.abspath(folder)
        parent = Path(os.path.abspath(path)).parent
        return str(parent.parent if "base" in parent.name.lower() else parent)

    def _listing(self, folder: str) -> Listing:
        """Of its files, only those of a config's kind."""
        if folder not in self._listings:
            found = listing(folder)
            files = [near(file) for file in found.files if file.endswith(TEXT_SUFFIXES)]
            self._listings[folder] = found._replace(files=files)
        return self._listings[folder]


def _mentioning(paths: Iterable[str], files: Iterable[str]) -> list[str]:
    """The files that hold the name of one of these, or of a file that does. Reading is far quicker than resolving."""
    unmatched = {file: first_bytes(file) for file in files}
    found: list[str] = []
    while paths:
        names = {os.fsencode(Path(spelling).stem) for path in paths for spelling in (path, os.path.realpath(path))}
        paths = [file for file, text in unmatched.items() if any(name in text for name in names)]
        for file in paths:
            del unmatched[file]
        found += paths
    return sorted(found)
