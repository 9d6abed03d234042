"""A small check imports only what it needs, and the API does not change the caller's garbage collector."""

import subprocess
import sys

import pytest

FRAMEWORK_OF = {
    "paddle/valid.yml": "paddle",
    "detectron2/valid.yaml": "detectron2",
    "detectron2": "detectron2",  # the search of a folder asks every framework about its files
    "tfod/valid.config": "tfod",
    "ultralytics/valid.yaml": "ultralytics",
    "mmdetection/valid.py": "mmdetection",
}
HEAVY_LIBRARIES = {"jsonschema", "imagesize", "PIL", "omegaconf", "pycocotools", "watchfiles", "concurrent.futures"}
# All other modules of these packages belong to another command or option, which imports them when it runs.
MODULES_OF_A_CHECK = {
    "cli": "check commands parameters patterns process progress start",
    "app": "batch check config_result discovery mentions options project results session settings settings_keys "
    "suppression",
    "output": "encoding excerpts groups report terminal text",
    "fix": "",
}
MODULES_THAT_RECOGNIZE_FILES = {"entry_points", "outcomes", "recognition"}
LIST_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from detcheck.cli import main; main()"


def imported_by_check(path, *options):
    options = [*options, "--mode", "train", "--format", "concise", "--ignore", "left-out"]
    command = [sys.executable, "-c", LIST_MODULES, f"sample_configs/{path}", *options]
    imported = set(subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[-1].split())
    assert "detcheck.rules.data.boxes" in imported
    return imported


def children(package, modules):
    return {name.removeprefix(f"{package}.").split(".")[0] for name in modules if name.startswith(f"{package}.")}


@pytest.mark.parametrize(("path", "framework"), FRAMEWORK_OF.items())
def test_a_small_check_imports_no_other_framework_command_or_heavy_library(project, path, framework):
    imported = imported_by_check(path)
    for other in children("detcheck.frameworks", imported) - {framework, "common"}:
        assert children(f"detcheck.frameworks.{other}", imported) <= MODULES_THAT_RECOGNIZE_FILES, other
    for package, needed in MODULES_OF_A_CHECK.items():
        assert children(f"detcheck.{package}", imported) <= set(needed.split())
    assert f"detcheck.frameworks.{framework}.command" not in imported
    assert not imported & HEAVY_LIBRARIES
    assert ("google.protobuf" in imported) == (framework == "tfod")
    assert ("yaml" in imported) == (framework != "tfod")


def test_a_plain_yaml_config_needs_neither_the_python_evaluator_nor_the_search_for_a_project(project):
    files = "sample_configs/data/coco/train.json,sample_configs/data/images"
    datasets = [f"--dataset={name}={files}" for name in ("shapes_train", "shapes_val")]
    imported = imported_by_check("detectron2/valid.yaml", *datasets)
    assert not imported & {"detcheck.pyeval", "detcheck.frameworks.detectron2.project.extensions"}


def test_ignoring_a_rule_of_one_framework_does_not_import_the_rules_of_the_others(project):
    imported = imported_by_check("paddle/valid.yml", "--ignore", "stride-mismatch")
    assert not imported & {"detcheck.frameworks.tfod.rules", "detcheck.frameworks.detectron2.rules"}


GC_SCRIPT = """
import gc
{setup}

def state():
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()

before = state()
import contextlib
import detcheck
detcheck.check("sample_configs/paddle/valid.yml")
with contextlib.suppress(detcheck.UsageError):
    detcheck.check("missing.yml")
detcheck.resolve("sample_configs/paddle/valid.yml")
detcheck.stats("sample_configs/paddle/valid.yml")
# A frozen object that is freed lowers the count, so it can only be compared with zero.
assert state()[:2] == before[:2] and bool(state()[2]) == bool(before[2])
assert state()[2] <= before[2]
"""


@pytest.mark.parametrize("setup", ["", "gc.disable(); gc.set_threshold(123, 4, 5); gc.freeze()"])
def test_the_api_leaves_the_garbage_collector_as_it_was(project, setup):
    result = subprocess.run([sys.executable, "-c", GC_SCRIPT.format(setup=setup)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_an_invalid_choice_is_a_usage_error(project):
    status, _, message = project.run(project.config(), "--mode", "fly")
    assert (status, "'fly' is not one of" in message) == (2, True)
