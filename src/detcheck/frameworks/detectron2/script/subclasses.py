"""Decides whether a subclass of one of Detectron2's classes changes anything that the checks rely on."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from typing import NamedTuple

from detcheck.pyeval.objects import Class, Function
from detcheck.utils.patterns import regex

_LOGGING = regex(r"(print|[\w.]*(logger|logging|log)\.(debug|info|warning))\(")


class Behavior(NamedTuple):
    """The parts of a class that its model stands for."""

    methods: Collection[str]
    attributes: Collection[str]
    may_change_results: bool = False  # what a subclass does after its parent's method has returned is irrelevant

    def is_kept_by(self, cls: Class) -> bool:
        """Return whether a subclass leaves all these parts as they are."""
        if sum(not isinstance(base, Class) for base in cls.mro) > 1:
            return False  # it has another parent, whose code is not known
        for base in cls.known_classes:
            for name, value in base.names.items():
                if name in self.methods and not (isinstance(value, Function) and self._only_delegates(value)):
                    return False
                if name in self.attributes or (isinstance(value, Function) and self._uses_attributes(value)):
                    return False
        return True

    def _uses_attributes(self, method: Function) -> bool:
        return any(isinstance(node, ast.Attribute) and node.attr in self.attributes for node in ast.walk(method.node))

    def _only_delegates(self, method: Function) -> bool:
        """Return whether a method passes its arguments to the parent's method, and otherwise only logs or counts."""
        if not isinstance(method.node, ast.FunctionDef):
            return False
        statements = [statement for statement in method.node.body if not _is_bookkeeping(statement)]
        match statements:
            case [ast.Return(value=ast.Call() as call)]:
                pass
            case [ast.Assign([ast.Name(result)], ast.Call() as call), ast.Return(ast.Name(returned))]:
                if result != returned:
                    return False
            case [ast.Assign(value=ast.Call() as call) | ast.Expr(ast.Call() as call), *_] if self.may_change_results:
                pass
            case _:
                return False
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        are_unchanged = all(re.fullmatch(r"\*?\w+", ast.unparse(argument)) for argument in arguments)
        return are_unchanged and bool(re.fullmatch(rf"super\(.*\)\.{method.name}", ast.unparse(call.func)))


def _is_bookkeeping(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant()) | ast.Pass() | ast.AugAssign(ast.Attribute(ast.Name("self"))):
            return True
        case ast.Expr(call):
            return bool(_LOGGING.match(ast.unparse(call)))
    return False


MAPPER = Behavior(
    methods=("__call__", "from_config", "_transform_annotations"),
    attributes=(
        *("is_train", "augmentations", "image_format", "use_instance_mask", "instance_mask_format", "use_keypoint"),
        *("keypoint_hflip_indices", "proposal_topk", "recompute_boxes"),
    ),
)
EVALUATOR = Behavior(
    methods=("process", "evaluate", "_eval_predictions", "_tasks_from_predictions"),
    attributes=("_coco_api", "_tasks", "_kpt_oks_sigmas", "_do_evaluation", "_max_dets_per_image", "_predictions"),
    may_change_results=True,
)
CHECKPOINTER = Behavior(methods=("load", "resume_or_load", "_load_file", "_load_model", "_torch_load"), attributes=())
