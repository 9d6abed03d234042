"""Removes rows: exact repetitions always, and others only if the user has asked for that."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.repairs import UNUSABLE_ANNOTATIONS, UNUSABLE_IMAGES, OptIn
from detcheck.datasets.coco.locate import LIST_OF
from detcheck.fix.repair.edits import Edit, Removal
from detcheck.fix.repair.file import CocoFile, Job
from detcheck.fix.repair.links import Id


def remove_repetitions(file: CocoFile, _: Job) -> Iterator[Edit]:
    """Keep only the first of the images or categories with one id, if all their fields are equal."""
    for list_name in (LIST_OF[Table.CATEGORY], LIST_OF[Table.IMAGE]):
        ids = file.links.ids[list_name]
        uses = Counter(ids)
        repeated = {row for row, written in enumerate(ids) if written is not None and uses[written] > 1}
        contents: dict[Id, set[str]] = defaultdict(set)
        later_rows = []
        for row, text in file.texts(list_name, repeated):
            if ids[row] in contents:
                later_rows.append(row)
            contents[ids[row]].add(json.dumps(json.loads(text), sort_keys=True))
        rows = np.array([row for row in later_rows if len(contents[ids[row]]) == 1], np.intp)
        yield Removal(list_name, rows, "repeated an earlier entry exactly")


def drop_unusable(file: CocoFile, job: Job) -> Iterator[Edit]:
    """Drop the rows that no framework can train on. If that is all of them, the file has another problem."""
    if OptIn.DROP_UNUSABLE not in job.options:
        return
    dataset = file.dataset
    images = np.zeros(len(dataset.file_names), bool)
    removals = []
    for defect in UNUSABLE_IMAGES:
        if not dataset.has(defect).all():  # LVIS has no file names
            removals.append(Removal("images", np.flatnonzero(dataset.has(defect) & ~images), f"had {defect.text}"))
            images |= dataset.has(defect)
    annotations = dataset.of_image(images, default=False)
    removals.append(Removal("annotations", np.flatnonzero(annotations), "belonged to a removed image"))
    for defect in UNUSABLE_ANNOTATIONS:
        removals.append(
            Removal("annotations", np.flatnonzero(dataset.has(defect) & ~annotations), f"had {defect.text}")
        )
        annotations |= dataset.has(defect)
    if not (len(annotations) and annotations.all()):
        yield from removals


def drop_duplicates(file: CocoFile, job: Job) -> Iterator[Edit]:
    # Boxes of two images that share an id only seem to be duplicates.
    if OptIn.DROP_DUPLICATES in job.options and not file.dataset.has(Defect.SHARED_IMAGE_ID).any():
        yield Removal("annotations", file.having(Defect.DUPLICATE_BOX), f"had {Defect.DUPLICATE_BOX.text}")
