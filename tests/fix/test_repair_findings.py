"""The command in the fix of a finding removes that finding."""

import json
import os
import shlex
from pathlib import Path

import pytest

import detcheck
from detcheck.rules.data.repair_command import repair_command


def first(list_name, **fields):
    return lambda coco: coco[list_name][0].update(fields)


def prefix_names(prefix):
    def edit(coco):
        for image in coco["images"]:
            image["file_name"] = prefix + image["file_name"]

    return edit


def quote_image_ids(coco):
    for row in coco["annotations"]:
        row["image_id"] = str(row["image_id"])


def use_corners(coco):
    for row in coco["annotations"]:
        x, y, width, height = row["bbox"]
        row["bbox"] = [x, y, x + width, y + height]


def repeat_categories(coco):
    coco["categories"] *= 2


def add_parent_named_like_a_class(coco):
    name = coco["categories"][0]["name"]
    children = [row | {"supercategory": name} for row in coco["categories"]]
    coco["categories"] = [{"id": 0, "name": name, "supercategory": "none"}, *children]


def reverse_categories(coco):
    coco["categories"].reverse()


def drop_last_category(coco):
    dropped = coco["categories"].pop()
    coco["annotations"] = [row for row in coco["annotations"] if row["category_id"] != dropped["id"]]
    coco["images"] = [row for row in coco["images"] if row["id"] in {item["image_id"] for item in coco["annotations"]}]


def commands_in(report):
    fixes = [finding.fix for finding in report.findings if "detcheck repair" in finding.fix]
    return {fix[fix.index("detcheck repair") :] for fix in fixes}


@pytest.mark.parametrize(
    ("split", "edit", "files", "options"),
    [
        ("val", first("annotations", id=0), 1, []),
        ("train", first("annotations", area=0), 1, []),
        ("train", first("annotations", iscrowd="false"), 1, []),
        (
            "train",
            first("annotations", segmentation=[[10, 10], [50, 10], [50, 50], [10, 50]], bbox=[10, 10, 40, 40]),
            1,
            [],
        ),
        ("train", quote_image_ids, 1, []),
        ("train", prefix_names("/upload/7/"), 1, ["--strip-folders"]),
        ("train", first("annotations", category_id=77), 1, ["--drop-unusable"]),
        ("train", first("images", width=None), 1, ["--sizes-from-images"]),
        ("train", use_corners, 1, ["--convert-corners"]),
        ("train", repeat_categories, 2, []),
        ("train val", add_parent_named_like_a_class, 2, ["--merge-same-names"]),
        ("val", reverse_categories, 2, []),
        ("val", drop_last_category, 2, []),
        pytest.param(
            "train", prefix_names(".\\"), 1, [], marks=pytest.mark.skipif(os.name == "nt", reason="valid there")
        ),
    ],
)
def test_the_command_of_a_finding_removes_it(project, split, edit, files, options):
    config = project.config(model="mask")
    valid = [finding.rule for finding in detcheck.check(config).findings]
    for name in split.split():
        project.edit_coco(name, edit)
    (command,) = commands_in(detcheck.check(config))
    _, *words = shlex.split(command, posix=os.name != "nt")
    assert [word for word in words if word.startswith("--")] == [*options, "--output"]
    assert project.run(*words)[0] == 0

    output = Path(words[-1])
    for source in words[1 : 1 + files]:
        (output / Path(source).name if files > 1 else output).replace(source)
    assert [finding.rule for finding in detcheck.check(config).findings] == valid


@pytest.mark.parametrize(
    "edit",
    [
        first("annotations", segmentation=[10, 10, 20, 20]),
        first("images", file_name="a\\missing.png"),
        lambda coco: (
            coco["images"][1].update(id=coco["images"][0]["id"]) or coco.update(annotations=coco["annotations"][:1])
        ),
        lambda coco: [row.pop("category_id") for row in coco["annotations"]],
    ],
)
def test_a_finding_that_cannot_be_repaired_has_no_command(project, edit):
    project.edit_coco("train", edit)
    report = detcheck.check(project.config(model="mask"))
    assert report.errors or report.warnings
    assert commands_in(report) == set()


@pytest.mark.skipif(os.name == "nt", reason="Windows quotes in another way")
def test_the_command_is_quoted_and_its_output_is_new(project):
    name = project.write("-it's $HOME.json", json.dumps({"images": []}))
    project.write("-it's $HOME.repaired.json", "")
    words = shlex.split(repair_command([name]))
    assert words[2:] == [f"./{name}", "--output", "-it's $HOME.repaired-2.json"]
    project.run(*words[1:])
    assert json.loads(Path(words[-1]).read_text()) == {"info": {}, "images": []}
