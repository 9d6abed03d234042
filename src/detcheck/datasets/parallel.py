"""Spreads large jobs over processes.

A worker is a fresh interpreter behind two pipes. Unlike multiprocessing's, it neither forks nor imports `__main__`, and
needs no semaphore or tracker, so it is safe in a notebook, a daemon or a script without a main guard, on any system.
"""

from __future__ import annotations

import gc
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor
    from queue import SimpleQueue
    from subprocess import Popen

T = TypeVar("T")
Job = tuple[Any, ...]

_MOST_WORKERS = 8
_MARK = b"detcheck answers\n"
# The path is set before any import: `-c` puts the current folder on it, and that may hold a stranger's numpy.py.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand the memory of each chunk back to the system, and fault it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
}


class Workers:
    """Processes that last for a `with` block, if the work is `large`. A job that one of them fails is done here."""

    def __init__(self, *, large: bool) -> None:
        self._count = _usable_cores() if large and sys.executable and not hasattr(sys, "frozen") else 1
        self._stack = ExitStack()
        self._threads: ThreadPoolExecutor | None = None  # each waits for one worker's answer
        self._idle: SimpleQueue[Popen[bytes]]

    @property
    def run_ahead(self) -> bool:
        return self._threads is not None

    def __enter__(self) -> Workers:
        if self._count > 1:
            with suppress(OSError), ExitStack() as stack:
                self._start(stack)
                self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def map(self, work: Callable[..., T], jobs: Iterable[Job]) -> Generator[T, None, None]:
        """Results in order. Only a few jobs run ahead, so stopping early wastes little."""
        if not self._threads:
            yield from (work(*job) for job in jobs)
            return
        running: deque[tuple[Job, Future[list[T]]]] = deque()

        def oldest() -> T:
            job, future = running.popleft()
            return answer[0] if (answer := future.result()) else work(*job)

        try:
            for job in jobs:
                running.append((job, self._threads.submit(self._ask, work, job)))
                if len(running) > 2 * self._count:
                    yield oldest()
            while running:
                yield oldest()
        finally:
            for _, future in running:
                future.cancel()

    def _start(self, stack: ExitStack) -> None:
        from concurrent.futures import ThreadPoolExecutor
        from queue import SimpleQueue
        from subprocess import DEVNULL, PIPE, Popen

        own_folder = os.path.abspath(os.path.join(__file__, "..", "..", ".."))
        command = [sys.executable, "-c", _PROGRAM, *filter(os.path.isabs, map(str, sys.path)), own_folder]
        threads, self._idle = ThreadPoolExecutor(self._count), SimpleQueue()
        with ExitStack() as killing:  # first of all, since a thread ends only when its worker does
            for _ in range(self._count):
                worker = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=os.environ | _ENVIRONMENT)
                killing.callback(worker.kill)
                stack.callback(_reap, worker)
                self._idle.put(worker)
            stack.callback(threads.shutdown, cancel_futures=True)
            stack.push(killing.pop_all())
        self._threads = threads

    def _ask(self, work: Callable[..., T], job: Job) -> list[T]:
        """The result, or nothing if the worker has failed."""
        worker = self._idle.get()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(pickle.dumps((work, job), pickle.HIGHEST_PROTOCOL))
            worker.stdin.flush()
            # Whatever a sitecustomize prints comes before the mark.
            return [pickle.load(worker.stdout)] if _MARK in iter(worker.stdout.readline, b"") else []
        except Exception:
            worker.kill()
            return []
        finally:
            self._idle.put(worker)


def serve() -> None:
    """A worker's life. It ends on an exception, on Ctrl-C, and with its parent, whose pipes then close."""
    gc.set_threshold(100_000)  # more than a job has alive, so that only true garbage starts a collection
    with open(sys.stdout.fileno(), "wb", closefd=False) as answers:
        while True:
            work, job = pickle.load(sys.stdin.buffer)
            result = work(*job)
            answers.write(b"\n" + _MARK)
            pickle.dump(result, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


def _reap(worker: Popen[bytes]) -> None:
    with suppress(OSError), worker:  # closing a pipe flushes it, to a reader that is gone
        pass


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:  # a container's share
        quota, period = map(int, file.read().split())
        cores = min(cores, -(-quota // period))
    return min(cores, _MOST_WORKERS)
