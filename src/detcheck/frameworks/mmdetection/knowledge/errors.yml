# The errors that each rule's problem leaves in a log, for `detcheck explain`.
# Few texts start with the name of their exception, because a registry may put the name of a class after that.
framework: MMDetection
telltales: [mmdet, mmengine, mmcv]
rules:
  unreadable-config:
    - summary: The config {path} is not valid Python.
      errors:
        - "There are syntax errors in config file {path}: "
    - summary: The config starts with a byte order mark, which mmengine does not remove.
      fix: Save it as "UTF-8", without a BOM.
      errors:
        - invalid non-printable character U+FEFF
    - summary: >-
        {key} is a dict in your config, and a list or None in its base, so the two cannot be merged. The heads of a cascade
        are such a list.
      fix: Edit the items of the list, as in `_base_.model.roi_head.bbox_head[0].num_classes = 3`, or add `_delete_=True`.
      errors:
        - in child config cannot inherit from base because {key} is a dict
    - summary: The config uses {name}, which it does not define. A variable of a base is not visible in the child.
      fix: Write `_base_.{name}`, or define it in this file.
      errors:
        - ["NameError: name '{name}' is not defined", config.py, _file2dict]
    - summary: The config reads the environment variable {name}, which is not set.
      fix: Set it, or write a default after a colon.
      errors:
        - "KeyError: '{name} cannot be found in os.environ"
  invalid-base:
    - summary: Two files in `_base_` define the same top-level name, such as two dataset configs.
      fix: Keep only one of them, and set the other values in your own config.
      errors:
        - Duplicate key is not allowed among bases
    - summary: >-
        A config with `_base_` and one in the `read_base()` style include each other. An import above `_base_` also makes a
        file one of that style.
      fix: Use one style in all files, and put `_base_` above all imports.
      errors:
        - The configuration file type in the inheritance chain must match
    - summary: The config {path} does not exist. A path in `_base_` is relative to the file that has it.
      fix: Correct the path. The names of 3.x have hyphens, as in `faster-rcnn_r50_fpn_1x_coco.py`, and those of 2.x do not.
      errors:
        - ["No such file or directory: '{path}'", "directory: '....py'", config.py]
        - file "{path}" does not exist
    - summary: The file {path}, which is imported under `read_base()`, does not exist.
      fix: Correct the import. One dot is the folder of the config, and each further dot is one folder up.
      errors:
        - "ConfigParsingError: {path} not found! It means that incorrect module is defined"
  unknown-name:
    - summary: >-
        No class with the name {name} is registered. If it is your own class, its module is not imported. Otherwise, it
        is misspelled, or is from another release or library.
      fix: >-
        Add the module of your class to `custom_imports`, or else correct the name. In a script, keep
        `default_scope='mmdet'`, or call `init_default_scope('mmdet')`.
      errors:
        - "'{name} is not in the ... registry"
    - summary: "`{case}` is a transform of MMDetection 2.x, and 3.x is installed."
      fix: End the pipeline with `PackDetInputs`, which replaces it, or start from a config of 3.x.
      cases:
        "'DefaultFormatBundle is not in the ... registry": DefaultFormatBundle
        "'Collect is not in the ... registry": Collect
        "'MultiScaleFlipAug is not in the ... registry": MultiScaleFlipAug
    - summary: >-
        mmengine looked for a class of MMDetection in its own registry, because the scope is not set, or another library
        has changed it.
      fix: Set `default_scope='mmdet'` in the config, or call `init_default_scope('mmdet')` before this step.
      errors:
        - "'PackDetInputs is not in the ... registry"
        - "'DetDataPreprocessor is not in the ... registry"
        - "'CocoDataset is not in the ... registry"
    - summary: A module in `custom_imports` cannot be imported.
      fix: Run from the folder that contains it, or add that folder to `PYTHONPATH`. Name it with dots, and without `.py`.
      errors:
        - Failed to import custom modules from
  unknown-argument:
    - summary: >-
        The config gives {name} to a class that does not accept it. Dicts are merged, so after a change of `type`, the
        arguments of the base's class are still there.
      fix: Correct or remove the argument. After a change of `type`, add `_delete_=True`.
      kind: stated
      errors:
        - ["__init__() got an unexpected keyword argument '{name}'", in build_from_cfg]
    - summary: >-
        The wrapper {case} is given the argument {name}, which belongs to the dataset inside it. Usually it is inherited
        from the dataset of the base config, because dicts are merged.
      fix: >-
        Add `_delete_=True` to the dict of the wrapper. If you wrote the argument there yourself, move it one level down,
        to `dataset=dict(dataset=dict(...))`.
      cases:
        RepeatDataset.__init__() got an unexpected keyword argument '{name}': RepeatDataset
        MultiImageMixDataset.__init__() got an unexpected keyword argument '{name}': MultiImageMixDataset
        ClassBalancedDataset.__init__() got an unexpected keyword argument '{name}': ClassBalancedDataset
    - summary: "The config has an argument of MMDetection 2.x. In 3.x, {case}."
      fix: Change it, or start from a config of 3.x.
      cases:
        __init__() got an unexpected keyword argument 'img_scale': a resize takes `scale` in place of `img_scale`
        __init__() got an unexpected keyword argument 'flip_ratio': "`RandomFlip` takes `prob` in place of `flip_ratio`"
        __init__() got an unexpected keyword argument 'img_prefix': a dataset takes `data_prefix=dict(img=...)` in place of `img_prefix`
        __init__() got an unexpected keyword argument 'classes': a dataset takes `metainfo=dict(classes=...)` in place of `classes`
        __init__() got an unexpected keyword argument 'pretrained': the backbone takes `init_cfg` in place of `pretrained`
        The file_client_args is deprecated: "`backend_args` replaces `file_client_args`"
    - summary: "`_delete_` has reached a class as an argument, because the base has nothing to delete at that place."
      fix: Remove `_delete_=True` there.
      errors:
        - __init__() got an unexpected keyword argument '_delete_'
  missing-argument:
    - summary: A dict of the config has no `type`. Usually it is meant to change a dict of a base that does not have that key.
      fix: Compare its keys with those of the base. A two-stage model has its `bbox_head` inside `roi_head`.
      errors:
        - cfg or default_args must contain the key
    - summary: The config does not give a class the argument {name}. A list replaces that of the base, with all its arguments.
      errors:
        - ["__init__() missing <n> required positional argument...: {name}", in build_from_cfg]
  missing-setting:
    - summary: Only some of {case} are set.
      fix: Set all three, or set all three to None.
      cases:
        val_dataloader, val_cfg, and val_evaluator should be either all None: "`val_dataloader`, `val_cfg` and `val_evaluator`"
        test_dataloader, test_cfg, and test_evaluator should be either all None: "`test_dataloader`, `test_cfg` and `test_evaluator`"
        train_dataloader, train_cfg, and optim_wrapper should be either all None: "`train_dataloader`, `train_cfg` and `optim_wrapper`"
    - summary: The config has no `{case}`. It may be written for MMDetection 2.x, whose keys 3.x does not read.
      fix: Add it, or start from a config of 3.x.
      cases:
        self._train_loop should not be None when calling train method: train_dataloader
        self._test_loop should not be None when calling test method: test_dataloader
  invalid-value:
    - summary: A data loader has `num_workers=0`, and inherits `persistent_workers=True`.
      fix: Set `persistent_workers=False` in that loader.
      errors:
        - persistent_workers option needs num_workers > 0
    - summary: A size in the pipeline is a list, where a tuple is needed.
      fix: Write it in parentheses, as in `scale=(1333, 800)`.
      errors:
        - Scale must be a number or tuple of int
    - summary: The `prob` of `RandomFlip` is missing, or is not a float.
      fix: Write it with a decimal point, as in `prob=0.5` or `prob=0.0`.
      errors:
        - probs must be float or list of float
    - summary: "`YOLOXModeSwitchHook` is listed, but the training set is not a `MultiImageMixDataset`."
      fix: Wrap the dataset, or write `custom_hooks` without that hook.
      errors:
        - object has no attribute 'update_skip_type_keys'
    - summary: "`classes` is a string. A tuple with one name needs a comma."
      fix: Write `('name',)`.
      errors:
        - should be a tuple of str.Add comma if number of classes is 1
  invalid-schedule:
    - summary: A scheduler in `param_scheduler` begins at {begin}, which is not before its end or that of the run.
      fix: Write `param_scheduler` again for the length of your run.
      errors:
        - end should be larger than begin, but got begin={begin}, end
  missing-dataset:
    - summary: >-
        The annotation file {path} does not exist. A dataset puts `data_root` in front of its `ann_file`, and an evaluator
        does not.
      fix: >-
        Set `data_root` and `ann_file` inside each dataset, and `ann_file` in each evaluator. A top-level `data_root` does not
        change those of the base.
      errors:
        - ["No such file or directory: '{path}'", "directory: '....json'", pycocotools/]
        - ["No such file or directory: '{path}'", "directory: '....txt'", xml_style.py]
    - summary: The XML file {path} does not exist. Its name is a line of the list in `ann_file`.
      errors:
        - ["No such file or directory: '{path}'", "directory: '....xml'", xml_style.py]
  missing-image:
    - summary: >-
        The image {path} does not exist. Its path is `data_root`, the `img` of `data_prefix` (in 2.x, `img_prefix`) and its
        `file_name`.
      errors:
        - ["No such file or directory: '{path}'", transforms/loading.py]
        - ["No such file or directory: '{path}'", pipelines/loading.py]
  unreadable-image:
    - summary: OpenCV cannot decode the image {path}.
      errors:
        - "failed to load image: {path}"
  unreadable-annotations:
    - summary: The annotation file is not valid JSON. It is incomplete, has a syntax error, or is another kind of file.
      errors:
        - ["JSONDecodeError:", pycocotools]
  byte-order-mark:
    - Unexpected UTF-8 BOM
  duplicate-id:
    - summary: Two annotations in {path} have the same `id`.
      errors:
        - Annotation ids in '{path}' are not unique
  missing-field:
    - summary: An entry of the annotation file has no `{case}`.
      cases:
        "KeyError: 'area'": area
        "KeyError: 'iscrowd'": iscrowd
        "KeyError: 'category_id'": category_id
        "KeyError: 'file_name'": file_name
        "KeyError: 'categories'": categories
  invalid-mask:
    - summary: "`LoadAnnotations` has `with_mask=True`, and an object has no `segmentation`, or an empty one."
      fix: Give every object a polygon, or use a model without masks.
      errors:
        - "KeyError: 'mask'"
        - "KeyError: 'segmentation'"
  metadata-mismatch:
    - summary: >-
        The dataset kept no image. Usually no name in its `classes` is a category of the annotation file; without `classes`,
        the 80 names of COCO are used.
      fix: >-
        Pass `metainfo=dict(classes=(...))` to each dataset (in 2.x, `classes=(...)`), with the names exactly as the file has
        them. The key is `classes` in lower case.
      errors:
        - need at least one array to concatenate
  conflicting-class-counts:
    - summary: The head has {count} classes, and `classes` of the dataset has {names} names.
      fix: Set `num_classes` in every head to the number of names, and pass your names to each dataset.
      errors:
        - The num_classes ({count}) in ... does not matches the length of classes {names}) in
        - The num_classes ({count}) in ... does not matches the length of CLASSES {names}) in
    - summary: The heads of a cascade have different `num_classes`.
      errors:
        - [must match the size of tensor b, "<at>...cascade_roi_head.py"]
  too-few-classes:
    - summary: A label is too high for the model, because `num_classes` of a head is lower than the number of classes.
      errors:
        - Class values must be smaller than num_classes
        - "IndexError: Target <n> is out of bounds"
        - Assertion `t >= 0 && t < n_classes` failed
        - ["IndexError: index <n> is out of bounds for dimension", "<at>...mmdet/models/"]
  too-many-classes:
    - summary: >-
        The model predicted a class that the evaluator's file does not have. Either `num_classes` is too high, or a name in
        `classes` is not a category of that file.
      fix: Set `num_classes` in every head to the number of classes, and list the same categories in all annotation files.
      errors:
        - ["IndexError: list index out of range", "self.cat_ids["]
  metric-mismatch:
    - summary: The evaluator's `ann_file` has other images than the dataset that it scores.
      fix: Give `val_evaluator` the file of `val_dataloader`, and `test_evaluator` that of `test_dataloader`.
      errors:
        - Results do not correspond to current coco set
    - summary: The evaluator scores masks, and the model predicts none.
      fix: Set `metric='bbox'`.
      errors:
        - segm is not in results
    - summary: "`CocoMetric` does not know the `metric` in the config."
      fix: Write `metric='bbox'`, or a list such as `['bbox', 'segm']`.
      errors:
        - metric should be one of 'bbox', 'segm'
        - metric mAP is not supported
    - summary: "`save_best` is {name}, and the evaluator gives no score with that name."
      fix: Write the name with its prefix, as in `coco/bbox_mAP`, or write `auto`.
      errors:
        - ["KeyError: '{name}'", _save_best_checkpoint]
  missing-step:
    - summary: The pipeline does not end with `PackDetInputs`.
      errors:
        - "KeyError: 'inputs'"
    - summary: The evaluation pipeline has no `Resize`, so its samples have no `scale_factor`.
      errors:
        - [AssertionError, "<last>...img_meta.get('scale_factor')"]
        - "KeyError: 'scale_factor'"
  misplaced-step:
    - summary: "`Mosaic`, `MixUp` or `CopyPaste` is in the pipeline of a plain dataset, which gives it no other images."
      fix: Put it into the pipeline of a `MultiImageMixDataset`, or use `CachedMosaic` and `CachedMixUp`.
      errors:
        - [AssertionError, "'mix_results' in results"]
  missing-data-field:
    - summary: The model is trained on masks, and the pipeline does not load them.
      fix: Set `with_mask=True` in `LoadAnnotations`.
      errors:
        - "'InstanceData' object has no attribute 'masks'"
        - "KeyError: 'gt_masks'"
    - summary: The training pipeline does not load the boxes and their labels.
      fix: Add `dict(type='LoadAnnotations', with_bbox=True)` after `LoadImageFromFile`.
      errors:
        - "'InstanceData' object has no attribute 'bboxes'"
        - "'InstanceData' object has no attribute 'labels'"
    - summary: "`CocoMetric` has no `ann_file`, and the samples do not bring their annotations."
      fix: Set `ann_file` in the evaluator.
      errors:
        - ground truth is required for evaluation when ann_file is not provided
  input-size-mismatch:
    - summary: The neck cannot join its levels, because a side of the input is not a multiple of 32.
      fix: Pad to a multiple of 32, or set `pad_size_divisor=32` in the `data_preprocessor`.
      errors:
        - [Sizes of tensors must match except in dimension 1, "<at>...mmdet/models/necks/"]
  channel-mismatch:
    - summary: The `in_channels` of the neck are not the channels that the backbone gives.
      fix: Set them to those of the backbone, such as [64, 128, 256, 512] for ResNet-18 and 34.
      errors:
        - ["expected input... to have <n> channels, but got", mmdet/models/necks/]
        - [AssertionError, "<last>...len(inputs) == len(self.in_channels)"]
  missing-weights:
    - summary: The checkpoint {path} does not exist. It is named by `load_from`, an `init_cfg` or the command.
      errors:
        - "FileNotFoundError: {path} can not be found"
        - "OSError: {path} is not a checkpoint file"
  unreadable-weights:
    - summary: The checkpoint is incomplete, or is another kind of file. A download may have been interrupted.
      fix: Download or copy it again. If the config names a URL, delete its copy in `~/.cache/torch/hub/checkpoints`.
      errors:
        - PytorchStreamReader failed reading zip archive
        - unexpected EOF, expected <n> more bytes
        - "UnpicklingError: invalid load key"
        - No state_dict found in checkpoint file
  foreign-weights:
    - summary: No tensor of the checkpoint in `init_cfg` has the prefix {prefix}.
      fix: Remove `prefix` for the weights of a backbone alone, and write `prefix='backbone.'` for a whole detector.
      errors:
        - "AssertionError: {prefix} is not in the pretrained model"
  resume-ignores-setting:
    - summary: The run is resumed from a checkpoint that has no state of a training run, such as one from the model zoo.
      fix: To fine-tune, set `load_from` and `resume=False`.
      errors:
        - ["KeyError: 'epoch'", in resume]
        - ["KeyError: 'meta'", in resume]
        - ["KeyError: 'message_hub'", in resume]
warnings:
  head-mismatch:
    - size mismatch for ..._head.
