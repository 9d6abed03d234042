import copy
import os

import numpy as np
import torch
from detectron2.data import detection_utils, transforms
from detectron2.structures import BoxMode
from PIL import Image

NAMES = ["square", "triangle", "diamond", "house"]


def load_shapes(path):
    records = {}
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            image, name, *box = line.split()
            if image not in records:
                file_name = os.path.join("data/images", image)
                width, height = Image.open(file_name).size
                records[image] = {"file_name": file_name, "image_id": len(records), "width": width, "height": height}
                records[image]["annotations"] = []
            shape = {"bbox": list(map(float, box)), "bbox_mode": BoxMode.XYXY_ABS, "category_id": NAMES.index(name)}
            records[image]["annotations"].append(shape)
    return list(records.values())


class Noise(transforms.Augmentation):
    def __init__(self, sigma):
        self.sigma = sigma

    def get_transform(self, image):
        noise = np.random.normal(0, self.sigma, size=image.shape)
        return transforms.BlendTransform(src_image=noise, src_weight=1.0, dst_weight=1.0)


def map_record(record):
    record = copy.deepcopy(record)
    image = detection_utils.read_image(record["file_name"], format="BGR")
    steps = [transforms.Resize((96, 128)), transforms.RandomFlip(prob=0.5), transforms.RandomApply(Noise(4.0), 0.5)]
    image, applied = transforms.apply_augmentations(steps, image)
    size = image.shape[:2]
    record["image"] = torch.as_tensor(image.transpose(2, 0, 1).astype("float32"))
    shapes = [detection_utils.transform_instance_annotations(each, applied, size) for each in record.pop("annotations")]
    instances = detection_utils.annotations_to_instances(shapes, size)
    record["instances"] = detection_utils.filter_empty_instances(instances)
    return record
