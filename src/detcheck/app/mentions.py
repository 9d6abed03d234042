"""Finds the files that mention the name of another file. This is much faster than resolving every config."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from detcheck.frameworks.common.recognition import searchable
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

_WORD = regex(rb"[\w\x80-\xff]+")  # a module's name may have letters outside ASCII
_END_OF_A_NAME = regex(rb"""\.\w|\\?["']""")  # a notebook escapes its quotes
_IMPORT = regex(rb"(?:from|import)[ \t.](?:\\\s+|[^\n(])*(?:\((?:#.*|[^)])*)?")
_SEARCHES_WITHOUT_INDEX = 50  # making the index takes about as long as these


class _Name(Struct, frozen=True):
    stem: bytes
    is_module: bool


class Mentions:
    """A search through the text of some files. It looks for each name only once, and yields each file only once."""

    def __init__(self, files: Iterable[str]) -> None:
        self._texts = {file: searchable(file) for file in files}
        self._searched: set[_Name] = set()
        self._found: set[str] = set()

    def new_files_mentioning(self, paths: Iterable[str]) -> Iterator[str]:
        """Yield the files that mention one of these paths by name, directly or through other files."""
        pending = list(paths)
        while pending:
            for name in _names_of(pending.pop()) - self._searched:
                self._searched.add(name)
                for file in self._candidates(name.stem):
                    if file not in self._found and _mentions(self._texts[file], name):
                        self._found.add(file)
                        pending.append(file)
                        yield file

    def _candidates(self, stem: bytes) -> Collection[str]:
        words = _WORD.findall(stem)
        if not words or len(self._searched) <= _SEARCHES_WITHOUT_INDEX:
            return self._texts
        return min((self._files_by_word.get(word, []) for word in words), key=len)

    @cached_property
    def _files_by_word(self) -> dict[bytes, list[str]]:
        index: dict[bytes, list[str]] = {}
        for file, text in self._texts.items():
            for word in set(_WORD.findall(text)):
                index.setdefault(word, []).append(file)
        return index


def _names_of(path: str) -> set[_Name]:
    """Return the names by which other files may refer to a file, which may be a link."""
    names = set()
    for file in (Path(path), Path(os.path.realpath(path))):
        stem = file.parent.name if file.name == "__init__.py" else file.stem
        names.add(_Name(os.fsencode(stem), is_module=has_suffix(file.name, ".py")))
    return names


def _mentions(text: bytes, name: _Name) -> bool:
    """Return whether a text has the name as that of a file, at the end of a string, or in an import."""
    if not name.stem or name.stem not in text:
        return False
    start = text.find(name.stem)
    while start >= 0:
        if _END_OF_A_NAME.match(text, start + len(name.stem)) and not _WORD.match(text[start - 1 : start]):
            return True
        start = text.find(name.stem, start + 1)
    return name.is_module and any(name.stem in _WORD.findall(statement) for statement in _IMPORT.findall(text))
