"""The layers of a model YAML, against a `nn/tasks.py` that is written for these tests."""

import pytest

import detcheck
from tests.support.yolo import write_release

PACKAGE = "env/lib/python3.10/site-packages/ultralytics"
LOOKUP = "m = globals()[m]"
TASKS = f"""from .modules import Conv, Detect, Blur as Smooth
class Own: ...
def parse_model(rows):
    for m in rows:
        {LOOKUP}
"""
SCRIPT = "from ultralytics import YOLO\nYOLO('net.yaml').train(data='data.yaml')\n"


def check(yolo, layer, tasks=TASKS, script=SCRIPT):
    environment = write_release("8.4.190")
    yolo.write(f"{PACKAGE}/nn/tasks.py", tasks)
    yolo.write(f"{PACKAGE}/nn/modules/__init__.py", "from .parts import Blur, Conv, Detect, Gate\n")
    rows = f"- [-1, 1, {layer}, []]\n" * 2
    yolo.write("net.yaml", f"backbone:\n{rows}head:\n- [[1], 1, Detect, [nc]]\n")
    return detcheck.check(yolo.write("train.py", script), python=environment)


@pytest.mark.parametrize("layer", ["Conv", "Smooth", "Own", "nn.Upsample", "torchvision.ops.MLP"])
def test_a_layer_that_is_found(yolo, layer):
    report = check(yolo, layer)
    assert (report.findings, report.checks["config"]) == ([], "ran")


@pytest.mark.parametrize(
    ("layer", "fix"),
    [("Gate", "from ultralytics.nn.modules import Gate"), ("conv", "did you mean Conv?"), ("Mine", "import its class")],
)
def test_a_layer_that_is_not_imported(yolo, layer, fix):
    (error,) = check(yolo, layer).errors
    assert (error.rule, error.place.path, error.place.line) == ("unknown-name", "net.yaml", 2)
    assert fix in error.fix


@pytest.mark.parametrize(
    ("tasks", "script"),
    [
        (f"from .extra import *\n{TASKS}", SCRIPT),
        (f"{TASKS}globals().update(EXTRA)\n", SCRIPT),
        (TASKS.replace(LOOKUP, "m = EXTRA.get(m) or globals()[m]"), SCRIPT),
        (TASKS.replace(LOOKUP, f"with suppress(KeyError): {LOOKUP}"), SCRIPT),
        (TASKS, f"from ultralytics.nn import modules, tasks\ntasks.Gate = modules.Gate\n{SCRIPT}"),
        (TASKS, f"import os\nos.system('pip -q install ./fork')\n{SCRIPT}"),
        (TASKS, f"import os\nos.system('cp -r fork/nn env/lib/python3.10/site-packages/ultralytics')\n{SCRIPT}"),
        (TASKS, f"import additions\n{SCRIPT}"),
        (TASKS, f"from installed_plugin import register\nregister()\n{SCRIPT}"),
        (TASKS, f"import importlib\nimportlib.import_module('additions')\n{SCRIPT}"),
    ],
)
def test_a_layer_that_may_be_added_is_not_checked(yolo, tasks, script):
    yolo.write("additions.py", "import ultralytics.nn.tasks as module\nmodule.Gate = object\n")
    report = check(yolo, "Gate", tasks, script)
    assert not report.findings
    assert "does not name Gate" in report.to_text()


def test_without_an_environment_the_file_is_not_checked(yolo):
    yolo.write("net.yaml", "backbone: []\nhead:\n- [[1], 1, Detect, [nc]]\n")
    report = detcheck.check(yolo.write("train.py", SCRIPT))
    assert not report.findings
    assert "the layers of net.yaml" in report.to_text()


def test_without_a_command_any_script_of_the_project_may_add_the_layer(yolo):
    check(yolo, "Gate")
    options = {"overrides": ["model=net.yaml"], "python": "env"}
    assert detcheck.check("data.yaml", **options).errors
    yolo.write("src/build.py", "from ultralytics.nn import modules, tasks\ntasks.Gate = modules.Gate\n")
    report = detcheck.check("data.yaml", **options)
    assert not report.findings
    assert "src/build.py may add layers" in report.to_text()
    assert detcheck.check(command="yolo train data=data.yaml model=net.yaml", python="env").errors
