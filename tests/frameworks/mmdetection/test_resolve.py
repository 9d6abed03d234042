"""Config files, overrides, commands, scripts and objects give the values that mmengine gives."""

from pathlib import Path

import pytest

import detcheck

VALID = "sample_configs/mmdetection/valid.py"
BASE = "size = 8\nsteps = [dict(type='A'), dict(type='B')]\nnet = dict(type='N', a=dict(x=1, y=2), steps=steps)\n"
STEPS = [{"type": "A"}, {"type": "B"}]
NET = {"type": "N", "a": {"x": 1, "y": 2}, "steps": STEPS}
INHERITS = "_base_ = 'base.py'\n"
IMPORTS = "from mmengine.config import read_base\nwith read_base():\n    from .base import *\n"


def resolve(project, text, **options):
    project.write("base.py", BASE)
    return detcheck.resolve(project.write("child.py", text), **options).values


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        (INHERITS + "net = dict(a=dict(x=3))", "net", NET | {"a": {"x": 3, "y": 2}}),
        (INHERITS + "net = dict(a=dict(_delete_=True, z=3))", "net", NET | {"a": {"z": 3}}),
        (INHERITS + "new = dict(_delete_=True, z=3)", "new", {"_delete_": True, "z": 3}),
        (INHERITS + "steps = []", "net", NET),
        (INHERITS + "_base_.steps.pop()", "net", NET),
        (INHERITS + "_base_.net.steps[1].type = 'C'", "net", NET | {"steps": [{"type": "A"}, {"type": "C"}]}),
        (INHERITS + "_base_.net.update(a=dict(x=3))", "net", NET | {"a": {"x": 3, "y": 2}}),
        (INHERITS + "_base_.net.merge(dict(a=dict(_delete_=True, x=3)))", "net", NET | {"a": {"x": 3}}),
        (INHERITS + "new = [{{_base_.net.a}}, _base_.size * 2]", "new", [{"x": 1, "y": 2}, 16]),
        (INHERITS + "new = '{{fileBasenameNoExtension}}/{{$NOT_SET:data}}'", "new", "child/data"),
        (INHERITS + "new = {{'$NOT_SET:5'}}", "new", 5),
        (INHERITS + "import os", "os", None),
        (INHERITS + "new = 1\ndel new", "new", None),
        (IMPORTS + "net = dict(a=1)", "net", {"a": 1}),
        (IMPORTS + "net.update(a=dict(x=3))", "net", NET | {"a": {"x": 3, "y": 2}}),
        (IMPORTS + "from a.b import C\nnew = dict(type=C, size=size)", "new", {"type": "a.b.C", "size": 8}),
    ],
)
def test_values(project, text, key, expected):
    assert resolve(project, text).get(key) == expected


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("net.a=1e-3", {"a": 0.001}),
        ("net.a=[1, (b,None)],true", {"a": [[1, ["b", None]], True]}),
        ("net.a=none", {"a": "none"}),
        ("net.steps.1.type=C", {"steps": [{"type": "A"}, {"type": "C"}]}),
    ],
)
def test_overrides(project, override, expected):
    assert resolve(project, INHERITS, overrides=[override])["net"] == NET | expected


@pytest.mark.parametrize(
    ("text", "line", "error"),
    [
        (INHERITS + "steps = dict(type='C')", 2, "TypeError"),
        (INHERITS + "new = size", 2, "NameError"),
        (INHERITS + "new = _base_.sise", 2, "AttributeError"),
        (INHERITS + "new = _base_.steps[2]", 2, "IndexError"),
        (INHERITS + "new = {{_base_.sise}}", 2, "KeyError"),
        (INHERITS + "new = {{_base_.size}} - 1", 2, "TypeError"),
        (INHERITS + "net = dict(a=dict())\nnet.a.x = 1", 3, "AttributeError"),
        ("\ufeff" + INHERITS, 1, "SyntaxError"),
        ("_base_ = ['base.py', './base.py']", 1, "Duplicate key"),
        ("_base_ = ('base.py',)", 1, "TypeError"),
        ("_base_ = 'child.py'", 1, "RecursionError"),
        ("_base_ = 'other.py'", 1, "FileNotFoundError"),
        ("import numpy\n" + INHERITS, 2, "ConfigParsingError"),
    ],
)
def test_a_config_that_does_not_load(project, text, line, error):
    project.write("base.py", BASE)
    (finding,) = detcheck.check(project.write("child.py", text)).findings
    assert (finding.place.line, error in finding.consequence) == (line, True)


def test_a_base_in_the_package_needs_the_package(project):
    path = project.write("child.py", "_base_ = 'mmdet::nets/base.py'\n")
    assert "the package mmdet, which was not found" in project.run(path)[2]
    project.write("mmdet/models/__init__.py", "")
    project.write("mmdet/.mim/configs/nets/base.py", BASE)
    assert detcheck.resolve(path).values["net"] == NET | {"_scope_": "mmdet"}


def test_a_base_in_a_clone_is_shown_by_its_relative_path(project):
    project.write("mmdetection/mmdet/models/__init__.py", "")
    project.write("mmdetection/configs/nets/base.py", "net = missing\n")
    (finding,) = detcheck.check(project.write("child.py", "_base_ = 'mmdet::nets/base.py'\n")).findings
    assert Path(finding.place.path) == Path("mmdetection/configs/nets/base.py")


@pytest.mark.parametrize(
    "base", ["mmdet::nets/big_net.py", "nets/big-net.py", "../nets/big-net.py", "./configs/nets/big-net.py"]
)
def test_a_missing_base_is_looked_for_in_the_package(project, base):
    project.write("mmdet/models/__init__.py", "")
    project.write("mmdet/.mim/configs/nets/big-net.py", BASE)
    (finding,) = detcheck.check(project.write("child.py", f"_base_ = {base!r}\n")).findings
    assert "mmdet::nets/big-net.py" in finding.fix


def test_a_program_that_writes_a_config_is_not_read_as_one(project):
    code = f'text = """\n{INHERITS}"""\nwith open("mine.py", "w") as file:\n    file.write(text)\n'
    status, _, message = project.run(project.write("make.py", code))
    assert (status, "it is a program" in message) == (2, True)


def test_a_config_without_bases_may_have_imports_and_functions(project):
    code = "import os\ndef folder(): return os.path.join('a', 'b')\nwork_dir = folder()\n" + Path(VALID).read_text()
    assert detcheck.check(project.write("mine.py", code)).checks["classes"] == "ran"


def test_a_secret_in_the_environment_is_not_read(project, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "abc")
    monkeypatch.setenv("FOLDER", "data")
    assert resolve(project, INHERITS + "new = '{{$FOLDER:x}} {{$WANDB_API_KEY:none}}'")["new"] == "data none"


def test_variables_that_multiply_are_refused_quickly(project):
    doubling = "".join(f"v{level + 1} = [v{level}, v{level}]\n" for level in range(40))
    status, _, message = project.run(project.write("child.py", f"_base_ = []\nv0 = 1\n{doubling}"))
    assert (status, "too many values" in message) == (2, True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python tools/train.py {} --work-dir out --amp", []),
        ("python tools/train.py {} --cfg-options model.bbox_head.num_classes=2 --amp", ["too-few-classes"]),
        ("python tools/train.py {} --resume", []),
        ("python tools/train.py {} --resume epoch_3.pth", ["missing-weights"]),
        ("bash tools/dist_train.sh {} 2 --cfg-options train_dataloader.num_workers=0", ["invalid-value"]),
        ("python tools/test.py {} epoch_3.pth", ["missing-weights"]),
        ("mim train mmdet {} --gpus 2", []),
        ("mim test mmdet {} --checkpoint epoch_3.pth", ["missing-weights"]),
    ],
)
def test_commands(project, command, expected):
    assert [finding.rule for finding in detcheck.check(command=command.format(VALID)).findings] == expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("cfg.work_dir = 'out'", ""),
        ("cfg.model.bbox_head.num_classes = 2", "error too-few-classes"),
        ("cfg.merge_from_dict({'model.bbox_head.num_classes': 2})", "error too-few-classes"),
        ("cfg.max_epochs = 50", "warning unread-key"),
    ],
)
def test_a_script_that_edits_a_config(project, edit, expected):
    imports = "from mmengine import Config\nfrom mmengine.runner import Runner\n"
    path = project.write(
        "train.py", f"{imports}cfg = Config.fromfile({VALID!r})\n{edit}\nRunner.from_cfg(cfg).train()\n"
    )
    report = project.expect(expected, path=path)
    assert [finding.place.line for finding in report.findings] == [4] * bool(expected)


def test_a_config_in_memory(project):
    class Config:
        def to_dict(self):
            return values

    values = detcheck.resolve(VALID).values
    values["model"]["bbox_head"]["num_classes"] = 2
    values["train_dataloader"]["dataset"]["pipeline"][2]["scale"] = (128, 128)  # `values` has lists for tuples
    values["val_dataloader"]["dataset"]["pipeline"][1]["scale"] = (128, 128)
    (finding,) = detcheck.check(Config()).errors
    assert (finding.rule, finding.place.route) == ("too-few-classes", "model.bbox_head.num_classes")
