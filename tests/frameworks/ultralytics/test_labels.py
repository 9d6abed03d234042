"""Images and label files. Each verdict on a row is that of Ultralytics' own scan."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

import detcheck
from detcheck.datasets.yolo import reader
from tests.support.yolo import write_old_cache, write_release

FILE = "labels/train/1.txt"
BOX = "0 0.5 0.5 0.2 0.2\n"
POLYGON = "0 0.1 0.1 0.5 0.1 0.3 0.6\n"


def as_polygon(kind, x, y, w, h):
    return kind, x - w / 2, y - h / 2, x + w / 2, y - h / 2, x + w / 2, y + h / 2, x - w / 2, y + h / 2


def with_keypoints(kind, x, y, w, h):
    return kind, x, y, w, h, x - w / 2, y - h / 2, x + w / 2, y + h / 2


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("0,0.5,0.5,0.2,0.2", "warning invalid-label-row"),
        ("square 0.5 0.5 0.2 0.2", "warning invalid-label-row"),
        ("# a comment", "warning invalid-label-row"),
        ("0 nan 0.5 0.2 0.2", "warning invalid-label-row"),
        ("0 0.5 0.5 0.2", "warning invalid-label-row"),
        ("0 0.5 0.5 0.2 0.2 0.9", "warning invalid-label-row"),
        (POLYGON, "warning invalid-label-row"),
        ("0 80 40 20 20", "warning wrong-box-form"),
        ("0 inf 0.5 0.2 0.2", "warning wrong-box-form"),
        ("0 0.5 0.5 -0.001 0.2", "warning invalid-box"),
        ("0 0.5 0.5 0 0.2", "note invalid-box"),
        ("-1 0.5 0.5 0.2 0.2", "warning unlisted-category"),
        ("1.5 0.5 0.5 0.2 0.2", "warning unlisted-category"),
        ("4 0.5 0.5 0.2 0.2", "warning unlisted-category"),
        ("0 0.95 0.5 0.2 0.2", "note box-outside-image"),
        ("0 1 1 0.2 0.2", "warning box-outside-image"),
        ("1.0e+00\t0.4\u00a00.4  0.2 0.2\r\n\r\n", ""),
        ("0 0.5 0.5 1.005 0.2", ""),
        (BOX, ""),
    ],
)
def test_a_row_is_found_at_its_line(yolo, row, expected):
    yolo.write(FILE, f"\ufeff{BOX}\n{row}")
    report = yolo.expect(expected, path="data.yaml")
    line = 1 if row == POLYGON else 3
    assert [(Path(item.place.path), item.place.line) for item in report.findings] == [(Path(FILE), line)] * bool(
        expected
    )


def test_a_label_file_in_utf16_is_named_as_such(yolo):
    yolo.write(FILE, BOX.encode("utf-16"))
    assert "UTF-16" in yolo.expect("warning invalid-label-row", path="data.yaml").to_text()


def test_a_polygon_with_an_odd_number_of_coordinates_costs_the_image(yolo):
    yolo.write(FILE, POLYGON.strip() + " 0.5\n")
    yolo.expect("warning invalid-label-row", path="data.yaml")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c, x, y, w, h: (c, x - w / 2, y - h / 2, x + w / 2, y + h / 2), ["error wrong-box-form"] * 2),
        (lambda c, x, y, w, h: (c, x - w / 2, y - h / 2, w, h), ["warning wrong-box-form"] * 2),
        (lambda c, x, y, w, h: (c, 100 * x, 100 * y, 100 * w, 100 * h), ["error empty-split"] * 2),
        (lambda c, *box: (c + 1, *box), ["error unlisted-category", "warning unlisted-category"]),
        (with_keypoints, ["warning wrong-box-form"] * 2),
        (as_polygon, []),
    ],
    ids=["corners", "top-left", "pixels", "from-one", "keypoints", "polygons"],
)
def test_labels_in_another_form(yolo, rewrite_rows, change, expected):
    rewrite_rows(change)
    yolo.expect(", ".join(expected), path="data.yaml")


@pytest.mark.parametrize("model", ["yolo11n-seg.pt", "yolov8s-obb.yaml"])
def test_masks_and_oriented_boxes_need_polygons_in_every_file(yolo, rewrite_rows, model):
    rewrite_rows(as_polygon)
    yolo.expect("", path="data.yaml", overrides=[f"model={model}"])
    yolo.write(FILE, BOX)
    yolo.expect("error invalid-mask", path="data.yaml", overrides=[f"model={model}"])


@pytest.mark.parametrize(
    ("keys", "model", "expected"),
    [
        ("kpt_shape: [2, 2]\nflip_idx: [1, 0]", "yolo11n-pose.pt", ""),
        ("kpt_shape: [2, 2]\nflip_idx: [1, 1]", "yolo11n.pt", ""),
        ("kpt_shape: [2, 2]\nflip_idx: [1, 1]", "yolo11n-pose.pt", "error invalid-value"),
        ("kpt_shape: [2, 2]\nflip_idx: [2, 1]", "yolo11n-pose.pt", "error invalid-value"),
        ("kpt_shape: [2, 2]\nflip_idx: [0]", "yolo11n-pose.pt", "error invalid-value"),
        (
            "kpt_shape: [2, 2]\nflip_idx: [0, 1]\nkpt_names: {0: [left, right]}",
            "yolo11n-pose.pt",
            "warning flipped-sides",
        ),
        ("kpt_shape: [2, 3]", "yolo11n-pose.pt", "error empty-split, error empty-split"),
        ("kpt_shape: 2", "yolo11n-pose.pt", "error invalid-value"),
        ("", "yolo11n-pose.pt", "error missing-setting"),
    ],
)
def test_keypoints(yolo, rewrite_rows, keys, model, expected):
    rewrite_rows(with_keypoints)
    yolo.replace("data.yaml", "names", f"{keys}\nnames")
    yolo.expect(expected, path="data.yaml", overrides=[f"model={model}"])


@pytest.mark.parametrize("moved_to", ["labels/train/1.png.txt", "labels/val/1.txt", "images/train/1.txt"])
def test_a_label_file_that_is_not_found_is_shown(yolo, moved_to):
    Path(FILE).rename(moved_to)
    assert f"there is {Path(moved_to)}" in yolo.expect("warning labels-not-found", path="data.yaml").to_text()


def test_a_background_may_have_the_name_of_another_image_or_of_a_prediction(yolo):
    Image.new("RGB", (64, 64)).save("images/train/5.png")
    yolo.write("runs/labels/5.txt", BOX)
    yolo.expect("", path="data.yaml")


def test_a_linked_image_folder_loses_its_labels(yolo):
    Path("images").rename("photos")
    Path("images").symlink_to("photos")
    yolo.expect("error labels-not-found, error labels-not-found", path="data.yaml")


def test_images_that_the_loader_skips(yolo):
    for name, size in (("tiny.png", (9, 64)), ("a.gif", (64, 64)), ("unlabeled.gif", (64, 64))):
        Image.new("RGB", size).save(f"images/train/{name}")
    yolo.write("labels/train/a.txt", BOX)
    yolo.write("images/train/empty.JPG", "")
    yolo.write("images/train/.hidden.jpg", "")
    report = yolo.expect(", ".join(["warning unreadable-image"] * 3), path="data.yaml")
    assert {Path(item.place.path).name for item in report.findings} == {"tiny.png", "a.gif", "empty.JPG"}


def test_the_lines_of_a_list(yolo):
    lines = [f"./images/train/{number}.png" for number in range(1, 5)]
    yolo.write("train.txt", "\r\n".join(["", *lines, "./images/val/5.png ", "./images/gone.png"]))
    yolo.replace("data.yaml", "images/train", "train.txt")
    report = yolo.expect("warning missing-image, warning unreadable-image", path="data.yaml")
    assert [item.place.line for item in report.findings] == [7, 6]


def test_single_cls_accepts_any_class(yolo):
    yolo.write(FILE, "17 0.5 0.5 0.2 0.2")
    yolo.expect("", path="data.yaml", overrides=["single_cls=True"])


def test_fraction_takes_the_first_images(yolo):
    assert (
        "triangle"
        in yolo.expect("warning class-without-boxes", path="data.yaml", overrides=["fraction=0.25"]).to_text()
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\ufeff" + BOX, "warning byte-order-mark"),
        ("0 0.5 0.5 1.005 0.2", "warning wrong-box-form"),
        (BOX + POLYGON, "error invalid-label-row"),
    ],
)
def test_an_older_release_has_its_own_verdicts(yolo, content, expected):
    yolo.write(FILE, content)
    yolo.expect(expected, path="data.yaml", python=write_release("8.3.100"))


def test_an_older_release_keeps_an_image_with_a_fractional_class(yolo):
    yolo.write(FILE, "1.5 0.5 0.5 0.4 0.4\n")
    (old,) = detcheck.check("data.yaml", python=write_release("8.3.200")).warnings
    (new,) = detcheck.check("data.yaml").warnings
    assert "rounds the class down" in old.consequence
    assert "skips each of these images" in new.consequence


def test_an_old_cache_matters_only_while_its_key_fits(yolo):
    write_old_cache(".")
    yolo.expect("", path="data.yaml")
    environment = write_release("8.3.200")
    yolo.expect("warning stale-label-cache", path="data.yaml", python=environment)
    yolo.write(FILE, BOX)
    yolo.expect("", path="data.yaml", python=environment)


def test_stats_has_boxes_in_pixels_also_for_polygons(yolo, rewrite_rows):
    boxes = detcheck.stats("data.yaml").datasets[0]
    rewrite_rows(as_polygon)
    polygons = detcheck.stats("data.yaml").datasets[0]
    assert boxes["box_sizes"] == polygons["box_sizes"] == {"small": 1, "medium": 7, "large": 0}
    assert (boxes["coverage"]["polygon"], polygons["coverage"]["polygon"]) == (0, 8)


def test_the_page_shows_an_image_with_a_bad_row(yolo):
    yolo.write(FILE, BOX + "0 0.5 0.5")
    assert yolo.run("stats", "data.yaml", "--html", "page.html")[0] == 0
    assert "neither a box nor a polygon" in Path("page.html").read_text("utf-8")


def test_workers_and_small_batches_give_the_same_report(yolo, monkeypatch):
    yolo.write("labels/train/4.txt", BOX + "x")
    expected = detcheck.check("data.yaml", cache=False).findings
    monkeypatch.setattr(reader, "PARALLEL_THRESHOLD", 0)
    monkeypatch.setattr(reader, "_FILES_PER_JOB", 3)
    assert detcheck.check("data.yaml", cache=False).findings == expected != []


def test_a_snapshot_takes_the_place_of_the_labels(yolo):
    yolo.write("detcheck.toml", 'configs = ["data.yaml"]')
    assert yolo.run("snapshot")[0] == 0
    for folder in ("images", "labels"):
        shutil.rmtree(folder)
    assert detcheck.check(data=False).passes(strict=True)
    report = detcheck.check(data=False, overrides=["model=yolo11n-seg.pt"])
    assert {finding.rule for finding in report.errors} == {"invalid-mask"}


@pytest.mark.parametrize(
    ("images", "labels", "renames"),
    [
        ("Images", "labels", "Images to images"),
        ("photos", "labels", "photos to images"),
        ("images", "annotations", "annotations to labels"),
        ("Images", "Labels", "Images to images and Labels to labels"),
    ],
)
def test_a_folder_with_another_name_is_named_as_the_cause(yolo, images, labels, renames):
    Path("images").rename(images)
    Path("labels").rename(labels)
    yolo.write("data.yaml", Path("data.yaml").read_text("utf-8").replace("images/", f"{images}/"))
    fixes = {error.fix.partition(":")[0].partition(",")[0] for error in detcheck.check("data.yaml").errors}
    assert fixes == {f"rename the folder {renames}"}
