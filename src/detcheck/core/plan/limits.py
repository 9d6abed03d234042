"""The steps between a model's raw output and its score that drop correct detections."""

from __future__ import annotations

from enum import Enum

from msgspec import Struct

from detcheck.core.setting import Setting


class Per(Enum):
    """The group in which a limit counts. Classes and feature levels are counted in each image."""

    IMAGE = "image"
    CLASS = "class"
    LEVEL = "feature level"


class TopK(Struct, frozen=True):
    """Only the boxes with the highest scores are kept. A negative number is no limit."""

    setting: Setting[int]
    noun: str = "detection"  # what it counts
    per: Per = Per.IMAGE
    applies_to_training: bool = False  # as the queries of a transformer do, so it cannot be raised afterwards
    fix: str = ""  # replaces the advice to raise the setting; {count} stands for the number that is needed


class Nms(Struct, frozen=True):
    """Of two boxes that overlap by more than `max_iou`, only one is kept."""

    setting: Setting[float]
    max_iou: float
    per_class: bool = True
    adds_pixel: bool = False  # it computes the width of a box as x2 - x1 + 1
    fix: str = ""  # replaces the advice to raise the setting


Limit = TopK | Nms


def hard_nms(threshold: Setting[float]) -> Nms:
    """Return the usual NMS, which compares the IoU of two boxes of one class with this setting."""
    return Nms(threshold, threshold.value)
