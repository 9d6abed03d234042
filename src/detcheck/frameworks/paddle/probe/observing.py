"""Describes the real run for detcheck's rules: what the script has set, and what the user's own classes do."""

from __future__ import annotations

import copy
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...common.probe.patching import around
from .readers import Reader

_SAMPLES_TO_WATCH = 16
_MAX_DEPTH = 12
_OBJECT = "!"  # the key for the class of an object
_LABEL_FIELDS = ("image", "gt_bbox", "gt_class", "is_crowd", "difficult")


def snapshot(value: Any, depth: int = 0) -> Any:
    """Return a copy of a config as plain data. An object that a YAML tag has made becomes a dict of its attributes."""
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if depth < _MAX_DEPTH:
        if isinstance(value, dict):
            return {key: snapshot(item, depth + 1) for key, item in dict.items(value) if isinstance(key, str)}
        if isinstance(value, (list, tuple)):
            return [snapshot(item, depth + 1) for item in value]
        if _has_tag(value):
            return {_OBJECT: type(value).__name__, **snapshot(vars(value), depth + 1)}
    return {_OBJECT: type(value).__name__}


def _has_tag(value: object) -> bool:
    import yaml

    return f"!{type(value).__name__}" in yaml.Loader.yaml_constructors and hasattr(value, "__dict__")


def changes(before: Any, after: Any, route: Sequence[object] = ()) -> Iterator[tuple[Sequence[object], Any]]:
    """Yield the route and the new value of each difference between two snapshots."""
    if isinstance(before, dict) and isinstance(after, dict) and before.get(_OBJECT) == after.get(_OBJECT):
        for key, value in after.items():
            yield from changes(before.get(key, ...), value, [*route, key])
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after) and _has_object(after):
        for index, value in enumerate(after):
            yield from changes(before[index], value, [*route, index])
    elif before != after and not _has_object(after):
        yield route, after


def _has_object(value: Any) -> bool:
    if isinstance(value, dict):
        return _OBJECT in value or any(map(_has_object, value.values()))
    return isinstance(value, list) and any(map(_has_object, value))


def labeled_records(dataset: Any) -> list[Any]:
    """Return the records of a dataset with their boxes, or nothing if it is not a usual detection dataset.

    An evaluation set often loads only its images. Then a copy of it is loaded with the boxes.
    """
    from ppdet.data.source.dataset import DetDataset

    if type(dataset).__getitem__ is not DetDataset.__getitem__:
        return []  # it may change the records before the reader gets them
    with suppress(Exception):  # the real run does not do this, so a failure says nothing about it
        if not _are_labeled(dataset.roidbs):
            dataset = copy.copy(dataset)
            dataset.data_fields = [*dataset.data_fields, *_LABEL_FIELDS]
            dataset.parse_dataset()
        if _are_labeled(dataset.roidbs):
            return list(dataset.roidbs)
    return []


def _are_labeled(records: Sequence[Any]) -> bool:
    """The boxes of a tracking dataset, which has `gt_ide`, are not corners in pixels."""
    import numpy as np

    return bool(records) and all(
        {"im_file", "gt_bbox", "gt_class"} <= record.keys()
        and "gt_ide" not in record
        and np.size(record["gt_bbox"]) == 4 * np.size(record["gt_class"])
        for record in records
    )


def objects_of(record: Any) -> list[tuple[int, list[float]]]:
    """Return the label and the corners of each object in one of `labeled_records`."""
    import numpy as np

    labels = np.ravel(record["gt_class"]).astype(int).tolist()
    boxes = np.reshape(record["gt_bbox"], (-1, 4)).tolist()
    return [(label, boxes[row]) for row, label in enumerate(labels)]


def class_labels(dataset: Any) -> dict[str, int]:
    """Return the label of each class name. A dataset of the user's own need not have names."""
    labels = getattr(dataset, "cname2cid", None)
    return {str(name): int(label) for name, label in labels.items()} if isinstance(labels, Mapping) else {}


def describe_dataset(reader: Reader) -> dict[str, Any] | None:
    records = labeled_records(reader.dataset)
    if not records:
        return None
    return {
        "fields": sorted(map(str, set(reader.records[0]).intersection(*reader.records))),
        "labels": class_labels(reader.dataset),
        "images": [
            {"file": str(record["im_file"]), "size": _size_of(record), "objects": objects_of(record)}
            for record in records
        ],
    }


def _size_of(record: Any) -> tuple[float, float] | None:
    try:
        return float(record["w"]), float(record["h"])
    except (KeyError, TypeError, ValueError):
        return None


def watch_operators(names: Sequence[str], readers: Sequence[Reader]) -> dict[str, dict[str, list[str]]]:
    """Return those of these operators that change no size of an image or a box, with the fields that they change."""
    from ppdet.data import transform

    calls: dict[str, list[tuple[Any, Any]]] = {name: [] for name in names if hasattr(transform, name)}
    is_watching = True

    def watch(original: Callable[..., Any], operator: Any, sample: Any, *others: Any, **options: Any) -> Any:
        if not is_watching or type(operator).__name__ not in calls:
            return original(operator, sample, *others, **options)
        before = _outlines(sample)
        result = original(operator, sample, *others, **options)
        calls[type(operator).__name__].append((before, _outlines(result)))
        return result

    for name in calls:
        around(getattr(transform, name), "__call__")(watch)
    for reader in readers if calls else ():
        indices = random.Random(0).sample(range(len(reader.files)), min(_SAMPLES_TO_WATCH, len(reader.files)))
        for start in range(0, len(indices), reader.batch_size):
            with suppress(Exception):  # a later stage reports it
                reader.load(indices[start : start + reader.batch_size])
    is_watching = False
    effects = {name: _only_changed_fields(seen) for name, seen in calls.items()}
    return {name: effect for name, effect in effects.items() if effect}


def _outlines(samples: Any) -> list[dict[str, Any]]:
    """Return the shape of each field of each sample. For the boxes it is their sizes, which a flip does not change."""
    import numpy as np

    outlines = []
    for sample in samples if isinstance(samples, (list, tuple)) else [samples]:
        fields = sample if isinstance(sample, Mapping) else {}
        outline = {key: getattr(value, "shape", None) for key, value in fields.items()}
        boxes = fields.get("gt_bbox")
        if isinstance(boxes, np.ndarray) and boxes.shape[1:] == (4,):
            outline["gt_bbox"] = (boxes[:, 2:] - boxes[:, :2]).astype(float)
        outlines.append(outline)
    return outlines


def _only_changed_fields(calls: Sequence[tuple[Any, Any]]) -> dict[str, list[str]] | None:
    import numpy as np

    added: set[str] = set()
    removed: set[str] = set()
    for inputs, outputs in calls:
        if len(inputs) != len(outputs):
            return None
        for before, after in zip(inputs, outputs):
            for key in before.keys() & after.keys():
                if isinstance(before[key], np.ndarray):
                    is_same = np.shape(after[key]) == before[key].shape and np.allclose(before[key], after[key], 1e-3)
                else:
                    is_same = np.array_equal(before[key], after[key])
                if not is_same:
                    return None
            added.update(after.keys() - before.keys())
            removed.update(before.keys() - after.keys())
    if not calls or "image" in added | removed:
        return None
    return {"adds": sorted(added), "removes": sorted(removed)}
