# The errors that the problems of each rule leave in a log, for `detcheck explain`. app/explain/ describes the format.
framework: TF Object Detection
telltales: [object_detection, tensorflow, model_main_tf2, tflite_runtime, generate_tfrecord]
rules:
  binary-read-as-text:
    - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", tensorflow]
    - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", <alone>]
    - "UnicodeDecodeError: 'utf8' codec can't decode byte"
    - ["UnicodeDecodeError: 'utf-8' codec can't decode byte 0xff", tensorflow]
    - ["UnicodeDecodeError: 'utf-8' codec can't decode byte 0xff", <alone>]
    - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", file_io.py]
    - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", detection_inference.py]
  unreadable-config:
    - summary: The pipeline config is not in the UTF-8 encoding, or `--pipeline_config_path` names a binary file.
      errors:
        - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", get_configs_from_pipeline_file]
    - summary: The pipeline config has a syntax error at line {line}. A brace, a colon or a quote is missing, or there is one too many.
      errors:
        - "ParseError: {line}:<n> : ...Expected identifier or number"
        - 'ParseError: {line}:<n> : ...Expected "'
        - "ParseError: {line}:<n> : ...String missing ending quote"
    - summary: The pipeline config starts with a byte order mark.
      fix: Save the file as "UTF-8", without a BOM.
      errors:
        - 'ParseError: 1:1 : ...Expected identifier or number, got \ufeff'
    - "ParseError: <n>:<n> :"
  unreadable-label-map:
    - summary: The label map has a syntax error, such as a name without quotes, a missing brace, or an id in quotes.
      fix: Write each class as an `item` with an integer `id` and a `name` in straight quotes, and save the file as UTF-8.
      errors:
        - ["TypeError: a bytes-like object is required, not 'str'", label_map]
        - ["TypeError: a bytes-like object is required, not 'str'", <alone>]
        - ["DecodeError:", label_map.ParseFromString(label_map_string)]
        - ["ParseError: <n>:<n> : ", load_labelmap, "text_format.Merge(label_map_string"]
  unknown-field:
    - summary: >-
        Line {line} has {name} where a field of {block} is expected. It is a typo, belongs to another block or release, or
        follows a missing quote or brace.
      errors:
        - 'ParseError: {line}:<n> : ...Message type "object_detection.protos.{block}" has no field named "{name}"'
    - Message type "object_detection.protos..." has no field named
  type-mismatch:
    - summary: The value at line {line} of the pipeline config {case}.
      cases:
        "ParseError: {line}:<n> : ...Couldn't parse": is not the kind of number that its field needs, or is still a placeholder
        "ParseError: {line}:<n> : ...Expected string but found": is not in straight quotes
        'ParseError: {line}:<n> : ...Expected "true" or "false"': must be `true` or `false`, without quotes
        "ParseError: {line}:<n> : ...has no value named": is not one of the names that its field takes, which have no quotes
        "ParseError: {line}:<n> : ...'unicodeescape' codec can't decode": is a path with backslashes; write it with `/`
  invalid-label-map:
    - summary: The ids of the label map start at 0 or below, but 0 is reserved for the background.
      errors:
        - Label map id 0 is reserved for the background label
        - Label map ids should be >= 0
        - The values in the label map must be positive
  placeholder:
    - Did not find any input files matching the glob pattern ...PATH_TO_BE_CONFIGURED
    - "NotFoundError: ...PATH_TO_BE_CONFIGURED"
    - "NotFoundError: ...PATH_TO_BE_CONFIGURED...; No such file or directory"
    - ["NotFoundError: ...PATH_TO_BE_CONFIGURED...; No such file or directory", label_map_util.py]
    - "Unsuccessful TensorSliceReader constructor: Failed to ...PATH_TO_BE_CONFIGURED"
    - NewRandomAccessFile failed to Create/Open...PATH_TO_BE_CONFIGURED
  escape-in-path:
    - Did not find any input files matching the glob pattern ...\t
    - The filename, directory name, or volume label syntax is incorrect
  missing-dataset:
    - summary: No record file matches {pattern}, which is the `input_path` of an input reader.
      errors:
        - Did not find any input files matching the glob pattern {pattern}
    - summary: A record file that `input_path` names does not exist.
      errors:
        - "NotFoundError: ....record; No such file or directory"
        - "NotFoundError: ....tfrecord; No such file or directory"
        - "NewRandomAccessFile failed to Create/Open: ....record"
        - Did not find any input files matching the glob pattern ...\\t
        - Tensor conversion requested dtype string for Tensor with dtype float32
    - "Not found: ...; No such file or directory"
    - "NOT_FOUND: ...; No such file or directory"
  invalid-record:
    - summary: The lists `xmin`, `ymin`, `xmax` and `ymax` of a record do not have the same length.
      errors:
        - "ConcatOp : Dimension...must be equal"
        - "ConcatOp : Dimensions of inputs should match"
    - summary: The feature {feature} of a record has another type or another number of values than the API reads.
      fix: Write the coordinates as floats, the labels and sizes as int64, and the texts and the image as bytes.
      errors:
        - ["Key: {feature}. Data types don't match", "Key: image/"]
        - ["Key: {feature}. Can't parse serialized Example", "Key: image/"]
    - summary: A record does not have one class, mask or set of keypoints for each box.
      errors:
        - Input to reshape is a tensor with <n> values, but the requested shape requires a multiple of
        - "Shape mismatch in tuple component"
        - "assertion failed: [] [Condition x == y did not hold element-wise:] [x (Loss/"
        - ["Incompatible shapes: [", Loss/]
    - summary: A record is not a `tf.train.Example`.
      errors:
        - Could not parse example input
  invalid-mask:
    - summary: The masks in the records do not have the form that `mask_type` says, or differ in size.
      fix: Write each mask as a PNG of the image's size, and set `mask_type` to `PNG_MASKS` in both input readers.
      errors:
        - "Key: image/object/mask. Data types don't match"
        - "PartialTensorShape: Incompatible shapes during merge"
  missing-field:
    - summary: A record has no image. Its feature `image/encoded` is empty, or has another name.
      fix: Write the bytes of the JPEG or PNG file into `image/encoded`.
      errors:
        - Input is empty.
  unreadable-image:
    - summary: "`image/encoded` of a record is not a JPEG, PNG, GIF or BMP file. It may be raw pixels, a path, or a format such as WebP."
      fix: Convert the images to JPEG, and write the bytes of each file into the record.
      errors:
        - Unknown image file format. One of JPEG, PNG, GIF, BMP required
        - Unable to decode bytes as JPEG, PNG, GIF, or BMP
        - Expected image (JPEG, PNG, or GIF), got
        - image_size must contain 3 elements
    - summary: The image in a record is cut off or damaged.
      fix: Find it with `detcheck CONFIG --images decode`, replace or remove it, and write the records again.
      errors:
        - Invalid JPEG data or crop window
        - Invalid PNG data, size <n>
        - jpeg::Uncompress failed
  invalid-box:
    - summary: A box in the records has `xmin` above `xmax` or `ymin` above `ymax`, or a negative coordinate.
      fix: Sort and clip the corners in the converter, and write the records again.
      errors:
        - "assertion failed: [[0."
        - "assertion failed: [[1."
        - "assertion failed: [[-"
        - "assertion failed: [[0]"
        - "assertion failed: [[1]"
        - "assertion failed: [] [Condition x >= y did not hold"
        - "assertion failed: [] [Condition x >= 0 did not hold"
  unbatchable-samples:
    - summary: The images of a batch have different sizes, because `keep_aspect_ratio_resizer` does not pad them.
      fix: Set `pad_to_max_dimension` to true, use a `fixed_shape_resizer`, or use a batch size of 1.
      errors:
        - "Cannot add tensor to the batch: number of elements does not match"
        - Cannot batch tensors with different shapes
  missing-data-field:
    - summary: The model predicts masks, and the input reader does not load them.
      fix: Set `load_instance_masks` to true and `mask_type` to `PNG_MASKS` in both input readers, or use a config without masks.
      errors:
        - Groundtruth instance masks not provided
  keypoint-count-mismatch:
    - keypoints are provided but keypoints_flip_permutation is not provided
    - Input to reshape is a tensor with <n> values, but the requested shape requires a multiple of
  missing-setting:
    - summary: The pipeline config has no {case}, or that block is empty.
      cases:
        Unknown meta architecture: "`model`"
        Learning_rate None not supported: "`learning_rate` in its optimizer"
        Optimizer None not supported: "`optimizer` in `train_config`"
        Unsupported input_reader_config: "`tf_record_input_reader` in an input reader"
        At least one input path must be specified: "`input_path` in an input reader"
        Unknown box predictor: "`box_predictor`"
        Unknown region similarity calculator: "`similarity_calculator`"
        "Invalid image resizer option: 'None'": "`image_resizer`"
        "ValueError: Empty anchor generator": "`anchor_generator`"
        "ValueError: Empty matcher": "`matcher`"
        "ValueError: Empty box coder": "`box_coder`"
        "ValueError: Empty loss config": "`classification_loss` or `localization_loss`"
        Unknown preprocessing step: name in one of its `data_augmentation_options`
    - "ValueError: Empty"
  invalid-value:
    - should be no greater than
    - "ValueError: min_dimension > max_dimension"
    - HardExampleMiner should not be used with sigmoid focal loss
    - load_all_detection_checkpoint_vars unsupported in TF2
    - Unknown image resizer type
    - "KeyError: 'mask_predictions'"
    - unmatched_threshold needs to be smaller
    - iou_threshold not in [0, 1.0]
    - Number of stages should be a value in
    - inplace batchnorm updates not supported
    - first_stage_features_stride must be
    - soft_nms_sigma should be non-negative
    - combined_nms does not support class_agnostic_nms
    - When negatives are in between matched and unmatched thresholds
    - should be either both set or both unset
  unknown-name:
    - is not supported for tf version
    - is not supported. See `model_builder.py` for features extractors
    - Unknown ssd feature_extractor
    - Unknown Faster R-CNN feature_extractor
    - is not a known CenterNet feature extractor type
    - bipartite_matcher is not supported in TF 2
  level-mismatch:
    - summary: The anchor generator has another number of levels than the feature extractor returns.
      fix: Give both the same `min_level` and `max_level`, or the same `num_layers`.
      errors:
        - Number of feature maps is expected to equal the length of `num_anchors_per_location`
  input-size-mismatch:
    - summary: The size in `image_resizer` is too small for this feature extractor.
      fix: Raise it to at least the size in the message.
      errors:
        - image size must be >= <n> in both height and width
        - image size must at least be <n> in both height and width
    - summary: The feature maps cannot be combined, because the size in `image_resizer` is not a multiple of the largest stride.
      errors:
        - ["Incompatible shapes: [", FeatureMaps]
        - ["Dimensions must be equal, but are", FeatureMaps]
        - ["Inputs have incompatible shapes", hourglass]
  invalid-schedule:
    - summary: The steps of `manual_step_learning_rate` start at 0, or do not rise.
      fix: Remove the `schedule` with the step 0, and put the others in rising order.
      errors:
        - First step cannot be zero
        - Entries in boundaries must be strictly increasing
    - summary: The number of training steps is not set.
      fix: Set `num_steps` in `train_config`, or pass `--num_train_steps`.
      errors:
        - ["TypeError: 'NoneType' object cannot be interpreted as an integer", train_loop]
  invalid-metric:
    - summary: "{case}"
      cases:
        "ValueError: Metric not found": "`metrics_set` in `eval_config` names a metric that the API does not have."
        Category stats do not exist: "`include_metrics_per_category` is on, and pycocotools does not compute those figures."
        "KeyError: 'groundtruth_instance_masks'": The metric compares masks, and `eval_input_reader` does not load them.
  missing-weights:
    - summary: >-
        No checkpoint exists at the path in the message. `fine_tune_checkpoint` must be the start of the file names, and not a
        folder.
      fix: Set it as in `my_model/checkpoint/ckpt-0`, where `ckpt-0.index` exists. A relative path starts at the folder of the run.
      errors:
        - Failed to find any matching files for
        - Unable to open table file ...Is a directory
        - Failed to get matching files on ...No such file or directory
        - Failed to get matching files on ...FindFirstFile failed for
        - "Unsuccessful TensorSliceReader constructor: Failed to"
        - The passed save_path is not a valid checkpoint
        - Can't load save_path when it is None
        - Couldn't find 'checkpoint' file or checkpoints in given directory
  unreadable-weights:
    - summary: The path names one file of a checkpoint, such as its `.data` file, or a file of another format.
      fix: Give only the start of the file names, as in `checkpoint/ckpt-0`.
      errors:
        - Unable to open table file
    - summary: The `.data` file of the checkpoint is missing or incomplete.
      fix: Extract or copy the checkpoint again, with both its `.index` and its `.data` files.
      errors:
        - "Error: Read less bytes than requested"
        - .data-<n>-of-<n>; No such file or directory
        - Restoring from checkpoint failed....data-<n>-of-<n>; No such file or directory
  checkpoint-version:
    - summary: "`fine_tune_checkpoint_version` is not `V2`, which training with TensorFlow 2 needs. Its default is `V1`."
      errors:
        - Checkpoint version should be V2
  checkpoint-type:
    - summary: "`fine_tune_checkpoint_type` is missing, is misspelled, or is a type that this model does not support."
      errors:
        - The checkpoint type 'detection' is not supported when it contains
        - Unknown fine tune checkpoint type
        - Not supported fine_tune_checkpoint_type
        - '"fine_tune" is no longer supported for CenterNet'
    - No variables to save
    - No objects to restore
  missing-model-dir:
    - ["TypeError: expected str, bytes or os.PathLike object, not NoneType", train_loop]
  checkpoint-in-model-dir:
    - Checkpoint dir ... and model_dir ... cannot be same
  duplicate-field:
    - summary: The field {name} is set twice in one block.
      errors:
        - should not have multiple "{name}" fields
    - summary: One block has both {first} and {second}, and may have only one of them.
      errors:
        - Field "{first}" is specified along with field "{second}"
  duplicate-id:
    - summary: Two evaluation records have the same `image/source_id`.
      fix: Give each image its own `image/source_id`, and list each record file once.
      errors:
        - Image with id ... already added
  unknown-keypoint-class:
    - ["KeyError: '", "keypoint_map_dict["]
warnings:
  unlisted-category: &no_score
    - "Average Precision (AP) @[ IoU=0.50:0.95 | area= all | maxDets=100 ] = -1.000"
  undecodable-text: *no_score
