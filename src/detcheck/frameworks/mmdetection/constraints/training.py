"""Loops, optimizers, schedulers and hooks."""

from __future__ import annotations

from detcheck.core.constraints.requirement import Violation
from detcheck.core.constraints.table import Constraint, is_on
from detcheck.core.constraints.types import either, integer, list_of, mapping, null, number, string
from detcheck.core.constraints.values import computed_by, required, satisfies
from detcheck.core.launch import Phase
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.constraints.requirements import COUNT, NUMBER, PRESENT, only_keys, optional, rows

_SCHEDULERS = ("LinearLR", "ConstantLR", "MultiStepLR", "StepLR", "CosineAnnealingLR", "QuadraticWarmupLR", "PolyLR")
_OPTIMIZERS = ("SGD", "Adam", "AdamW")
_WRAPPERS = ("OptimWrapper", "AmpOptimWrapper")
_LOOPS = ("EpochBasedTrainLoop", "IterBasedTrainLoop")
_PRIORITIES = ("HIGHEST", "VERY_HIGH", "HIGH", "ABOVE_NORMAL", "NORMAL", "BELOW_NORMAL", "LOW", "VERY_LOW", "LOWEST")
_CONVERTED_TO_FLOAT = either(NUMBER, string()).described_as("a number")
_LENGTH = satisfies("be a whole number > 0", lambda length: number(above=0).accepts(length) and length % 1 == 0)
_RULE = satisfies("be 'greater', 'less' or None", lambda rule: rule in ("greater", "less", None))
_NOT_ZERO = satisfies("not be 0", lambda value: value != 0)
_NO_TRAINING = "ValueError, TypeError or AssertionError, or it ends without a step"


def _before_end(scheduler: Part, key: str) -> Violation | None:
    end = scheduler.setting("end", float)
    return Violation("be lower", because=[end]) if scheduler.value(key, float) >= end.value else None


def _is_priority(value: object) -> bool:
    return str(value).upper() in _PRIORITIES or optional(integer(at_least=0, at_most=100)).accepts(value)


def _clips_norm(clipping: Part) -> bool:
    return clipping.kind in ("", "norm")


def _validates(loop: Part) -> bool:
    return loop.parent is not None and loop.parent.is_set("val_cfg")


def _watches_one_score(hook: Part) -> bool:
    return hook.is_set("save_best") and not isinstance(hook.get("rule"), list)


def _scales_decay(optimizer: Part) -> bool:
    return optimizer.parent is not None and optimizer.parent.get("paramwise_cfg.bias_decay_mult") is not None


ROWS = [
    Constraint("EpochBasedTrainLoop", "max_epochs", _LENGTH, error=_NO_TRAINING),
    Constraint("IterBasedTrainLoop", "max_iters", _LENGTH, error=_NO_TRAINING),
    Constraint(_LOOPS, "val_interval", NUMBER, when=_validates),
    Constraint(_LOOPS, "val_interval", _NOT_ZERO, when=_validates, error="ZeroDivisionError"),
    Constraint(_OPTIMIZERS, "lr", number(at_least=0), error="TypeError or ValueError: Invalid learning rate"),
    Constraint("SGD", "lr", PRESENT, versions="torch<2.2", error="ValueError or TypeError"),
    *rows(_OPTIMIZERS, weight_decay=number(at_least=0)),
    Constraint(
        _OPTIMIZERS, "weight_decay", PRESENT, when=_scales_decay, error="ValueError: base_wd should not be None"
    ),
    *rows("SGD", momentum=number(at_least=0)),
    *rows(_WRAPPERS, optimizer=mapping(), accumulative_counts=number(above=0)),
    *rows(
        _WRAPPERS, clip_grad=only_keys("type", "max_norm", "norm_type", "clip_value", "error_if_nonfinite", "foreach")
    ),
    Constraint("clip_grad", "max_norm", required(), when=_clips_norm),
    *rows("clip_grad", max_norm=_CONVERTED_TO_FLOAT, norm_type=_CONVERTED_TO_FLOAT),
    *rows("paramwise_cfg", bias_lr_mult=optional(NUMBER), bias_decay_mult=optional(NUMBER)),
    *rows(_SCHEDULERS, begin=NUMBER, end=NUMBER),
    Constraint(_SCHEDULERS, "begin", computed_by(_before_end), error="ValueError: end should be larger than begin"),
    Constraint("LinearLR", "start_factor", number(above=0, at_most=1), error="ValueError or ZeroDivisionError"),
    *rows("LinearLR", end_factor=number(at_least=0, at_most=1)),
    *rows("ConstantLR", factor=number(at_least=0, at_most=1)),
    *rows("StepLR", step_size=NUMBER, gamma=NUMBER),
    Constraint("StepLR", "step_size", _NOT_ZERO, error="ZeroDivisionError, when the scheduler first steps"),
    Constraint("CosineAnnealingLR", "eta_min", null(), when=is_on("eta_min_ratio"), because="eta_min_ratio"),
    *rows("MultiStepLR", milestones=optional(list_of(NUMBER)), gamma=NUMBER),
    *rows("LoggerHook", interval=COUNT),
    *rows("CheckpointHook", Phase.TRAIN, interval=NUMBER, max_keep_ckpts=NUMBER),
    *rows("CheckpointHook", save_best=optional(either(string(), list_of(string())))),
    Constraint("CheckpointHook", "rule", _RULE, when=_watches_one_score, error="KeyError or AssertionError"),
    *rows("EarlyStoppingHook", rule=_RULE),
    *rows("YOLOXModeSwitchHook", Phase.TRAIN, num_last_epochs=NUMBER),
    *rows("EMAHook", momentum=number(above=0, below=1)),
    *rows("EMAHook", ema_type=string()),
    *rows(("EMAHook", "YOLOXModeSwitchHook"), priority=satisfies("be 0 to 100, or a name such as 'LOW'", _is_priority)),
]
