"""Decodes the compressed counts of many run-length masks at once.

pycocotools has no function for the sum of all runs, and it reads past the end of an invalid text.

A text is a sequence of signed numbers, each with its lowest digit first. A digit is one of 64 characters, and those of
the upper half mean that the number continues. The first three numbers are runs. Each later one is the difference from
the run two places before it. Like pycocotools, this module computes in 32 bits.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from detcheck.datasets.dataset import Column

_FIRST_DIGIT = np.uint8(ord("0"))
_BASE = 32
_MAX_DIGITS = 7  # of a number that pycocotools can decode
_PADDING = "00"
_USUAL_NUMBERS = 1 << 19  # in the masks of one chunk, at most
_SIGNED_VALUES = bytes([*range(_BASE // 2), *range(256 - _BASE // 2, 256)]).ljust(256)  # of a highest digit, as int8
_CONTINUED_DIGITS = bytes(range(_BASE, 256))


def sum_runs(texts: Sequence[str]) -> tuple[Column, Column, Column]:
    """Return which texts can be decoded, the sum of the background runs of each, and that of its foreground runs."""
    is_valid, numbers, ends = _read_numbers(texts)
    return is_valid, *_sum_by_kind(numbers, ends)


def have_negative_runs(texts: Sequence[str]) -> Column:
    """Return which texts have a run below 0, which their sums do not show. This is slower than `sum_runs`."""
    _, numbers, ends = _read_numbers(texts)
    starts = np.concatenate([[0], ends + len(_PADDING)])
    is_negative: Column = numbers[starts[:-1]] < 0
    numbers[starts[:-1]] = 0  # no later run is relative to the first
    for parity in (0, 1):
        bounds = (starts + 1 - parity) // 2
        totals = np.concatenate([[0], np.cumsum(numbers[parity::2], dtype=np.int64)])
        is_negative |= np.minimum.reduceat(totals[1:], bounds[:-1]) < totals[bounds[:-1]]
    return is_negative


def _read_numbers(texts: Sequence[str]) -> tuple[Column, Column, Column]:
    """Return which texts can be decoded, the numbers of all texts, and where those of each text end."""
    # The zeros after each text add nothing, and give it at least one run of each kind.
    joined = _PADDING.join([*texts, ""])
    if not joined.isascii():
        return _read_numbers([text if text.isascii() else "" for text in texts])
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    text_ends = np.cumsum(lengths + len(_PADDING)) - len(_PADDING)
    digits = np.frombuffer(joined.encode(), np.uint8) - _FIRST_DIGIT
    continued = np.flatnonzero(digits >= _BASE)
    numbers, too_long = _decode(digits, continued)

    is_valid = (lengths > 0) & (digits[text_ends - 1] < _BASE)
    not_digits = continued[digits[continued] >= 2 * _BASE]
    is_valid[np.searchsorted(text_ends, np.concatenate([too_long, not_digits]))] = False
    return is_valid, numbers, text_ends - np.searchsorted(continued, text_ends)


def _decode(digits: Column, continued: Column) -> tuple[Column, Column]:
    """Return the numbers, and a position in each that has too many digits.

    `continued` has the positions of the digits that do not end a number.
    """
    highest = np.frombuffer(digits.tobytes().translate(_SIGNED_VALUES, _CONTINUED_DIGITS), np.int8)
    numbers = highest.astype(np.int32)
    # Each round adds the next lower digit to the numbers that have one.
    second_highest = np.flatnonzero(digits[continued + 1] < _BASE)
    positions = continued[second_highest]
    rows = positions - second_highest
    for _ in range(_MAX_DIGITS - 1):
        numbers[rows] = numbers[rows] * _BASE + digits[positions] % _BASE
        has_more = np.flatnonzero(digits[positions - 1] >= _BASE)
        positions = positions[has_more] - 1
        rows = rows[has_more]
    return numbers, positions


def _sum_by_kind(numbers: Column, ends: Column) -> tuple[Column, Column]:
    """Return the sum of the first, third, ... runs of each text, and that of the second, fourth, ... runs."""
    starts = np.concatenate([[0], ends + len(_PADDING)])
    # A number is a part of its own run, and of every second run after it. Only the first is used just once.
    parts = np.repeat(ends.astype(np.int32) + 1, np.diff(starts))
    starts = starts[:-1]
    parts -= _positions(len(parts))
    parts >>= 1
    parts[starts] = 1
    parts *= numbers
    total = np.add.reduceat(parts, starts, dtype=np.int32)
    at_even = np.add.reduceat(parts[0::2], (starts + 1) // 2, dtype=np.int32)
    first = np.where(starts % 2 == 0, at_even, total - at_even)
    return first.view(np.uint32).astype(np.int64), (total - first).view(np.uint32).astype(np.int64)


def _positions(count: int) -> Column:
    """Return the numbers from 0 to `count - 1`. Making them for each chunk would take longer than using them."""
    if count > _USUAL_NUMBERS:
        return np.arange(count, dtype=np.int32)
    return _usual_positions()[:count]


@cache
def _usual_positions() -> Column:
    return np.arange(_USUAL_NUMBERS, dtype=np.int32)
