"""The loops that people write in place of a checker: `python peers.py NAME`, in the folder of the input."""

import os
import sys


def pillow():
    from PIL import Image

    for name in os.listdir("images"):
        with Image.open(f"images/{name}") as image:
            _ = image.size, image.getexif().get(0x0112)


def ultralytics():
    from ultralytics.data.dataset import YOLODataset

    for split in ("train", "val"):
        YOLODataset(os.path.abspath(f"images/{split}"), data={"names": dict.fromkeys(range(80))}, augment=False)
        os.remove(f"labels/{split}.cache")


def element_tree():
    from xml.etree import ElementTree

    for name in os.listdir("Annotations"):
        root = ElementTree.parse(f"Annotations/{name}").getroot()
        _ = [float(root.find("size").find(side).text) for side in ("width", "height")]
        for found in root.findall("object"):
            box = [float(found.find("bndbox").find(tag).text) for tag in ("xmin", "ymin", "xmax", "ymax")]
            _ = found.find("name").text, int(found.find("difficult").text), box


def pyyaml():
    """Load each file and its bases, as PaddleDetection does, but do not merge them."""
    from pathlib import Path

    import yaml

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_multi_constructor("", lambda loader, _, node: node.value)

    def load(path):
        document = yaml.load(path.read_text("utf-8"), Loader)
        if not isinstance(document, dict):
            return
        for base in document.get("_BASE_", ()):
            if (path.parent / base).is_file():
                load(path.parent / base)

    for path in Path().rglob("*.y*ml"):
        load(path)


def load_and_dump():
    """What every repair script does, without any repair."""
    import json

    with open("train.json") as old, open("repaired.json", "w") as new:
        json.dump(json.load(old), new)


def pycocotools():
    from pycocotools.coco import COCO

    COCO("train.json")


def tensorflow():
    """Parse each record, but do not decode its image."""
    import tensorflow as tf

    corners = ("xmin", "ymin", "xmax", "ymax")
    features = {f"image/object/bbox/{key}": tf.io.VarLenFeature(tf.float32) for key in corners}
    features["image/object/class/text"] = tf.io.VarLenFeature(tf.string)
    features["image/encoded"] = tf.io.FixedLenFeature((), tf.string)
    batches = tf.data.TFRecordDataset("train.record", buffer_size=8_000_000).batch(64)
    for _ in batches.map(lambda batch: tf.io.parse_example(batch, features), tf.data.AUTOTUNE).prefetch(2):
        pass


if __name__ == "__main__":
    globals()[sys.argv[1]]()
