"""The probe of PaddleDetection 2.x, which runs in the training environment. See `common/probe/`."""

from __future__ import annotations

import importlib
from contextlib import suppress

from ...common.probe.driver import Probe
from ...common.probe.entry import run_entry
from ...common.probe.excuses import CannotTry
from . import isolation, stock
from .trainers import Takeover
from .weights import WeightsWatcher


def run(probe: Probe) -> None:
    request = probe.request
    if request.details["is_bare_config"]:
        # Some builds of Paddle bring their own zlib. These modules crash the interpreter if they are loaded after it.
        for name in ("zlib", "pyclipper"):
            with suppress(ImportError):
                importlib.import_module(name)
    isolation.install()
    shared_excuse_for = probe.excuse_for
    probe.excuse_for = lambda error: isolation.excuse_for(error) or shared_excuse_for(error)
    Takeover(probe, WeightsWatcher(probe))
    if request.entry.script or request.entry.module:
        run_entry(request.entry)
    else:
        stock.main(request.entry.arguments, trains=request.details["trains"])
    step = "give a command that calls train() or evaluate() of a Trainer"
    raise CannotTry("the script has ended, and has neither trained nor evaluated", step)
