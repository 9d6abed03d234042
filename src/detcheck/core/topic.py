"""What a rule is about. A topic is the word that follows "not checked:" in a report."""

from __future__ import annotations

from enum import Enum

from detcheck.core.coverage import MainCheck


class Topic(Enum):
    """Checks run, and their findings are listed, in this order."""

    SCRIPT = "part of the script", MainCheck.CONFIG
    CONFIG = "config", MainCheck.CONFIG
    NAMES = "names", MainCheck.CONFIG
    MODEL = "model", MainCheck.CONFIG
    SCHEDULE = "schedule", MainCheck.CONFIG
    TRAINING = "training", MainCheck.CONFIG
    EVALUATOR = "evaluator", MainCheck.CONFIG
    MAPPER = "mapper", MainCheck.READER
    READER = "reader inputs", MainCheck.READER
    BATCHES = "batches", MainCheck.READER
    REACH = "box sizes", MainCheck.READER
    RECALL = "limits on detections", MainCheck.READER
    CLASS_COUNT = "class count", MainCheck.CLASSES
    CATEGORIES = "categories", MainCheck.CLASSES
    ANNOTATIONS = "annotations", MainCheck.ANNOTATIONS
    KEYPOINTS = "keypoints", MainCheck.ANNOTATIONS
    OTHER_LABELS = "other labels", MainCheck.ANNOTATIONS
    IMAGES = "image files", MainCheck.IMAGES
    SOME_IMAGES = "some images", MainCheck.IMAGES
    OVERLAP = "images in two splits", MainCheck.IMAGES
    WEIGHTS = "weights", MainCheck.WEIGHTS
    SMOKE = "smoke test", MainCheck.READER

    def __init__(self, label: str, main_check: MainCheck) -> None:
        self.label = label
        self.main_check = main_check

    @property
    def hides_data(self) -> bool:
        """Whether a gap with this topic means that the run may read data that detcheck has not seen."""
        return self in _STOPPED_BY_A_GAP

    @property
    def stopped_checks(self) -> tuple[MainCheck, ...]:
        """The main checks that a gap with this topic affects."""
        return _STOPPED_BY_A_GAP.get(self, (self.main_check,))


_DATA_CHECKS = (MainCheck.CLASSES, MainCheck.ANNOTATIONS, MainCheck.IMAGES)
_STOPPED_BY_A_GAP = {
    Topic.ANNOTATIONS: _DATA_CHECKS,
    Topic.TRAINING: (*_DATA_CHECKS, MainCheck.READER),
    Topic.SCRIPT: tuple(MainCheck),
}
