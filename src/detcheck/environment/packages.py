"""Reads which packages an environment has, and where it imports them from."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from detcheck.core.environment import Environment
from detcheck.utils.patterns import regex
from detcheck.utils.sniff import start_of

MAX_BYTES = 100_000  # of a file in site-packages that lists paths
_METADATA_FOLDER = regex(r"(?P<name>[^-]+)(?:-(?P<version>[^-]+).*)?\.(?:dist-info|egg-info|egg)")
_CONDA_RECORD = regex(r"(?P<name>.+)-(?P<version>[^-]+)-[^-]+\.json")
_VERSION_FIELD = regex(r"^Version: *(\S+)", re.MULTILINE)
_EDITABLE_FINDER = regex(r"__editable___\w+_finder\.py")
_OPENCV_VERSION = regex(r'opencv_version = "([\d.]+)"')
_MAPPING = regex(r"^MAPPING\b[^=\n]*= *(\{.*\})", re.MULTILINE)


def read_environment(folder: str, python: str | None, site_folders: Iterable[str]) -> Environment:
    """Return the environment in `folder`, whose Python has this version and searches these folders in order."""
    import_path: list[str] = []
    editable: dict[str, str] = {}
    for site in site_folders:
        import_path.append(site)
        for name in _names_in(site):
            if name.endswith((".pth", ".egg-link")):
                import_path += _listed_folders(os.path.join(site, name))
            elif _EDITABLE_FINDER.fullmatch(name):
                editable = _editable_packages(os.path.join(site, name)) | editable
    import_path = list(dict.fromkeys(import_path))

    distributions = {"python": python} if python else {}
    for name, version in _distributions(import_path):
        distributions.setdefault(_normalized(name), version)
    for name, version in _conda_packages(folder):  # older conda builds, such as of OpenCV, have no other metadata
        if name == "opencv" and any(known.startswith("opencv-") for known in distributions):
            continue
        if name == "pytorch" and "torch" in distributions:
            continue
        distributions.setdefault(_normalized(name), version)
    environment = Environment(folder, distributions=distributions, import_path=import_path, editable=editable)
    return _with_imported_opencv(environment)


def _with_imported_opencv(environment: Environment) -> Environment:
    """Several distributions install into the folder cv2. The last one overwrites the others, and leaves its version."""
    if len(environment.versions_of("opencv")) > 1:
        for folder in environment.package_folders("cv2"):
            if found := _OPENCV_VERSION.search(read_text(os.path.join(folder, "version.py"))):
                return environment.with_version("opencv", found[1])
    return environment


def read_text(path: str) -> str:
    """Return the start of a small text file of an environment, or nothing if it cannot be read."""
    return start_of(path, MAX_BYTES).decode("utf-8-sig", errors="replace")


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _listed_folders(path: str) -> Iterator[str]:
    """Yield the folders that a .pth file adds to the path. Python would run its `import` lines; they are skipped."""
    for line in read_text(path).splitlines():
        if line.strip() and not line.startswith(("#", "import ", "import\t")):
            folder = os.path.normpath(os.path.join(os.path.dirname(path), line.rstrip()))
            if os.path.isdir(folder):
                yield folder


def _editable_packages(finder: str) -> dict[str, str]:
    """Return the folder of each package in the import hook that setuptools writes for `pip install -e`."""
    match = _MAPPING.search(read_text(finder))
    with suppress(SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        if match:
            return {str(package): str(folder) for package, folder in ast.literal_eval(match[1]).items()}
    return {}


def _distributions(import_path: Iterable[str]) -> Iterator[tuple[str, str]]:
    for folder in import_path:
        for name in [os.path.basename(folder), *_names_in(folder)]:  # an .egg is on the path itself
            match = _METADATA_FOLDER.fullmatch(name)
            if match is None:
                continue
            if match["version"]:
                yield match["name"], match["version"]
            elif field := _VERSION_FIELD.search(read_text(os.path.join(folder, name, "PKG-INFO"))):
                yield match["name"], field[1]


def _conda_packages(folder: str) -> Iterator[tuple[str, str]]:
    for name in _names_in(os.path.join(folder, "conda-meta")):
        if match := _CONDA_RECORD.fullmatch(name):
            yield match["name"], match["version"]


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
