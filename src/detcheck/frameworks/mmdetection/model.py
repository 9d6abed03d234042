"""Where a model has its class counts, and what it needs from its samples."""

from __future__ import annotations

from functools import cached_property

from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.mmdetection.components import TRY_TRAINING, Part
from detcheck.frameworks.mmdetection.outcomes import crashes, wrong_result

# The classes whose values and shapes are checked.
ONE_STAGE_DETECTORS = ("RetinaNet", "FCOS", "ATSS", "GFL", "YOLOX", "RTMDet", "DETR")
TWO_STAGE_DETECTORS = ("FasterRCNN", "MaskRCNN", "CascadeRCNN")
DETECTORS = (*ONE_STAGE_DETECTORS, *TWO_STAGE_DETECTORS)
CSP_BACKBONES = ("CSPDarknet", "CSPNeXt")
FPNS = ("FPN", "PAFPN")
CSP_NECKS = ("YOLOXPAFPN", "CSPNeXtPAFPN")
DENSE_HEADS = ("RetinaHead", "RPNHead", "FCOSHead", "ATSSHead", "GFLHead", "YOLOXHead", "RTMDetSepBNHead")
ROI_HEADS = ("StandardRoIHead", "CascadeRoIHead")
BOX_HEADS = ("Shared2FCBBoxHead", "Shared4Conv1FCBBoxHead")

_INDEXES_BY_LABEL = ("YOLOXHead", "RTMDetHead", "DINOHead", "YOLOV3Head", "CenterNetHead", "SOLOHead")


class Model:
    """The detector of a config. A tracker or a semi-supervised model has it under `detector`."""

    def __init__(self, root: Part) -> None:
        self.root = root

    @cached_property
    def detector(self) -> Part:
        model = self.root.child("model")
        return next(iter(model.parts("detector")), model)

    def _heads(self, key: str) -> list[Part]:
        owners = [*self.detector.parts("roi_head"), self.detector]
        return [head for owner in owners for head in owner.parts(key)]

    @cached_property
    def box_heads(self) -> list[Part]:
        return self._heads("bbox_head")

    @cached_property
    def mask_heads(self) -> list[Part]:
        return self._heads("mask_head")

    @property
    def predicts_masks(self) -> bool | None:
        """Whether it predicts a mask for each object, and so is trained on masks. It is None for an unknown model."""
        if self.detector.spec is None:
            return None
        if any(head.kind for head in self.mask_heads) or any(head.is_a("RTMDetInsHead") for head in self.box_heads):
            return True
        parts = [*self.detector.parts("roi_head"), *self.box_heads]
        return False if self.box_heads and all(part.spec for part in parts) else None

    @cached_property
    def class_heads(self) -> list[Part]:
        """The heads that predict the class of an object. It is empty for a model that has no fixed classes."""
        if self.detector.is_a("RPN") or self.detector.is_set("language_model"):
            return []
        heads = self.box_heads or self.mask_heads or self.detector.parts("panoptic_head")
        if not heads:
            raise Unknown(f"it is not known where {self.detector.label} has its class count", step=TRY_TRAINING)
        return heads

    def if_too_few(self, role: Role, label: int) -> Outcome:
        head = self.class_heads[0]
        if role is not Role.TRAIN:
            return wrong_result("can never predict those classes")
        if label == class_count(head).value and not (head.is_a(*_INDEXES_BY_LABEL) or self.mask_heads):
            return wrong_result("takes that label for the background, so the class is never learned")
        return crashes("IndexError or RuntimeError; on a GPU, a device-side assert")


def class_count(head: Part) -> Setting[int]:
    return head.setting("num_things_classes" if head.key == "panoptic_head" else "num_classes", int)
