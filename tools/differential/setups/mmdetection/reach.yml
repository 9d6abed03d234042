# Models for the share of boxes within reach, each merged over `shared`. Only their first stage is built.
shared:
  default_scope: mmdet
  model:
    type: SingleStageDetector
    data_preprocessor: {type: DetDataPreprocessor, pad_size_divisor: 32}
  train_cfg: {type: EpochBasedTrainLoop, max_epochs: 12}
  train_dataloader:
    dataset: &dataset
      type: CocoDataset
      ann_file: data/train.json
      data_prefix: {img: data/images}
      metainfo: {classes: [a, b, c, d]}
      pipeline:
        - &image {type: LoadImageFromFile}
        - &boxes {type: LoadAnnotations}
        - {type: Resize, scale: "(400, 256)", keep_ratio: true}

rpn:
  model:
    rpn_head: &rpn
      type: RPNHead
      in_channels: 8
      anchor_generator: {type: AnchorGenerator, scales: [3], ratios: [0.5, 1.0, 2.0], strides: [4, 8, 16, 32, 64]}
    train_cfg:
      rpn:
        assigner: &rpn_assigner {type: MaxIoUAssigner, pos_iou_thr: 0.7, neg_iou_thr: 0.3, min_pos_iou: 0.3}
        allowed_border: -1

cascade_rpn:
  model:
    rpn_head: *rpn
    train_cfg: {rpn: {assigner: *rpn_assigner, allowed_border: 0}}

rpn_with_choice:
  model:
    rpn_head: *rpn
    train_cfg: {rpn: {assigner: *rpn_assigner, allowed_border: -1}}
  train_dataloader:
    dataset:
      pipeline:
        - *image
        - *boxes
        - {type: RandomFlip, prob: 0.5}
        - type: RandomChoice
          transforms:
            - [&sizes {type: RandomChoiceResize, scales: ["(160, 400)", "(256, 400)"], keep_ratio: true}]
            - [{type: RandomCrop, crop_type: absolute_range, crop_size: "(200, 320)"}, *sizes]

retinanet:
  model:
    bbox_head:
      <<: &head {num_classes: 4, in_channels: 32, feat_channels: 32, stacked_convs: 1}
      type: RetinaHead
      anchor_generator:
        type: AnchorGenerator
        octave_base_scale: 2
        scales_per_octave: 3
        ratios: [0.5, 1.0, 2.0]
        strides: &strides [8, 16, 32, 64, 128]
    train_cfg: {assigner: {type: MaxIoUAssigner, pos_iou_thr: 0.5, neg_iou_thr: 0.4}, allowed_border: -1}

fcos:
  model:
    bbox_head: {<<: *head, type: FCOSHead, strides: *strides}

fcos_with_center_sampling:
  model:
    bbox_head: {<<: *head, type: FCOSHead, strides: *strides, center_sampling: true}
  train_dataloader:
    dataset:
      pipeline: [*image, *boxes, {type: RandomResize, scale: ["(400, 128)", "(400, 256)"], keep_ratio: true}]

atss:
  model:
    bbox_head:
      <<: *head
      type: ATSSHead
      anchor_generator: &square
        {type: AnchorGenerator, ratios: [1.0], octave_base_scale: 8, scales_per_octave: 1, strides: *strides}
    train_cfg: {assigner: &atss {type: ATSSAssigner, topk: 9}, allowed_border: -1}

tood:
  model:
    bbox_head: {<<: *head, type: TOODHead, stacked_convs: 6, anchor_generator: *square}
    train_cfg:
      {initial_epoch: 4, initial_assigner: *atss, assigner: {type: TaskAlignedAssigner, topk: 13}, alpha: 1, beta: 6}

ssd:
  model: &ssd
    bbox_head:
      type: SSDHead
      num_classes: 4
      anchor_generator:
        type: SSDAnchorGenerator
        scale_major: false
        input_size: 300
        basesize_ratio_range: "(0.15, 0.9)"
        strides: [8, 16, 32, 64, 100, 300]
        ratios: [[2], [2, 3], [2, 3], [2, 3], [2], [2]]
    train_cfg:
      assigner: {type: MaxIoUAssigner, pos_iou_thr: 0.5, neg_iou_thr: 0.5, gt_max_assign_all: false}
      allowed_border: -1
  train_dataloader:
    dataset:
      pipeline: [*image, *boxes, {type: Resize, scale: "(300, 300)"}]

ssd_with_crops:
  model: *ssd
  train_dataloader:
    dataset:
      pipeline: [*image, *boxes, {type: Expand}, {type: MinIoURandomCrop}, {type: Resize, scale: "(300, 300)"}]

yolov3:
  model:
    bbox_head:
      type: YOLOV3Head
      num_classes: 4
      in_channels: [8, 8, 8]
      out_channels: [8, 8, 8]
      anchor_generator:
        type: YOLOAnchorGenerator
        base_sizes: [[[116, 90], [156, 198], [373, 326]], [[30, 61], [62, 45], [59, 119]], [[10, 13], [16, 30], [33, 23]]]
        strides: [32, 16, 8]
    train_cfg: {assigner: {type: GridAssigner, pos_iou_thr: 0.5, neg_iou_thr: 0.5}}

rtmdet:
  model:
    bbox_head: &rtmdet
      <<: *head
      type: RTMDetHead
      anchor_generator: {type: MlvlPointGenerator, offset: 0, strides: [8, 16, 32]}
    train_cfg: &soft_labels {assigner: {type: DynamicSoftLabelAssigner}}
  train_dataloader:
    dataset:
      pipeline:
        - *image
        - *boxes
        - {type: CachedMosaic, img_scale: "(256, 256)"}
        - {type: RandomResize, scale: "(512, 512)", ratio_range: "(0.5, 2.0)", keep_ratio: true}
        - {type: RandomCrop, crop_size: "(256, 256)"}
        - {type: Pad, size: "(256, 256)"}
        - {type: CachedMixUp, img_scale: "(256, 256)", ratio_range: "(1.0, 1.0)"}

yolox:
  model:
    bbox_head: {<<: *head, type: YOLOXHead}
    train_cfg: {assigner: {type: SimOTAAssigner}}

# SimOTA reaches any box, so the augmentations of YOLOX are tested with another assigner.
rtmdet_with_yolox_pipeline:
  model: {bbox_head: *rtmdet, train_cfg: *soft_labels}
  train_dataloader:
    dataset:
      "!": replaces the shared one
      type: MultiImageMixDataset
      dataset: {<<: *dataset, pipeline: [*image, *boxes]}
      pipeline:
        - {type: Mosaic, img_scale: "(256, 256)"}
        - {type: RandomAffine, scaling_ratio_range: "(0.5, 2)", border: "(-128, -128)"}
        - {type: MixUp, img_scale: "(256, 256)", ratio_range: "(0.8, 1.6)"}
