"""The probe of PaddleDetection 2.x, which runs in the training environment. See `common/probe/`."""

from __future__ import annotations

import importlib
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.entry import run_entry
from ...common.probe.excuses import CannotTry
from ...common.probe.later_lines import TRY_A_SHORT_RUN
from ...common.probe.messages import Stage
from ...common.probe.patching import when_imported
from . import stock


def run(probe: Probe) -> None:
    request = probe.request
    when_imported("paddle", partial(_take_over, probe))
    if request.entry.script or request.entry.module:
        run_entry(request.entry)
    else:
        _import_paddle_after_zlib(probe)
        stock.main(request.entry.arguments, trains=request.details["trains"])
    if probe.is_after_training:
        raise CannotTry("the lines after the training have not called evaluate() of a Trainer", TRY_A_SHORT_RUN)
    step = "give a command that calls train() or evaluate() of a Trainer"
    raise CannotTry("the script has ended before a training or an evaluation", step)


def _take_over(probe: Probe, _paddle: Any) -> None:
    """These modules load zlib. Before Paddle, that would hide a crash which depends on the order of the imports."""
    from . import isolation
    from .trainers import Takeover
    from .weights import WeightsWatcher

    isolation.install()
    shared_excuse_for = probe.excuse_for
    probe.excuse_for = lambda error: isolation.excuse_for(error) or shared_excuse_for(error)
    Takeover(probe, WeightsWatcher(probe))


def _import_paddle_after_zlib(probe: Probe) -> None:
    """Without a script, the order of the imports is not known. Take one that works, and say if it matters."""
    for name in ("zlib", "pyclipper"):
        with suppress(ImportError):
            importlib.import_module(name)
    importlib.import_module("paddle")
    if _paddle_has_its_own_zlib():
        reason = "this build of Paddle has its own zlib, and may crash in a script that imports paddle before zlib"
        probe.not_checked(Stage.SCRIPT, reason, "give the training command after --")


def _paddle_has_its_own_zlib() -> bool:
    addresses = set()
    for name, module in list(sys.modules.items()):
        if name == "zlib" or name.endswith(".libpaddle"):
            with suppress(ImportError, AttributeError, OSError):  # it is built in, or does not export this function
                import ctypes

                addresses.add(ctypes.cast(ctypes.CDLL(module.__file__).inflateReset2, ctypes.c_void_p).value)
    return len(addresses) > 1
