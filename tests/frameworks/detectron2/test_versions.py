"""The release 0.6, the main branch, older releases and forks."""

from pathlib import Path

import pytest

import detcheck
from detcheck.frameworks.detectron2.knowledge.package import table
from tests.frameworks.detectron2.test_lazy import lazy
from tests.support.environments import write_environment

ERROR = "error invalid-value"
WARNING = "warning invalid-value"
ONLY_IN_MAIN = ("BASE_LR_END", "NUM_DECAYS", "USE_FED_LOSS", "USE_SIGMOID_CE")
FEDERATED = "MODEL: {ROI_BOX_HEAD: {USE_FED_LOSS: True, USE_SIGMOID_CE: True}}"
HIGH_END = "SOLVER: {LR_SCHEDULER_NAME: WarmupCosineLR, BASE_LR: 0.001, BASE_LR_END: 0.01}"
WEIGHTED = "DATALOADER: {SAMPLER_TRAIN: WeightedTrainingSampler}"

pytestmark = pytest.mark.no_snapshot


def assignments(section, name, left_out):
    yield f"{name} = CN()"
    for key, value in section.items():
        if isinstance(value, dict):
            yield from assignments(value, f"{name}.{key}", left_out)
        elif key not in left_out:
            yield f"{name}.{key} = {value!r}"


def install(project, version, **versions):
    """Write an environment with Detectron2, and return the options for it. Without a version, none is found."""
    if version is None:
        return {}
    written = "0.6" if version == "main" else version
    package = write_environment(detectron2=written, **versions) / "detectron2"
    project.write(package / "__init__.py", f'__version__ = "{written}"\n')
    lines = assignments(table("defaults"), "_C", () if version == "main" else ONLY_IN_MAIN)
    project.write(package / "config/defaults.py", "\n".join(lines))
    return {"python": "env"}


def edit(project, file, code):
    project.write(Path("env/lib/python3.10/site-packages/detectron2", file), code)


@pytest.mark.parametrize(("version", "expected"), [("0.6", ERROR), ("0.4", ERROR), ("main", ""), (None, WARNING)])
def test_a_value_of_the_main_branch(project, version, expected):
    project.expect_yacs(expected, "MODEL: {FPN: {NORM: LN}}", **install(project, version))


@pytest.mark.parametrize("version", ["0.6", "main", None])
def test_the_scheduler_with_a_fixed_gamma_fails_in_every_version(project, version):
    project.expect_yacs(ERROR, "SOLVER: {LR_SCHEDULER_NAME: WarmupStepWithFixedGammaLR}", **install(project, version))


def test_a_rescaled_decay_needs_a_step_after_the_warmup(project):
    text = "SOLVER: {RESCALE_INTERVAL: true, WARMUP_ITERS: 1000}"
    project.expect_yacs("error invalid-schedule", text, **install(project, "main"))


@pytest.mark.parametrize("text", [FEDERATED, HIGH_END, WEIGHTED])
@pytest.mark.parametrize(("version", "expected"), [("main", ERROR), (None, WARNING)])
def test_a_crash_of_the_main_branch(project, text, version, expected):
    project.expect_yacs(expected, text, **install(project, version))


@pytest.mark.parametrize("text", [FEDERATED, HIGH_END])
def test_the_release_does_not_have_those_keys(project, text):
    report = detcheck.check(project.yacs(text), datasets=project.datasets, **install(project, "0.6"))
    assert {(finding.severity.value, finding.rule) for finding in report.findings} == {("error", "unknown-key")}
    assert all(finding.edit is None and "main branch" in finding.fix for finding in report.findings)


def test_the_federated_loss_with_image_counts(project):
    report = detcheck.check(project.yacs(FEDERATED), **install(project, "main"))
    assert not report.errors
    assert any("may register" in item.reason for item in report.skipped)
    text = f"{FEDERATED}\nDATASETS: {{TRAIN: [lvis_v1_train], TEST: []}}"
    report = detcheck.check(project.yacs(text), data=False, python="env")
    assert "invalid-value" not in {finding.rule for finding in report.findings}


@pytest.mark.parametrize(("version", "expected"), [("0.6", ERROR), ("main", ""), (None, "")])
def test_a_lazy_config_for_the_main_branch(project, version, expected):
    path = lazy(project, "model.backbone.square_pad = 1024")
    project.expect(expected, path=path, datasets=project.datasets, **install(project, version))


@pytest.mark.parametrize(("version", "is_reported"), [("0.6", True), ("main", False), (None, False)])
def test_a_query_after_the_weights(project, version, is_reported):
    path = project.yacs("MODEL: {WEIGHTS: 'w.pth?matching_heuristics=True'}")
    report = detcheck.check(path, data=False, **install(project, version))
    assert bool(report.errors) == is_reported


def test_the_report_names_the_main_branch(project):
    report = project.expect_yacs(ERROR, HIGH_END, **install(project, "main"))
    assert "with detectron2 main" in report.errors[0].consequence


def test_a_fork_with_another_norm(project):
    options = install(project, "main")
    project.expect_yacs(ERROR, "MODEL: {FPN: {NORM: IN}}", **options)
    edit(project, "layers/batch_norm.py", "def get_norm(norm, channels):\n    return NORMS[norm](channels)\n")
    report = project.expect_yacs(WARNING, "MODEL: {FPN: {NORM: IN}}", **options)
    assert "other code in get_norm" in report.to_text()
    project.expect_yacs(ERROR, "MODEL: {FPN: {FUSE_TYPE: max}}", **options)


def test_an_older_schedule_is_not_judged_by_the_newer_one(project):
    options = install(project, "0.3")
    edit(project, "solver/build.py", "def build_lr_scheduler(cfg, optimizer):\n    return Steps(cfg.SOLVER.STEPS)\n")
    project.expect_yacs("warning invalid-schedule", "SOLVER: {STEPS: [200]}", **options)
    project.expect_yacs("error too-few-classes", "MODEL: {ROI_HEADS: {NUM_CLASSES: 3}}", **options)


def test_a_copy_without_the_check_of_image_sizes(project):
    options = install(project, "main")
    project.edit_coco("train", lambda coco: coco["images"][0].update(width=161))
    project.expect_yacs("error image-size-mismatch", **options)
    edit(project, "data/detection_utils.py", "def check_image_size(dataset_dict, image):\n    return\n")
    project.expect_yacs("warning image-size-mismatch", **options)


def test_a_class_of_a_fork_may_take_other_arguments(project):
    options = {"path": lazy(project, "model.backbone.attention = True"), "datasets": project.datasets}
    options |= install(project, "main")
    project.expect("error unknown-key", **options)
    edit(project, "modeling/backbone/fpn.py", "class FPN:\n    def __init__(self, **options):\n        pass\n")
    project.expect("warning unknown-key", **options)
