"""Limits the search for a missing file to the user's project, so that a hint never points into another project."""

from __future__ import annotations

import glob
import os
import re
from itertools import islice
from pathlib import Path

from detcheck.utils.paths import repository_of

MAX_ENTRIES = 20_000  # that are read from one folder
MAX_SUBFOLDERS = 200
_PROJECT_FILES = (
    ".git",
    "detcheck.toml",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "train.py",
    "train_net.py",
    "tools/train.py",
    "tools/train_net.py",
)
_CONFIG_FOLDERS = ("configs", "config", "cfg", "cfgs")


def entries(folder: str | Path) -> list[str]:
    """Return the sorted names in a folder, or none if it cannot be listed."""
    try:
        with os.scandir(folder or ".") as found:
            return sorted(entry.name for entry in islice(found, MAX_ENTRIES))
    except (OSError, ValueError):
        return []


def is_there(path: str) -> bool:
    """Return whether a path exists or, as a pattern of record files, matches a file."""
    if os.path.exists(path):
        return True
    folder, name = os.path.split(path)
    if not re.search(r"[*?]", name) or not os.path.isdir(folder or "."):
        return False
    return bool(glob.glob(name, root_dir=folder or None))


class SearchArea:
    """The project of one config, and the folder in which its run starts."""

    def __init__(self, root: str, config: str | None) -> None:
        self.root = Path(os.path.abspath(root))
        self._config_name = os.path.basename(config) if config else None
        self._config_folder = Path(os.path.abspath(config)).parent if config else self.root
        self._top = _project_top(self._config_folder) or self._working_folder()

    def _working_folder(self) -> Path:
        """Return the root or the current folder if it contains the config, and otherwise the config's folder."""
        for folder in (self.root, Path.cwd()):
            if self._config_folder.is_relative_to(folder) and not _is_shared(folder):
                return folder
        return self._config_folder

    @property
    def folders(self) -> list[Path]:
        """The root, then the config's folder and its parents within the project."""
        parents = [folder for folder in self._config_folder.parents if folder.is_relative_to(self._top)]
        return list(dict.fromkeys([self.root, self._config_folder, *parents]))

    def subfolders(self) -> list[Path]:
        """Return the project's own folders one and two levels below `folders`."""
        level = [folder for folder in self.folders if not _is_shared(folder)]
        found: list[Path] = []
        for _ in range(2):
            children = (
                folder / name
                for folder in level
                for name in entries(folder)
                if not name.startswith(".") and os.path.isdir(folder / name) and self.may_enter(folder / name)
            )
            level = list(islice(children, MAX_SUBFOLDERS))
            found += level
        return found

    def tops(self, data_folder: str) -> list[Path]:
        """Return the folders to search through, given the one in which the config says that its data is."""
        wanted = [self._top, Path(os.path.abspath(data_folder))]
        if self._config_folder.is_relative_to(self.root):
            wanted.append(self.root)
        usable = [folder for folder in dict.fromkeys(wanted) if not _is_shared(folder) and os.path.isdir(folder)]
        return [folder for folder in usable if not any(other in folder.parents for other in usable)]

    def may_offer(self, top: Path, path: Path) -> bool:
        """Return whether a path that a search through `top` has found is in this project."""
        folders = [folder for folder in (path, *path.parents) if top in folder.parents and os.path.isdir(folder)]
        return all(map(self.may_enter, folders))

    def may_start_in(self, folder: Path, path: str) -> bool:
        """Return whether a hint may offer `folder` as the root, from which the run would reach `path`."""
        # From a parent, a path with ".." could lead into any project nearby.
        return folder == self._config_folder or Path(os.path.abspath(path)).is_relative_to(self._top)

    def may_guess(self, folder: str | Path, candidate: str | Path) -> bool:
        """Return whether a hint may offer `candidate`, which differs from the written path from `folder` on."""
        folder = Path(os.path.abspath(folder))
        candidate = Path(os.path.abspath(candidate))
        if folder != self.root and (folder in self._top.parents or _is_shared(folder)):
            return candidate.is_relative_to(self._top) and not _is_shared(self._top)
        guessed = [path for path in (candidate, *candidate.parents) if folder in path.parents]
        return not any(self._is_another_project(path) for path in guessed)

    def may_enter(self, folder: str | Path) -> bool:
        """Return whether a hint may add this folder to a path that does not mention it."""
        folder = Path(os.path.abspath(folder))
        if self._config_folder.is_relative_to(folder):
            return True
        if self._is_another_project(folder) or folder.parent in self.root.parents:
            return False
        if folder.parent in self._config_folder.parents:
            # The parent may be a workspace with several projects, unless its files show that it is one project.
            return folder.parent == self.root and _project_top(self._config_folder, nearest=True) == self.root
        return True

    def _is_another_project(self, folder: Path) -> bool:
        if self._config_folder.is_relative_to(folder) or not os.path.isdir(folder):
            return False
        names = [*_PROJECT_FILES, *_CONFIG_FOLDERS]
        if self._config_name:
            names.append(self._config_name)
        return any(os.path.exists(folder / name) for name in names)


def _project_top(start: Path, *, nearest: bool = False) -> Path | None:
    """Return the top folder of the project that contains `start`, if its files show where that is."""
    repository = repository_of(str(start))
    if repository and not nearest and not _is_shared(Path(repository)):
        return Path(repository)
    child = ""
    for folder in (start, *start.parents):
        if _is_shared(folder):
            break
        if child in _CONFIG_FOLDERS or any(os.path.exists(folder / name) for name in _PROJECT_FILES):
            return folder
        child = folder.name
    return None


def _is_shared(folder: Path) -> bool:
    """Return whether a folder is the home folder or above it, and so contains all of a user's projects."""
    return folder == folder.parent or Path(os.path.expanduser("~")).is_relative_to(folder)
