# The errors that each rule's problem leaves in a log. `detcheck explain` reads this file.
framework: Ultralytics
telltales: [ultralytics, Ultralytics, valid YOLO argument]
rules:
  unreadable-config:
    - summary: The YAML file {path} has a syntax error, such as wrong indentation, or a missing bracket or quote.
      errors:
        - "YAML syntax error in '{path}':"
    - summary: A YAML file has a syntax error, such as wrong indentation, or a missing bracket or quote.
      errors:
        - yaml.scanner.ScannerError
        - yaml.parser.ParserError
    - summary: A Windows path in double quotes has a backslash, which YAML takes as the start of an escape.
      fix: Remove the quotes, or write the path with forward slashes.
      errors:
        - while scanning a double-quoted scalar...escape
        - YAML syntax error in ...while scanning a double-quoted scalar...escape
    - summary: The file {path} is not a mapping of keys to values. Usually the space after each colon is missing.
      fix: "Write each line as `key: value`, with the space."
      errors:
        - "Error: '{path}' is not a valid YAML mapping"
  missing-dataset:
    - summary: >-
        The validation images {path} do not exist. `val` is relative to `path`, which starts at the working directory or
        at `datasets_dir`, and never at the data YAML.
      fix: Set `path` in the data YAML to the absolute path of the dataset folder, and check the spelling of `val`.
      errors:
        - images not found...missing path '{path}'
        - not found...missing paths ['{path}'
    - summary: The data YAML {path} does not exist.
      errors:
        - Dataset '...' error ...'{path}' does not exist
        - ["FileNotFoundError: '{path}' does not exist", check_det_dataset]
    - summary: The images {path} of a split do not exist. The path is relative to `path` in the data YAML.
      fix: Correct `train` or `val` in the data YAML, or set `path` to the absolute path of the dataset folder.
      errors:
        - "FileNotFoundError: train: {path} does not exist"
        - "FileNotFoundError: val: {path} does not exist"
    - summary: The images {path} of a split do not exist, or there is no image among the files.
      fix: Correct `train` or `val` in the data YAML, or set `path` to the absolute path of the dataset folder.
      errors:
        - Error loading data from {path}
  missing-setting:
    - summary: The data YAML has no {key}. It needs both `train` and `val`, and `valid` is not accepted.
      fix: Add the key, or correct its spelling.
      errors:
        - " '{key}:' key missing"
    - summary: The data YAML has neither `names` nor `nc`.
      fix: Add `names`, with the classes in the order of their numbers.
      errors:
        - either 'names' or 'nc' are required
    - summary: The run reads the split {key}, which the data YAML does not have, or has without a value.
      fix: Add that split to the data YAML, or pass another `split`.
      errors:
        - " '{key}:' images not found"
    - summary: The split that the run reads is missing from the data YAML, or has no value.
      fix: Give `train` and `val` a folder. `split=test` also needs `test`.
      errors:
        - Error loading data from None
        - ["TypeError: ...not ...NoneType", get_img_files]
    - summary: The model is for pose estimation, and the data YAML has no valid `kpt_shape`.
      fix: "Add it as the number of keypoints and of values for each, as in `kpt_shape: [17, 3]`, or use a detection model."
      errors:
        - No kpt_shape in the
        - "'kpt_shape' in data.yaml missing or incorrect"
        - "KeyError: 'kpt_shape'"
        - [values to unpack (expected 2, "<at>...: ...kpt_shape"]
        - [IndexError, "<at>...: ...kpt_shape["]
    - summary: The data YAML was passed to `train` or `val` without its keyword, and was taken for the trainer or the validator.
      fix: Write `data=` before the path.
      errors:
        - ["TypeError: 'str' object is not callable", ultralytics/engine/model.py]
  too-few-classes:
    - summary: The data YAML lists {listed} classes in `names`, but `nc` is {count}.
      fix: List every class in `names`, without a background, and remove `nc`.
      errors:
        - "'names' length {listed} and 'nc: {count}' must match"
  unlisted-category:
    - summary: Every image of a split was skipped. A label has the class {index}, but `names` has {count} classes, from 0.
      fix: Number the classes in the label files from 0, and list all of them in `names`.
      errors:
        - [No valid images found, "Label class {index} exceeds dataset class count {count}."]
        - ["not enough values to unpack (expected 3, got 0)", "Label class {index} exceeds dataset class count {count}."]
  wrong-box-form:
    - summary: Every image of a split was skipped, because its labels are in pixels or are outside 0..1.
      fix: Write the center, the width and the height of each box, divided by the width or the height of its image.
      errors:
        - [No valid images found, non-normalized or out of bounds]
        - ["not enough values to unpack (expected 3, got 0)", non-normalized or out of bounds]
  invalid-label-row:
    - summary: Every image of a split was skipped, because its label rows do not have {count} numbers.
      fix: >-
        Write a class and four numbers for a box, without a confidence or an angle. For pose, add all keypoints that
        `kpt_shape` counts.
      errors:
        - [No valid images found, "labels require {count} columns"]
        - ["not enough values to unpack (expected 3, got 0)", "labels require {count} columns"]
    - summary: Every image of a split was skipped, because its label file has {text}, which is not a number.
      fix: Separate the numbers with spaces, use a point for decimals, and give each class as its number.
      errors:
        - [No valid images found, "could not convert string to float: {text}"]
        - ["not enough values to unpack (expected 3, got 0)", "could not convert string to float: {text}"]
  empty-split:
    - summary: Every image of a split was skipped, because it or its label file is not valid.
      fix: Read the reasons after `ignoring corrupt image/label` in the log, or run `detcheck CONFIG`.
      errors:
        - No valid images found
        - ["not enough values to unpack (expected 3, got 0)", get_labels]
    - summary: There is no image of a supported format in {path}.
      fix: Name the folder of the images, and not that of the labels. A list file needs one image on each line.
      errors:
        - No images found in {path}. Supported
  labels-not-found:
    - summary: No image of a split has a label file. They are expected in a folder `labels`, beside the folder `images`.
      fix: Put the labels of `images/train/a.jpg` into `labels/train/a.txt`. Letter case counts.
      errors:
        - "Error: ...No labels found in"
        - All labels empty in
  invalid-mask:
    - summary: The model is for {case}, but some or all label files have only boxes.
      fix: Write each object as a polygon (for oriented boxes, its four corners), or use a detection model.
      cases:
        Segment dataset requires equal numbers of boxes and segments: segmentation
        segment dataset incorrectly formatted: segmentation
        OBB dataset requires equal numbers of boxes and segments: oriented boxes
        OBB dataset incorrectly formatted: oriented boxes
    - summary: The model is for segmentation, but some or all label files have only boxes, so all polygons were dropped.
      fix: Write each object as a polygon, or use a detection model.
      errors:
        - ["RuntimeError: shape '[...]' is invalid for input of size", "batch[...masks"]
        - ["IndexError: ...", ultralytics/models/yolo/segment/, Box and segment counts should be equal]
  keypoint-count-mismatch:
    - summary: The weights predict another number of keypoints than `kpt_shape` in the data YAML has.
      errors:
        - ["RuntimeError: shape '[...]' is invalid for input of size", ultralytics/models/yolo/pose/val.py]
  missing-image:
    - summary: The image {path} is gone or cannot be decoded, although it was valid when the labels were cached.
      fix: Restore or remove the image, and delete the `.cache` file beside the folder of the labels.
      errors:
        - Image Not Found {path}
    - summary: The `source` {path} of the prediction does not exist.
      fix: Correct the path. It is relative to the folder in which the run starts.
      errors:
        - ["FileNotFoundError: {path} does not exist", ultralytics/data/loaders.py]
    - summary: The `source` {path} has no image or video of a supported format. Its subfolders are not searched.
      fix: Name the folder that has the files, or a pattern such as `data/**/*.jpg`.
      errors:
        - No images or videos found in {path}. Supported
  missing-weights:
    - summary: >-
        The weights {path} do not exist, and are no released model. The names have a `v` up to `yolov10n.pt`, and none
        from `yolo11n.pt` on. An older Ultralytics does not know the newer ones.
      errors:
        - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....pt'"]
    - summary: The model {path} does not exist. It is also not in this release of Ultralytics.
      errors:
        - ["FileNotFoundError: '{path}' does not exist", ultralytics/engine/model.py, "in _new"]
        - ["FileNotFoundError: '{path}' does not exist", ultralytics/engine/model.py, "in _load"]
    - summary: There is no checkpoint from which to resume.
      fix: Load the `last.pt` of the interrupted run as the model, and pass `resume=True`.
      errors:
        - Resume checkpoint not found
  unreadable-weights:
    - summary: The checkpoint is empty, truncated or not a PyTorch file. A download may have been interrupted.
      errors:
        - is not a loadable checkpoint
        - PytorchStreamReader failed reading zip archive
        - ["EOFError: Ran out of input", torch_safe_load]
        - "UnpicklingError: invalid load key"
    - summary: The `.pt` file has only a state dict, and Ultralytics needs the whole model.
      fix: Use the `best.pt` or `last.pt` of a run, or save the model with `model.save(path)`.
      errors:
        - ["KeyError: 'model'", ultralytics/nn/tasks.py]
        - ["'collections.OrderedDict' object has no attribute", ultralytics/nn/tasks.py]
  foreign-weights:
    - summary: The checkpoint was saved by the YOLOv5 repository or a fork of it, which this package cannot load.
      fix: Use it with the code that trained it, or train again from a released model such as `yolo11n.pt`.
      errors:
        - appears to be an Ultralytics YOLOv5 model
        - ["No module named 'models", torch_safe_load]
  resume-ignores-setting:
    - summary: The checkpoint is from a run that has finished its {count} epochs, so it cannot be resumed.
      fix: Remove `resume`, which starts a new run from these weights.
      errors:
        - training to {count} epochs is finished, nothing to resume
  unknown-argument:
    - summary: There is no argument {name}. It is a typo, or is from YOLOv5 or from another release.
      fix: Correct or remove it. The usual ones are `model`, `data`, `epochs`, `batch`, `imgsz` and `lr0`.
      errors:
        - "'{name}' is not a valid YOLO argument"
    - summary: The argument {name} has no value in the command.
      fix: Write it as `name=value`, without dashes.
      errors:
        - "'{name}' is a valid YOLO argument but is missing an '=' sign"
  invalid-value:
    - summary: In {argument}, the value is text. In a YAML file, a number such as `1e-3` is text too.
      fix: Write a number without quotes or an exponent, and a switch as `True` or `False`.
      errors:
        - "'{argument}' is of invalid type str"
    - summary: In {argument}, the value has the wrong type.
      fix: Use the type that the error names.
      errors:
        - "'{argument}' is of invalid type"
    - summary: In {argument}, the value is not allowed.
      fix: Use a value that the error allows, or remove the argument.
      errors:
        - "'{argument}' is an invalid value"
        - "Error: '{argument}' is invalid."
        - "'{argument}' is not a valid image size"
    - summary: There is no optimizer {name}.
      fix: Pass `optimizer=auto`, `SGD` or `AdamW`.
      errors:
        - Optimizer '{name}' not found in list of available optimizers
    - summary: "{key} in the data YAML has the wrong type. In `names`, the space after a colon is often missing."
      fix: Write a path as text, and `names` as a list or as one class on each line.
      errors:
        - "TypeError: ...yaml '{key}' must be ..., not"
    - summary: "{case}"
      fix: Correct that value. `detcheck CONFIG` shows its line.
      cases:
        -class dataset requires class indices: The keys of `names` must count from 0, without a gap.
        length must be equal to kpt_shape[0]: "`flip_idx` must have one entry for each keypoint."
        froze the entire model: "`freeze` covers all layers, so nothing is left to train."
        batch_size should be a positive integer: "`batch` must be an integer. Only training takes -1, or a share below 1."
        must be a multiple of GPU count: "`batch` must be a multiple of the number of GPUs."
        AutoBatch with batch<1 not supported: "With several GPUs, `batch` must be a number of images, and not -1."
    - summary: "`flip_idx` has the index {index}, but the keypoints count from 0."
      fix: List each index from 0 once.
      errors:
        - ["IndexError: index {index} is out of bounds", flip_idx]
    - summary: The model is an exported file, which cannot be trained or exported again.
      fix: Load the `.pt` file.
      errors:
        - should be a *.pt PyTorch model
    - summary: The file {path} has the wrong suffix for its argument.
      fix: Give `model` and `pretrained` a `.pt` file, and `data` and `cfg` a `.yaml` file.
      errors:
        - "AssertionError: {path} acceptable suffix is"
    - summary: "`data` is a folder, which only classification takes, or it has no single YAML file."
      fix: Pass the path of the data YAML.
      errors:
        - No YAML file found in
        - Expected 1 YAML file in
        - ["IsADirectoryError:", check_det_dataset]
        - ["PermissionError:", check_det_dataset, yaml_load]
    - summary: "`task` does not fit the head of the model YAML."
      fix: Remove `task`, or use the model for that task, such as `yolo11n-seg.yaml`.
      errors:
        - "KeyError: 'mask_coefficient'"
warnings:
  labels-not-found:
    - summary: No image of a split has an object. The label files are expected in a folder `labels`, beside the folder `images`.
      fix: Put the labels of `images/train/a.jpg` into `labels/train/a.txt`. Letter case counts.
      warnings:
        - WARNING...No labels found in
        - Labels are missing or empty in
        - no labels found in ... set
  unlisted-category:
    - summary: Images are skipped, because a label has a class that `names` does not list.
      fix: Number the classes in the label files from 0, and list all of them in `names`.
      warnings:
        - ignoring corrupt image/label...exceeds dataset class count
  wrong-box-form:
    - summary: Images are skipped, because a label is in pixels or is outside 0..1.
      fix: Write the center, the width and the height of each box, divided by the width or the height of its image.
      warnings:
        - ignoring corrupt image/label...non-normalized or out of bounds
        - ignoring corrupt image/label...negative label values
  invalid-label-row:
    - summary: Images are skipped, because a row of their label file is not a box, a polygon or a box with all keypoints.
      fix: Correct the files that the log names. `detcheck CONFIG` shows each row.
      warnings:
        - ignoring corrupt image/label...labels require <n> columns
        - ignoring corrupt image/label...could not convert string to float
        - ignoring corrupt image/label...labels mix segment and detection rows
        - ignoring corrupt image/label...cannot reshape array
        - ignoring corrupt image/label...setting an array element with a sequence
  unreadable-image:
    - summary: Images are skipped, because they cannot be decoded or are smaller than 10 pixels.
      warnings:
        - ignoring corrupt image/label...cannot identify image file
        - ignoring corrupt image/label...image size
        - ignoring corrupt image/label...nvalid image format
  invalid-mask:
    - summary: Some label files have boxes and others polygons, so all polygons are dropped. That matters only for segmentation and oriented boxes.
      fix: Write all objects in the same form.
      warnings:
        - Box and segment counts should be equal
