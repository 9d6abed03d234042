"""Files of a project that are no data YAML and no script of the user."""

import pytest

import detcheck
from tests.support.yolo import write_release

PACKAGE = "env/lib/python3.10/site-packages/ultralytics"
ARGUMENTS = "task: detect\nmode: train\nmodel: yolo11n.pt\ndata: {}\nval: true\noverlap_mask: true\nsave_dir: runs/a\n"
LOADS_A_MODEL = "from ultralytics import YOLO\nYOLO('absent.pt').val()\n"


def test_the_arguments_of_a_run_are_listed_as_such(yolo):
    path = yolo.write("runs/a/args.yaml", ARGUMENTS.format("gone.yaml"))
    report = detcheck.check(".")
    assert not report.findings
    assert [item.reason for item in report.skipped if item.config == path] == [
        "it has the saved arguments of an Ultralytics run"
    ]


def test_named_arguments_are_checked_as_a_cfg_file(yolo):
    report = detcheck.check(yolo.write("args.yaml", ARGUMENTS.format("data.yaml")))
    assert (report.findings, report.checks["annotations"]) == ([], "ran")
    (error,) = detcheck.check(yolo.write("args.yaml", ARGUMENTS.format("gone.yaml"))).errors
    assert (error.rule, error.place.line) == ("missing-dataset", 4)


@pytest.mark.parametrize("value", ["true", "False  # no validation"])
def test_own_settings_with_a_class_count_are_no_data_yaml(yolo, value):
    yolo.write("settings.yaml", f"nc: 4\nepochs: 3\nval: {value}\n")
    assert not detcheck.check(".").findings


def test_only_own_files_in_a_copy_of_the_package_are_checked(yolo):
    yolo.write("ultralytics/nn/tasks.py", "")
    yolo.write("ultralytics/engine/tuner.py", f"# AGPL-3.0\n{LOADS_A_MODEL}")
    yolo.write("ultralytics/engine/mine.py", LOADS_A_MODEL)
    yolo.write("ultralytics/start.py", f"# AGPL-3.0\n{LOADS_A_MODEL}")
    for name in ("coco8", "mine"):
        yolo.write(f"ultralytics/cfg/datasets/{name}.yaml", "train: a\nval: a\nnc: 1\n")
    blamed = {finding.place.path.removeprefix("ultralytics/") for finding in detcheck.check(".").errors}
    assert blamed == {"engine/mine.py", "start.py", "cfg/datasets/mine.yaml"}


@pytest.mark.parametrize("written", ["mine.yaml", "datasets/mine.yaml", "ultralytics/cfg/datasets/mine.yaml"])
def test_a_missing_yaml_is_sought_in_the_package(yolo, written):
    environment = write_release("8.4.190")
    yolo.write(f"{PACKAGE}/cfg/datasets/mine.yaml", "path: .\ntrain: images/train\nval: images/val\nnc: 4\n")
    yolo.write(f"{PACKAGE}/cfg/run.yaml", f"data: {written}\n")
    report = detcheck.check(command="yolo train cfg=run.yaml", python=environment)
    assert (report.findings, report.checks["annotations"]) == ([], "ran")


def test_the_layers_of_a_model_yaml_in_the_package_are_checked(yolo):
    environment = write_release("8.4.190")
    yolo.write(f"{PACKAGE}/nn/tasks.py", "import Detect\nfor m in rows:\n    m = globals()[m]\n")
    yolo.write(f"{PACKAGE}/cfg/models/11/yolo11-gate.yaml", "backbone: [[-1, 1, Gate, []]]\nhead: [[0, 1, Detect, []]]")
    (error,) = detcheck.check(command="yolo train data=data.yaml model=yolo11s-gate.yaml", python=environment).errors
    assert error.rule == "unknown-name"


def test_an_installed_fork_may_download_its_own_weights(yolo):
    options = {"command": "yolo train data=data.yaml model=yolov12n.pt", "python": write_release("8.4.190")}
    assert detcheck.check(**options).errors
    yolo.write(f"{PACKAGE}/utils/downloads.py", "FAMILIES = ['v12']\n")
    assert not detcheck.check(**options).errors


def test_an_older_command_rejects_the_folder_that_a_run_saves(yolo):
    yolo.write("args.yaml", "data: data.yaml\nsave_dir: runs/a\n")
    assert not detcheck.check(command="yolo train cfg=args.yaml").errors
    environment = write_release("8.3.200")
    (error,) = detcheck.check(command="yolo train cfg=args.yaml", python=environment).errors
    assert error.message == "there is no argument save_dir"


def test_a_script_that_uses_a_trainer_is_listed_as_not_checked(yolo):
    code = "from ultralytics.models.yolo.detect import DetectionTrainer\nDetectionTrainer(overrides={}).train()\n"
    path = yolo.write("own.py", code)
    (item,) = [item for item in detcheck.check(".").skipped if item.config == path]
    assert item.step == "check the data YAML itself"


def test_a_windows_path_gets_a_path_map(yolo):
    yolo.write("data.yaml", "train: C:\\work\\a\\images\nval: C:\\work\\a\\images\nnc: 4\n")
    assert "--path-map" in detcheck.check("data.yaml").errors[0].fix


@pytest.mark.parametrize(("written", "file"), [("yolov5nu", "yolov5"), ("yolov8s6", "yolov8-p6")])
def test_other_names_for_a_model_yaml_of_the_package(yolo, written, file):
    environment = write_release("8.4.190")
    yolo.write(f"{PACKAGE}/cfg/models/{file}.yaml", "backbone: []\nhead: [[0, 1, Detect, []]]")
    assert not detcheck.check(command=f"yolo train data=data.yaml model={written}.yaml", python=environment).findings
