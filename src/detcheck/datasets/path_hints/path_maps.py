"""Finds the `--path-map` that maps the paths of another machine to the files on this one."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from detcheck.core.launch import Launch
from detcheck.datasets.path_hints.search_area import SearchArea, is_there
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

MAX_PATH_PARTS = 16
MAX_COMPANIONS = 8
# The folders of different splits often contain files with the same names, so one is never suggested for another.
_SPLIT_NAME = regex(r"(?i)(?<![a-z])(train|val|valid|validation|test|eval)(?![a-z])")


class PathMap(NamedTuple):
    """One `--path-map`: a prefix of the written paths, and the folder on this machine that replaces it."""

    prefix: str
    folder: str

    @property
    def option(self) -> str:
        return f"--path-map {shell_word(f'{self.prefix}={self.folder}')}"

    def locate(self, written: str, launch: Launch) -> str:
        """Return where a written path is on this machine if this map is added to the launch."""
        return replace(launch, path_map={**launch.path_map, self.prefix: self.folder}).locate(written)


class _Candidate(NamedTuple):
    path_map: PathMap
    is_renamed: bool  # it assumes that a folder has another name on this machine
    order: int  # among otherwise equal candidates, the lowest wins


def shell_word(text: str) -> str:
    """Quote text as one word for this system's shell."""
    if os.name != "nt":
        return shlex.quote(text)
    if re.fullmatch(r"[\w=:./\\-]+", text):
        return text
    if re.search(r'[$`"]', text):  # PowerShell expands these between double quotes
        return "'" + text.replace("'", "''") + "'"
    return f'"{text}"'


def find_path_map(written: str, launch: Launch, area: SearchArea, companions: Sequence[str]) -> PathMap | None:
    """Return the map with which a missing path exists, if one is clearly the best.

    The best map also finds the largest number of the run's other missing paths.
    """
    if not _is_mappable(written):
        return None
    others = [path for path in dict.fromkeys(companions) if path != written and _is_mappable(path)]
    others = [path for path in others if not is_there(launch.locate(path))][:MAX_COMPANIONS]
    inside = [path for path in others if paths.mapped(path, {written: "."})]

    ranked: dict[PathMap, tuple[int, int, int, int]] = {}
    for path_map, is_renamed, order in _candidates(written, area):
        if not is_there(path_map.locate(written, launch)):
            continue
        found = [path for path in others if is_there(path_map.locate(path, launch))]
        # The missing folder itself can be mapped to any folder. Only the name or the content shows which is right,
        # and many folders have a part of the content, such as `images`.
        is_whole_path = path_map.prefix == written.rstrip("\\/")
        has_most_content = 2 * len(set(found) & set(inside)) > len(inside)
        if is_whole_path and not (_has_same_name(path_map) or has_most_content):
            continue
        rank = (-len(found), int(is_renamed), len(path_map.prefix), order)
        ranked.setdefault(path_map, rank)
    best = min(ranked.values(), default=None)
    winners = [path_map for path_map, rank in ranked.items() if rank == best]
    return winners[0] if len(winners) == 1 else None


def foreign_prefix(written: str, launch: Launch) -> str | None:
    """Return the start of a path that is written for another machine, such as /content or D:."""
    if paths.mapped(written, launch.path_map) is not None:
        return None
    if root := paths.windows_root(written):
        return None if os.path.exists(root + os.sep) and os.name == "nt" else root
    if found := re.match(r"/content/drive/My ?Drive|/(home|Users)/[^/]+|/[^/]+", written):
        return None if os.path.lexists(found[0]) else found[0]
    return None


def _is_mappable(path: str) -> bool:
    return paths.is_absolute(path) and len(re.findall(r"[\\/]+", path)) <= MAX_PATH_PARTS


def _candidates(written: str, area: SearchArea) -> Iterator[_Candidate]:
    """Yield each map that is worth trying."""
    written = written.rstrip("\\/")
    ends = [separator.start() for separator in re.finditer(r"(?<=[^\\/])[\\/]", written)]
    prefixes = [written[:end] for end in (*ends, len(written))]
    # The option's prefix ends at the first "=". A folder that exists here may contain other files of the run.
    prefixes = [prefix for prefix in prefixes if "=" not in prefix and not os.path.isdir(prefix)]
    for order, folder in enumerate(area.folders):
        for prefix in prefixes:
            for target in (folder, folder / _last_name(prefix)):
                if _is_same_split(prefix, target):
                    yield _Candidate(PathMap(prefix, _display_folder(target)), is_renamed=False, order=order)
    for folder in area.subfolders():
        for prefix in prefixes:
            if _is_same_split(prefix, folder):
                yield _Candidate(PathMap(prefix, _display_folder(folder)), is_renamed=True, order=len(folder.parts))


def _last_name(prefix: str) -> str:
    name = re.split(r"[\\/:]", prefix)[-1]
    return "" if name == os.pardir else name


def _has_same_name(path_map: PathMap) -> bool:
    return _last_name(path_map.prefix) == os.path.basename(os.path.abspath(path_map.folder))


def _is_same_split(prefix: str, folder: Path) -> bool:
    """Return False only if both names mention a split, such as train or val, and those are different."""
    written_split = _SPLIT_NAME.search(_last_name(prefix))
    local_split = _SPLIT_NAME.search(folder.name)
    if written_split is None or local_split is None:
        return True
    return written_split[0][:3].lower() == local_split[0][:3].lower()


def _display_folder(folder: Path) -> str:
    near = paths.near(folder)
    return str(folder) if near.startswith("~") else near
