"""What a check takes from the user's copy of MMDetection and from `custom_imports`, and what it does without them."""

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


def test_a_copy_of_the_coco_dataset_is_read_like_it(project):
    line = "self.cat_ids = self.coco.get_cat_ids(cat_names=self.metainfo['classes'])"
    project.write("shapes.py", f"class Shapes(BaseDetDataset):\n    def load_data_list(self): {line}\n")
    text = f"custom_imports = dict(imports='shapes')\n{TRAIN}.type = {VAL}.type = 'Shapes'\n"
    assert found(write(project, f"{text}model = dict(bbox_head=dict(num_classes=2))")) == ["error too-few-classes"]
