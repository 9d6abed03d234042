"""The advice of `detcheck explain` names what to change. The logs are written for these tests."""

import pytest

from detcheck.app.explain.log_patterns import log_patterns, rule_fixes

MAPPER = "/env/detectron2/data/detection_utils.py"
MODEL = "/env/detectron2/modeling/meta_arch/retinanet.py"
NORMALIZE = "images = [(x - self.pixel_mean) / self.pixel_std for x in images]"
MODEL_BUILDER = "/env/object_detection/builders/model_builder.py"
VOC = "/work/ppdet/data/source/voc.py"
SCHEDULES = "/env/object_detection/utils/learning_schedules.py"
LOADS_WEIGHTS = "[03/02 10:00:01 fvcore.common.checkpoint]: [Checkpointer] Loading from R-50.pkl ...\n"
NO_GROUND_TRUTH = "AssertionError: RPN requires gt_instances in training!"
NOT_UTF8 = "UnicodeDecodeError: 'utf-8' codec can't decode byte 0xc2 in position 4: invalid continuation byte"
NO_ELEMENT = "AttributeError: 'NoneType' object has no attribute 'find'"
OTHER_SHAPE = "ValueError: Cannot assign value to variable ' stem/kernel:0': Shape mismatch.The variable shape (8,)"


def crash(error, *frames):
    """Return a traceback. Each frame is a path, or a path and its source line."""
    lines = ["Traceback (most recent call last):"]
    for frame in frames:
        path, source = (frame, "run()") if isinstance(frame, str) else frame
        lines += [f'  File "{path}", line 8, in call', f"    {source}"]
    return "\n".join([*lines, error, ""])


def invalid_dataset(reason):
    warning = f"[03/02 10:00:01] ppdet.utils.download WARNING: Config {reason}, dataset config is not valid\n"
    error = "ValueError: Dataset /work/nuts is not valid for reason above, please check again."
    return warning + crash(error, "/work/ppdet/utils/download.py")


def other_size(size):
    error = (
        f"RuntimeError: The size of tensor a ({size}) must match the size of tensor b (3) at non-singleton dimension 0"
    )
    return crash(error, (MODEL, NORMALIZE))


def not_json(caller):
    error = "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)"
    return crash(error, caller, "/env/pycocotools/coco.py")


def diverged(step):
    error = f"FloatingPointError: Loss became infinite or NaN at iteration={step}!"
    return crash(error, "/env/detectron2/engine/train_loop.py")


CASES = {
    "only a rule": (crash("AssertionError: 3 must be divisible by the number of gpus", MAPPER), "fix: Set `SOLVER.IMS"),
    "the fix of its rule": (
        crash("KeyError: 'bbox_mode'", MAPPER),
        "An annotation has no `bbox_mode`, such as `BoxMode.XYWH_ABS`. fix: Add the field to every entry",
    ),
    "yaml position": (
        crash("yaml.scanner.ScannerError: mapping values are not allowed here", "/work/ppdet/core/workspace.py")
        + '  in "nuts.yml", line 7, column 12\n',
        '| in "nuts.yml", line 7, column 12',
    ),
    "label above the names": (
        crash("AssertionError: Got an invalid category_id=4 for a dataset of 4 classes", MAPPER),
        "has the `category_id` 4, but `thing_classes` has 4 names",
    ),
    "axes": (other_size(480), "must give `image` the shape (C, H, W)"),
    "alpha channel": (other_size(4), "does not have as many channels"),
    "flat polygon": (
        crash("ValueError: cannot reshape array of size 1 into shape (2)", (MAPPER, "[pairs(p) for p in segm]")),
        "is one flat list of numbers",
    ),
    "odd polygon": (
        crash("ValueError: cannot reshape array of size 11 into shape (2)", (MAPPER, "[pairs(p) for p in segm]")),
        "an odd number of coordinates",
    ),
    "rle": (
        crash(
            "ValueError: Cannot create polygons: Expect a list of polygons per instance. "
            "Got '<class 'numpy.ndarray'>' instead.",
            "/env/detectron2/structures/masks.py",
        )
        + "\nThe above exception was the direct cause of the following exception:\n\n"
        + crash("ValueError: Failed to use mask_format=='polygon' from the given annotations!", MAPPER),
        "Set `INPUT.MASK_FORMAT` to `bitmask`",
    ),
    "rotated photo": (
        crash(
            "SizeMismatchError: Mismatched image shape for image my nuts/1.jpg, got (30, 40), expect (40, 30). "
            "Please check the width/height in your annotation.",
            MAPPER,
        ),
        "`my nuts/1.jpg` has the size `(30, 40)`, but its annotations state `(40, 30)`. If the two numbers are swapped",
    ),
    "dataset_dir": (invalid_dataset("dataset_dir nuts is not exits"), "`nuts`, which `dataset_dir` names"),
    "anno_path": (invalid_dataset("annotation nuts/a.json is not a file"), "file `nuts/a.json` does not exist"),
    "image_dir": (invalid_dataset("image_dir nuts/all is not a directory"), "folder `nuts/all` does not exist"),
    "voc list": (
        crash("ValueError: not enough values to unpack (expected 2, got 0)", "/work/ppdet/data/source/voc.py"),
        "does not have two paths",
    ),
    "metric": (not_json(("/work/ppdet/metrics/coco_utils.py", "coco_gt = COCO(anno_file)")), "set `metric` to `VOC`"),
    "broken json": (not_json("/work/ppdet/data/source/coco.py"), "unreadable-annotations"),
    "only boxes": (
        crash("AssertionError: Invalid segm type: <class 'NoneType'>", "/work/ppdet/data/transform/op_helper.py"),
        "If the dataset has only boxes",
    ),
    "stride": (
        crash("ValueError: (InvalidArgument) Broadcast dimension mismatch.", "/work/ppdet/modeling/necks/fpn.py"),
        "multiples of 32",
    ),
    "zlib": (
        "C++ Traceback (most recent call last):\n-----\n0   inflateReset2\n\nError Message Summary:\n-----\n"
        "FatalError: `Segmentation fault` is detected by the operating system.\n",
        "own copy of zlib",
    ),
    "warm-up": (
        crash("ValueError: total_steps must be larger or equal to warmup_steps.", SCHEDULES),
        "`warmup_steps` is above `total_steps`",
    ),
    "old config": (
        crash("ValueError: ssd_inception_v2 is not supported for tf version 2. See", MODEL_BUILDER),
        "probably for TensorFlow 1",
    ),
    "mapper": (crash(NO_GROUND_TRUTH, "/env/detectron2/engine/train_loop.py", MODEL), "batch has no `instances`"),
    "prediction in training mode": (crash(NO_GROUND_TRUTH, "predict.py", MODEL), "Call `model.eval()`"),
    "early divergence": (diverged(2), "does not show that weights were loaded. Either the learning rate"),
    "early divergence with weights": (LOADS_WEIGHTS + diverged(2), "Usually the learning rate is far too high."),
    "early divergence without weights": (
        "[DetectionCheckpointer] Loading from  ...\nNo checkpoint found. Initializing model from scratch\n"
        + diverged(1),
        "the log shows that the model has no pretrained weights",
    ),
    "early divergence with other weights": (
        f"{LOADS_WEIGHTS}No weights in checkpoint matched with model.\n{diverged(1)}",
        "the log shows that the model has no pretrained weights",
    ),
    "late divergence": (diverged(250), "fix: Lower `SOLVER.BASE_LR`"),
    "swapped paths": (
        crash("IsADirectoryError: [Errno 21] Is a directory: 'nuts'", (MAPPER, "load_coco_json(first, second)")),
        "`nuts` is given as the annotation file",
    ),
    "scalars in a new Paddle": (
        crash(
            "ValueError: (InvalidArgument) The axis is expected to be in range of [0, 0), but got 0",
            "/work/ppdet/modeling/post_process.py",
        ),
        "environment variable `FLAGS_set_to_1d=1`",
    ),
    "anchor masks": (
        crash("IndexError: list index out of range", ("/work/ppdet/modeling/head.py", "[anchors[n] for n in mask]")),
        "beyond the end of `anchors`",
    ),
    "label list encoding": (crash(NOT_UTF8, (VOC, "names = fr.readlines()")), "`label_list` names"),
    "list file encoding": (crash(NOT_UTF8, (VOC, "entry = fr.readline()")), "`anno_path` names"),
    "no size": (crash(NO_ELEMENT, (VOC, "tree.find('size').find('height')")), "lacks the element `size`"),
    "no box": (crash(NO_ELEMENT, (VOC, "obj.find('bndbox').find('ymax')")), "lacks the element `bndbox`"),
    "fine-tuning another model": (
        crash(OTHER_SHAPE, MODEL_BUILDER).replace("in call", "in load_fine_tune_checkpoint"),
        "`fine_tune_checkpoint` is from another model",
    ),
    "resuming another model": (crash(OTHER_SHAPE, MODEL_BUILDER), "Train into an empty folder"),
    "missing quote": (
        crash('ParseError: 4:60 : Message type "object_detection.protos.InputReader" has no field named "nuts".'),
        "Line 4 has `nuts` where a field of `InputReader` is expected",
    ),
    "no extractor": (
        crash("ValueError:  is not supported for tf version 2. See", MODEL_BUILDER),
        "edited for another kind of model",
    ),
}


@pytest.mark.parametrize(("log", "advice"), CASES.values(), ids=CASES)
def test_the_one_cause_says_what_to_change(project, log, advice):
    status, output, _ = project.run("explain", project.write("log.txt", log))
    assert (status, output.count("fix:")) == (0, 1)
    assert advice in " ".join(output.split())


def test_every_error_that_has_only_a_rule_has_a_fix():
    fixes = rule_fixes()
    assert {pattern.rules[0] for pattern in log_patterns() if not pattern.cause} <= set(fixes)
    advice = {pattern.cause.fix if pattern.cause else fixes[pattern.rules[0]] for pattern in log_patterns()}
    assert [rule for rule, fix in fixes.items() if fix not in advice] == []


def test_an_exception_of_the_telemetry_does_not_end_a_run(project):
    log = "An exception occurred in telemetry logging.Disabling telemetry to prevent further exceptions.\n" + crash(
        "AttributeError: 'NativePathHandler' object has no attribute '_evt'", "/env/iopath/common/event_logger.py"
    )
    assert project.run("explain", project.write("log.txt", log))[1].startswith("No error was found")
    assert "Killed" in project.run("explain", project.write("log.txt", log + "\nKilled\n"))[1]
