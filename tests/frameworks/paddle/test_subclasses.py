"""A subclass in the user's `ppdet` is treated as its parent, unless it changes something relevant."""

import re
from pathlib import Path

import pytest

import detcheck
from tests.support.paddle_checkout import ignore_changes, write_checkout

OWN_DATASET = "TrainDataset: {name: Yard}\nEvalDataset: {name: Yard}\nnum_classes: 3"
DATASET_HEADER = "from .all import COCODataSet\n\n@register\n@serializable\nclass Yard(COCODataSet):\n"
RESIZE_AFTER_PERMUTE = """
EvalReader:
  sample_transforms:
    - Decode: {}
    - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}
    - Permute: {}
    - MyResize: {target_size: [128, 128]}
"""


@pytest.fixture(autouse=True)
def _verified(monkeypatch):
    ignore_changes(monkeypatch)


def with_class(project, file, source):
    write_checkout(project)
    project.write(f"ppdet/{file}", source)


def errors(report):
    assert not report.broke_down
    return [finding for finding in report.findings if finding.severity.value == "error"]


def rules(report):
    return {finding.rule for finding in errors(report)}


@pytest.mark.parametrize("name", ["COCODetDataset", "COCOInstSegDataset"])
def test_the_datasets_of_paddlex_are_read_without_any_source(project, name):
    report = detcheck.check(project.config(OWN_DATASET.replace("Yard", name)))
    assert rules(report) == {"too-few-classes"}


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        '"""Our images."""\n    COLORS = ["red"]\n    def summary(self):\n        return len(self.roidbs)',
        "def __init__(self, *args, **kwargs):\n        super().__init__(*args, **kwargs)",
        "def __init__(self, site=None, **kw):\n        super(Yard, self).__init__(**kw)\n        self.site = site",
        "def __init__(self, dataset_dir, image_dir='', **rest):\n"
        "        logger.info('loading')\n        COCODataSet.__init__(self, dataset_dir, image_dir=image_dir, **rest)",
    ],
)
def test_a_dataset_that_changes_nothing_is_read_as_its_parent(project, body):
    with_class(project, "data/source/yard.py", f"{DATASET_HEADER}    {body}\n")
    assert rules(detcheck.check(project.config(OWN_DATASET))) == {"too-few-classes"}


@pytest.mark.parametrize(
    ("body", "member"),
    [
        ("def parse_dataset(self):\n        self.roidbs = []", "parse_dataset"),
        ("def __getitem__(self, index):\n        return {}", "__getitem__"),
        ("def __init__(self, **kwargs):\n        super().__init__(allow_empty=True, **kwargs)", "__init__"),
        ("def __init__(self, anno_path, **kwargs):\n        super().__init__(**kwargs)", "__init__"),
        ("def __init__(self, **kwargs):\n        super().__init__()", "__init__"),
        ("def __init__(self, **kwargs):\n        super().__init__(**kwargs)\n        self.anno_path = ''", "__init__"),
        ("def __init__(self, anno_path, **kwargs):\n        super().__init__(anno_path, **kwargs)", "__init__"),
    ],
)
def test_a_dataset_that_overrides_something_is_not_checked(project, body, member):
    with_class(project, "data/source/yard.py", f"{DATASET_HEADER}    {body}\n")
    report = detcheck.check(project.config(OWN_DATASET))
    assert not errors(report)
    assert f"Yard (it overrides {member} of COCODataSet)" in " ".join(report.to_text().split())


@pytest.mark.parametrize(
    "source",
    [
        "class Yard(Cached, COCODataSet):\n    pass",
        "@cached\nclass Yard(COCODataSet):\n    pass",
        "from elsewhere import COCODataSet\nclass Yard(COCODataSet):\n    pass",
        "class Yard(COCODataSet):\n    pass\ndef first_label(data):\n    return isinstance(data, Yard)",
        "class Base(COCODataSet):\n    def parse_dataset(self): pass\nclass Yard(Base):\n    pass",
    ],
)
def test_a_change_outside_the_class_body_counts_too(project, source):
    with_class(project, "data/source/yard.py", source)
    assert not errors(detcheck.check(project.config(OWN_DATASET)))


def test_arguments_that_are_passed_on_are_compared_with_the_parent(project):
    body = "    def __init__(self, **kwargs):\n        super().__init__(**kwargs)\n"
    with_class(project, "data/source/yard.py", DATASET_HEADER + body)
    (error,) = errors(detcheck.check(project.config("TrainDataset: {name: Yard, alow_empty: true}")))
    assert error.message == "Yard takes no argument alow_empty"


def test_an_operator_is_traced_with_its_own_name_and_defaults(project):
    source = (
        "class Base(Resize):\n    def __init__(self, target_size, keep_ratio=False):\n"
        "        super().__init__(target_size, keep_ratio)\nclass MyResize(Base):\n    pass\n"
    )
    with_class(project, "data/transform/mine.py", source)
    (error,) = errors(detcheck.check(project.config(RESIZE_AFTER_PERMUTE)))
    assert error.fix == "move Permute after MyResize"


def rename_in_bases(project, old, new):
    for path in Path(project.bases).glob("*.yml"):
        project.write(path, re.sub(rf"\b{old}\b", new, path.read_text("utf-8")))


@pytest.mark.parametrize(
    ("parent", "mistake", "rule"),
    [
        ("YOLOv3Head", "Own: {num_classes: 3}", "too-few-classes"),
        ("YOLOv3", "Own: {post_process: null}", "invalid-value"),
        ("MultiClassNMS", "BBoxPostProcess: {nms: {name: Own, keep_top_k: all}}", "invalid-value"),
    ],
)
def test_a_module_is_checked_as_its_parent(project, parent, mistake, rule):
    with_class(project, "modeling/mine.py", f"@register\nclass Own({parent}):\n    pass\n")
    rename_in_bases(project, parent, "Own")
    assert not errors(detcheck.check(project.config()))
    assert rule in rules(detcheck.check(project.config(mistake)))


def test_a_head_that_hides_its_shared_arguments_is_not_checked(project):
    source = "@register\nclass Own(YOLOv3Head):\n    def __init__(self, **kw):\n        super().__init__(**kw)\n"
    with_class(project, "modeling/mine.py", source)
    rename_in_bases(project, "YOLOv3Head", "Own")
    assert "does not list the parameter num_classes" in " ".join(detcheck.check(project.config()).to_text().split())


def test_a_scheduler_is_checked_as_its_parent(project):
    with_class(project, "optimizer/mine.py", "@serializable\nclass Ramp(LinearWarmup):\n    pass\n")
    config = project.config("LearningRate: {schedulers: [!Ramp {start_factor: 0.1}, !CosineDecay {max_epochs: 2}]}")
    assert rules(detcheck.check(config)) == {"invalid-schedule"}


@pytest.mark.parametrize(
    ("script", "rules"),
    [
        ("import os, paddle\nfrom ppdet.engine import Trainer\n", ["unknown-name"]),
        ("import paddle\n\n@register\nclass NewNet:\n    pass\n", []),
        ("import os, my_modules\n", []),
        ("from .my_modules import nets\n", []),
    ],
)
def test_the_training_script_may_register_a_class(project, script, rules):
    write_checkout(project)
    project.write("train.py", script)
    config = project.config("YOLOv3: {backbone: NewNet}")
    report = detcheck.check(command=["python", "train.py", "-c", config], data=False)
    assert [finding.rule for finding in report.errors] == rules
