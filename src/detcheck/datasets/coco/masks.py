"""Judges segmentations from their bytes, without making a Python float of any coordinate."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from detcheck.datasets.facts import Column
from detcheck.defects import Defect

_NUMBER_BYTES = b"0123456789+-.eE \t\r\n"
_RINGS = re.compile(rb"\[\[,*\](?:,\[,*\])*\]")
_NOT_STRUCTURE = re.compile(rb'"[^"]*"|[^][,]')
_GAP = re.compile(rb"(?<=[,[])(?=[],])")
_NON_FINITE = re.compile(rb"NaN|Infinity")
# Counts of at most seven characters, the last without the continuation bit: all that the C decoder reads safely.
_COMPRESSED_COUNTS = re.compile(r"(?:[P-o]{0,6}[0-O])+")
_IRREGULAR = (
    *(Defect.EMPTY_SEGMENTATION, Defect.MALFORMED_SEGMENTATION, Defect.NESTED_POLYGON),
    *(Defect.SHORT_POLYGON, Defect.ODD_POLYGON),
)
_RLE = Defect.RLE.bit | Defect.NOT_QUADRILATERAL.bit
_BROKEN_RLE = _RLE | Defect.BROKEN_RLE.bit


class _Rle(msgspec.Struct, gc=False):
    size: tuple[int, int]
    counts: str | list[int]


_RLE_DECODER = msgspec.json.Decoder(_Rle)


def judge(segmentations: Sequence[msgspec.Raw]) -> tuple[Column, Column]:
    """The defects of each, and a row of (position, width, height) for each run-length mask."""
    # Without its numbers a polygon is `[[,,,,,]]`, and a dataset has only a few hundred such skeletons.
    skeletons = b"\0".join(segmentations).translate(None, _NUMBER_BYTES).split(b"\0") if segmentations else []
    bits = [_RLE if skeleton[:1] == b"{" else _judge_skeleton(skeleton) for skeleton in skeletons]
    defects = np.array(bits, np.uint64)
    sizes = []
    for row in np.flatnonzero(defects == np.uint64(_RLE)).tolist():
        defects[row], size = _judge_rle(segmentations[row])
        if size:
            sizes.append((row, *size))
    return defects, np.array(sizes, np.int64).reshape(-1, 3)


@lru_cache(4096)
def _judge_skeleton(skeleton: bytes) -> int:
    skeleton = _NON_FINITE.sub(b"", skeleton)
    found = _defects_of(skeleton)
    if not found.isdisjoint(_IRREGULAR):  # the usual polygon is spared the parsing
        found |= _defects_of_nesting(skeleton)
    return sum(defect.bit for defect in found)


def _defects_of_nesting(skeleton: bytes) -> set[Defect]:
    """For a loader that keeps a polygon by the count of its items, whatever those are."""
    if not skeleton.startswith(b"[["):
        return set()
    try:
        polygons = json.loads(_GAP.sub(b"0", _NOT_STRUCTURE.sub(b"", skeleton)))
        whole = [items for items in polygons if isinstance(items, list) and len(items) >= 6 and len(items) % 2 == 0]
        if not whole:
            return {Defect.NO_WHOLE_POLYGON}
        # Every value is 0 by now, so items of one shape are equal.
        return {Defect.RAGGED_POLYGON} if any(items.count(items[0]) < len(items) for items in whole) else set()
    except (ValueError, RecursionError):
        return set()


def _defects_of(skeleton: bytes) -> set[Defect]:
    bare = skeleton.replace(b'""', b"")
    if skeleton == b"":
        found = {Defect.NO_SEGMENTATION}
    elif skeleton in (b"[]", b"[[]]", b"null", b'""'):
        found = {Defect.EMPTY_SEGMENTATION}
    elif not bare or bare.translate(None, b"[],"):
        found = {Defect.MALFORMED_SEGMENTATION}
    elif bare.count(b"[") == 1:
        found = {Defect.FLAT_POLYGON}
    elif not _RINGS.fullmatch(bare):
        found = {Defect.NESTED_POLYGON}
    else:
        first, *later = lengths = [len(ring) + 1 for ring in bare[2:-2].split(b"],[")]
        seen = {
            Defect.SHORT_POLYGON: first < 5,
            Defect.SHORT_LATER_POLYGON: any(length < 5 for length in later),
            Defect.ODD_POLYGON: any(length % 2 for length in lengths if length > 1),
            Defect.POLYGON_IN_QUOTES: bare != skeleton,
        }
        found = {defect for defect, holds in seen.items() if holds}
    is_quadrilateral = bare.count(b",") == 7 and not found & {Defect.MALFORMED_SEGMENTATION}
    return found if is_quadrilateral else found | {Defect.NOT_QUADRILATERAL}


def _judge_rle(raw: msgspec.Raw) -> tuple[int, tuple[int, int] | None]:
    try:
        rle = _RLE_DECODER.decode(raw)
    except msgspec.DecodeError:
        if not (fields := json.loads(bytes(raw))):
            return Defect.EMPTY_SEGMENTATION.bit | Defect.NOT_QUADRILATERAL.bit, None
        return _BROKEN_RLE | (0 if {"size", "counts"} <= fields.keys() else Defect.INCOMPLETE_RLE.bit), None
    height, width = rle.size
    if not (0 < height < 2**31 and 0 < width < 2**31):
        return _BROKEN_RLE, None
    area = _area(rle)
    if area is None or area > height * width:
        return _BROKEN_RLE, None
    return _RLE | (0 if area else Defect.BLANK_RLE.bit), (width, height)


def _area(rle: _Rle) -> int | None:
    if isinstance(rle.counts, list):
        covers = sum(rle.counts) <= rle.size[0] * rle.size[1] and min(rle.counts, default=0) >= 0
        return sum(rle.counts[1::2]) if covers else None
    if not _COMPRESSED_COUNTS.fullmatch(rle.counts):
        return None
    from pycocotools import mask

    encoded: Any = {"size": rle.size, "counts": rle.counts}
    return int(mask.area(encoded))
