"""What the stages of a smoke test report."""

import json
import sys
from pathlib import Path

import jsonschema
import pytest

import detcheck
from detcheck.frameworks.detectron2.smoke import Detectron2SmokeTest
from tests.support.smoke import CONFIG, ToySmokeTest, not_checked, problems

SCHEMA = Path(__file__).parents[3] / "schemas/report.schema.json"


def test_a_clean_run_says_how_much_ran(smoke):
    report = smoke("toy.train()")
    assert problems(report) == []
    assert "smoke test: ran 4 samples, 1 training step, 1 evaluation\n" in report.to_text()
    document = json.loads(report.to_json())
    jsonschema.validate(document, json.loads(SCHEMA.read_text("utf-8")))
    counts = {"samples": 4, "steps": 1, "predictions": 0, "evaluations": 1}
    assert document["configs"][0]["smoke"] == {"started": True, "complete": True, **counts}


def test_a_crash_is_at_the_deepest_own_line_with_its_sample_and_cause(smoke, project):
    project.write("mapper.py", "import json\ndef load(file):\n    if '3' in file:\n        json.loads('')\n")
    report = smoke("import mapper\ntoy.train(mapper.load)")
    (finding,) = report.errors
    assert (finding.rule, str(finding.place)) == ("smoke-crash", "mapper.py:4")
    assert finding.message == "the run crashes while loading samples, on images/3.png of shapes_train"
    assert "JSONDecodeError" in finding.consequence
    assert "JSON" in finding.fix
    assert str(finding.related[0].place) == "train.py:3"


def test_a_script_cannot_hide_a_crash_by_catching_it(smoke):
    report = smoke("try:\n    toy.train(step=lambda: 1 / 0)\nexcept BaseException:\n    pass")
    assert [finding.message for finding in report.errors] == ["the run crashes while taking a training step"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("step=lambda: float('nan')", ["error non-finite-loss"]),
        ("score=40.0", ["error imperfect-score"]),
        ("score=None", ["error imperfect-score"]),
        ("score=97.0", ["warning imperfect-score"]),
        ("loaded=0", ["error skipped-weights"]),
    ],
)
def test_wrong_results(smoke, arguments, expected):
    assert problems(smoke(f"toy.train({arguments})")) == expected


def test_a_prediction_does_not_make_up_for_the_training_step(smoke):
    report = smoke("def step():\n    raise MemoryError\ntoy.train(step=step, predicts=True)")
    assert report.smoke[CONFIG].predictions == 1
    assert report.is_incomplete


@pytest.mark.parametrize(("score", "is_reported"), [(80.0, False), (0.0, True)])
def test_a_warning_about_the_split_explains_only_a_part_of_the_score(smoke, project, score, is_reported):
    coco = json.loads((project.data / "coco/val.json").read_text("utf-8"))
    coco["annotations"][0]["id"] = 0
    project.write("val.json", json.dumps(coco))
    datasets = {**project.datasets, "shapes_val": ("val.json", project.data / "images")}
    found = problems(smoke(f"toy.train(score={score})", datasets=datasets))
    assert ("warning imperfect-score" in found, len(found)) == (is_reported, 1 + is_reported)


def test_a_head_that_does_not_fit_is_a_note_in_training(smoke):
    code = "toy.train(mismatched=['cls_score.weight'])"
    assert [finding.severity.value for finding in smoke(code).findings if finding.rule == "skipped-weights"] == ["note"]


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ("AssertionError('Torch not compiled with CUDA enabled')", "it needs a GPU"),
        ("NotImplementedError('Deformable Conv is not supported on CPUs!')", "it needs a GPU"),
        ("ImportError('libops.so: cannot open shared object file')", "a compiled operator is missing"),
        ("MemoryError()", "too little memory"),
    ],
)
def test_a_failure_of_this_machine_is_not_checked_and_later_stages_run(smoke, error, reason):
    report = smoke(f"def step():\n    raise {error}\ntoy.train(step=step)")
    assert problems(report) == []
    assert "while taking a training step, at train.py:3: " in not_checked(report)
    assert reason in not_checked(report)
    assert report.smoke[CONFIG].evaluations == 1
    assert report.is_incomplete


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("input()", "keyboard"),
        ("import os; os._exit(7)", "Python ended with status 7"),
        ("import argparse; p = argparse.ArgumentParser(); p.add_argument('x'); p.parse_args()", "needs arguments"),
        ("device_count = lambda: 0\nassert device_count()", "no GPU"),
        ("num_gpus = 0\nbatch = 16 // num_gpus", "no GPU"),
        ("device_count = lambda: 0\nif not device_count():\n    print('Sorry')\n    exit(1)", "no GPU"),
        ("import os; os.environ['LOCAL_RANK']", "its launcher"),
        ("open('made.py', 'w').close()\nimport made", "needs made.py"),
        ("import os; os.mkdir('run'); os.chdir('run'); open('../train.py')", "changes into run"),
        ("import os\ntry:\n    os.system('echo > made')\nexcept Exception:\n    pass\nopen('made')", "skipped command"),
        ("toy.train(facts={(1, 2): 3})", "the probe does not fit"),
    ],
)
def test_a_script_that_cannot_go_on_is_not_checked(smoke, code, reason):
    report = smoke(code)
    assert problems(report) == []
    assert reason in not_checked(report)


@pytest.mark.parametrize(
    "code",
    [
        "num_gpus = 1\nassert not toy",
        "def broken(:",
        "import os; os.environ['WANDB_MODE'] = 0",
        "import json; json.loads('')",
    ],
)
def test_a_fault_of_the_script_has_no_excuse(smoke, code):
    assert problems(smoke(code)) == ["error smoke-crash"]


def test_a_mapped_path_is_not_the_users_error(smoke):
    report = smoke("open('/content/data/labels.csv')", path_map={"/content/data": "sample_configs"})
    assert problems(report) == []
    assert "--path-map" in not_checked(report)


def test_findings_can_be_ignored(smoke):
    assert problems(smoke("toy.train(score=0.0)", ignore=["imperfect-score"])) == []


SCRIPT = """\
import json, toy
from detectron2.config import get_cfg
from detectron2.data import DatasetCatalog
from detectron2.engine import DefaultTrainer
DatasetCatalog.register("shapes_train", lambda: json.load(open("records.json")))
cfg = get_cfg()
cfg.merge_from_file("sample_configs/detectron2/valid.yaml")
cfg.DATASETS.TRAIN = ("shapes_train",)
cfg.DATASETS.TEST = ()
cfg.MODEL.MASK_ON = False
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 2
DefaultTrainer(cfg).train()
"""


@pytest.fixture
def with_real_labels(project, monkeypatch):
    """Return a function that checks `SCRIPT`, for which the toy hands over images with one of these labels each."""
    project.write("train.py", SCRIPT)

    class Replayed(Detectron2SmokeTest):
        probe = ToySmokeTest.probe

        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.entry.script = str(Path("replay.py").absolute())

    monkeypatch.setattr("detcheck.frameworks.detectron2.smoke.Detectron2SmokeTest", Replayed)

    def check(labels, load="len"):
        images = json.loads((project.data / "coco/train.json").read_text("utf-8"))["images"]
        records = [
            {
                **image,
                "image_id": image["id"],
                "file_name": (project.data / "images" / image["file_name"]).as_posix(),
                "annotations": [{"bbox": [8, 8, 40, 40], "bbox_mode": 1, "category_id": label}],
            }
            for image, label in zip(images, labels, strict=True)
        ]
        use = {"trains": True, "default_mapper": True, "opens_files": True, "keeps_labels": True, "evaluators": []}
        facts = {
            "cfg": detcheck.resolve("train.py").values,
            "is_lazy": False,
            "builds_from_cfg": True,
            "trains": True,
            "weights": "",
            "datasets": {"shapes_train": {"module": "__main__", "line": None, "metadata": {}, "records": records}},
            "uses": [{"name": "shapes_train", **use}],
        }
        project.write("replay.py", f"import toy\ntoy.train({load}, facts={facts!r})")
        return detcheck.check("train.py", smoke=True, python=sys.executable)

    return check


def test_incomplete_check_names_the_option(project):
    project.write("train.py", SCRIPT)
    (warning,) = [finding for finding in detcheck.check("train.py").findings if finding.rule == "incomplete-check"]
    assert "--smoke" in warning.fix


def test_real_records_complete_the_check(with_real_labels):
    report = with_real_labels([0, 1, 0, 1])
    assert "warning incomplete-check" not in problems(report)
    assert report.checks["classes"] == "ran"


def test_the_static_rules_see_the_real_records_and_one_cause_is_one_finding(with_real_labels):
    report = with_real_labels([0, 1, 2, 3], load="lambda file: 1 / 0")
    assert [(finding.rule, finding.place.line) for finding in report.errors] == [("too-few-classes", 11)]


def test_the_sample_with_the_highest_label_comes_first(with_real_labels):
    report = with_real_labels([0, 0, 1, 0], load="lambda file: 1 / 0")
    assert "images/3.png" in report.errors[0].message


@pytest.mark.parametrize(("loader", "is_error"), [("", True), ("dataset=json.load(open('records.json'))", False)])
def test_an_empty_training_list_stops_only_a_loader_that_reads_it(project, loader, is_error):
    trainer = f"""\
from detectron2.data import build_detection_train_loader
class Trainer(DefaultTrainer):
    def build_train_loader(self, cfg):
        return build_detection_train_loader(cfg, {loader})
cfg.DATASETS.TRAIN = ()
Trainer(cfg).train()"""
    project.write("train.py", SCRIPT.replace("DefaultTrainer(cfg).train()", trainer))
    assert ("error unregistered-dataset" in problems(detcheck.check("train.py"))) is is_error
