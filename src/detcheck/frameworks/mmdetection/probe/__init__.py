"""The probe of MMDetection 3.x, which runs in the training environment. See `common/probe/`."""

from __future__ import annotations

from ...common.probe.driver import Probe
from ...common.probe.entry import run_entry
from ...common.probe.excuses import CannotTry
from . import isolation, stock
from .takeover import Takeover
from .weights import WeightsWatcher


def run(probe: Probe) -> None:
    request = probe.request
    isolation.install()
    shared_excuse_for = probe.excuse_for
    probe.excuse_for = lambda error: isolation.excuse_for(error, request.details["devices"]) or shared_excuse_for(error)
    Takeover(probe, WeightsWatcher(probe))
    if request.entry.script or request.entry.module:
        run_entry(request.entry)
    else:
        stock.main(**request.details["stock"])
    step = "give a command that calls train(), val() or test() of a Runner"
    raise CannotTry("the script has ended, and has neither trained nor evaluated", step)
