"""`detcheck repair`: what it changes, what it leaves, and where it writes."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from detcheck.datasets.coco import arrays
from detcheck.fix.repair import run, values


def image(number, **fields):
    return {"id": number, "file_name": f"{number}.png", "width": 200, "height": 100, **fields}


def annotation(number, **fields):
    box = [10 + number, 10, 20, 30]
    return {"id": number, "image_id": 1, "category_id": 1, "bbox": box, "area": 600, "iscrowd": 0, **fields}


def categories(*names, first=1):
    return [{"id": number, "name": name} for number, name in enumerate(names, first)]


def coco(**lists):
    return {"info": {}, "images": [image(1)], "annotations": [annotation(1)], "categories": categories("cat"), **lists}


def column(rows, key):
    return [row.get(key) for row in rows]


@pytest.fixture
def repair(project):
    """Repair datasets, and return each copy and then the text of the report."""

    def repair_datasets(*datasets, options=(), status=0):
        names = ["a.json", "b.json"][: len(datasets)]
        for name, dataset in zip(names, datasets, strict=True):
            project.write(name, json.dumps(dataset, indent=1))
        shutil.rmtree("out", ignore_errors=True)
        found, text, errors = project.run("repair", *names, *options, "--output", "out/")
        assert (found, errors) == (status, ""), text
        return (*(json.loads(Path("out", name).read_bytes()) for name in names), text)

    return repair_datasets


def test_only_the_repaired_values_change_in_the_text(project):
    before = (
        '\ufeff{\r\n "images": [{"id":"1","file_name":"猫\\\\a\\u005cb\\"\\t.png","width":"200","height":1.0E2}],\r\n'
        ' "categories": [ {"id": 1.0, "name": 5} , {"name": 5, "id": 1} ],\r\n'
        ' "annotations": [{"id": 9, "i\\u0064": 0, "image_id": 1, "category_id": "1", '
        '"bbox": [" 1.50", "+2", ".5", "4"]}]}'
    )
    after = (
        '{\r\n "info": {},\r\n "images": [{"id":1,"file_name":"猫/a/b\\"\\t.png","width":200,"height":1.0E2}],\r\n'
        ' "categories": [ {"id": 1, "name": "5"} ],\r\n'
        ' "annotations": [{"id": 9, "i\\u0064": 1, "image_id": 1, "category_id": 1, "bbox": [1.50, 2, 0.5, 4], '
        '"iscrowd": 0, "area": 2}]}'
    )
    status, text, _ = project.run("repair", project.write("a.json", before), "--output", "b.json")
    assert (status, Path("b.json").read_bytes().decode()) == (0, after)
    assert "changed: the byte order mark was removed" in text
    assert "changed: 1 annotation got a new id" in text


def test_valid_annotation_ids_stay(repair):
    written = [0, 5, 5, "8", "5", "x", 3.0, 2**70, None]
    copy, _ = repair(coco(annotations=[annotation(row, id=value) for row, value in enumerate(written)]))
    assert column(copy["annotations"], "id") == [9, 10, 5, 8, 11, 12, 3, 2**70, 13]


def test_a_quoted_id_and_its_number_stay_two_images(repair):
    images = [image("1", file_name="a.png"), image(1), image("x"), image(3)]
    rows = [annotation(row, image_id=value) for row, value in enumerate(["1", 1, "x", "3", 4], 1)]
    copy, text = repair(coco(images=images, annotations=rows), status=1)
    assert column(copy["images"], "id") == [5, 1, 6, 3]
    assert column(copy["annotations"], "image_id") == [5, 1, 6, 3, 4]  # no image has got the unknown id
    assert "1 annotation has an image_id that no image has" in text


def test_a_shared_image_id_is_left_if_annotations_use_it(repair):
    images = [image(1), image(1, file_name="b.png"), image(2), image(2, file_name="c.png"), image(3), image(3)]
    copy, text = repair(coco(images=images), status=1)
    assert column(copy["images"], "id") == [1, 1, 2, 4, 3]
    assert "does not say which image each annotation with that id belongs to" in text


@pytest.mark.parametrize(
    ("segmentation", "expected", "area"),
    [
        ([10, 10, 30, 10, 30, 40], [[10, 10, 30, 10, 30, 40]], 300),
        ([[[[10, 10]], [[30, 10]], [["30", 40]]]], [[10, 10, 30, 10, 30, 40]], 300),
        (
            [[[10, 10, 30, 10, 30, 40]], [[10, 20, 20, 40, 10, 40]]],
            [[10, 10, 30, 10, 30, 40], [10, 20, 20, 40, 10, 40]],
            400,
        ),
        ([{"size": [100, 200], "counts": [1210, 25, 18765]}], {"size": [100, 200], "counts": [1210, 25, 18765]}, 25),
        ({"size": [100, 200], "counts": "jU1i0]Zb0"}, {"size": [100, 200], "counts": "jU1i0]Zb0"}, 25),
        ([], [], 600),
    ],
)
def test_polygons_are_nested_and_give_the_area(repair, segmentation, expected, area):
    copy, _ = repair(coco(annotations=[annotation(1, segmentation=segmentation, area=0)]))
    assert (copy["annotations"][0]["segmentation"], copy["annotations"][0]["area"]) == (expected, area)


@pytest.mark.parametrize("segmentation", [[10, 10, 20, 30], [10, 10, 30, 10, 30, 40, 5], [[[10, 10], [30, 40]]]])
def test_a_doubtful_polygon_is_left(repair, segmentation):
    dataset = coco(annotations=[annotation(1, segmentation=segmentation)])
    assert repair(dataset, status=1)[0] == dataset


def test_flags_and_keypoints(repair):
    rows = [annotation(row, iscrowd=flag) for row, flag in enumerate(["False", "true", "1", None, False], 1)]
    rows[0] |= {"keypoints": ["11", "12", "2", 0, 0, 0], "ignore": "0"}
    copy, _ = repair(coco(annotations=rows))
    assert json.dumps(column(copy["annotations"], "iscrowd")) == "[0, 1, 1, 0, false]"
    assert copy["annotations"][0] == annotation(1, keypoints=[11, 12, 2, 0, 0, 0], num_keypoints=1, ignore=0)


def test_splits_get_the_list_of_the_first_and_every_reference_follows(repair):
    train = coco(categories=categories("cat", "dog"))
    listed = categories("dog", "bird", "cat")
    listed[0] |= {"keypoints": ["nose"], "skeleton": [[1, 1]]}
    val = coco(
        categories=listed,
        images=[image(1, neg_category_ids=[2, 3], not_exhaustive_category_ids=[1])],
        annotations=[annotation(1), {"image_id": 1, "segments_info": [{"id": 3, "category_id": 3}]}],
        tracks=[{"id": 1, "category_id": 2}],
    )
    new_train, new_val, text = repair(train, val)
    assert new_train == train | {"categories": categories("cat", "dog", "bird")}
    assert new_val == coco(
        categories=[listed[2] | {"id": 1}, listed[0] | {"id": 2}, listed[1] | {"id": 3}],
        images=[image(1, neg_category_ids=[3, 1], not_exhaustive_category_ids=[2])],
        annotations=[annotation(1, category_id=2), {"image_id": 1, "segments_info": [{"id": 3, "category_id": 1}]}],
        tracks=[{"id": 1, "category_id": 3}],
    )
    about_train, about_val, _ = text.split("\n\n")
    assert "the class count is now 3, and was 2" in about_train
    assert "class order" not in about_train
    assert 'the class order has changed ("cat" was class 2, and is now 0)' in about_val


def test_the_training_set_keeps_its_order_wherever_it_is_given(project):
    project.write("data/test/_annotations.coco.json", json.dumps(coco(categories=categories("dog"))))
    project.write("data/train/_annotations.coco.json", json.dumps(coco(categories=categories("cat", "dog"))))
    assert project.run("repair", *sorted(Path("data").glob("*/*.json")), "--output", "out")[0] == 0
    for split, category in (("test", 2), ("train", 1)):
        copy = json.loads(Path("out", split, "_annotations.coco.json").read_bytes())
        assert (copy["categories"], copy["annotations"][0]["category_id"]) == (categories("cat", "dog"), category)


@pytest.mark.parametrize(
    ("val", "reason"),
    [
        (coco(categories=categories("Cat", "dog")), '"cat" and "Cat" differ only in letter case'),
        (coco(categories=categories("dog", first=2)), "b.json uses the category id 1 without listing it"),
        (
            coco(categories=[*categories("dog"), {"id": 2, "name": "dog", "size": 1}]),
            'b.json has 2 categories with the name "dog"',
        ),
        (coco(categories=[*categories("cat"), *categories("dog")]), "two categories in b.json have the same id"),
    ],
)
def test_categories_that_a_person_must_match(repair, val, reason):
    train = coco(categories=categories("cat", "dog"))
    *copies, text = repair(train, val, status=1)
    assert copies == [train, val]
    assert reason in text


def test_the_class_order_of_detectron2_is_kept_for_text_ids_or_its_change_is_named(repair):
    listed = [{"id": "b", "name": "dog"}, {"id": "a", "name": "cat"}]
    copy, text = repair(coco(categories=listed, annotations=[annotation(1, category_id="a")]))
    assert column(copy["categories"], "id") == [2, 1]
    assert "class order" not in text
    _, text = repair(coco(categories=[{"id": "1", "name": "a"}, {"id": "2", "name": "b"}, {"id": "10", "name": "c"}]))
    assert '"b" was class 2, and is now 1' in text


def test_categories_are_dropped_and_merged_only_on_request(repair):
    listed = [row | {"supercategory": "cat"} for row in categories("cat", "cat", "cat", "background", first=0)]
    listed[0]["supercategory"] = "none"
    listed[2]["color"] = "black"
    dataset = coco(categories=listed, annotations=[annotation(1, category_id=2)])
    copy, text = repair(dataset, status=1)
    assert copy == dataset
    options = ["--drop-supercategory", "--merge-same-names", "--drop-background"]
    assert all(option in text for option in options)
    assert repair(dataset, options=options)[0] == coco(categories=[listed[1]])


def test_categories_that_differ_only_in_their_ids_are_merged_unless_they_are_placeholders(repair):
    listed = categories("cat", "dog", "cat")
    copy, text = repair(coco(categories=listed, annotations=[annotation(1), annotation(2, category_id=3)]))
    assert copy == coco(categories=listed[:2], annotations=[annotation(1), annotation(2)])
    assert "the class count is now 2, and was 3" in text
    dataset = coco(categories=categories("cat", "N/A", "N/A", "dog"))
    assert repair(dataset, status=1)[0] == dataset


def test_a_supercategory_stays_if_any_split_uses_it(repair):
    listed = [{"id": 0, "name": "pets"}, {"id": 1, "name": "cat", "supercategory": "pets"}]
    datasets = [coco(categories=listed), coco(categories=listed, annotations=[annotation(1, category_id=0)])]
    assert list(repair(*datasets, options=["--drop-supercategory"])[:2]) == datasets


@pytest.mark.parametrize("chunk", [64, 400, arrays.CHUNK])
def test_rows_are_dropped_only_on_request(repair, monkeypatch, chunk):
    monkeypatch.setattr(arrays, "CHUNK", chunk)
    rows = [
        annotation(1, image_id=7),
        annotation(2),
        annotation(3, bbox=[5, 5, 0, 5]),
        annotation(4),
        annotation(4, id=5),
        annotation(6, image_id=2),
        annotation(7, category_id=9),
        "text",
    ]
    dataset = coco(images=[image(1), image(2, file_name=None)], annotations=rows)
    assert repair(dataset, status=1)[0] == dataset
    copy, text = repair(dataset, options=["--drop-unusable", "--drop-duplicate-boxes"])
    assert copy == coco(annotations=[annotation(2), annotation(4)])
    assert "1 annotation had a category that is not listed, and got removed" in text


def test_all_annotations_are_never_dropped(repair):
    dataset = coco(annotations=[annotation(1, category_id=9)])
    assert repair(dataset, options=["--drop-unusable"], status=1)[0] == dataset


@pytest.mark.parametrize(
    ("box", "fields", "options"),
    [
        ([120, 50, 180, 90], {"area": None}, ["--convert-corners"]),
        ([150, 70, 60, 40], {"area": 2400, "segmentation": [[120, 50, 180, 50, 180, 90]]}, ["--convert-centers"]),
        ([0.6, 0.5, 0.3, 0.4], {"area": 0.12}, ["--scale-normalized"]),
        ([0.75, 0.7, 0.3, 0.4], {"area": None}, ["--scale-normalized", "--convert-centers"]),
        ([0.6, 0.5, 0.9, 0.9], {"area": None}, ["--scale-normalized", "--convert-corners"]),
    ],
)
def test_boxes_are_converted_only_on_request(repair, box, fields, options):
    rows = [annotation(number, image_id=number, bbox=box, **fields) for number in (1, 2, 3)]
    wrong = coco(images=[image(1), image(2), image(3)], annotations=rows)
    copy, text = repair(wrong, options=options[:-1], status=1)
    assert copy == wrong
    assert options[-1] in text
    copy, right_copy, text = repair(wrong, coco(), options=options)
    assert [(row["bbox"], row["area"]) for row in copy["annotations"]] == [([120, 50, 60, 40], 2400)] * 3
    assert right_copy == coco()
    assert f"{options[0]} has changed nothing" in text


@pytest.mark.parametrize(
    ("box", "area", "option"),
    [([120, 50, 180, 90], 180 * 90, "--convert-corners"), ([150, 70, 60, 40], 2400, "--convert-centers")],
)
def test_one_box_past_the_edge_is_enough_if_the_user_names_the_form(repair, box, area, option):
    copy, _ = repair(coco(annotations=[annotation(1, bbox=box, area=area)]), options=[option])
    assert copy == coco(annotations=[annotation(1, bbox=[120, 50, 60, 40], area=2400)])
    assert repair(copy, options=[option])[0] == copy


def test_normalized_polygons_and_keypoints_are_scaled_with_their_box(repair):
    row = annotation(
        1, bbox=[0.1, 0.1, 0.2, 0.2], segmentation=[[0.1, 0.1, 0.3, 0.1, 0.3, 0.3]], keypoints=[0.2, 0.2, 2]
    )
    (new,) = repair(coco(annotations=[row]), options=["--scale-normalized"])[0]["annotations"]
    assert (new["segmentation"], new["keypoints"]) == ([[20, 10, 60, 10, 60, 30]], [40, 20, 2])


def test_sizes_come_from_the_images_unless_the_boxes_fit_only_the_stated_size(repair):
    Path("images").mkdir()
    for number in (1, 2, 3):
        Image.new("RGB", (64, 48)).save(f"images/{number}.png")
    images = [image(1, width=None, file_name="/upload/1.png"), image(2), image(3)]
    dataset = coco(images=images, annotations=[annotation(1), annotation(2, image_id=3, bbox=[100, 50, 90, 40])])
    copy, text = repair(dataset, options=["--strip-folders", "--sizes-from-images", "images"], status=1)
    assert copy["images"] == [image(1, width=64, height=48), image(2, width=64, height=48), image(3)]
    assert "1 image has boxes drawn for a different size" in text


def test_folders_stay_if_names_would_collide(repair):
    dataset = coco(images=[image(1, file_name="a/x.png"), image(2, file_name="b/x.png")])
    copy, text = repair(dataset, options=["--strip-folders"])
    assert copy == dataset
    assert "two images would get the same name" in text


def test_workers_write_the_same_copy(repair, monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK", 2048)
    dataset = coco(annotations=[annotation(row % 100, id=0, image_id="1", area=None) for row in range(300)])
    alone = repair(dataset, options=["--drop-duplicate-boxes"])
    monkeypatch.setattr(run, "PARALLEL_THRESHOLD", 0)
    assert repair(dataset, options=["--drop-duplicate-boxes"]) == alone
    assert alone[0] == coco(annotations=[annotation(row, id=row + 1) for row in range(100)])


def files_here():
    paths = [path for path in Path().rglob("*") if path.parts[0] != "sample_configs"]
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


@pytest.fixture
def refused(project):
    """Require that a repair of the given arguments fails, and leaves every file and folder as it was."""
    for name in ("a.json", "b.json"):
        project.write(name, json.dumps(coco(annotations=[annotation(0)])))

    def refuse(*arguments):
        before = files_here()
        status, text, errors = project.run("repair", *arguments)
        assert (status, text, files_here()) == (2, "", before)
        return errors

    return refuse


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.json --output a.json", "an input is never changed"),
        ("a.json b.json --output .", "an input is never changed"),
        ("a.json --output new/../a.json", "a.json"),
        ("a.json --output b.json", "b.json exists already"),
        ("a.json ./a.json --output out", "are the same file"),
        ("a.json b.json --output c.json", "must be a folder"),
        ("a.json --output b.json/c.json", "cannot be written"),
        ("a.json c.json --output out", "c.json does not exist"),
        ("sample_configs --output out", "is not a file"),
        ("a.json --output c.json --sizes-from-images nowhere", "the image folder nowhere does not exist"),
    ],
)
def test_wrong_paths_are_refused(refused, arguments, message):
    assert message in refused(*arguments.split())


def test_an_input_is_not_written_through_a_hard_link(refused):
    os.link("a.json", "link.json")
    assert "an input is never changed" in refused("a.json", "--output", "link.json")


def test_nothing_is_written_through_a_symbolic_link(refused):
    Path("link.json").symlink_to("a.json")
    Path("dangling.json").symlink_to("nowhere.json")
    Path("a").mkdir()
    Path("a/here").symlink_to("..")
    assert "an input is never changed" in refused("a.json", "--output", "link.json")
    assert "an input is never changed" in refused("link.json", "--output", "a.json")
    assert "an input is never changed" in refused("a.json", "b.json", "--output", "a/here")
    assert "exists already" in refused("a.json", "--output", "dangling.json")


def test_the_same_command_can_be_run_again(project, refused):
    first = project.run("repair", "a.json", "b.json", "--output", "out")
    assert first[0] == 0
    assert project.run("repair", "a.json", "b.json", "--output", "out") == first
    Path("out/a.json").unlink()
    project.write("out/b.json", "edited")
    assert "exists already" in refused("a.json", "b.json", "--output", "out")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"shapes": [], "imagePath": "a.png"}', "labelme2coco"),
        ('{"a.png1": {"filename": "a.png", "regions": []}}', "VGG Image Annotator (VIA) export"),
        ('{"images": [', "c.json:1:13"),
        ('{"images": [],}', "no comma before a closing bracket"),
        ('{"name": "x"}', "is not a COCO annotation file"),
        ('{"images": []}'.encode("utf-16"), "UTF-8"),
    ],
)
def test_if_one_file_is_not_coco_none_is_written(project, refused, content, message):
    assert message in refused("a.json", project.write("c.json", content), "--output", "out")


def failing_second_call(function, error):
    calls = []

    def call(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise error
        return function(*arguments)

    return call


@pytest.mark.parametrize(("module", "name"), [(shutil, "copyfileobj"), (os, "fsync"), (os, "rename")])
def test_a_full_disk_or_an_interrupt_leaves_nothing(refused, monkeypatch, module, name):
    function = getattr(module, name)
    monkeypatch.setattr(module, name, failing_second_call(function, OSError(errno.ENOSPC, "No space left on device")))
    assert "b.json cannot be written: No space left" in refused("a.json", "b.json", "--output", "new/out")
    monkeypatch.setattr(module, name, failing_second_call(function, KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        run.repair(["a.json", "b.json"], "new/out")
    assert not Path("new").exists()


def test_a_copy_that_fails_the_check_is_not_written(project, refused, monkeypatch):
    project.write("a.json", json.dumps(coco(annotations=[annotation(1, bbox=["1", 2, 3, 4])])))
    monkeypatch.setattr(values, "_without_quotes", lambda _: "9")
    assert "a box has changed" in refused("a.json", "--output", "c.json")
