import os

from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data import DatasetCatalog, MetadataCatalog, build_detection_train_loader
from detectron2.engine import DefaultTrainer
from detectron2.evaluation import COCOEvaluator
from own import NAMES, load_shapes, map_record


class Trainer(DefaultTrainer):
    @classmethod
    def build_train_loader(cls, cfg):
        return build_detection_train_loader(cfg, mapper=map_record)

    @classmethod
    def build_evaluator(cls, cfg, dataset_name):
        return COCOEvaluator(dataset_name, output_dir=cfg.OUTPUT_DIR)


for split in ["train", "val"]:
    DatasetCatalog.register("shapes_" + split, lambda split=split: load_shapes(f"data/{split}.txt"))
    MetadataCatalog.get("shapes_" + split).set(thing_classes=NAMES)
cfg = get_cfg()
cfg.merge_from_file(model_zoo.get_config_file("COCO-Detection/retinanet_R_50_FPN_1x.yaml"))
cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 16
cfg.MODEL.RESNETS.WIDTH_PER_GROUP = 4
cfg.MODEL.FPN.OUT_CHANNELS = 16
cfg.MODEL.WEIGHTS = "weights/start.pkl"
cfg.MODEL.RETINANET.NUM_CLASSES = len(NAMES)
cfg.DATASETS.TRAIN = ("shapes_train",)
cfg.DATASETS.TEST = ("shapes_val",)
cfg.INPUT.MIN_SIZE_TEST = 96
cfg.SOLVER.IMS_PER_BATCH = 2
cfg.SOLVER.BASE_LR = 0.0001
os.makedirs(cfg.OUTPUT_DIR, exist_ok=True)
trainer = Trainer(cfg)
trainer.resume_or_load(resume=False)
trainer.train()
