# Tiny Detectron2 YAML configs, each merged over `shared`. The scripts beside this file are the other forms.
shared:
  VERSION: 2
  MODEL:
    RESNETS: {DEPTH: 50, STEM_OUT_CHANNELS: 8, RES2_OUT_CHANNELS: 16, WIDTH_PER_GROUP: 4, NORM: FrozenBN}
  DATASETS: {TRAIN: [shapes_train], TEST: [shapes_val]}
  DATALOADER: {NUM_WORKERS: 0}
  INPUT: {MIN_SIZE_TRAIN: [96, 128], MIN_SIZE_TEST: 96, RANDOM_FLIP: horizontal}
  SOLVER: {IMS_PER_BATCH: 2, BASE_LR: 0.0001, WARMUP_ITERS: 20, MAX_ITER: 200, STEPS: [120, 160]}

mask_rcnn:
  MODEL:
    META_ARCHITECTURE: GeneralizedRCNN
    WEIGHTS: weights/start.pkl
    MASK_ON: true
    BACKBONE: &fpn {NAME: build_resnet_fpn_backbone, FREEZE_AT: 2}
    RESNETS: &four {OUT_FEATURES: [res2, res3, res4, res5]}
    FPN: &pyramid {IN_FEATURES: [res2, res3, res4, res5], OUT_CHANNELS: 16}
    ANCHOR_GENERATOR: &anchors {SIZES: [[16], [32], [48], [64], [96]], ASPECT_RATIOS: [[0.5, 1.0, 2.0]]}
    RPN: &rpn {IN_FEATURES: [p2, p3, p4, p5, p6], PRE_NMS_TOPK_TRAIN: 200}
    ROI_HEADS: {NAME: StandardROIHeads, IN_FEATURES: [p2, p3, p4, p5], NUM_CLASSES: 4}
    ROI_BOX_HEAD: {NAME: FastRCNNConvFCHead, NUM_FC: 2, FC_DIM: 16, POOLER_RESOLUTION: 7}
    ROI_MASK_HEAD: {NAME: MaskRCNNConvUpsampleHead, NUM_CONV: 1, CONV_DIM: 16, POOLER_RESOLUTION: 7}
  INPUT: {MASK_FORMAT: polygon}

cascade_rcnn:
  MODEL:
    META_ARCHITECTURE: GeneralizedRCNN
    BACKBONE: *fpn
    RESNETS: *four
    FPN: *pyramid
    ANCHOR_GENERATOR: *anchors
    RPN: *rpn
    ROI_HEADS: {NAME: CascadeROIHeads, IN_FEATURES: [p2, p3, p4, p5], NUM_CLASSES: 4, IOU_THRESHOLDS: [0.5]}
    ROI_BOX_HEAD: {NAME: FastRCNNConvFCHead, NUM_FC: 1, FC_DIM: 16, POOLER_RESOLUTION: 4, CLS_AGNOSTIC_BBOX_REG: true}
    ROI_BOX_CASCADE_HEAD: {IOUS: [0.5, 0.6], BBOX_REG_WEIGHTS: [[10.0, 10.0, 5.0, 5.0], [20.0, 20.0, 10.0, 10.0]]}
  SOLVER: {LR_SCHEDULER_NAME: WarmupCosineLR, CLIP_GRADIENTS: {ENABLED: true, CLIP_TYPE: norm, CLIP_VALUE: 1.0}}

retinanet:
  MODEL:
    META_ARCHITECTURE: RetinaNet
    WEIGHTS: weights/start.pkl
    PIXEL_MEAN: [120.0, 120.0, 120.0]
    PIXEL_STD: [60.0, 60.0, 60.0]
    BACKBONE: {NAME: build_retinanet_resnet_fpn_backbone}
    RESNETS: {OUT_FEATURES: [res3, res4, res5]}
    FPN: {IN_FEATURES: [res3, res4, res5], OUT_CHANNELS: 16}
    ANCHOR_GENERATOR: *anchors
    RETINANET: {NUM_CLASSES: 4, NUM_CONVS: 1, IOU_THRESHOLDS: [0.4, 0.5], IOU_LABELS: [0, -1, 1]}
  INPUT: {FORMAT: RGB, CROP: {ENABLED: true, TYPE: relative_range, SIZE: [0.95, 0.95]}}

c4:
  MODEL:
    META_ARCHITECTURE: GeneralizedRCNN
    BACKBONE: {NAME: build_resnet_backbone}
    RESNETS: {OUT_FEATURES: [res4]}
    ANCHOR_GENERATOR: {SIZES: [[16, 32, 64]]}
    RPN: {IN_FEATURES: [res4], NMS_THRESH: 0.7}
    ROI_HEADS: {NAME: Res5ROIHeads, IN_FEATURES: [res4], NUM_CLASSES: 4, POSITIVE_FRACTION: 0.25}
  TEST: {EVAL_PERIOD: 100, DETECTIONS_PER_IMAGE: 20}
