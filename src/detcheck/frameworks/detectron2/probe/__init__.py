"""Detectron2's probe. The user's own loop runs, but on the CPU, on chosen samples, and for one step only.

`watchers` note in a `Seen` what the script sets up. `takeover` acts when it starts to train, evaluate or predict.
"""

from __future__ import annotations

from ...common.probe.driver import Probe
from ...common.probe.entry import run_entry
from . import cpu, stock, watchers
from .seen import Seen
from .takeover import Takeover


def run(probe: Probe) -> None:
    seen = Seen()
    takeover = Takeover(probe, seen)
    cpu.install()
    watchers.install(probe, seen)
    takeover.install()
    entry = probe.request.entry
    try:
        if entry.script or entry.module:
            run_entry(entry)
        else:
            stock.run(probe.request.details)
    except Exception:
        takeover.hand_over_before_failure()
        raise
    takeover.script_has_ended()
