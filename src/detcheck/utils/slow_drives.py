"""Opens many files at once if their drive is slow to answer, as a network drive is."""

from __future__ import annotations

import math
import time
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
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
        waited = math.inf
        computed = math.inf
        for file in files[start : start + _PROBES]:
            started = time.perf_counter()
            cpu_started = time.thread_time()
            results.append(work(file))
            cpu_seconds = time.thread_time() - cpu_started
            waited = min(waited, time.perf_counter() - started - cpu_seconds)
            computed = min(computed, cpu_seconds)
        threads = min(_useful_threads(waited, computed), MAX_THREADS, len(files) - len(results))
        if threads > 1:
            return results + _map_in_threads(work, files[len(results) :], threads)
        results += map(work, files[len(results) : start + _BLOCK])
    return results


def _useful_threads(waited: float, computed: float) -> int:
    """Return how many threads keep a core busy. Those are few for large images, which need much memory."""
    if waited < _MIN_WAIT:
        return 1
    return int(4 * waited / computed) if computed else MAX_THREADS


def _map_in_threads(work: Callable[[T], R], files: Sequence[T], threads: int) -> list[R]:
    from concurrent.futures import Future, ThreadPoolExecutor

    waiting = deque(range(len(files)))
    results: dict[int, R] = {}
    futures: list[Future[None]] = []

    def work_until_done() -> None:  # a future for each file would take more time than reading it
        while True:
            try:
                index = waiting.popleft()
            except IndexError:
                return
            results[index] = work(files[index])

    # Threads that silence warnings restore each other's filters. This block restores those of the caller.
    with warnings.catch_warnings(), ThreadPoolExecutor(threads) as executor:
        warnings.simplefilter("ignore")
        try:
            with suppress(RuntimeError):  # the system may not allow more threads
                while len(futures) < threads - 1:
                    futures.append(executor.submit(work_until_done))
            work_until_done()
            for future in futures:
                future.result()
        finally:
            waiting.clear()  # after an error or Ctrl-C, no thread starts another file
    return [results[index] for index in range(len(files))]
