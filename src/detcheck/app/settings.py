"""A project's settings: `detcheck.toml`, or `[tool.detcheck]` in `pyproject.toml`."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Mapping, Sequence
from glob import escape, glob
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from detcheck.config.files import MAX_BYTES, first_bytes
from detcheck.config.nodes import MAX_DEPTH
from detcheck.core.errors import UsageError
from detcheck.utils import globs
from detcheck.utils.paths import display_path, is_within, near
from detcheck.utils.patterns import regex
from detcheck.utils.text import quote

OWN_FILE = "detcheck.toml"
SHARED_FILE = "pyproject.toml"
_MENTION = regex(rb"^(?:\xef\xbb\xbf)?[ \t\[]*(?:tool\W+)?detcheck\W*[\].=]", re.MULTILINE)
_FROM_FIRST_WILDCARD = regex(r"[^/\\]*[*?\[].*")
# The time that tomllib needs for a dotted key is quadratic in the number of its parts.
_DEEP_KEY = regex(rf"""(?:\.[ \t]*(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*){{{MAX_DEPTH}}}""")


class Settings(Struct, frozen=True):
    """The settings of a project. Paths are relative to the current folder, except where they are "as written"."""

    file: str | None = None  # None for a project without settings
    configs: Sequence[str] = ()  # as written, since they may be patterns
    root: str | None = None
    framework_path: str | None = None
    python: str | None = None
    datasets: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    path_map: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    exclude: Sequence[str] = ()  # patterns, as written
    strict: bool = False
    per_file_ignores: Mapping[str, Sequence[str]] = field(default_factory=dict)  # rules, by pattern
    per_dataset_ignores: Mapping[str, Sequence[str]] = field(default_factory=dict)  # rules, by dataset name

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file or "") or os.curdir

    def excludes(self, path: str | os.PathLike[str]) -> bool:
        """Return whether `exclude` names this file or folder, or a folder that contains it."""
        return any(globs.matches(pattern, self.folder, path) for pattern in self.exclude)

    def has_config(self, path: str, default_folder: str) -> bool:
        """Return whether a check of the whole project looks at this file."""
        tops = self.config_paths() if self.configs else [default_folder]
        return os.path.isfile(path) and not self.excludes(path) and any(is_within(path, top) for top in tops)

    def ignored_in(self, path: str) -> set[str]:
        """Return the rules that `per-file-ignores` ignores for a file."""
        rules: set[str] = set()
        for pattern, names in self.per_file_ignores.items():
            if globs.matches(pattern, self.folder, path):
                rules.update(names)
        return rules

    def config_paths(self) -> list[str]:
        """Return the files and folders that `detcheck` checks when it is run without arguments."""
        found: list[str] = []
        for written in map(os.path.expanduser, self.configs or [os.curdir]):
            path = os.path.join(self.folder, written)
            pattern = os.path.join(escape(self.folder), written)
            matches = [path] if os.path.exists(path) else sorted(glob(pattern, recursive=True))
            if not matches:
                raise UsageError(f"{self.file}: configs has {quote(written)}, which matches no file")
            found += map(display_path, matches)
        return found

    def config_folders(self) -> list[str]:
        """Like `config_paths`, but replace each pattern by the folder in which new matches would appear."""
        patterns = map(os.path.expanduser, self.configs or [os.curdir])
        return [os.path.join(self.folder, _FROM_FIRST_WILDCARD.sub("", pattern)) for pattern in patterns]


def find_settings(start: str | os.PathLike[str] = os.curdir) -> Settings:
    """Return the settings of the nearest folder that has any, up to the top of the repository."""
    first = Path(os.path.abspath(start))
    for folder in (first, *first.parents):
        if os.path.isfile(folder / OWN_FILE):
            return read_settings(near(folder / OWN_FILE))
        shared = near(folder / SHARED_FILE)
        if _MENTION.search(first_bytes(shared)):  # most of these files do not mention detcheck, and need no parsing
            table = _read_table(shared)
            if table is not None:
                return _validated(table, shared)
        if os.path.exists(folder / ".git"):
            break
    return Settings()


def read_settings(path: str) -> Settings:
    """Return the settings in this file. Raise `UsageError` if it has none, or if they are invalid."""
    table = _read_table(path)
    if table is None:
        raise UsageError(f"{path} has no [tool.detcheck]")
    return _validated(table, path)


def _read_text(path: str) -> str:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"{path} is not a file")
    if status.st_size > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    text = Path(path).read_text("utf-8-sig")
    if _DEEP_KEY.search(text):
        raise UsageError(f"{path} has a key that is deeper than the limit of {MAX_DEPTH} levels")
    return text


def _read_table(path: str) -> Any:
    """Return detcheck's table in a TOML file, or None if it has none."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        document = tomllib.loads(_read_text(path))
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    tools = document.get("tool")
    table = tools.get("detcheck") if isinstance(tools, dict) else None
    if os.path.basename(path) == SHARED_FILE:
        return table
    if table is not None and len(document) == 1:  # [tool.detcheck] was copied from a pyproject.toml
        return table
    return document


def _validated(table: Any, path: str) -> Settings:
    from detcheck.app.settings_keys import first_problem  # it imports msgspec

    if problem := first_problem(table):
        raise UsageError(f"{path}: {problem}")

    def locate(written: str) -> str:
        return display_path(os.path.join(os.path.dirname(path), os.path.expanduser(written)))

    datasets = table.get("datasets", {})
    return Settings(
        file=path,
        configs=table.get("configs", ()),
        root=table.get("root") and locate(table["root"]),
        framework_path=table.get("framework-path") and locate(table["framework-path"]),
        python=table.get("python") and locate(table["python"]),
        datasets={name: (locate(paths["annotations"]), locate(paths["images"])) for name, paths in datasets.items()},
        path_map={prefix: locate(target) for prefix, target in table.get("path-map", {}).items()},
        ignore=table.get("ignore", ()),
        exclude=table.get("exclude", ()),
        strict=table.get("strict", False),
        per_file_ignores=table.get("per-file-ignores", {}),
        per_dataset_ignores=table.get("per-dataset-ignores", {}),
    )
