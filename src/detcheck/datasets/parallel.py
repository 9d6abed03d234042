"""Spreads large jobs over processes."""

from __future__ import annotations

import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_WORKERS = 8


class Workers:
    """Processes that start on first use and end with the `with` block.

    loky starts them afresh without importing `__main__`, so a notebook or a script without a main guard is safe.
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
        executor = self._start() if large else None
        if executor is None:
            yield from (work(*job) for job in jobs)
            return
        running: deque[Future[T]] = deque()
        for job in jobs:
            running.append(executor.submit(work, *job))
            if len(running) > 2 * self._count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def _start(self) -> Executor | None:
        if not self._count:
            import multiprocessing

            import loky

            self._count = min(loky.cpu_count(), _MOST_WORKERS)
            if self._count > 1 and not multiprocessing.current_process().daemon:  # a daemon may have no children
                self._executor = loky.ProcessPoolExecutor(
                    self._count,
                    initializer=signal.signal,  # Ctrl-C is for the parent, which then ends them
                    initargs=(signal.SIGINT, signal.SIG_IGN),
                    env={"OPENBLAS_NUM_THREADS": "1"},
                )
        return self._executor  # type: ignore[no-any-return]
