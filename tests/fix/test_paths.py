"""`--fix` corrects a missing path if there is exactly one candidate, and only names the others."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import detcheck
from tests.frameworks.detectron2.test_lazy import LAZY

DATA = "sample_configs/data"
SCRIPT = """\
from detectron2.config import get_cfg
from detectron2.data.datasets import register_coco_instances
from detectron2.engine import DefaultTrainer
register_coco_instances("mine", {{}}, "{annotations}", "{images}")
cfg = get_cfg()
cfg.DATASETS.TRAIN = ("mine",)
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 4
DefaultTrainer(cfg).train()
"""


@pytest.fixture
def own(project):
    """A project with one training file and one evaluation file, and bases that must not change."""
    for path in (project.data / "coco").glob("*_*.json"):
        path.unlink()
    for samples in Path("sample_configs").iterdir():
        if samples.is_dir() and samples.name not in ("data", "paddle", "detectron2", "tfod"):
            shutil.rmtree(samples)  # they have copies of the images
    bases = {path: path.read_bytes() for path in project.bases.iterdir()}
    yield project
    assert bases == {path: path.read_bytes() for path in bases}


def move(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def fixed(project, config, *options):
    status, output, messages = project.run(config, "--fix", *options)
    assert status == 0, output + messages
    return Path(config).read_text("utf-8")


def unfixed(project, config, *options):
    """Return the report, after checking that nothing was edited."""
    before = Path(config).read_bytes()
    status, output, _ = project.run(config, "--fix", *options)
    assert (status, "error[missing-" in output, Path(config).read_bytes()) == (1, True, before), output
    return output


@pytest.mark.parametrize(
    "written",
    [
        "json/trian.json",
        "jsno/train.json",
        f"{DATA}/json/train.json",
        "annotations/train.json",
        "annotations/instances_train2017.json",
    ],
)
def test_an_annotation_file(own, written):
    move(own.data / "coco/train.json", own.data / "json/train.json")
    assert "anno_path: json/train.json" in fixed(own, own.config(f"TrainDataset:\n  anno_path: {written}"))


def test_paths_from_a_base_get_an_override(own):
    move(own.data, "datasets/shapes")
    move("datasets/shapes/images", "datasets/shapes/pictures")
    text = fixed(own, own.config())
    assert (text.count("dataset_dir: datasets/shapes"), text.count("image_dir: pictures")) == (2, 2)


def test_weights_keep_the_suffix_as_it_was_written(own):
    config = own.config("pretrain_weights: weights/coco_head", "rcnn")
    assert f"pretrain_weights: {DATA}/coco_head\n" in fixed(own, config)


def test_the_literals_of_a_script(own):
    script = own.write("train.py", SCRIPT.format(annotations="data/train.json", images="data/train"))
    assert fixed(own, script) == SCRIPT.format(annotations=f"{DATA}/coco/train.json", images=f"{DATA}/images")


def test_a_lazy_config_overrides_the_weights_of_its_base(own):
    tensors = {"backbone.bottom_up.stem.conv1.weight": np.zeros(1)}
    own.write("weights/start.pkl", pickle.dumps({"model": tensors, "__author__": ""}))
    base = LAZY + 'train.init_checkpoint = "start.pkl"\n'
    own.write("base.py", base)
    text = "from .base import dataloader, model, train\n"
    assert fixed(own, own.write("mine.py", text)) == text + "train.init_checkpoint = 'weights/start.pkl'\n"
    assert Path("base.py").read_text("utf-8") == base


def test_a_dataset_that_the_config_only_names_is_not_edited(own):
    config = own.yacs("DATASETS: {TEST: []}")
    report = unfixed(own, config, f"--dataset=shapes_train=train.json,{DATA}/images")
    assert f"{DATA}/coco/train.json" in report


@pytest.mark.parametrize("written", ["train.record", f"{DATA}/tfrecord/train.record-?????-of-00010"])
def test_records_and_a_label_map(own, written):
    original = Path("sample_configs/tfod/valid.config").read_text("utf-8")
    for path in (own.data / "tfrecord").glob("*.record"):
        if path.stem not in ("train", "val"):
            path.unlink()
    wrong = original.replace(f"{DATA}/tfrecord/train.record", written).replace(f"{DATA}/tfrecord/label_", "label_")
    assert fixed(own, own.write("pipeline.config", wrong)) == original


def test_several_candidates_are_named(own):
    own.write(own.data / "old/train.json", (own.data / "coco/train.json").read_bytes())
    report = unfixed(own, own.config("TrainDataset: {anno_path: train.json}"))
    assert f"{DATA}/coco/train.json" in report and f"{DATA}/old/train.json" in report


@pytest.mark.parametrize(
    "other",
    [
        "coco/test.json",
        "valid/train_data/val.json",
        "coco/captions_train.json",
        "coco/train.txt",
        "train.json/notes.txt",
        "../../other_project/data/train.json",
    ],
)
def test_a_file_of_another_split_kind_or_project_is_never_taken(own, other):
    own.write("other_project/pyproject.toml", "")
    move(own.data / "coco/train.json", own.data / other)
    assert "may mean" not in unfixed(own, own.config())


def test_a_json_file_that_is_no_dataset_is_never_taken(own):
    (own.data / "coco/train.json").unlink()
    own.write(own.data / "logs/train.json", '{"loss": [0.5]}')
    assert "logs" not in unfixed(own, own.config())


def test_the_images_of_another_split_are_never_taken_although_they_have_the_same_names(own):
    move(own.data / "images", own.data / "val")
    unfixed(own, own.config("TrainDataset: {image_dir: train}\nEvalDataset: {image_dir: val}"))


def test_another_version_is_named_and_not_taken(own):
    move(own.data / "coco/train.json", own.data / "v1/train.json")
    assert f"{DATA}/v1/train.json exists" in unfixed(own, own.config("TrainDataset: {anno_path: v2/train.json}"))


@pytest.mark.parametrize(
    ("written", "other"),
    [
        ("cats/train.json", "dogs/train.json"),
        ("cats/train.json", "coco/annotations/instances_train2017.json"),
        ("coco/train_clean.json", "coco/train_raw.json"),
    ],
)
def test_another_dataset_is_named_and_not_taken(own, written, other):
    move(own.data / "coco/train.json", own.data / other)
    config = own.config(f"TrainDataset: {{anno_path: {written}}}")
    assert f"{DATA}/{other} exists" in unfixed(own, config)


def test_the_folder_of_another_dataset_replaces_only_a_general_name(own):
    move(own.data, "dataset/dogs")
    sections = "TrainDataset:\n  dataset_dir: dataset/{0}\nEvalDataset:\n  dataset_dir: dataset/{0}"
    assert "dataset/dogs exists" in unfixed(own, own.config(sections.format("cats")))
    assert fixed(own, own.config(sections.format("coco"))).count("dataset/dogs") == 2


def test_the_data_of_a_base_does_not_replace_data_that_is_not_here_yet(own):
    assert f"{DATA} exists" in unfixed(own, own.config("TrainDataset: {dataset_dir: my_photos}"))


def test_the_output_of_another_training_is_named_and_not_taken(own):
    move(own.data / "coco_head.pdparams", "output/other/model_final.pdparams")
    config = own.config("weights: output/mine/model_final", "rcnn")
    assert "output/other/model_final.pdparams" in unfixed(own, config, "--mode=eval")


def test_a_path_for_another_machine_stays(own):
    config = own.config("TrainDataset: {dataset_dir: /content/data}")
    assert "--path-map" in unfixed(own, config)
    assert not any(finding.edit for finding in detcheck.check(config).findings)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("train: train", "train: images/train"),
        ("train: imags/train", "train: images/train"),
        ("path: set", "path: yolo"),
    ],
)
def test_the_folders_of_a_yolo_dataset(project, wrong, right):
    for kind in ("images", "labels"):
        move(f"sample_configs/ultralytics/{kind}", f"yolo/{kind}")
    text = "path: yolo\ntrain: images/train\nval: images/val\nnames: [a, b, c, d]\n"
    assert fixed(project, project.write("data.yaml", text.replace(right, wrong))) == text


def test_a_folder_of_labels_is_not_taken_for_one_of_images(project):
    shutil.rmtree("sample_configs/ultralytics/images/train")
    text = "train: images/train\nval: images/val\nnames: [a, b, c, d]\n"
    assert "labels/train" not in unfixed(project, project.write("sample_configs/ultralytics/mine.yaml", text))
