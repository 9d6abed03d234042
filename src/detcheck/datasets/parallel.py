"""Spreads large jobs over processes."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_WORKERS = 8


class Workers:
    """Processes that start on first use and end with the `with` block.

    loky starts them afresh without importing `__main__`, so a notebook or a script without a main guard is safe. If one
    is killed, the work goes on in this process.
    """

    def __init__(self) -> None:
        self._executor: Any = None
        self._count = 0

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)

    def map(self, work: Callable[..., T], jobs: Iterable[tuple[Any, ...]], *, large: bool) -> Generator[T, None, None]:
        """Results in order. Only a few jobs run ahead, so stopping early wastes little."""
        running: deque[tuple[tuple[Any, ...], Future[T] | None]] = deque()

        def oldest() -> T:
            job, future = running.popleft()
            if future:
                with suppress(BrokenExecutor):
                    return future.result()
            return work(*job)

        for job in jobs:
            running.append((job, self._submit(work, job) if large else None))
            if len(running) > 2 * self._count:
                yield oldest()
        while running:
            yield oldest()

    def _submit(self, work: Callable[..., T], job: tuple[Any, ...]) -> Future[T] | None:
        with _interrupts_held(), suppress(BrokenExecutor):
            if not self._count:
                self._start()
            return self._executor.submit(work, *job) if self._executor else None
        return None

    def _start(self) -> None:
        import multiprocessing

        import loky

        self._count = min(loky.cpu_count(), _MOST_WORKERS)
        if self._count > 1 and not multiprocessing.current_process().daemon:  # a daemon may have no children
            self._executor = loky.ProcessPoolExecutor(
                self._count, initializer=_follow_parent, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
            )


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker inherits this, so a Ctrl-C while it starts up prints no traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process keeps the id of a parent that has ended
        threading.Thread(target=watch, daemon=True).start()
