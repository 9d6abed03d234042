"""Writes the inputs of the benchmarks. Their random values have fixed seeds."""

import io
import json
import random
import shutil
import sys
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image
from pycocotools import mask

SAMPLES = Path(__file__).resolve().parents[1] / "sample_configs"
# These four are the counts of COCO's train2017.
IMAGES = 118_287
ANNOTATIONS = 860_001
CROWDS = 10_052
CLASSES = 80

WIDTH = 640
HEIGHT = 480
PHOTOS = 100_000
XML_FILES = 20_000
SLOW_FILES = 4_000
DICTS = 200_000
RECORDS = 13_000
_OUTLINES = 20_000  # the number of different shapes, which the annotations share
_FASTER_RCNN = ("shapes_coco", "rcnn", "rcnn_readers")


def write_once(folder, write, *arguments):
    """Fill a folder with `write`, unless an earlier run has done so, and return it."""
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "images").mkdir(parents=True)
        write(folder, *arguments)
        (folder / "complete").touch()
    return folder


def _write_config(folder, bases, classes, **dataset):
    shutil.copytree(SAMPLES / "paddle/_base_", folder / "bases")
    files = [f"bases/{name}.yml" for name in ("schedule", *bases)]
    config = {"_BASE_": files, "num_classes": classes, "TrainDataset": {"dataset_dir": ".", **dataset}}
    (folder / "train.yml").write_text(json.dumps(config))


@cache
def _outline(number):
    """Return a box, and one or two polygons in it. They have about as many points as those of train2017."""
    rng = random.Random(number)
    x = rng.uniform(0, 300)
    y = rng.uniform(0, 200)
    width = rng.uniform(5, 300)
    height = rng.uniform(5, 250)
    polygon_count = 2 if rng.random() < 0.12 else 1
    polygons = []
    for _ in range(polygon_count):
        polygon = []
        for _ in range(3 + int(rng.expovariate(1 / 20.5))):
            polygon += [round(x + rng.random() * width, 2), round(y + rng.random() * height, 2)]
        polygons.append(polygon)
    return [round(value, 2) for value in (x, y, width, height)], polygons


@cache
def _run_lengths(number):
    """Return the uncompressed RLE mask of the ellipse in the box of an outline."""
    x, y, width, height = _outline(number)[0]
    columns = np.arange(int(x) + 1, int(x + width))
    half = height / 2 * np.sqrt((1 - ((columns - x) * 2 / width - 1) ** 2).clip(0))
    tops = columns * HEIGHT + (y + height / 2 - half).astype(int)
    edges = np.stack([tops, tops + (2 * half).astype(int) + 1], axis=1).ravel()
    return {"counts": np.diff([0, *edges, WIDTH * HEIGHT]).tolist(), "size": [HEIGHT, WIDTH]}


@cache
def _compressed(number):
    return {"size": [HEIGHT, WIDTH], "counts": mask.frPyObjects(_run_lengths(number), HEIGHT, WIDTH)["counts"].decode()}


def _image(number, width=WIDTH, height=HEIGHT):
    name = f"{number:012d}.jpg"
    return {
        "license": 3,
        "file_name": name,
        "coco_url": f"http://images.example.org/train2017/{name}",
        "height": height,
        "width": width,
        "date_captured": "2013-11-14 11:18:45",
        "flickr_url": f"http://farm4.photos.example.org/3153/{number:010d}_164f0c0b83_z.jpg",
        "id": number,
    }


def _segmentation(outline, variant, *, is_crowd):
    if variant == "rle":
        return _compressed(outline)
    return _run_lengths(outline) if is_crowd else _outline(outline)[1]


def _defect(outline):
    """Return fields that make an annotation invalid. They are of kinds that panlabel also reads."""
    box, polygons = _outline(outline)
    defects = [
        {"bbox": [*box[:2], 0, box[3]]},
        {"bbox": [box[0] + WIDTH, *box[1:]]},
        {"category_id": CLASSES + 1},
        {"image_id": 0},
        {"id": 1},
        {"segmentation": [polygons[0][:-1]]},
        {"segmentation": [polygons]},
        {"area": None},
    ]
    return defects[outline % len(defects)]


def _annotation(number, image_id, outline, variant, *, is_crowd):
    box, _ = _outline(outline)
    row = {
        "segmentation": _segmentation(outline, variant, is_crowd=is_crowd),
        "area": box[2] * box[3] / 2,
        "iscrowd": int(is_crowd),
        "image_id": image_id,
        "bbox": box,
        "category_id": 1 + outline % CLASSES,
        "id": number,
    }
    if variant == "boxes":
        del row["segmentation"]
    elif variant == "defects":
        row |= _defect(outline)
    elif variant == "quoted":
        row |= {"id": f"a{number}", "image_id": str(image_id), "area": str(row["area"])}
    return row


def _write_json(path, lists, variant=""):
    def encoded(row):
        text = msgspec.json.encode(row, order="sorted" if variant == "sorted" else None)
        if variant == "indented":
            return b"\n    " + msgspec.json.format(text, indent=2).replace(b"\n", b"\n    ")
        return text.replace(b'":', b'": ')

    lists = {"licenses": [], **lists}
    names = sorted(lists) if variant == "sorted" else list(lists)
    with open(path, "wb") as file:
        file.write(b'{"info": {}')
        for name in names:
            file.write(b',"%b": [' % name.encode())
            for index, row in enumerate(lists[name]):
                if index > 0:
                    file.write(b",")
                file.write(encoded(row))
            file.write(b"]")
        file.write(b"}")


def _categories():
    return [{"id": number, "name": f"class {number}"} for number in range(1, CLASSES + 1)]


def coco(folder, variant="", times=1):
    """Write a dataset like train2017, with the crowds last. Its model is a Mask R-CNN, so the masks are checked too."""
    rng = np.random.default_rng(0)
    image_ids = rng.permutation(5 * IMAGES * times)[: IMAGES * times] + 1
    numbers = rng.permutation(3 * ANNOTATIONS * times)[: ANNOTATIONS * times] + 1
    first_crowd = (ANNOTATIONS - CROWDS) * times
    numbers[first_crowd:] += 900_100_000_000
    columns = numbers, rng.choice(image_ids, len(numbers)), rng.integers(_OUTLINES, size=len(numbers))
    rows = enumerate(zip(*(map(int, column) for column in columns), strict=True))
    images = map(_image, image_ids.tolist())
    lists = {
        "images": (row | {"id": str(row["id"])} for row in images) if variant == "quoted" else images,
        "annotations": (_annotation(*row, variant, is_crowd=index >= first_crowd) for index, row in rows),
        "categories": _categories(),
    }
    _write_json(folder / "train.json", lists, variant)
    fields = ["image", "gt_bbox", "gt_class"]
    bases = list(_FASTER_RCNN)
    if variant != "boxes":
        fields.append("gt_poly")
        bases.append("mask_head")
    _write_config(folder, bases, CLASSES, anno_path="train.json", data_fields=fields)


@cache
def _photo(number):
    """Return the size and the bytes of a JPEG. A quarter of them have EXIF data, and a quarter a color profile."""
    rng = np.random.default_rng(number)
    size = int(rng.integers(400, 641)), int(rng.integers(300, 481))
    exif = Image.Exif()
    exif.update({0x010F: "maker", 0x0110: "model", 0x0112: 1, 0x0131: "firmware 1.0", 0x0132: "2013:11:14 11:18:45"})
    extra = ({"exif": exif}, {"icc_profile": bytes(3144)}, {}, {})[number % 4]
    file = io.BytesIO()
    Image.fromarray(rng.integers(255, size=(12, 16, 3), dtype=np.uint8)).resize(size).save(
        file, "JPEG", quality=15, **extra
    )
    return size, file.getvalue()


def _write_photos(folder, json_name, originals):
    """Write JPEG files, and a COCO file with one box on each. Files with the same one of `originals` are equal."""
    images = []
    annotations = []
    for number, original in enumerate(originals, 1):
        (width, height), content = _photo(original % 1000)
        name = f"{json_name}{number:08d}.jpg"
        (folder / "images" / name).write_bytes(b"%b%d%b" % (content[:-2], original, content[-2:]))
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        box = {"bbox": [10, 20, 50, 60], "area": 3000, "iscrowd": 0}
        annotations.append({"id": number, "image_id": number, "category_id": 1 + number % CLASSES, **box})
    lists = {"images": images, "annotations": annotations, "categories": _categories()}
    _write_json(folder / f"{json_name}.json", lists)


def photos(folder, count=PHOTOS):
    _write_photos(folder, "train", range(count))
    _write_config(folder, ("shapes_coco", "yolo"), CLASSES, anno_path="train.json")


def splits(folder, count=PHOTOS):
    """Write photos, of which a tenth are for evaluation. A tenth of those are copies of training photos."""
    photos(folder, count - count // 10)
    _write_photos(folder, "val", [count + number if number % 10 else number for number in range(count // 10)])
    config = json.loads((folder / "train.yml").read_text())
    config["EvalDataset"] = {"dataset_dir": ".", "anno_path": "val.json"}
    (folder / "train.yml").write_text(json.dumps(config))


def yolo(folder, count=PHOTOS):
    """Write JPEG files and YOLO labels, with as many boxes for each as train2017 has. A tenth are for validation."""
    rng = random.Random(0)
    for split in ("train", "val"):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
    for number in range(count):
        split = "train" if number % 10 else "val"
        # The splits have different photos, so that no copies have to be compared.
        (folder / f"images/{split}/{number:012d}.jpg").write_bytes(_photo(number % 1000)[1])
        boxes = (_outline(rng.randrange(_OUTLINES))[0] for _ in range(rng.randint(1, 13)))
        rows = [(x / WIDTH + w / WIDTH / 2, y / HEIGHT + h / HEIGHT / 2, w / WIDTH, h / HEIGHT) for x, y, w, h in boxes]
        lines = (f"{rng.randrange(CLASSES)} {' '.join(f'{value:.6f}' for value in row)}\n" for row in rows)
        (folder / f"labels/{split}/{number:012d}.txt").write_text("".join(lines))
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnc: {CLASSES}\n")


_XML = """<annotation>
	<folder>VOC2012</folder>
	<filename>{}.jpg</filename>
	<source>
		<database>The VOC2007 Database</database>
		<annotation>PASCAL VOC2007</annotation>
		<image>flickr</image>
	</source>
	<size>
		<width>640</width>
		<height>480</height>
		<depth>3</depth>
	</size>
	<segmented>0</segmented>
{}</annotation>
"""
_OBJECT = """	<object>
		<name>class{}</name>
		<pose>Unspecified</pose>
		<truncated>0</truncated>
		<difficult>0</difficult>
		<bndbox>
			<xmin>{:.0f}</xmin>
			<ymin>{:.0f}</ymin>
			<xmax>{:.0f}</xmax>
			<ymax>{:.0f}</ymax>
		</bndbox>
	</object>
"""


def voc(folder, count=XML_FILES):
    """Write XML files like those of Pascal VOC, with one to five objects."""
    rng = random.Random(0)
    (folder / "Annotations").mkdir()
    for number in range(count):
        boxes = (_outline(rng.randrange(_OUTLINES))[0] for _ in range(rng.randint(1, 5)))
        objects = "".join(_OBJECT.format(rng.randrange(20), x, y, x + w, y + h) for x, y, w, h in boxes)
        (folder / f"Annotations/{number}.xml").write_text(_XML.format(number, objects))
    (folder / "train.txt").write_text("".join(f"images/{n}.jpg Annotations/{n}.xml\n" for n in range(count)))
    (folder / "labels.txt").write_text("".join(f"class{number}\n" for number in range(20)))
    _write_config(folder, ("shapes_voc", "yolo"), 20, anno_path="train.txt", label_list="labels.txt")


def records(folder):
    """Write a record file whose images are noise that is as hard to compress as COCO's photos."""
    sys.path.insert(0, str(SAMPLES.parent / "tools"))
    from tfrecords import example, record

    rng = np.random.default_rng(0)
    pictures = [io.BytesIO() for _ in range(50)]
    for file in pictures:
        noise = Image.fromarray(rng.integers(0, 256, (HEIGHT // 2, WIDTH // 2, 3), np.uint8))
        noise.resize((WIDTH, HEIGHT)).save(file, "JPEG", quality=88)
    with open(folder / "train.record", "wb") as file:
        for number in range(RECORDS):
            boxes = zip(rng.integers(1, CLASSES + 1, 7).tolist(), (rng.random((7, 2)) / 2).tolist(), strict=True)
            objects = [(b"class %d" % label, label, x, y, x + 0.4, y + 0.3) for label, (x, y) in boxes]
            picture = pictures[number % 50].getvalue()
            file.write(record(example(b"%012d.jpg" % number, picture, (WIDTH, HEIGHT), objects)))


_REGISTER = """from detectron2.data.datasets import register_coco_instances
for part in ("train", "val"):
    register_coco_instances(f"shapes_{part}", {}, f"sample_configs/data/coco/{part}.json", "sample_configs/data/images")
"""
_SCRIPT = """from detectron2.config import get_cfg
from detectron2.engine import DefaultTrainer
cfg = get_cfg()
cfg.merge_from_file("sample_configs/detectron2/valid.yaml")
trainer = DefaultTrainer(cfg)
trainer.resume_or_load(resume=False)
trainer.train()
"""
_LAZY = """from detectron2 import model_zoo
model = model_zoo.get_config("common/models/mask_rcnn_fpn.py").model
dataloader = model_zoo.get_config("common/data/coco.py").dataloader
train = model_zoo.get_config("common/train.py").train
model.roi_heads.num_classes = 4
dataloader.train.dataset.names = "shapes_train"
dataloader.test.dataset.names = "shapes_val"
"""
_SETTINGS = """[datasets]
shapes_train = { annotations = "sample_configs/data/coco/train.json", images = "sample_configs/data/images" }
shapes_val = { annotations = "sample_configs/data/coco/val.json", images = "sample_configs/data/images" }
"""
SMALL_CONFIGS = {
    "PaddleDetection": "sample_configs/paddle/valid.yml",
    "Detectron2 YAML": "sample_configs/detectron2/valid.yaml",
    "Detectron2 script": "train.py",
    "Detectron2 notebook": "train.ipynb",
    "Detectron2 LazyConfig": "lazy.py",
    "TF Object Detection": "sample_configs/tfod/valid.config",
    "MMDetection": "sample_configs/mmdetection/valid.py",
    "Ultralytics": "sample_configs/ultralytics/valid.yaml",
}


def project(folder):
    """Write a copy of the samples, with settings, a valid config of each kind, and a test for each config."""
    shutil.copytree(SAMPLES, folder / "sample_configs")
    cells = [{"cell_type": "code", "source": code} for code in (_REGISTER, _SCRIPT)]
    files = {
        "detcheck.toml": _SETTINGS,
        "pytest.ini": "",
        "train.py": _REGISTER + _SCRIPT,
        "train.ipynb": json.dumps({"nbformat": 4, "cells": cells}),
        "lazy.py": _REGISTER + _LAZY,
        "test_nothing.py": "def test_nothing():\n    pass\n",
    }
    for number, config in enumerate(SMALL_CONFIGS.values()):
        files[f"test_{number}.py"] = f"def test_it(detcheck):\n    detcheck.assert_clean({config!r}, cache=False)\n"
    for name, text in files.items():
        (folder / name).write_text(text)
