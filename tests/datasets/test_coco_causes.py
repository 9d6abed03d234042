"""A finding names the real cause, and no fix treats only its symptom."""

import gzip
import json
from pathlib import Path

import pytest

import detcheck
from tests.datasets.test_coco_defects import setting


def in_both(project, edit):
    project.edit_coco("train", edit)
    project.edit_coco("val", edit)


def finding_of(report, rule):
    (finding,) = [finding for finding in report.findings if finding.rule == rule]
    return finding


def repeat_categories(coco):
    coco["categories"] *= 5


@pytest.mark.parametrize(
    ("classes", "rule", "advice"),
    [
        (4, "too-few-classes", "and leave num_classes as it is"),
        (2, "too-few-classes", "then set num_classes: 4"),
        (80, "too-many-classes", "then set num_classes: 4"),
    ],
)
def test_a_repeated_list_is_not_a_class_count(project, classes, rule, advice):
    in_both(project, repeat_categories)
    config = project.config(f"num_classes: {classes}")
    finding = finding_of(detcheck.check(config), rule)
    assert "20 entries: its 4 categories are repeated" in finding.message
    assert finding.place.path.endswith("train.json")
    assert finding.fix.startswith(f"list each category once, {advice}; this command writes repaired copies: ")
    before = Path(config).read_bytes()
    assert project.run("check", "--fix", config)[0] == 1
    assert Path(config).read_bytes() == before


@pytest.mark.parametrize(
    ("extra", "cause"),
    [({"id": 2, "name": "other"}, "the id of another"), ({"id": 9, "name": "square"}, "the name of another")],
)
def test_shared_ids_and_names_get_no_edit(project, extra, cause):
    in_both(project, lambda coco: coco["categories"].insert(0, extra))
    finding = finding_of(detcheck.check(project.config()), "too-few-classes")
    assert cause in finding.message
    assert finding.edit is None
    assert "5" not in finding.fix


def test_detectron2_gets_no_edit_for_a_repeated_list(project):
    in_both(project, repeat_categories)
    finding = finding_of(detcheck.check(project.yacs(), datasets=project.datasets), "too-few-classes")
    assert finding.edit is None
    assert finding.fix.startswith("list each category once")


def test_a_repeated_label_list_gets_no_edit(project):
    project.replace(project.data / "voc/labels.txt", "square\n", "square\nsquare\n")
    assert finding_of(detcheck.check(project.config(model="voc")), "too-few-classes").edit is None


def test_an_unused_parent_category_is_counted(project):
    in_both(project, lambda coco: coco["categories"].insert(0, {"id": 0, "name": "square"}))
    assert finding_of(detcheck.check(project.config()), "too-few-classes").edit.value == 5


def test_a_repeated_list_is_not_recommended_to_another_split(project):
    project.edit_coco("train", repeat_categories)
    finding = finding_of(detcheck.check(project.config("num_classes: 20")), "missing-category")
    assert "list each category once" in finding.fix


def quoting(table, field, rows=slice(None)):
    def edit(coco):
        for row in coco[table][rows]:
            row[field] = str(row[field])

    return edit


@pytest.mark.parametrize("split", ["train", "val"])
@pytest.mark.parametrize("keeps_empty", ["false", "true"])
def test_image_ids_in_quotes_give_one_finding(project, split, keeps_empty):
    project.edit_coco(split, quoting("annotations", "image_id"))
    config = f"TrainDataset: {{allow_empty: {keeps_empty}}}\nEvalDataset: {{allow_empty: {keeps_empty}}}"
    (finding,) = project.expect("error empty-split", config).findings
    assert "image_id of a different type" in finding.message
    assert "without quotes" in finding.fix


def test_the_quotes_may_be_on_the_images(project):
    project.edit_coco("train", quoting("images", "id"))
    (finding,) = project.expect_yacs("error empty-split").findings
    assert "image_id of a different type" in finding.message


def test_an_image_whose_annotations_have_quoted_ids_is_not_called_empty(project):
    project.edit_coco("train", quoting("annotations", "image_id", slice(5, 6)))
    assert "different type" in project.expect("warning dangling-id").findings[0].message


def test_another_error_does_not_hide_the_type(project):
    project.edit_coco("train", quoting("annotations", "image_id"))
    project.edit_coco("train", lambda coco: [row.pop("category_id") for row in coco["annotations"]])
    report = project.expect("error missing-field, warning dangling-id")
    assert "different type" in finding_of(report, "dangling-id").message


def test_category_ids_in_quotes_are_named_among_unlisted_ones(project):
    project.edit_coco("train", quoting("annotations", "category_id", slice(3, 5)))
    project.edit_coco("train", setting("annotations", category_id=99))
    (finding,) = project.expect("error unlisted-category").findings
    assert "2 of them have a category_id of a different type" in finding.message


@pytest.mark.parametrize(
    ("split", "edit", "cause"),
    [
        ("train", lambda coco: coco["annotations"].clear(), "0 annotations"),
        ("train", lambda coco: [row.update(image_id=99) for row in coco["annotations"]], "that no image has"),
        ("val", lambda coco: [row.update(iscrowd=1) for row in coco["annotations"]], "the crowd flag"),
    ],
)
def test_an_empty_split_names_what_emptied_it(project, split, edit, cause):
    project.edit_coco(split, edit)
    (finding,) = project.expect("error empty-split", "EvalDataset: {allow_empty: false}").findings
    assert cause in finding.message
    assert "allow_empty" not in finding.fix


@pytest.mark.parametrize(
    ("area", "words", "in_training"),
    [
        (float("nan"), "NaN", "warning invalid-box"),
        (-5, "negative", "warning invalid-box"),
        (float("inf"), "infinite", ""),
    ],
)
def test_an_invalid_area_is_named(project, area, words, in_training):
    project.edit_coco("train", setting("annotations", area=area))
    assert all(words in finding.message for finding in project.expect(in_training).findings)
    project.edit_coco("val", setting("annotations", area=area))
    (finding,) = project.expect_yacs("warning invalid-box").findings
    assert words in finding.message
    assert finding.place.path.endswith("val.json")


REGIONS = {"a.jpg123": {"filename": "a.jpg", "size": 123, "regions": []}}
TASK = {"data": {"image": "a.jpg"}, "annotations": [{"result": [{"from_name": "label", "to_name": "image"}]}]}
OTHER_FILES = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 5\n",
    "gzip": gzip.compress(b"{}"),
    "labelme": json.dumps({"version": "5.0", "shapes": [{"points": [[1, 2]]}], "imagePath": "a.jpg"}, indent=2),
    "(VIA) export": json.dumps(REGIONS),
    "(VIA) project": json.dumps({"_via_settings": {}, "_via_img_metadata": REGIONS}),
    "Label Studio": "\ufeff" + json.dumps([TASK]),
    "results list": json.dumps([{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}]),
    "CVAT XML": '<?xml version="1.0" encoding="utf-8"?>\r\n<annotations>\r\n<version>1.1</version></annotations>',
    "Pascal VOC": "<annotation><filename>a.jpg</filename></annotation>",
    "YOLO": "0 0.5 0.5 0.25 1e-05\r\n1 0.1 0.1 0.1 0.1\r\n",
    "CSV": "filename,width,height,class,xmin,ymin,xmax,ymax\n",
    "JSON Lines": '{"file_name": "a.jpg", "annotations": []}\n{"file_name": "b.jpg", "annotations": []}\n',
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_another_format_is_named(project, name):
    path = project.write(project.data / "coco/train.json", OTHER_FILES[name])
    (finding,) = project.expect("error unreadable-annotations").findings
    assert name in finding.message
    with pytest.raises(detcheck.UsageError) as refusal:
        detcheck.stats(path)
    assert name in str(refusal.value)


def test_a_code_fence_is_named(project):
    path = project.data / "coco/train.json"
    project.write(path, f"```json\n{path.read_text()}\n```")
    assert "Markdown" in project.expect("error unreadable-annotations").findings[0].fix


def test_extra_keys_do_not_make_a_coco_file_another_format(project):
    project.edit_coco("train", setting("images", shapes=[], points=[], filename="", regions=[]))
    project.expect("")
