"""Counts the rows of a dataset as they are in its files, before a loader has dropped any."""

from __future__ import annotations

from typing import Any

import numpy as np

from detcheck.core.defects import Defect as D
from detcheck.core.plan.sources import Format
from detcheck.datasets.dataset import Dataset

_SIZE_CLASSES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}  # as in COCO, by box area
# For each field, the defects that mean that an annotation does not have it.
_COVERAGE: dict[Format, dict[str, tuple[D, ...]]] = {
    Format.COCO: {
        "bbox": (D.NO_BOX, D.BLANK_BOX),
        "area": (D.NO_AREA,),
        "iscrowd": (D.NO_ISCROWD,),
        "segmentation": (D.NO_SEGMENTATION, D.EMPTY_SEGMENTATION),
        "keypoints": (D.NO_KEYPOINTS,),
    },
    Format.VOC: {"bndbox": (D.NO_BOX,), "difficult": (D.NO_DIFFICULT,)},
    Format.YOLO: {"polygon": (D.NO_SEGMENTATION,), "keypoints": (D.NO_KEYPOINTS,)},
    Format.TFRECORD: {"class": (D.NO_CATEGORY,), "mask": (D.NO_SEGMENTATION,), "keypoints": (D.NO_KEYPOINTS,)},
}


def statistics(dataset: Dataset, name: str) -> dict[str, Any]:
    """Return one entry of `datasets` in `schemas/stats.schema.json`."""

    def count(*defects: D) -> int:
        return int(np.count_nonzero(dataset.has(*defects)))

    annotations = len(dataset.image)
    with np.errstate(all="ignore"):
        areas = dataset.boxes[:, 2].clip(min=0) * dataset.boxes[:, 3]
    defect_counts = {defect: count(defect) for defect in D if defect.fix}
    return {
        "name": name,
        "path": dataset.path,
        "format": dataset.format.value,
        "images": len(dataset.file_names),
        "annotations": annotations,
        "images_without_objects": count(D.NO_OBJECTS),
        "crowds": count(D.CROWD),
        "rle_masks": count(D.RLE),
        "categories": [
            {"id": category.id, "name": category.name, "annotations": boxes}
            for category, boxes in zip(dataset.categories, dataset.per_category().tolist(), strict=True)
        ],
        "box_sizes": {
            size: int(((areas > low) & (areas <= high)).sum()) for size, (low, high) in _SIZE_CLASSES.items()
        },
        "coverage": {field: annotations - count(*defects) for field, defects in _COVERAGE[dataset.format].items()},
        "defects": [_describe_defect(dataset, defect, total) for defect, total in defect_counts.items() if total],
    }


def _describe_defect(dataset: Dataset, defect: D, total: int) -> dict[str, Any]:
    place, example = dataset.rows.show(defect.table, int(dataset.has(defect).argmax()), defect.field)
    first = {"path": place.path, "line": place.line, "column": place.column, "message": example}
    if place.route:
        first["route"] = place.route
    return {"defect": defect.slug, "of": defect.table.value, "count": total, "description": defect.text, "first": first}
