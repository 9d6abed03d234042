"""Finds the defects of run-length encoded (RLE) masks, many at a time."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import reduce
from operator import iadd
from typing import Annotated, Any

import msgspec
import numpy as np

from detcheck.core.defects import Defect
from detcheck.datasets.coco.runs import have_negative_runs, sum_runs
from detcheck.datasets.coco.values import ids
from detcheck.datasets.dataset import Column, mark

_RLE = Defect.RLE.bit | Defect.NOT_QUADRILATERAL.bit

_Side = Annotated[int, msgspec.Meta(gt=0, lt=2**31)]


class _Rle(msgspec.Struct, gc=False):
    size: tuple[_Side, _Side]  # height and width
    counts: str | list[Annotated[int, msgspec.Meta(ge=0)]]


_ONE_MASK = msgspec.json.Decoder(_Rle)
_MANY_MASKS = msgspec.json.Decoder(list[_Rle])
_NO_MASK = _Rle(size=(0, 0), counts=[1])


def find_defects(objects: Sequence[msgspec.Raw]) -> tuple[Column, Column]:
    """Return the defects of each JSON object, and its width and height. Those are 0 if it cannot be decoded."""
    defects = np.full(len(objects), _RLE, np.uint64)
    try:
        masks = _MANY_MASKS.decode(b"[%b]" % b",".join(objects))
    except msgspec.DecodeError:
        masks = [_NO_MASK] * len(objects)
        for row, raw in enumerate(objects):
            try:
                masks[row] = _ONE_MASK.decode(raw)
            except msgspec.DecodeError:
                defects[row] = _defects_of_invalid(json.loads(bytes(raw)))
    sides, _ = ids(reduce(iadd, [mask.size for mask in masks], []))
    sizes = sides.reshape(-1, 2)[:, ::-1]
    pixels = sizes[:, 0] * sizes[:, 1]
    is_valid, is_blank = _judge_counts(masks, pixels)
    mark(defects, Defect.BROKEN_RLE, ~is_valid & (defects == np.uint64(_RLE)))
    mark(defects, Defect.BLANK_RLE, is_valid & is_blank)
    return defects, np.where(is_valid[:, None], sizes, 0)


def extents(objects: Sequence[msgspec.Raw]) -> Column:
    """Return x1, y1, x2 and y2 of masks that `find_defects` did not find broken."""
    if not objects:
        return np.zeros((0, 4))
    from pycocotools.mask import frPyObjects, toBbox

    compressed = {}
    for row, raw in enumerate(objects):
        mask: Any = msgspec.structs.asdict(_ONE_MASK.decode(raw))
        height, width = mask["size"]
        if height * width < 2**32:  # pycocotools counts pixels in 32 bits
            compressed[row] = frPyObjects(mask, height, width) if isinstance(mask["counts"], list) else mask
    boxes = np.zeros((len(objects), 4))
    if compressed:
        boxes[list(compressed)] = toBbox(list(compressed.values()))
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _defects_of_invalid(fields: dict[str, Any]) -> int:
    if not fields:
        return Defect.EMPTY_SEGMENTATION.bit | Defect.NOT_QUADRILATERAL.bit
    bits = _RLE | Defect.BROKEN_RLE.bit
    if "size" not in fields or "counts" not in fields:
        bits |= Defect.INCOMPLETE_RLE.bit
    return bits


def _judge_counts(masks: list[_Rle], pixels: Column) -> tuple[Column, Column]:
    """Return which masks can be decoded and fit into their `pixels`, and which have no foreground."""
    texts: list[Any] = [mask.counts for mask in masks]
    lists = {}
    if set(map(type, texts)) != {str}:
        lists = {row: counts for row, counts in enumerate(texts) if isinstance(counts, list)}
        texts = ["" if row in lists else text for row, text in enumerate(texts)]
    is_valid, background, foreground = sum_runs(texts)
    is_valid &= background + foreground <= pixels
    # An encoder covers every pixel, and a corrupted text nearly never does. So only short masks get the slower test.
    short = np.flatnonzero(is_valid & (background + foreground < pixels))
    if len(short):
        is_valid[short] = ~have_negative_runs([texts[row] for row in short])
    is_blank = foreground == 0
    for row, counts in lists.items():
        is_valid[row] = sum(counts) <= int(pixels[row])
        is_blank[row] = not any(counts[1::2])
    return is_valid, is_blank
