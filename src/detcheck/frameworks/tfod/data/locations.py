"""Finds the files that a path in a config refers to, as TensorFlow's file system does."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.setting import Setting
from detcheck.datasets.path_hints.path_maps import shell_word
from detcheck.frameworks.tfod.recognition import PLACEHOLDER
from detcheck.utils.paths import display_path, with_slashes
from detcheck.utils.patterns import regex

SHARD = regex(r"-(?P<index>\d+)-of-(?P<total>\d+)")
_SHARD_FILE = regex(f"(?P<stem>.*){SHARD.pattern}(?P<suffix>.*)")
_PLACEHOLDER = regex(PLACEHOLDER)
_WILDCARD = regex(r"[*?[]")


class ShardSet(Struct, frozen=True):
    name: str
    present: int  # the number of its files that exist
    total: int


def placeholder_in(path: str, launch: Launch) -> str | None:
    """Return the placeholder of a sample config that is left in a path, unless a folder really has that name."""
    match = _PLACEHOLDER.search(path)
    if match is None or os.path.exists(launch.locate(path[: match.end()])):
        return None
    return match[0]


def has_control_character(path: str) -> bool:
    return any(character < " " for character in path)


def local_path(setting: Setting[str], launch: Launch) -> str:
    """Return the value of a path setting. Raises `Unknown` if it makes no sense to look for it on this machine."""
    path = setting.value
    if placeholder := placeholder_in(path, launch):
        raise Unknown(f"a path still has {placeholder}", step="write your own path in its place")
    if has_control_character(path):
        raise Unknown(f"{setting.name} contains a control character", step="write / in place of each backslash")
    if "://" in path and launch.locate(path).endswith(path):
        bucket = "/".join(path.split("/")[:3])
        mapping = shell_word(f"{bucket}=FOLDER")
        raise Unknown(f"{path} is a URL", step=f"copy its files to a folder, and pass --path-map {mapping}")
    return path


def matching_files(pattern: str, launch: Launch) -> list[str]:
    """Return the paths that a pattern matches. Unlike in a shell, `*` also matches hidden files.

    Wildcards count only in the pattern itself, and not in the root folder or a mapped folder.
    """
    if not pattern:
        return []
    located = launch.locate(pattern)
    wildcard = _WILDCARD.search(pattern)
    if wildcard is None:
        paths = [located]
    else:
        tail = pattern[wildcard.start() :]
        folder, name_start = os.path.split(located[: -len(tail)])
        paths = _expand(folder, name_start + tail)
    return [display_path(path) for path in paths if os.path.exists(path)]


def _expand(folder: str, pattern: str) -> list[str]:
    separator = r"[\\/]" if os.name == "nt" else "/"
    paths = [folder]
    for part in re.split(separator, pattern):
        if part:
            paths = [os.path.join(parent, name) for parent in paths for name in _matching_names(parent, part)]
    return paths


def _matching_names(folder: str, pattern: str) -> list[str]:
    if not _WILDCARD.search(pattern):
        return [pattern]
    try:
        names = os.listdir(folder or ".")
    except (OSError, ValueError):
        return []
    return sorted(name for name in names if fnmatchcase(name, pattern.replace("[^", "[!")))


def incomplete_shard_sets(files: Iterable[str]) -> Iterator[ShardSet]:
    """Yield the sets of shards that these files belong to, and of which some files do not exist."""
    sets = []
    for file in files:
        if match := _SHARD_FILE.fullmatch(file):
            sets.append(match.group("stem", "total", "suffix"))
    for stem, total, suffix in dict.fromkeys(sets):
        folder, name = os.path.split(stem)
        present = len(_matching_names(folder, f"{glob.escape(name)}-*-of-{total}{glob.escape(suffix)}"))
        if present < int(total):
            yield ShardSet(name, present, int(total))


def fix_for_pattern(pattern: str, launch: Launch) -> str:
    """Return advice for a pattern that matches no file. It is empty if no similar pattern matches either."""
    if "," in pattern and not os.path.exists(launch.locate(pattern)):
        return "neither {a,b} nor a,b is expanded: write input_path once for each file"
    if os.name != "nt" and "\\" in pattern:
        return ""  # the general search for missing files explains the backslashes
    similar = similar_patterns(pattern, launch)
    if not similar:
        return ""
    if SHARD.search(similar[0].replace("?", "0")):
        return f'write "{similar[0]}", which matches the shards there'
    return f"{similar[0]} exists, and is not sharded"


def similar_patterns(pattern: str, launch: Launch) -> tuple[str, ...]:
    """Return the patterns for the same name with another number of shards, or else that name without shards."""
    folder, name = os.path.split(pattern.replace("\\", "/"))
    name_start = re.split(r"-[?\d*]+-of-|@\d|[*?[]", name)[0]
    if not name_start or "," in pattern:
        return ()
    stem = with_slashes(os.path.join(folder, name_start))
    for start in (stem, os.path.splitext(stem)[0]):
        shards = filter(SHARD.search, map(os.path.basename, matching_files(f"{start}*-of-*", launch)))
        if found := [with_slashes(os.path.join(folder, SHARD.sub(_any_shard, shard))) for shard in shards]:
            return tuple(dict.fromkeys(found))
    return (stem,) if stem != pattern and os.path.isfile(launch.locate(stem)) else ()


def _any_shard(shard: re.Match[str]) -> str:
    return f"-{'?' * len(shard['index'])}-of-{shard['total']}"
