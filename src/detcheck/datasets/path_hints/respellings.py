"""Finds an existing path that is similar to a missing one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from detcheck.config.lookalikes import UNICODE_FORM, composed
from detcheck.core.launch import Launch
from detcheck.datasets.path_hints.search_area import SearchArea, entries, is_there
from detcheck.datasets.voc.foreign import foreign_kind
from detcheck.utils.paths import windows_root, with_slashes
from detcheck.utils.patterns import regex
from detcheck.utils.suggest import closest_name

# Maps each character that an escape produces back to what was typed, with a slash instead of the backslash.
ESCAPED = str.maketrans({code: f"/{letter}" for code, letter in zip("\a\b\t\n\v\f\r\x1b\0", "abtnvfre0", strict=True)})
ESCAPE = "between double quotes a backslash starts an escape, such as \\t for a tab; write /"
BACKSLASHES = "backslashes separate folders only on Windows; write /"
UNPACK = "unpack it"

_RENAME = f"{UNICODE_FORM}; rename the file, or write its name in the same form"
MAX_PATH_PARTS = 40
MAX_SIBLINGS = 500
_ARCHIVE = r"\.(zip|tar|tgz|gz|bz2|xz|7z|rar|tar\.\w+)"
# Numbers and single letters tell runs, splits and model sizes apart, so a difference in them is not a typo.
_IDENTIFIERS = regex(r"\d+|(?<![A-Za-z])[A-Za-z](?![A-Za-z])|(?<=[a-z])[A-Z](?![A-Za-z])")

Respelling = tuple[str, str]  # a path, and how it differs from the written one


def respell(written: str, launch: Launch, area: SearchArea) -> Respelling | None:
    """Return the most likely existing path and how it differs from the written one, if there is one."""
    return next(respellings(written, launch, area), None)


def respellings(written: str, launch: Launch, area: SearchArea) -> Iterator[Respelling]:
    """Yield the existing paths that are similar to the written one, the most likely first."""
    written = with_slashes(written)  # on Windows, the kind of separator is never the cause
    search = _Search(launch, area)
    for candidate, difference in search.respellings(written):
        if candidate != written and search.exists(candidate):
            yield candidate, difference


def _caseless(text: str) -> str:
    return composed(text).casefold()


class _Search:
    """Generates the candidates for one missing path."""

    def __init__(self, launch: Launch, area: SearchArea) -> None:
        self._locate = launch.locate
        self._area = area

    def exists(self, path: str) -> bool:
        return is_there(self._locate(path))

    def respellings(self, written: str) -> Iterator[Respelling]:
        """Yield candidates, the most likely first. They may not exist."""
        yield written.replace("\ufeff", ""), "the list starts with a byte order mark (BOM); save it without one"
        yield written.replace("\\", "/"), BACKSLASHES
        yield written.translate(ESCAPED).replace("\\", "/"), ESCAPE
        yield "/".join(part.strip() for part in written.split("/")), "remove the extra spaces"
        yield os.path.expanduser(written), "~ is not expanded here; write the full path"

        parts = list(PurePosixPath(written.replace("\\", "/")).parts)
        if not parts or len(parts) > MAX_PATH_PARTS:
            return
        yield from _without_repeats(parts)
        for key, difference in ((composed, _RENAME), (_caseless, "the letter case differs")):
            matched = self._matched(parts, key)
            if matched != _joined(parts):
                yield matched, difference

        existing = len(parts) - 1  # the number of leading parts that exist
        while existing and not self.exists(_joined(parts[:existing])):
            existing -= 1
        if not existing and windows_root(written):
            return  # it is a path of another machine, and has no relative spelling
        before = parts[:existing]
        missing = parts[existing]
        after = parts[existing + 1 :]
        for name in self._entries(before):
            if re.fullmatch(re.escape(missing) + _ARCHIVE, name):
                yield _joined([*before, name]), UNPACK
        for kept, rest, difference in self._guesses(before, missing, after):
            candidate = _joined(kept + rest)
            if self._area.may_guess(self._locate(_joined(kept)), self._locate(candidate)):
                yield candidate, difference

    def _guesses(self, before: list[str], missing: str, after: list[str]) -> Iterator[tuple[list[str], list[str], str]]:
        """Yield candidates for a path whose part `missing` does not exist.

        Each candidate is the leading parts that are kept, the parts that follow them, and the difference.
        """
        siblings = self._entries(before)
        if after:
            yield before, after, f"there is no folder {missing} in between"
            yield before, after[-1:], "the path has folders that are not there"
        else:
            for name in siblings:
                stem = name.rpartition(".")[0]
                if missing in (stem, f"{stem}.{missing.rpartition('.')[2]}"):
                    path = self._locate(_joined([*before, name]))
                    kind = foreign_kind(path) if missing.endswith(".xml") else None
                    yield before, [name], f"it is {kind.name}; {kind.fix}" if kind else "the extension differs"
        identifiers = _IDENTIFIERS.findall(missing)
        comparable = [name for name in siblings if _IDENTIFIERS.findall(name) == identifiers]
        if similar := closest_name(missing, comparable[:MAX_SIBLINGS]):
            yield before, [similar, *after], "the spelling differs"
        if before[-1:] == [os.pardir]:  # before the next guess, which would go up and then down into the same folder
            yield before[:-1], [missing, *after], "the path goes up one folder too many"
        parents = [name for name in siblings[:MAX_SIBLINGS] if self.exists(_joined([*before, name, missing, *after]))]
        parents = [name for name in parents if self._area.may_enter(self._locate(_joined([*before, name])))]
        if len(parents) == 1:
            yield before, [*parents, missing, *after], f"the path is missing the folder {parents[0]}"
        if before and before[-1] not in ("/", os.pardir):
            yield before[:-1], [missing, *after], f"it is not inside {before[-1]}"

    def _entries(self, parts: list[str]) -> list[str]:
        return entries(self._locate(_joined(parts)))

    def _matched(self, parts: list[str], key: Callable[[str], str]) -> str:
        """Replace each part that is missing by the name in its folder that has the same key."""
        matched: list[str] = []
        for part in parts:
            siblings = [] if self.exists(_joined([*matched, part])) else self._entries(matched)
            matched.append(next((name for name in siblings if key(name) == key(part)), part))
        return _joined(matched)


def _without_repeats(parts: list[str]) -> Iterator[Respelling]:
    for length in range(len(parts) // 2, 0, -1):
        for start in range(len(parts) - 2 * length + 1):
            repeated = parts[start : start + length]
            if os.pardir not in repeated and repeated == parts[start + length : start + 2 * length]:
                yield _joined(parts[:start] + parts[start + length :]), f"{'/'.join(repeated)} is in the path twice"


def _joined(parts: list[str]) -> str:
    return str(PurePosixPath(*parts)) if parts else ""
