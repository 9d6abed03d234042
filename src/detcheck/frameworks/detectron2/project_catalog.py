"""The datasets that a project registers when its package is imported."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from detcheck.config.nodes import ConfigError
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.data.catalog import Catalog, Registration, built_in
from detcheck.frameworks.detectron2.knowledge.package import Package
from detcheck.frameworks.detectron2.project.code import is_package
from detcheck.frameworks.detectron2.project.project import Project
from detcheck.utils.patterns import regex

if TYPE_CHECKING:
    from detcheck.frameworks.detectron2.project.extensions import CodeFolder
    from detcheck.frameworks.detectron2.script.package_datasets import PackageModule

MAX_MODULES = 10  # that are evaluated for one name
_CALLS_AT_IMPORT = regex(r"\n(?:[\w.]*register\w*\(|for |if (?!__name__ *==))")
_START_OF_A_NAME = regex(r"""["']([\w.-]{3,})["'{%]""")


class PackageModules:
    """Searches each folder and evaluates each module once in a check."""

    def __init__(self) -> None:
        self._modules: dict[object, PackageModule | None] = {}
        self.candidates = cache(_candidates)

    def get(self, path: str, folder: CodeFolder, launch: Launch, package: Package) -> PackageModule | None:
        from detcheck.frameworks.detectron2.script.package_datasets import PackageModule  # slow to import

        key = (path, launch.root, tuple(launch.variables.items()))
        if key not in self._modules:
            try:
                self._modules[key] = PackageModule(path, folder.code, launch, package)
            except (ConfigError, Unknown):
                self._modules[key] = None
        return self._modules[key]


class ProjectCatalog(Catalog):
    """Looks in the project's packages for a name that is neither built in nor given with `--dataset`."""

    def __init__(self, launch: Launch, project: Project, package: Package, modules: PackageModules) -> None:
        super().__init__(launch)
        self._launch = launch
        self._project = project
        self._package = package
        self._modules = modules

    def lookup(self, name: str) -> Registration:
        if not name or name in self.names or built_in(name):
            return super().lookup(name)
        found = [module.registration(name) for module in self._registering(name)]
        if any(registration.source != found[0].source for registration in found):
            raise Unknown(f"the project registers {name} with different files", step=steps.pass_dataset(name))
        return found[0] if found else super().lookup(name)

    def _registering(self, name: str) -> Iterator[PackageModule]:
        for folder in self._project.folders:
            for path in self._modules.candidates(folder, name)[:MAX_MODULES]:
                module = self._modules.get(path, folder, self._launch, self._package)
                if module and name in module.names:
                    yield module


def _candidates(folder: CodeFolder, name: str) -> list[str]:
    """Return the modules that may register a name: those that contain it, or else those with the start of it."""
    texts = {path: text for path, text in folder.package_texts.items() if "register" in text}
    texts = {
        path: text for path, text in texts.items() if _CALLS_AT_IMPORT.search(text) and _may_be_imported(folder, path)
    }
    if exact := [path for path, text in texts.items() if f'"{name}"' in text or f"'{name}'" in text]:
        return exact
    return [path for path, text in texts.items() if any(map(name.startswith, _START_OF_A_NAME.findall(text)))]


def _may_be_imported(folder: CodeFolder, path: str) -> bool:
    """A folder without `__init__.py` may hold unrelated scripts, so its modules count only if they are imported."""
    module = Path(path)
    package = next((parent for parent in module.parents if is_package(str(parent))), module.parent)
    if package == module.parent:
        return True
    dotted_folder = ".".join(module.parent.relative_to(package).parts)
    stem = rf"{re.escape(module.stem)}\b"
    listed = rf" import (?:[\w\s,(\\]|#.*\n)*?\b{stem}"
    from_outside = re.compile(rf"{re.escape(dotted_folder)}(?:\.{stem}|{listed})")
    from_sibling = re.compile(rf"from \.(?:{stem}|{listed})")
    own_folder = os.path.dirname(path)
    return any(
        (dotted_folder in text and from_outside.search(text))
        or (os.path.dirname(file) == own_folder and from_sibling.search(text))
        for file, text in folder.texts.items()
    )
