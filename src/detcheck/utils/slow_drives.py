"""Opens many files at once if their drive is slow to answer, as a network drive is."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 64
_MIN_WAIT = 0.0003  # seconds; a local disk answers faster
_PROBES = 2  # one slow call proves nothing, because the system may have paused this process
_BLOCK = 100  # the drive is probed again after this many files, because the first ones may be in its cache


def map_files(work: Callable[[T], R], files: Sequence[T]) -> list[R]:
    """Return `work(file)` for each file, in order. `work` must be safe to call from several threads.

    Threads would slow down the reading of a local disk, so they are used only once the calls are seen to wait.
    """
    results: list[R] = []
    for start in range(0, len(files), _BLOCK):
        threads = MAX_THREADS
        for file in files[start : start + _PROBES]:
            started = time.perf_counter()
            computed_before = time.thread_time()
            results.append(work(file))
            computed = time.thread_time() - computed_before
            waited = time.perf_counter() - started - computed
            threads = min(threads, _useful_threads(waited, computed))
        if threads > 1 and len(files) > len(results) + 1:
            return results + _map_in_threads(work, files[len(results) :], threads)
        results += map(work, files[len(results) : start + _BLOCK])
    return results


def _useful_threads(waited: float, computed: float) -> int:
    """Return how many threads keep a core busy. Those are few for large images, which need much memory."""
    if waited < _MIN_WAIT:
        return 1
    return int(4 * waited / computed) if computed else MAX_THREADS


def _map_in_threads(work: Callable[[T], R], files: Sequence[T], threads: int) -> list[R]:
    from concurrent.futures import ThreadPoolExecutor

    # Threads that silence warnings restore each other's filters. This block restores those of the caller.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        executor = ThreadPoolExecutor(threads)
        try:
            return list(executor.map(work, files))
        finally:
            executor.shutdown(cancel_futures=True)
