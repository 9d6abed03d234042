"""`--smoke` with a real PaddleDetection. DETCHECK_PADDLE_PYTHON names the interpreter of its environment."""

import json
import os
import pickle
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import detcheck
from tests.support.smoke import needs_write_lock, not_checked, real_smoke_test

PYTHON = os.environ.get("DETCHECK_PADDLE_PYTHON", "")
needs_paddle = pytest.mark.skipif(not PYTHON, reason="DETCHECK_PADDLE_PYTHON is not set")

SCRIPT = """\
import zlib, pyclipper
import numpy as np
import paddle
from ppdet.core.workspace import load_config, merge_config, register, serializable
from ppdet.data import source, transform
from ppdet.data.transform.operators import BaseOperator, register_op
from ppdet.engine import Trainer, init_fleet_env
from ppdet.utils.check import check_gpu
from ppdet.utils.cli import ArgsParser
{definitions}
flags = ArgsParser().parse_args()
cfg = load_config(flags.config)
merge_config(flags.opt)
paddle.set_device("gpu" if cfg.use_gpu else "cpu")
check_gpu(cfg.use_gpu)
{before_trainer}
trainer = Trainer(cfg, mode="train")
trainer.train(validate=True)
open("finished.txt", "w").close()
"""
OPERATOR = """
@register_op
class Brighten(BaseOperator):
    def apply(self, sample, context=None):
        sample["image"] = sample["image"] + 1
        {line}
        return sample
"""
FAILS_FOR_ONE_OBJECT = 'sample["gt_bbox"][1]'
DATASET = """
@register
@serializable
class Shapes(source.COCODataSet):
    def parse_dataset(self):
        super().parse_dataset()
        for record in self.roidbs:
            {line}
source.Shapes = Shapes
"""
OWN_DATASET = "TrainDataset: {name: Shapes}\nEvalDataset: {name: Shapes}\n"
HEAD = """
from ppdet.modeling.heads import YOLOv3Head
forward = YOLOv3Head.forward
def changed(self, *inputs):
    out = forward(self, *inputs)
    {line}
    return out
YOLOv3Head.forward = changed
"""


def with_operator(name):
    steps = f"[Decode: {{}}, {name}, Resize: {{target_size: [128, 128], keep_ratio: false}}]"
    return f"TrainReader: {{sample_transforms: {steps}}}\n"


smoke = partial(real_smoke_test, PYTHON)


def smoke_script(project, config="", definitions="", before_trainer="", launcher=()):
    project.write("train.py", SCRIPT.format(definitions=definitions, before_trainer=before_trainer))
    return smoke(command=["python", *launcher, "train.py", "-c", project.config(config)])


def rules(report):
    return [finding.rule for finding in report.findings if finding.severity != "note"]


def stages_run(report):
    [summary] = report.smoke.values()
    return summary.samples, summary.steps, summary.evaluations


def assert_complete(report):
    [summary] = report.smoke.values()
    is_complete = summary.is_complete or not_checked(report).endswith("imports paddle before zlib")
    assert (rules(report), is_complete, stages_run(report)) == ([], True, (6, 1, 1)), report.to_text()


def source_line(finding):
    return Path(finding.place.path).read_text("utf-8").splitlines()[finding.place.line - 1].strip()


def test_the_static_graph_is_not_run(project):
    report = detcheck.check("sample_configs/paddle/static_too_few_classes.yml", smoke=True)
    assert "--smoke is not available for the static graph" in report.to_text()


def test_prediction_is_not_run(project):
    report = detcheck.check(project.config("weights: https://example.com/a.pdparams"), smoke=True, mode="infer")
    assert "--smoke tests only training and evaluation" in report.to_text()


def test_the_warning_about_an_unknown_dataset_names_the_smoke_test(project):
    [warning] = detcheck.check(project.config("TrainDataset: {name: Shapes}")).warnings
    assert (warning.rule, "--smoke" in warning.fix) == ("incomplete-check", True)


@needs_paddle
@pytest.mark.parametrize("model", ["yolo", "voc", "mask"])
def test_a_valid_config(project, monkeypatch, model):
    monkeypatch.setenv("FLAGS_set_to_1d", "1")
    project.write("bbox.json", "results of a real run")
    project.write("output/mine/model_final.pdparams", "trained for a week")
    assert_complete(smoke(project.config("", model), overrides=["snapshot_epoch=1", "classwise=true"]))


@needs_paddle
def test_a_run_for_several_gpus(project):
    config = "use_gpu: true\nworker_num: 4\nnorm_type: sync_bn\nuse_ema: true\nTrainReader: {use_shared_memory: true}"
    options = "cfg.update(amp=True, amp_level='O2', fleet=True); init_fleet_env()"
    layer = HEAD.format(line="paddle.nn.SyncBatchNorm(1)(paddle.ones([2, 1, 2, 2]))")
    launcher = ["-m", "paddle.distributed.launch", "--gpus", "0,1"]
    assert_complete(smoke_script(project, config, layer, options, launcher))


@needs_paddle
def test_weights_that_are_not_downloaded(project):
    report = smoke(project.config("pretrain_weights: https://example.com/backbone.pdparams"))
    assert not rules(report)
    assert "backbone.pdparams is not downloaded yet, so random weights were used" in report.to_text()
    assert stages_run(report) == (6, 1, 1)


@needs_paddle
def test_evaluation_reports_the_tensors_that_it_skips(project):
    tensors = {}
    for level, channels in enumerate((1024, 512, 256)):
        tensors[f"yolo_head.yolo_output.{level}.weight"] = np.zeros((18, channels, 1, 1), "float32")
        tensors[f"yolo_head.yolo_output.{level}.bias"] = np.zeros(18, "float32")
    project.write("best.pdparams", pickle.dumps(tensors, protocol=2))
    report = smoke(project.config("weights: best.pdparams"), mode="eval")
    assert "tensors could not be loaded from best.pdparams: backbone.conv1" in report.to_text()
    assert stages_run(report) == (2, 0, 1)


@needs_paddle
@pytest.mark.parametrize("line", ["", FAILS_FOR_ONE_OBJECT])
def test_a_fork_with_its_own_operator(project, line):
    installed = next(Path(PYTHON).parents[1].glob("[Ll]ib/**/site-packages/ppdet"))
    shutil.copytree(installed, "ppdet")
    with open("ppdet/data/transform/operators.py", "a", encoding="utf-8") as file:
        file.write(OPERATOR.format(line=line))
    report = smoke(project.config(with_operator("Brighten: {}")))
    if line:
        [crash] = report.errors
        assert (crash.rule, source_line(crash)) == ("smoke-crash", line)
        assert "3.png of TrainDataset" in crash.message
    else:
        assert_complete(report)


@needs_paddle
def test_an_operator_of_the_script_does_not_hide_the_steps_after_it(project):
    config = with_operator("Brighten: {}").replace("}]}", "}], batch_transforms: [Permute: {}]}")
    report = smoke_script(project, config, OPERATOR.format(line="") + "transform.Brighten = Brighten")
    assert rules(report) == ["missing-step"], report.to_text()


@needs_paddle
def test_a_crash_in_a_stock_operator_is_shown_in_the_config(project):
    definitions = OPERATOR.format(line='sample["image"] = None') + "transform.Brighten = Brighten"
    [crash] = smoke_script(project, with_operator("Brighten: {}"), definitions).errors
    assert crash.rule == "smoke-crash"
    assert "mine.yml" in [place.path for place in (crash.place, *(item.place for item in crash.related))]


@needs_paddle
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("record['source'] = record[0] = 1", []),
        ("record['gt_class'] = record.get('gt_class', np.zeros(0)) + 1", ["too-few-classes"]),
        ("record['im_id'] = 11 - record['im_id']", ["imperfect-score"]),
        ("record['im_id'] = record['im_id'] + 100", ["smoke-crash"]),
    ],
)
def test_a_dataset_of_the_script(project, line, expected):
    report = smoke_script(project, OWN_DATASET, DATASET.format(line=line))
    assert [finding.rule for finding in report.errors] == expected, report.to_text()
    assert "the probe does not fit" not in report.to_text()
    assert "is not in PaddleDetection" not in report.to_text()


@needs_paddle
def test_the_rules_on_fit_hold_for_a_dataset_and_an_operator_of_the_script(project):
    config = OWN_DATASET + with_operator("Brighten: {}") + "BBoxPostProcess: {nms: {keep_top_k: 1}}"
    definitions = DATASET.format(line="pass") + OPERATOR.format(line="") + "transform.Brighten = Brighten"
    report = smoke_script(project, config, definitions)
    assert rules(report) == ["too-many-objects"], report.to_text()
    assert not [item for item in report.skipped if item.check == "box sizes"], report.to_text()


@needs_paddle
def test_the_rules_see_what_the_script_sets(project):
    [error] = smoke_script(project, before_trainer="cfg.num_classes = int(np.sum([1, 2]))").errors
    assert (error.rule, error.place.path) == ("too-few-classes", "train.py")


@needs_paddle
@pytest.mark.parametrize("value", ["4", "int(np.sum([2, 2]))"])
def test_a_script_that_corrects_its_config(project, value):
    assert_complete(smoke_script(project, "num_classes: 3", before_trainer=f"cfg.num_classes = {value}"))


def smoke_notebook(project, *cells):
    start = "import zlib\nfrom ppdet.core.workspace import load_config\nfrom ppdet.engine import Trainer"
    cells = ["!rm -r sample_configs", start, f"cfg = load_config({project.config()!r})", *cells]
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    return smoke(project.write("train.ipynb", json.dumps(notebook)))


TRAIN = "trainer = Trainer(cfg)\ntrainer.train()"
EVALUATE = "tester = Trainer(cfg, mode='eval')\ntester.load_weights('output/mine/model_final')\ntester.{}()"


@needs_paddle
@needs_write_lock
def test_a_notebook_that_evaluates_after_the_training(project):
    project.write("output/mine/model_final.pdparams", "trained for a week")
    assert_complete(smoke_notebook(project, TRAIN, EVALUATE.format("evaluate")))


@needs_paddle
def test_an_evaluation_in_another_branch_does_not_follow_the_training(project):
    code = "if cfg.epoch:\n    Trainer(cfg).train(validate=True)\nelse:\n    Trainer(cfg, mode='eval').evaluate()"
    assert_complete(smoke_notebook(project, code))


@needs_paddle
@needs_write_lock
def test_a_crash_after_the_training(project):
    [crash] = smoke_notebook(project, TRAIN, "trainer.reset_metrics()", EVALUATE.format("evaluate")).errors
    assert (crash.rule, str(crash.place)) == ("smoke-crash", "train.ipynb:cell 5:1")


@needs_paddle
def test_an_abort_at_the_imports_is_not_hidden(project):
    code = SCRIPT.format(definitions="", before_trainer="").replace("import zlib, pyclipper\nimport numpy as np\n", "")
    project.write("train.py", code)
    real = subprocess.run([PYTHON, "train.py", "--help"], capture_output=True)
    report = smoke(command=["python", "train.py", "-c", project.config()])
    assert rules(report) == (["smoke-crash"] if real.returncode else []), report.to_text()
    assert ("imports paddle before zlib" in not_checked(smoke(project.config()))) == bool(real.returncode)


@needs_paddle
@pytest.mark.parametrize(
    ("line", "expected", "text"),
    [
        ("if self.training: out['loss'] = out['loss'] * float('nan')", ["non-finite-loss"], "loss"),
        ("assert self.training", ["smoke-crash"], "while predicting"),
        ("if self.training: import ext_op", [], "a compiled operator is missing"),
    ],
)
def test_a_model_of_the_script(project, line, expected, text):
    report = smoke_script(project, definitions=HEAD.format(line=line))
    assert rules(report) == expected, report.to_text()
    assert text in report.to_text()
