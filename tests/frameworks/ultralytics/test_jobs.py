"""Commands, scripts and notebooks: their arguments, and the checkpoints that they load."""

import json
from pathlib import Path

import pytest

import detcheck
from tests.support.torch_files import state_dict, zipped
from tests.support.yolo import NAMES, write_checkpoint, write_release


def found(report):
    assert not report.broke_down, report.to_text()
    return ", ".join(sorted(f"{item.severity.value} {item.rule}" for item in report.findings))


def command(arguments, **options):
    return found(detcheck.check(command=f"yolo {arguments}", **options))


def script(yolo, code):
    return yolo.write("train.py", f"from ultralytics import YOLO\n{code}\n")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("epochs = 10.0 batch=-1 lr0=1e-3 optimizer=adamw classes=[0, 1] --imgsz=100 cos_lr half > log", ""),
        ("batch=2.0", "error invalid-value"),
        ("batch=8.0", ""),
        ("patience=-1", "error invalid-value"),
        ("split=None", "error invalid-value"),
        ("imgsz=large", "error invalid-value"),
        ("copy_paste_mode=mix", "error invalid-value"),
        ("pretrained=weights/best", "error invalid-value"),
        ("pretrained=best.pth", "error invalid-value"),
        ("model=images/val/5.png", "error invalid-value"),
        ("resume=last.pt", "error missing-weights"),
        ("epoch=3", "error unknown-argument"),
        ("epochs=ten", "error invalid-value"),
        ("mosaic=1.5", "error invalid-value"),
        ("optimizer=Lion", "error invalid-value"),
        ("split=test", "error missing-setting"),
        ("momentum=0.9", "warning ignored-argument"),
        ("label_smoothing=0.1", "warning ignored-argument"),
        ("segment model=yolo11n.pt", "warning ignored-argument"),
        ("segment model=yolo11n.yaml", "error invalid-value"),
        ("classes=[square]", "error invalid-value"),
        ("classes=[0,9]", "warning invalid-value"),
        ("model=yolo11n.pt freeze=23", ""),
        ("model=yolov8n.pt freeze=23", "error invalid-value"),
        ("model=yolov11n.pt", "error missing-weights"),
        ("model=yolov11n.yaml", "error missing-weights"),
        ("model=yolo11s.yaml pretrained=yolo11n.pt", "warning model-size-mismatch"),
        ("model=yolo11.yaml pretrained=yolo11s.pt", "warning model-size-mismatch"),
        ("max_det=1", "warning too-many-objects"),
    ],
)
def test_the_arguments_of_a_command(yolo, arguments, expected):
    assert command(f"train data=data.yaml {arguments}") == expected


def test_the_installed_release_decides_the_arguments(yolo):
    environment = write_release("8.3.200")
    assert command("train data=data.yaml own_argument=1", python=environment) == ""
    assert command("train data=data.yaml cls_remap=True", python=environment) == "error unknown-argument"
    assert command("train data=data.yaml epochs=10.0", python=environment) == "error invalid-value"


@pytest.mark.parametrize(
    ("argument", "is_valid"),
    [("pretrained=0.5", False), ("pretrained=True", True), ("patience=x", True), ("epochs=2", False)],
)
def test_the_installed_release_decides_the_types(yolo, argument, is_valid):
    environment = write_release("8.3.200")
    lists = "CFG_FRACTION_KEYS = 'epochs',\nCFG_BOOL_KEYS = frozenset({\n    # not 'patience'\n    'pretrained',\n})\n"
    yolo.write("env/lib/python3.10/site-packages/ultralytics/cfg/__init__.py", lists)
    assert command(f"train data=data.yaml {argument}", python=environment) == (
        "" if is_valid else "error invalid-value"
    )


def test_an_optimizer_of_a_later_release(yolo):
    path = script(yolo, 'YOLO("yolo11n.pt").train(data="data.yaml", optimizer="MuSGD")')
    assert found(detcheck.check(path)) == ""
    assert "error invalid-value" in found(detcheck.check(path, python=write_release("8.3.200")))


def test_export_has_its_arguments_checked(yolo):
    assert found(detcheck.check(script(yolo, 'YOLO("yolo11n.pt").export(format="onnx", half=True)'))) == ""
    assert found(detcheck.check(script(yolo, 'YOLO("yolo11n.pt").export(img_size=64)'))) == "error unknown-argument"


def test_an_older_release_accepts_more(yolo):
    arguments = "train data=data.yaml epochs=0 patience=None split=test pretrained=absent.pt"
    yolo.replace("data.yaml", "train:", f"path: {Path.cwd().as_posix()}\ntrain:")
    assert command(arguments, python=write_release("8.3.100")) == ""


def test_validation_and_resuming_take_the_data_of_the_checkpoint(yolo):
    write_checkpoint("last.pt", NAMES[::-1], epoch=4, data="data.yaml")
    assert command("val model=last.pt") == "error category-mismatch"
    assert detcheck.check(command="yolo train resume model=last.pt").checks["annotations"] == "ran"
    assert command("train model=last.pt") == "error missing-setting"


@pytest.mark.parametrize(("data", "consequence"), [("gone.yaml", "FileNotFoundError"), ("old/gone.yaml", "coco8")])
def test_the_data_of_the_checkpoint_is_gone(yolo, data, consequence):
    write_checkpoint("best.pt", data=data)
    (finding,) = detcheck.check(command="yolo val model=best.pt").errors
    assert (finding.rule, finding.fix) == ("missing-dataset", "pass data= with your data YAML")
    assert consequence in finding.consequence


def test_an_older_release_trains_on_the_data_of_the_checkpoint(yolo):
    write_checkpoint("best.pt", data=str(Path("data.yaml").absolute()))
    path = script(yolo, 'YOLO("best.pt").train(epochs=3)')
    assert found(detcheck.check(path)) == "error missing-setting"
    report = detcheck.check(path, python=write_release("8.3.200"))
    assert (found(report), report.checks["annotations"]) == ("", "ran")


def test_a_model_is_loaded_from_the_folder_at_its_own_line(yolo):
    write_checkpoint("best.pt")
    yolo.expect("", path=script(yolo, 'import os\nm = YOLO("best.pt")\nos.chdir("images")\nm.predict("val")'))


def test_a_script_without_the_import(yolo):
    yolo.expect("error undefined-name", path=yolo.write("train.py", 'm = YOLO("yolo11n.pt")\nm.val()\n'))


def test_a_cfg_file_is_yaml_in_which_1e_3_is_text(yolo):
    yolo.write("run.yaml", "data: data.yaml\noptimizer: SGD\nlr0: 1e-3\n")
    (finding,) = detcheck.check(command="yolo train cfg=run.yaml").findings
    assert (finding.place.path, finding.place.line, finding.fix) == ("run.yaml", 3, "write 0.001, without quotes")
    assert command("train cfg=run.yaml lr0=1e-3") == ""


def test_an_override_has_an_origin(yolo):
    (setting,) = detcheck.resolve("data.yaml", overrides=["epochs=3"]).why("arguments.epochs")
    assert (setting.value, setting.place.route) == (3, "epochs=3")


def test_the_head_of_a_model_yaml_decides_the_task(yolo):
    yolo.write("mine11.yaml", "nc: 80\nbackbone: []\nhead:\n- [[1, 2], 1, Segment, [nc]]\n")
    assert command("train data=data.yaml model=mine11s.yaml") == "error invalid-mask, error invalid-mask"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (NAMES, ""),
        ([*NAMES, "star"], ""),
        (NAMES[::-1], "error category-mismatch"),
        (["cat", "dog"], "error category-mismatch"),
        (["Quadrat", "Dreieck", "Raute", "Haus"], "warning category-mismatch"),
        (NAMES[:2], "warning head-mismatch"),
    ],
)
def test_validation_compares_the_names_and_fine_tuning_does_not(yolo, names, expected):
    write_checkpoint("best.pt", names)
    assert command("val data=data.yaml model=best.pt") == expected
    assert command("train data=data.yaml model=best.pt") == ""


def test_released_weights_have_the_classes_of_coco(yolo):
    assert command("val data=data.yaml model=yolo11n.pt") == "error category-mismatch"


def test_validation_needs_the_keypoints_of_the_weights(yolo, rewrite_rows):
    rewrite_rows(lambda *row: (*row, 0.5, 0.5))
    yolo.replace("data.yaml", "names", "kpt_shape: [1, 2]\nnames")
    write_checkpoint("best.pt", kind="ultralytics.nn.tasks.PoseModel", yaml={"kpt_shape": [17, 3]})
    assert command("val data=data.yaml model=best.pt") == "error keypoint-count-mismatch"


def test_files_that_are_not_checkpoints_of_ultralytics(yolo):
    yolo.write("state.pt", zipped(state_dict()))
    assert command("predict model=state.pt") == "error unreadable-weights"
    write_checkpoint("v5.pt", kind="models.yolo.DetectionModel")
    assert command("predict model=v5.pt") == "error foreign-weights"


def test_resuming_a_finished_run_without_data_trains_on_a_sample(yolo):
    write_checkpoint("last.pt")
    (finding,) = detcheck.check(command="yolo train resume model=last.pt").errors
    assert "coco8" in finding.consequence


def test_prediction_with_a_class_that_the_weights_lack(yolo):
    write_checkpoint("best.pt")
    assert command("predict model=best.pt classes=3") == ""
    assert command("predict model=best.pt classes=4") == "error invalid-value"


@pytest.mark.parametrize(
    ("epoch", "arguments", "expected"),
    [
        (4, "resume model=last.pt epochs=10 batch=2", ""),
        (4, "resume model=last.pt epochs=20", "warning resume-ignores-setting"),
        (-1, "resume model=last.pt", "warning resume-ignores-setting"),
        (-1, "resume=last.pt", "error resume-ignores-setting"),
    ],
)
def test_resuming(yolo, epoch, arguments, expected):
    write_checkpoint("last.pt", epoch=epoch, epochs=10, batch=8)
    assert command(f"train data=data.yaml {arguments}") == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            'YOLO("yolo11n.pt").train(data="data.yaml", epoch=3, lr0="0.01")',
            "error invalid-value, error unknown-argument",
        ),
        ('YOLO("yolo11n.pt").train("data.yaml")', "error missing-setting"),
        ('YOLO("yolo11n.pt").train(epochs=3)', "error missing-setting"),
        ('YOLO("yolo11n.pt").train(data="dataset.yaml")', "error missing-dataset"),
        ('YOLO("yolo11n.pt").train(data="images")', "error invalid-value"),
        ('YOLO("yolo11n-cls.pt").train(data="images")', "warning incomplete-check"),
        ('YOLO("yolo11n.pt").train(data=".")', ""),
        ('YOLO("yolo11n.pt").train(data="coco8.yaml")', "warning incomplete-check"),
        ('YOLO("yolov8s.yaml").load("yolov8n.pt").to("cpu").train(data="data.yaml")', "warning model-size-mismatch"),
        ('YOLO("best.pt")(0, stream=True, conf=25)', "error invalid-value, error missing-weights"),
        ('YOLO("yolo11n.pt").predict("a.jpg")', "error missing-image"),
        ('m = YOLO("yolo11n.pt")\nm("images/val")\nm("images/*/*.png")\nm("rtsp://camera/1")\nm("0")', ""),
        ('YOLO("best.onnx").predict(0)', "error missing-weights"),
        ('m = YOLO("best.pt")\ndef handle(image):\n    return m(image)', "error missing-weights"),
        ('YOLO("yolo11n.pt").predict(0, imgsz=[64, 96, 3])', "error invalid-value"),
        ('YOLO("yolo11n.pt").train(data="data.yaml", save_period=5)\nYOLO("runs/epoch5.pt").predict(0)', ""),
        ('YOLO(None).train(data="data.yaml")', "error invalid-value"),
        ('model.train(data="data.yaml")', "error undefined-name"),
        ('import os\nos.chdir("images")\nYOLO("yolo11n.pt").train(data="../data.yaml")', ""),
        ('open("data.yaml", "w").write("")\nYOLO("yolo11n.pt").train(data="data.yaml")', "warning incomplete-check"),
        ('import other\nYOLO("yolo11n.pt").train(data="data.yaml", lr0=0.1, **other.arguments)', ""),
        ('m = YOLO("yolo11n.pt")\nm.train(data="data.yaml")\nm.val()\nYOLO("runs/best.pt").val(data="data.yaml")', ""),
        ('m = YOLO("yolo11n.pt")\nm.train(data="data.yaml")\nm.val(split="test")', "error missing-setting"),
    ],
)
def test_scripts(yolo, code, expected):
    yolo.expect(expected, path=script(yolo, code))


def test_a_script_gets_the_options_of_its_command(yolo):
    code = """import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--epochs", default=3)
YOLO("yolo11n.pt").train(data="data.yaml", epochs=parser.parse_args().epochs)"""
    path = script(yolo, code)
    assert found(detcheck.check(command=f"python {path}")) == ""
    assert found(detcheck.check(command=f"python {path} --epochs 5")) == "error invalid-value"


def test_fix_edits_a_script_and_its_data_yaml(yolo):
    path = script(yolo, 'YOLO("yolo11n.pt").train(data="data.yaml", epoch=3)')
    yolo.replace("data.yaml", "val:", "valid:")
    assert yolo.run(path, "--fix")[0] == 0
    assert "epochs=3" in Path(path).read_text()
    assert "val: images" in Path("data.yaml").read_text()


def test_a_shell_line_of_a_notebook_is_a_job(yolo):
    cells = [
        "name = 'data'",
        "!yolo task=detect mode=train model=yolov8s.pt data={name}.yaml epochs={unknown()} img=64",
    ]
    yolo.write("train.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}))
    report = yolo.expect("error unknown-argument", path="train.ipynb")
    assert (report.errors[0].place.cell, report.errors[0].fix) == (2, "it is called imgsz")
    assert report.checks["annotations"] == "ran"
