# A Faster R-CNN small enough to train on a CPU in seconds. Its readers are in rcnn_readers.yml.
architecture: FasterRCNN

FasterRCNN: {backbone: ResNet, neck: FPN, rpn_head: RPNHead, bbox_head: BBoxHead, bbox_post_process: BBoxPostProcess}
ResNet: {depth: 18, return_idx: [0, 1, 2, 3]}
FPN: {out_channel: 16}

RPNHead:
  anchor_generator: {anchor_sizes: [[16], [32], [48], [64], [96]], strides: [4, 8, 16, 32, 64]}
  train_proposal: {pre_nms_top_n: 100, post_nms_top_n: 40}
  test_proposal: {pre_nms_top_n: 100, post_nms_top_n: 20}

BBoxHead: {head: TwoFCHead, bbox_assigner: BBoxAssigner, roi_extractor: {resolution: 7}}
TwoFCHead: {out_channel: 16}
BBoxAssigner: {batch_size_per_im: 16}

BBoxPostProcess:
  decode: RCNNBox
  nms: {name: MultiClassNMS}
