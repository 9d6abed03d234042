"""A pool of worker processes for large jobs."""

from __future__ import annotations

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:  # imported only when workers are started, to keep the start-up fast
    from concurrent.futures import Future, ThreadPoolExecutor

    from detcheck.utils.workers.process import Worker

T = TypeVar("T")
Job = tuple[Any, ...]  # the arguments of one call

MAX_WORKERS = 8
_QUEUED_JOBS_PER_WORKER = 3


class Workers:
    """Worker processes that run during a `with` block. They are started only if the work is `large`.

    If a worker fails, its job is done in the calling process.
    """

    def __init__(self, *, large: bool, most: int = MAX_WORKERS) -> None:
        can_start = bool(sys.executable) and not hasattr(sys, "frozen")
        self._wanted = min(usable_cores(), most) if large and can_start else 1
        self._all: list[Worker] = []
        self._idle: deque[Worker] = deque()
        self._threads: ThreadPoolExecutor | None = None  # one thread for each worker, which waits for its result

    @property
    def count(self) -> int:
        """The number of workers. If it is 0, `map` runs each job in this process when its result is needed."""
        return len(self._all)

    def __enter__(self) -> Workers:
        if self._wanted > 1:
            try:
                self._start()
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._all:
            worker.stop()  # this comes first, because a thread ends only when its worker does
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
        for worker in self._all:
            worker.close()

    def map(self, work: Callable[..., T], jobs: Iterable[Job]) -> Generator[T, None, None]:
        """Yield `work(*job)` for each job, in order. Only a few jobs run ahead, so stopping early wastes little."""
        if not self._threads:
            for job in jobs:
                yield work(*job)
            return

        from detcheck.utils.workers.process import WorkerFailed

        running: deque[tuple[Job, Future[T]]] = deque()

        def next_result() -> T:
            job, future = running.popleft()
            with suppress(WorkerFailed):
                return future.result()
            return work(*job)

        try:
            for job in jobs:
                running.append((job, self._threads.submit(self._run_on_idle_worker, work, job)))
                if len(running) > _QUEUED_JOBS_PER_WORKER * len(self._all):
                    yield next_result()
            while running:
                yield next_result()
        finally:
            for _, future in running:
                future.cancel()

    def _start(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        from detcheck.utils.workers.process import ForkedWorker, SpawnedWorker, can_fork, interrupts_blocked

        with interrupts_blocked(), suppress(OSError):  # the system may not allow more processes
            while len(self._all) < self._wanted:
                self._all.append(ForkedWorker(self._all) if can_fork() else SpawnedWorker())
        self._idle.extend(self._all)
        if self._all:
            self._threads = ThreadPoolExecutor(len(self._all))

    def _run_on_idle_worker(self, work: Callable[..., T], job: Job) -> T:
        worker = self._idle.popleft()
        try:
            return worker.run(work, job)
        finally:
            self._idle.append(worker)


def usable_cores() -> int:
    """Return the number of cores that this process may use, up to `MAX_WORKERS`."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:  # the CPU limit of a container
        quota, period = map(int, file.read().split())
        cores = min(cores, math.ceil(quota / period))
    return min(cores, MAX_WORKERS)
