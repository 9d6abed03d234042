metric: COCO
num_classes: 4

TrainDataset:
  name: COCODataSet
  dataset_dir: sample_configs/data
  image_dir: images
  anno_path: coco/train.json
  data_fields: [image, gt_bbox, gt_class, is_crowd]

EvalDataset:
  name: COCODataSet
  dataset_dir: sample_configs/data
  image_dir: images
  anno_path: coco/val.json

TestDataset:
  name: ImageFolder
  dataset_dir: sample_configs/data
  anno_path: coco/train.json
