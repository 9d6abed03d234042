"""A script and a module that import each other."""

import pytest

import detcheck

SCRIPT = """\
from detectron2.config import get_cfg
from detectron2.engine import DefaultTrainer
from scoring import score

def train():
    cfg = get_cfg()
    DefaultTrainer(cfg).train()

if __name__ == "__main__":
    train()
"""
SCORE = "def score(): pass\n"
IMPORT = "from train import train\n"


def fails_on_import(project, script, module):
    project.write("scoring.py", module)
    report = detcheck.check(project.write("train.py", script), data=False)
    assert not report.broke_down
    return any("partially initialized module 'scoring'" in finding.consequence for finding in report.errors)


def test_a_name_is_imported_before_it_is_defined(project):
    assert fails_on_import(project, SCRIPT, IMPORT + SCORE)


@pytest.mark.parametrize(
    "module",
    [
        SCORE + IMPORT,
        f"def score():\n    {IMPORT}",
        f"from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    {IMPORT}{SCORE}",
        f"try:\n    {IMPORT}except ImportError:\n    pass\n{SCORE}",
    ],
)
def test_cycles_that_work(project, module):
    assert not fails_on_import(project, SCRIPT, module)


def test_a_file_that_may_be_only_imported(project):
    assert not fails_on_import(project, SCRIPT.replace('if __name__ == "__main__":\n    ', ""), IMPORT + SCORE)
