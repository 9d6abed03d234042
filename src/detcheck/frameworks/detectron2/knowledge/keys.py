"""Finds the known key that was meant by an unknown one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from detcheck.core.vocabulary import Suggestion, Vocabulary
from detcheck.frameworks.detectron2.knowledge.package import table
from detcheck.utils.records import replace

_RENAMED = {
    "MODEL.WEIGHT": "MODEL.WEIGHTS",
    "MODEL.RPN_HEAD": "MODEL.RPN.HEAD_NAME",
    "MODEL.RPN.ANCHOR_SIZES": "MODEL.ANCHOR_GENERATOR.SIZES",
    "MODEL.RPN.ANCHOR_ASPECT_RATIOS": "MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS",
    "MODEL.RETINANET.ANCHOR_SIZES": "MODEL.ANCHOR_GENERATOR.SIZES",
    "MODEL.RETINANET.ANCHOR_ASPECT_RATIOS": "MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS",
    "MODEL.RETINANET.INFERENCE_SCORE_THRESHOLD": "MODEL.RETINANET.SCORE_THRESH_TEST",
    "MODEL.RETINANET.INFERENCE_TOPK_CANDIDATES": "MODEL.RETINANET.TOPK_CANDIDATES_TEST",
    "MODEL.RETINANET.INFERENCE_NMS_THRESHOLD": "MODEL.RETINANET.NMS_THRESH_TEST",
    "MODEL.ROI_HEADS.SCORE_THRESH": "MODEL.ROI_HEADS.SCORE_THRESH_TEST",
    "MODEL.ROI_HEADS.NMS": "MODEL.ROI_HEADS.NMS_THRESH_TEST",
    "TEST.DETECTIONS_PER_IMG": "TEST.DETECTIONS_PER_IMAGE",
    "TEST.AUG_ON": "TEST.AUG.ENABLED",
}
_SYNONYMS = {
    "SOLVER.LR": "SOLVER.BASE_LR",
    "SOLVER.LEARNING_RATE": "SOLVER.BASE_LR",
    "SOLVER.BATCH_SIZE": "SOLVER.IMS_PER_BATCH",
    "SOLVER.IMAGES_PER_BATCH": "SOLVER.IMS_PER_BATCH",
}


def suggest(name: str, defaults: Mapping[str, Any]) -> Suggestion:
    """Return the dotted keys that an unknown yacs key may stand for.

    It may be an old name, a synonym, a typo, a mix-up of `_` and `.`, or a valid name in the wrong section.
    """
    if is_in_main_branch(name):
        return Suggestion()  # the user's copy is older, so BASE_LR_END is no typo of BASE_LR
    section, _, leaf = name.rpartition(".")
    if known := _RENAMED.get(name) or _SYNONYMS.get(name):
        is_in_same_section = known.rpartition(".")[0] == section
        return Suggestion((known,), is_safe=is_in_same_section, is_renamed=name in _RENAMED)
    if respelled := with_other_separators(name, defaults):
        return Suggestion((respelled,))
    all_keys = [key.rpartition(".") for key in _dotted_keys(defaults)]
    typo = suggest_sibling(name, [key for parent, _, key in all_keys if parent == section])
    if typo.names:
        return typo
    elsewhere = [parent + dot + key for parent, dot, key in all_keys if key == leaf]
    return Suggestion(tuple(elsewhere[:1]))


def with_other_separators(name: str, defaults: Mapping[str, Any]) -> str | None:
    """Return the key that differs from an unknown one only in `_` and `.`, as MODEL.WEIGHTS does from MODEL_WEIGHTS."""
    flat = name.replace(".", "_")
    return next((key for key in _dotted_keys(defaults) if key != name and key.replace(".", "_") == flat), None)


def is_in_main_branch(name: str) -> bool:
    """Return whether the newest Detectron2 has this dotted key."""
    missing = object()
    return default_at(table("defaults"), name, missing) is not missing


def suggest_sibling(name: str, siblings: Iterable[str]) -> Suggestion:
    """Return the dotted keys that a dotted key may be a typo of, given the valid names in its section."""
    section, dot, leaf = name.rpartition(".")
    suggestion = Vocabulary(list(siblings)).suggest(leaf)
    return replace(suggestion, names=tuple(section + dot + key for key in suggestion.names))


def default_at(defaults: Mapping[str, Any], dotted: str, missing: object = None) -> Any:
    """Return the default of a dotted key, or `missing` if there is no such key."""
    value: Any = defaults
    for key in dotted.split("."):
        if not isinstance(value, dict) or key not in value:
            return missing
        value = value[key]
    return value


def _dotted_keys(section: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in section.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _dotted_keys(value, f"{prefix}{key}.")
