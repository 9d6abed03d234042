from detectron2 import model_zoo
from detectron2.data.datasets import register_coco_instances

register_coco_instances("shapes_train", {}, "data/train.json", "data/images")
register_coco_instances("shapes_val", {}, "data/val.json", "data/images")
model = model_zoo.get_config("common/models/retinanet.py").model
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
model.backbone.top_block.in_channels = 512
model.head.conv_dims = [16]
model.num_classes = 4
model.pixel_std = [60.0, 60.0, 60.0]
dataloader.train.mapper.use_instance_mask = False
dataloader.train.mapper.augmentations[0].short_edge_length = (64, 96)
optimizer.weight_decay = 0.0001
