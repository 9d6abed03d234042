metric: VOC
map_type: integral
num_classes: 4

TrainDataset:
  name: VOCDataSet
  dataset_dir: sample_configs/data
  anno_path: voc/train.txt
  label_list: voc/labels.txt
  data_fields: [image, gt_bbox, gt_class, difficult]

EvalDataset:
  name: VOCDataSet
  dataset_dir: sample_configs/data
  anno_path: voc/val.txt
  label_list: voc/labels.txt
  data_fields: [image, gt_bbox, gt_class, difficult]

TestDataset:
  name: ImageFolder
  anno_path: sample_configs/data/voc/labels.txt
