"""Values of a type or a spelling that Detectron2 does not take."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from detcheck.findings import Assign, Finding, Related, Unknown
from detcheck.frameworks.detectron2 import refusals
from detcheck.frameworks.detectron2.demands import CHOICES, OF_TESTING, OF_THE_MODEL, OF_TRAINING, Choice, Demand
from detcheck.frameworks.detectron2.outcomes import crash
from detcheck.frameworks.detectron2.parts import BUILDS_CLASS
from detcheck.frameworks.detectron2.plan import YacsPlan
from detcheck.frameworks.detectron2.resolver import DEFAULT
from detcheck.frameworks.detectron2.settings import Settings, slip_of
from detcheck.plan import Role, Setting
from detcheck.rules.engine import rule
from detcheck.rules.run import Run
from detcheck.words import listed, near_miss, shown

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
        yield refusals.mistyped_in_merge(name, node, default)
    if not plan.is_assigned:
        return
    with suppress(Unknown):
        if (tests := plan.tests) and tests.value and not isinstance(tests.value, (list, tuple)):
            outcome = crash("KeyError, after training, as each letter is taken for a dataset's name")
            yield refusals.mistyped(tests, [], outcome)
    for name, (kind, error) in _ASSIGNED.items() if plan.launch.mode.trains else ():
        with suppress(Unknown):
            setting = plan.settings.setting(name)
            if not isinstance(setting.value, kind) and setting.value != "" and _is_read(plan, name):
                yield refusals.mistyped(setting, kind(), crash(error))


def _is_read(plan: YacsPlan, name: str) -> bool:
    if name == "SOLVER.STEPS":
        return bool(plan.settings["SOLVER.LR_SCHEDULER_NAME"] == "WarmupMultiStepLR")
    return "ROI_HEADS" not in name or plan.settings.has_roi_heads


def _demands(run: Run[YacsPlan]) -> list[Choice | Demand]:
    mode = run.plan.launch.mode
    tests = not mode.trains or any(split.opened and split.role is Role.EVAL for split in run.plan.splits)
    choices = [choice for choice in CHOICES if mode.trains or not choice.in_training]
    return [*choices, *OF_THE_MODEL, *OF_TRAINING * mode.trains, *OF_TESTING * tests]


@rule("config", each=_demands)
def invalid_value(run: Run[YacsPlan], demand: Choice | Demand) -> Iterator[Finding]:
    """A value is one that Detectron2 stops on, alone or beside another.

    `MASK_FORMAT: "rle"` is no choice, a crop in pixels needs an absolute `CROP.TYPE`, and R-18 needs 64 channels.
    Only the parts that the config builds are looked at.
    """
    settings = run.plan.settings
    if not settings.has_stock_mapper:
        raise Unknown("code built on Detectron2 may take other values")
    if demand.key.startswith("INPUT.") and not all(split.handling.stock_mapper for split in run.plan.splits):
        raise Unknown("a mapper of your own may take other values")
    if demand.key.startswith("MODEL."):
        settings.require_whole_model()
    if demand.key not in settings.config.mistyped and demand.when(settings):
        setting = settings.setting(demand.key)
        yield from _no_choice(setting, demand) if isinstance(demand, Choice) else _unmet(settings, setting, demand)


def _no_choice(setting: Setting[Any], choice: Choice) -> Iterator[Finding]:
    if setting.value in choice.words or (setting.value is None and choice.key.endswith((".NORM", ".FORMAT"))):
        return
    meant = near_miss(str(setting.value), filter(None, choice.words))
    if choice.is_open and not meant:
        raise Unknown(f"{setting}, which your code may add")
    fix = f'write "{meant}"' if meant else f"the choices are {listed(map(shown, choice.words), 15)}"
    outcome = crash("AssertionError, KeyError or ValueError, on that word")
    yield Finding(setting.place, f"{setting}, which is not a choice", outcome, fix)


def _unmet(settings: Settings, setting: Setting[Any], demand: Demand) -> Iterator[Finding]:
    try:
        if demand.holds(setting.value, settings):
            return
    except (TypeError, ValueError, LookupError):
        raise Unknown(f"{setting}, which is not of its usual form") from None
    message, outcome = f"{setting}, but must {demand.must}", crash(demand.error)
    if demand.cause is None:
        yield Finding(setting.place, message, outcome)
        return
    cause = settings.setting(demand.cause)
    # The line to look at is the one that was changed: in the config itself, if either is.
    first, second = sorted(
        [setting, cause], key=lambda one: one.place.path != settings.config.path or one.place.route == DEFAULT
    )
    yield Finding(first.place, f"{message}, since {cause}", outcome, related=[Related(second.place, str(second))])


@rule("config")
def unknown_name(run: Run[YacsPlan]) -> Iterator[Finding]:
    """The name of a class is a slip of one that Detectron2 registers. Any other name may be your own."""
    settings = run.plan.settings
    for key, is_built in BUILDS_CLASS.items():
        with suppress(Unknown):
            setting = settings.setting(key, str)
            if (meant := slip_of(key, setting.value)) and is_built(settings):
                outcome = crash(f"KeyError: No object named '{setting.value}' found in the registry!")
                yield Finding(
                    setting.place,
                    f"{setting}, which is not registered",
                    outcome,
                    f"did you mean {meant}?",
                    edit=Assign(setting, meant),
                )
