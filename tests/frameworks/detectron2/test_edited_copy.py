"""Datasets that the user has added or changed inside their copy of Detectron2."""

import shutil
from pathlib import Path

import pytest

import detcheck
from tests.frameworks.detectron2.test_scripts import PLAIN, REGISTER, reasons, script
from tests.frameworks.detectron2.test_versions import edit, install
from tests.support.segmentation import write_datasets

COCO_ROW = '"coco_2017_train": (\n"coco/train2017", "coco/annotations/instances_train2017.json"),'
BUILTIN = f"""SPLITS = {{
    {COCO_ROW}
}}
VOC = [("voc_2007_train", "VOC2007", "train")]
_root = os.getenv("DETECTRON2_DATASETS", "datasets")
"""


@pytest.fixture
def check(project):
    options = install(project, "main")

    def run(name, files, *, change="", register=""):
        for file, text in ({"builtin.py": BUILTIN} | files).items():
            edit(project, f"data/datasets/{file}", text)
        change = f"cfg.DATASETS.TRAIN = ({name!r},)\ncfg.DATASETS.TEST = ()\n{change}"
        return detcheck.check(script(project, change, register=register, train=PLAIN), **options)

    return run


def rules(report):
    return [finding.rule for finding in report.errors]


@pytest.mark.parametrize(
    "files",
    [
        {"builtin.py": BUILTIN + 'SPLITS["nuts_train"] = ("nuts", "nuts.json")'},
        {"builtin.py": BUILTIN + 'for part in PARTS:\r\n    register(f"nuts_{part}")'},
        {"nuts.py": "register_coco_instances('nuts_train', {}, 'nuts.json', 'nuts')"},
    ],
)
def test_an_added_dataset_is_not_unregistered(check, files):
    report = check("nuts_train", files, change='print(MetadataCatalog.get("nuts_train").thing_classes)')
    assert rules(report) == []
    assert "your copy of Detectron2 may register nuts_train" in reasons(report)


@pytest.mark.parametrize("name", ["nuts_train", "train"])
def test_a_comment_or_a_split_is_no_dataset(check, name):
    assert rules(check(name, {"builtin.py": BUILTIN + '# "nuts_train"'})) == ["unregistered-dataset"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("coco_2017_train", "coco/train2017", "nuts"),
        ("coco_2017_train", '"datasets"', '"/data"'),
        ("voc_2007_train", "VOC2007", "Nuts"),
    ],
)
def test_a_built_in_dataset_with_other_files(check, name, old, new):
    assert "missing-dataset" in rules(check(name, {}))
    report = check(name, {"builtin.py": BUILTIN.replace(old, new)})
    assert rules(report) == []
    assert f"has changed {name}" in reasons(report)


@pytest.mark.parametrize(("row", "expected"), [(COCO_ROW, ["registered-twice"]), ("", [])])
def test_a_script_may_register_a_name_that_was_removed(check, row, expected):
    register = REGISTER.replace("(part,", '("coco_2017_" + part,').replace('("train", "val")', '["train"]')
    report = check("coco_2017_train", {"builtin.py": BUILTIN.replace(COCO_ROW, row)}, register=register)
    assert [rule for rule in rules(report) if rule != "missing-dataset"] == expected


@pytest.mark.parametrize(("count", "expected"), [(80, ["metadata-mismatch"]), (4, [])])
def test_other_coco_categories(project, check, count, expected):
    shutil.copytree(project.data / "images", "datasets/coco/train2017")
    project.write("datasets/coco/annotations/instances_train2017.json", (project.data / "coco/train.json").read_bytes())
    assert rules(check("coco_2017_train", {"builtin_meta.py": f"assert len(thing_ids) == {count}"})) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pascal_voc.py": 'CLASS_NAMES = (\n    "cat",\n)\n'}, []),
        ({"pascal_voc.py": 'CLASS_NAMES = (\n    "dog",\n)\n'}, ["unlisted-category"]),
        ({"pascal_voc.py": 'CLASS_NAMES = [\n    "cat",  # "dog",\n]  # mine\n'}, []),
        ({"pascal_voc.py": 'CLASS_NAMES = ["dog"]\nCLASS_NAMES = read_names("names.txt")\n'}, []),
        ({"builtin.py": BUILTIN + "register_pascal_voc(name, folder, split, year, NAMES)"}, []),
    ],
)
def test_other_voc_classes(check, files, expected):
    write_datasets()
    Path("datasets").mkdir()
    Path("voc").rename("datasets/VOC2007")
    assert rules(check("voc_2007_train", files, change="cfg.MODEL.ROI_HEADS.NUM_CLASSES = 1")) == expected
