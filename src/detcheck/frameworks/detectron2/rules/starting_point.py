"""Trainings that start from random weights with a frozen backbone, or that resume an earlier one."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Place, Related
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.outcomes import degraded, harmless
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.resuming import Resumption
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.frameworks.detectron2.settings.lazy import LazySettings
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.rules.weights.checkpoints import place_in_checkpoint
from detcheck.rules.weights.resuming import ResumeIgnoresSetting
from detcheck.utils.text import plural, quote
from detcheck.weights.pickles import items_at, value_at

# Where DefaultTrainer, SimpleTrainer and a plain loop put the state of their optimizer.
_OPTIMIZERS = (("trainer", "_trainer", "optimizer"), ("trainer", "optimizer"), ("optimizer",))


class FrozenRandomBackbone(Rule):
    """A model is trained without any weights, but its ResNet has `FrozenBN` layers or frozen stages.

    ## Why is this bad?
    `FrozenBN` is meant for pretrained weights. With random ones it normalizes nothing, so the loss usually becomes
    infinite or NaN within the first steps. The stages up to `FREEZE_AT` keep their random weights for ever; if that
    is the only problem, it is a note.

    ## Example
    ```python script
    cfg.MODEL.WEIGHTS = ""
    ```

    ## Fix
    Start from pretrained weights or, to train from scratch, use a norm that learns, and freeze nothing.
    ```python script
    cfg.MODEL.WEIGHTS = ""
    cfg.MODEL.RESNETS.NORM = "GN"
    cfg.MODEL.BACKBONE.FREEZE_AT = 0
    ```
    """

    name = "frozen-random-backbone"
    topic = Topic.MODEL


def _norm_and_frozen_stages(settings: Settings) -> tuple[Setting[object], Setting[int]]:
    """Raises `Unknown` if the backbone is not Detectron2's own ResNet."""
    depth = settings.resnet_depth
    if not isinstance(settings, LazySettings):
        return settings.setting("MODEL.RESNETS.NORM"), settings.setting("MODEL.BACKBONE.FREEZE_AT", int)
    resnet = depth.name.removesuffix(".stages.depth")
    return settings.argument(f"{resnet}.stages.norm", "BN"), settings.argument(f"{resnet}.freeze_at", 0, int)


@check(FrozenRandomBackbone, plan=ModelPlan)
def check_backbone_can_learn(run: Run[ModelPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    try:
        if not run.plan.starts_from_scratch or settings.additions:
            return
        settings.require_whole_model()
        weights = settings.get(Key.WEIGHTS)
        norm, freeze_at = _norm_and_frozen_stages(settings)
    except Unknown:
        return  # the checks of the weights, or the constraints on the model, report the reason
    place = norm.place if weights.is_default and not norm.is_default else weights.place
    if norm.value == "FrozenBN":
        outcome = degraded("normalizes nothing, and often fails with: FloatingPointError: Training has diverged")
        fix = f'set {weights.name} to pretrained weights, or set {norm.name} to "GN" and {freeze_at.name} to 0'
        yield FrozenRandomBackbone.at(place, f"{weights.name} is empty, but {norm}", outcome, fix=fix, related=[norm])
    elif freeze_at.value > 0:
        outcome = harmless(f"the first {plural(freeze_at.value, 'stage')} of the backbone will keep random weights")
        message = f"{weights.name} is empty, but {freeze_at}"
        yield FrozenRandomBackbone.at(place, message, outcome, fix=f"set {freeze_at.name} to 0", related=[freeze_at])


class _SavedState(Struct, frozen=True):
    """What a checkpoint says about its training."""

    place: Place
    steps_done: int | None
    learning_rates: list[float]  # one for each group of parameters, before the schedule is applied


def _length(settings: Settings) -> Setting[int]:
    return settings.setting("train.max_iter" if isinstance(settings, LazySettings) else "SOLVER.MAX_ITER", int)


def _learning_rate(settings: Settings) -> Setting[float]:
    return settings.setting("optimizer.lr" if isinstance(settings, LazySettings) else "SOLVER.BASE_LR", (int, float))


def _saved_state(run: Run[ModelPlan], resumption: Resumption) -> _SavedState:
    if resumption.earlier is not None:
        length = _length(resumption.earlier)
        rates = []
        with suppress(Unknown):  # the number of steps can still be compared
            rates = [_learning_rate(resumption.earlier).value]
        return _SavedState(length.place, length.value, rates)
    saved = run.weights_file(resumption.checkpoint).saved
    iteration = value_at(saved, "trainer", "iteration") or value_at(saved, "iteration")
    groups = [group for route in _OPTIMIZERS for group in items_at(saved, *route, "param_groups")]
    initial_rates = [value_at(group, "initial_lr") for group in groups]
    return _SavedState(
        place_in_checkpoint(run, resumption.checkpoint),
        iteration + 1 if isinstance(iteration, int) else None,
        [rate for rate in initial_rates if isinstance(rate, float)],
    )


@check(ResumeIgnoresSetting, plan=ModelPlan)
def check_resumed_training(run: Run[ModelPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    resumption = run.plan.resumption
    if resumption is None:
        return
    saved = _saved_state(run, resumption)
    reference = settings.get(Key.REFERENCE_WORLD_SIZE, int)
    if resumption.earlier is None and reference.value not in (0, run.plan.launch.devices):
        raise Unknown(f"{reference}, which scales the schedule of the resumed run", step=steps.TRY_TRAINING)
    new_run = f"set {settings.get(Key.WEIGHTS).name} to that checkpoint, and do not resume"
    length = _length(settings)
    if resumption.restores_iteration and saved.steps_done is not None and saved.steps_done >= length.value:
        yield ResumeIgnoresSetting.at(
            length,
            f"{length}, but the run resumes after {plural(saved.steps_done, 'step')}",
            degraded("trains no step"),
            fix=f"raise {length.name}; or, for a new training, {new_run}",
            related=[Related(saved.place, f"the last checkpoint is from iteration {saved.steps_done - 1}")],
        )
        return
    if not (resumption.restores_learning_rate and saved.learning_rates):
        return
    rate = _learning_rate(settings)
    if not any(math.isclose(rate.value, old, rel_tol=1e-6) for old in saved.learning_rates):
        old_rate = quote(Counter(saved.learning_rates).most_common(1)[0][0])
        yield ResumeIgnoresSetting.at(
            rate,
            f"{rate}, but the run resumes from a training with {old_rate}",
            degraded(f"still uses {old_rate}"),
            fix=f"to train with the new rate, {new_run}",
            related=[Related(saved.place, "the learning rate is restored from the last checkpoint")],
        )
