"""Copies the sample data into `export/` in the layouts of annotation tools. The `project` fixture must be active."""

import json
import shutil
from pathlib import Path

DATA = Path("sample_configs/data")
PADDLE = "sample_configs/paddle/valid.yml"
DETECTRON2 = "sample_configs/detectron2/valid.yaml"  # a Mask R-CNN


def coco(split, annotations, images, *, prefix="", edit=None, top="export"):
    """Write a sample split with its images, and return the path of its file. `prefix` goes before each file_name."""
    data = json.loads((DATA / f"coco/{split}.json").read_text("utf-8"))
    for image in data["images"]:
        _copy(DATA / "images" / image["file_name"], Path(top, images))
        image["file_name"] = prefix + image["file_name"]
    if edit:
        edit(data)
    path = Path(top, annotations)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data), "utf-8")
    return path


def voc(numbers, annotations, images):
    """Write the XML files and the images of the samples with these numbers."""
    for number in numbers:
        _copy(DATA / f"voc/{number}.xml", Path("export", annotations))
        _copy(DATA / f"images/{number}.png", Path("export", images))


def _copy(file, folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, folder)
