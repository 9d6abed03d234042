"""A drive that is slow to answer: many of its files are opened at once, and the report stays the same."""

import os
import threading
import time
import warnings

import pytest

import detcheck
from detcheck.utils.slow_drives import map_files


@pytest.fixture
def slow_down(monkeypatch):
    """Return a function that delays the access to data files from now on, and gives the threads that open each kind."""
    threads = {".png": set(), ".xml": set(), ".txt": set()}

    def delayed(call):
        def wait_and_call(path, *arguments, **keywords):
            suffix = os.path.splitext(str(path))[1]
            if suffix in threads:
                threads[suffix].add(threading.current_thread())
                time.sleep(0.02)
            return call(path, *arguments, **keywords)

        return wait_and_call

    def start():
        monkeypatch.setattr(os, "open", delayed(os.open))
        return threads

    return start


def test_a_slow_drive_gives_the_same_findings(project, slow_down):
    project.write(project.data / "images/3.png", b"")
    project.replace(project.data / "voc/4.xml", "</annotation>", "")
    config = project.config(model="voc")
    local = detcheck.check(config, cache=False)
    threads = slow_down()
    assert detcheck.check(config, cache=False).findings == local.findings != []
    assert len(threads[".png"]) > 1 and len(threads[".xml"]) > 1


def test_yolo_labels_on_a_slow_drive_are_read_in_threads(project, slow_down):
    threads = slow_down()
    assert not detcheck.check("sample_configs/ultralytics/valid.yaml", cache=False).errors
    assert len(threads[".txt"]) > 1


def test_results_keep_their_order_if_the_drive_becomes_slow():
    def read(number):
        if number >= 150:
            time.sleep(0.01)
        return number, threading.current_thread()

    numbers, threads = zip(*map_files(read, range(400)), strict=True)
    assert numbers == tuple(range(400))
    assert threads[0] is threading.current_thread() and len(set(threads[-100:])) > 1


def test_threads_leave_the_warning_filters_as_they_were():
    def decode(number):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            time.sleep(0.01 + number / 1000)

    before = list(warnings.filters)
    map_files(decode, range(20))
    assert warnings.filters == before


@pytest.mark.parametrize("limit", [0, 2])
def test_a_system_that_allows_few_threads(monkeypatch, limit):
    start = threading.Thread.start
    started = []

    def start_if_allowed(thread):
        if len(started) == limit:
            raise RuntimeError("can't start new thread")
        started.append(thread)
        start(thread)

    def read(number):
        time.sleep(0.01)
        return number

    monkeypatch.setattr(threading.Thread, "start", start_if_allowed)
    assert map_files(read, range(20)) == list(range(20))
