"""`new`, `explain`, `snapshot`, `init` and the pytest plugin, on a project of MMDetection."""

import json
import re
import shutil
from pathlib import Path

import pytest

import detcheck
from detcheck.app.explain.diagnosis import diagnose
from tests.app.test_explain_advice import crash
from tests.frameworks.mmdetection.test_checks import CASCADE
from tests.support import exports
from tests.support.environments import write_environment

VALID = "sample_configs/mmdetection/valid.py"
BASE = f"_base_ = '{VALID}'\n"
TRAIN = "_base_.train_dataloader.dataset"
BASES = {
    "plain": "model = dict(bbox_head=dict(num_classes=80))",
    "wrapped": f"train_dataloader = dict(dataset=dict(_delete_=True, type='RepeatDataset', times=2, dataset={TRAIN}))",
    "joined": f"train_dataloader = dict(dataset=dict(_delete_=True, type='ConcatDataset', datasets=[{TRAIN}] * 2))",
    "voc-metric": "val_evaluator = test_evaluator = dict(_delete_=True, type='VOCMetric')",
    "cascade": f"model = dict(_delete_=True, **{CASCADE})",
}


def export():
    exports.coco("train", "train/_annotations.coco.json", "train")
    exports.coco("val", "valid/_annotations.coco.json", "valid")


@pytest.mark.parametrize("text", BASES.values(), ids=BASES)
def test_a_new_config_is_clean_for_training_and_for_testing(project, text):
    export()
    status, output, _ = project.run("new", project.write("base.py", BASE + text), "export", "--output", "mine.py")
    assert status == 0, output
    assert "mim train mmdet mine.py" in output
    project.expect("", path="mine.py")
    project.expect("", path="mine.py", mode="eval")


def test_a_base_in_the_package_and_voc_files_without_a_validation_set(project):
    package = write_environment(mmdet="3.3.0") / "mmdet"
    project.write(package / "models/__init__.py", "")
    project.write(package / ".mim/configs/retina.py", Path(VALID).read_text("utf-8"))
    exports.voc([1, 2, 3, 4], "xml", "images")
    project.run("new", "mmdet::retina.py", "export", "--output", "mine.py", "--python", "env")
    text = Path("mine.py").read_text("utf-8")
    assert '_base_ = "mmdet::retina.py"' in text
    assert "val_cfg = None" in text
    assert len(json.loads(Path("mine_train.json").read_text("utf-8"))["images"]) == 4


@pytest.mark.parametrize(
    ("text", "output", "message"),
    [("", "mine.yml", "must end in .py"), (f"{TRAIN}.pipeline[1].with_seg = True", "mine.py", "more than boxes")],
)
def test_new_says_why_it_writes_nothing(project, text, output, message):
    export()
    status, _, error = project.run("new", project.write("base.py", BASE + text), "export", "--output", output)
    assert (status, message in error, Path(output).exists()) == (2, True, False)


def test_a_moved_data_root_is_fixed_with_its_slash(project):
    export()
    project.run("new", VALID, "export", "--output", "mine.py")
    Path("export").rename("exported")
    assert project.run("mine.py", "--fix")[0] == 0
    assert 'data_root = "exported/"' in Path("mine.py").read_text("utf-8")


def test_the_repair_command_of_a_fix_removes_the_finding(project):
    project.edit_coco("train", lambda coco: coco["annotations"][0].pop("area"))
    [finding] = detcheck.check(VALID).findings
    words = finding.fix.partition("detcheck ")[2].split()
    assert project.run(*words)[0] == 0
    project.expect("", path=project.write("mine.py", f"{BASE}{TRAIN}.ann_file = 'coco/{Path(words[-1]).name}'"))


def test_init_makes_a_hook_that_finds_a_class_count_without_the_data(project):
    export()
    shutil.copy(VALID, "base.py")
    project.run("new", "base.py", "export", "--output", "mine.py")
    shutil.rmtree("sample_configs")
    assert project.run("init")[0] == 0
    shutil.rmtree("export")
    hook = Path(".pre-commit-config.yaml").read_text("utf-8")
    assert re.search(r"files: .*\bpy\b", hook)
    project.replace("mine.py", "num_classes=4", "num_classes=3")
    status, output, _ = project.run("--changed", "--no-data", "mine.py", "--format", "concise")
    matcher = json.loads(Path(".vscode/tasks.json").read_text("utf-8"))["tasks"][0]["problemMatcher"]
    line = re.search(matcher["pattern"]["regexp"], output, re.MULTILINE)
    assert (status, line[1], line[5]) == (1, "mine.py", "too-few-classes")


def test_the_pytest_option_and_the_fixture(pytester):
    shutil.copytree(Path(__file__).parents[3] / "sample_configs", pytester.path / "sample_configs")
    pytester.makepyfile(test_own=f"def test_own(detcheck): detcheck.assert_clean('{VALID}')")
    pytester.runpytest("test_own.py").assert_outcomes(passed=1)
    pytester.runpytest("--detcheck", "sample_configs/mmdetection").assert_outcomes(passed=1, failed=3)


@pytest.mark.parametrize("paths", [["configs"], []])
def test_pytest_says_why_no_config_could_be_checked(pytester, paths):
    (pytester.mkdir("configs") / "mine.py").write_text("_base_ = 'mmdet::yolox/yolox_s.py'\n", "utf-8")
    result = pytester.runpytest("--detcheck", *paths)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*mine.py: its base * is in the package mmdet, which was not found (pass --python *"])


TORCH = [f"/env/site-packages/torch/{name}.py" for name in ("nn/modules/module", "utils/data/dataloader", "_utils")]
BUILDER = "/env/site-packages/mmengine/registry/build_functions.py"
STEP = "03/08 16:40:44 - mmengine - INFO - Epoch(train)  [1][ 50/900]  lr: 3.5e-04  eta: 0:41:50  loss: 2.6011\n"
LOGS = {
    "wrapped by a registry": (
        crash("ValueError: class `CocoDataset` in mmdet/datasets/coco.py: need at least one array to concatenate"),
        "no name in its `classes` is a category",
    ),
    "unknown class": (
        crash("KeyError: 'MyNeck is not in the mmdet::model registry. Please check whether'", BUILDER),
        "No class with the name `MyNeck` is registered",
    ),
    "argument of a wrapper": (
        crash("TypeError: RepeatDataset.__init__() got an unexpected keyword argument 'ann_file'", BUILDER).replace(
            "in call", "in build_from_cfg"
        ),
        "fix: Add `_delete_=True` to the dict of the wrapper",
    ),
    "versions": (
        crash("AssertionError: MMCV==2.2.0 is used but incompatible. Please install mmcv>=2.0.0rc4, <2.2.0."),
        "MMCV `2.2.0` is installed, and this release of MMDetection does not accept that version.",
    ),
    "no operators": (crash("ModuleNotFoundError: No module named 'mmcv._ext'"), "has no compiled operators"),
    "only frames of torch": (STEP + crash("RuntimeError: CUDA out of memory.", *TORCH), "train_dataloader.batch_size"),
    "counts of 2.x": (
        "AssertionError: The `num_classes` (3) in Shared2FCBBoxHead of MMDataParallel does not matches the length of "
        "`CLASSES` 80) in CocoDataset",
        "The head has 3 classes, and `classes` of the dataset has 80 names",
    ),
}


@pytest.mark.parametrize(("log", "advice"), LOGS.values(), ids=LOGS)
def test_explain_names_the_cause(project, log, advice):
    status, output, _ = project.run("explain", project.write("log.txt", log))
    assert (status, output.count("fix:")) == (0, 1)
    assert advice in " ".join(output.split())


@pytest.mark.parametrize("step", [STEP, "2022-03-08 16:40:44,100 - mmdet - INFO - Epoch [1][50/900]\tloss: 1.2\n"])
def test_an_error_before_further_steps_did_not_end_the_run(step):
    assert diagnose(crash("ValueError: a bad image", BUILDER) + step * 3).crash is None
