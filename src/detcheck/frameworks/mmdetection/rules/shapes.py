"""Follows the channels and the levels of the features, from the backbone through the neck to the heads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from detcheck.core.edit import Assign
from detcheck.core.errors import NotApplicable
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.setting import Setting
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.model import BOX_HEADS, CSP_BACKBONES, CSP_NECKS, DENSE_HEADS, DETECTORS, FPNS
from detcheck.frameworks.mmdetection.outcomes import crashes
from detcheck.frameworks.mmdetection.plan import Plan3
from detcheck.rules.checks import check
from detcheck.rules.config.model import ChannelMismatch, LevelMismatch
from detcheck.rules.run import Run
from detcheck.utils.text import plural

Link = tuple[Part, Part, Part]  # a detector, one of its parts, and a part that takes the output of that one

_OTHER_CHANNELS = crashes("RuntimeError: expected input to have other channels, or an AssertionError")
_MAX_LEVELS = 100
_FCOS_RANGES = 5  # by default
_CSP_CHANNELS = {"P5": (64, 128, 256, 512, 1024), "P6": (64, 128, 256, 512, 768, 1024)}


def _links(run: Run[Plan3]) -> Iterator[Link]:
    detector = run.plan.model.detector
    layers = [*detector.parts("backbone"), *detector.parts("neck")]
    if not layers or detector.spec is None:
        return
    if len(layers) > 1:
        yield detector, layers[0], layers[1]
    if detector.kind not in DETECTORS:
        return
    takers = [*detector.parts("rpn_head"), *detector.parts("bbox_head")]
    for roi_head in detector.parts("roi_head"):
        for task in ("bbox", "mask") if roi_head.spec and not roi_head.is_set("shared_head") else ():
            extractors = roi_head.parts(f"{task}_roi_extractor")
            takers += extractors
            if len(extractors) == 1:
                yield from ((detector, extractors[0], head) for head in roi_head.parts(f"{task}_head"))
    yield from ((detector, layers[-1], taker) for taker in takers)


def _output(part: Part) -> list[int] | None:
    """Return the channels of each level that a part gives, or None if they are not known."""
    if part.kind == "ResNet":
        width = part.value("base_channels", int) * (1 if part.value("depth", int) < 50 else 4)
        return [width * 2**stage for stage in range(4) if stage in part.value("out_indices", list[int])]
    if part.kind in CSP_BACKBONES and not part.is_set("arch_ovewrite"):
        widths = enumerate(_CSP_CHANNELS.get(part.value("arch", str), ()))
        stages = part.value("out_indices", list[int])
        return [int(width * part.value("widen_factor", float)) for stage, width in widths if stage in stages]
    if part.kind in FPNS:
        levels = part.value("num_outs", int)
    elif part.kind in (*CSP_NECKS, "ChannelMapper"):
        levels = max(
            len(part.value("in_channels", list)), part.value("num_outs", int) if part.is_set("num_outs") else 0
        )
    elif part.kind == "SingleRoIExtractor" and len(part.value("featmap_strides", list)) > 1:
        levels = 1
    else:
        return None
    return [part.value("out_channels", int)] * min(levels, _MAX_LEVELS)


@check(ChannelMismatch, LevelMismatch, plan=Plan3, each=_links)
def check_layers_fit(run: Run[Plan3], link: Link) -> Iterator[Finding]:
    _, giver, taker = link
    with suppress(NotApplicable, OverflowError, ValueError):  # the constraints report a value of the wrong type
        given = _output(giver)
        if not given:
            return
        if taker.kind in (*FPNS, *CSP_NECKS, "ChannelMapper"):
            yield from _neck(giver, taker, given)
        elif taker.kind in DENSE_HEADS:
            yield from _channels(giver, taker.setting("in_channels", int), given)
            yield from _levels(giver, taker, len(given))
        elif taker.kind == "SingleRoIExtractor" and _output(taker):
            yield from _channels(
                giver, taker.setting("out_channels", int), given[: len(taker.value("featmap_strides"))]
            )
        elif taker.kind in (*BOX_HEADS, "FCNMaskHead"):
            yield from _channels(giver, taker.setting("in_channels", int), given)
            yield from _roi_size(run, giver, taker)
        elif taker.kind == "DETRHead":
            yield from _embeddings(link, given[-1])


def _mismatch(giver: Part, taken: Setting[object], given: object, *, is_fixable: bool = False) -> Finding:
    return ChannelMismatch.at(
        taken,
        f"{taken}, but the output of {giver.label} needs {given}",
        _OTHER_CHANNELS,
        fix=f"set it to {given}, or change {giver.label}",
        related=[Related(giver.place, f"{giver.label} is defined here")],
        edit=Assign(taken, given) if is_fixable else None,
    )


def _neck(backbone: Part, neck: Part, given: list[int]) -> Iterator[Finding]:
    taken = neck.setting("in_channels", list[int])
    start = neck.value("start_level", int) if neck.is_set("start_level") else 0
    if len(given) != len(taken.value) or (given[start:] != taken.value[start:] and not neck.is_set("end_level")):
        yield _mismatch(backbone, taken, given, is_fixable=True)


def _channels(giver: Part, taken: Setting[int], given: list[int]) -> Iterator[Finding]:
    if set(given) != {taken.value}:
        yield _mismatch(giver, taken, given[0] if len(set(given)) == 1 else given)


def _levels(neck: Part, head: Part, levels: int) -> Iterator[Finding]:
    """A head that has layers for each stride skips any further levels."""
    strides = head.setting("strides" if head.kind in ("FCOSHead", "YOLOXHead") else "anchor_generator.strides", list)
    count = len(strides.value)
    if count > levels or (count < levels and head.kind in ("RetinaHead", "RPNHead")):
        message = f"{strides}, but {neck.label} gives {plural(levels, 'level')}"
        related = [Related(neck.place, f"{neck.label} is defined here")]
        yield LevelMismatch.at(
            strides, message, crashes("AssertionError"), fix="give each level a stride", related=related
        )
    elif head.kind == "FCOSHead":
        ranges = len(head.value("regress_ranges", list)) if head.is_set("regress_ranges") else _FCOS_RANGES
        if ranges != count:
            message = f"{strides}, but regress_ranges has {plural(ranges, 'range')}"
            yield LevelMismatch.at(strides, message, crashes("AssertionError"), fix="give each stride a range")


def _roi_size(run: Run[Plan3], extractor: Part, head: Part) -> Iterator[Finding]:
    size = extractor.value("roi_layer.output_size", int)
    if head.kind in BOX_HEADS:
        taken = head.setting("roi_feat_size", int)
        if taken.value != size and not head.get("with_avg_pool"):
            yield _mismatch(extractor, taken, size)
    elif run.plan.launch.mode.trains and not head.is_set("upsample_cfg"):
        for settings in run.plan.model.detector.child("train_cfg").parts("rcnn"):
            if settings.value("mask_size", int) != 2 * size:
                yield _mismatch(head, settings.setting("mask_size"), 2 * size)


def _embeddings(link: Link, channels: int) -> Iterator[Finding]:
    """Every layer of DETR has the same width, which is 256 by default."""
    detector, neck, head = link
    widths = [head.setting("embed_dims", int)]
    for key in ("encoder", "decoder"):
        layer = detector.child(key).child("layer_cfg")
        for name in (
            ("self_attn_cfg", "cross_attn_cfg", "ffn_cfg") if key == "decoder" else ("self_attn_cfg", "ffn_cfg")
        ):
            default = Setting(layer.name_of(f"{name}.embed_dims"), 256, layer.place, is_default=True)
            widths.append(layer.setting(f"{name}.embed_dims", int) if layer.get(f"{name}.embed_dims") else default)
    if wrong := [width for width in widths if width.value != channels]:
        yield _mismatch(neck, wrong[0], channels)
    elif (half := detector.setting("positional_encoding.num_feats", int)).value * 2 != channels:
        yield _mismatch(neck, half, channels // 2)
