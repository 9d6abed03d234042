from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data import MetadataCatalog
from detectron2.data.datasets import register_coco_instances
from detectron2.engine import DefaultTrainer

register_coco_instances("shapes_train", {}, "data/train.json", "data/images")
MetadataCatalog.get("shapes_train").keypoint_names = ["first", "second", "third"]
MetadataCatalog.get("shapes_train").keypoint_flip_map = [("first", "second")]
cfg = get_cfg()
cfg.merge_from_file(model_zoo.get_config_file("COCO-Keypoints/keypoint_rcnn_R_50_FPN_1x.yaml"))
cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 16
cfg.MODEL.RESNETS.WIDTH_PER_GROUP = 4
cfg.MODEL.FPN.OUT_CHANNELS = 16
cfg.MODEL.WEIGHTS = ""
cfg.MODEL.ROI_BOX_HEAD.FC_DIM = 16
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 1
cfg.MODEL.ROI_KEYPOINT_HEAD.CONV_DIMS = (16, 16)
cfg.MODEL.ROI_KEYPOINT_HEAD.NUM_KEYPOINTS = 3
cfg.DATASETS.TRAIN = ("shapes_train",)
cfg.DATASETS.TEST = ()
cfg.INPUT.RANDOM_FLIP = "horizontal"
cfg.SOLVER.BASE_LR = 0.0001
cfg.SOLVER.MOMENTUM = 0.9
cfg.SOLVER.WEIGHT_DECAY = 0.0001
trainer = DefaultTrainer(cfg)
trainer.resume_or_load(resume=False)
trainer.train()
