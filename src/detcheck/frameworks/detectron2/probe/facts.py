"""Describes the real run as JSON, for `detectron2/smoke.py`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...common.probe.frames import describe_line
from ...common.probe.overlay import Overlay
from .seen import Feed, Seen

UNKNOWN = "!"  # the only key of a mapping that stands for a value which JSON cannot hold
_PATHS = ("file_name", "sem_seg_file_name", "pan_seg_file_name")
_METADATA_PATHS = ("json_file", "image_root", "sem_seg_root", "panoptic_json", "panoptic_root", "dirname")
_RECORD_KEYS = (*_PATHS, "width", "height", "image_id", "annotations", "segments_info")
_OBJECT_KEYS = ("bbox", "bbox_mode", "category_id", "iscrowd", "segmentation", "keypoints")
_FILE_LOADERS = {"detectron2.data.datasets.coco": "coco", "detectron2.data.datasets.lvis": "lvis"}
_LABEL_IMAGE_KEYS = ("stuff_classes", "ignore_label", "sem_seg_root")


class Facts:
    """Each dataset is described only once."""

    def __init__(self, seen: Seen, overlay: Overlay) -> None:
        self._seen = seen
        self._overlay = overlay
        self._start = os.getcwd()
        self._described: set[str] = set()

    def describe(self, feeds: Sequence[Feed], later: Sequence[str]) -> dict[str, Any]:
        """`later` has the datasets that only lines after the training use."""
        seen = self._seen
        datasets = {name: seen.records[name] for name in later}
        for feed in feeds:
            datasets.update({name: seen.records.get(name) for name in feed.names} or {feed.name: feed.records})
        new = {name: self._dataset(name, records) for name, records in datasets.items() if name not in self._described}
        self._described.update(new)
        return {
            "cfg": _plain_config(seen.cfg),
            "is_lazy": type(seen.cfg).__name__ == "DictConfig",
            "builds_from_cfg": seen.builds_from_cfg,
            "has_stock_solver": seen.has_stock_solver,
            "trains": seen.is_training or any(feed.trains for feed in feeds),
            "weights": seen.weights if "://" in seen.weights or not seen.weights else self._path(seen.weights),
            "datasets": new,
            "uses": [_use(name, feed, seen.cfg) for feed in feeds for name in feed.names or [feed.name]],
        }

    def _dataset(self, name: str, records: Any) -> dict[str, Any]:
        catalogs: Any = sys.modules["detectron2.data.catalog"]
        metadata = dict(vars(catalogs.MetadataCatalog[name])) if name in catalogs.MetadataCatalog else {}
        function = catalogs.DatasetCatalog[name] if name in catalogs.DatasetCatalog else None  # noqa: SIM401
        module = str(getattr(function, "__module__", ""))
        if not module.startswith("detectron2."):
            metadata.pop("json_file", None)  # the function may return other records than that file has
        for key in metadata.keys() & _METADATA_PATHS:
            metadata[key] = self._path(metadata[key])
        has_only_objects = metadata.keys().isdisjoint(_LABEL_IMAGE_KEYS)
        is_from_file = has_only_objects and _FILE_LOADERS.get(module, "none") == metadata.get("evaluator_type")
        if is_from_file or not (isinstance(records, list) and all(isinstance(item, dict) for item in records)):
            records = None  # detcheck reads a file much faster by itself
        code = getattr(getattr(function, "func", function), "__code__", None)
        return {
            "module": module,
            "line": code and describe_line(code, code.co_firstlineno, "detectron2"),
            "metadata": _plain(metadata),
            "records": records and list(map(self._record, records)),
        }

    def _record(self, record: dict[str, Any]) -> dict[str, Any]:
        kept = {key: record[key] for key in _RECORD_KEYS if key in record}
        kept.update({key: self._path(kept[key]) for key in _PATHS if key in kept})
        with suppress(TypeError, IndexError):
            if "annotations" in kept:
                objects = kept["annotations"]
                kept["annotations"] = [{key: item[key] for key in _OBJECT_KEYS if key in item} for item in objects]
        return kept

    def _path(self, path: Any) -> Any:
        """Return a path as detcheck can open it, even if the script has written the file or changed its folder."""
        if not isinstance(path, (str, os.PathLike)):
            return path
        located = self._overlay.locate(os.fspath(path))
        return located if os.getcwd() == self._start else os.path.abspath(located)


def _use(name: str, feed: Feed, cfg: Any) -> dict[str, Any]:
    is_default = type(feed.mapper).__module__ == "detectron2.data.dataset_mapper"
    return {
        "name": name,
        "trains": feed.trains,
        "default_mapper": is_default,
        "mapper_follows_cfg": is_default and _follows_cfg(feed, cfg),
        "opens_files": is_default or os.path.exists(feed.files[0]),
        "keeps_labels": is_default or not feed.trains or _keeps_labels(feed),
        "evaluators": [type(evaluator).__name__ for evaluator in feed.evaluators],
    }


def _follows_cfg(feed: Feed, cfg: Any) -> bool:
    """Return whether a `DatasetMapper` has no arguments of the script's own."""
    with suppress(Exception):  # a LazyConfig, or values that only another mapper accepts
        return repr(vars(feed.mapper)) == repr(vars(type(feed.mapper)(cfg, feed.trains)))
    return False


def _keeps_labels(feed: Feed) -> bool:
    """Return whether the highest label of the records comes out of the mapper as it is."""
    with suppress(Exception):  # the samples are tried after the rules, and report it
        labels = [max((item["category_id"] for item in one["annotations"]), default=-1) for one in feed.records]
        sample = feed.mapped[labels.index(max(labels))]
        return bool(sample["instances"].gt_classes.max() == max(labels))
    return False


def _plain_config(cfg: Any) -> Any:
    if type(cfg).__name__ != "DictConfig":
        return _plain(cfg)
    from omegaconf import OmegaConf

    return _plain(OmegaConf.to_container(cfg, resolve=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict") and not isinstance(value, type):  # ShapeSpec
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): _target(item) if key == "_target_" else _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if type(value).__module__ == "numpy":
        return _plain(value.tolist())
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, (str, int, float, type(None))) else {UNKNOWN: type(value).__name__}


def _target(target: Any) -> str:
    if isinstance(target, str):
        return target
    return f"{getattr(target, '__module__', '')}.{getattr(target, '__qualname__', '')}"
