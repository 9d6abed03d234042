"""Reads a dataset that is a list of dicts, one for each image, into the same columns as a COCO file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count, repeat
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET, Struct

from detcheck.core.defects import Defect, Table
from detcheck.core.errors import Unknown, Unparsable
from detcheck.core.place import Place, Related
from detcheck.core.plan.sources import Records
from detcheck.datasets.coco.reader import from_rows
from detcheck.datasets.coco.rows import AnnotationRow, CategoryRow, ImageRow
from detcheck.datasets.dataset import Column, Dataset
from detcheck.utils.text import quote

Record = Mapping[str, Any]

MAX_CLASSES = 100_000
# The values of bbox_mode.
_CORNERS = 0
_CORNER_AND_SIZE = 1
_ROWS_PER_CHUNK = 4000
_PLAIN_TYPES = {int, float, bool, str, type(None), type(UNSET)}
_NO_MASK = msgspec.Raw()


def load_dicts(name: str, source: Records) -> Sequence[Record]:
    """Call the function of a registered dataset, and return its dicts. Raises `Unparsable`."""
    try:
        records = source.load()
    except Exception as error:
        raised = f"{type(error).__name__}: {error!s:.200}"
        raise Unparsable(Place(name), "comes from a function that fails", raised, "correct the function") from None
    if not isinstance(records, (list, tuple)) or not all(isinstance(record, Mapping) for record in records):
        raise Unknown(f"{name} is not a list of dicts", step="return a list with one dict for each image")
    return records


def read_records(name: str, source: Records) -> Dataset:
    """Read the objects in the dicts of a registered dataset."""
    records = load_dicts(name, source)
    if records and not any("annotations" in record for record in records):
        raise Unknown(f"the dicts of {name} have no annotations", step='give each dict an "annotations" list')
    try:
        return _dataset(name, records, source.class_names())
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        step = 'write "annotations" as a list of dicts, with BoxMode.XYXY_ABS or BoxMode.XYWH_ABS'
        raise Unknown(f"the dicts of {name} are not in the standard form ({error!s:.80})", step=step) from None


def _dataset(name: str, records: Sequence[Record], names: Sequence[str] | None) -> Dataset:
    counts = [len(record.get("annotations", ())) for record in records]
    objects = list(chain.from_iterable(record.get("annotations", ()) for record in records))
    image = np.repeat(np.arange(len(records)), counts)
    labels = _values(objects, "category_id")
    if set(map(type, labels)) != {int}:
        labels = list(map(_label, labels))
    if names is None:
        highest = max((label for label in labels if isinstance(label, int)), default=-1)
        names = [""] * (min(highest, MAX_CLASSES) + 1)
    chunks: dict[str, Iterable[list[Any]]] = {
        "categories": [[CategoryRow(label, class_name) for label, class_name in enumerate(names)]],
        "images": (_images(part.start, records[part]) for part in _chunks(records)),
        "annotations": (
            _annotations(part.start, objects[part], image[part], labels[part]) for part in _chunks(objects)
        ),
    }
    dataset = from_rows(name, _RecordRows(name, records, image), chunks)
    ids = [None if written is UNSET else repr(written) for written in _values(records, "image_id")]
    uses = Counter(ids)
    dataset.mark(Defect.IMAGE_WITHOUT_ID, [row for row, key in enumerate(ids) if key is None])
    dataset.mark(Defect.SHARED_IMAGE_ID, [row for row, key in enumerate(ids) if key and uses[key] > 1])
    dataset.mark(Defect.NO_OBJECT_LIST, [row for row, record in enumerate(records) if "annotations" not in record])
    dataset.mark(Defect.NO_BOX_MODE, [row for row, item in enumerate(objects) if "bbox_mode" not in item])
    return dataset


def _chunks(rows: Sequence[object]) -> Iterator[slice]:
    """Yield slices of the rows. Converting all at once would need as much memory as the dicts do."""
    return (slice(start, start + _ROWS_PER_CHUNK) for start in range(0, len(rows), _ROWS_PER_CHUNK))


def _images(first_row: int, records: Sequence[Record]) -> list[ImageRow]:
    names = [str(record.get("file_name", "")) for record in records]
    return list(map(ImageRow, count(first_row), names, _values(records, "width"), _values(records, "height")))


def _annotations(first_row: int, objects: Sequence[Record], image: Column, labels: list[Any]) -> list[AnnotationRow]:
    modes = [item.get("bbox_mode", _CORNER_AND_SIZE) for item in objects]
    boxes = map(_as_corner_and_size, _values(objects, "bbox"), modes)
    areas = repeat(UNSET)
    crowds = _values(objects, "iscrowd", 0)
    masks = [_as_json(item["segmentation"]) if "segmentation" in item else _NO_MASK for item in objects]
    keypoints = _values(objects, "keypoints", None)
    return list(
        map(AnnotationRow, count(first_row + 1), image.tolist(), labels, boxes, areas, crowds, masks, keypoints)
    )


def _values(items: Sequence[Record], key: str, default: object = UNSET) -> list[Any]:
    """Return the `plain` value that each dict has for a key. Most are plain already, which is much faster to see."""
    values = [item.get(key, default) for item in items]
    types = set(map(type, values))
    if types == {list}:
        types = set(map(type, chain.from_iterable(values)))
    return values if types <= _PLAIN_TYPES else list(map(plain, values))


def _as_corner_and_size(box: Any, mode: Any) -> Any:
    if mode == _CORNER_AND_SIZE:
        return box
    if mode != _CORNERS:
        raise ValueError(f"bbox_mode is {mode!r}")
    try:
        left, top, right, bottom = box
        return [left, top, right - left, bottom - top]
    except (TypeError, ValueError, OverflowError):
        return box  # it is reported as it is written


def _as_json(mask: Any) -> msgspec.Raw:
    if type(mask) is not list and isinstance(mask, Mapping) and isinstance(mask.get("counts"), bytes):
        mask = {**mask, "counts": mask["counts"].decode("latin-1")}
    return msgspec.Raw(msgspec.json.encode(mask, enc_hook=_as_list))


def _label(written: Any) -> Any:
    """Return a category_id as the loader uses it, which converts it with int()."""
    with suppress(TypeError, ValueError, OverflowError):
        return int(written)
    return written


def _as_list(array: Any) -> Any:
    return array.tolist()


def plain(value: Any) -> Any:
    """Return a value with lists and Python numbers instead of tuples, arrays and NumPy numbers."""
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _PLAIN_TYPES else plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


class _RecordRows(Struct):
    """Describes a row by its position in the list of dicts."""

    name: str
    records: Sequence[Record]
    image: Column  # for each annotation, the row of its image

    def show(self, table: Table, row: int, field: str) -> Related:
        if table in (Table.FILE, Table.CATEGORY):
            return Related(Place(self.name, route="thing_classes"), f"class {row}")
        if table is Table.ANNOTATION:
            image = int(self.image[row])
            index = row - int(np.searchsorted(self.image, image))
            record = self.records[image]
            item = record["annotations"][index]
            route = f'[{image}]["annotations"][{index}]'
            subject = f"an object of {record.get('file_name', 'the image')}"
        else:
            item = self.records[row]
            route = f"[{row}]"
            subject = str(item.get("file_name", "the image"))
        keys = {"width": ("width", "height"), "id": ("image_id",)}.get(field, (field,))
        values = ", ".join(f"{key} {quote(plain(item[key]))}" if key in item else f"no {key}" for key in keys)
        return Related(Place(self.name, route=route), f"{subject} has {values}")
