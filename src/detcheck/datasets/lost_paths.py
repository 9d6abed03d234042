"""Looks for what was meant by a path that does not exist."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from detcheck.findings import Unknown
from detcheck.paths import is_absolute, mapped, windows_root
from detcheck.plan import Launch
from detcheck.words import near_miss

_MOST_ENTRIES = 20_000  # looked at in one folder
_LONGEST_PATH = 4096
_ESCAPED = str.maketrans({code: f"/{letter}" for code, letter in zip("\a\b\t\n\v\f\r\x1b\0", "abtnvfre0", strict=True)})
_ESCAPE = "between double quotes a backslash starts an escape, such as \\t for a tab; write /"


def what_was_meant(written: str, launch: Launch, config: str | None) -> str | None:
    """A sentence that says where the file is and what is off about the path, if it can be found.

    For a path that `config` names, raises `Unknown` if this process cannot even ask for it.
    """
    if len(written) > _LONGEST_PATH:
        return "the path is longer than a file system allows"
    if obstacle := _unspellable(written):
        if config:
            raise Unknown(obstacle)
        return obstacle
    if closed := _closed_folder(launch.locate(written)):
        return f"permission to open the folder {closed} is denied; grant it to the user who trains"

    def exists(candidate: str) -> bool:
        return os.path.exists(launch.locate(candidate))

    def entries(folder: str) -> list[str]:
        try:
            with os.scandir(launch.locate(folder) or ".") as found:
                return [entry.name for entry in islice(found, _MOST_ENTRIES)]
        except (OSError, ValueError):
            return []

    if config and (elsewhere := _under_another_root(written, launch, config)):
        return elsewhere
    for candidate, slip in _respellings(written, exists, entries):
        if candidate != written and exists(candidate):
            return f"{candidate} exists: {slip}"
    if written.translate(_ESCAPED) != written:
        return _ESCAPE
    return _from_another_machine(written, launch) if config else None


def _unspellable(path: str) -> str | None:
    encoding = sys.getfilesystemencoding()
    if path.encode(encoding, "ignore").decode(encoding) == path.encode(errors="ignore").decode():
        return None
    return f"{path} cannot be looked up, since file names are in {encoding} here; set PYTHONUTF8=1"


def _closed_folder(path: str) -> Path | None:
    folder = next((folder for folder in Path(path).parents if os.path.isdir(folder)), None)
    return folder if folder and not os.access(folder, os.X_OK) else None


def _respellings(
    written: str, exists: Callable[[str], bool], entries: Callable[[str], list[str]]
) -> Iterator[tuple[str, str]]:
    yield written.replace("\ufeff", ""), "the list starts with a byte order mark (BOM); save it without one"
    yield written.replace("\\", "/"), "backslashes separate folders only on Windows; write /"
    yield written.translate(_ESCAPED), _ESCAPE
    yield "/".join(part.strip() for part in written.split("/")), "remove the stray spaces"
    yield os.path.expanduser(written), "~ is not expanded here; write the folder out"

    parts = list(PurePosixPath(written.replace("\\", "/")).parts)
    if not parts or len(parts) > 40:
        return
    for length in range(len(parts) // 2, 0, -1):
        for start in range(len(parts) - 2 * length + 1):
            if parts[start : start + length] == parts[start + length : start + 2 * length]:
                doubled = "/".join(parts[start : start + length])
                yield _joined(parts[:start] + parts[start + length :]), f"{doubled} is in the path twice"

    mended: list[str] = []
    for part in parts:
        siblings = [] if exists(_joined([*mended, part])) else entries(_joined(mended))
        mended.append(next((name for name in siblings if name.casefold() == part.casefold()), part))
    yield _joined(mended), "the letter case differs"

    found = next(length for length in range(len(parts) - 1, -1, -1) if not length or exists(_joined(parts[:length])))
    before, (lost, *after) = parts[:found], parts[found:]
    siblings = entries(_joined(before))
    if after:
        yield _joined(before + after), f"there is no folder {lost} in between"
        yield _joined([*before, parts[-1]]), "the path has folders that are not there"
    for name in siblings:
        if not after and lost in (stem := name.rpartition(".")[0], f"{stem}.{lost.rpartition('.')[2]}"):
            yield _joined([*before, name]), "the extension differs"
    # Numbered files are all near misses of each other, so digits must agree.
    alike = [name for name in siblings if re.findall(r"\d+", name) == re.findall(r"\d+", lost)]
    if spelt := near_miss(lost, alike[:500]):
        yield _joined([*before, spelt, *after]), "the spelling differs"
    for name in siblings[:200]:
        yield _joined([*before, name, lost, *after]), f"the path lacks the folder {name}"
    if before:
        yield _joined([*before[:-1], lost, *after]), f"it is not inside {before[-1]}"


def _joined(parts: list[str]) -> str:
    return str(PurePosixPath(*parts)) if parts else ""


def _under_another_root(written: str, launch: Launch, config: str) -> str | None:
    for folder in (*Path(config).absolute().parents, *Path(launch.root).absolute().parents):
        if not is_absolute(written) and os.path.exists(folder / written):
            return f"it exists under {folder}: start the run there, and pass --root {folder} to check from here"
    return None


def _from_another_machine(written: str, launch: Launch) -> str | None:
    for separator in re.finditer(r"[\\/]", written.rstrip("\\/")) if is_absolute(written) else ():
        prefix, tail = written[: separator.start()], written[separator.end() :].replace("\\", "/")
        if prefix and os.path.exists(os.path.join(launch.root, tail)):
            return f"{tail} exists: if the run is for another machine, pass --path-map '{prefix}={launch.root or '.'}'"
    if os.name != "nt" and (root := windows_root(written)) and mapped(written, launch.path_map) is None:
        return f"it is a Windows path: if the run is for another machine, pass --path-map '{root}=FOLDER'"
    return None
