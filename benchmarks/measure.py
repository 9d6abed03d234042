"""Measures the time and the memory of commands."""

import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Command(NamedTuple):
    name: str
    words: tuple
    folder: Path
    statuses: tuple = (0,)  # the exit statuses that mean that it has done its work
    baseline: "Command | None" = None  # its time and its memory are subtracted
    output: str = ""  # a file in its folder that it writes, and that is removed after each run
    edits: bool = False  # it edits `configs/`, which is restored from `original/` after each run
    is_slow: bool = False  # if so, it is run only once, and its memory is not measured

    @property
    def is_cached(self):
        return "cached" in self.name


class Result(NamedTuple):
    seconds: float
    megabytes: float


def _clean_up(command):
    if command.output:
        (command.folder / command.output).unlink()
    if command.edits:
        shutil.copytree(command.folder / "original", command.folder / "configs", dirs_exist_ok=True)


def _start(command, cache):
    search_path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    program = shutil.which(command.words[0], path=search_path)
    if program is None:
        sys.exit(f"{command.words[0]} is not on the PATH")
    # Ultralytics would otherwise save a folder of the benchmark as the user's datasets_dir.
    environment = os.environ | {"DETCHECK_CACHE_DIR": str(cache), "YOLO_CONFIG_DIR": str(cache.parent)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    words = [program, *map(str, command.words[1:])]
    return psutil.Popen(words, cwd=command.folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def _finish(command, process):
    stderr = process.communicate()[1].decode(errors="replace")
    if process.returncode not in command.statuses or "Traceback" in stderr:
        sys.exit(f"{command.name} exited with {process.returncode}\n{stderr}")


def seconds(command, cache):
    started = time.perf_counter()
    _finish(command, _start(command, cache))
    elapsed = time.perf_counter() - started
    _clean_up(command)
    return elapsed - seconds(command.baseline, cache) if command.baseline else elapsed


def peak_megabytes(command, cache):
    """Return the peak of the resident memory of all its processes. Sampling is slow, so this run is not timed."""
    process = _start(command, cache)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak = max(peak, sum(one.memory_info().rss for one in processes))
        time.sleep(0.002)
    _finish(command, process)
    _clean_up(command)
    return peak / 1e6 - (peak_megabytes(command.baseline, cache) if command.baseline else 0)


def compare(commands, rounds, cache):
    """Return the median time and the peak memory of each command. The commands run in turn."""
    memory = {}
    for command in commands:  # these runs also fill the page cache
        if command.is_cached:
            seconds(command, cache)  # fills the cache of detcheck
        memory[command] = math.nan if command.is_slow else peak_megabytes(command, cache)
    times = {command: [] for command in commands}
    for _ in range(rounds):
        for command in commands:
            if not (command.is_slow and times[command]):
                times[command].append(seconds(command, cache))
    return {command: Result(statistics.median(times[command]), memory[command]) for command in commands}
