"""Draws the tiny datasets and the checkpoint in sample_configs/data, and the YOLO copy in sample_configs/ultralytics.

usage: python tools/sample_data.py
"""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from tfrecords import example, record

DATA = Path(__file__).parents[1] / "sample_configs" / "data"
# The color and the outline of each shape. The coordinates are fractions of its box.
SHAPES = {
    "square": ("tomato", [(0, 0), (1, 0), (1, 1), (0, 1)]),
    "triangle": ("seagreen", [(0.5, 0), (1, 1), (0, 1)]),
    "diamond": ("royalblue", [(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)]),
    "house": ("orange", [(0.5, 0), (1, 0.5), (1, 1), (0, 1), (0, 0.5)]),
}
# The size of each image, and its objects as shape, x, y and side.
SCENES = [
    ((160, 96), [("square", 8, 10, 40), ("house", 90, 30, 52)]),
    ((96, 144), [("triangle", 10, 8, 48), ("diamond", 40, 84, 44), ("square", 4, 100, 28)]),
    ((128, 128), [("diamond", 36, 40, 60)]),
    ((144, 112), [("house", 12, 50, 44), ("triangle", 80, 14, 56)]),
    ((128, 96), [("triangle", 6, 30, 44), ("square", 76, 20, 36)]),
    ((112, 128), [("house", 8, 6, 48), ("diamond", 52, 70, 52)]),
]
SPLITS = {"train": range(4), "val": range(4, 6)}


def outline(name, x, y, side):
    """Return the polygon of a shape as a flat list of coordinates."""
    return [round(value) for across, down in SHAPES[name][1] for value in (x + across * side, y + down * side)]


def write(name, text):
    (DATA / name).parent.mkdir(parents=True, exist_ok=True)
    (DATA / name).write_text(text, "utf-8")


def coco_lists(scenes, order=tuple(SHAPES), *, ids_restart=False):
    """Return the lists of a COCO file. With `ids_restart`, the annotation ids start at 1 again in each image."""
    lists = {
        "categories": [{"id": n, "name": shape} for n, shape in enumerate(order, 1)],
        "images": [],
        "annotations": [],
    }
    for scene in scenes:
        (width, height), objects = SCENES[scene]
        lists["images"].append({"id": scene + 1, "file_name": f"{scene + 1}.png", "width": width, "height": height})
        for position, (shape, x, y, side) in enumerate(objects):
            lists["annotations"].append(
                {
                    "id": 1 + (position if ids_restart else len(lists["annotations"])),
                    "image_id": scene + 1,
                    "category_id": order.index(shape) + 1,
                    "bbox": [x, y, side, side],
                    "area": side * side,
                    "iscrowd": 0,
                    "segmentation": [outline(shape, x, y, side)],
                }
            )
    return lists


def write_coco(name, lists):
    blocks = (
        f' "{key}": [\n' + ",\n".join(f"  {json.dumps(row)}" for row in rows) + "\n ]" for key, rows in lists.items()
    )
    write(f"coco/{name}.json", "{\n" + ",\n".join(blocks) + ',\n "info": {}\n}\n')


def with_nested_polygon():
    """Return a dataset with one class, ids in exponent notation, and a polygon with two nested points."""
    lists = coco_lists(SPLITS["train"])
    lists["categories"] = [{"id": 1, "name": "shape"}]
    for row in lists["annotations"]:
        row.update(id=row["id"] * 1e16, category_id=1)
    polygon = lists["annotations"][4]["segmentation"][0]
    polygon[4:] = [polygon[4:6], polygon[6:]]
    return lists


def write_scene(scene):
    (width, height), objects = SCENES[scene]
    image = Image.new("RGB", (width, height), "white")
    lines = ["<annotation>", f"  <size><width>{width}</width><height>{height}</height></size>"]
    for shape, x, y, side in objects:
        ImageDraw.Draw(image).polygon(outline(shape, x, y, side), SHAPES[shape][0])
        box = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + side}</xmax><ymax>{y + side}</ymax>"
        lines.append(f"  <object><name>{shape}</name><difficult>0</difficult><bndbox>{box}</bndbox></object>")
    write(f"voc/{scene + 1}.xml", "\n".join([*lines, "</annotation>\n"]))
    (DATA / "images").mkdir(exist_ok=True)
    image.save(DATA / "images" / f"{scene + 1}.png", optimize=True)


def write_coco_head():
    """Write only the head of an 80-class Faster R-CNN, with 16 features instead of 1024."""
    tensors = {}
    for layer, outputs in (("bbox_score", 81), ("bbox_delta", 320)):
        tensors[f"bbox_head.{layer}.weight"] = np.zeros((16, outputs), np.float32)
        tensors[f"bbox_head.{layer}.bias"] = np.zeros(outputs, np.float32)
    (DATA / "coco_head.pdparams").write_bytes(pickle_for_numpy_1(tensors))


def pickle_for_numpy_1(value):
    """Return a pickle that also loads with NumPy 1, which has no numpy._core. In protocol 3, the name is plain text."""
    return pickle.dumps(value, 3).replace(b"numpy._core.", b"numpy.core.")


def scene_record(scene, name=None):
    (width, height), objects = SCENES[scene]
    boxes = [
        (shape.encode(), list(SHAPES).index(shape) + 1, x / width, y / height, (x + side) / width, (y + side) / height)
        for shape, x, y, side in objects
    ]
    image = DATA / "images" / f"{scene + 1}.png"
    return record(example(name or image.name.encode(), image.read_bytes(), (width, height), boxes))


def write_records():
    items = (f"item {{\n  id: {number}\n  name: '{shape}'\n}}\n" for number, shape in enumerate(SHAPES, 1))
    write("tfrecord/label_map.pbtxt", "".join(items))
    files = {split: b"".join(map(scene_record, scenes)) for split, scenes in SPLITS.items()}
    files["latin1_name"] = scene_record(4) + scene_record(5, "façade.png".encode("latin-1"))
    files["corrupt"] = files["val"][:-100] + bytes([files["val"][-100] ^ 1]) + files["val"][-99:]
    for name, content in files.items():
        (DATA / "tfrecord" / f"{name}.record").write_bytes(content)


def write_yolo(split, scene):
    """Copy an image next to the data YAML of Ultralytics, and write its label file."""
    (width, height), objects = SCENES[scene]
    rows = []
    for shape, x, y, side in objects:
        box = ((x + side / 2) / width, (y + side / 2) / height, side / width, side / height)
        rows.append(f"{list(SHAPES).index(shape)} {' '.join(f'{value:.4f}' for value in box)}\n")
    write(f"../ultralytics/labels/{split}/{scene + 1}.txt", "".join(rows))
    images = DATA.parent / "ultralytics" / "images" / split
    images.mkdir(parents=True, exist_ok=True)
    shutil.copy(DATA / "images" / f"{scene + 1}.png", images)


def main():
    for scene in range(len(SCENES)):
        write_scene(scene)
    for split, scenes in SPLITS.items():
        write_coco(split, coco_lists(scenes))
        for scene in scenes:
            write_yolo(split, scene)
        write(f"voc/{split}.txt", "".join(f"images/{n + 1}.png voc/{n + 1}.xml\n" for n in scenes))
    write_coco("val_reordered", coco_lists(SPLITS["val"], order=("triangle", "square", "house", "diamond")))
    write_coco("train_ids_restart", coco_lists(SPLITS["train"], ids_restart=True))
    write_coco("train_nested_polygon", with_nested_polygon())
    write("voc/labels.txt", "".join(f"{shape}\n" for shape in SHAPES))
    write("voc/labels_capitalised.txt", "".join(f"{shape.replace('house', 'House')}\n" for shape in SHAPES))
    write_coco_head()
    write_records()


if __name__ == "__main__":
    main()
