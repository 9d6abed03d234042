"""The project's sample images, with their annotations in each format."""

from __future__ import annotations

from typing import Any

from sample_data import DATA, SCENES, SHAPES, SPLITS, coco_lists, outline
from tfrecords import example

from . import formats
from .file_mutations import mutate_image
from .files import BinaryFile, Files, TreeFile


def images(pattern: str = "data/images/{}.png") -> Files:
    return {pattern.format(scene + 1): BinaryFile(_image(scene), mutate_image) for scene in range(len(SCENES))}


def coco() -> Files:
    return {f"data/{split}.json": TreeFile(coco_lists(scenes), formats.as_json) for split, scenes in SPLITS.items()}


def coco_keypoints() -> Files:
    """Return datasets with one class, whose keypoints are the first three corners of its outline."""
    files: Files = {}
    for split, scenes in SPLITS.items():
        lists = coco_lists(scenes) | {"categories": [{"id": 1, "name": "shape"}]}
        for row in lists["annotations"]:
            polygon = row["segmentation"][0]
            row.update(category_id=1, keypoints=[*polygon[0:2], 2, *polygon[2:4], 2, *polygon[4:6], 2], num_keypoints=3)
        files[f"data/{split}.json"] = TreeFile(lists, formats.as_json)
    return files


def shape_list(split: str) -> Files:
    """Return annotations in a format that no framework reads: a line for each object."""
    rows = [
        {"image": f"{scene + 1}.png", "name": name, "left": x, "top": y, "right": x + side, "bottom": y + side}
        for scene in SPLITS[split]
        for name, x, y, side in SCENES[scene][1]
    ]
    return {f"data/{split}.txt": TreeFile({"rows": rows}, formats.as_lines)}


def voc() -> Files:
    files: Files = {"data/labels.txt": TreeFile({"rows": [{"name": name} for name in SHAPES]}, formats.as_lines)}
    for split, scenes in SPLITS.items():
        rows = [{"image": f"images/{scene + 1}.png", "xml": f"xml/{scene + 1}.xml"} for scene in scenes]
        files[f"data/{split}.txt"] = TreeFile({"rows": rows}, formats.as_lines)
    return files | _xml_files("data/xml")


def voc_devkit() -> Files:
    """Return the annotations in the layout of the VOC challenge, whose lists have only ids."""
    files = _xml_files("data/VOC2007/Annotations")
    for split, scenes in SPLITS.items():
        rows = [{"id": scene + 1} for scene in scenes]
        files[f"data/VOC2007/{split}.txt"] = TreeFile({"rows": rows}, formats.as_lines)
    return files


def _xml_files(folder: str) -> Files:
    files: Files = {}
    for scene, ((width, height), shapes) in enumerate(SCENES):
        objects = [
            {"name": name, "difficult": 0, "bndbox": {"xmin": x, "ymin": y, "xmax": x + side, "ymax": y + side}}
            for name, x, y, side in shapes
        ]
        annotation = {"size": {"width": width, "height": height}, "object": objects}
        files[f"{folder}/{scene + 1}.xml"] = TreeFile({"annotation": annotation}, formats.as_xml)
    return files


def records() -> Files:
    items = [{"id": number, "name": name} for number, name in enumerate(SHAPES, 1)]
    files: Files = {"data/labels.pbtxt": TreeFile({"item": items}, formats.as_text_proto)}
    for split, scenes in SPLITS.items():
        files[f"data/{split}.record"] = TreeFile({"rows": list(map(_example, scenes))}, formats.as_records)
    return files


def yolo_images() -> Files:
    return {
        f"data/images/{split}/{scene + 1}.png": BinaryFile(_image(scene), mutate_image)
        for split, scenes in SPLITS.items()
        for scene in scenes
    }


def yolo_labels(task: str) -> Files:
    """Return a label file for each image. For segmentation, the images are also listed in text files."""
    files: Files = {}
    for split, scenes in SPLITS.items():
        for scene in scenes:
            size, shapes = SCENES[scene]
            numbers = [_yolo_row(task, size, *shape) for shape in shapes]
            rows = [{f"column {column}": value for column, value in enumerate(row)} for row in numbers]
            files[f"data/labels/{split}/{scene + 1}.txt"] = TreeFile({"rows": rows}, formats.as_lines)
        if task == "segment":
            lines = [{"image": f"./images/{split}/{scene + 1}.png"} for scene in scenes]
            files[f"data/{split}.txt"] = TreeFile({"rows": lines}, formats.as_lines)
    return files


def _yolo_row(task: str, size: tuple[int, int], name: str, x: int, y: int, side: int) -> list[float]:
    def normalized(values: list[float]) -> list[float]:
        return [round(value / size[index % 2], 4) for index, value in enumerate(values)]

    box = normalized([x + side / 2, y + side / 2, side, side])
    polygon = normalized(outline(name, x, y, side))
    values = {
        "segment": polygon,
        "obb": normalized(outline("diamond", x, y, side)),
        "pose": [*box, *polygon[0:2], 2, *polygon[2:4], 2, *polygon[4:6], 2],
    }
    return [list(SHAPES).index(name), *values.get(task, box)]


def _image(scene: int) -> bytes:
    return (DATA / "images" / f"{scene + 1}.png").read_bytes()


def _example(scene: int) -> dict[str, Any]:
    (width, height), shapes = SCENES[scene]
    boxes = [
        (name, list(SHAPES).index(name) + 1, x / width, y / height, (x + side) / width, (y + side) / height)
        for name, x, y, side in shapes
    ]
    return example(f"{scene + 1}.png", _image(scene), (width, height), boxes)
