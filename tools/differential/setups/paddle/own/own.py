import os

import numpy as np
from PIL import Image
from ppdet.core.workspace import register, serializable
from ppdet.data import transform
from ppdet.data.source.dataset import DetDataset
from ppdet.data.transform import operators

NAMES = ["square", "triangle", "diamond", "house"]


@register
@serializable
class ShapeList(DetDataset):
    def __init__(self, dataset_dir=None, image_dir=None, anno_path=None, data_fields=("image",)):
        super().__init__(dataset_dir=dataset_dir, image_dir=image_dir, anno_path=anno_path, data_fields=data_fields)

    def parse_dataset(self):
        self.cname2cid = {name: index for index, name in enumerate(NAMES)}
        shapes = {}
        with open(self.get_anno(), encoding="utf-8") as lines:
            for line in lines:
                image, name, *box = line.split()
                shapes.setdefault(image, []).append([self.cname2cid[name], *map(float, box)])
        self.roidbs = []
        for image, rows in shapes.items():
            path = os.path.join(self.dataset_dir, self.image_dir, image)
            width, height = Image.open(path).size
            table = np.array(rows, dtype="float32")
            record = {"im_file": path, "im_id": np.array([len(self.roidbs)]), "w": width, "h": height}
            record["gt_class"] = table[:, :1].astype("int32")
            record["gt_bbox"] = table[:, 1:]
            record["is_crowd"] = np.zeros((len(rows), 1), dtype="int32")
            self.roidbs.append(record)


@operators.register_op
class Blackout(operators.BaseOperator):
    def __init__(self, prob=0.5, side=8):
        super().__init__()
        self.prob = prob
        self.side = side

    def apply(self, sample, context=None):
        if np.random.uniform(0.0, 1.0) < self.prob:
            image = sample["image"].copy()
            height, width = image.shape[:2]
            top = np.random.randint(0, height - self.side)
            left = np.random.randint(0, width - self.side)
            image[top : top + self.side, left : left + self.side] = image.mean(axis=(0, 1))
            sample["image"] = image
        return sample


transform.Blackout = Blackout  # the readers look for operators there
