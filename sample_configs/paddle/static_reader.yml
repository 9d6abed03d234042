# The readers are written for the static graph, so 2.x runs no operator: KeyError: 'image'.
# The log also lists head shapes that do not match. Those are harmless.
_BASE_: [_base_/schedule.yml, _base_/shapes_coco.yml, _base_/rcnn.yml]

pretrain_weights: sample_configs/data/coco_head.pdparams
max_iters: 100

_READER_: _base_/rcnn_readers.yml
TrainReader:
  dataset: !COCODataSet {dataset_dir: sample_configs/data, image_dir: images, anno_path: coco/train.json}
