"""Smoke tests with the real Detectron2. They run if DETCHECK_DETECTRON2_PYTHON names its Python, as in .ci/smoke."""

import json
import os
import textwrap

import pytest

from tests.support.smoke import CONFIG, needs_write_lock, not_checked, problems, real_smoke_test

PYTHON = os.environ.get("DETCHECK_DETECTRON2_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="DETCHECK_DETECTRON2_PYTHON is not set")

SETUP = f"""\
import os, torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import get_cfg
from detectron2.data import DatasetCatalog, MetadataCatalog, build_detection_test_loader, build_detection_train_loader
from detectron2.data.datasets import load_coco_json, register_coco_instances
from detectron2.engine import DefaultPredictor, DefaultTrainer, default_argument_parser, default_setup, launch
from detectron2.evaluation import COCOEvaluator, DatasetEvaluator, inference_on_dataset
from detectron2.modeling import build_model
DATA = "sample_configs/data"
def records(split):
    found = load_coco_json(f"{{DATA}}/coco/{{split}}.json", f"{{DATA}}/images")
    for record in found:
        for item in record["annotations"]:
            item["category_id"] -= 1
    return found
for split in ("train", "val"):
    DatasetCatalog.register("shapes_" + split, lambda split=split: records(split))
    MetadataCatalog.get("shapes_" + split).thing_classes = ["square", "triangle", "diamond", "house"]
cfg = get_cfg()
cfg.merge_from_file("{CONFIG}")
class Trainer(DefaultTrainer):
    @classmethod
    def build_evaluator(cls, cfg, name):
        return COCOEvaluator(name, output_dir=cfg.OUTPUT_DIR)
"""
TRAIN = "trainer = Trainer(cfg)\ntrainer.resume_or_load(resume=False)\ntrainer.train()\n"
FIRST_LINE = SETUP.count("\n") + 1


@pytest.fixture
def smoke(project, monkeypatch):
    """Return a function that smoke-tests `SETUP` with more code, and requires that no file changes."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def run(code="", *paths, **options):
        project.write("train.py", SETUP + textwrap.dedent(code).lstrip("\n"))
        paths = paths or (() if "command" in options else ("train.py",))
        return real_smoke_test(PYTHON, *paths, **options)

    return run


def counts(report):
    """Return the samples, steps, predictions and evaluations of a run without problems."""
    assert problems(report) == [], report.to_text()
    (test,) = report.smoke.values()
    return test.samples, test.steps, test.predictions, test.evaluations


def test_a_script_with_its_own_datasets_on_several_gpus_with_amp(smoke, project):
    project.write("output/log.txt", "old")
    code = """
        def main(args):
            cfg.SOLVER.AMP.ENABLED = True
            cfg.freeze()
            default_setup(cfg, args)
            trainer = Trainer(cfg)
            trainer.resume_or_load(resume=args.resume)
            trainer.train()
            1 / len(os.listdir("nowhere"))
        args = default_argument_parser().parse_args()
        launch(main, args.num_gpus, dist_url=args.dist_url, args=(args,))
    """
    report = smoke(code, command="torchrun train.py --num-gpus 2")
    assert counts(report) == (6, 1, 1, 1)
    assert not_checked(report) == ""
    assert not report.is_incomplete


def test_a_bare_yaml_file(smoke, project):
    assert counts(smoke("", CONFIG, datasets=project.datasets)) == (6, 1, 1, 1)


def test_a_bare_yaml_file_whose_datasets_are_registered_elsewhere(smoke):
    report = smoke("", CONFIG)
    assert not report.errors
    assert "the config needs your own code" in not_checked(report)


def test_a_lazy_config(smoke, project):
    lazy = """
        from detectron2 import model_zoo
        from detectron2.data.datasets import register_coco_instances
        for split in ("train", "val"):
            register_coco_instances(split, {}, f"sample_configs/data/coco/{split}.json", "sample_configs/data/images")
        model = model_zoo.get_config("common/models/retinanet.py").model
        dataloader = model_zoo.get_config("common/data/coco.py").dataloader
        optimizer = model_zoo.get_config("common/optim.py").SGD
        lr_multiplier = model_zoo.get_config("common/coco_schedule.py").lr_multiplier_1x
        train = model_zoo.get_config("common/train.py").train
        train.init_checkpoint = "detectron2://ImageNetPretrained/MSRA/R-50.pkl"
        model.num_classes = 4
        dataloader.train.dataset.names = "train"
        dataloader.test.dataset.names = "val"
        dataloader.train.mapper.use_instance_mask = False
        for loader in (dataloader.train, dataloader.test):
            loader.mapper.augmentations[0].max_size = 128
    """
    report = smoke("", project.write("lazy.py", textwrap.dedent(lazy)))
    assert not report.errors, report.to_text()
    assert report.smoke["lazy.py"].steps == report.smoke["lazy.py"].evaluations == 1
    assert "R-50.pkl is not downloaded yet" in not_checked(report)


def test_a_notebook_has_its_crash_in_a_cell_and_skips_shell_lines(smoke, project):
    mapper = "%%writefile mine.py\ndef load(record):\n    return {}\n"
    loader = (
        "import mine\nTrainer.build_train_loader = lambda _, cfg: build_detection_train_loader(cfg, mapper=prepare)"
    )
    cells = [
        "!rm -r sample_configs",
        mapper,
        SETUP,
        "def prepare(record):\n    return mine.load(record)['x']",
        loader,
        TRAIN,
    ]
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    report = smoke("", project.write("train.ipynb", json.dumps(notebook)))
    assert [str(finding.place) for finding in report.errors] == ["train.ipynb:cell 4:2"], report.to_text()


def test_a_loop_of_its_own_takes_one_step(smoke):
    code = """
        from detectron2.utils.events import EventStorage
        model = build_model(cfg).cuda()
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 10)
        with EventStorage():
            for batch in build_detection_train_loader(cfg):
                sum(model(batch).values()).backward()
                optimizer.step()
                torch.save(model.state_dict(), "model.pth")
    """
    assert counts(smoke(code)) == (4, 1, 0, 0)


EVALUATE_LATER = f"""cfg.DATASETS.TEST = ()
def evaluate():
    cfg.MODEL.WEIGHTS = os.path.join(cfg.OUTPUT_DIR, "model_final.pth")
    predictor = DefaultPredictor(cfg)
    inference_on_dataset(predictor.model, build_detection_test_loader(cfg, "shapes_val"), evaluator)
{TRAIN}evaluator = COCOEvaluator("shapes_val", output_dir="output")
{{}}
evaluate()
open("nowhere/done.txt")
"""
SAVE_RESULTS = """import cv2, numpy
torch.jit.script(torch.nn.ReLU()).save("output/model.ts")
torch.jit.load("output/model.ts")
torch.save({}, "output/model.ts")
assert cv2.imwrite("output/best.png", numpy.zeros((2, 2), "uint8")) and cv2.imread("output/best.png").size"""


@needs_write_lock
def test_an_evaluation_after_the_training_is_run_and_replaces_no_result(smoke, project):
    for name in ("model_final.pth", "model.ts", "best.png", "coco_instances_results.json", "last_checkpoint"):
        project.write(f"output/{name}", "trained for a week")
    report = smoke(EVALUATE_LATER.format(SAVE_RESULTS))
    assert counts(report) == (6, 1, 1, 1)
    assert not_checked(report) == ""


@needs_write_lock
@pytest.mark.parametrize(
    "line",
    [
        "evaluator.process = lambda inputs, outputs: inputs[0]['camera']",
        "evaluator.rest()",
        "Trainer.test(cfg, trainer.model, evaluator=evaluator)",
    ],
)
def test_a_crash_after_the_training(smoke, line):
    report = smoke(EVALUATE_LATER.format(line))
    assert problems(report) == ["error smoke-crash"], report.to_text()


@needs_write_lock
def test_a_line_that_needs_the_whole_training(smoke):
    report = smoke(EVALUATE_LATER.format("torch.load(os.path.join(cfg.OUTPUT_DIR, 'model_%07d.pth' % 99))"))
    assert not report.errors
    assert "a line after the training may need the iterations that were skipped" in not_checked(report)


SAVE = 'DetectionCheckpointer(build_model(cfg), ".").save("made")\ncfg.MODEL.WEIGHTS = "made.pth"\n'


def test_an_evaluation_alone(smoke):
    code = "model = build_model(cfg)\nDetectionCheckpointer(model).load(cfg.MODEL.WEIGHTS)\nTrainer.test(cfg, model)"
    assert counts(smoke(SAVE + code)) == (2, 0, 1, 1)


def test_a_predictor_stops_after_one_image(smoke):
    code = "import cv2\npredictor = DefaultPredictor(cfg)\ncv2.imwrite('a.png', cv2.imread(DATA + '/images/1.png'))\n"
    assert counts(smoke(f"{SAVE}{code}while True:\n    predictor(cv2.imread('a.png'))")) == (0, 0, 1, 0)


def test_the_checkpoint_of_a_resumed_run_is_read(smoke, project):
    project.write("output/last_checkpoint", "model_0000009.pth")
    project.write("output/model_0000009.pth", "not a checkpoint")
    report = smoke(TRAIN.replace("False", "True"), ignore=["unreadable-weights"])
    assert [finding.message for finding in report.errors] == ["the run crashes while loading the weights"]


def test_a_rule_finds_the_cause_in_the_real_records(smoke):
    report = smoke("cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(os.getcwd()[:2])\n" + TRAIN)
    assert [(finding.rule, finding.place.line) for finding in report.errors] == [("class-names-count", FIRST_LINE)]


def test_a_loss_that_is_not_finite(smoke):
    code = "trainer = Trainer(cfg)\ntrainer.model.roi_heads.box_predictor.cls_score.bias.data /= 0\ntrainer.train()"
    (finding,) = smoke(code).errors
    assert finding.rule == "non-finite-loss"
    assert "loss_cls" in finding.message


def test_an_evaluator_that_reads_other_boxes(smoke, project):
    coco = json.loads((project.data / "coco/val.json").read_text("utf-8"))
    for item in coco["annotations"]:
        item["bbox"][2] /= 3
    project.write("old.json", json.dumps(coco))
    code = "MetadataCatalog.get('shapes_val').set(json_file='old.json')\n"
    assert problems(smoke(code + TRAIN)) == ["error imperfect-score"]


def test_an_evaluator_of_its_own_that_fails_at_the_end(smoke):
    code = """
        class Mine(DatasetEvaluator):
            def evaluate(self):
                return {"mine": self.total}
        Trainer.build_evaluator = classmethod(lambda *_: Mine())
    """
    (finding,) = smoke(textwrap.dedent(code) + TRAIN).errors
    assert (finding.message, finding.place.line) == ("the run crashes while evaluating", FIRST_LINE + 2)


def test_a_script_that_cannot_be_analyzed(smoke, project):
    project.write("start.py", "import detectron2, runpy\nrunpy.run_path('train.py')")
    report = smoke(TRAIN, "start.py")
    assert counts(report) == (6, 1, 1, 1)


def test_a_list_that_the_script_has_filtered(smoke):
    code = """
        cfg.DATASETS.TRAIN = cfg.DATASETS.TEST = ()
        Trainer.build_train_loader = lambda _, cfg: build_detection_train_loader(cfg, dataset=records("train")[1:])
    """
    assert counts(smoke(textwrap.dedent(code) + TRAIN)) == (3, 1, 0, 0)


HOOK = """\
from detectron2.engine import HookBase
class Mine(HookBase):
    def after_step(self):
        if self.trainer.iter == 5:
            self.best = 1
        while self.trainer.iter == self.trainer.max_iter - 1:
            self.trainer.model(next(self.trainer._trainer._data_loader_iter))
    def after_train(self):
        print(self.{})
trainer = Trainer(cfg)
trainer.register_hooks([Mine()])
trainer.train()
"""


def test_a_hook_that_fails_after_the_training(smoke):
    (finding,) = smoke(HOOK.format("bset")).errors
    assert (finding.rule, finding.place.line) == ("smoke-crash", FIRST_LINE + 8)


def test_a_subclass_of_a_stock_hook_gets_the_final_checkpoint(smoke):
    code = HOOK.format("bset").replace("import HookBase", "import CallbackHook as HookBase")
    read = "os.stat(os.path.join(cfg.OUTPUT_DIR, 'model_final.pth')), "
    assert problems(smoke(code.replace("print(", f"print({read}"))) == ["error smoke-crash"]


def test_a_hook_that_needs_the_skipped_iterations(smoke):
    report = smoke(HOOK.format("best"))
    assert not report.errors
    assert "Mine.after_train may need the iterations that were skipped" in not_checked(report)


def test_a_small_dataset_is_repeated_for_a_rare_augmentation(smoke):
    code = """
        from detectron2.data import DatasetMapper
        calls = iter(range(10))
        mapper = lambda record: DatasetMapper(cfg)(record) if next(calls, None) is not None else 1 / 0
        Trainer.build_train_loader = lambda _, cfg: build_detection_train_loader(cfg, mapper=mapper)
    """
    (finding,) = smoke(textwrap.dedent(code) + TRAIN).errors
    assert finding.message.startswith("the run crashes while loading samples")
