"""Sorts an oracle's verdict into crash, wrong or fine."""

from __future__ import annotations

from typing import Any

Verdict = dict[str, Any]


def outcome(framework: str, verdict: Verdict) -> str:
    """A run is wrong if it ended, but with labels, metrics or weights that the oracle measured as spoilt."""
    if verdict["outcome"] in ("crash", "hang"):
        return "crash"
    is_wrong = {"paddle": _paddle_is_wrong, "tfod": _tfod_is_wrong}.get(framework, lambda _: False)
    return "wrong" if verdict["outcome"] == "wrong" or is_wrong(verdict) else "fine"


def _paddle_is_wrong(verdict: Verdict) -> bool:
    weights = verdict.get("pretrain_weights")
    loads_nothing = isinstance(weights, dict) and not weights["loaded"]
    return loads_nothing or not verdict["steps"] or not verdict["finite_loss"] or (verdict["ideal_ap"] or 0) < 0.99


def _tfod_is_wrong(verdict: Verdict) -> bool:
    splits = [verdict[name] for name in ("train", "eval") if name in verdict]
    is_mislabelled = any(split["zero_targets"] or not split["boxes"] for split in splits)
    stops_early = "eval" in verdict and verdict["eval"]["scored_batches"] < verdict["eval"]["records"]
    return is_mislabelled or stops_early or any(isinstance(loss, str) for loss in verdict["losses"])
