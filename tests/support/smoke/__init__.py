"""Smoke tests without a framework: a valid Detectron2 config stands for the run, and `train.py` drives a toy."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import detcheck
from detcheck.frameworks.common.probe import write_lock
from detcheck.frameworks.common.probe.messages import Entry
from detcheck.frameworks.common.smoke import SmokeTest
from detcheck.frameworks.detectron2 import Detectron2

CONFIG = "sample_configs/detectron2/valid.yaml"
_TRY_THE_LOCK = "import runpy, sys; sys.exit(not runpy.run_path(sys.argv[1])['allow_writes_only_in']('.'))"
needs_write_lock = pytest.mark.skipif(
    subprocess.run([sys.executable, "-c", _TRY_THE_LOCK, write_lock.__file__]).returncode != 0,
    reason="it needs Landlock",
)


class ToySmokeTest(SmokeTest):
    probe = Path(__file__).with_name("probe")
    package = "toy"

    def __init__(self, *_):
        self.entry = Entry(script=os.path.abspath("train.py"))

    def plans(self, facts):
        return []


@pytest.fixture
def smoke(project, monkeypatch):
    """Return a function that writes `train.py`, and returns the report of its smoke test."""
    monkeypatch.setattr(Detectron2, "smoke_test", ToySmokeTest)

    def run(code, config=CONFIG, **options):
        project.write("train.py", "import toy\n" + textwrap.dedent(code).strip("\n") + "\n")
        options = {"python": sys.executable, "datasets": project.datasets, **options}
        report = detcheck.check(config, smoke=True, **options)
        assert not report.broke_down, report.to_text(verbose=True)
        return report

    return run


def real_smoke_test(python, *targets, **options):
    """Return the report of a smoke test with a real framework, and require that no file changes."""
    before = _files_and_times()
    report = detcheck.check(*targets, smoke=True, python=python, **options)
    assert not report.broke_down, report.to_text(verbose=True)
    assert _files_and_times() == before
    return report


def _files_and_times():
    return {path: path.stat().st_mtime_ns for path in Path().rglob("*")}


def problems(report):
    return [f"{finding.severity.value} {finding.rule}" for finding in [*report.errors, *report.warnings]]


def not_checked(report):
    """Return the reasons for what a smoke test has left out, as one text."""
    return "\n".join(item.reason for item in report.skipped if item.check == "smoke test")


def files_in(folder="."):
    """Return the content of each file, and None for each folder."""
    return {path: path.read_bytes() if path.is_file() else None for path in Path(folder).rglob("*")}
