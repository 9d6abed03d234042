"""Tells the user's own files from those of libraries."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from types import CodeType, FrameType

from .messages import Frame

_PROBE_FOLDER = os.path.abspath(os.path.join(__file__, os.pardir, os.pardir, os.pardir))
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]")
_CELL = re.compile(r"(.+\.ipynb):cell (\d+)", re.IGNORECASE)


def cell_name(notebook: str, number: str) -> str:
    """Return the file name under which the code of a cell runs."""
    return f"{notebook}:cell {number}"


def is_in(path: str, folder: str) -> bool:
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(folder, "")))


def is_probe(path: str) -> bool:
    return is_in(path, _PROBE_FOLDER)


def is_standard(path: str) -> bool:
    return path.startswith("<") or (is_in(path, _STANDARD_LIBRARY) and not _INSTALLED.search(path))


def describe(positions: Iterable[tuple[FrameType, int]], package: str) -> list[Frame]:
    """Return the frames of a stack. `package` is the framework, which is a library even if it is a checkout."""
    return [describe_line(frame.f_code, line or 1, package) for frame, line in positions]


def describe_line(code: CodeType, line: int, package: str) -> Frame:
    name = code.co_filename
    cell = _CELL.fullmatch(name)
    path = name if name.startswith("<") else os.path.abspath(cell[1] if cell else name)
    framework = getattr(sys.modules.get(package), "__path__", ())
    is_library = is_probe(path) or is_standard(path) or bool(_INSTALLED.search(path))
    is_own = not is_library and not any(is_in(path, os.path.abspath(folder)) for folder in framework)
    return Frame(path, line, code.co_name, is_own and os.path.isfile(path), int(cell[2]) if cell else None)
