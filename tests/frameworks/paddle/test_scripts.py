"""What a script does to its config after `load_config`."""

import json
from pathlib import Path

import pytest

import detcheck

SCRIPT = """\
import os, random
from ppdet.core.workspace import load_config, merge_config
from ppdet.engine import Trainer
from ppdet.utils.cli import ArgsParser
flags = ArgsParser().parse_args()
cfg = load_config({config})
{edit}
trainer = Trainer(cfg, mode="train")
trainer.load_weights(cfg.pretrain_weights)
trainer.train(validate=True)
"""
TOO_FEW = "num_classes: 3"
WRONG_FILE = "TrainDataset: {anno_path: old.json}"


@pytest.fixture(params=["script", "notebook", "command", "command without -c", "tools/train.py"])
def check(request, project):
    def run(config, edit):
        path = project.config(config)
        is_named = request.param in ("command", "tools/train.py")
        code = SCRIPT.format(config="flags.config" if is_named else repr(path), edit=edit)
        if request.param == "notebook":
            notebook = {"cells": [{"cell_type": "code", "source": code}]}
            report = detcheck.check(project.write("train.ipynb", json.dumps(notebook)))
        elif request.param == "script":
            report = detcheck.check(project.write("train.py", code))
        else:
            script = project.write("tools/train.py" if "/" in request.param else "train.py", code)
            report = detcheck.check(command=["python", script, *(["-c", path] if is_named else [])])
        assert not report.broke_down, report.to_text(verbose=True)
        return report

    return run


def problems(report):
    return [finding.rule for finding in [*report.errors, *report.warnings]]


@pytest.mark.parametrize(
    ("config", "edit"),
    [
        (TOO_FEW, "cfg.num_classes = 4"),
        (TOO_FEW, "cfg['num_classes'] += 1"),
        (TOO_FEW, "merge_config({'num_classes': len('abcd')})"),
        (TOO_FEW, "cfg.update(num_classes=4); merge_config(flags.opt); print(cfg)"),
        (TOO_FEW, "cfg.num_classes = 4\nclass Trainer(Trainer): pass"),
        (WRONG_FILE, "cfg.TrainDataset.anno_path = 'coco/train.json'"),
        (WRONG_FILE, "merge_config({'TrainDataset': {'anno_path': 'coco/train.json'}})"),
        (WRONG_FILE, "cfg.TrainDataset.update(anno_path=os.path.join('coco', 'train.json'))"),
    ],
)
def test_a_corrected_value_is_followed(check, config, edit):
    report = check(config, edit)
    assert problems(report) == [], report.to_text()
    assert report.checks["annotations"] == "ran"


def test_a_wrong_value_is_shown_in_the_script(check):
    [error] = check("", "cfg.num_classes = 3").errors
    assert (error.rule, error.place.line) == ("too-few-classes", 7)
    assert "train." in error.place.path


@pytest.mark.parametrize(
    "edit",
    [
        "cfg.num_classes = random.randint(4, 4)",
        "if random.random(): cfg.num_classes = 4",
        "import plugin; cfg.update(plugin.values())",
        "import plugin; merge_config(plugin.values())",
    ],
)
def test_a_value_that_may_be_corrected_is_not_checked(check, edit):
    report = check(TOO_FEW, edit)
    assert not report.errors
    assert report.is_incomplete
    assert "the script may change" in report.to_text()


@pytest.mark.parametrize("edit", ["", "cfg.save_dir = str(random.random())", "cfg.use_vdl = flags.vdl"])
def test_an_edit_of_another_key_hides_no_error(check, edit):
    assert problems(check(TOO_FEW, edit)) == ["too-few-classes"]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("cfg.num_classes = 4; merge_config(flags.opt)", ["too-few-classes"]),
        ("merge_config(flags.opt); cfg.num_classes = 4", []),
    ],
)
def test_the_later_of_an_edit_and_an_override_wins(project, edit, expected):
    project.write("train.py", SCRIPT.format(config="flags.config", edit=edit))
    assert problems(detcheck.check(command=f"python train.py -c {project.config()} -o num_classes=3")) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [("", []), ("trainer.load_weights(flags.start)", []), ("trainer.load_weights(cfg.pretrain_weights)", ["missing"])],
)
def test_only_weights_that_the_script_loads_must_exist(project, line, expected):
    code = SCRIPT.format(config=repr(project.config("pretrain_weights: gone.pdparams")), edit="")
    report = detcheck.check(project.write("train.py", code.replace("trainer.load_weights(cfg.pretrain_weights)", line)))
    assert [rule.partition("-")[0] for rule in problems(report)] == expected


def test_paths_follow_the_working_directory_of_a_notebook(project):
    project.write("start/notes.txt", "")
    code = SCRIPT.format(config=repr(project.config(TOO_FEW)), edit="")
    cells = [{"cell_type": "code", "source": cell} for cell in ("%cd ..", code)]
    report = detcheck.check(project.write("start/train.ipynb", json.dumps({"cells": cells})), root="start")
    assert problems(report) == ["too-few-classes"]


@pytest.mark.parametrize(("config", "edit"), [("", "cfg.num_classes = 3"), (TOO_FEW, "")])
def test_fix_edits_the_line_that_sets_the_value(project, config, edit):
    project.write("train.py", SCRIPT.format(config=repr(project.config(config)), edit=edit))
    project.run("check", "--fix", "train.py")
    assert problems(detcheck.check("train.py")) == []
    assert "num_classes = 4" in Path("train.py").read_text("utf-8") or not edit
