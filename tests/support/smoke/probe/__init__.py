"""The probe of a toy framework, whose whole interface is `toy.train`. Its imports work once it is copied."""

import sys
from types import SimpleNamespace

from ...common.probe.entry import run_entry
from ...common.probe.messages import Loaded, Scored, Stage

FILES = [f"images/{number}.png" for number in (1, 2, 3, 4)]


def run(probe):
    def train(load=len, step=lambda: 1.0, score=100.0, loaded=1, mismatched=(), facts=None, *, predicts=False):
        probe.hand_over(facts or {})
        probe.try_samples("shapes_train", FILES, lambda batch: load(FILES[batch[0]]))
        probe.send(Loaded("start.pth", loaded, list(mismatched), []))
        with probe.stage(Stage.STEP):
            probe.report_losses({"loss_cls": step()}, FILES[0])
        if predicts:
            probe.report_prediction()
        probe.send(Scored("shapes_val", "AP", score, 2))
        probe.finish()

    sys.modules["toy"] = SimpleNamespace(train=train)
    run_entry(probe.request.entry)
