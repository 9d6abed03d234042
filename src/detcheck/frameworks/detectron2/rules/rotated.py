"""Models for rotated boxes, whose parts, mapper and evaluator must all be those for five numbers."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2.outcomes import crashes, wrong_result
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names

_FOUR_FOR_FIVE = "ValueError: not enough values to unpack (expected 5, got 4)"


class RotatedMismatch(Rule):
    """A model is for rotated boxes, but one of its parts, its mapper or its evaluator is for upright boxes.

    ## Why is this bad?
    A rotated box has five numbers. `RRPN` and `RROIHeads` fail on boxes with four, and `DatasetMapper` makes every
    box upright, whatever its `bbox_mode`. `COCOEvaluator` reads the five numbers as corners, so its AP is wrong.

    ## Example
    ```yaml detectron2
    MODEL: {ROI_BOX_HEAD: {POOLER_TYPE: ROIAlignRotated}}
    ```

    ## Fix
    For rotated boxes, use all of `RRPN`, `RotatedAnchorGenerator`, `RROIHeads` and `ROIAlignRotated`, five
    `BBOX_REG_WEIGHTS`, a mapper that calls `annotations_to_instances_rotated`, and `RotatedCOCOEvaluator`.
    For upright boxes, use none of them.
    ```yaml detectron2
    MODEL: {ROI_BOX_HEAD: {POOLER_TYPE: ROIAlignV2}}
    ```
    """

    name = "rotated-mismatch"
    topic = Topic.MODEL


def _rotated_part(settings: Settings) -> Setting[str] | None:
    """Return the setting that makes the model one for rotated boxes, if it is known to have one."""
    for key, rotated in ((Key.PROPOSAL_GENERATOR, "RRPN"), (Key.ROI_HEADS, "RROIHeads")):
        try:
            if settings.has_roi_heads and settings.get(key).value == rotated:
                return settings.get(key)
        except Unknown:
            continue  # the constraints on the model report the reason
    return None


class _Part(Struct, frozen=True):
    setting: Setting[str]
    class_name: str  # Detectron2's class that it names, or that the user's class extends
    rotated_name: str

    @property
    def is_rotated(self) -> bool:
        return self.class_name == self.rotated_name


def _parts(settings: YacsSettings) -> list[_Part]:
    """Return the proposal generator, the ROI heads, the anchor generator and the pooler."""
    pooler = settings.setting("MODEL.ROI_BOX_HEAD.POOLER_TYPE", str)
    return [
        _Part(settings.get(Key.PROPOSAL_GENERATOR), settings.builtin_class(Key.PROPOSAL_GENERATOR), "RRPN"),
        _Part(settings.get(Key.ROI_HEADS), settings.builtin_class(Key.ROI_HEADS), "RROIHeads"),
        _Part(settings.anchor_generator_name, settings.require_builtin_anchors(), "RotatedAnchorGenerator"),
        _Part(pooler, pooler.value, "ROIAlignRotated"),
    ]


@check(RotatedMismatch, plan=YacsPlan)
def check_parts_agree(run: Run[YacsPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    try:
        settings.require_whole_model()
        if not (settings.has_roi_heads and settings.has_rpn):
            return
        parts = _parts(settings)
    except Unknown:
        return  # the constraints on the model report the reason
    generator, _, anchors, _ = parts
    if generator.class_name == "RPN" and anchors.is_rotated:
        return  # a constraint reports rotated anchors in a plain RPN
    rotated = [part.setting for part in parts if part.is_rotated]
    needed = [f"{part.setting.name}: {part.rotated_name}" for part in parts if not part.is_rotated]
    if not needed:
        yield from _invalid_settings(settings)
    elif rotated:
        message = f"{rotated[0]}, which is for rotated boxes, but other parts of the model are not"
        outcome = crashes("AssertionError, ValueError or RuntimeError, on the first image")
        yield RotatedMismatch.at(rotated[0], message, outcome, fix=f"also set {join_names(needed)}")


def _invalid_settings(settings: YacsSettings) -> Iterator[Finding]:
    heads = settings.get(Key.ROI_HEADS)
    for section in ("RPN", "ROI_BOX_HEAD"):
        weights = settings.setting(f"MODEL.{section}.BBOX_REG_WEIGHTS", list)
        if len(weights.value) != 5:
            message = f"{weights}, but a rotated box has five numbers"
            fix = "add a fifth weight, for the angle"
            yield RotatedMismatch.at(weights, message, crashes(_FOUR_FOR_FIVE), fix=fix, related=[heads])
    for branch in Branch:
        switch = settings.branch(branch)
        if switch.value:
            outcome = crashes("AssertionError: Mask/Keypoints not supported in Rotated ROIHeads.")
            fix = settings.remedies.remove_branch[branch]
            yield RotatedMismatch.at(switch, f"{switch}, but {heads}", outcome, fix=fix)


@check(RotatedMismatch, plan=ModelPlan)
def check_data_is_rotated(run: Run[ModelPlan]) -> Iterator[Finding]:
    plan = run.plan
    part = _rotated_part(plan.settings)
    if part is None:
        return
    opened = [split for split in plan.splits if split.opened]
    if any(split.role is Role.TRAIN and split.has_default_mapper for split in opened):
        outcome = crashes(_FOUR_FOR_FIVE)
        if plan.assumes_default_trainer:
            outcome = Outcome(Severity.WARNING, f"unless your trainer has its own mapper, {outcome.consequence}")
        message = f"{part}, which needs rotated boxes, but the default mapper gives upright ones"
        fix = "train with a mapper that calls detection_utils.annotations_to_instances_rotated"
        yield RotatedMismatch.at(part, message, outcome, fix=fix)
    if not plan.assumes_default_trainer and any(split.role is Role.EVAL and split.handling.scored for split in opened):
        message = f"{part}, which predicts rotated boxes, but COCOEvaluator scores them"
        outcome = wrong_result("reads their centers and sizes as corners, so the AP is wrong")
        yield RotatedMismatch.at(part, message, outcome, fix="use RotatedCOCOEvaluator")
