"""Finds keys that are set after the model or the trainer that reads them has been built."""

from __future__ import annotations

from detcheck.core.place import Place, Related
from detcheck.frameworks.detectron2.outcomes import degraded
from detcheck.frameworks.detectron2.script.cfg import Section
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.rules import LateSetting
from detcheck.frameworks.detectron2.script.trace import ModelRun
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.tracked import Slot
from detcheck.pyeval.values import is_known
from detcheck.utils.patterns import regex
from detcheck.utils.text import quote

_READ_BY_MODEL = regex(r"MODEL\.(?!WEIGHTS|DEVICE).*|TEST\.DETECTIONS_PER_IMAGE")
_READ_BY_TRAINER = regex(
    r"MODEL\.(?!WEIGHTS|DEVICE|.*_TEST$).*|SOLVER\..*|DATASETS\.TRAIN|INPUT\.(.*_TRAIN|CROP\..*|RANDOM_FLIP)"
    r"|OUTPUT_DIR|TEST\.EVAL_PERIOD|MODEL\.WEIGHTS"
)


class LateSettings:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._provisional: set[Place] = set()  # reported values that may still be meant for a later model

    def report(
        self, interpreter: Interpreter, run: ModelRun, old_slots: dict[str, Slot], cfg: Section, *, trains: bool
    ) -> None:
        """Report each key of the cfg that has changed since a model was built from `old_slots`."""
        interpreter.spend(50)
        keys_read_early = _READ_BY_TRAINER if trains else _READ_BY_MODEL
        for name, slot in cfg.leaves():
            old = old_slots.get(name)
            if old is None or not slot.is_assigned or slot.is_consumed or not keys_read_early.fullmatch(name):
                continue
            if not is_known([old.value, slot.value]):
                continue
            before = old.node(interpreter).plain()
            after = slot.node(interpreter).plain()
            if before == after:
                continue
            finding = LateSetting.at(
                slot.place,
                f"{name} is set to {quote(after)} after the model is built",
                degraded(f"still uses {quote(before)}"),
                fix=_fix(name, run, trains=trains),
                related=[Related(run.place, "the cfg is read here; later changes have no effect")],
            )
            self._context.report(interpreter, finding)
            if not trains or name == "MODEL.WEIGHTS":
                self._provisional.add(slot.place)

    def withdraw(self, place: Place) -> None:
        """Remove the finding for the value at this place, because a later model is built with it."""
        if place in self._provisional:
            self._provisional.remove(place)
            trace = self._context.trace
            trace.findings = [
                finding for finding in trace.findings if finding.rule != LateSetting.name or finding.place != place
            ]


def _fix(key: str, run: ModelRun, *, trains: bool) -> str:
    """Return advice that neither changes a finished training nor cuts off the detections that AP is computed from."""
    if key == "MODEL.WEIGHTS":
        return "to start the training from these weights, set them before resume_or_load()"
    if trains:
        return "move this line above the one that builds the trainer"
    if key.endswith("SCORE_THRESH_TEST") and not run.is_predictor:
        return "keep the low threshold for the evaluation; to predict with this one, build a DefaultPredictor below it"
    return "to use this value, build a new predictor or model after this line"
