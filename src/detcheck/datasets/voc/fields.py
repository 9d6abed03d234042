"""Parses a VOC XML file, and takes out the texts that loaders read.

The files of a dataset differ in their texts, but have only a few different sequences of tags. So ElementTree parses
each such skeleton once, with the position of each text in place of the text. That halves the time for a file.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from stat import S_ISREG
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from detcheck.core.errors import Unknown
from detcheck.datasets.files import READ_FLAGS

Texts = Sequence[str | None]  # None stands for a missing element

CORNERS = ("xmin", "ymin", "xmax", "ymax")
FILE_FIELDS = ("id", "size/width", "size/height")
OBJECT_FIELDS = ("name", "difficult", "pose", "truncated", "bndbox", *CORNERS)
MAX_XML_BYTES = 20_000_000
PARSE_ERRORS = (ParseError, OSError, ValueError, LookupError)

_MAX_PLAIN_BYTES = 1 << 15
_PLAIN_BYTES = bytes(range(ord(" "), ord("~") + 1)).translate(None, b"<>&!") + b"\t\n"
_USUAL_END = b"</annotation>"
_SAME_BRACKET = bytes.maketrans(b">", b"<")
_NOT_IN_FILE = ("", None)  # added to the parts, for an element such as <pose/> and for a missing one


def parse(path: str, encoding: str | None = None) -> Element:
    """Return the root element of an XML file. Raises one of `PARSE_ERRORS`, or `Unknown` if it is too large.

    With an `encoding`, it is parsed like a file that is opened as text: ElementTree then converts the text to UTF-8,
    and still reads those bytes in the encoding that the file declares.
    """
    return fromstring(_read(path, encoding))


def read_fields(path: str, encoding: str | None = None) -> Texts:
    """Return the texts of `FILE_FIELDS`, followed by those of `OBJECT_FIELDS` for each object. See `parse`."""
    content = _read(path, encoding)
    return _fields_if_plain(content) or _fields_of(fromstring(content))


def _read(path: str, encoding: str | None) -> bytes:
    descriptor = os.open(path, READ_FLAGS)
    try:
        data = os.read(descriptor, _MAX_PLAIN_BYTES)
        if len(data) == _MAX_PLAIN_BYTES or not data.rstrip().endswith(_USUAL_END):
            data += _read_rest(path, descriptor)
        return data.decode(encoding).encode() if encoding else data
    finally:
        os.close(descriptor)


def _read_rest(path: str, descriptor: int) -> bytes:
    status = os.fstat(descriptor)
    if not S_ISREG(status.st_mode):
        raise OSError("it is not a file")
    if status.st_size > MAX_XML_BYTES:
        raise Unknown(f"{path} is larger than {MAX_XML_BYTES:,} bytes", step="check a list without that file")
    with open(descriptor, "rb", closefd=False) as file:
        return file.read()


def _fields_of(root: Element) -> Texts:
    texts = [root.findtext("id"), *_texts_in(root.find("size"), ("width", "height"))]
    for element in root.findall("object"):
        texts += map(element.findtext, OBJECT_FIELDS[: -len(CORNERS)])
        texts += _texts_in(element.find("bndbox"), CORNERS)
    return texts


def _texts_in(parent: Element | None, tags: Sequence[str]) -> Texts:
    return [None] * len(tags) if parent is None else list(map(parent.findtext, tags))


def _fields_if_plain(content: bytes) -> Texts | None:
    """Return the fields of a valid file that has only tags and ASCII text, without entities or comments."""
    if len(content) > _MAX_PLAIN_BYTES:
        return None
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    brackets = content.translate(None, _PLAIN_BYTES)
    if len(brackets) < 4 or brackets != b"<>" * (len(brackets) // 2):
        return None
    parts: list[Any] = content.translate(_SAME_BRACKET).decode().split("<")  # texts and tags in turn
    # Only these three texts can be outside the root element, where no text is allowed.
    pick_fields = _field_picker("<".join(parts[1::2]), parts[0], parts[2], parts[-1])
    if pick_fields is None:
        return None
    parts += _NOT_IN_FILE
    return pick_fields(parts)


@lru_cache(1000)
def _field_picker(
    joined_tags: str, first_text: str, second_text: str, last_text: str
) -> Callable[[Texts], Texts] | None:
    """Return a function that picks the fields from the parts of any file with this skeleton, if that is valid."""
    if "<?" in joined_tags:  # after the first tag, such an instruction would divide a text
        return None
    tags = joined_tags.split("<")
    positions = map(str, range(4, 2 * len(tags), 2))
    texts = [second_text, *positions, last_text]
    try:
        root = fromstring((first_text + "".join(map("<{}>{}".format, tags, texts))).encode())
    except PARSE_ERRORS:
        return None
    return itemgetter(*map(_position, _fields_of(root)))


def _position(text: str | None) -> int:
    """Return where the text of a skeleton's element is among the parts of a file."""
    return int(text) if text else _NOT_IN_FILE.index(text) - len(_NOT_IN_FILE)
