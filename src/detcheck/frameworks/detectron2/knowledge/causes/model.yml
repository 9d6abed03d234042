# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# The model, its weights, and its optimizer.

sync-batch-norm:
  summary: The config uses `SyncBN`, or the code uses another distributed operation, but the run has only one process.
  fix: Set each `NORM` that is `SyncBN` to `BN`, or train with `--num-gpus 2` or more.
  errors:
    - Default process group has not been initialized
    - Default process group is not initialized
    - SyncBatchNorm is only supported within
    - SyncBatchNorm expected input tensor to be on GPU

batch-of-one:
  summary: Batch norm cannot train on one value per channel, which happens with one image per GPU.
  fix: Raise `SOLVER.IMS_PER_BATCH` to at least two images per GPU, or use `GN` or `FrozenBN`.
  errors:
    - Expected more than 1 value per channel when training

unused-parameters:
  summary: In a distributed run, some parameters of the model got no gradient in a step.
  fix: Remove or freeze the unused layers, or pass `find_unused_parameters=True` to `DistributedDataParallel`.
  errors:
    - Expected to have finished reduction in the prior iteration

empty-image:
  summary: An image has no objects, or has lost all of them in a crop, and this model cannot handle that.
  fix: Keep `DATALOADER.FILTER_EMPTY_ANNOTATIONS` on, turn off `INPUT.CROP`, and check the boxes with `detcheck CONFIG`.
  errors:
    - expects a non-empty TensorList
    - expected a non-empty list of Tensors
    - cannot perform reduction function ... on tensor with no elements
    - Expected reduction dim ... to have non-zero size
    - Expected reduction dim to be specified for input.numel() == 0
    - Global alloc not supported yet

mixed-precision:
  summary: An operation does not support the half precision that `SOLVER.AMP` uses.
  fix: Turn off `SOLVER.AMP.ENABLED`, or convert the inputs of that operation with `.float()`.
  errors:
    - not implemented for 'Half'
    - expected scalar type Half but found Float
    - expected scalar type Float but found Half
    - are unsafe to autocast
    - value cannot be converted to type at::Half

in-place-operation:
  summary: The model changes a tensor in place that the backward pass needs. Newer versions of PyTorch refuse more of these.
  fix: Find the operation with `torch.autograd.set_detect_anomaly(True)`, and replace `+=` or `inplace=True` there.
  errors:
    - has been modified by an inplace operation
    - is being modified inplace

training-mode:
  summary: The model is in training mode, but is called without ground truth or outside a trainer.
  fix: >-
    Call `model.eval()` before you predict. To train or to compute a loss, use a mapper with `is_train=True` on a dataset
    with annotations, inside `with EventStorage():`.
  rules: [missing-labels]
  errors:
    - RPN requires gt_instances in training
    - get_event_storage() has to be called inside
    - "'targets' argument is required during training"
    - Instance annotations are missing in training
    - "KeyError: 'instances'"
    - model was changed to eval mode

batch-without-instances:
  summary: A training batch has no `instances`. Your mapper does not set that key, or the dataset has no `annotations`.
  fix: >-
    In your mapper, set `dataset_dict["instances"]` to the result of `annotations_to_instances`. With `DatasetMapper`, pass
    `is_train=True`, and give each record `annotations`.
  rules: [missing-labels]
  errors:
    - [RPN requires gt_instances in training, detectron2/engine/train_loop.py]
    - [Instance annotations are missing in training, detectron2/engine/train_loop.py]

early-divergence:
  summary: >-
    The loss has diverged in the first ten steps, and the log does not show that weights were loaded. Either the learning
    rate is far too high, or the backbone has no pretrained weights, which frozen batch norm needs.
  fix: >-
    Lower `SOLVER.BASE_LR` and raise `SOLVER.WARMUP_ITERS`. If the whole log has no line `Loading from`, set
    `MODEL.WEIGHTS` and call `resume_or_load()`. `detcheck CONFIG` finds invalid boxes, which can also cause this.
  rules: [frozen-random-backbone]
  errors:
    - &early Loss became infinite or NaN at iteration=<c>!

early-divergence-with-weights:
  summary: >-
    The loss has diverged in the first ten steps, although weights were loaded. Usually the learning rate is far too high.
  fix: >-
    Lower `SOLVER.BASE_LR` (0.02 is meant for 16 images per batch), and raise `SOLVER.WARMUP_ITERS`. If the log lists
    parameters of the backbone that are not found in the checkpoint, set `MODEL.WEIGHTS` to weights for this backbone.
    `detcheck CONFIG` finds invalid boxes, which can also cause this.
  errors:
    # DetectionCheckpointer logs a similar line under its own name, even if there are no weights.
    - [*early, "<log>[Checkpointer] Loading from"]
    - [*early, <log>Loading checkpoint from]

early-divergence-from-scratch:
  summary: >-
    The loss has diverged in the first ten steps, and the log shows that the model has no pretrained weights. Frozen batch
    norm, which is the default, cannot train from random ones.
  fix: >-
    Set `MODEL.WEIGHTS` to weights for this backbone. To train from scratch, set `MODEL.RESNETS.NORM` to `GN` or `BN` and
    `MODEL.BACKBONE.FREEZE_AT` to 0. If they are set, lower `SOLVER.BASE_LR` and raise `SOLVER.WARMUP_ITERS`.
  rules: [frozen-random-backbone]
  errors:
    - [*early, <log>No checkpoint found. Initializing model from scratch]
    - [*early, <log>No weights in checkpoint matched with model]

image-axes:
  summary: The axes of the image are in the wrong order, so that the model takes its height or its width for the channels.
  fix: >-
    A mapper must give `image` the shape (C, H, W), as with `torch.as_tensor(image.transpose(2, 0, 1).copy())`. Only
    `DefaultPredictor` takes the shape (H, W, C).
  errors:
    # A size of two or more digits is hardly a number of channels.
    - ["The size of tensor a (<n><n>) must match the size of tensor b (3) at non-singleton dimension 0", pixel_mean]

image-channels:
  summary: The image does not have as many channels as the model expects, or its axes are in the wrong order.
  fix: Convert the image, or give `INPUT.FORMAT`, `MODEL.PIXEL_MEAN` and `MODEL.PIXEL_STD` the same number of channels.
  rules: [channel-mismatch]
  errors:
    - ["The size of tensor a (<n>) must match the size of tensor b", pixel_mean]
    - to have <n> channels, but got <n> channels instead
    - ["operands could not be broadcast together with shapes", pixel_mean]

unpadded-image:
  summary: The levels of the FPN do not fit together, because the size of the input is not a multiple of 32.
  fix: >-
    Pad the images with `ImageList.from_tensors(images, backbone.size_divisibility)`, and check the strides of your own
    backbone.
  errors:
    - ["The size of tensor a (<n>) must match the size of tensor b", "<last>...backbone/fpn.py"]

wrong-devices:
  summary: The model and a tensor are not on the same device, or a GPU tensor is used as a NumPy array.
  fix: Move the tensor with `.to(model.device)`, and the predictions with `.to("cpu")`.
  errors:
    - Expected all tensors to be on the same device
    - can't convert cuda:<n> device type tensor to numpy
    - can't convert CUDA tensor to numpy
    - Input type ... and weight type ... should be the same

resumed-other-model:
  summary: The run resumes from a checkpoint of another model, whose optimizer state does not fit.
  fix: Use an empty `OUTPUT_DIR`, or do not resume.
  errors:
    - loaded state dict contains a parameter group that doesn't match
    - loaded state dict has a different number of parameter groups
    - ["The size of tensor a (<n>) must match the size of tensor b", torch/optim/sgd.py]

cannot-export:
  summary: The model cannot be traced, scripted or exported as it is.
  fix: >-
    Export with `tools/deploy/export_model.py`, which adapts the inputs and outputs, and with a PyTorch version that it
    supports.
  errors:
    - Only tuples, lists and Variables ...supported as JIT inputs/outputs
    - Tracer cannot infer type of
    - ONNX export failed
    - Exporting the operator ... to ONNX opset version
    - UnsupportedOperatorError
    - Could not export Python function call

class-count-in-loss:
  kind: place
  summary: A class index or a class count does not fit the model. Usually a `NUM_CLASSES` setting is not that of the dataset.
  fix: Set the `NUM_CLASSES` of every head that the model uses, and number the classes from 0.
  rules: [too-few-classes]
  errors:
    - ["IndexError: ...out of bounds", "<at>...: ...class"]
    - ["IndexError: ...out of bounds", "<at>...: ...label"]
    - ["IndexError: ...out of bounds", "<at>...matcher.py"]
    - [RuntimeError, "<at>...: ...view(...num_classes"]
    - [RuntimeError, "<at>...: ...reshape(...num_classes"]
    - weight tensor should be defined either for all
    - index out of range in self
    - The size of tensor a (80) must match the size of tensor b (<n>) at non-singleton dimension 1
    - The size of tensor b (80) at non-singleton dimension 1
    - The size of tensor a (81) must match the size of tensor b (<n>) at non-singleton dimension 1
    - The size of tensor b (81) at non-singleton dimension 1

fixed-class-list:
  kind: place
  summary: The model predicted a class that the metadata or the evaluator's list of classes does not have.
  fix: Set `NUM_CLASSES` to the number of classes of the dataset, and use the metadata and the weights of that dataset.
  rules: [too-many-classes]
  errors:
    - [IndexError, "<at>...visualizer.py...: ...class"]
    - [IndexError, "<at>...visualizer.py...: ...color"]
    - ["IndexError: list index", "<at>...: ...thing_classes["]
    - [IndexError, "<at>...: ...class_names["]
    - ["KeyError: <n>", "<at>.../evaluation/"]

anchor-count:
  kind: place
  summary: >-
    The number of anchors does not fit the outputs of the head. The anchor settings, the strides or the feature levels
    do not agree.
  fix: Give `ANCHOR_GENERATOR.SIZES` one list for each of `IN_FEATURES`, and check the strides that your backbone reports.
  rules: [anchor-mismatch]
  errors:
    - [RuntimeError, "<at>...proposal_generator/rpn.py"]
    - [IndexError, "<at>...proposal_generator/rpn.py"]
    - [Error, "<at>...modeling/anchor_generator.py"]

feature-levels:
  kind: place
  summary: A head asks for the feature level {level}, which the backbone does not return.
  fix: Make each `IN_FEATURES` a part of the backbone's `OUT_FEATURES`. Merge the model's config file before you build it.
  rules: [level-mismatch]
  errors:
    - ["KeyError: '{level}'", "<at>...input_shape...["]
    - ["KeyError: '{level}'", "<at>...features["]

channel-count:
  kind: stated
  summary: A layer gets another number of channels or features than it was built for.
  fix: Make the channel settings agree with what the backbone returns, and take the config that belongs to this backbone.
  rules: [channel-mismatch]
  errors:
    - mat1 and mat2 shapes cannot be multiplied
    - mat1 dim 1 must match mat2 dim 0
    - "size mismatch, m1:"
    - running_mean should contain <n> elements
    - Given normalized_shape=
    - divisible by num_groups

rejected-setting:
  kind: place
  summary: A part of the model does not support the value of a setting. The line above shows what it requires.
  fix: Change that setting, or start from the config that belongs to this model.
  rules: [invalid-value]
  errors:
    - [AssertionError, "<at>.../modeling/... in __init__"]
    - [AssertionError, "<at>.../modeling/... in from_config"]
    - [AssertionError, "<at>.../modeling/... in _init_"]
    - [AssertionError, "<at>.../modeling/... in build_"]
    - [ValueError, "<at>.../modeling/... in __init__...raise"]
    - [AssertionError, "<at>...: assert ...cfg."]
    - [AssertionError, "<at>...engine/defaults.py in __init__"]

unknown-norm:
  kind: place
  summary: A `NORM` setting has the value {name}, which this version of Detectron2 does not know.
  fix: Use `BN`, `SyncBN`, `FrozenBN` or `GN`.
  errors:
    - ["KeyError: '{name}'", "<at>...layers/batch_norm.py in get_norm"]

too-few-candidates:
  kind: stated
  summary: >-
    The model selects the best k boxes or points, and there are fewer than k. The image is very small, or there are few
    classes or queries.
  fix: Lower the top-k setting, such as `TEST.DETECTIONS_PER_IMAGE`, or use larger images.
  errors:
    - selected index k out of range
    - k not in range for dimension

nan-boxes:
  kind: place
  summary: The boxes contain NaN. The loss has diverged, or an annotation has an invalid box.
  fix: Lower `SOLVER.BASE_LR`, and check the boxes with `detcheck CONFIG`.
  rules: [invalid-box]
  errors:
    - [AssertionError, "<at>...match_quality_matrix >= 0"]
    - [AssertionError, "<at>...isfinite("]
    - [AssertionError, "<at>...isnan("]
    - [AssertionError, "<at>...: ...boxes2[:, 2:] >= boxes2[:, :2]"]

cpu-operator:
  summary: The model has an operator that works only on a GPU, such as a deformable convolution.
  fix: Run it on a GPU, or choose a model without that operator.
  errors:
    - Deformable Conv is not supported on CPUs
    - Not implemented on the CPU
    - Not implemented on CPU

deformable-batch:
  summary: The batch size does not fit `im2col_step` of the deformable operator.
  fix: Use a batch size per GPU that is a power of two.
  errors:
    - must divide im2col_step

wrong-tensor-type:
  kind: stated
  summary: A tensor has another data type than the operation needs.
  fix: Convert images with `.float()` and class labels with `.long()`.
  errors:
    - expected scalar type
    - Expected object of scalar type
    - Found dtype ... but expected
    - must have the same dtype
    - tensors used as indices must be long
    - not implemented for 'Byte'
    - not implemented for 'Int'
    - can't convert np.ndarray of type

weights-of-other-model:
  kind: stated
  summary: The weights are for another model than the one that the config builds, so the names of their layers differ.
  fix: Use the config that belongs to these weights. If every name starts with `module.`, remove that prefix.
  rules: [foreign-weights]
  errors:
    - Error(s) in loading state_dict for

checkpoint-layout:
  kind: place
  summary: The checkpoint does not have the layout that the code expects. It was saved in another way, or by another project.
  fix: Convert it with the project's script. Detectron2 needs a state dict, alone or under the key `model`.
  rules: [unreadable-weights]
  errors:
    - [KeyError, "<at>...checkpoint"]
    - [KeyError, "<at>...state_dict"]
    - [KeyError, "<at>...ckpt["]
    - [KeyError, "<at>...torch.load("]
    - [AttributeError, "<at>.../checkpoint"]
    - [TypeError, "<at>...fvcore/common/checkpoint.py"]
    - Unsupported type found in checkpoint

state-dict-as-model:
  summary: "`torch.load` has returned the weights, and the code uses them as a model."
  fix: Build the model from its config, and load the file with `DetectionCheckpointer(model).load(path)`.
  errors:
    - "'dict' object has no attribute 'eval'"
    - "OrderedDict' object has no attribute 'eval'"
    - "'dict' object has no attribute 'to'"
    - "OrderedDict' object is not callable"

wrapped-model:
  summary: >-
    With several GPUs, the model is wrapped in `DistributedDataParallel`, and with one it is not. The code expects the
    other case.
  fix: Use `model.module` only in a distributed run.
  errors:
    - DataParallel' object has no attribute
    - object has no attribute 'module'

no-gradient:
  summary: No parameter that the loss depends on can be trained, because all of them are frozen or gradients are turned off.
  fix: Check `requires_grad`, and train outside `torch.no_grad()`.
  errors:
    - does not require grad and does not have a grad_fn
    - optimizer got an empty parameter list
    - No inf checks were recorded for this optimizer

schedule-overrun:
  summary: >-
    The schedule is used beyond `SOLVER.MAX_ITER`. The warm-up is longer than the training, or the run goes on after its
    last step.
  fix: Keep `SOLVER.WARMUP_ITERS` and `SOLVER.STEPS` below `SOLVER.MAX_ITER`, and raise that before you resume.
  rules: [invalid-schedule]
  errors:
    - where in ParamScheduler must be in [0, 1]
    - [Error, "<at>...fvcore/common/param_scheduler.py in __init__"]

fork-after-cuda:
  summary: A worker of the data loader uses the GPU, which a forked process cannot do.
  fix: Keep the tensors of the mapper on the CPU, or set `DATALOADER.NUM_WORKERS` to 0.
  errors:
    - Cannot re-initialize CUDA in forked subprocess
    - ["CUDA error: initialization error", _worker_loop]

script-compiler:
  kind: place
  summary: TorchScript cannot compile this model with the installed version of PyTorch.
  fix: Export by tracing, or use `scripting_with_instances` with a PyTorch version that your Detectron2 supports.
  errors:
    - [Error, "<last>...torch/jit/_"]
    - [Error, "<last>...torch/jit/frontend.py"]

export-failed:
  kind: place
  summary: The model has an operation that this export method, or this version of PyTorch or ONNX, does not support.
  fix: Export with `--export-method tracing` and a recent opset, and use versions that your Detectron2 supports.
  errors:
    - [Error, "<last>...torch/onnx/"]
    - [Error, "<at>...detectron2/export/"]

evaluator-folder:
  summary: The evaluator has no `output_dir`, which it needs for a dataset that is not a COCO file.
  fix: Pass `output_dir="./output"` to `COCOEvaluator`.
  rules: [evaluator-without-folder]
  errors:
    - ["not NoneType", "<at>...coco_evaluation.py in __init__"]

evaluator-arguments:
  summary: "`COCOEvaluator` is called with the arguments of another version. Detectron2 0.3 replaced `cfg` by `tasks`."
  fix: Call it as `COCOEvaluator(name, output_dir="./output")`, with a current Detectron2.
  errors:
    - ["TypeError: ...__init__() ", "<at>...COCOEvaluator("]
    - ["got an unexpected keyword argument 'cfg'", "<at>...output_dir="]

project-evaluator:
  kind: place
  summary: >-
    The project's text evaluator works only with the datasets whose ground-truth archive it knows, and with that archive
    in place.
  fix: Download the project's evaluation files. For your own dataset, add its archive to the evaluator.
  errors:
    - [Error, "<at>...evaluation/text_eval"]
    - [Exception, "<at>...evaluation/rrc_evaluation"]

label-too-high:
  summary: A label has the value {label}, and the model has too few classes for it.
  fix: >-
    Set `NUM_CLASSES` of the head to the number of classes, and number them from 0. In label images, every other value
    must be `IGNORE_VALUE`.
  rules: [too-few-classes, semantic-class-count]
  errors:
    - "IndexError: Target {label} is out of bounds"

label-image-values:
  summary: >-
    A label image has a value that is neither a class index nor the ignore value, or `stuff_classes` does not have
    `NUM_CLASSES` names.
  fix: Save class indices from 0 in the label images, and make `SEM_SEG_HEAD.NUM_CLASSES` agree with the metadata.
  rules: [semantic-class-count, invalid-label-value]
  errors:
    - ["ValueError: cannot reshape array", sem_seg_evaluation.py]

more-classes-than-dataset:
  summary: >-
    The model has more classes than the test set. Usually `NUM_CLASSES` is still 80, or is set for a head that the model
    does not have.
  fix: >-
    Set `NUM_CLASSES` of the model's own head, such as `ROI_HEADS` or `RETINANET`, before you build it. List the same
    categories in the training set and the test set.
  rules: [too-many-classes, unused-class-count, missing-category]
  errors:
    - A prediction has class=..., but the dataset only has <n> classes
    - A prediction has category_id=<n>, which is not available in the dataset
    - ["KeyError: <n>", reverse_id_mapping]

weights-of-other-size:
  summary: >-
    The layer {layer} has another shape in the weights. They were trained with another number of classes, or another
    size of the model.
  fix: Use the config and the class count that the weights were trained with. To fine-tune, leave that layer out of them.
  rules: [head-mismatch, model-size-mismatch]
  errors:
    - "size mismatch for {layer}: copying a param with shape"

no-mask-targets:
  summary: >-
    The model is trained on masks, and an image has no annotation with a valid `segmentation`, or the mapper does not
    load them.
  fix: >-
    If the dataset has only boxes, use a detection config or set `MODEL.MASK_ON` to False. Otherwise add the missing
    polygons, and pass `use_instance_mask=True` to your own mapper. With `INPUT.CROP`, remove images without objects.
  rules: [invalid-mask, targets-not-loaded]
  errors:
    - "AttributeError: Cannot find field 'gt_masks' in the given Instances!"

no-keypoint-targets:
  summary: The model is trained on keypoints, and the annotations have no `keypoints`, or the mapper does not load them.
  fix: Add them to every annotation, and pass `use_keypoint=True` to your own mapper. Or set `MODEL.KEYPOINT_ON` to False.
  rules: [missing-field, targets-not-loaded]
  errors:
    - "AttributeError: Cannot find field 'gt_keypoints' in the given Instances!"

predictor-not-called:
  summary: The code uses the predictor, or the list that a model returns, in place of the predictions for one image.
  fix: Write `predictor(image)["instances"]`, or `model(inputs)[0]["instances"]`.
  errors:
    - "'DefaultPredictor' object is not subscriptable"
    - ["list indices must be integers or slices, not str", '<at>...["instances"]']

auxiliary-semantic-loss:
  summary: BlendMask has an extra semantic loss, which needs label files in `thing_train2017`, and the dataset has none.
  fix: Set `MODEL.BASIS_MODULE.LOSS_ON` to False, or generate the files with `datasets/prepare_thing_sem_from_instance.py`.
  errors:
    - ["'NoneType' object has no attribute 'unsqueeze'", "<at>...basis_module.py"]
    - "KeyError: 'basis_sem'"
    - [FileNotFoundError, "<at>...np.load(basis_sem_path)"]
    - "FileNotFoundError: ...thing_train....npz"
