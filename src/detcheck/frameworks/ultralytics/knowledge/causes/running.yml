# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# The installation, the model and the prediction.

newer-checkpoint:
  summary: The checkpoint needs the class {name}, which this Ultralytics does not have. It is from a newer release, or from a fork.
  fix: Run `pip install -U ultralytics` in the environment that the traceback shows, or install the fork that has trained it.
  errors:
    - Can't get attribute '{name}' on <module 'ultralytics

other-package-layout:
  summary: The code or the checkpoint needs the module {name} of Ultralytics, which is from another release or from a fork.
  fix: Install the release or the fork that it was made with. `ultralytics.yolo` is from the early releases of 8.0.
  errors:
    - No module named 'ultralytics.{name}'
    - requires missing Ultralytics module 'ultralytics.{name}'

old-for-pytorch:
  summary: This Ultralytics is too old for PyTorch 2.6 and later, which refuse a checkpoint that contains a whole model.
  fix: Run `pip install -U ultralytics`.
  errors:
    - ["Weights only load failed", torch_safe_load]

torchvision-build:
  summary: torchvision was installed without CUDA, or for another version of PyTorch.
  fix: Uninstall torch and torchvision, and install both with one command from pytorch.org.
  errors:
    - Could not run 'torchvision::nms' with arguments from the 'CUDA' backend
    - operator torchvision::nms does not exist
    - Couldn't load custom C++ ops

unknown-layer:
  summary: >-
    The model YAML uses the layer {name}, which `ultralytics/nn/tasks.py` does not import. A class in `nn/modules` or in
    your own file is not found without that import.
  fix: >-
    Import the class in the `tasks.py` that the traceback shows. If you did so in another copy, train with that copy.
    Otherwise, correct the name or upgrade Ultralytics.
  errors:
    - ["KeyError: '{name}'", in parse_model]

layers-do-not-fit:
  kind: place
  summary: Two layers of the model YAML do not fit, in their channels or in the size of their feature maps.
  fix: Check the layer numbers in each `from`, which move when you insert a layer, and the channels of your own layers.
  errors:
    - [Sizes of tensors must match except in dimension 1, _predict_once]
    - [expected input...to have <n> channels, _predict_once, ultralytics/nn/tasks.py in __init__]

single-image-batch:
  summary: The last batch has one image, and `imgsz` is so small that batch normalization gets a single value.
  fix: Use an `imgsz` of 64 or more, or another `batch`.
  errors:
    - final batch=1 training at imgsz
    - Expected more than 1 value per channel when training

list-of-results:
  summary: A prediction returns a list with one result for each image, and the script takes the list for a result.
  fix: Write `results[0].{case}`, or loop over the results.
  cases:
    "'list' object has no attribute 'boxes'": boxes
    "'list' object has no attribute 'masks'": masks
    "'list' object has no attribute 'keypoints'": keypoints
    "'list' object has no attribute 'plot'": plot()
    "'list' object has no attribute 'show'": show()
    "'list' object has no attribute 'xyxy'": boxes.xyxy
    "'list' object has no attribute 'pandas'": to_df()

empty-result:
  kind: place
  summary: A part of the result is None, because nothing was found or tracked in the image, or the model is for another task.
  fix: Test `masks`, `keypoints` or `boxes.id` with `is not None` first. A model for oriented boxes has `obb` in place of `boxes`.
  errors:
    - ["'NoneType' object", "<at>...: ....masks"]
    - ["'NoneType' object", "<at>...: ....keypoints"]
    - ["'NoneType' object", "<at>...: ....boxes"]

unsupported-source:
  summary: The `source` of the prediction is not an image, a path or a camera. Often it is None, because reading it has failed.
  fix: Pass a path, a PIL image or a NumPy array.
  errors:
    - Unsupported image type. For supported types
    - is not a supported Ultralytics prediction source type

no-camera:
  summary: The camera or the stream cannot be opened. A notebook in Colab or Kaggle has no camera.
  fix: Check its number or its URL, and that no other program uses it.
  errors:
    - "ConnectionError: ...Failed to open"
    - "ConnectionError: ...Failed to read images from"
    - webcam not supported in Colab and Kaggle

project-name-for-wandb:
  summary: Weights & Biases takes `project` as the name of its project, and rejects a path.
  fix: Run `yolo settings wandb=False`, or pass a `project` without slashes.
  errors:
    - Invalid project name...cannot contain characters

no-yolo-command:
  summary: The `yolo` command is not on the `PATH`, or another package has a command of that name.
  fix: Activate the environment that has Ultralytics. Run `pip uninstall yolo` if that other package is installed.
  errors:
    - "yolo: command not found"
    - "'yolo' is not recognized as"
    - "No such command 'task="

in-the-dataset:
  kind: hint
  summary: It happened while the dataset was loaded, so the data YAML, an image or a label file is probably not valid.
  fix: Run `detcheck CONFIG`.
  errors:
    - [Error, "<at>...ultralytics/data/"]
