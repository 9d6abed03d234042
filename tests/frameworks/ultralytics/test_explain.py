"""`detcheck explain` on logs of Ultralytics. They are written for these tests."""

import pytest

from detcheck.app.explain.diagnosis import diagnose
from tests.app.test_explain_advice import crash

PACKAGE = "/env/site-packages/ultralytics"
CHAIN = "\nThe above exception was the direct cause of the following exception:\n\n"
STEPS = "".join(f"    {epoch}/50     1.92G     1.31     2.04     1.1     12     640: 100% 8/8\n" for epoch in (1, 2, 3))
SKIPPED = "train: a.jpg: ignoring corrupt image/label: Label class 3 exceeds dataset class count 3. Possible\n"
NOT_FOUND = "Dataset 'nuts.yaml' images not found, missing path '/work/datasets/nuts/val'"


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        (
            crash(f"FileNotFoundError: {NOT_FOUND}", f"{PACKAGE}/data/utils.py")
            + CHAIN
            + crash(f"RuntimeError: Dataset 'nuts.yaml' error ❌ {NOT_FOUND}", f"{PACKAGE}/engine/trainer.py"),
            "The validation images `/work/datasets/nuts/val` do not exist",
        ),
        (
            SKIPPED + crash("RuntimeError: No valid images found in train.cache.", f"{PACKAGE}/data/dataset.py"),
            "A label has the class 3, but `names` has 3 classes",
        ),
        (
            crash("KeyError: 'Gate'", f"{PACKAGE}/nn/tasks.py").replace("in call", "in parse_model"),
            "the layer `Gate`, which `ultralytics/nn/tasks.py` does not import",
        ),
        ("SyntaxError: '\x1b[31m\x1b[1mimg\x1b[0m' is not a valid YOLO argument.", "no argument `img`"),
        (STEPS + crash("RuntimeError: CUDA out of memory.", f"{PACKAGE}/nn/tasks.py"), "Lower `batch` or `imgsz`"),
        (
            crash("AttributeError: Can't get attribute 'C3k2' on <module 'ultralytics.nn.modules.block'>", PACKAGE),
            "needs the class `C3k2`",
        ),
    ],
)
def test_the_advice_names_what_to_change(project, log, advice):
    status, output, _ = project.run("explain", project.write("log.txt", log))
    assert (status, output.count("fix:")) == (0, 1)
    assert advice in " ".join(output.split())


def test_training_that_goes_on_has_not_crashed():
    log = crash("ConnectionError: the logger is offline", f"{PACKAGE}/utils/callbacks/wb.py")
    assert diagnose(log).crash
    assert not diagnose(log + STEPS).crash
