"""Worker processes: they give the same results as one process, have no side effects, and end with their parent."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import detcheck
from detcheck.app import batch
from detcheck.datasets.coco import arrays, reader
from detcheck.datasets.images import check as images
from detcheck.datasets.voc import cached as voc
from detcheck.utils.workers import pool
from detcheck.utils.workers import process as processes

# Two workers on any machine and for any file. A second thread makes them fresh interpreters, as on Windows and macOS.
START = """
import os, sys, threading, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import detcheck
from detcheck.utils.workers import pool
from detcheck.datasets.coco import reader
pool.usable_cores, reader.PARALLEL_THRESHOLD = lambda: 2, 0
"""
KINDS = {"forked": "", "spawned": "threading.Thread(target=time.sleep, args=[600], daemon=True).start()\n"}
COUNT = "detcheck.stats('large.json', cache=False).datasets[0]['annotations']"
each_kind = pytest.mark.parametrize("start", [START + code for code in KINDS.values()], ids=KINDS)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


@pytest.fixture
def large_file(project):
    """With objects inside the rows that look like rows."""
    row = {"id": 0, "image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "area": 25, "iscrowd": 0, "pad": "x" * 4000}
    rows = [row | {"id": n + 1} | ({"parts": [{"id": 1}, {"id": 2}]} if n % 7 == 0 else {}) for n in range(5_000)]
    rows[4_000] = rows[4_000] | {"area": float("nan")}
    coco = {"images": [{"id": 1, "file_name": "1.png", "width": 160, "height": 96}], "annotations": rows}
    return project.write("large.json", json.dumps(coco | {"categories": [{"id": 1, "name": "n"}]}, indent=0))


@pytest.fixture
def answers(monkeypatch):
    """Send every job to workers, and return a list that records whether each job succeeded there."""
    monkeypatch.setattr(pool, "usable_cores", lambda: 2)
    for module in (reader, images, voc):
        monkeypatch.setattr(module, "PARALLEL_THRESHOLD", 0)
    answered = []
    run = processes.Worker.run

    def recording_run(*arguments):
        try:
            result = run(*arguments)
        except processes.WorkerFailed:
            answered.append(False)
            raise
        answered.append(True)
        return result

    monkeypatch.setattr(processes.Worker, "run", recording_run)
    return answered


def children(parent):
    lists = Path(f"/proc/{parent}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


def ends(process):
    """Wait for a process that is not a child of this one. In a container, it may stay as a zombie."""
    for _ in range(6000):
        try:
            if "State:\tZ" in Path(f"/proc/{process}/status").read_text():
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.01)
    return False


def python(project, script, *options):
    command = [sys.executable, "-W", "error", *options, project.write("scripts/script.py", script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return result.stdout, result.stderr


def test_workers_find_the_same_rows_and_lines(large_file, answers):
    (found,) = detcheck.stats(large_file).datasets
    (defect,) = [defect for defect in found["defects"] if defect["defect"] != "duplicate-box"]
    assert (found["annotations"], defect["defect"], defect["count"], answers[0]) == (5_000, "nan-area", 1, True)
    with open(large_file) as file:
        assert defect["first"]["line"] == next(n for n, line in enumerate(file, 1) if "NaN" in line)


def test_workers_read_images_and_xml_files(project, answers):
    project.write(project.data / "images/1.png", b"")
    project.replace(project.data / "voc/2.xml", "</annotation>", "")
    project.expect("error unreadable-image, error invalid-voc-entry", model="voc")
    assert answers == [True] * 4


def test_workers_check_a_folder_of_configs_as_one_process_does(project, answers, monkeypatch):
    project.write("sample_configs/paddle/broken.yml", "_BASE_: [valid.yml")
    alone = detcheck.check("sample_configs", data=False)
    monkeypatch.setattr(batch, "PARALLEL_THRESHOLD", 0)
    shared = detcheck.check("sample_configs", data=False)
    assert (shared.to_json(), shared.to_sarif(), set(answers)) == (alone.to_json(), alone.to_sarif(), {True})


@each_kind
def test_workers_do_not_run_a_script_that_has_no_main_guard(project, large_file, start):
    script = f"{start}import multiprocessing\nmultiprocessing.set_start_method('spawn')\nprint('once')\nprint({COUNT})"
    assert python(project, script) == ("once\n5000\n", "")


@each_kind
def test_workers_run_in_a_daemon_of_multiprocessing(project, large_file, start):
    script = f"""{start}
import multiprocessing
def count():
    print({COUNT})
if __name__ == "__main__":
    daemon = multiprocessing.get_context("spawn").Process(target=count, daemon=True)
    daemon.start()
    daemon.join()
"""
    assert python(project, script) == ("5000\n", "")


def test_workers_import_nothing_from_the_checked_folder(project, large_file, answers, monkeypatch):
    monkeypatch.setattr(processes, "can_fork", lambda: False)
    monkeypatch.syspath_prepend("")  # as in a notebook
    for name in ("pickle", "numpy", "detcheck"):
        project.write(f"{name}.py", "open('was run', 'w')")
    assert detcheck.stats(large_file).datasets[0]["annotations"] == 5_000
    assert answers[0]
    assert not os.path.exists("was run")


def test_an_interpreter_that_prints_on_starting_does_no_harm(project, large_file, answers, monkeypatch):
    monkeypatch.setattr(processes, "can_fork", lambda: False)
    project.write("site/sitecustomize.py", "print('welcome', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site"))
    assert detcheck.stats(large_file).datasets[0]["annotations"] == 5_000
    assert answers[0]


def test_the_work_is_done_when_no_worker_can_start(large_file, answers, monkeypatch):
    monkeypatch.setattr(processes, "can_fork", lambda: False)
    monkeypatch.setattr(sys, "executable", "no such program")
    assert (detcheck.stats(large_file).datasets[0]["annotations"], answers) == (5_000, [])


@on_linux
def test_the_work_continues_when_workers_are_killed(large_file, answers, monkeypatch):
    monkeypatch.setattr(arrays, "_CHUNKS_PER_JOB", 1)
    others = set(children(os.getpid()))

    def kill_workers(*_):
        for worker in set(children(os.getpid())) - others if answers else ():
            with suppress(ProcessLookupError):  # it was killed by an earlier call, and has just been waited for
                os.kill(worker, signal.SIGTERM)

    assert detcheck.stats(large_file, progress=kill_workers).datasets[0]["annotations"] == 5_000
    assert set(answers) == {True, False}
    assert set(children(os.getpid())) == others


@on_linux
def test_a_ctrl_c_while_workers_start_is_not_lost(project, large_file):
    script = f"""{START}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: os.kill(os.getpid(), signal.SIGINT))
try:
    {COUNT}
except KeyboardInterrupt:
    print("interrupted, with the children", open(f"/proc/self/task/{{os.getpid()}}/children").read().split())
"""
    assert python(project, script, "-W", "ignore::ResourceWarning") == ("interrupted, with the children []\n", "")


@on_linux
@each_kind
@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGINT", "SIGTERM", "SIGKILL"])
def test_workers_end_silently_with_their_parent(project, large_file, start, ending):
    script = f"""{start}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def wait(label, done, total):
    if done > total / 4:
        print("under way", flush=True)
        time.sleep(600)
try:
    detcheck.stats("large.json", progress=wait)
except KeyboardInterrupt:
    print("interrupted")
"""
    command = [sys.executable, "-W", "error", project.write("scripts/script.py", script)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as parent:
        try:
            assert parent.stdout.readline() == b"under way\n"
            workers = children(parent.pid)
            if ending == "Ctrl-C":
                os.killpg(parent.pid, signal.SIGINT)
            else:
                parent.send_signal(signal.Signals[ending])
            output = parent.communicate(timeout=60)
        finally:
            parent.kill()  # or a failed test would wait for the sleep
    assert output == (b"interrupted\n" if ending in ("Ctrl-C", "SIGINT") else b"", b"")
    assert [ends(worker) for worker in workers] == [True, True]
