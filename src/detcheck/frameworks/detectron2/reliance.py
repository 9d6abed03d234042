"""Which of Detectron2's code an error relies on. If the user's copy has other code there, it is only a warning.

The tables were verified on the release 0.6 and on the main branch. Older releases and forks may accept more.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from detcheck.core.constraints.table import Constraint
from detcheck.core.environment import Environment
from detcheck.core.finding import Finding
from detcheck.frameworks.common.definitions import Definitions
from detcheck.frameworks.detectron2.components.call import Call
from detcheck.frameworks.detectron2.knowledge.package import table

CODE_FOLDERS = ("checkpoint", "data", "engine", "evaluation", "layers", "modeling", "solver", "structures")

# The code that uses the arguments of a component, besides the class or function with its name.
BY_COMPONENT = {
    "ResNet.make_default_stages": ("ResNet", "build_resnet_backbone"),
    "FPN": ("build_resnet_fpn_backbone", "build_retinanet_resnet_fpn_backbone"),
    "StandardROIHeads": ("ROIHeads", "ROIPooler"),
    "DatasetMapper": ("build_augmentation", "convert_PIL_to_numpy", "annotations_to_instances"),
    "ResizeShortestEdge": ("build_augmentation",),
    "build_detection_train_loader": ("_train_loader_from_config", "build_batch_data_loader"),
    "maybe_add_gradient_clipping": ("GradientClipType", "_create_gradient_clipper"),
    "WarmupParamScheduler": ("build_lr_scheduler",),
    "torch.optim.SGD": ("build_optimizer",),
}
# For these arguments, this code decides alone.
BY_ARGUMENT = {
    "norm": ("get_norm",),
    "conv_norm": ("get_norm",),
}
_LOADERS = ("load_coco_json", "load_voc_instances", "load_lvis_json")
_MAPPER = ("DatasetMapper", "transform_instance_annotations", "annotations_to_instances")
# A file that is missing or cannot be parsed, and a class count that is too low, fail in every copy.
BY_RULE = {
    **dict.fromkeys(("invalid-schedule", "short-training"), ("build_lr_scheduler",)),
    "invalid-batch": ("build_batch_data_loader",),
    "anchor-mismatch": ("DefaultAnchorGenerator", "_broadcast_params"),
    "too-many-classes": ("COCOEvaluator",),
    "missing-category": ("COCOEvaluator",),
    "image-size-mismatch": ("DatasetMapper", "read_image", "_apply_exif_orientation", "check_image_size"),
    "unreadable-image": ("DatasetMapper", "read_image"),
    **dict.fromkeys(("invalid-id", "duplicate-id", "unlisted-category", "invalid-voc-entry"), _LOADERS),
    **dict.fromkeys(
        ("missing-field", "not-a-number", "invalid-box", "invalid-mask", "invalid-keypoints", "left-out"),
        (*_LOADERS, *_MAPPER),
    ),
}


def changed_code(environment: Environment, finding: Finding, subjects: Sequence[object]) -> list[str]:
    """Return the classes and functions that an error relies on, and that are not those of a verified version."""
    names = list(_relied_on(finding, subjects))
    if not names:
        return []
    code = _definitions(environment)
    found = [definition for name in names for definition in code.named(name)]
    return list(dict.fromkeys(one.name for one in found if code.fingerprint(one) not in _verified()))


def takes_argument(environment: Environment, name: str, argument: str) -> bool:
    """Return whether a class or a function has this parameter in the user's copy."""
    code = _definitions(environment)
    for definition in map(code.parse, code.named(name)):
        for node in definition.body if isinstance(definition, ast.ClassDef) else [definition]:
            if isinstance(node, ast.FunctionDef) and node.name in (name, "__init__"):
                parameters = [*node.args.args, *node.args.kwonlyargs]
                if any(parameter.arg == argument for parameter in parameters):
                    return True
    return False


@lru_cache(maxsize=1)  # an environment is equal only to itself, and lasts for one check
def _definitions(environment: Environment) -> Definitions:
    package = next(
        (Path(folder) for folder in environment.package_folders("detectron2") if os.path.isdir(folder)), None
    )
    files = [file for folder in CODE_FOLDERS for file in (package / folder).rglob("*.py")] if package else []
    return Definitions.read("detectron2", sorted(files), package)


def _relied_on(finding: Finding, subjects: Sequence[object]) -> Iterator[str]:
    for subject in subjects:
        match subject:
            case (Call() as call, [Constraint(key=key), *_]):
                yield from BY_ARGUMENT.get(key) or (call.kind, *BY_COMPONENT.get(call.kind, ()))
            case Call() as call:
                yield call.kind
    yield from BY_RULE.get(finding.rule, ())


@cache
def _verified() -> frozenset[str]:
    return frozenset(" ".join(table("fingerprints").values()).split())
