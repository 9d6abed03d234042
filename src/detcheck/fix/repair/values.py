"""Corrects how values are written."""

from __future__ import annotations

import codecs
import json
import math
import posixpath
import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from detcheck.core.defects import Defect as D
from detcheck.core.repairs import BAD_CROWD_FLAGS, OptIn
from detcheck.datasets.coco.nesting import polygons_in
from detcheck.fix.repair.edits import Change, Edit, Patch, new_key
from detcheck.fix.repair.file import CocoFile, Job
from detcheck.fix.repair.ids import integer_ids
from detcheck.fix.repair.row import STRING, Row
from detcheck.utils.patterns import regex

_STRING = regex(STRING)
_JSON_NUMBER = regex(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_NUMBER = regex(r"[-+]?([0-9]{1,40}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")  # also 007, +7, 7. and .7
_ESCAPE = regex(r"(?P<backslash>\\\\|\\u005[cC])|\\.")
_AFTER_FOLDER = regex(r"/|\\u002[fF]")
_CROWD_FLAGS = {"": "0", "null": "0", '""': "0", '"false"': "0", '"no"': "0", '"true"': "1", '"yes"': "1"}
_MISSHAPEN = (D.FLAT_POLYGON, D.NESTED_POLYGON, D.SHORT_POLYGON, D.MALFORMED_SEGMENTATION)
_QUOTED_FIELDS = {
    "bbox": (D.BOX_IN_QUOTES,),
    "area": (D.AREA_NOT_NUMBER,),
    "segmentation": (D.POLYGON_IN_QUOTES, *_MISSHAPEN),
    "keypoints": (D.MALFORMED_KEYPOINTS,),
    "ignore": (D.IGNORED,),
}


def correct_spelling(file: CocoFile, _: Job) -> Iterator[Edit]:
    """Yield all the edits that need no other edit before them, so that a large file is rewritten only once."""
    dataset = file.dataset
    if dataset.has(D.BYTE_ORDER_MARK).any():
        yield Patch.described(0, len(codecs.BOM_UTF8), "", "the byte order mark was removed")
    if dataset.has(D.NO_INFO).any():
        yield new_key(file, "info", "{}", 'an empty "info" was added')
    yield from integer_ids(file)

    yield Change("categories", file.having(D.NAME_NOT_TEXT), "got quotes around the name", _quote_name)
    sizes = partial(_unquote, ("width", "height"))
    yield Change("images", file.having(D.SIZE_IN_QUOTES), "lost the quotes around width and height", sizes)
    with_backslash = np.flatnonzero(["\\" in name for name in dataset.file_names])
    yield Change("images", with_backslash, "got / in place of \\ in file_name", _use_slashes)

    for key, defects in _QUOTED_FIELDS.items():
        done = f"lost the quotes around numbers in {key}"
        yield Change("annotations", file.having(*defects), done, partial(_unquote, (key,)))
    without_flag = np.flatnonzero(dataset.has(*BAD_CROWD_FLAGS) & file.is_object)
    yield Change("annotations", without_flag, "got a number for iscrowd", _write_crowd_flag)
    yield Change("annotations", file.having(*_MISSHAPEN), "had the nesting of segmentation corrected", _nest_polygons)
    yield Change("annotations", np.flatnonzero(dataset.keypoint_counts), "got a num_keypoints", _count_keypoints)


def strip_folders(file: CocoFile, job: Job) -> Iterator[Edit]:
    """Keep only the last part of each file name, unless two images would get the same name."""
    if OptIn.STRIP_FOLDERS not in job.options:
        return
    names = file.dataset.file_names
    if len({posixpath.basename(name) for name in names}) == len(set(names)):
        rows = np.flatnonzero(["/" in name for name in names])
        yield Change("images", rows, "lost the folders in file_name", _strip_folder, reinterprets=True)


def _strip_folder(row: Row) -> None:
    row.set_text("file_name", '"' + _AFTER_FOLDER.split(row.text("file_name"))[-1])


def _quote_name(row: Row) -> None:
    if type(name := row.value("name")) in (int, float):
        row.set_value("name", str(name))


def _use_slashes(row: Row) -> None:
    row.set_text("file_name", _ESCAPE.sub(lambda found: "/" if found["backslash"] else found[0], row.text("file_name")))


def _unquote(keys: tuple[str, ...], row: Row) -> None:
    for key in keys:
        text = row.text(key)
        if "{" not in text:  # the counts of a run-length mask are text, even if they are all digits
            row.set_text(key, _STRING.sub(_without_quotes, text))


def _without_quotes(string: re.Match[str]) -> str:
    """Return the number in a JSON string, with its own spelling if JSON allows that, or else the string itself."""
    content = string[0][1:-1].strip(" ")
    if not (_NUMBER.fullmatch(content) and math.isfinite(float(content))):
        return string[0]
    if _JSON_NUMBER.fullmatch(content):
        return content
    return str(int(content) if content.lstrip("+-").isdigit() else float(content))


def _write_crowd_flag(row: Row) -> None:
    _unquote(("iscrowd",), row)
    if flag := _CROWD_FLAGS.get(row.text("iscrowd").lower()):
        row.set_text("iscrowd", flag)


def _count_keypoints(row: Row) -> None:
    _unquote(("num_keypoints",), row)
    if row.text("num_keypoints") in ("", "null"):
        row.set_value("num_keypoints", sum(visibility > 0 for visibility in row.value("keypoints")[2::3]))


def _nest_polygons(row: Row) -> None:
    text = row.text("segmentation")
    if '"' in text:
        masks = row.value("segmentation")
        if isinstance(masks, list) and len(masks) == 1 and isinstance(masks[0], dict) and "counts" in masks[0]:
            row.set_text("segmentation", text[1:-1].strip())
    elif polygons := polygons_in(json.loads(text, parse_int=str, parse_float=str, parse_constant=str)):
        comma = ", " if ", " in text else ","
        row.set_text("segmentation", f"[{comma.join(f'[{comma.join(polygon)}]' for polygon in polygons)}]")
