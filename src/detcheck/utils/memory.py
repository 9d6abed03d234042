"""Keeps memory management from costing more than the check."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_GC_THRESHOLD = 700_000  # more objects than the imports and a folder of configs create
_LARGE_BLOCK = 30 << 20


def tune_memory() -> None:
    """Make garbage collections rare and large allocations cheap. Only the command and its workers may call this."""
    gc.set_threshold(_GC_THRESHOLD)
    _reuse_freed_blocks()


@cache  # a second block would come from the heap, where it has to be filled with zeros
def _reuse_freed_blocks() -> None:
    """After glibc has freed a large block, it reuses smaller blocks and stops asking the system for each one."""
    bytes(_LARGE_BLOCK)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Postpone garbage collections in a caller's process, where each may go through all objects of a framework."""
    _reuse_freed_blocks()  # any large array of the caller would have the same effect
    before = gc.get_threshold()
    if not 0 < before[0] < _GC_THRESHOLD:  # they are off, or another check has already postponed them
        yield
        return
    gc.set_threshold(_GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*before)
