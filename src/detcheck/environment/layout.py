"""Finds the package folders of an interpreter, from the layouts of venv, conda, Debian and Windows."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from msgspec import Struct

from detcheck.core.environment import Environment
from detcheck.environment.packages import read_environment, read_text
from detcheck.utils.patterns import regex

_VERSION_IN_NAME = regex(r"python(\d\.\d+)")
_WINDOWS_LIBRARY = regex(r"python(\d)(\d+)\.dll")
_PROGRAM_FOLDERS = ("bin", "scripts")


class _Layout(Struct, frozen=True):
    prefix: Path
    python: str | None  # its major and minor version
    site_folders: list[Path]


def environment_at(path: str) -> Environment | None:
    """Return the environment of an interpreter, of another program in it, or of its folder; None if there is none."""
    layout = _layout_at(path)
    if layout is None:
        return None
    return read_environment(str(layout.prefix), layout.python, map(str, layout.site_folders))


def is_environment(path: str) -> bool:
    """Return whether `environment_at` would find one, without reading its packages."""
    return _layout_at(path) is not None


def _layout_at(path: str) -> _Layout | None:
    if not os.path.exists(path):
        return None
    given = Path(os.path.abspath(path))
    # The interpreter of a venv is a link, which must not be followed. A link from elsewhere must be.
    for program in dict.fromkeys([given, Path(os.path.realpath(given))]):
        prefix = _prefix_of(program)
        is_venv = os.path.isfile(prefix / "pyvenv.cfg")
        if is_venv or not program.is_symlink():
            python = _python_version(prefix, program)
            if folders := _site_folders(prefix, python):
                return _Layout(prefix, python, folders)
    return None


def own_environment() -> Environment:
    """Return the environment that detcheck runs in. PYTHONPATH and the current folder are not part of it."""
    outside = {os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    folders = [folder for folder in sys.path if os.path.abspath(folder) not in {os.getcwd(), *outside}]
    return read_environment(sys.prefix, "{}.{}".format(*sys.version_info), folders)


def _prefix_of(path: Path) -> Path:
    folder = path if os.path.isdir(path) else path.parent
    if folder.name.lower() in _PROGRAM_FOLDERS:
        return folder.parent
    if folder.name in ("site-packages", "dist-packages"):
        library = folder.parent
        return library.parent if library.name.lower() == "lib" else library.parent.parent
    return folder


def _venv_settings(prefix: Path) -> dict[str, str]:
    lines = (line.partition("=") for line in read_text(str(prefix / "pyvenv.cfg")).splitlines())
    return {key.strip().lower(): value.strip() for key, _, value in lines}


def _python_version(prefix: Path, program: Path) -> str | None:
    """Return the major and minor version of an environment's Python."""
    settings = _venv_settings(prefix)
    if written := re.match(r"\d\.\d+", settings.get("version") or settings.get("version_info", "")):
        return written[0]
    for interpreter in (program, prefix / "bin/python3", prefix / "bin/python"):
        if named := _VERSION_IN_NAME.fullmatch(os.path.basename(os.path.realpath(interpreter))):
            return named[1]
    for library in prefix.glob("python*.dll"):
        if named := _WINDOWS_LIBRARY.fullmatch(library.name):
            return f"{named[1]}.{named[2]}"
    # conda links python3.1 to python3.10 and later.
    folders = [folder.parent for folder in prefix.glob("lib/python*/site-packages") if not folder.parent.is_symlink()]
    named = _VERSION_IN_NAME.match(folders[0].name) if len(folders) == 1 else None
    return named[1] if named else None


def _site_folders(prefix: Path, python: str | None) -> list[Path]:
    """Return the folders of installed packages, in the order in which Python searches them."""
    own = _site_folders_in(prefix, python)
    if not own:
        return []
    user = _user_folders(python, is_windows=own[0].parent.name == "Lib")
    if not os.path.isfile(prefix / "pyvenv.cfg"):
        return [*user, *own]
    settings = _venv_settings(prefix)
    if settings.get("include-system-site-packages", "").lower() != "true" or "home" not in settings:
        return own
    base = _site_folders_in(_prefix_of(Path(settings["home"])), python)
    return [*own, *user, *base]


def _site_folders_in(prefix: Path, python: str | None) -> list[Path]:
    layouts = [
        f"local/lib/python{python}/dist-packages",
        f"local/lib64/python{python}/site-packages",
        f"local/lib/python{python}/site-packages",
        f"lib64/python{python}/site-packages",
        f"lib/python{python}/site-packages",
        f"lib/python{python}/dist-packages",
        "lib/python3/dist-packages",
        "Lib/site-packages",
    ]
    return [prefix / layout for layout in layouts if os.path.isdir(prefix / layout)]


def _user_folders(python: str | None, *, is_windows: bool) -> list[Path]:
    """Return the folder of `pip install --user`."""
    if python is None or os.environ.get("PYTHONNOUSERSITE"):
        return []
    if is_windows:
        return [Path(os.environ.get("APPDATA", "~"), "Python", f"Python{python.replace('.', '')}", "site-packages")]
    base = os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")
    return [Path(base, f"lib/python{python}/site-packages")]
