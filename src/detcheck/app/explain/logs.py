"""Reads the log that `detcheck explain` is given, as plain lines."""

from __future__ import annotations

import codecs
import json
import os
import re
import sys
from typing import BinaryIO

import msgspec

from detcheck.config.notebooks import MAX_NOTEBOOK_BYTES
from detcheck.core.errors import UsageError
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

MAX_LOG_BYTES = 5_000_000  # only the end of a log is read, because the error is there
MAX_LINES = 100_000
MAX_LINE_LENGTH = 2_000  # the rest of a line is a dump of values
_UTF16_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Color codes, a byte order mark, and the padding of UTF-16 that has no such mark.
_NOT_TEXT = regex(r"[\x1b\u241b\ufffd]\[[0-9;?]{0,40}[A-Za-z]|[\x00\ufeff]")
_REPLACEMENTS = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "“": '"', "”": '"', "‘": "'", "’": "'"}  # noqa: RUF001
_FRAME_START = regex(r'(?=File ")')
_ESCAPED_TRACEBACK = r"(most recent call last):\n"  # in the message of a KeyError, or in a log of JSON lines
_ESCAPE = regex(r"""\\([n'"\\])""")


class _Output(msgspec.Struct):
    text: str | list[str] = ""
    traceback: list[str] = []


class _Cell(msgspec.Struct):
    outputs: list[_Output] = []


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def read_log(subject: str) -> str:
    """Return the text of a file, of standard input for `-`, or else the argument itself."""
    if subject == "-":
        return _read_end(sys.stdin.buffer)
    if os.path.isdir(subject):
        raise UsageError(f"{subject} is a folder; give a log file")
    if os.path.exists(subject):
        try:
            with open(subject, "rb") as file:
                return _read_outputs(file, subject) if has_suffix(subject, ".ipynb") else _read_end(file)
        except OSError as error:
            raise UsageError(f"{subject} cannot be read: {error.strerror}") from None
    if re.fullmatch(r"\S+\.(?:log|txt|out|err|ipynb|\d+)", subject):
        raise UsageError(f"there is no file {subject}")
    return subject


def plain_lines(log: str) -> list[str]:
    """Return the lines without what a terminal or a web page has added. A carriage return also ends a line."""
    log = _NOT_TEXT.sub("", log)
    for written, plain in _REPLACEMENTS.items():
        log = log.replace(written, plain)
    lines: list[str] = []
    for line in log.splitlines()[-MAX_LINES:]:
        if _ESCAPED_TRACEBACK in line:
            lines += _ESCAPE.sub(lambda escape: escape[1].replace("n", "\n"), line).splitlines()
            continue
        is_whole_traceback = line.count('File "') > 1  # some cloud services put it on one line
        lines += _FRAME_START.split(line) if is_whole_traceback else [line]
    return [line[:MAX_LINE_LENGTH].strip() for line in lines[-MAX_LINES:]]


def _read_end(file: BinaryIO) -> str:
    end = file.read(2)
    encoding = _UTF16_ENCODINGS.get(end, "utf-8")  # PowerShell saves redirected output as UTF-16
    if file.seekable():
        file.seek(max(file.seek(0, os.SEEK_END) - MAX_LOG_BYTES, len(end)))
    while piece := file.read(MAX_LOG_BYTES):
        end = (end + piece)[-MAX_LOG_BYTES:]
    return end.decode(encoding, errors="replace")


def _read_outputs(file: BinaryIO, path: str) -> str:
    """Return what the cells of a saved notebook have printed."""
    data = file.read(MAX_NOTEBOOK_BYTES + 1)
    if len(data) > MAX_NOTEBOOK_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_NOTEBOOK_BYTES:,} bytes")
    try:
        notebook = msgspec.convert(json.loads(data), _Notebook)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a notebook of format 4: {error}") from None
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    return "\n".join(text for output in outputs for text in ("".join(output.text), *output.traceback))[-MAX_LOG_BYTES:]
