# Tiny MMDetection setups, each merged over `shared`. They have the keys that the shipped configs of these models have.
shared:
  default_scope: mmdet
  train_dataloader:
    batch_size: 2
    num_workers: 2
    persistent_workers: true
    sampler: {type: DefaultSampler, shuffle: true}
  val_dataloader:
    batch_size: 1
    drop_last: false
    sampler: {type: DefaultSampler, shuffle: false}
  train_cfg: {type: EpochBasedTrainLoop, max_epochs: 12, val_interval: 12}
  val_cfg: {type: ValLoop}
  optim_wrapper:
    type: OptimWrapper
    optimizer: {type: SGD, lr: 0.0001, weight_decay: 0.0001}
  param_scheduler:
    - {type: LinearLR, start_factor: 0.001, by_epoch: false, begin: 0, end: 4}
    - {type: MultiStepLR, begin: 0, end: 12, by_epoch: true, milestones: [8, 11], gamma: 0.1}
  default_hooks:
    logger: {type: LoggerHook, interval: 50}
    checkpoint: {type: CheckpointHook, interval: 1}

retinanet:
  load_from: weights/start.pth
  model:
    type: RetinaNet
    data_preprocessor: &preprocessor
      {type: DetDataPreprocessor, mean: [123.7, 116.3, 103.5], std: [58.4, 57.1, 57.4], bgr_to_rgb: true, pad_size_divisor: 32}
    backbone: &resnet
      type: ResNet
      depth: 18
      base_channels: 8
      num_stages: 4
      out_indices: [0, 1, 2, 3]
      frozen_stages: 1
      norm_cfg: {type: BN, requires_grad: true}
      style: pytorch
    neck: {type: FPN, in_channels: [8, 16, 32, 64], out_channels: 16, start_level: 1, add_extra_convs: on_input, num_outs: 5}
    bbox_head:
      type: RetinaHead
      num_classes: 4
      in_channels: 16
      stacked_convs: 1
      feat_channels: 16
      anchor_generator:
        {type: AnchorGenerator, octave_base_scale: 4, scales_per_octave: 3, ratios: [0.5, 1.0, 2.0], strides: [8, 16, 32, 64, 128]}
      bbox_coder: &coder {type: DeltaXYWHBBoxCoder, target_means: [0.0, 0.0, 0.0, 0.0], target_stds: [1.0, 1.0, 1.0, 1.0]}
      loss_cls: &focal {type: FocalLoss, use_sigmoid: true, gamma: 2.0, alpha: 0.25, loss_weight: 1.0}
      loss_bbox: &l1 {type: L1Loss, loss_weight: 1.0}
    train_cfg:
      assigner: {type: MaxIoUAssigner, pos_iou_thr: 0.5, neg_iou_thr: 0.4, min_pos_iou: 0}
      allowed_border: -1
      pos_weight: -1
    test_cfg: &dense_test {nms_pre: 100, min_bbox_size: 0, score_thr: 0.05, nms: &nms {type: nms, iou_threshold: 0.5}, max_per_img: 20}
  train_dataloader:
    batch_sampler: {type: AspectRatioBatchSampler}
    dataset: &train
      type: CocoDataset
      data_root: data/
      metainfo: &metainfo {classes: [square, triangle, diamond, house]}
      ann_file: train.json
      data_prefix: {img: images/}
      filter_cfg: {filter_empty_gt: true, min_size: 32}
      pipeline: &train_pipeline
        - &image {type: LoadImageFromFile}
        - &boxes {type: LoadAnnotations, with_bbox: true}
        - &resize {type: Resize, scale: [128, 96], keep_ratio: true}
        - &flip {type: RandomFlip, prob: 0.5}
        - &pack {type: PackDetInputs}
  val_dataloader: &val
    dataset: &val_set
      type: CocoDataset
      data_root: data/
      metainfo: *metainfo
      ann_file: val.json
      data_prefix: {img: images/}
      test_mode: true
      pipeline: &val_pipeline
        - *image
        - *resize
        - *boxes
        - &pack_val {type: PackDetInputs, meta_keys: [img_id, img_path, ori_shape, img_shape, scale_factor]}
  val_evaluator: &metric {type: CocoMetric, ann_file: data/val.json, metric: bbox, format_only: false}

faster_rcnn_voc:
  model: &two_stage
    type: FasterRCNN
    data_preprocessor: *preprocessor
    backbone: *resnet
    neck: {type: FPN, in_channels: [8, 16, 32, 64], out_channels: 16, num_outs: 5}
    rpn_head:
      type: RPNHead
      in_channels: 16
      feat_channels: 16
      anchor_generator: {type: AnchorGenerator, scales: [8], ratios: [0.5, 1.0, 2.0], strides: [4, 8, 16, 32, 64]}
      loss_cls: &binary {type: CrossEntropyLoss, use_sigmoid: true, loss_weight: 1.0}
      loss_bbox: *l1
    roi_head: &roi_head
      type: StandardRoIHead
      bbox_roi_extractor: &extractor
        type: SingleRoIExtractor
        roi_layer: {type: RoIAlign, output_size: 3, sampling_ratio: 0}
        out_channels: 16
        featmap_strides: [4, 8, 16, 32]
      bbox_head: &box_head
        type: Shared2FCBBoxHead
        in_channels: 16
        fc_out_channels: 32
        roi_feat_size: 3
        num_classes: 4
        bbox_coder: *coder
        reg_class_agnostic: false
        loss_cls: {type: CrossEntropyLoss, use_sigmoid: false, loss_weight: 1.0}
        loss_bbox: *l1
    train_cfg: &two_stage_training
      rpn:
        assigner: {type: MaxIoUAssigner, pos_iou_thr: 0.7, neg_iou_thr: 0.3, match_low_quality: true}
        sampler: {type: RandomSampler, num: 32, pos_fraction: 0.5, add_gt_as_proposals: false}
        allowed_border: -1
        pos_weight: -1
      rpn_proposal: &proposals {nms_pre: 50, max_per_img: 20, nms: *nms, min_bbox_size: 0}
      rcnn: &rcnn
        assigner: {type: MaxIoUAssigner, pos_iou_thr: 0.5, neg_iou_thr: 0.5, match_low_quality: false}
        sampler: {type: RandomSampler, num: 16, pos_fraction: 0.25, add_gt_as_proposals: true}
        pos_weight: -1
    test_cfg:
      rpn: *proposals
      rcnn: &rcnn_test {score_thr: 0.05, nms: *nms, max_per_img: 20}
  train_dataloader:
    dataset:
      type: RepeatDataset
      times: 2
      dataset:
        type: VOCDataset
        data_root: data/
        metainfo: *metainfo
        ann_file: VOC2007/train.txt
        data_prefix: {sub_data_root: VOC2007/}
        filter_cfg: {filter_empty_gt: true, min_size: 32, bbox_min_size: 8}
        pipeline: *train_pipeline
  val_dataloader:
    dataset: {<<: *val_set, type: VOCDataset, ann_file: VOC2007/val.txt, data_prefix: {sub_data_root: VOC2007/}}
  val_evaluator: {type: VOCMetric, metric: mAP, eval_mode: 11points}

mask_rcnn:
  model:
    <<: *two_stage
    type: MaskRCNN
    data_preprocessor: {<<: *preprocessor, pad_mask: true}
    roi_head:
      <<: *roi_head
      mask_roi_extractor: *extractor
      mask_head:
        type: FCNMaskHead
        num_convs: 1
        in_channels: 16
        conv_out_channels: 16
        num_classes: 4
        loss_mask: {type: CrossEntropyLoss, use_mask: true, loss_weight: 1.0}
    train_cfg: {<<: *two_stage_training, rcnn: {<<: *rcnn, mask_size: 6}}
    test_cfg: {rpn: *proposals, rcnn: {<<: *rcnn_test, mask_thr_binary: 0.5}}
  train_dataloader:
    dataset:
      <<: *train
      pipeline: [*image, {type: LoadAnnotations, with_bbox: true, with_mask: true}, *resize, *flip, *pack]
  val_dataloader: *val
  val_evaluator: {<<: *metric, metric: [bbox, segm]}

cascade_rcnn:
  model:
    <<: *two_stage
    type: CascadeRCNN
    roi_head:
      type: CascadeRoIHead
      num_stages: 2
      stage_loss_weights: [1, 0.5]
      bbox_roi_extractor: *extractor
      bbox_head: [&stage {<<: *box_head, reg_class_agnostic: true}, *stage]
    train_cfg: {<<: *two_stage_training, rcnn: [*rcnn, *rcnn]}
  train_dataloader: {dataset: *train}
  val_dataloader: *val
  val_evaluator: *metric

fcos:
  model:
    type: FCOS
    data_preprocessor: *preprocessor
    backbone: *resnet
    neck: {type: FPN, in_channels: [8, 16, 32, 64], out_channels: 32, start_level: 1, add_extra_convs: on_output, num_outs: 5}
    bbox_head:
      type: FCOSHead
      num_classes: 4
      in_channels: 32
      stacked_convs: 1
      feat_channels: 64
      strides: [8, 16, 32, 64, 128]
      loss_cls: *focal
      loss_bbox: {type: IoULoss, loss_weight: 1.0}
      loss_centerness: *binary
    test_cfg: *dense_test
  train_dataloader:
    dataset:
      <<: *train
      pipeline: [*image, *boxes, {type: RandomChoiceResize, scales: [[128, 96], [160, 128]], keep_ratio: true}, *flip, *pack]
  val_dataloader: *val
  val_evaluator: *metric
  optim_wrapper:
    paramwise_cfg: {bias_lr_mult: 2.0, bias_decay_mult: 0.0}
    clip_grad: {max_norm: 35, norm_type: 2}

yolox:
  model:
    type: YOLOX
    data_preprocessor: {type: DetDataPreprocessor, pad_size_divisor: 32}
    backbone: {type: CSPDarknet, deepen_factor: 0.1, widen_factor: 0.125, out_indices: [2, 3, 4]}
    neck: {type: YOLOXPAFPN, in_channels: [32, 64, 128], out_channels: 16, num_csp_blocks: 1}
    bbox_head: {type: YOLOXHead, num_classes: 4, in_channels: 16, feat_channels: 16, stacked_convs: 1, strides: [8, 16, 32]}
    train_cfg: {assigner: {type: SimOTAAssigner, center_radius: 2.5}}
    test_cfg: {score_thr: 0.01, nms: *nms}
  train_dataloader:
    dataset:
      type: MultiImageMixDataset
      dataset: {<<: *train, filter_cfg: {filter_empty_gt: false, min_size: 32}, pipeline: [*image, *boxes]}
      pipeline:
        - {type: Mosaic, img_scale: [96, 96], pad_val: 114.0}
        - {type: RandomAffine, scaling_ratio_range: [0.5, 1.5], border: [-48, -48]}
        - {type: YOLOXHSVRandomAug}
        - *flip
        - &square {type: Resize, scale: [96, 96], keep_ratio: true}
        - {type: Pad, pad_to_square: true}
        - {type: FilterAnnotations, min_gt_bbox_wh: [1, 1], keep_empty: false}
        - *pack
  val_dataloader: *val
  val_evaluator: *metric
  custom_hooks:
    - {type: YOLOXModeSwitchHook, num_last_epochs: 1, priority: 48}
    - {type: EMAHook, ema_type: ExpMomentumEMA, momentum: 0.0001, update_buffers: true, priority: 49}

rtmdet:
  model:
    type: RTMDet
    data_preprocessor: {type: DetDataPreprocessor, mean: [103.5, 116.3, 123.7], std: [57.4, 57.1, 58.4], bgr_to_rgb: false}
    backbone: {type: CSPNeXt, arch: P5, deepen_factor: 0.1, widen_factor: 0.125, act_cfg: {type: SiLU}}
    neck: {type: CSPNeXtPAFPN, in_channels: [32, 64, 128], out_channels: 16, num_csp_blocks: 1}
    bbox_head:
      type: RTMDetSepBNHead
      num_classes: 4
      in_channels: 16
      stacked_convs: 1
      feat_channels: 16
      anchor_generator: {type: MlvlPointGenerator, offset: 0, strides: [8, 16, 32]}
      bbox_coder: {type: DistancePointBBoxCoder}
      loss_cls: {type: QualityFocalLoss, use_sigmoid: true, beta: 2.0, loss_weight: 1.0}
      loss_bbox: &giou {type: GIoULoss, loss_weight: 2.0}
      with_objectness: false
    train_cfg: {assigner: {type: DynamicSoftLabelAssigner, topk: 13}, allowed_border: -1, pos_weight: -1}
    test_cfg: *dense_test
  train_dataloader:
    dataset:
      <<: *train
      pipeline:
        - *image
        - *boxes
        - {type: CachedMosaic, img_scale: [96, 96], pad_val: 114.0}
        - {type: RandomResize, scale: [192, 192], ratio_range: [0.5, 1.0], keep_ratio: true}
        - {type: RandomCrop, crop_size: [96, 96]}
        - *flip
        - &pad {type: Pad, size: [96, 96], pad_val: {img: [114, 114, 114]}}
        - *pack
  val_dataloader: {dataset: {<<: *val_set, pipeline: [*image, *square, *pad, *boxes, *pack_val]}}
  val_evaluator: *metric
  optim_wrapper: {optimizer: {type: AdamW}}
  default_hooks: {checkpoint: {max_keep_ckpts: 3}}

detr:
  model:
    type: DETR
    num_queries: 10
    data_preprocessor: {<<: *preprocessor, pad_size_divisor: 1}
    backbone: {<<: *resnet, out_indices: [3]}
    neck: {type: ChannelMapper, in_channels: [64], kernel_size: 1, out_channels: 16, num_outs: 1}
    encoder:
      num_layers: 1
      layer_cfg: {self_attn_cfg: &attention {embed_dims: 16, num_heads: 2}, ffn_cfg: &ffn {embed_dims: 16, feedforward_channels: 32}}
    decoder: {num_layers: 1, layer_cfg: {self_attn_cfg: *attention, cross_attn_cfg: *attention, ffn_cfg: *ffn}}
    positional_encoding: {num_feats: 8, normalize: true}
    bbox_head:
      type: DETRHead
      num_classes: 4
      embed_dims: 16
      loss_cls: {type: CrossEntropyLoss, bg_cls_weight: 0.1, use_sigmoid: false, class_weight: 1.0}
      loss_bbox: *l1
      loss_iou: *giou
    train_cfg:
      assigner:
        type: HungarianAssigner
        match_costs: [{type: ClassificationCost, weight: 1.0}, {type: BBoxL1Cost, weight: 5.0, box_format: xywh}]
    test_cfg: {max_per_img: 10}
  train_dataloader: {dataset: *train}
  val_dataloader: *val
  val_evaluator: *metric
  optim_wrapper: {optimizer: {type: AdamW}, clip_grad: {max_norm: 0.1, norm_type: 2}}
