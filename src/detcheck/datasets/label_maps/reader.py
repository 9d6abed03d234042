"""Lists the images and the label images of a dataset, without opening them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect, Table
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.place import Place, Related
from detcheck.core.plan.sources import Format, LabelMaps, Source
from detcheck.datasets.cache import Entry
from detcheck.datasets.dataset import Dataset, LabelFiles, Segments, no_defects
from detcheck.datasets.in_memory import load_dicts, plain
from detcheck.datasets.label_maps.pairs import Pair, pair_folders, unlisted_image
from detcheck.datasets.label_maps.panoptic import Segment, read_panoptic, segment_columns
from detcheck.utils.paths import display_path, join

_SEMANTIC_KEY = "sem_seg_file_name"
_PANOPTIC_KEY = "pan_seg_file_name"


class LabelRows(Struct):
    """Shows a row by its image, or by its label image."""

    source: Source
    launch: Launch
    pairs: Sequence[Pair]

    def show(self, table: Table, row: int, field: str) -> Related:
        assert self.source.label_maps is not None
        image, label, *_ = self.pairs[row]
        if field == "label" and label:
            return Related(self._place(self.source.label_maps.folder, label), f"it is the label image of {image}")
        if field == "listing":
            return Related(self._place("", self.source.annotations)._replace(route=f"entry {row + 1}"), f"for {label}")
        return Related(self._place(self.source.images, image), f"the image is {image}")

    def _place(self, folder: str, name: str) -> Place:
        return Place(display_path(self.launch.locate(join(folder, name))))


def read_label_list(source: Source, launch: Launch, objects: Dataset | None, *, use_cache: bool) -> Dataset:
    """Return a dataset with one row for each image. Raises `Unparsable`.

    `objects` is the COCO file that `source.label_maps.objects` names, if there is one.
    """
    layout = source.label_maps
    assert layout is not None
    if source.records:
        return _from_dicts(source, launch, load_dicts(source.annotations, source.records))
    if source.format is Format.PANOPTIC:
        segments = read_panoptic(display_path(launch.locate(source.annotations)), source.encoding, use_cache=use_cache)
        labels = json.loads(segments["names"])
        pairs = [Pair(f"{os.path.splitext(label)[0]}.{layout.image_suffix}", label) for label in labels]
        return _dataset(source, launch, pairs, segments)
    pairs = pair_folders(launch.locate(source.images) or os.curdir, launch.locate(layout.folder) or os.curdir, layout)
    if objects is None:
        return _dataset(source, launch, pairs)
    dataset = _dataset(source, launch, _pairs_of(objects.file_names, pairs, source.images, layout))
    dataset.sizes = objects.sizes
    dataset.mark(Defect.NO_OBJECTS, objects.per_image(~objects.has(Defect.CROWD)) == 0)
    return dataset


def _pairs_of(names: Sequence[str], pairs: Sequence[Pair], folder: str, layout: LabelMaps) -> list[Pair]:
    """Return the pair of each image of a COCO file. It is looked up by the text of its path."""
    pair_of = {join(folder, pair.image): pair for pair in pairs}
    return [pair_of.get(join(folder, name)) or unlisted_image(name, layout) for name in names]


def _from_dicts(source: Source, launch: Launch, records: Sequence[Mapping[str, Any]]) -> Dataset:
    is_semantic = any(_SEMANTIC_KEY in record for record in records)
    is_panoptic = not is_semantic and any(_PANOPTIC_KEY in record for record in records)
    key = _PANOPTIC_KEY if is_panoptic else _SEMANTIC_KEY
    pairs = []
    for record in records:
        image = str(record.get("file_name", ""))
        if key in record:
            pairs.append(Pair(image, str(record[key])))
        else:
            pairs.append(Pair(image, "", Defect.NO_LABEL_MAP, f'its dict has no "{key}"'))
    try:
        segments = segment_columns([_segments_of(record) for record in records]) if is_panoptic else None
        without_objects = [row for row, record in enumerate(records) if _has_no_objects(record)]
    except (TypeError, AttributeError, msgspec.ValidationError) as error:
        reason = f"the dicts of {source.annotations} are not in the standard form ({error!s:.80})"
        raise Unknown(reason, step='write "segments_info" and "annotations" as lists of dicts') from None
    dataset = _dataset(source, launch, pairs, segments)
    dataset.mark(Defect.NO_OBJECTS, without_objects)
    return dataset


def _segments_of(record: Mapping[str, Any]) -> list[Segment]:
    listed = [{key: plain(value) for key, value in item.items()} for item in record.get("segments_info", ())]
    return msgspec.convert(listed, list[Segment])


def _has_no_objects(record: Mapping[str, Any]) -> bool:
    return "annotations" in record and all(item.get("iscrowd", 0) for item in record["annotations"])


def _dataset(source: Source, launch: Launch, pairs: Sequence[Pair], segments: Entry | None = None) -> Dataset:
    defects = {table: no_defects(0) for table in Table}
    defects[Table.IMAGE] = segments["defects"].copy() if segments else no_defects(len(pairs))
    no_rows = np.zeros(0, np.int32)
    dataset = Dataset(
        format=Format.LABEL_MAPS,
        path=source.annotations if source.records else display_path(launch.locate(source.annotations)),
        rows=LabelRows(source, launch, pairs),
        defects=defects,
        categories=[],
        file_names=[pair.image for pair in pairs],
        sizes=np.full((len(pairs), 2), np.nan, np.float32),
        image_ids=np.arange(len(pairs)),
        image=no_rows,
        category=no_rows,
        boxes=np.zeros((0, 4), np.float32),
        keypoint_counts=no_rows,
        label_files=LabelFiles(
            [pair.label for pair in pairs],
            Segments(segments["image"], segments["id"], segments["category"]) if segments else None,
        ),
    )
    for row, pair in enumerate(pairs):
        if pair.defect:
            dataset.mark(pair.defect, row)
            dataset.label_remarks[row] = pair.remark
    return dataset
