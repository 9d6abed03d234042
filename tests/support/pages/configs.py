"""The valid configs that the examples start from."""

from pathlib import Path
from typing import NamedTuple

SAMPLES = Path(__file__).parents[3] / "sample_configs"

REGISTRATION = """\
register_coco_instances("my_train", {}, "data/coco/train.json", "data/images")
register_coco_instances("my_val", {}, "data/coco/val.json", "data/images")
"""
LAZY = f"""\
from detectron2 import model_zoo
from detectron2.config import LazyCall as L
from detectron2.data.datasets import register_coco_instances

{REGISTRATION}
model = model_zoo.get_config("common/models/mask_rcnn_fpn.py").model
dataloader = model_zoo.get_config("common/data/coco.py").dataloader
train = model_zoo.get_config("common/train.py").train
model.roi_heads.num_classes = 4
dataloader.train.dataset.names = "my_train"
dataloader.test.dataset.names = "my_val"
"""
SCRIPT = f"""\
import os

from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data import DatasetCatalog, MetadataCatalog, build_detection_test_loader
from detectron2.data.datasets import register_coco_instances
from detectron2.engine import DefaultPredictor, DefaultTrainer
from detectron2.evaluation import COCOEvaluator, inference_on_dataset

{REGISTRATION}
cfg = get_cfg()
cfg.merge_from_file(model_zoo.get_config_file("COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml"))
cfg.DATASETS.TRAIN = ("my_train",)
cfg.DATASETS.TEST = ()
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
"""
TRAINING = """\
trainer = DefaultTrainer(cfg)
trainer.resume_or_load(resume=False)
trainer.train()
"""
SSD = """\
model {
  ssd {
    num_classes: 4
    image_resizer { fixed_shape_resizer { height: 128 width: 128 } }
    feature_extractor { type: "ssd_mobilenet_v2_fpn_keras" fpn { additional_layer_depth: 128 } }
    box_coder { faster_rcnn_box_coder { } }
    matcher { argmax_matcher { } }
    similarity_calculator { iou_similarity { } }
    anchor_generator { multiscale_anchor_generator { aspect_ratios: [1, 2, 0.5] } }
    box_predictor { weight_shared_convolutional_box_predictor { depth: 8 } }
    loss { classification_loss { weighted_sigmoid_focal { } } localization_loss { weighted_smooth_l1 { } } }
  }
}
"""


class Config(NamedTuple):
    path: str
    text: str
    ending: str = ""  # what comes after the lines of the example
    options: tuple[str, ...] = ()  # for the command


def sample(path):
    """Return the text of a sample, with the short paths that the examples use."""
    text = (SAMPLES / path).read_text("utf-8")
    return text.replace("sample_configs/", "").replace("shapes_train", "my_train").replace("shapes_val", "my_val")


def _paddle(*bases):
    paths = ", ".join(f"_base_/{name}.yml" for name in ("schedule", *bases))
    return Config("config.yml", f"_BASE_: [{paths}]\n")


_CENTER_NET = sample("tfod/valid.config")
_DATASETS = ("--dataset=my_train=data/coco/train.json,data/images", "--dataset=my_val=data/coco/val.json,data/images")

CONFIGS = {
    "paddle": _paddle("shapes_coco", "yolo"),
    "paddle-voc": _paddle("shapes_voc", "yolo"),
    "paddle-rcnn": _paddle("shapes_coco", "rcnn", "rcnn_readers"),
    "paddle-mask": _paddle("shapes_coco", "rcnn", "rcnn_readers", "mask_head", "polygons"),
    "detectron2": Config("config.yaml", "_BASE_: base.yaml\n", options=_DATASETS),
    "lazy": Config("config.py", LAZY),
    "script": Config("train.py", SCRIPT, ending=TRAINING),
    "ultralytics": Config("yolo/valid.yaml", sample("ultralytics/valid.yaml")),
    "tfod": Config("pipeline.config", _CENTER_NET),
    "tfod-ssd": Config("pipeline.config", SSD + _CENTER_NET[_CENTER_NET.index("train_config") :]),
}


def base_files():
    """Return the text of the files that the configs include, by their paths."""
    files = {f"_base_/{path.name}": sample(f"paddle/_base_/{path.name}") for path in SAMPLES.glob("paddle/_base_/*")}
    files["_base_/polygons.yml"] = "TrainDataset: {data_fields: [image, gt_bbox, gt_class, gt_poly]}\n"
    files["base.yaml"] = sample("detectron2/valid.yaml")
    return files
