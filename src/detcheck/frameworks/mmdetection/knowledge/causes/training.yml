# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# The run itself. The last ones know only the place of the error.

empty-predictions:
  summary: The model predicted no box in any image of the evaluation. It has not learned yet, or its loss has diverged.
  fix: Set `load_from` to a pretrained detector, or train for longer. If the loss is NaN, lower the learning rate.
  warnings:
    - The testing results of the whole dataset is empty

config-without-key:
  summary: The code reads the key {name}, which the config does not have at that place.
  fix: Run `detcheck resolve CONFIG` to see the keys. A list or a `_delete_=True` may have removed it.
  kind: stated
  errors:
    - "'ConfigDict' object has no attribute '{name}'"

no-sample-left:
  summary: The pipeline dropped every sample that it tried, because no box was left after a crop or a filter.
  fix: Run `detcheck CONFIG`, to see whether any boxes are loaded. Then make the crop larger, or set `allow_negative_crop=True`.
  errors:
    - Cannot find valid image after <n>
    - pipeline of the ... always return None

short-palette:
  summary: The `palette` has fewer colors than there are classes.
  fix: Give `metainfo` one color for each class, or set `palette='random'`.
  errors:
    - The length of palette should not be less than num_classes

class-registered-twice:
  summary: A class with the name {name} is registered already. A notebook cell ran again, or a built-in class has that name.
  fix: Choose another name, or write `register_module(force=True)`.
  errors:
    - "'{name} is already registered in"

one-process-only:
  summary: The model uses `SyncBN` or another distributed operation, but the run has only one process.
  fix: Set each `norm_cfg` to `dict(type='BN')`, or start the run with `tools/dist_train.sh`.
  errors:
    - Default process group has not been initialized
    - Default process group is not initialized

parameters-without-gradient:
  summary: In a distributed run, some parameters of the model got no gradient in a step.
  fix: Set `find_unused_parameters=True` at the top level of the config.
  errors:
    - Expected to have finished reduction in the prior iteration

one-image-for-batch-norm:
  summary: Batch norm cannot train on one value per channel, which happens if a batch has one image.
  fix: Use a `batch_size` of at least 2, and set `drop_last=True` in the `batch_sampler` or, without one, in the loader.
  errors:
    - Expected more than 1 value per channel when training

while-reading-annotations:
  kind: hint
  summary: It happened while the annotations were read, so a file probably does not fit this dataset class.
  fix: Run `detcheck CONFIG`.
  errors:
    - [Error, in load_data_list]
    - [Error, in load_annotations]

while-loading-a-sample:
  kind: hint
  summary: It happened in a transform, so a sample is probably invalid, or the pipeline does not fit the dataset.
  fix: Run `detcheck CONFIG --images decode`.
  errors:
    - [Error, mmcv/transforms/]
    - [Error, mmdet/datasets/pipelines/]

while-building:
  kind: hint
  summary: It happened while a class was built from the config, so a setting is probably wrong, or is for another release.
  fix: Run `detcheck CONFIG`.
  errors:
    - [Error, build_from_cfg]
