"""Converts lists of JSON values into columns, and records the kind of each value."""

from __future__ import annotations

import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from detcheck.datasets.dataset import Column

# The kinds of value, as bits. 0 is the expected kind: an integer for an id, and any number for other fields.
MISSING = 1
NULL = 2
CONTAINER = 4  # a list or an object
TEXT = 8
QUOTED_NUMBER = 16
WHOLE_FLOAT = 32  # such as 7.0
FRACTION = 64
HUGE = 128  # an integer that does not fit 64 bits
NOT_NUMBER = MISSING | NULL | CONTAINER | TEXT

PACKED_FLOAT = np.dtype([("start", "u1"), ("value", ">f8")])  # in MessagePack

_NAN = float("nan")
_KIND_OF_TYPE = {type(UNSET): MISSING, type(None): NULL, list: CONTAINER, dict: CONTAINER}
_PRIME = 0x6A09E667F3BCC91D  # of 63 bits


def has_kind(kinds: Column, wanted: int) -> Column:
    """Return which values are of one of the `wanted` kinds."""
    return np.not_equal(kinds & wanted, 0)  # type: ignore[no-any-return]


def numbers(values: list[Any]) -> tuple[Column, Column]:
    """Return the values as floats, and their kinds. A number in quotes keeps its value, and anything else is NaN."""
    if values and type(values[0]) is int:
        with suppress(TypeError, ValueError):  # small integers, such as flags, are converted fastest as bytes
            return np.frombuffer(bytes(values), np.uint8).astype(float), np.zeros(len(values), np.uint8)
    return _column(values, "d", _convert_number)


def ids(values: list[Any]) -> tuple[Column, Column]:
    """Return an integer key for each id, and their kinds.

    Two keys are equal if a Python dict treats the ids as equal: 1 equals 1.0, but not "1".
    """
    return _column(values, "q", _convert_id)


def as_text(keys: Column) -> Column:
    """Return what `ids` gives for these integers when they are written in quotes."""
    return np.array([_digest(str(key)) for key in keys.tolist()], np.int64)


def packed(values: list[Any], layout: np.dtype[Any]) -> Column:
    """Return values that all have one layout in MessagePack. That is the fastest way to put floats into an array."""
    data = msgspec.msgpack.encode(values)
    return np.frombuffer(data, layout, offset=len(data) - len(values) * layout.itemsize)


def _column(values: list[Any], code: str, convert: Callable[[Any], tuple[Any, int]]) -> tuple[Column, Column]:
    """Pack all values at once if they are of the expected kind, and otherwise convert them one by one."""
    packer = struct.Struct(f"{len(values)}{code}")
    try:
        return np.frombuffer(packer.pack(*values), code), np.zeros(len(values), np.uint8)
    except (struct.error, OverflowError):
        if values[0] is UNSET and values.count(UNSET) == len(values):  # no row has this field
            value, kind = convert(UNSET)
            return np.full(len(values), value, code), np.full(len(values), kind, np.uint8)
    usual = float if code == "d" else None  # an integer may be too large
    converted = list(values)
    kinds = bytearray(len(values))
    for row, value in enumerate(values):
        if type(value) is not usual:
            converted[row], kinds[row] = convert(value)
    return np.frombuffer(packer.pack(*converted), code), np.frombuffer(kinds, np.uint8)


def _convert_number(value: Any) -> tuple[float, int]:
    if kind := _KIND_OF_TYPE.get(type(value)):
        return _NAN, kind
    try:
        return float(value), QUOTED_NUMBER if isinstance(value, str) else 0
    except (ValueError, OverflowError):
        return _NAN, TEXT


def _convert_id(value: Any) -> tuple[int, int]:
    if isinstance(value, int):
        kind = 0
    elif isinstance(value, float):
        kind = FRACTION
        if value.is_integer():
            value = int(value)
            kind = WHOLE_FLOAT
    else:
        kind = _convert_number(value)[1]
    if isinstance(value, int):
        if -(2**63) <= value < 2**63:
            return value, kind
        kind = kind or HUGE
    return _digest(value), kind


def _digest(value: Any) -> int:
    # A hash needs no table that the workers would have to share. The prefix keeps it away from small integers.
    return int.from_bytes(b"no integer %a" % (value,), "big") % _PRIME
