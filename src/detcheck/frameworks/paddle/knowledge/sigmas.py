"""Reads which sigmas the top-down keypoint metric uses, by parsing the source of the user's `ppdet`.

The metric needs one sigma for each keypoint in two places: in pycocotools' `COCOeval`, and in its own `oks_nms`.
"""

from __future__ import annotations

import ast
from functools import lru_cache

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.frameworks.common.source_files import parse_source
from detcheck.frameworks.paddle.knowledge.registry import Registry

COCO_JOINTS = 17
METRIC_FILE = "metrics/keypoint_metrics.py"
NMS_FILE = "modeling/keypoint_utils.py"


class Sigmas(Struct, frozen=True):
    """How many sigmas each place has. None means that the source computes them."""

    in_scoring: int | None = COCO_JOINTS
    in_nms: int | None = COCO_JOINTS


def read_sigmas(registry: Registry) -> Sigmas:
    """Return the numbers of sigmas in the user's source. Without that source, they are those for COCO."""
    return _sigmas_in(registry.source_of(METRIC_FILE), registry.source_of(NMS_FILE))


@lru_cache(1)  # many configs have the same source
def _sigmas_in(metric_code: str, nms_code: str) -> Sigmas:
    metric = _definition(metric_code, METRIC_FILE, "KeyPointTopDownCOCOEval")
    if metric is None:
        return Sigmas()
    in_scoring = _assigned_count(metric, "kpt_oks_sigmas")
    if _passes_sigmas(metric, "COCOeval", position=3):  # the fork xtcocotools takes them as an argument
        in_scoring = None
    similarity = _definition(nms_code, NMS_FILE, "oks_iou")
    if similarity is None or not _calls(metric, "oks_nms") or _passes_sigmas(metric, "oks_nms", position=2):
        return Sigmas(in_scoring, None)
    return Sigmas(in_scoring, _assigned_count(similarity, "sigmas"))


def _definition(code: str, file: str, name: str) -> ast.stmt | None:
    module = parse_source(code)
    if module is None:
        raise Unknown(f"ppdet/{file} is not valid Python", step="correct its syntax")
    return next((node for node in reversed(module.body) if getattr(node, "name", None) == name), None)


def _calls(scope: ast.AST, function: str) -> list[ast.Call]:
    calls = (node for node in ast.walk(scope) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func).rpartition(".")[2] == function]


def _passes_sigmas(scope: ast.AST, function: str, *, position: int) -> bool:
    for call in _calls(scope, function):
        if len(call.args) > position or any(keyword.arg in ("sigmas", None) for keyword in call.keywords):
            return True
    return False


def _assigned_count(scope: ast.AST, name: str) -> int | None:
    """Return the length of what is assigned to this name or attribute. Without an assignment, COCO's sigmas apply."""
    values = []
    for node in ast.walk(scope):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).rpartition(".")[2] == name:
            values.append(node.value)
    if not values:
        return COCO_JOINTS
    return _length(values[0]) if len(values) == 1 else None


def _length(value: ast.expr) -> int | None:
    match value:
        case ast.BinOp(left=left, op=ast.Div()):
            return _length(left)
        case ast.Call(func=ast.Attribute(attr="array" | "asarray"), args=[items, *_]):
            return _length(items)
        case ast.List(elts=items) if all(isinstance(item, ast.Constant) for item in items):
            return len(items)
    return None
