"""The loaders for Pascal VOC and LVIS, and the VOC evaluator. The verdicts in `CASES` are those of Detectron2 0.6."""

from pathlib import Path

import numpy as np
import pytest
from pycocotools.mask import frPyObjects, toBbox

from detcheck.datasets.coco.runs import have_negative_runs, sum_runs
from tests.support.environments import write_environment
from tests.support.segmentation import HEADER, PANOPTIC, SEMANTIC, TRAIN, VOC, XML, edit_json, evaluate, write_datasets

TRAINED = VOC + TRAIN
SCORED = TRAINED + evaluate("PascalVOCDetectionEvaluator")


def listed(text):
    return lambda: Path("voc/ImageSets/Main/train.txt").write_bytes(text.encode())


def xml(old, new, encoding="utf-8"):
    return lambda: Path("voc/Annotations/2.xml").write_bytes(XML.replace(old, new, 1).encode(encoding))


def declared(name, encoding):
    return xml("<annotation>", f'<?xml version="1.0" encoding="{name}"?><annotation><note>café</note>', encoding)


# A change of the files, the findings when they are only trained on, those when they are scored too, and a message.
CASES = {
    "valid": (listed("1\r\n2\r\n 10"), "", "", ""),
    "a space": (listed("1\n\n2 b\n"), "error invalid-voc-entry", None, "train.txt:3"),
    "the list of one class": (listed("1 -1\n2  1\n"), "error invalid-voc-entry", None, "only one name"),
    "one image": (listed("1\n"), "error invalid-voc-entry", None, "0-d array"),
    "a blank line": (listed("1\n2\n\n"), "", "error invalid-voc-entry", "train.txt:3"),
    "a comment": (listed("# cats\n1\n2\n"), "", "error invalid-voc-entry", "train.txt:1"),
    "a decimal width": (xml(">48<", ">48.0<"), "error not-a-number", None, '"48.0"'),
    "spaces around a number": (xml(">48<", "> 48\n<"), "", "", ""),
    "Latin-1": (declared("ISO-8859-1", "latin-1"), "error invalid-voc-entry", None, "0xe9"),
    "UTF-16": (declared("UTF-16", "utf-16"), "error invalid-voc-entry", None, "UnicodeDecodeError"),
    "UTF-8 with a BOM": (declared("UTF-8", "utf-8-sig"), "", "", ""),
    "declared as GB2312": (declared("GB2312", "utf-8"), "error invalid-voc-entry", None, "multi-byte"),
    "a decimal corner": (xml(">30<", ">30.5<"), "", "error not-a-number", '"30.5"'),
    "one pixel wide": (xml(">30<", ">4<"), "", "", ""),
    "no pose": (xml("<pose>Left</pose>", ""), "", "error missing-field", "<pose>"),
    "an empty pose": (xml("<pose>Left</pose>", "<pose/>"), "", "", ""),
    "no truncated": (xml("<truncated>0</truncated>", ""), "", "error missing-field", "<truncated>"),
    "truncated as a word": (xml("<truncated>0", "<truncated>Unspecified"), "", "error missing-field", "Unspecified"),
    "no difficult": (xml("<difficult>0</difficult>", ""), "", "error missing-field", "<difficult>"),
    "difficult as a word": (xml("<difficult>0", "<difficult>no"), "", "error not-a-number", "<difficult>"),
    "another class": (xml("cat", "Cat"), "error unlisted-category", None, 'the classes "cat"'),
}
SCRIPTS = {
    "another year": (SCORED.replace("2012", "2024"), "error invalid-metadata"),
    "a year in quotes": (SCORED.replace("2012", '"2012"'), "error invalid-metadata"),
    "another year, not scored": (TRAINED.replace("2012", "2024"), ""),
    "a slash in a class": (
        SCORED.replace('["cat"]', '["cat", "a/b"]').replace("CLASSES = 1", "CLASSES = 2"),
        "error invalid-metadata, warning class-without-boxes",
    ),
    "masks": (TRAINED.replace("COCO-Detection/faster", "COCO-InstanceSegmentation/mask"), "error invalid-mask"),
}


@pytest.fixture(autouse=True)
def datasets(project):
    write_datasets()


def expect(project, expected, script, **options):
    return project.expect(expected, path=project.write("train.py", HEADER + script), **options)


@pytest.mark.parametrize("case", CASES)
def test_voc_files(project, case):
    change, trained, scored, shown = CASES[case]
    change()
    report = expect(project, trained, TRAINED)
    if scored is not None:
        report = expect(project, scored, SCORED)
    assert shown in " ".join(report.to_text().split())


@pytest.mark.parametrize("case", SCRIPTS)
def test_voc_settings(project, case):
    script, expected = SCRIPTS[case]
    expect(project, expected, script)


LVIS = VOC.replace(VOC.splitlines()[1], 'register_lvis_instances("my_lvis_v1", {}, "objects.json", "images")')
LVIS = LVIS.replace('name = "yard"', 'name = "my_lvis_v1"') + TRAIN


@pytest.mark.parametrize(
    ("category_id", "classes", "expected"),
    [(1, 1, ""), (5, 1, "error too-few-classes"), (5, 5, ""), (0, 1, "error invalid-id")],
)
def test_an_lvis_label_is_the_id_minus_one(project, category_id, classes, expected):
    def renumber(coco):
        coco["categories"][0]["id"] = category_id
        for annotation in coco["annotations"]:
            annotation["category_id"] = category_id

    edit_json("objects.json", renumber)
    report = expect(project, expected, LVIS.replace("CLASSES = 1", f"CLASSES = {classes}"))
    assert "with the background" not in report.to_text()


def test_the_name_of_an_lvis_dataset_has_its_version(project):
    expect(project, "error invalid-metadata", LVIS.replace("my_lvis_v1", "my_lvis"))


@pytest.mark.parametrize(
    ("script", "file", "code", "broken_with"),
    [
        (TRAINED, "data/datasets/pascal_voc.py", "np.loadtxt(f, dtype=np.str)", ["1.24.0", "2.1.0"]),
        (TRAINED, "data/datasets/pascal_voc.py", "np.loadtxt(f, dtype=str)  # was np.str", []),
        (TRAINED, "evaluation/pascal_voc_evaluation.py", "flags.astype(np.bool)", []),
        (SCORED, "evaluation/pascal_voc_evaluation.py", "flags.astype(np.bool)", ["1.24.0"]),
        (
            SEMANTIC + TRAIN + evaluate("SemSegEvaluator"),
            "evaluation/sem_seg_evaluation.py",
            "np.int",
            ["1.24.0", "2.1.0"],
        ),
        (SEMANTIC + TRAIN + evaluate("SemSegEvaluator"), "evaluation/sem_seg_evaluation.py", "np.int64", []),
        (TRAINED, "structures/masks.py", "np.bool", []),
        (PANOPTIC + TRAIN, "structures/masks.py", "np.bool", ["1.24.0"]),
        ("import numpy as np\nnp.str = str" + TRAINED, "data/datasets/pascal_voc.py", "np.str", []),
    ],
    ids=range(9),
)
def test_names_that_numpy_has_removed(project, script, file, code, broken_with):
    for version in ("1.23.5", "1.24.0", "2.1.0"):
        site = write_environment(version, numpy=version, detectron2="0.6")
        project.write(site / "detectron2/__init__.py", "")
        project.write(site / "detectron2" / file, code)
        expect(project, "error incompatible-versions" if version in broken_with else "", script, python=version)


@pytest.mark.parametrize(("pillow", "expected"), [("9.5.0", ""), ("10.0.0", "error incompatible-versions")])
def test_the_name_that_pillow_has_removed(project, pillow, expected):
    site = write_environment(pillow=pillow, detectron2="0.6")
    project.write(site / "detectron2/__init__.py", "")
    project.write(site / "detectron2/data/transforms/transform.py", "def resize(interp=Image.LINEAR): ...")
    expect(project, expected, TRAINED, python="env")
    expect(project, "", "from PIL import Image\nImage.LINEAR = Image.BILINEAR" + TRAINED, python="env")


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([100, 50, 40, 30, 20, 60, 1236], ""),
        ([100, 50, 40, 30, 20, 60, 1000], ""),
        ([100, 50, 40, 30, 20, 60, 1237], "error invalid-mask"),
        ([1500, 37], "error invalid-mask"),
        ([0, 50, 1400, 30, 57], "error invalid-mask"),
    ],
    ids=["exact", "short", "last run", "first run", "middle run"],
)
def test_runs_must_not_overrun_the_image(project, runs, expected):
    mask = frPyObjects({"size": [32, 48], "counts": runs}, 32, 48)
    box = toBbox(mask).tolist() if not expected else [2, 2, 20, 20]
    segmentation = {"size": [32, 48], "counts": mask["counts"].decode()}
    edit_json("objects.json", lambda coco: coco["annotations"][0].update(segmentation=segmentation, bbox=box))
    expect(project, expected, PANOPTIC + 'cfg.INPUT.MASK_FORMAT = "bitmask"' + TRAIN)


def test_compressed_runs_add_up_as_they_were_written():
    random = np.random.default_rng(0)
    masks = [random.choice([0, 1, 15, 16, 600, 10**6], length).tolist() for length in random.integers(1, 12, 300)]
    texts = [frPyObjects({"size": [1, 1], "counts": runs}, 1, 1)["counts"].decode() for runs in masks]
    is_valid, background, foreground = sum_runs(["", "1P", "é", "1z1", "P" * 7 + "0", *texts])
    assert is_valid.tolist() == [False] * 5 + [True] * len(masks)
    assert background[5:].tolist() == [sum(runs[::2]) for runs in masks]
    assert foreground[5:].tolist() == [sum(runs[1::2]) for runs in masks]


def compress_short_runs(runs):
    """Write each number as one digit. pycocotools cannot write a negative run."""
    numbers = [run - runs[index - 2] if index > 2 else run for index, run in enumerate(runs)]
    return "".join(chr(ord("0") + number % 32) for number in numbers)


def test_a_negative_run_is_found_at_any_position():
    random = np.random.default_rng(0)
    masks = [random.integers(-1, 12, length).tolist() for length in random.integers(1, 12, 300)]
    assert have_negative_runs(list(map(compress_short_runs, masks))).tolist() == [min(runs) < 0 for runs in masks]


def test_a_negative_run_is_an_invalid_mask(project):
    segmentation = {"size": [32, 48], "counts": compress_short_runs([10, 9, 12, -3, 5, 8])}
    edit_json("objects.json", lambda coco: coco["annotations"][0].update(segmentation=segmentation))
    expect(project, "error invalid-mask", PANOPTIC + 'cfg.INPUT.MASK_FORMAT = "bitmask"' + TRAIN)


@pytest.mark.parametrize(("name", "expected"), [("cat", ""), ("dog", "error unlisted-category")])
def test_a_function_that_only_calls_the_voc_loader(project, name, expected):
    register = f"""from detectron2.data.datasets import load_voc_instances
DatasetCatalog.register("pets", lambda: load_voc_instances("voc", "train", ["{name}"]))
name = "pets"
"""
    report = expect(project, expected, VOC + register + TRAIN)
    assert "never run" not in report.to_text()
