"""Files of a project that are no data YAML and no script of the user."""

import pytest

import detcheck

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
