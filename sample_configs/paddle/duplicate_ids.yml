# Annotation ids start at 1 again in every image, so images are trained with each other's boxes.
_BASE_: [_base_/schedule.yml, _base_/shapes_coco.yml, _base_/yolo.yml]

TrainDataset:
  anno_path: coco/train_ids_restart.json
