"""Tells the files of Ultralytics from those of other tools by their text, without parsing them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from detcheck.frameworks.common.recognition import searchable
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

# A yolo command in a line of text, or as a list of words. In the JSON of a notebook, quotes and line ends are escaped.
_FIRST_ARGUMENT = rb"(?:(?:detect|segment|pose|obb|classify|train|val|predict|track|export)\b|\w+ ?=|[{*])"
_COMMAND = rb"""yolo(?:\.exe)?(?:(?:[\s"',]|\\n?){1,60}f?[\\"']*%b|\\?["'](?:\] *\+|, *\w+,))""" % _FIRST_ARGUMENT
CONTENT_MARKER = regex(rb"(?m)^\W*(?:names|nc|overlap_mask)\W*:|ultralytics|" + _COMMAND)
PACKAGED_DATA = regex(
    r"(?:coco(?:\d+)?(?:-\w+)?|dota\d+(?:-\w+)?|DOTAv1(?:\.5)?|cityscapes8?|depth(?:8|-\w+)|VOC|VisDrone|Argoverse|xView"
    r"|GlobalWheat2020|HomeObjects-3K|ImageNet|Objects365|SKU-110K|TT100K|ade20k|african-wildlife|brain-tumor|kitti|lvis"
    r"|(?:carparts|crack|package)-seg|(?:dog|tiger)-pose|construction-ppe|hand-keypoints|medical-pills|nyu-depth"
    r"|open-images-v7|signature)\.yaml"
)

_KEY = regex(rb"""(?m)^([ \t]*)["']?(\w+)["']?[ \t]*:([^\r\n#]*)""")
_SPLITS = {b"train", b"val", b"valid", b"validation"}
_RUN_KEYS = {b"task", b"mode", b"model", b"data", b"val", b"overlap_mask"}
_IMAGE_PATH = regex(rb"images|\.txt")
_USES_A_MODEL = rb"from ultralytics(?:\.models)? import[\s(\w,]{0,200}\b(?:YOLO|RTDETR)|import ultralytics\b(?!\.)"
_IN_SCRIPT = regex(rb"(?m)^[ \t]*(?:%b)" % _USES_A_MODEL)
_IN_NOTEBOOK = regex(_USES_A_MODEL + rb"|! ?yolo ")
_USES_A_TRAINER = regex(rb"from ultralytics\.[\w.]+ import [\w, ]*(?:Trainer|Validator|Predictor)\b")
_STARTS_A_PROGRAM = regex(rb"""subprocess|\b(?:system|popen|getoutput)\(|%%(?:bash|sh)|"\s*!""")
_HAS_COMMAND = regex(rb"""(?:["'!&;\n]|\\n|=\w+ |nohup|time|; do|; then|/bin/) *""" + _COMMAND)
_SUBPACKAGES = {"cfg", "data", "engine", "hub", "models", "nn", "optim", "solutions", "trackers", "utils", "yolo"}
_PROGRAM = regex(r"(?:[^=]*[\\/])?(?:yolo|ultralytics)(?:\.exe)?")


def position_of_program(words: Sequence[str]) -> int | None:
    """Return the index of the word `yolo` in a command. An earlier one may be the name of an environment."""
    return max((index for index, word in enumerate(words) if _PROGRAM.fullmatch(word)), default=None)


def is_yolo_yaml(path: str) -> bool:
    """Return whether a YAML file describes a dataset, a model or a run, even if a key that it needs is missing."""
    values = _top_level_values(path)
    if b"_BASE_" in values or b"architecture" in values:
        return False
    if values.keys() >= {b"nc", b"backbone", b"head"} or values.keys() >= _RUN_KEYS:
        return True
    if b"names" in values or b"nc" in values:
        # `val: true` is a training argument.
        return any(values[key].strip().lower() not in (b"true", b"false") for key in _SPLITS & values.keys())
    return all(_IMAGE_PATH.search(values.get(key, b"")) for key in (b"train", b"val"))


def has_all_arguments(path: str) -> bool:
    """Return whether a YAML file is the args.yaml that a run saves, or a copy of default.yaml."""
    return _top_level_values(path).keys() >= _RUN_KEYS


def _top_level_values(path: str) -> dict[bytes, bytes]:
    text = searchable(path)
    if not (b"names" in text or b"nc:" in text or b"val" in text):  # much faster than the pattern
        return {}
    found = _KEY.findall(text.replace(b"\r", b"\n"))
    return {key: value for indent, key, value in found if indent == found[0][0]}


def has_yolo_command(text: bytes) -> bool:
    """Return whether the text of a script or a notebook seems to start the `yolo` program."""
    return b"yolo" in text and bool(_STARTS_A_PROGRAM.search(text) and _HAS_COMMAND.search(text))


def is_yolo_script(path: str) -> bool:
    """Return whether a script or a notebook uses the models of Ultralytics. YOLOv5 imports only its utilities."""
    text = searchable(path)
    if b"from detectron2" in text:
        return False
    if has_yolo_command(text) or (b"ultralytics." in text and _USES_A_TRAINER.search(text)):
        return True
    if b"ultralytics" not in text and b"= YOLO(" in text:  # the import is forgotten, unless another line has the name
        return text.count(b"YOLO") == text.count(b"= YOLO(") and b"import *" not in text
    if not (b"ultralytics" in text or b"yolo " in text):
        return False
    if has_suffix(path, ".ipynb"):
        return bool(_IN_NOTEBOOK.search(text))
    return bool(_IN_SCRIPT.search(text)) and (b"YOLO(" in text or b"from ultralytics import" in text)


def is_in_package(path: str) -> bool:
    """Return whether a file is in a subpackage of a copy of Ultralytics. People put their own scripts beside those."""
    if "ultralytics" not in (absolute := os.path.abspath(path)):
        return False
    return any(
        folder.name in _SUBPACKAGES and folder.parent.name == "ultralytics" and (folder.parent / "nn/tasks.py").exists()
        for folder in Path(absolute).parents
    )


def is_source_of_package(path: str) -> bool:
    """Return whether a Python file is a part of a copy of Ultralytics, and not a script that was put there."""
    return is_in_package(path) and (b"GPL-3.0" in searchable(path) or not is_yolo_script(path))


def why_not_searched(path: str) -> str:
    """Return why a YAML file is checked only if it is named, or else "". The data of such a file is seldom there."""
    if has_all_arguments(path):
        return "it has the saved arguments of an Ultralytics run"
    if PACKAGED_DATA.fullmatch(os.path.basename(path)) and is_in_package(path):
        return "it is a data YAML that comes with Ultralytics"
    return ""
