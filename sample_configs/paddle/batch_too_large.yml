# The batch is larger than the dataset, and is dropped. Training ends without a step.
_BASE_: [_base_/schedule.yml, _base_/shapes_coco.yml, _base_/yolo.yml]

TrainReader:
  batch_size: 8
