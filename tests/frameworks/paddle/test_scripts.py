"""What a script does to its config after `load_config`."""

import json
from pathlib import Path

import pytest

import detcheck

SCRIPT = """\
import os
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
        (TOO_FEW, "flags.opt['num_classes'] = 4; merge_config(flags.opt)"),
        (TOO_FEW, "merge_config(ArgsParser().parse_args(['-c', 'x.yml', '-o', 'num_classes=4']).opt)"),
        (TOO_FEW, "from ppdet.core.workspace import dict_merge; dict_merge(cfg, {'num_classes': 4})"),
        (TOO_FEW, "cfg.num_classes = 4  # as in detectron2"),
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
        "import random; cfg.num_classes = random.randint(4, 4)",
        "import random\nif random.random(): cfg.num_classes = 4",
        "import plugin; plugin.adapt(cfg)",
        "import plugin; cfg.update(plugin.values())",
        "import plugin; merge_config(plugin.values())",
        "from ppdet.slim import build_slim_model; cfg = build_slim_model(cfg, 'prune.yml')",
    ],
)
def test_a_value_that_may_be_corrected_is_not_checked(check, edit):
    report = check(TOO_FEW, edit)
    assert not report.errors
    assert report.is_incomplete
    assert "the script may change" in report.to_text()


@pytest.mark.parametrize("edit", ["", "cfg.save_dir = str(os.getpid())", "cfg.use_vdl = flags.vdl"])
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
    [
        ("", []),
        ("trainer.load_weights(flags.start)", []),
        ("if os.path.exists(cfg.pretrain_weights): trainer.load_weights(cfg.pretrain_weights)", []),
        ("try: trainer.load_weights(cfg.pretrain_weights)\nexcept Exception: pass", []),
        ("trainer.load_weights(cfg.pretrain_weights)", ["missing"]),
    ],
)
def test_only_weights_that_the_script_loads_must_exist(project, line, expected):
    code = SCRIPT.format(config=repr(project.config("pretrain_weights: gone.pdparams")), edit="")
    report = detcheck.check(project.write("train.py", code.replace("trainer.load_weights(cfg.pretrain_weights)", line)))
    assert [rule.partition("-")[0] for rule in problems(report)] == expected


def test_an_evaluation_may_load_its_weights_in_another_way(project):
    code = SCRIPT.format(config=repr(project.config("weights: gone")), edit="").partition("trainer =")[0]
    code += "trainer = Trainer(cfg, mode='eval')\ntrainer.model.set_dict({})\ntrainer.evaluate()"
    assert problems(detcheck.check(project.write("test.py", code))) == []


WITH_OPTIONS = SCRIPT.replace(
    "flags = ArgsParser().parse_args()",
    """from ppdet.utils.cli import merge_args
parser = ArgsParser()
parser.add_argument("--num_classes", type=int, default=4)
flags = parser.parse_args()""",
)


@pytest.mark.parametrize("script", ["train.py", "tools/train.py"])
@pytest.mark.parametrize("edit", ["merge_args(cfg, flags)", "cfg.num_classes = flags.num_classes"])
@pytest.mark.parametrize(("option", "expected"), [("", []), ("--num_classes 2", ["too-few-classes"])])
def test_an_option_that_the_script_adds(project, script, edit, option, expected):
    project.write(script, WITH_OPTIONS.format(config="flags.config", edit=edit))
    assert problems(detcheck.check(command=f"python {script} -c {project.config(TOO_FEW)} {option}")) == expected


def test_adding_an_option_hides_no_missing_file(project):
    project.write("train.py", WITH_OPTIONS.format(config="flags.config", edit=""))
    config = project.config("pretrain_weights: gone.pdparams")
    assert problems(detcheck.check(command=f"python train.py -c {config}")) == ["missing-weights"]


@pytest.mark.parametrize(("count", "expected"), [(4, []), (3, ["too-few-classes"])])
def test_a_parser_of_its_own_gives_the_short_options_another_meaning(project, count, expected):
    parser = "import argparse\nparser = argparse.ArgumentParser()\n"
    parser += "parser.add_argument('-c', type=int)\nparser.add_argument('-o')\nflags = parser.parse_args()"
    code = SCRIPT.format(config=repr(project.config()), edit="cfg.num_classes = flags.c; cfg.save_dir = flags.o")
    project.write("train.py", code.replace("flags = ArgsParser().parse_args()", parser))
    assert problems(detcheck.check(command=f"python train.py -c {count} -o out")) == expected


def test_a_script_that_loads_another_config_than_its_command_names(project):
    project.write("train.py", SCRIPT.format(config=repr(project.config(TOO_FEW)), edit=""))
    assert problems(detcheck.check(command="python train.py -c sample_configs/paddle/valid.yml")) == ["too-few-classes"]


@pytest.mark.parametrize(
    ("line", "expected"), [("cfg.num_classes = 3", ["incomplete-check"]), ("cfg = load_config({!r})", [])]
)
def test_a_later_run_with_another_config_is_not_checked(project, line, expected):
    config = project.config()
    code = SCRIPT.format(config=repr(config), edit="") + line.format(config) + "\nTrainer(cfg).train()"
    assert problems(detcheck.check(project.write("train.py", code))) == expected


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
