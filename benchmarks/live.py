"""Checks a live cfg whose dataset function returns many dicts: `python live.py COUNT`, in the small project.

With `--only-load`, it calls the function and checks nothing. Plain dicts stand in for the catalogs of Detectron2.
"""

import gc
import os
import sys
from types import SimpleNamespace

import detcheck

CLASSES = ["square", "triangle", "diamond", "house"]
OBJECTS_PER_IMAGE = 5


def annotation(number):
    x = number % OBJECTS_PER_IMAGE * 120 + number % 7 / 2
    y = number % 293 / 2
    right = x + 100 + number % 11
    bottom = y + 100 + number % 113
    return {"bbox": [x, y, right, bottom], "bbox_mode": 0, "category_id": number % len(CLASSES)}


def load():
    records = []
    for number in range(int(sys.argv[1])):
        objects = [annotation(number * OBJECTS_PER_IMAGE + index) for index in range(OBJECTS_PER_IMAGE)]
        image = {"file_name": f"images/{number:012d}.jpg", "image_id": number, "width": 640, "height": 384}
        records.append(image | {"annotations": objects})
    return records


def main():
    cfg = detcheck.resolve("sample_configs/detectron2/valid.yaml").values
    cfg["MODEL"]["MASK_ON"] = False
    cfg["DATASETS"] |= {"TRAIN": ("many",), "TEST": ()}
    gc.disable()  # this only makes the benchmark shorter
    records = load()
    gc.enable()
    sys.modules["detectron2.data.catalog"] = SimpleNamespace(
        DatasetCatalog={"many": lambda: records},
        MetadataCatalog={"many": SimpleNamespace(thing_classes=CLASSES)},
    )
    if "--only-load" not in sys.argv:
        report = detcheck.check(cfg, mode="train", images="off", cache=False)
        assert report.annotations == len(records) * OBJECTS_PER_IMAGE, report.to_text()
    os._exit(0)  # freeing the dicts takes time too


main()
