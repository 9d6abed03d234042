"""Helpers for the paths in configs, which may be written for another machine."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from detcheck.utils.patterns import regex

_WINDOWS_ROOT = regex(r"[A-Za-z]:[\\/]|\\\\")  # a drive or a network share


def is_absolute(path: str) -> bool:
    """Return whether a path is absolute on Linux or on Windows."""
    return path.startswith("/") or bool(_WINDOWS_ROOT.match(path))


def windows_root(path: str) -> str | None:
    """Return the drive or the network share that a path starts with, if there is one."""
    return PureWindowsPath(path).drive if _WINDOWS_ROOT.match(path) else None


def join(folder: str, path: str) -> str:
    """Join two paths as `os.path.join` does on the machine that they are written for."""
    if _WINDOWS_ROOT.match(path):
        return path
    return posixpath.join(folder, path) if folder.startswith("/") else os.path.join(folder, path)


def normalized(path: str) -> str:
    """Normalize a path like `os.path.normpath`, but keep the slashes of a path such as /content/data on Windows."""
    return posixpath.normpath(with_slashes(path)) if path.startswith("/") else os.path.normpath(path)


def with_slashes(path: str) -> str:
    """Return a path with slashes, for use in a config, where a backslash may start an escape."""
    return path.replace(os.sep, "/")


def mapped(path: str, path_map: Mapping[str, str]) -> str | None:
    """Return the path with its longest matching prefix replaced, or None if no prefix of `path_map` matches."""
    for prefix in sorted(path_map, key=len, reverse=True):
        is_windows = ":" in prefix or "\\" in prefix
        separator = "\\" if is_windows else os.sep  # on Windows, any path may have been joined with a backslash
        stem = prefix.replace(separator, "/").rstrip("/")
        whole = path.replace(separator, "/")
        start = whole[: len(stem)]
        rest = whole[len(stem) :]
        matches = start.lower() == stem.lower() if is_windows else start == stem
        if matches and rest[:1] in ("", "/"):
            return path_map[prefix] + rest
    return None


def display_path(path: str) -> str:
    """Return the shortest path to the same file. `a/../b` is not shortened to `b` if `a` is a symbolic link."""
    short = os.path.normpath(path)
    if ".." in path and _has_dots_after_link(path) and os.path.realpath(short) != os.path.realpath(path):
        return os.path.realpath(path)
    return short


def _has_dots_after_link(path: str) -> bool:
    parent_steps = re.finditer(r"[\\/]\.\.(?![^\\/])", path)
    return any(os.path.islink(os.path.normpath(path[: step.start()])) for step in parent_steps)


def is_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Return whether a path is a folder or is inside it. Symbolic links are not resolved."""
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))


def near(path: str | os.PathLike[str]) -> str:
    """Return a path relative to the current folder if it is inside that folder, and otherwise as an absolute path."""
    return os.path.relpath(path) if is_within(path, os.curdir) else os.path.abspath(path)


def path_from(folder: str, path: str) -> str:
    """Return the path, with slashes, by which a program that runs in `folder` finds a file.

    An absolute path that leads out of the folder stays absolute.
    """
    if is_within(path, folder):
        inner = with_slashes(os.path.relpath(path, folder))
        return f"./{inner}" if inner.startswith(("~", "-")) else inner  # it is not the home folder, or an option
    start = os.path.realpath(folder)  # after a link, .. leads to the parent of its target
    whole = os.path.abspath(path)
    if (os.path.isabs(path) and not is_within(path, os.curdir)) or Path(whole).anchor != Path(start).anchor:
        return with_slashes(whole)
    return with_slashes(os.path.relpath(whole, start))


def repository_of(path: str) -> str | None:
    """Return the top folder of the git work tree that contains a file or a folder, if there is one."""
    whole = Path(os.path.abspath(path))
    return next((str(folder) for folder in (whole, *whole.parents) if os.path.exists(folder / ".git")), None)
