"""Semantic and panoptic labels. The verdicts in `CASES` are those of Detectron2 0.6, where it can run the script."""

import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import detcheck
from detcheck.datasets import cache, store
from detcheck.datasets.images import check as image_check
from tests.support.segmentation import (
    HEADER,
    NAMES,
    PANOPTIC,
    SEMANTIC,
    TRAIN,
    edit_json,
    evaluate,
    save,
    stripes,
    with_palette,
    write_datasets,
)

SCORED = SEMANTIC + TRAIN + evaluate("SemSegEvaluator")
COLORS = [0, 0, 0, 128, 0, 0, 0, 128, 0]


def labels(*values, dtype=np.uint8):
    return lambda: save(stripes(values, dtype))


def rename(folder, old, new, names=NAMES):
    def change():
        for name in names:
            Path(folder, old.format(name)).rename(Path(folder, new.format(name)))

    return change


def images_as_png():
    rename("images", "{}.jpg", "{}.png")()
    Path("objects.json").write_text(Path("objects.json").read_text().replace(".jpg", ".png"))


def empty_image_with_a_wrong_label():
    edit_json("objects.json", lambda coco: coco["annotations"].pop(0))
    save(stripes([0, 77]), names=["1"])


def one_image_ignored():
    save(stripes([255]), names=["2"])


def nothing():
    pass


# The script, a change of the files, the findings, and a part of the report.
CASES = {
    "valid": (SCORED, nothing, "", ""),
    "valid panoptic": (PANOPTIC + TRAIN + evaluate("SemSegEvaluator"), nothing, "", ""),
    "only stuff": (
        PANOPTIC + 'name = "yard_stuffonly"\ncfg.MODEL.META_ARCHITECTURE = "SemanticSegmentor"\n'
        "cfg.MODEL.ROI_HEADS.NUM_CLASSES = 80" + TRAIN,
        nothing,
        "",
        "",
    ),
    "one class short": (
        PANOPTIC.replace("CLASSES = 3", "CLASSES = 2") + TRAIN,
        nothing,
        "error semantic-class-count",
        "stands for all things",
    ),
    "category ids": (PANOPTIC + TRAIN, labels(0, 92, 93), "error invalid-label-value", "these are category ids"),
    "gray levels": (SCORED, labels(0, 100, 200), "error invalid-label-value", "values 100 and 200, outside 0..2"),
    "from one": (SEMANTIC + TRAIN, labels(1, 2, 3), "error invalid-label-value", "the labels start at 1"),
    "black and white": (SEMANTIC + TRAIN, labels(0, 255), "error invalid-label-value", "learns only class 0"),
    "one bit": (SEMANTIC + TRAIN, labels(0, 1, dtype=bool), "error invalid-label-value", "0 and 255"),
    "all ignored": (SEMANTIC + TRAIN, labels(255), "error invalid-label-value", "NaN"),
    "one image ignored": (SEMANTIC + TRAIN, one_image_ignored, "", ""),
    "one image ignored, alone in its batch": (
        SEMANTIC + "cfg.SOLVER.IMS_PER_BATCH = 1" + TRAIN,
        one_image_ignored,
        "warning invalid-label-value",  # an error if the version of PyTorch is known
        "1 of 3 label images in stuff has only the ignored value",
    ),
    "another ignore value": (
        SEMANTIC + "cfg.MODEL.SEM_SEG_HEAD.IGNORE_VALUE = 0" + TRAIN,
        nothing,
        "error invalid-label-value",
        "set MODEL.SEM_SEG_HEAD.IGNORE_VALUE to 255",
    ),
    "another ignore_label": (
        SCORED.replace("ignore_label=255", "ignore_label=0"),
        nothing,
        "error invalid-label-value",
        "use the same value for both",
    ),
    "no ignore_label": (SCORED.replace(", ignore_label=255", ""), nothing, "error invalid-metadata", "ignore_label"),
    "ignore_label twice": (
        PANOPTIC.replace("metadata = {", 'metadata = {"ignore_label": 255, ') + TRAIN,
        nothing,
        "error invalid-argument",
        "sets itself",
    ),
    "no id for the things": (
        PANOPTIC.replace("0: 0, ", "") + TRAIN + evaluate("SemSegEvaluator"),
        labels(0, 0, 0, 0, 0, 1),
        "error invalid-metadata",
        "class index 0",
    ),
    "extra classes": (
        SEMANTIC.replace("CLASSES = 3", "CLASSES = 54") + TRAIN,
        nothing,
        "warning semantic-class-count",
        "3 semantic classes",
    ),
    "extra classes, scored": (SCORED.replace("CLASSES = 3", "CLASSES = 54"), nothing, "error semantic-class-count", ""),
    "colors": (SCORED, labels((0, 0, 0), (128, 0, 0)), "error invalid-label-image", "in color"),
    "gray in three channels": (SEMANTIC + TRAIN, labels((0, 0, 0), (1, 1, 1), (2, 2, 2)), "", ""),
    "gray in three channels, scored": (SCORED, labels((0, 0, 0), (2, 2, 2)), "error invalid-label-image", "channels"),
    "color palette": (SCORED, lambda: save(with_palette([0, 1, 2], COLORS)), "error invalid-label-image", "palette"),
    "neutral palette": (SCORED, lambda: save(with_palette([0, 1, 2], [0, 0, 0, 1, 1, 1, 2, 2, 2])), "", ""),
    "gray palette": (
        SCORED,
        lambda: save(with_palette([0, 1, 2], [0, 0, 0, 2, 2, 2, 255, 255, 255])),
        "warning invalid-label-image",
        "gray palette",
    ),
    "16 bits": (SCORED, labels(0, 1, 2, dtype=np.uint16), "", ""),
    "16 bits with ignored pixels": (SEMANTIC + TRAIN, labels(0, 1, 65535, dtype=np.uint16), "", ""),
    "16 bits, clipped": (
        SEMANTIC + TRAIN,
        labels(0, 1, 300, dtype=np.uint16),
        "error invalid-label-image",
        "above 255",
    ),
    "JPEG": (
        SEMANTIC + TRAIN,
        lambda: save(stripes([0, 1, 1]), format="JPEG", quality=100),
        "warning invalid-label-image",
        "JPEG",
    ),
    "another size": (
        SCORED,
        lambda: save(stripes([0, 1], width=40), names=["2"]),
        "error invalid-label-image",
        "40 x 32",
    ),
    "another size, panoptic": (
        PANOPTIC + TRAIN,
        lambda: save(stripes([0, 1], width=40), names=["2"]),
        "error invalid-label-image",
        "the image 48 x 32",
    ),
    "not an image": (SCORED, lambda: Path("stuff/2.png").write_text("<html>"), "error invalid-label-image", "web page"),
    "broken photo": (SCORED, lambda: Path("images/2.jpg").write_text("no"), "error unreadable-image", "2.jpg"),
    "one label missing": (SCORED, Path("stuff/2.png").unlink, "warning unpaired-label-image", "no 2.png"),
    "one label missing, panoptic": (PANOPTIC + TRAIN, Path("stuff/2.png").unlink, "error unpaired-label-image", ""),
    "one renamed": (SCORED, rename("stuff", "{}.png", "{}5.png", ["10"]), "", ""),
    "shifted": (SCORED, rename("stuff", "{}.png", "3.png", ["1"]), "error unpaired-label-image", "sorted order"),
    "endings that sort differently": (
        SCORED,
        rename("stuff", "{}.png", "{}_mask.png"),
        "error unpaired-label-image",
        "its own is 1_mask.png",
    ),
    "a common start": (SCORED, rename("stuff", "{}.png", "mask_{}.png"), "", ""),
    "upper case": (SCORED, rename("stuff", "{}.png", "m{}.PNG"), "error unreadable-annotations", "1.PNG"),
    "PNG photos": (SCORED, images_as_png, "error empty-split", 'does not end in "jpg"'),
    "PNG photos, named": (SCORED.replace('"images")', '"images", image_ext="png")'), images_as_png, "", ""),
    "one folder for both": (
        SCORED.replace('"stuff", "images")', '"images", "images", gt_ext="_mask.png", image_ext=".png")'),
        lambda: (images_as_png(), save(stripes([0, 1]), "images", suffix="_mask.png")),
        "",
        "",
    ),
    "PNG photos, panoptic": (PANOPTIC + TRAIN, images_as_png, "error unpaired-label-image", 'does not end in "jpg"'),
    "no label folder": (PANOPTIC + TRAIN, lambda: shutil.rmtree("stuff"), "error missing-dataset", "label folder"),
    "a dropped image": (
        PANOPTIC + "cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS = True" + TRAIN,
        empty_image_with_a_wrong_label,
        "warning left-out",
        "",
    ),
    "only objects": (
        PANOPTIC + 'name = "cats"\nregister_coco_instances(name, {}, "objects.json", "images")' + TRAIN,
        nothing,
        "error missing-labels",
        "no semantic label images",
    ),
    "no objects": (PANOPTIC + 'name = "yard_stuffonly"' + TRAIN, nothing, "error missing-labels", "no objects"),
    "the standard panoptic format": (
        PANOPTIC + 'name = "whole"\nmetadata["thing_dataset_id_to_contiguous_id"] = {1: 0}\n'
        'register_coco_panoptic(name, metadata, "images", "panoptic", "panoptic.json")' + TRAIN,
        nothing,
        "error missing-labels",
        "does not read",
    ),
}


def segments(edit):
    return lambda: edit_json("panoptic.json", lambda coco: edit(coco["annotations"][0]["segments_info"]))


def noise_for_segments():
    save(Image.frombytes("RGB", (96, 64), np.random.default_rng(0).bytes(96 * 64 * 3)), "panoptic")
    save(Image.new("RGB", (96, 64)), "images", suffix=".jpg")
    save(Image.new("L", (96, 64), 1))
    edit_json("objects.json", lambda coco: [image.update(width=96, height=64) for image in coco["images"]])


# These follow the source of panopticapi.
PANOPTIC_CASES = {
    "valid": (nothing, "", ""),
    "an extra segment": (
        segments(lambda listed: listed.append({**listed[0], "id": 9})),
        "warning invalid-label-image",
        "only segments_info has 9",
    ),
    "an unlisted segment": (segments(list.pop), "warning invalid-label-image", "only the pixels have 257"),
    "no area": (segments(lambda listed: listed[0].pop("area")), "error invalid-label-image", "entry 1"),
    "blue and red swapped": (
        lambda: save(stripes([(0, 0, 7), (0, 1, 1)]), "panoptic"),
        "error invalid-label-image",
        "PQ 0",
    ),
    "thousands of colors": (
        noise_for_segments,
        "warning invalid-label-image",
        "over 4,096 colors",
    ),
    "gray": (lambda: save(stripes([7, 0]), "panoptic"), "error invalid-label-image", "not in RGB"),
    "a missing file": (Path("panoptic/2.png").unlink, "error unpaired-label-image", "2.png"),
    "the file of the objects": (
        lambda: shutil.copy("objects.json", "panoptic.json"),
        "error unreadable-annotations",
        "not a panoptic COCO file",
    ),
    "not JSON": (lambda: Path("panoptic.json").write_text('{"a":\n'), "error unreadable-annotations", "json:2:1"),
    "no file": (Path("panoptic.json").unlink, "error missing-dataset", "panoptic file"),
}


@pytest.fixture(autouse=True)
def datasets(project):
    write_datasets()


def expect(project, expected, script, shown="", **options):
    report = project.expect(expected, path=project.write("train.py", HEADER + script), **options)
    assert shown in " ".join(report.to_text().split())
    return report


def classes_status(report):
    return report.coverage["train.py"].names()["classes"]


@pytest.mark.parametrize("case", CASES)
def test_semantic_labels(project, case):
    script, change, expected, shown = CASES[case]
    change()
    expect(project, expected, script, shown)


@pytest.mark.parametrize("case", PANOPTIC_CASES)
def test_the_panoptic_evaluator(project, case):
    change, expected, shown = PANOPTIC_CASES[case]
    change()
    expect(project, expected, PANOPTIC + TRAIN + evaluate("COCOPanopticEvaluator"), shown)
    expect(project, "", PANOPTIC + TRAIN)


@pytest.mark.parametrize("script", [SCORED, PANOPTIC + TRAIN])
def test_valid_labels_are_a_complete_check(project, script):
    report = expect(project, "", script)
    assert not report.warnings
    assert [item.check for item in report.skipped if item.check != "weights"] == []
    assert classes_status(report) == "ran"


def test_with_your_own_mapper_a_value_out_of_range_is_a_warning(project):
    trainer = """
from detectron2.data import build_detection_train_loader
from my_library import mapper
class Trainer(DefaultTrainer):
    @classmethod
    def build_train_loader(cls, cfg):
        return build_detection_train_loader(cfg, mapper=mapper)
"""
    script = SEMANTIC + trainer + TRAIN.replace("DefaultTrainer", "Trainer")
    save(with_palette([0, 1, 2], COLORS))
    expect(project, "", script)
    save(stripes([0, 9]))
    expect(project, "warning invalid-label-value", script, "unless your own code")
    save(stripes([0, 1]))
    Path("stuff/2.png").write_text("no")
    expect(project, "warning invalid-label-image", script, "unless your own code")
    save(stripes([(0, 0, 0), (128, 0, 0)]))
    assert classes_status(expect(project, "", script, "label images in color")) == "partly"


def test_a_project_is_assumed_to_choose_its_evaluator_by_the_type_of_the_dataset(project):
    text = "MODEL: {META_ARCHITECTURE: SemanticSegmentor, SEM_SEG_HEAD: {NUM_CLASSES: 150}, BACKBONE: {NAME: D2Swin}}"
    text += "\nDATASETS: {TEST: [ade20k_sem_seg_val]}"
    root = Path("datasets/ADEChallengeData2016")
    shutil.copytree("images", root / "images/validation")
    save(stripes([0, 200]), root / "annotations_detectron2/validation")
    report = detcheck.check(project.write("project.yaml", text), mode="eval")
    (finding,) = [finding for finding in report.findings if finding.rule == "invalid-label-value"]
    assert finding.severity == "warning"


def test_black_and_white_masks_may_be_the_negative_examples_of_another_set(project):
    save(stripes([0, 255]), "empty")
    script = SEMANTIC + 'DatasetCatalog.register("empty", lambda: load_sem_seg("empty", "images"))'
    expect(project, "warning invalid-label-value", script + TRAIN.replace("(name,)", '(name, "empty")'))


def test_the_totals_count_each_dataset_once(project):
    panoptic = project.write("panoptic.py", HEADER + PANOPTIC + TRAIN + evaluate("COCOPanopticEvaluator"))
    report = detcheck.check(panoptic)
    assert (report.datasets, report.images, report.annotations) == (1, 3, 3)

    shutil.copytree("images", "other")
    semantic = project.write("semantic.py", HEADER + SEMANTIC.replace('"images"', '"other"') + TRAIN)
    report = detcheck.check(panoptic, semantic)
    assert (report.datasets, report.images, report.annotations) == (2, 6, 3)


def test_the_dataset_option_does_not_show_that_there_are_no_label_images(project):
    report = project.expect_yacs("", "MODEL: {META_ARCHITECTURE: PanopticFPN}")
    assert "--dataset does not name the label images" in report.to_text()


def test_a_segment_needs_a_class_index(project):
    script = CASES["the standard panoptic format"][0].replace("{1: 0}", "{5: 0}")
    expect(project, "error invalid-metadata, error missing-labels", script, "category_id 1")


def test_labels_that_the_script_writes_are_not_expected_before(project):
    for path in Path("stuff").iterdir():
        path.unlink()
    script = 'import os\nos.system("python make_labels.py")' + SEMANTIC + TRAIN
    expect(project, "warning incomplete-check", script, "has no label images")


def test_without_images_the_values_are_listed_as_not_checked(project):
    save(stripes([0, 9]))
    report = expect(project, "", SEMANTIC + TRAIN, images="off")
    assert not report.findings
    assert classes_status(report) == "not-checked"


def test_a_time_limit_is_reported(project, monkeypatch):
    monkeypatch.setattr(store, "HEADER_SECONDS", -1)
    save(stripes([0, 9]))
    report = expect(project, "", PANOPTIC + TRAIN, "3 of 3 label images")
    assert classes_status(report) == "partly"
    expect(project, "error invalid-label-value", PANOPTIC + TRAIN, images="all")


def test_cached_values_follow_the_files_and_workers_agree(project, monkeypatch):
    monkeypatch.setattr(cache, "MIN_READ_SECONDS", -1)
    monkeypatch.setattr(image_check, "PARALLEL_THRESHOLD", 0)
    save(stripes([0, 9]), names=["2"])
    time.sleep(0.1)  # a file that has just been written is not cached
    expect(project, "error invalid-label-value", SEMANTIC + TRAIN, "1 of 3")
    with monkeypatch.context() as without_time:
        without_time.setattr(store, "HEADER_SECONDS", -1)
        expect(project, "error invalid-label-value", SEMANTIC + TRAIN, "1 of 3")
    save(stripes([0, 8]), names=["1"])
    Path("stuff/2.png").unlink()
    expect(project, "error invalid-label-value, warning unpaired-label-image", SEMANTIC + TRAIN, "the value 8,")


SEMANTIC_YAML = "MODEL: {META_ARCHITECTURE: SemanticSegmentor, SEM_SEG_HEAD: {NUM_CLASSES: %d, IN_FEATURES: [p3]}}\n"


def test_ade20k_must_be_prepared(project):
    text = SEMANTIC_YAML % 150 + "DATASETS: {TRAIN: [ade20k_sem_seg_train], TEST: []}"
    root = Path("datasets/ADEChallengeData2016")
    shutil.copytree("images", root / "images/training")
    project.expect_yacs("error missing-dataset", text)
    save(stripes([0, 3, 150]), root / "annotations_detectron2/training")
    project.expect_yacs("error invalid-label-value", text)
    save(stripes([255, 2, 149]), root / "annotations_detectron2/training")
    project.expect_yacs("", text)
    project.expect_yacs("error semantic-class-count", text.replace("150", "20"))
    project.expect_yacs("error semantic-class-count", text.replace("150", "20"), data=False)


def test_a_config_that_names_only_a_test_set_may_be_for_an_evaluation(project):
    project.write("base.yaml", "_BASE_: sample_configs/detectron2/valid.yaml\nDATASETS: {TRAIN: [coco_2017_train]}")
    text = "_BASE_: base.yaml\n" + SEMANTIC_YAML % 150 + "DATASETS: {TEST: [ade20k_sem_seg_val]}"
    path = project.write("scores.yaml", text)
    project.expect("warning missing-labels", path=path, data=False)
    project.expect("error missing-labels", path=path, data=False, mode="train")
    project.expect("", path=path, data=False, mode="eval")


def test_cityscapes_needs_its_train_ids(project):
    text = SEMANTIC_YAML % 19 + "DATASETS: {TRAIN: [cityscapes_fine_sem_seg_train], TEST: []}"
    save(stripes([(9, 9, 9)]), "datasets/cityscapes/leftImg8bit/train/ulm", suffix="_leftImg8bit.png")
    save(stripes([0, 33]), "datasets/cityscapes/gtFine/train/ulm", suffix="_gtFine_labelIds.png")
    assert "createTrainIdLabelImgs" in project.expect_yacs("error unpaired-label-image", text).to_text()
    save(stripes([0, 18]), "datasets/cityscapes/gtFine/train/ulm", suffix="_gtFine_labelTrainIds.png")
    project.expect_yacs("", text)


def test_a_lazy_config(project):
    imports = [line for line in HEADER.splitlines(keepends=True) if "Trainer" not in line and "get_cfg" not in line]
    registration = "".join(imports) + PANOPTIC.partition("cfg = ")[0]
    text = f"""{registration}
from detectron2.config import LazyCall as L
model = model_zoo.get_config("common/models/panoptic_fpn.py").model
dataloader = model_zoo.get_config("common/data/coco.py").dataloader
train = model_zoo.get_config("common/train.py").train
optimizer = model_zoo.get_config("common/optim.py").SGD
lr_multiplier = model_zoo.get_config("common/coco_schedule.py").lr_multiplier_1x
dataloader.train.dataset.names = dataloader.test.dataset.names = "yard_separated"
dataloader.evaluator = L(SemSegEvaluator)(dataset_name="${{..test.dataset.names}}")
model.roi_heads.num_classes = 1
model.sem_seg_head.num_classes = 3
"""
    path = project.write("lazy.py", text)
    project.expect("", path=path)
    project.expect("error semantic-class-count", path=path, overrides=["model.sem_seg_head.num_classes=2"])
    save(stripes([(0, 0, 0), (1, 1, 1)]))
    project.expect("error invalid-label-image", path=path)
