"""The catalogs of the Detectron2 that the caller has imported."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from detcheck.core.launch import Launch
from detcheck.core.plan.sources import Format, LabelMaps, Records, Source
from detcheck.frameworks.detectron2.data.catalog import (
    Catalog,
    Loader,
    Registration,
    Unregistered,
    built_in,
    panoptic_source,
    semantic_source,
    voc_source,
)
from detcheck.utils.records import replace

_JSON_LOADERS = {"": Loader.COCO, "coco": Loader.COCO, "lvis": Loader.LVIS}  # by evaluator_type


class LiveCatalog(Catalog):
    """Reads `DatasetCatalog` and `MetadataCatalog`, and changes neither."""

    def __init__(self, launch: Launch, module: Any = None) -> None:
        """`module` has the two catalogs, if they are not those of this process."""
        super().__init__(launch)
        self._module = module or sys.modules.get("detectron2.data.catalog")
        self._found: dict[str, Registration] = {}

    @property
    def names(self) -> list[str]:
        registered = self._module.DatasetCatalog if self._module else ()
        return [*super().names, *registered]

    def lookup(self, name: str) -> Registration:
        if self._module is None or name in super().names:
            return super().lookup(name)
        if name not in self._module.DatasetCatalog:
            raise Unregistered(f"{name} is not registered")
        if name not in self._found:  # so that its function is called only once
            self._found[name] = _registration(name, self._module.DatasetCatalog, self._module.MetadataCatalog)
        return self._found[name]


def _registration(name: str, functions: Any, all_metadata: Any) -> Registration:
    def read_metadata() -> dict[str, Any]:
        # MetadataCatalog.get would add an entry.
        return dict(vars(all_metadata[name])) if name in all_metadata else {}

    metadata = read_metadata()
    builtin = built_in(name)
    stuff_count = len(metadata.get("stuff_classes") or ()) or None
    if builtin and builtin.source is None and builtin.label_maps is None:
        return replace(builtin, stuff_count=stuff_count, metadata=metadata)
    evaluator_type = str(metadata.get("evaluator_type", ""))
    found = Registration(
        Loader.FUNCTION,
        None,
        built_in=bool(builtin),
        stuff_count=stuff_count,
        metadata=metadata,
        evaluator_type=evaluator_type,
    )
    if paths := _paths(metadata, "panoptic_json", "panoptic_root", "image_root"):
        found = replace(found, panoptic=panoptic_source(*paths))
    if name.endswith("_separated") and (paths := _paths(metadata, "json_file", "image_root", "sem_seg_root")):
        objects, images, folder = paths
        semantic = semantic_source(folder, images, objects=objects)
        return replace(found, loader=Loader.COCO, source=Source(Format.COCO, objects, images), label_maps=semantic)
    # An evaluator sets json_file on any dataset, to a copy that it has written. It does not set image_root.
    loader = _JSON_LOADERS.get(evaluator_type)
    function = functions[name]
    if loader is Loader.LVIS and not str(getattr(function, "__module__", "")).startswith("detectron2."):
        loader = None  # projects have their own loaders for this format, which number the classes in other ways
    may_add_label_images = not metadata.keys().isdisjoint(("stuff_classes", "ignore_label", "sem_seg_root"))
    if loader and not may_add_label_images and (paths := _paths(metadata, "json_file", "image_root")):
        return replace(found, loader=loader, source=Source(Format.COCO, paths[0], paths[1]))
    if builtin and builtin.loader is Loader.VOC and (paths := _paths(metadata, "dirname", "split")):
        return replace(found, loader=Loader.VOC, source=voc_source(*paths))
    records = Records(cache(lambda: function()), lambda: read_metadata().get("thing_classes"))
    return replace(
        found,
        source=Source(Format.COCO, f"<{name}>", records=records),
        label_maps=Source(Format.LABEL_MAPS, f"<{name}>", records=records, label_maps=LabelMaps()),
    )


def _paths(metadata: Mapping[str, Any], *keys: str) -> list[str] | None:
    """Return these values of the metadata, if all of them are paths."""
    values = [metadata.get(key) for key in keys]
    paths = [os.fspath(value) for value in values if isinstance(value, (str, os.PathLike))]
    return paths if len(paths) == len(keys) and paths[0] else None
