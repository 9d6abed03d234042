"""The class count of the head, and the modules whose `num_classes` must agree with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.launch import Mode
from detcheck.core.outcome import Outcome
from detcheck.core.plan.model import DependentClassCount, Head
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.heads import described_heads, unknown_head
from detcheck.frameworks.paddle.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

_DIFFERENT_SHAPES = crashes("ValueError: (InvalidArgument), about two shapes that differ in the class count")

# Architectures that do not classify.
WITHOUT_CLASSES = {
    *("TopDownHRNet", "HigherHRNet", "METRO_Body", "TinyPose3DHRNet", "TinyPose3DHRHeatmapNet", "PETR"),
    *("VitPose_TopDown", "VitPose_TopDown_WholeBody", "CLRNet"),
}

# Operators that build a target with a channel or a label for each class, and whether their count may be higher.
_CLASS_SIZED_TARGETS = {
    "Gt2YoloTarget": False,
    "Gt2GFLTarget": True,
    "Gt2TTFTarget": False,
    "Gt2FairMOTTarget": False,
    "Gt2CenterNetTarget": False,
}


class _CountUse(Struct, frozen=True):
    """How a module depends on the class count of the head. A module without a row does not depend on it."""

    role: Role | None = None  # the only part of the run that uses the module
    may_exceed: bool = False
    outcome: Outcome = _DIFFERENT_SHAPES
    only_with: str = ""  # one of its arguments, which must be true


_IN_TRAINING = _CountUse(Role.TRAIN)
_AS_BACKGROUND = _CountUse(
    Role.TRAIN, outcome=wrong_result("uses a different label for the background than the head does, or crashes")
)
_DECODER = _CountUse(Role.EVAL, outcome=wrong_result("decodes the wrong class for each detection, or crashes"))

_COUNT_USERS = {
    **dict.fromkeys(("BBoxAssigner", "BBoxLibraAssigner", "MaskAssigner", "SimOTAAssigner"), _AS_BACKGROUND),
    **dict.fromkeys(("ATSSAssigner", "FCOSRAssigner", "DETRLoss", "DINOLoss", "SparseRCNNLoss"), _IN_TRAINING),
    **dict.fromkeys(("QueryInstLoss", "SimpleConvHead"), _IN_TRAINING),
    **dict.fromkeys(("RCNNBox", "YOLOBox"), _CountUse(Role.EVAL)),
    **dict.fromkeys(("MaskHead", "DynamicMaskHead"), _CountUse(may_exceed=True)),
    "SparsePostProcess": _DECODER,
    **dict.fromkeys(("DETRBBoxPostProcess", "DETRPostProcess"), replace(_DECODER, only_with="use_focal_loss")),
    "BBoxPostProcess": _CountUse(
        Role.EVAL,
        may_exceed=True,
        outcome=degraded("suppresses the class with that index as if it were the background"),
    ),
}

# SSD also scores the background, and relies on BBoxPostProcess to leave it out.
_SSD_COUNT_USERS = _COUNT_USERS | {
    "BBoxPostProcess": _CountUse(Role.EVAL, outcome=crashes("KeyError, for the background class"))
}


def read_head(cfg: RunConfig) -> Head | None:
    """Return the class count of a 2.x model, or None if the model does not classify."""
    if cfg.model.kind in WITHOUT_CLASSES:
        return None
    main_heads = [head for head in described_heads(cfg) if head.traits.is_main and head.module.takes("num_classes")]
    if not main_heads:
        return make_head(cfg, _shared_class_count(cfg), lambda _: wrong_result("cannot learn them, or crashes"))
    module, traits = main_heads[0]
    classes = module.setting("num_classes", int)

    def in_training(label: int) -> Outcome:
        if label == classes.value and traits.one_too_few_is_silent:
            return wrong_result("trains the last class as background, without a message")
        return crashes(traits.overflow(label, classes.value))

    return make_head(cfg, classes, in_training)


def make_head(cfg: RunConfig, classes: Setting[int], in_training: Callable[[int], Outcome]) -> Head:
    """Return a head with this class count. `in_training` says what training does with a label that is too high."""

    def if_too_few(role: Role, label: int) -> Outcome:
        if role is Role.TRAIN:
            return in_training(label)
        if cfg.metric == "VOC":
            return crashes("IndexError: list index out of range, in the VOC metric")
        return degraded("the model cannot predict those classes, so each counts with an AP of 0")

    def if_unlisted(label: int) -> Outcome:
        return crashes(f"KeyError: {label}, as soon as a class that is not listed there is predicted")

    looks_up_labels = cfg.metric in ("COCO", "RBOX") or cfg.launch.mode is Mode.INFER
    return Head(classes, if_too_few, if_unlisted if looks_up_labels else None)


def _shared_class_count(cfg: RunConfig) -> Setting[int]:
    """Return the top-level count for an unknown head. Raises `Unknown` if any module has another count."""
    shared = cfg.top("num_classes", int)
    for name, section in cfg.root.entries.items():
        if section.get("num_classes") not in (None, shared.value) and not str(name).endswith("Reader"):
            raise Unknown(
                f"{name} has its own num_classes, and detcheck does not know the head",
                step="if both are meant to be the class count, make them equal",
            )
    return shared


def dependent_counts(
    cfg: RunConfig, train_reader: PaddleComponent, train_steps: Sequence[PaddleComponent]
) -> list[DependentClassCount]:
    """Return the class counts of the modules, the operators and the metric that the run uses."""
    if not any(head.traits.is_main for head in described_heads(cfg)):
        if read_head(cfg) is not None:
            raise unknown_head(cfg)
        return []
    counts = list(_counts_of_modules(cfg))
    if Role.TRAIN in cfg.roles:
        counts += [_count_of_step(train_reader, step) for step in train_steps if step.kind in _CLASS_SIZED_TARGETS]
    if cfg.metric == "VOC" and Role.EVAL in cfg.roles:
        outcome = crashes("IndexError: list index out of range")
        classes = cfg.top("num_classes", int)
        counts.append(DependentClassCount(classes, "the VOC metric", may_exceed=True, if_differs=outcome))
    return counts


def _counts_of_modules(cfg: RunConfig) -> Iterator[DependentClassCount]:
    uses = _SSD_COUNT_USERS if cfg.model.kind in ("SSD", "BlazeFace") else _COUNT_USERS
    is_used = {None: True, Role.TRAIN: Role.TRAIN in cfg.roles, Role.EVAL: cfg.roles != [Role.TRAIN]}
    for module in cfg.modules:
        use = uses.get(module.kind)
        if use is None or not module.takes("num_classes") or not is_used[use.role]:
            continue
        if not use.only_with or module.value(use.only_with):
            classes = module.setting("num_classes", int)
            yield DependentClassCount(classes, module.class_name, use.may_exceed, use.outcome)


def _count_of_step(reader: PaddleComponent, step: PaddleComponent) -> DependentClassCount:
    may_exceed = _CLASS_SIZED_TARGETS[step.kind]
    if step.spec and step.spec.keeps_num_classes:  # the reader then overwrites it with its own count
        return DependentClassCount(reader.setting("num_classes", int), step.class_name, may_exceed, _DIFFERENT_SHAPES)
    fix = f"give {step.class_name} its own num_classes, because it does not use the shared value"
    return DependentClassCount(step.setting("num_classes", int), step.class_name, may_exceed, _DIFFERENT_SHAPES, fix)
