"""The schedule in the terms of its dataset. The sample training set has 4 images, which are 2 steps."""

import pytest

import detcheck
from tests.support.tfod_setup import Setup

SHORT = "note short-training"
NOTE = "note invalid-schedule"
WARNING = "warning invalid-schedule"
WARMUP = "!LinearWarmup {steps: 2}"
COSINE = "cosine_decay_learning_rate { learning_rate_base: 0.001 total_steps: 100 warmup_steps: 10 }"
LAZY = """from detectron2 import model_zoo
base = model_zoo.get_config("COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.py")
model, dataloader, optimizer = base.model, base.dataloader, base.optimizer
train, lr_multiplier = base.train, base.lr_multiplier
"""
CONSTANT = """from detectron2.config import LazyCall as L
from fvcore.common.param_scheduler import ConstantParamScheduler
lr_multiplier.scheduler = L(ConstantParamScheduler)(value=1.0)
"""


def says(report, words):
    text = " ".join(f"{finding.message}: {finding.consequence}; {finding.fix}" for finding in report.findings)
    assert words in text


def check_yacs(project, text):
    return detcheck.check(project.yacs(text), datasets=project.datasets)


def paddle(epochs, schedulers, more=""):
    return f"epoch: {epochs}\nLearningRate: {{base_lr: 0.01, schedulers: [{schedulers}]}}\n{more}"


@pytest.mark.parametrize(
    ("expected", "epochs", "schedulers", "words"),
    [
        ("", 300, f"!CosineDecay {{max_epochs: 300}}, {WARMUP}", ""),
        ("", 300, f"!CosineDecay {{max_epochs: 360}}, {WARMUP}", ""),
        ("", 12, f"!PiecewiseDecay {{milestones: [8, 12]}}, {WARMUP}", ""),
        ("", 72, "!PiecewiseDecay {gamma: 1.0, milestones: [100]}, !LinearWarmup {start_factor: 1.0}", ""),
        (WARNING, 600, f"!CosineDecay {{max_epochs: 300}}, {WARMUP}", "almost 0 (6.9e-08) for the last 300 epochs"),
        (NOTE, 600, "!CosineDecay {max_epochs: 300, use_warmup: false}", "rises again from 0 to 0.01"),
        (NOTE, 600, f"!CosineDecay {{max_epochs: 300, min_lr_ratio: 0.1}}, {WARMUP}", "stays at 0.001 (10% of"),
        (NOTE, 100, f"!CosineDecay {{max_epochs: 300}}, {WARMUP}", "ends at 0.00755"),
        (NOTE, 8, f"!PiecewiseDecay {{}}, {WARMUP}", "never decreases, and ends at 0.01"),
        (NOTE, 10, f"!PiecewiseDecay {{}}, {WARMUP}", "does not reach 1 of the 2 milestones"),
        (NOTE, 12, "!PiecewiseDecay {}, !LinearWarmup {steps: 23}", "after the warm-up, the learning rate is 0.0001"),
        (WARNING, 12, f"!PiecewiseDecay {{gamma: [0.1, 0]}}, {WARMUP}", "0 for the last 1 epoch (2 steps)"),
        (WARNING, 0, f"!PiecewiseDecay {{}}, {WARMUP}", "trains nothing"),
        (WARNING, 12, f"!PiecewiseDecay {{gamma: -1.0}}, {WARMUP}", "is -0.01 after 8 epochs"),
        (WARNING, 30, f"!CosineDecay {{max_epochs: 30, last_plateau_epochs: 5}}, {WARMUP}", "raise CosineDecay.min_lr"),
        (
            NOTE,
            30,
            "!CosineDecay {max_epochs: 3}, !LinearWarmup {epochs: 5}",
            "(50 steps), the learning rate stays",
        ),
        (SHORT, 5, "!PiecewiseDecay {}, !LinearWarmup {steps: 100, start_factor: 0}", "at most 0.0009 (9% of"),
    ],
)
def test_paddle(project, expected, epochs, schedulers, words):
    says(project.expect(expected, paddle(epochs, schedulers)), words)


@pytest.mark.parametrize(
    ("more", "devices", "steps"),
    [
        ("TrainReader: {batch_size: 3, drop_last: false}", "0", "2 steps"),
        ("TrainReader: {batch_size: 3, drop_last: true}", "0", "1 step"),
        ("TrainReader: {batch_size: 1}", "0,1,2", "2 steps"),
        ("TrainDataset: {repeat: 5}", "0", "10 steps"),
    ],
)
def test_the_steps_of_an_epoch_in_paddle(project, more, devices, steps):
    config = project.config(paddle(1, "!PiecewiseDecay {}, !LinearWarmup {}", more))
    command = ["python", "-m", "paddle.distributed.launch", "--gpus", devices, "tools/train.py", "-c", config]
    assert f"an epoch has {steps}," in " ".join(project.run("--", *command)[1].split())


@pytest.mark.parametrize("decay", ["!PiecewiseDecay {}", "!CosineDecay {max_epochs: 300}"])
def test_without_data_the_run_may_end_in_its_warmup(project, decay):
    text = paddle(10, f"{decay}, !LinearWarmup {{steps: 1000}}")
    project.expect(SHORT, text)
    [finding] = project.expect(NOTE, text, data=False).findings
    assert "ends at" not in finding.consequence


def test_without_data_only_epochs_are_compared(project):
    text = paddle(600, "!CosineDecay {max_epochs: 300}, !LinearWarmup {steps: 4000}")
    [finding] = project.expect(WARNING, text, data=False).findings
    assert finding.consequence.endswith("for the last 300 epochs")
    project.expect(SHORT, paddle(3, "!CosineDecay {max_epochs: 300}, !LinearWarmup {epochs: 5}"), data=False)


@pytest.mark.parametrize(
    ("expected", "solver", "words"),
    [
        (SHORT, "MAX_ITER: 100, WARMUP_ITERS: 1000", "100 steps (50 epochs) ends inside its warm-up"),
        (WARNING, "WARMUP_ITERS: 200, LR_SCHEDULER_NAME: WarmupCosineLR", "(0.1% of SOLVER.BASE_LR) for 200 steps"),
        (NOTE, "WARMUP_ITERS: 150, LR_SCHEDULER_NAME: WarmupCosineLR", "(14.6% of SOLVER.BASE_LR)"),
        ("", "WARMUP_ITERS: 100, LR_SCHEDULER_NAME: WarmupCosineLR", ""),
        (WARNING, "WARMUP_FACTOR: 0.0, WARMUP_METHOD: constant", "does not rise in the warm-up"),
        (WARNING, "GAMMA: -0.1", "SOLVER.GAMMA is -0.1, and the learning rate is -0.0001 after 150 steps"),
        (WARNING, "BASE_LR: 0.0, WARMUP_ITERS: 1000", "0 from the first step"),
        (SHORT, "MAX_ITER: 1, WARMUP_ITERS: 0", "trains on 2 of the 4 samples"),
        (SHORT, "MAX_ITER: 1, WARMUP_ITERS: 0, REFERENCE_WORLD_SIZE: 2", "2 steps (0.5 epochs) on this number of GPUs"),
        ("", "MAX_ITER: 2, WARMUP_ITERS: 0, STEPS: []", ""),
        ("", "LR_SCHEDULER_NAME: WarmupCosineLR, MAX_ITER: 900000", ""),
        (NOTE, "STEPS: [150, 300]", "(10% of SOLVER.BASE_LR)"),
        (NOTE, "WARMUP_ITERS: 160", "past the first milestone"),
        (WARNING, "GAMMA: 0.0", "0 for the last 50 steps (25 epochs)"),
        (WARNING, "BASE_LR: 0.0", "0 from the first step"),
    ],
)
def test_yacs(project, expected, solver, words):
    says(project.expect_yacs(expected, f"SOLVER: {{{solver}}}"), words)


def test_an_epoch_has_all_training_sets(project):
    text = "SOLVER: {MAX_ITER: 3, WARMUP_ITERS: 0}\nDATASETS: {TRAIN: [shapes_train, shapes_train]}"
    says(project.expect_yacs(SHORT, text), "6 of the 8 samples")


@pytest.mark.parametrize(("is_root", "samples"), [(True, 5), (False, 7)])
def test_images_of_a_rare_class_are_repeated(project, is_root, samples):
    def make_one_class_rare(coco):
        common, rare = (category["id"] for category in coco["categories"][:2])
        for annotation in coco["annotations"]:
            annotation["category_id"] = common
        coco["annotations"][0]["category_id"] = rare

    project.edit_coco("train", make_one_class_rare)
    sampler = f"SAMPLER_TRAIN: RepeatFactorTrainingSampler, REPEAT_THRESHOLD: 1.0, REPEAT_SQRT: {is_root}"
    report = check_yacs(project, f"SOLVER: {{MAX_ITER: 2, WARMUP_ITERS: 0}}\nDATALOADER: {{{sampler}}}")
    says(report, f"4 of the {samples} samples")


@pytest.mark.parametrize(
    ("expected", "change", "words"),
    [
        ("", "train.max_iter = 3000", ""),
        (SHORT, "lr_multiplier.warmup_length = 1", "ends inside its warm-up"),
        (WARNING, "lr_multiplier.scheduler['values'] = [1, 0.1, 0]", "0 for the last 10,000 steps"),
        (
            "error invalid-schedule",
            "lr_multiplier.scheduler.milestones = [0.7, 0.9, 1]",
            "milestones in steps",
        ),
        ("error invalid-schedule", CONSTANT, "after the last step"),
        ("error invalid-schedule", "lr_multiplier.warmup_length = 250 / 100", "a fraction of the run"),
        ("error invalid-schedule", "lr_multiplier.scheduler.num_updates = 300", "need 2 milestones"),
        ("error invalid-schedule", "lr_multiplier.scheduler.milestones = [600, 800, 700]", "ends at 700"),
    ],
)
def test_lazy_config(project, expected, change, words):
    says(project.expect(expected, path=project.write("mine.py", LAZY + change), data=False), words)


@pytest.mark.parametrize(
    ("expected", "old", "new", "words"),
    [
        (WARNING, "num_steps: 100", "num_steps: 500", "0 for the last 400 steps (200 epochs)"),
        (NOTE, "total_steps: 100", "total_steps: 25000", "first half of the decay"),
        (SHORT, "total_steps: 100 warmup_steps: 10", "total_steps: 25000 warmup_steps: 2000", "inside its warm-up"),
        ("", "num_steps: 100", "num_steps: 1", ""),
        (NOTE, COSINE, "manual_step_learning_rate { schedule { step: 900 learning_rate: 1e-5 } }", "not reach any"),
        (WARNING, COSINE, "exponential_decay_learning_rate { decay_steps: 1 decay_factor: 0.5 }", "after 27 steps"),
        ("", COSINE, "exponential_decay_learning_rate { }", ""),
    ],
)
def test_tfod(project, expected, old, new, words):
    says(Setup(project).edit(old, new).expect(expected), words)


@pytest.mark.parametrize(
    ("expected", "total", "warmup", "words"),
    [
        ("", 250, 10, ""),
        (WARNING, 200, 10, "0 for the last 100 steps"),
        (SHORT, 25000, 2000, "which the training loop rounds up, so the run of 300 steps"),
        ("error invalid-schedule", 250, 250, "NaN"),
    ],
)
def test_tensorflow_2_rounds_the_steps_up(project, expected, total, warmup, words):
    setup = Setup(project).edit("num_steps: 100", "num_steps: 250")
    setup.edit("total_steps: 100 warmup_steps: 10", f"total_steps: {total} warmup_steps: {warmup}")
    says(setup.expect(expected), words)


@pytest.mark.parametrize(
    "solver",
    ["BASE_LR: .nan", "BASE_LR: .inf", "GAMMA: 1.0e+308, STEPS: [50, 60]", f"MAX_ITER: {10**400}", "STEPS: [.nan]"],
    ids=lambda solver: solver[:20],
)
def test_a_number_that_gives_no_curve_is_no_internal_error(project, solver):
    assert not check_yacs(project, f"SOLVER: {{{solver}}}").broke_down
