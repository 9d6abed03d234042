"""The configs of a project, and which of them include a given file."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from detcheck.app.discovery import ConfigFinder
from detcheck.app.mentions import Mentions
from detcheck.app.settings import Settings
from detcheck.config.config import Config
from detcheck.config.nodes import ConfigError
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.launch import Launch
from detcheck.frameworks import has_config_suffix
from detcheck.frameworks.common.recognition import searchable
from detcheck.utils.paths import is_within, near, repository_of
from detcheck.utils.suffixes import YAML_SUFFIXES, has_suffix
from detcheck.utils.walk import installation_of, reaches


def files_of(config: Config) -> list[str]:
    """Return the config's own file and all files that it includes, directly or not."""
    paths = dict.fromkeys([config.path, *config.documents, *config.inclusions])
    return [path for path in paths if os.path.isfile(path)]


class _Search(Struct, frozen=True):
    """The search for includers in some folders."""

    mentions: Mentions
    includers: dict[str, list[str]]  # the configs found so far, by the real path of each file that they include


class Project:
    """Answers questions about the user's project as a whole. It caches what it reads, so it serves one check."""

    def __init__(self, finder: ConfigFinder, launch: Launch, settings: Settings) -> None:
        self.real_path: Callable[[str], str] = cache(os.path.realpath)  # many configs have the same bases
        self._finder = finder
        self._launch = launch
        self._settings = settings
        self._files_by_folder: dict[str, list[str]] = {}
        self._searches: dict[tuple[str, ...], _Search] = {}
        self._chains: dict[str, Sequence[str]] = {}
        self._includers: dict[str, set[str]] = {}

    def configs(self, default_folder: str = os.curdir) -> list[str]:
        """Return the configs that the settings list.

        If they list none, search the folder of the settings or, without settings, `default_folder`.
        """
        if not self._settings.configs:
            folder = self._settings.folder if self._settings.file else default_folder
            return [near(file) for file in self._finder.search(folder) if has_config_suffix(file)]
        paths = [path for path in self._declared_paths if os.path.isdir(path) or self._finder.can_read(path)]
        return self._finder.configs_in(path for path in paths if self.contains(path))

    def contains(self, path: str) -> bool:
        """Return whether a search of the project would reach this path. Hidden and installed files are not reached."""
        if self._settings.excludes(path):
            return False
        tops = self._settings.config_folders() if self._settings.configs else []
        return any(reaches(top, path) for top in [*tops, self._entry_folder(path)])

    def declared(self, paths: Iterable[str]) -> list[str]:
        """Return the paths that are among the `configs` of the settings, or all of them if that is not set."""
        if not self._settings.configs:
            return list(paths)
        return [path for path in paths if any(is_within(path, declared) for declared in self._declared_paths)]

    def folder_of(self, path: str) -> str:
        """Return the top folder of the project that a file is in."""
        settings_folder = self._settings.folder if self._settings.file else None
        for folder in (settings_folder, repository_of(path), self._launch.root or os.curdir):
            if folder and is_within(path, folder):
                return os.path.abspath(folder)
        parent = Path(os.path.abspath(path)).parent
        return str(parent.parent if "base" in parent.name.lower() else parent)

    def why_not_editable(self, path: str) -> str | None:
        """Return why a file must not be edited, or None if it belongs to the project."""
        top = self._entry_folder(path)
        real = os.path.realpath(path)
        if installation := installation_of(path, top):
            return f"{path} is an installed file, in {near(installation)}; copy it into your project to change it"
        if not is_within(real, os.path.realpath(top)):
            return f"a link leads out of the project, to {real}; name that file to edit it"
        behind_links = os.path.join(top, os.path.relpath(real, os.path.realpath(top)))
        if self._settings.excludes(path) or self._settings.excludes(behind_links):
            return f"{self._settings.file} excludes {path}"
        return None

    def base_key(self, config: str) -> str | None:
        """Return the key with which this config's framework includes other configs."""
        return self._finder.framework_of(config).base_key

    def yaml_files(self, configs: Iterable[str]) -> list[str]:
        """Return the YAML files among these configs and the files that they include."""
        files = (file for config in configs for file in (config, *self._chain(config)))
        return [file for file in dict.fromkeys(files) if has_suffix(file, *YAML_SUFFIXES)]

    def looks_like_base(self, path: str) -> bool:
        """Return whether a complete config is probably meant as a base, like Detectron2's Base-RCNN-FPN.yaml."""
        return any("base" in part.lower() for part in Path(path).parts[-2:]) or not self.declared([path])

    def includers(self, paths: Collection[str]) -> dict[str, list[str]]:
        """Return each file that includes some of these paths, directly or not, with the paths that it includes."""
        search = self._search_in(tuple(dict.fromkeys(map(self.folder_of, paths))))
        for path in filter(self._finder.is_candidate, search.mentions.new_files_mentioning(paths)):
            for file in self._real_chain(path) - {self.real_path(path)}:
                search.includers.setdefault(file, []).append(path)
        found: dict[str, list[str]] = {}
        for file, path in sorted({self.real_path(path): path for path in paths}.items()):
            for includer in search.includers.get(file, ()):
                found.setdefault(includer, []).append(path)
        return dict(sorted(found.items()))

    def includers_of(self, path: str) -> set[str]:
        """Return the real paths of the files that include this one."""
        if path not in self._includers:
            self._includers[path] = set(map(self.real_path, self.includers([path])))
        return self._includers[path]

    def remember_files(self, config: str, files: Sequence[str]) -> None:
        """Note the files of a config that has been resolved, so that it need not be resolved again."""
        self._chains[config] = files

    def is_private(self, base: str, config: str) -> bool:
        """Return whether it is certain that no other config than this one uses the base."""
        folder = self.folder_of(config)
        if not (is_within(self.real_path(base), self.real_path(folder)) and reaches(folder, base)):
            return False
        if not self._finder.listing(folder).is_complete:
            return False
        chain = self._real_chain(config)
        return self.includers_of(base) <= chain and self.includers_of(config) <= chain

    @cached_property
    def _declared_paths(self) -> list[str]:
        return self._settings.config_paths()

    def _entry_folder(self, path: str) -> str:
        """Return the folder from which the user came to this path. A link on the way does not start a new project."""
        own = self._settings.folder if self._settings.file else repository_of(os.curdir)
        for folder in (own, os.curdir, *self._finder.named_folders):
            if folder and is_within(path, folder):
                return os.path.abspath(folder)
        return self.folder_of(path)

    def _real_chain(self, path: str) -> set[str]:
        return set(map(self.real_path, self._chain(path)))

    def _chain(self, path: str) -> Sequence[str]:
        """Return a config's own file and the files that it includes."""
        if path not in self._chains:
            self._chains[path] = self._resolve_chain(path)
        return self._chains[path]

    def _resolve_chain(self, path: str) -> list[str]:
        try:
            return files_of(self._finder.framework_of(path).resolve(path, self._launch))
        except ConfigError as error:
            # Its bases are not known, so assume that it includes every file whose name it mentions.
            nearby = self._files_in(self.folder_of(path))
            text = searchable(path) + searchable(error.place.path)
            return [error.place.path, *(file for file in nearby if os.fsencode(os.path.basename(file)) in text)]
        except (Unknown, UsageError):
            return []

    def _search_in(self, folders: tuple[str, ...]) -> _Search:
        if folders not in self._searches:
            files = (file for folder in folders for file in self._files_in(folder))
            self._searches[folders] = _Search(Mentions(files), {})
        return self._searches[folders]

    def _files_in(self, folder: str) -> list[str]:
        if folder not in self._files_by_folder:
            files = self._finder.listing(folder).files
            self._files_by_folder[folder] = [near(file) for file in files if has_config_suffix(file)]
        return self._files_by_folder[folder]
