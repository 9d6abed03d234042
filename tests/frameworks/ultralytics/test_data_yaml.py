"""The keys and the paths of a data YAML, and which files are taken for one."""

import json
import shutil
from pathlib import Path

import pytest

import detcheck
from tests.support.yolo import write_release

NAMES = "names: [square, triangle, diamond, house]"
MISSING = "error missing-dataset, error missing-dataset"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (NAMES, "nc: '4'", ""),
        (NAMES, "names: {'3': d, 1: b, 0: 7, 2: c}", ""),
        (NAMES, f"{NAMES}\t# caf\u00e9\nroboflow: {{version: 1}}\ntest: nowhere", ""),
        ("val:", "validation:", ""),
        ("val:", "valid:", "error missing-setting"),
        ("val: images/val", "val:", "error invalid-value"),
        ("val: images/val", "val: [images/val, 7]", "error invalid-value"),
        (NAMES, "", "error missing-setting"),
        (NAMES, "names:\n  0:square\n  1:triangle", "error invalid-value"),
        (NAMES, "names: {1: a, 2: b, 3: c, 4: d}", "error invalid-value"),
        (NAMES, f"{NAMES}\nnc: 3", "error too-few-classes"),
        (NAMES, "names: [010, 1.10, c, no]", ", ".join(["warning misread-class-name"] * 3)),
        (NAMES, "names:\n- 0: a\n- 1: b\n- 2: c\n- 3: d", "warning misread-class-name"),
        (NAMES, "names: [a, b, c, a]", "warning redundant-category"),
        (NAMES, "names: {0: a, 1: b, 2: c, 3: d, 1: e}", "warning duplicate-key"),
        (NAMES, f"{NAMES}\nlr0: 0.1", "warning unread-key"),
        (NAMES, f"{NAMES}\ntrain_labels: labels/train", "note unread-key"),
        (NAMES, "names: [left_turn, right_turn, c, d]", "warning flipped-sides"),
    ],
)
def test_keys(yolo, old, new, expected):
    yolo.replace("data.yaml", old, new)
    yolo.expect(expected, path="data.yaml")


def test_names_without_commas_are_one_class(yolo):
    yolo.replace("data.yaml", NAMES, NAMES.replace(",", ""))
    assert "misread-class-name" in {finding.rule for finding in detcheck.check("data.yaml").findings}


def test_nc_is_not_fixed_if_the_labels_have_a_class_without_a_name(yolo):
    yolo.replace("data.yaml", ", house]", "]\nnc: 4")
    (finding,) = detcheck.check("data.yaml").errors
    assert (finding.rule, finding.edit) == ("too-many-classes", None)


def test_bytes_that_are_not_utf8_are_ignored(yolo):
    yolo.write("data.yaml", "# 数据\n".encode("gbk") + Path("data.yaml").read_bytes())
    yolo.expect("", path="data.yaml")


@pytest.fixture
def nested(yolo):
    """Move the dataset with its YAML into datasets/shapes."""
    Path("datasets/shapes").mkdir(parents=True)
    for name in ("images", "labels", "data.yaml"):
        shutil.move(name, "datasets/shapes")
    return "datasets/shapes/data.yaml"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("train:", "path: shapes\ntrain:", ""),
        ("train:", "path: datasets/shapes\ntrain:", ""),
        ("train:", "path: None\ntrain:", ""),
        ("images/train", "../images/train", ""),
        ("images/train", "[../images/train]", "error missing-dataset"),
        ("train:", "path: .\ntrain:", MISSING),
        ("train:", "path: other\ntrain:", "error missing-dataset"),
        ("train:", "path: other\ndownload: raise SystemExit\ntrain:", "warning incomplete-check"),
    ],
)
def test_paths(yolo, nested, old, new, expected):
    yolo.replace(nested, old, new)
    yolo.expect(expected, path=nested)


@pytest.mark.parametrize("written", ["./shapes", "other", "/nowhere/drive/shapes"])
def test_the_fix_for_a_wrong_path_mends_the_run(yolo, nested, written):
    Path("datasets").rename("work")
    data = "work/shapes/data.yaml"
    yolo.replace(data, "train:", f"path: {written}\ntrain:")
    (error,) = detcheck.check(data).errors
    line = f"path: {Path('work/shapes').absolute().as_posix()}"
    assert error.fix.startswith(f"write {line}")
    assert ("--path-map" in error.fix) == written.startswith("/")
    yolo.replace(data, f"path: {written}", line)
    assert detcheck.check(data).passes(strict=True)


def test_datasets_dir_comes_from_the_settings(yolo, nested, monkeypatch):
    Path("datasets").rename("elsewhere")
    yolo.replace("elsewhere/shapes/data.yaml", "train:", "path: shapes\ntrain:")
    yolo.write("config/Ultralytics/settings.json", json.dumps({"datasets_dir": str(Path("elsewhere").resolve())}))
    monkeypatch.setenv("YOLO_CONFIG_DIR", "config")
    yolo.expect("", path="elsewhere/shapes/data.yaml")


@pytest.mark.parametrize(("version", "rules"), [("8.3.133", {"missing-dataset"}), ("8.3.134", set())])
def test_an_older_release_puts_datasets_dir_before_every_relative_path(yolo, nested, version, rules):
    report = detcheck.check(command=f"yolo train data={nested}", python=write_release(version))
    assert {finding.rule for finding in report.findings} == rules


def test_a_folder_has_only_the_files_of_ultralytics_checked(yolo):
    yolo.write("other.yaml", "train:\n  epochs: 3\nval:\n  every: 1\n")
    yolo.write("hydra.yaml", "train:\n  epochs: 3\nnames: [a]\n")
    yolo.write("runs/args.yaml", "task: detect\nmode: train\ndata: data.yaml\nval: true\n")
    yolo.write("plot.py", "from ultralytics.utils.plotting import Annotator\n")
    yolo.write("weights.pt", "")
    yolo.write("indented.yaml", "\n  train: images/train\r\n  val: images/val\r\n  nc: 4\r\n")
    assert detcheck.check(".").configs == ["data.yaml", "indented.yaml"]


def test_a_file_in_a_checkout_of_yolov5_is_checked_only_with_a_command(yolo):
    for name in ("models/yolo.py", "utils/general.py"):
        yolo.write(name, "")
    with pytest.raises(detcheck.UsageError, match="YOLOv5"):
        detcheck.check("data.yaml")
    assert detcheck.check(command="yolo train data=data.yaml").passes(strict=True)


@pytest.mark.parametrize(
    ("code", "is_read"),
    [
        ("epochs = OmegaConf.load(path).epochs", True),
        ("epochs = yaml.safe_load(file)['epochs']", True),
        ("names = yaml.safe_load(file)['names']", False),
        ("epochs = args.epochs", False),
    ],
)
def test_own_code_may_read_an_argument_from_the_data_yaml(yolo, code, is_read):
    yolo.replace("data.yaml", NAMES, f"{NAMES}\nepochs: 40")
    yolo.write("src/pipeline.py", code)
    rules = [finding.rule for finding in detcheck.check("data.yaml", data=False).findings]
    assert rules == ([] if is_read else ["unread-key"])
