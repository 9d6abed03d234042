"""Each case changes the valid sample in one way."""

from pathlib import Path

import pytest
import yaml

import detcheck
from tests.support import torch_files
from tests.support.environments import write_environment

SETUPS = Path(__file__).parents[3] / "tools/differential/setups/mmdetection/models.yml"
CASCADE = yaml.safe_load(SETUPS.read_bytes())["cascade_rcnn"]["model"]
BASE = "_base_ = 'sample_configs/mmdetection/valid.py'\n"
TRAIN = "_base_.train_dataloader.dataset"
VAL = "_base_.val_dataloader.dataset"
NAMES = f"{TRAIN}.metainfo.classes = {VAL}.metainfo.classes = "
WRAPPED = "train_dataloader = dict(dataset=dict(_delete_=True, dataset={}, {}))".format
ITERATIONS = "train_cfg = dict(_delete_=True, type='IterBasedTrainLoop', max_iters={})\n".format
SCHEDULER = "param_scheduler = [dict({})]".format
BEST = "default_hooks = dict(checkpoint=dict(type='CheckpointHook', save_best={!r}))\n".format

CASES = {
    "too-few": ("error too-few-classes", "model = dict(bbox_head=dict(num_classes=3))"),
    "too-many": ("error too-many-classes", "model = dict(bbox_head=dict(num_classes=5))"),
    "subset": (
        "warning left-out",
        f"{NAMES}('square', 'triangle', 'house')\nmodel = dict(bbox_head=dict(num_classes=3))",
    ),
    "name-case": ("error metadata-mismatch", f"{NAMES}('Square', 'triangle', 'diamond', 'house')"),
    "no-names": ("error metadata-mismatch", f"del {TRAIN}.metainfo, {VAL}.metainfo"),
    "no-names-in-val": ("error metadata-mismatch", f"del {VAL}.metainfo"),
    "no-file-of-names": ("error missing-dataset", f"{TRAIN}.metainfo.classes = 'data/classes.txt'"),
    "hook-counts-names": (
        "error conflicting-class-counts",
        f"{NAMES}('square', 'triangle', 'diamond', 'house', 'star')\ncustom_hooks = [dict(type='NumClassCheckHook')]",
    ),
    "repeated": ("", WRAPPED(TRAIN, "type='RepeatDataset', times=2")),
    "keys-on-wrapper": ("error unknown-argument", WRAPPED(TRAIN, "type='RepeatDataset', times=2, ann_file='a.json'")),
    "wrapper-without-times": ("error missing-argument", WRAPPED(TRAIN, "type='RepeatDataset'")),
    "root-twice": ("error missing-dataset", f"{TRAIN}.ann_file = _base_.data_root + 'coco/train.json'"),
    "metric-file-missing": ("error missing-dataset", "val_evaluator = dict(ann_file='coco/val.json')"),
    "metric-file-of-training": (
        "error metric-mismatch, note evaluates-training-data",
        "val_evaluator = dict(ann_file='sample_configs/data/coco/train.json')",
    ),
    "metric-without-file": ("error missing-data-field", "val_evaluator = dict(ann_file=None)"),
    "segm-without-masks": ("error metric-mismatch", "val_evaluator = dict(metric=['bbox', 'segm'])"),
    "metric-tuple": ("error invalid-value", "val_evaluator = dict(metric=('bbox',))"),
    "best-without-prefix": ("error metric-mismatch", BEST("bbox_mAP")),
    "best-beside-own-hook": ("error metric-mismatch", BEST("bbox_mAP") + "custom_hooks = [dict(type='Scores')]"),
    "best-in-lower-case": ("error metric-mismatch", BEST("coco/bbox_map")),
    "best-of-masks": ("error metric-mismatch", BEST(["coco/bbox_mAP", "coco/segm_mAP"])),
    "best-of-a-class": ("", BEST(["coco/bbox_mAP_50", "coco/house_precision"])),
    "early-stop": ("", "custom_hooks = [dict(type='EarlyStoppingHook', monitor='coco/bbox_mAP')]"),
    "no-early-stop": ("warning metric-mismatch", "custom_hooks = [dict(type='EarlyStoppingHook', monitor='bbox_mAP')]"),
    "endless-epoch": ("error invalid-value", "train_dataloader = dict(sampler=dict(type='InfiniteSampler'))"),
    "endless-test-is-not-run": ("", "test_dataloader = dict(sampler=dict(type='InfiniteSampler'))"),
    "import-of-a-path": ("error invalid-value", "custom_imports = dict(imports=['projects/mine/necks.py'])"),
    "import-may-fail": ("", "custom_imports = dict(imports='a/b.py', allow_failed_imports=True)"),
    "imports-as-list": ("error invalid-value", "custom_imports = ['necks']"),
    "old-hook": ("error unknown-name", "custom_hooks = [dict(type='WandbLoggerHook')]"),
    "best-of-own-hook": ("", BEST("mine/f1") + "custom_hooks = [dict(type='Scores')]"),
    "best-of-own-loop": ("", BEST("mean_mAP") + "val_cfg = dict(type='Ensemble')"),
    "type-typo": ("error unknown-name", "model = dict(neck=dict(type='FPn'))"),
    "own-class": ("", "custom_imports = dict(imports=['my_necks'])\nmodel = dict(neck=dict(type='FPn'))"),
    "head-of-another-model": ("error unknown-argument", "model = dict(roi_head=dict(bbox_head=dict(num_classes=4)))"),
    "delete-on-new-key": (
        "error unknown-argument",
        "custom_hooks = [dict(_delete_=True, type='YOLOXModeSwitchHook')]\n"
        + WRAPPED(TRAIN, "type='MultiImageMixDataset', pipeline=[]").replace("[]", f"[{TRAIN}.pipeline.pop()]"),
    ),
    "other-depth": ("error channel-mismatch", "model = dict(backbone=dict(depth=50))"),
    "wider-neck": ("error channel-mismatch", "model = dict(neck=dict(out_channels=64))"),
    "more-levels": ("error level-mismatch", "model = dict(neck=dict(num_outs=4))"),
    "norm-typo": ("error unknown-name", "model = dict(backbone=dict(norm_cfg=dict(type='SynBN')))"),
    "type-is-none": ("error unknown-name", "val_cfg = dict(type=None)"),
    "assigner-without-threshold": ("error missing-argument", "del _base_.model.train_cfg.assigner.neg_iou_thr"),
    "passed-on": ("error unknown-argument", f"{TRAIN}.pipeline[2] = dict(type='RandomChoiceResize', scales=[96], a=1)"),
    "no-scope": ("error missing-setting", "del _base_.default_scope"),
    "half-a-group": ("error missing-setting", "test_cfg = None"),
    "no-workers": ("error invalid-value", "train_dataloader = dict(num_workers=0)"),
    "scale-as-list": ("error invalid-value", f"{TRAIN}.pipeline[2].scale = [128, 128]"),
    "whole-probability": ("error invalid-value", f"{TRAIN}.pipeline[3].prob = 0"),
    "old-argument": ("error unknown-argument", f"{TRAIN}.pipeline[3] = dict(type='RandomFlip', flip_ratio=0.5)"),
    "no-image": ("error missing-step", f"del {TRAIN}.pipeline[0]"),
    "no-annotations": ("error missing-step", f"del {TRAIN}.pipeline[1]"),
    "no-pack": ("error missing-step", f"{TRAIN}.pipeline.pop()"),
    "step-after-pack": ("error misplaced-step", f"{TRAIN}.pipeline.append(dict(type='PhotoMetricDistortion'))"),
    "late-annotations": ("error misplaced-step", f"{TRAIN}.pipeline.insert(3, {TRAIN}.pipeline.pop(1))"),
    "mosaic": ("error misplaced-step", f"{TRAIN}.pipeline.insert(2, dict(type='Mosaic'))"),
    "no-resize-in-val": ("error missing-step", f"del {VAL}.pipeline[1]"),
    "few-meta-keys": (
        "error missing-data-field",
        f"{VAL}.pipeline[2].meta_keys = ('img_id', 'ori_shape', 'scale_factor')",
    ),
    "mode-switch": ("error invalid-value", "custom_hooks = [dict(type='YOLOXModeSwitchHook')]"),
    "short-run": ("warning invalid-schedule", "train_cfg = dict(max_epochs=12)"),
    "no-epoch": ("error invalid-value", "train_cfg = dict(max_epochs=0)"),
    "half-an-epoch": ("error invalid-value", "train_cfg = dict(max_epochs=24.5)"),
    "no-iteration": ("error invalid-value", ITERATIONS(0) + SCHEDULER("type='StepLR', step_size=5, by_epoch=False")),
    "step-of-0": ("error invalid-value", SCHEDULER("type='StepLR', step_size=0")),
    "epochs-in-iterations": ("warning invalid-schedule", ITERATIONS(40)),
    "warm-up-in-epochs": ("warning invalid-schedule", ITERATIONS(40) + SCHEDULER("type='LinearLR', end=20")),
    "begin-in-epochs": ("error invalid-schedule", ITERATIONS(40) + SCHEDULER("type='CosineAnnealingLR', begin=2")),
    "converted": ("", ITERATIONS(40) + SCHEDULER("type='CosineAnnealingLR', end=20, convert_to_iter_based=True")),
    "converted-without-end": (
        "warning invalid-schedule",
        ITERATIONS(40) + SCHEDULER("type='CosineAnnealingLR', convert_to_iter_based=True"),
    ),
    "constant-in-epochs": ("", ITERATIONS(40) + SCHEDULER("type='ConstantLR', factor=1")),
    "only-a-test": (
        "error too-many-classes",
        "train_dataloader = train_cfg = optim_wrapper = val_dataloader = val_cfg = val_evaluator = None\n"
        "param_scheduler = None\nmodel = dict(bbox_head=dict(num_classes=5))",
    ),
    "old-key": ("warning unread-key", "runner = dict(type='EpochBasedRunner', max_epochs=50)"),
    "key-typo": ("warning unread-key", "load_form = 'model.pth'"),
    "variable-also-written-out": ("", "max_epochs = 30\ntrain_cfg = dict(max_epochs=30)"),
    "resume-as-path": ("error resume-ignores-setting", "resume = 'work_dirs/epoch_3.pth'"),
    "missing-initial-weights": (
        "error missing-weights",
        "model = dict(init_cfg=dict(type='Pretrained', checkpoint='model.pth'))",
    ),
    "one-count-for-hook": (
        "error too-many-classes",
        "model = dict(bbox_head=dict(num_classes=5))\ncustom_hooks = [dict(type='NumClassCheckHook')]",
    ),
    "missing-weights": ("error missing-weights", "load_from = 'model.pth'"),
}


def write(project, text):
    return project.write("mine.py", f"{BASE}{text}\n")


@pytest.mark.parametrize(("expected", "text"), CASES.values(), ids=CASES)
def test_one_change(project, expected, text):
    project.expect(expected, path=write(project, text))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("valid", ""),
        ("inherited_momentum", "error unknown-argument"),
        ("names_in_other_order", "error metadata-mismatch"),
        ("variable_only", "warning unread-key"),
    ],
)
def test_each_sample_shows_its_mistake(project, name, expected):
    project.expect(expected, path=f"sample_configs/mmdetection/{name}.py")


def test_a_misspelled_model_does_not_make_a_config_a_fragment(project):
    path = "sample_configs/mmdetection/valid.py"
    project.replace(path, "\nmodel =", "\nmodle =")
    project.expect("error missing-setting", path=path)
    assert project.run(path, "--fix")[0] == 0


def test_two_detectors_are_no_typo_of_model(project):
    path = "sample_configs/mmdetection/valid.py"
    project.replace(path, "\nmodel =", "\nmodel_s = model_t =")
    assert "missing-setting" not in project.run(path)[1]


def test_a_category_that_is_not_named_takes_no_label(project):
    project.edit_coco("train", lambda coco: coco["categories"].insert(0, {"id": 0, "name": "shapes"}))
    project.expect("", path=write(project, ""))


def test_labels_follow_the_order_of_the_file_and_not_the_ids(project):
    project.edit_coco("val", lambda coco: coco["categories"].reverse())
    project.expect("error category-mismatch", path=write(project, ""))
    project.expect("", path=write(project, "val_evaluator = dict(sort_categories=True)"))


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("", "model = dict(bbox_head=dict(num_classes=4))\n"),
        ("model = dict(backbone=dict(depth=34))\n", "_base_.model.bbox_head.num_classes = 4\n"),
    ],
)
def test_fix_overrides_an_inherited_class_count(project, text, added):
    project.replace("sample_configs/mmdetection/valid.py", "num_classes=4", "num_classes=80")
    path = project.write("mine.py", BASE + text)
    assert project.run(path, "--fix")[0] == 0
    assert Path(path).read_text("utf-8") == BASE + text + added


def test_fix_changes_the_variable_that_has_the_class_count(project):
    path = write(project, "count = 2\nmodel = dict(bbox_head=dict(num_classes=count))")
    assert project.run(path, "--fix")[0] == 0
    assert "count = 4\n" in Path(path).read_text("utf-8")


def test_fix_changes_the_count_of_each_stage_of_a_cascade(project):
    project.write("base.py", f"{BASE}model = dict(_delete_=True, **{CASCADE})".replace("classes': 4", "classes': 80"))
    path = project.write("mine.py", "_base_ = 'base.py'\n")
    assert project.run(path, "--fix")[0] == 0
    assert [head["num_classes"] for head in detcheck.resolve(path).values["model"]["roi_head"]["bbox_head"]] == [4, 4]


@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [
        (f"{TRAIN}.ann_file = '{{}}'", "sample_configs/data/coco/train.json", "coco/train.json"),
        (f"{TRAIN}.data_prefix = dict(img='{{}}')", "coco/images", "images"),
        ("val_evaluator = dict(ann_file='{}')", "coco/val.json", "sample_configs/data/coco/val.json"),
    ],
)
def test_fix_writes_a_path_as_the_class_reads_it(project, text, wrong, right):
    path = write(project, text.format(wrong))
    assert project.run(path, "--fix")[0] == 0
    assert Path(path).read_text("utf-8") == f"{BASE}{text.format(right)}\n"


def test_the_count_is_compared_with_the_names_without_any_data(project):
    (finding,) = detcheck.check(write(project, "model = dict(bbox_head=dict(num_classes=80))"), data=False).findings
    assert (finding.rule, finding.severity.value, finding.place.line) == ("metadata-mismatch", "warning", 2)


@pytest.mark.parametrize(("torch", "expected"), [("2.6.0", ["unreadable-weights"]), ("2.5.1", []), (None, [])])
def test_a_checkpoint_with_the_history_of_its_run(project, torch, expected):
    history = torch_files.call("mmengine.logging.history_buffer.HistoryBuffer")
    saved = {"state_dict": {"neck.weight": torch_files.tensor((2, 2))}, "message_hub": history}
    project.write("epoch_1.pth", torch_files.zipped(saved))
    write_environment(**{"torch": torch} if torch else {})
    report = detcheck.check(write(project, "load_from = 'epoch_1.pth'"), python="env")
    assert [finding.rule for finding in report.findings] == expected


def test_the_names_of_a_dataset_class_of_the_user_are_read(project):
    project.write("mine/shapes.py", "class Shapes(CocoDataset):\n    METAINFO = {'classes': ('square', 'triangle')}\n")
    text = f"custom_imports = dict(imports='mine.shapes')\n{TRAIN}.type = 'Shapes'\ndel {TRAIN}.metainfo"
    assert "too-many-classes" in [finding.rule for finding in detcheck.check(write(project, text)).findings]


def test_a_checkout_decides_which_arguments_exist(project):
    path = write(project, "model = dict(neck=dict(extra=1))")
    [finding] = detcheck.check(path).findings
    assert (finding.severity, finding.rule) == ("warning", "unknown-argument")
    assert "--framework-path" in finding.fix
    neck = "class FPN(BaseModule):\n    def __init__(self, in_channels, out_channels, num_outs, {}=0): ...\n"
    project.write("mmdet/models/__init__.py", neck.format("other"))
    assert [finding.rule for finding in detcheck.check(path).errors] == ["unknown-argument"]
    project.write("mmdet/models/__init__.py", neck.format("extra"))
    assert not detcheck.check(path).findings


@pytest.mark.parametrize("scope", ["mmyolo", "mmrotate", "mmseg"])
def test_a_config_of_another_library_is_not_checked(project, scope):
    status, _, message = project.run(write(project, f"default_scope = '{scope}'\nmodel = dict(neck=dict(extra=1))"))
    assert (status, f"it is a config of {scope}" in message) == (2, True)


def test_a_class_that_may_be_the_users_is_not_checked(project):
    report = detcheck.check(write(project, "model = dict(neck=dict(type='BiFusion', extra=1))"))
    assert not report.findings
    assert "BiFusion" in report.to_text()


OLD_CONFIG = """\
model = dict(type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes={}))
classes = ('square', 'triangle', 'diamond', 'house')
common = dict(type='CocoDataset', classes=classes, img_prefix='sample_configs/data/images/', pipeline=[])
data = dict(
    train=dict(type='RepeatDataset', times=2, dataset=dict(ann_file=['sample_configs/data/coco/train.json'], **common)),
    val=dict(ann_file='sample_configs/data/coco/val.json', **common))
"""


@pytest.mark.parametrize(("count", "expected"), [(4, ""), (2, "error too-few-classes")])
def test_the_classes_of_a_2x_config_are_checked(project, count, expected):
    report = project.expect(expected, path=project.write("old.py", OLD_CONFIG.format(count)))
    assert (report.checks["classes"], report.checks["config"]) == ("ran", "partly")
