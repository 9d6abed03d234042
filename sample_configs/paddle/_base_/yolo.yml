# A YOLOv3 small enough to train on a CPU in seconds.
architecture: YOLOv3

YOLOv3: {backbone: MobileNet, neck: YOLOv3FPN, yolo_head: YOLOv3Head, post_process: BBoxPostProcess}
MobileNet: {scale: 0.25, feature_maps: [4, 6, 13]}

YOLOv3Head:
  anchors: &anchors [[24, 24], [32, 32], [40, 40], [48, 48], [56, 56], [72, 72]]
  anchor_masks: &masks [[4, 5], [2, 3], [0, 1]]

BBoxPostProcess:
  decode: {name: YOLOBox}
  nms: {name: MultiClassNMS, score_threshold: 0.01}

TrainReader:
  batch_size: 2
  sample_transforms:
    - Decode: {}
    - RandomFlip: {}
    - &resize {Resize: {target_size: [128, 128], keep_ratio: false}}
  batch_transforms:
    - NormalizeBox: {}
    - BboxXYXY2XYWH: {}
    - PadBox: {num_max_boxes: 8}
    - &normalise {NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}}
    - Permute: {}
    - Gt2YoloTarget: {anchors: *anchors, anchor_masks: *masks, downsample_ratios: [32, 16, 8]}

EvalReader:
  sample_transforms: &predicting [Decode: {}, *resize, *normalise, Permute: {}]

TestReader:
  sample_transforms: *predicting
