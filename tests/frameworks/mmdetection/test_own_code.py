"""What a check takes from the user's copy of MMDetection and from `custom_imports`, and what it does without them."""

import json
from pathlib import Path

import pytest

import detcheck
from tests.frameworks.mmdetection.test_checks import TRAIN, VAL, write

SAMPLE = "sample_configs/mmdetection/valid.py"
SHAPES = ("square", "triangle", "diamond", "house")
NECK = (
    "@MODELS.register_module()\nclass FPNs(nn.Module):\n    def __init__(self, in_channels, out_channels, num_outs): 0"
)


def found(path, **options):
    return [f"{finding.severity.value} {finding.rule}" for finding in detcheck.check(path, **options).findings]


def write_dataset(project, file, names):
    text = f"class CocoDataset(BaseDataset):\n    METAINFO = {{'classes': {names}}}\n"
    project.write(file, f"@DATASETS.register_module()\n{text}")


@pytest.fixture
def without_names(project):
    text = Path(SAMPLE).read_text("utf-8")
    return project.write("mine.py", "".join(line for line in text.splitlines(keepends=True) if "metainfo" not in line))


def test_names_that_may_be_in_a_source_that_is_not_seen_give_no_error(without_names):
    report = detcheck.check(without_names)
    assert not report.errors
    assert "metadata-mismatch" in [finding.rule for finding in report.findings]
    assert report.checks["classes"] != "ran"


@pytest.mark.parametrize(("names", "expected"), [(SHAPES, []), (("person", "car"), ["error metadata-mismatch"])])
def test_the_names_in_a_checkout_decide(project, without_names, names, expected):
    project.write("mmdet/models/__init__.py", "")
    write_dataset(project, "mmdet/datasets/coco.py", names)
    write_dataset(project, "mmdet/datasets/coco copy.py", ("old",))
    assert found(without_names) == expected


def test_two_copies_with_different_names_are_not_checked(project, without_names, monkeypatch):
    for folder, names in (("mmdet", ("person",)), ("installed/mmdet", SHAPES)):
        project.write(f"{folder}/models/__init__.py", "")
        write_dataset(project, f"{folder}/datasets/coco.py", names)
    monkeypatch.setenv("PYTHONPATH", "installed")
    report = detcheck.check(without_names)
    assert not report.errors
    assert "CocoDataset has other class names" in report.to_text()


def test_an_error_becomes_a_warning_if_the_class_is_edited(project):
    path = write(project, "model = dict(backbone=dict(depth=26))")
    project.write("mmdet/models/__init__.py", "")
    assert found(path) == ["error invalid-value"]
    project.write("mmdet/models/resnet.py", "class ResNet(BaseModule):\n    def __init__(self, **kwargs): ...\n")
    assert found(path) == ["warning invalid-value"]


@pytest.mark.parametrize(
    ("module", "neck", "expected"),
    [
        ("my-necks.necks", "type='FPn'", ["error unknown-name"]),
        ("mmpretrain.models", "type='FPn'", ["error unknown-name"]),
        ("not_here", "type='FPn'", []),
        ("my-necks.necks", "type='FPNs'", []),
        ("my-necks.necks", "type='FPNs', extra=1", ["error unknown-argument"]),
    ],
)
def test_the_modules_of_custom_imports_are_read(project, module, neck, expected):
    project.write("my-necks/necks.py", NECK)
    path = write(project, f"custom_imports = dict(imports=['{module}'])\nmodel = dict(neck=dict({neck}))")
    assert found(path) == expected


@pytest.mark.parametrize("module", ["necks", "parts.necks"])
def test_a_class_beside_the_config_is_no_typo(project, module):
    project.write(f"{module.replace('.', '/')}.py", NECK)
    path = write(project, "model = dict(neck=dict(type='FPNs'))")
    assert found(path) == ["warning unknown-name"]
    project.write("mmdet/models/__init__.py", "")
    (error,) = detcheck.check(path).errors
    assert f"custom_imports = dict(imports=['{module}'])" in error.fix
    assert error.edit is None
    project.write("start.py", f"import {module}\n")
    assert found(path) == []


def test_a_notebook_may_import_a_class_beside_the_config(project):
    project.write("necks.py", NECK)
    project.write("mmdet/models/__init__.py", "")
    project.write("broken.ipynb", "{")
    path = write(project, "model = dict(neck=dict(type='FPNs'))")
    assert found(path) == ["error unknown-name"]
    cell = {"cell_type": "code", "source": ["# register it\n", "import necks"]}
    project.write("start.ipynb", json.dumps({"nbformat": 4, "cells": [cell]}))
    assert found(path) == []


def test_many_configs_do_not_hide_the_script_that_imports_a_class(project):
    project.write("necks.py", NECK)
    project.write("mmdet/models/__init__.py", "")
    for number in range(500):
        project.write(f"configs/stock/{number}.py", "")
    path = project.write("configs/mine.py", f"_base_ = '../{SAMPLE}'\nmodel = dict(neck=dict(type='FPNs'))")
    assert found(path) == ["error unknown-name"]
    project.write("tools/start.py", "import necks\n")
    assert found(path) == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a/b/c/start.py", "from extra import (\n    version,\n    deep,\n)"),
        ("tools/start.py", "from mmengine.runner import Runner\nimportlib.import_module(cfg.plugin)"),
        ("tools/start.py", "import_modules_from_strings(['extra'])"),
        ("tools/start.py", "runpy.run_path('extra/deep/necks.py')"),
        ("extra/start.py", "from .deep import necks\nif __name__ == '__main__': ..."),
    ],
)
def test_a_class_and_its_import_are_found_at_any_depth(project, file, text):
    project.write("mmdet/models/__init__.py", "")
    project.write("extra/__init__.py", "from .deep import *")
    project.write("extra/deep/__init__.py", "from .necks import FPNs")
    project.write("extra/deep/necks.py", NECK)
    path = write(project, "model = dict(neck=dict(type='FPNs'))")
    (error,) = detcheck.check(path).errors
    assert "extra.deep.necks" in error.fix
    project.write(file, text)
    assert found(path) == []


@pytest.mark.parametrize(
    "code", ["MODELS.register_module(name='FPNs', module=Neck)", "MODELS.register_module()(FPNs)", f"{NECK}\n"]
)
def test_a_notebook_may_register_a_class(project, code):
    project.write("start.ipynb", json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": code}]}))
    assert found(write(project, "model = dict(neck=dict(type='FPNs'))")) == []


def test_a_config_may_register_a_class_itself(project):
    project.write("mmdet/models/__init__.py", "")
    head = "from mmdet.registry import MODELS\nfrom torch import nn\n"
    assert found(write(project, f"{head}{NECK}\nmodel = dict(neck=dict(type='FPNs'))")) == []


def test_a_search_that_is_cut_short_gives_a_warning(project, monkeypatch):
    monkeypatch.setattr("detcheck.frameworks.mmdetection.knowledge.nearby.MAX_FILES", 2)
    assert found(write(project, "model = dict(neck=dict(type='FPNs'))")) == ["warning unknown-name"]


def test_a_class_in_a_fork_must_be_imported(project):
    project.write("mmdet/models/__init__.py", "")
    project.write("mmdet/models/necks/wide.py", NECK)
    text = "model = dict(neck=dict(type='FPNs'))\n"
    (error,) = detcheck.check(write(project, text)).errors
    assert "__init__.py" in error.fix
    assert found(write(project, f"{text}custom_imports = dict(imports=['mmdet.models.necks.wide'])")) == []
    project.write("mmdet/models/necks/__init__.py", "from .wide import FPNs")
    assert found(write(project, text)) == []


def test_custom_imports_may_name_a_package_of_a_fork(project):
    project.write("mmdet/models/__init__.py", "")
    project.write("mmdet/models/wide/__init__.py", NECK)
    text = "model = dict(neck=dict(type='FPNs'))\ncustom_imports = dict(imports=['mmdet.models.wide'])"
    assert found(write(project, text)) == []


def test_signs_of_edited_names_turn_the_error_into_a_warning(project, without_names):
    paths = "train_dataloader = dict(dataset=dict(ann_file='coco/train.json'))\n"
    paths += "val_dataloader = dict(dataset=dict(ann_file='coco/val.json'))\n"
    child = project.write("child.py", f"_base_ = 'mine.py'\n{paths}")
    assert not detcheck.check(child).errors  # the base has 4 classes, and no names for them
    project.replace(without_names, "num_classes=4", "num_classes=80")
    project.write(child, f"_base_ = 'mine.py'\n{paths}model = dict(bbox_head=dict(num_classes=4))")
    assert found(child) == ["error metadata-mismatch"]
    write_dataset(project, "patches/coco.py", SHAPES)
    assert not detcheck.check(child).errors


def test_a_copy_of_the_coco_dataset_is_read_like_it(project):
    line = "self.cat_ids = self.coco.get_cat_ids(cat_names=self.metainfo['classes'])"
    project.write("shapes.py", f"class Shapes(BaseDetDataset):\n    def load_data_list(self): {line}\n")
    text = f"custom_imports = dict(imports='shapes')\n{TRAIN}.type = {VAL}.type = 'Shapes'\n"
    assert found(write(project, f"{text}model = dict(bbox_head=dict(num_classes=2))")) == ["error too-few-classes"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("model = dict(neck=dict(attention=True))", "warning"),
        ("model = dict(neck=dict(attention=True, num_out=3))", "error"),
        ("model = dict(pretrained=None)", "error"),
        ("model = dict(num_classes=4)", "error"),
        ("optim_wrapper = dict(optimizer=dict(attention=True))", "error"),
    ],
)
def test_an_argument_that_a_fork_may_take_is_no_error_without_its_source(project, text, expected):
    assert found(write(project, text)) == [f"{expected} unknown-argument"]


def test_the_error_for_built_in_names_says_how_to_show_an_edited_copy(project):
    [finding] = detcheck.check(write(project, f"del {TRAIN}.metainfo, {VAL}.metainfo")).errors
    assert "edited METAINFO" in finding.fix
    assert "--python" in finding.fix


def test_only_the_labels_of_a_dataset_with_its_own_loader_are_checked(project):
    text = f"{TRAIN}.type = {VAL}.type = 'Objects365V2Dataset'\n{TRAIN}.data_prefix.img = 'elsewhere'\n"
    report = detcheck.check(write(project, text))
    assert not report.findings
    assert [report.checks[name] for name in ("classes", "annotations", "images")] == ["ran", "partly", "not-checked"]
    assert found(write(project, f"{text}model = dict(bbox_head=dict(num_classes=2))")) == ["error too-few-classes"]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("def filter_data(self): return self.data_list[::2]", "ran"),
        ("def load_data_list(self): return super().load_data_list()[:100]", "ran"),
        ("def load_data_list(self): return read_csv(self.ann_file)", "not-checked"),
        ("def parse_data_info(self, raw): return dict(instances=[dict(bbox_label=0)])", "not-checked"),
    ],
)
def test_the_classes_of_a_subclass_are_checked_if_it_leaves_the_labels_alone(project, method, expected):
    project.write("shapes.py", f"class Shapes(CocoDataset):\n    {method}\n")
    path = write(project, f"custom_imports = dict(imports='shapes')\n{TRAIN}.type = {VAL}.type = 'Shapes'")
    assert detcheck.check(path).checks["classes"] == expected
