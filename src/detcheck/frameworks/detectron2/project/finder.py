"""Finds the folders that may have the code for a config."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from detcheck.core.environment import Environment
from detcheck.core.launch import Launch
from detcheck.frameworks.detectron2.project.code import Code, is_package
from detcheck.frameworks.detectron2.project.extensions import BuiltInProject, CodeFolder, Extension, project_rows
from detcheck.frameworks.detectron2.project.project import Surroundings
from detcheck.utils.patterns import regex
from detcheck.utils.walk import is_skipped_name

MAX_LEVELS = 8  # between a config and the top of its project
_TOP_MARKERS = (".git", "setup.py", "pyproject.toml")
_INNER_FOLDER = regex(r"(?i).*(config|cfg).*|tools?|scripts?|demos?|experiments?|notebooks?")
# Where `detectron2.projects` takes these packages from in a checkout.
_PROJECT_FOLDERS = {"point_rend": "PointRend", "deeplab": "DeepLab", "panoptic_deeplab": "Panoptic-DeepLab"}


class ProjectFinder:
    """Caches the folders that it has searched, so it is used for one check only."""

    def __init__(self) -> None:
        self._tops: dict[tuple[str, str], str | None] = {}
        self._folders: dict[str, CodeFolder] = {}

    def surroundings(
        self, files: Iterable[str], launch: Launch, environment: Environment, framework: Path | None
    ) -> Surroundings:
        """`files` are the config and its bases. `framework` is the package of Detectron2, if it was found."""
        root = os.path.abspath(launch.root)
        starts = [launch.entry_point, *files] if launch.entry_point else files
        tops = [self._top_of(os.path.dirname(os.path.abspath(file)), root) for file in starts]
        checkout = str(framework.absolute().parent) if framework else None
        near = [top for top in dict.fromkeys(tops) if top]
        installed = list(_editable_folders(environment))
        far = [folder for folder in dict.fromkeys([root, *installed]) if folder not in near]
        import_path = [root, *installed, *map(os.path.dirname, environment.editable.values())]
        if checkout in near and len(near) > 1:  # a project whose bases are in the model zoo does not use the others
            near.remove(checkout)
        return Surroundings(
            root=self._folder(root, import_path),
            near=[self._folder(path, import_path) for path in near],
            far=[self._folder(path, import_path) for path in far],
            built_in=[self.built_in(package, framework) for package in project_rows()],
            fork=[self._folder(str(framework / "modeling"), [], framework=framework)] if framework else [],
        )

    def built_in(self, package: str, framework: Path | None) -> Extension:
        """Return one of Detectron2's own projects: from the user's copy if that has it, and else from the table."""
        if framework and package in _PROJECT_FOLDERS:
            for projects in (framework / "projects", framework.parent / "projects" / _PROJECT_FOLDERS[package]):
                if is_package(str(projects / package)):
                    return self._folder(str(projects / package), [])
        return BuiltInProject(project_rows()[package])

    def _folder(self, path: str, import_path: list[str], framework: Path | None = None) -> CodeFolder:
        path = os.path.abspath(path)
        if path not in self._folders:
            code = Code([path, os.path.join(path, "src"), *import_path], is_framework=framework is not None)
            self._folders[path] = CodeFolder(path, code)
        return self._folders[path]

    def _top_of(self, folder: str, root: str) -> str | None:
        if (folder, root) not in self._tops:
            self._tops[folder, root] = _find_top(Path(folder), Path(root))
        return self._tops[folder, root]


def _find_top(start: Path, root: Path) -> str | None:
    """Return the top of the project that a folder belongs to.

    That is a repository, or a folder with code that is the start, the root, or the parent of such as `configs/`.
    Any other folder above it may be shared with unrelated projects.
    """
    may_be_top = True
    for folder in [start, *start.parents][:-1][:MAX_LEVELS]:
        if str(folder) == os.path.expanduser("~") or is_skipped_name(folder.name):
            break
        if any(os.path.exists(folder / marker) for marker in _TOP_MARKERS):
            return str(folder)
        is_inner = is_package(str(folder)) or bool(_INNER_FOLDER.fullmatch(folder.name))
        if (folder == root or (may_be_top and not is_inner)) and _has_code(folder):
            return str(folder)
        may_be_top = is_inner
    return None


def _has_code(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entry.name.endswith(".py") or (entry.is_dir() and is_package(entry.path)) for entry in entries)
    except OSError:
        return False


def editable_extension(environment: Environment, package: str) -> str | None:
    """Return the folder of a package that is installed in editable mode, if it adds keys or classes to Detectron2."""
    for path in environment.package_folders(package):
        if not _is_installed(os.path.dirname(path)) and is_package(path):
            folder = CodeFolder(path, Code([]))
            return path if folder.registered or folder.key_sets else None
    return None


def _is_installed(folder: str) -> bool:
    return any(map(is_skipped_name, Path(folder).parts[-2:]))


def _editable_folders(environment: Environment) -> Iterator[str]:
    """Yield the folders that `pip install -e` and PYTHONPATH add to the environment."""
    for folder in [*environment.import_path, *environment.editable.values()]:
        if not _is_installed(folder) and os.path.basename(folder) != "detectron2":
            yield os.path.abspath(folder)
