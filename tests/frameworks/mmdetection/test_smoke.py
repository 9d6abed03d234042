"""`--smoke` with a real MMDetection. DETCHECK_MMDETECTION_PYTHON names the interpreter of its environment."""

import os
from functools import partial

import pytest

import detcheck
from tests.support.smoke import real_smoke_test

PYTHON = os.environ.get("DETCHECK_MMDETECTION_PYTHON", "")
needs_mmdetection = pytest.mark.skipif(not PYTHON, reason="DETCHECK_MMDETECTION_PYTHON is not set")

BASE = '_base_ = "sample_configs/mmdetection/valid.py"\n'
OWN_CODE = 'custom_imports = dict(imports=["own"])\n'
FOR_A_GPU = """\
model = dict(
    backbone=dict(norm_cfg=dict(type="SyncBN"), init_cfg=dict(type="Pretrained", checkpoint="https://example.invalid/r.pth"))
)
optim_wrapper = dict(type="AmpOptimWrapper")
default_hooks = dict(checkpoint=dict(type="CheckpointHook", save_best="coco/bbox_mAP"))
"""
TRANSFORM = """\
from mmdet.registry import TRANSFORMS
@TRANSFORMS.register_module()
class Second:
    def __call__(self, results):
        results["gt_bboxes_labels"][1]
        return results
"""
HOOK = """\
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
@HOOKS.register_module()
class Freeze(Hook):
    def before_train_epoch(self, runner):
        runner.model.module.backbone.eval()
"""
DATASET = """\
import json
from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS
@DATASETS.register_module()
class Shapes(BaseDetDataset):
    def load_data_list(self):
        with open(self.ann_file) as file:
            images = json.load(file)["images"]
        box = dict(bbox=[8, 8, 40, 40], ignore_flag=0)
        instances = [dict(box, bbox_label=0), dict(box, bbox_label={label}, bbox=[50, 50, 80, 80])]
        return [dict(one, img_path=self.data_prefix["img"] + one["file_name"], instances=instances) for one in images]
"""
SUBCLASS = """\
from mmdet.datasets import CocoDataset
from mmdet.registry import DATASETS
@DATASETS.register_module()
class Scaled(CocoDataset):
    def load_data_list(self):
        records = super().load_data_list()
        for instance in (one for record in records for one in record["instances"]):
            instance["bbox"] = [value * {factor} for value in instance["bbox"]]
        return records
"""
SCRIPT = """\
import random
from mmengine.config import Config
from mmengine.runner import Runner
cfg = Config.fromfile("sample_configs/mmdetection/valid.py")
cfg.work_dir = "out"
{line}
runner = Runner.from_cfg(cfg)
{after}
runner.train()
open("finished.txt", "w").close()
"""


smoke = partial(real_smoke_test, PYTHON)


def errors(report):
    return [finding.rule for finding in report.errors]


def test_a_2x_config_is_not_run(project):
    text = 'model = dict(type="RetinaNet", bbox_head=dict(num_classes=4))\ndata = dict(train=dict())\n'
    report = detcheck.check(project.write("old.py", text), smoke=True)
    assert "--smoke is not available for MMDetection 2.x" in report.to_text()


@needs_mmdetection
def test_a_command_for_several_gpus_runs_offline_on_the_cpu(project):
    report = smoke(command=["bash", "tools/dist_train.sh", project.write("mine.py", BASE + FOR_A_GPU), "2"])
    assert not errors(report), report.to_text()
    assert "1 training step, 1 prediction, 1 evaluation" in report.to_text()
    assert "r.pth is not downloaded yet" in report.to_text()


@needs_mmdetection
def test_a_hook_may_rely_on_the_wrapper_of_a_distributed_run(project):
    project.write("own.py", HOOK)
    path = project.write("mine.py", BASE + OWN_CODE + 'custom_hooks = [dict(type="Freeze")]\n')
    report = smoke(command=["bash", "tools/dist_train.sh", path, "2"])
    assert not errors(report), report.to_text()
    assert "model.module" in report.to_text()


@needs_mmdetection
def test_a_crash_in_a_transform_is_shown_at_its_line(project):
    project.write("own.py", TRANSFORM)
    edit = '_base_.train_dataloader.dataset.pipeline.insert(2, dict(type="Second"))\n'
    [crash] = smoke(project.write("mine.py", BASE + OWN_CODE + edit)).errors
    assert (crash.rule, crash.place.path, crash.place.line) == ("smoke-crash", "own.py", 5)
    assert "of train_dataloader.dataset" in crash.message


@needs_mmdetection
@pytest.mark.parametrize(("label", "expected"), [(3, []), (4, ["too-few-classes"])])
def test_the_rules_read_the_records_of_a_dataset_class(project, label, expected):
    project.write("own.py", DATASET.format(label=label))
    report = smoke(project.write("mine.py", BASE + OWN_CODE + 'train_dataloader = dict(dataset=dict(type="Shapes"))\n'))
    assert errors(report) == expected, report.to_text()
    assert report.checks["classes"] == "ran"


@needs_mmdetection
def test_the_rules_read_a_value_that_a_script_computes(project):
    line = "cfg.model.bbox_head.num_classes = random.choice([2, 3])"
    assert errors(smoke(project.write("train.py", SCRIPT.format(line=line, after="")))) == ["too-few-classes"]


@needs_mmdetection
def test_a_loss_that_is_not_finite_is_an_error(project):
    after = 'runner.model.bbox_head.loss_cls.loss_weight = float("nan")'
    assert errors(smoke(project.write("train.py", SCRIPT.format(line="", after=after)))) == ["non-finite-loss"]


@needs_mmdetection
def test_a_hook_gets_the_real_names_of_the_scores(project):
    hook = 'default_hooks = dict(checkpoint=dict(type="CheckpointHook", save_best="coco/segm_mAP"))\n'
    [crash] = smoke(project.write("mine.py", BASE + hook)).errors
    assert (crash.rule, crash.place.path, crash.place.line) == ("smoke-crash", "mine.py", 2)


@needs_mmdetection
@pytest.mark.parametrize(("factor", "expected"), [(1, []), (0.5, ["imperfect-score"])])
def test_the_metric_must_agree_with_a_subclass_of_a_dataset(project, factor, expected):
    project.write("own.py", SUBCLASS.format(factor=factor))
    report = smoke(project.write("mine.py", BASE + OWN_CODE + 'val_dataloader = dict(dataset=dict(type="Scaled"))\n'))
    assert errors(report) == expected, report.to_text()
    assert report.checks["images"] == "ran"
