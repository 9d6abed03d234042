"""Judges run-length masks, many at a time."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
import numpy as np

from detcheck.datasets.facts import Column, mark
from detcheck.defects import Defect

_RLE = Defect.RLE.bit | Defect.NOT_QUADRILATERAL.bit
_UNDECODABLE = -1  # in place of an area
_LONGEST_COUNT = 7  # characters: all that the C decoder reads safely
_FIRST_DIGIT, _FIRST_CONTINUED, _PAST_DIGITS = b"0Pp"
_MASKS_PER_CALL = 255  # pycocotools has counted them in a byte

_Side = Annotated[int, msgspec.Meta(gt=0, lt=2**31)]


class _Rle(msgspec.Struct, gc=False):
    size: tuple[_Side, _Side]  # height and width
    counts: str | list[Annotated[int, msgspec.Meta(ge=0)]]


_DECODER = msgspec.json.Decoder(_Rle)
_NO_MASK = _Rle((0, 0), [1])


def judge(objects: Sequence[msgspec.Raw]) -> tuple[Column, Column]:
    """The defects of each JSON object, and its width and height, which are 0 unless it decodes."""
    defects = np.full(len(objects), _RLE, np.uint64)
    masks = []
    for row, raw in enumerate(objects):
        try:
            masks.append(_DECODER.decode(raw))
        except msgspec.DecodeError:
            masks.append(_NO_MASK)
            defects[row] = _defects_of_other(json.loads(bytes(raw)))
    sizes = np.array([[mask.size[1] for mask in masks], [mask.size[0] for mask in masks]], np.int64).T
    areas = _areas(masks)
    broken = (areas == _UNDECODABLE) | (areas > sizes[:, 0] * sizes[:, 1])
    mark(defects, Defect.BROKEN_RLE, broken & (defects == np.uint64(_RLE)))
    mark(defects, Defect.BLANK_RLE, areas == 0)
    sizes[broken] = 0
    return defects, sizes


def _defects_of_other(fields: dict[str, Any]) -> int:
    if not fields:
        return Defect.EMPTY_SEGMENTATION.bit | Defect.NOT_QUADRILATERAL.bit
    return _RLE | Defect.BROKEN_RLE.bit | (0 if {"size", "counts"} <= fields.keys() else Defect.INCOMPLETE_RLE.bit)


def _areas(masks: list[_Rle]) -> Column:
    areas = np.full(len(masks), _UNDECODABLE, np.int64)
    rows, texts = [], []
    for row, mask in enumerate(masks):
        if isinstance(mask.counts, str):
            rows.append(row)
            texts.append(mask.counts.encode())
        elif sum(mask.counts) <= mask.size[0] * mask.size[1]:
            areas[row] = sum(mask.counts[1::2])
    if texts:
        from pycocotools.mask import area

        safe = np.flatnonzero(_are_counts(texts))
        for start in range(0, len(safe), _MASKS_PER_CALL):
            batch = safe[start : start + _MASKS_PER_CALL].tolist()
            encoded: Any = [{"size": (1, 1), "counts": texts[index]} for index in batch]  # the area needs no size
            areas[[rows[index] for index in batch]] = area(encoded)
    return areas


def _are_counts(texts: list[bytes]) -> Column:
    """Which are numbers in pycocotools' digits, none of them too long or unfinished."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    ends = np.cumsum(lengths + 1) - 1  # a whole number stands between each two
    digits = np.frombuffer(b"0".join([*texts, b"0" * _LONGEST_COUNT]), np.uint8)
    continued = digits >= _FIRST_CONTINUED
    too_long = continued[:-_LONGEST_COUNT].copy()
    for shift in range(1, _LONGEST_COUNT):
        too_long &= continued[shift : shift - _LONGEST_COUNT]
    foreign = ((digits < _FIRST_DIGIT) | (digits >= _PAST_DIGITS))[:-_LONGEST_COUNT]
    sound: Column = (lengths > 0) & ~continued[ends - 1]
    sound[np.searchsorted(ends, np.flatnonzero(too_long | foreign))] = False
    return sound
