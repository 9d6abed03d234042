"""What `detcheck new` writes for each framework. How it finds the data is in tests/datasets/test_layouts.py."""

import ast
import json
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import detcheck
from detcheck.config.writing import python_literal, yaml_block
from tests.support.exports import DETECTRON2, PADDLE, coco, voc

ZOO_MODEL = "COCO-Detection/retinanet_R_50_FPN_1x"


def write_export(edit=None, top="export"):
    coco("train", "train.json", "images", edit=edit, top=top)
    coco("val", "val.json", "images", edit=edit, top=top)


def without_masks(data):
    for annotation in data["annotations"]:
        annotation["segmentation"] = []


def with_fifth_class(data):
    data["categories"].append({"id": 9, "name": "star"})
    data["annotations"][0]["category_id"] = 9


def new(project, base, output, *options, folder="export"):
    """Require a clean and complete check, and return what was printed."""
    status, text, error = project.run("new", base, folder, "--output", output, *options)
    assert (status, error) == (0, ""), text
    assert "checks that ran: config, classes, annotations, images" in text
    return text


def refusal(project, base, output):
    before = sorted(Path().rglob("*"))
    status, text, error = project.run("new", base, "export", "--output", output)
    assert (status, text, sorted(Path().rglob("*"))) == (2, "", before)
    assert "internal error" not in error
    return error


def resolved(project, path):
    return json.loads(project.run("resolve", path, "--format", "json")[1])["resolved"]


def test_a_paddle_config(project, snapshot):
    write_export(with_fifth_class)
    text = new(project, PADDLE, "configs/mine.yml")
    assert "to train, run: python tools/train.py -c configs/mine.yml --eval\n" in text
    assert Path("configs/mine.yml").read_text() == snapshot


def test_class_counts_of_modules_and_operators_are_set_too(project):
    write_export(with_fifth_class)
    operators = "[Decode: {}, Permute: {}, Gt2CenterNetTarget: {down_ratio: 4}]"
    base = project.config(f"YOLOv3Head: {{num_classes: 4}}\nTrainReader: {{sample_transforms: {operators}}}")
    project.run("new", base, "export", "--output", "child.yml")
    config = resolved(project, "child.yml")
    assert (config["num_classes"], config["YOLOv3Head"]["num_classes"]) == (5, 5)
    expected = [{"Decode": {}}, {"Permute": {}}, {"Gt2CenterNetTarget": {"down_ratio": 4, "num_classes": 5}}]
    assert config["TrainReader"]["sample_transforms"] == expected


def test_a_voc_base_gets_the_metric_and_the_fields_of_coco(project):
    write_export()
    new(project, project.config(model="voc"), "child.yml")
    config = resolved(project, "child.yml")
    assert (config["metric"], config["EvalDataset"]["!"]) == ("COCO", "COCODataSet")
    assert "label_list" not in config["TrainDataset"]
    assert config["EvalDataset"]["data_fields"] == ["image"]


def test_a_tagged_section_keeps_its_other_arguments(project):
    write_export()
    base = project.config("TrainDataset: !COCODataSet {repeat: 2, data_fields: [image, gt_bbox, gt_class, gt_poly]}")
    new(project, base, "child.yml")
    section = resolved(project, "child.yml")["TrainDataset"]
    assert (section["repeat"], section["data_fields"]) == (2, ["image", "gt_bbox", "gt_class"])


def test_masks_are_loaded_for_a_mask_model(project):
    write_export()
    new(project, project.config(model="mask"), "child.yml")
    assert "gt_poly" in resolved(project, "child.yml")["TrainDataset"]["data_fields"]


def test_a_mask_model_on_boxes_needs_a_decision(project):
    write_export(without_masks)
    for base in (project.config(model="mask"), DETECTRON2):
        assert "the model learns from masks, but" in refusal(project, base, "child.yml")


def test_the_batch_fits_a_tiny_dataset(project):
    write_export()
    text = new(project, project.config("TrainReader: {batch_size: 16, drop_last: true}"), "child.yml")
    assert "the batch size is 4 in place of 16" in text


@pytest.mark.parametrize(
    ("base", "output"), [(PADDLE, "a.yml"), (DETECTRON2, "a.yaml"), (DETECTRON2, "a.py"), (f"{ZOO_MODEL}.py", "a.py")]
)
def test_without_a_validation_set_the_command_does_not_evaluate(project, base, output):
    coco("train", "result.json", "images")
    text = new(project, base, output)
    assert "decide: no validation set was found" in text
    command = text.partition("to train, run: ")[2].partition("\n")[0]
    assert "--eval" not in command
    assert "1 dataset (4 images" in project.run("--", *command.split())[1]


def test_a_detectron2_config_with_its_script(project, snapshot):
    write_export(with_fifth_class)
    assert "to train, run: python configs/mine_train.py\n" in new(project, DETECTRON2, "configs/mine.yaml")
    assert Path("configs/mine.yaml").read_text() == snapshot
    assert Path("configs/mine_train.py").read_text() == snapshot


@pytest.mark.parametrize(("output", "script"), [("a.py", "a.py"), ("a.yaml", "a_train.py")])
def test_a_name_in_the_model_zoo(project, output, script):
    write_export()
    new(project, f"{ZOO_MODEL}.yaml", output)
    model = resolved(project, script)["MODEL"]
    assert (model["META_ARCHITECTURE"], model["RETINANET"]["NUM_CLASSES"]) == ("RetinaNet", 4)


def test_a_lazy_config(project):
    write_export()
    new(project, "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.py", "configs/first.py")
    assert "box_predictor" not in Path("configs/first.py").read_text()
    head = resolved(project, "configs/first.py")["model"]["roi_heads"]
    assert (head["num_classes"], head["box_predictor"]["num_classes"]) == (4, 4)

    with open("configs/first.py", "a") as file:
        file.write("model.roi_heads.box_predictor.num_classes = 4\n")
    write_export(with_fifth_class, top="other")
    new(project, "configs/first.py", "second.py", folder="other")
    assert resolved(project, "second.py")["model"]["roi_heads"]["box_predictor"]["num_classes"] == 5


def test_rle_masks_are_loaded_as_bitmasks(project):
    def with_rle(data):
        annotation = data["annotations"][0]
        image = next(image for image in data["images"] if image["id"] == annotation["image_id"])
        annotation["bbox"] = [0, 0, image["width"], image["height"]]
        annotation["area"] = image["width"] * image["height"]
        annotation["segmentation"] = {"size": [image["height"], image["width"]], "counts": [0, annotation["area"]]}

    write_export(with_rle)
    new(project, DETECTRON2, "a.py")
    assert resolved(project, "a.py")["INPUT"]["MASK_FORMAT"] == "bitmask"


def test_keypoints_get_their_names_and_flips(project):
    def with_keypoints(data):
        for category in data["categories"]:
            category["keypoints"] = ["top", "left_corner", "right_corner"]
        for annotation in data["annotations"]:
            annotation.update(keypoints=[*annotation["bbox"][:2], 2] * 3, num_keypoints=3)

    write_export(with_keypoints)
    assert "it has 17 keypoints" in refusal(project, project.yacs("MODEL: {KEYPOINT_ON: True}"), "a.py")
    base = project.yacs("MODEL: {KEYPOINT_ON: True, ROI_KEYPOINT_HEAD: {NUM_KEYPOINTS: 3}}")
    Path("export/val.json").unlink()
    new(project, base, "a.py")
    assert '"keypoint_flip_map": [("left_corner", "right_corner")]' in Path("a.py").read_text()


def test_a_project_gets_the_lines_for_its_own_script(project):
    write_export(with_fifth_class)
    base = project.yacs(
        "MODEL:\n  ROI_MASK_HEAD: {NAME: PointRendMaskHead, POINT_HEAD_ON: True}\n  POINT_HEAD: {NUM_CLASSES: 4}"
    )
    assert "own training script" in refusal(project, base, "a.py")
    status, text, _ = project.run("new", base, "export", "--output", "a.yaml")
    assert (status, "add the lines at the top of a.yaml" in text) == (0, True), text
    assert '#   register_coco_instances("my_export_val", {}, "export/val.json"' in Path("a.yaml").read_text()
    assert resolved(project, "a.yaml")["MODEL"]["POINT_HEAD"]["NUM_CLASSES"] == 5


def write_devkit(project):
    voc("123456", "Annotations", "JPEGImages")
    project.write("export/ImageSets/Main/train.txt", "1\n2\n3\n4\n")
    project.write("export/ImageSets/Main/val.txt", "5\n6\n")
    for path in Path("export/JPEGImages").glob("*.png"):
        with Image.open(path) as image:
            image.convert("RGB").save(path.with_suffix(".jpg"))
        path.unlink()


def test_detectron2_reads_the_devkit_layout_by_itself(project):
    write_devkit(project)
    for path in Path("export/Annotations").iterdir():
        text = path.read_text().replace("<difficult>", "<pose>Left</pose><truncated>0</truncated><difficult>")
        project.write(path, text.replace("house", 'it\'s "家"'))
    new(project, f"{ZOO_MODEL}.yaml", "a.py")
    assert 'register_pascal_voc("my_export_val", "export", "val", 2012, CLASSES)' in Path("a.py").read_text()
    assert not list(Path().glob("*.json"))


def test_voc_files_that_detectron2_rejects_are_copied_to_coco(project):
    write_devkit(project)
    assert "their boxes are copied to COCO files" in new(project, f"{ZOO_MODEL}.yaml", "a.py")
    copy = json.loads(Path("a_train.json").read_text())
    names = {category["id"]: category["name"] for category in copy["categories"]}
    first = [(names[item["category_id"]], item["bbox"]) for item in copy["annotations"] if item["image_id"] == 1]
    assert first == [("square", [8, 10, 40, 40]), ("house", [90, 30, 52, 52])]

    project.replace("export/Annotations/1.xml", "<xmin>8<", "<xmin><")
    assert "1.xml" in refusal(project, f"{ZOO_MODEL}.yaml", "b.py")


def test_a_difficult_object_is_trained_on_and_not_scored(project):
    write_devkit(project)
    for path in (Path("export/Annotations", name) for name in ("1.xml", "5.xml")):
        project.write(path, path.read_text().replace("<difficult>0", "<difficult>1", 1))
    project.run("new", f"{ZOO_MODEL}.yaml", "export", "--output", "a.py")
    train, val = (json.loads(Path(f"a_{split}.json").read_text())["annotations"] for split in ("train", "val"))
    assert ([row["iscrowd"] for row in train], [row["iscrowd"] for row in val]) == ([0] * 8, [1, 0, 0, 0])


@pytest.mark.parametrize("name", ["yes", "1.0", "~", "a: b #c", "it's", "数据 é 🐈", 'a"b\nc'])
@pytest.mark.parametrize(("base", "output"), [(PADDLE, "no.yml"), (DETECTRON2, "1.0.yaml")])
def test_odd_folder_names(project, name, base, output):
    if os.name == "nt" and not set(name).isdisjoint(':"'):
        pytest.skip("Windows has no such names")
    write_export(top=f"./{name}")
    new(project, base, f"./{name}/{output}", folder=name)


@given(st.text())
def test_any_text_is_read_back(text):
    written = yaml_block({"key": text, "list": [text, {text[:20]: text}]})
    assert written.isascii()
    assert yaml.safe_load(written) == {"key": text, "list": [text, {text[:20]: text}]}
    assert ast.literal_eval(python_literal((text,))) == (text,)


def test_paths_are_relative_to_the_root_and_to_the_real_folder_of_the_config(project):
    write_export()
    Path("run/deep/er").mkdir(parents=True)
    Path("run/configs").symlink_to("deep/er", target_is_directory=True)
    text = new(project, PADDLE, "run/configs/mine.yml", "--root", "run")
    assert "to train, run in run: python tools/train.py -c configs/mine.yml --eval" in text
    config = yaml.safe_load(Path("run/configs/mine.yml").read_text())
    assert (config["_BASE_"], config["TrainDataset"]["dataset_dir"]) == ([f"../../../{PADDLE}"], "../export")


@pytest.mark.parametrize("existing", ["a.yaml", "a_train.py"])
def test_nothing_is_overwritten(project, existing):
    write_export()
    project.write(existing, "mine")
    assert f"{existing} exists" in refusal(project, DETECTRON2, "a.yaml")
    assert Path(existing).read_text() == "mine"


def test_nothing_is_written_through_a_broken_link(project):
    write_export()
    Path("a.yml").symlink_to("target.yml")
    assert "a.yml exists" in refusal(project, PADDLE, "a.yml")


def test_a_failure_to_write_leaves_nothing(project):
    write_export()
    name = "x" * 250  # that of the script is longer than a file name may be
    assert "cannot be written" in refusal(project, DETECTRON2, f"configs/new/{name}.yaml")


def test_errors_in_the_data_give_status_1(project):
    write_export(lambda data: data["annotations"][0].pop("iscrowd"))
    status, text, _ = project.run("new", PADDLE, "export", "--output", "a.yml")
    assert (status, "error[missing-field]" in text) == (1, True)
    assert detcheck.check("a.yml").errors


@pytest.mark.parametrize(
    ("base", "output", "expected"),
    [
        (PADDLE, "a.py", "end in .yml or .yaml"),
        (DETECTRON2, "a.txt", "must end in .yaml"),
        (f"{ZOO_MODEL}.py", "a.yaml", "must end in .py"),
        ("retinanet_R_50_FPN_1x.yaml", "a.py", f"did you mean {ZOO_MODEL}.yaml?"),
        ("export", "a.yml", "is not a config"),
        ("sample_configs/paddle/_base_/shapes_coco.yml", "a.yml", "it is a fragment"),
        ("sample_configs/paddle/static_too_few_classes.yml", "a.yml", "static graph"),
        ("sample_configs/tfod/valid.config", "a.config", "does not write configs for"),
        ("sample_configs/detectron2/nested_polygon.ipynb", "a.py", "not a whole config"),
        ("COCO-PanopticSegmentation/panoptic_fpn_R_50_1x.yaml", "a.py", "more than the boxes"),
        ("COCO-Detection/fast_rcnn_R_50_FPN_1x.yaml", "a.py", "precomputed proposals"),
    ],
)
def test_bases_and_outputs_that_do_not_fit(project, base, output, expected):
    write_export()
    assert expected in refusal(project, base, output)
