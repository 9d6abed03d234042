"""Times commands in turn, and samples their memory."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Command(NamedTuple):
    name: str
    words: tuple
    folder: object
    statuses: tuple = (0,)  # that mean it has done its work
    less: "Command | None" = None  # whose time does not count

    @property
    def is_cached(self):
        return self.words[0] == "detcheck" and "--no-cache" not in self.words


def _start(command, cache):
    search = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    program = shutil.which(command.words[0], path=search) or sys.exit(f"{command.words[0]} is not on the PATH")
    environment = os.environ | {"DETCHECK_CACHE_DIR": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    words = [program, *map(str, command.words[1:])]
    return psutil.Popen(words, cwd=command.folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def _finish(command, process):
    complaint = process.communicate()[1].decode(errors="replace")
    if process.returncode not in command.statuses or "Traceback" in complaint:
        sys.exit(f"{command.name} exited with {process.returncode}\n{complaint}")


def seconds(command, cache):
    started = time.perf_counter()
    _finish(command, _start(command, cache))
    return time.perf_counter() - started - (seconds(command.less, cache) if command.less else 0)


def peak_megabytes(command, cache):
    """Resident memory summed over the processes, in a run of its own since sampling takes time."""
    process, peak = _start(command, cache), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.002)
    _finish(command, process)
    return peak / 1e6


def compare(commands, rounds, cache):
    """The median time and the peak memory of each. A first run of each warms all caches."""
    memory = [peak_megabytes(command, cache) for command in commands]
    memory = [peak_megabytes(one, cache) if one.is_cached else peak for one, peak in zip(commands, memory, strict=True)]
    times = [[seconds(command, cache) for command in commands] for _ in range(rounds)]
    return list(zip(map(statistics.median, zip(*times, strict=True)), memory, strict=True))
