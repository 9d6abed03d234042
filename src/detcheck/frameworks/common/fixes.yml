# What `detcheck explain` advises for an error that an `errors.yml` lists under a rule. Unlike the fix on the rule's page,
# it has to help without an example and without a finding.
anchor-mismatch: Give each feature level one list of anchors, and use the same anchors in every place that sets them.
background-mismatch: Give `with_background` the same value in all readers.
binary-read-as-text: Check that `label_map_path` names the `.pbtxt` file and not a record file. Open a frozen graph with the mode `rb`.
byte-order-mark: Save the file as "UTF-8", without a BOM.
category-mismatch: Convert all splits with the same list of categories, in the same order.
checkpoint-in-model-dir: Give `--model_dir` another folder than that of `fine_tune_checkpoint`.
checkpoint-type: Set `fine_tune_checkpoint_type` to `detection` for a model from the detection zoo, and to `classification` for a backbone.
checkpoint-version: Set `fine_tune_checkpoint_version` to `V2`, and take the config and the checkpoint from the TF2 model zoo.
conflicting-class-counts: Give every head and loss the same number of classes.
duplicate-field: Set each field once, and give each augmentation its own block.
duplicate-id: Number the images and the annotations again, so that no id occurs twice in a file.
empty-split: Check that the annotation file lists images with valid boxes, and that these images are in the image folder.
escape-in-path: Write the path with `/`, which also works on Windows.
evaluator-without-folder: Pass `output_dir` to `COCOEvaluator`.
foreign-weights: Use weights that were trained with the same architecture.
frozen-config: Set the key before `cfg.freeze()`, or call `cfg.defrost()` first.
head-mismatch: This is normal at the start of fine-tuning. To evaluate or predict, set the class count that the weights were trained with.
heatmap-size-mismatch: Set the size of the heatmaps to a quarter of `trainsize`.
image-size-mismatch: Write the real width and height into the annotations. If the two are swapped, check the photo for an EXIF rotation.
images-without-objects: Set `allow_empty` to false, or remove the images that have no boxes.
input-size-mismatch: Use a width and a height that are multiples of the model's largest stride, usually 32, in every place that sets the size.
invalid-base: Let `_BASE_` list files, relative to the config. A file cannot include itself.
invalid-batch: Set `SOLVER.IMS_PER_BATCH` to a multiple of the number of GPUs.
invalid-box: Correct or remove each box that is not four numbers, lies outside its image, or has no positive width and height.
invalid-id: Use integers for all ids, and the same image ids in the images, the annotations and the results.
invalid-keypoints: Write three numbers for every keypoint, with `0, 0, 0` for one that is not labeled.
invalid-label-image: Save each label image with one channel of class indices, at the size of its image.
invalid-label-map: Give each class its own item, and number them from 1. Then write the records again with these ids.
invalid-mask: Give every object a `segmentation` of the form `[[x1, y1, x2, y2, x3, y3]]`, with at least three points in each polygon.
invalid-metadata: Set the value with `MetadataCatalog.get(name).set(...)`, after the dataset is registered.
invalid-metric: Set `metrics_set` to a metric that suits the model, such as `coco_detection_metrics`, and remove `include_metrics_per_category`.
invalid-optimizer: Correct the `type` under `OptimizerBuilder`, and remove the arguments of another optimizer, also from the base config.
invalid-record: Write the records again, with the usual type for each feature, and one value for each box in every list.
invalid-schedule: Put the warm-up first and the decay steps in rising order, all before the end of training.
invalid-track-labels: Give each image a file in `labels_with_ids`. Each row has the class, the identity and four numbers for the box.
invalid-value: Compare the setting that the error names with the framework's own config for this model.
invalid-voc-entry: Write the path of the image and that of its XML file on each line, relative to `dataset_dir`, and check that the XML files are complete.
keypoint-count-mismatch: Set every keypoint count in the config, and every list with one entry for each keypoint, to fit your annotations.
keypoint-metadata: Set `keypoint_names` and `keypoint_flip_map` in the metadata of the training set. The flip map may be empty.
keypoint-sigmas: Pass one sigma for each keypoint to `COCOEvaluator`, as `kpt_oks_sigmas`.
left-out: Remove the `ignore` flags from the annotations, or remove those annotations.
level-mismatch: Let each part of the model use only the feature levels that the part before it gives.
metadata-mismatch: Do not set `thing_classes` for a COCO file, and register your data under a name that is not built in.
metric-mismatch: Set `metric` to `COCO` for a `COCODataSet`, and to `VOC` for a `VOCDataSet`.
misplaced-step: Put the operators into the same lists and the same order as in the framework's own reader for this model.
missing-argument: Set the argument that the error names, in the config of that class.
missing-config: Correct the path. For a config of the model zoo, use `model_zoo.get_config_file`.
missing-data-field: Let the reader load the field that the error names, and check that the dataset has it.
missing-dataset: Correct the path. A relative path starts at the folder in which the run starts, not at the config.
missing-field: Add the field to every entry that lacks it, in the annotation file or in the function that loads the dataset.
missing-image: Compare the path in the log with the real one. Correct the image folder or the file name, or remove the image from the annotations.
missing-labels: Register a dataset that has these labels, or use a model that does not need them.
missing-model-dir: Pass `--model_dir` with a folder for the checkpoints and logs.
missing-setting: Add the setting, as the framework's own config for this model has it.
missing-step: Copy the whole list of operators from the base config, and then change it. A list replaces the one that it inherits.
missing-weights: Set the path to weights that exist. A relative path starts at the folder in which the run starts.
model-size-mismatch: Use the weights for this size of the model, or the size that the weights were trained with.
no-full-batch: Lower `batch_size`, or use fewer devices.
not-a-number: Write the numbers of the annotations without quotes, and the integers without a decimal point.
not-in-model-zoo: Give the path below Detectron2's `configs/` folder, such as `COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml`.
number-as-text: Write the number without quotes or an exponent, as in `0.001`.
placeholder: Replace each `PATH_TO_BE_CONFIGURED` with the path of your records, label map or checkpoint.
registered-twice: Register each name once. In a notebook, restart the kernel or call `DatasetCatalog.remove(name)` first.
rotated-mismatch: Use the rotated versions of the RPN, the anchors, the ROI heads, the mapper and the evaluator together, or none of them.
targets-not-loaded: Let the mapper load the masks or the keypoints, or turn off what needs them.
too-few-classes: Set the class count in the config to the number of categories in the dataset, including those without boxes.
training-sets-differ: Give all training sets the same categories, in the same order.
type-mismatch: Write the value with the type that the error asks for.
unavailable-device: Install the build of Paddle for that device, or train on the CPU.
undecodable-text: Encode the strings as UTF-8 in the converter, and write the records again.
unknown-argument: Correct or remove the argument. If the config is for another release, use that release.
unknown-field: Correct the name, or move the field into the right block. If the name is a part of a path, a quote is missing before it. If the config is for a newer release, compile that release's protos.
unknown-key: Correct or remove the key. If it belongs to a project, add that project's keys before the config is merged.
unknown-keypoint-class: Set `keypoint_class_name` to the name of an item that has keypoints in the keypoint label map.
unknown-name: Correct the name; letter case matters. If the config is for another release, use that release.
unlisted-category: Add the category to the list, or correct the annotations. Letter case and spaces in a name matter.
unpaired-label-image: Give each image one label image with the same name.
unreadable-annotations: Check that the path names a file of the format that the loader reads. If it does, export or download the file again.
unreadable-config: Correct the syntax at the line that the error gives, or shortly before it, and save the file as UTF-8.
unreadable-image: Copy or download the image again, or remove it from the dataset.
unreadable-weights: Download or copy the file again, and compare its size with the original.
unregistered-dataset: Register the dataset, and name it in `DATASETS.TRAIN` or `DATASETS.TEST`.
wrong-box-form: Convert the boxes to the format that the loader reads. A COCO file has x, y, width and height in pixels.
wrong-generation: Use the release that the config was written for, or start from a 2.x config of the same model.
