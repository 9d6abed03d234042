"""Classifies the verdict of an oracle."""

from __future__ import annotations

from typing import Any

Verdict = dict[str, Any]
OUTCOMES = ("crash", "wrong", "fine")


def outcome_of(framework: str, verdict: Verdict) -> str:
    """Return one of `OUTCOMES`. A run is wrong if it has finished, but with wrong labels, metrics or weights."""
    if verdict.get("stage") == "measuring":
        return "fine"  # the run has finished, and then the oracle has failed
    if verdict["outcome"] in ("crash", "hang"):
        return "crash"
    if verdict["outcome"] == "wrong":
        return "wrong"
    if framework == "paddle" and _paddle_is_wrong(verdict):
        return "wrong"
    if framework == "tfod" and _tfod_is_wrong(verdict):
        return "wrong"
    return "fine"


def _paddle_is_wrong(verdict: Verdict) -> bool:
    weights = verdict.get("pretrain_weights")
    loads_nothing = isinstance(weights, dict) and not weights["loaded"]
    return loads_nothing or not verdict["steps"] or not verdict["finite_loss"] or (verdict["ideal_ap"] or 0) < 0.99


def _tfod_is_wrong(verdict: Verdict) -> bool:
    splits = [verdict[name] for name in ("train", "eval") if name in verdict]
    has_wrong_labels = any(split["zero_targets"] or not split["boxes"] for split in splits)
    stops_early = "eval" in verdict and verdict["eval"]["scored_batches"] < verdict["eval"]["records"]
    has_invalid_loss = any(isinstance(loss, str) for loss in verdict["losses"])  # "nan" or "inf"
    return has_wrong_labels or stops_early or has_invalid_loss
