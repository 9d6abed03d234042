import numpy as np
from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.engine import DefaultPredictor

cfg = get_cfg()
cfg.merge_from_file(model_zoo.get_config_file("COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"))
cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 16
cfg.MODEL.RESNETS.WIDTH_PER_GROUP = 4
cfg.MODEL.FPN.OUT_CHANNELS = 16
cfg.MODEL.ROI_BOX_HEAD.FC_DIM = 16
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = 0.5
cfg.MODEL.ROI_HEADS.NMS_THRESH_TEST = 0.5
cfg.MODEL.WEIGHTS = "weights/start.pkl"
cfg.MODEL.DEVICE = "cpu"
cfg.INPUT.FORMAT = "BGR"
cfg.INPUT.MIN_SIZE_TEST = 96
cfg.INPUT.MAX_SIZE_TEST = 128
predictor = DefaultPredictor(cfg)
predictor(np.zeros((96, 128, 3), np.uint8))
