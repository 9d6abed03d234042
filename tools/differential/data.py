"""The project's sample pictures, with their annotations in each format."""

from __future__ import annotations

from typing import Any

from sample_data import DATA, SCENES, SHAPES, SPLITS, coco_lists
from tfrecords import example

from . import damage, formats
from .parts import Blob, Parts, Tree


def images() -> Parts:
    return {f"data/images/{scene + 1}.png": Blob(_picture(scene), damage.image) for scene in range(len(SCENES))}


def coco() -> Parts:
    return {f"data/{split}.json": Tree(coco_lists(scenes), formats.as_json) for split, scenes in SPLITS.items()}


def coco_keypoints() -> Parts:
    """One class, whose keypoints are the first three corners of the outline."""
    parts: Parts = {}
    for split, scenes in SPLITS.items():
        lists = coco_lists(scenes) | {"categories": [{"id": 1, "name": "shape"}]}
        for row in lists["annotations"]:
            ring = row["segmentation"][0]
            row.update(category_id=1, keypoints=[*ring[0:2], 2, *ring[2:4], 2, *ring[4:6], 2], num_keypoints=3)
        parts[f"data/{split}.json"] = Tree(lists, formats.as_json)
    return parts


def voc() -> Parts:
    parts: Parts = {"data/labels.txt": Tree({"rows": [{"name": name} for name in SHAPES]}, formats.as_lines)}
    for split, scenes in SPLITS.items():
        rows = [{"image": f"images/{scene + 1}.png", "xml": f"xml/{scene + 1}.xml"} for scene in scenes]
        parts[f"data/{split}.txt"] = Tree({"rows": rows}, formats.as_lines)
    for scene, ((width, height), shapes) in enumerate(SCENES):
        objects = [
            {"name": name, "difficult": 0, "bndbox": {"xmin": x, "ymin": y, "xmax": x + side, "ymax": y + side}}
            for name, x, y, side in shapes
        ]
        annotation = {"size": {"width": width, "height": height}, "object": objects}
        parts[f"data/xml/{scene + 1}.xml"] = Tree({"annotation": annotation}, formats.as_xml)
    return parts


def records() -> Parts:
    items = [{"id": number, "name": name} for number, name in enumerate(SHAPES, 1)]
    parts: Parts = {"data/labels.pbtxt": Tree({"item": items}, formats.as_text_proto)}
    for split, scenes in SPLITS.items():
        parts[f"data/{split}.record"] = Tree({"rows": list(map(_example, scenes))}, formats.as_records)
    return parts


def _picture(scene: int) -> bytes:
    return (DATA / "images" / f"{scene + 1}.png").read_bytes()


def _example(scene: int) -> dict[str, Any]:
    (width, height), shapes = SCENES[scene]
    boxes = [
        (name, list(SHAPES).index(name) + 1, x / width, y / height, (x + side) / width, (y + side) / height)
        for name, x, y, side in shapes
    ]
    return example(f"{scene + 1}.png", _picture(scene), (width, height), boxes)
