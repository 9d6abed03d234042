"""Tells the files of Ultralytics from those of other tools by their text, without parsing them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from detcheck.frameworks.common.recognition import searchable
from detcheck.utils.suffixes import has_suffix

CONTENT_MARKER = re.compile(rb"(?m)^\W*(?:names|nc)\W*:|ultralytics")

_KEY = re.compile(rb"""(?m)^([ \t]*)["']?(\w+)["']?[ \t]*:([^\r\n#]*)""")
_SPLITS = {b"train", b"val", b"valid", b"validation"}
_IMAGE_PATH = re.compile(rb"images|\.txt")
_USES_A_MODEL = rb"from ultralytics(?:\.models)? import[\s(\w,]{0,200}\b(?:YOLO|RTDETR)|import ultralytics\b(?!\.)"
_IN_SCRIPT = re.compile(rb"(?m)^[ \t]*(?:%b)" % _USES_A_MODEL)
_IN_NOTEBOOK = re.compile(_USES_A_MODEL + rb"|! ?yolo ")
_PROGRAM = re.compile(r"(?:[^=]*[\\/])?(?:yolo|ultralytics)(?:\.exe)?")


def position_of_program(words: Sequence[str]) -> int | None:
    """Return the index of the word `yolo` in a command. An earlier one may be the name of an environment."""
    return max((index for index, word in enumerate(words) if _PROGRAM.fullmatch(word)), default=None)


def is_yolo_yaml(path: str) -> bool:
    """Return whether a YAML file describes a dataset or a model, even if a key that it needs is missing."""
    text = searchable(path)
    if not (b"names" in text or b"nc:" in text or b"val" in text):  # much faster than the pattern
        return False
    found = _KEY.findall(text.replace(b"\r", b"\n"))
    values = {key: value for indent, key, value in found if indent == found[0][0]}
    if b"_BASE_" in values or b"architecture" in values:
        return False
    if values.keys() >= {b"nc", b"backbone", b"head"}:
        return True
    if b"names" in values or b"nc" in values:
        return not _SPLITS.isdisjoint(values)
    return all(_IMAGE_PATH.search(values.get(key, b"")) for key in (b"train", b"val"))


def is_yolo_script(path: str) -> bool:
    """Return whether a script or a notebook uses the models of Ultralytics. YOLOv5 imports only its utilities."""
    text = searchable(path)
    if b"from detectron2" in text:
        return False
    if b"ultralytics" not in text and b"= YOLO(" in text:  # the import is forgotten, unless another line has the name
        return text.count(b"YOLO") == text.count(b"= YOLO(") and b"import *" not in text
    if not (b"ultralytics" in text or b"yolo " in text):
        return False
    if has_suffix(path, ".ipynb"):
        return bool(_IN_NOTEBOOK.search(text))
    return bool(_IN_SCRIPT.search(text)) and (b"YOLO(" in text or b"from ultralytics import" in text)
