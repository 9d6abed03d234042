import json
import shutil
from pathlib import Path

import pytest

import detcheck

ZOO = "COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml"
IMPORTS = """import os
from detectron2 import model_zoo
from detectron2.config import get_cfg, CfgNode as CN
from detectron2.data import DatasetCatalog, DatasetMapper, MetadataCatalog
from detectron2.data import build_detection_test_loader, build_detection_train_loader
from detectron2.data.datasets import load_coco_json, register_coco_instances
from detectron2.engine import DefaultPredictor, DefaultTrainer, default_argument_parser, launch
from detectron2.evaluation import COCOEvaluator, inference_on_dataset
DATA = "sample_configs/data"
class Scoring(DefaultTrainer):
    @classmethod
    def build_evaluator(cls, cfg, name):
        return COCOEvaluator(name, output_dir="out")
"""
REGISTER = """for part in ("train", "val"):
    register_coco_instances(part, {}, f"{DATA}/coco/{part}.json", f"{DATA}/images")
"""
CONFIG = f"""cfg = get_cfg()
cfg.merge_from_file(model_zoo.get_config_file("{ZOO}"))
cfg.DATASETS.TRAIN = ("train",)
cfg.DATASETS.TEST = ("val",)
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
"""
TRAIN = "trainer = Scoring(cfg)\ntrainer.resume_or_load(resume=False)\ntrainer.train()"
PLAIN = TRAIN.replace("Scoring", "DefaultTrainer")
COUNT = "cfg.MODEL.ROI_HEADS.NUM_CLASSES"
FUNCTION = """import my_reader
for part in ("train", "val"):
    DatasetCatalog.register(part, lambda part=part: my_reader.read(part))
    MetadataCatalog.get(part).set(thing_classes=NAMES)
"""


def script(project, change="", register=REGISTER, train=TRAIN, name="train.py"):
    return project.write(name, "\n".join([IMPORTS, register, CONFIG, change, train, ""]))


def notebook(project, *cells, name="train.ipynb"):
    made = [{"cell_type": "markdown", "source": "# Shapes"}]
    made += [{"cell_type": "code", "source": cell.splitlines(keepends=True), "outputs": []} for cell in cells]
    return project.write(name, json.dumps({"cells": made, "nbformat": 4}))


def reasons(report):
    return " ".join(item.reason for item in report.skipped)


def test_a_valid_script_leaves_nothing_unchecked(project):
    report = project.expect("note short-training", path=script(project, "cfg.SOLVER.MAX_ITER = 300"))
    assert (report.skipped, report.datasets) == ([], 2)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (f"{COUNT} = 3", "error too-few-classes"),
        (f"{COUNT} = 5", "error too-many-classes"),
        ("cfg.SOLVER.BASE_LS = 0.1", "warning unknown-key"),
        ("cfg.DATASETS.VAL = ('val',)", "warning unknown-key"),
        ("cfg.DATASETS.VAL = ('val',)\ndef hook(cfg):\n    return cfg.DATASETS.VAL", ""),
        ("cfg.MODEL.ROI_HEAD.NUM_CLASSES = 4", "error unknown-key"),
        ("if input():\n    cfg.MODEL.SWIN.DEPTH = 4", "warning unknown-key"),
        ("if hasattr(cfg.MODEL, 'SWIN'):\n    cfg.MODEL.SWIN.DEPTH = 4", ""),
        ("try:\n    cfg.MODEL.SWIN.DEPTH = 4\nexcept AttributeError:\n    pass", ""),
        ("cfg.merge_from_list(['SOLVER.MAX_ITERS', 5])", "error unknown-key"),
        ("cfg.merge_from_list(['SOLVER.BASE_LR', '1'])", "error type-mismatch"),
        ("cfg.merge_from_list(['MODEL.ROI_HEADS.NUM_CLASSES', '3'])", "error too-few-classes"),
        ("cfg.DATASETS.TEST = ('val')", "error type-mismatch"),
        ("cfg.DATASETS.TRAIN = ('train')", ""),
        ("from pathlib import Path\ncfg.OUTPUT_DIR = Path('out')", "error type-mismatch"),
        ("cfg.freeze()\ncfg.SOLVER.BASE_LR = 0.1", "error frozen-config"),
        (f"cfg.freeze()\nother = cfg.clone()\nother.defrost()\nother{COUNT[3:]} = 1", ""),
        ("cfg.DATASETS.TEST = ('vall',)", "error unregistered-dataset"),
        ("cfg.DATASETS.TEST = ('vall',)\nimport my_datasets", ""),
        ("cfg.MODEL.WEIGHTS = model_zoo.get_checkpoint_url('faster_rcnn_R_50_FPN_3x.yaml')", "error not-in-model-zoo"),
        (f"cfg.MODEL.WEIGHTS = model_zoo.get_checkpoint_url('{ZOO}')", "note head-mismatch"),
        (f"cfg.MODEL.WEIGHTS = model_zoo.get_config_file('{ZOO}')", "error missing-weights"),
        (f"cfg.MODEL.NUM_CLASSES = 4\nprint({COUNT})", "warning unknown-key"),
        ("cfg.INPUT.CROP.ENABLED = True\ncfg.INPUT.CROP.SIZE = 'text'", "error type-mismatch"),
        ("cfg.INPUT.CROP.ENABLED = True\ncfg.INPUT.CROP.SIZE = 0.9", ""),
        ("cfg.INPUT.CROP = CN({'ENABLED': False})\ncfg.INPUT.CROP.TYPE = 'absolute'", ""),
        ("try:\n    cfg.MODEL.SWIN.DEPTH = 4\nexcept Exception:\n    raise", "error unknown-key"),
        ("register_coco_instances('test', 'test.json', 'images')", "error invalid-argument"),
        ("MetadataCatalog.get(None)", "error invalid-argument"),
        ("cfg.OUTPUT_DIR = os.path.join('runs', 3)", "error invalid-argument"),
        ("def f(early): pass\nprint(early)", "error undefined-name"),
        ("def f():\n    global made\n    made = 1\nimport hooks\nhooks.all(locals_of=[f])\nprint(made)", ""),
        ("cfg.merge_from_list(['SOLVER.MAX_ITER'])", "error invalid-argument"),
        ("cfg.MODEL.WEIGHTS = ['a.pth']", "error type-mismatch"),
        ("print(later)\nlater = 1", "error undefined-name"),
        ("if os.path.exists('.'):\n    pass\nelse:\n    other = 1\nprint(other)", ""),
        ("exec('made = 1')\nprint(made)", ""),
        ("COCOEvaluator('val', Output_dir='out')", "error invalid-argument"),
        ("import detectron2.data.transforms as T\nT.RandomFlip(p=0.5)", "error invalid-argument"),
        ("register_coco_instances('test', {}, None, 'images')", "error invalid-argument"),
        ("cfg.merge_from_file('mine.yaml')", "error missing-config"),
        ("register_coco_instances('train', {}, 'other.json', 'images')", "error registered-twice"),
        (REGISTER, "warning registered-twice, warning registered-twice"),
        (f"DatasetCatalog.clear()\nMetadataCatalog.clear()\n{REGISTER}", ""),
        ("if 'train' not in DatasetCatalog.list():\n    register_coco_instances('train', {}, 'x.json', 'x')", ""),
        ("register_coco_instances('coco_2017_val', {}, 'x.json', 'x')", "error registered-twice"),
        ("register_coco_instances('never_loaded', {}, 'absent.json', 'absent')", ""),
        (
            "register_coco_instances('shown', {}, 'absent.json', 'x')\nDatasetCatalog.get('shown')",
            "error missing-dataset",
        ),
        ("MetadataCatalog.get('train').thing_classes = ['a', 'b']", "error metadata-mismatch"),
        (
            "MetadataCatalog.get('x').set(colours=[1])\nMetadataCatalog.get('x').colours = [2]",
            "error invalid-metadata-use",
        ),
        ("n = len(MetadataCatalog.get('train').thing_classes)", "error invalid-metadata-use"),
        (
            f"DatasetCatalog.get('train')\n{COUNT} = len(MetadataCatalog.get('train').thing_classes) - 1",
            "error too-few-classes",
        ),
        (f"{COUNT} = 3\nimport wandb\nwandb.init(config=cfg)", "error too-few-classes"),
        ("import extension\nextension.add_keys(cfg)\ncfg.MODEL.POINT_HEAD.NUM_CLASSES = 4", ""),
        (f"{COUNT} = 3\nimport elsewhere\nelsewhere.adjust(cfg)", ""),
    ],
)
def test_changes(project, change, expected):
    project.expect(expected, path=script(project, change))


def test_a_finding_points_at_the_value(project):
    (finding,) = detcheck.check(script(project, f"é = 3; {COUNT} = é")).findings
    line = Path("train.py").read_text("utf-8").splitlines()[finding.place.line - 1]
    assert line[finding.place.column - 1 :] == "é"


def test_what_is_unknown_is_named_with_its_origin(project):
    report = project.expect("", path=script(project, f"{COUNT} = len(os.listdir('classes'))"))
    assert "os.listdir(), at train.py:" in reasons(report)


def test_a_merge_overwrites_only_what_its_file_names(project):
    early = CONFIG.replace("cfg = get_cfg()", "cfg = get_cfg()\ncfg.SOLVER.IMS_PER_BATCH = 2\ncfg.SOLVER.GAMMA = 0.5")
    path = project.write("train.py", IMPORTS + REGISTER + early + TRAIN)
    assert "IMS_PER_BATCH" in project.expect("warning overwritten-setting", path=path).findings[0].message
    project.expect(
        "", path=project.write("train.py", f"{IMPORTS}{REGISTER}{early}cfg.SOLVER.IMS_PER_BATCH = 4\n{TRAIN}")
    )


def test_a_yaml_file_of_the_script(project):
    project.write("mine.yaml", "MODEL:\n  ROI_HEADS: {NUM_CLASSES: 3}\nMINE: {SIZE: 2}\n")
    report = project.expect(
        "note overwritten-setting, error too-few-classes, error unknown-key",
        path=script(project, "cfg.merge_from_file('mine.yaml')"),
    )
    assert {finding.place.path for finding in report.errors} == {"mine.yaml"}
    added = "cfg.MINE = CN()\ncfg.MINE.SIZE = 1\ncfg.merge_from_file('mine.yaml')\nprint(cfg.MINE.SIZE)"
    project.expect("", path=script(project, f"{added}\n{COUNT} = 4"))


def test_a_path_inside_a_clone_is_found_in_the_model_zoo(project):
    clone = "cfg.merge_from_file('./detectron2_repo/configs/COCO-InstanceSegmentation/mask_rcnn_R_101_FPN_3x.yaml')"
    assert detcheck.resolve(script(project, clone)).values["MODEL"]["RESNETS"]["DEPTH"] == 101


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (f"{COUNT} = 2", "warning late-setting"),
        ("cfg.OUTPUT_DIR = 'runs'\nprint(cfg.OUTPUT_DIR)", "warning late-setting"),
        ("cfg.SOLVER.MAX_ITER = 5", "warning late-setting"),
        ("cfg.MODEL.WEIGHTS = 'absent.pth'", "error missing-weights"),
        ("cfg.DATASETS.TEST = ('other',)", "error unregistered-dataset"),
        ("cfg.SOLVER.BASE_LR = 0.5\nsecond = Scoring(cfg)", ""),
    ],
)
def test_the_cfg_is_read_when_the_trainer_is_built(project, between, expected):
    project.expect(expected, path=script(project, train=TRAIN.replace("\n", f"\n{between}\n", 1)))


THRESHOLD = "cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = 0.6"
EVALUATE = "inference_on_dataset(trainer.model, build_detection_test_loader(cfg, 'val'), COCOEvaluator('val'))"


@pytest.mark.parametrize("predict", ["DefaultPredictor(cfg)", "DefaultPredictor(cfg.clone())"])
def test_a_setting_for_a_later_predictor_is_not_late(project, predict):
    trained = "cfg.MODEL.WEIGHTS = 'output/model_final.pth'"
    project.expect("", path=script(project, train="\n".join([PLAIN, trained, THRESHOLD, EVALUATE, predict])))
    before_training = TRAIN.replace("trainer.train()", f"{trained}\n{THRESHOLD}\ntrainer.train()")
    project.expect("", path=script(project, train=f"{before_training}\n{predict}"))


def test_a_late_setting_is_moved_up_only_if_the_training_needs_it(project):
    (finding,) = project.expect(
        "warning late-setting", path=script(project, train=f"{PLAIN}\n{THRESHOLD}\n{EVALUATE}")
    ).findings
    assert finding.fix.startswith("keep the low threshold")
    (finding,) = project.expect(
        "warning late-setting", path=script(project, train=f"{PLAIN}\n{COUNT} = 2\n{EVALUATE}")
    ).findings
    assert "move" not in finding.fix
    too_late = PLAIN.replace("\n", "\ncfg.SOLVER.BASE_LR = 0.5\n", 1)
    predict = "cfg.MODEL.WEIGHTS = 'output/model_final.pth'\nDefaultPredictor(cfg)"
    (finding,) = project.expect("warning late-setting", path=script(project, train=f"{too_late}\n{predict}")).findings
    assert finding.fix.startswith("move this line above")


def test_the_trained_head_on_an_own_backbone_is_compared_with_the_predictor(project):
    predict = f"cfg.MODEL.WEIGHTS = 'output/model_final.pth'\n{COUNT} = 5\nDefaultPredictor(cfg)"
    path = script(project, "cfg.MODEL.BACKBONE.NAME = 'build_swin'", train=f"{PLAIN}\n{predict}")
    project.expect("error head-mismatch", path=path)


def test_a_key_that_a_shared_module_adds_may_be_read_by_its_other_users(project):
    project.write("shared.py", "def add_keys(cfg):\n    cfg.SOLVER.OPTIMIZER = 'ADAMW'\n    cfg.SOLVER.BASE_LS = 0.1")
    report = project.expect("warning unknown-key", path=script(project, "from shared import add_keys\nadd_keys(cfg)"))
    assert report.findings[0].fix == "did you mean SOLVER.BASE_LR?"


def test_weights_that_are_never_loaded(project):
    unloaded = "trainer = Scoring(cfg)\ntrainer.train()"
    project.expect("error weights-never-loaded", path=script(project, train=unloaded))
    project.expect("warning frozen-random-backbone", path=script(project, "cfg.MODEL.WEIGHTS = ''", train=unloaded))
    project.expect("", path=script(project, train=unloaded.replace("\n", "\ntrainer.model.load_state_dict({})\n")))


def test_a_plain_trainer_loads_its_test_set_and_scores_nothing(project):
    project.edit_coco("val", lambda coco: (coco["annotations"][0].pop("area"), coco["images"][0].update(file_name="x")))
    project.expect("warning too-many-classes", path=script(project, f"{COUNT} = 5", train=PLAIN))
    project.expect("error missing-field", path=script(project), images="off")
    (project.data / "coco/val.json").unlink()
    project.expect("error missing-dataset", path=script(project, train=PLAIN))


def test_a_predictor_after_training_is_compared_with_that_training(project):
    predict = "cfg.MODEL.WEIGHTS = os.path.join(cfg.OUTPUT_DIR, 'model_final.pth')\npredictor = DefaultPredictor(cfg)"
    score = "inference_on_dataset(predictor.model, build_detection_test_loader(cfg, 'val'), COCOEvaluator('val'))"
    project.write("output/model_final.pth", "of an earlier run")
    project.expect("", path=script(project, train=f"{PLAIN}\ncfg.DATASETS.TEST = 'val'\n{predict}\n{score}"))
    project.expect("error head-mismatch", path=script(project, train=f"{PLAIN}\n{COUNT} = 5\n{predict}"))
    project.expect("", path="train.py", mode="train")
    project.edit_coco(
        "val",
        lambda coco: [
            one.update(name=two["name"])
            for one, two in zip(coco["categories"], json.loads(json.dumps(coco["categories"][::-1])), strict=True)
        ],
    )
    project.expect("error category-mismatch", path=script(project, train=f"{PLAIN}\n{predict}\n{score}"))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("list('abcd')", ""),
        ("list('abcde')", "error class-names-count"),
        ("list('abc')", "warning class-names-count"),
        ("[*'abcd', 'background']", ""),
    ],
)
def test_thing_classes_are_used_where_the_loader_cannot_be_read(project, names, expected):
    project.expect(expected, path=script(project, register=f"NAMES = {names}\n{FUNCTION}"))


def test_a_function_that_only_reads_a_coco_file(project):
    register = """for part in ("train", "val"):
    DatasetCatalog.register(part, lambda part=part: load_coco_json(f"{DATA}/coco/{part}.json", f"{DATA}/images", part))
"""
    project.expect("error too-few-classes", path=script(project, f"{COUNT} = 2", register=register))


def test_a_custom_mapper_leaves_the_checks_of_the_mapper_open(project):
    project.edit_coco("train", lambda coco: coco["images"][0].update(width=1000))
    own = (
        "class Scoring(Scoring):\n    @classmethod\n    def build_train_loader(cls, cfg):\n"
        "        return build_detection_train_loader(cfg, mapper={})"
    )
    assert "your own mapper" in reasons(project.expect("", path=script(project, own.format("lambda x: x"))))
    built_in = own.format("DatasetMapper(cfg, is_train=True, augmentations=[])")
    project.expect("error image-size-mismatch", path=script(project, built_in))


def test_a_custom_schedule_does_not_read_the_steps(project):
    steps = "cfg.SOLVER.MAX_ITER = 10\ncfg.SOLVER.STEPS = (10,)\n"
    own = (
        "class Scoring(Scoring):\n    @classmethod\n    def build_lr_scheduler(cls, cfg, optimizer):\n        return 1"
    )
    project.expect("error invalid-schedule", path=script(project, steps))
    project.expect("", path=script(project, steps + own))


def test_a_training_loop_of_its_own(project):
    loop = """import torch
from detectron2.modeling import build_model
from detectron2.solver import build_lr_scheduler
model = build_model(cfg)
optimizer = torch.optim.SGD(model.parameters())
for batch in build_detection_train_loader(cfg):
    model(batch)
"""
    steps = "cfg.SOLVER.MAX_ITER, cfg.SOLVER.STEPS, cfg.SOLVER.CHECKPOINT_PERIOD = 10, (10,), 0"
    project.expect("error too-few-classes", path=script(project, f"{steps}\n{COUNT} = 2", train=loop))
    project.expect("error invalid-schedule", path=script(project, steps, train=f"{loop}build_lr_scheduler(cfg, None)"))


def test_pascal_voc_with_its_own_class_names(project):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    size = "<size><width>64</width><height>48</height></size>"
    project.write("voc/Annotations/a.xml", f"<annotation>{size}<object><name>cat</name>{box}</object></annotation>")
    project.write("voc/ImageSets/Main/all.txt", "a\na\n")
    register = (
        "from detectron2.data.datasets import register_pascal_voc\nregister_pascal_voc('train', 'voc', 'all', 2012, {})"
    )
    change = f"cfg.DATASETS.TEST = ()\n{COUNT} = 1\nMetadataCatalog.get('train').evaluator_type = 'coco'"
    project.expect("", path=script(project, change, register.format("['cat']")), images="off")
    found = detcheck.check(script(project, change, register.format("['dog']")), images="off")
    assert "unlisted-category" in [finding.rule for finding in found.errors]


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("model = build_model(cfg)\n{load}\nmodel(1)", "error head-mismatch"),
        ("model = build_model(cfg)\n{load}\nimport mine\nmine.train(model)\nmodel(1)", "note head-mismatch"),
        ("model = build_model(cfg)\n{load}\nprint(model.parameters())\nmodel(1)", "note head-mismatch"),
        ("DefaultPredictor(cfg).model.load_state_dict({{}})", "note head-mismatch"),
    ],
)
def test_only_the_weights_that_predict_must_fit(project, use, expected):
    start = "from detectron2.modeling import build_model\nfrom detectron2.checkpoint import DetectionCheckpointer\n"
    weights = f"{start}cfg.MODEL.WEIGHTS = model_zoo.get_checkpoint_url('{ZOO}')"
    load = "DetectionCheckpointer(model).load(cfg.MODEL.WEIGHTS)"
    project.expect(expected, path=script(project, weights, train=use.format(load=load)))


def test_a_dataset_that_both_branches_register(project):
    arm = REGISTER.replace("\n", "\n    ")
    register = f"if input():\n    {arm}\nelse:\n    {arm}"
    project.expect("error too-few-classes", path=script(project, f"{COUNT} = 2", register=register))


def test_arguments(project):
    options = "import argparse\np = argparse.ArgumentParser()\np.add_argument('--classes', type=int{})\n"
    use = f"{COUNT} = p.parse_args().classes"
    project.expect("error too-few-classes", path=script(project, options.format(", default=2") + use))
    assert project.run("--", "python", "train.py", "--classes", "4")[0] == 0
    assert "--classes" in reasons(project.expect("", path=script(project, options.format("") + use)))
    assert project.run("--", "python", "-u", "train.py", "--classes=3")[0] == 1
    status, _, errors = project.run("--", "python", "train.py", "--clases", "3")
    assert (status, "unrecognized arguments: --clases" in errors) == (2, True)


def test_a_script_like_train_net(project):
    body = "\n    ".join(
        [
            "cfg = get_cfg()",
            "cfg.merge_from_file(args.config_file)",
            "cfg.merge_from_list(args.opts)",
            *TRAIN.split("\n"),
        ]
    )
    main = (
        "if __name__ == '__main__':\n    args = default_argument_parser().parse_args()\n"
        "    launch(main, args.num_gpus, args=(args,))"
    )
    names = REGISTER.replace("(part,", "('shapes_' + part,")
    project.write("train_net.py", f"{IMPORTS}{names}def main(args):\n    {body}\n{main}")
    command = f"python train_net.py --config-file {project.yacs()}"
    assert detcheck.check(command=command).findings == []
    found = detcheck.check(command=f"{command} --num-gpus 4 MODEL.ROI_HEADS.NUM_CLASSES 3").findings
    assert sorted(finding.rule for finding in found) == ["invalid-batch", "too-few-classes"]
    assert "--config-file" in reasons(project.expect("", path="train_net.py"))


def test_overrides_and_resolve(project):
    path = script(project)
    project.expect("error too-few-classes", path=path, overrides=["MODEL.ROI_HEADS.NUM_CLASSES=3"])
    story = detcheck.resolve(path).why("DATASETS.TRAIN")
    assert [(entry.value, entry.place.route) for entry in story[:2]] == [(["train"], None), (["coco_2017_train"], ZOO)]
    assert len(detcheck.stats(path).datasets) == 2


def test_a_notebook_names_the_cell_and_follows_cd(project):
    shell = "!pip install \\\n  x\n%matplotlib inline\nfiles = !ls\ntext = '''\n!not a shell line\n'''\nn = (5\n% 2)"
    cells = (IMPORTS, shell, "%cd sample_configs", "cd data", "DATA = '.'\n" + REGISTER, f"%%time\n{CONFIG}{COUNT} = 3")
    status, output, _ = project.run(notebook(project, *cells, "%%bash\nfor x in 1; do :; done", TRAIN))
    assert (status, output.count("error[")) == (1, 1)
    assert "train.ipynb:cell 7:7:35" in output
    assert f"7 | {COUNT} = 3" in output


def test_a_notebook_starts_in_its_folder(project):
    cells = (IMPORTS, "DATA = '../sample_configs/data'", REGISTER, CONFIG, TRAIN)
    assert project.expect("", path=notebook(project, *cells, name="notebooks/train.ipynb")).datasets == 2


@pytest.mark.parametrize("fetch", ["!unzip data.zip", "import gdown; gdown.download('url')", "os.system('sh get.sh')"])
def test_data_may_arrive(project, fetch):
    shutil.rmtree(project.data)
    report = project.expect("", path=notebook(project, IMPORTS, fetch, REGISTER, CONFIG, TRAIN))
    assert "may create it" in reasons(report)
    late = notebook(project, IMPORTS, REGISTER, CONFIG, TRAIN, fetch)
    project.expect("error missing-dataset, error missing-dataset", path=late)


def test_a_file_that_the_script_writes_is_not_read_as_it_is_now(project):
    project.write(project.data / "coco/train.json", "{")
    project.expect("", path=script(project, "import json\njson.dump({}, open(f'{DATA}/coco/train.json', 'w'))"))


def test_a_checkpoint_that_the_training_does_not_write(project):
    predict = "cfg.MODEL.WEIGHTS = 'output/{}.pth'\nDefaultPredictor(cfg)"
    start = ("!nvidia-smi", IMPORTS, REGISTER, CONFIG)
    project.expect("error missing-weights", path=notebook(project, *start, TRAIN, predict.format("final")))
    untrained = TRAIN.replace("trainer.train()", "")
    project.expect("error missing-weights", path=notebook(project, *start, untrained, predict.format("model_final")))
    project.expect(
        "", path=notebook(project, *start, TRAIN, "trainer.checkpointer.save('final')", predict.format("final"))
    )


def test_a_cfg_that_is_never_made(project):
    text = Path(script(project)).read_text("utf-8").replace("cfg = get_cfg()", "")
    project.expect("error undefined-name", path=project.write("train.py", text))


def test_a_notebook_with_a_byte_order_mark(project):
    text = Path(notebook(project, IMPORTS, REGISTER, CONFIG, f"{COUNT} = 3", TRAIN)).read_text("utf-8")
    path = project.write("train.ipynb", text.encode("utf-8-sig"))
    project.expect("error byte-order-mark, error too-few-classes", path=path)


def test_names_in_a_notebook(project):
    cells = (IMPORTS, REGISTER, "display(later)", CONFIG, TRAIN)
    project.expect("error undefined-name", path=notebook(project, *cells))
    project.expect("", path=notebook(project, *cells, "later = 1"))
    project.expect("", path=notebook(project, "from numpy import *", *cells))


def test_code_that_does_not_parse(project):
    report = project.expect("", path=notebook(project, IMPORTS, "now train it", REGISTER, CONFIG, TRAIN))
    assert "cell 3:1 is not valid Python" in reasons(report)
    project.expect("error unreadable-config", path=script(project, "print 'x'"))
    project.expect("error unreadable-config", path=project.write("train.ipynb", '{"cells": '))
    project.expect("error notebook-syntax, error too-few-classes", path=script(project, f"!ls\n{COUNT} = 3"))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"# coding: gbk\n# 猫\n{text}".encode("gbk"),
    ],
)
def test_a_script_as_windows_saves_it(project, save):
    text = Path(script(project, f"{COUNT} = 3")).read_text("utf-8")
    project.expect("error too-few-classes", path=project.write("train.py", save(text)))


def test_a_folder_lists_only_the_scripts_that_make_a_config(project):
    script(project, name="repo/train.py")
    project.write("repo/setup.py", "print 'not Python 3'")
    notebook(project, "import pandas", name="repo/plots.ipynb")
    report = detcheck.check("repo")
    assert (report.configs, report.skipped) == ([str(Path("repo/train.py"))], [])


def test_a_truncated_png_loads_once_pillow_is_told_to_accept_it(project):
    image = project.data / "images/1.png"
    project.write(image, image.read_bytes()[: image.stat().st_size // 2])
    project.expect("error unreadable-image", path=script(project))
    accept = "from PIL import ImageFile\nImageFile.LOAD_TRUNCATED_IMAGES = True"
    project.expect("", path=script(project, accept))


@pytest.mark.parametrize("rest", ["", "import my_hooks\nmy_hooks.watch(cfg)"])
@pytest.mark.parametrize(
    ("written", "meant"), [("MODEL_WEIGHTS", "MODEL.WEIGHTS"), ("SOLVER_BASE_LR", "SOLVER.BASE_LR")]
)
def test_an_underscore_in_place_of_a_dot(project, written, meant, rest):
    report = detcheck.check(script(project, f"cfg.{written} = 1", train=f"{TRAIN}\n{rest}"))
    assert [finding.fix for finding in report.findings if finding.rule == "unknown-key"] == [f"did you mean {meant}?"]


@pytest.mark.parametrize(
    ("code", "is_certain"),
    [("__all__ = [name for name in globals().keys() if name[0] != '_']", True), ("globals()['setup']()", False)],
)
def test_listing_the_globals_registers_no_dataset(project, code, is_certain):
    report = detcheck.check(script(project, register=code))
    assert any(finding.rule == "unregistered-dataset" for finding in report.errors) == is_certain


def test_the_line_that_removes_a_dataset_is_named(project):
    path = notebook(project, IMPORTS, REGISTER, "DatasetCatalog.clear()", CONFIG, TRAIN)
    fixes = {finding.fix for finding in detcheck.check(path).errors}
    assert fixes == {"it is removed at train.ipynb:cell 4:1; register it after that line"}
