"""What MMDetection 3.x requires of the arguments of its parts."""

from __future__ import annotations

from detcheck.core.component import Advice
from detcheck.core.constraints.requirement import Violation
from detcheck.core.constraints.table import Constraint, ConstraintTable, is_on
from detcheck.core.constraints.types import either, integer, list_of, mapping, null, number, string
from detcheck.core.constraints.values import computed_by, one_of, required, satisfies
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.config.merging import TupleNode
from detcheck.utils.text import join_names

_DATASETS = ("CocoDataset", "VOCDataset", "XMLDataset")
_SCHEDULERS = ("LinearLR", "ConstantLR", "MultiStepLR", "StepLR", "CosineAnnealingLR", "QuadraticWarmupLR", "PolyLR")
_COCO_METRICS = ("bbox", "segm", "proposal", "proposal_fast")
_OPTIMIZERS = ("SGD", "Adam", "AdamW")


def _is_tuple(part: Part, key: str) -> bool:
    return isinstance(part.node.entries.get(key), TupleNode)


def _size_as_tuple(part: Part, key: str) -> Violation | None:
    size = part.value(key)
    if isinstance(size, list) and not _is_tuple(part, key):
        advice = Advice("write it in round brackets", tuple(size) if len(size) == 2 else None)
        return Violation("be a tuple, not a list", advice=advice)
    return None


def _coco_metrics(part: Part, key: str) -> Violation | None:
    names = part.value(key)
    if _is_tuple(part, key):
        return Violation("be a list, not a tuple", advice=Advice("write it in square brackets", names))
    if not isinstance(names, list):
        return one_of(*_COCO_METRICS).check(part, key)
    if all(name in _COCO_METRICS for name in names):
        return None
    return Violation(f"have only {join_names(_COCO_METRICS, last='or')}")


def _before_end(part: Part, key: str) -> Violation | None:
    end = part.setting("end", float)
    return Violation("be lower", because=[end]) if part.value(key, float) >= end.value else None


def _is_probability(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, float) and 0 <= value <= 1)


def _has_no_scale(part: Part) -> bool:
    return not part.is_set("scale_factor") and "img_scale" not in part.node.entries


def _has_image_key(part: Part, key: str) -> Violation | None:
    return None if "img" in part.value(key, dict) else Violation("have the key img")


CONSTRAINTS = ConstraintTable(
    [
        Constraint("DataLoader", "batch_size", integer(above=0), error="ValueError: batch_size should be positive"),
        Constraint("DataLoader", "num_workers", integer(at_least=0), error="ValueError or TypeError"),
        Constraint(
            "DataLoader",
            "num_workers",
            satisfies("be above 0", lambda workers: workers != 0),
            when=is_on("persistent_workers"),
            because="persistent_workers",
            error="ValueError: persistent_workers option needs num_workers > 0",
            fix="set persistent_workers=False too",
        ),
        Constraint("DataLoader", "dataset", required(), error="TypeError or AttributeError"),
        Constraint(_DATASETS, "ann_file", string(), fix="to join several files, use a ConcatDataset"),
        Constraint(
            _DATASETS, "data_prefix", mapping(), fix="write dict(img='...'), or for VOC dict(sub_data_root='...')"
        ),
        Constraint("CocoDataset", "data_prefix", computed_by(_has_image_key), error="KeyError: 'img'"),
        Constraint(_DATASETS, "metainfo", either(mapping(), null()), fix="write dict(classes=(...))"),
        Constraint(
            (*_DATASETS, "CocoMetric"),
            "file_client_args",
            null(),
            error="RuntimeError: The `file_client_args` is deprecated",
            fix="remove it",
        ),
        Constraint("RepeatDataset", "times", integer(above=0)),
        Constraint("Resize", "scale", computed_by(_size_as_tuple)),
        Constraint("Resize", "scale", required(), when=_has_no_scale, error="AssertionError"),
        Constraint(
            "RandomFlip",
            "prob",
            satisfies("be a number from 0.0 to 1.0 with a decimal point, or a list of them", _is_probability),
            when=lambda flip: "flip_ratio" not in flip.node.entries,  # that is reported as an unknown argument
            error="ValueError: probs must be float or list of float",
        ),
        Constraint("CocoMetric", "metric", computed_by(_coco_metrics), error="KeyError: metric should be one of ..."),
        Constraint("CocoMetric", "outfile_prefix", required(), when=is_on("format_only"), error="AssertionError"),
        Constraint("VOCMetric", "metric", one_of("mAP", "recall", ["mAP"], ["recall"]), error="KeyError"),
        Constraint("ResNet", "depth", one_of(18, 34, 50, 101, 152), error="KeyError: invalid depth for resnet"),
        Constraint(_OPTIMIZERS, "lr", number(at_least=0), error="TypeError or ValueError: Invalid learning rate"),
        Constraint(_OPTIMIZERS, "weight_decay", number(at_least=0), error="TypeError or ValueError"),
        Constraint(_SCHEDULERS, "begin", computed_by(_before_end), error="ValueError: end should be larger than begin"),
        Constraint("LinearLR", "start_factor", number(at_least=0, at_most=1), error="ValueError"),
        Constraint("MultiStepLR", "milestones", list_of()),
        Constraint("EpochBasedTrainLoop", "max_epochs", number(above=0)),
        Constraint(
            ("EpochBasedTrainLoop", "IterBasedTrainLoop"),
            "val_interval",
            satisfies("not be 0", lambda interval: interval != 0),
            when=lambda loop: loop.parent.is_set("val_cfg"),
            error="ZeroDivisionError",
        ),
    ],
    default_error="TypeError or AssertionError",
    has_typed_keys=False,
)
