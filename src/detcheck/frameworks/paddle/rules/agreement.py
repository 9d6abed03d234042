"""Checks of values that are written in two places, such as a reader and the model, and that must be equal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from msgspec import Struct

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome
from detcheck.core.place import Related
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.modeling.levels import Levels, backbone_levels
from detcheck.frameworks.paddle.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.paddle.pipeline.needs import WRONG_CHANNELS
from detcheck.frameworks.paddle.pipeline.readers import Reader
from detcheck.frameworks.paddle.rules.subjects import training_readers
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.rules.checks import check
from detcheck.rules.config.model import AnchorMismatch, ChannelMismatch, LevelMismatch
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import plural

UNEQUAL_SHAPES = crashes("ValueError: (InvalidArgument), about two shapes that do not match")


class _Argument(Struct, frozen=True):
    """An argument of every component of one kind."""

    kind: str
    key: str

    def owners_in(self, components: Iterable[PaddleComponent]) -> list[PaddleComponent]:
        return [component for component in components if component.kind == self.kind]


class _LevelList(Struct, frozen=True):
    """An argument that has an entry for each feature level."""

    key: str
    necks: tuple[str, ...]  # the necks that keep the levels of the backbone
    is_coarsest_first: bool = False
    has_strides: bool = True  # its entries are the strides


# An argument of an operator, and the argument of a module that must be equal to it.
_STRIDES = [
    (_Argument("Gt2YoloTarget", "downsample_ratios"), _Argument("YOLOv3Loss", "downsample")),
    (_Argument("Gt2FCOSTarget", "downsample_ratios"), _Argument("FCOSHead", "fpn_stride")),
    (_Argument("Gt2GFLTarget", "downsample_ratios"), _Argument("GFLHead", "fpn_stride")),
    (_Argument("Gt2TTFTarget", "down_ratio"), _Argument("TTFHead", "down_ratio")),
    (_Argument("Gt2Solov2Target", "num_grids"), _Argument("SOLOv2Head", "num_grids")),
]

# The number of channels that a module gives, and the number that the next module expects.
_CHANNELS = [
    (_Argument("FPN", "out_channel"), _Argument("FCOSFeat", "feat_in")),
    (_Argument("FPN", "out_channel"), _Argument("RetinaFeat", "feat_in")),
    (_Argument("LCPAN", "out_channels"), _Argument("PicoFeat", "feat_in")),
    (_Argument("CSPPAN", "out_channels"), _Argument("PicoFeat", "feat_in")),
    (_Argument("FCOSFeat", "feat_out"), _Argument("GFLHead", "feat_in_chan")),
    (_Argument("PicoFeat", "feat_out"), _Argument("PicoHead", "feat_in_chan")),
    (_Argument("PicoFeat", "feat_out"), _Argument("PicoHeadV2", "feat_in_chan")),
]

_YOLO_NECKS = ("YOLOv3FPN", "PPYOLOFPN", "PPYOLOTinyFPN", "PPYOLOPAN")
_LEVEL_LISTS = {
    "YOLOv3Head": _LevelList("anchor_masks", _YOLO_NECKS, is_coarsest_first=True, has_strides=False),
    "PPYOLOEHead": _LevelList("fpn_strides", ("CustomCSPPAN",), is_coarsest_first=True),
    **dict.fromkeys(("AnchorGenerator", "RetinaAnchorGenerator"), _LevelList("strides", ("FPN",))),
    **dict.fromkeys(("FCOSHead", "GFLHead"), _LevelList("fpn_stride", ("FPN",))),
}


def disagreement(rule: type[Rule], first: Setting[object], second: Setting[object], outcome: Outcome) -> Finding:
    """Return the finding for two settings that must be equal. It points at the first one."""
    related = [Related(second.place, "this is the other value")]
    return rule.at(first, f"{first}, but {second}", outcome, fix="set both to the same value", related=related)


@check(AnchorMismatch, plan=DynamicPlan, each=training_readers)
def check_yolo_anchors(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    heads = [module for module in run.plan.cfg.modules if module.kind == "YOLOv3Head"]
    for target, head in zip(reader.steps_of_kind("Gt2YoloTarget"), heads, strict=False):
        no_anchor = crashes("IndexError")
        if _lacks_an_anchor(head):
            yield _mask_out_of_range(head, no_anchor)
        elif _lacks_an_anchor(target) and target.value("iou_thresh", float) < 1:
            yield _mask_out_of_range(target, no_anchor)  # only then does the operator look up each index
        elif finding := _different_anchors(target, head):
            yield finding
        elif _lacks_an_anchor(target):
            yield _mask_out_of_range(target, degraded("never trains the head's anchor at that index"))


def _masks(component: PaddleComponent) -> Setting[list[list[int]]]:
    return component.setting("anchor_masks", list[list[int]])


def _anchors(component: PaddleComponent) -> Setting[list[list[float]]]:
    return component.setting("anchors", list[list[float]])


def _lacks_an_anchor(component: PaddleComponent) -> bool:
    return any(None in level for level in _anchors_by_level(component))


def _mask_out_of_range(component: PaddleComponent, outcome: Outcome) -> Finding:
    masks = _masks(component)
    anchors = _anchors(component)
    message = f"{masks}, but {anchors.name} has {plural(len(anchors.value), 'anchor')}"
    return AnchorMismatch.at(masks, message, outcome, fix="count the anchors from 0, or add the missing anchors")


def _different_anchors(target: PaddleComponent, head: PaddleComponent) -> Finding | None:
    of_target = _anchors_by_level(target)
    of_head = _anchors_by_level(head)
    if list(map(len, of_target)) != list(map(len, of_head)):
        return disagreement(AnchorMismatch, _masks(target), _masks(head), UNEQUAL_SHAPES)
    pairs = zip(chain(*of_target), chain(*of_head), strict=True)
    if all(learned is None or learned == decoded for learned, decoded in pairs):
        return None
    key = "anchor_masks" if _anchors(target).value == _anchors(head).value else "anchors"
    outcome = wrong_result("learns box sizes for one set of anchors, and decodes them with another set")
    return disagreement(AnchorMismatch, target.setting(key), head.setting(key), outcome)


def _anchors_by_level(component: PaddleComponent) -> list[list[list[float] | None]]:
    """Return the anchors that the masks select, with None for an index that is out of range."""
    anchors = _anchors(component).value
    indices = range(-len(anchors), len(anchors))
    return [[anchors[index] if index in indices else None for index in mask] for mask in _masks(component).value]


class StrideMismatch(Rule):
    """An operator builds its targets for other strides, or another number of levels, than the model has.

    ## Why is this bad?
    The targets then have other shapes than the predictions, and training crashes. If only the strides of the YOLOv3
    loss are wrong, training runs, but the loss scales the boxes wrongly.

    ## Example
    The reader has `Gt2YoloTarget` with `downsample_ratios: [32, 16, 8]`.
    ```yaml paddle
    YOLOv3Loss:
      downsample: [8, 16, 32]
    ```

    ## Fix
    Give the operator and the module the same list, in the same order.
    ```yaml paddle
    YOLOv3Loss:
      downsample: [32, 16, 8]
    ```
    """

    name = "stride-mismatch"
    topic = Topic.MODEL


@check(StrideMismatch, plan=DynamicPlan, each=training_readers)
def check_strides(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    cfg = run.plan.cfg
    for of_step, of_module in _STRIDES:
        for step in of_step.owners_in(reader.steps):
            in_step = step.setting(of_step.key)
            if step.kind == "Gt2YoloTarget":
                yield from _compare_yolo_strides(cfg, step, in_step, of_module)
                continue
            for module in of_module.owners_in(cfg.modules):
                in_module = module.setting(of_module.key)
                if in_step.value != in_module.value:
                    yield disagreement(StrideMismatch, in_step, in_module, UNEQUAL_SHAPES)


def _compare_yolo_strides(
    cfg: RunConfig, step: PaddleComponent, in_step: Setting[Any], of_loss: _Argument
) -> Iterator[Finding]:
    level_count = len(in_step.of_type(list[float]).value)
    if level_count != len(_masks(step).value):
        outcome = crashes("AssertionError: anchor_masks', and 'downsample_ratios' should have same length.")
        yield StrideMismatch.at(in_step, f"{in_step}, but {_masks(step)}", outcome, fix="give one for each level")
        return
    for loss in of_loss.owners_in(cfg.modules):
        in_loss = loss.setting(of_loss.key)
        # The loss ignores the strides after the last level.
        if isinstance(in_loss.value, list) and in_loss.value[:level_count] == in_step.value:
            continue
        levels = backbone_levels(cfg.model)
        outcome = UNEQUAL_SHAPES
        if levels and in_step.value == levels.strides[::-1]:  # the targets fit the model, so only the loss is wrong
            outcome = wrong_result("scales the boxes wrongly in the loss, or leaves a level out of the loss")
        yield disagreement(StrideMismatch, in_step, in_loss, outcome)


@check(LevelMismatch, plan=DynamicPlan)
def check_levels(run: Run[DynamicPlan]) -> Iterator[Finding]:
    cfg = run.plan.cfg
    neck = cfg.model.children.get("neck")
    levels = backbone_levels(cfg.model)
    for module in cfg.modules:
        if module.kind == "AnchorGenerator":
            yield from _levels_without_anchors(module)
        level_list = _LEVEL_LISTS.get(module.kind)
        if neck and levels and level_list and neck.kind in level_list.necks:
            yield from _compare_levels(module, level_list, levels)


def _levels_without_anchors(generator: PaddleComponent) -> Iterator[Finding]:
    sizes = generator.setting("anchor_sizes", list[Any])
    strides = generator.value("strides", list[Any])
    if 1 < len(sizes.value) < len(strides) and isinstance(sizes.value[0], list):
        message = f"{sizes.name} has {len(sizes.value)} lists of sizes for {len(strides)} strides"
        outcome = degraded("makes no anchors on the last levels")
        yield LevelMismatch.at(sizes, message, outcome, fix="give one list of sizes for each stride")


def _compare_levels(module: PaddleComponent, level_list: _LevelList, levels: Levels) -> Iterator[Finding]:
    listed = module.setting(level_list.key, list[Any])
    if not levels.are_neighbors:
        return  # invalid-value reports that
    if level_list.is_coarsest_first:
        strides = levels.strides[::-1]
        entries = listed.value
    else:
        strides = levels.strides
        entries = listed.value[: len(strides)]  # the neck may add coarser levels
    if level_list.is_coarsest_first and len(entries) != len(strides):
        outcome = crashes("AssertionError or IndexError, about the number of levels")
    elif level_list.has_strides and levels.are_certain and entries != strides[: len(entries)]:
        outcome = wrong_result("places its anchors or points with the wrong strides")
    else:
        return
    message = f"{listed}, but the backbone gives levels at the strides {strides}"
    fix = f"change {listed.name} or {levels.chosen.name}, so that both have the same levels"
    yield LevelMismatch.at(listed, message, outcome, fix=fix, related=[levels.chosen])


@check(ChannelMismatch, plan=DynamicPlan)
def check_channels(run: Run[DynamicPlan]) -> Iterator[Finding]:
    modules = run.plan.cfg.modules
    for output, expected in _CHANNELS:
        for first, second in zip(output.owners_in(modules), expected.owners_in(modules), strict=False):
            if _has_no_layers(first) or _has_no_layers(second):
                continue
            given = first.setting(output.key, int)
            taken = second.setting(expected.key, int)
            if given.value != taken.value:
                yield disagreement(ChannelMismatch, given, taken, WRONG_CHANNELS)


def _has_no_layers(module: PaddleComponent) -> bool:
    """Return whether a module passes its input on unchanged, so that its channel counts are not used."""
    return module.takes("num_convs") and module.value("num_convs") == 0
