"""Which splits and image folders `detcheck new` and `detcheck stats` find in a dataset folder."""

import json
from pathlib import Path

import pytest

import detcheck
from tests.support.exports import PADDLE, coco, voc

COCO_LAYOUTS = {
    "coco": ("annotations/instances_train2017.json", "train2017", "annotations/instances_val2017.json", "val2017"),
    "roboflow": ("train/_annotations.coco.json", "train", "valid/_annotations.coco.json", "valid"),
    "cvat": (
        "annotations/instances_Train.json",
        "images/Train",
        "annotations/instances_Validation.json",
        "images/Validation",
    ),
    "one image folder": ("train.json", "images", "val.json", "images"),
    "images beside the files": ("myTrainSet.json", ".", "myValSet.json", "."),
    "chinese": ("训练集.json", "图片", "验证集.json", "图片"),
}


def new(project, *options):
    return project.run("new", PADDLE, "export", "--output", "mine.yml", *options)


def chosen(project, *options):
    """Return the annotations and the image folder of the training set, and then those of the evaluation set."""
    status, text, error = new(project, *options)
    assert status == 0, text + error
    config = json.loads(project.run("resolve", "mine.yml", "--format", "json")[1])["resolved"]
    return tuple(config[name][key] for name in ("TrainDataset", "EvalDataset") for key in ("anno_path", "image_dir"))


def refusal(project, *options):
    status, text, error = new(project, *options)
    assert (status, text, list(Path().glob("mine*"))) == (2, "", [])
    return error.replace("\\", "/")


@pytest.mark.parametrize("layout", COCO_LAYOUTS.values(), ids=COCO_LAYOUTS)
def test_coco_layouts(project, layout):
    coco("train", *layout[:2])
    coco("val", *layout[2:])
    assert chosen(project) == layout
    found = detcheck.stats("export")
    assert [(Path(item["path"]).name, item["images"], item["defects"]) for item in found.datasets] == [
        (Path(layout[0]).name, 4, []),
        (Path(layout[2]).name, 2, []),
    ]
    assert not found.skipped


def test_splits_that_number_their_images_alike_keep_their_own_folders(project):
    coco("train", "train.json", "train")
    coco("val", "val.json", "val")
    coco("val", "unused/val.txt", "train")
    Path("export/val/6.png").unlink()
    assert chosen(project) == ("train.json", "train", "val.json", "val")


def test_the_other_files_of_the_coco_download_are_not_candidates(project):
    layout = COCO_LAYOUTS["coco"]
    for split in ("train", "val"):
        for task in ("instances", "captions", "person_keypoints"):
            coco(split, f"annotations/{task}_{split}2017.json", f"{split}2017")
    assert chosen(project) == layout


@pytest.mark.parametrize("prefix", ["images/", "./images/", "../export/images/"])
def test_file_names_with_a_folder(project, prefix):
    coco("train", "result.json", "images", prefix=prefix)
    assert chosen(project)[:2] == ("result.json", ".")


@pytest.mark.parametrize("prefix", ["/data/upload/1/", "../../media/upload/1/", "upload\\1\\"])
def test_the_file_names_of_label_studio_get_a_command_that_repairs_them(project, prefix):
    coco("train", "result.json", "images", prefix=prefix)
    command = refusal(project).partition("run: detcheck ")[2].split()
    assert project.run(*command)[0] == 0
    assert chosen(project)[:2] == ("result.repaired.json", "images")


def test_the_last_of_two_repairs_is_preferred(project):
    original = coco("train", "result.json", "images", prefix="/data/upload/1/")
    project.run("repair", original, "--output", "export/result.repaired.json")
    project.run(*refusal(project).partition("run: detcheck ")[2].split())
    assert chosen(project)[:2] == ("result.repaired-2.json", "images")


@pytest.mark.parametrize("folder", ["repaired", "out"])
def test_the_output_of_repair_is_preferred(project, folder):
    def zero_id(data):
        data["annotations"][0]["id"] = 0

    files = [coco("train", "train/_annotations.coco.json", "train", edit=zero_id)]
    files.append(coco("val", "valid/_annotations.coco.json", "valid", edit=zero_id))
    assert project.run("repair", *files, "--output", f"export/{folder}")[0] == 0
    name = "_annotations.coco.json"
    assert chosen(project) == (f"{folder}/train/{name}", "train", f"{folder}/valid/{name}", "valid")


def test_two_training_sets_need_a_decision_and_the_validation_set_follows_it(project):
    for version in ("v1", "v2"):
        coco("train", f"{version}/train.json", f"{version}/images")
        coco("val", f"{version}/val.json", f"{version}/images")
    assert "may be export/v1/train.json or export/v2/train.json; choose one with --train" in refusal(project)
    assert chosen(project, "--train", "export/v2/train.json") == (
        "v2/train.json",
        "v2/images",
        "v2/val.json",
        "v2/images",
    )


def test_two_image_folders_need_a_decision(project):
    coco("train", "train.json", "day")
    coco("train", "train.json", "night")
    assert "may be in export/day or export/night; name their folder with --train-images" in refusal(project)
    assert chosen(project, "--train-images", "export/night")[:2] == ("train.json", "night")


def test_missing_images_stop_new_but_not_stats(project):
    coco("train", "train.json", "../elsewhere")
    assert 'such as "1.png", are not in export' in refusal(project)
    found = detcheck.stats("export")
    assert (found.datasets[0]["annotations"], len(found.skipped)) == (8, 1)
    assert chosen(project, "--train-images", "elsewhere")[:2] == ("train.json", "../elsewhere")


def test_other_json_files_are_skipped(project):
    coco("train", "train.json", "images")
    for name, content in {"train_ids.json": "[1, 2]", "val_log.json": "{}", "meta.json": '{"epochs": 3}'}.items():
        project.write(f"export/{name}", content)
    assert chosen(project)[:2] == ("train.json", "images")


def test_a_test_set_is_used_only_without_a_validation_set(project):
    coco("train", "train.json", "images")
    coco("val", "test.json", "images")
    assert "test.json is named like a test set, and is used for validation" in new(project)[1]
    Path("mine.yml").unlink()
    coco("val", "val.json", "images")
    assert chosen(project)[2] == "val.json"


def test_a_copy_of_the_training_set_is_not_taken_for_a_validation_set(project):
    coco("train", "train.json", "images")
    coco("train", "val.json", "images")
    assert "decide: no validation set was found" in new(project)[1]


@pytest.mark.parametrize("content", ["", '{"images": [', "version https://git-lfs.github.com/spec/v1\n"])
def test_a_broken_validation_file_is_not_skipped(project, content):
    coco("train", "train.json", "images")
    project.write("export/val.json", content)
    assert "export/val.json" in refusal(project)
    found = detcheck.stats("export")
    assert (len(found.datasets), len(found.skipped)) == (1, 1)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("1.json", '{"shapes": [], "imagePath": "1.png"}', "a labelme file, not COCO JSON or Pascal VOC XML; convert"),
        ("via.json", '{"1.png": {"filename": "1.png", "regions": []}}', "from VIA again, in the COCO format"),
        ("labels/1.txt", "0 0.5 0.5 0.1 0.1\n", "a YOLO label file"),
        ("annotations.xml", "<annotations><version>1.1</version></annotations>", "a CVAT XML file"),
        ("export.zip", "PK\x03\x04", "a zip archive; unpack it"),
        ("README.txt", "Hello", "has no COCO JSON file and no Pascal VOC XML files"),
    ],
)
def test_other_formats_are_named(project, name, content, expected):
    project.write("export/1.png", (project.data / "images/1.png").read_bytes())
    project.write(f"export/{name}", content)
    assert expected in refusal(project)
    assert expected in project.run("stats", "export")[2]


def listed(name):
    return Path(f"mine_{name}.txt").read_text("utf-8").splitlines()


def test_the_devkit_layout(project):
    voc("123456", "VOC2007/Annotations", "VOC2007/JPEGImages")
    voc("12", "VOC2007/Annotations", "VOC2007/SegmentationClass")
    sets = {
        "train": "1\r\n2\r\n3\r\n4\r\n",
        "val": "5\n6\n\n",
        "trainval": "1\n2\n3\n4\n5\n6\n",
        "house_train": "1  1\n2 -1\n",
    }
    for name, text in sets.items():
        project.write(f"export/VOC2007/ImageSets/Main/{name}.txt", text)
    assert chosen(project) == ("mine_train.txt", "export", "mine_val.txt", "export")
    assert listed("val") == [f"VOC2007/JPEGImages/{name}.png VOC2007/Annotations/{name}.xml" for name in "56"]
    assert listed("labels") == ["diamond", "house", "square", "triangle"]
    assert [item["images"] for item in detcheck.stats("export").datasets] == [4, 6, 2]


def test_xml_files_beside_their_images(project):
    voc("1234", "train", "train")
    voc("56", "valid", "valid")
    Path("export/valid/6.png").rename("export/valid/six.png")
    project.replace("export/valid/6.xml", "<size>", "<filename>six.png</filename><size>")
    chosen(project)
    assert (len(listed("train")), listed("val")) == (4, ["valid/5.png valid/5.xml", "valid/six.png valid/6.xml"])


def test_stats_points_at_an_xml_file_without_an_image(project):
    voc("1234", "train", "train")
    Path("export/train/4.png").unlink()
    (defect,) = detcheck.stats("export").datasets[0]["defects"]
    assert (defect["defect"], Path(defect["first"]["path"]).name) == ("file-missing", "4.xml")


@pytest.mark.parametrize(("prefix", "root"), [("", "."), ("export/", "..")])
def test_the_lists_of_paddle_are_used_as_they_are(project, prefix, root):
    voc("123456", "xml", "images")
    for name, numbers in {"trainval": "1234", "test": "56"}.items():
        project.write(f"export/{name}.txt", "\n".join(f"{prefix}images/{n}.png {prefix}xml/{n}.xml" for n in numbers))
    project.write("export/label_list.txt", "square\ntriangle\ndiamond\nhouse\n")
    assert chosen(project) == ("trainval.txt", root, "test.txt", root)
    assert [path.name for path in Path().glob("mine*")] == ["mine.yml"]


def test_a_path_with_a_space_cannot_be_in_a_list(project):
    voc("1234", "my labels", "images")
    assert 'cannot have the path "my labels/1.xml"' in refusal(project)
