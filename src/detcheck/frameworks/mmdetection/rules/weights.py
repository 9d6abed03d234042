"""What `torch.load`, resuming and `EMAHook` need from a checkpoint, apart from its tensors."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.weights import Weights
from detcheck.frameworks.common.torch_load import rejected_content
from detcheck.frameworks.mmdetection.checkpoints import Checkpoint
from detcheck.frameworks.mmdetection.outcomes import crashes, wrong_result
from detcheck.frameworks.mmdetection.plan import Plan3
from detcheck.rules.checks import check
from detcheck.rules.run import Run, loaded_weights
from detcheck.rules.weights.checkpoints import UnreadableWeights, place_in_checkpoint
from detcheck.rules.weights.resuming import ResumeIgnoresSetting

_FINE_TUNE = "to fine-tune from that file, set resume = False"


def _whole_models(run: Run[Plan3]) -> list[Checkpoint]:
    return [weights for weights in run.plan.weights if weights.setting.name == "load_from"]


@check(UnreadableWeights, plan=Plan3, each=loaded_weights)
def check_torch_accepts_content(run: Run[Plan3], weights: Weights) -> Iterator[Finding]:
    """Every checkpoint of mmengine has more than tensors, so this is reported only for a known version of PyTorch."""
    plan = run.plan
    if plan.environment.versions_of("torch"):
        scripts = [plan.launch.locate(f"tools/{name}.py") for name in ("train", "test") if not plan.launch.entry_point]
        own_files = [*scripts, *map(str, plan.context.classes.own_files)]
        if finding := rejected_content(run, weights, ["mmengine/runner/checkpoint.py"], own_files):
            yield finding


@check(ResumeIgnoresSetting, plan=Plan3)
def check_resume_is_a_flag(run: Run[Plan3]) -> Iterator[Finding]:
    root = run.plan.root
    value = root.get("resume")
    if run.plan.launch.mode.trains and isinstance(value, str) and value.endswith(".pth"):
        yield ResumeIgnoresSetting.at(
            root.setting("resume"),
            f"{root.setting('resume')}, but it is only read as true or false",
            wrong_result("never opens that file, and resumes from load_from or from the work_dir"),
            fix="set resume = True, and name the file in load_from",
        )


@check(ResumeIgnoresSetting, UnreadableWeights, plan=Plan3, each=_whole_models)
def check_checkpoint_entries(run: Run[Plan3], checkpoint: Checkpoint) -> Iterator[Finding]:
    from detcheck.weights.pickles import value_at

    root = run.plan.root
    saved = run.weights_file(checkpoint).saved
    subject = f"{checkpoint.setting.name} names {checkpoint.input.path}"
    if value_at(saved, "state_dict") is None and any(hook.kind == "EMAHook" for hook in run.plan.hooks):
        message = f"{subject}, which has no key state_dict for EMAHook"
        fix = "save it as dict(state_dict=...)"
        yield UnreadableWeights.at(checkpoint.setting, message, crashes("KeyError: 'state_dict'"), fix=fix)
    if checkpoint.fine_tunes or not run.plan.launch.mode.trains:
        return
    if value_at(saved, "meta", "epoch") is None or value_at(saved, "message_hub") is None:
        message = f"{subject}, which does not have the state of a training, but resume is on"
        outcome = crashes("KeyError: 'meta', 'epoch' or 'message_hub'")
        yield UnreadableWeights.at(root.setting("resume"), message, outcome, fix=_FINE_TUNE)
        return
    for key, unit in (("max_epochs", "epoch"), ("max_iters", "iter")):
        done = value_at(saved, "meta", unit)
        length = root.get(f"train_cfg.{key}")
        if isinstance(done, int) and isinstance(length, int) and done >= length:
            yield ResumeIgnoresSetting.at(
                root.setting("resume"),
                f"resume is on, and {subject}, which is at {unit} {done} of {length}",
                wrong_result("ends without training a step"),
                fix=f"raise train_cfg.{key}; {_FINE_TUNE}",
                related=[Related(place_in_checkpoint(run, checkpoint, f"meta.{unit}"), f"it is {done}")],
            )
