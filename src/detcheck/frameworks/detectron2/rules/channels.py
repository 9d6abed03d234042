"""The input sizes of layers, which a yacs config computes and a LazyConfig must state."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.knowledge.classes import BASIC_BLOCK_DEPTHS, RES4_BLOCKS
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.plan.lazy import LazyPlan
from detcheck.frameworks.detectron2.settings.keys import Branch
from detcheck.frameworks.detectron2.settings.lazy import LazySettings
from detcheck.rules.checks import check
from detcheck.rules.config.model import ChannelMismatch
from detcheck.rules.config.values import by_likely_change
from detcheck.rules.run import Run

_ROI_HEADS = "model.roi_heads"


class _Link(Struct, frozen=True):
    """A layer's input size, and the setting that decides what the layer really gets."""

    key: str
    size: int
    source: Setting[object]


@check(ChannelMismatch, plan=LazyPlan)
def check_channels(run: Run[LazyPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    for link in _links(settings):
        node = settings.node(link.key)
        if node is None or type(node.value) is not int or node.value == link.size:
            continue
        stated = node.setting(link.key)
        changed, *others = by_likely_change(run.plan, [stated, link.source])
        yield ChannelMismatch.at(
            changed,
            f"{stated}, but it gets {link.size}, because {link.source}",
            crashes("RuntimeError, on two shapes that do not match"),
            fix=f"set {link.key} to {link.size}",
            related=others,
        )


def _links(settings: LazySettings) -> Iterator[_Link]:
    for find_links in (_after_fpn, _after_resnet, _after_box_head, _after_anchor_generator):
        try:
            yield from find_links(settings)
        except Unknown:
            continue  # the model has no such part, or has one of the user's, which does not state its output size


def _after_fpn(settings: LazySettings) -> Iterator[_Link]:
    if settings.target("model.backbone") != "FPN" or settings.additions:
        return
    channels = settings.setting("model.backbone.out_channels", int)
    heads = ["box", *(branch.value for branch in Branch if settings.branch(branch).value)]
    yield _Link("model.proposal_generator.head.in_channels", channels.value, channels)
    for head in heads:
        yield _Link(f"{_ROI_HEADS}.{head}_head.input_shape.channels", channels.value, channels)
    yield _Link("model.head.input_shape.0.channels", channels.value, channels)


def _after_resnet(settings: LazySettings) -> Iterator[_Link]:
    depth = settings.resnet_depth
    top_block = "model.backbone.top_block"
    if depth.value not in RES4_BLOCKS or settings.target(top_block) != "LastLevelP6P7":
        return
    if settings.argument(f"{top_block}.in_feature", "res5").value == "res5":
        yield _Link(f"{top_block}.in_channels", 512 if depth.value in BASIC_BLOCK_DEPTHS else 2048, depth)


def _after_box_head(settings: LazySettings) -> Iterator[_Link]:
    sizes = settings.setting(f"{_ROI_HEADS}.box_head.fc_dims").of_type(list[int])
    if sizes.value and settings.target(f"{_ROI_HEADS}.box_head") == "FastRCNNConvFCHead":
        yield _Link(f"{_ROI_HEADS}.box_predictor.input_shape.channels", sizes.value[-1], sizes)


def _after_anchor_generator(settings: LazySettings) -> Iterator[_Link]:
    if settings.has_default_anchors and not settings.additions:
        head = "model.head" if settings.has_dense_head else "model.proposal_generator.head"
        generator = settings.anchor_generator
        yield _Link(f"{head}.num_anchors", generator.anchors_per_cell, generator.aspect_ratios)
