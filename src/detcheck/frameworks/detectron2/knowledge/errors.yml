# The errors that each rule's problem leaves in a log, for `detcheck explain`.
framework: Detectron2
telltales: [detectron2, fvcore, yacs, d2.data, d2.engine, d2.utils]
libraries: [/torch/, \torch\]
rules:
  frozen-config:
    - "AttributeError: Attempted to set ..., but CfgNode is immutable"
  not-in-model-zoo:
    - summary: The model zoo has no config or no weights under the name {name}.
      errors:
        - "RuntimeError: {name} not available in Model Zoo!"
        - "RuntimeError: Pretrained model for {name} is not available!"
  missing-config:
    - summary: The config file {path} does not exist.
      errors:
        - "AssertionError: Config file '{path}' does not exist!"
  registered-twice:
    - "AssertionError: Dataset ... is already registered!"
  invalid-metadata-use:
    - summary: The metadata {name} of a dataset is set twice, to different values. Often a notebook cell ran again after an edit.
      fix: Set it once. In a notebook, restart the kernel or call `MetadataCatalog.remove(name)` first.
      errors:
        - "AssertionError: Attribute '{name}' ... cannot be set to a different value!"
  evaluator-without-folder:
    - "ValueError: output_dir must be provided to COCOEvaluator"
  unreadable-config:
    - summary: The YAML config has a syntax error, such as wrong indentation, a tab, or a missing bracket or quote.
      errors:
        - yaml.scanner.ScannerError
        - yaml.parser.ParserError
    - summary: The YAML config has a tag that Detectron2 does not load. Usually it was saved with `yaml.dump`.
      fix: Save it with `cfg.dump()`, or remove the tag that starts with `!!python`.
      errors:
        - yaml.constructor.ConstructorError
  missing-dataset:
    - summary: The annotation file {path} does not exist.
      errors:
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....json'", pycocotools/]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....json'", data/catalog.py]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....json'", <alone>]
    - summary: The file {path} of the VOC dataset does not exist.
      fix: Give the dataset the folders `Annotations`, `JPEGImages` and `ImageSets/Main`, with one list of image names for each split.
      errors:
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", load_voc_instances]
    - summary: The folder {path} has no label images with the extension that the loader looks for.
      errors:
        - No annotations found in {path}
  missing-weights:
    - summary: The weights file {path} does not exist. It is `MODEL.WEIGHTS` or, on resuming, the file named in `last_checkpoint`.
      errors:
        - "AssertionError: Checkpoint {path} not found!"
        - File {path} not found on main worker
  unreadable-annotations:
    - summary: The annotation file is not valid JSON. It is incomplete, has a syntax error, or is another kind of file.
      errors:
        - ["JSONDecodeError:", pycocotools]
        - ["JSONDecodeError:", <alone>]
    - summary: "`images`, `annotations` or `categories` in the annotation file is not a list of objects."
      errors:
        - ["indices must be integers", pycocotools/coco.py]
  too-few-classes:
    - summary: A label is too high for the model. `NUM_CLASSES` is lower than the number of classes, or the labels start at 1.
      fix: Set `NUM_CLASSES` of the head to the number of categories, including those without boxes, and number the labels from 0.
      errors:
        - Assertion `t >= 0 && t < n_classes` failed
        - Class values must be smaller than num_classes
        - Assertion `cur_target >= 0 && cur_target < n_classes` failed
        - Assertion `idx_dim >= 0 && idx_dim < index_size && "index out of bounds"` failed
        - ["IndexError: index <n> is out of bounds for dimension", gt_classes]
        - ["IndexError: index <n> is out of bounds for dimension", tgt_ids]
  invalid-voc-entry:
    - summary: The list in `ImageSets/Main` has only one image, which the loader cannot read.
      fix: List at least two images.
      errors:
        - ["TypeError: iteration over a 0-d array", load_voc_instances]
    - summary: A line of the list in `ImageSets/Main` has a space in its image name, or a second column.
      fix: Write one name on each line, and rename the files that have a space.
      errors:
        - ["ValueError: the number of columns changed", load_voc_instances]
    - summary: An XML file or the list of images is not in the UTF-8 encoding.
      fix: Save it as UTF-8.
      errors:
        - ["UnicodeDecodeError:", load_voc_instances]
  invalid-label-value:
    - summary: >-
        A label image has the pixel value {value}, which is neither below `SEM_SEG_HEAD.NUM_CLASSES` nor the ignore value.
      fix: Raise `SEM_SEG_HEAD.NUM_CLASSES`, or save class indices from 0 in the label images, and `IGNORE_VALUE` elsewhere.
      errors:
        - ["IndexError: Target {value} is out of bounds", semantic_seg.py]
  invalid-label-image:
    - ["operands could not be broadcast together", sem_seg_evaluation.py]
    - ["AssertionError", apply_segmentation]
    - ["operands could not be broadcast together", pq_compute]
  unpaired-label-image:
    - ["KeyError:", merge_to_panoptic]
    - ["AssertionError", merge_to_panoptic]
  missing-labels:
    - summary: The model has a semantic head, and the dataset has no label images.
      errors:
        - ["AssertionError", 'assert "sem_seg" in batched_inputs']
    - summary: The panoptic model needs objects, and the dataset has only label images.
      errors:
        - ["KeyError: 'instances'", panoptic_fpn.py]
  invalid-metadata:
    - summary: The model predicted a class that the id mappings in the metadata do not have.
      fix: Make `NUM_CLASSES` agree with `thing_dataset_id_to_contiguous_id` and `stuff_dataset_id_to_contiguous_id`.
      errors:
        - Label <n> is not in the metadata info
        - ["KeyError: <n>", in _convert_category_id]
    - summary: The VOC evaluator supports only the years 2007 and 2012.
      fix: Pass `year=2012` when you register the dataset.
      errors:
        - ["AssertionError", "assert meta.year in"]
    - No built-in metadata for dataset
  empty-split:
    - summary: The dataset {name} has no images. Its function returns an empty list, or its annotation file lists none.
      fix: Check the path that the function searches, and that it appends each record to the list that it returns.
      errors:
        - "AssertionError: Dataset '{name}' is empty!"
    - summary: >-
        No training image is left after those without usable objects were removed. The annotations are missing or all have
        `iscrowd`, their `image_id` matches no image, or a keypoint model found no visible keypoints.
      fix: Check `annotations` of the records, `image_id` and `iscrowd`. Without keypoints, set `MODEL.KEYPOINT_ON` to False.
      errors:
        - "AssertionError: No valid data found"
        - ["AssertionError", "assert size > 0"]
  byte-order-mark:
    - "JSONDecodeError: Unexpected UTF-8 BOM"
  missing-field:
    - summary: An object in an XML file lacks an element that the VOC evaluator reads, such as `pose`, `truncated` or `difficult`.
      fix: Add the element in the line above to every object.
      errors:
        - ["AttributeError: 'NoneType' object has no attribute 'text'", parse_rec]
    - summary: An annotation has no {case}.
      cases:
        "KeyError: 'area'": "`area`, which the COCO evaluation reads"
        "KeyError: 'iscrowd'": "`iscrowd`, which is 0 for a single object"
        "KeyError: 'bbox'": "`bbox`"
        "KeyError: 'bbox_mode'": "`bbox_mode`, such as `BoxMode.XYWH_ABS`"
        "KeyError: 'category_id'": "`category_id`"
    - summary: An image of the dataset has no {case}.
      cases:
        "KeyError: 'file_name'": "`file_name`"
        "KeyError: 'width'": "`width`"
        "KeyError: 'height'": "`height`"
    - summary: A record of the dataset function, or an annotation of the COCO file, has no `image_id`.
      errors:
        - "KeyError: 'image_id'"
    - summary: An image, an annotation or a category in the annotation file has no `id`.
      errors:
        - "KeyError: 'id'"
    - summary: The annotation file or the record has no `{case}`. It may be in another format than COCO, or be an unlabeled test set.
      cases:
        "KeyError: 'annotations'": annotations
        "KeyError: 'categories'": categories
        "KeyError: 'images'": images
  invalid-id:
    - summary: Some ids in the annotations are text and others are numbers, so they cannot be sorted.
      errors:
        - "TypeError: '<' not supported between instances of 'str' and 'int'"
  duplicate-id:
    - summary: Several annotations in {path} have the same `id`. This happens if files are merged, or each image counts from 1.
      errors:
        - Annotation ids in '{path}' are not unique!
  unlisted-category:
    - summary: An annotation has the `category_id` {id}, which is not in the `categories` of its file.
      errors:
        - Encountered category_id={id} but this id does not exist in 'categories' of the json file
        - ["KeyError: {id}", "KeyError: <n>", "id_map["]
        - ["KeyError: {id}", "KeyError: <n>", datasets/coco.py]
    - summary: >-
        A record has the `category_id` {id}, but `thing_classes` has {count} names. The labels start at 1 and not at 0, or a
        name is missing.
      fix: Number the classes from 0 in the dataset function, and list all of them in `thing_classes`.
      errors:
        - Got an invalid category_id={id} for a dataset of {count} classes
    - Got an invalid category_id
    - this id does not exist in 'categories' of the json file
    - summary: An XML file has a class name that is not in the `class_names` that the dataset was registered with.
      errors:
        - ["is not in list", load_voc_instances]
        - ["x not in tuple", load_voc_instances]
  not-a-number:
    - summary: An XML file has the value {value} where the VOC loader or evaluator needs an integer.
      errors:
        - ["ValueError: invalid literal for int() with base 10: {value}", pascal_voc]
    - summary: The numbers of a box, a polygon or a label are text, because they are in quotes or were read from a text file.
      fix: Remove the quotes, or convert the values with `float()` and `int()` in the dataset function.
      errors:
        - "ValueError: too many dimensions 'str'"
        - "TypeError: new(): invalid data type 'str'"
        - ufunc ... did not contain a loop with signature matching types
  invalid-box:
    - summary: An annotation has an empty `bbox`, or one that is not four numbers.
      errors:
        - contains empty 'bbox' value!
        - BoxMode.convert takes either a k-tuple/list
        - bbox has to
    - summary: A box has no positive width or height. Its corners may be swapped, or `bbox_mode` is wrong.
      errors:
        - Input boxes to Box2BoxTransform are not valid
    - summary: A box lies outside its image. `bbox_mode` or the size of the image may be wrong.
      errors:
        - The annotation bounding box is outside of the image
  invalid-mask:
    - summary: A `segmentation` is nested too deeply, or its polygons are lists of points. Each must be one flat list of numbers.
      errors:
        - "TypeError: can't multiply sequence by non-int of type 'float'"
        - ["ValueError: setting an array element with a sequence", polygon]
        - ["ValueError: setting an array element with a sequence", <alone>]
        - ["AttributeError: 'list' object has no attribute", polygon]
    - summary: >-
        The model or the evaluator uses masks, and an annotation has no `segmentation`. The loader also drops one that is
        empty or has fewer than three points.
      fix: Add the missing polygons, or remove those annotations. If the dataset has only boxes, set `MODEL.MASK_ON` to False.
      errors:
        - "KeyError: 'segmentation'"
    - summary: A polygon has fewer than three points, or an odd number of coordinates.
      errors:
        - Cannot create a polygon from <n> coordinates
        - "ValueError: cannot reshape array of size <n> into shape (2)"
        - ["AssertionError", "len(polygon) % 2 == 0"]
        - Annotation contains an invalid polygon with < 3 points
        - ["TypeError: Argument 'bb' has incorrect type", frPyObjects]
    - summary: A `segmentation` is one flat list of numbers, but it must be a list of polygons.
      errors:
        - "TypeError: object of type 'int' has no len()"
        - "TypeError: object of type 'float' has no len()"
    - summary: A `segmentation` is not a list of polygons. It may be an RLE mask, which needs `INPUT.MASK_FORMAT` set to `bitmask`.
      errors:
        - Failed to use mask_format=='polygon' from the given annotations!
        - Cannot create polygons
        - Cannot create PolygonMasks
    - summary: A `segmentation` is neither a list of polygons with at least three points nor an RLE mask.
      errors:
        - Cannot transform segmentation of type
        - Cannot convert segmentation of type
        - "Exception: input type is not supported"
    - summary: An RLE mask is invalid. Its `counts` is an uncompressed list, or does not fit its `size`.
      fix: Encode the masks with `pycocotools.mask.encode`, at the size of their image.
      errors:
        - ["TypeError: Expected bytes, got list", pycocotools]
        - Invalid RLE mask representation
  left-out:
    - '"ignore" in COCO json file is not supported'
  missing-image:
    - summary: The image {path} does not exist. That path is the registered image folder, joined with the image's `file_name`.
      errors:
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", read_image]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....jpg'", detectron2/data/]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....jpg'", <alone>]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....png'", detectron2/data/]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....png'", <alone>]
  image-size-mismatch:
    - Mismatched image shape
    - Mismatched (W,H)
    - ["AssertionError", "mask.shape[:2]) == image_size"]
  unreadable-image:
    - summary: An image file is cut off or damaged, so that Pillow cannot decode all of it.
      fix: Find it with `detcheck CONFIG --images decode`. Copy or download it again, or remove it from the dataset.
      errors:
        - "OSError: image file is truncated"
        - broken data stream when reading image file
        - broken PNG file
    - summary: The file {file} is empty, or is not an image in a format that Pillow reads.
      errors:
        - cannot identify image file {file}
    - summary: An image has more pixels than Pillow opens by default.
      fix: Cut it into tiles, or raise `PIL.Image.MAX_IMAGE_PIXELS`.
      errors:
        - DecompressionBombError
  unreadable-weights:
    - summary: The weights file is empty or incomplete. Its download, its copy or its saving was interrupted.
      errors:
        - PytorchStreamReader failed reading zip archive
        - ["EOFError: Ran out of input", checkpoint]
        - unexpected EOF, expected <n> more bytes
        - "UnpicklingError: pickle data was truncated"
        - "SafetensorError: Error while deserializing header"
    - summary: >-
        `MODEL.WEIGHTS` is not a checkpoint of the kind that its extension says. It may be a web page from a failed download,
        a Git LFS pointer, a YAML config, or a renamed `.pkl` or `.pth` file.
      fix: Download the file again, and keep its extension. For the model zoo, use `model_zoo.get_checkpoint_url`.
      errors:
        - "UnpicklingError:"
        - ["UnpicklingError: Weights only load failed", Unsupported operand]
        - Invalid magic number; corrupt file?
    - summary: The weights file has a whole model or another object, and not a state dict.
      fix: Save `model.state_dict()`, or use `DetectionCheckpointer(model).save(name)`.
      errors:
        - ["object has no attribute 'keys'", fvcore/common/checkpoint.py]
        - ["object has no attribute 'pop'", fvcore/common/checkpoint.py]
  unknown-key:
    - summary: The override sets {key}, which the config does not have. It is a typo, or a key of a project.
      errors:
        - "Non-existent key: {key}"
    - summary: The LazyConfig has no key {key} at this place.
      errors:
        - "ConfigAttributeError: Missing key {key}"
  type-mismatch:
    - summary: >-
        The value of {key} has the type {found}, but its default has the type {expected}. A tuple with one item needs a comma,
        and an integer cannot have a decimal point or an exponent.
      errors:
        - "ValueError: Type mismatch (<class '{expected}'> vs. <class '{found}'>) ... for config key: {key}"
    - "ValueError: Type mismatch"
    - summary: The key {key} is set to an object that a config cannot hold, such as a `Path`, a dict or a NumPy number.
      fix: Convert it with `str()`, `int()` or `float()`.
      errors:
        - Invalid type ... for key {key}; valid types
        - Key {key} with value ... is not a valid type
  invalid-schedule:
    - summary: The last value of `SOLVER.STEPS` is not below `SOLVER.MAX_ITER`, or the values do not rise.
      fix: Scale `SOLVER.STEPS` with `SOLVER.MAX_ITER`, or set it to `[]`.
      errors:
        - Milestone must be smaller than
        - MultiStep scheduler requires a list of
  invalid-batch:
    - must be divisible by the number of gpus
    - Invalid REFERENCE_WORLD_SIZE in config
  anchor-mismatch:
    - summary: The feature levels have different numbers of anchors, but they share one head.
      fix: Give each level the same number of `ANCHOR_GENERATOR.SIZES` and of `ASPECT_RATIOS`.
      errors:
        - Each level must have the same number of anchors per spatial position
        - Using different number of anchors between levels
    - summary: The anchor generator has {count} lists of {setting}, but the model has {levels} feature levels.
      fix: Give `ANCHOR_GENERATOR.SIZES` and `ASPECT_RATIOS` one list for each of `IN_FEATURES`, or one list for all of them.
      errors:
        - Got {setting} of length {count} in anchor generator, but the number of input features is {levels}!
    - but the number of input features is
    - summary: "`ANCHOR_GENERATOR.SIZES` and `ASPECT_RATIOS` must each be a list."
      errors:
        - in anchor generator has to be a list
  level-mismatch:
    - summary: A part of the model asks for the feature level {level}, which the backbone or the FPN does not return.
      fix: Make each `IN_FEATURES` a part of the `OUT_FEATURES` before it. Only a backbone with an FPN has the levels `p2` to `p7`.
      errors:
        - ["KeyError: '{level}'", "KeyError: 'p<n>'"]
        - ["KeyError: '{level}'", "KeyError: 'res<n>'"]
    - summary: The feature levels in an `IN_FEATURES` list are not consecutive, or their strides are not powers of two.
      errors:
        - Sizes of input featuremaps do not form a pyramid!
        - Featuremap stride is not power of 2
        - are not log2 contiguous
  unregistered-dataset:
    - summary: "`DATASETS.TRAIN` is empty. The script does not set it, or sets it after the trainer is built."
      errors:
        - ["AssertionError", "assert len(dataset_names)"]
        - ["AssertionError", "assert len(names)"]
  metadata-mismatch:
    - summary: >-
        The script sets `thing_classes` by hand, and the COCO file has other names or another order. Or the name of the dataset
        was registered before, with another file.
      errors:
        - Attribute 'thing_classes' in the metadata of ... cannot be set to a different value!
    - summary: Your own annotations are loaded under the name of a built-in COCO dataset, whose 80 class names are fixed.
      fix: Register them under a new name with `register_coco_instances`, and use that name in `DATASETS.TRAIN` and `DATASETS.TEST`.
      errors:
        - Attribute 'thing_classes' in the metadata of 'coco_20...' cannot be set to a different value!
  missing-class-names:
    - summary: >-
        The dataset has no `thing_classes`. They were not set for this name, or it is a COCO file that has not been loaded yet.
      fix: Call `MetadataCatalog.get(name).set(thing_classes=[...])`. For a COCO file, call `DatasetCatalog.get(name)` first.
      errors:
        - Attribute 'thing_classes' does not exist in the metadata
  training-sets-differ:
    - Datasets have different metadata
  keypoint-metadata:
    - summary: The training set has no `keypoint_names` or `keypoint_flip_map`, which flipping an image with keypoints needs.
      errors:
        - Attribute 'keypoint_...' does not exist in the metadata
        - Cannot flip keypoints without providing flip indices
    - summary: An annotation has {found} keypoints, but `keypoint_names` has {named} names.
      fix: Give every annotation the same number of keypoints, and `keypoint_names` one name for each.
      errors:
        - Keypoint data has {found} points, but metadata contains {named} points!
  keypoint-sigmas:
    - summary: >-
        The model predicts {predicted} keypoints, the annotations have {annotated}, and the evaluator has {sigmas} sigmas. The
        default is 17 for both the model and the sigmas.
      fix: Set `MODEL.ROI_KEYPOINT_HEAD.NUM_KEYPOINTS`, and pass one sigma for each keypoint to `COCOEvaluator` as `kpt_oks_sigmas`.
      errors:
        - Prediction contain {predicted} keypoints. Ground truth contains {annotated} keypoints...SIGMAS is {sigmas}. They
    - They have to agree with each other
    - Prediction contain <n> keypoints. Ground truth contains <n> keypoints
  wrong-box-form:
    - summary: An annotation has a `bbox_mode` that Detectron2 cannot convert, such as a relative or a rotated one.
      fix: Give the boxes in pixels, with `BoxMode.XYXY_ABS` or `BoxMode.XYWH_ABS`.
      errors:
        - Relative mode not yet supported
        - Conversion from BoxMode ... is not supported yet
  foreign-weights:
    - Cannot match one checkpoint key to multiple keys in the model
  invalid-value:
    - Override list has odd length
    - summary: "{case} has a value that this version of Detectron2 does not know."
      cases:
        Unknown LR scheduler: "`SOLVER.LR_SCHEDULER_NAME`"
        Unknown training sampler: "`DATALOADER.SAMPLER_TRAIN`"
        Unknown warmup method: "`SOLVER.WARMUP_METHOD`"
        Cannot merge a v<n> config into a v<n> config: "`VERSION`"
        Invalid bbox reg loss type: "`BBOX_REG_LOSS_TYPE`"
        Invalid dense box regression loss type: "`BBOX_REG_LOSS_TYPE`"
        Unknown pooler type: "`POOLER_TYPE`"
        Unknown crop type: "`INPUT.CROP.TYPE`"
        is not a valid GradientClipType: "`SOLVER.CLIP_GRADIENTS.CLIP_TYPE`"
    - summary: "`USE_FED_LOSS` is on, and needs `USE_SIGMOID_CE`."
      errors:
        - Please use sigmoid cross entropy loss with federated loss
    - summary: With `MIN_SIZE_TRAIN_SAMPLING` set to `range`, `INPUT.MIN_SIZE_TRAIN` must have exactly two values.
      errors:
        - short_edge_length must be two values using 'range' sample style
    - summary: A ResNet-18 or ResNet-34 needs other settings than the deeper ones.
      fix: Set `MODEL.RESNETS.RES2_OUT_CHANNELS` to 64, and use no deformable convolutions, groups or dilation.
      errors:
        - for R18/R34
    - summary: "`MODEL.RESNETS.DEPTH` is {depth}, and only 18, 34, 50, 101 and 152 exist."
      errors:
        - ["KeyError: {depth}", "KeyError: <n>", "<at>...in build_resnet_backbone"]
    - summary: The cascade head does not fit the other settings.
      fix: >-
        Turn on `ROI_BOX_HEAD.CLS_AGNOSTIC_BBOX_REG`. Give `ROI_BOX_CASCADE_HEAD` as many `IOUS` as `BBOX_REG_WEIGHTS`, and let
        the first be that of `ROI_HEADS.IOU_THRESHOLDS`.
      errors:
        - CascadeROIHeads only support class-agnostic regression
        - [AssertionError, "<at>...cascade_rcnn.py in _init_box_head"]
    - summary: One `RandomFlip` flips in only one direction, and `horizontal` is on by default.
      fix: Use two of them, and pass `horizontal=False, vertical=True` to the second.
      errors:
        - Cannot do both horiz and vert
  missing-proposals:
    - summary: The config is for Fast R-CNN, which needs precomputed proposals, and the input has none.
      fix: Use a `faster_rcnn` config, or list the files in `DATASETS.PROPOSAL_FILES_TRAIN` and `DATASETS.PROPOSAL_FILES_TEST`.
      errors:
        - ["AssertionError", '"proposals" in batched_inputs']
        - "KeyError: 'proposals'"
  keypoint-count-mismatch:
    - summary: The evaluation has 17 sigmas, and the dataset has another number of keypoints.
      errors:
        - ["ValueError: operands could not be broadcast together", computeOks]
  conflicting-class-counts:
    - summary: "`MODEL.POINT_HEAD.NUM_CLASSES` differs from `MODEL.ROI_HEADS.NUM_CLASSES`."
      errors:
        - ["AssertionError", "NUM_CLASSES == cfg.MODEL.POINT_HEAD.NUM_CLASSES"]
  rotated-mismatch:
    - "ValueError: not enough values to unpack (expected 5, got 4)"
    - Mask/Keypoints not supported in Rotated ROIHeads
  targets-not-loaded:
    - recompute_boxes requires instance masks
  invalid-argument:
    - summary: The code takes the length of the training loader, which never ends and has none.
      fix: Use `SOLVER.MAX_ITER`, or the length of the dataset.
      errors:
        - object of type 'AspectRatioGroupedDataset' has no len()
    - summary: The predictor was given a path or a Pillow image, and needs a NumPy array.
      fix: Pass `cv2.imread(path)`.
      errors:
        - ["AttributeError: 'str' object has no attribute 'shape'", original_image]
        - ["Image...' object has no attribute 'shape'", original_image]
  invalid-keypoints:
    - summary: The `keypoints` of an annotation do not have three numbers for each point.
      errors:
        - ["ValueError: cannot reshape array", transform_keypoint_annotations]
warnings:
  invalid-mask:
    - instances without valid segmentation
  head-mismatch: &skipped
    - Skip loading parameter ... to the model due to incompatible shapes
  model-size-mismatch: *skipped
