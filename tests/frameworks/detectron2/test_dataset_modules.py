"""Scripts that import the same module of datasets. It is skipped for some, and that must change no result."""

import pytest

import detcheck

MODULE = """from detectron2.data import MetadataCatalog
from detectron2.data.datasets import register_coco_instances
NAMES = ["square", "triangle", "diamond", "house"]
register_coco_instances("spare", {}, "sample_configs/data/coco/val.json", "sample_configs/data/images")
MetadataCatalog.get("spare").set(thing_classes=NAMES)
"""
SCRIPT = """from detectron2.config import get_cfg
from detectron2.data import MetadataCatalog
from detectron2.data.datasets import register_coco_instances
from detectron2.engine import DefaultTrainer
import my_data
cfg = get_cfg()
cfg.merge_from_file("sample_configs/detectron2/valid.yaml")
register_coco_instances("shapes_train", {{}}, "sample_configs/data/coco/train.json", "sample_configs/data/images")
cfg.DATASETS.TEST = ()
{}
trainer = DefaultTrainer(cfg)
trainer.resume_or_load(resume=False)
trainer.train()
"""


def assert_same_as_alone(project, line, module=MODULE):
    """Return the rules that are reported for a script which is checked after two others."""
    project.write("my_data.py", module)
    paths = [project.write(f"{name}.py", SCRIPT.format(text)) for name, text in [("a", ""), ("b", ""), ("c", line)]]
    alone = detcheck.check("c.py")
    together = detcheck.check(*paths)
    assert not together.broke_down
    assert [finding for finding in together.findings if finding.config == "c.py"] == alone.findings
    assert [item for item in together.skipped if item.config == "c.py"] == alone.skipped
    return {finding.rule for finding in alone.findings}


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(my_data.NAMES) - 1", "too-few-classes"),
        ("from my_data import *\ncfg.MODEL.ROI_HEADS.NUM_CLASSES = len(NAMES) - 1", "too-few-classes"),
        ('cfg.DATASETS.TRAIN = ("spare",)\ncfg.MODEL.ROI_HEADS.NUM_CLASSES = 2', "too-few-classes"),
        ('cfg.DATASETS.TRAIN = ("spair",)', "unregistered-dataset"),
        ('MetadataCatalog.get("spare").thing_classes = ["a"]', "invalid-metadata-use"),
        ('register_coco_instances("spare", {}, "other.json", "images")', "registered-twice"),
    ],
)
def test_a_script_that_uses_the_module(project, line, rule):
    assert rule in assert_same_as_alone(project, line)


@pytest.mark.parametrize(
    ("effect", "line"),
    [
        ("print(undefined)", ""),
        ('MetadataCatalog.get("spare").thing_classes = []', ""),
        ('import os\nos.environ["N"] = "2"', 'import os\ncfg.MODEL.ROI_HEADS.NUM_CLASSES = int(os.getenv("N", "4"))'),
        ('import os\nos.chdir("sample_configs")', ""),
    ],
)
def test_a_module_that_does_more(project, effect, line):
    assert assert_same_as_alone(project, line, f"{MODULE}{effect}\n")


def test_a_module_that_is_imported_in_another_folder(project):
    project.write("other/new.json", "{}")
    extra = 'import os\nif os.getcwd().endswith("other"):\n    register_coco_instances("new", {}, "new.json", "")\n'
    project.write("my_data.py", MODULE + extra)
    moved = SCRIPT.replace("import my_data\n", "import os\nos.chdir('other')\nimport my_data\nos.chdir('..')\n")
    paths = [project.write(name, SCRIPT.format("")) for name in ("a.py", "b.py")]
    paths.append(project.write("c.py", moved.format('cfg.DATASETS.TRAIN = ("new",)')))
    assert "unregistered-dataset" not in {finding.rule for finding in detcheck.check(*paths).findings}
