"""What the user can do so that a skipped check can run."""

from __future__ import annotations

from detcheck.datasets.path_hints.path_maps import shell_word

CHECK_LIVE = "call detcheck.check(cfg) just before the trainer or the predictor is built"
PASS_COMMAND = "pass the whole command, as in: detcheck -- python train.py ARGUMENTS"
CHECK_SCRIPT = "check the script that uses it, as in: detcheck -- python train.py ARGUMENTS"
SHOW_PROJECT = "pass --root with the folder of that code, or --python with the environment that has it"
TRY_TRAINING = "test it with a short training run"
TRY_OWN_MAPPER = f"if you use your own mapper, {TRY_TRAINING}"
TRY_EVALUATION = "test it with an evaluation before the long training run"
TAKEN_BY_SMOKE_TEST = (CHECK_LIVE, TRY_TRAINING)


def pass_dataset(name: str) -> str:
    """Return the step that tells detcheck the files of a dataset."""
    return f"pass --dataset {shell_word(f'{name}=JSON,IMAGE_FOLDER')}"
