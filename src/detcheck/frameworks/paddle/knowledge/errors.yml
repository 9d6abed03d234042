# The errors that each rule's problem leaves in a log. `detcheck explain` reads this file.
framework: PaddleDetection
telltales: [ppdet, PaddleDetection, /paddle/, \paddle\, is detected by the operating system]
rules:
  unreadable-config:
    - summary: The config is not in the UTF-8 encoding. Usually it has a Chinese comment, and was saved as GBK.
      fix: Save it as UTF-8.
      errors:
        - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", yaml]
        - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", <alone>]
    - summary: The YAML config has a syntax error, such as wrong indentation, a tab, or a missing bracket or quote.
      errors:
        - yaml.scanner.ScannerError
        - yaml.parser.ParserError
    - summary: The config uses the alias {name}, whose anchor is not in the same file. Anchors are not inherited through `_BASE_`.
      fix: Write the value itself, or define the anchor earlier in this file.
      errors:
        - found undefined alias '{name}'
  invalid-base:
    - summary: "`_BASE_` is one text and not a list, so it is read letter by letter. Or one of its entries is a folder."
      fix: Write it as a list of files, as in `_BASE_` followed by `[base.yml]`.
      errors:
        - ["IsADirectoryError: [Errno 21] Is a directory", _load_config_with_base]
    - summary: The config includes itself through `_BASE_`.
      errors:
        - ["RecursionError: maximum recursion depth exceeded", _load_config_with_base]
  missing-dataset:
    - summary: >-
        `dataset_dir`, `anno_path` or `image_dir` names something that does not exist. The last two are relative to
        `dataset_dir`.
      errors:
        - Dataset ... is not valid for reason above, please check again
        - Dataset ... is not valid and cannot parse dataset type
        - Dataset automaticly downloading Error
        - 'invalid file[...] for RoiDbSource'
    - summary: The label list {path} does not exist. `label_list` is relative to `dataset_dir`.
      errors:
        - label_list {path} does not exists
        - label_list {path} not a file
    - summary: The annotation file {path} does not exist. `anno_path` is relative to `dataset_dir`.
      errors:
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....json'", ppdet/]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....json'", <alone>]
        - anno_file {path} not a file
        - "AssertionError: anno_file {path} is not a file"
    - summary: The list {path} does not exist. `anno_path` and `label_list` are relative to `dataset_dir`.
      errors:
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....txt'", ppdet/]
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....txt'", <alone>]
        - The list path {path} does not exist
    - summary: The image folder {path} does not exist.
      errors:
        - "AssertionError: image_dir {path} is not a directory"
  missing-weights:
    - summary: >-
        The weights {path} do not exist, with the extension `.pdparams`. Training reads `pretrain_weights` or `-r`. Evaluation,
        prediction and export read `weights`.
      errors:
        - Model pretrain path {path} does not exists
        - The path {path} to load model not exists
        - Parameter file [{path}] not exits
  unreadable-annotations:
    - summary: The annotation file is not valid JSON. It is incomplete, has a syntax error, or is another kind of file.
      errors:
        - ["JSONDecodeError:", pycocotools]
        - ["JSONDecodeError:", <alone>]
    - summary: The annotation file is not in the UTF-8 encoding. It may be in GBK or UTF-16.
      fix: Save it as UTF-8, without a byte order mark.
      errors:
        - ["UnicodeDecodeError: 'utf-8' codec can't decode byte", pycocotools]
  too-few-classes:
    - summary: >-
        A label is too high for the model, because `num_classes` is lower than the number of categories in the annotation
        file or the label list.
      errors:
        - "IndexError: index <n> is out of bounds for axis 1 with size <n>"
        - label value should less than the shape of axis dimension
        - Illegal index value, Input(input) value should be less than Input(depth)
        - The value of label expected >= 0 and < <n>
        - ["IndexError: list index out of range", map_utils.py]
        - Illegal index value, should be less than depth
        - The value of label ...expected >= 0 and < <n>
        - Variable value (label) of OP(fluid.layers.cross_entropy) expected
        - ["IndexError: index <n> is out of bounds", "cls_id"]
  conflicting-class-counts:
    - summary: The head has another `num_classes` than the reader's targets, the loss or the decoder.
      fix: Set `num_classes` only at the top level of the config, so that all of them share it.
      errors:
        - Input(X) and Input(Label) shall have the same shape except the last dimension
        - should be equal to (anchor_mask_number * (5 + class_num))
  empty-split:
    - summary: >-
        The loader kept no image of {path}. It skips each image whose file is not found, or that has no valid box. An empty
        `annotations` list, or an `image_id` that matches no image, has the same effect.
      errors:
        - "AssertionError: not found any ... record in {path}"
  byte-order-mark:
    - "JSONDecodeError: Unexpected UTF-8 BOM"
  missing-field:
    - summary: An annotation has no {case}.
      cases:
        "KeyError: 'area'": "`area`"
        "KeyError: 'iscrowd'": "`iscrowd`, which is 0 for a single object"
        "KeyError: 'bbox'": "`bbox`"
        "KeyError: 'category_id'": "`category_id`"
        "KeyError: 'image_id'": "`image_id`"
        "KeyError: 'num_keypoints'": "`num_keypoints`, which counts its labeled keypoints"
        "KeyError: 'keypoints'": "`keypoints`"
        "KeyError: 'segmentation'": "`segmentation`, which a model or a metric with masks needs"
    - summary: An image in the annotation file has no `{case}`.
      cases:
        "KeyError: 'file_name'": file_name
        "KeyError: 'width'": width
        "KeyError: 'height'": height
    - summary: An XML annotation file lacks an element that the loader reads, such as `size`, `name` or `bndbox`.
      errors:
        - ["AttributeError: 'NoneType' object has no attribute 'text'", ppdet/]
        - ["AttributeError: 'NoneType' object has no attribute 'text'", <alone>]
        - ["AttributeError: 'NoneType' object has no attribute 'find'", ppdet/]
        - ["AttributeError: 'NoneType' object has no attribute 'find'", <alone>]
    - summary: The annotation file has no `{case}`. It may be in another format than COCO.
      cases:
        "KeyError: 'categories'": categories
        "KeyError: 'annotations'": annotations
        "KeyError: 'images'": images
    - summary: An image, an annotation or a category in the annotation file has no `id`.
      errors:
        - "KeyError: 'id'"
  invalid-id:
    - summary: A field of the batch is text, which cannot become a tensor. Usually the image ids in the annotations are not integers.
      errors:
        - Input object type error or incompatible array data type
    - summary: >-
        The predictions have image ids that the annotation file does not have. The ids are text or too large, or the results
        are for another file.
      errors:
        - Results do not correspond to current coco set
  unlisted-category:
    - summary: An XML file has the class {name}, which is not in the file that `label_list` names.
      fix: Add it to the list, or correct the XML file. Letter case and spaces matter. Without `label_list`, the 20 VOC classes are used.
      errors:
        - ["KeyError: '{name}'", "cname2cid[cname]"]
    - summary: An annotation has the `category_id` {id}, which is not in the `categories` of its file.
      errors:
        - ["KeyError: {id}", "catid2clsid[catid]"]
  not-a-number:
    - summary: The numbers of a `bbox` or an `area` are in quotes in the annotation file.
      errors:
        - "TypeError: unsupported operand type(s) for -: 'str' and 'str'"
        - ["not supported between instances of 'str' and", source/coco.py]
    - summary: The annotations have the value {value} where the loader needs a number or an integer.
      errors:
        - ["ValueError: invalid literal for int() with base 10: {value}", ppdet/data/]
        - ["ValueError: invalid literal for int() with base 10: {value}", <alone>]
        - ["ValueError: could not convert string to float: {value}", source/voc.py]
  invalid-box:
    - summary: A `bbox` in the annotations is not four numbers.
      errors:
        - values to unpack (expected 4
    - summary: >-
        The loader dropped every box, because its `area`, its width or its height is not above 0. The boxes may not be in
        the form x, y, width and height.
      errors:
        - ["AssertionError: not found any ... record in", Found an invalid bbox]
    - "AssertionError: Box size error"
  invalid-mask:
    - "AssertionError: Invalid segm type"
    - summary: A mask is in RLE, and the reader takes only polygons for objects that are not crowds.
      fix: Convert the masks to polygons.
      errors:
        - "ValueError: could not convert string to float: 'size'"
        - "ValueError: could not convert string to float: 'counts'"
    - summary: A `segmentation` is empty, is one flat list, or has a polygon with fewer than three points.
      errors:
        - "Exception: input type is not supported"
        - ["TypeError: Argument 'bb' has incorrect type", frPyObjects]
        - ["IndexError: list index out of range", frPyObjects]
  invalid-voc-entry:
    - ["ValueError: not enough values to unpack (expected 2", <alone>]
    - summary: A file in the second column of the VOC list is not valid XML. It is empty, has a bare `&`, or is not an XML file.
      fix: Correct the file at the position in the message, and check that each line has the image first. `detcheck CONFIG` names it.
      errors:
        - [xml.etree.ElementTree.ParseError, source/voc.py]
    - summary: The XML files in the VOC list were not found, so the loader skipped every image.
      errors:
        - ["AssertionError: not found any ... record in", Illegal xml file]
    - summary: The VOC list is in the UTF-16 encoding, as PowerShell writes it.
      fix: Save it as UTF-8.
      errors:
        - ["ValueError: embedded null", source/voc.py]
  missing-image:
    - summary: >-
        The loader found none of the images, such as {path}. It joins `dataset_dir`, `image_dir` and the file name in the
        annotations.
      errors:
        - ["AssertionError: not found any ... record in", "Illegal image file: {path}, and it will be ignored"]
    - ["AssertionError: not found any ... record in", Illegal image file]
    - summary: The image {path} does not exist.
      errors:
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "sample['im_file']"]
  unreadable-image:
    - "AttributeError: 'bytes' object has no attribute 'shape'"
    - "!_src.empty() in function 'cvtColor'"
    - ["AttributeError: 'NoneType' object has no attribute 'shape'", transform/operators.py]
    - ["!buf.empty() in function", transform/operators.py]
    - cannot identify image file
    - image file is truncated
  unreadable-weights:
    - "UnpicklingError:"
    - "EOFError: Ran out of input"
  missing-setting:
    - summary: The config has no {key}. A file may be missing from `_BASE_`, or the file is only a part of a config.
      errors:
        - "AssertionError: '{key}' not specified in config file"
        - "AttributeError: object has no attribute '{key}'"
        - ["KeyError: '{key}'", "<last>...ppdet/engine/", "cfg['"]
    - summary: The config has no `{case}`. A file may be missing from `_BASE_`.
      cases:
        "KeyError: 'TestReader'": TestReader
        "KeyError: 'TestDataset'": TestDataset
        "KeyError: 'EvalDataset'": EvalDataset
    - not specified in config file
    - summary: A module refers to {name}, which the config does not define.
      errors:
        - "Missing injection config: {name}"
  invalid-value:
    - summary: An argument of the operator {operator} has the wrong type, such as a number where it needs a list.
      errors:
        - "TypeError: {operator}: input type is invalid"
    - summary: "{case}"
      cases:
        Type of target_size is invalid: "`target_size` of a resize operator is neither an integer nor a list."
        map_type currently only support: "`map_type` is neither `11point` nor `integral`."
        Unknown postfix ... from weights: The path of the weights has an extension that this release does not load.
        invalid coco annotation file: "`anno_path` of a `COCODataSet` is not a `.json` file. XML files need a `VOCDataSet`."
        argument after ** must be a mapping: An operator or a module has no mapping of arguments. Without arguments, it needs `{}`.
        The device must be a string which is like: The name of the device is not one that Paddle knows.
        std is invalid!: "`std` of `NormalizeImage` has a 0."
        JDE only support sindle class MOT: JDE tracks only one class, and `num_classes` is higher.
    - summary: The section {module} of the config has the wrong type of value for {names}.
      errors:
        - "Wrong param type for class<{module}>: {names}"
  number-as-text:
    - summary: A number such as `base_lr` is read as text, because it is in quotes or is written like `1e-3`.
      errors:
        - "TypeError: can't multiply sequence by non-int of type 'float'"
        - ["Error: ...'str'", "<at>...ppdet/optimizer"]
  unknown-name:
    - summary: The config names {name}, which {module} does not have. It is a typo, or is from another release or framework.
      errors:
        - ["AttributeError: module '{module}' has no attribute '{name}'", "module 'ppdet"]
    - summary: The config has the tag {tag}, which is not a class of this PaddleDetection. It is a typo, or is from another release.
      errors:
        - could not determine a constructor for the tag '{tag}'
    - summary: "`metric` has a value that this release does not know."
      fix: Set it to `COCO` or `VOC`, in capitals.
      errors:
        - unknown metric type
  unknown-argument:
    - summary: The config gives a class the argument {name}, which it does not take. It is a typo, or is from another release.
      errors:
        - ["__init__() got an unexpected keyword argument '{name}'", "return cls("]
        - ["__init__() got an unexpected keyword argument '{name}'", "op_cls(**v)"]
        - ["__init__() got an unexpected keyword argument '{name}'", yaml_helpers.py]
        - ["__init__() got an unexpected keyword argument '{name}'", <alone>]
  missing-argument:
    - summary: The config does not give a class the argument {names}, which has no default.
      errors:
        - "__init__() missing <n> required positional argument...: {names}"
        - "Missing param for class<...>: {names}"
  invalid-optimizer:
    - summary: >-
        The optimizer does not take the argument {name}. If you changed its `type`, that argument is still inherited from the base
        config.
      errors:
        - ["__init__() got an unexpected keyword argument '{name}'", "op(learning_rate="]
    - summary: Paddle has no optimizer {name}.
      errors:
        - "AttributeError: module 'paddle.optimizer' has no attribute '{name}'"
  metric-mismatch:
    - summary: "`metric` is `VOC`, but `EvalDataset` is not a `VOCDataSet`."
      errors:
        - object has no attribute 'get_label_list'
  missing-data-field:
    - summary: The samples have no `{case}`, because `data_fields` of the dataset does not list it, or the annotations do not have it.
      fix: Add `{case}` to `data_fields`, or use the dataset config that belongs to this model and this metric.
      cases:
        "KeyError: 'gt_poly'": gt_poly
        "KeyError: 'gt_bbox'": gt_bbox
        "KeyError: 'gt_class'": gt_class
        "KeyError: 'difficult'": difficult
        "KeyError: 'is_crowd'": is_crowd
        "KeyError: 'gt_score'": gt_score
    - "KeyError: 'im_file'"
    - "KeyError: 'gt_segm'"
    - "KeyError: 'gt_rbox'"
    - "KeyError: 'gt_box'"
    - "KeyError: 'gt_label'"
    - "KeyError: u'gt_"
  missing-step:
    - summary: The reader lacks {case}.
      cases:
        "KeyError: 'pad_gt_mask'": "`PadGT` in `batch_transforms`, which this model needs"
        "KeyError: 'target0'": "`Gt2YoloTarget` in `batch_transforms`, which builds the targets of YOLO"
        "KeyError: 'im_shape'": "`Decode` or a resize operator, which set `im_shape`"
        "KeyError: 'scale_factor'": "`Decode` or a resize operator, which set `scale_factor`"
  misplaced-step:
    - summary: An operator for batches is in `sample_transforms`.
      errors:
        - "TypeError: string indices must be integers"
    - summary: An operator comes after `Permute`, and needs the image before it.
      errors:
        - Layout of the output array dst is incompatible with cv::Mat
    - summary: The image is larger than the `size` of `Pad`. The resize before it is missing, or has a larger `target_size`.
      errors:
        - (h, w) of target size should be greater than (im_h, im_w)
  unbatchable-samples:
    - summary: >-
        The samples of a batch cannot be stacked. The images have different sizes, as with `keep_ratio` and no `PadBatch`, or
        they have different numbers of boxes.
      fix: Resize or pad the images to one size. For the boxes, add `PadGT` or `PadBox`, or set `collate_batch` to false.
      errors:
        - "ValueError: all input arrays must have the same shape"
        - The shape of input[0] and input[1] is expected to be equal
  no-full-batch:
    - Samples in dataset are less than batch_size
    - ["ZeroDivisionError", ppdet/optimizer]
  keypoint-count-mismatch:
    - ["IndexError: list index out of range", keypoint_]
    - ["IndexError: index <n> is out of bounds for axis 0", keypoint_]
    - ["ValueError: operands could not be broadcast together", keypoint_]
    - ["ValueError: cannot reshape array", keypoint_]
  input-size-mismatch:
    - summary: >-
        The images have another size than the model was built for. `target_size` of the reader differs from `eval_size`, or is
        not a multiple of 32.
      errors:
        - ["Broadcast dimension mismatch", ppdet/modeling/heads]
        - ["Broadcast dimension mismatch", pos_embed]
  wrong-generation:
    - could not determine a constructor for the tag '!DecodeImage'
    - could not determine a constructor for the tag '!ResizeImage'
    - "AttributeError: module 'ppdet.data.transform' has no attribute 'DecodeImage'"
  invalid-schedule:
    - summary: "`milestones` of `PiecewiseDecay` is empty, or does not fit the number of its `values` or `gamma`."
      errors:
        - The values have one more element than boundaries
        - The boundaries cannot be empty
    - summary: The warm-up is the first entry of `schedulers`, but the decay has to be.
      fix: List the decay first, and the warm-up second.
      errors:
        - object has no attribute 'use_warmup'
    - summary: "`schedulers` has no warm-up as its second entry, although the decay expects one."
      fix: Add `LinearWarmup` after the decay, or set `use_warmup` of the decay to false.
      errors:
        - ["IndexError: list index out of range", "<at>...self.schedulers[1]"]
        - ["TypeError: ", "boundary, value = self.schedulers[1]", NoneType]
  invalid-track-labels:
    - "ValueError: cannot reshape array of size <n> into shape (6)"
    - ["FileNotFoundError", labels_with_ids]
    - ["OSError: ... not found", labels_with_ids]
    - ["ValueError: could not convert string", ppdet/data/source/mot.py]
    - ["label value should >= 0", ppdet/modeling/reid/]
  images-without-objects:
    - Every element of the input 'repeat_times' for tile op must be greater than 0
    - [The dims of Input(X) should be greater than 0, ppdet/modeling/]
  heatmap-size-mismatch:
    - ["ValueError: (InvalidArgument)", "<at>...losses/keypoint_loss.py in forward"]
  background-mismatch:
    - "'with_background' of TrainReader is not equal to"
  anchor-mismatch:
    - "'downsample_ratios' should have same length"
  unavailable-device:
    - since PaddlePaddle is not compiled with
warnings:
  category-mismatch: &no_score
    - "Average Precision (AP) @[ IoU=0.50:0.95 | area= all | maxDets=100 ] = 0.000"
  duplicate-id: *no_score
  wrong-box-form: *no_score
  invalid-box:
    - Found an invalid bbox in annotations
  missing-dataset:
    - Config ..., dataset config is not valid
  invalid-voc-entry:
    - Illegal xml file
  missing-image:
    - Illegal image file
  image-size-mismatch:
    - "The actual image ... is not equal to the ... in annotation"
    - "Illegal width: ... or height:"
  metric-mismatch:
    - Metric not support for metric type
  head-mismatch: &unmatched
    - in pretrained weight ... is unmatched with the shape
  model-size-mismatch: *unmatched
