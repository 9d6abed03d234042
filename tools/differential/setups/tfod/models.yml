# Tiny TensorFlow Object Detection pipelines, each merged over `shared`. Text in capitals is an enum's value.
shared:
  train_config:
    batch_size: 2
    num_steps: 100
    data_augmentation_options: [random_horizontal_flip: {}]
    optimizer:
      momentum_optimizer:
        learning_rate:
          cosine_decay_learning_rate: {learning_rate_base: 0.01, total_steps: 100, warmup_learning_rate: 0.001, warmup_steps: 10}
      use_moving_average: false
    max_number_of_boxes: 10
    unpad_groundtruth_tensors: false
  train_input_reader: {label_map_path: data/labels.pbtxt, tf_record_input_reader: {input_path: data/train.record}}
  eval_config: {metrics_set: coco_detection_metrics, num_visualizations: 0}
  eval_input_reader: {label_map_path: data/labels.pbtxt, shuffle: false, tf_record_input_reader: {input_path: data/val.record}}

ssd:
  model:
    ssd: &ssd
      num_classes: 4
      image_resizer: &resizer {fixed_shape_resizer: {height: 128, width: 128}}
      feature_extractor:
        type: ssd_mobilenet_v1_keras
        depth_multiplier: 0.1
        min_depth: 8
        conv_hyperparams: &layers
          regularizer: {l2_regularizer: {weight: 0.0001}}
          initializer: {truncated_normal_initializer: {stddev: 0.03}}
      box_coder: {faster_rcnn_box_coder: {}}
      matcher: {argmax_matcher: {matched_threshold: 0.5, unmatched_threshold: 0.5}}
      similarity_calculator: {iou_similarity: {}}
      anchor_generator: {ssd_anchor_generator: {num_layers: 6, aspect_ratios: [1.0, 2.0]}}
      box_predictor: {convolutional_box_predictor: {kernel_size: 1, conv_hyperparams: *layers}}
      loss: {classification_loss: {weighted_sigmoid_focal: {alpha: 0.75}}, localization_loss: {weighted_smooth_l1: {}}}
      post_processing:
        batch_non_max_suppression: &nms {iou_threshold: 0.6, max_detections_per_class: 4, max_total_detections: 4}
        score_converter: SIGMOID
  train_config: {fine_tune_checkpoint: weights/start, fine_tune_checkpoint_type: detection, fine_tune_checkpoint_version: V2}

ssd_fpn:
  model:
    ssd:
      <<: *ssd
      feature_extractor:
        type: ssd_mobilenet_v1_fpn_keras
        depth_multiplier: 0.1
        min_depth: 8
        fpn: {min_level: 3, max_level: 5, additional_layer_depth: 16}
        conv_hyperparams: *layers
      anchor_generator: {multiscale_anchor_generator: {min_level: 3, max_level: 5, aspect_ratios: [1.0, 2.0], scales_per_octave: 2}}
      box_predictor: {weight_shared_convolutional_box_predictor: {depth: 8, num_layers_before_predictor: 1, conv_hyperparams: *layers}}

center_net:
  model:
    center_net:
      num_classes: 4
      feature_extractor: {type: hourglass_10}
      image_resizer: {fixed_shape_resizer: {height: 64, width: 64}}
      object_detection_task: {localization_loss: {l1_localization_loss: {}}}
      object_center_params:
        max_box_predictions: 10
        classification_loss: {penalty_reduced_logistic_focal_loss: {alpha: 2.0, beta: 4.0}}

faster_rcnn:
  model:
    faster_rcnn:
      num_classes: 4
      image_resizer: {fixed_shape_resizer: {height: 64, width: 64}}
      feature_extractor: {type: faster_rcnn_resnet50_keras, batch_norm_trainable: true}
      first_stage_anchor_generator: {grid_anchor_generator: {height: 32, width: 32, scales: [0.5, 1.0], aspect_ratios: [1.0]}}
      first_stage_box_predictor_conv_hyperparams: *layers
      first_stage_box_predictor_depth: 16
      first_stage_minibatch_size: 16
      first_stage_max_proposals: 4
      initial_crop_size: 4
      maxpool_kernel_size: 2
      maxpool_stride: 2
      second_stage_batch_size: 4
      second_stage_box_predictor: {mask_rcnn_box_predictor: {fc_hyperparams: {op: FC, <<: *layers}}}
      second_stage_post_processing: {batch_non_max_suppression: *nms, score_converter: SOFTMAX}
