"""The way from the boxes in a file to the best possible recall: as JSON fields, and in the words of all formats."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from detcheck.core.outcome import Severity
from detcheck.output.counts import Counts
from detcheck.utils.text import join_names, plural, quote

if TYPE_CHECKING:
    from detcheck.core.plan.loading import Cap
    from detcheck.rules.assignment.reach import Reach
    from detcheck.rules.recall.measure import Recall
    from detcheck.rules.simulation import Loaded
    from detcheck.rules.split_fit import SplitFit

IN_FILE = "boxes in the file"
LABELS = {"loaded": "loaded", "reach": "within the model's reach", "recall": "best possible recall"}
NEEDS_CONFIG = "the loaded boxes, the model's reach and the best possible recall are known only for a training config"
_RECALL_IGNORES_REACH = "the best possible recall counts only losses to NMS and limits, not the boxes out of reach"
_DIGITS = 6


class Figure(Struct, frozen=True):
    label: str
    text: str
    share: float | None = None  # the length of its bar, from 0 to 1; None if there is no number
    remarks: Sequence[str] = ()


def fit_fields(fit: SplitFit) -> dict[str, Any]:
    """Return the field `fit` of a dataset."""
    return {
        "role": fit.role.value,
        "loaded": _loaded_fields(fit.loaded, fit.caps) if fit.loaded else None,
        "reach": _reach_fields(fit.reach, fit.loaded) if fit.reach and fit.loaded else None,
        "recall": _recall_fields(fit.recall) if fit.recall else None,
        "unknown": {
            measure.value: {"reason": str(unknown), "step": unknown.step or None}
            for measure, unknown in fit.unknown.items()
        },
    }


def _loaded_fields(loaded: Loaded, caps: Sequence[Cap]) -> dict[str, Any]:
    limits = [cap.limit for cap in caps if 0 < cap.limit.value < int(loaded.box_counts.max(initial=0))]
    over_limit = None
    if limits:
        lowest = min(limits, key=lambda limit: limit.value)
        boxes = int((loaded.box_counts - lowest.value).clip(min=0).sum())
        over_limit = {"boxes": boxes, "setting": lowest.name, "value": lowest.value}
    outcomes = [hit.reaction.outcome for hit in loaded.hits.values()]
    has_error = any(outcome and outcome.severity is Severity.ERROR for outcome in outcomes)
    return {
        "images": int(loaded.images.sum()),
        "boxes": loaded.used_boxes,
        "over_limit": over_limit,
        "has_errors": has_error or not loaded.images.any(),
    }


def _reach_fields(reach: Reach, loaded: Loaded) -> dict[str, Any]:
    return {
        "boxes": reach.count(),
        "left_out": loaded.used_boxes - reach.boxes,
        "share": round(reach.share(), _DIGITS),
        "is_estimate": not reach.is_exact and reach.assigner is not None,
    }


def _recall_fields(recall: Recall) -> dict[str, Any]:
    setting = recall.binding.limit.setting if recall.binding else None
    return {
        "best": round(recall.best, _DIGITS),
        "is_estimate": recall.is_sample,
        "is_upper_bound": recall.unknown is not None,
        "limited_by": {"setting": setting.name, "value": setting.value} if setting else None,
    }


def figures(dataset: Counts) -> list[Figure]:
    """Return the four figures of a dataset that a config names."""
    fit = dataset["fit"]
    total = dataset["annotations"]
    found = [Figure(IN_FILE, f"{total:,}", 1 if total else 0)]
    for key, describe in {"loaded": _loaded, "reach": _reach, "recall": _recall}.items():
        if fit[key]:
            found.append(describe(fit[key], max(total, 1)))
        else:
            found.append(Figure(LABELS[key], "not known" if key in fit["unknown"] else "no boxes"))
    return found


def _loaded(loaded: Counts, total: int) -> Figure:
    remarks = []
    if loaded["has_errors"]:
        remarks.append("the data has errors, which `detcheck check` reports")
    if over := loaded["over_limit"]:
        remarks.append(
            f"{over['setting']} is {over['value']}, which has no room for {over['boxes']:,} of the loaded boxes"
        )
    return Figure(LABELS["loaded"], f"{loaded['boxes']:,}", loaded["boxes"] / total, remarks)


def _reach(reach: Counts, total: int) -> Figure:
    about = "about " if reach["is_estimate"] else ""
    text = f"{about}{reach['boxes']:,} ({percent(reach['share'])})"
    remarks = []
    if reach["left_out"]:
        remarks.append(
            f"the reach leaves out {plural(reach['left_out'], 'box')} with the crowd flag or without an area"
        )
    return Figure(LABELS["reach"], text, reach["boxes"] / total, remarks)


def _recall(recall: Counts, total: int) -> Figure:
    limit = recall["limited_by"]
    remarks = [f"recall is limited most by {limit['setting']}, which is {quote(limit['value'])}"] if limit else []
    if recall["is_upper_bound"] and not limit:
        return Figure(LABELS["recall"], "not known")
    words = ["at most" if recall["is_upper_bound"] else "", "about" if recall["is_estimate"] else ""]
    return Figure(LABELS["recall"], " ".join(filter(None, [*words, percent(recall["best"])])), recall["best"], remarks)


def percent(share: float) -> str:
    """Round down, so that a small loss does not show as 100%."""
    return f"{math.floor(share * 1000 + 1e-6) / 10:g}%"


def footnotes(datasets: Sequence[Counts]) -> Iterator[str]:
    """Yield the lines that are about all splits."""
    if any(_recall_exceeds_reach(dataset["fit"]) for dataset in datasets):
        yield _RECALL_IGNORES_REACH
    yield from _not_known(datasets)


def _recall_exceeds_reach(fit: Counts) -> bool:
    return bool(fit["reach"] and fit["recall"] and fit["recall"]["best"] > fit["reach"]["share"])


def _not_known(datasets: Sequence[Counts]) -> Iterator[str]:
    """Yield one line for each reason why a figure is missing."""
    affected: dict[str, list[tuple[str, str]]] = {}
    for dataset in datasets:
        for key, unknown in dataset["fit"]["unknown"].items():
            advice = f"; {unknown['step']}" if unknown["step"] else ""
            affected.setdefault(f"({unknown['reason']}){advice}", []).append((key, dataset["name"]))
    for reason, pairs in affected.items():
        keys = dict.fromkeys("loaded boxes" if key == "loaded" else key for key, _ in pairs)
        yield f"not known: {join_names(keys)} of {join_names(dict.fromkeys(name for _, name in pairs))} {reason}"
