# COCO's class count was never changed. Training runs, and its first evaluation fails.
_BASE_: [_base_/schedule.yml, _base_/shapes_coco.yml, _base_/yolo.yml]

num_classes: 80
