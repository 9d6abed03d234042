import pytest
from omegaconf import OmegaConf

import detcheck

LAZY = """from detectron2 import model_zoo
from detectron2.config import LazyCall as L
from detectron2.data.datasets import register_coco_instances
for part in ("train", "val"):
    register_coco_instances(part, {}, f"sample_configs/data/coco/{part}.json", "sample_configs/data/images")
model = model_zoo.get_config("common/models/mask_rcnn_fpn.py").model
dataloader = model_zoo.get_config("common/data/coco.py").dataloader
train = model_zoo.get_config("common/train.py").train
model.roi_heads.num_classes = 4
dataloader.train.dataset.names = "train"
dataloader.test.dataset.names = "val"
"""
R50 = "detectron2://ImageNetPretrained/MSRA/R-50.pkl"
NO_MASKS = "dataloader.train.mapper.use_instance_mask = False\n"
TRAINER = """from detectron2.config import LazyConfig, instantiate
from detectron2.engine import default_argument_parser
args = default_argument_parser().parse_args()
cfg = LazyConfig.apply_overrides(LazyConfig.load(args.config_file), args.opts)
model = instantiate(cfg.model)
loader = instantiate(cfg.dataloader.train)
"""


def lazy(project, change=""):
    return project.write("lazy.py", LAZY + change)


def test_a_valid_file_leaves_nothing_unchecked(project):
    assert project.expect("", path=lazy(project)).skipped == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("model.roi_heads.update(num_classes=3)", "error too-few-classes"),
        ("model.roi_heads.num_classes = 80", "error too-many-classes"),
        ("model.roi_heads.num_classes = 80\ndel dataloader.evaluator", "warning too-many-classes"),
        ("model.roi_heads.box_predictor.num_classes = 2", "error conflicting-class-counts"),
        ("model.roi_heads.mask_head.num_classes = 1", ""),
        ("model.roi_heads.mask_head.conv_dim = [8]", "error unknown-key"),
        ("model.roi_heads.num_class = 4", "error unknown-key"),
        ("model.roi_head.num_classes = 4", "error unknown-key"),
        ("dataloader.train.batch = 2", "error unknown-key"),
        ("train.max_iters = 5\ntrain.run_name = 'a'", "warning unknown-key"),
        (NO_MASKS, "error targets-not-loaded"),
        (f"{NO_MASKS}model.roi_heads.mask_in_features = None", ""),
        (
            f"{NO_MASKS}del model.roi_heads.mask_in_features\ndataloader.train.mapper.recompute_boxes = True",
            "error targets-not-loaded",
        ),
        ("dataloader.test.dataset.names = 'vall'", "error unregistered-dataset"),
        ("dataloader.test.dataset.names = 'val2'", "warning unregistered-dataset"),
        ("dataloader.test.dataset.names = 'trains'", "warning unregistered-dataset"),
        ("dataloader.test.dataset.names = ''", "error unregistered-dataset"),
        ("train.init_checkpoint = 'absent.pth'", "error missing-weights"),
        ("train.init_checkpoint = 'detectron2://ImageNetPretrained/MSRA/R-101.pkl'", "warning missing-layers"),
        ("model.proposal_generator.anchor_generator.sizes = [[8], [16]]", "error anchor-mismatch"),
        ("import mine\nmodel.roi_heads._target_ = mine.StandardROIHeads\nmodel.roi_heads.num_classes = 1", ""),
        ("# not for DefaultTrainer\nif __name__ == '__main__':\n    model.roi_heads.num_classes = 1", ""),
        ("from .lazy import train", "error invalid-base"),
        ("from .absent import optimizer", "error missing-config"),
    ],
)
def test_changes(project, change, expected):
    project.expect(expected, path=lazy(project, change))


def test_a_byte_order_mark(project):
    project.expect("error unreadable-config", path=project.write("lazy.py", LAZY.encode("utf-8-sig")))


def test_a_fix_names_the_keys_of_a_lazy_config(project):
    project.edit_coco("train", lambda coco: coco["annotations"][0].pop("segmentation"))
    (finding,) = detcheck.check(lazy(project)).findings
    assert "use_instance_mask" in finding.fix


def test_relative_imports_interpolation_and_overrides(project):
    project.write("configs/base.py", LAZY)
    path = project.write("configs/runs/mine.py", "from ..base import dataloader, model, train\ntrain.max_iter = 7\n")
    values = detcheck.resolve(path, overrides=["model.roi_heads.num_classes=2", "train.amp.enabled=True"]).values
    assert values["model"]["roi_heads"]["mask_head"]["num_classes"] == 2
    assert values["dataloader"]["evaluator"] == {"_target_": "COCOEvaluator", "dataset_name": "val"}
    assert (values["train"]["max_iter"], values["train"]["amp"]) == (7, {"enabled": True})
    project.expect("error too-few-classes", path=path, overrides=["model.roi_heads.num_classes=2"])


def test_a_reference_into_a_list(project):
    change = "train.sizes = [1, [2, 3], dict(a=4)]\ntrain.picked = ['${train.sizes[1][0]}', 5, '${train.sizes.2.a}']"
    assert detcheck.resolve(lazy(project, change)).values["train"]["picked"] == [2, 5, 4]


def test_interpolations_that_multiply_or_call_are_not_resolved(project):
    doubling = "train.a0 = 'x'\nfor i in range(60):\n    train[f'a{i + 1}'] = '${.a%d}${.a%d}' % (i, i)"
    project.expect("error unreadable-config", path=lazy(project, doubling))
    values = detcheck.resolve(lazy(project, "train.a, train.b, train.c = '${.b}', '${.a}', '${oc.env:HOME}'")).values
    assert [values["train"][key]["!"] for key in "abc"] == ["unknown"] * 3


def test_a_file_that_registers_nothing_leaves_that_to_its_script(project):
    path = project.write("lazy.py", LAZY.replace("    register_coco_instances", "    print"))
    assert "train=JSON" in " ".join(item.step for item in detcheck.check(path).skipped)


def test_a_file_that_registers_some_datasets_leaves_the_others_to_its_script(project):
    path = lazy(project, "dataloader.test.dataset.names = 'holdout'")
    report = detcheck.check(path)
    assert not report.errors
    assert "pass --dataset holdout=JSON,IMAGE_FOLDER" in [item.step.replace('"', "") for item in report.skipped]
    project.write("lazy_train.py", f"{TRAINER}instantiate(cfg.dataloader.test)")
    (finding,) = detcheck.check(command=f"python lazy_train.py --config-file {path}").errors
    assert finding.rule == "unregistered-dataset"


def test_a_config_to_load_that_is_not_there(project):
    project.expect("error missing-config", path=project.write("run.py", TRAINER.replace("args.config_file", "'x.py'")))


@pytest.mark.parametrize("has_script", [False, True])
def test_the_training_command(project, has_script):
    if has_script:
        project.write("lazy_train.py", TRAINER)
    command = f"python lazy_train.py --config-file {lazy(project)} train.init_checkpoint={R50}"
    assert detcheck.check(command=command).findings == []
    (finding,) = detcheck.check(command=f"{command} model.roi_heads.num_classes=3").findings
    assert finding.rule == "too-few-classes"


def test_a_live_lazy_config(project):
    cfg = OmegaConf.create(detcheck.resolve(lazy(project)).values)
    cfg.train.init_checkpoint = R50
    cfg.model.roi_heads.box_predictor.num_classes = cfg.model.roi_heads.mask_head.num_classes = "${..num_classes}"
    datasets = {part: project.datasets[f"shapes_{part}"] for part in ("train", "val")}
    project.expect("", path=cfg, datasets=datasets)
    cfg.model.roi_heads.num_classes = 2
    (finding,) = project.expect("error too-few-classes", path=cfg, datasets=datasets).findings
    assert finding.place.route == "model.roi_heads.num_classes"


def write_fork(project, train):
    project.write("detectron2/config/defaults.py", "_C = CN()\n_C.VERSION = 2\n")
    project.write("configs/common/train.py", f"{train}\ntrain['init_checkpoint'] = '{R50}'")


@pytest.mark.parametrize(
    ("train", "expected"),
    [
        ("train = dict(max_iter=90000, ema=dict(enabled=False))", ""),
        ("import my_options\ntrain = dict(max_iter=90000, **my_options.MORE)", ""),
        ("import my_options\nfrom .base import train\nmy_options.extend(train)", ""),
        ("train = dict(max_iter=90000)", "error unknown-key"),
    ],
)
def test_the_model_zoo_is_that_of_the_users_copy(project, train, expected):
    write_fork(project, train)
    project.write("configs/common/base.py", "train = dict(max_iter=90000)")
    project.expect(expected, path=lazy(project, "train.ema.enabled = True"))


def test_a_part_that_only_the_model_zoo_of_the_main_branch_has(project):
    write_fork(project, "train = dict(max_iter=90000)")
    project.write("configs/common/optim.py", "SGD = dict(lr=0.02)")
    path = lazy(project, 'optimizer = model_zoo.get_config("common/optim.py").AdamW')
    assert "main branch" in project.expect("error unknown-key", path=path).errors[0].fix


@pytest.mark.parametrize(("parameter", "expected"), [("soft_labels", ""), ("other", "warning unknown-key")])
def test_an_argument_that_a_fork_adds(project, parameter, expected):
    write_fork(project, "train = dict(max_iter=90000)")
    code = f"class FastRCNNOutputLayers:\n    def __init__(self, input_shape, *, {parameter}=False):\n        pass\n"
    project.write("detectron2/modeling/roi_heads/fast_rcnn.py", code)
    project.expect(expected, path=lazy(project, "model.roi_heads.box_predictor.soft_labels = True"))


def test_one_line_of_a_loop_gives_one_finding(project):
    change = """import detectron2.data.transforms as T
dataloader.train.mapper.augmentations = [L(T.RandomFlip)(prob=prob, sideways=True) for prob in (0.1, 0.2, 0.3)]"""
    report = project.expect("error unknown-key", path=lazy(project, change))
    assert "augmentations.* sets sideways" in report.errors[0].message


@pytest.mark.parametrize(("name", "expected"), [("Lab/large", ""), ("Lab/larg", "error not-in-model-zoo")])
def test_weights_that_a_fork_adds_to_the_model_zoo(project, name, expected):
    write_fork(project, "train = dict(max_iter=90000)")
    project.write("detectron2/model_zoo/model_zoo.py", 'URLS = {"Lab/large": "1/model_final.pkl"}')
    project.expect(expected, path=lazy(project, f'train.init_checkpoint = model_zoo.get_checkpoint_url("{name}.py")'))
