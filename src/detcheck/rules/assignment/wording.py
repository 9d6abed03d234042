"""The sentences of a finding about boxes that are out of reach."""

from __future__ import annotations

import math

import numpy as np

from detcheck.core.defects import Table
from detcheck.core.place import Related
from detcheck.core.plan.loading import Resize
from detcheck.rules.assignment import advice
from detcheck.rules.assignment.shortfall import Shortfall
from detcheck.rules.assignment.verdicts import Verdict, describe_misses
from detcheck.utils.text import join_names, plural, quote

_MINOR_REASON = 0.1  # a reason for a smaller part of the missed boxes is not named
_MOST_BOXES = 0.7  # from this share, it says little which classes are lost
_MAX_VALUE_LENGTH = 400  # long enough for the lists of sizes in multi-scale training


def problem(shortfall: Shortfall, split_name: str) -> str:
    reach = shortfall.reach
    boxes = f"{plural(reach.boxes, 'box')} of {split_name}"
    if shortfall.is_missed.all():
        message = f"all {boxes}"
    else:
        about = "" if reach.is_exact else "about "
        message = f"{about}{reach.boxes - reach.count():,} of {boxes} ({_percent(shortfall.share)})"
    wordings = describe_misses(shortfall.assigner.sample)
    reasons = [reason for reason in shortfall.reasons if reach.share(reason) >= _MINOR_REASON * shortfall.share]
    message += " " + join_names((wordings[reason] for reason in reasons), last="or")
    if shortfall.lost_classes and shortfall.share < _MOST_BOXES:
        message += f", among them nearly all of {join_names((quote(lost.name) for lost in shortfall.lost_classes), 3)}"
    return message


def example(shortfall: Shortfall) -> Related:
    """Return a typical box, with its size after the resize, next to the anchor and the stride."""
    reach = shortfall.reach
    row = int(reach.scene.rows[shortfall.typical_box])
    place = shortfall.dataset.rows.show(Table.ANNOTATION, row, "bbox").place
    size = reach.sizes[shortfall.typical_box].tolist()
    in_file = _size(*shortfall.dataset.boxes[row, 2:])
    text = f"a typical one has {in_file} pixels, and {_size(*size)} in the model's input"
    levels = shortfall.assigner.levels
    shapes = [shape for level in levels for shape in level.sizes]
    if shortfall.assigner.sample == "anchor" and shortfall.reasons[0] != Verdict.TAKEN:
        nearest = min(shapes, key=lambda shape: math.dist(np.log(shape), np.log(size)))
        text += f"; the nearest anchor has {_size(*nearest)}"
    return Related(place, f"{text}; the finest stride is {round(levels[0].stride, 1):g}")


def fix(shortfall: Shortfall, *, trains: bool) -> str:
    reach = shortfall.reach
    remedies = advice.remedies(reach, shortfall.assigner, may_change_model=trains)
    if not remedies:
        if shortfall.reasons[0] == Verdict.TAKEN:
            return "look for boxes that lie on top of each other, since an object can have only one class"
        return "check the sizes of the boxes, since no usual input size or anchor size reaches them"
    first, *others = remedies
    text = _instruction(first, reach.resize, trains=trains)
    text += f": the share within reach goes from {_percent(reach.share())} to {_percent(first.share)}"
    for remedy in others:
        text += f"; or {_instruction(remedy, reach.resize, trains=trains)}: {_percent(remedy.share)}"
    return text


def _instruction(remedy: advice.Remedy, resize: Resize | None, *, trains: bool) -> str:
    changes = [_larger_objects(remedy.zoom, resize, trains=trains)] if remedy.zoom else []
    if remedy.model_change:
        changes.append(remedy.model_change)
    return ", and ".join(changes)


def _larger_objects(zoom: advice.Zoom, resize: Resize | None, *, trains: bool) -> str:
    if zoom.uses_tiles:
        return f"cut each image into {zoom.factor}x{zoom.factor} tiles"
    if resize is None:
        return f"resize the images to {zoom.factor} times their size"
    change = f"make the input {zoom.factor} times as large ({_scaled_settings(resize, zoom.factor)})"
    return f"{change}, also in evaluation" if trains else change


def _scaled_settings(resize: Resize, factor: int) -> str:
    settings = (resize.setting, *resize.companions)
    return ", ".join(f"{setting.name}: {_written(_scaled(setting.value, factor))}" for setting in settings)


def _written(value: object) -> str:
    """A config in Python may need a tuple, and not accept a list."""
    has_tuples = isinstance(value, tuple) or (isinstance(value, list) and tuple in map(type, value))
    return repr(value)[:_MAX_VALUE_LENGTH] if has_tuples else quote(value, _MAX_VALUE_LENGTH)


def _scaled(value: object, factor: int) -> object:
    if isinstance(value, (list, tuple)):
        return type(value)(_scaled(item, factor) for item in value)
    if isinstance(value, (int, float)):
        return round(value * factor) if math.isfinite(value) else value
    return value


def _size(width: float, height: float) -> str:
    return "x".join(f"{side:.0f}" if side >= 1 else f"{side:.1g}" for side in (width, height))


def _percent(share: float) -> str:
    """Only none and all are shown as 0% and 100%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"
