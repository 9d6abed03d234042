"""Finds the defects of segmentations from their bytes, without converting any coordinate to a Python float.

The skeleton of a segmentation is its JSON without the numbers, such as `[[,,,,,]]`. Most defects can be seen in the
skeleton, and a dataset has only some thousands of different skeletons.
"""

from __future__ import annotations

import json
from functools import cached_property
from itertools import compress

import msgspec
import numpy as np

from detcheck.core.defects import Defect
from detcheck.datasets.coco import rle
from detcheck.datasets.dataset import Column, no_defects
from detcheck.utils.patterns import regex

_NUMBER_BYTES = b"0123456789+-.eE \t\r\n"
_POLYGONS = regex(rb"\[\[,*\](?:,\[,*\])*\]")
_NOT_STRUCTURE = regex(rb'"[^"]*"|[^][,]')
_GAP = regex(rb"(?<=[,[])(?=[],])")
_NON_FINITE = regex(rb"NaN|Infinity")
_IRREGULAR = (
    Defect.EMPTY_SEGMENTATION,
    Defect.MALFORMED_SEGMENTATION,
    Defect.NESTED_POLYGON,
    Defect.SHORT_POLYGON,
    Defect.ODD_POLYGON,
)
_LONG_POLYGON = regex(rb",{8}(?:,,)+")
MAX_CACHED_SKELETONS = 20_000
MAX_CACHED_LENGTH = 1_000
_OBJECT = ord("{")


class Segmentations:
    """The unparsed JSON of the segmentations in a chunk. `joined` has them all, with a zero byte after each."""

    def __init__(self, raw: list[msgspec.Raw]) -> None:
        self.raw = raw
        self.joined = b"\0".join([*raw, b""]) if any(raw) else b""

    @cached_property
    def starts(self) -> Column:
        """The offset of each segmentation in `joined`."""
        lengths = np.fromiter(map(len, self.raw), np.int64, len(self.raw)) + 1
        return np.cumsum(lengths) - lengths


def find_defects(masks: Segmentations) -> tuple[Column, Column]:
    """Return the defects of each segmentation, and a row of (index, width, height) for each valid RLE mask."""
    segmentations = masks.raw
    joined = masks.joined
    if not joined:
        return np.full(len(segmentations), _SKELETON_DEFECTS[b""], np.uint64), np.zeros((0, 3), np.int32)
    if b"{" not in joined:
        return _polygon_defects(joined), np.zeros((0, 3), np.int32)
    is_object = np.frombuffer(joined, np.uint8)[masks.starts] == _OBJECT
    if is_object.all():
        defects, sizes = rle.find_defects(segmentations)
    else:
        defects = no_defects(len(segmentations))
        defects[~is_object] = _polygon_defects(b"\0".join([*compress(segmentations, (~is_object).tolist()), b""]))
        defects[is_object], sizes = rle.find_defects(list(compress(segmentations, is_object.tolist())))
    rows = np.column_stack([np.flatnonzero(is_object), sizes]).astype(np.int32)
    return defects, rows.compress(sizes[:, 0] > 0, axis=0)


def _polygon_defects(joined: bytes) -> Column:
    skeletons = joined.translate(None, _NUMBER_BYTES).split(b"\0")[:-1]
    return np.fromiter(map(_SKELETON_DEFECTS.__getitem__, skeletons), np.uint64, len(skeletons))


class _SkeletonCache(dict[bytes, int]):
    """The defect bits of each skeleton. They are computed on first use."""

    def __missing__(self, skeleton: bytes) -> int:
        if len(self) > MAX_CACHED_SKELETONS:
            self.clear()
        # For a long polygon, it only matters whether its length is even, so a shorter one has the same defects.
        short = _LONG_POLYGON.sub(b"," * 8, skeleton) if _POLYGONS.fullmatch(skeleton) else skeleton
        bits = _skeleton_bits(skeleton) if short == skeleton else self[short]
        if len(skeleton) < MAX_CACHED_LENGTH:
            self[skeleton] = bits
        return bits


_SKELETON_DEFECTS = _SkeletonCache()


def _skeleton_bits(skeleton: bytes) -> int:
    skeleton = _NON_FINITE.sub(b"", skeleton)
    found = _defects_of(skeleton)
    if not found.isdisjoint(_IRREGULAR):  # a normal polygon does not need to be parsed
        found |= _defects_of_nesting(skeleton)
    return sum(defect.bit for defect in found)


def _defects_of_nesting(skeleton: bytes) -> set[Defect]:
    """Return the defects that matter to a loader that checks only the number of items in a polygon."""
    if not skeleton.startswith(b"[["):
        return set()
    try:
        polygons = json.loads(_GAP.sub(b"0", _NOT_STRUCTURE.sub(b"", skeleton)))
        complete = [items for items in polygons if isinstance(items, list) and len(items) >= 6 and len(items) % 2 == 0]
        if not complete:
            return {Defect.NO_WHOLE_POLYGON}
        # Every value is 0 by now, so items of one shape are equal.
        is_ragged = any(items.count(items[0]) < len(items) for items in complete)
    except (ValueError, RecursionError):
        return set()
    return {Defect.RAGGED_POLYGON} if is_ragged else set()


def _defects_of(skeleton: bytes) -> set[Defect]:
    unquoted = skeleton.replace(b'""', b"")
    if skeleton == b"":
        found = {Defect.NO_SEGMENTATION}
    elif skeleton in (b"[]", b"[[]]", b"null", b'""'):
        found = {Defect.EMPTY_SEGMENTATION}
    elif not unquoted or unquoted.translate(None, b"[],"):
        found = {Defect.MALFORMED_SEGMENTATION}
    elif unquoted.count(b"[") == 1:
        found = {Defect.FLAT_POLYGON}
    elif not _POLYGONS.fullmatch(unquoted):
        found = {Defect.NESTED_POLYGON}
    else:
        found = _defects_of_lengths([len(polygon) + 1 for polygon in unquoted[2:-2].split(b"],[")])
        if unquoted != skeleton:
            found.add(Defect.POLYGON_IN_QUOTES)
    if unquoted.count(b",") != 7 or Defect.MALFORMED_SEGMENTATION in found:
        found.add(Defect.NOT_QUADRILATERAL)
    return found


def _defects_of_lengths(lengths: list[int]) -> set[Defect]:
    """Return the defects of a list of polygons, given the number of coordinates in each."""
    found = set()
    if lengths[0] < 5:
        found.add(Defect.SHORT_POLYGON)
    if any(length < 5 for length in lengths[1:]):
        found.add(Defect.SHORT_LATER_POLYGON)
    if any(length > 1 and length % 2 for length in lengths):
        found.add(Defect.ODD_POLYGON)
    return found
