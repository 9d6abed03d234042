"""Data loaders, datasets, transforms and metrics."""

from __future__ import annotations

from detcheck.core.constraints.requirement import Violation
from detcheck.core.constraints.table import Constraint, is_on, kind_is, value_is
from detcheck.core.constraints.types import either, integer, list_of, mapping, null, number, string
from detcheck.core.constraints.values import computed_by, increasing, one_of, required, satisfies
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.constraints.requirements import (
    BOOLEAN,
    COUNT,
    NOT_A_LIST,
    NOT_A_TUPLE,
    NUMBER,
    PRESENT,
    optional,
    pair_of,
    rows,
)
from detcheck.utils.text import join_names

_DATASETS = ("CocoDataset", "VOCDataset", "XMLDataset")
_MOSAICS = ("Mosaic", "CachedMosaic")
_COCO_METRICS = ("bbox", "segm", "proposal", "proposal_fast")
_GROUPS_BY_SHAPE = kind_is("batch_sampler", "AspectRatioBatchSampler")
_SIDES = list_of(number(above=0), min_length=1)


def _coco_metrics(part: Part, key: str) -> Violation | None:
    names = part.value(key)
    if not isinstance(names, list):
        return one_of(*_COCO_METRICS).check(part, key)
    if all(name in _COCO_METRICS for name in names):
        return None
    return Violation(f"have only {join_names(_COCO_METRICS, last='or')}")


def _is_probability(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, float) and 0 <= value <= 1)


def _has_plain_batches(loader: Part) -> bool:
    """Other batch samplers may take a size for each dataset."""
    return not loader.is_set("batch_sampler") or bool(_GROUPS_BY_SHAPE(loader))


def _has_no_scale(resize: Part) -> bool:
    return not resize.is_set("scale_factor") and "img_scale" not in resize.node.entries


def _stretches(resize: Part) -> bool:
    return bool(resize.value("scale", list)) and not resize.get("keep_ratio")


def _has_no_other_size(pad: Part) -> bool:
    return not (pad.is_set("size_divisor") or pad.get("pad_to_square"))


def _has_one_scale(resize: Part) -> bool:
    return list_of(integer()).accepts(resize.value("scale"))


def _is_color(value: object) -> bool:
    color = value.get("img", 0) if isinstance(value, dict) else value
    return isinstance(color, (int, float)) or (list_of(NUMBER).accepts(color) and isinstance(value, dict))


_LOADERS = [
    Constraint(
        "DataLoader", "batch_size", COUNT, when=_has_plain_batches, error="ValueError: batch_size should be positive"
    ),
    Constraint("DataLoader", "batch_size", PRESENT, when=_GROUPS_BY_SHAPE),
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
    Constraint("DataLoader", "sampler", required(), when=_GROUPS_BY_SHAPE),
    Constraint("DataLoader", "drop_last", BOOLEAN, when=lambda loader: not loader.is_set("batch_sampler")),
    Constraint(
        "DataLoader",
        "drop_last",
        satisfies("be False", lambda drops: not drops),
        when=is_on("batch_sampler"),
        because="batch_sampler.type",
        error="ValueError: batch_sampler option is mutually exclusive with drop_last",
        fix="set it in the batch_sampler",
    ),
]

_DATA = [
    Constraint(_DATASETS, "ann_file", string(), fix="to join several files, use a ConcatDataset"),
    Constraint(_DATASETS, "data_prefix", mapping(), fix="write dict(img='...'), or for VOC dict(sub_data_root='...')"),
    Constraint("CocoDataset", "data_prefix", PRESENT, error="KeyError: 'img'", fix="write dict(img='...')"),
    Constraint(
        "CocoDataset",
        "data_prefix",
        satisfies("have the key img", lambda prefixes: "img" in prefixes, dict),
        error="KeyError: 'img'",
    ),
    Constraint(_DATASETS, "metainfo", optional(mapping()), fix="write dict(classes=(...))"),
    Constraint(
        (*_DATASETS, "CocoMetric"),
        "file_client_args",
        null(),
        error="RuntimeError: The `file_client_args` is deprecated",
        fix="remove it",
    ),
    *rows(_DATASETS, data_root=optional(string()), pipeline=optional(list_of(mapping()))),
    *rows("data_prefix", img=string(), sub_data_root=string()),
    *rows("metainfo", classes=either(list_of(either(string(), NUMBER, null())), string(), null())),
    Constraint("filter_cfg", "min_size", NUMBER, when=lambda filters: not filters.user.get("test_mode")),
    *rows("filter_cfg", bbox_min_size=optional(NUMBER)),
    *rows("RepeatDataset", times=COUNT, dataset=mapping()),
    *rows("MultiImageMixDataset", pipeline=list_of(mapping()), dataset=mapping()),
]

_TRANSFORMS = [
    Constraint("Resize", "scale", required(), when=_has_no_scale, error="AssertionError"),
    *rows("Resize", scale=optional(either(_SIDES, COUNT))),
    Constraint("Resize", "scale", pair_of(COUNT), when=_stretches),
    *rows("Resize", scale=NOT_A_LIST),
    *rows("RandomResize", scale=either(pair_of(COUNT), pair_of(pair_of(COUNT)))),
    Constraint("RandomResize", "ratio_range", pair_of(number(at_least=0)), when=_has_one_scale),
    Constraint("RandomResize", "ratio_range", increasing(), when=_has_one_scale),
    *rows("RandomChoiceResize", scales=either(list_of(either(_SIDES, COUNT), min_length=1), COUNT)),
    Constraint(
        "RandomFlip",
        "prob",
        satisfies("be a number from 0.0 to 1.0 with a decimal point, or a list of them", _is_probability),
        when=lambda flip: "flip_ratio" not in flip.node.entries,  # that is reported as an unknown argument
        error="ValueError: probs must be float or list of float",
    ),
    Constraint("RandomCrop", "crop_size", list_of(COUNT, min_length=2), when=value_is("crop_type", "absolute")),
    Constraint("Pad", "size", required(), when=_has_no_other_size, error="AssertionError"),
    Constraint("Pad", "size", null(), when=is_on("pad_to_square"), because="pad_to_square"),
    *rows("Pad", size=optional(pair_of(COUNT)), size_divisor=optional(COUNT)),
    *rows("Pad", pad_val=satisfies("be an integer, or like dict(img=(114, 114, 114))", _is_color)),
    *rows(_MOSAICS, img_scale=pair_of(COUNT), pad_val=either(NUMBER, list_of(NUMBER))),
    *rows(_MOSAICS, img_scale=NOT_A_LIST),
    *rows("RandomAffine", scaling_ratio_range=list_of(number(above=0), min_length=2)),
    *rows("RandomAffine", scaling_ratio_range=increasing(), border=list_of(integer(), min_length=2)),
    *rows("FilterAnnotations", min_gt_bbox_wh=list_of(NUMBER, min_length=2)),
    *rows("PackDetInputs", meta_keys=list_of(either(string(), null()))),
]

_METRICS = [
    Constraint("CocoMetric", "metric", NOT_A_TUPLE, error="KeyError: metric should be one of ..."),
    Constraint("CocoMetric", "metric", computed_by(_coco_metrics), error="KeyError: metric should be one of ..."),
    Constraint("CocoMetric", "outfile_prefix", required(), when=is_on("format_only"), error="AssertionError"),
    *rows("CocoMetric", ann_file=optional(string())),
    Constraint("VOCMetric", "metric", one_of("mAP", "recall", ["mAP"], ["recall"]), error="KeyError"),
    *rows("VOCMetric", eval_mode=one_of("area", "11points")),
]

ROWS = [*_LOADERS, *_DATA, *_TRANSFORMS, *_METRICS]
