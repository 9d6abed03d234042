"""Reads the source files of the packages that a run imports. Users often edit them to get around a known error."""

from __future__ import annotations

import os
import re
from functools import lru_cache

from detcheck.core.environment import Environment
from detcheck.utils.patterns import regex
from detcheck.utils.sniff import start_of

MAX_BYTES = 1_000_000
_COMMENT = regex(r"#.*")


@lru_cache(maxsize=32)  # an environment is equal only to itself, and lasts for one check
def source_of(environment: Environment, file: str) -> str:
    """Return the code of a file such as "pycocotools/coco.py" without its comments, or nothing if it is not found."""
    package, _, inner = file.partition("/")
    for folder in environment.package_folders(package):
        if code := code_in(os.path.join(folder, inner)):
            return code
    return ""


def code_in(path: str) -> str:
    """Return the code of a Python file without its comments, or nothing if it cannot be read."""
    return _COMMENT.sub("", start_of(path, MAX_BYTES).decode(errors="replace"))


def was_edited_out(environment: Environment, file: str, pattern: str) -> bool:
    """Return whether the run's copy of a file is known not to contain the code that a pattern matches."""
    code = source_of(environment, file)
    return bool(code) and not re.search(pattern, code)
