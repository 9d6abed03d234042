"""Values of a type or a spelling that Detectron2 does not take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from detcheck.findings import Finding, Unknown
from detcheck.frameworks.detectron2.outcomes import crash
from detcheck.frameworks.detectron2.plan import YacsPlan
from detcheck.frameworks.detectron2.settings import REGISTERED
from detcheck.rules.engine import rule
from detcheck.rules.run import Run
from detcheck.words import listed, near_miss, shown

_KINDS = {bool: "True or False", int: "an integer", float: "a float", str: "text", list: "a list", dict: "a section"}
_SCHEDULERS = ("WarmupMultiStepLR", "WarmupCosineLR", "WarmupStepWithFixedGammaLR")
_SAMPLERS = ("TrainingSampler", "RepeatFactorTrainingSampler", "RandomSubsetTrainingSampler", "WeightedTrainingSampler")
_CROPS = ("relative_range", "relative", "absolute", "absolute_range")
# What training accepts, and the key that must be true for it to be read.
_CHOICES: dict[str, tuple[tuple[object, ...], str | None]] = {
    "INPUT.MASK_FORMAT": (("polygon", "bitmask"), "MODEL.MASK_ON"),
    "INPUT.RANDOM_FLIP": (("horizontal", "vertical", "none"), None),
    "INPUT.MIN_SIZE_TRAIN_SAMPLING": (("choice", "range"), None),
    "INPUT.CROP.TYPE": (_CROPS, "INPUT.CROP.ENABLED"),
    "SOLVER.WARMUP_METHOD": (("linear", "constant"), None),
    "SOLVER.CLIP_GRADIENTS.CLIP_TYPE": (("value", "norm"), "SOLVER.CLIP_GRADIENTS.ENABLED"),
    "SOLVER.LR_SCHEDULER_NAME": (_SCHEDULERS, None),
    "DATALOADER.SAMPLER_TRAIN": (_SAMPLERS, None),
}
# A trainer of the user's often adds to these.
_OPEN = ("SOLVER.LR_SCHEDULER_NAME", "DATALOADER.SAMPLER_TRAIN", "SOLVER.CLIP_GRADIENTS.CLIP_TYPE")
# What an assignment in Python lets through, and training then fails on.
_ASSIGNED: dict[str, tuple[type, str]] = {
    "SOLVER.MAX_ITER": (int, "TypeError: 'float' object cannot be interpreted as an integer"),
    "SOLVER.STEPS": (list, "TypeError: 'int' object is not iterable"),
    "MODEL.ROI_HEADS.NUM_CLASSES": (int, "TypeError, on building the head"),
}


@rule("config")
def type_mismatch(run: Run[YacsPlan]) -> Iterator[Finding]:
    """A value is not of its default's type.

    A merge takes no integer for a float and no float for an integer, so `BASE_LR: 1` and `MAX_ITER: 3e3` both fail.
    `("train")` is text; a tuple of one needs its comma. An assignment in Python is not compared, and fails later.
    """
    plan = run.plan
    for name, node in plan.resolved.mistyped.items():
        default: Any = plan.resolved.defaults
        for key in name.split("."):
            default = default.get(key) if isinstance(default, dict) else None
        error = f"ValueError: Type mismatch for config key: {name}"
        yield Finding(node.place, _message(name, node.plain(), type(default)), crash(error), _fix(node.value, default))
    if not plan.is_live:
        return
    rules = dict(_ASSIGNED) if plan.launch.mode.trains else {}
    if plan.launch.mode.trains or plan.launch.mode.evaluates:
        rules["DATASETS.TEST"] = list, "KeyError, after training, as each letter is taken for a dataset's name"
    for name, (kind, error) in rules.items():
        with suppress(Unknown):
            setting = plan.settings.setting(name)
            if not isinstance(setting.value, kind) and setting.value != "" and _is_read(plan, name):
                message = _message(name, setting.value, kind)
                yield Finding(setting.place, message, crash(error), _fix(setting.value, kind()))


def _is_read(plan: YacsPlan, name: str) -> bool:
    if name == "SOLVER.STEPS":
        return bool(plan.settings["SOLVER.LR_SCHEDULER_NAME"] == "WarmupMultiStepLR")
    return "ROI_HEADS" not in name or plan.settings.has_roi_heads


def _message(name: str, value: object, kind: type) -> str:
    return f"{name} is {shown(value)}, but must be {_KINDS.get(kind, 'of another type')}"


def _fix(value: object, default: object) -> str:
    if isinstance(default, list):
        if isinstance(value, str) and value.startswith("("):
            return 'put each name in quotes, as in ("name",)'
        return f"write ({shown(value)},), with the comma"
    if type(default) is float and type(value) is int:
        return f"write {value}.0"
    if type(default) is int and isinstance(value, float) and math.isfinite(value):
        return f"write {int(value)}"
    return "" if isinstance(default, dict) or not default else f"the default is {shown(default)}"


@rule("config", each=lambda run: list(_CHOICES) if run.plan.launch.mode.trains else [])
def invalid_value(run: Run[YacsPlan], key: str) -> Iterator[Finding]:
    """A setting that takes one of a few words has another, such as `MASK_FORMAT: "rle"`."""
    settings, (choices, switch) = run.plan.settings, _CHOICES[key]
    setting = settings.setting(key)
    if setting.value in choices or (switch and not settings[switch]):
        return
    meant = near_miss(str(setting.value), map(str, choices))
    if settings.additions or (key in _OPEN and not meant):
        raise Unknown(f"{setting}, which your code may add")
    fix = f'write "{meant}"' if meant and setting.value else f"the choices are {listed(map(shown, choices))}"
    yield Finding(setting.place, f"{setting}, which is not a choice", crash("AssertionError or ValueError"), fix)


@rule("config")
def unknown_name(run: Run[YacsPlan]) -> Iterator[Finding]:
    """The name of a class is a slip of one that Detectron2 registers. Any other name may be your own."""
    for key, names in REGISTERED.items():
        with suppress(Unknown):
            setting = run.plan.settings.setting(key, str)
            is_used = key in ("MODEL.META_ARCHITECTURE", "MODEL.BACKBONE.NAME") or not run.plan.settings.additions
            if is_used and setting.value not in names and (meant := near_miss(setting.value, names)):
                outcome = crash(f"KeyError: No object named '{setting.value}' found in the registry!")
                yield Finding(setting.place, f"{setting}, which is not registered", outcome, f"did you mean {meant}?")
