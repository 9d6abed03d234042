import os

from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data.datasets import register_coco_instances
from detectron2.engine import DefaultTrainer
from detectron2.evaluation import COCOEvaluator
from own import LossHistory, add_head_config


class Trainer(DefaultTrainer):
    @classmethod
    def build_evaluator(cls, cfg, dataset_name):
        return COCOEvaluator(dataset_name, output_dir=cfg.OUTPUT_DIR)


register_coco_instances("shapes_train", {}, "data/train.json", "data/images")
register_coco_instances("shapes_val", {}, "data/val.json", "data/images")
cfg = get_cfg()
add_head_config(cfg)
cfg.merge_from_file(model_zoo.get_config_file("COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"))
cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 16
cfg.MODEL.RESNETS.WIDTH_PER_GROUP = 4
cfg.MODEL.FPN.OUT_CHANNELS = 16
cfg.MODEL.WEIGHTS = "weights/start.pkl"
cfg.MODEL.ROI_BOX_HEAD.NAME = "GatedHead"
cfg.MODEL.GATED_HEAD.WIDTH = 16
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
cfg.DATASETS.TRAIN = ("shapes_train",)
cfg.DATASETS.TEST = ("shapes_val",)
cfg.INPUT.MIN_SIZE_TRAIN = (96,)
cfg.INPUT.MIN_SIZE_TEST = 96
cfg.SOLVER.IMS_PER_BATCH = 2
cfg.SOLVER.BASE_LR = 0.0001
os.makedirs(cfg.OUTPUT_DIR, exist_ok=True)
trainer = Trainer(cfg)
trainer.register_hooks([LossHistory(period=2)])
trainer.resume_or_load(resume=False)
trainer.train()
