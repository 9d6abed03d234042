"""Finds the environment that will train, and the copy of a framework that the run will import."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from detcheck.core.environment import Environment
from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch
from detcheck.environment.layout import environment_at, is_environment, own_environment
from detcheck.environment.locales import locale_encoding
from detcheck.utils.records import replace


class Installation(NamedTuple):
    """A framework, as one run will import it."""

    folder: Path | None  # of its package; None if no copy was found
    environment: Environment


class InstallationFinder:
    """Finds the installations of one framework. It caches them, so it is used for one check only."""

    def __init__(
        self,
        package: str,
        *marker_files: str,
        runs_on: Sequence[str] = (),
        clone: str = "",
        completed_by: Callable[[Environment], Environment] | None = None,
    ) -> None:
        """Any one of `marker_files` tells the package apart from other folders with its name.

        `runs_on` has the packages that show that an environment is for this framework, even if it is not installed.
        `clone` matches the name of a checkout in the working directory, which counts if no other copy is found.
        `completed_by` adds what the framework reads from its own source, such as its version.
        """
        self._package = package
        self._marker_files = marker_files
        self._runs_on = runs_on
        self._clone = clone
        self._completed_by = completed_by
        self._environments: dict[object, Environment] = {}
        self._installations: dict[object, Installation] = {}
        self._checkouts: dict[str, Path | None] = {}
        self._packages: dict[str, Path | None] = {}
        self._installed_packages: dict[Environment, Path | None] = {}

    def find(self, launch: Launch, files: Iterable[str] = ()) -> Installation:
        """Return the installation for a run. `files` has its config and the bases, which may lie in a checkout."""
        environment = self._environment(launch)
        folder = self._given(launch) or self._checkout(launch, files) or self._installed(environment)
        if folder is None and self._clone and not environment.folder:
            clones = sorted(Path(launch.root).glob(f"{self._clone}/{self._package}"))
            folder = self.first_package(clones) if len(clones) == 1 else None
        key = (folder, environment)
        if key not in self._installations:
            if environment.folder and (missing := self._missing_package(folder, environment)):
                environment = replace(environment, missing=missing)
            if folder and not self._is_installed(folder, environment):
                environment = replace(environment, checkouts={self._package: str(folder)})
                environment = environment.with_version(self._package, None)
            if self._completed_by:
                environment = self._completed_by(environment)
            self._installations[key] = Installation(folder, environment)
        return self._installations[key]

    def _given(self, launch: Launch) -> Path | None:
        if not launch.framework_path:
            return None
        given = Path(launch.framework_path)
        found = self.first_package([given / self._package, given])
        if found is None and not is_environment(launch.framework_path):
            raise UsageError(f"--framework-path: there is no {self._package} package in {given}")
        return found

    def _checkout(self, launch: Launch, files: Iterable[str]) -> Path | None:
        """Return the package in the checkout of the script, in the working directory, or in that of a config."""
        found = launch.entry_point and self._checkout_around(os.path.dirname(os.path.abspath(launch.entry_point)))
        found = found or self._package_in(launch.root)
        for file in files:
            found = found or self._checkout_around(os.path.dirname(os.path.abspath(file)))
        return found or None

    def _checkout_around(self, folder: str) -> Path | None:
        if folder not in self._checkouts:
            parent = os.path.dirname(folder)
            found = self._package_in(folder)
            self._checkouts[folder] = found or (self._checkout_around(parent) if parent != folder else None)
        return self._checkouts[folder]

    def _package_in(self, folder: str) -> Path | None:
        if folder not in self._packages:
            self._packages[folder] = self.first_package([Path(folder, self._package)])
        return self._packages[folder]

    def _installed(self, environment: Environment) -> Path | None:
        if environment not in self._installed_packages:
            folders = map(Path, environment.package_folders(self._package))
            self._installed_packages[environment] = self.first_package(folders)
        return self._installed_packages[environment]

    def _is_installed(self, folder: Path, environment: Environment) -> bool:
        """Return whether the metadata of the environment describes this copy. That of an editable one gets old."""
        is_in_site = folder.parent.name in ("site-packages", "dist-packages") or folder.parent.suffix == ".egg"
        return is_in_site and folder == self._installed(environment)

    def first_package(self, folders: Iterable[Path]) -> Path | None:
        """Return the first of these folders that is a copy of the package."""
        for folder in folders:
            if any(os.path.isfile(folder / marker) for marker in self._marker_files):
                return folder
        return None

    def _environment(self, launch: Launch) -> Environment:
        key = (launch.root, launch.python, launch.framework_path, launch.interpreter, tuple(launch.variables.items()))
        if key not in self._environments:
            found = replace(self._choose(launch), variables=launch.variables)
            found = replace(found, encoding=locale_encoding(found, launch))
            python_path = (found.variable("PYTHONPATH") or "").split(os.pathsep)
            added = [launch.locate(folder) for folder in python_path if folder]
            self._environments[key] = replace(found, import_path=[*added, *found.import_path])
        return self._environments[key]

    def _choose(self, launch: Launch) -> Environment:
        for found_by, path in (("--python", launch.python), ("--framework-path", launch.framework_path)):
            if path and (found := environment_at(path)):
                return replace(found, found_by=found_by)
        if launch.interpreter and os.path.dirname(launch.interpreter):
            # If that is on another machine, the environments of this one say nothing about the run.
            found = environment_at(launch.locate(launch.interpreter))
            return replace(found, found_by="the command") if found else Environment()
        for found_by, found in self._guesses(launch):
            if found and self._has_framework(found):
                return replace(found, found_by=found_by)
        return Environment()

    def _guesses(self, launch: Launch) -> Iterator[tuple[str, Environment | None]]:
        """Yield the environments that nobody has named. Such an environment counts only if it has the framework."""
        if launch.interpreter and (program := shutil.which(launch.interpreter)):
            yield "the command", environment_at(program)
        if self._package in sys.modules:  # the caller is the training script or the notebook itself
            yield "this process", own_environment()
        for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
            if folder := os.environ.get(variable):
                yield variable, environment_at(folder)
        yield "this process", own_environment()

    def _missing_package(self, folder: Path | None, environment: Environment) -> str:
        """Return a package that the run needs and cannot import. A checkout may be somewhere that is not known."""
        for package in self._runs_on:
            has_folder = any(map(os.path.isdir, environment.package_folders(package)))
            if not has_folder and not environment.versions_of(package):
                return package
        return "" if folder or self._runs_on else self._package

    def _has_framework(self, environment: Environment) -> bool:
        return bool(self._installed(environment)) or any(map(environment.versions_of, self._runs_on))
