"""Recognizes from the text of a file which tool it is for, without parsing it."""

from __future__ import annotations

import codecs

from detcheck.config.files import first_bytes
from detcheck.core.errors import NotARun
from detcheck.utils.patterns import regex

_IMPORTS_PPDET = regex(rb"(?:from|import) ppdet\b")
_IMPORTS_DETECTRON2 = regex(rb"from detectron2[\w.]* import|import detectron2\b")


class Unrelated(NotARun):
    """The file has nothing to do with training, such as the YAML file of another tool."""


def searchable(path: str) -> bytes:
    """Return the text of a file for a keyword search.

    Zero bytes are removed, so that keywords also match in UTF-16. The reader then reports the wrong encoding.
    """
    text = first_bytes(path).replace(b"\0", b"")
    for mark in (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        text = text.removeprefix(mark)
    return text


def is_paddle_script(path: str) -> bool:
    """Return whether a script or a notebook is written for PaddleDetection."""
    text = searchable(path)
    return b"ppdet" in text and bool(_IMPORTS_PPDET.search(text)) and not _IMPORTS_DETECTRON2.search(text)
