"""Explains why a path does not exist, and what to do about it."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.datasets.path_hints.path_maps import PathMap, find_path_map, foreign_prefix, shell_word
from detcheck.datasets.path_hints.respellings import BACKSLASHES, ESCAPE, ESCAPED, respell
from detcheck.datasets.path_hints.search_area import SearchArea, is_there
from detcheck.utils import paths

MAX_PATH_LENGTH = 4096


def what_was_meant(written: str, launch: Launch, config: str | None, companions: Sequence[str] = ()) -> str | None:
    """Return a sentence that says where the file is and what is wrong with the path, if that can be found.

    `companions` are the other paths of the run, for which a suggested `--path-map` should also work. If `config` is
    given, raises `Unknown` for a path that the file system encoding of this process cannot express.
    """
    if len(written) > MAX_PATH_LENGTH:
        return "the path is longer than a file system allows"
    if encoding := _insufficient_encoding(written):
        reason = f"{written} cannot be looked up, because file names are in {encoding} here"
        if config:
            raise Unknown(reason, step="set PYTHONUTF8=1")
        return f"{reason}; set PYTHONUTF8=1"
    if obstacle := _obstacle(launch.locate(written)):
        return obstacle

    area = SearchArea(launch.root, config)
    root = _other_root(written, area) if config else None
    if root is not None:
        option = f"--root {shell_word(str(root))}"
        return f"it exists under {root}: start the run there, and pass {option} to check from here"
    if respelling := respell(written, launch, area):
        candidate, difference = respelling
        if has_backslashes(written) and difference not in (BACKSLASHES, ESCAPE):
            difference += f", and {BACKSLASHES}"
        return f"{candidate} exists: {difference}"
    if written.translate(ESCAPED) != written:
        return ESCAPE
    if config:
        hint = _other_machine_hint(written, launch, area, companions)
        if hint is not None:
            return hint
    return BACKSLASHES if has_backslashes(written) else None


def exists_for_another_run(written: str, plan: Plan) -> bool:
    """Return whether a path may be right as it is: from another folder, on another machine, or once a link works."""
    launch = plan.launch
    area = SearchArea(launch.root, plan.config)
    if _obstacle(launch.locate(written)) or _other_root(written, area):
        return True
    return find_path_map(written, launch, area, input_paths(plan)) is not None


def has_backslashes(written: str) -> bool:
    """Return whether a path uses backslashes as separators, on a system where they are not."""
    return os.name != "nt" and "\\" in written and not paths.windows_root(written)


def _other_machine_hint(written: str, launch: Launch, area: SearchArea, companions: Sequence[str]) -> str | None:
    """Return a hint for a path that seems to be written for another machine."""
    if path_map := find_path_map(written, launch, area, companions):
        found = os.path.normpath(path_map.locate(written, launch))
        if written.startswith("/") and is_there(launch.locate(written[1:])):
            return f"{found} exists: remove the first /, or if the run is for another machine, pass {path_map.option}"
        return f"{found} exists: if the run is for another machine, pass {path_map.option}"
    if prefix := foreign_prefix(written, launch):
        option = PathMap(prefix, "FOLDER").option
        return f"this machine has no {prefix}: if the run is for another one, pass {option}, or --no-data"
    return None


def step_to_find(written: str, plan: Plan) -> str:
    """Return what would get a missing file checked, for the `step` of an `Unknown`."""
    launch = plan.launch
    if len(written) <= MAX_PATH_LENGTH:
        area = SearchArea(launch.root, plan.config)
        if path_map := find_path_map(written, launch, area, input_paths(plan)):
            return f"pass {path_map.option}"
        if root := _other_root(written, area):
            return f"pass --root {shell_word(str(root))}"
    if prefix := foreign_prefix(written, launch):
        return f"pass {PathMap(prefix, 'FOLDER').option} with your copy of that folder, or check on that machine"
    return "check again once the file is there"


def input_paths(plan: Plan) -> list[str]:
    """Return the known paths of the run's datasets, as the run would open them."""
    found: list[str] = []
    with suppress(Unknown):  # this only improves a hint, and the checks of the splits report the reason
        for split in (*plan.splits, *plan.label_splits):
            with suppress(Unknown):
                found += [needed.path for needed in split.inputs if needed.path]
    return found


def _insufficient_encoding(path: str) -> str | None:
    """Return the file system encoding, if it cannot express every character of the path."""
    encoding = sys.getfilesystemencoding()
    can_encode = path.encode(encoding, "ignore").decode(encoding) == path.encode(errors="ignore").decode()
    return None if can_encode else encoding


def _obstacle(located: str) -> str | None:
    """Describe the part of a path that exists but blocks the rest, such as a broken link."""
    path = Path(located)
    last = next((part for part in (path, *path.parents) if os.path.lexists(part)), None)
    if last is None:
        return None
    if os.path.islink(last) and not os.path.exists(last):
        target = os.readlink(last)
        return f"{last} is a broken link to {target}: mount or restore its target, or make the link again"
    if last == path:
        return None
    if not os.path.isdir(last):
        return f"{last} is a file, not a folder; if it was a link, make the link again"
    if not os.access(last, os.X_OK):
        return f"permission to open the folder {last} is denied; grant it to the user who trains"
    return None


def _other_root(written: str, area: SearchArea) -> Path | None:
    """Return another folder of the project, relative to which the path exists."""
    if paths.is_absolute(written):
        return None
    for folder in area.folders:
        candidate = os.path.join(folder, written)
        if folder != area.root and is_there(candidate) and area.may_start_in(folder, candidate):
            return folder
    return None
