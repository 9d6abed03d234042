from detectron2 import model_zoo
from detectron2.data.datasets import register_coco_instances
from detectron2.layers import ShapeSpec

register_coco_instances("shapes_train", {}, "data/train.json", "data/images")
register_coco_instances("shapes_val", {}, "data/val.json", "data/images")
model = model_zoo.get_config("common/models/mask_rcnn_fpn.py").model
dataloader = model_zoo.get_config("common/data/coco.py").dataloader
optimizer = model_zoo.get_config("common/optim.py").SGD
lr_multiplier = model_zoo.get_config("common/coco_schedule.py").lr_multiplier_1x
train = model_zoo.get_config("common/train.py").train
model.backbone.bottom_up.stages.depth = 18
del model.backbone.bottom_up.stages.stride_in_1x1
dataloader.train.dataset.names = "shapes_train"
dataloader.train.total_batch_size = 2
dataloader.test.dataset.names = "shapes_val"
optimizer.lr = 0.0001
train.max_iter = 200
model.roi_heads.num_classes = 4
model.roi_heads.box_head.fc_dims = [16]
model.roi_heads.box_predictor.input_shape = ShapeSpec(channels=16)
model.roi_heads.mask_head.conv_dims = [16]
dataloader.train.mapper.instance_mask_format = "polygon"
dataloader.train.mapper.augmentations[0].max_size = 96
dataloader.test.mapper.augmentations[0].max_size = 96
