"""`detcheck explain LOG`. The logs are written for these tests, in the formats that the frameworks print."""

import io
import json
import re
from pathlib import Path

import pytest

from detcheck.app.explain.diagnosis import Diagnosis, diagnose
from detcheck.app.explain.log_patterns import CALLER_FRAME, LAST_FRAME, NO_TRACEBACK, Kind, log_patterns, telltales
from detcheck.app.explain.logs import MAX_LOG_BYTES
from detcheck.app.explain.templates import VALUE

REPOSITORY = Path(__file__).parents[2]
CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"
D2_START = """\
[03/02 10:00:01 d2.data.build]: Removed 0 images with no usable annotations. 40 images left.
WARNING [03/02 10:00:02 fvcore.common.checkpoint]: Skip loading parameter 'roi_heads.box_predictor.cls_score.weight' \
to the model due to incompatible shapes: (81, 1024) in the checkpoint but (4, 1024) in the model!
"""


def d2_steps(count, loss="1.25"):
    return "".join(f"[03/02 10:01:00 d2.utils.events]: iter: {step} total_loss: {loss}\n" for step in range(count))


def traceback(error, file="/env/detectron2/engine/train_loop.py", function="run_step", source="step()"):
    return (
        "Traceback (most recent call last):\n"
        '  File "train.py", line 9, in <module>\n'
        "    main()\n"
        f'  File "{file}", line 42, in {function}\n'
        f"    {source}\n"
        f"{error}\n"
    )


UNLISTED_CLASS = traceback("KeyError: '螺母'", "/work/ppdet/data/source/voc.py", source="label = cname2cid[cname]")
KILLED_QUEUE = traceback(
    "SystemError: (Fatal) Blocking queue is killed because the data reader raises an exception.\n"
    "  [Hint: Expected killed_ != true, but received killed_:1 == true:1.]",
    "/env/paddle/io/dataloader/dataloader_iter.py",
)
MISSING_IMAGE = traceback(
    "FileNotFoundError: [Errno 2] No such file or directory: 'photos/7'",
    "/env/detectron2/data/detection_utils.py",
    "read_image",
)
OUT_OF_MEMORY = traceback("torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")


def names(explained):
    return sorted({pattern.cause.name if pattern.cause else pattern.rules[0] for pattern in explained.patterns})


def causes(log):
    """Return the names of the causes or rules for the error that ended the run."""
    return names(diagnose(log).crash)


def errors_of_the_samples():
    """Yield each error that the README of the samples quotes, with the rules in the same row."""
    for row in (REPOSITORY / "sample_configs/README.md").read_text("utf-8").splitlines():
        cells = row.split("|")
        if len(cells) == 5:
            for error in re.findall(r"`([\w.]*(?:Error|Exception): [^`]+)`", cells[3]):
                if error != "KeyError: 'house'":  # only its traceback shows that this key is a class name
                    yield re.findall(r"`([a-z-]+)`", cells[2]), error.replace("index ...", "index 9")


@pytest.mark.parametrize(("expected", "error"), list(errors_of_the_samples()))
def test_the_errors_of_the_samples_are_known(expected, error):
    assert {rule for pattern in diagnose(error).crash.patterns for rule in pattern.rules} & set(expected)


def log_for(pattern, framework):
    """Return the shortest log that a pattern is meant to match."""
    error = pattern.error
    if not pattern.is_warning and not re.search(r"\w(?:Error|Exception)|^Exception", error):
        error = f"RuntimeError: {error}"
    elif re.fullmatch(r"[\w.]+", error):
        error = f"{error}: message"
    lines = []
    for text in pattern.context:
        if text.startswith((CALLER_FRAME, LAST_FRAME)):
            path, _, source = text.partition(">")[2].partition(": ")
            lines += [f'File "{path}", line 1' if '"' not in path else f'File "a.py", line 1 {path}', source or "pass"]
        elif NO_TRACEBACK not in pattern.context:
            lines.insert(0, f"assert {text}")
        elif text != NO_TRACEBACK:
            error += f" {text}"
    if lines:
        lines.insert(0, "Traceback (most recent call last):")
    log = "\n".join([*telltales().get(framework, [])[:1], *lines, error])
    return VALUE.sub("xy", log).replace("...", "xy").replace("<n>", "7").replace("<c>", "c").replace("<KEY>", "KEY")


def is_found(pattern, framework):
    diagnosis = diagnose(log_for(pattern, framework))
    found = diagnosis.others[0] if pattern.is_warning else diagnosis.crash
    return found and (pattern.cause.name if pattern.cause else pattern.rules[0]) in names(found)


def test_no_pattern_is_hidden_by_another():
    for pattern in log_patterns():
        frameworks = [pattern.framework] if pattern.framework else telltales()
        assert any(is_found(pattern, framework) for framework in frameworks), pattern


def test_every_value_in_an_advice_comes_from_its_patterns():
    for pattern in log_patterns():
        if pattern.cause:
            needed = VALUE.findall(pattern.cause.summary + pattern.cause.fix)
            assert set(needed) <= set(VALUE.findall(" ".join([pattern.error, *pattern.context]))), pattern


def test_no_cause_is_defined_twice():
    for folder in REPOSITORY.glob("src/detcheck/frameworks/**/causes"):
        text = "".join(file.read_text("utf-8") for file in folder.glob("*.yml"))
        defined = re.findall(r"^([\w-]+):$", text, re.MULTILINE)
        assert [name for name in defined if defined.count(name) > 1] == []


@pytest.mark.parametrize(
    "change",
    [
        lambda line: f"\x1b[0;31m{line}\x1b[0m\r\n",
        lambda line: f"[rank1]: {line}\n",
        lambda line: f"[1,0]<stderr>:{line}\n",
        lambda line: f"3: {line}\n",
        lambda line: f"2026-03-02T10:00:01.1234567Z trainer-1  | {line}\n",
        lambda line: f"INFO 2026-03-02 10:00:01 master-replica-0 {line}\n",
        lambda line: f"> **{line}**\n>\n",
        lambda line: f" 10%|#  | 1/10\r{line}\n".replace(" 10%|#  | 1/10\r    ", "    "),
        lambda line: f"{line} ",
        lambda line: f"{line}\n".replace("/", "\\").replace('"', "&quot;"),
    ],
    ids=["color", "rank", "mpi", "slurm", "time", "cloud", "markdown", "progress", "one line", "windows html"],
)
def test_the_form_of_the_lines_does_not_matter(change):
    crash = diagnose("".join(map(change, UNLISTED_CLASS.splitlines()))).crash
    assert (crash.text, names(crash)) == ("KeyError: '螺母'", ["unlisted-category"])


def test_a_message_that_the_terminal_has_wrapped():
    assert causes(traceback("RuntimeError: Default process group has not be\nen initialized")) == ["sync-batch-norm"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("source", ["file", "pipe"])
def test_only_the_end_of_a_huge_log_is_read_in_any_encoding(project, monkeypatch, encoding, source):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    data = (mark + OUT_OF_MEMORY + ("=" * 999 + "\n") * (MAX_LOG_BYTES // 900) + UNLISTED_CLASS).encode(encoding)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    status, output, _ = project.run("explain", "-" if source == "pipe" else project.write("log.txt", data))
    assert status == 0
    assert "| KeyError: '螺母'" in output
    assert "An XML file has the class `螺母`" in output


NOTEBOOK_TRACEBACK = """\
\x1b[0;31m---------------------------------------------------------------------------\x1b[0m
\x1b[0;31mFileNotFoundError\x1b[0m                         Traceback (most recent call last)
Cell In[3], line 2
----> 2 trainer.train()

File /env/detectron2/data/detection_utils.py:180, in read_image(file_name, format)
    178     except ValueError:
    179         raise RuntimeError: "CUDA out of memory"
--> 180     with PathManager.open(file_name, "rb") as f:

FileNotFoundError: [Errno 2] No such file or directory: 'photos/7'
"""


def test_the_source_lines_of_a_notebook_are_not_errors():
    crash = diagnose(NOTEBOOK_TRACEBACK).crash
    assert names(crash) == ["missing-image"]
    assert "detection_utils.py:180" in crash.frame.text


def test_a_saved_notebook(project):
    outputs = [{"text": D2_START.splitlines(keepends=True)}, {"traceback": NOTEBOOK_TRACEBACK.splitlines()}]
    cells = [{"source": "'CUDA out of memory'"}, {"source": "", "outputs": outputs}]
    assert "missing-image" in project.run("explain", project.write("a.ipynb", json.dumps({"cells": cells})))[1]
    status, _, error = project.run("explain", project.write("b.ipynb", "[1"))
    assert (status, "is not a notebook" in error) == (2, True)


OPERATORS = "/conda/envs/a/lib/python3.8/site-packages/ppdet/data/transform/operators.py"
TF_NODE = "\t [[{{node Loss/sub}}]]\n"
TF_FILE = "/env/tensorflow/python/eager/execute.py"
TF_GRAPH_ERROR = traceback(
    "tensorflow.python.framework.errors_impl.InvalidArgumentError: Graph execution error:\n\n"
    "Detected at node 'Loss/sub' defined at (most recent call last):\n"
    '    File "/env/object_detection/model_lib_v2.py", line 7, in train_step\n'
    "      losses = model.loss()\n"
    "Node: 'Loss/sub'",
    TF_FILE,
)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            traceback("FileNotFoundError: Caught FileNotFoundError in DataLoader worker process 0.")
            + f"Original {MISSING_IMAGE}",
            "missing-image",
        ),
        (
            traceback("torch.multiprocessing.spawn.ProcessRaisedException: ")
            + f"\n-- Process 1 terminated with the following error:\n{OUT_OF_MEMORY}",
            "gpu-memory",
        ),
        (
            OUT_OF_MEMORY
            + traceback("RuntimeError: NCCL error: remote process exited")
            + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "),
            "gpu-memory",
        ),
        (f"Exception in thread Thread-1:\n{UNLISTED_CLASS}\n{KILLED_QUEUE}", "unlisted-category"),
        (UNLISTED_CLASS + "FatalError: `Termination signal` is detected by the operating system.", "unlisted-category"),
        (OUT_OF_MEMORY + CHAINED + traceback("KeyError: 'area'", function="after_train"), "gpu-memory"),
        (
            traceback("KeyError: 'cars'") + CHAINED + traceback("KeyError: \"Dataset 'cars' is not registered!\""),
            "unknown-dataset",
        ),
        (
            OUT_OF_MEMORY + "Exception ignored in: <function Pool.__del__>\n" + traceback("KeyError: 'area'"),
            "gpu-memory",
        ),
        (
            "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory.\n"
            + traceback("RuntimeError: DataLoader worker (pid(s) 12) exited unexpectedly"),
            "shared-memory",
        ),
        (
            "Loss.cu:250: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.\n"
            + traceback("RuntimeError: CUDA error: device-side assert triggered"),
            "too-few-classes",
        ),
        (traceback("RuntimeError: CUDA error: device-side assert triggered"), "gpu-kernel-failed"),
        (
            traceback("MemoryError: ", "/work/ppdet/engine/trainer.py")
            + "\n-----\nC++ Traceback (most recent call last):\n-----\n0   paddle::Allocate()\n\n"
            + "Error Message Summary:\n-----\nResourceExhaustedError: \n\nOut of memory error on GPU 0.\n",
            "gpu-memory",
        ),
        (
            TF_GRAPH_ERROR
            + f"2 root error(s) found.\n  (0) INVALID_ARGUMENT:  Invalid PNG data, size 9\n{TF_NODE}"
            + f"  (1) CANCELLED:  Function was cancelled before it was started\n{TF_NODE}",
            "unreadable-image",
        ),
        (TF_GRAPH_ERROR + f"DNN library is not found.\n{TF_NODE}", "cuda-libraries"),
        (D2_START + d2_steps(9) + "run.sh: line 3:  4242 Killed    python train.py\n", "killed"),
        (OUT_OF_MEMORY + d2_steps(1) + "Segmentation fault (core dumped)\n", "gpu-memory"),
        (OUT_OF_MEMORY + d2_steps(9) + MISSING_IMAGE, "missing-image"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_the_error_that_ended_the_run_is_found(log, expected):
    assert causes(log) == [expected]


def test_the_frames_tell_causes_apart():
    error = "IndexError: list index out of range"
    assert causes(traceback(error, "/work/ppdet/metrics/map_utils.py")) == ["too-few-classes"]
    assert causes(traceback(error, r"C:\ppdet\data\transform\keypoint_operators.py")) == ["keypoint-count-mismatch"]
    assert causes(traceback(error, "/work/ppdet/engine/callbacks.py")) == ["missing-item"]


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        ("object_detection", "model_lib_v2", "mixed-api-copies"),
        ("object_detection.protos", "eval_pb2", "protos-not-compiled"),
        ("nets", "resnet_v1", "api-not-installed"),
    ],
)
def test_the_source_line_names_the_module_of_a_failed_import_in_old_python(module, name, expected):
    log = traceback(f"ImportError: cannot import name '{name}'", "run.py", source=f"from {module} import {name}")
    assert causes(log) == [expected]


def test_the_frames_show_the_framework():
    error = "TypeError: can't multiply sequence by non-int of type 'float'"
    assert causes(error) == ["invalid-mask", "number-as-text"]
    assert causes("W tensorflow/core: no GPU\n" * 9 + traceback(error, "/env/fvcore/transform.py")) == ["invalid-mask"]


@pytest.mark.parametrize("file", ["/work/ppdet/metrics/coco_utils.py", "/env/detectron2/evaluation/coco_evaluation.py"])
def test_a_missing_key_is_not_taken_for_a_category(file):
    assert causes(traceback("KeyError: 'info'", file)) == causes("KeyError: 'info'") == ["pycocotools-info"]
    assert not any("class" in name for name in causes(traceback("KeyError: 'other'", file)))
    assert causes("KeyError: 'other'") == ["missing-key"]


def test_a_message_without_the_name_of_its_exception():
    assert causes("cannot import name 'eval_pb2' from 'object_detection.protos'") == ["protos-not-compiled"]


def test_a_warning_can_tell_causes_apart():
    crash = traceback("AssertionError: not found any coco record in train.json", "/work/ppdet/data/source/coco.py")
    assert causes(crash) == ["empty-split"]
    assert causes(f"ppdet WARNING: Illegal image file: 1.jpg, and it will be ignored\n{crash}") == ["missing-image"]


def test_an_unknown_error_is_shown_and_no_routine_line_is_blamed(project):
    log = D2_START + traceback("ZeroDivisionError: division by zero") + "Segmentation fault\n"
    assert project.run("explain", project.write("log.txt", log))[:2] == (
        1,
        "The run ended with this error:\n"
        "  | ZeroDivisionError: division by zero\n"
        '  | File "/env/detectron2/engine/train_loop.py", line 42, in run_step\n'
        "  | step()\n\n"
        "detcheck does not know this error; `detcheck CONFIG` may still find its cause.\n",
    )


@pytest.mark.parametrize(
    ("log", "text"),
    [
        (TF_GRAPH_ERROR + f"Some new message\n{TF_NODE}", "Some new message"),
        (traceback("mylib.errors.Broken: no luck") + KILLED_QUEUE, "mylib.errors.Broken: no luck"),
        (traceback("AssertionError"), "AssertionError"),
    ],
    ids=["graph", "own class", "no message"],
)
def test_an_unknown_error_is_found_behind_its_wrapper(log, text):
    crash = diagnose(log).crash
    assert (crash.text, crash.kind) == (text, None)


def test_a_wrapper_alone_says_where_the_real_error_is(project):
    status, output, _ = project.run("explain", project.write("log.txt", KILLED_QUEUE))
    assert status == 1
    assert "The cause is not in this log" in output
    assert "workerlog" in output


def test_the_place_of_an_unknown_error_is_only_a_hint(project):
    error = "ZeroDivisionError: division by zero"
    status, output, _ = project.run("explain", traceback(error, "/work/ppdet/data/source/coco.py"))
    assert status == 1
    assert "does not know this error, but the place" in output
    assert "annotations" in output
    assert (
        causes(traceback(error, "/work/ppdet/data/source/coco.py").replace(error, f'  File "a.py", line 1\n{error}'))
        == []
    )


def test_a_general_error_says_that_its_cause_is_not_known(project):
    status, output, _ = project.run("explain", "KeyError: 'colour'")
    assert status == 1
    assert "does not know the cause" in output
    assert "looks up `'colour'`" in output


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("NameError: name 'metadata' is not defined", "The name `metadata` is not defined"),
        ("NameError: name 'get_cfg' is not defined", "`from detectron2.config import get_cfg`"),
        ("ModuleNotFoundError: No module named 'skimage'", "pip install scikit-image"),
        ("ImportError: No module named skimage", "pip install scikit-image"),
        ("ModuleNotFoundError: No module named 'shop.layers.pool'", "a package `shop`, but no `layers.pool`"),
        ("ModuleNotFoundError: No module named 'torch._six'", "PyTorch 2 removed"),
        ("ImportError: cannot import name 'Pool' from 'shop' (/a/shop.py)", "`shop` does not define `Pool`"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'My Drive/a b.csv'", "`My Drive/a b.csv` does not"),
        ("IOError: [Errno 2] 没有那个文件或目录: 'best.pth'", "The weights file `best.pth`"),
        ("TypeError: draw() got an unexpected keyword argument 'width'", "passes the argument `width`"),
        ("IndexError: Target 7 is out of bounds.", "has the value 7,"),
        ("KeyError: 'Non-existent config key: MODEL.DEPTH'", "has the key `MODEL.DEPTH`,"),
    ],
)
def test_the_advice_has_the_values_of_the_error(project, error, advice):
    status, output, _ = project.run("explain", traceback(error))
    assert status == 0
    assert advice in " ".join(output.split())


@pytest.mark.parametrize(
    ("error", "place", "cause"),
    [
        ('ParseError: 9:3 : Message type "object_detection.protos.Ssd" has no field named "a".', (), "unknown-field"),
        ("AttributeError: 'paddle.base.libpaddle.Config' object has no attribute 'a'", (), "paddle-version"),
        ("ModuleNotFoundError: No module named 'ppdet'", (), "not-installed"),
        ("ModuleNotFoundError: No module named 'ppdet.utils.a'", (), "two-copies"),
        ("AttributeError: module 'cv2' has no attribute 'imreed'", (), "missing-name"),
        ("KeyError: 'info'", ("show", "print(scores['info'])"), "missing-key"),
        ("KeyError: 'info'", ("loadRes", "res.dataset['info'] = self.dataset['info']"), "pycocotools-info"),
        ("TypeError: 'numpy.float64' object cannot be interpreted as an integer", (), "float-for-integer"),
        ("TypeError: expected str, bytes or os.PathLike object, not list", (), "not-a-path"),
        ("TypeError: expected str, bytes or os.PathLike object, not NoneType", (), "path-is-none"),
        ("IsADirectoryError: [Errno 21] Is a directory: 'a/'", (), "folder-for-file"),
        ("IsADirectoryError: [Errno 21] Is a directory: 'a/'", ("f", "open(sample['im_file'])"), "empty-image-name"),
        ("ImportError: cannot import name 'trainer", ("f", "from object_detection import trainer"), "moved-to-legacy"),
    ],
)
def test_similar_errors_are_told_apart(error, place, cause):
    assert causes(traceback(error, "run.py", *place)) == [cause]


def test_a_label_map_is_blamed_only_if_its_text_was_not_parsed():
    error = "TypeError: a bytes-like object is required, not 'str'"
    place = ("object_detection/utils/label_map_util.py", "load_labelmap")
    assert causes(traceback(error, *place, "label_map.ParseFromString(label_map_string)")) == ["unreadable-label-map"]
    assert causes(traceback(error, *place, "text_format.Merge(label_map_string, label_map)")) == ["label-map-as-bytes"]


def test_no_line_starts_inside_a_value(project):
    output = project.run("explain", f"NameError: name '{' ::error::' * 30}' is not defined")[1]
    assert "::error::" in output
    assert not re.search(r"^\s*::", output, re.MULTILINE)


@pytest.mark.parametrize("library", ["/env/site-packages/torch/nn/functional.py", r"C:\Python38\lib\copy.py"])
def test_the_caller_of_a_library_is_the_place_of_its_error(library):
    ending = f"  File \"{library}\", line 5, in call\n    run()\nKeyError: 'depth'"
    crash = diagnose(traceback(ending, OPERATORS, "apply", "im = read(sample)")).crash
    assert (names(crash), crash.kind) == (["sample-field"], Kind.PLACE)
    assert (crash.frame.function, crash.frame.source) == ("apply", "im = read(sample)")


def test_the_running_line_of_a_notebook_tells_causes_apart():
    log = (
        "TypeError      Traceback (most recent call last)\n"
        "Cell In[3], line 2\n"
        "      1 crop = photo[:, :, ::-1]\n"
        "----> 2 {}\n"
        "      3 show(photo[:, :, ::-1])\n\n"
        "TypeError: 'NoneType' object is not subscriptable"
    )
    assert causes(log.format("rgb = photo[:, :, ::-1]")) == ["image-not-read"]
    assert causes(log.format("size = settings['size']")) == ["value-is-none"]


def test_a_message_that_states_its_cause_wins_over_the_place():
    assert causes(traceback("NameError: name 'a' is not defined", "/work/ppdet/slim/quant.py")) == ["undefined-name"]


def test_a_traceback_inside_the_message_of_a_key_error():
    message = f"DataLoader worker(0) caught KeyError with message:\n{UNLISTED_CLASS}"
    crash = diagnose(traceback(f"KeyError: {message!r}") + KILLED_QUEUE).crash
    assert (crash.text, names(crash)) == ("KeyError: '螺母'", ["unlisted-category"])


def test_a_missing_result_is_blamed_on_the_process_that_failed(project):
    output = project.run("explain", project.write("log.txt", OUT_OF_MEMORY + MISSING_IMAGE))[1]
    assert "The GPU ran out of memory" in output
    assert "probably follows from it:\n  | FileNotFoundError" in output
    assert causes(MISSING_IMAGE + OUT_OF_MEMORY) == ["gpu-memory"]


def test_a_missing_file_of_a_script_is_not_taken_for_a_dataset():
    error = "FileNotFoundError: [Errno 2] No such file or directory: 'names.txt'"
    assert causes(traceback(error, "draw.py")) == ["missing-file"]
    assert causes(traceback(error, "/work/ppdet/data/source/voc.py")) == ["missing-dataset"]


def test_a_log_of_no_known_framework_gets_the_common_advice(project):
    assert "TensorFlow" not in project.run("explain", "Segmentation fault (core dumped)")[1]


def test_the_advice_is_for_the_framework_of_the_log(project):
    assert "SOLVER.IMS_PER_BATCH" in project.run("explain", OUT_OF_MEMORY)[1]
    output = project.run("explain", "RuntimeError: CUDA out of memory")[1]
    assert output.count("fix:") == 1
    assert "SOLVER" not in output


def test_a_healthy_log_has_no_error():
    log = (
        "2026-03-02 10:00:00.1: W tensorflow/dso_loader.cc:64] dlerror: libcudart.so: cannot open shared object file\n"
        "2026-03-02 10:00:00.2: E tensorflow/cuda_driver.cc:265] failed call to cuInit: CUDA_ERROR_NO_DEVICE: "
        "no CUDA-capable device is detected\n"
        "WARNING:tensorflow:Entity could not be transformed. Cause: AttributeError: module 'gast' has no attribute\n"
        "caused by: ['libtensorflow_io.so: undefined symbol: _ZN3tsl']\n"
        "[03/02 10:00:01 d2.data.build]: Removed 12 images with no usable annotations. 40 images left.\n"
    )
    assert diagnose(log) == Diagnosis(None, [], None)


def test_an_error_after_which_training_went_on_did_not_end_the_run(project):
    output = project.run("explain", project.write("log.txt", OUT_OF_MEMORY + d2_steps(9)))[1]
    assert output.startswith("No error ended the run.\n\nThis did not stop the run:\n  | torch.cuda.OutOfMemoryError")


def test_a_warning_for_every_image_is_shown_once():
    log = "".join(f"ppdet WARNING: Illegal image file: {n}.jpg, and it will be ignored\n" for n in range(999))
    assert list(map(names, diagnose(log).others)) == [["missing-image"]]
    assert diagnose(log + "KeyError: 'area'").others == []


def test_a_loss_that_was_nan_is_shown_with_a_later_crash():
    steps = d2_steps(5, loss="nan")
    assert list(map(names, diagnose(steps + traceback("ZeroDivisionError: x")).others)) == [["diverged-loss"]]
    assert diagnose(steps + traceback("FloatingPointError: Loss became infinite or NaN")).others == []


def test_the_text_of_a_log_stays_text(project):
    output = project.run("explain", "::error::\x07 ##[error] CUDA out of memory")[1]
    assert "  | ::error::\\x07 ##\\x5berror]" in output
