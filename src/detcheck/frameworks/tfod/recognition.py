"""Tells the API's files apart by their names and their text, without parsing them."""

from __future__ import annotations

import os
import re
from pathlib import Path

from detcheck.frameworks.common.recognition import searchable
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

_RECORD_NAME = r"(?i)\.(?:tf)?records?(?:-\d+(?:-of-\d+)?)?(?:\.gz)?$|\.tfrec$|^[^.]*-\d{5}-of-\d{5}$"
_SPACES = rb"(?:\s|\xc2\xa0|\xe3\x80\x80)*"  # protobuf also accepts no-break and full-width spaces
_BLOCK_START = _SPACES + rb"(?::%b)?[{<]" % _SPACES
_PIPELINE = rb"\b(?:ssd|faster_rcnn|center_net|train_config|(?:train|eval)_input_reader)" + _BLOCK_START
_LABEL_MAP = rb"\bitem%b%b(?:id|name|display_name)%b:" % (_BLOCK_START, _SPACES, _SPACES)
_MISSPELLED_ITEM = rb"(?i)\bitems?\s*\{"
_DATA_PATH = rb"""(?m)^[^#\n]*?\b(?:input_path|label_map_path)\s*:[\s\[]*["']([^"'\n]*)"""
PLACEHOLDER = r"PATH_TO_BEE?_CONFIGURED|\$\{YOUR_GCS_BUCKET\}"
_FILES_OF_A_DOWNLOAD = ("checkpoint", "saved_model", "model.ckpt.index", "frozen_inference_graph.pb")

CONTENT_MARKER = regex(_PIPELINE + b"|" + _LABEL_MAP)


def is_record_file(path: str) -> bool:
    return bool(re.search(_RECORD_NAME, os.path.basename(path)))


def has_object_features(path: str) -> bool:
    """Return whether a record file is for detection, and not for another task."""
    return b"image/object/" in searchable(path)


def is_graph(path: str) -> bool:
    return bool(re.match(rb"\s*node\s*\{", searchable(path)))


def is_pipeline(path: str) -> bool:
    return bool(re.search(_PIPELINE, searchable(path)))


def is_label_map(path: str) -> bool:
    if is_pipeline(path):
        return False
    return has_suffix(path, ".pbtxt") or bool(re.search(_LABEL_MAP, searchable(path)))


def may_have_typos(path: str) -> bool:
    """Return whether a file without any known top-level field still looks like one of the API's."""
    return is_pipeline(path) or bool(re.search(_MISSPELLED_ITEM, searchable(path)))


def describe_unedited_download(path: str) -> str | None:
    """Return a description of a config that came with a download, if its data paths were never filled in."""
    folder = Path(os.path.abspath(path)).parent
    if any(os.path.exists(folder / name) for name in _FILES_OF_A_DOWNLOAD):
        description = "the unedited config of a downloaded model"
    elif any(os.path.isfile(parent / "protos" / "pipeline.proto") for parent in folder.parents):
        if folder.parent.parts[-2:] == ("tpu_exporters", "testdata"):  # for export, so they have no training input
            return "an unedited test file of the Object Detection API"
        description = "an unedited sample of the Object Detection API"
    else:
        return None
    data_paths = re.findall(_DATA_PATH, searchable(path))
    if data_paths and all(not written or re.search(PLACEHOLDER.encode(), written) for written in data_paths):
        return description
    return None
